"""Builds the Dockerfile with no engine and no registry, on a base that is made from Debian's packages."""

import json
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from tests.install.shipped import make
from tests.support.programs import lacking, require, run
from ticker import __version__

_SOURCES = Path("/etc/apt/sources.list.d/debian.sources")
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
_BASE = "localhost/base"


@dataclass(frozen=True)
class Image:
    root: Path
    config: dict  # The OCI config: User, Env, Entrypoint and the rest.
    added: int  # Bytes of the layers that are not the base's.


def build(folder: Path) -> Image:
    """Everything is kept in `folder`. The heavy steps are niced, to leave the tests beside them their timing."""
    require("make", "mmdebstrap", "buildah")
    if os.geteuid() or not _SOURCES.exists():
        lacking(f"building the image needs root, and Debian with {_SOURCES}")
    settings = folder / "storage.conf"
    settings.write_text(f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/store"\nrunroot = "{folder}/run"\n')
    variables = {"CONTAINERS_STORAGE_CONF": str(settings), "BUILDAH_ISOLATION": "chroot"}

    def buildah(*args):
        return run("nice", "buildah", *args, env=os.environ | variables).strip()

    base = buildah("from", "scratch")
    _fill_base(Path(buildah("mount", base)), folder)
    buildah("config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", base)
    buildah("commit", "--rm", base, _BASE)

    # pip trusts what this machine trusts.
    flags = f"--network=host --pull-never --volume={_TRUSTED}:{_TRUSTED}:ro"
    make("image", "ENGINE=buildah", f"BASE={_BASE}", "IMAGE=localhost/ticker", f"ARGS={flags}", **variables)

    name = f"localhost/ticker:{__version__}"
    built, below = (json.loads(buildah("inspect", "--type=image", image)) for image in (name, _BASE))
    # An image's own manifest lists its layers uncompressed.
    size, base_size = (sum(each["size"] for each in json.loads(i["Manifest"])["layers"]) for i in (built, below))
    root = Path(buildah("mount", buildah("from", "--pull-never", name)))
    return Image(root, built["OCIv1"]["config"], size - base_size)


def _fill_base(root: Path, folder: Path) -> None:
    """Like python:slim, it has `python` and no bytecode. apt is set up as on this machine."""
    options = folder / "apt.conf"
    options.write_text(run("apt-config", "dump", "--no-empty", "Acquire"))
    run(
        "nice",
        "mmdebstrap",
        "--variant=essential",
        "--include=python3,python3-venv,python-is-python3,ca-certificates",
        f"--aptopt={options}",
        *(f"--dpkgopt=path-exclude=/usr/share/{unused}/*" for unused in ("doc", "info", "locale", "man")),
        '--customize-hook=find "$1/usr" -name "*.pyc" -delete',
        platform.freedesktop_os_release()["VERSION_CODENAME"],
        root,
        _SOURCES,
    )
