"""`ticker demo`: the real controller on a real local control plane, with only the kubelet stood in for."""

import asyncio
import re
import signal
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import requests
from msgspec import Struct
from rich.console import Console
from rich.live import Live
from rich.text import Text

from ticker.cli.cluster.session import Session, connect
from ticker.cli.commands.status import Question, draw, load_listing
from ticker.cli.flags import Where
from ticker.cli.output.terminal import is_terminal, print_lines, say
from ticker.core.values import names
from ticker.core.values.reasons import Happening
from ticker.core.values.text import count
from ticker.kube.errors import Trouble
from ticker.kube.own_objects import definitions
from ticker.sandbox import samples
from ticker.sandbox.binaries import SandboxError
from ticker.sandbox.client import Json
from ticker.sandbox.cluster import Cluster
from ticker.sandbox.pod_settings import UNREADY
from ticker.sandbox.ports import LOOPBACK, Port

IN_A_PIPE = 55.0
ROTATE_AFTER = 7.0
RETUNE_AFTER = 18.0
BREAK_AFTER = 25.0
MEND_AFTER = 35.0
REFRESH = 0.25
LOG_LINES = 6
SHOP = "shop"
"""The one namespace. With a column for namespaces, the table would not fit 80 columns during the rotation."""

CONFIG = """\
defaults:
  interval: 1h
rules:
  - name: mesh
    match: {labels: {mesh: "true"}}
    interval: 5s
  - name: database
    match: {names: [orders, payments]}
    interval: never
    restartOn: [secrets]
    settleTime: 2s
    stableTime: 2s
  - name: nightly
    match: {names: [exporter]}
    cron: "0 3 * * *"
    windows: ["22:00-04:00"]
limits:
  minInterval: 1s
  maxConcurrentRollouts: 2
"""
RETUNED = CONFIG.replace("interval: 1h", "interval: 6s")

_MESH = {"mesh": "true"}
_USES_DB = {"containers": [{"name": "app", "image": "app:1", "envFrom": [{"secretRef": {"name": "db"}}]}]}
_WORKLOADS = (
    samples.workload("gateway", SHOP, replicas=2, labels=_MESH, ready=0.4, stop=0.3),
    samples.workload("cart", SHOP, labels=_MESH, ready=0.8, stop=0.3),
    samples.workload("checkout", SHOP, labels=_MESH, ready=0.8, stop=0.3),
    samples.workload("search", SHOP, ready=0.5, stop=0.3),
    samples.workload("orders", SHOP, pod=_USES_DB, loads=True, ready=1.5, stop=0.3),
    samples.workload("payments", SHOP, pod=_USES_DB, loads=True, ready=1.5, stop=0.3),
    samples.workload("ledger", SHOP, labels=_MESH, strategy={"type": "Recreate"}),
    samples.workload("legacy", SHOP, labels={**_MESH, names.SUSPEND: "true"}),
    samples.workload("exporter", SHOP, annotations={"ticker.io/resync-interval": "5s"}),
)


class _Edit(Struct, frozen=True):
    """What the demo does to the cluster, so many seconds in, and what it then says."""

    after: float
    path: str
    patch: Json
    caption: str
    awaits: Callable[[list[str | None]], bool] = lambda _: True
    """What must also be true of the passwords that the pods have, so that a slow machine shows the same story."""


