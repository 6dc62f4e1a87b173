"""What a pod costs, which nodes take it, and what old and failing pods show."""

from decimal import Decimal

import msgspec
import pytest

from tests.support.states import NOON, at, quota
from ticker.core.objects import nodes, pods
from ticker.core.objects.pod_types import Other, Pod
from ticker.core.objects.quotas import ANY_POD, Quotas, cost_of, quantity
from ticker.core.values.durations import NEVER


def pod(status=None, metadata=None, **spec):
    return msgspec.convert({"metadata": {"name": "p", **(metadata or {})}, "spec": spec, "status": status or {}}, Pod)


def asks(cpu, **more):
    return {"resources": {"requests": {"cpu": cpu}}, **more}


@pytest.mark.parametrize(
    ("text", "value"),
    [("100m", "0.1"), ("1.5", "1.5"), ("1Ki", "1024"), ("2G", "2e9"), ("1e3", "1000"), ("1E", "1e18"), ("5n", "5e-9")],
)
def test_quantities(text, value):
    assert quantity(text) == Decimal(value)


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        ({"containers": [asks("100m"), asks("200m")]}, "0.3"),
        ({"containers": [asks("100m")], "initContainers": [asks("1"), asks("500m")]}, "1"),
        ({"containers": [asks("1")], "initContainers": [asks("250m", restartPolicy="Always")]}, "1.25"),
        ({"containers": [asks("1")], "initContainers": [asks("1", restartPolicy="Always"), asks("2")]}, "3"),
        ({"containers": [asks("1")], "overhead": {"cpu": "250m"}}, "1.25"),
        ({"containers": [asks("1")], **asks("4")}, "4"),
    ],
)
def test_what_a_pod_requests(spec, cpu):
    assert cost_of(pod(**spec)).amounts["requests.cpu"] == Decimal(cpu)


def by_class(operator, *values):
    return {
        "scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": values}]}
    }


@pytest.mark.parametrize(
    ("hard", "used", "spec", "extra", "refused"),
    [
        ({"pods": "3"}, "3", {}, 1, True),
        ({"pods": "3"}, "2", {}, 1, False),
        ({"pods": "3"}, "3", {}, 0, False),
        ({"pods": "3"}, "4", {}, 0, True),
        ({"count/pods": "3"}, "3", {}, 1, True),
        ({"cpu": "1"}, "500m", {}, 1, False),
        ({"cpu": "1"}, "501m", {}, 1, True),
        ({"requests.cpu": "1"}, "600m", {}, 1, True),
        ({"limits.memory": "1Gi"}, "1Gi", {}, 1, False),
        ({"requests.storage": "1Gi"}, "2Gi", {}, 1, False),
        ({"services": "1"}, "1", {}, 1, False),
        ({"count/replicasets.apps": "2"}, "2", {}, 0, True),
        ({"pods": "0"}, "0", {"scopes": ["BestEffort"]}, 1, False),
        ({"pods": "0"}, "0", {"scopes": ["Terminating"]}, 1, False),
        ({"pods": "1"}, "1", {"scopes": ["NotTerminating", "NotBestEffort"]}, 1, True),
        ({"pods": "1"}, "1", by_class("In", "high"), 1, True),
        ({"pods": "1"}, "1", by_class("NotIn", "high"), 1, False),
    ],
)
def test_whether_a_quota_has_room(hard, used, spec, extra, refused):
    quotas = Quotas()
    quotas.put("team", quota(hard, dict.fromkeys(hard, used), **spec))
    cost = cost_of(pod({"qosClass": "Burstable"}, containers=[asks("500m")], priorityClassName="high"))
    assert any(each.refusal(cost, extra, 1) for each in quotas.of("shop")) == refused
    assert not spec or not any(each.refusal(ANY_POD, extra, 1) for each in quotas.of("shop"))


def wants(operator, *values, key="size", of="matchExpressions"):
    terms = [{of: [{"key": key, "operator": operator, "values": values}]}]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


GPU = {"taints": [{"key": "gpu", "value": "a", "effect": "NoSchedule"}]}


@pytest.mark.parametrize(
    ("node", "spec", "takes"),
    [
        ({}, {}, True),
        ({"unschedulable": True}, {}, False),
        ({"ready": "Unknown"}, {}, False),
        ({}, {"nodeSelector": {"size": "8"}}, True),
        ({}, {"nodeSelector": {"size": "9"}}, False),
        ({}, wants("Gt", "7"), True),
        ({}, wants("Lt", "7"), False),
        ({}, wants("NotIn", "8"), False),
        ({}, wants("In", "n", key="metadata.name", of="matchFields"), True),
        (GPU, {}, False),
        (GPU, {"tolerations": [{"key": "gpu", "value": "a"}]}, True),
        (GPU, {"tolerations": [{"key": "gpu", "value": "b"}]}, False),
        (GPU, {"tolerations": [{"operator": "Exists"}]}, True),
        (GPU, {"tolerations": [{"operator": "Exists", "effect": "NoExecute"}]}, False),
        ({"taints": [{"key": "x", "effect": "PreferNoSchedule"}]}, {}, True),
    ],
)
def test_which_nodes_take_a_pod(node, spec, takes):
    status = {"conditions": [{"type": "Ready", "status": node.get("ready", "True")}]}
    body = {"metadata": {"name": "n", "labels": {"size": "8"}}, "spec": node, "status": status}
    assert nodes.accepts(msgspec.convert(body, Other), pod(**spec)) == takes


def of(revision, ends=None):
    ending = {"deletionTimestamp": f"2027-01-04T{ends}Z"} if ends else {}
    return pod(metadata={"labels": {"pod-template-hash": revision}, **ending}).metadata


def test_when_old_pods_end():
    assert pods.old_pods_end([of("new"), of("new", "12:09:00")]) == 0
    assert pods.old_pods_end([of("new"), of("old", "12:00:00"), of("old", "12:01:00")]) == at("2027-01-04T12:01:01")
    assert pods.old_pods_end([of("old", "12:00:00")]) == NOON + 1
    assert pods.old_pods_end([of("new"), of("old")]) == NEVER
    assert pods.old_pods_end([of("new"), of("new"), of("old")], strays=1) == 0


def test_a_failures_cause_quotes_no_message_of_the_kubelets():
    waiting = {"reason": "ErrImagePull", "message": "GET https://user:SECRET@registry/v2 failed"}
    text = pods.trouble([pod({"containerStatuses": [{"name": "app", "state": {"waiting": waiting}}]})])
    assert text == "The container app of the pod p cannot get its image (ErrImagePull)."
