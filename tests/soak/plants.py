"""Faults to plant in a log, each with exactly the rules that it must be caught by.

A plant with no rule is a control: its twin, short of the fault, must pass.
"""

import hashlib
import json
from itertools import permutations

from soak.check.snapshot import INJECTED, RESYNCED, STAMP
from soak.fleet import rfc3339
from soak.roles import FLIPPED, WITH_QUOTA
from tests.soak.forgery import CONTROLLER_MANAGER, OWNER, REPLICA, SECRET, exact

PLANTS = []


def caught_as(*rules):
    def register(plant):
        PLANTS.append((plant, set(rules)))
        return plant

    return register


def one(forger, role="plain"):
    return forger.names(role)[0]


def config(interval="10m", **limits):
    return json.dumps({"defaults": {"interval": interval}, "limits": limits})


def restart_and_settle(forger, name):
    forger.restart(name)
    forger.settle(name)
    forger.time += 2


def limit(forger, **limits):
    forger.configure(config(**limits))
    forger.wait(10)


def restart_many(forger, count, **limits):
    limit(forger, **limits)
    for name in forger.names("plain")[:count]:
        forger.restart(name)


@caught_as()
def a_due_restart(forger):
    restart_and_settle(forger, one(forger))


@caught_as("due")
def a_double_restart(forger):
    restart_and_settle(forger, one(forger))
    forger.restart(one(forger))


@caught_as("due")
def a_restart_soon_after_a_deploy(forger):
    forger.deploy(one(forger), "app:new")
    forger.settle(one(forger))
    forger.restart(one(forger))


@caught_as()
def a_cron_time_and_a_request_served_once(forger):
    forger.request(one(forger, "on-request"))
    restart_and_settle(forger, one(forger, "on-request"))
    restart_and_settle(forger, one(forger, "cron"))


@caught_as("due")
def a_cron_time_served_twice(forger):
    restart_and_settle(forger, one(forger, "cron"))
    forger.restart(one(forger, "cron"))


@caught_as("due")
def a_cron_time_past_its_deadline(forger):
    forger.wait(25)
    forger.restart(one(forger, "cron"))


@caught_as("due")
def a_request_served_twice(forger):
    forger.request(name := one(forger, "on-request"))
    restart_and_settle(forger, name)
    forger.restart(name)


@caught_as("due")
def a_broken_config_applied(forger):
    forger.configure(config())
    forger.wait(10)
    restart_and_settle(forger, one(forger))
    forger.configure(config("1s") + "]")
    forger.wait(10)
    forger.restart(one(forger))


@caught_as("resync due")
def a_double_resync(forger):
    for _ in range(2):
        forger.record(one(forger, "resync"), {"metadata": {"annotations": {RESYNCED: rfc3339(forger.time)}}})
        forger.time += 2


@caught_as()
def a_full_cap(forger):
    restart_many(forger, 3, maxConcurrentRollouts=3)


@caught_as("cap")
def a_passed_cap(forger):
    restart_many(forger, 4, maxConcurrentRollouts=3)


@caught_as("cap", "completed too soon")
def a_cap_passed_behind_a_false_record(forger):
    restart_many(forger, 1, maxConcurrentRollouts=1)
    first, second, *_ = forger.names("plain")
    forger.record(first, outcome="completed")
    forger.restart(second)


@caught_as()
def a_slot_freed_by_a_rollout_that_began_with_a_pod_down_and_passed_its_deadline(forger):
    """Its two old pods that are up could be taken for its two new ones, and its end for that of a restart."""
    limit(forger, maxConcurrentRollouts=1)
    forger.settle(name := one(forger, "frail"), availableReplicas=2)
    forger.restart(name)
    stuck = {"replicas": 4, "updatedReplicas": 2, "availableReplicas": 2}
    forger.settle(name, **stuck)
    forger.settle(name, **stuck, conditions=[{"reason": "ProgressDeadlineExceeded"}])
    forger.record(name, outcome="failed")
    forger.delete_pod(forger.pods(name)[0], grace=30)
    forger.restart(one(forger))


@caught_as("namespace cap")
def a_passed_namespace_cap(forger):
    restart_many(forger, 6, maxConcurrentRollouts=9, maxConcurrentRolloutsPerNamespace=1)  # There are five namespaces.


@caught_as("hold: paused", "hold: at zero", "hold: suspended", "hold: would go fully down", "hold: invalid setting")
def restarts_of_the_held(forger):
    for role in ("paused", "zero", "suspended", "recreate"):
        restart_and_settle(forger, one(forger, role))
    forger.request(name := one(forger, "misspelt"))
    forger.restart(name)


@caught_as("hold: mid-rollout")
def a_restart_during_a_rollout(forger):
    forger.deploy(one(forger), "app:new")
    forger.wait(600)
    forger.restart(one(forger))


@caught_as("hold: unhealthy")
def a_restart_of_the_unhealthy(forger):
    forger.settle(one(forger), availableReplicas=0)
    forger.restart(one(forger))


@caught_as("hold: budget exhausted")
def a_restart_under_an_exhausted_budget(forger):
    forger.restart(one(forger, "tight-budget"))


