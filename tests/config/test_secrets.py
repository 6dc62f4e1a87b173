"""A secret that is typed in the wrong place, or in the wrong way, is in no message."""

import json
import random
import re
import string
from pathlib import Path

import pytest

from harness.running import ticker
from ticker.config.written import check_file
from ticker.core.policy.annotations import read_own
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values.text import Invalid, quote

EXAMPLES = Path(__file__).parents[2] / "config"
URLS = [
    "https://hooks.example/services/{}",
    "https://user:{}@hooks.example",
    "https://user:{}/x@hooks.example",
    "https://{}/x@hooks.example",
    "https://user:a {}@hooks.example",
    'https://hooks.example/a"b {}',
    "https://hooks.example/a;b-{}",
    "https://hooks.example/?key={}",
    "https:/hooks/{}",
    "hooks.example/a/{}",
    "hooks:8080/{}",
    "10.0.0.1/a/{}",
    "user:{} and more@hooks",
    "user:{}" + "x" * 100 + "@hooks.example",
    "Bearer {}",
    "1 2 3 4 hooks.example/{}",
]


def said(text):
    """All that `check -o json` would print."""
    try:
        return json.dumps([normal for _, normal in check_file(text.encode())])
    except Invalid as error:
        return str(error)


def shows(secret, text):
    return any(secret[start : start + 6].lower() in text.lower() for start in range(len(secret) - 5))


def test_the_error_names_the_key_and_not_its_value():
    result = ticker("check", "-", input="alerts: {url: 'http://x', query: up, bearerTokn: SECRET}", expect=1)
    assert result.stdout + result.stderr == (
        "standard input: line 1: alerts.bearerTokn: is not a key here; use one of "
        "url, query, namespaceLabel, headersFromEnv\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("password: hunter2", "password: is not a key"),
        ("alerts: {url: 'http://x', query: up, token:hunter2}", "alerts.token:...: is not a key here; put a space"),
        ("defaults: {pw=hunter2, pw=hunter2}", "defaults.pw=...: is not a key"),
        ("defaults:\n  pw:hunter2", "defaults: expected keys and values"),
        ("defaults:\n  interval: 1h\n    token:hunter2", "line 2: defaults.interval: is not"),
        ("alerts: hunter2", "alerts: expected keys and values"),
        ("alerts: {url: hunter2, query: up}", "alerts.url: is not an http"),
        ("alerts: {url: http://x/a,hunter2, query: up}", "put a URL with a comma in quotes"),
        ("notifications: [hunter2]", "notifications[0]: expected keys"),
        ("notifications: [{urlFromEnv: hunter2hunter2hunter2}]", "is not the name of an environment variable"),
        ("notifications: [{url: 'http://x', events: [x.example/hunter2]}]", "events[0]: is not"),
        ("rules: [{match: {labels: {pw:hunter2}}}]", "labels.pw:...: is not a Kubernetes key"),
        ("token: *hunter2", "line 1: has a * word"),
        ("token: !hunter2", "line 1: has a YAML tag"),
        ("token: @hunter2", "line 1: is not valid YAML"),
        ("token: 'hunter2", "is not valid YAML"),
        ("alerts: {url: &u 'http://x/hunter2', query: up}\ndefaults: {windows: *u}", "line 2: defaults.windows: "),
        ("{apiVersion: ticker.io/v1alpha1, kind: Flipper, spec: {token: hunter2}}", "spec.token: is not a key"),
    ],
)
def test_a_slip_is_explained_without_the_secret(text, expected):
    assert expected in said(text)
    assert "hunter" not in said(text)


@pytest.mark.parametrize(
    "value",
    ["Europe/Berln", "*/5 * * * *", "@dayly", "01/02/2027", "20270102T150000Z", "ticker.io/state", "argoproj.io/v1"],
)
def test_an_ordinary_value_is_still_quoted(value):
    assert quote(value) == f'"{value}"'


def test_a_secret_planted_anywhere_in_a_config_or_a_flipper():
    rng, refused = random.Random(3), 0
    sources = [(EXAMPLES / f"{name}.yaml").read_text() for name in ("example", "integrations", "flipper")]
    for _ in range(3000):
        secret = "".join(rng.choices(string.ascii_letters, k=10))
        url = rng.choice(URLS).format(secret)
        token = f"{rng.randrange(10)}{secret}{secret}"
        lines = [line for line in rng.choice(sources).splitlines() if re.match(r"[ -]*\w+:", line)]
        place = rng.randrange(len(lines))
        indent, key = re.match(r"([ -]*)(\w+)", lines[place]).groups()
        pasted = rng.choice([url, json.dumps(url), f"[{json.dumps(url)}]"])
        extra = [f"pw: {secret}", f"pw:{secret}", f"pw:{secret}: x", f"pw: *{secret}", f"pw: !{secret}", f"{url}: x"]
        # These hold free text, which is there to be shown.
        if rng.random() < 0.5 and key not in ("name", "reason", "query"):
            lines[place] = f"{indent}{key}: {token if key in ('interval', 'urlFromEnv', 'timezone') else pasted}"
        else:
            lines.insert(place, " " * len(indent) + rng.choice(extra))
        text = "\n".join(lines)
        output = said(text)
        if not output.startswith("["):
            refused += 1
            assert not shows(secret, output), text
    assert refused > 2500


@pytest.mark.parametrize("form", URLS)
def test_a_url_in_the_normal_form_an_annotation_or_a_quote(form):
    url = form.format("hunter2")
    assert "hunter" not in said(json.dumps({"alerts": {"url": url, "query": "up"}})) + quote(url)
    settings = [("ticker.io/token", "hunter2"), *((f"ticker.io/{key.kebab}", url) for key in KEYS.values())]
    problems = read_own(tuple(settings), Context()).problems
    assert len(problems) == len(settings)
    assert "hunter" not in str(problems)
