"""All that differs between kinds. A new kind that can be restarted is a module here and a place in KINDS."""

from collections.abc import Mapping

from ticker.core.objects import api_types
from ticker.core.objects.kinds.common import aliases_of
from ticker.core.objects.kinds.daemon_set import DAEMON_SET
from ticker.core.objects.kinds.deployment import DEPLOYMENT
from ticker.core.objects.kinds.stateful_set import STATEFUL_SET
from ticker.core.objects.pods import born
from ticker.core.objects.record import Record, clipped
from ticker.core.objects.record_format import decode_record
from ticker.core.objects.requests import LONGEST_DETAILS
from ticker.core.objects.workload import Kind, Pods, Resource, Template, Workload
from ticker.core.values import names
from ticker.core.values.labels import pack_labels
from ticker.core.values.text import Invalid, shared

KINDS = (DEPLOYMENT, STATEFUL_SET, DAEMON_SET)
DEFAULT_KIND = KINDS[0]
_NO_TEMPLATE = Template(Pods())


def known_kind(word: str) -> Kind | None:
    return next((kind for kind in KINDS if word.lower() in kind.aliases), None)


def resync_kind(resource: Resource, *short: str) -> Kind:
    return Kind(resource, aliases_of(resource, *short), api_types.Object)


def read_settings(annotations: Mapping[str, str]) -> list[tuple[str, str]]:
    # A prefix in the wrong letter case is still meant for ticker; ignoring it would drop a window or a hold.
    return [
        (shared(key), shared(value[:1024]))
        for key, value in annotations.items()
        if key[: len(names.PREFIX)].lower() == names.PREFIX and key not in (names.STATE, names.RESYNCED)
    ][: names.MOST_ANNOTATIONS + 1]


def _inspect(kind: Kind, body: api_types.Object, record: Record | None) -> Template:
    if kind.inspect is None:
        return _NO_TEMPLATE
    if not (fault := body.metadata.fault):
        try:
            return kind.inspect(body)
        except Invalid as error:
            fault = str(error)
    # The revision and stamp come from the record, so that a rollout of ticker's keeps its slot.
    pods = Pods(observed=False, complete=False, unreadable=fault)
    return Template(pods, record.rollout.revision, stamp=record.rollout.stamp) if record else Template(pods)


def read_workload(kind: Kind, body: api_types.Object) -> Workload:
    """Never fails: a workload that cannot be read says so in its pods, and is held."""
    meta = body.metadata
    record, fault, settings = None, "", read_settings(meta.annotations)
    if names.STATE in meta.annotations:
        try:
            record = decode_record(meta.annotations[names.STATE], meta.uid)
        except Invalid as error:
            fault = str(error)
    if names.SUSPEND in meta.labels:
        settings.append(("", meta.labels[names.SUSPEND]))
    template = _inspect(kind, body, record)
    labels, pod_labels = pack_labels(meta.labels), pack_labels(template.labels)
    return Workload(
        kind,
        shared(meta.namespace),
        meta.name,
        meta.uid,
        int(meta.resource_version),
        meta.generation,
        labels,
        tuple(settings),
        shared(clipped(meta.annotations.get(names.REQUEST, ""))),
        record,
        fault,
        template.pods,
        labels if pod_labels == labels else pod_labels,
        shared(template.revision[:32]),
        record.rollout.stamp if record and record.rollout.stamp == template.stamp else clipped(template.stamp),
        template.progressed,
        shared(meta.owner_references[0].kind[:63]) if meta.owner_references else "",
        "" if (skip := meta.labels.get(names.SKIP, "")) in ("", "false") else shared(skip[-16:]),
        shared(meta.annotations.get(names.REQUEST_DETAILS, "")[:LONGEST_DETAILS]),
        template.references,
        int(born(meta)) if template.references else 0,
    )
