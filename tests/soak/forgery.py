"""Writes an audit log of things that never happened, in the forms that the soak's real one has."""

import base64
import copy
import json
from contextlib import contextmanager
from datetime import UTC, datetime
from random import Random

from soak.check.log import HOME, JOURNAL, version
from soak.check.settings import ENABLED
from soak.check.snapshot import REQUEST, STAMP, STATE
from soak.fleet import rfc3339
from soak.members import USED_KEY, cast, groups
from soak.roles import FLIPPED, FRAIL, FRAIL_NODES, LABELLED, ROLES
from soak.tenancy import flipper_spec
from ticker.sandbox import samples

OWNER = "sandbox-admin"
CONTROLLER_MANAGER = "system:kube-controller-manager"
REPLICA = "system:serviceaccount:ticker-system:ticker-a"
SECRET = "5ecre75ecre75ecre75ecre7"

_BEGINNING = 1_800_000_000
_STRATEGIES = {
    "deployments": {
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"}}
    },
    "statefulsets": {"updateStrategy": {"type": "RollingUpdate"}},
    "daemonsets": {"updateStrategy": {"type": "RollingUpdate"}},
}
_CONFIG = {
    "defaults": {"interval": "10m", "startingDeadline": "30s", "stableTime": "5s"},
    "rules": [{"match": {"labels": {"pace": "cron"}}, "cron": "* * * * *"}],
    "limits": {"rolloutTimeout": "15s"},
}


