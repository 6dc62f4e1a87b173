"""The config that a file holds: bare, in a ConfigMap or in the chart's values."""

from typing import Any, NamedTuple

from ticker.config.documents import TAGGED, Map, inside, read_documents
from ticker.config.flippers import FLIPPERS, check_flipper
from ticker.config.loading import check_config, config_text, only_document
from ticker.config.manifests import is_manifest, objects, refuse_oddities, repeated
from ticker.config.problems import Problem, Refused
from ticker.config.recognition import CHART_VALUES, chart_values, is_config, may_be_config
from ticker.core.policy.settings import Config
from ticker.core.values import names
from ticker.core.values.text import quote, suggest


class Written(NamedTuple):
    """A valid config, and the tree that it was read from."""

    config: Config
    normal: dict[str, Any]
    tree: Any
    offset: int = 0
    """What to add to the tree's lines to get the file's."""


def _is_flipper(document: Map) -> bool:
    return document["kind"] == FLIPPERS.kind and str(document["apiVersion"]).startswith(FLIPPERS.group + "/")


def has_our_name(document: Map) -> bool:
    return bool(inside(document, "metadata").get("name") == names.CONFIG_MAP)


def is_config_map(document: Map) -> bool:
    """Whether it is ticker's ConfigMap. Under another name its text decides, since many programs have a config.yaml."""
    if document["kind"] != "ConfigMap":
        return False
    text, name = inside(document, "data").get(names.CONFIG_KEY), str(inside(document, "metadata").get("name"))
    hinted = names.CONFIG_MAP in name.split("-") and isinstance(text, str)
    return has_our_name(document) or is_config(text) or (hinted and may_be_config(str(text)))


def check_tree(tree: Any) -> Written:
    if isinstance(tree, Map) and tree.tagged:
        raise Refused([Problem(TAGGED, tree.tagged)])
    return Written(*check_config(tree), tree)


def _check_text(holder: Map, key: str) -> Written:
    """Lines are counted in the file, on the assumption that the config is a block of text under its key."""
    offset = holder.lines.get(key, holder.line)
    try:
        if not isinstance(holder.get(key, ""), str):
            raise Refused([Problem(f"{key} must be text; write {key}: |")])
        text = holder[key].encode() if key in holder else config_text(holder)
        return check_tree(only_document(text))._replace(offset=offset)
    except Refused as refused:
        raise Refused(Problem(p.message, p.line + offset, p.path) for p in refused.problems) from None


def check_config_map(document: Map) -> Written:
    refuse_oddities(document, data := inside(document, "data"))
    return _check_text(data or Map(document.line), names.CONFIG_KEY)


def check_values(values: Map) -> Written | None:
    """The config in the chart's values, if they set one. Helm checks what lies below their other keys."""
    problems = [repeated(values, key, line) for key, line in values.repeats]
    for key in [key for key in values if key not in CHART_VALUES][: names.MOST_ANNOTATIONS]:
        hint = suggest(key, CHART_VALUES, "ticker's own settings go under config", cutoff=0.8)
        problems.append(Problem(f"is not a value of the chart; {hint}", values.lines[key], (key,)))
    written = None
    try:
        if (config := values.get("config")) is not None:
            written = _check_text(values, "config") if isinstance(config, str) else check_tree(config)
    except Refused as refused:
        problems += refused.problems
    if problems:
        raise Refused(problems)
    return written


def check_file(data: bytes) -> list[tuple[Config | None, dict[str, Any]]]:
    """Validate a file that is given as the config: bare, or the ConfigMaps and Flippers among manifests."""
    documents = read_documents(data)
    if not any(map(is_manifest, documents)):
        tree = documents[0] if len(documents) == 1 else only_document(data)
        values = chart_values(inside(tree))
        return [((values and check_values(values)) or check_tree(tree))[:2]]
    found = list(objects(documents))
    maps = [d for d in found if d["kind"] == "ConfigMap"]
    if len(found) > 1:
        having = [d for d in maps if inside(d, "data").get(names.CONFIG_KEY)]
        maps = list(filter(has_our_name, maps)) or list(filter(is_config_map, maps)) or having
    results: list[tuple[Config | None, dict[str, Any]]] = []
    problems: list[Problem] = []
    config = Config()
    for document in [*maps, *filter(_is_flipper, found)]:
        try:
            if _is_flipper(document):
                results.append((None, check_flipper(document.get("spec"), config)[1]))
            else:
                config, normal, _, _ = check_config_map(document)
                results.append((config, normal))
        except Refused as refused:
            problems += refused.problems
    if problems or not results:
        other = f"kind {quote(found[0]['kind'])} of {quote(found[0]['apiVersion'])}" if found else "an empty list"
        wanted = f"expected a config, a ConfigMap, or a Flipper of {FLIPPERS.api_version}"
        raise Refused(
            problems or [Problem(f"has {other}; {wanted}", documents[0].line if is_manifest(documents[0]) else 0)]
        )
    return results


def config_in(data: bytes) -> Config:
    """The one config in a file, which may be a ConfigMap manifest or the chart's values."""
    configs = [config for config, _ in check_file(data) if config]
    if len(configs) != 1:
        raise Refused([Problem(f"has {len(configs)} configs; expected one")])
    return configs[0]
