"""A control plane whose one node is a real kubelet, in a guest that QEMU emulates.

QEMU's user network shows this namespace's loopback to the guest as HOST. The guest's own addresses are in guest/.
"""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from harness.cluster import Cluster
from harness.waiting import wait_for
from tests.node.confinement import is_confined
from tests.node.images import BUSYBOX_ARCHIVE, TICKER_ARCHIVE
from tests.node.kept import FOLDER
from tests.node.system import SYSTEM
from tests.sandbox.corner import is_ready
from tests.support.programs import run
from ticker.sandbox.ports import LOOPBACK

HOST = "192.0.2.2"
NODE_PORT = 30080  # A Service on this port of the node answers on the same port of loopback.
CONSOLE = FOLDER / "console.log"

_API_SERVICE = "10.0.0.1"
_KUBELET_PORT = 10250
_BOOT_SECONDS = 900
_KERNEL_FLAGS = [
    "root=/dev/vda rw init=/init console=ttyS0 quiet panic=-1 net.ifnames=0 apparmor=0",
    # On a busy machine the timer's check at boot fails, which is a panic.
    "no_timer_check",
    # QEMU translates a program again for each address that it is loaded at.
    "norandmaps",
    # Emulated, zeroing pages and waking for Go's short sleeps would take half of the processor.
    "transparent_hugepage=never init_on_alloc=0 highres=off preempt=none mitigations=off",
]


@contextmanager
def cluster_with_node():
    """Yields the Cluster once its node is Ready."""
    assert is_confined(), "run these tests with make test-node, which gives them a network namespace of their own"
    control_plane = Cluster(
        nodes=0,
        stand_in=False,
        addresses=[HOST, _API_SERVICE],
        apiserver_flags=["--kubelet-preferred-address-types=Hostname"],
        controller_flags=["--controllers=root-ca-cert-publisher,endpointslice", "--root-ca-file=ca.crt"],
    )
    with control_plane as cluster, _guest(_second_disk(cluster)) as qemu:
        _lead_pods_to_the_api_server(cluster)

        def node_is_ready():
            assert qemu.poll() is None, f"QEMU exited:\n{CONSOLE.read_text(errors='replace')[-4000:]}"
            return any(map(is_ready, cluster.api.get("/api/v1/nodes")["items"]))

        wait_for(node_is_ready, _BOOT_SECONDS, f"the node to be Ready; see {CONSOLE}", every=1)
        yield cluster


def as_seen_from_guest(url):
    return url.replace(LOOPBACK, HOST)


def _second_disk(cluster):
    files, disk = cluster.folder / "guest", cluster.folder / "guest.ext4"
    shutil.copytree(Path(__file__).with_name("guest"), files)
    for archive in (BUSYBOX_ARCHIVE, TICKER_ARCHIVE):
        shutil.copy(archive, files)
    cluster.write_kubeconfig(files / "kubeconfig", server=as_seen_from_guest(cluster.server))
    run("mke2fs", "-q", "-t", "ext4", "-d", files, disk, "1G")
    return disk


@contextmanager
def _guest(second_disk):
    forwards = ",".join(f"hostfwd=tcp:{LOOPBACK}:{port}-:{port}" for port in (_KUBELET_PORT, NODE_PORT))
    command = [
        "qemu-system-x86_64",
        *("-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"),
        # With two processors on a busy machine, the guest's kernel can lock up for good.
        *("-accel", "tcg", "-smp", "1", "-m", "3072"),
        *("-kernel", SYSTEM / "kernel", "-initrd", SYSTEM / "initrd", "-append", " ".join(_KERNEL_FLAGS)),
        *("-drive", f"file={SYSTEM / 'disk'},format=raw,if=virtio,snapshot=on"),
        *("-drive", f"file={second_disk},format=raw,if=virtio,readonly=on"),
        *("-netdev", f"user,id=net,net=192.0.2.0/24,ipv6=off,{forwards}"),
        *("-device", "virtio-net-pci,netdev=net,romfile=", "-device", "virtio-rng-pci"),
    ]
    with (
        CONSOLE.open("wb") as console,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console) as qemu,
    ):
        try:
            yield qemu
        finally:
            qemu.kill()


def _lead_pods_to_the_api_server(cluster):
    """The sandbox's API server publishes no endpoint for the Service `kubernetes`, since it is on loopback."""
    endpoints = {
        "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": [HOST]}],
        "ports": [{"name": "https", "port": urlsplit(cluster.server).port}],
    }
    cluster.api.post("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", endpoints)
