import copy

import msgspec
import pytest

from tests.support.states import workload
from ticker.core.objects import api_types
from ticker.core.objects.revisions import redundant

STAMP = "kubectl.kubernetes.io/restartedAt"
SUBJECT = workload(revision=9, stamp="new")


def replica_set(number, stamp):
    return {
        "metadata": {
            "name": f"rs{number}",
            "generation": 2,
            "annotations": {"deployment.kubernetes.io/revision": str(number)},
            "ownerReferences": [{"uid": SUBJECT.uid, "controller": True}],
        },
        "spec": {
            "replicas": 0,
            "template": {
                "metadata": {"labels": {"app": "web", "pod-template-hash": str(number)}}
                | ({"annotations": {STAMP: stamp}} if stamp else {}),
                "spec": {"containers": [{"image": "app:1", "env": [{"name": "A"}, {"name": "B"}]}]},
            },
        },
        "status": {"observedGeneration": 2},
    }


def doomed(*bodies, subject=SUBJECT, in_use=()):
    return [r.metadata.name for r in redundant(subject, msgspec.convert(bodies, list[api_types.Revision]), in_use)[0]]


def test_empty_revisions_that_differ_only_by_the_stamp_go():
    assert doomed(replica_set(7, None), replica_set(8, "old"), replica_set(9, "new")) == ["rs7", "rs8"]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("spec replicas", 1),
        ("status replicas", 1),
        ("status observedGeneration", 1),
        ("metadata ownerReferences", []),
        ("metadata ownerReferences", [{"uid": "another", "controller": True}]),
        ("metadata ownerReferences", [{"uid": SUBJECT.uid}]),
        ("spec template metadata annotations checksum", "x"),
        ("spec template metadata labels version", "2"),
        ("spec template spec containers", [{"image": "app:2", "env": [{"name": "A"}, {"name": "B"}]}]),
        ("spec template spec containers", [{"image": "app:1", "env": [{"name": "B"}, {"name": "A"}]}]),
        ("spec template spec aFieldFromAFutureVersion", False),
        ("spec template metadata finalizers", ["x"]),
    ],
)
def test_any_other_difference_keeps_a_revision(path, value):
    old = holder = copy.deepcopy(replica_set(8, "old"))
    *parents, last = path.split()
    for key in parents:
        holder = holder[key]
    holder[last] = value
    assert doomed(old, replica_set(9, "new")) == []


def test_nothing_goes_if_the_list_and_the_workload_disagree_on_the_current_revision():
    assert doomed(replica_set(7, None), replica_set(8, "old")) == []
    assert doomed(replica_set(8, "old"), replica_set(9, "new"), replica_set(10, "new")) == []
    assert doomed(replica_set(8, "old"), replica_set(9, "another")) == []


@pytest.mark.parametrize(("in_use", "expected"), [((), ["rs8"]), (["rs8"], []), (["hash8"], [])])
def test_a_controller_revision_with_pods_stays(in_use, expected):
    bodies = [
        {
            "metadata": body["metadata"] | {"labels": {"controller-revision-hash": f"hash{number}"}},
            "revision": number,
            "data": {"spec": {"template": body["spec"]["template"] | {"metadata": {"annotations": {STAMP: stamp}}}}},
        }
        for number, stamp in ((8, "old"), (9, "new"))
        for body in [replica_set(number, stamp)]
    ]
    assert doomed(*bodies, subject=workload(kind="sts", stamp="new"), in_use=in_use) == expected
