"""Spares ticker needless work at start. Each of these saves a tenth or more of the time, in a small cluster."""

import atexit
import gc
import os
import sys
from importlib import import_module


def spare_the_collector() -> None:
    """Imports make many objects and no garbage, so collecting during them, or at exit, would find nothing."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def import_aiohttp() -> None:
    """Imports aiohttp without letting it parse the system's certificates. ticker supplies every TLS context."""
    before, os.environ["SSL_CERT_FILE"] = os.environ.get("SSL_CERT_FILE"), os.devnull
    import_module("aiohttp")
    del os.environ["SSL_CERT_FILE"]
    os.environ.update({} if before is None else {"SSL_CERT_FILE": before})


def import_kopf() -> None:
    """Imports kopf without letting it load the kubernetes library, which outside a pod is seldom needed."""
    sys.modules["kubernetes"] = None  # type: ignore[assignment]
    import_module("kopf")
    del sys.modules["kubernetes"]
