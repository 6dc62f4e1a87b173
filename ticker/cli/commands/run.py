"""`ticker run`."""

import logging
import sys
from typing import Any

import click

from ticker.cli.flags import Where
from ticker.cli.inputs.files import read_config
from ticker.controller.options import Options
from ticker.controller.process import serve
from ticker.core.values import names
from ticker.core.values.text import Invalid
from ticker.flipper.stream import with_urls
from ticker.kube.errors import Trouble
from ticker.kube.lease import Timing
from ticker.kube.scope import Scope
from ticker.report import logs

log = logging.getLogger(__name__)


def run(**flags: Any) -> None:
    where = Where(config_file=flags["config_file"], config_map=flags["config_map"])
    timing = Timing(flags["lease_duration"], flags["renew_deadline"], flags["retry_period"])
    if not timing.duration > timing.renew_deadline > 1.2 * timing.retry_period:
        raise click.UsageError("--lease-duration must exceed --renew-deadline, and that 1.2 times --retry-period")
    usual, shard, listens = Scope(), flags["shard"] or "", not flags["once"]
    watched = tuple(dict.fromkeys(flags["watched"]))
    options = Options(
        kubeconfig=flags["kubeconfig"],
        context=flags["context"],
        as_user=flags["as_user"],
        as_groups=flags["as_groups"],
        home=flags["home"],
        config_file=where.config_file,
        config_map=where.config_map,
        scope=Scope(watched, flags["kinds"] or usual.kinds, flags["opt_in"] or usual.opt_in, shard),
        dry_run=flags["dry_run"],
        once=flags["once"],
        workers=flags["workers"],
        elect=flags["elect"],
        lease_name=flags["lease_name"] or names.lease_name(shard),
        timing=timing,
        watch_idle_timeout=flags["watch_idle_timeout"],
        metrics=(listens and not flags["disable_metrics"] and flags["metrics"]) or None,
        probes=(listens and flags["probes"]) or None,
        page=(listens and flags["page"]) or None,
    )
    logs.configure(flags["log_format"], flags["log_level"])
    try:
        if where.config_file:
            if where.config_file.exists() and not where.config_file.is_file():
                raise Trouble(f"{where.config_file}: must be a regular file, since it is read again when it changes")
            # Only a check, so that a bad file ends the start whatever the cluster is like. FileSource applies it.
            with_urls(read_config(where.config_file))
        serve(options)
    except (Trouble, Invalid) as error:
        log.error("%s", error)
        sys.exit(1)
