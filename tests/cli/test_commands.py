import subprocess
import time

import pytest

from harness.running import TICKER, environment, ticker
from harness.waiting import wait_for
from tests.support.terminal import terminal
from tests.support.world import REQUEST, STAMP, STATE, instant, rfc3339

MESH = {"mesh": "true"}


@pytest.fixture
def background(world):
    """Start a command, and get it with a function that reads what it has printed."""
    started = []

    def start(*args):
        path = world.folder / f"command-{len(started)}.log"
        with path.open("wb") as log:
            started.append(
                subprocess.Popen([*TICKER, *world.command(*args)], env=environment(), stdout=log, stderr=log)
            )
        return started[-1], path.read_text

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_status(world):
    world.configure(defaults={"interval": "24h"})
    world.create("web", labels=MESH)
    world.create("idle", settings={"interval": "never"})
    world.create("outsider", opted_in=False)
    assert "no controller is alive" in world.cli("status").stderr
    world.start()
    clock = world.wait_clock("web")
    result = world.cli("status")
    assert result.stderr == ""
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["NAME", "REASON", "SCHEDULE", "LAST", "RESTART", "NEXT", "RESTART"],
        ["deploy/idle", "NoSchedule", "-", "-", "-"],
        ["deploy/web", "NotDue", "every", "24h", "-", "in", "24h"],
    ]
    (row,) = world.json("status", "-l", "mesh=true")
    expected = {
        "kind": "Deployment",
        "namespace": world.ns,
        "name": "web",
        "lastRestart": None,
        "nextRestart": rfc3339(clock + 86400),
    }
    assert expected.items() <= row.items()
    assert [(row["name"], row["reason"]) for row in world.json("status", "--unmanaged")] == [("outsider", "NotOptedIn")]
    as_kubectl = ticker(
        "-n",
        world.ns,
        f"--kubeconfig={world.cluster.kubeconfig}",
        "--context",
        context(world),
        "status",
        "deploy",
        "web",
    )
    assert "deploy/web" in as_kubectl.stdout

    other = world.folder / "other.yaml"
    other.write_text("defaults: {interval: 1h}")
    assert "runs another config" in world.cli("status", f"--config={other}").stderr
    elsewhere = world.add_namespace()
    world.create("web", namespace=elsewhere)
    assert "no live controller watches" in world.cli("status", namespace=elsewhere).stderr


def context(world):
    return world.kubectl("config", "current-context").stdout.strip()


def test_status_older_than_goes_by_the_live_pods(world):
    world.create("web")
    world.create("db", kind="StatefulSet")
    world.create("zero", replicas=0)
    assert world.cli("status", "--older-than=1h").stdout == ""
    wait_for(lambda: len(world.json("status", "--older-than=1s", "--kind=deploy", "--kind=sts", expect=None)) == 2)
    result = world.cli("status", "--older-than=1s", expect=1)
    assert "OLDEST POD" in result.stdout
    assert "deploy/web" in result.stdout
    assert "sts/db" in result.stdout
    ages = {row["name"]: bool(row["oldestPod"]) for row in world.json("status", "--pod-age")}
    assert ages == {"web": True, "db": True, "zero": False}


def test_an_audit_says_what_it_checked_and_fails_if_that_is_nothing(world):
    world.create("web", labels=MESH)
    assert "Checked 1 workload: none has" in world.cli("status", "-l", "mesh=true", "--older-than=8d").stderr
    assert "nothing was checked" in world.cli("status", "-l", "mesh=ture", "--older-than=8d", expect=1).stderr
    assert "nothing was checked" in world.cli("status", "--older-than=8d", namespace="mistyped", expect=1).stderr
    assert "Every workload with" in world.cli("status", "-l", "mesh=true", "--older-than=8d", "--unmanaged").stderr
    assert f"with mesh=ture in {world.ns} has opted in" in world.cli("status", "-l", "mesh=ture").stderr


