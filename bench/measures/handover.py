import itertools
from collections.abc import Iterator

from bench import calls, manifests
from bench.figures import Figure, Target, delays
from bench.population import Group
from bench.processes import leading
from bench.run import Run
from bench.stage import Stage
from bench.waiting import until
from ticker.core.values import names
from ticker.sandbox import samples
from ticker.sandbox.client import Json

_NOTE = "real controller manager, pruning on"


def handover(run: Run) -> Iterator[Figure]:
    """101 real rollouts, one at a time: from the status write that ends one to the next stamp; patches for each."""
    rolled = Group("roll", min(101, run.size), namespaces=10)
    stage = run.fresh(rolled, run.rest(rolled, parked=True), audit=calls.ROLLOUTS)
    stage.start_controllers()
    until(lambda: _all_up(stage, rolled), "the first rollouts", every=1)
    with leading(stage, run.size) as controller:
        began = stage.configure(rules=[rolled.rule(interval="59m")], limits={"maxConcurrentRollouts": 1})
        controller.reach(rolled.count, "ticker_rollouts_total", outcome="completed", every=1)
        controller.settle()

    made = calls.calls(stage, "ticker/", began)
    patches = [call for call in made if (call.verb, call.resource) == ("patch", "deployments")]
    stamps = [call for call in patches if call.ok and "spec" in call.body]
    finished: dict[str, float] = {}
    for call in calls.calls(stage, "kube-controller-manager", began):
        if call.ok and _stamped(call.body) and _complete(call.body):
            finished.setdefault(call.name, call.received)
    gaps = [following.received - finished[stamp.name] for stamp, following in itertools.pairwise(stamps)]
    parked = f"{_NOTE}; the other Deployments are paused at zero"
    yield from delays("A finished rollout to the next restart", run.size, gaps, 100, parked)
    taken = sum(call.ok for call in patches)
    measure, target = "Patches to the workload for one restart", Target(2, any_size=True)
    yield Figure(measure, run.size, taken / len(stamps), "", target=target, note=_NOTE)
    yield Figure("Refused patches for one restart", run.size, (len(patches) - taken) / len(stamps), "")
    others = sum(call.resource != "leases" for call in made)
    yield Figure("API calls for one restart, the Lease aside", run.size, others / len(stamps), "")


def _all_up(stage: Stage, group: Group) -> bool:
    namespaces = map(group.namespace, range(min(group.count, group.namespaces)))
    bodies = [body for each in namespaces for body in stage.quiet_api.get(samples.path("Deployment", each))["items"]]
    # The seeded status, which is far ahead, does not count: the real controller has yet to make the pods.
    return all(_complete(body) for body in bodies)


def _stamped(body: Json) -> bool:
    return names.STAMP in body["spec"]["template"]["metadata"].get("annotations", {})


def _complete(body: Json) -> bool:
    status = body["status"]
    counts = {status.get(key) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    return status.get("observedGeneration") == body["metadata"]["generation"] and counts == {manifests.REPLICAS}
