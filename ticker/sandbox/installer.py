"""A script, `installer.py PREFIX SPEC...`, that installs conda-forge packages.

It is a process of its own so that callers may have an event loop running, and never load rattler's native threads.
Progress goes to stderr; the reason for a failure goes to stdout.
"""

import asyncio
import shutil
import signal
import sys
from pathlib import Path

import rattler

# The server package depends on the kubelet's: 40 MB that the sandbox never runs, so it comes only by name.
_UNUSED = {"kubernetes-node"}


async def install(prefix: Path, specs: list[str]) -> None:
    downloads = prefix / ".downloads"
    client = rattler.Client.default_client()
    gateway = rattler.Gateway(cache_dir=downloads / "index", client=client, show_progress=True)
    records = await rattler.solve(
        ["conda-forge"], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    unwanted = _UNUSED - {spec.split()[0] for spec in specs}
    await rattler.install(
        [record for record in records if record.name.normalized not in unwanted],
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        execute_link_scripts=False,
        show_progress=True,
    )
    shutil.rmtree(downloads, ignore_errors=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback.
    try:
        asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class.
        print(error)
        sys.exit(1)
