"""Reading CronJobs: what is understood, what is refused and why, and the Flippers that come of it."""

import msgspec
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cronjobs import cronjob
from ticker.config.cronjobs.drafts import import_cronjobs
from ticker.config.cronjobs.job_types import CronJob
from ticker.config.cronjobs.reading import read_cronjob
from ticker.config.written import check_file
from ticker.core.policy.settings import Config

RESTART, STATUS = "kubectl rollout restart", "kubectl rollout status"
WEB = f"{RESTART} deploy/web"
JSONPATH, COLUMN = "jsonpath='{.items[*].metadata.name}'", "--no-headers -o custom-columns=N:.metadata.name"
OWN_NAMESPACE = {"fieldRef": {"fieldPath": "metadata.namespace"}}
NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"


def imported(*bodies):
    return import_cronjobs([msgspec.convert(body, CronJob) for body in bodies], Config())


def order(body):
    """As "a b > c": the targets of each wave, short of what is usual."""

    def short(target):
        kind = "" if target.kind == "Deployment" else f"{target.kind}/"
        return f"{target.namespace}:".removeprefix("shop:") + kind + (target.name or f"[{target.selector}]")

    return " > ".join(" ".join(map(short, wave)) for wave in read_cronjob(msgspec.convert(body, CronJob)).waves)


def env(**values):
    return [{"name": k, **({"value": v} if isinstance(v, str) else {"valueFrom": v})} for k, v in values.items()]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (WEB, "web"),
        (f"{RESTART} deployment web api", "web api"),
        (f"{RESTART} deployments.apps/web sts/db daemonset.v1.apps/agent", "web StatefulSet/db DaemonSet/agent"),
        (f"{RESTART} deployment", "[]"),
        (f"{RESTART} deploy,sts -n data", "data:[] data:StatefulSet/[]"),
        ("/usr/local/bin/kubectl --namespace=data rollout restart deploy -l 'tier in (a, b)'", "data:[tier in (a, b)]"),
        (f"{RESTART} -ndata -n=mesh deploy -lapp=x", "mesh:[app=x]"),
        (f"{WEB} && {STATUS} deploy/web --timeout 5m", "web"),
        (f"{WEB}; {RESTART} deploy/api; {STATUS} deploy/web", "web api"),
        (f"{WEB} &&\n {STATUS} deployment web && {RESTART} deploy/api", "web > api"),
        (f"{WEB}; {STATUS} deploy/web --watch=false; {RESTART} deploy/api", "web api"),
        (f"{WEB}; sleep 30; {RESTART} deploy/api; sleep 1h", "web > api"),
        (f"{RESTART} sts; {STATUS} sts/db; {RESTART} deploy", "StatefulSet/[] > []"),
        (f'#!/bin/sh\nset -euo pipefail\necho "at $(date +%T) on $HOSTNAME" >&2 # {RESTART} sts\n{WEB}', "web"),
        (f"{RESTART} \\\n  deploy/web >/dev/null 2>&1 || exit 1\nkubectl get pods -o wide", "web"),
        (f"{WEB} || true; exit 0; {RESTART} deploy/never", "web"),
        (f"exec {WEB}\n{RESTART} deploy/never", "web"),
        (f"echo '{RESTART} deploy/api; rm x'; {WEB}", "web"),
        (f'APPS="web api"; export NS=data\n{RESTART} deploy $APPS -n "${{NS}}"', "data:web data:api"),
        (f"NS=$(cat {NAMESPACE_FILE}); {WEB} -n $NS", "web"),
        (f"for d in proxy web; do {RESTART} deploy/$d; {STATUS} deploy/$d; done", "proxy > web"),
        (f"for n in a b\ndo\n for d in x y; do {RESTART} deploy $d -n $n; done\ndone; echo done", "a:x a:y b:x b:y"),
        (f'for d in $(kubectl get deploy -n a -o name); do {RESTART} "$d" -n a; {STATUS} $d -n a; done', "a:[]"),
        (f"for d in `kubectl get deploy -o {JSONPATH}`; do {RESTART} deploy/$d; done", "[]"),
        (f"kubectl get deploy -l app=x -o name | xargs -r -n 1 {RESTART}", "[app=x]"),
        (f"kubectl get deploy {COLUMN} | xargs -I{{}} {RESTART} deploy/{{}}", "[]"),
    ],
)
def test_scripts_that_are_read(script, expected):
    assert order(cronjob(script)) == expected


