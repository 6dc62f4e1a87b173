"""Asking the cluster what it has: kinds by the names that kubectl takes, and the controller's namespace."""

import asyncio
import logging
from collections.abc import Iterable

from msgspec import Struct

from ticker.core.objects import api_types
from ticker.core.objects.kinds import known_kind, resync_kind
from ticker.core.objects.kinds.common import aliases_of
from ticker.core.objects.workload import Kind, Resource
from ticker.core.values import names
from ticker.core.values.text import quote
from ticker.kube.api import Api, Page
from ticker.kube.errors import ApiError, Trouble

log = logging.getLogger(__name__)

CONFIG_MAPS = Resource("v1", "configmaps", "ConfigMap")
LEASES = Resource("coordination.k8s.io/v1", "leases", "Lease")
NAMESPACES = Resource("v1", "namespaces", "Namespace")
PODS = Resource("v1", "pods", "Pod")


class _Served(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool
    short_names: list[str] = []


class _Version(Struct, rename="camel"):
    group_version: str = ""
    resources: list[_Served] = []


class _Group(Struct, rename="camel"):
    name: str
    versions: list[_Version]
    preferred_version: _Version


class _Groups(Struct):
    groups: list[_Group] = []


async def _served(api: Api, api_version: str) -> list[_Served]:
    found = await api.get(f"/{'apis' if '/' in api_version else 'api'}/{api_version}", _Version)
    return found.resources if found else []


async def serves(api: Api, resource: Resource, *, was_absent: bool = False) -> bool:
    """A gateway, or a server that is starting, can give a false 404. So three questions must agree on a first no."""
    if not resource.group or resource.group in ("apps", "policy", LEASES.group):
        return True
    served = await _served(api, resource.api_version)
    if any(each.name == resource.plural for each in served):
        return True
    if was_absent:
        return False
    groups, listed = await asyncio.gather(api.call("GET", "/apis", _Groups), _exists(api, resource.path() + "?limit=1"))
    announced = any(each.group_version == resource.api_version for group in groups.groups for each in group.versions)
    # Without the right to list it, even a resource that is absent answers 403.
    return bool(listed) or (announced and not served)


async def find_kinds(api: Api, words: Iterable[str]) -> tuple[Kind, ...]:
    return tuple(dict.fromkeys([known_kind(word) or await _find_kind(api, word.lower()) for word in words]))


async def _find_kind(api: Api, word: str) -> Kind:
    group = word.partition(".")[2]
    groups = [g for g in (await api.call("GET", "/apis", _Groups)).groups if g.name == group or not group]
    versions = [v.group_version for g in groups for v in (g.preferred_version, *g.versions)]
    versions = list(dict.fromkeys(versions if group else ["v1", *versions]))
    answers = await asyncio.gather(*(_served(api, version) for version in versions), return_exceptions=True)
    silent = ""
    for version, answer in zip(versions, answers, strict=True):
        if isinstance(answer, BaseException):
            silent = silent or f"{version} did not answer: {answer}"
        for served in answer if isinstance(answer, list) else ():
            resource = Resource(version, served.name, served.kind)
            if "/" not in served.name and word in aliases_of(resource, *served.short_names):
                if not served.namespaced:
                    raise Trouble(f"{resource.full_name} is not namespaced; ticker resyncs namespaced kinds only")
                if silent:
                    log.warning("Takes %s to mean %s, though %s", word, resource.full_name, silent)
                return resync_kind(resource, *served.short_names)
    if silent:
        raise Trouble(f"cannot find the kind {quote(word)}, and {silent}")
    raise Trouble(f"the cluster has no kind {quote(word)}; name one as kubectl api-resources does, as plural.group")


async def find_home(api: Api, given: str | None, *, visitor: bool) -> str:
    """The controller's namespace: the pod's, else ticker-system if it exists, else the context's.

    A tenant may not ask whether ticker-system exists. As a `visitor`, it is then taken to, unless a Lease of
    ticker's is in the tenant's own namespace: the defaults must not pass for a config that is merely out of sight.
    """
    own = api.credentials.namespace
    if given or (api.credentials.in_cluster and not visitor):
        return given or own
    exists = await _exists(api, f"/api/v1/namespaces/{names.SYSTEM_NAMESPACE}")
    if exists is None:
        has_rights = await _exists(api, CONFIG_MAPS.path(names.SYSTEM_NAMESPACE, names.CONFIG_MAP)) is not None
        exists = has_rights or (visitor and not await _exists(api, LEASES.path(own, names.lease_name(""))))
    return names.SYSTEM_NAMESPACE if exists else own


async def _exists(api: Api, path: str) -> bool | None:
    """None if the user lacks the right to ask."""
    try:
        return await api.get(path, api_types.Object) is not None
    except ApiError as error:
        if error.status != 403:
            raise
        return None


async def who_am_i(api: Api) -> str:
    """The user's name as the server sees it, or nothing where it will not say."""
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    try:
        review = await api.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", api_types.Custom, body)
        return str(review.status["userInfo"]["username"])
    except (ApiError, KeyError, TypeError):
        return ""


async def labelled_namespaces(api: Api, label: str) -> list[str]:
    """The Namespaces with this label, or none on a failure: the answer only saves a second list of workloads."""
    try:
        page = await api.call(
            "GET", NAMESPACES.path(), Page[api_types.Object], labelSelector=label, retry=False, timeout=2
        )
    except ApiError:
        return []
    return [each.metadata.name for each in page.items or ()]
