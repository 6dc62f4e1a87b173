"""kopf, as the operator for Flippers. It runs as its docs say to embed it: on a thread, with a loop of its own.

It has only `on.event`, because its other handlers would write finalizers and annotations. An operator ends whole at
its first error, so each watched namespace has its own, and the supervisor starts the next.

kopf tells no handler whether its watch is open. ticker supplies kopf's aiohttp session, and learns that from the
requests. Nor does kopf report what was deleted during a break, so whenever kopf starts afresh, ticker lists.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import aiohttp
import kopf
import msgspec

from ticker.core.objects.api_types import Custom
from ticker.core.objects.workload import Resource
from ticker.kube.api import Api
from ticker.kube.errors import ApiError
from ticker.kube.informer import Informer
from ticker.kube.supervisor import REOPEN_GAP, Watches

log = logging.getLogger(__name__)

IDLE_AFTER = 5.0
"""kopf waits for ever if discovery lacks its resource, as it may while the server starts."""


class _State(Enum):
    """What the operator is doing, as its requests show."""

    ASKING = auto()
    ANSWERED = auto()
    WATCHING = auto()


_News = _State | kopf.RawEvent | Exception


class KopfInformer(Informer[Custom]):
    """An informer whose events come from a kopf operator."""

    async def follow(self) -> None:
        loop, news = asyncio.get_running_loop(), asyncio.Queue[_News]()

        def tell(item: _News) -> None:
            with suppress(RuntimeError):  # The controller's loop has closed.
                loop.call_soon_threadsafe(news.put_nowait, item)

        operator = _Operator(self._watches, self.resource, self.namespace, tell)
        threading.Thread(target=operator.run, name=f"kopf: {self}", daemon=True).start()
        try:
            await self._take(news)
        finally:
            operator.stop_flag.set()

    async def _take(self, news: asyncio.Queue[_News]) -> None:
        unanswered, must_list = 0, True
        while True:
            is_idle = not self.current and not unanswered
            try:
                async with asyncio.timeout(IDLE_AFTER if is_idle else None):
                    item = await news.get()
            except TimeoutError:
                if not news.empty():  # It was this loop that stood still.
                    continue
                raise ApiError(f"the API server does not serve {self.resource.full_name}") from None
            if isinstance(item, Exception):
                raise item
            if item is _State.ASKING:
                unanswered += 1
                self.set_open(False)
            elif item is _State.ANSWERED:
                unanswered, must_list = unanswered - 1, True
            elif item is _State.WATCHING:
                if must_list:
                    await self.relist()
                unanswered, must_list = unanswered - 1, False
                self.set_open(True)
            else:
                self.apply(msgspec.convert(item["object"], Custom), item["type"] == "DELETED")


class _Operator:
    """One run of kopf, until it fails or is stopped. Apart from `stop_flag`, all of this belongs to kopf's thread."""

    def __init__(
        self, watches: Watches, resource: Resource, namespace: str | None, tell: Callable[[_News], None]
    ) -> None:
        self.stop_flag = threading.Event()
        self._api = Api(watches.api.credentials, self._observe)
        self._resource, self._namespace, self._tell = resource, namespace, tell
        self._settings = _settings(watches.idle_timeout)
        self._next_watch_at = 0.0

    def run(self) -> None:
        try:
            with asyncio.Runner() as runner:
                runner.get_loop().set_exception_handler(_ignore_leftovers)
                runner.run(self._operate())
        except (Exception, asyncio.CancelledError) as error:
            log.debug("The operator for %s ended with %s.", self._resource.plural, type(error).__name__)
        self._tell(ApiError("the watch ended"))

    async def _operate(self) -> None:
        registry, resource = kopf.OperatorRegistry(), self._resource

        @kopf.on.login(registry=registry)
        async def log_in(**_: Any) -> kopf.AiohttpSession:
            return kopf.AiohttpSession(server=self._api.credentials.server, aiohttp_session=self._api.session)

        @kopf.on.event(resource.group, resource.version, resource.plural, registry=registry)
        async def pass_on(event: kopf.RawEvent, **_: Any) -> None:
            self._tell(event)

        @kopf.on.cleanup(registry=registry)
        async def report_end(**_: Any) -> None:
            # kopf.operator() returns up to five seconds later, and until then restarts would go on unwatched.
            self._tell(ApiError("the watch ended"))

        async with self._api:
            await kopf.operator(
                registry=registry,
                settings=self._settings,
                standalone=True,
                # kopf would make one from the user's name, and fail under a user id that has none.
                identity="ticker",  # type: ignore[arg-type]
                clusterwide=self._namespace is None,
                namespaces=[self._namespace] if self._namespace else [],
                stop_flag=self.stop_flag,
            )

    async def _observe(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """Reports each request of kopf's, and its outcome."""
        is_watch, outcome = "watch" in request.url.query, _State.ANSWERED
        self._tell(_State.ASKING)
        try:
            if is_watch:
                await asyncio.sleep(self._next_watch_at - time.monotonic())
                self._next_watch_at = time.monotonic() + REOPEN_GAP
            elif request.url.name == self._resource.plural:
                # kopf needs only this list's version. Handling 1,000 Flippers in it would nearly double the start.
                request.url = request.url.update_query(fieldSelector="metadata.name=-")
            response = await self._api.accepted(lambda: send(request))
            outcome = _State.WATCHING if is_watch else _State.ANSWERED
            return response
        except ApiError as error:
            self._tell(error)
            raise
        finally:
            self._tell(outcome)


class _NoDiffs(kopf.DiffBaseStorage):
    """kopf's own would parse an annotation and copy the spec, and drop the event if a tenant made either fail."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None


def _settings(idle_timeout: float) -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.watching.inactivity_timeout = idle_timeout
    settings.networking.error_backoffs = ()
    settings.queueing.idle_timeout = 0.1  # Otherwise kopf keeps a task waiting for each Flipper.
    settings.scanning.disabled = True  # It would need rights on CRDs and Namespaces.
    settings.posting.enabled = False
    settings.persistence.diffbase_storage = _NoDiffs()
    # kopf removes its finalizer where no handler needs it, and under the usual name that would be another operator's.
    settings.persistence.finalizer = "ticker.io/never-set"
    settings.process.ultimate_exiting_timeout = None  # Otherwise kopf may kill the process after a failure.
    return settings


def _ignore_leftovers(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """When kopf ends it leaves tasks and generators unfinished. They are harmless, so they are no errors."""
    log.debug("kopf left something unfinished: %s", context["message"].partition("\n")[0])
