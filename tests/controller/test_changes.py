"""Restarts for ConfigMaps and Secrets, by exact counts."""

import base64
import json
import signal
import time

import pytest

from harness.waiting import wait_for
from tests.controller.scenes import container, held, start
from tests.support.receiver import webhook
from tests.support.rights import Account, tenant_kubeconfig
from tests.support.world import SHORT_LEASE, STATE, instant
from ticker.sandbox import samples

WATCH = ("--watch-changes=configmaps", "--watch-changes=secrets")
FOLLOW = {"restartOn": ["configmaps", "secrets"], "settleTime": "300ms", "stableTime": "1s"}
APP = container(envFrom=[{"configMapRef": {"name": "app"}}])
DB = container(
    env=[{"name": k.upper(), "valueFrom": {"secretKeyRef": {"name": "db", "key": k}}} for k in ("user", "pw")]
)


def post(world, kind, name, annotations=None, **data):
    body = {"metadata": {"name": name, "annotations": annotations}, "stringData" if kind == "Secret" else "data": data}
    world.api.post(samples.path(kind, world.ns), body)


def edit(world, kind, name, **data):
    world.patch(name, {"stringData" if kind == "Secret" else "data": data}, kind=kind)


def follow(world, *names, pod=APP, **options):
    """Workloads, once their baselines are stored."""
    world.create(*names, pod=pod, **options)
    wait_for(lambda: all(world.record(n, kind=options.get("kind", "Deployment")).get("digests") for n in names))


def restarts(world, name):
    """Of one that has restarted. Events give way to patches, so they may come after the outcome."""
    world.wait_event(name, "Restarted")
    return [event["message"] for event in world.events(name, "Restarted")]


def reads(world, resource):
    """The names of those that were asked for one by one."""
    asked = (call for call in world.calls() if call["verb"] == "list" and call["objectRef"]["resource"] == resource)
    return [
        name for call in asked if (name := call["objectRef"].get("name", "ticker")) and not name.startswith("ticker")
    ]


@pytest.fixture
def watching(world):
    world.configure(defaults=FOLLOW)
    post(world, "ConfigMap", "app", level="info")
    post(world, "Secret", "db", user="ann", pw="one", unused="x")
    return start(world, *WATCH)


def test_edits_in_a_row_restart_once_and_what_is_not_data_in_use_does_not(world, watching):
    post(world, "Secret", "other", pw="one")
    follow(world, "web", settings={"settle-time": "2s"})
    follow(world, "api", pod=DB, settings={"settle-time": "1h"})
    follow(
        world,
        "calm",
        pod=container(env=[{"name": "U", "valueFrom": {"secretKeyRef": {"name": "db", "key": "unused"}}}]),
    )
    world.label("db", "team", "a", kind="Secret")
    world.annotate("db", "reconcile.external-secrets.io/at", "now", kind="Secret")
    edit(world, "Secret", "other", pw="two")
    edit(world, "Secret", "db", user="bob")
    began = time.time()
    for level in "abcde":
        edit(world, "ConfigMap", "app", level=level)
    wait_for(lambda: world.record("api").get("changes") == "secret/db")
    world.wait_stamps("web")
    half, rotated = world.record("api")["pending"], time.time()
    edit(world, "Secret", "db", pw="two")
    # Only now may it settle, however long this test took between the two halves.
    wait_for(lambda: world.record("api")["pending"] != half)
    world.annotate("api", "ticker.io/settle-time", "4s")
    (stamp,) = world.wait_stamps("api")
    world.wait_outcome("api")
    world.let_pass(2)
    assert [len(world.stamps(name)) for name in ("web", "api", "calm")] == [1, 1, 0]
    assert (world.stamps("web")[0].time >= began + 2, stamp.time >= rotated + 4) == (True, True)
    assert restarts(world, "api") == ["Restarted by a change to secret/db."]
    assert "changes" not in stamp.record
    assert set(reads(world, "secrets")) == {"db"}


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("StatefulSet", "rollout"),
        ("DaemonSet", "evict"),
        pytest.param("DaemonSet", "rollout", marks=pytest.mark.slow),
        pytest.param("StatefulSet", "evict", marks=pytest.mark.slow),
        pytest.param("Deployment", "evict", marks=pytest.mark.slow),
    ],
)
def test_every_kind_and_method(world, corner, watching, kind, method):
    corner.add_nodes(2)
    follow(world, "app", kind=kind, replicas=2, pool=world.ns, settings={"method": method})
    before = {pod["metadata"]["uid"] for pod in corner.pods()}
    edit(world, "ConfigMap", "app", level="debug")
    world.wait_outcome("app", kind=kind)
    world.let_pass()
    assert before.isdisjoint(pod["metadata"]["uid"] for pod in corner.pods())
    assert (len(restarts(world, "app")), len(world.stamps("app"))) == (1, method == "rollout")


