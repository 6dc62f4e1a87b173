"""What the two commands share."""

import click

from soak.check.settings import seconds
from soak.check.tolerances import GRACE

command = click.command(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
grace = click.option("--grace", default=f"{GRACE:g}s", type=seconds, metavar="TIME", help="How far a watch may lag.")
