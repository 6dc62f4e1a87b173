"""A small synchronous API client: dicts in, dicts out, safe to share between threads.

Every call has a timeout and none is retried. Keyword arguments become the query string.
"""

import json
import queue
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

Json = dict[str, Any]

_CONNECT_TIMEOUT = 5
_READ_TIMEOUT = 70  # Past the server's own limit of 60 s, whose answer says more than a timeout would.
_WATCH_SECONDS = 60


class ApiError(Exception):
    """The server refused a request. One that cannot be reached raises `requests.RequestException`, an OSError."""

    def __init__(self, status: int, message: str, request: str) -> None:
        super().__init__(f"{request}: {status} {message}")
        self.status = status
        self.message = message


class Client:
    """One user's connections to one API server."""

    def __init__(self, server: str, ca_file: Path, token: str) -> None:
        self._server = server
        self._ca_file = ca_file
        self._token = token
        self._idle: queue.LifoQueue[requests.Session] = queue.LifoQueue()

    def get(self, path: str, /, **params: Any) -> Json:
        return self._call("GET", path, None, params)

    def post(self, path: str, body: Json, /, **params: Any) -> Json:
        return self._call("POST", path, body, params)

    def put(self, path: str, body: Json, /, **params: Any) -> Json:
        return self._call("PUT", path, body, params)

    def patch(self, path: str, body: Json, /, **params: Any) -> Json:
        """Apply a JSON merge patch: None removes a key, and a list is replaced whole."""
        return self._call("PATCH", path, body, params)

    def delete(self, path: str, body: Json | None = None, /, **params: Any) -> Json:
        return self._call("DELETE", path, body, params)

    def watch(self, path: str, /, **params: Any) -> Iterator[Json]:
        """Yield events until the server ends the watch, within a minute. An in-stream error is raised."""
        params = {"watch": "true", "timeoutSeconds": _WATCH_SECONDS, **params}
        with self._response("GET", path, None, params) as response:
            for line in filter(None, response.iter_lines(chunk_size=None)):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"], f"WATCH {path}")
                yield event

    def close(self) -> None:
        """Drop the idle connections. The client stays usable."""
        while session := self._take_idle():
            session.close()

    def _call(self, method: str, path: str, body: Json | None, params: Json) -> Json:
        with self._response(method, path, body, params) as response:
            return _parse(response)

    @contextmanager
    def _response(self, method: str, path: str, body: Json | None, params: Json) -> Iterator[requests.Response]:
        session = self._take_idle() or self._new_session()  # A session is not safe in two threads at once.
        try:
            with session.request(
                method,
                self._server + path,
                params=params,
                json=body,
                headers={"Content-Type": "application/merge-patch+json"} if method == "PATCH" else None,
                timeout=(_CONNECT_TIMEOUT, _READ_TIMEOUT),
                stream=True,
            ) as response:
                if not response.ok:
                    raise ApiError(response.status_code, _parse(response).get("message", ""), f"{method} {path}")
                yield response
        finally:
            self._idle.put(session)

    def _take_idle(self) -> requests.Session | None:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return None

    def _new_session(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False  # Or REQUESTS_CA_BUNDLE replaces our authority, and HTTPS_PROXY takes the calls.
        session.verify = str(self._ca_file)
        session.headers.update({"Authorization": f"Bearer {self._token}", "User-Agent": "sandbox"})
        return session


def _parse(response: requests.Response) -> Json:
    """Plain-text answers, such as that of /readyz, come back under "message"."""
    if "json" not in response.headers.get("Content-Type", ""):
        return {"message": response.text.strip()}
    body: Json = json.loads(response.content)
    return body