def test_a_change_that_a_deploy_carries_needs_no_restart_and_a_later_one_does(world, watching):
    follow(world, "web", replicas=2, ready=0.3)
    for release in (2, 3):
        # The deploy itself ends the settling, so it is in time however slow this test is.
        world.annotate("web", "ticker.io/settle-time", "1h")
        wait_for(lambda: world.record("web").get("settings"))
        edit(world, "ConfigMap", "app", level=str(release))
        template = {"metadata": {"annotations": {"release": str(release)}}}
        world.patch(
            "web", {"metadata": {"annotations": {"ticker.io/settle-time": None}}, "spec": {"template": template}}
        )
        wait_for(lambda release=release: len(world.events("web", "ChangeServed")) == release - 1)
    assert world.stamps("web") == []
    edit(world, "ConfigMap", "app", level="later")
    world.wait_outcome("web")
    assert len(world.stamps("web")) == 1


def test_changes_while_ticker_is_down(world, watching):
    post(world, "ConfigMap", "helm", level="info")
    post(world, "ConfigMap", "shrinks", level="info", old="x")
    post(world, "Secret", "tls", crt="1")
    follow(world, "web", pod=container(envFrom=[{"configMapRef": {"name": "app"}}, {"secretRef": {"name": "tls"}}]))
    follow(world, "api", pod=DB)
    for name in ("helm", "shrinks"):
        follow(world, name, pod=container(envFrom=[{"configMapRef": {"name": name}}]))
    assert watching.stop() == 0
    edit(world, "Secret", "db", pw="two")
    world.label("app", "team", "a", kind="ConfigMap")
    world.label("tls", "team", "a", kind="Secret")
    edit(world, "ConfigMap", "helm", level="debug")
    edited = int(time.time())
    wait_for(lambda: time.time() > edited + 1)
    for name in ("helm", "shrinks"):
        world.patch(name, {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}})
        world.wait_settled(name)
    # The server gives this no time, so it would seem to be from before the deploy.
    managers = world.get("shrinks", kind="ConfigMap")["metadata"]["managedFields"]
    edit(world, "ConfigMap", "shrinks", old=None)
    assert [m["time"] for m in world.get("shrinks", kind="ConfigMap")["metadata"]["managedFields"]] == [
        m["time"] for m in managers
    ]
    again = start(world, *WATCH)
    world.wait_event("helm", "ChangeServed")
    world.wait_stamps("shrinks")
    world.wait_stamps("api")
    again.stop(signal.SIGKILL)
    start(world, *WATCH, "--no-leader-elect")
    world.wait_outcome("api")
    world.let_pass()
    assert [len(world.stamps(name)) for name in ("web", "api", "helm", "shrinks")] == [0, 1, 0, 1]


def test_a_further_change_during_the_restart_gives_one_more(world, watching):
    follow(world, "web", replicas=2)
    world.cluster.pods.set_readiness(world.ns, "never")
    edit(world, "ConfigMap", "app", level="a")
    wait_for(lambda: len(world.api.get(samples.path("Pod", world.ns))["items"]) == 3)
    edit(world, "ConfigMap", "app", level="b")
    wait_for(lambda: world.record("web").get("changes"))
    world.cluster.pods.set_readiness(world.ns, None)
    world.wait_stamps("web", 2)
    world.wait_outcome("web")
    world.let_pass()
    assert len(world.stamps("web")) == 2


