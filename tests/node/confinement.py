"""Runs a command in namespaces of its own, so that the kernel cleans up after it however it ends.

Its processes end with the PID namespace. Its mounts, and the tmpfs that holds its temporary files, go with them.
"""

import ctypes
import json
import os
import signal
import subprocess

from tests.node.kept import FOLDER

_PR_SET_PDEATHSIG = 1
_SCRATCH = FOLDER / "scratch"
_BUILDAHS_CACHE = "/var/lib/containers"  # It writes there wherever its store is.


def run(command, *, network):
    """Returns the exit code. Without `network` the command has only a loopback of its own."""
    _SCRATCH.mkdir(parents=True, exist_ok=True)
    unshare = ["setpriv", "--pdeathsig=KILL", "unshare", "--pid", "--kill-child", "--mount-proc"]
    steps = ['mount -t tmpfs tmpfs "$TMPDIR"', f"mount -t tmpfs -o X-mount.mkdir tmpfs {_BUILDAHS_CACHE}"]
    if not network:
        unshare.append("--net")
        steps.append("ip link set lo up")
    script = " && ".join([*steps, '"$@"'])
    variables = os.environ | {"TMPDIR": str(_SCRATCH)}
    return subprocess.run([*unshare, "sh", "-c", script, "sh", *command], env=variables).returncode


def end_with_parent():
    """A make that is killed tells its children nothing, and they would run on for minutes."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def is_confined():
    """Whether this process is under `run`, with no network."""
    if os.environ.get("TMPDIR") != str(_SCRATCH):
        return False
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    return [link["ifname"] for link in links if link] == ["lo"]
