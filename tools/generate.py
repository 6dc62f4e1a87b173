"""Writes the files that are derived from others. `make generate` runs it, and a test holds them current."""

import json
from pathlib import Path

import yaml

from ticker.config import model
from ticker.config.flippers import FLIPPERS
from tools import chart_schema, manifests, version

ROOT = Path(__file__).resolve().parent.parent
SCHEMA = ROOT / "config" / "schema.json"
CRD = manifests.CHART / "files" / "flipper-crd.yaml"

_OPEN = {"x-kubernetes-preserve-unknown-fields": True}
_COUNTS = {
    "observedGeneration": {"type": "integer"},
    "workloads": {"type": "integer", "description": "How many workloads it governs."},
    "shadowed": {"type": "integer", "description": "How many it matches that an older Flipper governs."},
    "locked": {"type": "integer", "description": "How many it matches that are under a locked rule."},
    "nextRestart": {"type": "string", "description": "The next restart of a workload that it governs."},
}
_SHARD = {
    **_COUNTS,
    "problem": {"type": "string"},
    "lease": {"type": "string", "description": "The name of the shard's Lease, if --lease-name sets it."},
}
_CONDITION = {
    **{name: {"type": "string"} for name in ("type", "status", "reason", "message", "lastTransitionTime")},
    "observedGeneration": {"type": "integer"},
}
_COLUMNS = (
    ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    ("Reason", "string", '.status.conditions[?(@.type=="Ready")].reason'),
    ("Interval", "string", ".spec.interval"),
    ("Cron", "string", ".spec.cron"),
    ("Workloads", "integer", ".status.workloads"),
    ("Next", "string", ".status.nextRestart"),
    ("Age", "date", ".metadata.creationTimestamp"),
)


def _without_noise(node):
    """pydantic's titles repeat the keys, and its defaults are the parsed values, not what a person would type."""
    if isinstance(node, list):
        return [_without_noise(item) for item in node]
    if isinstance(node, dict):
        return {key: _without_noise(value) for key, value in node.items() if key not in ("title", "default")}
    return node


def config_schema():
    schema = _without_noise(model.Config.model_json_schema())
    for section in schema["properties"].values():
        if section.get("type") == "array":
            section["type"] = ["array", "null"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "ticker config", **schema}


def _lenient(node, definitions):
    """The model's keys and their meanings, with any value let through.

    A strict schema would make the server drop a misspelt key unseen, and a dropped `windows` is a surprise restart.
    """
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    result = {"description": node["description"]} if "description" in node else {}
    if "properties" in node:
        result["type"] = "object"
        result["properties"] = {key: _lenient(value, definitions) for key, value in node["properties"].items()}
    # Nullable, or the server would drop an empty `match:`, and the Flipper would take every workload.
    return {**result, "nullable": True, **_OPEN}


def crd():
    spec = model.FlipperSpec.model_json_schema()
    status = {
        **_COUNTS,
        "conditions": {"type": "array", "items": {"type": "object", "properties": _CONDITION}},
        "shards": {
            "type": "object",
            "description": "Each shard's own entry.",
            "additionalProperties": {"type": "object", "properties": _SHARD},
        },
    }
    schema = {
        "type": "object",
        "description": "A rule for ticker, kept beside the workloads that it is for.",
        "required": ["spec"],
        "properties": {"spec": _lenient(spec, spec["$defs"]), "status": {"type": "object", "properties": status}},
    }
    version = {
        "name": FLIPPERS.version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [{"name": n, "type": kind, "jsonPath": path} for n, kind, path in _COLUMNS],
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": FLIPPERS.kind, "plural": FLIPPERS.plural, "singular": FLIPPERS.kind.lower()}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": FLIPPERS.full_name},
        "spec": {"group": FLIPPERS.group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def from_model():
    unshared = json.loads(json.dumps(crd()))
    return {
        SCHEMA: json.dumps(config_schema(), indent=2) + "\n",
        CRD: "# Generated from the config model by `make generate`.\n" + yaml.safe_dump(unshared, sort_keys=False),
        chart_schema.PATH: chart_schema.with_config(config_schema()),
    }


if __name__ == "__main__":
    # In this order, because the chart includes the CRD and the version.
    for render in (from_model, version.render, manifests.render):
        for path, content in render().items():
            path.write_text(content)
