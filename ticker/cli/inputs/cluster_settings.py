"""The settings that the controller goes by, as a command finds them."""

import asyncio
import time
from typing import TYPE_CHECKING

from ticker.cli.inputs.files import read_config
from ticker.config.flippers import FLIPPERS
from ticker.config.loading import config_text, load_config
from ticker.config.problems import Refused
from ticker.core.objects import api_types
from ticker.core.policy.settings import Config, Settings
from ticker.core.values import names
from ticker.core.values.labels import Labels, pack_labels
from ticker.core.values.text import quote
from ticker.flipper.assembly import Assembly, flipper_scopes
from ticker.kube.discovery import CONFIG_MAPS, NAMESPACES, serves
from ticker.kube.errors import ApiError, NoSettings, Trouble

if TYPE_CHECKING:
    from ticker.cli.inputs.session import Session


async def load_settings(session: "Session") -> Settings:
    try:
        asking = session.api.get(CONFIG_MAPS.path(session.home, names.FREEZE_MAP), api_types.ConfigMap)
        config, flippers, stop_map, namespaces = await asyncio.gather(
            _config(session), _flippers(session), asking, _namespaces(session)
        )
    except ApiError as error:
        if error.status != 403:
            raise
        raise NoSettings(f"you may not read ticker's settings in {session.home}") from None
    for note in session.leaders.alive:
        if note.config != config.digest:
            hint = f"pass --configmap {note.config_map}" if note.config_map else "pass its file with --config"
            if not session.where.config_file and note.config_map == "/".join(_config_map(session)):
                hint = "it has not taken up the latest edit; if this lasts, see its log"
            session.warn(f"the controller runs another config ({note.config}, not {config.digest}); {hint}")
    assembly = Assembly(session.home, flippers, stop_map, session.opt_in)
    assembly.namespaces, assembly.namespaces_hidden = namespaces or {}, namespaces is None
    settings = assembly.settings(config)
    if (stop := settings.stop) and stop.until > time.time():
        session.warn(f"the emergency stop is on, for {quote(stop.reason)}; ticker unfreeze ends it")
    return settings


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
        raise NoSettings(message) from None


async def _flippers(session: "Session") -> list[api_types.Custom]:
    if not await serves(session.api, FLIPPERS):
        return []
    scopes = flipper_scopes([session.namespace] if session.namespace else [], session.home)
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
        return None
    return {body.metadata.name: pack_labels(body.metadata.labels) for body in found if body}
