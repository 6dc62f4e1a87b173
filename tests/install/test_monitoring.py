"""The alert rules and the dashboard, against promtool and against the metrics that ticker really has."""

import functools
import json
import re
from pathlib import Path

import pytest
import yaml

from tests.install.shipped import rendered
from tests.support.metrics import families
from tests.support.programs import require, run
from tools.manifests import CHART, MANIFESTS

ALERTS = CHART / "files/alerts.yaml"
CASES = Path(__file__).with_name("alerts_test.yaml")
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((MANIFESTS / "dashboard.json").read_text())
QUERIES = [(panel["title"], target["expr"]) for panel in DASHBOARD["panels"] for target in panel["targets"]]
METRIC = re.compile(r"\b(?:ticker|process)_\w+")
TARGET_LABELS = {"cluster", "namespace", "pod"}


@pytest.fixture
def promtool():
    require("promtool")
    return functools.partial(run, "promtool")


def evaluate(promtool, folder, series, checks, rule_files=()):
    """Requires each expression of `checks` to give those samples, once `series` have run for twenty minutes."""
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [
            {"expr": expr, "eval_time": "20m", "exp_samples": [{"labels": k, "value": v} for k, v in samples.items()]}
            for expr, samples in checks
        ],
    }
    path = folder / "cases.yaml"
    path.write_text(yaml.safe_dump({"rule_files": [str(file) for file in rule_files], "tests": [case]}))
    promtool("test", "rules", path)


def test_the_rules_are_valid_and_fire_when_they_should(promtool):
    promtool("check", "rules", "--lint-fatal", ALERTS)
    promtool("test", "rules", CASES)


def test_every_alert_has_a_case_and_a_runbook_pointer():
    for rule in RULES:
        assert re.search(rf"\b{rule['alert']}\b", CASES.read_text())
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{rule['alert'].lower()}"


def test_the_charts_rules_see_one_release_and_know_its_shards(promtool, tmp_path):
    objects = rendered({"prometheusRule": {"enabled": True}, "shards": ["eu", "us"]}, namespace="ops")
    spec = objects["PrometheusRule/ticker"]["spec"]
    assert {rule["alert"] for rule in spec["groups"][0]["rules"]} == {rule["alert"] for rule in RULES}
    rules = tmp_path / "rules.yaml"
    rules.write_text(yaml.safe_dump(spec))
    series = {
        'ticker_leader{namespace="ops"}': "1x20",
        'ticker_leader{namespace="ops", shard="eu"}': "1x20",
        'ticker_workloads_overdue{namespace="ops", shard="eu"}': "1x20",
        'ticker_leader{namespace="other", shard="us"}': "0x20",
    }
    firing = {
        '{alertname="TickerAbsent", namespace="ops", shard="us"}': 1,
        '{alertname="TickerOverdue", namespace="ops", shard="eu"}': 1,
    }
    query = 'sum by (alertname, namespace, shard) (ALERTS{alertstate="firing"})'
    evaluate(promtool, tmp_path, series, [(query, firing)], [rules])


def test_every_panel_has_data_and_none_counts_a_standby(promtool, tmp_path):
    gauges = {"ticker_workloads": 40, "ticker_workloads_overdue": 3, "ticker_rollouts_in_flight": 2}
    series = {}
    for name in {name for _, query in QUERIES for name in METRIC.findall(query)}:
        extra = {
            "ticker_workloads": ['reason="NotDue"'],
            "ticker_tick_lateness_seconds_bucket": ['le="1"', 'le="+Inf"'],
        }
        for pod, leads in {"a": 1, "b": 0}.items():
            labels = f'namespace="ops", pod="{pod}"' + (', shard="eu"' if name.startswith("ticker_") else "")
            value = leads if name == "ticker_leader" else gauges.get(name, 1)
            for more in extra.get(name, [""]):
                series[f"{name}{{{labels}, {more}}}"] = (
                    "0+1x20" if name.endswith(("_total", "_bucket")) else f"{value}x20"
                )

    def filled(query):
        return re.sub(r"\$__\w*interval", "5m", re.sub(r"\$(namespace|shard)", ".*", query))

    checks = [(f"group({filled(query)})", {"{}": 1}) for _, query in QUERIES]
    for title, total in {"Workloads": 40, "Workloads by reason": 40, "Overdue": 3, "Rolling": 2, "Leader": 1}.items():
        checks.append((f"sum({filled(dict(QUERIES)[title])})", {"{}": total}))
    evaluate(promtool, tmp_path, series, checks)


def test_queries_use_only_metrics_and_labels_that_ticker_exports():
    exported = {sample.name: set(sample.labels) for family in families() for sample in family.samples}
    variables = [variable["query"] for variable in DASHBOARD["templating"]["list"] if variable["type"] == "query"]
    for query in [*(rule["expr"] for rule in RULES), *(query for _, query in QUERIES), *variables]:
        names = METRIC.findall(query)
        assert names, query
        # prometheus_client reads these from /proc.
        names = [name for name in names if name.startswith("ticker_") or Path("/proc/self").exists()]
        assert set(names) <= set(exported), query
        groupings = " ".join(re.findall(r"(?:by|ignoring) \((.*?)\)", query))
        used = {*re.findall(r"\w+", groupings), *re.findall(r'(\w+)=~?"', query)}
        assert used <= TARGET_LABELS.union(*(exported[name] for name in names)), query
