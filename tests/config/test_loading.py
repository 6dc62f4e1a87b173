import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness.running import ticker
from ticker.config.problems import Refused
from ticker.config.written import check_file
from tools import generate

EXAMPLES = Path(__file__).parents[2] / "config"
CONFIGS = [EXAMPLES / name for name in ("minimal.yaml", "example.yaml", "integrations.yaml")]
WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "markers": lambda text: f"---\n{text}...\n---\n".encode(),
    "indented": lambda text: re.sub("(?m)^", "    ", text).encode(),
    "json": lambda text: json.dumps(yaml.safe_load(text), default=str, indent="\t").encode(),
    "redumped": lambda text: yaml.safe_dump(yaml.safe_load(text)).encode(),
}


def normal(text):
    return check_file(text if isinstance(text, bytes) else text.encode())[0][1]


def problems(text):
    with pytest.raises(Refused) as refused:
        normal(text)
    return [str(problem) for problem in refused.value.problems]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("path", [*CONFIGS, EXAMPLES / "flipper.yaml"], ids=lambda path: path.name)
def test_the_examples_saved_in_each_ordinary_way(path, way):
    assert normal(WAYS[way](path.read_text())) == normal(path.read_bytes())


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.name)
def test_the_examples_fit_the_json_schema(path):
    document = json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str))
    schema = json.loads(generate.SCHEMA.read_text())
    jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({**document, "defaults": {"intervall": "1h"}}, schema)


def test_the_generated_files_are_current():
    for path, content in generate.from_model().items():
        assert path.read_text() == content, "run make generate"


def test_the_normal_form_is_a_config_that_means_the_same():
    first = normal((EXAMPLES / "example.yaml").read_bytes())
    assert first["freezes"] == [
        {"from": "2027-11-25T23:00:00Z", "until": "2027-11-29T23:00:00Z", "reason": "Black Friday"}
    ]
    assert normal(json.dumps(first)) == first


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (
            "Defaults: {Interval: 12 Hours, time zone: europe/berlin}",
            "defaults: {interval: 12h, timezone: Europe/Berlin}",
        ),
        (
            "defaults: {resync-interval: 5 min, allow_downtime: Yes}",
            "defaults: {resyncInterval: 5m, allowDowntime: true}",
        ),
        ("defaults: {windows: Saturday to Sunday}", 'defaults: {windows: ["Sat,Sun"]}'),
        ("defaults:\n  windows:\n  - 22:30-4:00", 'defaults: {windows: ["22:30-04:00"]}'),
        ("defaults:\n  cron: 0 3 * * MON-FRI", 'defaults: {cron: "0 3 * * 1-5"}'),
        ("rules:\nfreezes:\nlimits:\nalerts:\ndefaults:", "{}"),
        ("limits: {maxConcurrentRollouts: '05', writesPerSecond: 50.0, maxConcurrentRolloutsPerNamespace: none}", "{}"),
        (
            "rules: [{match: {labels: {a: no, b: 010, c: 1.10}}}]",
            'rules: [{match: {labels: {a: "no", b: "010", c: "1.10"}}}]',
        ),
        ("rules: [{match: {namespaces: no}}]", 'rules: [{match: {namespaces: ["no"]}}]'),
        (
            "rules: [&a {interval: 1h, jitter: 1m}, {<<: *a, interval: 2h}]",
            "rules: [{interval: 1h, jitter: 1m}, {interval: 2h, jitter: 1m}]",
        ),
    ],
)
def test_as_typed(typed, clean):
    assert normal(typed) == normal(clean)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("# nothing yet\n", "is empty"),
        ("- interval: 1h", "expected keys and values"),
        ("{}\n---\nrules: []", "line 3: has a second document"),
        ("interval: 1h", "line 1: interval: is not a key here; indent it under defaults"),
        ("defaults:\n  interval:", "line 2: defaults.interval: has no value"),
        ("defaults:\n  interval:1h", "space after the colon"),
        ("defaults:\n\tinterval: 1h", "line 2: is not valid YAML.*spaces, not tabs"),
        ("defaults:\n  cron: */5 * * * *", "line 2: .*needs quotes"),
        ("```yaml\n{}\n```", "remove the ``` lines"),
        ("defaults:\n  interval:\u00a01h\n  jitter: 1m", "no-break spaces"),
        ("apiVersion: ticker.io/v1alpha1\nkind: flipper", 'has kind "flipper"'),
        ("defaults:\n  cron: @daily", "line 2: .*needs quotes"),
        ("defaults:\n  schedule: 0 3 * * *", "did you mean cron"),
        ("defaults:\n  interval: 1h\n  interval: 2h", "line 3: defaults.interval: is also set on line 2"),
        ("defaults:\n  interval: 1h\n  Interval: 2h", "line 3: defaults.Interval: is also set as interval"),
        ("defaults:\n  interval: 1h\n  cron: '@daily'", "line 3: defaults.cron: cannot be set beside interval"),
        ("defaults: {interval: 30s}", "limits.minInterval"),
        ("defaults: {cron: '0,20 3 * * *'}\nlimits: {minInterval: 1h}", "limits.minInterval"),
        ("limits: {minInterval: 500ms}", "1s or more"),
        ("limits: {maxConcurrentRollouts: 0}", "above zero"),
        ("limits: {maxConcurrentRollouts: 1.000}", "thousands or a fraction"),
        ("defaults: {windows: [Sat,Sun 01:00-05:00]}", "one window or several"),
        ("defaults: {windows: Sat}\nrules:\n- cron: 0 3 * * 1", r"line 3: rules\[0\].cron: .*can never start inside"),
        (
            "defaults: {cron: 30 2 * * *, windows: 03:00-03:10, startingDeadline: 5m, timezone: Europe/Berlin}",
            "never start",
        ),
        ("defaults: {resyncAnnotation: kubectl.kubernetes.io/restartedAt}", "belongs to Kubernetes"),
        ("defaults: {resyncAnnotation: ticker.io/state}", "belongs to Kubernetes or to ticker"),
        ("rules:\n- match:\n  interval: 1h", r"line 2: rules\[0\].match: is empty"),
        ("rules:\n- match: {labels: }", "is empty"),
        ("rules:\n- match: {namespaces: []}", "all or none"),
        ("rules:\n- match: {namespace: 'team-.*'}", "glob"),
        ("rules:\n- match: {kinds: [Deploymnet]}", "did you mean Deployment"),
        ("rules:\n- match: {labels: {a: 1, a: 2}}", "also set"),
        ("rules:\n- match: {expressions: [{key: a, operator: In}]}", "need values"),
        ("rules:\n- match: {names: [!legacy ]}", "tag"),
        ("rules:\n- name: a\n- name: a", "line 3: .*earlier rule's name"),
        ("freezes:\n- {from: 2027-02-01, until: 2027-01-01}", "line 2: .*not after from"),
        ("freezes:\n- {from: 01/02/2027, until: 2027-03-01}", '"01/02/2027": could have the day or the month first'),
        ("freezes:\n- from: 2027-02-01", "until: is required"),
        ("notifications:\n- format: slack", "needs url or urlFromEnv"),
        ("notifications:\n- {url: 'http://x', events: [Restartd]}", "did you mean Restarted"),
        ("defaults: {interval: {{ .Values.x }}}", "template"),
        ("rules: [{name: caf\xe9}]".encode("latin-1"), "line 1: .*UTF-8"),
        pytest.param("#" * (1 << 20) + "\n{}", "larger than 1 MiB", id="size"),
        pytest.param("[" * 500_000, "nested more than 64", id="depth"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)),
            "aliases",
            id="bomb",
        ),
        ("a: &a [*a]", "not an anchor"),
    ],
)
def test_refusals(text, expected):
    assert re.search(expected, problems(text)[0])


