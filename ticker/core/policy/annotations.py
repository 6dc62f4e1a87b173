"""A workload's own layer: its `ticker.io/` annotations and its suspend label."""

from typing import Any

from msgspec import Struct

from ticker.core.policy.borrowed import borrowed_hint
from ticker.core.policy.keys import BOTH_SCHEDULES, KEYS, Context, Layer
from ticker.core.values import names
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import parse_instant
from ticker.core.values.text import Invalid, complaint, fold, printable, shown_key, suggest

_KEYS = {fold(name): key for name, key in KEYS.items()}
LABELS = (names.ENABLED, names.SUSPEND, names.SKIP, names.SHARD)
_OPTING_OUT = ("ignore", "exclude", "excluded", "disable", "disabled", "optout")
_KNOWN = [
    *(key.kebab for key in KEYS.values() if not key.config_only),
    names.REQUEST.removeprefix(names.PREFIX),
]


class _WrongName(Invalid):
    """An annotation that is not a setting. Its value could be anything, a password too, so it is never shown."""


class Own(Struct, frozen=True):
    """What a workload says of itself."""

    annotations: Layer
    label: Layer
    requested: float
    ignores_windows: bool
    faults: tuple[tuple[str, str], ...]
    """Each problem, paired with the name in `settings` that it is about."""

    @property
    def problems(self) -> list[str]:
        return [problem for _, problem in self.faults]


def read_own(settings: tuple[tuple[str, str], ...], context: Context) -> Own:
    """`settings` is Workload.settings, in which the empty key stands for the suspend label."""
    values: dict[str, Any] = {}
    label: dict[str, Any] = {}
    requested, problems, seen = NEVER, [], set()
    if sum(bool(name) for name, _ in settings) > names.MOST_ANNOTATIONS:
        many = f"it has more than {names.MOST_ANNOTATIONS} {names.PREFIX} annotations"
        problems.append((settings[0][0], f"{many}; remove those that are not settings"))
    for name, text in settings:
        try:
            if not name:
                label["suspend"] = KEYS["suspend"].parse(text, Context())
            elif name == names.REQUEST:
                requested = parse_instant(text, context.zone)
            elif name != names.IGNORE_WINDOWS:
                key = setting_of(name)
                if key in seen:
                    raise Invalid("is set twice, in two spellings; keep one")
                seen.add(key)
                values[key] = KEYS[key].parse(text, context)
        except Invalid as error:
            where = f"annotation {printable(shown_key(name))}" if name else f"label {names.SUSPEND}"
            message = error if isinstance(error, _WrongName) else complaint(text, str(error))
            problems.append((name, f"{where}: {message}"))
    if "interval" in values and "cron" in values:
        problems.append(("ticker.io/cron", f"annotations ticker.io/interval and ticker.io/cron: {BOTH_SCHEDULES}"))
        del values["cron"]
    given = dict(settings)
    ignores_windows = names.REQUEST in given and given.get(names.IGNORE_WINDOWS) == given[names.REQUEST]
    return Own(Layer("annotation", values), Layer("label", label), requested, ignores_windows, tuple(problems))


def setting_of(name: str) -> str:
    """The policy key that an annotation sets."""
    if name.lower() in LABELS:
        raise _WrongName("is a label, not an annotation; move it to metadata.labels")
    word = name[len(names.PREFIX) :]
    key = _KEYS.get(fold(word))
    if key is None:
        raise _WrongName(f"is not a setting; {name_hint(word)}")
    if key.config_only:
        raise _WrongName("can be set only in the controller's config")
    return key.name


def name_hint(word: str) -> str:
    """For what follows the prefix in an unknown label or annotation."""
    if fold(word) in _OPTING_OUT:
        return f'to opt out, set the label {names.ENABLED} to "false"'
    labels = [label.removeprefix(names.PREFIX) for label in LABELS if label != names.SUSPEND]
    if label := suggest(word, labels, "", cutoff=0.8):
        return label.replace("mean ", f"mean the label {names.PREFIX}")
    hint = suggest(word, _KNOWN, "use one of " + ", ".join(_KNOWN)).replace("mean ", f"mean {names.PREFIX}")
    return borrowed_hint(word, names.PREFIX) or hint
