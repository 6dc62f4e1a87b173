"""The part of the chart's values schema that checks the config's keys.

It must refuse no config that ticker accepts. So it takes a key in every spelling that ticker does, and leaves the
values, which have many more, to `ticker check`.
"""

import json

from ticker.core.values.text import fold
from tools.manifests import CHART

PATH = CHART / "values.schema.json"
_PREFIX = "config."
_IGNORED = r"[\W_]*"


def _spellings(key):
    return f"(?i)^{_IGNORED.join(['', *fold(key), ''])}$"


def _keys_only(node):
    """With no `type`, each keyword passes over a value of another shape, such as an empty section."""
    if "$ref" in node:
        return {"$ref": f"#/definitions/{_PREFIX}{node['$ref'].rpartition('/')[2]}"}
    if "properties" in node:
        keys = {_spellings(key): {"title": key, **_keys_only(value)} for key, value in node["properties"].items()}
        return {"additionalProperties": False, "patternProperties": keys}
    if choices := [keys for choice in node.get("anyOf", []) if (keys := _keys_only(choice))]:
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    inner = {word: node[word] for word in ("items", "additionalProperties") if isinstance(node.get(word), dict)}
    return {word: keys for word, schema in inner.items() if (keys := _keys_only(schema))}


def with_config(config_schema):
    """The text of the values schema, with its generated definitions made anew from the config's JSON Schema."""
    schema = json.loads(PATH.read_text())
    kept = {name: node for name, node in schema["definitions"].items() if not name.startswith(_PREFIX)}
    models = {"Config": config_schema, **config_schema["$defs"]}
    schema["definitions"] = kept | {_PREFIX + name: _keys_only(node) for name, node in models.items()}
    return json.dumps(schema, indent=2) + "\n"
