"""Spares a command the work that its libraries do at start for nothing. In a small cluster that is half its time."""

import atexit
import gc
import os
import sys
from importlib import import_module


def spare_the_collector() -> None:
    """Imports make many objects and no garbage, so there is nothing to find in them, then or at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def skip_pydantic_plugins() -> None:
    """pydantic would search every installed package for them."""
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"


def import_aiohttp() -> None:
    """Without the system's certificates, which it would parse. ticker gives each request a TLS context of its own."""
    before, os.environ["SSL_CERT_FILE"] = os.environ.get("SSL_CERT_FILE"), os.devnull
    import_module("aiohttp")
    del os.environ["SSL_CERT_FILE"]
    os.environ.update({} if before is None else {"SSL_CERT_FILE": before})


def import_kopf() -> None:
    """Without the kubernetes library, which kopf would load for a login that ticker replaces. That is 11 MiB."""
    sys.modules["kubernetes"] = None  # type: ignore[assignment]
    import_module("kopf")
    del sys.modules["kubernetes"]
