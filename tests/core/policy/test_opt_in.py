"""What is opted in, and what goes by the labels of Namespaces."""

import pytest
from msgspec.structs import replace

from tests.support.states import at, policy, settings, workload
from ticker.core.policy.opt_in import differing, opt_in, reaches_unlabelled
from ticker.core.policy.resolver import Resolver

ON = ("ticker.io/enabled=true",)
BY_NAMESPACE = "the label on its Namespace"
PROD = {"namespaceLabels": {"env": "prod"}}


def rules(*matches, **more):
    return {"config": {"rules": [{"match": match, "optIn": True, **more} for match in matches]}}


@pytest.mark.parametrize(
    ("subject", "given", "by", "why_not"),
    [
        ({}, {}, "", ""),
        ({"label": "true"}, {}, "its label", ""),
        ({}, {"namespaces": {"shop": ON}}, BY_NAMESPACE, ""),
        ({}, {"namespaces": {"other": ON}}, "", ""),
        ({"label": "false"}, {"namespaces": {"shop": ON}, **rules({})}, "", 'is "false"'),
        ({"label": "no"}, {"namespaces": {"shop": ON}}, "", 'is "no"'),
        ({}, {"namespaces": {"shop": ("ticker.io/enabled=false",)}, **rules({})}, "", "Its Namespace"),
        ({"label": "true"}, {"namespaces": {"shop": ("ticker.io/enabled=false",)}}, "its label", ""),
        ({}, rules({"names": ["api"]}, {"names": ["web"]}), "rules[1]", ""),
        ({}, {"config": {"rules": [{"interval": "1h"}, {"optIn": True}]}}, "rules[1]", ""),
        ({}, {**rules(PROD), "namespaces": {"shop": ("env=prod",)}}, "rules[0]", ""),
        ({}, {**rules(PROD), "namespaces": {"shop": ("env=dev",)}}, "", ""),
        ({}, {**rules(PROD), "hidden": True}, "", "may not list Namespaces"),
        ({}, {"flippers": [("shop", "f", {"optIn": True})]}, "Flipper shop/f", ""),
        ({}, {"flippers": [("other", "f", {"optIn": True, "match": {"namespace": "shop"}})]}, "", ""),
        ({}, {"flippers": [("shop", "f", {"optIn": True, "intervall": "1h"})]}, "Flipper shop/f", ""),
        ({}, {"flippers": [("shop", "f", {"optIn": True, "mach": {"names": ["api"]}})]}, "", ""),
        ({}, {"flippers": [("home", "f", {"optIn": True})]}, "Flipper home/f", ""),
        ({"namespace": "home"}, {"flippers": [("home", "f", {"optIn": True})]}, "", "only if its match names"),
        ({"namespace": "kube-system"}, rules({}, {"namespace": "kube-*"}), "", "only if its match names"),
        ({"namespace": "kube-system"}, rules({}, {"namespaces": ["a*", "kube-system"]}), "rules[1]", ""),
        ({"namespace": "kube-system"}, {"namespaces": {"kube-system": ON}}, BY_NAMESPACE, ""),
        ({"owner": "Kafka"}, rules({}), "", "A Kafka owns it"),
        ({"owner": "Kafka"}, rules({}, method="evict"), "rules[0]", ""),
        ({"owner": "Kafka", "settings": {"method": "evict"}}, {"namespaces": {"shop": ON}}, BY_NAMESPACE, ""),
        ({"owner": "Kafka", "label": "true"}, {}, "its label", ""),
    ],
)
def test_what_is_opted_in(subject, given, by, why_not):
    labels, owner = {"ticker.io/enabled": subject.pop("label")} if "label" in subject else {}, subject.pop("owner", "")
    verdict = opt_in(Resolver(found := settings(**given)), replace(workload(labels=labels, **subject), owner=owner))
    assert (verdict.by, why_not in verdict.why_not, bool(verdict.why_not)) == (by, True, bool(why_not))
    assert by in ("", "its label") or reaches_unlabelled(found)


def test_only_labels_that_are_asked_about_count_as_new_settings():
    def under(**namespaces):
        return settings(**rules(PROD), namespaces=namespaces)

    assert under(shop=("env=prod", "team=a"), idle=("env=dev",)) == under(shop=("team=b", "env=prod"))
    assert differing(under(shop=("env=prod",), old=ON), under(shop=("env=prod",), new=ON)) == {"old", "new"}
    assert differing(under(), settings(**rules(PROD, method="evict"))) is None
    assert differing(under(), settings(**rules(PROD, interval="2h"))) == set()
    assert (
        differing(settings(namespaces={"shop": ON}), settings({"rules": [{"match": PROD}]}, namespaces={"shop": ON}))
        == set()
    )
    assert not reaches_unlabelled(settings({"rules": [{"match": PROD}]}, namespaces={"shop": ("env=prod",)}))


def test_without_namespaces_whatever_their_labels_might_match_is_held():
    freeze = {"from": "2027-01-01", "until": "2027-01-09", "match": PROD}
    config = {
        "rules": [{"match": {"names": ["web"], **PROD}, "interval": "2h"}, {"interval": "1h"}],
        "freezes": [freeze],
    }
    for labels, interval, freezes in ((("env=prod",), 7200, 1), ((), 3600, 0)):
        found = policy(config=config, namespaces={"shop": labels})
        assert (found.interval, len(found.freezes), found.problem) == (interval, freezes, "")
    assert (
        "may not list Namespaces, so it cannot tell whether rules[0] applies"
        in policy(config=config, hidden=True).problem
    )
    other = policy(workload("api"), config, hidden=True)
    assert (other.problem, len(other.freezes)) == ("", 1)
    assert "still opted in" in policy(namespaces={"shop": ON}, hidden=True).problem


@pytest.mark.parametrize(
    ("zone", "start"), [({}, "2027-01-16T23:00"), ({"timezone": "America/Los_Angeles"}, "2027-01-17T08:00")]
)
def test_a_freeze_is_in_its_own_zone_or_the_defaults(zone, start):
    config = {
        "defaults": {"timezone": "Europe/Berlin"},
        "freezes": [{"from": "2027-01-17", "until": "2027-01-17", **zone}],
    }
    (freeze,) = policy(config=config).freezes
    assert (freeze.start, freeze.until) == (at(start), at(start) + 86400)
