"""Follows the pods that are bound to nodes, through restarts of the API server."""

import threading
from collections.abc import Callable

from ticker.sandbox.client import ApiError, Client, Json

PODS = "/api/v1/pods"
RETRY_SECONDS = 0.2


def follow(
    api: Client, stopped: threading.Event, on_list: Callable[[list[Json]], None], on_event: Callable[[Json], None]
) -> None:
    while not stopped.is_set():
        try:
            listed = api.get(PODS)  # Unbound pods too: a kill may have cut the deletion of one short.
            on_list(listed["items"])
            version = listed["metadata"]["resourceVersion"]
            while not stopped.is_set():
                for event in api.watch(PODS, fieldSelector="spec.nodeName!=", resourceVersion=version):
                    version = event["object"]["metadata"]["resourceVersion"]
                    on_event(event)
        except (OSError, ValueError, ApiError):  # The server is away, was cut off in mid-line, or lost the version.
            stopped.wait(RETRY_SECONDS)