@pytest.mark.parametrize("count", [4, pytest.param(50, marks=pytest.mark.slow)])
def test_a_bad_value_breaks_one_and_a_good_one_restarts_all_from_that_one(world, count):
    world.configure(defaults=FOLLOW, limits={"rolloutTimeout": "3s"})
    post(world, "ConfigMap", "app", level="info")
    leader = start(world, *WATCH, *SHORT_LEASE)
    names = [f"w{n:02}" for n in range(count)]
    follow(world, *names)
    world.label("w00", "ticker.io/suspend", "true")
    wait_for(lambda: leader.metric("ticker_workloads", reason="Suspended"))
    world.cluster.pods.set_readiness(world.ns, "crash")
    edit(world, "ConfigMap", "app", level="bad")
    canary = world.wait_stamps()[0].name
    other = next(name for name in names[1:] if name != canary)
    leader.stop(signal.SIGKILL)
    start(world, *WATCH, *SHORT_LEASE)
    world.wait_outcome(canary, "failed")
    world.label("w00", "ticker.io/suspend", None)
    world.label(canary, "ticker.io/suspend", "true")
    world.wait_outcome(canary, "dismissed")
    world.annotate(other, "ticker.io/interval", "1s")
    world.wait_event(other, "Overdue")
    world.annotate(other, "ticker.io/interval", None)
    assert len(world.stamps()) == 1
    rows = world.json("status")
    assert {row["reason"] for row in rows if row["name"] != canary} == {"WaitingForCanary"}
    assert f"The restart of {canary} failed with the same change" in rows[0]["message"]
    assert rows[0]["changed"] == "configmap/app"

    world.configure(defaults=FOLLOW)
    world.label(canary, "ticker.io/suspend", None)
    wait_for(lambda: world.json("status", canary)[0]["reason"] == "RolloutFailed")
    world.cluster.pods.set_readiness(world.ns, "never")
    edit(world, "ConfigMap", "app", level="good")
    wait_for(lambda: "to repair the pods that are down" in restarts(world, canary)[-1])
    wait_for(lambda: any(call["objectRef"].get("subresource") == "eviction" for call in world.calls()))
    world.cluster.pods.set_readiness(world.ns, None)
    stamps = world.wait_stamps(count=count, timeout=120)
    for name in names:
        world.wait_outcome(name)
    assert sorted(stamp.name for stamp in world.stamps()) == names
    assert stamps[1].time >= instant(world.record(canary)["ended"]) + 1 - 0.001
    assert world.most_in_flight() <= 5


def test_a_missing_object_or_key_holds_a_restart_until_it_is_there(world, watching):
    world.configure(defaults={"settleTime": "300ms"})
    world.create("web", pod=DB)
    follow(world, "api", pod=APP | DB, settings={"restart-on": "secret/db"})
    world.patch("db", {"data": {"pw": None}}, kind="Secret")
    assert "without the key pw of secret/db" in held(world, "api", "MissingReference")
    world.api.delete(samples.path("Secret", world.ns, "db"))
    wait_for(lambda: world.record("web").get("missing"))
    world.annotate("web", "ticker.io/interval", "1s")
    world.wait_event("web", "Overdue")
    world.request("web")
    world.annotate("web", "ticker.io/interval", None)
    wait_for(lambda: not world.record("web").get("clock"))
    assert held(world, "web", "MissingReference").startswith("A new pod could not start without secret/db.")
    post(world, "Secret", "db", user="ann", pw="one")
    world.wait_outcome("web")
    world.let_pass()
    assert (len(world.stamps("web")), world.stamps("api")) == (1, [])


def test_globs_exceptions_and_optional_objects(world, watching):
    post(world, "Secret", "tls-a", crt="1")
    post(world, "Secret", "tls-b", crt="1")
    post(world, "Secret", "tls-c", {"ticker.io/ignore": "true"}, crt="1")
    follow(world, "proxy", pod={}, settings={"restart-on": "secret/tls-*", "restart-on-except": "secret/tls-b"})
    follow(world, "web", pod=container(envFrom=[{"configMapRef": {"name": "extra", "optional": True}}]))
    before = world.record("proxy")["digests"]
    post(world, "Secret", "tls-new", crt="1")
    for name in ("tls-b", "tls-c"):
        edit(world, "Secret", name, crt="2")
    wait_for(lambda: world.record("proxy")["digests"] != before)
    post(world, "ConfigMap", "extra", level="debug")
    world.wait_outcome("web")
    assert world.stamps("proxy") == []
    world.api.delete(samples.path("Secret", world.ns, "tls-new"))
    post(world, "Secret", "tls-new", crt="2")
    world.wait_outcome("proxy")
    assert restarts(world, "proxy") == ["Restarted by a change to secret/tls-new."]