def main(duration: float | None, empty: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say("Starting a Kubernetes control plane on loopback.")
    try:
        with Cluster() as cluster:
            if not empty:
                say(f"Status page: {_set_up(cluster)}")
            say("To join in from another terminal:")
            say(f"export KUBECONFIG={cluster.kubeconfig}")
            say(f'export PATH="{cluster.kubectl_path.parent}:{sysconfig.get_path("scripts")}:$PATH"')
            say()
            if empty:
                say("Pods turn ready, but nothing runs in them. Ctrl-C removes the cluster.")
                say("ticker is not running yet: docs/start.md in its source has the next steps.")
                with suppress(KeyboardInterrupt):
                    threading.Event().wait(duration)
                return
            where = Where(kubeconfig=str(cluster.kubeconfig), namespace=SHOP)
            with suppress(KeyboardInterrupt):
                connect(
                    where, lambda session: _show(cluster, session, duration or (None if is_terminal() else IN_A_PIPE))
                )
            completed = sum(Happening.ROLLOUT_COMPLETED in line for line in _log(cluster))
    except SandboxError as error:
        raise Trouble(str(error)) from None
    if duration and not completed:
        raise Trouble("no rollout completed; the first is due after 5s, so allow --for 10s or more")
    say(f"{count(completed, 'rollout')} completed.")


def _set_up(cluster: Cluster) -> str:
    for namespace in (names.SYSTEM_NAMESPACE, SHOP):
        cluster.api.post("/api/v1/namespaces", {"metadata": {"name": namespace}})
    for resource, definition in definitions().items():
        cluster.define(definition, resource.path())
    config = {"metadata": {"name": names.CONFIG_MAP}, "data": {names.CONFIG_KEY: CONFIG}}
    cluster.api.post(samples.path("ConfigMap", names.SYSTEM_NAMESPACE), config)
    cluster.api.post(samples.path("Secret", SHOP), {"metadata": {"name": "db"}, "stringData": {"password": "first"}})
    for workload in _WORKLOADS:
        cluster.api.post(samples.path("Deployment", SHOP), workload)
    page, probes = Port(), Port()
    flags = [f"--ui-bind-address={LOOPBACK}:{page.number}", f"--health-probe-bind-address={LOOPBACK}:{probes.number}"]

    def ready() -> bool:
        with suppress(requests.RequestException), requests.Session() as http:
            http.trust_env = False
            return http.get(probes.url("http") + "/readyz", timeout=5).ok
        return False

    cluster.start_ticker([*flags, "--disable-metrics", "--watch-changes=secrets"], ready)
    page.release()
    probes.release()
    return page.url("http")


def _log(cluster: Cluster) -> list[str]:
    """The controller's whole lines."""
    return (cluster.folder / "ticker.log").read_text().split("\n")[:-1]


def _shortened(lines: list[str]) -> list[str]:
    """Cut down to the time and what happened."""
    return [re.sub(r"^\S{11}(\S{8})\S* \w+ +", r"\1 ", line) for line in lines]


def _edits(duration: float | None) -> list[_Edit]:
    """In their order. A short demo makes the first two sooner, so that their effects still show."""
    rotation = _Edit(
        min(ROTATE_AFTER, duration / 5) if duration else ROTATE_AFTER,
        samples.path("Secret", SHOP, "db"),
        {"stringData": {"password": "second"}},
        "Rotated the Secret db, which orders and payments share. One restarts first,\n"
        "as the canary, and the other follows once that has gone well.",
    )
    retune = _Edit(
        min(RETUNE_AFTER, duration * 0.6) if duration else RETUNE_AFTER,
        samples.path("ConfigMap", names.SYSTEM_NAMESPACE, names.CONFIG_MAP),
        {"data": {names.CONFIG_KEY: RETUNED}},
        "Edited the ConfigMap: defaults.interval from 1h to 6s. Watch deploy/search.",
    )
    breakage = _Edit(
        BREAK_AFTER,
        rotation.path,
        {"stringData": {"password": UNREADY}},
        "Put a bad password in db. The canary's new pod never turns ready,\n"
        "so the other workload is held and keeps the password that works.",
        awaits=lambda passwords: passwords == ["second", "second"],
    )
    mend = _Edit(
        MEND_AFTER,
        rotation.path,
        {"stringData": {"password": "third"}},
        "Mended the password. ticker evicts the pod that is down, with no wait for\n"
        "a timeout. Once its replacement has stayed up, the other workload follows.",
        awaits=lambda passwords: UNREADY in passwords,
    )
    return [rotation, retune, breakage, mend]


def _passwords(cluster: Cluster) -> list[str | None]:
    """What each pod of the two that share the Secret has loaded."""
    pods = cluster.api.get(samples.path("Pod", SHOP), labelSelector="app in (orders, payments)")["items"]
    return [cluster.pods.loaded(pod).get("secret/db/password") for pod in pods]


async def _show(cluster: Cluster, session: Session, duration: float | None) -> None:
    began, edits, printed = time.monotonic(), _edits(duration), 0
    caption = (
        f"In the namespace {SHOP}, the mesh rule restarts every 5s, two at a time.\n"
        f"In {edits[0].after:.0f}s a Secret is rotated, and in {edits[1].after:.0f}s the config is edited.\n"
        "After that a bad value breaks one workload, and is mended."
    )
    session.quiet = True
    with Live(console=Console(quiet=not is_terminal(), file=sys.stdout), auto_refresh=False) as live:
        while duration is None or time.monotonic() < began + duration:
            if edits and time.monotonic() > began + edits[0].after and edits[0].awaits(_passwords(cluster)):
                edit = edits.pop(0)
                cluster.api.patch(edit.path, edit.patch)
                caption = edit.caption
                if not is_terminal():
                    print_lines(caption.splitlines())
            log = _log(cluster)
            if is_terminal():
                try:
                    table = draw(session, await load_listing(session, Question()))
                except Trouble as error:
                    # Someone who joined in may have broken the config, which is worth seeing too.
                    table = [str(error)]
                latest = [line.replace(" Deployment ", " ") for line in _shortened(log[-LOG_LINES:])]
                screen = "\n".join([*table, "", caption, "", *latest])
                live.update(Text.from_ansi(screen, no_wrap=True, overflow="ellipsis"), refresh=True)
            elif log[printed:]:
                print_lines(_shortened(log[printed:]))
                printed = len(log)
            await asyncio.sleep(REFRESH)
    if not is_terminal():
        print_lines(["", *draw(session, await load_listing(session, Question())), ""])
