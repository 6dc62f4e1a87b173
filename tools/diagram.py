"""Draws the states of a restart into docs/architecture.md, from the table of transitions."""

import re
from pathlib import Path

from ticker.core.objects.restart import TRANSITIONS, State

PAGE = Path(__file__).resolve().parent.parent / "docs" / "architecture.md"


def _arrows():
    """One for each pair of states, with every event that leads from the one to the other."""
    events = {}
    for event, moves in TRANSITIONS.items():
        for before, after in moves.items():
            events.setdefault((before, after), []).append(event)
    for (before, after), found in events.items():
        yield f"    {'[*]' if before is State.NONE else before} --> {after}: {', '.join(found)}"


def render():
    diagram = "\n".join(["```mermaid", "stateDiagram-v2", *_arrows(), "```"])
    return {PAGE: re.sub(r"```mermaid\n.*?```", diagram, PAGE.read_text(), count=1, flags=re.S)}
