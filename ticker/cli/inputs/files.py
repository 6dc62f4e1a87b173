"""Files named on the command line, with failures that name the file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ticker.config.documents import MAX_BYTES
from ticker.config.manifests import config_in
from ticker.config.problems import Refused
from ticker.core.policy.settings import Config
from ticker.core.values.text import Invalid
from ticker.kube.errors import Trouble


def shown(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read(path: Path, limit: int = MAX_BYTES) -> bytes:
    """One byte past the limit at most, which is enough to refuse it."""
    try:
        if str(path) == "-":
            return sys.stdin.buffer.read(limit + 1)
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise Trouble(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        raise Invalid(f"{shown(path)}: {refused}") from None


def read_config(path: Path) -> Config:
    with naming(path):
        return config_in(read(path))
