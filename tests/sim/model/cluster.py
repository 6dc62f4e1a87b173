"""A cluster: the objects that its API server holds, and the Eviction API."""

import itertools
from collections import defaultdict

from tests.sim.model.clock import Clock, Journal
from tests.sim.model.data import ConfigMap
from tests.sim.model.limits import Budget, Quota
from tests.sim.model.pods import Node
from ticker.core.values.durations import DAY

BUDGET_REFUSES = "Cannot evict pod as it would violate the pod's disruption budget"
TWO_BUDGETS = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support"
WEBHOOK_REFUSES = 'admission webhook "guard.example" denied the request'


class Cluster:
    def __init__(self, now, nodes=4):
        self.clock = Clock(now)
        self.journal = Journal(self.clock)
        self.version = 0
        self.controller_delay = 0.0
        self.nodes = [Node(self, f"node-{index}") for index in range(nodes)]
        self.workloads = {}
        """By uid."""
        self.config_maps, self.quotas = {}, {}
        self.budgets = []
        self.denies_evictions = set()
        """The namespaces in which a webhook does."""
        self._by_namespace = defaultdict(dict)
        self._serials = itertools.count(1)
        self._uids = set()
        self._recounting = set()

    @property
    def now(self):
        return self.clock.now

    def new_version(self):
        self.version += 1
        return self.version

    def new_uid(self, wanted=None):
        if wanted and wanted not in self._uids:
            self._uids.add(wanted)
            return wanted
        return f"uid-{next(self._serials):012}"

    # Workloads and pods.

    def add(self, workload):
        self.workloads[workload.uid] = self._by_namespace[workload.namespace][workload.name] = workload
        workload.store()
        workload.nudge()

    def add_running(self, workload):
        """As if it had been made a day ago. That day passes on a clock of its own, and nobody hears of it."""
        present = self.clock, self.journal, self.budgets, self.quotas
        self.clock = Clock(self.now - DAY)
        self.journal, self.budgets, self.quotas = Journal(self.clock), [], {}
        workload.created, workload.ready_after, ready_after = self.now, 0.0, workload.ready_after
        paused = workload.spec.pop("paused", False)
        workload.nudge()
        settled = self.now + 10
        while self.clock.next_event() < settled:
            self.clock.now = self.clock.next_event()
            self.clock.run_due()
        self.clock, self.journal, self.budgets, self.quotas = present
        workload.ready_after = ready_after
        if paused:
            workload.spec["paused"] = True
        self.add(workload)
        self.journal.note("person", workload, f"create a {workload.kind} of {workload.replicas}", "create")
        self._plan_recount(workload.namespace)

    def remove(self, workload):
        del self.workloads[workload.uid], self._by_namespace[workload.namespace][workload.name]
        self.journal.tell("removed", workload)

    def workloads_in(self, namespace):
        return (self._by_namespace[namespace] if namespace else self.workloads).values()

    def find(self, namespace, name):
        return self._by_namespace[namespace].get(name)

    def pick_node(self):
        return min((node for node in self.nodes if node.alive), key=lambda node: len(node.pods), default=None)

    def nudge_all(self):
        for workload in self.workloads.values():
            workload.nudge()

    def pod_changed(self, pod):
        pod.workload.nudge()
        if self.budgets or self.quotas:
            self._plan_recount(pod.namespace)

    def refusal_to_evict(self, pod):
        if pod.namespace in self.denies_evictions:
            return WEBHOOK_REFUSES
        if pod.started is None or pod.deleted is not None:
            return ""
        budgets = [budget for budget in self.budgets if budget.covers(pod.workload)]
        if len(budgets) > 1:
            return TWO_BUDGETS
        return BUDGET_REFUSES if budgets and not budgets[0].allows(pod) else ""

    # ConfigMaps.

    def put_config_map(self, namespace, name, data, *, immutable=False, written=None):
        """`written` is for a restore from a backup, which brings its own dates."""
        before, written = self.config_maps.get((namespace, name)), written or self.now
        if before and before.immutable:
            self.delete_config_map(namespace, name)
            before, immutable = None, True
        uid, created = (before.uid, before.created) if before else (self.new_uid(), written)
        after = ConfigMap(namespace, name, data, self.new_version(), uid, created, written, immutable)
        self.config_maps[namespace, name] = after
        self.journal.note("data", after, f"is now {data}")
        for workload in self.workloads_in(namespace):
            for pod in workload.all_pods:
                pod.retry_config()

    def delete_config_map(self, namespace, name):
        self.new_version()
        self.journal.note("no data", self.config_maps.pop((namespace, name)), "is deleted")

    # Budgets and quotas.

    def add_budget(self, namespace, max_unavailable, names=None, **options):
        budget = Budget(self, namespace, max_unavailable, names, **options)
        self.budgets.append(budget)
        self.journal.note("budget", budget, f"lets {max_unavailable} of {names or 'all'} be down")
        return budget

    def set_quota(self, namespace, pods):
        """None removes it."""
        if pods is not None:
            self.quotas[namespace] = Quota(self, namespace, pods)
            self.journal.note("quota", self.quotas[namespace], f"allows {pods} pods")
        elif namespace in self.quotas:
            self.journal.note("no quota", self.quotas.pop(namespace), "is deleted")
        self._plan_recount(namespace)

    def has_room(self, namespace):
        quota = self.quotas.get(namespace)
        return quota is None or quota.used() < quota.pods

    def _plan_recount(self, namespace):
        if namespace not in self._recounting:
            self._recounting.add(namespace)
            self.clock.after(self.controller_delay, self._recount, namespace)

    def _recount(self, namespace):
        self._recounting.remove(namespace)
        for budget in self.budgets:
            if budget.namespace == namespace:
                self.journal.tell("budget", budget)
        if namespace in self.quotas:
            self.journal.tell("quota", self.quotas[namespace])
        for workload in self.workloads_in(namespace):
            if workload.refused and self.has_room(namespace):
                workload.nudge()
