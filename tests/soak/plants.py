"""Faults to plant at the end of a real log, each with exactly the rules that it must be caught by.

A plant with no rule is a control: its twin, short of the fault, must pass.
"""

import json
from itertools import permutations

from soak.check.snapshot import RESYNCED, STAMP
from soak.fleet import rfc3339
from tests.soak.forgery import OWNER, REPLICA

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


def restart_many(forger, count, **limits):
    forger.configure(config(**limits))
    forger.wait(10)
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
def a_cron_slot_and_a_request_served_once(forger):
    forger.request(one(forger, "on-request"))
    restart_and_settle(forger, one(forger, "on-request"))
    restart_and_settle(forger, one(forger, "cron"))


@caught_as("due")
def a_cron_slot_served_twice(forger):
    restart_and_settle(forger, one(forger, "cron"))
    forger.restart(one(forger, "cron"))


@caught_as("due")
def a_cron_slot_past_its_deadline(forger):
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


@caught_as("cap")
def a_cap_passed_behind_a_false_record(forger):
    restart_many(forger, 1, maxConcurrentRollouts=1)
    first, second, *_ = forger.names("plain")
    forger.record(first, outcome="completed")
    forger.restart(second)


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
    forger.restart(one(forger), {"metadata": {"resourceVersion": None}})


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
    restart_and_settle(forger, one(forger))
    forger.wait(60)
    template = {"metadata": {"annotations": {STAMP: None}}}
    forger.edit(one(forger), {"spec": {"template": template}}, agent="kubectl/v1")


@caught_as("turn")
def a_calm_without_restarts(forger):
    forger.note("calm")
    forger.wait(120)
    forger.note("calm over")


def restart_one_of_two(forger, times):
    """All but two neighbours are opted out. One of the two is restarted, the last time near the end of the calm."""
    pair = neighbours_and_a_stranger(forger)[:2]
    forger.opt_out_all_but(pair)
    forger.configure(config("10s"))
    forger.note("calm")
    for _ in range(times):
        forger.wait(80 / times)
        restart_and_settle(forger, pair[0])
    forger.note("calm over")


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
