"""The settings that the controller goes by, as a command finds them."""

import asyncio
import time
from collections.abc import Sequence

from msgspec.structs import replace

from ticker.cli.cluster.access import Access
from ticker.cli.files import read_config
from ticker.config.flippers import FLIPPERS
from ticker.config.loading import config_text, load_config
from ticker.config.problems import Refused
from ticker.core.objects import api_types
from ticker.core.policy.settings import Config, Settings
from ticker.core.values import names
from ticker.core.values.labels import Labels, pack_labels
from ticker.core.values.text import quote
from ticker.core.views import team
from ticker.flipper.assembly import Assembly, flipper_scopes
from ticker.kube.discovery import CONFIG_MAPS, NAMESPACES, serves
from ticker.kube.errors import ApiError, NoSettings, Trouble


async def load_settings(access: Access) -> Settings:
    try:
        settings = await _as_admin(access)
    except ApiError as error:
        if error.status != 403:
            raise
        settings = await _as_team(access)
    if (stop := settings.stop) and stop.until > time.time():
        access.warn(f"the emergency stop is on, for {quote(stop.reason)}; ticker unfreeze ends it")
    return settings


async def _as_team(access: Access) -> Settings:
    """The settings from the namespace's TeamView, together with the namespace's own Flippers."""
    if not access.namespace:
        raise NoSettings(f"you may not read ticker's settings in {access.home}; give -n for your own namespace")
    if not (views := await access.team_views()):
        why = "no controller has published them there; ask whoever runs ticker whether it is up and has its CRDs"
        raise NoSettings(f"you may not read ticker's settings for {access.namespace}, and {why}")
    access.as_team, spec = True, views[0].spec
    own = await _flippers(access, [access.namespace]) if access.namespace != spec.controller else []
    assembly = Assembly(spec.controller, own, opt_in=access.opt_in)
    assembly.published = team.flippers_of(spec.settings, spec.controller)
    assembly.namespaces = {access.namespace: spec.settings.namespace_labels}
    assembly.namespaces_hidden = spec.settings.namespaces_hidden
    settings = assembly.settings(team.config_of(spec.settings))
    return replace(settings, stop=team.read_freeze(spec.settings.stop) if spec.settings.stop else None)


async def _as_admin(access: Access) -> Settings:
    scopes = flipper_scopes([access.namespace] if access.namespace else [], access.home)
    asking = access.api.get(CONFIG_MAPS.path(access.home, names.FREEZE_MAP), api_types.ConfigMap)
    config, flippers, stop_map, namespaces = await asyncio.gather(
        _config(access), _flippers(access, scopes), asking, _namespaces(access)
    )
    for note in access.leaders.alive:
        if config.digest and note.config != config.digest:
            hint = f"pass --configmap {note.config_map}" if note.config_map else "pass its file with --config"
            if not access.where.config_file and note.config_map == "/".join(_config_map(access)):
                hint = "it has not taken up the latest edit; if this lasts, see its log"
            access.warn(f"the controller runs another config ({note.config}, not {config.digest}); {hint}")
    assembly = Assembly(access.home, flippers, stop_map, access.opt_in)
    assembly.namespaces, assembly.namespaces_hidden = namespaces or {}, namespaces is None
    return assembly.settings(config)


def _config_map(access: Access) -> tuple[str, str]:
    return access.where.config_map or (access.home, names.CONFIG_MAP)


async def _config(access: Access) -> Config:
    where = access.where
    if where.config_file:
        return read_config(where.config_file)
    namespace, name = _config_map(access)
    body = await access.api.get(CONFIG_MAPS.path(namespace, name), api_types.ConfigMap)
    if body is None and where.config_map:
        raise Trouble(f"there is no ConfigMap {namespace}/{name}")
    try:
        return load_config(config_text(body.data)) if body else Config()
    except Refused as error:
        message = f"ConfigMap {namespace}/{name} is invalid, so the controller keeps its last good config: {error}"
        if not (views := await access.team_views(access.home)):
            raise NoSettings(message) from None
        access.warn(message)
        return replace(team.config_of(views[0].spec.settings), digest="")


async def _flippers(access: Access, scopes: Sequence[str | None]) -> list[api_types.Custom]:
    if not await serves(access.api, FLIPPERS):
        return []
    return [body for scope in scopes for body in await access.api.list(FLIPPERS.path(scope), api_types.Custom)]


async def _namespaces(access: Access) -> dict[str, Labels] | None:
    """The labels of each Namespace, or None if the controller or this user may not read them."""
    if access.leaders.alive and all(note.namespaces_hidden for note in access.leaders.alive):
        return None
    try:
        if access.namespace:
            found = [await access.api.get(NAMESPACES.path(None, access.namespace), api_types.Object)]
        else:
            found = [*await access.api.list(NAMESPACES.path(), api_types.Object)]
    except ApiError as error:
        if error.status != 403:
            raise
        views = await access.team_views()
        known = {view.metadata.namespace: view.spec.settings.namespace_labels for view in views}
        return known if views and not views[0].spec.settings.namespaces_hidden else None
    return {body.metadata.name: pack_labels(body.metadata.labels) for body in found if body}
