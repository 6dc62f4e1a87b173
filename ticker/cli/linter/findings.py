"""What is wrong in some files, gathered so that all of it is told in one go."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from ticker.cli import files
from ticker.cli.output.terminal import note
from ticker.config.problems import Problem, Refused
from ticker.core.values.text import some_of


class Findings:
    """Errors and warnings by file, and the files that were passed over."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Problem], None] = {}
        self._passed_over: dict[str, list[str]] = {}
        self.errors = 0

    def add(self, path: Path, problems: Iterable[Problem], about: str = "", line: int = 0) -> None:
        """`about` names the object that has the problems, and `line` is for problems that have no line of their own."""
        for problem in problems:
            message = f"{about}: {replace(problem, line=0)}" if about else str(replace(problem, line=0))
            entry = (files.shown(path), Problem(message, problem.line or line, warning=problem.warning))
            self.errors += not problem.warning and entry not in self._found
            self._found[entry] = None

    @contextmanager
    def catching(self, path: Path, about: str = "", line: int = 0) -> Iterator[None]:
        try:
            yield
        except Refused as refused:
            self.add(path, refused.problems, about, line)

    def pass_over(self, what: Path | str, why: str = "not ticker's") -> None:
        self._passed_over.setdefault(why, []).append(files.shown(what) if isinstance(what, Path) else what)

    def tell(self) -> None:
        for file, problem in sorted(self._found, key=lambda entry: (entry[0], entry[1].line)):
            note(f"{'warning: ' if problem.warning else ''}{file}: {problem}")
        for why, some in self._passed_over.items():
            note(f"passed over ({why}): {some_of(some)}")
