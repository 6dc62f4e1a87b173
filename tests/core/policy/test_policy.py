import random

import pytest

from tests.support.states import DAY, HOUR, at, policy, workload
from ticker.core.policy.match_index import Index
from ticker.core.values.durations import NEVER
from ticker.core.values.match import Expression, Match

RULES = {
    "defaults": {"interval": "24h", "jitter": "5m"},
    "rules": [
        {"name": "vault", "match": {"names": ["vault"]}, "interval": "7d", "locked": True},
        {"name": "mesh", "match": {"labels": {"mesh": "true"}}, "cron": "0 3 * * *"},
        {"name": "teams", "match": {"namespaces": ["team-*"]}, "interval": "2h", "windows": ["Sat"]},
    ],
}


def test_layers_apply_key_by_key_in_order():
    subject = workload(namespace="team-a", settings={"timezone": "Asia/Tokyo"})
    flippers = [
        ("team-a", "own", {"jitter": "1m", "timezone": "Europe/Oslo"}),
        ("home", "central", {"jitter": "2m", "allowDowntime": True}),
        ("team-a", "later", {"interval": "9h"}),
    ]
    found = policy(subject, RULES, flippers=flippers)
    assert (found.interval, found.jitter, found.allow_downtime, str(found.timezone)) == (
        2 * HOUR,
        60,
        True,
        "Asia/Tokyo",
    )
    assert found.sources == {
        "interval": "rule teams",
        "windows": "rule teams",
        "allowDowntime": "Flipper home/central",
        "jitter": "Flipper team-a/own",
        "timezone": "annotation",
    }
    assert (found.governors, found.shadowed) == (("home/central", "team-a/own"), ("team-a/later",))


def test_only_the_first_rule_applies_and_either_schedule_replaces_both():
    meshed = policy(workload(namespace="team-a", labels={"mesh": "true"}), RULES)
    assert (meshed.interval, str(meshed.cron), meshed.windows.spans) == (NEVER, "0 3 * * *", ())
    assert not policy(workload(labels={"mesh": "true"}, settings={"interval": "never"}), RULES).scheduled


def test_a_lock_is_the_last_layer_but_the_label_still_suspends():
    subject = workload("vault", settings={"interval": "1h"}, labels={"ticker.io/suspend": "true"})
    found = policy(subject, RULES, flippers=[("shop", "own", {"interval": "2h"}), ("shop", "bad", {"x": 1})])
    assert (found.interval, found.suspend, found.problem) == (7 * DAY, NEVER, "")
    assert found.locked_out == ("shop/own", "shop/bad")


def test_no_layer_lifts_a_suspension():
    subject = workload(labels={"ticker.io/suspend": "false"})
    found = policy(subject, {"defaults": {"suspend": "2027-02-01"}}, flippers=[("shop", "own", {"suspend": False})])
    assert (found.suspend, found.sources["suspend"]) == (at("2027-02-02T00:00"), "defaults")


@pytest.mark.parametrize(
    ("annotations", "interval"),
    [
        ({"ticker.io/interval": "1d"}, DAY),
        ({"ticker.io/Interval": " 12 Hours\n"}, 12 * HOUR),
        ({"Ticker.io/interval": "2h"}, 2 * HOUR),
        ({"ticker.io/interval": "2h", "ticker.io/resyncInterval": "5m", "ticker.io/allow_downtime": "Yes"}, 2 * HOUR),
    ],
)
def test_annotations_as_typed(annotations, interval):
    found = policy(workload(annotations=annotations))
    assert (found.interval, found.problem) == (interval, "")


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"interval": "daily"}, '"daily": is not a duration; did you mean 24h?'),
        ({"intervall": "1h"}, "did you mean ticker.io/interval?"),
        ({"interval": "30s"}, "limits.minInterval"),
        ({"interval": "1h", "cron": "@daily"}, "one setting"),
        ({"interval": "1h", "Interval": "2h"}, "twice"),
        ({"suspend": "true"}, "is a label"),
        ({"resync-annotation": "example.com/x"}, "only in the controller's config"),
        ({"restart-requested-at": "now"}, "is not a time"),
        ({"cron": "0 12 * * *", "windows": "22:00-04:00"}, "can never start inside"),
    ],
)
def test_a_bad_annotation_is_a_problem_that_says_the_fix(settings, hint):
    assert hint in policy(workload(settings=settings), RULES).problem


def test_a_suspend_label_that_cannot_be_read_holds():
    assert "label ticker.io/suspend" in policy(workload(labels={"ticker.io/suspend": "2h"})).problem


