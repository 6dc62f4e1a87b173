"""`ticker history`, on what real controllers wrote."""

import csv
import io
import signal
import time

import pytest

from harness.waiting import wait_for
from tests.support.crds import install_own
from tests.support.receiver import webhook
from tests.support.rights import tenant_kubeconfig
from tests.support.states import DAY, NOON
from tests.support.world import SHORT_LEASE, instant, rfc3339
from ticker.controller.stop_news import StopNews
from ticker.core.objects.history import HISTORIES
from ticker.core.policy.keys import Freeze
from ticker.sandbox import samples


def wait_history(world, expected, *args, **options):
    def found():
        rows = world.json("history", *args, **options)
        return [(row["name"], row["trigger"], row["outcome"]) for row in rows] == expected and rows

    return wait_for(found, what=str(expected))


def test_every_restart_is_listed_once_and_outlives_its_workload(world):
    team = world.add_namespace()
    world.create("web", "bad", namespace=team, replicas=2)
    world.create("private")
    controller = world.start()
    wait_for(lambda: world.record("web", namespace=team))
    world.cli("restart", "web", "--reason", '=HYPERLINK("x"), \x1b[2J', "--wait", namespace=team)
    wait_for(lambda: "completed" in controller.get("ui", f"/api/history?workload={team}/Deployment/web").text)
    world.configure(limits={"rolloutTimeout": "2s"})
    world.cluster.pods.set_readiness(team, "crash")
    world.annotate("bad", "ticker.io/interval", "1s", namespace=team)
    world.wait_outcome("bad", "failed", namespace=team)
    world.annotate("bad", "ticker.io/interval", None, namespace=team)
    for name in ("web", "bad"):
        world.api.delete(samples.path("Deployment", team, name))

    viewer = {"namespace": team, "kubeconfig": tenant_kubeconfig(world, team, "view")}
    web, bad = wait_history(world, [("web", "request", "completed"), ("bad", "interval", "failed")], **viewer)
    assert (web["method"], bool(web["requestedBy"]), web["reason"][:10], bad["reason"]) == (
        "rollout",
        True,
        "=HYPERLINK",
        None,
    )
    assert int(world.stamps("web")[0].time) - 1 <= instant(web["time"]) <= instant(web["ended"])
    assert world.json("history", "deploy/bad", **viewer) == [bad]
    assert world.json("history", "--since", rfc3339(time.time() + 5), **viewer) == []
    table = list(csv.DictReader(io.StringIO(world.cli("history", "-ocsv", **viewer).stdout)))
    assert (list(table[0]), table[0]["reason"]) == (list(web), '\'=HYPERLINK("x"), \\x1b[2J')
    assert "\x1b" not in world.cli("history", **viewer).stdout
    assert "forbidden" in world.cli("history", kubeconfig=viewer["kubeconfig"], expect=1).stderr


@pytest.mark.slow
def test_a_new_leader_takes_from_the_records_what_the_old_one_did_not_write(world, proxy):
    world.create("unwritten", "ends-later", "twice")
    leader = world.start(*SHORT_LEASE, kubeconfig=proxy.kubeconfig)
    world.request("twice")
    wait_history(world, [("twice", "request", "completed")])
    world.cluster.pods.set_readiness(world.ns, "never")
    world.request("ends-later")
    wait_history(world, [("twice", "request", "completed"), ("ends-later", "request", "rolling")])
    proxy.hang(lambda _, path: HISTORIES.plural in path)
    world.request("unwritten")
    world.wait_stamps("unwritten")
    leader.stop(signal.SIGKILL)
    world.cluster.pods.set_readiness(world.ns, None)
    world.start(*SHORT_LEASE)
    world.wait_outcome("unwritten")
    world.deploy("twice", "app:2")
    world.kubectl("rollout", "undo", "deploy/twice")
    wait_history(world, [(name, "request", "completed") for name in ("twice", "ends-later", "unwritten")])


