"""How `make image` picks its builder, and the pod's ports. tests/node builds the image and runs it."""

import shutil

import pytest

from tests.install.shipped import container, make, rendered
from ticker import __version__
from ticker.cli.main import cli


def test_the_pods_ports_are_those_that_ticker_listens_on():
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
