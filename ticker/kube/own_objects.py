"""The custom resources that only ticker writes. Their CRDs may be absent, and ticker then runs on without them."""

import logging
from typing import Any, TypeVar

from ticker.core.objects import api_types
from ticker.core.objects.history import HISTORIES
from ticker.core.objects.workload import Resource
from ticker.core.values import names
from ticker.core.values.durations import HOUR, MINUTE
from ticker.core.views.team import TEAM_VIEWS
from ticker.kube.api import METADATA, METADATA_LIST, Api
from ticker.kube.errors import ApiError
from ticker.kube.scope import Scope
from ticker.kube.spaced_warning import SpacedWarning

log = logging.getLogger(__name__)
T = TypeVar("T")


class OwnObjects:
    """One shard's Histories, or its TeamViews."""

    def __init__(self, api: Api, resource: Resource, scope: Scope, home: str, effect: str) -> None:
        """`effect`: what is lost while they cannot be written, for the log."""
        self.api, self._resource, self._shard, self._effect = api, resource, scope.shard, effect
        self._places: list[str | None] = [*dict.fromkeys([*scope.namespaces, home])] if scope.namespaces else [None]
        # Two installations may share a namespace, with different opt-in labels or kinds.
        self._owner = {names.OWNER: home} | ({names.SHARD: scope.shard} if scope.shard else {})
        self._warnings: dict[int, SpacedWarning] = {}
        unusual_home = "" if home == names.SYSTEM_NAMESPACE else home
        self._suffix = "".join(f".{part}" for part in (scope.shard, unusual_home) if part)

    def name(self, stem: str) -> str:
        return stem + self._suffix

    def path(self, namespace: str, stem: str) -> str:
        return self._resource.path(namespace, self.name(stem))

    async def listed(self, selector: str = "") -> list[api_types.Meta]:
        """Skips a namespace that refuses the list, and raises only if all refuse or the server is away."""
        own = [*(f"{key}={value}" for key, value in self._owner.items()), "" if self._shard else f"!{names.SHARD}"]
        query = {"labelSelector": ",".join(filter(None, [*own, selector])), "accept": METADATA_LIST}
        found, refused = [], []
        for place in self._places:
            try:
                found += await self.api.list(self._resource.path(place), api_types.Object, **query)
            except ApiError as error:
                refused.append(error)
                if not error.status or len(refused) == len(self._places):
                    raise
        return [each.metadata for each in found]

    async def put(self, namespace: str, stem: str, version: str, spec: object, **metadata: dict[str, str]) -> str:
        """Replaces the object if it is still at `version`, or creates it if `version` is empty. Returns the new one."""
        meta: dict[str, Any] = {
            **metadata,
            "name": self.name(stem),
            "labels": self._owner | metadata.get("labels", {}),
        }
        meta |= {"resourceVersion": version} if version else {}
        body = {"apiVersion": self._resource.api_version, "kind": self._resource.kind, "metadata": meta, "spec": spec}
        method, path = ("PUT", self.path(namespace, stem)) if version else ("POST", self._resource.path(namespace))
        return (await self.api.call(method, path, api_types.Object, body, accept=METADATA)).metadata.resource_version

    async def delete(self, namespace: str, name: str) -> None:
        """A failure is only logged, and the next list finds the object again."""
        try:
            await self.api.call("DELETE", self._resource.path(namespace, name), api_types.Shape)
        except ApiError as error:
            if error.status != 404:
                self.complain(error)

    def complain(self, error: ApiError) -> None:
        """A missing CRD or right is said once an hour, and other trouble once a minute."""
        if namespace_gone(error) or error.status == 409:
            return
        period = HOUR if error.status in (403, 404) else MINUTE
        warning = self._warnings.setdefault(error.status, SpacedWarning(log, period))
        why = "the CRD is not installed" if error.status == 404 else error
        warning.warn("Cannot write %s, so %s: %s", self._resource.full_name, self._effect, why)


def namespace_gone(error: ApiError) -> bool:
    return "being terminated" in str(error) or (error.status == 404 and str(error).startswith("namespaces "))


def definitions() -> dict[Resource, dict[str, Any]]:
    """The CRDs of History and TeamView, for the chart and the demo."""
    purposes = {
        HISTORIES: "One day of a namespace's restarts, which `ticker history` reads.",
        TEAM_VIEWS: "The part of ticker's settings that applies to this namespace, for its commands.",
    }
    return {resource: _definition(resource, f"{text} Only ticker writes it.") for resource, text in purposes.items()}


def _definition(resource: Resource, description: str) -> dict[str, Any]:
    # Atomic, so that the server does not note an owner for each field of each entry.
    spec = {"type": "object", "x-kubernetes-map-type": "atomic", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "description": description, "properties": {"spec": spec}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.full_name},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {"kind": resource.kind, "plural": resource.plural, "singular": resource.kind.lower()},
            "versions": [{"name": resource.version, "served": True, "storage": True, "schema": schema}],
        },
    }
