"""Workloads, Flippers and a config from files, checked against each other as they would be once applied."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

from ticker.cli.flags import Where
from ticker.cli.linter.findings import Findings
from ticker.cli.linter.inventory import FoundConfig, FoundFlipper, FoundWorkload, Inventory
from ticker.config import cautions
from ticker.config.flippers import check_flipper
from ticker.config.problems import Problem
from ticker.core.objects.kinds import KINDS
from ticker.core.objects.restart import ROLLOUT
from ticker.core.policy.annotations import read_own
from ticker.core.policy.cron_in_windows import unreachable_cron
from ticker.core.policy.keys import Context, Freeze, Policy
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Config, Flipper
from ticker.core.values import names
from ticker.core.values.labels import label_value
from ticker.core.values.text import fold, some_of
from ticker.flipper.assembly import Assembly

_read_own = functools.lru_cache(maxsize=1024)(read_own)


class Checked:
    """All that is in some files, and all that is wrong with it."""

    def __init__(self, where: Where, paths: Sequence[Path], *, config_expected: bool = False) -> None:
        self.findings = Findings()
        self.found = found = Inventory(where, self.findings)
        found.read(paths, expected=config_expected)
        self.flippers: list[dict[str, Any]] = []
        """The normal form of each valid Flipper."""
        self.opted_in: list[FoundWorkload] = []
        self._zones: defaultdict[Freeze, dict[tzinfo, str]] = defaultdict(dict)

        chosen = self._chosen(where)
        config = chosen.written.config if chosen else self._stand_in()
        bodies = [flipper.body for flipper in found.flippers]
        assembly = Assembly(where.home or names.SYSTEM_NAMESPACE, bodies, opt_in=found.opt_in)
        assembly.namespaces = found.namespaces
        self.resolver = Resolver(assembly.settings(config))
        loaded = {(flipper.namespace, flipper.name): flipper for flipper in self.resolver.settings.flippers}
        for flipper in found.flippers:
            self._flipper(flipper, loaded[flipper.body.metadata.namespace, flipper.body.metadata.name])
        for each in found.workloads:
            self.findings.add(each.path, self._workload(each), each.about, each.line)
        for source in [*found.configs, *([chosen] if chosen and where.config_file else [])]:
            self.findings.add(source.path, cautions.of_config(source.written))
            applies = chosen is not None and source.written.config.digest == config.digest
            around = (self.resolver.settings.flippers, self._zones) if applies else ((), {})
            self.findings.add(source.path, cautions.of_freezes(source.written, *around))

    def _chosen(self, where: Where) -> FoundConfig | None:
        """The config that the Flippers and workloads are read under."""
        configs = self.found.configs
        if where.config_file:
            given, errors = Inventory(where, self.findings), self.findings.errors
            given.read([where.config_file], expected=True)
            configs = given.configs
            if not configs and self.findings.errors == errors:
                self.findings.add(where.config_file, [Problem("has no config")])
        likely = [each for each in configs if each.installed] or configs
        several = len({each.written.config.digest for each in likely}) > 1
        chosen = likely[0] if likely and (likely[0].installed or where.config_file or not several) else None
        if several and (self.found.workloads or self.found.flippers):
            used = "this one" if chosen else "none of them"
            message = f"is one of {len(likely)} configs, and the rest is read under {used}; choose with --config"
            self.findings.add(likely[0].path, [Problem(message, warning=True)])
        return chosen

    def _stand_in(self) -> Config:
        """The config to use when none is chosen: the defaults, with the lowest minInterval of any config found."""
        shortest = (each.written.config.context.min_interval for each in self.found.configs)
        return Config(context=Context(min_interval=min(shortest, default=Context().min_interval)))

    def _flipper(self, found: FoundFlipper, loaded: Flipper) -> None:
        document = found.document
        with self.findings.catching(found.path, found.about, document.line):
            layer, normal = check_flipper(found.body.spec, self.resolver.settings.config)
            self.flippers.append(normal)
            problems = [cautions.warning_at(document, ("spec", key), text) for key, text in cautions.of_layer(layer)]
            if loaded.problem and loaded.layer.values == layer.values:
                problems.append(Problem(loaded.problem))
            if loaded.overreach and loaded.layer.match == layer.match:
                problems.append(cautions.warning_at(document, ("spec", "match"), loaded.overreach))
            self.findings.add(found.path, problems, found.about, document.line)

    def _workload(self, found: FoundWorkload) -> Iterator[Problem]:
        workload, settings = found.workload, self.resolver.settings
        own = _read_own(workload.settings, settings.config.context)
        yield from (Problem(message, found.lines.get(name, 0)) for name, message in own.faults)
        for key, caution in cautions.of_layer(own.annotations):
            yield _about_annotation(found, names.PREFIX + key, f": {caution}")
        verdict = opt_in(self.resolver, workload)
        if not verdict.by:
            labelled = label_value(workload.labels, settings.opt_in.partition("=")[0]) is not None
            if own.annotations.values and found.runs_pods and not labelled:
                hint = verdict.why_not or f"Unless its Namespace or a rule does, add the label {settings.opt_in}."
                yield Problem(f"has settings, but nothing in these files opts it in. {hint}", warning=True)
            return
        self.opted_in.append(found)
        yield from found.if_opted_in
        policy = self.resolver.policy(workload)
        yield from _under_its_layers(found, policy)
        for freeze in policy.freezes if policy.sources.get("timezone") == own.annotations.source else ():
            self._zones[freeze].setdefault(policy.timezone, found.about)


def _under_its_layers(found: FoundWorkload, policy: Policy) -> Iterator[Problem]:
    if policy.problem and (problem := unreachable_cron(policy)):
        yield Problem(problem, _line(found, "ticker.io/cron") or _line(found, "ticker.io/windows"))
    if policy.method == ROLLOUT:
        yield from found.if_rolled
    for name in policy.ignored:
        yield _about_annotation(found, name, f" is ignored, because {policy.locked_by} is locked")
    if not found.workload.kind.inspect and found.runs_pods and "resyncInterval" not in policy.sources:
        kinds = some_of([f"{kind.name}s" for kind in KINDS])
        yield Problem(f"is opted in, but ticker restarts only the {kinds} of apps/v1", warning=True)


def _line(found: FoundWorkload, name: str) -> int:
    return next((line for typed, line in found.lines.items() if fold(typed) == fold(name)), 0)


def _about_annotation(found: FoundWorkload, name: str, rest: str) -> Problem:
    return Problem(f"annotation {name}{rest}", _line(found, name), warning=True)
