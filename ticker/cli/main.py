"""The commands and their flags. What each does is imported when it runs, so that --help needs none of it."""

import re
import sys
from pathlib import Path
from typing import Any

import click

from ticker import __version__
from ticker.cli.flags import (
    ADDRESS,
    DURATION,
    DURATION_OR_ZERO,
    NAME,
    Where,
    connection,
    flag,
    namespaces,
    output,
    selection,
    unscoped,
)
from ticker.core.values.text import Invalid, printable
from ticker.kube.errors import Trouble

_TAKE_A_VALUE = ("-n", "--namespace", "--context", "--kubeconfig", "--as", "--as-group", "--controller-namespace")


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 success; 1 failure, an invalid file, or old pods found; 2 wrong usage; 130 interrupted.",
)
@click.version_option(__version__, message="ticker %(version)s")
def cli() -> None:
    """Restart or resync opted-in Kubernetes workloads on a schedule."""


@cli.command()
@connection
@flag("--namespace", "-n", "watched", type=NAME, multiple=True, help="Watch this one; repeatable. Default: all.")
@click.option("-A", "--all-namespaces", is_flag=True, expose_value=False, hidden=True)
@flag("--dry-run", is_flag=True, help="Write nothing and take no Lease; log what would happen.")
@flag("--once", is_flag=True, help="Do what is due now, wait for the outcomes, and exit.")
@flag("--shard-id", "shard", type=NAME, help="Take the workloads labelled ticker.io/shard with this value.")
@flag("--workers", type=click.IntRange(1, 256), default=20, show_default=True, help="Patches in flight at once.")
@flag("--leader-elect/--no-leader-elect", "elect", default=True, show_default=True, help="Write only as leader.")
@flag("--lease-name", type=NAME, help="Default: ticker, or ticker-SHARD.")
@flag("--lease-duration", type=DURATION, default="15s", show_default=True, help="How long a standby waits.")
@flag("--renew-deadline", type=DURATION, default="10s", show_default=True, help="When an unrenewed leader stops.")
@flag("--retry-period", type=DURATION, default="2s", show_default=True, help="How often the Lease is renewed.")
@flag("--watch-idle-timeout", type=DURATION, default="70s", show_default=True, help="When a silent watch is reopened.")
@flag("--metrics-bind-address", "metrics", type=ADDRESS, default=":8080", show_default=True, help="0 for none.")
@flag("--disable-metrics", is_flag=True, help="Serve no metrics.")
@flag("--health-probe-bind-address", "probes", type=ADDRESS, default=":8081", show_default=True, help="0 for none.")
@flag("--ui-bind-address", "page", type=ADDRESS, default="127.0.0.1:8082", show_default=True, help="0 for none.")
@flag("--log-format", type=click.Choice(["text", "json"], False), default="text", show_default=True)
@flag("--log-level", type=click.Choice(["debug", "info", "warning", "error"], False), default="info", show_default=True)
def run(**flags: Any) -> None:
    """Run the controller."""
    from ticker.cli.commands.run import run

    run(**flags)


@cli.command()
@click.option("--for", "duration", type=DURATION, help="End after this long. Default: Ctrl-C, or 30s in a pipe.")
@click.option("--empty", is_flag=True, help="Start only the control plane, for your own workloads and ticker run.")
def demo(duration: float | None, empty: bool) -> None:
    """Watch ticker at work on a real local control plane."""
    from ticker.cli.commands.demo import demo

    demo(duration, empty=empty)


@cli.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True, readable=False))
@output
def check(file: Path, output: str) -> None:
    """Validate a config, ConfigMap or Flipper file."""
    from ticker.cli.commands.check import check

    sys.exit(check(file, output))


@cli.command()
@selection
@click.option("-w", "--watch", is_flag=True, help="Keep the table up to date.")
@click.option("--older-than", type=DURATION, help="List those with an older live pod, and exit 1 if there are any.")
@click.option("--pod-age", is_flag=True, help="Add the age of each workload's oldest live pod.")
@click.option("--unmanaged", is_flag=True, help="List the workloads that have not opted in.")
@output
@connection
def status(watch: bool, older_than: float | None, pod_age: bool, unmanaged: bool, output: str, **where: Any) -> None:
    """Show a row for each workload."""
    from ticker.cli.commands.status import Question, status

    sys.exit(status(Where(**where), Question(older_than, pod_age or bool(older_than), unmanaged), output, watch=watch))