class Log:
    """The events, and the last version of each object, by its resource and name."""

    def __init__(self):
        self.events, self.objects, self.time, self._version = [], {}, float(_BEGINNING), 0

    def write(self, user, resource, name, patch, *, verb="patch", **options):
        old = self.objects.get((resource, name)) or {
            "metadata": {"name": name, "namespace": HOME, "uid": f"{name}-uid", "creationTimestamp": rfc3339(self.time)}
        }
        new = merged(old, patch)
        self._version += 1
        new["metadata"]["resourceVersion"] = str(self._version)
        if new.get("spec") != old.get("spec"):
            new["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1
        self.objects[resource, name] = new
        self.log(user, verb, resource, new, patch, **options)

    def log(self, user, verb, resource, body, request, *, response=None, subresource="", query="", agent=""):
        self.time += 0.001
        when = datetime.fromtimestamp(self.time, UTC).isoformat()
        target = {key: body["metadata"][key] for key in ("namespace", "name")}
        self.events.append(
            {
                "stage": "ResponseComplete",
                "verb": verb,
                "user": {"username": user},
                "userAgent": agent,
                "requestURI": f"/{resource}{query}",
                "objectRef": {"resource": resource, "subresource": subresource, **target},
                "responseStatus": {"code": 200},
                "requestObject": request,
                "responseObject": body if response is None else response,
                "requestReceivedTimestamp": when,
                "stageTimestamp": when,
            }
        )

    def note(self, what, **details):
        note = json.dumps({"what": what, "at": self.time, **details})
        self.write(OWNER, "configmaps", JOURNAL, {"metadata": {"namespace": "default"}, "data": {"note": note}})

    @contextmanager
    def unlogged(self):
        """What is written inside is stored, and missing from the log."""
        logged = len(self.events)
        yield
        del self.events[logged:]


class Forger(Log):
    """One of each role, an hour after its creation and ten seconds past a cron time: every interval is due."""

    def __init__(self):
        super().__init__()
        self.members = {member.name: member for member in cast(len(ROLES), Random(1))}
        self._pods = {name: [] for name in self.members}
        self.configure()
        self.label_namespace("true")
        self.flip()
        for number in range(FRAIL_NODES):
            self.write(OWNER, "nodes", f"node-{number}", {"metadata": {"labels": {samples.POOL: FRAIL}}})
        for first, *_ in groups(list(self.members.values())):
            if first.role.min_available:
                self.allow(first.name, int(first.role.name != "tight-budget"))
            if first.role.uses:
                self.edit_data(first.name, SECRET)
        for member in self.members.values():
            self._create(member)
        self.time = _BEGINNING + 3600.0
        self.wait(10)

    def names(self, role):
        return [name for name, member in self.members.items() if member.role.name == role]

    def get(self, name):
        return self.objects[self.resource(name), name]

    def resource(self, name):
        return f"{self.members[name].role.kind.lower()}s"

    def wait(self, seconds, *, holder=REPLICA, delay=0):
        """Let time pass, at the end of which `holder` has held the Lease for a while."""
        end = self.time + seconds
        while self.time < end - 8:
            self.time = min(self.time + 10, end - 8)
            spec = {"holderIdentity": holder, "leaseDurationSeconds": 60, "renewTime": exact(self.time - delay)}
            self.write(holder, "leases", "ticker", {"spec": spec})
        self.time = end

    # What owners do.

    def edit(self, name, patch, **options):
        self.write(OWNER, self.resource(name), name, patch, **options)

    def opt_out_all_but(self, names):
        for name in self.members.keys() - set(names):
            self.edit(name, {"metadata": {"labels": {ENABLED: "false"}}})

    def configure(self, text=None):
        self.write(OWNER, "configmaps", "ticker", {"data": {"config.yaml": text or json.dumps(_CONFIG)}})

    def request(self, name):
        self.edit(name, {"metadata": {"annotations": {REQUEST: rfc3339(self.time)}}})

    def deploy(self, name, image, **options):
        containers = self.members[name].containers(image)
        self.edit(name, {"spec": {"template": {"spec": {"containers": containers}}}}, **options)

    def label_namespace(self, value):
        self.write(OWNER, "namespaces", LABELLED, {"metadata": {"labels": {ENABLED: value}}})

    def flip(self, **spec):
        self.write(OWNER, "flippers", "flipped", {"metadata": {"namespace": FLIPPED}, "spec": flipper_spec(600) | spec})

    def edit_data(self, user, value, key=USED_KEY):
        member = self.members[user]
        data = {key: base64.b64encode(value.encode()).decode()}
        patch = {"metadata": {"namespace": member.namespace}, "data": data}
        self.write(OWNER, f"{member.role.uses.lower()}s", member.group, patch)

    # What ticker does.

    def record(self, name, also=None, *, manager="ticker", by_status=True, **fields):
        """A patch of ticker's, which sets these fields in its record."""
        metadata = self.get(name)["metadata"]
        fields |= {"ended": exact(self.time)} if fields.get("outcome", "rolling") != "rolling" else {}
        before = json.loads(metadata["annotations"].get(STATE, "{}"))
        record = json.dumps(merged(before, {"uid": metadata["uid"], "written": exact(self.time), **fields}))
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"], "annotations": {STATE: record}}}
        patch, query = merged(patch, also or {}), f"?fieldManager={manager}"
        subresource = "" if "spec" in patch or not by_status else "status"
        self.write(REPLICA, self.resource(name), name, patch, subresource=subresource, query=query)

    def restart(self, name, also=None, **options):
        stamp = {"spec": {"template": {"metadata": {"annotations": {STAMP: rfc3339(self.time)}}}}}
        self.record(name, merged(stamp, also or {}), outcome="rolling", restarted=exact(self.time), **options)

    def start_evicting(self, name):
        self.record(name, outcome="rolling", restarted=exact(self.time), method="evict")
        self.time += 1

    def evict(self, pod, *, conditional=True):
        body = self.objects["pods", pod]
        options = {"deleteOptions": {"preconditions": {"uid": body["metadata"]["uid"]}}} if conditional else {}
        self.log(REPLICA, "create", "pods", body, options, response={}, subresource="eviction")

    def announce(self, name, reason):
        event = {"reason": reason, "regarding": {"uid": self.get(name)["metadata"]["uid"]}}
        self.log(REPLICA, "create", "events", self.get(name), event, response={})

    def delete_revision(self, owner, image=None):
        """An empty ReplicaSet of `owner`'s, with another stamp and any other image, which ticker then deletes."""
        body = self.get(owner)
        template = merged(body["spec"]["template"], {"metadata": {"annotations": {STAMP: rfc3339(0)}}})
        if image:
            template["spec"]["containers"][0]["image"] = image
        metadata = {"uid": "forged", "ownerReferences": [{"uid": body["metadata"]["uid"], "controller": True}]}
        self.write(CONTROLLER_MANAGER, "replicasets", "forged", {"metadata": metadata, "spec": {"template": template}})
        revision = self.objects["replicasets", "forged"]
        conditions = {"preconditions": {"uid": "forged", "resourceVersion": str(version(revision))}}
        self.log(REPLICA, "delete", "replicasets", revision, conditions)

    def end_calm(self, governed=None):
        """With the Flipper's status, which is true unless `governed` is given."""
        labels = (self.get(name)["metadata"]["labels"] for name in self.members)
        true = sum(each.get("pace") == "flipped" and each.get(ENABLED) != "false" for each in labels)
        status = {"workloads": governed or true, "observedGeneration": 1}
        self.write(REPLICA, "flippers", "flipped", {"status": status}, subresource="status")
        self.note("calm over")

    def row(self, name, **fields):
        """Of a command's output."""
        member = self.members[name]
        return {"kind": member.role.kind, "namespace": member.namespace, "name": name, **fields}

    # What the control plane does.

    def settle(self, name, **status):
        body = self.get(name)
        wanted = body["spec"].get("replicas", 2)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas", "desiredNumberScheduled"), wanted)
        status = {**counts, "observedGeneration": body["metadata"]["generation"], "conditions": [], **status}
        self.write(CONTROLLER_MANAGER, self.resource(name), name, {"status": status}, subresource="status")

    def allow(self, name, disruptions):
        member = self.members[name]
        patch = merged(member.budget(), {"metadata": {"namespace": member.namespace}})
        status = {"status": {"disruptionsAllowed": disruptions}}
        self.write(CONTROLLER_MANAGER, "poddisruptionbudgets", member.group, patch | status)

    def pods(self, name):
        """Every one that it has had, oldest first."""
        return list(self._pods[name])

    def add_pod(self, name, *, ready=True):
        """Returns its name."""
        self._pods[name].append(pod := f"{name}-{len(self._pods[name])}")
        owner = {"uid": f"{name}-uid", "controller": True}
        metadata = {"namespace": self.members[name].namespace, "labels": {"app": name}, "ownerReferences": [owner]}
        self.write(CONTROLLER_MANAGER, "pods", pod, {"metadata": metadata}, verb="create")
        self.run_pod(pod, ready=ready)
        return pod

    def run_pod(self, pod, *, ready, restarts=0, crashed=False):
        state = {"waiting": {"reason": "CrashLoopBackOff"}} if crashed else {"running": {}}
        status = {
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"state": state, "restartCount": restarts}],
        }
        self.write(CONTROLLER_MANAGER, "pods", pod, {"status": status}, subresource="status")

    def delete_pod(self, pod, grace=0):
        metadata = {"deletionGracePeriodSeconds": grace, "deletionTimestamp": rfc3339(self.time + grace)}
        self.write(CONTROLLER_MANAGER, "pods", pod, {"metadata": metadata}, verb="delete")

    def roll_out(self, name):
        """New pods take the place of all the old."""
        for pod in self.pods(name):
            self.delete_pod(pod)
        for _ in range(self.members[name].role.replicas):
            self.add_pod(name)
        self.settle(name)

    def kill_apiserver(self):
        self.note("chaos", kind="restart_apiserver")

    def census(self, name):
        self.log(OWNER, "list", self.resource(name), self.get(name), None, response={"items": [self.get(name)]})
        self.note("census", began=_BEGINNING, pods=[])

    def _create(self, member):
        resource = self.resource(member.name)
        body = member.manifest(600)
        body["spec"] = merged({**_STRATEGIES[resource], "paused": member.role.paused}, body["spec"])
        self.write(OWNER, resource, member.name, body, verb="create")
        self.roll_out(member.name)


def exact(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")


def merged(old, patch):
    """As a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    new = copy.deepcopy(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        new[key] = merged(new.get(key), value)
    return {key: value for key, value in new.items() if value is not None}