@pytest.mark.parametrize(
    ("container", "expected"),
    [
        ({"command": WEB.split()}, "web"),
        ({"command": ["kubectl"], "args": WEB.split()[1:]}, "web"),
        ({"args": ["-n", "data", *WEB.split()[1:]]}, "data:web"),
        ({"image": "registry.example.com:5000/kubectl@sha256:00", "args": WEB.split()[1:]}, "web"),
        ({"command": ["bash", "-euo", "pipefail", "-c"], "args": [WEB]}, "web"),
        ({"command": [*RESTART.split(), "$(TARGET)"], "env": env(APP="web", TARGET="deploy/$(APP)")}, "web"),
        ({"command": ["sh", "-ec", f"{RESTART} deploy/${{APP:-other}}"], "env": env(APP="web")}, "web"),
        ({"command": [*WEB.split(), "-n$(NS)"], "env": env(NS=OWN_NAMESPACE)}, "web"),
        ({"command": WEB.split(), "env": env(POD_NAMESPACE="data")}, "data:web"),
    ],
)
def test_containers_that_are_read(container, expected):
    assert order(cronjob(container=container)) == expected


def test_init_containers_go_first():
    first = {"command": ["sh", "-c", f"{RESTART} sts/db; {STATUS} sts/db"]}
    assert order(cronjob(WEB, pod={"initContainers": [first]})) == "StatefulSet/db > web"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        (f"{WEB} --context prod", "another cluster"),
        (f"{WEB} --kubeconfig=/etc/other", "another cluster"),
        (f"{WEB} -s other", "another cluster"),
        (f"export KUBECONFIG=/etc/other; {WEB}", "sets KUBECONFIG"),
        (f"POD_NAMESPACE=data; {WEB}", "changes POD_NAMESPACE"),
        (f"HOME=/x {WEB}", "for one command"),
        (f"kubectl config use-context prod; {WEB}", '"kubectl config"'),
        (f"{WEB} --dry-run=server", '"--dry-run"'),
        (f"{RESTART} deploy -A", '"-A"'),
        (f"{WEB} -n", "no value"),
        (f"{RESTART} deploy/$APP", '"$APP", whose value'),
        (f"{RESTART} deploy/${{APP:-web}}", '"$APP", whose value'),
        (f"{RESTART} deploy/web-$(date +%u)", '"$(date)", whose value'),
        (f"{RESTART} deploy $(cat /etc/list)", 'output of "cat"'),
        (f"{RESTART} deploy/$1", "shell syntax"),
        (f"{RESTART} deploy/web-*", "not a Kubernetes name"),
        (f"{RESTART} deploy 'web api'", "not a Kubernetes name"),
        (f"{RESTART} deploy ''", "kubectl refuses"),
        (f"{RESTART} deploy deploy/web", "kubectl refuses"),
        (f"{WEB} -l a=b", "kubectl refuses"),
        (RESTART, "kubectl refuses"),
        (f"{RESTART} rollout/web", "not a kind"),
        (f"{RESTART} deploy -l 'a>1'", "selector"),
        (f"{RESTART} deploy -l a=b,", "selector"),
        (f"{WEB} && curl -d done hooks", 'runs "curl"'),
        (f"{WEB}; kubectl delete pod web-0", '"kubectl delete"'),
        (f"{WEB}; {STATUS} deploy/web || kubectl rollout undo deploy/web", "when a step fails"),
        (f"false || {WEB}", 'runs "false"'),
        (f"if true; then {WEB}; fi", 'runs "if"'),
        (f"{WEB} &", "shell syntax"),
        (f"{WEB} > /data/log", "shell syntax"),
        (f"set -n; {WEB}", 'runs "set"'),
        (f'{WEB} "', "never closed"),
        (f"kubectl get configmap go && {WEB}", "may be a condition"),
        (f"{STATUS} deploy/db && {WEB}", "waits for Deployment shop/db"),
        (f"sleep 3600; {WEB}", "sleeps for over"),
        (f"{WEB}; {STATUS} deploy/web; {RESTART} deploy", "shop/web twice"),
        (f"{WEB}; {STATUS} deploy/web; {WEB} -n data", "across namespaces"),
        (f"kubectl get deploy -o name | grep web | xargs {RESTART}", "has a pipe"),
        (f"kubectl get deploy | xargs {RESTART} deploy", "not a plain list"),
        (f"kubectl get deploy -n data -o name | xargs {RESTART}", "another namespace or kind"),
        (f"for n in $(kubectl get ns -o name); do {WEB} -n $n; done", "not a kind"),
        (f"for d in $(kubectl get deploy -o name); do {RESTART} $d-canary; done", "other names"),
        (f"for d in $(kubectl get deploy -o name); do {WEB}; done", "once for each"),
        (f"for d in $(kubectl get deploy -o name); do echo; done; {RESTART} $d", "the last of a list"),
        (f"for n in {{1..3}}; do {WEB}; sleep 9; done", "a pattern"),
        (f"for d in a b; do {WEB}", "a loop"),
        ("a=restart; " + "a=$a$a; " * 40, "too long"),
        ("echo restart", "does not run kubectl rollout restart"),
    ],
)
def test_scripts_that_are_left_out(script, why):
    result = imported(cronjob(script))
    assert (result.drafts, why in result.left_out["shop/nightly"]) == ([], True), result.left_out


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (cronjob(WEB, suspend=True), "is suspended"),
        (cronjob(WEB, schedule="@every 6h"), "an interval"),
        (cronjob(WEB, schedule="0 0 30 2 *"), "never fires"),
        (cronjob(WEB, schedule="TZ=Asia/Tokyo 0 3 * * *", timeZone="UTC"), "two time zones"),
        (cronjob(WEB, timeZone="Local"), "not an IANA time zone"),
        (cronjob(WEB, startingDeadlineSeconds=0), "startingDeadlineSeconds of 0"),
        (cronjob(WEB) | {"status": {"lastScheduleTime": "2027-01-04T02:00:00Z"}}, "does not fit UTC"),
        (cronjob(WEB, job={"completions": 2}), "exactly once"),
        (cronjob(WEB, pod={"containers": [{"command": WEB.split()}, {"image": "proxy"}]}), "one container"),
        (cronjob(WEB, container={"envFrom": [{"secretRef": {"name": "x"}}]}), "envFrom"),
        (cronjob(WEB, container={"env": env(KUBECONFIG="/x")}), "sets KUBECONFIG"),
        (cronjob(WEB, container={"volumeMounts": [{"mountPath": "/.kube/config"}]}), "credentials of its own"),
        (cronjob(f"{RESTART} deploy/$(APP)", container={"env": env(APP={"secretKeyRef": {}})}), "whose value"),
        (cronjob(container={"image": "tools:1", "args": WEB.split()[1:]}), "entry point"),
        (cronjob(container={"args": WEB.split()}), "entry point"),
        (cronjob(container={"command": ["sh", "/scripts/restart.sh"]}), "not in the CronJob"),
        (cronjob(container={"command": ["sh", "-c", *WEB.split()]}), "words after the script"),
        (cronjob(f"{RESTART} deploy " + " ".join(f"app-{n:016}" for n in range(300))), "larger than"),
    ],
)
def test_cronjobs_that_are_left_out(body, why):
    result = imported(body)
    assert (result.drafts, why in result.left_out["shop/nightly"]) == ([], True), result.left_out


