"""ticker and its alternatives as processes: how long they take, and what they use."""

import http.client
import itertools
import re
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.stage import Stage
from bench.waiting import until
from harness import running

_numbers = itertools.count(1)


def memory(pid: int, field: str = "VmHWM") -> float:
    """In MiB: the peak, or with VmRSS the present."""
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) / 1024


class Controller(running.Controller):
    def __init__(self, stage: Stage, *flags: str) -> None:
        self.launched = time.time()
        super().__init__(stage.folder / f"ticker-{next(_numbers)}.log", f"--kubeconfig={stage.kubeconfig}", *flags)

    def fetch(self, listener: str, path: str) -> bytes | None:
        """None unless it answers 200. Polling with `requests` would take a visible share of a core."""
        if self.process.poll() is not None:
            raise RuntimeError(f"ticker exited with {self.process.returncode}:\n{self.output()[-2000:]}")
        with closing(http.client.HTTPConnection(self.url(listener).removeprefix("http://"), timeout=120)) as connection:
            try:
                connection.request("GET", path)
            except ConnectionRefusedError:
                return None
            response = connection.getresponse()
            body = response.read()
            return body if response.status == 200 else None

    def metric(self, name: str, **labels: str) -> float:
        text = (self.fetch("metrics", "/metrics") or b"").decode()
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        found = re.findall(rf"^{name}\{{(.*)\}} (\S+)$", text, re.MULTILINE)
        return sum(float(value) for series, value in found if all(label in series for label in wanted))

    def reach(self, least: float, name: str, *, every: float = 0.02, **labels: str) -> float:
        """Wait for a metric, and return when it was seen."""
        until(lambda: self.metric(name, **labels) >= least, f"{name} {labels} to reach {least}", every=every)
        return time.time()

    def ready(self) -> float:
        """Seconds from the launch."""
        until(lambda: self.fetch("health-probe", "/readyz"), "/readyz")
        return time.time() - self.launched

    def decided(self, count: int, **labels: str) -> float:
        """Seconds from the launch until this many workloads have a reason."""
        self.ready()
        return self.reach(count, "ticker_workloads", **labels) - self.launched

    def settle(self) -> None:
        """Wait until it has all but stopped working, so that one phase does not pay for the last."""

        def calm() -> bool:
            before = self.cpu()
            time.sleep(0.75)
            return self.cpu() - before < 0.025

        until(calm, "ticker to come to rest")

    def peak(self) -> float:
        return memory(self.process.pid)

    def cpu(self) -> float:
        times = psutil.Process(self.process.pid).cpu_times()
        return times.user + times.system


@contextmanager
def launched(stage: Stage, *flags: str) -> Iterator[Controller]:
    with closing(Controller(stage, *flags)) as controller:
        yield controller
        controller.stop()  # Or the next one would wait for its Lease.


@contextmanager
def leading(stage: Stage, count: int) -> Iterator[Controller]:
    """A controller that leads, has decided `count` workloads and is at rest."""
    with launched(stage) as controller:
        controller.decided(count)
        controller.reach(1, "ticker_leader")
        controller.settle()
        yield controller


@dataclass(frozen=True)
class Cost:
    began: float
    wall: float
    cpu: float


def ticker(stage: Stage | None, *arguments: str | Path) -> Cost:
    connection = [f"--kubeconfig={stage.kubeconfig}"] if stage else []
    return _cost(lambda: running.ticker(*arguments, *connection, timeout=600))


def kubectl(stage: Stage, *arguments: str) -> Cost:
    if not (stage.folder / "kubectl-cache").exists():
        stage.kubectl("get", "deploy")  # On a user's machine its discovery cache is warm.
    return _cost(lambda: stage.kubectl(*arguments))


def _cost(command: Callable[[], object]) -> Cost:
    def children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    began, before = time.time(), children()
    command()
    return Cost(began, time.time() - began, children() - before)
