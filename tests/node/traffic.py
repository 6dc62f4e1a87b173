"""Requests to ports of loopback that lead into the guest."""

import threading

import requests

from tests.node.patience import SECONDS


def get(url):
    """On a new connection, which is what a Service balances."""
    with requests.Session() as session:
        session.trust_env = False
        response = session.get(url, timeout=SECONDS)
    response.raise_for_status()
    return response


class Traffic:
    """Steady requests, with no retry, while the `with` block runs."""

    def __init__(self, url):
        self.answers, self.failures = [], []
        self._url = url
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        self._thread.join()

    def _send(self):
        while not self._ended.wait(0.05):
            try:
                self.answers.append(get(self._url).text.strip())
            except requests.RequestException as error:
                self.failures.append(error)