@pytest.mark.parametrize(
    ("spec", "zone", "deadline", "notes"),
    [
        ({}, "UTC", None, ["Check that this is UTC", "no deadline"]),
        ({"timeZone": "Europe/Berlin", "startingDeadlineSeconds": 7200}, "Europe/Berlin", "2h", []),
        ({"schedule": "CRON_TZ=Asia/Tokyo 0 3 * * *", "startingDeadlineSeconds": 60}, "Asia/Tokyo", "1m", ["longer"]),
    ],
)
def test_the_zone_is_always_set_and_the_deadline_if_the_cronjob_has_one(spec, zone, deadline, notes):
    (draft,) = imported(cronjob(WEB, **spec)).drafts
    match = {"namespace": "shop", "kinds": ["Deployment"], "names": ["web"]}
    schedule = {"cron": "0 3 * * *", "timezone": zone, **({"startingDeadline": deadline} if deadline else {})}
    assert draft.spec == {"match": match, "optIn": True, **schedule}
    assert all(part in note for part, note in zip(notes, draft.notes, strict=True))


def test_a_selector_becomes_labels_and_expressions():
    (draft,) = imported(cronjob(f"{RESTART} deploy -l 'a=1, b==2,a=3,c!=4,d in (5, 6),e notin (7),f,!g'")).drafts
    assert draft.spec["match"]["labels"] == {"a": "1", "b": "2"}
    assert [tuple(each.values()) for each in draft.spec["match"]["expressions"]] == [
        ("a", "In", ["3"]),
        ("c", "NotIn", ["4"]),
        ("d", "In", ["5", "6"]),
        ("e", "NotIn", ["7"]),
        ("f", "Exists"),
        ("g", "DoesNotExist"),
    ]


