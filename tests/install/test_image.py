"""The image, built by `make image` and run as the chart's pod."""

import re
import shutil
import ssl
from pathlib import Path

import pytest
import yaml

from harness.waiting import wait_for
from tests.install import image as images
from tests.install.pod import Pod
from tests.install.shipped import ROOT, container, install, make, rendered, service_account
from tests.support.programs import run
from tests.support.receiver import webhook
from tests.support.world import config_text
from ticker import __version__
from ticker.cli.main import cli
from ticker.sandbox import samples

MOST_ADDED = 100_000_000


@pytest.fixture
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    try:
        yield images.build(folder)
    finally:
        shutil.rmtree(folder)


def company_ca_values():
    guide = (ROOT / "docs/install.md").read_text()
    return yaml.safe_load(re.search(r"## With a company CA\n.*?```yaml\n(.*?)```", guide, re.DOTALL)[1])


def check_contents(image):
    print(f"The image adds {image.added / 1e6:.1f} MB to its base.")
    (packages,) = image.root.glob("opt/ticker/lib/python*/site-packages")
    assert sum(path.stat().st_size for path in packages.rglob("*.py")) < image.added < MOST_ADDED
    assert not any((packages / name).exists() for name in ["pip", "hatchling", "rattler", "pytest"])
    # What has no bytecode would be compiled at every start.
    assert len(list(packages.rglob("*.pyc"))) == len(list(packages.rglob("*.py")))
    # Also the imports that only some users reach, such as for OIDC, must have outlived the trimming.
    sources = "\n".join(path.read_text() for path in (packages / "ticker").rglob("*.py"))
    imports = re.findall(r"^ *((?:from|import) kubernetes\b.*)", sources, re.MULTILINE)
    assert imports
    run("chroot", image.root, "/opt/ticker/bin/python", "-c", "\n".join(imports))


def check_confinement(pod, user):
    process = Path(f"/proc/{pod.main.pid}")
    status = dict(line.split(":\t", 1) for line in (process / "status").read_text().splitlines())
    assert status["NSpid"].split()[-1] == "1"
    assert set(pod.main.uids()) == {user}
    assert (int(status["CapEff"], 16), int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, 0, "1")
    with pytest.raises(OSError, match="Read-only"):
        (process / "root/tmp/written").touch()


# One test, since each worker that had one would build the image again.
@pytest.mark.slow
@pytest.mark.timeout(900)
def test_it_is_small_and_as_the_charts_pod_leads_restarts_and_stops(image, own_world):
    check_contents(image)
    world, cluster = own_world, own_world.cluster
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*cluster.serving_certificate)

    def start(installed):
        pod = Pod(image, cluster, installed, world.folder / f"pod-{len(world.controllers)}")
        world.controllers.append(pod)
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"]:
            wait_for(lambda p=probe: pod.passes(p), what=probe)
        return pod

    world.create("web", replicas=2)
    installed = install(cluster)
    first = start(installed).wait_leading()
    check_confinement(first, 65532)
    assert f"ticker {__version__} watches" in first.output()
    world.request("web")
    world.wait_stamps("web")
    world.wait_outcome("web")
    assert {event["user"]["username"] for event in world.calls()} == {service_account()}
    assert first.stop() == 0
    assert not cluster.api.get(samples.path("Lease", installed.namespace, "ticker"))["spec"].get("holderIdentity")

    # As on OpenShift, which picks the user, and with a webhook that only the company's CA vouches for.
    bundle = {"metadata": {"name": "company-ca"}, "data": {"bundle.pem": cluster.ca_file.read_text()}}
    cluster.api.post(samples.path("ConfigMap", installed.namespace), bundle)
    with webhook(lambda: 200, tls) as (url, received):
        config = config_text({"defaults": {"interval": "2s"}, "notifications": [{"url": url}]})
        values = {**company_ca_values(), "config": config, "podSecurityContext": {"runAsUser": 1000770000}}
        second = start(install(cluster, values))
        check_confinement(second, 1000770000)
        wait_for(lambda: "Restarted" in str(received), what="a notification")
        assert second.stop() == 0
    assert not [line for line in first.logs() + second.logs() if line["level"] == "error"]


def test_the_pods_ports_are_those_that_ticker_listens_on():
    """The test above cannot show this, since it moves the listeners."""
    defaults = {option.name: option.default for option in cli.commands["run"].params}
    shipped = container(rendered())
    assert {port["name"]: f":{port['containerPort']}" for port in shipped["ports"]} == {
        name: defaults[name] for name in ["metrics", "probes"]
    }
    assert {value["httpGet"]["port"] for key, value in shipped.items() if key.endswith("Probe")} == {"probes"}


@pytest.mark.parametrize(
    ("exit_codes", "chosen"),
    [
        ({"docker": 0, "podman": 0, "buildah": 0}, "docker"),
        ({"docker": 1, "podman": 0, "buildah": 0}, "podman"),
        ({"buildah": 0}, "buildah"),
        ({"docker": 1}, None),
    ],
    ids=str,
)
def test_make_image_takes_the_first_builder_that_works(tmp_path, exit_codes, chosen):
    for name, code in exit_codes.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@"\nexit {code}\n')
        (tmp_path / name).chmod(0o755)
    (tmp_path / "sed").symlink_to(shutil.which("sed"))
    if chosen:
        output = make("image", "IMAGE=registry.example/ticker", PATH=str(tmp_path))
        assert output == f"{chosen} build --tag registry.example/ticker:{__version__} .\n"
    else:
        with pytest.raises(AssertionError, match="needs a running docker, or podman or buildah"):
            make("image", PATH=str(tmp_path))
