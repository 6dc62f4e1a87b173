"""The ConfigMaps and Secrets that a pod uses, and which of their keys.

`imagePullSecrets` are left out: a pod that runs has no more use for them, and some are renewed every few hours.
"""

import functools
import posixpath
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from ticker.core.objects import api_types, reference_types
from ticker.core.objects.reference_types import Named, PodSpec
from ticker.core.values.selections import CONFIG_MAP, SECRET
from ticker.core.values.text import Invalid, shared

Keys = tuple[str, ...] | None
"""Some of an object's keys. None stands for all of them."""


class Reference(Struct, frozen=True, gc=False):
    """A pod's use of one object."""

    name: str
    """Such as `secret/db`."""
    keys: Keys = None
    needs: tuple[str, ...] | None = None
    """The keys without which no pod starts. None if a pod starts even without the object."""
    only_named: bool = False
    """The pod's spec does not use the object, though `restartOn` names it."""

    def overlaps(self, other: "Reference") -> bool:
        return self.keys is None or other.keys is None or not set(self.keys).isdisjoint(other.keys)

    def covers(self, other: "Reference") -> bool:
        if self.only_named and not other.only_named:
            return False  # The pods of this reference may never have loaded the object.
        return self.keys is None or (other.keys is not None and set(self.keys).issuperset(other.keys))


def references_of(template: api_types.Template) -> tuple[Reference, ...]:
    """Empty unless the template was decoded with the shapes of `reference_types`."""
    if isinstance(template, reference_types.Template):
        spec = template.spec
    elif isinstance(template, reference_types.WholeTemplate):
        try:
            spec = msgspec.convert(template.spec, PodSpec, strict=False)
        except msgspec.ValidationError as error:
            raise Invalid(str(error)) from None
    else:
        return ()
    found: dict[str, Reference] = {}
    for reference in _each_use(spec):
        if earlier := found.get(reference.name):
            keys = None if earlier.keys is None or reference.keys is None else _packed(earlier.keys + reference.keys)
            needs = [each.needs for each in (earlier, reference) if each.needs is not None]
            reference = Reference(reference.name, keys, _packed(sum(needs, ())) if needs else None)
        found[reference.name] = reference
    return tuple(found.values())


def _each_use(spec: PodSpec) -> Iterator[Reference]:
    sub_paths: dict[str, list[str]] = {}
    for container in spec.containers + spec.init_containers:
        for source in (variable.value_from for variable in container.env if variable.value_from):
            yield from _uses(source.config_map_key_ref, source.secret_key_ref)
        for whole in container.env_from:
            yield from _uses(whole.config_map_ref, whole.secret_ref)
        for mount in container.volume_mounts:
            sub_paths.setdefault(mount.name, []).append(posixpath.normpath(mount.sub_path))
    for volume in spec.volumes:
        # A volume that nothing mounts counts whole, since it may be for a sidecar that a webhook adds.
        paths = sub_paths.get(volume.name)
        paths = None if not paths or any(path == "." or path.startswith("..") for path in paths) else paths
        yield from _uses(volume.config_map, volume.secret, paths)
        for part in (volume.projected and volume.projected.sources) or ():
            yield from _uses(part.config_map, part.secret, paths)
        for driver in volume.drivers():
            yield from _uses(None, driver.secret_ref or driver.node_publish_secret_ref or Named(driver.secret_name))


def _uses(config_map: Named | None, secret: Named | None, paths: list[str] | None = None) -> Iterator[Reference]:
    """`paths` are the only parts of the volume that are mounted. None stands for all of it."""
    for kind, named in ((CONFIG_MAP, config_map), (SECRET, secret)):
        if named and (name := named.name or named.secret_name):
            listed = _packed([named.key] if named.key else (item.key for item in named.items))
            keys = listed or None
            if paths is not None:
                mounted = (
                    i.key
                    for i in named.items
                    if any(f"{posixpath.normpath(i.path)}/".startswith(f"{path}/") for path in paths)
                )
                keys = _packed(mounted if named.items else paths)
            yield Reference(shared(f"{kind}/{name}"), keys, None if named.optional else listed)


def _packed(keys: Iterable[str]) -> tuple[str, ...]:
    return shared_keys(tuple(sorted(set(keys))))


@functools.lru_cache(maxsize=256)
def shared_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """One tuple for the keys that many objects have."""
    return keys
