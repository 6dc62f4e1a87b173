"""What docs/gitops.md says of kubectl and Helm, with those programs."""

import json

import pytest
import yaml

from tests.support.world import STAMP, STATE
from ticker.sandbox import samples
from tools.manifests import HelmError, helm

pytestmark = pytest.mark.slow


def manifest(world, name, labels=None, **pod_metadata):
    body = samples.workload(name, world.ns, replicas=2, labels=labels)
    del body["metadata"]["annotations"]
    body["spec"]["template"]["metadata"] |= pod_metadata
    return body


def release(world, body, *flags):
    """Installs or upgrades a chart that has only this workload."""
    name = body["metadata"]["name"]
    chart = world.folder / name
    (chart / "templates").mkdir(parents=True, exist_ok=True)
    (chart / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": name, "version": "1.0.0"}))
    (chart / "templates/workload.yaml").write_text(yaml.safe_dump(body))
    helm("upgrade", "--install", name, str(chart), "-n", world.ns, *flags, kubeconfig=world.cluster.kubeconfig)
    world.wait_settled(name)


def restart(world, name):
    world.request(name)
    world.wait_outcome(name)


def stamp(world, name):
    return world.get(name)["spec"]["template"]["metadata"].get("annotations", {}).get(STAMP)


@pytest.fixture
def world(world):
    world.configure(defaults={"interval": "1h"})
    world.start()
    return world


def test_kubectl_apply_takes_the_stamp_off_only_under_a_bare_annotations_key(world):
    bodies = {
        "absent": manifest(world, "absent"),
        "empty": manifest(world, "empty", annotations={}),
        "bare": manifest(world, "bare", annotations=None),
    }

    def apply():
        world.kubectl("apply", "-f-", input="\n".join(map(json.dumps, bodies.values())))
        for name in bodies:
            world.wait_settled(name)

    apply()
    for name in bodies:
        restart(world, name)
    stamps = {name: stamp(world, name) for name in bodies}
    assert all(stamps.values())
    apply()
    assert {name: stamp(world, name) for name in bodies} == {**stamps, "bare": None}


@pytest.mark.parametrize("server_side", ["true", "false"])
def test_a_helm_upgrade_and_rollback_keep_the_stamp_and_the_clock(world, server_side):
    flag = f"--server-side={server_side}"
    release(world, manifest(world, "web"), flag)
    restart(world, "web")
    before = stamp(world, "web"), world.record("web")["clock"]
    release(world, manifest(world, "web", labels={"tier": "front"}), flag)
    helm("rollback", "web", "1", "-n", world.ns, flag, kubeconfig=world.cluster.kubeconfig)
    assert STATE in world.get("web")["metadata"]["annotations"]
    assert (stamp(world, "web"), world.record("web")["clock"]) == before


def test_server_side_apply_conflicts_over_a_field_that_ticker_has_changed(world):
    written = "2020-01-01T00:00:00Z"
    stamped = manifest(world, "stamped", annotations={STAMP: written})
    labelled = manifest(world, "labelled", labels={"ticker.io/suspend": "false"})
    for body in [stamped, labelled]:
        release(world, body)
    restart(world, "stamped")
    world.cli("suspend", "labelled")
    for body, field in [(stamped, "restartedAt"), (labelled, "ticker.io/suspend")]:
        with pytest.raises(HelmError, match=f'conflict with "ticker".*{field}'):
            release(world, body)

    release(world, labelled, "--force-conflicts")
    assert world.get("labelled")["metadata"]["labels"]["ticker.io/suspend"] == "false"
    latest = stamp(world, "stamped")
    release(world, manifest(world, "stamped"))
    assert stamp(world, "stamped") == latest != written
