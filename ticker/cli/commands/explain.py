"""`ticker explain`."""

import time
from typing import Any

from ticker.cli.cluster.events import load_events
from ticker.cli.cluster.session import Session, short_name
from ticker.cli.cluster.snapshots import load_rows
from ticker.cli.output.terminal import print_json, print_lines, relative, say, say_indented, table
from ticker.core.objects.workload import Workload
from ticker.core.values.instants import format_instant, parse_instant
from ticker.core.values.labels import label_value
from ticker.core.values.reasons import Reason
from ticker.core.views.status import identify, notes_of, settings_of
from ticker.kube.errors import NoSettings

EVENTS_SHOWN = 8
UNKNOWN = "Unknown"
"""In place of a reason, where the settings cannot be known."""


async def main(session: Session, output: str) -> None:
    answers = [await _answer(session, workload) for workload in await session.select()]
    if output == "json":
        print_json(answers[0] if len(answers) == 1 else answers)
        return
    for index, answer in enumerate(answers):
        if index:
            say()
        _print(answer)


async def _answer(session: Session, workload: Workload) -> dict[str, Any]:
    base: dict[str, Any] = identify(workload) | {"lastRestart": None, "nextRestart": None, "settings": {}, "notes": []}
    if not session.opted_in(workload):
        return base | {"reason": Reason.NOT_OPTED_IN, "message": _not_opted_in(workload, session), "events": []}
    events = await load_events(session, workload)
    base["events"] = [
        {"time": format_instant(event.time), "reason": event.reason, "message": event.message}
        for event in events[-EVENTS_SHOWN:]
    ]
    session.warn_unattended([workload])
    try:
        (row,) = await load_rows(session, [workload], ahead=True)
    except NoSettings as error:
        return base | {"reason": UNKNOWN, "message": f"{str(error)[0].upper()}{str(error)[1:]}."}
    return (
        base
        | row.to_json()
        | {
            "settings": settings_of(row.policy),
            "optedInBy": (by := session.verdict(workload).by),
            "notes": [f"Opted in by {by}.", *notes_of(row)],
        }
    )


def _not_opted_in(workload: Workload, session: Session) -> str:
    opt_in, key = session.opt_in, session.opt_in.partition("=")[0]
    if key in dict(workload.settings):
        why = f"It has {key} as an annotation. That must be removed, and be a label."
    elif label_value(workload.pod_labels, key) is not None:
        why = "The label is on its pod template, not on the workload itself."
    else:
        why = "It has not opted in."
    why = session.verdict(workload).why_not or why
    return f"{why} To opt in: kubectl label -n {workload.namespace} {short_name(workload)} {opt_in} --overwrite"


def _print(answer: dict[str, Any]) -> None:
    now = time.time()
    say(f"{answer['kind']} {answer['namespace']}/{answer['name']}: {answer['reason']}")
    say_indented(answer["message"])
    if last := answer["lastRestart"]:
        outcome = f", {answer['lastOutcome']}" if answer.get("lastOutcome") else ""
        say_indented(f"Last restart: {last} ({relative(parse_instant(last), now)}){outcome}")
    if upcoming := answer["nextRestart"]:
        say_indented(f"Next restart: {upcoming} ({relative(max(parse_instant(upcoming), now), now)})")
    for line in answer["notes"]:
        say_indented(line)
    if answer["settings"]:
        rows = [
            (name, _text(name, setting["value"]), setting["source"]) for name, setting in answer["settings"].items()
        ]
        print_lines(["", *table(["SETTING", "VALUE", "FROM"], rows)])
    if answer["events"]:
        rows = [(relative(parse_instant(e["time"]), now), e["reason"], e["message"]) for e in answer["events"]]
        print_lines(["", *table(["EVENT", "REASON", "MESSAGE"], rows)])


def _text(name: str, value: object) -> str:
    if isinstance(value, list):
        return ("; ".join(value) or "always") if name == "windows" else (", ".join(value) or "none")
    return str(value).lower() if isinstance(value, bool) else str(value)
