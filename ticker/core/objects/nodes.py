"""Which nodes would take a new pod beside the old ones, by the scheduler's rules. Free CPU and memory aside."""

from collections.abc import Iterable, Sequence

from ticker.core.objects import api_types, pod_types
from ticker.core.objects.pod_types import Other, Pod, Taint
from ticker.core.objects.pods import HASH_LABELS, match_of
from ticker.core.values.labels import Labels, pack_labels

_REPELLING = ("NoSchedule", "NoExecute")
_ANY_ADDRESS = ("", "0.0.0.0", "::")


def accepts(node: Other, pod: Pod) -> bool:
    labels, spec = pack_labels(node.metadata.labels), pod.spec
    if node.spec.unschedulable or node.status.condition("Ready").status != "True":
        return False
    if not all(_tolerated(taint, spec.tolerations) for taint in node.spec.taints if taint.effect in _REPELLING):
        return False
    required, name = spec.affinity.node_affinity.required, (f"metadata.name={node.metadata.name}",)
    terms = required.node_selector_terms if required else [pod_types.NodeTerm()]
    selected = spec.node_selector.items() <= node.metadata.labels.items()
    return selected and any(_hold(term.match_expressions, labels) and _hold(term.match_fields, name) for term in terms)


def _hold(requirements: list[api_types.Requirement], labels: Labels) -> bool:
    return match_of(api_types.Selector(match_expressions=requirements)).selects("", (), labels)


def _tolerated(taint: Taint, tolerations: list[Taint]) -> bool:
    return any(
        each.effect in ("", taint.effect)
        and each.key in ("", taint.key)
        and (each.operator == "Exists" or each.value == taint.value)
        for each in tolerations
    )


def host_ports(pod: Pod) -> list[api_types.Port]:
    lasting = pod.spec.containers + [each for each in pod.spec.init_containers if each.restart_policy == "Always"]
    return [port for container in lasting for port in container.ports if port.host_port]


def ports_clash(pod: Pod, other: Pod) -> bool:
    return not other.metadata.deletion_timestamp and any(
        (one.host_port, one.protocol) == (two.host_port, two.protocol)
        and (one.host_ip == two.host_ip or one.host_ip in _ANY_ADDRESS or two.host_ip in _ANY_ADDRESS)
        for one in host_ports(pod)
        for two in host_ports(other)
    )


def apart_terms(pod: Pod) -> list[api_types.PodTerm]:
    """The pod's required anti-affinities, except those that keep it only from pods of its own revision."""
    terms = pod.spec.affinity.pod_anti_affinity.required
    return [term for term in terms if term.label_selector and not set(HASH_LABELS) & set(term.match_label_keys)]


def repels(term: api_types.PodTerm, other: Pod) -> bool:
    selects = match_of(term.label_selector or api_types.Selector()).selects("", (), pack_labels(other.metadata.labels))
    return selects and not other.metadata.deletion_timestamp


def outside(term: api_types.PodTerm, others: Iterable[Pod], nodes: Sequence[Other]) -> set[str]:
    """The names of the nodes that share no domain with a pod that the term repels."""
    domains = {node.metadata.name: node.metadata.labels.get(term.topology_key) for node in nodes}
    taken = {domains.get(other.spec.node_name) for other in others if repels(term, other)} - {None}
    return {name for name, domain in domains.items() if domain not in taken}
