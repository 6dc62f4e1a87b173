"""`ticker import cronjobs`, from files and from a cluster."""

import json

import pytest
import yaml

from harness.running import ticker
from harness.waiting import wait_for
from tests.install.shipped import install
from tests.support.cronjobs import cronjob, far_from_now
from tests.support.rights import tenant_kubeconfig
from ticker.sandbox import samples

RESTART = "kubectl rollout restart"


def workload(name, namespace="shop", opted_in=False, **options):
    return samples.workload(name, namespace, opted_in=opted_in, **options)


def flipper(name, **spec):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": metadata, "spec": spec}


def run(*documents, expect=0):
    return ticker("import", "cronjobs", "-f-", input=yaml.safe_dump_all(documents), expect=expect)


def test_what_it_prints_is_valid_and_restarts_only_the_targets_at_the_same_times(tmp_path):
    jobs = [
        cronjob(f"{RESTART} deploy/web", timeZone="Asia/Tokyo"),
        cronjob(f"{RESTART} deploy -n kube-system", name="dns", namespace="ticker-system", schedule="@daily"),
        cronjob(f"{RESTART} deploy", name="home", namespace="ticker-system", schedule="0 5 * * *"),
    ]
    workloads = [workload("web"), workload("api"), workload("dns", "kube-system"), workload("own", "ticker-system")]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([*jobs, *workloads]))
    result = ticker("import", "cronjobs", "-f", tmp_path)
    assert result.stderr == "Made 3 Flippers from 3 of 3 CronJobs. Nothing was changed.\n"
    assert "3 Flippers" in ticker("check", "-", input=result.stdout).stdout
    plan = ticker("plan", "-f", tmp_path, "-f-", "--from=2027-03-01 12:00", "--for=1d", "-ojson", input=result.stdout)
    assert [(row["name"], row["time"]) for row in json.loads(plan.stdout)] == [
        ("web", "2027-03-01T18:00:00Z"),
        ("dns", "2027-03-02T00:00:00Z"),
        ("own", "2027-03-02T05:00:00Z"),
    ]


def test_it_warns_of_each_target_that_would_not_restart_as_before():
    owned = workload("owned")
    owned["metadata"]["ownerReferences"] = [{"kind": "Kafka", "name": "k"}]
    rules = [{"name": "mesh", "match": {"names": ["locked"]}, "locked": True}]
    rules += [{"match": {"names": ["hourly"]}, "interval": "1h"}]
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ticker"}}
    result = run(
        cronjob(f"{RESTART} deploy; {RESTART} sts/gone"),
        config | {"data": {"config.yaml": yaml.safe_dump({"rules": rules})}},
        flipper("older", match={"names": ["taken"]}, interval="1h"),
        flipper("nightly-2", match={"names": ["other"]}),
        owned,
        *map(workload, ("fine", "taken", "locked")),
        workload("hourly", opted_in=True),
        workload("out", labels={"ticker.io/enabled": "false"}),
        workload("own", annotations={"ticker.io/interval": "2h"}),
        workload("resting", labels={"ticker.io/suspend": "true"}),
        workload("single", strategy={"type": "Recreate"}),
    )
    expected = [
        "a different Flipper shop/nightly-2 exists",
        "shop/owned would be left out. A Kafka owns it",
        "shop/taken would follow Flipper shop/older and not Flipper shop/nightly",
        "shop/locked would not follow Flipper shop/nightly, because rule mesh is locked",
        "shop/hourly would lose its present schedule (every 1h)",
        "shop/out would be left out. Its label",
        "shop/own would not take cron from Flipper shop/nightly",
        "StatefulSet shop/gone, but there is none in these files",
        "shop/resting would be held by Suspended",
        "shop/single would be held by WouldCauseDowntime",
        "StatefulSets are restarted only if",
    ]
    assert [text for text in expected if text not in result.stderr] == [], result.stderr
    assert result.stderr.count("warning:") == len(expected)


def test_it_exits_1_for_what_it_cannot_read_and_prints_the_rest():
    backup, odd = cronjob("pg_dump", name="backup"), cronjob(f"{RESTART} deploy/x; '\x1b[2J'", name="odd")
    result = run(cronjob(f"{RESTART} deploy/web"), workload("web"), backup, odd, expect=1)
    assert [body["metadata"]["name"] for body in yaml.safe_load_all(result.stdout)] == ["nightly"]
    assert 'CronJob shop/odd is not imported: it runs "\\x1b[2J"' in result.stderr
    assert "from 1 of 2 CronJobs; 1 more made no mention" in result.stderr
    assert "found 1 CronJob, and none that restarts" in run(backup, expect=1).stderr


def test_files_that_cannot_be_read_are_named(tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("name: shop")
    (tmp_path / "templates/job.yaml").write_text("kind: CronJob\nmetadata: {{ .Values.meta }}")
    assert "job.yaml is passed over" in ticker("import", "cronjobs", "-f", tmp_path, expect=1).stderr
    wrong = run(cronjob(f"{RESTART} deploy"), workload("web", annotations={"ticker.io/intervall": "1h"}), expect=1)
    assert (wrong.stdout, "did you mean ticker.io/interval?" in wrong.stderr) == ("", True)
    assert "cannot read this CronJob" in run(cronjob(container={"command": "kubectl"}), expect=1).stderr


@pytest.mark.slow
def test_on_a_cluster_it_writes_nothing_and_the_flippers_keep_the_order(own_world):
    world, home = own_world, own_world.ns
    install(world.cluster)
    shop = world.add_namespace("shop")
    world.configure(defaults={"startingDeadline": "never"})  # The cron time that it catches up on is half a day old.
    world.create("proxy", "app", namespace=shop, opted_in=False, ready=0.3)
    world.create("guarded", namespace=shop, opted_in=False, replicas=4)
    world.kubectl("create", "pdb", "guarded", "--selector=app=guarded", "--max-unavailable=0", namespace=shop)
    wait_for(lambda: world.get("guarded", shop, "PodDisruptionBudget")["status"]["expectedPods"] == 4)
    script = f"{RESTART} deploy/proxy -n shop; kubectl rollout status deploy/proxy -n shop; "
    for body in (
        cronjob(f"{script}{RESTART} deploy app guarded -n shop", namespace=home, schedule=far_from_now()),
        cronjob(f"{RESTART} deploy/app", name="own"),
    ):
        world.kubectl("apply", "-f-", input=json.dumps(body), namespace=body["metadata"]["namespace"])

    result = world.cli("import", "cronjobs")
    assert "shop/guarded would be held by DisruptionBudget" in result.stderr
    assert "shares Deployment shop/app" in world.cli("import", "cronjobs", "-A", expect=1).stderr
    team = world.cli("import", "cronjobs", namespace=shop, kubeconfig=tenant_kubeconfig(world, shop, "view"))
    assert ("name: own" in team.stdout, "cannot tell whether" in team.stderr) == (True, True)
    assert {event["verb"] for event in world.calls()} <= {"get", "list"}

    world.kubectl("apply", "-f-", input=result.stdout, namespace=shop)
    again = world.cli("import", "cronjobs")
    assert (again.stdout, again.stderr) == (result.stdout, result.stderr)
    world.once()
    assert world.stamps() == []
    for name in ("app", "proxy"):
        world.backdate(name, 24 * 3600, namespace=shop)
    world.start()
    world.wait_outcome("app", namespace=shop)
    assert [stamp.name for stamp in world.wait_stamps(count=2)] == ["proxy", "app"]
