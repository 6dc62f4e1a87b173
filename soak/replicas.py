"""The two `ticker run` processes, kept alive as a kubelet would keep them."""

import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.proxy import FaultProxy
from harness.running import Controller
from harness.waiting import wait_for
from soak.check.log import HOME
from soak.check.secrets import traces
from soak.journal import Journal

LEASE_SECONDS = 4
WATCH_IDLE_SECONDS = 8

_FLAGS = [
    f"--controller-namespace={HOME}",
    "--kind=deployments",
    "--kind=statefulsets",
    "--kind=daemonsets",
    "--watch-changes=configmaps",
    "--watch-changes=secrets",
    f"--lease-duration={LEASE_SECONDS}s",
    "--renew-deadline=3s",
    "--retry-period=500ms",
    f"--watch-idle-timeout={WATCH_IDLE_SECONDS}s",
]


class Replica:
    def __init__(self, name: str, proxy: FaultProxy, kubeconfig: Path, log: Path) -> None:
        self.name, self.proxy, self.log = name, proxy, log
        self._kubeconfig = kubeconfig
        self._controller: Controller | None = None

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._controller
        return self._controller.process

    def start(self) -> None:
        self.close()
        self._controller = Controller(self.log, f"--kubeconfig={self._kubeconfig}", *_FLAGS)

    def close(self) -> None:
        if self._controller:
            self._controller.close()

    def is_ready(self) -> bool:
        with suppress(OSError):
            return bool(self._controller and self._controller.get("health-probe", "/readyz").ok)
        return False

    def is_leading(self) -> bool:
        with suppress(OSError):
            return bool(self._controller and self._controller.metric("ticker_leader"))
        return False


class Replicas:
    def __init__(self, pair: list[Replica], journal: Journal) -> None:
        self.pair = pair
        self._journal = journal
        self._replacing = threading.Lock()  # So that `tend` does not take a kill for a crash.

    def start(self) -> None:
        for replica in self.pair:
            replica.start()
        self.wait_ready()

    def wait_ready(self) -> None:
        def ready() -> bool:
            self.tend()
            return all(replica.is_ready() for replica in self.pair)

        wait_for(ready, timeout=300, what="both replicas to be ready")
        self.leader()

    def leader(self) -> Replica:
        return wait_for(lambda: next(filter(Replica.is_leading, self.pair), None), timeout=300, what="a leader")

    def replace(self, replica: Replica, how: signal.Signals) -> None:
        with self._replacing:
            self._end(replica, how)
            replica.start()

    @contextmanager
    def down(self) -> Iterator[None]:
        with self._replacing:
            for replica in self.pair:
                self._end(replica, signal.SIGKILL)
            yield
            for replica in self.pair:
                replica.start()

    def tend(self) -> None:
        with self._replacing:
            for replica in self.pair:
                if self._note_exit(replica):
                    replica.start()

    def stop(self, secrets: list[str]) -> None:
        """The standby first, so that it starts nothing. Their logs must have no trace of the `secrets`."""
        for replica in sorted(self.pair, key=Replica.is_leading):
            self._end(replica, signal.SIGTERM)
            log = replica.log.read_text(errors="replace")
            if found := [number for number, line in enumerate(log.splitlines(), 1) if "Traceback" in line]:
                self._journal.note("crash", text=f"{replica.log.name} has a traceback at lines {found[:10]}")
            if any(trace in log for value in secrets for trace in traces(value)):
                self._journal.note("leak", text=f"{replica.log.name} has a Secret's value, or a plain hash of one")

    def _note_exit(self, replica: Replica) -> bool:
        if (code := replica.process.poll()) is not None:
            self._journal.note("crash", text=f"{replica.name} exited by itself with {code}")
        return code is not None

    def _end(self, replica: Replica, how: signal.Signals) -> None:
        if self._note_exit(replica):
            return
        replica.process.send_signal(how)
        try:
            code = replica.process.wait(30)
        except subprocess.TimeoutExpired:
            self._journal.note("crash", text=f"{replica.name} was still running 30 s after {how.name}")
        else:
            if code not in (0, -how):
                self._journal.note("crash", text=f"{replica.name} exited with {code} on {how.name}")