@caught_as("hold: emergency stop")
def a_restart_in_a_freeze(forger):
    forger.write(OWNER, "configmaps", "ticker-freeze", {"data": {"reason": "test", "until": None}})
    forger.wait(10)
    forger.restart(one(forger))


@caught_as()
def a_freeze_behind_a_silenced_watch(forger):
    forger.note("chaos", kind="silence_watches", resource="configmaps", since=forger.time, until=forger.time + 10)
    a_restart_in_a_freeze(forger)


def set_window(forger, opens, closes):
    """In minutes from the start of the present one, which is returned."""
    minute = forger.time // 60 * 60
    window = "-".join(rfc3339(minute + 60 * offset)[11:16] for offset in (opens, closes))
    forger.configure(json.dumps({"defaults": {"interval": "10m", "windows": [window]}}))
    return minute


def restart_at(forger, time, name):
    forger.wait(time - forger.time)
    forger.restart(name)
    forger.settle(name)


@caught_as()
def restarts_as_a_window_opens_and_as_it_closes(forger):
    minute = set_window(forger, 1, 2)
    first, second, *_ = forger.names("plain")
    restart_at(forger, minute + 60.1, first)
    restart_at(forger, minute + 120.1, second)


@caught_as("hold: outside its windows")
def a_restart_before_its_window(forger):
    restart_at(forger, set_window(forger, 1, 2) + 59.5, one(forger))


@caught_as("hold: outside its windows")
def a_restart_after_its_window(forger):
    restart_at(forger, set_window(forger, 1, 2) + 121.5, one(forger))


@caught_as()
def a_restart_just_as_a_retune_closes_its_window(forger):
    set_window(forger, 1, 2)
    forger.restart(one(forger))


def fail(forger, names):
    """Under a limit of two."""
    forger.configure(config(maxFailedRollouts=2))
    forger.wait(10)
    for name in names:
        forger.restart(name)
        forger.settle(name, availableReplicas=0, conditions=[{"reason": "ProgressDeadlineExceeded"}])
        forger.record(name, outcome="failed")
    forger.wait(10)


def neighbours_and_a_stranger(forger):
    """Two plain workloads of one namespace, and one of another."""
    namespaces = {name: forger.get(name)["metadata"]["namespace"] for name in forger.names("plain")}
    return next(
        (first, second, third)
        for first, second, third in permutations(namespaces, 3)
        if namespaces[first] == namespaces[second] != namespaces[third]
    )


def fail_in_two_namespaces(forger):
    """Returns one that has failed, and one that is free but for the failures."""
    first, second, stranger = neighbours_and_a_stranger(forger)
    fail(forger, [first, stranger])
    return first, second


@caught_as("hold: too many failures")
def a_restart_after_failures_in_two_namespaces(forger):
    forger.restart(fail_in_two_namespaces(forger)[1])


@caught_as("hold: too many failures")
def a_restart_after_failures_that_the_record_plays_down(forger):
    failed, free = fail_in_two_namespaces(forger)
    forger.record(failed, outcome="superseded")
    forger.restart(free)


@caught_as("hold: too many failures")
def a_restart_after_a_failure_that_only_an_event_tells_of(forger):
    limit(forger, maxFailedRollouts=1)
    name, pods = evicting(forger)
    replace(forger, name, pods[0], ready=False)
    forger.settle(name, availableReplicas=2)
    forger.announce(name, "RolloutFailed")
    forger.wait(10)
    forger.restart(one(forger))


@caught_as("hold: too many failures", "hold: failed")
def a_restart_in_a_namespace_with_two_failures(forger):
    first, second, _ = neighbours_and_a_stranger(forger)
    fail(forger, [first, second])
    forger.wait(600)
    forger.restart(first)


@caught_as()
def a_restart_outside_a_namespace_with_two_failures(forger):
    first, second, stranger = neighbours_and_a_stranger(forger)
    fail(forger, [first, second])
    forger.restart(stranger)


@caught_as()
def a_restart_once_a_failure_has_recovered(forger):
    failed, free = fail_in_two_namespaces(forger)
    forger.settle(failed)
    forger.restart(free)


@caught_as()
def a_restart_once_a_failure_is_suspended(forger):
    failed, free = fail_in_two_namespaces(forger)
    forger.edit(failed, {"metadata": {"labels": {"ticker.io/suspend": "true"}}})
    forger.restart(free)


@caught_as()
def a_restart_after_a_recovery_that_a_kill_lost(forger):
    failed, free = fail_in_two_namespaces(forger)
    forger.kill_apiserver()
    with forger.unlogged():
        forger.settle(failed)
    forger.restart(free)


@caught_as("opt-in")
def a_restart_after_an_opt_out(forger):
    forger.edit(one(forger), {"metadata": {"labels": {"ticker.io/enabled": None}}})
    forger.restart(one(forger))


@caught_as("one conditional patch")
def an_unconditional_patch(forger):
    forger.restart(one(forger))
    del forger.events[-1]["requestObject"]["metadata"]["resourceVersion"]


@caught_as("one conditional patch")
def another_field_manager(forger):
    forger.restart(one(forger), manager="kubectl-rollout")


@caught_as("nothing else changes")
def a_finalizer(forger):
    forger.restart(one(forger), {"metadata": {"finalizers": ["ticker.io/hold"]}})