def test_a_small_terminal_gets_the_workloads_that_are_held_and_no_wrapped_rows(world):
    world.create(*(f"a-rather-long-name-{n}" for n in range(8)), replicas=0, settings={"cron": "0 3 * * 1-5"})
    world.label("a-rather-long-name-7", "ticker.io/suspend", "true")
    with terminal(world.command("status", "--watch"), columns=80, lines=6) as screen:
        wait_for(lambda: "and 5 more" in screen())
    header, first, *_ = lines = screen()[screen().index("NAME") :].splitlines()[:5]
    assert ("SCHEDULE" not in header, "Suspended" in first, lines[-1]) == (True, True, "and 5 more")


def test_status_watch_prints_what_changes(world, background):
    world.create("a", "b")
    _, output = background("status", "--watch")
    wait_for(lambda: "deploy/b" in output())
    world.cli("suspend", "deploy/b")
    wait_for(lambda: "Suspended" in output())
    assert [output().count(word) for word in ("NAME", "deploy/a", "deploy/b", "\x1b")] == [1, 1, 2, 0]


@pytest.mark.slow
def test_plan_predicts_what_run_then_does(own_world):
    # With -A, workloads that other tests have left would take turns in the plan.
    world, other = own_world, own_world.add_namespace()
    world.configure(defaults={"interval": "never"}, limits={"maxConcurrentRollouts": 1})
    world.create("a", "b", "c", ready=1, settings={"interval": "1h"})
    world.create("d", ready=1, namespace=other, settings={"interval": "1h"})
    world.create("held", settings={"interval": "1h"}, strategy={"type": "Recreate"})
    world.create("later", settings={"interval": "1h", "jitter": "3s"})
    world.once()
    for name, namespace in (("a", None), ("b", None), ("c", None), ("held", None), ("d", other)):
        world.backdate(name, 3600, namespace=namespace)
    world.backdate("later", 3600 - 25)
    rows = world.json("plan", "-A", "--for=10m", "--rollout-time=1s")
    world.start()
    stamps = world.wait_stamps(count=5)
    assert [stamp.name for stamp in stamps] == [row["name"] for row in rows] == ["a", "b", "d", "c", "later"]
    assert rows[-1]["time"] <= stamps[-1].record["stamp"]
    assert "interval 1h" in world.wait_event("a", "Restarted")["message"]


@pytest.mark.slow
def test_a_cron_fires_on_the_minute_that_plan_names(world):
    world.create("web", settings={"cron": "* * * * *", "timezone": "Asia/Kathmandu"})
    world.start()
    slot = world.wait_clock("web") // 60 * 60 + 60
    planned = world.json("plan", "--for=3m")[0]["time"]
    (stamp, *_) = world.wait_stamps("web", timeout=90)
    assert slot <= stamp.time < slot + 60
    assert instant(planned) // 60 * 60 in (slot, slot + 60)


@pytest.mark.slow
def test_restart_the_whole_mesh_watch_it_and_stop_halfway(world, background):
    world.configure(limits={"maxConcurrentRollouts": 2})
    world.create(*"abcde", labels=MESH)
    world.create("other")
    world.start()
    wait_for(lambda: all(world.record(name) for name in "abcde"))
    assert world.cli("restart", "-l", "mesh=true", "--wait").stdout.splitlines()[-1] == "5/5: 5 completed"
    assert (sorted(stamp.name for stamp in world.stamps()), world.most_in_flight()) == (list("abcde"), 2)

    world.cluster.pods.set_readiness(world.ns, "never")
    waiting, output = background("restart", "-l", "mesh=true", "--wait")
    wait_for(lambda: "0/5: 3 WaitingForSlot, 2 rolling" in output())
    assert "Withdrew 3 requests; 2 rollouts had started" in world.cli("restart", "-l", "mesh=true", "--cancel").stdout
    world.cluster.pods.set_readiness(world.ns, None)
    assert waiting.wait(60) == 1
    assert "5/5: 2 completed, 3 withdrawn" in output()
    world.let_pass()
    assert len([stamp for stamp in world.stamps() if stamp.name in "abcde"]) == 7


