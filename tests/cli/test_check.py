"""`ticker check` as a linter, and `plan -f` beside it. In this process, since there are many cases."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from ticker.cli.main import main
from ticker.config.recognition import CHART_VALUES
from ticker.sandbox import samples

ROOT = Path(__file__).parents[2]
ENABLED = {"ticker.io/enabled": "true"}
STAMPED = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}
PLAN = ("plan", "--from=2027-01-04", "--for=1d", "-ojson", "-f")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("TICKER_")]:
        monkeypatch.delenv(name)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["ticker", *map(str, args)])
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=end.value.code or 0, out=out, err=err)

    return run


def save(name, *documents):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("---\n".join(d if isinstance(d, str) else yaml.safe_dump(d) for d in documents))
    return path


def ours(settings):
    return {f"ticker.io/{key.replace('_', '-')}": value for key, value in settings.items()}


def web(name="web", kind="Deployment", labels=None, opted_in=True, **settings):
    body = samples.workload(name, "shop", kind=kind, annotations=ours(settings), labels=labels, opted_in=opted_in)
    return json.loads(json.dumps(body))


def on_pods(body, sort, **settings):
    body["spec"]["template"]["metadata"].setdefault(sort, {}).update(ours(settings))
    return body


def pod_annotations(body, value):
    body["spec"]["template"]["metadata"]["annotations"] = value
    return body


def other(kind, name="x", version="v1", labels=None, annotations=None, **rest):
    meta = {"name": name, "namespace": "shop", "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": version, "kind": kind, "metadata": meta, **rest}


def config_map(text, name="ticker"):
    return other("ConfigMap", name, data={"config.yaml": text})


def flipper(version="ticker.io/v1alpha1", kind="Flipper", **spec):
    return other(kind, "f", version, spec=spec)


def edited(body, old, new):
    text = yaml.safe_dump(body)
    assert old in text
    return text.replace(old, new, 1)


ERRORS = {
    "cron": ([web(cron="0 25 * * *")], 'Deployment shop/web: annotation ticker.io/cron: "0 25 * * *": the hour'),
    "not opted in": ([web(opted_in=False, cron="0 25 * * *")], "the hour"),
    "wave": ([web(kind="StatefulSet", wave="first")], "StatefulSet shop/web: annotation ticker.io/wave"),
    "restartOn": ([web(kind="DaemonSet", restart_on="secrest")], "did you mean secrets?"),
    "empty": ([web(cron=None)], "five fields"),
    "list": ([web(windows=["Sat"])], "one text in quotes"),
    "both": ([web(cron="@daily", interval="1h")], "one setting"),
    "unreachable": ([flipper(windows="Sun"), web(cron="0 3 * * 3")], "can never start"),
    "too often": ([config_map("limits: {minInterval: 1h}"), web(interval="5m")], "minInterval"),
    "label on pods": ([on_pods(web(opted_in=False), "labels", enabled="true")], "own metadata.labels"),
    "setting on pods": ([on_pods(web(), "annotations", interval="1h")], "own metadata.annotations"),
    "another on pods": ([on_pods(web(interval="2h"), "annotations", interval="1h")], "on the pod template"),
    "label as annotation": ([web(enabled="true")], "move it to metadata.labels"),
    "skip as annotation": ([web(skip="true")], "move it to metadata.labels"),
    "setting as label": ([web(labels=ours({"interval": "1h"}))], "not a label"),
    "not indented": ([edited(web(), "  name: web", "  name: web\n  ticker.io/cron: x")], "indent it under"),
    "misspelt map": ([edited(web(interval="1h"), "annotations:", "annotation:")], "is under annotation;"),
    "True": ([web(labels=ours({"enabled": "True"}))], 'only "true" opts in'),
    "enable": ([web(labels=ours({"enable": "true"}))], "did you mean the label ticker.io/enabled?"),
    "disabled": ([web(labels=ours({"disabled": "true"}))], 'ticker.io/enabled to "false"'),
    "ignore on a workload": ([web(ignore="true")], 'ticker.io/enabled to "false"'),
    "suspend": ([web(labels=ours({"suspend": "soon"}))], "label ticker.io/suspend"),
    "suspend with colons": ([web(labels=ours({"suspend": "2027-01-02T15:00:00Z"}))], "20270102T150000Z"),
    "skip": ([web(labels=ours({"skip": "no"}))], "skips a restart"),
    "Namespace yes": (
        [other("Namespace", labels=ours({"enabled": "yes"}))],
        'Namespace x: label ticker.io/enabled: "yes"',
    ),
    "Namespace setting": ([other("Namespace", annotations=ours({"cron": "@daily"}))], "write a Flipper"),
    "Namespace suspend": ([other("Namespace", labels=ours({"suspend": "true"}))], "not read on a Namespace"),
    "ignore": ([other("Secret", annotations=ours({"ignore": "ture"}))], "true or false"),
    "ignored": ([other("ConfigMap", annotations=ours({"ignored": "true"}))], "did you mean ticker.io/ignore?"),
    "ignore as label": ([other("Secret", labels=ours({"ignore": "true"}))], "not a label"),
    "resynced kind": (
        [other("Thing", version="a.io/v1", labels=ENABLED, annotations=ours({"resync-interval": "5"}))],
        "unit",
    ),
    **{
        version: ([{**web(), "apiVersion": version}], f'shop/web: Deployment of "{version}" is not served')
        for version in ("extensions/v1beta1", "apps/v1beta1", "apps/v1beta2", "v1")
    },
    "old, by its Namespace": (
        [{**web(opted_in=False), "apiVersion": "apps/v1beta2"}, other("Namespace", "shop", labels=ENABLED)],
        "not served",
    ),
    "old, by a Flipper": ([{**web(opted_in=False), "apiVersion": "apps/v1beta2"}, flipper(optIn=True)], "not served"),
    "lower case": ([{**web(), "kind": "deployment"}], "write Deployment of apps/v1"),
    "no apiVersion": ([edited(web(), "apiVersion: apps/v1\n", ""), web("b")], "has no apiVersion"),
    "misspelt kind": ([{**web(kind="StatefulSet"), "kind": "StatefullSet"}], "write StatefulSet of apps/v1"),
    "no name": ([edited(web(), "  name: web\n", "")], "has no metadata.name"),
    "no kind": ([edited(web(), "kind: Deployment\n", "")], "has no kind"),
    "Flipper": ([flipper(intervall="1h")], "Flipper shop/f: spec.intervall"),
    "Flipper's version": ([flipper("ticker.io/v1", interval="1h")], "ticker.io/v1alpha1"),
    "Flipper's kind": ([flipper(kind="Fliper", interval="1h")], "ticker.io/v1alpha1"),
    "Flipper's tag": ([edited(flipper(interval="1h"), "1h", "!Ref 1h")], "YAML tag"),
    "51 Flippers": ([other("Flipper", f"f{n}", "ticker.io/v1alpha1", spec={}) for n in range(51)], "50 Flippers"),
    "repeated setting": ([edited(web(wave="1"), "'1'", "'1'\n    ticker.io/wave: '2'")], "also set on line"),
    "lost to a repeat": ([edited(web(wave="1"), "  name: web", "  name: web\n  annotations: {a: b}")], "also set"),
    "config": ([config_map("defaults: {interval: 5}")], "ConfigMap shop/ticker: defaults.interval"),
    "config by its text": ([config_map("defaults: {intervall: 5h}", "restarts")], "did you mean interval?"),
    "config by its name": ([config_map("defaults: [", "ticker-5h7k")], "not valid YAML"),
    "HelmRelease": ([other("HelmRelease", spec={"values": {"config": {"defaults": {"cron": "x"}}}})], "five fields"),
}


@pytest.mark.parametrize("case", ERRORS)
def test_check_and_plan_refuse_alike(run, case):
    documents, said = ERRORS[case]
    path = save("deep/all.yaml", *documents)
    for result in (run("check", path), run("check", "."), run(*PLAN, path)):
        assert (result.code, result.out) == (1, "")
        assert any(line.startswith("deep/all.yaml: line ") and said in line for line in result.err.splitlines()), result


LOCKED = config_map("rules: [{name: mesh, match: {namespace: shop}, locked: true, interval: 1h}]")
WARNINGS = {
    "two day fields": ([web(cron="0 13 22-28 * 6")], "for the fourth Saturday"),
    "in a Flipper": ([flipper(cron="0 13 22-28 * 6")], "spec.cron: either day field"),
    "in a rule": ([config_map('rules: [{Cron: "0 13 22-28 * 6"}]')], "rules[0].cron: either day field"),
    "zone": ([web(timezone="Etc/GMT+2")], "2h behind UTC"),
    "locked": ([LOCKED, web(windows="Sun")], "ticker.io/windows is ignored, because rule mesh is locked"),
    "locked Flipper": ([flipper(locked=True), web(restart_on="secrets")], "because Flipper shop/f is locked"),
    "no label": ([web(opted_in=False, interval="1h")], "nothing in these files opts it in"),
    "no quotes": ([web(labels={"ticker.io/enabled": True})], "needs quotes"),
    "prefix": ([web(labels={"tiker.io/enabled": "true"}, opted_in=False)], "did you mean ticker.io/enabled?"),
    "no domain": ([web(labels={"ticker/enabled": "true"}, opted_in=False)], "did you mean ticker.io/enabled?"),
    "bare annotations": ([pod_annotations(web(), None)], "write annotations: {}"),
    "restartedAt": ([pod_annotations(web(), STAMPED)], "restartedAt, so an apply puts that back"),
    "another kind": ([{**web(), "kind": "Rollout", "apiVersion": "argoproj.io/v1alpha1"}], "restarts only"),
    "another group": ([{**web(kind="StatefulSet"), "apiVersion": "apps.kruise.io/v1beta1"}], "restarts only"),
    "another Flipper": ([flipper("example.com/v1", interval="1h")], "not read by ticker"),
    "overreach": ([flipper(match={"namespace": "pay"})], "only its own namespace"),
    "repeat": ([edited(web(), "  name: web", "  name: old\n  name: web")], "name: is also set"),
    "unrendered": ([web(), {"podAnnotations": ours({"cron": "x"})}], "checked only in a manifest"),
}


@pytest.mark.parametrize("case", WARNINGS)
def test_warnings_fail_neither(run, case):
    documents, said = WARNINGS[case]
    path = save("all.yaml", *documents)
    for result in (run("check", path), run(*PLAN, path)):
        assert result.code == 0, result
        assert any(line.startswith("warning: all.yaml: line ") and said in line for line in result.err.splitlines())


QUIET = {
    "every name": web(labels=ours({"skip": "true", "shard": "a", "suspend": "20270102T150000Z"}), wave="1"),
    "opted out": web(labels=ours({"enabled": "false"}), interval="1h"),
    "copied to pods": on_pods(on_pods(web(interval="1h"), "labels", enabled="true"), "annotations", interval="1h"),
    "copied to a Service": other("Service", labels=ENABLED, spec={"selector": ENABLED}),
    "empty annotations": pod_annotations(web(), {}),
    "bare annotations under evict": pod_annotations(web(method="evict"), None),
    "restartedAt and not ours": pod_annotations(web(opted_in=False), STAMPED),
    "an export": web(state="{}", resynced_at="2027-01-01T00:00:00Z"),
    "Namespace": other("Namespace", labels=ours({"enabled": "false"})),
    "ignore": other("Secret", annotations=ours({"ignore": "true"})),
    "Lease": other("Lease", annotations=ours({"leader": "{}"})),
    "old and not ours": {**web(opted_in=False), "apiVersion": "extensions/v1beta1"},
    "unreadable and not ours": edited(web(opted_in=False), "replicas: ", "replicas: $N"),
    "repeat in a Service": edited(other("Service"), "  name: x", "  name: x\n  name: y"),
    "repeat in another's workload": edited(web(opted_in=False), "  name: web", "  name: web\n  name: web"),
    "tag": edited(other("Service"), "name: x", "name: !Ref x"),
    "deep": other("CustomResourceDefinition", spec=json.loads('{"a":' * 90 + "1" + "}" * 90)),
}


@pytest.mark.parametrize("case", QUIET)
def test_what_is_right_or_not_tickers_draws_no_word(run, case):
    result = run("check", save("all.yaml", QUIET[case]))
    assert (result.code, result.err) == (0, "")


@pytest.mark.parametrize(
    "text",
    [
        "server: {port: 80}", "rules: [{id: a, pattern: b, message: c}]", "defaults: {run: {shell: bash}}",
        "limits: {cpu: 1}", "a: 1\na: 2", "defaults: [db, _self_]", "- a\n- b", "interval: 5\nport: 80",
    ],
)  # fmt: skip
def test_another_programs_config_is_passed_over_by_name(run, text):
    save("app/config.yaml", text)
    save("app/all.yaml", config_map(text, "app"), config_map("{{ broken", "proxy"), web(interval="20h"))
    result = run("check", "app")
    assert (result.code, result.out) == (0, "app is valid: 1 opted-in workload, 2 other objects\n")
    assert "app/config.yaml" in result.err and "ConfigMap shop/app" in result.err
    assert len(json.loads(run(*PLAN, "app").out)) == 1


def spellings():
    one, two = web("a", interval="20h"), web("b", interval="20h")
    one["metadata"]["annotations"]["note"] = "\U0001f600"
    text = yaml.safe_dump_all([one, two])
    untyped = [{key: body[key] for key in ("metadata", "spec")} for body in (one, two)]
    return {
        "JSON values": (json.dumps(one, indent="\t") + json.dumps(two)).encode(),
        "List": json.dumps({"apiVersion": "v1", "kind": "List", "items": [one, two]}).encode(),
        "DeploymentList": json.dumps({"apiVersion": "apps/v1", "kind": "DeploymentList", "items": untyped}).encode(),
        "UTF-16": text.replace("\n", "\r\n").encode("utf-16"),
        "joined": b"---\n".join(yaml.safe_dump(body).encode("utf-8-sig") for body in (one, two)),
        "Latin-1": f"# caf\u00e9\n{text}".encode("latin-1"),
        "YAML 1.1": text.replace("  replicas: ", "  paused: no\n  replicas: 0x").encode(),
    }


@pytest.mark.parametrize("spelling", spellings())
def test_what_kubectl_reads(run, spelling):
    Path(".k8s").mkdir()
    Path(".k8s/all.json").write_bytes(spellings()[spelling])
    assert run("check", ".").out == ". is valid: 2 opted-in workloads\n"
    assert [row["name"] for row in json.loads(run(*PLAN, ".").out)] == ["a", "b"]


def test_every_file_is_told_of_once_with_its_lines(run):
    save("a/one.yaml", "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  labels:\n    ticker.io/enabled: 'on'")
    save("a/two.yml", "# mine\ndefaults:\n  interval: 5\n")
    save("b.yaml", "kind: [")
    result = run("check", "a", "a/one.yaml", "b.yaml", "absent.yaml")
    assert [line.split(": ")[:2] for line in result.err.splitlines()] == [
        ["a/one.yaml", "line 6"],
        ["a/two.yml", "line 3"],
        ["absent.yaml", "cannot read it"],
        ["b.yaml", "line 2"],
    ]


def test_what_a_folder_holds_besides_is_named(run):
    save("repo/web.yaml", web())
    save("repo/chart/Chart.yaml", "apiVersion: v2\nname: app")
    save("repo/chart/templates/web.yaml", "{{ if .Values.x }}")
    save("repo/.vscode/settings.json", "{ // a: comment: here\n")
    save("repo/web.yaml.j2", "{{ x }}")
    Path("repo/link").symlink_to("..")
    result = run("check", "repo")
    assert result.code == 0
    assert all(name in result.err for name in ("Chart.yaml", "templates/web.yaml", "settings.json", ".j2", "link"))


def test_nothing_to_check_is_a_failure(run):
    save("docs/mkdocs.yml", "site_name: x")
    assert "no config and no manifest" in run("check", "docs").err
    assert "is empty" in run("check", save("empty.yaml", "")).err


@pytest.mark.parametrize("wrap", [lambda values: values, lambda values: {"ticker": values, "redis": {}}])
@pytest.mark.parametrize("form", [lambda config: config, yaml.safe_dump])
def test_the_charts_values(run, wrap, form):
    good = save("good/values.yaml", wrap({"replicas": 1, "config": form({"defaults": {"interval": "20 hours"}})}))
    assert json.loads(run("check", good, "-ojson").out)["defaults"] == {"interval": "20h"}
    assert len(json.loads(run(*PLAN, save("web.yaml", web()), "--config", good).out)) == 1
    save("bad/values.yaml", wrap({"replica": 1, "config": form({"defaults": {"interval": "20"}})}))
    result = run("check", "bad")
    assert result.code == 1 and "add a unit" in result.err and "did you mean replicas?" in result.err


def test_the_values_that_are_known_are_the_charts(run):
    chart = ROOT / "manifests/chart"
    assert json.loads((chart / "values.schema.json").read_text())["properties"].keys() == CHART_VALUES
    assert "values with no config" in run("check", chart / "values.yaml").out
    assert run("check", ROOT / "manifests", ROOT / "config").code == 0


def test_which_config_the_rest_is_read_under(run):
    save("all/web.yaml", web(interval="5s"))
    save("all/a.yaml", {"limits": {"minInterval": "1s"}})
    assert run("check", "all").err == ""
    save("all/b.yaml", {"limits": {"minInterval": "1h"}})
    result = run("check", "all")
    assert result.code == 0 and "choose with --config" in result.err
    assert "minInterval" in run("check", "all", "--config", "all/b.yaml").err


def test_a_configmap_that_is_given_as_the_config_is_one_whatever_it_holds(run):
    path = save("web.yaml", web())
    assert run(*PLAN, path, "--config", save("map.yaml", config_map("{}", "restarts"))).code == 0
    assert "not a key" in run(*PLAN, path, "--config", save("map.yaml", config_map("port: 80", "restarts"))).err


def test_the_output_in_the_docs_is_what_is_printed(run):
    save("deploy/config.yaml", "defaults:\n  interval: 24h\n  timezone: Etc/GMT+2\n")
    save("deploy/web.yaml", web(cron="0 25 * * *"))
    assert f"$ ticker check deploy/\n{run('check', 'deploy/').err}```" in (ROOT / "docs/checking.md").read_text()


def test_another_opt_in_label(run):
    path = save("web.yaml", web(labels={"mesh": "on-call"}, opted_in=False))
    assert "1 opted-in workload" in run("check", path, "--opt-in-label", "mesh=on-call").out


LOS_ANGELES = "America/Los_Angeles"
ZONED = {
    "rule": ([{"match": {"namespaces": ["sh*"]}, "timezone": LOS_ANGELES}], []),
    "Flipper": ([], [flipper(timezone=LOS_ANGELES)]),
    "annotation": ([], [web(timezone=LOS_ANGELES)]),
}


@pytest.mark.parametrize("source", ZONED)
@pytest.mark.parametrize(
    ("freeze", "warned"),
    [
        ({}, True),
        ({"match": {"namespace": "shop"}}, True),
        ({"match": {"namespace": "s*"}}, True),
        ({"match": {"namespace": "pay"}}, False),
        ({"timezone": "Europe/Berlin"}, False),
        ({"from": "2027-01-17T00:00Z", "until": "2027-01-18T00:00-08:00"}, False),
    ],
)
def test_a_freeze_with_no_zone_that_may_reach_another(run, source, freeze, warned):
    rules, documents = ZONED[source]
    freeze = {"from": "2027-01-17", "until": "2027-01-17", **freeze}
    save("config.yaml", {"defaults": {"timezone": "Europe/Berlin"}, "rules": rules, "freezes": [freeze]})
    save("all.yaml", other("Service"), *documents)
    for result in (run("check", "."), run("check", "all.yaml", "--config=config.yaml")):
        assert result.code == 0
        assert ("freezes[0]: has no timezone" in result.err and LOS_ANGELES in result.err) == warned


@pytest.mark.parametrize(
    "rest",
    [
        "stringData: {a: hunter2, a: hunter2}", "stringData: {a: *hunter2}", "stringData: {a: !hunter2 x}",
        'stringData: {a: "hunter2', "stringData:\n  a: hunter2: x", "stringData: {config.yaml: 'defaults: hunter2'}",
        "stringData: {ticker.io/cron: hunter2, ticker.io/cron: hunter2}", "stringData: {{hunter2}: x}",
        "metadata: {annotations: {ticker.io/token: hunter2}}", "metadata: {labels: {ticker.io/token: hunter2}}",
    ],
)  # fmt: skip
def test_a_secrets_data_is_in_no_output(run, rest):
    path = save("all.yaml", web(), f"apiVersion: v1\nkind: Secret\n{rest}\n")
    for result in (run("check", path), run("check", path, "-ojson"), run(*PLAN, path)):
        assert result.out + result.err and "hunter2" not in result.out + result.err


def test_input_past_a_limit_is_refused(run):
    with Path("huge.yaml").open("wb") as file:
        file.truncate(257 << 20)
    assert "larger than 256 MiB" in run("check", "huge.yaml").err
    assert "larger than 1 MiB" in run("check", save("long.yaml", "rules:\n" + "- {}\n" * 300_000)).err
    assert "200 levels" in run("check", save("deep.json", '{"apiVersion":' + "[" * 5000 + "]" * 5000 + "}")).err
    laughs = "".join(f"k{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
    assert "aliases" in run("check", save("laughs.yaml", f"apiVersion: &a0 v1\n{laughs}")).err