@pytest.mark.parametrize(
    ("namespace", "spec", "held"),
    [
        ("shop", {"interval": "soon", "match": {"names": ["web"]}}, {"shop/web"}),
        ("shop", {"interval": "1h", "match": {"nmes": ["web"]}}, {"shop/web", "shop/api"}),
        ("shop", {"interval": "1h", "match": None}, {"shop/web", "shop/api"}),
        ("shop", {"limits": {"maxConcurrentRollouts": 99}}, {"shop/web", "shop/api"}),
        ("shop", {"interval": "soon", "match": {"namespace": "bank"}}, set()),
        ("home", {"interval": "soon", "match": {"namespace": "bank"}}, {"bank/web"}),
        ("home", {"interval": "1h", "match": 7}, {"home/web"}),
        ("home", {"interval": "soon"}, {"shop/web", "shop/api", "bank/web", "home/web"}),
        ("home", {"interval": "1h", "mtch": {"namespace": "bank"}}, {"home/web"}),
    ],
)
def test_what_a_bad_flipper_holds(namespace, spec, held):
    subjects = [workload("web", "shop"), workload("api", "shop"), workload("web", "bank"), workload("web", "home")]
    assert {s.uid for s in subjects if policy(s, flippers=[(namespace, "f", spec)]).problem} == held


def test_a_flipper_cannot_reach_another_namespace():
    flippers = [("shop", "greedy", {"interval": "1h", "match": {"namespaces": ["*"]}})]
    assert [policy(workload(namespace=ns), flippers=flippers).interval for ns in ("shop", "bank")] == [HOUR, NEVER]


@pytest.mark.parametrize(
    ("match", "matches"),
    [
        ("{labels: {mesh: true, tier: 1}}", True),
        ("{labels: {mesh: True}}", True),
        ("{labels: {tier: 1.0}}", False),
        ("{namespace: shop, names: [w*, x]}", True),
        ("{namespace: sho}", False),
        ("{namespaces: 'bank, shop'}", True),
        ("{kinds: [deploy]}", True),
        ("{kinds: [StatefulSet]}", False),
        ("{expressions: [{key: tier, operator: in, values: [1, 2]}]}", True),
        ("{expressions: [{key: tier, operator: NotIn, values: [1]}]}", False),
        ("{expressions: [{key: other, operator: NotIn, values: [1]}]}", True),
        ("{expressions: [{key: mesh, operator: Exists}, {key: other, operator: does not exist}]}", True),
        ("{expressions: [{key: mesh, operator: DoesNotExist}]}", False),
    ],
)
def test_match(match, matches):
    subject = workload(labels={"mesh": "true", "tier": "1"})
    assert policy(subject, f"rules: [{{interval: 1h, match: {match}}}]").scheduled == matches


def test_the_index_finds_what_trying_each_match_finds():
    rng = random.Random(3)

    def some(*options):
        return tuple(rng.sample(options, rng.choice([0, 0, 1, 2])))

    expressions = (Expression("a", "In", ("1", "2")), Expression("b", "NotIn", ("1",)), Expression("c", "Exists"))
    matches = [
        Match(
            some("n1", "n*", "m"),
            some("w1", "w2", "w*", "x?", "*3", "[wx]1"),
            some("deploy", "sts"),
            some("a=1", "b=1"),
            some(*expressions),
        )
        for _ in range(200)
    ]
    index = Index((match, number) for number, match in enumerate(matches))
    for _ in range(500):
        namespace, rest = (
            rng.choice(["n1", "n2", "m"]),
            (rng.choice(["w1", "w3", "x1"]), ("deploy",), some("a=1", "b=1", "c=1")),
        )
        assert index.find(namespace, *rest) == [
            n for n, m in enumerate(matches) if m.reaches(namespace) and m.selects(*rest)
        ]


def test_a_shadowed_flippers_suspension_holds():
    found = policy(
        flippers=[("shop", "old", {"interval": "1h"}), ("shop", "stop", {"suspend": True, "interval": "2h"})]
    )
    assert (found.interval, found.suspend, found.sources["suspend"]) == (HOUR, NEVER, "Flipper shop/stop")


def test_too_many_flippers_hold_their_namespace():
    flippers = [("shop", f"f{n}", {"match": {"names": ["other"]}}) for n in range(51)]
    assert policy(flippers=flippers[:50]).problem == ""
    assert "may have 50 Flippers" in policy(flippers=flippers).problem


def test_jitter_that_would_keep_some_workloads_out_of_their_window_is_refused():
    settings = {"cron": "0 3 * * *", "windows": "03:00-03:30"}
    assert policy(workload(settings={**settings, "jitter": "30m"})).problem == ""
    assert "after a jitter of up to 1h" in policy(workload(settings={**settings, "jitter": "1h"})).problem


def test_a_flipper_suspends_under_a_lock_too():
    flippers = [("shop", "stop", {"suspend": True, "interval": "1h"})]
    found = policy(workload(), {"rules": [{"interval": "7d", "locked": True}]}, flippers=flippers)
    assert (found.suspend, found.sources["suspend"], found.interval) == (float("inf"), "Flipper shop/stop", 7 * 86400)
    for spec in ({"suspend": True, "intervall": "1h"}, {"suspended": True}):
        assert policy(workload(), {"rules": [{"locked": True}]}, flippers=[("shop", "stop", spec)]).problem
