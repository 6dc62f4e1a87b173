"""What the chart renders, with no cluster."""

import itertools
import re

import pytest
import yaml

from tests.install.shipped import config_text, container, pod, rendered
from ticker import __version__
from tools.manifests import CHART, MANIFESTS, HelmError, helm, render, template

DOCS = MANIFESTS.parent / "docs"
ALL_KINDS = ["deployments", "statefulsets", "daemonsets", "widgets.example.test"]


def test_install_yaml_is_current():
    for path, content in render().items():
        assert path.read_text() == content, "run `make generate`"


def test_the_chart_passes_lint():
    helm("lint", "--strict", str(CHART))


def test_every_version_is_the_packages():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    (image,) = yaml.safe_load((MANIFESTS / "kustomization.yaml").read_text())["images"]
    assert chart["version"] == chart["appVersion"] == image["newTag"] == __version__


def test_defaults():
    objects = rendered()
    assert objects["Deployment/ticker"]["spec"]["replicas"] == 2
    assert container(objects)["image"] == f"registry.invalid/ticker:{__version__}"
    assert container(objects)["args"] == [
        "run",
        "--controller-namespace=ticker-system",
        "--configmap=ticker-system/ticker",
        "--log-format=json",
        "--kind=deployments",
    ]
    assert yaml.safe_load(config_text(objects)) == {"defaults": {"interval": "24h"}}
    assert not {"Namespace/ticker-system", "PodMonitor/ticker", "PrometheusRule/ticker"} & set(objects)


def test_the_crd_is_the_generated_one():
    source = yaml.safe_load((CHART / "files/flipper-crd.yaml").read_text())
    assert rendered()["CustomResourceDefinition/flippers.ticker.io"]["spec"] == source["spec"]


@pytest.mark.parametrize("namespaces", [[], ["shop"]])
def test_every_rbac_rule_says_why_and_has_no_wildcard(namespaces):
    text = template({"kinds": ALL_KINDS, "namespaces": namespaces})
    rules = [rule for item in yaml.safe_load_all(text) for rule in item.get("rules", [])]
    lines = itertools.pairwise(line.strip() for line in text.splitlines())
    comments = [above for above, line in lines if line.startswith("- apiGroups:") and above.startswith("# ")]
    assert len(comments) == len(rules) > 0
    assert "*" not in str(rules)


def test_a_config_replaces_the_default_whole_and_rolls_no_pod():
    config = {"defaults": {"cron": "@daily", "windows": ["22:00-04:00"]}, "limits": {"writesPerSecond": 1000000}}
    objects = rendered({"config": config})
    assert yaml.safe_load(config_text(objects)) == config
    assert pod(objects) == pod(rendered())


@pytest.mark.parametrize("text", ["# Why.\ndefaults:\n\n  cron: '{{ x }}'\n", "  # Indented.\n---\nrules: []\n"])
def test_a_config_given_as_text_arrives_unchanged(text):
    assert config_text(rendered({"config": text})) == text


def test_each_shard_has_its_own_deployment_budget_and_lease():
    objects = rendered({"shards": ["eu", "us"]})
    names = ["ticker", "ticker-eu", "ticker-us"]
    assert container(objects, "ticker-eu")["args"] == [*container(objects)["args"], "--shard-id=eu"]
    assert names in [rule.get("resourceNames") for rule in objects["Role/ticker"]["rules"]]
    for kind, name in itertools.product(["Deployment", "PodDisruptionBudget"], names):
        selector = objects[f"{kind}/{name}"]["spec"]["selector"]["matchLabels"]
        selected = [other for other in names if selector.items() <= pod(objects, other)["metadata"]["labels"].items()]
        assert selected == [name]


def test_a_role_only_install_has_no_cluster_scoped_object():
    objects = rendered({"namespaces": ["shop", "ticker-system"], "crd": {"install": False}})
    assert {item["metadata"].get("namespace") for item in objects.values()} == {"shop", "ticker-system"}
    assert {"--namespace=shop", "--namespace=ticker-system"} <= set(container(objects)["args"])


