"""Every way in which a pod uses a ConfigMap or a Secret, and the forms of `restartOn`."""

import pytest

from tests.support.states import workload
from ticker.core.values.selections import parse_selection
from ticker.core.values.text import Invalid

ITEMS = [{"key": "a", "path": "conf/a.yaml"}, {"key": "b", "path": "b.yaml"}]


def volume(*sub_paths, **source):
    mounts = [{"name": "v", "subPath": path} for path in sub_paths]
    return {"volumes": [{"name": "v", **source}], "containers": [{"volumeMounts": mounts}]}


def variable(ref, key, **more):
    return {"valueFrom": {ref: {"name": "x", "key": key, **more}}}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ({"containers": [{"env": [{"value": "1"}, variable("secretKeyRef", "a")]}]}, [("secret/x", ("a",), ("a",))]),
        (
            {
                "initContainers": [
                    {"env": [variable("configMapKeyRef", "b"), variable("configMapKeyRef", "a", optional=True)]}
                ]
            },
            [("configmap/x", ("a", "b"), ("b",))],
        ),
        ({"containers": [{"envFrom": [{"secretRef": {"name": "x", "optional": True}}]}]}, [("secret/x", None, None)]),
        (
            {"containers": [{"env": [variable("secretKeyRef", "a")], "envFrom": [{"secretRef": {"name": "x"}}]}]},
            [("secret/x", None, ("a",))],
        ),
        (volume("", configMap={"name": "x"}), [("configmap/x", None, ())]),
        (volume(secret={"secretName": "x"}), [("secret/x", None, ())]),
        (volume("", secret={"secretName": "x", "items": ITEMS}), [("secret/x", ("a", "b"), ("a", "b"))]),
        (volume("./a", configMap={"name": "x"}), [("configmap/x", ("a",), ())]),
        (volume("a", "", configMap={"name": "x"}), [("configmap/x", None, ())]),
        (volume("..data/a", configMap={"name": "x"}), [("configmap/x", None, ())]),
        (volume("conf", configMap={"name": "x", "items": ITEMS}), [("configmap/x", ("a",), ("a", "b"))]),
        (
            volume(
                projected={
                    "sources": [
                        {"secret": {"name": "x", "items": ITEMS[:1]}},
                        {"configMap": {"name": "y"}},
                        {"downwardAPI": {}},
                    ]
                }
            ),
            [("secret/x", ("a",), ("a",)), ("configmap/y", None, ())],
        ),
        (volume(projected={"sources": None}), []),
        (volume(csi={"nodePublishSecretRef": {"name": "x"}}), [("secret/x", None, ())]),
        (volume(csi={"driver": "d"}), []),
        (volume(azureFile={"secretName": "x"}), [("secret/x", None, ())]),
        (volume(scaleIO={"secretRef": {"name": "x"}}), [("secret/x", None, ())]),
        ({"imagePullSecrets": [{"name": "x"}]}, []),
    ],
)
def test_what_a_pod_uses(kind, pod, expected):
    assert [(each.name, each.keys, each.needs) for each in workload(kind=kind, pod=pod).references] == expected


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("secrets, configmaps", ["configmaps", "secrets"]),
        (["Secret/DB", "cm/app-*"], ["configmap/app-*", "secret/db"]),
        ("secrets/db,\n  secret/db,", ["secret/db"]),
        ("secret/tls\u2013web configmap", ["configmaps", "secret/tls-web"]),
        ("none", []),
        ([], []),
    ],
)
def test_forms_that_are_read(typed, words):
    assert list(parse_selection(typed).words) == words


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("secrts", "did you mean secrets?"),
        ("db", "secret/NAME"),
        (True, "secret/NAME"),
        ("", "is empty"),
        ("secret/", "not a name"),
        ("secret/db-.*", "not a name or a glob"),
        ("secret/other/db", "only the workload's own"),
        ([{"secret": "db"}], "single value"),
        (",".join(["secret/name"] * 100), "longer than"),
    ],
)
def test_forms_that_are_refused(typed, message):
    with pytest.raises(Invalid, match=message):
        parse_selection(typed)
