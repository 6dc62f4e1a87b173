"""The sandbox's programs, in a process group that ends with its owner.

The group is not the terminal's, so Ctrl-C reaches only the owner, which can still use the cluster while it stops.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from ticker.sandbox.binaries import SandboxError

_START_TIMEOUT = 120


class PortTakenError(SandboxError):
    """A program found its port in use."""


class Processes:
    """A context manager that runs programs from `binaries`, each with a log in `folder`. Leaving removes `folder`."""

    def __init__(self, binaries: Path, folder: Path) -> None:
        self._binaries = binaries
        self._folder = folder
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py"), self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for name in reversed(list(self._running)):
                self.stop(name)
        finally:
            self._keeper.communicate()  # Closes the keeper's stdin; its stdout ends once the folder is gone.

    def running(self, name: str) -> bool:
        return name in self._running and self._running[name].poll() is None

    def start(
        self,
        name: str,
        flags: Sequence[str],
        ready: Callable[[], bool],
        variables: dict[str, str] | None = None,
        program: Path | None = None,
    ) -> None:
        """Start a program, unless it is running, and wait until `ready()`."""
        if self.running(name):
            return
        log, program = self._folder / f"{name}.log", program or self._binaries / name
        # The user's environment stays out: ETCD_*, KUBECONFIG and proxy variables would all reconfigure these programs.
        environment = {"HOME": str(self._folder), "PATH": os.defpath, **(variables or {})}
        try:
            with log.open("ab") as output:
                self._running[name] = process = subprocess.Popen(
                    [program, *flags],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=self._folder,
                    env=environment,
                    process_group=self._keeper.pid,
                )
        except OSError as error:
            raise SandboxError(f"cannot run {program}: {error.strerror}") from None
        deadline = time.monotonic() + _START_TIMEOUT
        while not ready():
            if process.poll() is not None:
                reason = _last_line(log)
                kind = PortTakenError if "address already in use" in reason else SandboxError
                raise kind(f"{name} exited with status {process.returncode}: {reason}")
            if time.monotonic() > deadline:
                self.stop(name)
                raise SandboxError(f"{name} was not ready after {_START_TIMEOUT} s: {_last_line(log)}")
            time.sleep(0.05)

    def stop(self, name: str) -> None:
        # SIGKILL: on SIGTERM the API server drains its watches for up to a minute, and there is nothing to save.
        if process := self._running.pop(name, None):
            process.kill()
            process.wait()

    def logs_anew(self, name: str, text: str) -> Callable[[], bool]:
        """A test of whether the program has logged `text` since this call."""
        log = self._folder / f"{name}.log"
        offset = log.stat().st_size if log.exists() else 0
        return lambda: text.encode() in log.read_bytes()[offset:]


def _last_line(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1][-400:] if lines else "it printed nothing"