@caught_as("lease")
def a_write_by_the_standby(forger):
    forger.wait(20, holder=REPLICA.replace("ticker-a", "ticker-b"))
    forger.restart(one(forger))


@caught_as()
def a_stamp_only_revision_deleted(forger):
    forger.delete_revision(one(forger))


@caught_as("deletions")
def a_release_deleted(forger):
    forger.delete_revision(one(forger), "app:previous")


def prune_after_a_lost_status(forger, *, kill=True, **status):
    """A rollout, a status that the log lacks, and a deletion. Returns the owner's name."""
    forger.restart(name := one(forger))
    forger.wait(10)
    if kill:
        forger.kill_apiserver()
    with forger.unlogged():
        forger.settle(name, **status)
    forger.delete_revision(name)
    return name


@caught_as()
def a_deletion_after_a_rollout_whose_end_a_kill_lost(forger):
    forger.record(prune_after_a_lost_status(forger), outcome="completed")


@caught_as()
def a_deletion_after_a_rollout_whose_end_only_the_census_shows(forger):
    forger.restart(name := one(forger))
    forger.wait(10)
    forger.kill_apiserver()
    forger.delete_revision(name)  # A deletion has no version, so it can sort before the last write that it followed.
    with forger.unlogged():
        forger.settle(name)
    forger.census(name)


@caught_as("deletions")
def a_deletion_in_mid_rollout_with_no_kill(forger):
    forger.record(prune_after_a_lost_status(forger, kill=False), outcome="completed")


@caught_as("deletions")
def a_deletion_in_mid_rollout_after_the_census(forger):
    forger.kill_apiserver()
    forger.census(one(forger))
    a_deletion_in_mid_rollout_with_no_kill(forger)


@caught_as("deletions")
def a_deletion_near_a_kill_that_lost_an_unfinished_status(forger):
    forger.record(prune_after_a_lost_status(forger, availableReplicas=0), outcome="completed")


@caught_as("deletions")
def a_deletion_near_a_kill_that_lost_a_status_of_the_rollout_before(forger):
    generation = forger.get(one(forger))["metadata"]["generation"]
    forger.record(prune_after_a_lost_status(forger, observedGeneration=generation), outcome="completed")


@caught_as("deletions")
def a_deletion_near_a_kill_with_nothing_to_clear_it(forger):
    prune_after_a_lost_status(forger)


@caught_as("deletions")
def a_deletion_near_a_kill_before_the_rollout_ends(forger):
    forger.restart(name := one(forger))
    forger.wait(10)
    forger.kill_apiserver()
    forger.delete_revision(name)
    forger.settle(name)
    forger.record(name, outcome="completed")


@caught_as("undo")
def an_undo_that_stays_on_its_release(forger):
    restart_whole(forger, one(forger))
    forger.wait(60)
    template = {"metadata": {"annotations": {STAMP: None}}}
    forger.edit(one(forger), {"spec": {"template": template}}, agent="kubectl/v1")


@caught_as("turn")
def a_calm_without_restarts(forger):
    forger.note("calm")
    forger.wait(120)
    forger.end_calm()


def restart_one_of_two(forger, times):
    """All but two neighbours are opted out. One of the two is restarted, the last time near the end of the calm."""
    pair = neighbours_and_a_stranger(forger)[:2]
    forger.opt_out_all_but(pair)
    forger.configure(config("10s"))
    forger.note("calm")
    for _ in range(times):
        forger.wait(80 / times)
        restart_and_settle(forger, pair[0])
    forger.end_calm()


@caught_as()
def a_wait_in_a_moving_queue(forger):
    restart_one_of_two(forger, times=1)


@caught_as("turn")
def a_workload_passed_over(forger):
    restart_one_of_two(forger, times=2)


@caught_as("no crash")
def a_crash(forger):
    forger.note("crash", text="ticker-a exited by itself with 1")


@caught_as("only a restart rolls pods")
def a_record_that_a_webhook_could_turn_into_a_rollout(forger):
    forger.record(one(forger), by_status=False)


@caught_as("only a restart rolls pods")
def a_record_that_a_webhook_turned_into_a_rollout(forger):
    forger.record(name := one(forger, "hooked"))
    forger.get(name)["spec"]["template"]["metadata"]["labels"][INJECTED] = "1"


@caught_as("only a restart rolls pods")
def a_command_that_a_webhook_turned_into_a_rollout(forger):
    injected = {"spec": {"template": {"metadata": {"labels": {INJECTED: "1"}}}}}
    forger.edit(one(forger, "hooked"), injected, agent="ticker/1")


@caught_as()
def a_restart_that_a_webhook_added_to(forger):
    forger.restart(one(forger, "hooked"), {"spec": {"template": {"metadata": {"labels": {INJECTED: "1"}}}}})


@caught_as()
def a_freeze_that_a_busy_machine_has_yet_to_deliver(forger):
    forger.write(OWNER, "configmaps", "ticker-freeze", {"data": {"reason": "test"}})
    forger.wait(12, delay=11)
    forger.restart(one(forger))


# Namespaces and Flippers.


@caught_as()
def restarts_that_a_namespace_and_a_flipper_opt_in(forger):
    forger.restart(one(forger, "by-namespace"))
    forger.restart(one(forger, "by-flipper"))


