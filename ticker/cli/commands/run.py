"""`ticker run`."""

import logging
import sys
from typing import Any

import click

from ticker.cli import startup
from ticker.cli.files import read_config
from ticker.cli.flags import Where
from ticker.controller.options import Options
from ticker.core.values import names
from ticker.core.values.text import Invalid
from ticker.flipper.environment import with_environment
from ticker.kube.errors import Trouble
from ticker.kube.lease import Timing
from ticker.kube.scope import Scope
from ticker.report import logs

log = logging.getLogger(__name__)


def main(where: Where, **flags: Any) -> None:
    timing = Timing(flags["lease_duration"], flags["renew_deadline"], flags["retry_period"])
    if not timing.duration > timing.renew_deadline > 1.2 * timing.retry_period:
        raise click.UsageError("--lease-duration must exceed --renew-deadline, and that 1.2 times --retry-period")
    usual, shard = Scope(), flags["shard"] or ""
    flags |= vars(where) | {"timing": timing, "lease_name": flags["lease_name"] or names.lease_name(shard)}
    changes = tuple(sorted({kind for kinds in flags["changes"] for kind in kinds}))
    flags["scope"] = Scope(
        tuple(dict.fromkeys(flags["watched"])), where.kinds or usual.kinds, where.opt_in or usual.opt_in, shard, changes
    )
    if flags["once"]:
        flags |= {"metrics": None, "probes": None, "page": None}
    if flags["disable_metrics"]:
        flags["metrics"] = None
    options = Options(**{name: flags[name] for name in Options.__struct_fields__})
    logs.configure(flags["log_format"], flags["log_level"])
    try:
        if where.config_file:
            if where.config_file.exists() and not where.config_file.is_file():
                raise Trouble(f"{where.config_file}: must be a regular file, since it is read again when it changes")
            # Only a check, so that a bad file ends the start whatever the cluster is like. FileSource applies it.
            with_environment(read_config(where.config_file))
        startup.import_kopf()
        from ticker.controller.process import serve

        serve(options)
    except (Trouble, Invalid) as error:
        log.error("%s", error)
        sys.exit(1)
