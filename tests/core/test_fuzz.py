"""Each parser that ticker wrote itself gives a value that reads back, or a clear error. Nothing else may escape."""

import json
import random
from contextlib import suppress
from datetime import UTC
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.states import NOON, decided, workload
from ticker.cli.flags import Where
from ticker.cli.inputs.checked import Checked
from ticker.config.written import check_file
from ticker.core.objects.record import Record, decode_record, encode_record
from ticker.core.policy.keys import KEYS, Context
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import format_duration, parse_or_never
from ticker.core.values.instants import format_exact, parse_instant, parse_zone
from ticker.core.values.selections import parse_selection
from ticker.core.values.text import Invalid
from ticker.core.values.windows import parse_windows

NOISE = [
    *'0123456789 ,-/*?:.;@#+TZhmMdw"{}[]\n\t\0\u00b2\u0663\u2013\u00a0\U0001f600\u0130',
    "9" * 30,
    "9" * 5000,
    "am",
]
PARSERS = {
    "duration": (parse_or_never, format_duration, ["1h30m", "1.5 hours", "never", "2w 3d"]),
    "cron": (parse_cron, str, ["0 3 * * 1-5", "*/5 1,2 29 feb ?", "@daily", "1-59/7 * */10 jan-jun mon"]),
    "windows": (parse_windows, str, ["Mon-Fri 22:00-04:00", "Sat,Sun; Fri 10pm-4am", "00:30-24:00"]),
    "windows of other tools": (
        parse_windows,
        lambda windows: "; ".join(windows.texts) or "always",
        ["Mon-Fri 07:00-19:00,Sat-Sat 10:00-12:00", "su,mo 0:00-23:59:59", "sa 1am-2am UTC", "Sun 01:00-02:00 GMT+2"],
    ),
    "crons of other tools": (parse_cron, lambda cron: cron.text, ["TZ=UTC 0 3 * * *", "@every 1h", "0 13 22-28 * 6"]),
    "zone": (parse_zone, str, ["UTC", "Etc/GMT+2", "Asia/Tokyo", "GMT+2"]),
    "selection": (
        parse_selection,
        lambda found: ",".join(found.words) or "none",
        ["configmaps, secrets", "secret/db-*,cm/app", "secret/[a-c]?", "none"],
    ),
    "wave": (lambda text: KEYS["wave"].parse(text, Context()), KEYS["wave"].show, ["1", "-20", "none"]),
    "instant": (
        parse_instant,
        format_exact,
        ["2027-11-26", "2027-11-26 18:00:00+01:00", "20270102T150000Z", "29 Nov 2027", "1.2.2027"],
    ),
}


def mutate(rng, text, noise=NOISE):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        piece = rng.choice([rng.choice(noise), "", text[rng.randint(0, len(text)) :][:8]])
        text = text[:start] + piece + text[start + rng.randint(0, 2) :]
    return text


def holds(name, text):
    parse, show, _ = PARSERS[name]
    try:
        value = parse(text)
    except Invalid as error:
        assert 10 < len(str(error)) < 1500
        return False
    assert show(parse(show(value))) == show(value), text
    if parse is parse_selection:
        assert all(name in value for name in value.names) and "pod/web" not in value
    if parse is parse_cron:
        assert all(caution.isprintable() for caution in value.cautions())
        assert value.next_after(NOON, UTC) > NOON
    if parse is parse_windows:
        assert NOON <= value.next_open(NOON, UTC) <= NOON + 7 * 86400
    return True


@pytest.mark.parametrize("name", PARSERS)
def test_mutations_of_good_input(name):
    rng = random.Random(name)
    tries = 15000 if name in ("duration", "cron", "windows", "instant") else 4000
    accepted = sum(holds(name, mutate(rng, rng.choice(PARSERS[name][2]))) for _ in range(tries))
    assert tries / 50 < accepted < tries * 0.97


@given(st.sampled_from(list(PARSERS)), st.text())
def test_any_text(name, text):
    holds(name, text)


def test_any_record_is_read_or_refused_and_can_be_decided():
    subject, rng = workload(), random.Random(1)
    times = dict.fromkeys(("written", "rolled", "clock", "since", "missed", "restarted", "ended", "reverted"), NOON)
    good = encode_record(Record(subject.uid, 3, revision="1", outcome="rolling", reverts=4, jitter=5, **times))
    assert encode_record(decode_record(good, subject.uid)) == good
    values = [
        None,
        -1,
        2**53,
        2**70,
        1e308,
        True,
        "",
        [],
        {},
        "9000-12-31T00:00:00Z",
        "0001-01-01T00:00:00+23:59",
        "\u00b2",
    ]
    values += ["2000-01-01T00:00:00Z", "9" * 1500]
    texts = [mutate(rng, good) for _ in range(2000)] + ["[" * 2000, "null", '"\\ud800"']
    texts += [json.dumps({**json.loads(good), key: value}) for key in json.loads(good) for value in values]
    read = 0
    for text in texts:
        with suppress(Invalid):
            record = decode_record(text, subject.uid)
            for config in ({"interval": "1h", "jitter": "1h"}, {"cron": "@hourly", "timezone": "Europe/Berlin"}):
                assert decided(subject, NOON, {"defaults": config}, record=record).wake > NOON
            read += 1
    assert read > 100


def test_mutations_of_a_config():
    rng = random.Random(2)
    sources = [path.read_text() for path in sorted((Path(__file__).parents[2] / "config").glob("*.yaml"))]
    noise = [*NOISE[:-2], "&a ", "*a", "<<: ", "!!", "- ", "\n  ", "null", "---\n", "? "]
    refused = 0
    for _ in range(1500):
        try:
            check_file(mutate(rng, rng.choice(sources), noise).encode())
        except Invalid as error:
            assert str(error).isprintable()
            refused += 1
    assert 300 < refused < 1500


def test_any_shape_of_manifest_is_checked_or_refused(tmp_path):
    """One value at a time is replaced by one of another type, or the text is mutated, as YAML and as JSON."""
    rng, path = random.Random(3), tmp_path / "all.yaml"
    folder = Path(__file__).parents[2] / "config"
    config, flipper, web = (
        json.loads(json.dumps(next(yaml.safe_load_all((folder / f"{name}.yaml").read_text())), default=str))
        for name in ("example", "flipper", "workloads")
    )
    meta = {"name": "ticker", "labels": {"ticker.io/enabled": "true"}, "annotations": {"ticker.io/ignore": "true"}}
    sources = [
        {"config": config, "replicas": 2},
        flipper,
        {"apiVersion": "v1", "kind": "List", "items": [web]},
        {"apiVersion": "v1", "kind": "Namespace", "metadata": meta},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": meta, "data": {"config.yaml": json.dumps(config)}},
    ]
    failed = 0
    for _ in range(800):
        documents = json.loads(json.dumps(rng.sample(sources, 2)))
        holder, key = documents, 0
        while isinstance(inner := holder[key], dict | list) and inner and rng.random() < 0.8:
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        holder[key] = rng.choice([None, [], {}, [None], [[1]], {"a": None}, {"ticker.io/x": {}}, "", "x", 7, True])
        text = rng.choice(["\n---\n", ""]).join(map(json.dumps, documents))
        path.write_text(mutate(rng, text) if rng.random() < 0.2 else text)
        failed += bool(Checked(Where(), [path], config_expected=True).findings.errors)
    assert 200 < failed < 780
