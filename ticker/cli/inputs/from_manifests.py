"""Workloads, Flippers and a config from files, checked against each other as they would be once applied."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from ticker.cli.flags import Where
from ticker.cli.inputs import files
from ticker.cli.inputs.findings import Findings
from ticker.cli.inputs.inventory import FoundConfig, FoundFlipper, FoundWorkload, Inventory
from ticker.cli.output.terminal import count, warn
from ticker.config import cautions
from ticker.config.flippers import check_flipper
from ticker.config.problems import Problem
from ticker.core.objects.kinds import KINDS, known_kind
from ticker.core.objects.workload import Workload
from ticker.core.policy.annotations import Own, read_own
from ticker.core.policy.cron_in_windows import unreachable_cron
from ticker.core.policy.keys import KEYS, Context, Freeze, Policy
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Config, Flipper, Settings
from ticker.core.values import names
from ticker.core.values.labels import label_value
from ticker.core.values.text import fold, some_of
from ticker.core.views.plan import as_healthy
from ticker.flipper.assembly import Assembly
from ticker.kube.errors import Trouble

_read_own = functools.lru_cache(maxsize=1024)(read_own)


class Checked:
    """All that is in some files, and all that is wrong with it."""

    def __init__(self, where: Where, paths: Sequence[Path], *, config_expected: bool = False) -> None:
        self.findings = Findings()
        self.found = found = Inventory(where, self.findings)
        found.read(paths, expected=config_expected)
        self.flippers: list[dict[str, Any]] = []
        """The normal form of each."""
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
        """The defaults, but refusing no schedule that one of the configs allows."""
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
            yield _about_annotation(found, key, f": {caution}")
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
        yield from _under_its_layers(found, own, policy)
        for freeze in policy.freezes if policy.sources.get("timezone") == own.annotations.source else ():
            self._zones[freeze].setdefault(policy.timezone, found.about)


def _under_its_layers(found: FoundWorkload, own: Own, policy: Policy) -> Iterator[Problem]:
    if policy.problem and (problem := unreachable_cron(policy)):
        yield Problem(problem, _line(found, "cron") or _line(found, "windows"))
    if policy.locked_by:
        for key in own.annotations.values:
            yield _about_annotation(found, key, f" is ignored, because {policy.locked_by} is locked")
    if not found.workload.kind.inspect and found.runs_pods and "resyncInterval" not in policy.sources:
        kinds = some_of([f"{kind.name}s" for kind in KINDS])
        yield Problem(f"is opted in, but ticker restarts only the {kinds} of apps/v1", warning=True)


def _line(found: FoundWorkload, key: str) -> int:
    return next((line for name, line in found.lines.items() if fold(name) == fold(names.PREFIX + key)), 0)


def _about_annotation(found: FoundWorkload, key: str, rest: str) -> Problem:
    return Problem(f"annotation {names.PREFIX}{KEYS[key].kebab}{rest}", _line(found, key), warning=True)


def load_manifests(where: Where, paths: Sequence[Path]) -> tuple[Settings, list[Workload]]:
    """For a plan: the workloads that are opted in, as if healthy. It refuses all that `check` does."""
    if where.targets or where.selector or where.config_map:
        raise click.UsageError("-f plans all that is in the files; it takes no names, -l or --configmap")
    checked = Checked(where, paths)
    kinds = [known_kind(word) for word in where.kinds] or list(KINDS)
    planned: dict[str, FoundWorkload] = {}
    left_out = defaultdict(list)
    for each in checked.opted_in:
        if each.workload.kind not in kinds:
            left_out["--kind leaves them out" if each.workload.kind.inspect else "never restarted"].append(each.about)
        elif (first := planned.setdefault(each.workload.uid, each)) is not each:
            message = f"is defined twice, also in {files.shown(first.path)}, line {first.line}; keep one"
            checked.findings.add(each.path, [Problem(message, each.line)], each.about)
    checked.findings.tell()
    if checked.findings.errors:
        raise Trouble(f"nothing is planned, because the files have {count(checked.findings.errors, 'error')}")
    if not checked.found.objects:
        raise Trouble(f"there are no Kubernetes manifests in {', '.join(map(files.shown, paths))}")
    for reason, some in left_out.items():
        warn(f"not in the plan ({reason}): {some_of(some)}")
    return checked.resolver.settings, [as_healthy(each.workload) for each in planned.values()]