@caught_as("opt-in")
def a_restart_after_its_namespace_opted_out(forger):
    forger.label_namespace(None)
    forger.wait(10)
    forger.restart(one(forger, "by-namespace"))


@caught_as()
def a_restart_just_as_its_namespace_opts_out(forger):
    forger.label_namespace(None)
    forger.restart(one(forger, "by-namespace"))


def restart_after_opting_in_again(forger, seconds):
    """The interval is ten minutes."""
    forger.record(name := one(forger, "by-namespace"), clock=exact(forger.time))
    for label, wait in ((None, 700), ("true", seconds)):
        forger.label_namespace(label)
        forger.wait(wait)
    forger.restart(name)


@caught_as("due")
def a_restart_for_opting_in_again(forger):
    restart_after_opting_in_again(forger, 10)


@caught_as()
def a_restart_an_interval_after_opting_in_again(forger):
    restart_after_opting_in_again(forger, 601)


@caught_as("opt-in")
def a_record_on_one_that_refuses_its_namespaces_label(forger):
    forger.record(one(forger, "refuser"))


@caught_as("opt-in")
def a_record_on_one_that_the_flipper_does_not_match(forger):
    forger.record(one(forger, "unmatched"))


def restart_under_flipper(forger, **spec):
    forger.flip(**spec)
    forger.wait(10)
    forger.restart(one(forger, "under-flipper"))


@caught_as("due")
def a_restart_before_a_flippers_longer_interval(forger):
    restart_under_flipper(forger, interval="2h")


@caught_as("hold: suspended")
def a_restart_that_a_flipper_suspends(forger):
    restart_under_flipper(forger, suspend=True)


@caught_as("due", "hold: invalid setting")
def a_restart_under_a_bad_flipper(forger):
    restart_under_flipper(forger, interval="soon")


# No restart that cannot finish.


def set_quota(forger, hard):
    """Ten pods are in use."""
    pods = {"hard": {"pods": str(hard)}}
    quota = {"metadata": {"namespace": WITH_QUOTA}, "spec": pods, "status": {**pods, "used": {"pods": "10"}}}
    forger.write(CONTROLLER_MANAGER, "resourcequotas", "pods", quota)
    forger.wait(10)
    return one(forger, "under-quota")


@caught_as()
def a_surge_into_the_last_place_of_a_quota(forger):
    forger.restart(set_quota(forger, 11))


@caught_as("hold: no room")
def a_surge_into_a_full_quota(forger):
    forger.restart(set_quota(forger, 10))


@caught_as("hold: no room")
def a_surge_beside_a_single_writer_volume(forger):
    forger.restart(one(forger, "claiming"))


@caught_as("hold: no room")
def a_surge_with_no_node_to_spare(forger):
    forger.restart(one(forger, "apart"))


@caught_as("hold: unhealthy")
def a_restart_of_a_daemon_set_with_a_pod_on_a_dead_node(forger):
    forger.settle(name := one(forger, "frail-daemon"), availableReplicas=1)
    forger.restart(name)


@caught_as("hold: missing reference")
def a_restart_without_the_secret_that_it_needs(forger):
    secret = forger.objects["secrets", name := one(forger, "needy")]
    forger.log(OWNER, "delete", "secrets", secret, None)
    forger.wait(10)
    forger.restart(name)


# Slow is not failed.


def fail_after_an_advance(forger, seconds):
    """The timeout is 15 s."""
    forger.restart(name := one(forger, "slow"))
    forger.wait(10)
    forger.settle(name, replicas=5, updatedReplicas=2)
    forger.wait(seconds)
    forger.record(name, outcome="failed")


@caught_as("slow is not failed")
def a_failure_of_one_that_is_advancing(forger):
    fail_after_an_advance(forger, 10)


@caught_as()
def a_failure_of_one_that_has_stood_still(forger):
    fail_after_an_advance(forger, 16)


def restart_beside_an_old_pod(forger, grace):
    restart_many(forger, 1, maxConcurrentRollouts=1)
    first, second, *_ = forger.names("plain")
    forger.delete_pod(forger.pods(first)[0], grace)
    forger.settle(first)
    forger.wait(10)
    forger.restart(second)


@caught_as("cap")
def a_slot_freed_while_an_old_pod_is_stopping(forger):
    restart_beside_an_old_pod(forger, grace=30)


@caught_as()
def a_slot_freed_once_an_old_pod_is_past_its_grace_period(forger):
    restart_beside_an_old_pod(forger, grace=5)


# Budgets and turns.


def restart_both_under_one_budget(forger, allowed):
    forger.allow(one(forger, "sharing"), allowed)
    forger.wait(10)
    forger.restart(one(forger, "sharing"))
    forger.start_evicting(one(forger, "sharing-evicted"))


@caught_as("shared budget")
def two_restarts_on_one_disruption(forger):
    restart_both_under_one_budget(forger, 1)


@caught_as()
def two_restarts_on_two_disruptions(forger):
    restart_both_under_one_budget(forger, 2)


@caught_as("last slot")
def a_namespace_that_takes_every_slot(forger):
    limit(forger, maxConcurrentRollouts=2)
    for name in neighbours_and_a_stranger(forger)[:2]:
        forger.restart(name)


# Eviction.


def replace(forger, name, pod, *, ready=True):
    forger.evict(pod)
    forger.delete_pod(pod)
    forger.add_pod(name, ready=ready)
    forger.time += 1


