"""A plan's lanes, drawn in characters."""

import shutil
from datetime import datetime, tzinfo

from ticker.cli.output.terminal import paint
from ticker.core.values.durations import DAY, HOUR, MINUTE, WEEK
from ticker.core.values.instants import utc_offset
from ticker.core.values.text import printable
from ticker.core.views.lanes import Lane

_LEGEND = "* restart   2-9 + several   ! missed   . window open   # freeze"


def columns_that_fit() -> int:
    return max(24, _width() - _longest_label() - 12)


def _width() -> int:
    return min(shutil.get_terminal_size((120, 24)).columns, 220)


def _longest_label() -> int:
    return max(16, min(_width() // 3, 40))


def draw(drawn: list[Lane], begin: float, end: float, zone: tzinfo) -> list[str]:
    columns = len(drawn[0].restarts)
    step = (end - begin) / columns
    labels = [printable(lane.label + (f" ({lane.workloads:,})" if lane.workloads > 1 else "")) for lane in drawn]
    most = _longest_label()
    labels = [label if len(label) <= most else f"{label[: most - 14]}..{label[-12:]}" for label in labels]
    width = max(map(len, labels))
    lines = [f"{'':{width}}  {_axis(begin, step, columns, zone)}"]
    for label, lane in zip(labels, drawn, strict=True):
        cells = (_cell(lane, column, begin + column * step, step) for column in range(columns))
        lines.append(f"{label:{width}} |{''.join(cells)}| {sum(lane.restarts):,}")
    return [*lines, " " * min(width + 2, _width() - len(_LEGEND)) + _LEGEND]


def _cell(lane: Lane, column: int, start: float, step: float) -> str:
    if lane.missed[column]:
        return paint("!", "red")
    if number := lane.restarts[column]:
        return paint("*" if number == 1 else str(number) if number < 10 else "+", "green")
    for mark, colour, spans in (("#", "blue", lane.freezes), (".", None, lane.windows)):
        if any(low < start + step and high > start for low, high in spans):
            return paint(mark, colour)
    return " "


def _axis(begin: float, step: float, columns: int, zone: tzinfo) -> str:
    """A label at each round time, as close together as they fit."""
    choices = (10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, WEEK, 30 * DAY, 90 * DAY)
    every = next((choice for choice in choices if choice >= (9 if choice < MINUTE else 7) * step), 730 * DAY)
    style = "%H:%M:%S" if every < MINUTE else "%H:%M" if every < DAY else "%a %d" if every < WEEK else "%d %b"
    axis = ""
    for column in range(columns - 5):
        start = begin + column * step
        wall = start + utc_offset(start, zone)
        if (ahead := -wall % every) < step and len(axis) <= column:
            axis = f"{axis:{column}}{datetime.fromtimestamp(start + ahead, zone):{style}} "
    return axis.rstrip()
