"""The simulator as a test scripts it.

sim = Simulator(restartOn="configmaps")
web, api = sim.add("web", uses=["app"]), sim.add("api", uses=["app"])
sim.run(60)
sim.edit("app", NEVER_READY)
sim.run(HOUR)
assert sim.started == ["api"] and web.runs("first")
"""

from tests.sim.driver import Network, Ticker
from tests.sim.model.cluster import Cluster
from tests.sim.model.daemon_sets import DaemonSet
from tests.sim.model.data import container_using
from tests.sim.model.deployments import Deployment
from tests.sim.model.stateful_sets import StatefulSet
from tests.sim.model.workloads import merged
from tests.support.states import DAY, NOON, settings
from ticker.core.values import names

KINDS = {
    "Deployment": (Deployment, {"strategy": {}}),
    "StatefulSet": (StatefulSet, {"updateStrategy": {}, "podManagementPolicy": "OrderedReady"}),
    "ParallelSet": (StatefulSet, {"updateStrategy": {}, "podManagementPolicy": "Parallel"}),
    "DaemonSet": (DaemonSet, {"updateStrategy": {}}),
}
METHODS = ("rollout", "evict")
FIRST = "first"
"""The value of a ConfigMap that is made because a workload uses it."""
ALL_AT_ONCE = {"strategy": {"rollingUpdate": {"maxSurge": "100%"}}, "progressDeadlineSeconds": DAY}
"""The spec of a Deployment whose rollout takes exactly its `ready_after`."""
TICK = 0.001


class Simulator:
    def __init__(self, *, limits=None, config=None, flippers=(), network=None, nodes=4, **defaults):
        """`defaults` are those of ticker's config. There is no schedule unless they give one."""
        schedule = {} if "cron" in defaults else {"interval": "never"}
        self.config = {"defaults": schedule | defaults, "limits": limits or {}, **(config or {})}
        self.began = NOON
        self.cluster = Cluster(self.began, nodes)
        self.clock, self.journal = self.cluster.clock, self.cluster.journal
        self._flippers = flippers
        self.ticker = Ticker(self.cluster, settings(self.config, flippers), network or Network())
        self.ticker.start()

    # Setting the scene.

    def add(self, name, kind="Deployment", *, namespace="shop", replicas=3, uses=(), **options):
        """A workload whose pods are all ready, and a day old.

        The `options` are `settings` (its own, without `ticker.io/`), `labels`, a `spec` to merge into the usual one,
        and how its new pods behave: `starts_after`, `ready_after`, `stops_after`, `grace_period` and `fault`.
        A `ready_after` of 0 is a container with no readiness probe.
        """
        for use in uses:
            config_map, _, key = use.partition(":")
            if (namespace, config_map) not in self.cluster.config_maps:
                self.set_up(config_map, {key or "value": FIRST}, namespace)
        make, usual = KINDS[kind]
        container = container_using(uses)
        if options.get("ready_after") != 0:
            container["readinessProbe"] = {"tcpSocket": {"port": 80}}
        template = {"metadata": {"labels": {"app": name}, "annotations": {}}, "spec": {"containers": [container]}}
        spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template, **usual}
        labels = {names.ENABLED: "true", **options.pop("labels", {})}
        annotations = {names.PREFIX + key: value for key, value in options.pop("settings", {}).items()}
        workload = make(self.cluster, namespace, name, merged(spec, options.pop("spec", {})), labels, annotations)
        self.cluster.add_running(workload)
        for option, value in options.items():
            assert hasattr(workload, option), option
            setattr(workload, option, value)
        return workload

    def edit(self, name, data, namespace="shop", **options):
        """`data` is a mapping, or the text of the one key `value`, or None to delete the ConfigMap."""
        if data is None:
            self.cluster.delete_config_map(namespace, name)
        else:
            self.cluster.put_config_map(namespace, name, {"value": data} if isinstance(data, str) else data, **options)

    def set_up(self, name, data, namespace="shop", **options):
        """A ConfigMap that is older than any pod."""
        self.edit(name, data, namespace, written=self.now - 2 * DAY, **options)

    def configure(self, **sections):
        """Merge these into ticker's config."""
        self.config = merged(self.config, sections)
        self.journal.note("config", None, f"has new {', '.join(sections)}")
        self.ticker.retune(settings(self.config, self._flippers))

    # Letting time pass.

    def run(self, seconds):
        self.run_to(self.now + seconds)

    def run_to(self, end):
        clock, ticker = self.clock, self.ticker
        ticker.turn()
        while True:
            wake = ticker.next_wake()
            if wake <= clock.now:
                ticker.turn()
                wake = max(ticker.next_wake(), clock.now + TICK)
            upcoming = min(wake, clock.next_event())
            if upcoming > end:
                clock.now = max(clock.now, end)
                return
            clock.now = max(clock.now, upcoming)
            clock.run_due()

    def run_until(self, condition, within=3600, step=0.5):
        end = self.now + within
        while not condition():
            assert self.now < end, f"it did not happen within {within} s:\n{self.journal.trace(most=60)}"
            self.run(step)

    def stall(self, seconds):
        """The cluster goes on, and ticker decides nothing."""
        end = self.now + seconds
        while self.clock.next_event() <= end:
            self.clock.now = max(self.now, self.clock.next_event())
            self.clock.run_due()
        self.clock.now = end

    def fail_over(self, down_for=0):
        """A new process leads, after a time with none."""
        self.ticker.stop()
        self.run(down_for)
        self.ticker.start()

    # Looking.

    @property
    def now(self):
        return self.clock.now

    @property
    def engine(self):
        return self.ticker.engine

    @property
    def starts(self):
        """The name and the time of each write that began or resumed a restart."""
        return self.ticker.starts

    @property
    def started(self):
        return [name for name, _ in self.starts]

    @property
    def topics(self):
        return [notice.topic for notice in self.ticker.notices]

    @property
    def messages(self):
        return [notice.message for notice in self.ticker.notices]

    def reason(self, workload):
        """As `ticker status` shows it."""
        return next(each.reason for each in self.engine.snapshot().tracked if each.workload.uid == workload.uid)
