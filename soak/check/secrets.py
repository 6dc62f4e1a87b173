"""No Secret's data is kept: ticker reads only what a workload follows, and lets nothing of it out."""

import base64
import hashlib
import json

from soak.check.log import HOME, Write
from soak.check.scene import Scene

KEY = ("secrets", HOME, "ticker-key")


def traces(value: str) -> set[str]:
    """What would give a value away, or let anyone test a guess at it: the start of an unkeyed hash."""
    forms = [value.encode(), base64.b64encode(value.encode())]
    digests = [hashlib.new(name, form).digest() for name in ("md5", "sha1", "sha256", "blake2b") for form in forms]
    spelt = [text for each in digests for text in (each.hex()[:12], base64.b64encode(each).decode()[:8])]
    return {*(form.decode().rstrip("=") for form in forms), *spelt}


class Secrets:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._traces: set[str] = set()
        self._reads: list[Write] = []

    def see(self, write: Write) -> None:
        """A write of its owner's."""
        for encoded in (write.stored or {}).get("data", {}).values():
            self._traces |= traces(base64.b64decode(encoded).decode())

    def see_read(self, write: Write) -> None:
        """It has the place of the version that was read, which can be before any workload's. So it waits."""
        if write.key != KEY and (write.stored or {}).get("data"):
            self._scene.verdict.checked["Secrets read"] += 1
            self._reads.append(write)

    def finish(self) -> None:
        for write in self._reads:
            self._judge_read(write)

    def _judge_read(self, write: Write) -> None:
        here = (life for life in self._scene.lives.values() if life.namespace == write.namespace)
        if not any(
            "secrets" in life.policy.follows and ("secrets", write.name) in life.now.references for life in here
        ):
            self._scene.verdict.breach("secrets", write.received, "/".join(write.key), "read, and nobody follows it")

    def judge_output(self, output: object, time: float, subject: str) -> None:
        text = json.dumps(output)
        if any(trace in text for trace in self._traces):
            self._scene.verdict.breach("secrets", time, subject, "it has a Secret's value, or a plain hash of one")
