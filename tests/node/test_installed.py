"""The chart's pod under a kubelet, and the manual's commands against it."""

import json
import re
import shlex
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress

import requests
import yaml

from harness.running import environment
from tests.install.shipped import ROOT, container, rendered
from tests.node import traffic
from tests.node.machine import as_seen_from_guest
from tests.node.patience import eventually
from tests.node.release import VALUES, log_lines
from tests.sandbox.corner import name_of
from tests.support.receiver import webhook
from tests.support.world import config_text
from ticker import __version__
from ticker.sandbox import samples
from ticker.sandbox.ports import LOOPBACK

IMAGE_USER = 65532
OPENSHIFT_USER = 1000770000
SECCOMP_FILTER = "2"


def check_confinement(kubectl, pod, user):
    def inside(*command, **options):
        return kubectl("exec", pod, "--", *command, **options)

    status = dict(line.split(":\t", 1) for line in inside("cat", "/proc/1/status").stdout.splitlines())
    assert status["Name"] == "ticker"
    assert set(status["Uid"].split()) == {str(user)}
    assert (int(status["CapEff"], 16), int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, 0, "1")
    assert status["Seccomp"] == SECCOMP_FILTER
    assert int(inside("cat", "/sys/fs/cgroup/memory.max").stdout) == 512 * 2**20
    assert "Read-only" in inside("touch", "/tmp/written", check=False).stderr


def documented(page, pattern):
    return re.search(pattern, (ROOT / page).read_text(), re.DOTALL)[1]


@contextmanager
def running_kubectl(cluster, args):
    variables = environment(KUBECONFIG=str(cluster.kubeconfig), HOME=str(cluster.folder))
    with subprocess.Popen([cluster.kubectl_path, *args], env=variables) as process:
        try:
            yield
        finally:
            process.kill()


def answer_of(url):
    with suppress(requests.ConnectionError):
        return traffic.get(url)


def test_both_replicas_run_confined_and_pass_their_probes(release):
    for pod in release.wait_replicas():
        check_confinement(release.kubectl, pod, IMAGE_USER)
        lines = release.logs(pod)
        assert f"ticker {__version__} watches" in lines[0]["message"]
        assert not [line for line in lines if line["level"] == "error"]
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in release.pods()] == [0, 0]


def test_the_readmes_commands_work_and_the_page_shows_their_result(node, release, apps):
    apps.create_secret("one")
    apps.create("web", opted_in=False)
    apps.wait_running("web", "one")

    printed = {}
    for line in documented("README.md", r"\n\n(kubectl annotate deployment web .*?)\n```").splitlines():
        program, verb, *args = shlex.split(line, comments=True)
        if program == "ticker":
            apps.wait_known("web")
            printed[verb] = apps.ticker(verb, *args)
        else:
            apps.world.kubectl(verb, *args)
    assert re.search(r"web +NotDue .*0 3 \* \* \*", printed["status"])
    assert "0 3 * * *" in printed["explain"]

    forward = shlex.split(documented("docs/page.md", r"\nkubectl (.*?port-forward.*?)\n"), comments=True)
    page = f"http://{LOOPBACK}:{forward[-1]}"
    with running_kubectl(node, forward):
        assert "<title>" in eventually(lambda: answer_of(page), "the page").text
        eventually(lambda: "0 3 * * *" in traffic.get(f"{page}/api/status").text, "the page to show the schedule")


def start_with_a_config_file(world, config):
    """A release for the shard `file`, with a user and a CA of its own. The chart has no value for a config file."""
    bundle = {"metadata": {"name": "company-ca"}, "data": {"bundle.pem": world.cluster.ca_file.read_text()}}
    world.api.post(samples.path("ConfigMap", world.ns), bundle)
    values = yaml.safe_load(documented("docs/install.md", r"## With a company CA\n.*?```yaml\n(.*?)```"))
    values["extraVolumes"].append({"name": "config", "configMap": {"name": "ticker"}})
    values["extraVolumeMounts"].append({"name": "config", "mountPath": "/etc/ticker"})
    values |= {"image": VALUES["image"], "extraArgs": VALUES["extraArgs"], "config": config, "replicas": 1}
    values |= {"shards": ["file"], "namespaces": [world.ns], "crd": {"install": False}}
    values |= {"podSecurityContext": {"runAsUser": OPENSHIFT_USER}}
    objects = rendered(values, world.ns)
    del objects["Deployment/ticker"]
    args = container(objects, "ticker-file")["args"]
    args[args.index(f"--configmap={world.ns}/ticker")] = "--config=/etc/ticker/config.yaml"
    world.kubectl("apply", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": [*objects.values()]}))


def test_a_mounted_config_is_followed_by_a_pod_with_any_user_and_a_company_ca(node, release, apps):
    world = apps.world

    def config(**sections):
        return config_text({"periods": {"poll": "1h"}, **sections})  # Or a poll could find what the watch missed.

    def applied():
        return [line for line in log_lines(world.kubectl("logs", pod).stdout) if line.get("reason") == "ConfigApplied"]

    def swap(text):
        before = len(applied())
        world.patch("ticker", {"data": {"config.yaml": text}}, kind="ConfigMap")

        def is_applied():
            # The kubelet updates a pod's volumes at a change to the pod, and otherwise only once a minute.
            world.annotate(pod, "touched", str(time.time()), kind="Pod")
            return len(applied()) > before

        eventually(is_applied, "the new config to be in force")

    start_with_a_config_file(world, config())
    apps.create_secret("one")
    apps.create("web", labels={"ticker.io/shard": "file"})
    (old,) = apps.wait_running("web", "one")
    apps.wait_known("web")
    (pod,) = map(name_of, world.api.get(samples.path("Pod", world.ns), labelSelector="!app")["items"])
    check_confinement(world.kubectl, pod, OPENSHIFT_USER)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*node.serving_certificate)
    with webhook(lambda: 200, tls) as (url, received):
        notifications = [{"url": as_seen_from_guest(url)}]
        swap(config(defaults={"interval": "2s"}, notifications=notifications))
        eventually(lambda: apps.reporters("web", "started") - {old}, "a restart by the new schedule")
        eventually(lambda: "Restarted" in str(received), "a notification")
        # The first swap deleted the folder that the file was in when the watch began.
        swap(config(notifications=notifications))
        assert not [line for line in log_lines(world.kubectl("logs", pod).stdout) if line["level"] == "error"]
