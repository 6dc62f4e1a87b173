"""ticker as its users run it: a process, seen through its logs, its listeners and its exit code."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import requests

from harness.waiting import wait_for
from ticker.sandbox.ports import LOOPBACK, Port

TICKER = [sys.executable, "-m", "ticker"]


def environment(**variables):
    """Nothing of the user's: no kubeconfig, no proxy and no TICKER_* setting."""
    kept = {
        k: v
        for k, v in os.environ.items()
        if not k.upper().startswith(("TICKER_", "KUBE")) and "proxy" not in k.lower()
    }
    return {**kept, "KUBECONFIG": os.devnull + ".absent", **variables}


def ticker(*args, input=None, env=None, expect=0, timeout=120):
    """Run a command to its end. With `expect=None` any exit code will do."""
    command = [*TICKER, *map(str, args)]
    result = subprocess.run(
        command, input=input, env=environment(**env or {}), capture_output=True, text=True, timeout=timeout
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert expect is None or result.returncode == expect, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result


class Controller:
    """`ticker run`, with JSON logs in `log_path` and its three listeners on free loopback ports."""

    def __init__(self, log_path, *args, env=None, program=TICKER):
        self.log_path = log_path
        self._ports = {name: Port() for name in ("metrics", "health-probe", "ui")}
        listeners = [f"--{name}-bind-address={LOOPBACK}:{port.number}" for name, port in self._ports.items()]
        with log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*program, "run", "--log-format=json", *listeners, *map(str, args)],
                env=environment(**env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def url(self, listener):
        return self._ports[listener].url("http")

    def get(self, listener, path):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(self.url(listener) + path, timeout=30)

    def probe(self, path):
        assert self.process.poll() is None, f"ticker exited with {self.process.returncode}:\n{self.output()}"
        with suppress(requests.ConnectionError):
            return self.get("health-probe", path).ok
        return False

    def wait_ready(self):
        wait_for(lambda: self.probe("/readyz"), what="/readyz")
        return self

    def wait_leading(self):
        self.wait_ready()
        wait_for(lambda: self.metric("ticker_leader"), what="the lead")
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        samples = (line.rpartition(" ") for line in self.get("metrics", "/metrics").text.splitlines())
        return sum(
            float(v)
            for series, _, v in samples
            if series.partition("{")[0] == name and all(w in series for w in wanted)
        )

    def output(self):
        return self.log_path.read_text()

    def logs(self, reason=None, name=None):
        lines = [json.loads(line) for line in self.output().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if reason in (None, line.get("reason")) and name in (None, line.get("name"))]

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def close(self):
        self.process.kill()
        self.process.wait()
        for port in self._ports.values():
            port.release()
