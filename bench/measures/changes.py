"""Restarts on change, where each Deployment uses a ConfigMap and a Secret of its own, and as many again are unused."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from bench import calls, figures, stand_in
from bench.figures import Figure, Target, median
from bench.measures.ticks import SPACING
from bench.population import Group, seed_objects
from bench.processes import Controller, launched, leading
from bench.run import Run
from bench.stage import DEFAULTS, LIFTED, UNPRUNED, Stage
from bench.waiting import sleep_until, until
from ticker.core.values import names
from ticker.sandbox import samples
from ticker.sandbox.client import Json

_WATCH = ("--watch-changes=configmaps", "--watch-changes=secrets")
_SETTLE_TIME = 2
_FOLLOW = {**UNPRUNED, "restartOn": ["configmaps", "secrets"], "settleTime": f"{_SETTLE_TIME}s"}
_UNUSED_BYTES = 20_000
_CAP = 20
_OWN = {("configmaps", names.CONFIG_MAP), ("configmaps", names.FREEZE_MAP)}
_OFF = "without the flag"


def changes(run: Run) -> Iterator[Figure]:
    """--watch-changes with 2 used and 2 unused objects for each: start, baselines, idle, 300 edits, a storm."""
    size = run.size
    edited = Group("edit", min(300, size // 2), namespaces=20, configured=True)
    rotated = Group("turn", size * 2 // 5, configured=True)
    groups = (edited, rotated, Group("main", size - edited.count - rotated.count, configured=True))
    stage = run.fresh(*groups, audit=calls.ROLLOUTS)
    run.deployment_bytes = 0  # These are a little larger than those that the report describes.
    for group in groups:
        seed_objects(stage, group)
    seed_objects(stage, Group("junk", size), _UNUSED_BYTES)

    with leading(stage, size) as controller:
        off = Figure(_OFF, size, controller.peak(), "MiB")
        made = calls.begun(stage, "ticker/", controller.launched)
    extra = sum(call.resource in ("configmaps", "secrets") and (call.resource, call.name) not in _OWN for call in made)
    measure = f"Changes: calls about ConfigMaps and Secrets {_OFF}, ticker's own two aside"
    yield Figure(measure, size, extra, "", target=Target(0, any_size=True))
    yield _start(stage, run)

    stage.configure(defaults=_FOLLOW, limits=LIFTED)
    with launched(stage, *_WATCH) as controller:
        yield from _baselines(stage, controller, size)
        measure = "Changes: peak memory through start, digests and baselines"
        yield Figure(measure, size, controller.peak(), "MiB", other=off, target=Target(120))
        yield from _idle(stage, controller, run)
        with stand_in.stand_in(stage):
            yield from _lateness(stage, controller, edited, size)
            yield from _storm(stage, controller, rotated, size)
        yield Figure("Changes: peak memory through the storm too", size, controller.peak(), "MiB")
    _check_once_each(_writes(stage, 0), edited, rotated)


def _start(stage: Stage, run: Run) -> Figure:
    """As dry runs, or the first would store baselines that the next measurement is to time."""
    without, watching = [], []
    for _ in range(run.repeats):
        for defaults, flags, seconds in ((DEFAULTS, (), without), (_FOLLOW, _WATCH, watching)):
            stage.configure(defaults=defaults)
            with launched(stage, "--dry-run", *flags) as controller:
                seconds.append(controller.ready())
    other, target = median(_OFF, run.size, without, "s"), Target(2, of_ratio=True)
    return median("Changes: start to ready", run.size, watching, "s", other, target, "dry runs, in turns")


def _baselines(stage: Stage, controller: Controller, size: int) -> Iterator[Figure]:
    def all_stored() -> bool:
        controller.settle()
        return sum("digests" in record for record in _records(stage)) == size

    controller.decided(size)
    until(all_stored, "every baseline", every=0.2)
    made = calls.calls(stage, "ticker/", controller.launched)
    took = _writes(stage, controller.launched)[-1].answered - controller.launched
    note = f"write rate lifted; {sum(call.resource != 'leases' for call in made):,} calls"
    yield Figure("Changes: start until every baseline is stored", size, took, "s", note=note)


def _idle(stage: Stage, controller: Controller, run: Run) -> Iterator[Figure]:
    def periodic(call: calls.Call) -> bool:
        """One object is read by a list too, but that names it."""
        return call.verb == "list" and call.name in ("", names.CONFIG_MAP, names.FREEZE_MAP, names.KEY_SECRET)

    window, began, before = run.options.idle, time.time(), controller.cpu()
    sleep_until(began + window)
    share, note = (controller.cpu() - before) / window * 100, f"over {window:g} s"
    others = sum(call.resource != "leases" and not periodic(call) for call in calls.begun(stage, "ticker/", began))
    measure = "Changes: idle API calls beyond the Lease and the periodic check"
    yield Figure(measure, run.size, others, "", target=Target(0, any_size=True), note=note)
    yield Figure("Changes: idle CPU", run.size, share, "% of a core", note=note)


def _lateness(stage: Stage, controller: Controller, group: Group, size: int) -> Iterator[Figure]:
    began = time.time()
    for index in range(group.count):
        sleep_until(began + index * SPACING)
        stage.quiet_api.patch(group.path(index, "ConfigMap"), {"data": {"TIMEOUT": "45s"}})
    controller.reach(group.count, "ticker_rollouts_total", outcome="completed", every=0.5)
    due: dict[str, float] = {}
    late = []
    for write in _writes(stage, began):
        if "spec" in write.body:
            late.append(write.received - due[write.name])
        elif edited := _record(write.body).get("edited"):
            due[write.name] = datetime.fromisoformat(edited).timestamp() + _SETTLE_TIME
    yield from figures.lateness("Changes: the end of settleTime to the restart", size, late, stand_in.NOTE)


def _storm(stage: Stage, controller: Controller, group: Group, size: int) -> Iterator[Figure]:
    before = controller.metric("ticker_rollouts_total", outcome="completed")
    configs = controller.output().count("ConfigApplied")
    stage.configure(defaults=_FOLLOW, limits={**LIFTED, "maxConcurrentRollouts": _CAP})
    until(lambda: controller.output().count("ConfigApplied") > configs, "the cap to be in force", every=0.1)
    began, patch = time.time(), {"stringData": {"url": "postgres://db/rotated"}}
    stage.patch_all((group.path(index, "Secret"), patch) for index in range(group.count))
    note = f"rotated within {time.time() - began:.1f} s; write rate lifted; {stand_in.NOTE}"
    controller.reach(before + group.count, "ticker_rollouts_total", outcome="completed", every=0.5)
    if waiting := sum("changed" in record for record in _records(stage)):
        raise RuntimeError(f"{waiting} workloads would restart again after the storm")
    writes = _writes(stage, began)
    if (most := _most_in_flight(writes)) > _CAP:
        raise RuntimeError(f"{most} restarts were in flight under a cap of {_CAP}")
    storm, stamps = "Changes: storm", sum("spec" in write.body for write in writes)
    yield Figure(f"{storm}, restarts", size, stamps, "", other=Figure("Secrets rotated", size, group.count, ""))
    yield Figure(f"{storm}, most in flight", size, most, "", other=Figure("the cap", size, _CAP, ""))
    yield Figure(f"{storm}, until the last outcome is recorded", size, writes[-1].answered - began, "s", note=note)


def _check_once_each(writes: list[calls.Call], *groups: Group) -> None:
    restarts = Counter(write.name for write in writes if "spec" in write.body)
    owed = Counter(group.name(index) for group in groups for index in range(group.count))
    if restarts != owed:
        raise RuntimeError(f"{(restarts - owed).total()} restarts too many, and {(owed - restarts).total()} missing")


def _most_in_flight(writes: list[calls.Call]) -> int:
    rolling: set[str] = set()
    most = 0
    for write in writes:
        (rolling.add if _record(write.body).get("outcome") == "rolling" else rolling.discard)(write.name)
        most = max(most, len(rolling))
    return most


def _writes(stage: Stage, since: float) -> list[calls.Call]:
    """ticker's patches to Deployments that the server took."""
    made = calls.calls(stage, "ticker/", since)
    return [call for call in made if call.ok and (call.verb, call.resource) == ("patch", "deployments")]


def _records(stage: Stage) -> Iterator[Json]:
    return map(_record, stage.quiet_api.get(samples.path("Deployment", None))["items"])


def _record(body: Json) -> Json:
    return json.loads(body["metadata"]["annotations"][names.STATE])
