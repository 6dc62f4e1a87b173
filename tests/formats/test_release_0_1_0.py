"""What release 0.1.0 left in a cluster opens whole, to the values that it meant.

The samples are that release's input and what its code made of it. They are never rewritten: a later release gets a
folder of its own.
"""

import json
import math
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import msgspec
import pytest
from msgspec.structs import asdict

from ticker.config.flippers import check_flipper, load_flipper
from ticker.config.loading import check_config, load_config, only_document
from ticker.config.stop import load_stop
from ticker.core.objects import api_types
from ticker.core.objects.record import Clock, LastRollout, Record, Reverts
from ticker.core.objects.record_format import decode_record, encode_record
from ticker.core.objects.restart import Restart, State
from ticker.core.policy.keys import Context, Freeze
from ticker.core.policy.settings import AlertQuery, Config
from ticker.core.views.flipper_status import read_status
from ticker.kube.scope import Note, Scope, read_note

SAMPLES = Path(__file__).with_name("0.1.0")
UID = "6f1c2a9e-3b7d-4c58-9a10-d2e4f6a8b0c1"
MINUTE, HOUR = 60, 3600


def at(text):
    return datetime.fromisoformat(text).timestamp()


def stored(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


def cut_to(old, new):
    """`new` without the keys that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], value) for key, value in new.items() if key in old}
    return new


NOON = at("2027-01-04T12:00:00Z")
RECORDS = {
    "bare": Record(UID),
    "every field": Record(
        UID,
        serial=41,
        written=NOON + 1,
        request="2027-01-04T10:00:00Z",
        resynced=NOON + 8,
        rollout=LastRollout("7", "2027-01-04T11:00:00Z", started_at=NOON + 2, deploying=True, unpruned=True),
        clock=Clock(NOON + 3.25, jitter=90, cron="0 3 * * 1-5", cron_since=NOON + 4, missed_until=NOON + 5),
        restart=Restart(State.COMPLETED, began=NOON + 6, ended=NOON + 7),
        reverts=Reverts(stamps=2, reverted_at=NOON + 9),
    ),
    "rolling": Record(UID, serial=2, restart=Restart(State.RUNNING, NOON)),
    **{
        name: Record(UID, serial=2, restart=Restart(State(name), NOON))
        for name in ("completed", "failed", "dismissed", "superseded")
    },
}


@pytest.mark.parametrize("name", stored("records"))
def test_a_record_opens_and_is_written_back_as_it_was(name):
    text = stored("records")[name]
    assert decode_record(text, UID) == RECORDS[name]
    assert json.loads(encode_record(RECORDS[name])) == json.loads(text)


@pytest.mark.parametrize("name", stored("configs"))
def test_a_config_keeps_its_normal_form_and_digest(name):
    """The commands compare their digest with the leader's, which may be of the other release."""
    config, normal = check_config(only_document((SAMPLES / name).read_bytes()))
    assert {"digest": config.digest, "normal": normal} == stored("configs")[name]


@pytest.fixture
def config():
    return load_config((SAMPLES / "every-key.yaml").read_bytes())


def test_the_defaults_and_rules_keep_their_values(config):
    defaults = dict(config.defaults.values)
    nights = [((day * 24 + 22) * HOUR, (day * 24 + 28) * HOUR) for day in range(4)]
    assert list(defaults.pop("windows").spans) == [*nights, ((4 * 24 + 22) * HOUR, 7 * 24 * HOUR)]
    assert defaults == {
        "interval": 24 * HOUR,
        "startingDeadline": 2 * HOUR,
        "resyncInterval": 10 * MINUTE,
        "resyncAnnotation": "reconcile.fluxcd.io/requestedAt",
        "timezone": ZoneInfo("Europe/Berlin"),
        "jitter": 15 * MINUTE,
        "suspend": 0,
        "requireHealthy": False,
        "allowDowntime": True,
        "pruneRestartRevisions": False,
    }
    assert config.context == Context(ZoneInfo("Europe/Berlin"), 5 * MINUTE)

    mesh, batch = config.rules
    assert (mesh.source, mesh.locked, batch.source, batch.locked) == ("rule mesh", True, "rules[1]", False)
    shown = {key: value.text if key == "cron" else str(value) for key, value in mesh.values.items()}
    assert shown == {"cron": "0 3 * * 1-5", "startingDeadline": "inf", "windows": "always"}
    assert (mesh.match.namespaces, mesh.match.names) == (("shop", "team-*"), ("web-*",))
    assert (mesh.match.kinds, mesh.match.labels) == (("deployment", "statefulset"), ("mesh=true",))
    assert [(each.key, each.operator, each.values) for each in mesh.match.expressions] == [
        ("tier", "In", ("front", "back")),
        ("track", "NotIn", ("canary",)),
        ("owner", "Exists", ()),
        ("legacy", "DoesNotExist", ()),
    ]
    assert batch.values == {"interval": math.inf, "suspend": at("2027-02-01T00:00:00Z")}
    assert batch.match.namespaces == ("batch",)


def test_the_other_sections_keep_their_values(config):
    assert [(each.start, each.until, each.reason, each.match.namespaces) for each in config.freezes] == [
        (at("2026-12-24T00:00+01:00"), at("2026-12-27T00:00+01:00"), "holidays", ("shop",)),
        (at("2027-03-01T08:00Z"), at("2027-03-01T09:30Z"), "no reason given", ()),
    ]
    limits = {
        "max_concurrent_rollouts": 7,
        "max_concurrent_rollouts_per_namespace": 2,
        "max_failed_rollouts": 4,
        "rollout_timeout": 45 * MINUTE,
        "writes_per_second": 12.5,
        "min_interval": 5 * MINUTE,
    }
    assert cut_to(limits, asdict(config.limits)) == limits
    periods = {"poll": 30, "resync": 20 * MINUTE, "retry": 0.5, "status": 10}
    assert cut_to(periods, asdict(config.periods)) == periods
    assert config.alerts == AlertQuery("http://prometheus.invalid:9090", 'ALERTS{severity="page"}')

    hook, slack = config.notifications
    assert (hook.url, hook.format, hook.events) == ("https://hooks.invalid/ticker", "json", {"Restarted", "Overdue"})
    assert (slack.url, slack.url_from_env, slack.format) == ("", "SLACK_WEBHOOK", "slack")
    assert slack.events >= {
        *("ConfigInvalid", "InvalidSetting", "Missed", "Overdue", "PruneFailed", "Restarted", "RolloutFailed"),
        *("StampReverted", "TooManyFailures", "Unhealthy", "UnsupportedStrategy", "WouldCauseDowntime", "WriteFailed"),
    }


def flipper(name):
    body = stored("flippers")[name]["object"]
    meta = SimpleNamespace(name=name, namespace=body["metadata"]["namespace"], creation_timestamp=None)
    return load_flipper(SimpleNamespace(metadata=meta, spec=body["spec"]), Config(), "ticker-system")


@pytest.mark.parametrize("name", ["every-key", "interval", "overreach"])
def test_a_flipper_keeps_its_normal_form_and_its_reach(name):
    sample, loaded = stored("flippers")[name], flipper(name)
    assert check_flipper(sample["object"]["spec"], Config())[1] == sample["normal"]
    assert (loaded.problem, loaded.reach.namespaces, bool(loaded.overreach)) == ("", ("shop",), name == "overreach")


def test_a_flipper_keeps_its_values():
    layer = flipper("every-key").layer
    values = dict(layer.values)
    assert (str(values.pop("cron")), str(values.pop("windows")), layer.locked) == ("30 2 * * *", "01:00-05:00", True)
    assert values == {
        "startingDeadline": 30 * MINUTE,
        "resyncInterval": HOUR,
        "timezone": ZoneInfo("Asia/Tokyo"),
        "jitter": 5 * MINUTE,
        "suspend": at("2027-02-01T00:00:00Z"),
        "requireHealthy": False,
        "allowDowntime": True,
        "pruneRestartRevisions": False,
    }
    assert flipper("interval").layer.values == {"interval": 12 * HOUR, "suspend": math.inf}


def test_an_invalid_flipper_still_holds_its_namespace():
    loaded = flipper("invalid")
    assert "spec.interval" in loaded.problem
    assert loaded.reach.namespaces == ("shop",)


@pytest.mark.parametrize("name", stored("flippers"))
def test_a_flippers_status_opens_whole(name):
    status = stored("flippers")[name]["object"]["status"]
    assert cut_to(status, msgspec.to_builtins(read_status(status))) == status


def test_the_leases_note_opens_and_says_nothing_of_the_stop():
    notes = {name: read_note(annotations) for name, annotations in stored("lease-annotations").items()}
    assert notes == {
        "default": Note(Scope((), ("deployments.apps",), "ticker.io/enabled=true", ""), "defaults", stop=None),
        "every field": Note(
            Scope(("shop", "pay"), ("deployments.apps", "statefulsets.apps"), "mesh=true", "blue"),
            config="d42ed167f753",
            config_map="ticker-system/ticker",
            alert="1 alert is firing",
            all_halted=True,
            in_flight=3,
            stop=None,
        ),
    }


def test_the_emergency_stop_stays_in_force():
    assert {name: load_stop(api_types.ConfigMap(data=body["data"])) for name, body in stored("stops").items()} == {
        "open-ended": Freeze(0, math.inf, "incident"),
        "timed": Freeze(0, NOON + HOUR, "release"),
    }