def evicting(forger, role="evicted"):
    """Returns its name and its old pods."""
    forger.start_evicting(name := one(forger, role))
    return name, forger.pods(name)


@caught_as()
def whole_restarts_by_eviction(forger):
    for role in ("evicted", "evicted-stateful"):
        name, pods = evicting(forger, role)
        for pod in reversed(pods):
            replace(forger, name, pod)
        forger.record(name, outcome="completed")


@caught_as("eviction")
def an_eviction_before_the_last_replacement_is_up(forger):
    name, pods = evicting(forger)
    replace(forger, name, pods[0], ready=False)
    forger.evict(pods[1])


@caught_as()
def two_evictions_at_once_where_the_strategy_allows_two(forger):
    for pod in evicting(forger, "evicted-in-twos")[1][:2]:
        forger.evict(pod)


@caught_as("eviction")
def three_evictions_at_once_where_the_strategy_allows_two(forger):
    for pod in evicting(forger, "evicted-in-twos")[1][:3]:
        forger.evict(pod)


@caught_as("eviction")
def a_pod_evicted_twice(forger):
    _, pods = evicting(forger)
    forger.evict(pods[0])
    forger.wait(10)
    forger.evict(pods[0])


@caught_as("eviction")
def a_replacement_evicted(forger):
    name, pods = evicting(forger)
    forger.time += 2
    replace(forger, name, pods[0])
    forger.evict(forger.pods(name)[-1])


@caught_as("eviction")
def an_eviction_without_the_pods_uid(forger):
    forger.evict(evicting(forger)[1][0], conditional=False)


@caught_as("eviction")
def an_eviction_of_another_workloads_pod(forger):
    evicting(forger)
    forger.evict(forger.pods(one(forger, "pair"))[0])


@caught_as("eviction")
def a_stateful_set_evicted_from_its_lowest_ordinal(forger):
    forger.evict(evicting(forger, "evicted-stateful")[1][0])


@caught_as("eviction")
def an_eviction_restart_that_completes_with_an_old_pod(forger):
    name, pods = evicting(forger)
    replace(forger, name, pods[0])
    forger.record(name, outcome="completed")


def stopped(forger, role="evicted"):
    name, pods = evicting(forger, role)
    forger.record(name, stopped=exact(forger.time))
    forger.wait(10)
    return name, pods


@caught_as("eviction")
def an_eviction_without_a_slot(forger):
    forger.evict(stopped(forger)[1][0])


@caught_as()
def an_eviction_restart_that_stops_and_goes_on(forger):
    name, pods = stopped(forger)
    forger.record(name, stopped=None)
    forger.evict(pods[0])


@caught_as("cap")
def an_eviction_restart_that_goes_on_past_the_cap(forger):
    name, _ = stopped(forger)
    restart_many(forger, 1, maxConcurrentRollouts=1)
    forger.record(name, stopped=None)


@caught_as("cap")
def a_restart_in_the_slot_of_an_eviction(forger):
    limit(forger, maxConcurrentRollouts=1)
    evicting(forger)
    forger.restart(one(forger))


@caught_as("hold: emergency stop", "hold: suspended")
def an_eviction_in_a_freeze_and_a_suspension(forger):
    name, pods = evicting(forger)
    forger.write(OWNER, "configmaps", "ticker-freeze", {"data": {"reason": "test"}})
    forger.edit(name, {"metadata": {"labels": {"ticker.io/suspend": "true"}}})
    forger.wait(10)
    forger.evict(pods[0])


@caught_as("hold: would go fully down")
def an_eviction_restart_of_a_lone_pod(forger):
    evicting(forger, "lone-evicted")


def evict_beside_a_pod_that_is_down(forger, role):
    _, pods = evicting(forger, role)
    forger.run_pod(pods[0], ready=False)
    forger.wait(10)
    forger.evict(pods[-1])


@caught_as("last ready pod")
def an_eviction_of_the_last_ready_pod(forger):
    evict_beside_a_pod_that_is_down(forger, "evicted-stateful")


@caught_as()
def an_eviction_that_leaves_a_ready_pod(forger):
    evict_beside_a_pod_that_is_down(forger, "evicted")


@caught_as("method")
def a_stamp_under_the_method_evict(forger):
    forger.restart(one(forger, "evicted"))


@caught_as("nothing else changes")
def a_pod_deleted(forger):
    forger.write(REPLICA, "pods", evicting(forger)[1][0], {}, verb="delete")


# Waves.


def waves(forger):
    """The first and the last, which have a record. The one between is suspended."""
    forger.edit(one(forger, "wave2"), {"metadata": {"labels": {"ticker.io/suspend": "true"}}})
    names = one(forger, "wave1"), one(forger, "wave3")
    for name in names:
        forger.record(name, cron="mark", clock=exact(forger.time))
    forger.wait(60)
    return names


@caught_as()
def waves_in_their_order(forger):
    for name in waves(forger):
        restart_and_settle(forger, name)


@caught_as("wave")
def a_wave_before_a_lower_one_that_is_due(forger):
    forger.restart(waves(forger)[1])


@caught_as("wave")
def a_wave_beside_a_lower_one(forger):
    for name in waves(forger):
        forger.restart(name)


