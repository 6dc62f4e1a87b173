"""What the commands print. Colour and redrawing are for terminals only, and all text is made printable here."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import click
import msgspec

from ticker.core.values.durations import NEVER, format_roughly
from ticker.core.values.reasons import tone
from ticker.core.values.text import printable

_COLOURS = {"bad": "red", "busy": "green", "held": "yellow"}


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def size() -> os.terminal_size:
    """A pipe has room for anything."""
    return shutil.get_terminal_size() if is_terminal() else os.terminal_size((sys.maxsize, sys.maxsize))


def paint(text: str, colour: str | None) -> str:
    return click.style(text, fg=colour) if colour and is_terminal() and not os.environ.get("NO_COLOR") else text


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_indented(text: str) -> None:
    """Folded between words in a terminal, and one line elsewhere."""
    lines = textwrap.wrap(printable(text), size().columns - 2, break_long_words=False, break_on_hyphens=False)
    print_lines(f"  {line}" for line in lines)


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    note(f"warning: {text}")


def print_json(value: object) -> None:
    # Only JSON's own escapes are valid here, and it leaves the controls from 0x7f to 0x9f as they are.
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    click.echo(text if text.isascii() else text.translate({code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Lines as kubectl lays them out, with the REASON column in colour."""
    cells = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    coloured = header.index("REASON") if "REASON" in header and is_terminal() else None
    lines = []
    for row in cells:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        if coloured is not None and row is not header:
            padded[coloured] = paint(padded[coloured], _COLOURS.get(tone(row[coloured])))
        lines.append("   ".join(padded).rstrip())
    return lines


def print_lines(lines: Iterable[str]) -> None:
    """For lines that are already printable, and may be in colour."""
    click.echo("\n".join(lines))


def relative(instant: float, now: float) -> str:
    if instant in (0, NEVER):
        return "-"
    if abs(instant - now) < 0.5:
        return "now"
    return f"in {format_roughly(instant - now)}" if instant > now else f"{format_roughly(now - instant)} ago"
