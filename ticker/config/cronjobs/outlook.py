"""What would become of the targets if imported Flippers were applied, by the controller's own answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ticker.config.cronjobs.drafts import Draft
from ticker.config.flippers import load_flipper, within_limit
from ticker.core.decide.gates import lasting_hold
from ticker.core.engine.snapshots import Snapshot
from ticker.core.objects import api_types
from ticker.core.objects.workload import Workload
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Flipper, Settings
from ticker.core.values.durations import NEVER
from ticker.core.values.reasons import Reason
from ticker.core.views.status import schedule_text, survey


class Outlook:
    """The settings with the drafts applied, and warnings about problems that hold no restart."""

    def __init__(self, drafts: Sequence[Draft], settings: Settings, workloads: Sequence[Workload], place: str) -> None:
        self.warnings: list[str] = []
        flippers, before = {flipper.key: flipper for flipper in settings.flippers}, Resolver(settings)
        added = [self._add(draft, settings, flippers) for draft in drafts]
        self.settings = replace(settings, flippers=within_limit(flippers.values(), settings.home))
        self.resolver = Resolver(self.settings)
        self.opted_in = [workload for workload in workloads if opt_in(self.resolver, workload).by]
        matched = defaultdict[str, list[Workload]](list)
        for workload in workloads:
            for layer in self.resolver.layers(workload):
                matched[layer.source].append(workload)
        targets = {}
        for draft, flipper in zip(drafts, added, strict=True):
            found = matched[flipper.layer.source]
            self.warnings += [
                f"the CronJob {draft.origin} restarts {target}, but there is none {place}"
                for target in draft.targets
                if not any(target.name in ("", workload.name) for workload in found)
            ]
            for workload in found:
                if (verdict := opt_in(self.resolver, workload)).by:
                    targets[workload.uid] = workload
                    self.warnings += self._overruled(flipper, workload, before)
                else:
                    self.warnings.append(f"{workload.subject} would be left out. {verdict.why_not}")
        self.targets = list(targets.values())

    def _add(self, draft: Draft, settings: Settings, flippers: dict[str, Flipper]) -> Flipper:
        body = api_types.Custom(api_types.Meta(draft.name, draft.namespace), spec=draft.spec)
        flipper = load_flipper(body, settings.config, settings.home)
        existing = flippers.get(flipper.key)
        if existing and existing.layer != flipper.layer:
            self.warnings.append(f"a different Flipper {flipper.key} exists, which this one would overwrite")
        flippers[flipper.key] = replace(flipper, created=existing.created if existing else NEVER)
        return flipper

    def _overruled(self, flipper: Flipper, workload: Workload, before: Resolver) -> Iterator[str]:
        policy, source = self.resolver.policy(workload), flipper.layer.source
        subject = workload.subject
        if flipper.key in policy.locked_out:
            yield f"{subject} would not follow {source}, because {policy.locked_by} is locked"
        elif flipper.key in policy.shadowed:
            first = next(key for key in policy.governors if key.startswith(f"{flipper.namespace}/"))
            yield f"{subject} would follow Flipper {first} and not {source}: only the oldest that matches applies"
        elif keys := [key for key in flipper.layer.values if policy.sources.get(key) != source]:
            winner = policy.sources.get(keys[0]) or policy.sources.get("interval")
            yield f"{subject} would not take {', '.join(keys)} from {source}, because {winner} overrides it"
        elif opt_in(before, workload).by and (old := before.policy(workload)).scheduled and old.cron != policy.cron:
            yield f"{subject} would lose its present schedule ({schedule_text(old, resyncs=False)}) to {source}"


def holds(loaded: Iterable[Snapshot], targets: Iterable[Workload], now: float) -> Iterator[str]:
    uids = {workload.uid for workload in targets}
    for row in (row for snapshot in loaded for row in survey(snapshot, now) if row.workload.uid in uids):
        if row.held and row.reason is not Reason.WAITING_FOR_SLOT:
            yield f"{row.workload.subject} would be held by {row.reason}. {row.message}"
        elif row.reason is Reason.NOT_DUE and (hold := lasting_hold(row.decision.case)):
            yield f"{row.workload.subject} would be held by {hold.gate.reason}. {hold.message}"
