"""Pods that load ConfigMaps and Secrets as they start, and do as the values say."""

from tests.sandbox.corner import condition, is_ready, name_of
from ticker.sandbox import samples
from ticker.sandbox.pod_settings import CRASH, UNREADY, crash_after

ALL_OF_APP = {"envFrom": [{"configMapRef": {"name": "app"}}]}
PASSWORD = {"env": [{"name": "PW", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}}]}


def post(world, kind, name, immutable=False, **data):
    body = {"metadata": {"name": name}, "immutable": immutable, "stringData" if kind == "Secret" else "data": data}
    world.api.post(samples.path(kind, world.ns), body)


def create(world, container, volumes=(), name="app", **options):
    pod = {"containers": [{"name": "app", "image": "app:1", **container}], "volumes": list(volumes)}
    world.create(name, pod=pod, loads=True, wait=False, **options)


def shown(pod):
    return next(iter(pod["status"].get("containerStatuses", [])), {"state": {}, "restartCount": 0})


def waiting(pod):
    return shown(pod)["state"].get("waiting", {})


def test_only_the_keys_in_use_are_loaded_and_the_audit_log_shows_no_read(world, corner):
    post(world, "ConfigMap", "app", level="info")
    post(world, "ConfigMap", "files", a="1", unused=CRASH)
    post(world, "Secret", "db", pw="one", unused=CRASH)
    post(world, "Secret", "tls", crt="2")
    volumes = [
        {
            "name": "files",
            "projected": {"sources": [{"configMap": {"name": "files", "items": [{"key": "a", "path": "a"}]}}]},
        },
        {"name": "tls", "secret": {"secretName": "tls"}},
        {"name": "optional", "secret": {"secretName": "absent", "optional": True}},
        {"name": "unmounted", "secret": {"secretName": "absent"}},
    ]
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("files", "tls", "optional")]
    create(world, {**ALL_OF_APP, **PASSWORD, "volumeMounts": mounts}, volumes)
    [pod] = corner.wait_pods(is_ready)
    assert world.cluster.pods.loaded(pod) == {
        "configmap/app/level": "info",
        "configmap/files/a": "1",
        "secret/db/pw": "one",
        "secret/tls/crt": "2",
    }
    reads = [event.get("objectRef", {}) for event in world.cluster.audit() if event["verb"] == "get"]
    assert not {"configmaps", "secrets"} & {read["resource"] for read in reads if read.get("namespace") == world.ns}


def test_a_crashing_pod_takes_up_mended_data_and_an_unready_one_does_not(world, corner):
    post(world, "ConfigMap", "app", level=UNREADY)
    post(world, "Secret", "db", pw=CRASH)
    create(world, ALL_OF_APP, name="unready")
    create(world, PASSWORD)
    corner.wait_pods(lambda pod: "running" in shown(pod)["state"], app="unready")
    [pod] = corner.wait_pods(waiting)
    assert (waiting(pod)["reason"], is_ready(pod)) == ("CrashLoopBackOff", False)

    world.patch("app", {"data": {"level": "good"}}, kind="ConfigMap")
    world.patch("db", {"stringData": {"pw": "good"}}, kind="Secret")
    [pod] = corner.wait_pods(is_ready)
    assert world.cluster.pods.loaded(pod) == {"secret/db/pw": "good"}
    [unready] = corner.pods(app="unready")
    assert (is_ready(unready), world.cluster.pods.loaded(unready)) == (False, {"configmap/app/level": UNREADY})


def test_a_late_crash_comes_again_and_again_and_shows_between_two(world, corner):
    post(world, "ConfigMap", "app", level=crash_after(1))
    create(world, ALL_OF_APP)
    [pod] = corner.wait_pods(lambda pod: waiting(pod) and shown(pod)["restartCount"])
    assert not is_ready(pod)
    world.patch("app", {"data": {"level": "good"}}, kind="ConfigMap")
    [pod] = corner.wait_pods(lambda pod: is_ready(pod) and shown(pod)["restartCount"] >= 2)
    crash = shown(pod)["lastState"]["terminated"]
    assert crash["startedAt"] < crash["finishedAt"] < shown(pod)["state"]["running"]["startedAt"]
    assert condition(pod, "Ready")["lastTransitionTime"] > crash["finishedAt"]

    world.cluster.pods.make_unready(world.ns, name_of(pod))
    assert shown(corner.pods()[0])["lastState"]["terminated"] == crash


def test_a_pod_waits_for_a_missing_object_and_key(world, corner):
    create(world, PASSWORD)
    [pod] = corner.wait_pods(waiting)
    assert pod["status"]["phase"] == "Pending"
    assert waiting(pod) == {"reason": "CreateContainerConfigError", "message": 'secret "db" not found'}
    post(world, "Secret", "db", user="ann")
    corner.wait_pods(lambda pod: "couldn't find key pw" in waiting(pod)["message"])
    world.patch("db", {"stringData": {"pw": "one"}}, kind="Secret")
    corner.wait_pods(is_ready)


def test_an_immutable_object_stays_cached_while_a_pod_on_the_node_uses_it(world, corner):
    corner.add_nodes(1)
    post(world, "Secret", "db", immutable=True, pw="one")
    create(world, PASSWORD, name="first", pool=world.ns)
    corner.wait_pods(is_ready, app="first")
    world.api.delete(samples.path("Secret", world.ns, "db"))
    post(world, "Secret", "db", immutable=True, pw="two")
    create(world, PASSWORD, name="beside", pool=world.ns)
    create(world, PASSWORD, name="elsewhere")
    for name, value in (("beside", "one"), ("elsewhere", "two")):
        [pod] = corner.wait_pods(is_ready, app=name)
        assert world.cluster.pods.loaded(pod) == {"secret/db/pw": value}