def test_names_that_look_like_numbers_stay_strings():
    objects = rendered({"namespaces": ["123"]}, namespace="456")
    assert {item["metadata"].get("namespace") for item in objects.values()} == {"123", "456", None}


def test_pod_values_reach_the_pod():
    of_container = {"env": [{"name": "URL", "value": "x"}], "envFrom": [{"secretRef": {"name": "hooks"}}]}
    of_pod = {
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"podAntiAffinity": {}},
        "priorityClassName": "high",
    }
    digest = "sha256:" + "a" * 64
    objects = rendered(
        {
            **of_container,
            **of_pod,
            "image": {"repository": "registry.example:5000/ops/ticker", "digest": digest, "pullSecrets": ["pull"]},
            "extraArgs": ["--workers", "8"],
            "resources": {"limits": {"memory": "1Gi"}},
            "podLabels": {"team": "ops", "app.kubernetes.io/name": "would-break-the-selector"},
            "podAnnotations": {"note": "true"},
            "podMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
        }
    )
    assert of_container.items() <= container(objects).items()
    assert of_pod.items() <= pod(objects)["spec"].items()
    assert container(objects)["image"] == f"registry.example:5000/ops/ticker@{digest}"
    assert container(objects)["args"][-2:] == ["--workers", "8"]
    assert container(objects)["resources"]["limits"] == {"memory": "1Gi"}
    assert pod(objects)["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert pod(objects)["metadata"]["annotations"] == {"note": "true"}
    labels = pod(objects)["metadata"]["labels"]
    assert (labels["team"], labels["app.kubernetes.io/name"]) == ("ops", "ticker")

    monitor = objects["PodMonitor/ticker"]
    assert monitor["metadata"]["labels"]["release"] == "monitoring"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= labels.items()
    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    assert {"name": endpoint["port"], "containerPort": 8080} in container(objects)["ports"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"namespace": "shop"}, "namespace"),
        ({"namespaces": "shop"}, "namespaces"),
        ({"namespaces": ["team-*"]}, "namespaces"),
        ({"namespaces": [""]}, "namespaces"),
        ({"kinds": []}, "kinds"),
        ({"kinds": ["secrets"]}, "kinds"),
        ({"kinds": ["*.apps"]}, "kinds"),
        ({"kinds": ["deployments.apps"]}, "kinds"),
        ({"shards": ["eu", "eu"]}, "shards"),
        ({"shards": ["EU"]}, "shards"),
        ({"replicas": -1}, "replicas"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"image": {"repository": "registry.example/ticker:1"}}, "repository"),
        ({"config": {"interval": "1h"}}, "interval"),
        ({"config": ""}, "config"),
        ({"crd": {"install": "false"}}, "install"),
        ({"resources": {"limits": {"memory": "512MB"}}}, "memory"),
        ({"podMonitor": {"enable": True}}, "enable"),
        ({"commonLabels": {"cost-centre": 42}}, "cost-centre"),
        ({"networkPolicy": {"egress": []}}, "egress"),
        ({"extraVolumeMounts": [{"name": "ca"}]}, "mountPath"),
        ({"prometheusRule": {"runbookBase": "git.example"}}, "runbookBase"),
        ({"extraArgs": ["--kind=statefulsets"]}, "set kinds"),
        ({"extraArgs": ["-n", "shop"]}, "set namespaces"),
    ],
    ids=str,
)
def test_bad_values_are_refused_by_name(values, named):
    with pytest.raises(HelmError, match=named):
        template(values)


def test_the_guide_lists_every_value():
    guide = (DOCS / "install.md").read_text()
    for key in yaml.safe_load((CHART / "values.yaml").read_text()):
        assert re.search(rf"^\|[^|]*`{key}[.`]", guide, re.MULTILINE), key


@pytest.mark.parametrize("page", ["install.md", "gitops.md"])
def test_the_values_in_the_docs_render(page):
    blocks = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    examples = [block for block in blocks if "spec" not in block]
    assert examples
    for values in examples:
        template(values)
