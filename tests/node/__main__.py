"""`make test-node`: builds what the guest needs, and then runs this folder's tests with no network but loopback."""

import os
import platform
import shutil
import sys

from tests.node import confinement
from tests.node.debian import SOURCES

# Each program, and the Debian package that has it.
PROGRAMS = {
    "qemu-system-x86_64": "qemu-system-x86",
    "mmdebstrap": "mmdebstrap",
    "buildah": "buildah",
    "mke2fs": "e2fsprogs",
    "ip": "iproute2",
    "unshare": "util-linux",
    "setpriv": "util-linux",
}
# The first test's time includes the boot and the install. After a fault, each further test could wait out its limit.
_PYTEST_FLAGS = ["--verbose", "--timeout=1800", "--exitfirst"]


def missing():
    needs = {
        "root": os.geteuid() == 0,
        "an x86-64 machine": platform.machine() == "x86_64",
        f"Debian's {SOURCES}": SOURCES.exists(),
    }
    needs |= {f"{program} (from {package})": shutil.which(program) for program, package in PROGRAMS.items()}
    return [need for need, met in needs.items() if not met]


def main(pytest_args):
    if lacking := missing():
        return f"make test-node needs {', '.join(lacking)}. On Debian, .ci/setup installs the programs."
    confinement.end_with_parent()
    if failure := confinement.run([sys.executable, "-m", "tests.node.build"], network=True):
        return failure
    return confinement.run([sys.executable, "-m", "pytest", "tests/node", *_PYTEST_FLAGS, *pytest_args], network=False)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
