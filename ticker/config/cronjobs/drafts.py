"""The Flippers that stand in for a set of CronJobs. A CronJob is imported whole, or not at all."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import yaml

from ticker.config.cronjobs.job_types import CronJob
from ticker.config.cronjobs.kubectl import Target
from ticker.config.cronjobs.reading import Reading, may_restart, read_cronjob, shared_target
from ticker.config.cronjobs.words import Unsure
from ticker.config.flippers import FLIPPERS, check_flipper
from ticker.config.problems import Refused
from ticker.core.policy.settings import Config
from ticker.core.values.text import printable, quote

_WORD = r"[\w./-]"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_WORD}*)|\s+(?P<set>in|notin)\s*\((?P<values>[\w\s.,-]+)\))?)\s*(?:,(?!$)|$)"
)


class Draft(NamedTuple):
    """One Flipper, and where it comes from."""

    origin: str
    namespace: str
    name: str
    spec: dict[str, Any]
    targets: list[Target]
    notes: list[str]

    def to_yaml(self) -> str:
        head = {"apiVersion": FLIPPERS.api_version, "kind": FLIPPERS.kind}
        body = {**head, "metadata": {"name": self.name, "namespace": self.namespace}, "spec": self.spec}
        comments = "".join(f"# {printable(line)}\n" for line in (f"From the CronJob {self.origin}.", *self.notes))
        return f"---\n{comments}{yaml.safe_dump(body, sort_keys=False, default_flow_style=None, width=120)}"


class Imported(NamedTuple):
    """What became of the CronJobs, each known as NAMESPACE/NAME."""

    drafts: list[Draft]
    left_out: dict[str, str]
    """The CronJobs that were not imported, each with a reason that completes "it ..."."""
    unrelated: int


def import_cronjobs(jobs: Sequence[CronJob], config: Config) -> Imported:
    readings: dict[str, Reading] = {}
    drafts: list[Draft] = []
    left_out: dict[str, str] = {}
    related = sorted(filter(may_restart, jobs), key=_origin)
    copies = Counter(map(_origin, related))
    for job in related:
        try:
            if copies[_origin(job)] > 1:
                raise Unsure("is defined more than once")
            reading = read_cronjob(job)
            drafts += list(_drafts(job, reading, config, {(draft.namespace, draft.name) for draft in drafts}))
            readings[_origin(job)] = reading
        except Unsure as error:
            left_out[_origin(job)] = str(error)
    for (origin, one), (rival, other) in itertools.permutations(readings.items(), 2):
        alike = one.schedule == other.schedule and len(one.waves) == len(other.waves) == 1
        if not alike and (target := shared_target([*itertools.chain(*one.waves)], [*itertools.chain(*other.waves)])):
            left_out[origin] = f"shares {target} with the CronJob {rival}, and only one Flipper would apply; merge them"
    kept = [draft for draft in drafts if draft.origin not in left_out]
    return Imported(kept, dict(sorted(left_out.items())), len(jobs) - len(related))


def _origin(job: CronJob) -> str:
    return f"{job.metadata.namespace}/{job.metadata.name}"


def _drafts(job: CronJob, reading: Reading, config: Config, taken: set[tuple[str, str]]) -> Iterator[Draft]:
    meta, groups = job.metadata, dict[tuple[int, str, str, str, bool], list[Target]]()
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9.-]{0,61}[a-z0-9])?", meta.name):
        raise Unsure("has no valid name")
    for number, wave in enumerate(reading.waves, 1):
        for each in dict.fromkeys(wave):
            groups.setdefault((number, each.namespace, each.kind, each.selector, not each.name), []).append(each)
    for (number, namespace, kind, selector, whole), targets in groups.items():
        # Without the namespace, a Flipper in the controller's would reach all others, and not opt kube-system in.
        match: dict[str, Any] = {"namespace": namespace, "kinds": [kind]}
        match |= _selected(selector) if whole else {"names": [target.name for target in targets]}
        ordered = len(reading.waves) > 1
        spec = {"match": match, "optIn": True, **reading.schedule, **({"wave": number} if ordered else {})}
        try:
            check_flipper(spec, config)
        except Refused as refused:
            raise Unsure(f"would make a Flipper that is refused: {refused}") from None
        stem = f"{meta.name}-wave-{number}" if ordered else meta.name
        names = itertools.chain([stem], (f"{stem}-{suffix}" for suffix in itertools.count(2)))
        name = next(name for name in names if (namespace, name) not in taken)
        taken.add((namespace, name))
        yield Draft(_origin(job), namespace, name, spec, targets, reading.notes * (number == 1))


def _selected(selector: str) -> dict[str, Any]:
    """A label selector as the keys of a match."""
    labels: dict[str, str] = {}
    expressions: list[dict[str, Any]] = []
    at = 0
    while at < len(selector):
        if not (term := _TERM.match(selector, at)):
            raise Unsure(f"has the selector {quote(selector)}, which ticker does not read")
        at, key = term.end(), term["absent"] or term["key"]
        if term["sign"] in ("=", "==") and key not in labels:
            labels[key] = term["value"]
        elif term["sign"] or term["set"]:
            values = [value.strip() for value in (term["values"] or term["value"]).split(",")]
            negated = term["sign"] == "!=" or term["set"] == "notin"
            expressions.append({"key": key, "operator": "NotIn" if negated else "In", "values": values})
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if term["absent"] else "Exists"})
    return {key: value for key, value in (("labels", labels), ("expressions", expressions)) if value}
