"""What a user could know of each workload from its pods, ticker's writes and the notices. Never from the record."""

from dataclasses import dataclass

from tests.sim.judge.terms import GRACE
from tests.sim.model.clock import NEVER

ROLLS_OUT = ("deploy", "undo", "rollout-restart", "revert-stamp")
LOSES_RECORD = ("create", "opt-in", "opt-out", "spoil-record")
HARMLESS = ("request", "label")
BASELINE_TAKES = 30


@dataclass
class Restart:
    """One of ticker's, from the write that began or resumed it."""

    began: float
    stamps: bool
    requested: bool
    old_pods: list
    healthy: bool
    """All its pods had been ready for a while."""
    advanced: float
    replaces_up_to: float = NEVER
    """Pods made before this must go. An eviction for a change leaves those that have it."""
    updated: int = 0
    followed: bool = True
    """Nothing has happened that would let ticker stop following it."""
    ended: bool = False
    """An outcome was reported."""
    awaits: int = 0
    """How many pods were ready before the eviction that has yet to be made up for."""

    def old_pods_left(self):
        return [pod for pod in self.old_pods if pod.deleted is None]


class Life:
    """The facts of one workload. Each instant is the last at which that happened."""

    def __init__(self, workload, policy, timeout):
        self.workload, self.policy, self._timeout = workload, policy, timeout
        self.restart = None
        self.joined = self.rolled = self.now
        self.disturbed = self.troubled = self.lost_a_pod = self.rewound = self.unready = -NEVER
        self.baseline = NEVER
        """From when on ticker has no excuse for missing a change."""
        self.asked = None
        self.request_served = True
        self.suspended_since = NEVER

    @property
    def now(self):
        return self.workload.cluster.now

    def is_healthy(self):
        workload = self.workload
        whole = workload.ready == workload.replicas == len(workload.pods)
        return whole and max(self.unready, self.disturbed) < self.now - GRACE

    def had_a_pod_down(self):
        return self.unready >= self.now - GRACE or any(not pod.ready for pod in self.workload.pods)

    def has_request(self):
        """It stays open for a repair and for what follows one, until no pod is dated before it, in seconds."""
        if self.asked is None or self.asked > self.now:
            return False
        return not self.request_served or any(int(pod.created) <= self.asked for pod in self.workload.pods)

    def would_resume(self):
        """A write without a stamp may go on with an eviction that has old pods left, or has had no outcome."""
        restart = self.restart
        return bool(restart and not restart.stamps and (restart.old_pods_left() or not restart.ended))

    def is_repair(self, pod):
        """An eviction takes its old pods in turn, whether they are down or not. Any other that is down is repaired."""
        restart = self.restart
        in_turn = restart and not restart.stamps and not restart.ended and pod in restart.old_pods
        return not pod.ready and not in_turn

    def holds_slot(self):
        """Beyond doubt: ticker may hold a slot for longer than this says, and never for less."""
        restart = self.restart
        if restart is None or not restart.followed:
            return False
        if restart.stamps:
            return self.now < restart.advanced + self._timeout - 1 and not self.is_replaced()
        return restart.awaits > self.workload.ready and self.now < restart.advanced + self._timeout / 2

    def is_replaced(self):
        restart, workload = self.restart, self.workload
        if any(pod.serving for pod in restart.old_pods):
            return False
        return not restart.healthy or workload.ready >= workload.replicas

    def note_advance(self):
        updated = sum(pod not in self.restart.old_pods for pod in self.workload.pods)
        if updated > self.restart.updated:
            self.restart.followed &= self.now < self.restart.advanced + self._timeout - 1
            self.restart.updated, self.restart.advanced = updated, self.now

    def let_go(self):
        if self.restart:
            self.restart.followed = False


