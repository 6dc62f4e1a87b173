import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import psutil
import pytest

from harness.cluster import Cluster
from harness.waiting import wait_for
from ticker.sandbox import users
from ticker.sandbox.client import ApiError, Client
from ticker.sandbox.samples import path, workload

USERS_KUBECONFIG = "not: [a kubeconfig"
numbers = count()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".kube").mkdir()
    (home / ".kube/config").write_text(USERS_KUBECONFIG)
    return home


@pytest.fixture(scope="module")
def sandbox(home):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as short_lived:
            patch.setenv("KUBECONFIG", str(home / ".kube/config"))
            patch.setenv("ETCD_DATA_DIR", str(home / "etcd"))
            cluster = short_lived.submit(stack.enter_context, Cluster()).result()
        yield cluster
    assert not cluster.folder.exists()


@pytest.fixture
def space(sandbox):
    name = f"space-{next(numbers)}"
    sandbox.api.post("/api/v1/namespaces", {"metadata": {"name": name}})
    return name


def create(sandbox, space, name="app", kind="Deployment", **options):
    return sandbox.api.post(path(kind, space), workload(name, space, kind=kind, **options))


def pods(sandbox, space, app="app"):
    return sandbox.api.get(path("Pod", space), labelSelector=f"app={app}")["items"]


def ready(sandbox, space, app="app"):
    found = pods(sandbox, space, app)
    return [pod for pod in found if any(each["ready"] for each in pod["status"].get("containerStatuses", []))]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_restart_replaces_every_pod(sandbox, space, kind):
    def settled():
        sandbox.kubectl("-n", space, "rollout", "status", f"{kind}/app", "--timeout=60s")
        wait_for(lambda: len(pods(sandbox, space)) == len(ready(sandbox, space)) == 2)
        return {pod["metadata"]["uid"] for pod in pods(sandbox, space)}

    create(sandbox, space, kind=kind, replicas=2)
    before = settled()
    sandbox.kubectl("-n", space, "rollout", "restart", f"{kind}/app")
    assert not before & settled()
    sandbox.api.delete(path(kind, space, "app"))
    wait_for(lambda: not pods(sandbox, space), what="garbage collection")


def test_pods_are_ready_at_once_slowly_or_never(sandbox, space):
    create(sandbox, space, "never", ready="never")
    create(sandbox, space, "slow", ready="1.5")
    create(sandbox, space, "quick")
    wait_for(lambda: ready(sandbox, space, "quick"))
    [slow] = wait_for(lambda: ready(sandbox, space, "slow"))
    assert slow["status"]["startTime"] > slow["metadata"]["creationTimestamp"]
    assert pods(sandbox, space, "never")
    assert not ready(sandbox, space, "never")
    sandbox.pods.set_readiness(space, "0")
    wait_for(lambda: ready(sandbox, space, "never"))


def test_an_override_holds_one_namespace_until_it_is_cleared(sandbox, space):
    sandbox.pods.set_readiness(space, "never")
    create(sandbox, space)
    wait_for(lambda: pods(sandbox, space))
    create(sandbox, "default", space)
    wait_for(lambda: ready(sandbox, "default", space), what="a later pod elsewhere")
    assert not ready(sandbox, space)
    sandbox.pods.set_readiness(space, None)
    wait_for(lambda: ready(sandbox, space))


def test_a_budget_follows_readiness(sandbox, space):
    def allowed():
        return sandbox.api.get(path("PodDisruptionBudget", space, "app"))["status"]["disruptionsAllowed"]

    create(sandbox, space, replicas=2)
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "app"}}}
    sandbox.api.post(path("PodDisruptionBudget", space), {"metadata": {"name": "app"}, "spec": spec})
    wait_for(lambda: allowed() == 1)
    name = pods(sandbox, space)[0]["metadata"]["name"]
    sandbox.pods.make_unready(space, name)
    wait_for(lambda: allowed() == 0)
    sandbox.pods.make_ready(space, name)
    wait_for(lambda: allowed() == 1)


def test_the_audit_log_holds_writes_and_refusals(sandbox, space):
    def seen(user, resource, subresource=None):
        return [
            event
            for event in sandbox.audit()
            if event["user"]["username"] == user
            and (target := event.get("objectRef", {})).get("namespace") == space
            and (target["resource"], target.get("subresource")) == (resource, subresource)
        ]

    create(sandbox, space)
    sandbox.api.post(path("ServiceAccount", space), {"metadata": {"name": "nobody"}})
    token = sandbox.api.post(path("ServiceAccount", space, "nobody") + "/token", {"spec": {}})["status"]["token"]
    with pytest.raises(ApiError, match="forbidden") as refused:
        Client(sandbox.server, sandbox.ca_file, token).get(path("Deployment", space))
    assert refused.value.status == 403

    [refusal] = wait_for(lambda: seen(f"system:serviceaccount:{space}:nobody", "deployments"))
    assert refusal["responseStatus"]["code"] == 403
    [creation] = seen(users.ADMIN, "deployments")
    assert creation["requestObject"]["spec"]
    assert creation["responseObject"]["metadata"]["uid"]
    wait_for(lambda: seen(users.CONTROLLER_MANAGER, "deployments", "status"))
    assert not seen(users.CONTROLLER_MANAGER, "replicasets")
    wait_for(lambda: ready(sandbox, space))
    assert users.SCHEDULER not in {event["user"]["username"] for event in sandbox.audit()}
    assert token not in json.dumps(sandbox.audit())


def test_it_listens_on_loopback_only(sandbox):
    programs = [child for child in psutil.Process().children() if runs_in(child, sandbox.folder)]
    assert len(programs) == 4
    listeners = [each for program in programs for each in program.net_connections() if not each.raddr]
    assert {each.laddr.ip for each in listeners} == {"127.0.0.1"}


def runs_in(process, folder):
    return process.as_dict(["cwd"])["cwd"] == str(folder.resolve())


def test_the_users_settings_are_neither_read_nor_written(sandbox, home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("KUBECONFIG", str(home / ".kube/config"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(home / "absent"))
    monkeypatch.setenv("HTTPS_PROXY", sandbox.server)
    sandbox.api.close()
    assert sandbox.api.get("/version")["major"] == "1"
    assert "default" in sandbox.kubectl("get", "namespaces").stdout
    assert sorted(each.name for each in home.rglob("*")) == [".kube", "config"]
    assert (home / ".kube/config").read_text() == USERS_KUBECONFIG


def test_a_watch_needs_no_version(sandbox, space):
    sandbox.api.post(path("Secret", space), {"metadata": {"name": "quiet"}})
    sandbox.api.post(path("ConfigMap", space), {"metadata": {"name": "later"}})
    assert next(sandbox.api.watch(path("Secret", space)))["type"] == "ADDED"


def test_compacting_expires_versions_and_rollouts_carry_on(sandbox, space):
    version = sandbox.api.get(path("Deployment", space))["metadata"]["resourceVersion"]
    sandbox.compact()
    create(sandbox, space)
    wait_for(lambda: ready(sandbox, space))
    with pytest.raises(ApiError) as expired:
        next(sandbox.api.watch(path("Deployment", space), resourceVersion=version))
    assert expired.value.status == 410