def test_all_errors_are_listed_at_once_with_line_key_value_and_suggestion(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(
        "defaults:\n  intervall: 1h\n  timezone: Europe/Berln\nrules:\n  - name: a\n    interval: daily\n"
        "freezes:\n  - {from: 2027-02-01, until: 2027-01-01}\n"
    )
    assert ticker("check", path, expect=1).stderr.splitlines() == [
        f"{path}: line 2: defaults.intervall: is not a key here; did you mean interval?",
        f'{path}: line 3: defaults.timezone: "Europe/Berln": is not an IANA time zone; did you mean Europe/Berlin?',
        f'{path}: line 6: rules[0].interval: "daily": is not a duration; did you mean 24h?',
        f"{path}: line 8: freezes[0].until: is not after from; swap them, or check the year",
    ]


def test_lines_in_a_configmap_are_the_files():
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata:\n"
    text += "  config.yaml: |\n    defaults:\n      interval: 5\n"
    assert problems(text)[0].startswith("line 7: defaults.interval")
    assert "has no key config.yaml" in problems(text.replace("config.yaml", "config.yml"))[0]


@pytest.mark.parametrize(
    "entry",
    [
        "url: hooks.example/SECRET",
        "uri: https://hooks.example/SECRET",
        "uri: hooks.example/SECRET",
        "https://hooks.example/SECRET",
        "urlFromEnv: https://hooks.example/SECRET",
        "{url:https://hooks.example/SECRET}",
        "url: https://hooks.example/SECRET: x",
        "url: 'https://hooks.example/SECRET",
    ],
)
def test_a_webhook_url_is_never_in_an_error(entry):
    assert "SECRET" not in "".join(problems(f"notifications:\n- {entry}"))


def test_a_webhook_url_is_not_in_the_normal_form():
    assert "SECRET" not in json.dumps(normal("notifications: [{url: 'https://u:SECRET@hooks.example/SECRET'}]"))
