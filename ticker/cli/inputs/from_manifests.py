"""Workloads, Flippers and a config from manifests on disk, as they would be once applied and healthy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from ticker.cli.flags import Where
from ticker.cli.inputs import files
from ticker.config import manifests
from ticker.config.documents import Map
from ticker.config.problems import Problem, Refused
from ticker.core.objects import api_types
from ticker.core.objects.kinds import KINDS, known_kind, read_workload
from ticker.core.objects.workload import Kind, Workload
from ticker.core.policy.opt_in import opt_in
from ticker.core.policy.resolver import Resolver
from ticker.core.policy.settings import Config, Settings
from ticker.core.values import names
from ticker.core.values.labels import Labels, pack_labels
from ticker.core.views.plan import as_healthy
from ticker.flipper.assembly import Assembly
from ticker.kube.errors import Trouble

_SUFFIXES = (".yaml", ".yml", ".json")


def _expand(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
            yield from (file for file in found if not any(p.startswith(".") for p in file.relative_to(path).parts))
        else:
            yield path


def _kinds(where: Where) -> list[Kind]:
    """Every kind that can be restarted, unless --kind narrows that."""
    return [kind for word in where.kinds if (kind := known_kind(word))] if where.kinds else list(KINDS)


def load_manifests(where: Where, paths: Sequence[Path]) -> tuple[Settings, list[Workload]]:
    if where.targets or where.selector or where.config_map:
        raise click.UsageError("-f plans all that is in the files; it takes no names, -l or --configmap")
    home, kinds = where.home or names.SYSTEM_NAMESPACE, {kind.name: kind for kind in _kinds(where)}
    config = files.read_config(where.config_file) if where.config_file else None
    flippers: list[api_types.Custom] = []
    workloads: dict[str, Workload] = {}
    namespaces: dict[str, Labels] = {}
    seen = False
    for path in _expand(paths):
        with files.naming(path):
            for document in manifests.read_objects(files.read(path, manifests.MAX_MANIFEST_BYTES)):
                seen = True
                if manifests.is_flipper(document):
                    flippers.append(_shaped(document, api_types.Custom, where))
                    flippers[-1].spec = document.get("spec")
                elif (document["apiVersion"], document["kind"]) == ("v1", "Namespace"):
                    meta = manifests.shaped(document, api_types.Object).metadata
                    namespaces[meta.name] = pack_labels({**meta.labels, "kubernetes.io/metadata.name": meta.name})
                elif manifests.is_config_map(document) and config is None:
                    config = manifests.check_config_map(document)[0]
                elif (kind := kinds.get(document["kind"])) and document["apiVersion"] == kind.resource.api_version:
                    workload = _workload(document, kind, where)
                    if workloads.setdefault(workload.uid, workload) is not workload:
                        raise Refused([Problem(f"{workload.subject} is defined twice; keep one", document.line)])
    if not seen:
        raise Trouble(f"there are no Kubernetes manifests in {', '.join(map(files.shown, paths))}")
    assembly = Assembly(home, flippers, opt_in=where.opt_in or names.DEFAULT_OPT_IN)
    assembly.namespaces = namespaces
    resolver = Resolver(assembly.settings(config or Config()))
    return resolver.settings, [workload for workload in workloads.values() if opt_in(resolver, workload).by]


def _shaped(document: Map, shape: Any, where: Where) -> Any:
    body = manifests.shaped(document, shape)
    meta = body.metadata
    meta.namespace = meta.namespace or where.namespace or "default"
    meta.uid, meta.resource_version = f"{document['kind']}/{meta.namespace}/{meta.name}", "0"
    return body


def _workload(document: Map, kind: Kind, where: Where) -> Workload:
    # An export from a cluster carries a status and a record, which would not hold where it is applied.
    document.pop("status", None)
    body = _shaped(document, kind.shape, where)
    body.metadata.annotations.pop(names.STATE, None)
    workload = read_workload(kind, body)
    if workload.pods.unreadable:
        raise Refused([Problem(workload.pods.unreadable, document.line)])
    return as_healthy(workload)
