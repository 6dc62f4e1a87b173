"""A root file system from Debian's packages, with apt set up as on this machine."""

import platform
from pathlib import Path

from tests.support.programs import run

SOURCES = Path("/etc/apt/sources.list.d/debian.sources")


def bootstrap(root, packages, work, *flags):
    options = work / "apt.conf"
    options.write_text(run("apt-config", "dump", "--no-empty", "Acquire") + 'Acquire::Retries "5";\n')
    run(
        "mmdebstrap",
        "--variant=essential",
        f"--include={','.join(packages)}",
        f"--aptopt={options}",
        *(f"--dpkgopt=path-exclude=/usr/share/{unused}/*" for unused in ("doc", "info", "locale", "man")),
        *flags,
        platform.freedesktop_os_release()["VERSION_CODENAME"],
        root,
        SOURCES,
    )
