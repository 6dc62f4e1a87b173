"""Each parser that ticker wrote itself gives a value that reads back, or a clear error. Nothing else may escape."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cronjobs import cronjob
from tests.support.states import NOON, ConfigMaps, answer, decided, env_from, settings, stored, workload
from ticker.cli.flags import Where
from ticker.cli.linter.checked import Checked
from ticker.config.cronjobs.drafts import import_cronjobs
from ticker.config.cronjobs.job_types import CronJob
from ticker.config.stop import load_stop, stop_account
from ticker.config.written import check_file
from ticker.core.decide.case import Surroundings
from ticker.core.decide.changes.tags import tag_of
from ticker.core.decide.decision import decide
from ticker.core.engine.engine import Engine
from ticker.core.engine.jobs import Done, Write
from ticker.core.objects import api_types
from ticker.core.objects.history import History, Told, account_of, merged
from ticker.core.objects.quotas import quantity
from ticker.core.objects.record_format import MAX_SIZE, STORED_TYPES, decode_record, encode_record
from ticker.core.objects.requests import details_of
from ticker.core.policy.keys import KEYS, Context
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Config, Settings
from ticker.core.values.cron import parse_cron
from ticker.core.values.durations import format_duration, parse_or_never
from ticker.core.values.instants import format_exact, parse_instant, parse_zone
from ticker.core.values.selections import parse_selection
from ticker.core.values.text import Invalid
from ticker.core.values.windows import parse_windows
from ticker.core.views import team
from ticker.core.views.status import row_of
from ticker.kube.connection import kubeconfig, routes
from ticker.kube.decoding import shaped
from ticker.kube.errors import Trouble
from ticker.kube.history import Past
from ticker.kube.scope import NOTE, Note, Scope, read_note

NOISE = [
    *'0123456789 ,-/*?:.;@#+TZhmMdw"{}[]\n\t\0\u00b2\u0663\u2013\u00a0\U0001f600\u0130',
    "9" * 30,
    "9" * 5000,
    "am",
]
OTHER_SHAPES = [None, [], {}, [None], [[1]], {"a": None}, "", "x", 7, -1, 2**70, 1e308, True]
DEEP = '{"unknown":' + "[" * 5000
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


def reshaped(rng, document, values=OTHER_SHAPES):
    """A copy in which one value is mutated if it is a text, or else replaced, mostly by one of another type."""
    holder, key = (root := [json.loads(json.dumps(document))]), 0
    while isinstance(inner := holder[key], dict | list) and inner and (holder is root or rng.random() < 0.9):
        holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
    holder[key] = mutate(rng, inner) if isinstance(inner, str) and rng.random() < 0.6 else rng.choice(values)
    return root[0]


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
    good = encode_record(stored(subject.uid, serial=3, revision="1", outcome="rolling", reverts=4, jitter=5, **times))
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
                decision = decided(subject, NOON, {"defaults": config}, record=record)
                assert decision.wake > NOON and not decision.broken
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


TEXT_FIELDS = {
    "digests": ["", "x", "abcdez......", "." * 200],
    "pending": ["", "x", "......abcd", "\u00b2" * 60],
    "tried": ["abcd", "x" * 41, tag_of("configmap/app")],
    "doubted": ["abcd", "x" * 41, tag_of("configmap/app")],
    "carried": ["abcd", "x" * 41],
    "trial": ["running", "curing", "failed", "passed", "open", "other"],
    "recent": ["1 2 3", f"{NOON:.0f} " * 3, "9" * 50, "\u00b2"],
    "method": ["evict", "other"],
    "trigger": ["change", "other"],
    "outcome": ["rolling", "completed", "failed", "dismissed", "superseded"],
}


def test_any_mix_of_a_records_fields_is_run_and_shown_and_is_written_back_readable():
    """Each value is good by itself, and together they are what no ticker would write."""
    rng, started = random.Random(4), 0
    choices = {
        str: ["x", "\0\n"],
        bool: [True],
        float: [format_exact(NOON + offset) for offset in (-8e8, -5, 5, 9e10)],
    }
    fields = {
        key: TEXT_FIELDS.get(key) or choices.get(kind, [1, 3, int(NOON), 2**53 - 100])
        for key, kind in STORED_TYPES.items()
        if key not in ("v", "uid")
    }
    policies = [{"cron": "@hourly", "wave": 1}, {"interval": "1h", "method": "evict"}, {"method": "evict"}, {}]
    configs = [settings({"defaults": {"restartOn": ["configmaps"], **each}}) for each in policies]
    for _ in range(1200):
        chosen = {name: rng.choice(fields[name]) for name in rng.sample(list(fields), rng.randint(1, 25))}
        text = json.dumps({"v": 1, "uid": "shop/web", "revision": "1", **chosen, "stamp": ""})
        subject = workload(annotations={"ticker.io/state": text}, pod=env_from("app"))
        assert subject.record, text
        engine, maps = Engine(watched=["configmap"]), ConfigMaps()
        engine.retune(rng.choice(configs))
        engine.reads.set_key(b"k" * 16)
        maps.put(None, "app", {"a": "b"}, NOON - 100, 1)
        engine.observe(subject, NOON)
        engine.lead(True)
        for now in (NOON, NOON, NOON + 4000):
            steps = iter(range(100, -1, -1))
            maps.answer(engine, now)
            assert not engine.advance(now, steps.__next__), f"it never comes to rest: {text}"
            if job := engine.next_job(now, lambda _: True):
                if isinstance(job, Write):
                    written, started = encode_record(job.record), started + bool(job.cause)
                    assert len(written) <= MAX_SIZE and decode_record(written, subject.uid), text
                engine.conclude(job, Done() if isinstance(job, Write) else answer(job), now)
        assert not [notice for notice in engine.take_notices() if "fault in ticker" in notice.message], text
        snapshot = engine.snapshot()
        assert row_of(snapshot, snapshot.tracked[0], now).to_json()["message"]
        assert account_of(subject, subject.record).method in ("rollout", "evict")
    assert started > 20


def test_any_team_view_is_read_or_refused_and_can_be_decided_by():
    rng, read = random.Random(5), 0
    config = (Path(__file__).parents[2] / "config/example.yaml").read_text()
    flippers = [("home", "all", {"interval": "1h", "restartOn": ["secrets"], "wave": 2, "match": {"names": ["w*"]}})]
    rules = team.rules_for(settings(config, flippers), "home")
    good = {"metadata": {"name": "ticker"}, "spec": json.loads(msgspec.json.encode(team.TeamSpec(settings=rules)))}
    for _ in range(1500):
        raw = msgspec.json.encode({**good, "spec": reshaped(rng, good["spec"])})
        published = shaped(raw, team.TeamView).spec.settings
        with suppress(Invalid):
            found = Settings(team.config_of(published), flippers=team.flippers_of(published, "home"), home="home")
            for namespace in ("mesh", "shop"):
                subject = workload(namespace=namespace)
                decision = decide(
                    subject, Resolver(found).policy(subject), None, Surroundings(found.config.limits), NOON
                )
                assert decision.wake > NOON and not decision.broken
            read += 1
    assert 300 < read < 1500


def test_any_history_object_is_added_to_and_listed():
    rng, subject, kept = random.Random(6), workload(), 0
    old, new = (account_of(subject, stored(subject.uid, restarted=NOON + n, outcome="rolling")) for n in (0, 9))
    spec = {"entries": msgspec.to_builtins([old, stop_account(load_stop(api_types.ConfigMap()))]), "dropped": 1}
    for _ in range(1500):
        day = shaped(msgspec.json.encode({"metadata": {"name": "day"}, "spec": reshaped(rng, spec)}), History).spec
        after = merged(day, [Told(new, first=True)] * 2)
        assert after.entries.count(new) == 1
        rows = json.loads(json.dumps(Past([("shop", entry) for entry in after.entries], {}).rows()))
        kept += len(rows) == 3
    assert 300 < kept < 1500


SCRIPTS = [
    "set -euo pipefail\nkubectl -n shop rollout restart deploy/web && kubectl rollout status deploy/web --timeout=5m",
    'for d in api web; do kubectl rollout restart "deployment/$d" || echo "no $d"; sleep 30; done # nightly',
    "kubectl get deploy -l 'tier in (a,b),!x' -o name | xargs -r -n1 kubectl rollout restart",
    'NS=${NS:-shop}; echo "$(date -u)"; exec kubectl --namespace="$NS" rollout restart sts db \\\n cache',
    "for d in $(kubectl get ds -o jsonpath='{.items[*].metadata.name}'); do kubectl rollout restart ds $d; done",
]
SHELL_NOISE = [
    *"$(){}`'\"\\|&;<>#=\n \x01",
    "$(",
    "${",
    " do ",
    " done",
    " for ",
    " | xargs ",
    " -l ",
    " -n ",
    "9" * 400,
]


def test_any_cronjob_becomes_valid_flippers_or_is_left_out_with_a_reason():
    rng, imported = random.Random(7), 0
    more = {
        "timeZone": "Europe/Berlin",
        "startingDeadlineSeconds": 60,
        "container": {"env": [{"name": "NS", "value": "a"}]},
    }
    for _ in range(1200):
        script = rng.choice(SCRIPTS)
        body = cronjob(mutate(rng, script, rng.choice([NOISE, SHELL_NOISE])) if rng.random() < 0.7 else script, **more)
        with suppress(msgspec.ValidationError):
            job = msgspec.convert(reshaped(rng, body) if rng.random() < 0.4 else body, CronJob)
            found = import_cronjobs([job], Config())
            assert bool(found.drafts) + len(found.left_out) + found.unrelated == 1, body
            assert all(0 < len(why) < 1500 for why in found.left_out.values()), body
            for draft in found.drafts:
                spec = yaml.safe_load(draft.to_yaml())["spec"]
                assert not settings(flippers=[(draft.namespace, draft.name, spec)]).flippers[0].problem, body
            imported += bool(found.drafts)
    assert 120 < imported < 1000


def test_any_kubeconfig_is_read_or_refused_without_its_token_being_quoted(tmp_path):
    """Nothing is run, and no connection is made."""
    rng, path, token, read = random.Random(8), tmp_path / "config", "s3cr3t" * 4, 0
    plugin = {"command": "./login", "apiVersion": "v1", "args": ["a"], "env": [{"name": "A", "value": token}]}
    cluster = {"server": "https://api.invalid:6443/x", "proxy-url": f"http://me:{token}@proxy.invalid:3128"}
    good = {
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": {**cluster, "certificate-authority": "ca.crt"}}],
        "users": [{"name": "a", "user": {"token": token, "exec": plugin, "as": "me", "as-groups": ["g"]}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "shop"}}],
    }
    text, noise = (
        yaml.safe_dump(good),
        [*NOISE, "&a ", "*a", "<<: ", "!!", "- ", "\n  ", "? ", "!!binary ", "!!int ", "!!bool ", "!!float "],
    )
    loops = [
        "users: &a [*a]",
        "&a {preferences: *a}",
        "? [a]\n: b",
        "users: [{name: a, 1: b}]",
        "[" * 5000,
        "kind: !!bool x",
        "kind: !!int",
    ]
    for source in [
        *loops,
        *(mutate(rng, text, noise) for _ in range(400)),
        *(reshaped(rng, good) for _ in range(1500)),
    ]:
        path.write_text(source if isinstance(source, str) else json.dumps(source))
        try:
            if found := kubeconfig.select([path], None):
                server = routes.server_url(found.cluster.server)
                assert server.origin().host
                routes.proxy_for(server, found.cluster.proxy_url, {})
                read += 1
        except Trouble as error:
            assert token not in str(error), source
    assert 200 < read < 2000


def test_any_no_proxy_list_is_read():
    rng, exempt = random.Random(9), 0
    servers = [routes.server_url(f"https://{host}:6443") for host in ("api.corp.invalid", "192.0.2.1", "[2001:db8::1]")]
    for _ in range(2000):
        entries = mutate(rng, "*.corp.invalid:6443, 192.0.2.0/24,[2001:db8::1]:6443")
        exempt += not routes.proxy_for(rng.choice(servers), "", {"HTTPS_PROXY": "proxy.invalid", "NO_PROXY": entries})
    assert 500 < exempt < 2000


def test_any_details_of_a_request_note_on_the_lease_emergency_stop_or_quantity_gives_a_usable_value():
    rng = random.Random(10)
    made = api_types.Meta(creation_timestamp=datetime.fromtimestamp(NOON, UTC))
    details = {"at": "now", "by": "ann", "reason": "CVE"}
    stop = {"until": "2027-11-26 18:00", "since": "2027-01-04T12:00:00Z", "reason": "incident", "by": "ann"}
    note = json.loads(msgspec.json.encode(Note(Scope(("deployments.apps",)), "digest")))
    assert read_note({NOTE: json.dumps(note)})
    for _ in range(1500):
        text = rng.choice([json.dumps(reshaped(rng, details)), mutate(rng, json.dumps(details)), DEEP[:1800]])
        found = details_of(workload(annotations={"request.ticker.io/details": text}), "now")
        assert found.at in ("", "now") and len(found.by) <= 100
        text = rng.choice([json.dumps(reshaped(rng, note)), mutate(rng, json.dumps(note)), DEEP])
        assert isinstance(read_note({NOTE: text}), Note | None)
        freeze = load_stop(api_types.ConfigMap(made, data={key: mutate(rng, value) for key, value in stop.items()}))
        assert parse_instant(stop_account(freeze).time) <= freeze.since
        assert quantity(mutate(rng, rng.choice(["1.5Gi", "250m", "1e3", "12E"]))).is_finite()