def test_skipped_restarts_and_emergency_stops_are_kept_and_old_days_are_not(world):
    old = {"name": f"20200101.{world.ns}", "labels": {"ticker.io/day": "20200101", "ticker.io/controller": world.ns}}
    world.api.post(
        HISTORIES.path(world.ns), {"apiVersion": HISTORIES.api_version, "kind": HISTORIES.kind, "metadata": old}
    )
    with webhook(lambda: 200) as (url, received):
        world.configure(clusterName="prod-eu", notifications=[{"url": url}])
        world.create("web", settings={"interval": "1h"})
        controller = world.start()
        world.cli("freeze", "--reason", "incident 7")
        (stop,) = wait_history(world, [("ticker-freeze", "request", "rolling")])
        assert (stop["kind"], stop["reason"], bool(stop["requestedBy"])) == ("EmergencyStop", "incident 7", True)
        wait_for(lambda: received)
        assert (received[0]["cluster"], received[0]["events"][0]["reason"]) == ("prod-eu", "FreezeStarted")
        world.cli("unfreeze")
        wait_history(world, [("ticker-freeze", "request", "completed")])
        world.label("web", "ticker.io/skip", "once")
        world.annotate("web", "ticker.io/interval", "1s")
        wait_for(lambda: "skipped" in [row["outcome"] for row in world.json("history", "web")])
        assert [len(controller.logs(reason)) for reason in ("FreezeStarted", "FreezeEnded")] == [1, 1]
    assert old["name"] not in world.kubectl("get", HISTORIES.plural).stdout


@pytest.mark.slow
def test_a_stop_that_runs_out_or_is_lifted_while_nobody_leads_ends_in_the_history(world):
    controller = world.start()
    world.cli("freeze", "--reason", "brief", "--for", "4s")
    assert "has run out" in wait_for(lambda: controller.logs("FreezeEnded"))[0]["message"]
    world.cli("freeze", "--reason", "long")
    wait_history(world, [("ticker-freeze", "request", "completed"), ("ticker-freeze", "request", "rolling")])
    assert controller.stop() == 0
    world.cli("unfreeze")
    world.start()
    wait_history(world, [("ticker-freeze", "request", "completed")] * 2)


@pytest.mark.slow
def test_without_the_crd_ticker_runs_on_and_catches_up_once_it_is_there(own_world):
    world = own_world
    world.configure(periods={"poll": "300ms"})
    world.create("web")
    controller = world.start()
    world.request("web")
    world.wait_outcome("web")
    assert "the cluster has no restarthistories.ticker.io" in world.cli("history", expect=1).stderr
    wait_for(lambda: "no history is kept: the CRD is not installed" in controller.output())
    install_own(world.cluster)
    wait_history(world, [("web", "request", "completed")])
    assert controller.output().count("no history is kept") == 1
    world.configure(history={"keep": "never"})
    wait_for(lambda: len(controller.logs("ConfigApplied")) == 2)
    world.cli("restart", "web", "--wait")
    assert controller.stop() == 0
    assert len(world.json("history")) == 1


@pytest.mark.slow
def test_a_namespace_that_refuses_its_history_holds_up_no_other_and_loses_nothing(world, proxy):
    team = world.add_namespace()
    world.create("web")
    world.create("api", namespace=team)
    world.start(kubeconfig=proxy.kubeconfig)
    for count, status in enumerate((500, 403), 1):
        with proxy.answer(lambda _, path: f"{team}/{HISTORIES.plural}" in path, status, times=None):
            for name, namespace in (("api", team), ("web", world.ns)):
                wait_for(lambda name=name, namespace=namespace: world.record(name, namespace=namespace))
                world.cli("restart", name, "--wait", namespace=namespace)
            wait_history(world, [("web", "request", "completed")] * count)
    wait_history(world, [("api", "request", "completed")] * 2, namespace=team)


@pytest.mark.parametrize(("takeover", "told"), [(10, ["FreezeStarted"]), (600, [])])
def test_a_new_leader_tells_of_a_stop_that_the_old_one_may_not_have(takeover, told):
    notices, kept = [], []
    news, stop = StopNews("home", notices.append, kept.append), Freeze(0, NOON + DAY, "incident", since=NOON)
    for now, seen in ((NOON - 1, None), (NOON, stop), (NOON + takeover - 1, stop)):
        news.look(seen, now, leading=False, followed=True)
    news.look(stop, NOON + takeover, leading=True, followed=False)
    assert ([each.topic for each in notices], len(notices + kept)) == (told, 1)
