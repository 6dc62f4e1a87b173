"""What is wrong with an input: each problem says where, what, and an accepted form."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ticker.core.values.text import Invalid, printable, shown_key

Path = tuple[str | int, ...]

MOST_LISTED = 100


class Problem(Struct, frozen=True):
    """One thing that is wrong, and where."""

    message: str
    line: int = 0
    path: Path = ()
    warning: bool = False
    """It is valid, but hardly what its writer meant."""

    def as_warning(self) -> "Problem":
        return replace(self, warning=True)

    def __str__(self) -> str:
        steps = (f"[{part}]" if isinstance(part, int) else f".{shown_key(part)}" for part in self.path)
        key = "".join(steps).removeprefix(".")
        parts = (f"line {self.line}" if self.line else "", key, self.message)
        return printable(": ".join(part for part in parts if part))


class Refused(Invalid):
    """An input that has problems."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: problem.line)
        more = len(ordered) - MOST_LISTED
        self.problems = ordered[:MOST_LISTED] + ([Problem(f"and {more} more")] if more > 0 else [])
        super().__init__("; ".join(map(str, self.problems)))
