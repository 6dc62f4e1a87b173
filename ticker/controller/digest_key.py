"""The Secret that digests are keyed with. ticker makes it, so no manifest has it and no sync or upgrade replaces it."""

import asyncio
import base64
import hashlib
import logging
import secrets
from collections.abc import Callable

from ticker.core.objects import api_types
from ticker.core.objects.contents import RESOURCES
from ticker.core.values import names
from ticker.core.values.selections import SECRET
from ticker.kube.errors import ApiError
from ticker.kube.informer import Informer, named
from ticker.kube.supervisor import Watches

log = logging.getLogger(__name__)
SECRETS = RESOURCES[SECRET]
SHORTEST = 22
"""The fewest characters in a key: 16 bytes in base64."""


class DigestKey:
    """Gives the key to `publish`, or empty bytes if there is no usable key."""

    def __init__(self, watches: Watches, home: str, publish: Callable[[bytes], None], *, dry_run: bool) -> None:
        self._watches, self._home, self._publish, self._dry_run = watches, home, publish, dry_run
        self._text = base64.b64encode(secrets.token_bytes(32)).decode()
        """The key. If the Secret is deleted it is made again with this key, so the stored digests stay valid."""
        self._stored = self._usable = False
        self._problem = ""
        self._changed = asyncio.Event()
        self.informer = Informer(
            watches, SECRETS, home, api_types.ConfigMap, self._put, self._drop, named(names.KEY_SECRET)
        )
        self.informer.essential = False
        self.informer.effect = "there is no key for digests, and changes restart nothing"

    def check(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            if self._stored or not (self.informer.current or self.informer.forbidden):
                continue
            if self._dry_run:
                self._use(self._text)
            elif self.informer.forbidden:
                self._fail("")
            else:
                await self._create()

    async def _create(self) -> None:
        body = {"metadata": {"name": names.KEY_SECRET}, "data": {"key": self._text}}
        try:
            await self._watches.api.call("POST", SECRETS.path(self._home), api_types.Shape, body)
        except ApiError as error:
            if error.status != 409:  # Another replica was first, and the watch brings its key.
                self._fail(f"could not be made: {error}".replace(self._text, "..."))
                await asyncio.sleep(self._watches.recheck)
                self.check()

    def _put(self, body: api_types.ConfigMap) -> None:
        self._stored = True
        if len(text := body.data.get("key", "")) >= SHORTEST:
            self._use(text)
        else:
            self._usable = False
            self._fail("has no key of 16 bytes or more; delete it")

    def _drop(self, _: str) -> None:
        self._stored = False
        self.check()

    def _use(self, text: str) -> None:
        self._text, self._usable, self._problem = text, True, ""
        self._publish(hashlib.sha256(text.encode()).digest())
        self._watches.moved()

    def _fail(self, problem: str) -> None:
        if problem and problem != self._problem:
            self._problem = problem
            log.warning("Changes need the Secret %s/%s, which %s", self._home, names.KEY_SECRET, problem)
        if not self._usable:
            self._publish(b"")
            self._watches.moved()
