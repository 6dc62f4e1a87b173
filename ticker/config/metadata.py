"""The `ticker.io/` labels and annotations of one manifest: whether each exists, and is where ticker looks for it.

What a workload's settings say is left to the reader that the controller uses.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from ticker.config.documents import Map, inside, mappings
from ticker.config.manifests import is_not_text, repeated
from ticker.config.problems import Problem
from ticker.core.policy.annotations import LABELS, name_hint, setting_of
from ticker.core.values import names
from ticker.core.values.labels import parse_label_key, parse_label_value
from ticker.core.values.text import Invalid, closest, complaint, parse_bool, shown_key

FOLLOWED = ("ConfigMap", "Secret")
"""The kinds whose changes restart others."""

_TEMPLATES = (("spec", "template"), ("spec", "jobTemplate"), ("spec", "jobTemplate", "spec", "template"))


def is_ours(key: str) -> bool:
    return key[: len(names.PREFIX)].lower() == names.PREFIX


def first_mention(tree: Any) -> tuple[str, int] | None:
    """The first key of ticker's anywhere in the tree, and its line."""
    return next(((key, each.lines[key]) for each in mappings(tree) for key in each if is_ours(key)), None)


def runs_pods(document: Map) -> bool:
    return document["kind"] == "Pod" or any("containers" in inside(document, *path, "spec") for path in _TEMPLATES)


def texts(mapping: Map) -> dict[str, str]:
    return {key: str(value or "") for key, value in mapping.items() if not isinstance(value, Map | list)}


def check_repeats(document: Map) -> Iterator[Problem]:
    """Finds repeated keys. One that loses a key of ticker's is an error, and any other a warning."""
    for each in mappings(document):
        for (key, line), lost in zip(each.repeats, each.replaced, strict=True):
            problem = repeated(each, key, line)
            yield problem if is_ours(key) or first_mention(lost) else problem.as_warning()


def check_restarted_at(document: Map) -> Iterator[Problem]:
    """Finds what would make a later apply remove restartedAt from the pod template, which rolls the pods again."""
    meta, again = inside(document, "spec", "template", "metadata"), "after each restart, which rolls its pods again"
    if "annotations" in meta and meta["annotations"] is None:
        message = f"kubectl apply removes restartedAt {again}; write annotations: {{}}, or leave the key out"
        yield Problem(
            f"its pod template has a bare annotations key, so {message}", meta.lines["annotations"], warning=True
        )
    if line := inside(meta, "annotations").lines.get(names.STAMP):
        yield Problem(
            f"its pod template sets {names.STAMP}, so an apply puts that back {again}; remove it", line, warning=True
        )


def check_metadata(document: Map, opt_in: str) -> Iterator[Problem]:
    kind, opt_in_key = document["kind"], opt_in.partition("=")[0]
    for sort in ("label", "annotation"):
        own = inside(document, "metadata", f"{sort}s")
        for key in _meant_for_us(own, opt_in_key):
            for message, warning in _check_key(kind, sort, key, own[key], opt_in):
                yield Problem(f"{sort} {shown_key(key)}: {message}", own.lines[key], warning=warning)
        for path in _TEMPLATES:
            pods = inside(document, *path, "metadata", f"{sort}s")
            # Charts and kustomize copy an object's labels and annotations to its pods, which does no harm.
            for key in _meant_for_us(pods, opt_in_key):
                if key not in own or own[key] != pods[key]:
                    place = "labels" if key in (*LABELS, opt_in_key) else "annotations"
                    message = f"is on the pod template, where ticker does not look; move it to the {kind}'s own"
                    yield Problem(f"{sort} {shown_key(key)}: {message} metadata.{place}", pods.lines[key])
    for part in (inside(document, "metadata"), inside(document, "spec"), document):
        for key in itertools.islice(filter(is_ours, part), names.MOST_ANNOTATIONS):
            message = "is neither a label nor an annotation; indent it under metadata.labels or metadata.annotations"
            yield Problem(message, part.lines[key], (key,))
    for key, value in inside(document, "metadata").items():
        if key not in ("labels", "annotations", "managedFields") and (found := first_mention(value)):
            yield Problem(f"is under {shown_key(key)}; put it under labels or annotations", found[1], (found[0],))


