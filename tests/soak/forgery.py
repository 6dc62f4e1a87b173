"""Continues a real audit log with writes that never happened, in the forms that the real ones have."""

import copy
import json
from contextlib import contextmanager
from datetime import UTC, datetime

from soak.check.log import HOME, JOURNAL, instant, version
from soak.check.snapshot import REQUEST, STAMP, STATE, WORKLOADS
from soak.fleet import rfc3339

OWNER = "sandbox-admin"
CONTROLLER_MANAGER = "system:kube-controller-manager"
REPLICA = "system:serviceaccount:ticker-system:ticker-a"


class Ending:
    """A log, with the last version of each object in it."""

    def __init__(self, events):
        self.events, self.objects = events, {}
        for event in events:
            body = event.get("responseObject") or {}
            if event["verb"] != "list" and event["responseStatus"]["code"] < 300 and "uid" in body.get("metadata", {}):
                key = (event["objectRef"]["resource"], body["metadata"]["name"])
                self.objects[key] = max(self.objects.get(key, body), body, key=version)


class Forger:
    """It begins an hour after the log: every interval is due, and every rollout has ended."""

    def __init__(self, ending):
        self.events, self._objects = list(ending.events), dict(ending.objects)
        self._version = max(map(version, self._objects.values())) + 1_000_000
        self.time = instant(self.events[-1]["stageTimestamp"])
        # The run's last undos can bring back old schedules, and a request that ticker ignored is still open.
        for role, interval in (("plain", None), ("cron", None), ("on-request", "never")):
            for name in self.names(role):
                annotations = {"ticker.io/interval": interval, "ticker.io/cron": None, REQUEST: None}
                self.edit(name, {"metadata": {"annotations": annotations}})
        self.time = self.time // 60 * 60 + 3600
        for resource, name in ending.objects:
            if resource in WORKLOADS:
                self.settle(name, resource)
        self.wait(10)

    def names(self, role):
        return sorted(
            name for resource, name in self._objects if resource in WORKLOADS and name.rpartition("-")[0] == role
        )

    def get(self, name, resource="deployments"):
        return self._objects[resource, name]

    def wait(self, seconds, *, holder=REPLICA):
        """Let time pass, at the end of which `holder` has held the Lease for a while."""
        self.time += seconds - 8
        self.write(holder, "leases", "ticker", {"spec": {"holderIdentity": holder, "leaseDurationSeconds": 15}})
        self.time += 8

    def write(self, user, resource, name, patch, *, subresource="", query="", agent=""):
        old = self._objects.get((resource, name), {"metadata": {"name": name, "namespace": HOME}})
        new = _merged(old, patch)
        self._version += 1
        new["metadata"]["resourceVersion"] = str(self._version)
        if new.get("spec") != old.get("spec"):
            new["metadata"]["generation"] = old["metadata"].get("generation", 0) + 1
        self._objects[resource, name] = new
        self._log(user, "patch", resource, new, patch, subresource=subresource, query=query, agent=agent)

    def edit(self, name, patch, **options):
        self.write(OWNER, "deployments", name, patch, **options)

    def opt_out_all_but(self, names):
        for resource, name in list(self._objects):
            if resource in WORKLOADS and name not in names:
                self.write(OWNER, resource, name, {"metadata": {"labels": {"ticker.io/enabled": None}}})

    def configure(self, text):
        self.write(OWNER, "configmaps", "ticker", {"data": {"config.yaml": text}})

    def request(self, name):
        self.edit(name, {"metadata": {"annotations": {REQUEST: rfc3339(self.time)}}})

    def deploy(self, name, image, **options):
        self.edit(name, {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}}}, **options)

    def record(self, name, also=None, *, manager="ticker", by_status=True, **fields):
        """A patch of ticker's, with these fields in its record."""
        record = json.dumps({"written": rfc3339(self.time), **fields})
        patch = {"metadata": {"resourceVersion": str(version(self.get(name))), "annotations": {STATE: record}}}
        patch, query = _merged(patch, also or {}), f"?fieldManager={manager}"
        subresource = "" if "spec" in patch or not by_status else "status"
        self.write(REPLICA, "deployments", name, patch, subresource=subresource, query=query)

    def restart(self, name, also=None, **options):
        stamp = {"spec": {"template": {"metadata": {"annotations": {STAMP: rfc3339(self.time)}}}}}
        self.record(name, {**stamp, **(also or {})}, outcome="rolling", **options)

    def settle(self, name, resource="deployments", **status):
        body = self.get(name, resource)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), body["spec"].get("replicas", 2))
        status = {**counts, "observedGeneration": body["metadata"]["generation"], "conditions": [], **status}
        self.write(CONTROLLER_MANAGER, resource, name, {"status": status}, subresource="status")

    def delete_revision(self, owner, image=None):
        """An empty ReplicaSet of `owner`'s, with another stamp and any other image, which ticker then deletes."""
        body = self.get(owner)
        template = _merged(body["spec"]["template"], {"metadata": {"annotations": {STAMP: rfc3339(0)}}})
        if image:
            template["spec"]["containers"][0]["image"] = image
        metadata = {"uid": "forged", "ownerReferences": [{"uid": body["metadata"]["uid"], "controller": True}]}
        self.write(CONTROLLER_MANAGER, "replicasets", "forged", {"metadata": metadata, "spec": {"template": template}})
        conditions = {"preconditions": {"uid": "forged", "resourceVersion": str(self._version)}}
        self._log(REPLICA, "delete", "replicasets", self.get("forged", "replicasets"), conditions)

    @contextmanager
    def unlogged(self):
        """What is written inside is stored, and missing from the log."""
        logged = len(self.events)
        yield
        del self.events[logged:]

    def kill_apiserver(self):
        self.note("chaos", kind="restart_apiserver")

    def census(self, name):
        self._log(OWNER, "list", "deployments", self.get(name), None)
        self.events[-1]["responseObject"] = {"items": [self.get(name)]}
        self.note("census")

    def note(self, what, **details):
        note = json.dumps({"what": what, "at": self.time, **details})
        self.write(OWNER, "configmaps", JOURNAL, {"data": {"note": note}})

    def _log(self, user, verb, resource, body, request, *, subresource="", query="", agent=""):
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
                "responseObject": body,
                "requestReceivedTimestamp": when,
                "stageTimestamp": when,
            }
        )


def _merged(old, patch):
    """As a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    new = copy.deepcopy(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        new[key] = _merged(new.get(key), value)
    return {key: value for key, value in new.items() if value is not None}
