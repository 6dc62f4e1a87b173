"""The settings that the controller goes by, as a command finds them."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ticker.cli.inputs.files import read_config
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

if TYPE_CHECKING:
    from ticker.cli.inputs.session import Session


async def load_settings(session: "Session") -> Settings:
    try:
        settings = await _as_admin(session)
    except ApiError as error:
        if error.status != 403:
            raise
        settings = await _as_team(session)
    if (stop := settings.stop) and stop.until > time.time():
        session.warn(f"the emergency stop is on, for {quote(stop.reason)}; ticker unfreeze ends it")
    return settings


async def _as_team(session: "Session") -> Settings:
    """From what the leader has published in the namespace, and the namespace's own Flippers."""
    if not session.namespace:
        raise NoSettings(f"you may not read ticker's settings in {session.home}; give -n for your own namespace")
    if not (views := await session.team_views()):
        why = "no controller has published them there; ask whoever runs ticker whether it is up and has its CRDs"
        raise NoSettings(f"you may not read ticker's settings for {session.namespace}, and {why}")
    session.as_team, spec = True, views[0].spec
    own = await _flippers(session, [session.namespace]) if session.namespace != spec.controller else []
    assembly = Assembly(spec.controller, own, opt_in=session.opt_in)
    assembly.published = team.flippers_of(spec.settings, spec.controller)
    assembly.namespaces = {session.namespace: spec.settings.namespace_labels}
    assembly.namespaces_hidden = spec.settings.namespaces_hidden
    settings = assembly.settings(team.config_of(spec.settings))
    return replace(settings, stop=team.read_freeze(spec.settings.stop) if spec.settings.stop else None)


async def _as_admin(session: "Session") -> Settings:
    scopes = flipper_scopes([session.namespace] if session.namespace else [], session.home)
    asking = session.api.get(CONFIG_MAPS.path(session.home, names.FREEZE_MAP), api_types.ConfigMap)
    config, flippers, stop_map, namespaces = await asyncio.gather(
        _config(session), _flippers(session, scopes), asking, _namespaces(session)
    )
    for note in session.leaders.alive:
        if config.digest and note.config != config.digest:
            hint = f"pass --configmap {note.config_map}" if note.config_map else "pass its file with --config"
            if not session.where.config_file and note.config_map == "/".join(_config_map(session)):
                hint = "it has not taken up the latest edit; if this lasts, see its log"
            session.warn(f"the controller runs another config ({note.config}, not {config.digest}); {hint}")
    assembly = Assembly(session.home, flippers, stop_map, session.opt_in)
    assembly.namespaces, assembly.namespaces_hidden = namespaces or {}, namespaces is None
    return assembly.settings(config)


def _config_map(session: "Session") -> tuple[str, str]:
    return session.where.config_map or (session.home, names.CONFIG_MAP)


async def _config(session: "Session") -> Config:
    where = session.where
    if where.config_file:
        return read_config(where.config_file)
    namespace, name = _config_map(session)
    body = await session.api.get(CONFIG_MAPS.path(namespace, name), api_types.ConfigMap)
    if body is None and where.config_map:
        raise Trouble(f"there is no ConfigMap {namespace}/{name}")
    try:
        return load_config(config_text(body.data)) if body else Config()
    except Refused as error:
        message = f"ConfigMap {namespace}/{name} is invalid, so the controller keeps its last good config: {error}"
        if not (views := await session.team_views(session.home)):
            raise NoSettings(message) from None
        session.warn(message)
        return replace(team.config_of(views[0].spec.settings), digest="")


async def _flippers(session: "Session", scopes: Sequence[str | None]) -> list[api_types.Custom]:
    if not await serves(session.api, FLIPPERS):
        return []
    return [body for scope in scopes for body in await session.api.list(FLIPPERS.path(scope), api_types.Custom)]


async def _namespaces(session: "Session") -> dict[str, Labels] | None:
    """None where the controller, or this user, may not read them."""
    if session.leaders.alive and all(note.namespaces_hidden for note in session.leaders.alive):
        return None
    try:
        if session.namespace:
            found = [await session.api.get(NAMESPACES.path(None, session.namespace), api_types.Object)]
        else:
            found = [*await session.api.list(NAMESPACES.path(), api_types.Object)]
    except ApiError as error:
        if error.status != 403:
            raise
        views = await session.team_views()
        known = {view.metadata.namespace: view.spec.settings.namespace_labels for view in views}
        return known if views and not views[0].spec.settings.namespaces_hidden else None
    return {body.metadata.name: pack_labels(body.metadata.labels) for body in found if body}
