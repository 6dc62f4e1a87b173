"""The table of commands and their flags. A command's module is imported when it runs, so that --help needs none."""

import inspect
import keyword
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click import option

from ticker import __version__
from ticker.cli import flags, startup
from ticker.cli.flags import ADDRESS, DURATION, DURATION_OR_ZERO, NAME, flag
from ticker.core.values.text import Invalid, printable
from ticker.kube.errors import Trouble

_TAKE_A_VALUE = ("-n", "--namespace", "--context", "--kubeconfig", "--as", "--as-group", "--controller-namespace")
_FILE = click.Path(path_type=Path, allow_dash=True, readable=False)
_FROM_FILES = "Plan from manifests, with no cluster: a file, a folder, or - for standard input."


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 success; 1 failure, an invalid file, or old pods found; 2 wrong usage; 130 interrupted.",
)
@click.version_option(__version__, message="ticker %(version)s")
def cli() -> None:
    """Restart Kubernetes workloads on a schedule, on request, or when a ConfigMap or a Secret changes."""


def _command(name: str, summary: str, *options: Any, selects: bool = False, writes: bool = False) -> None:
    """Adds a command that runs `main` of its module. An async `main` gets a session, any other the shared flags.

    With `selects` it needs a workload or a selector. What `main` returns is the exit code.
    """

    def run(**given: Any) -> None:
        shared = {key: given.pop(key) for key in flags.Where.__annotations__ if key in given}
        where = flags.Where(**shared)
        if selects and not (where.targets or where.selector or given.get("everything")):
            raise click.UsageError("name a workload, as in deploy/web, or give -l SELECTOR")
        if "kubeconfig" in shared:
            startup.import_aiohttp()
        main = import_module(f"ticker.cli.commands.{name}{'_' if keyword.iskeyword(name) else ''}").main
        if inspect.iscoroutinefunction(main):
            from ticker.cli.cluster.session import connect

            sys.exit(connect(where, lambda session: main(session, **given), writes=writes))
        sys.exit(main(where, **given) if shared else main(**given))

    cli.command(name, help=summary)(flags.combined(*options)(run))


