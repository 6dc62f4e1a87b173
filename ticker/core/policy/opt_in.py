"""Which workloads are opted in. The controller, every command and `plan -f` ask here."""

from typing import NamedTuple

from ticker.core.objects.restart import EVICT
from ticker.core.objects.workload import Workload
from ticker.core.policy.keys import Layer
from ticker.core.policy.resolver import MAY_NOT_LIST, Resolver
from ticker.core.policy.settings import Settings
from ticker.core.values.labels import label_value
from ticker.core.values.text import quote

_KUBE_SYSTEM = "kube-system"


class Verdict(NamedTuple):
    """Whether a workload is opted in."""

    by: str = ""
    """What opts it in, if anything does."""
    why_not: str = ""
    """Why the workload is not opted in, if there is more to say than that nothing opts it in."""


_BY_LABEL, _BY_NAMESPACE = Verdict("its label"), Verdict("the label on its Namespace")


def opt_in(resolver: Resolver, workload: Workload) -> Verdict:
    settings = resolver.settings
    if settings.opt_in in workload.labels:
        return _BY_LABEL
    key, _, wanted = settings.opt_in.partition("=")
    # Whoever wrote another value meant something, and "no" must not be taken for yes.
    if (value := label_value(workload.labels, key)) is not None:
        return Verdict("", f"Its label {key} is {quote(value)}, and only {quote(wanted)} opts in.")
    verdict = _without_label(resolver, workload, key)
    if verdict.by and workload.owner and workload.kind.inspect and resolver.policy(workload).method != EVICT:
        return Verdict(
            "",
            f"A {workload.owner} owns it and would undo a rollout, so {verdict.by} opts it in only with method: evict.",
        )
    return verdict


def _without_label(resolver: Resolver, workload: Workload, key: str) -> Verdict:
    settings, namespace = resolver.settings, workload.namespace
    labels, verdict = settings.namespaces.get(namespace, ()), Verdict()
    if settings.opt_in in labels:
        return _BY_NAMESPACE
    if f"{key}=false" in labels:
        return Verdict("", f'Its Namespace has the label {key}: "false".')
    for layer in (layer for layer in resolver.layers(workload) if layer.opt_in):
        if (
            layer.match.namespace_labels
            and settings.namespaces_hidden
            and not {*layer.match.namespace_labels} <= {*labels}
        ):
            verdict = Verdict("", f"{MAY_NOT_LIST}, so it cannot tell whether {layer.source} opts it in.")
        elif namespace in (_KUBE_SYSTEM, settings.home) and namespace not in layer.match.namespaces:
            verdict = Verdict(
                "", f"{layer.source} opts in workloads of {namespace} only if its match names that namespace."
            )
        else:
            return Verdict(layer.source)
    return verdict


def reaches_unlabelled(settings: Settings) -> bool:
    """Whether a workload can be opted in without a label of its own."""
    layers = (*settings.config.rules, *(flipper.layer for flipper in settings.flippers))
    return any(layer.opt_in for layer in layers) or any(
        settings.opt_in in each for each in settings.namespaces.values()
    )


def differing(before: Settings, after: Settings) -> set[str] | None:
    """The namespaces in which `opt_in` may answer otherwise, or None for all."""
    old, new = _bases(before), _bases(after)
    found = {place for place in old.keys() | new.keys() if old.get(place) != new.get(place)}
    return None if "" in found else found


def _bases(settings: Settings) -> dict[str, list[object]]:
    def basis(layer: Layer) -> object:
        return layer.match, layer.opt_in, layer.locked, layer.values.get("method")

    layers = (settings.config.defaults, *settings.config.rules, *(flipper.layer for flipper in settings.flippers))
    if not any(layer.opt_in or "method" in layer.values for layer in layers):
        return {name: [] for name, labels in settings.namespaces.items() if settings.opt_in in labels}
    bases: dict[str, list[object]] = {name: [labels] for name, labels in settings.namespaces.items()}
    config = settings.config
    bases[""] = [settings.namespaces_hidden, *map(basis, (config.defaults, *config.rules))]
    for flipper in settings.flippers:
        bases.setdefault("" if flipper.namespace == settings.home else flipper.namespace, []).append(
            basis(flipper.layer)
        )
    return bases