def _meant_for_us(mapping: Map, opt_in_key: str) -> list[str]:
    found = (key for key in mapping if is_ours(key) or key == opt_in_key or _misspelt(key))
    return list(itertools.islice(found, names.MOST_ANNOTATIONS + 1))


@functools.lru_cache(maxsize=4096)
def _misspelt(key: str) -> str:
    """If the key's prefix is nearly ticker.io/, the key with the right prefix."""
    prefix, _, word = key.replace("ticker.io.", names.PREFIX).partition("/")
    near = prefix.lower().partition(".")[0] == "ticker" or closest(prefix, ["ticker.io"], cutoff=0.85)
    meant = names.PREFIX + word
    return meant if near and meant != key and (meant in (*LABELS, names.IGNORE) or _is_setting(meant)) else ""


def _is_setting(key: str) -> bool:
    try:
        return key == names.REQUEST or bool(setting_of(key))
    except Invalid:
        return False


def _check_key(kind: str, sort: str, key: str, value: Any, opt_in: str) -> Iterator[tuple[str, bool]]:
    """Each message, and whether it is only a warning."""
    if not is_ours(key) and key != opt_in.partition("=")[0]:
        yield f"is not read by ticker; did you mean {_misspelt(key)}?", True
    elif isinstance(value, Map | list):
        yield "must be one text in quotes; separate windows with ; and objects with ,", False
    else:
        try:
            parse_label_key(key.lower())
            text = str(value or "")
            if (
                caution := _check_label(kind, key, text, opt_in)
                if sort == "label"
                else _check_annotation(kind, key, text)
            ):
                yield caution, True
        except Invalid as error:
            yield str(error), False
        if is_not_text(value):
            yield "needs quotes around its value, or kubectl will refuse it", True


def _check_label(kind: str, key: str, text: str, opt_in: str) -> str:
    opt_in_key, _, wanted = opt_in.partition("=")
    if key == opt_in_key:
        if text not in (wanted, "false") and is_ours(key):
            raise Invalid(complaint(text, f'only "{wanted}" opts in, and "false" opts out'))
    elif key == names.IGNORE and kind in FOLLOWED:
        raise Invalid("is an annotation, not a label; move it to metadata.annotations")
    elif key not in LABELS:
        if _is_setting(key):
            raise Invalid("is an annotation of a workload, not a label; move it to its metadata.annotations")
        raise Invalid(f"is not a label of ticker's; {name_hint(key[len(names.PREFIX) :])}")
    elif key == names.ENABLED:
        return f"is not read, since the opt-in label is {opt_in}"
    elif kind == "Namespace":
        raise Invalid("is not read on a Namespace; put it on the workloads, or write a Flipper there")
    elif key == names.SKIP and text.lower() in ("no", "off", "0", "false") and text != "false":
        raise Invalid(complaint(text, 'skips a restart, as any value but "false" does; remove it'))
    else:
        try:
            parse_label_value(text)
        except Invalid as error:
            compact = "; write a time as 20270102T150000Z" if key == names.SUSPEND else ""
            raise Invalid(complaint(text, f"{error}{compact}")) from None
    return ""


def _check_annotation(kind: str, key: str, text: str) -> str:
    if kind == "Namespace":
        if key.lower() == names.ENABLED:
            setting_of(key)
        raise Invalid("is not read on a Namespace; for all of its workloads, write a Flipper there")
    if kind not in FOLLOWED:
        return ""
    if key == names.IGNORE:
        try:
            parse_bool(text)
        except Invalid as error:
            raise Invalid(complaint(text, str(error))) from None
    elif closest(key[len(names.PREFIX) :], ["ignore", "exclude", "skip"], cutoff=0.7):
        raise Invalid(f"is not read on a {kind}; did you mean {names.IGNORE}?")
    elif key not in (names.STATE, names.RESYNCED):
        return f"does nothing on a {kind}, unless that is resynced; settings go on the workload"
    return ""