class Facts:
    """The lives of all workloads. It listens last, so a promise sees the facts as they were before an event."""

    def __init__(self, cluster, terms):
        self._cluster, self._terms = cluster, terms
        self.lives = {}
        self.interrupted = -NEVER
        """When ticker last stopped or took over, or lost a reply."""
        self.leading = True

    def __getitem__(self, workload):
        if workload not in self.lives:
            self.lives[workload] = Life(workload, self._terms.policies[workload.name], self._terms.timeout)
        return self.lives[workload]

    @property
    def now(self):
        return self._cluster.now

    def neighbours(self, namespace):
        """The lives of its workloads that are opted in."""
        return [life for each, life in self.lives.items() if each.namespace == namespace and each.opted_in]

    def on_person(self, workload, action):
        life = self[workload]
        if action == "request":
            life.asked, life.request_served = self.now, False
        if action == "label":
            life.suspended_since = self.now if workload.suspended else NEVER
        if action not in HARMLESS:
            life.disturbed = self.now
            life.let_go()
        if action in ROLLS_OUT:
            life.rolled = self.now
        if action == "undo":
            life.rewound = self.now
        if action in LOSES_RECORD:
            life.joined, life.baseline = self.now, NEVER

    def on_write(self, workload):
        life = self[workload]
        if life.baseline == NEVER:
            life.baseline = self.now + BASELINE_TAKES

    def on_restart(self, workload, cause, stamps, sent):
        life, before = self[workload], self[workload].restart
        restart = Restart(self.now, stamps, life.has_request(), workload.pods, life.is_healthy(), self.now)
        edits = [self._cluster.config_maps.get((workload.namespace, name)) for name in workload.needs]
        for_change = not stamps and cause.startswith("a change")
        restart.replaces_up_to = max(each.written for each in edits if each) if for_change and any(edits) else self.now
        if not stamps and life.would_resume() and not before.ended and life.rolled <= before.began:
            restart.began, restart.old_pods = before.began, before.old_pods
            restart.replaces_up_to = before.replaces_up_to
            restart.requested |= before.requested
            restart.healthy &= before.healthy and before.followed
        elif stamps or not life.had_a_pod_down():
            life.rolled = self.now
        life.restart, life.request_served = restart, True

    def on_evict(self, workload, pod, sent):
        restart = self[workload].restart
        if restart and not restart.stamps and pod.ready:
            restart.awaits, restart.advanced = max(restart.awaits, workload.ready), self.now

    def on_refused(self, workload):
        restart = self[workload].restart
        if restart:
            restart.awaits = 0

    def on_notice(self, workload, notice):
        life = self[workload]
        if notice.outcome and life.restart:
            life.restart.ended = True
            life.let_go()

    def on_deadline(self, workload):
        self[workload].let_go()

    def on_made(self, pod):
        life = self[pod.workload]
        life.unready = self.now
        if life.restart and life.restart.stamps:
            life.note_advance()

    def on_no_room(self, workload):
        self[workload].troubled = self[workload].unready = self.now

    def on_deleting(self, pod, by):
        life = self[pod.workload]
        if pod.ready and by != "ticker" and life.disturbed >= self.now - GRACE:
            life.lost_a_pod = self.now

    def on_pod(self, workload, pod):
        life = self[workload]
        if pod.ready_changed == self.now or not pod.ready:
            life.unready = self.now
        if pod.ready_changed == self.now and not pod.ready and pod.created < self.now:
            life.lost_a_pod = self.now
        if pod.troubled:
            life.troubled = self.now
        if pod.node and pod.node.since == self.now:
            life.troubled = life.disturbed = self.now
            life.let_go()
        if life.restart and life.restart.stamps and life.is_replaced():
            life.let_go()
        if life.restart and workload.ready >= life.restart.awaits:
            life.restart.awaits = 0

    def on_ticker(self, _, leading):
        self.leading = leading
        self._interrupt()

    def on_lost(self, _):
        self._interrupt()

    def _interrupt(self):
        self.interrupted = self.now
        for life in self.lives.values():
            if self.now < life.baseline < NEVER:
                life.baseline = NEVER
