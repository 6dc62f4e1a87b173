"""One seed: a random fleet, a storm of what people and machines do to it, and then calm."""

import random
import traceback

from tests.sim import fleet
from tests.sim.driver import Network
from tests.sim.judge import Judge
from tests.sim.judge.promise import Breach
from tests.sim.model.data import CRASHES, CRASHES_LATE, NEVER_READY, NO_IMAGE
from tests.sim.script import Simulator
from tests.support.states import HOUR, NOON

QUIET_START = 40
CALM_LASTS = 3 * HOUR
LAST_ROUND_TAKES = max(fleet.CRON, *fleet.INTERVALS) + 280
ENGINE_BREAKS = "the engine raises no exception"


class Storm:
    def __init__(self, seed):
        self.seed, self.rng = seed, random.Random(seed)
        self.terms = fleet.random_terms(self.rng)
        places = fleet.random_places(self.rng, self.terms)
        network = Network(random.Random(seed), self.rng.choice([0, 0.3, 2]), self.rng.choice([0, 0.05, 0.4]))
        self.sim = Simulator(config=fleet.config_of(self.terms), network=network)
        self.cluster = self.sim.cluster
        self.cluster.controller_delay = 0.02
        self.judge = Judge(self.sim, self.terms)
        self.workloads = fleet.populate(self.sim, self.rng, self.terms, places)
        self.namespaces = list(dict.fromkeys(places.values()))
        self._last_good, self._edits = {}, 0

    def run(self):
        try:
            self.sim.run(QUIET_START)
            self._blow()
            self._calm_down()
            self._run_schedules()
        except Exception:
            self.judge.breaches.append(Breach(ENGINE_BREAKS, self.sim.now, None, "", traceback.format_exc()))
        return self

    def _blow(self):
        """Each seed has only some kinds of trouble, since all together would mostly hold every restart."""
        rng = self.rng
        actions = [self.edit, self.edit, self.edit_badly, *rng.sample(self._troubles(), rng.randint(2, 7))]
        self.sim.ticker.network.loss = rng.choice([0, 0, 0.1])
        while self.sim.now < NOON + fleet.STORM_LASTS:
            if present := [each for each in self.workloads if each.exists]:
                rng.choice(actions)(self._pick(present))
            # In bursts and just after cron times, where the races are.
            to_cron_time = -self.sim.now % fleet.CRON + 3 * rng.random()
            pause = rng.choice([rng.uniform(0, 3), rng.uniform(10, 25), rng.uniform(25, 120), rng.uniform(60, 300)])
            self.sim.run(min(pause, to_cron_time))

    def _pick(self, workloads):
        """Half the time the one that restarted last, which is where a disturbance matters."""
        if self.rng.random() < 0.5:
            return max(workloads, key=lambda each: each.starts[-1:])
        return self.rng.choice(workloads)

    def _calm_down(self):
        """Without schedules, which would serve a change that ticker has lost."""
        self.sim.run(300)
        self.sim.ticker.network.loss = 0
        for policy in self.terms.policies.values():
            policy.windows = []
        self.sim.configure(**fleet.config_of(self.terms, schedules=False))
        for workload in self.workloads:
            workload.ready_after = min(workload.ready_after, 0.5)
        self.sim.run(10)
        for value in list(self.cluster.config_maps.values()):
            if value.fault:
                self._put(value.namespace, value.name, "good")
        self.sim.run(CALM_LASTS)
        # A retry that has only just begun would hide the hold that it is about to meet again.
        if any(start > self.sim.now - 5 for each in self.workloads for start in each.starts[-1:]):
            self.sim.run(5)
        self.sim.journal.tell("calm")

    def _run_schedules(self):
        since = self.sim.now
        self.sim.configure(**fleet.config_of(self.terms))
        self.sim.run(LAST_ROUND_TAKES)
        self.sim.journal.tell("end", since)

    def _for_a_while(self, undo, *arguments):
        """Whatever is done in the storm is undone before the calm."""
        self.sim.clock.after(self.rng.choice([3, 20, 90, 280]), undo, *arguments)

    # What happens to the data.

    def _put(self, namespace, name, effect):
        self._edits += 1
        self.sim.edit(name, f"{effect} {self._edits}", namespace)

    def _value_of(self, workload):
        name = self.rng.choice(list(workload.needs) or ["app"])
        value = self.cluster.config_maps[workload.namespace, name]
        if not value.fault:
            self._last_good[workload.namespace, name] = value
        return value

    def edit(self, workload):
        value = self._value_of(workload)
        earlier = self._last_good[value.namespace, value.name]
        if value.fault and self.rng.random() < 0.3:
            self.sim.edit(value.name, earlier.data, value.namespace)
        else:
            self._put(value.namespace, value.name, "good")

    def edit_badly(self, workload):
        value = self._value_of(workload)
        if not value.immutable:
            self._put(value.namespace, value.name, self.rng.choice([NEVER_READY, NEVER_READY, CRASHES, CRASHES_LATE]))

    def rotate(self, workload):
        """The old value stops working."""
        self.edit(workload)
        for pod in workload.pods:
            pod.fall_ill()

    # What else goes wrong.

    def _troubles(self):
        by_people = [self.deploy, self.deploy_badly, self.undo, self.rollout_restart, self.scale, self.request]
        holds = [self.suspend, self.pause, self.opt_out, self.delete, self.spoil_record, self.alert]
        holds += [self.stop_canary] * 2
        by_machines = [self.rotate, self.fall_ill, self.kill_node, self.fill_quota, self.deny_evictions]
        return [*by_people, *holds, *by_machines, self.fail_over, self.fail_over, self.stand_by]

    def deploy(self, workload):
        if not workload.spec.get("paused"):
            workload.deploy()

    def deploy_badly(self, workload):
        if not workload.spec.get("paused"):
            workload.deploy(f"{self.rng.choice([NO_IMAGE, NEVER_READY])}:{self.cluster.version}")
            self._for_a_while(self._mend_image, workload)

    def _mend_image(self, workload):
        if workload.exists and not workload.image.startswith("app:"):
            workload.deploy()

    def undo(self, workload):
        workload.undo()
        self._for_a_while(self._mend_image, workload)

    def rollout_restart(self, workload):
        if not workload.spec.get("paused"):
            workload.rollout_restart()

    def scale(self, workload):
        if workload.kind != "DaemonSet":
            workload.scale(self.rng.choice([0, 1, 2, 3, 4]))

    def request(self, workload):
        workload.request()

    def suspend(self, workload):
        workload.suspend()
        self._for_a_while(lambda: workload.exists and workload.suspend(False))

    def stop_canary(self, workload):
        """A change begins just before the next cron time, and whoever takes it first is suspended at once."""
        cron_time = self.sim.now + -self.sim.now % fleet.CRON
        if self.sim.now + 15 < cron_time < NOON + fleet.STORM_LASTS:
            self.sim.clock.at(cron_time - 15, self.edit, workload)
            self.sim.clock.at(cron_time - 3, self._suspend_last_started)

    def _suspend_last_started(self):
        last = max((each for each in self.workloads if each.exists), key=lambda each: each.starts[-1:])
        last.suspend()
        self.sim.clock.after(280, lambda: last.exists and last.suspend(False))

    def pause(self, workload):
        if workload.kind == "Deployment":
            workload.pause()
            self._for_a_while(lambda: workload.exists and workload.pause(False))

    def opt_out(self, workload):
        workload.opt_in(False)
        self._for_a_while(lambda: workload.exists and workload.opt_in())

    def delete(self, workload):
        if sum(each.exists for each in self.workloads) > 2:
            workload.delete()

    def spoil_record(self, workload):
        """Not in a restart, whose slot the next leader could then know nothing of."""
        if self.judge.facts[workload].is_healthy():
            workload.set_record(self.rng.choice(["{", None]))

    def alert(self, workload):
        self.sim.ticker.set_alert("The alert query returns Slow.")
        self._for_a_while(self.sim.ticker.set_alert, "")

    def fall_ill(self, workload):
        if workload.pods:
            pod = self.rng.choice(workload.pods)
            if pod.ready and not pod.fault:
                pod.fall_ill()
                self._for_a_while(pod.recover)

    def kill_node(self, workload):
        if all(node.alive for node in self.cluster.nodes):
            node = self.rng.choice(self.cluster.nodes)
            node.die()
            self.sim.clock.after(self.rng.choice([20, 100, 290]), node.revive)

    def fill_quota(self, workload):
        used = sum(len(each.all_pods) for each in self.cluster.workloads_in(workload.namespace))
        self.cluster.set_quota(workload.namespace, used + self.rng.choice([-1, 0, 0, 1]))
        self._for_a_while(self.cluster.set_quota, workload.namespace, None)

    def deny_evictions(self, workload):
        self.cluster.denies_evictions.add(workload.namespace)
        self.sim.clock.after(self.rng.choice([20, 290]), self.cluster.denies_evictions.discard, workload.namespace)

    def fail_over(self, workload):
        ticker = self.sim.ticker
        if ticker.leading:
            ticker.stop()
            self._for_a_while(ticker.start)

    def stand_by(self, workload):
        """It goes on watching, and leads again. A term ends only when its replies are in."""
        ticker = self.sim.ticker
        if ticker.leading and not ticker.jobs_out:
            ticker.lead(False)
            self._for_a_while(ticker.lead, True)

    # The verdict.

    @property
    def breaches(self):
        return self.judge.breaches

    def report(self, breach=None, lines=60):
        breach = breach or self.breaches[0]
        terms = self.terms
        heading = [
            f"seed {self.seed} breaks the promise that {breach.promise}",
            f"{breach.name}: {breach.text}",
            f"cap {terms.cap}, {terms.namespace_cap} a namespace; rolloutTimeout {terms.timeout}s; "
            f"stableTime {terms.stable_time}s",
        ]
        rules = {rule.pop("match")["names"][0]: rule for rule in fleet.config_of(terms)["rules"]}
        for each in self.workloads:
            if breach.namespace in (None, each.namespace):
                shape = each.spec.get("strategy") or each.spec.get("podManagementPolicy") or ""
                heading.append(f"  {each.name}: {each.kind} {shape} using {list(each.needs)}, {rules[each.name]}")
        return "\n".join([*heading, self.sim.journal.trace(breach.namespace, breach.time, lines)])