def test_restart_refuses_what_would_do_nothing(world):
    world.create("web")
    world.create("outsider", opted_in=False)
    assert "has not opted in" in world.cli("restart", "deploy/outsider", expect=1).stderr
    assert "never seen" in world.cli("restart", "deploy/web", expect=1).stderr
    assert "no workload" in world.cli("restart", "-l", "a=b", expect=1).stderr
    assert not world.writes()


@pytest.mark.slow
def test_windows_can_be_ignored_but_not_the_emergency_stop(world):
    world.configure(defaults={"windows": time.strftime("%a", time.gmtime(time.time() + 3 * 86400))})
    world.create("web", "slow")
    controller = world.start()
    wait_for(lambda: world.record("web") and world.record("slow"))
    held = world.cli("restart", "deploy/web", "--wait", "--timeout=2s", expect=1).stderr
    assert (held.count("deploy/web waits (OutsideWindow)"), "add --ignore-windows" in held) == (1, True)
    world.cluster.pods.set_readiness(world.ns, "never")
    world.cli("restart", "deploy/slow", "--ignore-windows")
    world.wait_stamps("slow")

    frozen = world.cli("freeze", "--reason", "incident 7")
    assert ("deploy/slow" in frozen.stdout, "-n does not narrow" in frozen.stderr) == (True, True)
    assert 'the emergency stop is on, for "incident 7"' in world.cli("status").stderr
    wait_for(lambda: controller.metric("ticker_frozen"))
    assert "deploy/web waits (Frozen)" in world.cli("restart", "deploy/web", "--ignore-windows").stderr
    assert "incident 7" in world.wait_event("web", "Frozen")["message"]
    verbs = [call["verb"] for call in world.calls() if call["objectRef"]["resource"] == "configmaps"]
    assert verbs.count("create") + verbs.count("update") == 1
    assert not world.stamps("web")
    world.cli("unfreeze")
    world.wait_stamps("web")
    assert "no emergency stop" in world.cli("unfreeze").stdout


@pytest.mark.slow
def test_a_freeze_and_a_suspension_for_a_while_end_by_themselves(world):
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    assert "may have stopped nothing" in world.cli("freeze", "--reason=first").stderr
    world.start()
    until = world.cli("suspend", "deploy/web", "--for=6s").stdout.split()[-1]
    assert 'replaces the stop for "first"' in world.cli("freeze", "--reason=shorter", "--for=1s").stdout
    assert world.wait_stamps("web")[0].time >= instant(until)


@pytest.mark.slow
def test_a_suspension_outlives_an_undo(world):
    world.configure({})
    world.create("web", settings={"interval": "1s"})
    world.deploy("web", "app:2")
    assert world.cli("suspend", "deploy/web").stdout == "deploy/web suspended\n"
    world.start()
    world.kubectl("rollout", "undo", "deploy/web")
    world.wait_event("web", "Suspended")
    assert (world.json("status")[0]["reason"], world.stamps()) == ("Suspended", [])
    world.cli("resume", "deploy/web")
    world.wait_stamps("web")


@pytest.mark.slow
def test_forget_removes_what_ticker_wrote_and_rolls_nothing(world):
    world.create("web", "left", settings={"interval": "1h", "resync-interval": "1h"})
    world.once()
    world.cli("restart", "deploy/web")
    world.once()
    world.label("left", "ticker.io/enabled", None)
    before = world.get("web")
    assert {STATE, REQUEST} <= before["metadata"]["annotations"].keys()
    assert "from 2 workloads" in world.cli("forget").stdout
    for name in ("web", "left"):
        assert {key for key in world.get(name)["metadata"]["annotations"] if "ticker" in key} == {
            "ticker.io/interval",
            "ticker.io/resync-interval",
        }
    assert world.get("web")["spec"] == before["spec"]
    assert STAMP in before["spec"]["template"]["metadata"]["annotations"]
