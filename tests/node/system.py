"""Builds the guest's kernel and disk, from Debian's packages and conda-forge's kubelet. Nothing of it is run here."""

import os
import shutil
from pathlib import Path

from tests.node import debian
from tests.node.kept import FOLDER, keep
from tests.support.programs import run
from ticker.sandbox.binaries import DEFAULT_KUBERNETES, tool

SYSTEM = FOLDER / "system"

_PACKAGES = [
    "linux-image-cloud-amd64",
    "initramfs-tools",
    "kmod",
    "mount",
    "iproute2",
    "iptables",
    "containerd",
    "crun",  # Emulated, it starts a pod much sooner than runc does.
    "containernetworking-plugins",
    "busybox-static",
]
# All else that the guest does is on the second disk, so that a change to it needs no new system.
_INIT = "#!/bin/sh\nmount -o ro /dev/vdb /mnt\nexec sh /mnt/boot.sh\n"


def build():
    version = (os.environ.get("TICKER_SANDBOX_KUBERNETES") or DEFAULT_KUBERNETES).removeprefix("v")
    programs = [tool(f"kubernetes-node {version}.*", name) for name in ("kubelet", "kube-proxy")]
    inputs = [Path(__file__), Path(debian.__file__), debian.SOURCES, *programs]
    keep(SYSTEM, inputs, lambda products, work: _build(programs, products, work))


def _build(programs, products, work):
    root = work / "root"
    debian.bootstrap(root, _PACKAGES, work)
    for program in programs:
        shutil.copy(program, root / "usr/local/bin")
    (root / "init").write_text(_INIT)
    (root / "init").chmod(0o755)
    shutil.copy(root / "bin/busybox", products)
    for name, pattern in {"kernel": "vmlinuz-*", "initrd": "initrd.img-*"}.items():
        (path,) = (root / "boot").glob(pattern)
        shutil.move(path, products / name)
    # boot.sh keeps all that grows in memory, so the disk needs little room.
    run("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, products / "disk", "900M")