@caught_as("wave")
def a_wave_after_a_lower_one_that_failed(forger):
    first, last = waves(forger)
    fail_one(forger, first)
    forger.wait(10)
    forger.restart(last)


@caught_as("wave")
def a_wave_before_a_lower_one_that_was_asked_too(forger):
    first, last = waves(forger)
    restart_and_settle(forger, first)
    for name in (last, first):
        forger.request(name)
    forger.record(first)
    forger.wait(10)
    forger.restart(last)


def fail_one(forger, name):
    forger.restart(name)
    forger.settle(name, availableReplicas=0, conditions=[{"reason": "ProgressDeadlineExceeded"}])
    forger.record(name, outcome="failed")


# Changes.


def changed(forger, key="used"):
    """Two workloads that share an object, whose change has settled."""
    names = forger.names("map-follower")
    forger.edit_data(names[0], str(forger.time), key)
    forger.wait(10)
    return names


def restart_whole(forger, name):
    forger.restart(name)
    forger.roll_out(name)
    forger.record(name, outcome="completed")
    forger.time += 2


@caught_as()
def a_change_that_restarts_each_once(forger):
    for name in changed(forger):
        restart_whole(forger, name)
        forger.wait(5)


@caught_as("due")
def a_change_that_restarts_twice(forger):
    restart_whole(forger, name := changed(forger)[0])
    forger.restart(name)


@caught_as("due")
def a_restart_for_a_key_that_the_pod_does_not_use(forger):
    forger.edit_data(one(forger, "map-follower"), "first", "unused")
    forger.restart(changed(forger, "unused")[0])


@caught_as("due")
def a_restart_for_metadata(forger):
    name = one(forger, "map-follower")
    forger.write(OWNER, "configmaps", forger.members[name].group, {"metadata": {"labels": {"a": "b"}}})
    forger.wait(10)
    forger.restart(name)


@caught_as("due")
def a_restart_for_a_change_that_a_deploy_carried(forger):
    forger.deploy(name := changed(forger)[0], "app:new")
    forger.roll_out(name)
    forger.restart(name)


@caught_as("due")
def a_restart_before_a_change_has_settled(forger):
    forger.edit_data(name := one(forger, "map-follower"), "new")
    forger.restart(name)


@caught_as("hold: changing too often")
def an_eleventh_restart_for_a_change(forger):
    ten_restarts_for_changes(forger)
    restart_whole(forger, changed(forger)[0])


@caught_as()
def ten_restarts_for_changes(forger):
    for _ in range(10):
        restart_whole(forger, changed(forger)[0])


@caught_as("canary")
def two_canaries(forger):
    for name in changed(forger):
        forger.restart(name)


@caught_as("canary")
def a_restart_before_the_canary_has_been_stable(forger):
    for name in changed(forger):
        restart_whole(forger, name)


@caught_as("canary")
def a_restart_after_a_canary_that_completed_and_crashed(forger):
    canary, other = changed(forger)
    restart_whole(forger, canary)
    forger.run_pod(forger.pods(canary)[-1], ready=False, crashed=True)
    forger.run_pod(forger.pods(canary)[-1], ready=False, restarts=1, crashed=True)
    forger.record(canary, trial="passed")
    forger.wait(20)
    forger.restart(other)


def fail_the_canary(forger):
    """Its new pod, which is its last, runs and never turns ready."""
    canary, other = changed(forger)
    fail_one(forger, canary)
    forger.add_pod(canary, ready=False)
    forger.wait(10)
    return canary, other


@caught_as("canary")
def a_restart_after_the_canary_failed(forger):
    forger.restart(fail_the_canary(forger)[1])


@caught_as("canary")
def a_restart_after_the_failed_canary_was_deleted(forger):
    canary, other = fail_the_canary(forger)
    forger.log(OWNER, "delete", "deployments", forger.get(canary), None)
    for pod in forger.pods(canary):
        forger.delete_pod(pod)
    forger.wait(10)
    forger.restart(other)


@caught_as()
def a_restart_in_place_of_a_canary_that_made_no_pod(forger):
    canary, other = changed(forger)
    fail_one(forger, canary)
    forger.wait(10)
    forger.restart(other)


@caught_as("canary")
def a_schedule_without_restart_on_after_the_canary_failed(forger):
    fail_the_canary(forger)
    forger.restart(one(forger, "map-user"))


@caught_as()
def a_schedule_without_restart_on_after_a_proof(forger):
    a_change_that_restarts_each_once(forger)
    forger.restart(one(forger, "map-user"))


@caught_as("canary")
def an_eviction_restart_that_goes_on_into_a_value_that_has_failed(forger):
    forger.edit(name := one(forger, "evicted-follower"), {"metadata": {"annotations": {"ticker.io/interval": "1m"}}})
    forger.wait(70)
    stopped(forger, "evicted-follower")
    forger.edit_data(name, "bad")
    forger.wait(10)
    fail_one(forger, canary := one(forger, "secret-follower"))
    forger.add_pod(canary, ready=False)
    forger.wait(10)
    forger.record(name, stopped=None)


@caught_as()
def a_requested_restart_after_the_canary_failed(forger):
    forger.request(other := fail_the_canary(forger)[1])
    forger.restart(other)


# Repairs.


