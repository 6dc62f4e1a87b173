"""Looks at a workload's pods, and at the nodes and claims that bear on them. Nothing is kept afterwards."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec.structs import replace

from ticker.core.decide.sightings import Question, Sighting
from ticker.core.objects import api_types, nodes, pods
from ticker.core.objects.pod_types import Other, Pod
from ticker.core.objects.quotas import cost_of
from ticker.core.objects.revisions import unreleased
from ticker.core.objects.workload import Identity, Resource, Workload
from ticker.core.values.labels import pack_labels
from ticker.core.values.text import hide_urls, some_of
from ticker.kube.api import Api
from ticker.kube.discovery import PODS
from ticker.kube.errors import ApiError

T = TypeVar("T")
P = TypeVar("P", bound=api_types.Object)

NODES = Resource("v1", "nodes", "Node")
CLAIMS = Resource("v1", "persistentvolumeclaims", "PersistentVolumeClaim")
RUNNING = "status.phase!=Succeeded,status.phase!=Failed"
MOST_NODES_TRIED = 20
"""If this many free nodes all have the port taken by other pods, the rest are taken to have room."""


class Looker:
    """Reads the pods, nodes and quotas that a decision asks about. Each list is read once, for all workloads."""

    def __init__(self, api: Api, forbidden: Callable[[Resource], None], *, whole_namespaces: bool = False) -> None:
        """A check that needs what is `forbidden` is left out."""
        self._api, self._forbidden, self._whole = api, forbidden, whole_namespaces
        self._lists: dict[object, asyncio.Task[Any]] = {}

    async def look(self, workload: Workload, question: Question) -> Sighting:
        if question is Question.OLD_PODS:
            heads = await self.pods_of(workload, api_types.Object)
            ends = pods.old_pods_end([pod.metadata for pod in heads or ()], workload.pods.strays)
            return Sighting(question, workload.generation, time.time(), workload.pods, old_pods_end=ends)
        if Question.EVICTION in question:
            own, obstacle = await self._evictable(workload)
        else:
            own, obstacle = await self.pods_of(workload, Pod), ""
        seen = replace(_sighting(workload, question, own), obstacle=obstacle)
        if Question.CAUSE in question:
            seen = replace(seen, cause=await self._refusal(workload) or pods.trouble(own or ()))
        if Question.ROOM in question and workload.pods.exclusive and own and (model := pods.newest(own)):
            seen = replace(seen, no_room=await self._claims(workload, model) or await self._nodes(workload, model, own))
        return seen

    async def pods_of(self, workload: Workload, shape: type[P], fields: str = RUNNING) -> list[P] | None:
        found = await self._list(PODS, workload.namespace, shape, "" if self._whole else workload.pod_selector, fields)
        return found and [pod for pod in found if pods.owner_of(pod.metadata) == workload.as_owner]

    async def _list(
        self, resource: Resource, namespace: str | None, shape: type[T], labels: str = "", fields: str = ""
    ) -> list[T] | None:
        """None if it is forbidden."""
        if (key := (resource, namespace, shape, labels, fields)) not in self._lists:
            listing = self._api.list(resource.path(namespace), shape, labelSelector=labels, fieldSelector=fields)
            self._lists[key] = asyncio.create_task(listing)
        try:
            return cast(list[T], await self._lists[key])
        except ApiError as error:
            if error.status != 403:
                raise
            self._forbidden(resource)
            return None

    async def _evictable(self, workload: Workload) -> tuple[list[Pod] | None, str]:
        """Its pods, and why none may be evicted. They go by the chain of controllers, since labels can be anybody's."""
        history, labels = workload.kind.history, "" if self._whole else workload.pod_selector
        found = await self._list(PODS, workload.namespace, Pod, labels, RUNNING)
        wanted = workload.kind.owns_replica_sets or workload.pods.unsupported
        # After the pods, so that the owner of each is in it.
        revisions = await self._list(history, workload.namespace, api_types.Revision, labels) if wanted else []
        if found is None or revisions is None:
            return None, "ticker may not list its pods and revisions, which eviction needs. Grant that."
        owners = {each.metadata.uid for each in revisions if each.metadata.controller().uid == workload.uid}
        owners = owners if workload.kind.owns_replica_sets else {workload.uid}
        own = [pod for pod in found if pod.metadata.controller().uid in owners]
        behind = unreleased(workload, revisions, (pod.metadata for pod in own)) if workload.pods.unsupported else []
        text = (
            f"Evicting {some_of(behind)} could release a change to the template that nobody has rolled out. "
            "Held until those pods are of the newest revision, or the change is undone."
        )
        return own, text if behind else ""

    async def _refusal(self, workload: Workload) -> str:
        """A Deployment says so itself if a quota or a webhook refuses its pods."""
        body = await self._api.get(workload.path, Other)
        message = body.status.condition("ReplicaFailure").message if body else ""
        return message and f"Its pods are refused: {hide_urls(message.rpartition('is forbidden: ')[2])[:500]}."

    async def _claims(self, workload: Workload, model: Pod) -> str:
        # A DaemonSet's new pod is on the same node as the old one, which ReadWriteOnce allows.
        per_node = workload.kind.identity is Identity.NODE
        shared = {"ReadWriteMany", "ReadOnlyMany"} | ({"ReadWriteOnce"} if per_node else set())
        way = "Allow a maxUnavailable of 1" if per_node else "Use the strategy Recreate with allowDowntime"
        for name in (used.claim_name for volume in model.spec.volumes if (used := volume.persistent_volume_claim)):
            for claim in await self._list(CLAIMS, workload.namespace, Other, fields=f"metadata.name={name}") or ():
                if (modes := claim.status.access_modes or claim.spec.access_modes) and not shared & set(modes):
                    return f"an old pod and a new one would share the {modes[0]} claim {name}. {way}"
        return ""

    async def _nodes(self, workload: Workload, model: Pod, own: list[Pod]) -> str:
        ports, terms = nodes.host_ports(model), nodes.apart_terms(model)
        what = f"its hostPort {ports[0].host_port}" if ports else "its required anti-affinity"
        may_lose = workload.pods.may_lose
        if may_lose > workload.pods.down or not (ports or terms):
            return ""
        if workload.kind.identity is Identity.NODE:
            blocked = ports or any(nodes.repels(term, model) for term in terms)
            return f"{what} keeps a new pod off the old one's node. Allow a maxUnavailable of 1" if blocked else ""
        if (all_nodes := await self._list(NODES, None, Other)) is None:
            return ""
        usable = {node.metadata.name for node in all_nodes if nodes.accepts(node, model)}
        # If the strategy allows unavailable pods, those that are down are deleted first, which frees their nodes.
        leaving = {pod.metadata.uid for pod in own if may_lose and not pods.is_up(pod)}

        def staying(found: list[Pod] | None) -> list[Pod]:
            return [pod for pod in found or () if pod.metadata.uid not in leaving]

        free = usable - {pod.spec.node_name for pod in staying(own) if nodes.ports_clash(model, pod)}
        for term in terms:
            for namespace in term.namespaces or [workload.namespace]:
                labels = ",".join(pack_labels(term.label_selector.match_labels if term.label_selector else None))
                free &= nodes.outside(term, staying(await self._list(PODS, namespace, Pod, labels, RUNNING)), all_nodes)
        # An old pod on a node that takes no new one leaves no place behind when it goes.
        stranded = sum(pods.is_up(pod) and pod.spec.node_name not in usable for pod in own)
        missing = min(workload.pods.replicas, 1 + stranded)
        for tried, name in enumerate(sorted(free)):
            asked = bool(ports) and tried < MOST_NODES_TRIED
            beside = await self._list(PODS, None, Pod, fields=f"{RUNNING},spec.nodeName={name}") if asked else None
            missing -= not any(nodes.ports_clash(model, other) for other in staying(beside))
            if missing <= 0:
                return ""
        ways = f"Add a node, allow a maxUnavailable of {may_lose + 1}"
        return f"{what} needs a node to spare for the new pod, and there is none. {ways}"


def _sighting(workload: Workload, question: Question, own: list[Pod] | None) -> Sighting:
    """All that the pods alone show, whatever was asked. `own` is None if they may not be listed."""
    counts, now, heads = workload.pods, time.time(), [pod.metadata for pod in own or ()]
    blank = Sighting(question | Question.PODS | Question.OLD_PODS, workload.generation, now, counts)
    if own is None:
        guessed = None if Question.EVICTION in question else pods.guessed(counts, now)
        return replace(blank, pods=guessed, down=counts.down + counts.strays if counts.strays else 0)
    states = tuple(map(pods.state_of, own))
    return replace(
        blank,
        pods=states,
        first_born=pods.first_born(states),
        old_pods_end=pods.old_pods_end(heads, counts.strays),
        down=sum(not pods.is_up(pod) for pod in own) if counts.strays else 0,
        cost=cost_of(model) if (model := pods.newest(own)) else blank.cost,
    )