def test_each_wave_kind_and_namespace_has_a_flipper_with_a_name_of_its_own():
    ordered = cronjob(f"{RESTART} sts/db deploy/proxy; {STATUS} sts/db; {WEB} deploy/api")
    visitor = cronjob(
        f"{RESTART} deploy/cart; {RESTART} deploy/dns -n kube-system", name="nightly-wave-2", namespace="ops"
    )
    visitor["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["env"] = env(POD_NAMESPACE="shop")
    found = [
        (d.namespace, d.name, d.spec.get("wave"), d.spec["match"]["names"]) for d in imported(ordered, visitor).drafts
    ]
    assert found == [
        ("shop", "nightly-wave-2", None, ["cart"]),
        ("kube-system", "nightly-wave-2", None, ["dns"]),
        ("shop", "nightly-wave-1", 1, ["db"]),
        ("shop", "nightly-wave-1-2", 1, ["proxy"]),
        ("shop", "nightly-wave-2-2", 2, ["web", "api"]),
    ]


def test_two_schedules_for_one_workload_are_both_left_out():
    everything, backup = cronjob(f"{RESTART} deploy", name="all"), cronjob("pg_dump", name="backup")
    result = imported(everything, backup, cronjob(WEB, schedule="0 15 * * *"), cronjob(f"{RESTART} sts", name="db"))
    assert ([draft.name for draft in result.drafts], result.unrelated) == (["db"], 1)
    assert "shares Deployment shop/web with the CronJob shop/nightly" in result.left_out["shop/all"]
    assert "shop/nightly" in result.left_out
    assert imported(everything, cronjob(WEB)).left_out == {}


def test_one_that_is_defined_twice_is_left_out():
    result = imported(cronjob(WEB), cronjob(WEB, schedule="@weekly"))
    assert (result.drafts, result.left_out) == ([], {"shop/nightly": "is defined more than once"})


def test_text_stays_text():
    (draft,) = imported(cronjob(f"{RESTART} deploy no 010 null", name="true", namespace="123")).drafts
    text = draft._replace(notes=["a\nkind: Secret\u2028b\x85c\x1b[2J"]).to_yaml()
    body = yaml.safe_load(text)
    assert (body["kind"], body["metadata"]) == ("Flipper", {"name": "true", "namespace": "123"})
    assert body["spec"]["match"]["names"] == ["no", "010", "null"]
    assert all(line.isprintable() for line in text.split("\n"))


def test_a_refusal_quotes_no_secret():
    for script in (f"{WEB} --token=hunter2", f"TOKEN=hunter2 {WEB}", f"{WEB}; curl -u me:hunter2 hooks"):
        assert "hunter2" not in imported(cronjob(script)).left_out["shop/nightly"]


_PIECES = [WEB, RESTART, STATUS, "kubectl get deploy -o name", "deploy", "sts/db", "for d in", "do", "done", "xargs"]
_PIECES += ["$d", "d=1", "export", "exec", "sleep", "1", "-n", "-l", "-I", "$(", ")", "||", "&&", *";\n|'\"`\\#$"]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=2), max_size=12), st.sampled_from(["", f"{WEB};"]))
def test_any_script_gives_valid_flippers_or_a_reason(pieces, start):
    result = imported(cronjob(start + " ".join(pieces), name="restart"))
    assert bool(result.drafts) != bool(result.left_out)
    for draft in result.drafts:
        assert check_file(draft.to_yaml().encode())
