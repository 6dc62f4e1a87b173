"""A workload's past restarts, for the status page. It is the one answer that costs the API server a read."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ticker.core.objects.workload import Workload
from ticker.kube.errors import Trouble
from ticker.report.page.answers import Kept
from ticker.report.page.data import Json, View, free_text, paged, text
from ticker.report.page.search import find

History = Callable[[str, str, str], Awaitable[list[dict[str, object]]]]
"""Takes a namespace, a kind and a name, and gives the entries, newest first."""

A_PAGE = 10
MOST_ENTRIES = 1000
KEEP, PATIENCE = 10.0, 15.0


class Histories:
    """Reads one history at a time, and lets readers share it for a while."""

    def __init__(self, view: Callable[[], View], history: History) -> None:
        self._view, self._history = view, history
        self._turn = asyncio.Lock()
        self._kept = Kept[tuple[list[Json], int, str]]()

    async def get(self, address: str, page: int) -> Json:
        """One page of history. `problem` says why there is none, and `older` counts the entries left out."""
        if (found := self._kept.get(address)) is None:
            async with self._turn:
                found = self._kept.get(address) or await self._read(address)
        entries, older, problem = found
        return paged(entries, page, A_PAGE, _shown) | {"older": older, "problem": problem}

    async def _read(self, address: str) -> tuple[list[Json], int, str]:
        tracked = find(self._view().snapshot, address)
        if tracked is None:
            return [], 0, "This controller has no such workload."
        try:
            entries, problem = await self._entries(tracked.workload), ""
        except Trouble as error:
            entries, problem = [], text(str(error))
        return self._kept.put(address, (entries[:MOST_ENTRIES], len(entries[MOST_ENTRIES:]), problem), KEEP)

    async def _entries(self, workload: Workload) -> list[Json]:
        try:
            async with asyncio.timeout(PATIENCE):
                return await self._history(workload.namespace, workload.kind.name, workload.name)
        except TimeoutError:
            raise Trouble("The API server did not give the history in time.") from None


def _shown(entries: Sequence[Json]) -> list[Json]:
    """Only the known fields, each made safe to show, because whoever asked for the restart chose some of them."""
    plain = ("time", "trigger", "method", "outcome", "ended", "requestedBy")
    return [
        {key: text(str(entry.get(key) or "")) for key in plain} | {"reason": free_text(str(entry.get("reason") or ""))}
        for entry in entries
    ]
