"""Files named on the command line, with failures that name the file."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ticker.config.documents import MAX_BYTES
from ticker.config.problems import Refused
from ticker.config.written import config_in
from ticker.core.policy.settings import Config
from ticker.core.values.text import Invalid
from ticker.kube.errors import Trouble

CHART_TEMPLATE = "a chart's template; pipe in what helm template makes of it"
"""Why a chart's template is passed over."""
_SUFFIXES = (".yaml", ".yml", ".json")


def expand(paths: Sequence[Path], pass_over: Callable[[Path, str], None]) -> Iterator[Path]:
    """Each file once. Folders are searched as by `kubectl -R`, and `pass_over` is told of near misses."""
    seen = set()
    for path in paths:
        for file in _walk(path, pass_over) if str(path) != "-" and os.path.isdir(path) else [path]:
            if (place := os.path.abspath(file)) not in seen:
                seen.add(place)
                yield file


def _walk(top: Path, pass_over: Callable[[Path, str], None]) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise Trouble(f"cannot read {error.filename}: {error.strerror}")

    for folder, folders, found in os.walk(top, onerror=fail):
        # A mounted ConfigMap has each of its files again, under names that start with two dots.
        folders[:] = sorted(name for name in folders if name != ".git" and not name.startswith(".."))
        for link in (Path(folder, name) for name in folders if os.path.islink(os.path.join(folder, name))):
            pass_over(link, "a link to a folder; name it to have it read")
        for file in (Path(folder, name) for name in sorted(found)):
            if file.suffix.lower() in _SUFFIXES and (file.is_file() or not file.exists()):
                yield file
            elif {*file.suffixes} & {*_SUFFIXES}:
                pass_over(file, "not a .yaml, .yml or .json file")


def is_chart_template(path: Path) -> bool:
    return any(up.name == "templates" and up.with_name("Chart.yaml").exists() for up in path.absolute().parents)


def shown(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Reads at most one byte past the limit, which is enough for the caller to refuse the file."""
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
