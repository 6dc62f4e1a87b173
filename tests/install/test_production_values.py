"""The values that fit the chart into a company's cluster, and the check of the config's keys."""

import json
import shutil

import pytest
import yaml

from tests.install.shipped import ROOT, config_text, container, install, pod, rendered
from ticker.config.written import check_file
from ticker.core.policy.keys import KEYS
from tools.manifests import CHART, NAMESPACE, HelmError, helm, template

ZONES = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
SCRAPER = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}
HTTPS = {"ports": [{"port": 443, "protocol": "TCP"}]}
PAGE = {"ports": [{"port": 8082, "protocol": "TCP"}]}
PRODUCTION = {
    "shards": ["eu"],
    "commonLabels": {"team": "ops", "cost-centre": "42"},
    "serviceAccount": {"annotations": {"example.com/role": "ticker"}},
    "podSecurityContext": {"runAsUser": 1000770000},
    "securityContext": {"readOnlyRootFilesystem": False},
    "topologySpreadConstraints": [ZONES],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "company-ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/company-ca"}],
    "networkPolicy": {"enabled": True, "metricsFrom": [SCRAPER], "extraIngress": [PAGE], "egress": [HTTPS]},
}


def test_as_a_subchart_it_follows_its_condition_and_checks_its_values(tmp_path):
    shutil.copytree(CHART, tmp_path / "charts/ticker")
    dependency = {"name": "ticker", "version": "*", "condition": "ticker.enabled"}
    parent = {"apiVersion": "v2", "name": "platform", "version": "1.0.0", "dependencies": [dependency]}
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(parent))

    def objects(**values):
        text = helm("template", "platform", str(tmp_path), "-n", NAMESPACE, values={"global": {"a": 1}, **values})
        return list(filter(None, yaml.safe_load_all(text)))

    assert objects(ticker={"enabled": False}) == []
    assert objects() == objects(ticker={"enabled": True}) == list(rendered().values())
    configured = {**PRODUCTION, "config": {"defaults": {"cron": "@daily"}}}
    assert objects(ticker=configured) == list(rendered(configured).values())
    with pytest.raises(HelmError, match="cronn"):
        objects(ticker={"config": {"defaults": {"cronn": "@daily"}}})


def test_common_labels_are_on_everything_and_in_no_selector():
    extras = {name: {"enabled": True} for name in ("podMonitor", "prometheusRule", "networkPolicy")}
    values = {**extras, "renderNamespace": True, "shards": ["eu"]}
    labels = {"team": "ops", "cost-centre": "42", "app.kubernetes.io/name": "other"}
    plain, labelled = rendered(values), rendered({**values, "commonLabels": labels})
    expected = {**labels, "app.kubernetes.io/name": "ticker"}
    for item in [*labelled.values(), pod(labelled), pod(labelled, "ticker-eu")]:
        assert expected.items() <= item["metadata"]["labels"].items()
    for key, item in plain.items():
        for selector in {"selector", "podSelector"} & item.get("spec", {}).keys():
            assert labelled[key]["spec"][selector] == item["spec"][selector]


def test_security_contexts_are_merged_into_the_restricted_ones():
    objects = rendered(PRODUCTION)
    assert pod(objects)["spec"]["securityContext"] == {
        "runAsNonRoot": True,
        "runAsUser": 1000770000,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert container(objects)["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": False,
        "capabilities": {"drop": ["ALL"]},
    }


def test_a_spread_counts_its_own_deployment_unless_it_has_a_selector():
    own = {**ZONES, "topologyKey": "rack", "labelSelector": {"matchLabels": {"team": "ops"}}}
    objects = rendered({"shards": ["eu"], "topologySpreadConstraints": [ZONES, own]})
    for name in ["ticker", "ticker-eu"]:
        selector = objects[f"Deployment/{name}"]["spec"]["selector"]
        assert pod(objects, name)["spec"]["topologySpreadConstraints"] == [{**ZONES, "labelSelector": selector}, own]
    assert "topologySpreadConstraints" not in pod(rendered({"topologySpreadConstraints": []}))["spec"]


def test_the_network_policy_at_first_lets_in_only_scrapes_and_lets_all_out():
    assert "NetworkPolicy/ticker" not in rendered()
    objects = rendered({"networkPolicy": {"enabled": True}, "shards": ["eu"]})
    spec = objects["NetworkPolicy/ticker"]["spec"]
    assert (spec["ingress"], spec["egress"]) == ([{"ports": [{"port": "metrics"}]}], [{}])
    for name in ["ticker", "ticker-eu"]:
        assert spec["podSelector"]["matchLabels"].items() <= pod(objects, name)["metadata"]["labels"].items()


@pytest.mark.parametrize("base", ["", "https://git.example/ticker", "https://git.example/ticker/"])
def test_runbook_links(base):
    objects = rendered({"prometheusRule": {"enabled": True, "runbookBase": base}, "shards": ["eu"]})
    for rule in objects["PrometheusRule/ticker"]["spec"]["groups"][0]["rules"]:
        link = f"https://git.example/ticker/docs/operations.md#{rule['alert'].lower()}"
        assert rule["annotations"].get("runbook_url") == (link if base else None)


@pytest.mark.parametrize(
    "config",
    [
        {"defaults": {"intervall": "1h"}},
        {"rules": [{"name": "a"}, {"match": {"intervall": "1h"}}]},
        {"rules": [{"match": {"expressions": [{"key": "a", "operator": "Exists", "intervall": "1h"}]}}]},
        {"Limits": {"intervall": "1h"}},
        {"alerts": {"url": "http://prometheus", "query": "up", "intervall": "1h"}},
        {"notifications": [{"urlFromEnv": "HOOK", "intervall": "1h"}]},
    ],
    ids=str,
)
def test_a_misspelt_config_key_is_refused_at_any_depth(config):
    with pytest.raises(HelmError, match="intervall"):
        template({"config": config})


@pytest.mark.parametrize(
    "path", ["config/example.yaml", "tests/formats/0.1.0/every-key.yaml", "tests/formats/0.1.0/loose-spelling.yaml"]
)
def test_a_config_that_ticker_accepts_passes_as_a_map(path):
    config = json.loads(json.dumps(yaml.safe_load((ROOT / path).read_text()), default=str))
    text = config_text(rendered({"config": config}))
    assert check_file(text.encode())


def test_every_policy_key_passes():
    config = {"defaults": dict.fromkeys(KEYS, "x"), "rules": [dict.fromkeys(KEYS, "x")]}
    assert yaml.safe_load(config_text(rendered({"config": config}))) == config


@pytest.mark.slow
def test_a_server_admits_them_and_a_typo_fails_the_upgrade(own_world):
    cluster = own_world.cluster
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.post("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
    install(cluster, PRODUCTION)
    cluster.kubectl("rollout", "status", "deployment", "-n", NAMESPACE, "--timeout=60s")

    def stored(name):
        return json.loads(cluster.kubectl("get", name, "-n", NAMESPACE, "-o=json").stdout)

    policy = stored("networkpolicy/ticker")["spec"]
    assert policy["ingress"] == [{"from": [SCRAPER], "ports": [{"port": "metrics", "protocol": "TCP"}]}, PAGE]
    assert policy["egress"] == [HTTPS]
    assert stored("serviceaccount/ticker")["metadata"]["annotations"]["example.com/role"] == "ticker"

    before = stored("configmap/ticker")
    with pytest.raises(HelmError, match="window"):
        install(cluster, {**PRODUCTION, "config": {"defaults": {"interval": "1h", "window": "22:00-04:00"}}})
    assert stored("configmap/ticker") == before
