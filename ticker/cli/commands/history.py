"""`ticker history`."""

import csv
import sys

import click

from ticker.cli.cluster.session import Session
from ticker.cli.flags import parse_name, parse_past
from ticker.cli.output.terminal import note, print_json, print_lines, table
from ticker.core.objects.kinds import known_kind
from ticker.core.values.accounts import ROLLING, STOP_KIND, Account
from ticker.core.values.instants import format_instant
from ticker.core.values.text import Invalid, count, printable, quote, some_of
from ticker.kube.history import FIELDS, Past, read_history


async def main(session: Session, target: tuple[str, ...], since: str, output: str) -> None:
    kind, name = _named("/".join(target))
    if not since[-1:].isalpha():
        await session.load_settings()  # A time without a zone is read in the config's zone.
    start = parse_past("--since", since, session.resolver.settings.config.context.zone)
    past = await read_history(session.api, session.namespace, start, name, kind)
    if past.dropped:
        dropped, where = count(sum(past.dropped.values()), "restart"), some_of(sorted(past.dropped))
        session.warn(f"the history of {where} was full on some of these days, and leaves out {dropped}")
    if output == "json":
        print_json(past.rows())
    elif output == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(FIELDS)
        writer.writerows([_as_text(cell) for cell in row.values()] for row in past.rows())
    elif past.accounts:
        print_lines(_table(past, everywhere=session.namespace is None))
    else:
        note(f"The history has no restart{name and f' of {name}'} {session.place} since {format_instant(start)}.")


def _named(text: str) -> tuple[str, str]:
    """The kind and the name. The workload need not be there any more."""
    word, _, name = text.rpartition("/")
    if (kind := known_kind(word)) is None and word:
        raise click.UsageError(f"{quote(word)} is not a kind that ticker restarts; write the likes of deploy/web")
    try:
        return kind.name if kind else "", text and parse_name(name)
    except Invalid as error:
        raise click.UsageError(f"{quote(name)} {error}") from None


def _as_text(cell: object) -> str:
    """A cell for CSV. Text that begins like a formula is quoted, so that no spreadsheet runs it."""
    text = printable(str(cell or ""))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _table(past: Past, *, everywhere: bool) -> list[str]:
    kinds = {
        kind: (known.aliases[0] if (known := known_kind(kind)) else kind) for kind in {a.kind for _, a in past.accounts}
    }

    def cells(a: Account) -> tuple[str, ...]:
        why = ": ".join(filter(None, (a.requested_by, a.reason)))
        if a.kind == STOP_KIND:
            return "emergency stop", "-", "-", "in force" if a.outcome == ROLLING else "ended", a.ended or "-", why
        return f"{kinds[a.kind]}/{a.name}", a.trigger or "-", a.method or "-", a.outcome, a.ended or "-", why

    header = ["NAME", "TRIGGER", "METHOD", "OUTCOME", "ENDED", "WHY"]
    if everywhere:
        return table(["TIME", "NAMESPACE", *header], ((a.time, place, *cells(a)) for place, a in past.accounts))
    return table(["TIME", *header], ((a.time, *cells(a)) for _, a in past.accounts))
