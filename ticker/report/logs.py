"""One line for each record, as text or as JSON, whatever people have put in names and messages.

An error that nothing expected is logged with its traceback, wherever it came up: in a task, a thread, a handler or a
library. The text of such errors is not ticker's and may quote a URL, so it is cut short at anything like a secret.
"""

import logging
import sys
import threading
import traceback
from collections.abc import Iterator

import aiohttp
import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from ticker.core.values.instants import format_exact
from ticker.core.values.text import hide_secrets, printable
from ticker.kube.errors import Trouble

log = logging.getLogger(__name__)

MOST_FRAMES = 50

_BAD_CLIENT = (HttpProcessingError, web.RequestPayloadError, ConnectionError)
_SERVER_AWAY = (Trouble, aiohttp.ClientError, ConnectionError)


def _error(record: logging.LogRecord) -> BaseException | None:
    return record.exc_info[1] if record.exc_info else None


def _unexpected(record: logging.LogRecord) -> bool:
    """False for a library's own report of what ticker logs in its own words, or of a client's bad request."""
    error, library = _error(record), record.name.partition(".")[0]
    if record.levelno < logging.ERROR:
        # Libraries log each request below ERROR. Some set their own level, so the root's level is not enough.
        return library == "ticker"
    if library == "kopf" and record.name != "kopf.objects":
        return False  # An operator has failed, which its supervisor reports. kopf.objects is the logger of handlers.
    if library in ("kopf", "asyncio"):
        return not isinstance(error, _SERVER_AWAY)
    if isinstance(error, UnicodeEncodeError) and error.object.startswith("Unknown Expect"):
        return False  # aiohttp trips over its own refusal of an Expect header that is not text.
    return not (library == "aiohttp" and isinstance(error, _BAD_CLIENT))


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] == "ticker":
        return record.getMessage()
    # asyncio's later lines are dumps of the objects that were involved.
    return f"{record.name}: " + hide_secrets(record.getMessage().partition("\n")[0])


def _traceback(error: BaseException, seen: set[int]) -> Iterator[str]:
    """Python's usual lines, for the error, its causes and the members of a group, with each one's text made safe."""
    if id(error) in seen:
        return
    seen.add(id(error))
    if cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        yield from _traceback(cause, seen)
        yield "That led to:"
    yield "Traceback (most recent call last):"
    yield from "".join(traceback.format_tb(error.__traceback__, -MOST_FRAMES)).splitlines()
    yield printable(f"{type(error).__name__}: {hide_secrets(str(error))}")
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        yield from (f"  {line}" for line in _traceback(member, seen))


class _Text(logging.Formatter):
    """For people. A traceback is indented, so that only a record starts a line."""

    def format(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "fields", {})
        words = [format_exact(record.created), f"{record.levelname:<7}"]
        words += [fields["reason"]] if "reason" in fields else []
        words += ["{kind} {namespace}/{name}:".format(**fields)] if "name" in fields else []
        lines = [printable(" ".join([*words, _message(record)]))]
        if error := _error(record):
            lines += [f"  {line}" for line in _traceback(error, set())]
        return "\n".join(lines)


class _Json(logging.Formatter):
    """For log collectors. A traceback is the field `exception`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_exact(record.created),
            "level": record.levelname.lower(),
            **getattr(record, "fields", {}),
            "message": printable(_message(record)),
        }
        if error := _error(record):
            line["exception"] = "\n".join(_traceback(error, set()))
        return msgspec.json.encode(line).decode()


def configure(style: str, level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if style == "json" else _Text())
    handler.addFilter(_unexpected)
    logging.root.handlers = [handler]
    logging.root.setLevel(logging.ERROR)
    logging.getLogger("ticker").setLevel(level.upper())
    # Python would print these itself: not as JSON, and with their text whole.
    sys.excepthook = lambda _, error, __: log.critical("ticker stops on an unexpected error.", exc_info=error)
    threading.excepthook = lambda failure: log.error("A thread failed.", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: log.error("A cleanup failed.", exc_info=failure.exc_value)