@pytest.mark.slow
def test_a_lost_key_a_rewound_record_and_a_new_restart_on_restart_nothing(world, watching):
    follow(world, "web")
    follow(world, "api", pod=DB)
    world.wait_settled("web")
    world.kubectl("set", "image", "deploy/web", "app=app:2")
    world.wait_settled("web")
    edit(world, "ConfigMap", "app", level="debug")
    world.wait_stamps("web")
    world.wait_outcome("web")
    key = world.get("ticker-key", kind="Secret")
    world.api.delete(samples.path("Secret", world.ns, "ticker-key"))
    again = wait_for(
        lambda: world.api.get(samples.path("Secret", world.ns), fieldSelector="metadata.name=ticker-key")["items"]
    )
    assert (again[0]["data"], again[0]["metadata"].keys() & {"labels", "ownerReferences"}) == (key["data"], set())
    assert watching.stop() == 0
    world.kubectl("rollout", "undo", "deploy/web")
    edit(world, "Secret", "db", pw="two")
    world.annotate("api", "ticker.io/restart-on", "secrets")
    second = start(world, *WATCH)
    world.let_pass(1)
    assert second.stop() == 0
    world.api.delete(samples.path("Secret", world.ns, "ticker-key"))
    before = world.record("web")["digests"]
    start(world, *WATCH)
    wait_for(lambda: world.record("web")["digests"] != before)
    world.let_pass(1)
    assert (len(world.stamps("web")), world.stamps("api")) == (1, [])
    edit(world, "Secret", "db", pw="three")
    world.wait_outcome("api")


@pytest.mark.parametrize("how", ["no flag", "no right"])
def test_a_kind_that_is_not_watched_is_said_and_the_schedule_goes_on(world, how):
    world.configure(defaults={"restartOn": "secrets", "interval": "1s"})
    world.create("web", pod=DB)
    if how == "no flag":
        world.start()
    else:
        world.start(*WATCH, kubeconfig=Account(world, without={"secrets": ["list", "watch"]}).kubeconfig)
    assert world.wait_event("web", "ChangeNotWatched")["type"] == "Warning"
    world.wait_stamps("web", 2)
    result = world.cli("status")
    assert "on change (ChangeNotWatched)" in result.stdout
    assert "ticker does not watch secrets here" in result.stderr
    assert len(world.events("web", "ChangeNotWatched")) == 1
    assert how == "no right" or not [call for call in world.calls() if call["objectRef"]["resource"] == "secrets"]


def test_a_secrets_value_shows_nowhere(world):
    values = ["planted-one", "planted-two"]

    def apply(value):
        body = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "db"},
            "stringData": {"user": "ann", "pw": value},
        }
        world.kubectl("apply", "-f", "-", input=json.dumps(body))

    with webhook(lambda: 200) as (url, received):
        world.configure(defaults=FOLLOW, notifications=[{"url": url}])
        apply(values[0])
        controller = world.start(*WATCH, "--log-level=debug", kubeconfig=Account(world).kubeconfig)
        follow(world, "web", "api", pod=DB)
        assert world.record("web")["digests"] != world.record("api")["digests"]
        world.label("api", "ticker.io/suspend", "true")
        apply(values[1])
        world.wait_outcome("web")
        world.wait_event("web", "Restarted")
        wait_for(lambda: "Restarted" in str(received) and world.record("api").get("changes"))
    tenant = tenant_kubeconfig(world, world.ns, "view")
    named = [
        controller.output(),
        json.dumps(world.events()),
        controller.get("ui", "/api/status").text,
        world.get("api")["metadata"]["annotations"][STATE],
        str(received),
        world.cli("status").stdout,
        world.cli("explain", "api").stdout,
        world.cli("explain", "api", kubeconfig=tenant).stdout,
    ]
    assert ["secret/db" in text for text in named] == [True] * len(named)
    everything = "\n".join([*named, controller.get("metrics", "/metrics").text, str(world.writes())])
    key = world.get("ticker-key", kind="Secret")["data"]["key"]
    assert [
        text for text in (key, *values, *(base64.b64encode(v.encode()).decode() for v in values)) if text in everything
    ] == []


@pytest.mark.slow
def test_once_serves_a_change_and_gives_up_on_one_that_it_cannot_read(world, proxy):
    world.configure(defaults=FOLLOW)
    post(world, "ConfigMap", "app", level="info")
    world.create("a", "b", pod=APP)
    world.once(*WATCH)
    edit(world, "ConfigMap", "app", level="new")
    edited = time.time()
    with proxy.answer(lambda _, path: "configmaps" in path and path.count("app") == 1, 500, times=None):
        failed = world.once(*WATCH, f"--kubeconfig={proxy.kubeconfig}", expect=1)
    assert ("could not be read" in failed.stderr, world.stamps()) == (True, [])
    wait_for(lambda: time.time() > edited + 1.5)
    world.once(*WATCH)
    assert len(world.stamps()) == 2
