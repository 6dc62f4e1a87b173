"""Builds the images that the guest runs, as archives, with no engine and no registry."""

import os
import shutil
from pathlib import Path

from tests.install.shipped import ROOT, make
from tests.node import debian
from tests.node.kept import FOLDER, keep, stamp
from tests.node.system import SYSTEM
from tests.support.programs import run
from ticker import __version__

REPOSITORY = "localhost/ticker"
BUSYBOX = "localhost/busybox:static"
BASE_ARCHIVE = FOLDER / "base-image/base.tar"
TICKER_ARCHIVE = FOLDER / "ticker-image/ticker.tar"
BUSYBOX_ARCHIVE = FOLDER / "busybox-image/busybox.tar"

_BASE = "localhost/base:debian"
_TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
_RECIPE = Path(__file__)


def build_ticker():
    keep(BASE_ARCHIVE.parent, [_RECIPE, Path(debian.__file__), debian.SOURCES], _base)
    keep(TICKER_ARCHIVE.parent, [stamp(BASE_ARCHIVE.parent), *_sources()], _ticker)


def build_busybox():
    keep(BUSYBOX_ARCHIVE.parent, [_RECIPE, SYSTEM / "busybox"], _busybox)


class _Buildah:
    """buildah, with a store of its own in `work`."""

    def __init__(self, work):
        settings = work / "storage.conf"
        settings.write_text(f'[storage]\ndriver = "vfs"\ngraphroot = "{work}/store"\nrunroot = "{work}/run"\n')
        self.variables = {"CONTAINERS_STORAGE_CONF": str(settings), "BUILDAH_ISOLATION": "chroot"}

    def __call__(self, *args):
        return run("buildah", *args, env=os.environ | self.variables).strip()


def _sources():
    """All that `make image` reads."""
    allowed = [line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")]
    tops = [ROOT / name for name in ["Makefile", "Dockerfile", ".dockerignore", *allowed]]
    paths = [path for top in tops for path in [top, *top.rglob("*")]]
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


def _base(products, work):
    """Like python:slim, it has `python` and no bytecode."""
    buildah = _Buildah(work)
    container = buildah("from", "scratch")
    packages = ["python3", "python3-venv", "python-is-python3", "ca-certificates"]
    debian.bootstrap(
        buildah("mount", container), packages, work, '--customize-hook=find "$1/usr" -name "*.pyc" -delete'
    )
    buildah("config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", container)
    buildah("commit", container, f"docker-archive:{products / BASE_ARCHIVE.name}:{_BASE}")


def _ticker(products, work):
    buildah = _Buildah(work)
    buildah("pull", f"docker-archive:{BASE_ARCHIVE}")
    # pip trusts what this machine trusts.
    flags = f"--network=host --pull-never --volume={_TRUSTED}:{_TRUSTED}:ro"
    make("image", "ENGINE=buildah", f"BASE={_BASE}", f"IMAGE={REPOSITORY}", f"ARGS={flags}", **buildah.variables)
    name = f"{REPOSITORY}:{__version__}"
    buildah("push", name, f"docker-archive:{products / TICKER_ARCHIVE.name}:{name}")


def _busybox(products, work):
    """The sample apps' image. With its own command it is also the pause image, which holds each pod's namespaces."""
    buildah = _Buildah(work)
    container = buildah("from", "scratch")
    root = Path(buildah("mount", container))
    for folder in ("bin", "tmp"):
        (root / folder).mkdir()
    shutil.copy(SYSTEM / "busybox", root / "bin")
    run("chroot", root, "/bin/busybox", "--install", "-s", "/bin")
    buildah("config", "--env=PATH=/bin", '--cmd=["sleep", "2147483647"]', container)
    buildah("commit", container, f"docker-archive:{products / BUSYBOX_ARCHIVE.name}:{BUSYBOX}")
