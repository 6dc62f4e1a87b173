"""`python -m soak.check AUDIT_LOG`: check a kept log again."""

import sys
from pathlib import Path

import click

from soak.check import options
from soak.check.log import read_events
from soak.check.replay import check


@options.command
@click.argument("audit_log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.grace
def main(audit_log: Path, grace: float) -> None:
    """Hold the audit log of a soak against ticker's promises."""
    verdict = check(read_events(audit_log), grace)
    print(verdict.report())
    sys.exit(0 if verdict.passed else 1)


main()
