"""Whatever one tenant writes on its own objects, the others' restarts go on."""

from harness.waiting import wait_for
from harness.webhook import ValidatingWebhook
from tests.support.crds import install_flippers
from ticker.sandbox import samples


def test_odd_objects_stop_nobody_else(own_world):
    world, tenant = own_world, own_world.add_namespace()
    world.configure(defaults={"interval": "1s"})
    install_flippers(world.cluster)
    world.create("web")
    world.create("history", "status", namespace=tenant)
    world.deploy("history", "app:2", namespace=tenant)
    sets = world.api.get(samples.path("ReplicaSet", tenant), labelSelector="app=history")["items"]
    old = next(body["metadata"]["name"] for body in sets if not body["spec"]["replicas"])
    world.annotate(old, "deployment.kubernetes.io/revision", "9" * 5000, namespace=tenant, kind="ReplicaSet")
    first = world.start()
    world.wait_stamps("history", 2)

    template = samples.workload("year", tenant)["spec"]["template"]
    template["metadata"]["creationTimestamp"] = "0000-01-01T00:00:00Z"
    world.create("year", namespace=tenant, template=template, wait=False)
    world.create(
        "surge",
        namespace=tenant,
        strategy={"rollingUpdate": {"maxSurge": "9" * 400 + "%", "maxUnavailable": 0}},
        wait=False,
    )
    world.create("noisy", namespace=tenant, settings={f"time{'-' * (n % 50)}zone{n}": "x" for n in range(3000)})
    condition = {"type": "Other", "status": "True", "lastUpdateTime": "0000-01-01T00:00:00Z"}
    world.api.patch(samples.path("Deployment", tenant, "status") + "/status", {"status": {"conditions": [condition]}})
    specs = {
        "deep": '{"interval": ' + "[" * 3000 + "]" * 3000 + "}",
        "wide": '{"match": {"names": ["a*"' + ', "b*"' * 20000 + "]}}",
    }
    for name, spec in specs.items():
        flipper = '{"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", '
        flipper += f'"metadata": {{"name": "{name}"}}, "spec": {spec}}}'
        world.kubectl("create", "--raw", f"/apis/ticker.io/v1alpha1/namespaces/{tenant}/flippers", "-f-", input=flipper)

    wait_for(
        lambda: "larger than 4096 bytes" in first.output() and "more than 30 ticker.io/ annotations" in first.output()
    )
    before = len(first.logs("Restarted", "web"))
    wait_for(lambda: len(first.logs("Restarted", "web")) >= before + 2)
    assert first.stop() == 0
    second = world.start()
    wait_for(lambda: second.logs("Restarted", "web"))
    assert "cannot read it" in second.output()
    assert "Lost the watch" not in first.output() + second.output()


def test_a_webhooks_429_is_its_own_namespaces_problem(world):
    world.configure(defaults={"interval": "1s"})
    world.create("web")
    with ValidatingWebhook(world.cluster, world.ns) as webhook:
        webhook.refuse("slow down", code=429)
        world.start()
        assert "slow down" in world.wait_event("web", "WriteFailed")["message"]
