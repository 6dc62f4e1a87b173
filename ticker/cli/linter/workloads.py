"""Workloads and settings from manifests on disk, as they would be once applied and healthy."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from ticker.cli import files
from ticker.cli.flags import Where
from ticker.cli.linter.checked import Checked
from ticker.cli.linter.inventory import FoundWorkload
from ticker.cli.output.terminal import warn
from ticker.config.problems import Problem
from ticker.core.objects.kinds import KINDS, known_kind
from ticker.core.objects.workload import Workload
from ticker.core.policy.settings import Settings
from ticker.core.values.text import count, some_of
from ticker.core.views.plan import as_healthy
from ticker.kube.errors import Trouble


def load_manifests(where: Where, paths: Sequence[Path]) -> tuple[Settings, list[Workload]]:
    """The settings and the opted-in workloads, as if healthy, for a plan. It refuses whatever `check` refuses."""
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