@cli.command()
@click.argument("targets", nargs=-1, required=True, metavar="deploy/NAME")
@namespaces
@output
@connection
def explain(output: str, **where: Any) -> None:
    """Say why a workload is, or is not, being restarted."""
    from ticker.cli.commands.explain import explain

    explain(Where(**where), output)


@cli.command()
@selection
@click.option(
    "-f",
    "--filename",
    "files",
    type=click.Path(path_type=Path, allow_dash=True, readable=False),
    multiple=True,
    help="Plan from manifests, with no cluster: a file, a folder, or - for standard input.",
)
@click.option("--from", "start", metavar="TIME", help="Default: now.")
@click.option("--for", "duration", type=DURATION, default="7d", show_default=True, help="How far to look.")
@click.option("--rollout-time", type=DURATION_OR_ZERO, default="0", help="How long each rollout is taken to last.")
@output
@connection
def plan(
    files: tuple[Path, ...], start: str | None, duration: float, rollout_time: float, output: str, **where: Any
) -> None:
    """Show the coming restarts."""
    from ticker.cli.commands.plan import plan

    plan(Where(**where), files, start, duration, rollout_time, output)


@cli.command()
@selection
@click.option("--wait", is_flag=True, help="Show progress until every restart has ended.")
@click.option("--timeout", type=DURATION, help="With --wait, give up after this long. Default: never.")
@click.option("--cancel", is_flag=True, help="Withdraw the requests that have not started.")
@click.option("--ignore-windows", is_flag=True, help="Start outside the windows, though never in a freeze.")
@connection
def restart(wait: bool, timeout: float | None, cancel: bool, ignore_windows: bool, **where: Any) -> None:
    """Request one restart, through the caps and gates."""
    from ticker.cli.commands import restart

    if cancel and (wait or ignore_windows):
        raise click.UsageError("--cancel takes neither --wait nor --ignore-windows")
    if cancel:
        restart.cancel(Where(**where).require_selection())
    else:
        restart.restart(Where(**where).require_selection(), wait=wait, timeout=timeout, ignore_windows=ignore_windows)


@cli.command()
@selection
@click.option("--for", "duration", type=DURATION, help="Default: until it is resumed.")
@connection
def suspend(duration: float | None, **where: Any) -> None:
    """Hold a workload's restarts and resyncs."""
    from ticker.cli.commands.suspend import suspend

    suspend(Where(**where).require_selection(), duration)


@cli.command()
@selection
@connection
def resume(**where: Any) -> None:
    """End a suspension."""
    from ticker.cli.commands.suspend import resume

    resume(Where(**where).require_selection())


@cli.command()
@click.option("--reason", required=True, help="Shown on every workload that is held.")
@click.option("--for", "duration", type=DURATION, help="Default: until it is unfrozen.")
@click.option("--timeout", type=DURATION, default="45s", show_default=True, help="How long to wait for the leaders.")
@unscoped
@connection
def freeze(reason: str, duration: float | None, timeout: float, **where: Any) -> None:
    """Stop all restarts now, in every namespace."""
    from ticker.cli.commands.freeze import freeze

    freeze(Where(**where), reason, duration, timeout)


@cli.command()
@unscoped
@connection
def unfreeze(**where: Any) -> None:
    """End the emergency stop."""
    from ticker.cli.commands.freeze import unfreeze

    unfreeze(Where(**where))


@cli.command()
@selection
@connection
def forget(**where: Any) -> None:
    """Remove what ticker wrote on workloads, but the stamp."""
    from ticker.cli.commands.forget import forget

    forget(Where(**where))


@cli.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the shell's completion script."""
    from click.shell_completion import shell_complete

    shell_complete(cli, {}, "ticker", "_TICKER_COMPLETE", f"{shell}_source")


def _as_kubectl(arguments: list[str]) -> list[str]:
    """kubectl takes `-o=json`, and its flags before the command as well as after it."""
    rest = [part for a in arguments for part in (a.split("=", 1) if re.match("-[nolf]=", a) else [a])]
    leading: list[str] = []
    while rest and (rest[0].partition("=")[0] in _TAKE_A_VALUE or rest[0] in ("-A", "--all-namespaces")):
        count = 2 if rest[0] in _TAKE_A_VALUE else 1
        leading, rest = leading + rest[:count], rest[count:]
    return rest[:1] + leading + rest[1:]


def main() -> None:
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
