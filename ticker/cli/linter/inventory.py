"""What some files hold of ticker's, sorted by what it is. All that one document shows by itself is checked here."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ticker.cli import files
from ticker.cli.flags import Where
from ticker.cli.linter.findings import Findings
from ticker.config import manifests, metadata, recognition
from ticker.config.documents import MAX_BYTES, Map, check_size, inside, read_documents
from ticker.config.flippers import FLIPPERS
from ticker.config.loading import only_document
from ticker.config.problems import Problem, Refused
from ticker.config.streams import MAX_MANIFEST_BYTES, read_stream, text_of
from ticker.config.written import Written, check_config_map, check_tree, check_values, has_our_name, is_config_map
from ticker.core.objects import api_types
from ticker.core.objects.kinds import DEFAULT_KIND, KINDS, read_workload, resync_kind
from ticker.core.objects.workload import Kind, Resource, Workload
from ticker.core.values import names
from ticker.core.values.labels import Labels, pack_labels
from ticker.core.values.text import closest, quote, shown_key
from ticker.kube.errors import Trouble

_RESTARTED = {kind.name.lower(): kind for kind in KINDS}
_VALUES_IN = {"HelmRelease": ("spec", "values"), "Application": ("spec", "source", "helm", "valuesObject")}
_RENDERED = ("Kustomization", "Component", *_VALUES_IN)
_NOT_RESYNCED = ("Lease", "ReplicaSet", "ControllerRevision")
"""These kinds carry ticker's own annotations, or copies of a workload's, and are not checked."""


class FoundConfig(NamedTuple):
    path: Path
    written: Written
    installed: bool = False
    """It is the ConfigMap that the controller reads by default."""


class FoundFlipper(NamedTuple):
    path: Path
    document: Map
    about: str
    body: api_types.Custom


class FoundWorkload(NamedTuple):
    path: Path
    line: int
    about: str
    workload: Workload
    lines: dict[str, int]
    """The line of each of its settings."""
    runs_pods: bool
    if_opted_in: list[Problem]
    """Problems that count only if the workload is opted in."""
    if_rolled: list[Problem]
    """Problems that count only if it is opted in and its method is rollout."""


class Inventory:
    """Reads files, and keeps the little of each that is needed to check them against each other."""

    def __init__(self, where: Where, findings: Findings) -> None:
        self._where, self._findings = where, findings
        self.opt_in = where.opt_in or names.DEFAULT_OPT_IN
        self.configs: list[FoundConfig] = []
        self.flippers: list[FoundFlipper] = []
        self.workloads: list[FoundWorkload] = []
        self.namespaces: dict[str, Labels] = {}
        self.files = self.objects = self.config_objects = self.values = 0

    def read(self, paths: Sequence[Path], *, expected: bool) -> None:
        """If a config is `expected`, a lone file that is no manifest is read as one, whatever it looks like."""
        named = set(paths)
        for path in files.expand(paths, self._findings.pass_over):
            if path not in named and files.is_chart_template(path):
                self._findings.pass_over(path, files.CHART_TEMPLATE)
                continue
            try:
                with self._findings.catching(path):
                    self._file(path, named, expected and named == {path})
            except Trouble as trouble:
                self._findings.add(path, [Problem(str(trouble).replace(f" {path}:", " it:"))])

    def _file(self, path: Path, given: set[Path], alone: bool) -> None:
        text, named = text_of(data := files.read(path, MAX_MANIFEST_BYTES)), path in given
        if "apiVersion" in text:
            documents = read_stream(text)
        elif alone:
            documents = read_documents(data) or [only_document(data)]
        else:
            try:
                check_size(data, MAX_BYTES)
                documents = read_stream(text)
            except Refused:
                # A lock file is no config, and nor are an editor's settings with comments in them.
                folders = itertools.takewhile(lambda folder: folder not in given, path.parents)
                if named or not (len(data) > MAX_BYTES or any(each.name.startswith(".") for each in folders)):
                    raise
                return self._findings.pass_over(path)
        self.files += 1
        if not any(manifests.is_manifest(each) or _lacks_its_type(each) for each in documents):
            if alone or any(recognition.is_config(inside(each)) for each in documents):
                documents = [only_document(data)]
        else:
            alone = False
        passed = False
        for document in manifests.unlisted(documents):
            if manifests.is_manifest(document):
                self._manifest(path, document, path == self._where.config_file and documents == [document])
            else:
                with self._findings.catching(path):
                    passed |= not self._other(path, document, named and len(documents) == 1, alone)
        if passed:
            self._findings.pass_over(path)

    def _other(self, path: Path, document: Any, named: bool, alone: bool) -> bool:
        """Reads a document that is no manifest. Returns whether it is a config or the chart's values."""
        tree = inside(document)
        if _lacks_its_type(document) and metadata.first_mention(tree):
            lacking = "kind" if "apiVersion" in tree else "apiVersion"
            raise Refused([Problem(f"has no {lacking}, so kubectl will refuse it", tree.line)])
        if values := recognition.chart_values(tree, expected=alone):
            self._values(path, values)
        elif alone or recognition.is_config(tree) or (named and recognition.has_section(tree)):
            self.configs.append(FoundConfig(path, check_tree(document)))
        else:
            self._unrendered(path, document)
            return False
        return True

    def _values(self, path: Path, values: Map) -> None:
        if written := check_values(values):
            self.configs.append(FoundConfig(path, written))
        else:
            self.values += 1

    def _unrendered(self, path: Path, document: Any) -> None:
        if found := metadata.first_mention(document):
            message = "is checked only in a manifest; pipe in what helm template or kustomize build makes of this"
            self._findings.add(path, [Problem(message, found[1], (found[0],), warning=True)])

    def _manifest(self, path: Path, document: Map, given_as_config: bool) -> None:
        self.objects += 1
        kind, meta = document["kind"], self._meta(document)
        place = (
            f"{_shown(meta.namespace)}/" if kind != "Namespace" and "namespace" in inside(document, "metadata") else ""
        )
        about = f"{_shown(kind)} {place}{_shown(meta.name)}".strip()
        with self._findings.catching(path, about, document.line):
            if is_config_map(document) or (given_as_config and kind == "ConfigMap"):
                written = check_config_map(document)
                self.configs.append(FoundConfig(path, written, has_our_name(document)))
                self.config_objects += 1
            elif kind == "ConfigMap" and names.CONFIG_KEY in inside(document, "data"):
                self._findings.pass_over(f"the {names.CONFIG_KEY} of {about}")
            elif _is_meant_as_flipper(document):
                return self._flipper(path, document, about, meta)
            elif kind in _VALUES_IN and (values := recognition.chart_values(inside(document, *_VALUES_IN[kind]))):
                self._values(path, values)
            elif kind in _RENDERED:
                self._unrendered(path, [value for key, value in document.items() if key != "metadata"])
        if kind in _NOT_RESYNCED or str(document["apiVersion"]).startswith(f"{FLIPPERS.group}/"):
            return
        repeats = list(metadata.check_repeats(document))
        errors = [problem for problem in repeats if not problem.warning]
        self._findings.add(path, [*metadata.check_metadata(document, self.opt_in), *errors], about)
        if kind == "Namespace":
            self.namespaces[meta.name] = pack_labels({**meta.labels, "kubernetes.io/metadata.name": meta.name})
        elif kind not in metadata.FOLLOWED:
            self._workload(path, document, about, meta, [problem for problem in repeats if problem.warning])

    def _meta(self, document: Map) -> api_types.Meta:
        """Reads metadata without ever failing, because it decides whether the object concerns ticker at all."""
        meta = inside(document, "metadata")
        labels, annotations = metadata.texts(inside(meta, "labels")), metadata.texts(inside(meta, "annotations"))
        # An export from a cluster carries a record, which would not hold where it is applied.
        annotations.pop(names.STATE, None)
        plain, owners = metadata.texts(meta), meta.get("ownerReferences")
        owners = owners if isinstance(owners, list) else []
        name, namespace = plain.get("name", ""), plain.get("namespace") or self._where.namespace or "default"
        return api_types.Meta(
            name,
            namespace,
            f"{document['kind']}/{namespace}/{name}",
            labels=labels,
            annotations=annotations,
            owner_references=[api_types.Owner(str(inside(each).get("kind"))) for each in owners],
        )

    def _flipper(self, path: Path, document: Map, about: str, meta: api_types.Meta) -> None:
        if (document["apiVersion"], document["kind"]) != (FLIPPERS.api_version, FLIPPERS.kind):
            ours = str(document["apiVersion"]).partition("/")[0] == FLIPPERS.group
            message = f"is not read by ticker, whose kind is {FLIPPERS.kind} of {FLIPPERS.api_version}"
            return self._findings.add(path, [Problem(message, document.line, warning=not ours)], about)
        manifests.refuse_oddities(document)
        meta.creation_timestamp = manifests.shaped(document, api_types.Object).metadata.creation_timestamp
        body = api_types.Custom(meta, spec=document.get("spec"))
        self.flippers.append(FoundFlipper(path, document, about, body))

    def _workload(self, path: Path, document: Map, about: str, meta: api_types.Meta, later: list[Problem]) -> None:
        version, kind = str(document["apiVersion"]), _RESTARTED.get(document["kind"].lower())
        if not kind and version.startswith(f"{DEFAULT_KIND.resource.group}/"):
            # The apps group has no other kinds, so this one is a misspelling of one of ticker's.
            kind = _RESTARTED.get(closest(document["kind"], _RESTARTED, 0.7), DEFAULT_KIND)
        body: Any = api_types.Object()
        if kind and "." not in version.rpartition("/")[0]:
            try:
                body = _read_whole(document, kind)
            except Refused as refused:
                later, meta.fault = [*later, *refused.problems], str(refused)
        elif any(map(metadata.is_ours, (*meta.labels, *meta.annotations))) or self.opt_in in pack_labels(meta.labels):
            kind = resync_kind(Resource(version, f"{document['kind'].lower()}s", document["kind"]))
        else:
            return
        if not meta.name and kind.inspect:
            later.append(Problem("has no metadata.name, so kubectl will refuse it", document.line))
        body.metadata = meta
        workload = read_workload(kind, body)
        if workload.pods.unreadable and not meta.fault:
            later.append(Problem(workload.pods.unreadable, document.line))
        own = inside(document, "metadata")
        lines = {key: line for key, line in inside(own, "annotations").lines.items() if metadata.is_ours(key)}
        lines[""] = inside(own, "labels").lines.get(names.SUSPEND, 0)
        if_rolled = list(metadata.check_restarted_at(document)) if kind.inspect else []
        self.workloads.append(
            FoundWorkload(path, document.line, about, workload, lines, metadata.runs_pods(document), later, if_rolled)
        )


def _read_whole(document: Map, kind: Kind) -> Any:
    if (document["apiVersion"], document["kind"]) != (kind.resource.api_version, kind.name):
        written = f"{_shown(document['kind'])} of {quote(document['apiVersion'])}"
        message = f"{written} is not served by Kubernetes; write {kind.name} of {kind.resource.api_version}"
        raise Refused([Problem(message, document.lines["apiVersion"])])
    # The status of an export would not hold where it is applied.
    document.pop("status", None)
    return manifests.shaped(document, kind.shape)


def _lacks_its_type(document: Any) -> bool:
    tree = inside(document)
    return not manifests.is_manifest(tree) and "metadata" in tree and bool(tree.keys() & {"apiVersion", "kind", "spec"})


def _is_meant_as_flipper(document: Map) -> bool:
    kind, ours = unicodedata.normalize("NFKC", document["kind"]), str(document["apiVersion"]).startswith(FLIPPERS.group)
    return bool(kind == FLIPPERS.kind or (ours and not kind.endswith("List") and closest(kind, [FLIPPERS.kind], 0.8)))


def _shown(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9.-]{0,253}", name) else shown_key(name)