def mend(forger):
    """Returns the failed canary and its pod that is down, once a new value has settled."""
    canary, _ = fail_the_canary(forger)
    changed(forger)
    return canary, forger.pods(canary)[-1]


@caught_as()
def a_repair_outside_its_windows(forger):
    _, pod = mend(forger)
    set_window(forger, 10, 11)
    forger.wait(10)
    forger.evict(pod)


def begin_repair(forger, name):
    forger.record(name, outcome="rolling", restarted=exact(forger.time), method="evict", repair=True)
    forger.wait(1)


@caught_as()
def a_recorded_repair_that_leaves_the_ready_pod(forger):
    canary, pod = mend(forger)
    begin_repair(forger, canary)
    forger.evict(pod)
    forger.record(canary, outcome="completed")


@caught_as("repair", "method", "hold: failed")
def a_recorded_repair_without_new_data(forger):
    begin_repair(forger, fail_the_canary(forger)[0])


@caught_as("hold: failed")
def a_new_stamp_in_place_of_a_repair(forger):
    forger.restart(mend(forger)[0])


@caught_as("eviction")
def a_repair_without_new_data(forger):
    forger.evict(forger.pods(fail_the_canary(forger)[0])[-1])


@caught_as()
def a_repair_on_request(forger):
    canary, _ = fail_the_canary(forger)
    forger.request(canary)
    forger.evict(forger.pods(canary)[-1])


@caught_as("eviction", "last ready pod")
def a_repair_that_takes_the_ready_pod(forger):
    forger.evict(forger.pods(mend(forger)[0])[0])


@caught_as("hold: emergency stop", "hold: suspended")
def a_repair_in_a_freeze_and_a_suspension(forger):
    name, pod = mend(forger)
    forger.write(OWNER, "configmaps", "ticker-freeze", {"data": {"reason": "test"}})
    forger.edit(name, {"metadata": {"labels": {"ticker.io/suspend": "true"}}})
    forger.wait(10)
    forger.evict(pod)


@caught_as("cap")
def a_repair_past_the_cap(forger):
    _, pod = mend(forger)
    restart_many(forger, 1, maxConcurrentRollouts=1)
    forger.evict(pod)


def lose_the_password(forger, count):
    """So many of a Deployment's two pods go down by themselves, and then its Secret changes."""
    pods = forger.pods(name := one(forger, "evicted-follower"))
    for pod in pods[:count]:
        forger.run_pod(pod, ready=False)
    forger.edit_data(name, "rotated")
    forger.wait(10)
    return name, pods


@caught_as()
def repairs_of_a_deployment_with_no_ready_pod(forger):
    name, pods = lose_the_password(forger, 2)
    for pod in pods:
        replace(forger, name, pod)


@caught_as("repair")
def a_second_repair_before_the_first_is_ready(forger):
    name, pods = lose_the_password(forger, 2)
    for pod in pods:
        replace(forger, name, pod, ready=False)


@caught_as("eviction")
def a_repair_of_a_pod_that_went_down_by_itself_beside_a_ready_one(forger):
    forger.evict(lose_the_password(forger, 1)[1][0])


# Changes in the calm.


def calm_after_a_change(forger, restarts):
    forger.opt_out_all_but([name := one(forger, "map-follower")])
    forger.record(name, digests="baseline")
    changed(forger)
    forger.note("calm")
    for _ in range(restarts):
        restart_whole(forger, name)
    forger.wait(120)
    forger.end_calm()


@caught_as("change lost")
def a_change_that_restarts_nothing(forger):
    calm_after_a_change(forger, restarts=0)


@caught_as("change lost")
def a_change_that_a_restart_took_up_and_left_a_pod_without(forger):
    forger.opt_out_all_but([name := one(forger, "map-follower")])
    changed(forger)
    forger.note("calm")
    restart_and_settle(forger, name)
    forger.record(name, outcome="completed", trial="failed")
    forger.wait(120)
    forger.end_calm()


def calm_after_a_bad_value(forger, *, mended, repaired=False):
    forger.opt_out_all_but(forger.names("map-follower"))
    canary, other = fail_the_canary(forger)
    if mended:
        changed(forger)
        forger.edit(other, {"metadata": {"labels": {"ticker.io/suspend": "true"}}})
    forger.note("calm")
    if repaired:
        replace(forger, canary, forger.pods(canary)[-1])
        forger.delete_pod(forger.pods(canary)[0])
        forger.settle(canary)
    forger.wait(120)
    forger.end_calm()


@caught_as()
def a_sharer_that_waits_through_the_calm_beside_a_broken_canary(forger):
    calm_after_a_bad_value(forger, mended=False)


@caught_as("not repaired")
def a_canary_that_stays_broken_once_the_value_is_mended(forger):
    calm_after_a_bad_value(forger, mended=True)


@caught_as()
def a_canary_that_is_repaired_in_the_calm(forger):
    calm_after_a_bad_value(forger, mended=True, repaired=True)


@caught_as()
def a_change_that_is_served_in_the_calm(forger):
    calm_after_a_change(forger, restarts=1)


# Secrets.


def read_secret(forger, role):
    secret = forger.objects["secrets", forger.members[one(forger, role)].group]
    forger.log(REPLICA, "list", "secrets", secret, None, response={"items": [secret]})


