"""What a series of kubectl calls restarts, and in which order."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ticker.config.cronjobs.words import Unsure
from ticker.core.objects.kinds import known_kind
from ticker.core.values.durations import MINUTE
from ticker.core.values.text import quote

LISTED = "\x02"
"""With a number after it, stands for the names that a `kubectl get` would print."""
LONGEST_PAUSE = 5 * MINUTE

_ELSEWHERE = ("--context", "--kubeconfig", "--server", "-s", "--cluster")
_LONG = {"-n": "--namespace", "-l": "--selector", "-o": "--output", "-w": "--watch"}
_VALUED = ("--namespace", "--selector", "--output", "--timeout", "--request-timeout", "--field-manager", "-v", "--v")
_SWITCHES = ("--watch", "--no-headers", "--client")
_NAMES_ALONE = re.compile(r"jsonpath=\{\.items\[\*\]\.metadata\.name\}|custom-columns=\w*:\.?metadata\.name")
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


class Target(NamedTuple):
    """One workload, or without a name all of a kind that the selector takes."""

    namespace: str
    kind: str
    name: str = ""
    selector: str = ""

    def __str__(self) -> str:
        if self.name:
            return f"{self.kind} {self.namespace}/{self.name}"
        return f"{self.kind}s in {self.namespace}" + (self.selector and f" with {quote(self.selector)}")

    def covers(self, other: "Target") -> bool:
        """Whether this target includes `other`, whatever labels the workloads have."""
        return self == other or (self[:2] == other[:2] and not self.name and not self.selector)


class Kubectl:
    """Collects the restarts of one Job."""

    def __init__(self) -> None:
        self.namespace = ""
        self.waves: list[list[Target]] = []
        self.notes: list[str] = []
        self._listings: list[Target] = []
        self._each: Target | None = None
        self._waited, self._paused, self._doubt = True, 0.0, ""

    def call(self, arguments: Sequence[str]) -> None:
        words, flags = _parse(arguments)
        if words[:2] == ["rollout", "restart"]:
            self._restart(self._targets(words[2:], flags))
        elif words[:2] == ["rollout", "status"]:
            self._wait(self._targets(words[2:], flags), flags)
        elif words[:1] in (["get"], ["describe"], ["version"]) and "--watch" not in flags:
            if len(words) > 2 or "/" in words[-1]:
                self._doubt = "looks for an object before a restart, which may be a condition"
        else:
            verb = " ".join(words[: 1 + (words[:1] == ["rollout"])])
            raise Unsure(f"runs {quote(f'kubectl {verb}')}, which ticker cannot do in its place")

    def listing(self, arguments: Sequence[str]) -> str:
        """Reads a `kubectl get`, and returns a placeholder for the names that it would print."""
        words, flags = _parse(arguments)
        output = flags.get("--output", "")
        headed = re.match(r"custom-columns=\w", output) and "--no-headers" not in flags
        if (
            words[:1] != ["get"]
            or len(words) != 2
            or headed
            or not (output == "name" or _NAMES_ALONE.fullmatch(output))
        ):
            raise Unsure("uses output of kubectl that is not a plain list of names")
        target, *more = self._targets(words[1:], flags)
        if more or target.name:
            raise Unsure("uses output of kubectl that is not a plain list of one kind")
        self._listings.append(target)
        return (f"{target.kind}/" if output == "name" else "") + f"{LISTED}{len(self._listings) - 1}"

    @contextmanager
    def for_each(self, value: str) -> Iterator[None]:
        """One turn of a shell loop. If the loop is over a listing, this one turn stands for all of them."""
        before = self._each
        if listed := re.search(rf"{LISTED}(\d+)$", value):
            self._each = self._listed(listed[1])
        yield
        if listed and self._waited and self.waves and self._each in self.waves[-1]:
            self._note(f"It restarts the {self._each} one by one; ticker goes by limits.maxConcurrentRollouts.")
        self._each = before

    def sleep(self, text: str) -> None:
        if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([smh]?)", text)):
            raise Unsure("sleeps for a time that ticker does not read")
        self._paused += float(found[1]) * {"m": MINUTE, "h": 60 * MINUTE}.get(found[2], 1)
        self._waited = True

    def _restart(self, targets: list[Target]) -> None:
        if self._doubt:
            raise Unsure(self._doubt)
        if self._paused > LONGEST_PAUSE:
            raise Unsure("sleeps for over 5 minutes before a restart; give that one a cron time of its own")
        if self._each and targets != [self._each]:
            raise Unsure(f"restarts {targets[0]} once for each of a list")
        if self._paused:
            instead = ": each wave waits for the one before instead" if self.waves else ""
            self._note(f"Its sleep is dropped{instead}.")
        if self._waited:
            self.waves.append([])
        self.waves[-1] += targets
        self._waited, self._paused = False, 0.0

    def _wait(self, targets: list[Target], flags: dict[str, str]) -> None:
        restarted = [target for wave in self.waves for target in wave]
        for target in targets:
            if not any(each.covers(target) for each in restarted):
                self._doubt = f"waits for {target}, which it is not known to have restarted"
        if flags.get("--watch", "true") == "true":
            self._waited |= any(each.covers(target) for wave in self.waves[-1:] for each in wave for target in targets)

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _listed(self, number: str) -> Target:
        if not number.isdecimal() or int(number[:9]) >= len(self._listings):
            raise Unsure("makes other names out of those that it lists")
        return self._listings[int(number)]

    def _targets(self, words: Sequence[str], flags: dict[str, str]) -> list[Target]:
        namespace, selector = flags.get("--namespace") or self.namespace, flags.get("--selector", "")
        slashed = ["/" in word for word in words]
        if not words or any(slashed) != all(slashed):
            raise Unsure("names its targets in a way that kubectl refuses")
        if slashed[0]:
            pairs = [word.partition("/")[::2] for word in words]
        else:
            pairs = [(kind, name) for kind in words[0].split(",") for name in words[1:] or [""]]
        targets = []
        for word, name in pairs:
            if (kind := known_kind(re.sub(r"(\.v1)?\.apps$", "", word))) is None:
                raise Unsure(f"names {quote(word)}, which is not a kind that ticker restarts")
            if (slashed[0] or len(words) > 1) and (selector or not name):
                raise Unsure("names its targets in a way that kubectl refuses")
            target = Target(namespace, kind.name, name, selector)
            if name.startswith(LISTED) and (target := self._listed(name[1:]))[:2] != (namespace, kind.name):
                raise Unsure(f"lists the {target}, and uses their names for another namespace or kind")
            for text in filter(None, (target.namespace, target.name)):
                if not _NAME.fullmatch(text):
                    raise Unsure(f"names {quote(text.replace(LISTED, '$'))}, which is not a Kubernetes name")
            targets.append(target)
        return targets


def _parse(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    words, flags, rest = [], {}, iter(arguments)
    for argument in rest:
        if not argument.startswith("-"):
            words.append(argument)
            continue
        short = not argument.startswith("--")
        name = argument[:2] if short else argument.partition("=")[0]
        attached = argument[len(name) :]
        name = _LONG.get(name, name)
        if name in _ELSEWHERE:
            raise Unsure(f"passes {name} to kubectl, so it may mean another cluster")
        if name in _VALUED:
            if (value := attached.removeprefix("=") if attached else next(rest, None)) is None:
                raise Unsure(f"gives {name} no value")
            flags[name] = value
        elif name in _SWITCHES and attached in ("", "=true", "=false"):
            flags[name] = attached[1:] or "true"
        else:
            raise Unsure(f"passes {quote(name)} to kubectl, which ticker does not read")
    return words, flags
