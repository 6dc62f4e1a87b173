"""ticker's commands, as its users run them: chaos from those that write, and evidence from those that read."""

import json
import time
from random import Random

from harness.running import ticker
from soak.fleet import Fleet
from soak.members import Member, groups
from soak.roles import HOOKED, NAMESPACES, OTHER_NAMESPACES
from soak.stage import PATIENCE, TEAM, Stage
from soak.storm import Deck


class Commands:
    def __init__(self, stage: Stage, fleet: Fleet, random: Random) -> None:
        self._stage, self._random = stage, random
        self._waves = groups([member for member in fleet.members if "wave" in member.role.settings])
        self._hooked = [member for member in fleet.members if member.namespace == HOOKED]
        self.deck = Deck([self.restart_waves, self.restart_hooked, self.suspend_hooked], random, pause=20)

    def restart_waves(self) -> None:
        self._write("restart_waves", self._random.choice(self._waves)[::-1], "restart", "--reason=soak")

    def restart_hooked(self) -> None:
        self._write("restart_hooked", self._hooked[:3], "restart")

    def suspend_hooked(self) -> None:
        """It must refuse a Deployment, whose label cannot be written without a rollout."""
        self._write("suspend_hooked", [self._random.choice(self._hooked)], "suspend", "--for=5s")

    def show_status(self, *, to_team: bool) -> None:
        namespace = self._random.choice([*NAMESPACES, *OTHER_NAMESPACES]) if to_team else None
        scope, began = [f"--as={TEAM}", f"--namespace={namespace}"] if to_team else ["-A"], time.time()
        self._read("status", *scope)
        self._stage.journal.note("status", who="team" if to_team else "admin", namespace=namespace, began=began)

    def show_history(self, stopped: float) -> None:
        self._read("history", "-A", "--since=1d")
        self._stage.journal.note("history", stopped=stopped)

    def _write(self, kind: str, members: list[Member], *arguments: str) -> None:
        """It may fail: the server may be down, or a workload deleted or held."""
        self._stage.journal.chaos(kind, workloads=[member.name for member in members])
        targets = [f"{member.role.kind.lower()}/{member.name}" for member in members]
        self._run(*arguments, f"--namespace={members[0].namespace}", *targets, expect=None)

    def _read(self, *arguments: str) -> None:
        self._stage.journal.rows(json.loads(self._run(*arguments, "--output=json", expect=0)))

    def _run(self, *arguments: str, expect: int | None) -> str:
        kinds = [f"--kind={kind}" for kind in ("deployments", "statefulsets", "daemonsets")]
        flags = [f"--kubeconfig={self._stage.cluster.kubeconfig}", *kinds]
        return str(ticker(*arguments, *flags, expect=expect, timeout=PATIENCE).stdout)
