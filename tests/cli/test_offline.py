"""The commands that need no cluster."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness.running import TICKER, environment, ticker
from ticker import __version__
from ticker.sandbox import samples

EXAMPLES = Path(__file__).parents[2] / "config"
WEEK = ("--config", EXAMPLES / "example.yaml", "--from", "2027-11-23", "--for", "7d")


def manifest(name, **settings):
    return samples.workload(name, "shop", annotations={f"ticker.io/{key}": value for key, value in settings.items()})


def planned(*documents, flags=(), start="2027-01-04"):
    text = yaml.safe_dump_all(documents)
    rows = json.loads(ticker("plan", "-f", "-", f"--from={start}", "-o=json", *flags, input=text).stdout)
    return [f"{row['time'][5:16]} {row['name']}" for row in rows]


def on_a_terminal(*args, **variables):
    ours, theirs = pty.openpty()
    subprocess.run(
        [*TICKER, *map(str, args)],
        stdout=theirs,
        env=environment(**{"TERM": "xterm", "NO_COLOR": "", **variables}),
        check=True,
    )
    output = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return output


def test_version_completion_and_usage_errors():
    assert ticker("--version").stdout == f"ticker {__version__}\n"
    assert "_TICKER_COMPLETE" in ticker("completion", "zsh").stdout
    words = {"_TICKER_COMPLETE": "bash_complete", "COMP_WORDS": "ticker unf", "COMP_CWORD": "1"}
    assert ticker(env=words).stdout == "plain,unfreeze\n"
    for wrong in (
        ["restart"],
        ["restart", "-l", ""],
        ["plan", "--for", "7"],
        ["run", "--lease-duration=5s"],
        ["status", "-n", "a/b"],
    ):
        assert "Error: " in ticker(*wrong, expect=2).stderr


@pytest.mark.parametrize("args", [["--help"], ["status", "--help"], ["check", str(EXAMPLES / "example.yaml")]])
def test_help_and_check_import_nothing_heavy(args):
    imports = subprocess.run(
        [sys.executable, "-Ximporttime", *TICKER[1:], *args], capture_output=True, text=True, check=True
    ).stderr
    assert not {"kopf", "kubernetes", "aiohttp", "requests", "rich"} & {
        line.split()[-1] for line in imports.splitlines()
    }


def test_check_prints_the_normal_form():
    assert json.loads(ticker("check", "-", "-o", "json", input="defaults: {Interval: 1 day}").stdout)["defaults"] == {
        "interval": "24h"
    }
    assert "No such file" in ticker("check", "absent.yaml", expect=1).stderr


def test_plan_reads_a_file_a_folder_and_standard_input_alike(tmp_path):
    text = (EXAMPLES / "workloads.yaml").read_text()
    (tmp_path / "deep").mkdir()
    for number, document in enumerate(text.split("---\n")):
        (tmp_path / "deep" / f"{number}.yml").write_bytes(document.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "values.yaml").write_text("replicas: 3")
    helm = f"---\n# Source: empty.yaml\n---\n{text}---\napiVersion: v1\nkind: Service\nmetadata: {{name: x}}\n"
    plans = [
        ticker("plan", "-f", source, *WEEK, "-ojson", input=helm).stdout
        for source in (EXAMPLES / "workloads.yaml", tmp_path, "-")
    ]
    assert plans[0] == plans[1] == plans[2]
    assert json.loads(plans[0])[0] == {
        "time": "2027-11-23T02:07:27Z",
        "kind": "Deployment",
        "namespace": "team-data",
        "name": "reports",
    }


def test_plan_takes_flippers_and_the_configmap_from_the_manifests():
    config = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "ticker"},
        "data": {"config.yaml": "defaults: {interval: 4d}"},
    }
    flipper = {"apiVersion": "ticker.io/v1alpha1", "kind": "Flipper", "metadata": {"name": "f", "namespace": "shop"}}
    flipper["spec"] = {"cron": "0 3 * * Wed", "match": {"kinds": ["sts"]}}
    others = [
        samples.workload("db", "shop", kind="StatefulSet", replicas=2),
        samples.workload("agent", "shop", kind="DaemonSet"),
    ]
    outsider = samples.workload("outsider", "shop", opted_in=False)
    listed = {"apiVersion": "v1", "kind": "List", "items": others}
    assert planned(manifest("web"), listed, outsider, config, flipper) == [
        "01-06T03:00 db",
        "01-08T00:00 agent",
        "01-08T00:00 web",
    ]


@pytest.mark.parametrize(
    ("start", "times"),
    [("2027-03-27T12:00Z", ["03-28T01:00", "03-29T00:30"]), ("2027-10-30T12:00Z", ["10-31T00:30", "11-01T01:30"])],
)
def test_plan_across_a_clock_change(start, times):
    web = manifest("web", cron="30 2 * * *", timezone="Europe/Berlin")
    assert planned(web, flags=["--for=2d"], start=start) == [f"{time} web" for time in times]


def test_plan_shows_what_the_cap_would_miss_and_what_is_held():
    crowd = [manifest(f"w{n:02}", cron="0 3 * * *", **{"starting-deadline": "6m"}) for n in range(12)]
    text = yaml.safe_dump_all([*crowd, samples.workload("paused", "shop", labels={"ticker.io/suspend": "true"})])
    output = ticker("plan", "-f-", "--from=2027-01-04", "--for=1d", "--rollout-time=3m", input=text).stdout
    assert "10 restarts of 13 workloads" in output
    assert "Missed: 2 restarts past startingDeadline, first at 2027-01-04T03:06:00Z: shop/w10 and shop/w11" in output
    assert "Held: shop/paused: Suspended" in output


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("", "no Kubernetes manifests"),
        ("kind: [", "line 2: is not valid YAML"),
        (yaml.safe_dump_all([manifest("web")] * 2), "defined twice"),
        (yaml.safe_dump(samples.workload("web", "shop", replicas="many")), "replicas"),
    ],
    ids=["empty", "syntax", "twice", "type"],
)
def test_plan_refuses(text, hint):
    assert hint in ticker("plan", "-f-", input=text, expect=1).stderr


def test_colour_is_for_terminals_that_want_it():
    args = ("plan", "-f", EXAMPLES / "workloads.yaml", *WEEK[:-1], "30h")
    assert "\x1b[" in on_a_terminal(*args)
    assert "\x1b[" not in on_a_terminal(*args, NO_COLOR="1")
    assert "\x1b[" not in ticker(*args).stdout