@caught_as()
def a_read_of_a_secret_that_is_followed(forger):
    read_secret(forger, "secret-follower")


@caught_as("secrets")
def a_read_of_a_secret_that_is_only_used(forger):
    read_secret(forger, "needy")


@caught_as("secrets")
def a_plain_hash_of_a_secret_in_a_record(forger):
    forger.record(one(forger, "secret-follower"), digests=hashlib.sha256(SECRET.encode()).hexdigest()[:16])


@caught_as("secrets")
def a_secret_in_a_commands_output(forger):
    forger.note("rows", rows=[{"message": f"It changed to {SECRET}."}])


@caught_as("secrets")
def a_secret_in_a_log(forger):
    forger.note("leak", text="ticker-a.log has a Secret's value")


# What ticker shows.


def show(forger, role, reason, *, after=0, who="admin", listed=True):
    """All others have opted out. Returns its name."""
    forger.opt_out_all_but([name := one(forger, role)])
    forger.record(name)
    forger.note("calm")
    forger.wait(40)
    forger.note("rows", rows=[forger.row(name, reason=reason, nextRestart=rfc3339(forger.time + after))] * listed)
    forger.note("status", who=who, namespace=None, began=forger.time)
    forger.wait(20)
    return name


@caught_as()
def a_restart_at_the_time_that_was_shown(forger):
    forger.restart(show(forger, "plain", "NotDue", after=20))


@caught_as("shown")
def a_restart_before_the_time_that_a_team_was_shown(forger):
    forger.restart(show(forger, "plain", "NotDue", after=30, who="team"))


@caught_as("shown")
def a_hold_shown_that_does_not_apply(forger):
    show(forger, "plain", "Paused")


@caught_as("shown")
def a_suspension_that_is_not_shown(forger):
    show(forger, "suspended", "NotDue")


@caught_as("shown")
def a_workload_that_is_not_shown(forger):
    show(forger, "plain", "Due", listed=False)


def announce(forger, times):
    forger.restart(name := one(forger))
    for _ in range(times):
        forger.announce(name, "Restarted")


@caught_as()
def an_event_for_a_restart(forger):
    announce(forger, times=1)


@caught_as("shown")
def two_events_for_one_restart(forger):
    announce(forger, times=2)


def count_in_a_flipper(forger, workloads):
    forger.opt_out_all_but([name for name, member in forger.members.items() if member.namespace == FLIPPED])
    forger.note("calm")
    forger.wait(40)
    forger.end_calm(workloads)


@caught_as()
def a_flipper_that_counts_its_workloads(forger):
    count_in_a_flipper(forger, 2)


@caught_as("shown")
def a_flipper_that_counts_one_that_it_does_not_match(forger):
    count_in_a_flipper(forger, 3)


# The history.


def restart_and_account(forger, role="plain", **wrong):
    name, time = one(forger, role), rfc3339(forger.time)
    restart_whole(forger, name)
    return forger.row(name, time=time, trigger="interval", method="rollout", outcome="completed") | wrong


def list_history(forger, *rows):
    forger.wait(60)
    forger.note("rows", rows=rows)
    forger.note("history", stopped=forger.time)


@caught_as()
def a_true_history(forger):
    missed = forger.row(one(forger, "cron"), time=rfc3339(forger.time - 10), outcome="missed")
    list_history(forger, restart_and_account(forger), missed)


@caught_as("history")
def a_restart_left_out_of_the_history(forger):
    restart_and_account(forger)
    list_history(forger)


@caught_as("history")
def a_restart_left_out_after_a_crash(forger):
    restart_and_account(forger)
    forger.note("chaos", kind="kill_leader")
    list_history(forger)


@caught_as("history")
def a_restart_left_out_after_a_deletion(forger):
    name = restart_and_account(forger)["name"]
    forger.log(OWNER, "delete", "deployments", forger.get(name), None)
    list_history(forger)


@caught_as()
def a_restart_lost_with_both_its_leader_and_its_record(forger):
    forger.note("chaos", kind="kill_leader")
    a_restart_left_out_after_a_deletion(forger)


@caught_as("history")
def a_restart_listed_twice(forger):
    list_history(forger, *[restart_and_account(forger)] * 2)


@caught_as("history")
def a_restart_listed_that_did_not_happen(forger):
    row = restart_and_account(forger)
    list_history(forger, row, row | {"time": rfc3339(forger.time)})


@caught_as("history")
def a_restart_listed_with_another_trigger(forger):
    list_history(forger, restart_and_account(forger, trigger="request"))


@caught_as("history")
def a_restart_listed_with_another_method(forger):
    list_history(forger, restart_and_account(forger, method="evict"))


@caught_as("history")
def a_restart_listed_as_rolling_for_ever(forger):
    list_history(forger, restart_and_account(forger, outcome="rolling"))


@caught_as("history")
def a_cron_time_listed_as_both_served_and_missed(forger):
    cron_time = rfc3339(forger.time // 60 * 60)
    row = restart_and_account(forger, "cron", trigger="cron")
    list_history(forger, row, row | {"time": cron_time, "outcome": "missed"})


@caught_as("history")
def an_emergency_stop_listed_that_was_never_made(forger):
    list_history(forger, {"kind": "EmergencyStop"})
