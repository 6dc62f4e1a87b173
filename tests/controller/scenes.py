"""Shapes of workloads, and steps, that the tests of crowded clusters and of eviction share."""

from harness.waiting import wait_for
from ticker.sandbox import samples

POLL = {"poll": "300ms"}
ONE_DOWN = {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}}


def container(**fields):
    return {"containers": [{"name": "app", "image": "app:1", **fields}]}


def apart(app, **more):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}, **more}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def on_claim(name):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


PORT = container(ports=[{"containerPort": 80, "hostPort": 8080}])


def start(world, *args, **options):
    return world.start("--kind=deploy", "--kind=sts", "--kind=ds", *args, **options)


def ask(world, *targets, kind="Deployment"):
    world.wait_known(*targets, kind=kind)
    return world.cli("restart", *(f"{kind}/{name}" for name in targets))


def held(world, name, reason, kind="Deployment"):
    """The message, on which the Event and the commands agree. The Event can be there before the record is."""
    message = world.wait_event(name, reason)["message"]

    def agrees():
        (row,) = world.json("status", f"{kind}/{name}")
        return (row["reason"], row["message"]) == (reason, message)

    wait_for(agrees, what=f"status to say {reason}: {message}")
    assert world.stamps(name) == []
    return message


def set_quota(corner, hard):
    path = samples.path("ResourceQuota", corner.ns)
    if corner.api.get(path)["items"]:
        corner.api.patch(f"{path}/team", {"spec": {"hard": hard}})
    else:
        corner.post("ResourceQuota", "team", {"hard": hard})
    wait_for(lambda: (status := corner.api.get(f"{path}/team")["status"]).get("hard") == hard and status.get("used"))


def guard(corner, selector, **rule):
    corner.post("PodDisruptionBudget", "guard", {"selector": selector, **rule})
    path = samples.path("PodDisruptionBudget", corner.ns, "guard")
    wait_for(lambda: corner.api.get(path)["status"].get("expectedPods"))
    return lambda: corner.api.get(path)["status"]