_command(
    "run",
    "Run the controller.",
    flags.connection,
    flag("--namespace", "-n", "watched", type=NAME, multiple=True, help="Watch this one; repeatable. Default: all."),
    option("-A", "--all-namespaces", is_flag=True, expose_value=False, hidden=True),
    flag("--dry-run", is_flag=True, help="Write nothing and take no Lease; log what would happen."),
    flag("--once", is_flag=True, help="Do what is due now, wait for the outcomes, and exit."),
    flag("--shard-id", "shard", type=NAME, help="Take the workloads labelled ticker.io/shard with this value."),
    flag(
        "--watch-changes",
        "changes",
        type=flags.WATCHED,
        multiple=True,
        help="Watch configmaps or secrets, for restartOn; repeatable.",
    ),
    flag("--workers", type=click.IntRange(1, 256), default=20, show_default=True, help="Patches in flight at once."),
    flag("--leader-elect/--no-leader-elect", "elect", default=True, show_default=True, help="Write only as leader."),
    flag("--lease-name", type=NAME, help="Default: ticker, or ticker-SHARD."),
    flag("--lease-duration", type=DURATION, default="15s", show_default=True, help="How long a standby waits."),
    flag("--renew-deadline", type=DURATION, default="10s", show_default=True, help="When an unrenewed leader stops."),
    flag("--retry-period", type=DURATION, default="2s", show_default=True, help="How often the Lease is renewed."),
    flag(
        "--watch-idle-timeout", type=DURATION, default="70s", show_default=True, help="When a silent watch is reopened."
    ),
    flag("--metrics-bind-address", "metrics", type=ADDRESS, default=":8080", show_default=True, help="0 for none."),
    flag("--disable-metrics", is_flag=True, help="Serve no metrics."),
    flag("--health-probe-bind-address", "probes", type=ADDRESS, default=":8081", show_default=True, help="0 for none."),
    flag("--ui-bind-address", "page", type=ADDRESS, default="127.0.0.1:8082", show_default=True, help="0 for none."),
    flag(
        "--log-format",
        type=click.Choice(["text", "json"], False),
        default="text",
        show_default=True,
        help="Of each line.",
    ),
    flag(
        "--log-level",
        type=click.Choice(["debug", "info", "warning", "error"], False),
        default="info",
        show_default=True,
        help="The least that is logged.",
    ),
)
_command(
    "demo",
    "Watch ticker at work on a real local control plane.",
    option("--for", "duration", type=DURATION, help="End after this long. Default: Ctrl-C, or 55s in a pipe."),
    option("--empty", is_flag=True, help="Start only the control plane, for your own workloads and ticker run."),
)
_command(
    "check",
    "Validate configs, the chart's values and manifests: files, folders, or - for standard input.",
    click.argument("paths", type=_FILE, nargs=-1, required=True, metavar="PATH..."),
    option("-n", "--namespace", type=NAME, help="Of the manifests that name none."),
    flags.output,
    flags.installation,
)
_command(
    "status",
    "Show a row for each workload.",
    flags.selection,
    option("-w", "--watch", is_flag=True, help="Keep the table up to date."),
    option("--older-than", type=DURATION, help="List those with an older live pod, and exit 1 if there are any."),
    option("--pod-age", is_flag=True, help="Add the age of each workload's oldest live pod."),
    option("--unmanaged", is_flag=True, help="List the workloads that have not opted in."),
    flags.output,
    flags.connection,
)
_command(
    "explain",
    "Say why a workload is, or is not, being restarted.",
    click.argument("targets", nargs=-1, required=True, metavar="deploy/NAME"),
    flags.namespaces,
    flags.output,
    flags.connection,
)
_command(
    "plan",
    "Show the coming restarts.",
    flags.selection,
    option("-f", "--filename", "files", type=_FILE, multiple=True, help=_FROM_FILES),
    option("--from", "start", metavar="TIME", help="When the plan begins. Default: now."),
    option("--for", "duration", type=DURATION, default="7d", show_default=True, help="How far to look."),
    option("--rollout-time", type=DURATION_OR_ZERO, default="0", help="How long each rollout is taken to last."),
    flags.output,
    flags.connection,
)
_command(
    "history",
    "Show past restarts.",
    click.argument("target", nargs=-1, metavar="[deploy/NAME]"),
    option("--since", metavar="TIME|DURATION", default="30d", show_default=True, help="How far back."),
    option("-o", "--output", type=click.Choice(["text", "json", "csv"]), default="text", help="The format."),
    flags.namespaces,
    flags.connection,
)
_command(
    "restart",
    "Ask for one restart. It waits for windows, budgets and its turn.",
    flags.selection,
    option("--all", "everything", is_flag=True, help="Every workload, in place of names or -l."),
    option("--reason", help="Why, for Events and the history."),
    option(
        "--older-than", metavar="TIME|DURATION", help="Only those with a pod from before then, so it can be repeated."
    ),
    option("--dry-run", is_flag=True, help="Show what would be requested, and what would hold it."),
    option("--wait", is_flag=True, help="Show progress until every restart has ended."),
    option("--timeout", type=DURATION, help="With --wait, give up after this long. Default: never."),
    option("--cancel", is_flag=True, help="Withdraw the requests that have not started."),
    option("--ignore-windows", is_flag=True, help="Start outside the windows, though never in a freeze."),
    flags.output,
    flags.connection,
    selects=True,
)
_command(
    "suspend",
    "Hold a workload's restarts and resyncs.",
    flags.selection,
    option("--for", "duration", type=DURATION, help="Default: until it is resumed."),
    option(
        "--until", "end", metavar="TIME", help="In defaults.timezone, unless it has an offset. A date includes its day."
    ),
    flags.connection,
    selects=True,
    writes=True,
)
_command(
    "skip",
    "Pass over the next scheduled restart.",
    flags.selection,
    option("--cancel", is_flag=True, help="Withdraw the skip."),
    flags.connection,
    selects=True,
    writes=True,
)
_command(
    "resume",
    "End a suspension, or the hold after an undo took settings away.",
    flags.selection,
    flags.connection,
    selects=True,
    writes=True,
)
_command(
    "freeze",
    "Stop all restarts now, in every namespace.",
    option("--reason", required=True, help="Shown on every workload that is held."),
    option("--for", "duration", type=DURATION, help="Default: until it is unfrozen."),
    option("--timeout", type=DURATION, default="45s", show_default=True, help="How long to wait for the leaders."),
    flags.unscoped,
    flags.connection,
    writes=True,
)
_command("unfreeze", "End the emergency stop.", flags.unscoped, flags.connection, writes=True)
_command(
    "forget",
    "Remove what ticker wrote on workloads, except restartedAt.",
    flags.selection,
    flags.connection,
    writes=True,
)
_command(
    "import",
    "Print Flippers that do what your restart CronJobs do. It changes nothing.",
    click.argument("what", type=click.Choice(["cronjobs"]), metavar="cronjobs"),
    option("-f", "--filename", "files", type=_FILE, multiple=True, help="Read manifests, with no cluster."),
    flags.namespaces,
    flags.connection,
)
_command(
    "completion",
    "Print the shell's completion script.",
    click.argument("shell", type=click.Choice(["bash", "zsh", "fish"])),
)


def _as_kubectl(arguments: list[str]) -> list[str]:
    """kubectl takes `-o=json`, and its flags before the command as well as after it."""
    rest = [part for a in arguments for part in (a.split("=", 1) if re.match("-[nolf]=", a) else [a])]
    leading: list[str] = []
    while rest and (rest[0].partition("=")[0] in _TAKE_A_VALUE or rest[0] in ("-A", "--all-namespaces")):
        count = 2 if rest[0] in _TAKE_A_VALUE else 1
        leading, rest = leading + rest[:count], rest[count:]
    return rest[:1] + leading + rest[1:]


def main() -> None:
    startup.spare_the_collector()
    name = "kubectl ticker" if Path(sys.argv[0]).stem == "kubectl-ticker" else "ticker"
    try:
        cli.main(_as_kubectl(sys.argv[1:]), name, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (Trouble, Invalid) as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(1)
    except click.Abort:
        sys.exit(130)
