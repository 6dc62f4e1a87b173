"""Finds the sandbox's programs, and installs them from conda-forge into the user's cache on first use.

An installation counts only once its marker file exists, and one process at a time may make it.
Finding a finished one takes no lock and imports no installer.
"""

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

DEFAULT_KUBERNETES = "1.34.3"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")

_BRING_YOUR_OWN = f"set KUBEBUILDER_ASSETS to a folder that holds {', '.join(PROGRAMS)}"


class SandboxError(Exception):
    """The sandbox cannot run. The message is one line, fit to show without a traceback."""


def control_plane(version: str | None = None) -> Path:
    """Return a folder that holds all of PROGRAMS. KUBEBUILDER_ASSETS wins over any version."""
    _require_unix()
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        return _complete(Path(assets).expanduser().absolute(), version)
    try:
        return _kubernetes(version)
    except _InstallError as error:
        raise SandboxError(
            f"{error}; try again, choose another version with TICKER_SANDBOX_KUBERNETES, or {_BRING_YOUR_OWN}"
        ) from None


def tool(package: str, program: str) -> Path:
    """Return one program of a conda-forge package, such as `tool("kubernetes-helm", "helm")`."""
    _require_unix()
    return _installed(re.sub(r"[^\w.-]+", "_", package), [package], [program]) / program


def require_extra(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SandboxError(
            f"the sandbox needs its extra ({module} is missing): in ticker's source, pip install '.[sandbox]'"
        )


class _InstallError(SandboxError):
    """conda-forge did not give the programs."""


def _require_unix() -> None:
    if (system := platform.system()) not in ("Linux", "Darwin"):
        raise SandboxError(
            f"there are no control plane binaries for {system}: run the sandbox on Linux, in WSL 2 or in a container"
        )


def _kubernetes(version: str | None) -> Path:
    version = (version or os.environ.get("TICKER_SANDBOX_KUBERNETES") or DEFAULT_KUBERNETES).removeprefix("v")
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", version):
        raise SandboxError(f"{version!r} is not a Kubernetes version: write it like 1.30 or {DEFAULT_KUBERNETES}")
    specs = [f"kubernetes-server {version}.*", f"kubernetes-client {version}.*", "etcd >=3.4.16"]
    return _installed(f"kubernetes-{version}", specs, PROGRAMS)


def _complete(assets: Path, version: str | None) -> Path:
    """Fill the gaps in the user's folder, without writing to it: envtest ships no controller manager or scheduler."""
    missing = _missing(assets, PROGRAMS)
    if not missing:
        return assets
    if len(missing) == len(PROGRAMS):
        raise SandboxError(f"KUBEBUILDER_ASSETS is {assets}, which holds none of {', '.join(PROGRAMS)}")
    try:
        # A controller manager newer than its API server waits for ever on resources that are not served.
        rest = _kubernetes(_minor_version(assets / "kube-apiserver") or version)
    except SandboxError as error:
        raise SandboxError(f"KUBEBUILDER_ASSETS ({assets}) lacks {', '.join(missing)}, and {error}") from None
    targets = [(rest if program in missing else assets) / program for program in PROGRAMS]
    name = "assets-" + hashlib.sha256(repr(targets).encode()).hexdigest()[:12]
    with _locked(name):
        folder = _cache() / name
        folder.mkdir(exist_ok=True)
        for target in targets:
            if not (folder / target.name).is_symlink():
                (folder / target.name).symlink_to(target)
    return folder


def _minor_version(program: Path) -> str | None:
    try:
        output = subprocess.run([program, "--version"], capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    return found[1] if (found := re.search(r"v(1\.\d+)", output)) else None


def _installed(name: str, specs: Sequence[str], programs: Sequence[str]) -> Path:
    prefix = _cache() / name
    folder, marker = prefix / "bin", prefix / ".complete"

    def finished() -> bool:
        return marker.exists() and not _missing(folder, programs)

    if finished():
        return folder
    require_extra("rattler")
    with _locked(name) as lock:
        if not finished():
            shutil.rmtree(prefix, ignore_errors=True)
            _install(name, prefix, specs, lock)
            marker.touch()
    if missing := _missing(folder, programs):
        raise _InstallError(f"conda-forge's {name} has no {', '.join(missing)}")
    return folder


def _install(name: str, prefix: Path, specs: Sequence[str], lock: int) -> None:
    print(f"Installing {name} from conda-forge into {prefix} (first use only)", file=sys.stderr, flush=True)
    # The installer inherits the lock, so that if it outlives a killed parent, the next installer waits for it.
    command = [sys.executable, "-P", str(Path(__file__).with_name("installer.py")), str(prefix), *specs]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, pass_fds=[lock])
    if result.returncode:
        reason = " ".join(result.stdout.split()).rstrip(".") or f"the installer ended with status {result.returncode}"
        raise _InstallError(f"cannot install {name} for {platform.system()} {platform.machine()} ({reason})")


@contextmanager
def _locked(name: str) -> Iterator[int]:
    import fcntl  # Absent on Windows, where importing this module must still lead to the clear message.

    try:
        _cache().mkdir(parents=True, exist_ok=True)
        with (_cache() / f"{name}.lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another process to install {name}", file=sys.stderr, flush=True)
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file.fileno()
    except OSError as error:
        raise SandboxError(f"cannot write to {_cache()} ({error.strerror}): set XDG_CACHE_HOME elsewhere") from None


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "ticker" / "sandbox"


def _missing(folder: Path, programs: Sequence[str]) -> list[str]:
    return [program for program in programs if not os.access(folder / program, os.X_OK)]
