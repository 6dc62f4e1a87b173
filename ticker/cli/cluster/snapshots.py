"""Loads what the controller would see into the controller's own engine, so that commands give its answers."""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ticker.cli.cluster.session import Session
from ticker.core.decide import gates, triggers
from ticker.core.decide.case import case_of
from ticker.core.decide.sightings import Question, in_one
from ticker.core.engine.snapshots import Snapshot, Tracked
from ticker.core.objects import api_types, pod_types
from ticker.core.objects.budgets import BUDGETS
from ticker.core.objects.quotas import QUOTAS
from ticker.core.objects.workload import Resource, Workload
from ticker.core.policy.settings import Settings
from ticker.core.values import names
from ticker.core.values.durations import MINUTE, NEVER
from ticker.core.values.reasons import Reason
from ticker.core.views.status import Row, snapshots, survey
from ticker.kube.errors import ApiError
from ticker.kube.looking import Looker
from ticker.kube.scope import Note, Scope

AT_ONCE = 16


async def _quotas(session: Session) -> list[pod_types.Quota]:
    try:
        return await session.api.list(QUOTAS.path(session.namespace), pod_types.Quota)
    except ApiError as error:
        if error.status != 403:
            raise
        session.warn("you may not list resourcequotas, so a hold by one does not show")
        return []


def _question(snapshot: Snapshot, each: Tracked, now: float, *, ahead: bool) -> Question | None:
    case = case_of(each.workload, each.policy, each.record, snapshot.around, now)
    may_start = each.due <= now or each.overdue or (ahead and each.due != NEVER)
    questions = gates.questions(case, to_start=may_start and not case.restart.in_flight)
    return in_one([*questions, *(ask.question for ask in triggers.asks(case))])


async def _look_for_room(session: Session, loaded: Iterable[Snapshot], uids: set[str], *, ahead: bool) -> None:
    """For those that are due, as the controller does; with `ahead`, also for those that will be."""
    now = time.time()
    wanted = [
        (snapshot, each.workload, question)
        for snapshot in loaded
        for each in snapshot.tracked
        if each.workload.uid in uids and (question := _question(snapshot, each, now, ahead=ahead))
    ]

    views = await session.team_views() if wanted else []
    obstacles = {found.uid: found for view in views for found in view.spec.holds.obstacles}

    def forbidden(resource: Resource) -> None:
        if not session.as_team:
            session.warn(f"you may not list {resource.plural}, so a hold for lack of room may not show")

    looker, waiting = Looker(session.api, forbidden, whole_namespaces=len(wanted) > AT_ONCE), iter(wanted)

    async def work() -> None:
        for snapshot, workload, question in waiting:
            seen = await looker.look(workload, question)
            # Only the controller knows of a refused eviction, and a team may not list the nodes.
            if (found := obstacles.get(workload.uid)) and (session.as_team or Question.EVICTION in question):
                seen = found.laid_over(seen)
            snapshot.around.sightings[workload.uid] = seen

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))


async def load_snapshots(
    session: Session, settings: Settings, workloads: Sequence[Workload], *, ahead: bool, neighbours: bool = False
) -> list[Snapshot]:
    """`workloads` are the ones asked about. Their neighbours count too, for they take slots and cause halts.

    They are listed if the flags narrow the selection, or with `neighbours`.
    """
    everyone = {workload.uid: workload for workload in workloads if session.opted_in(workload)}
    if session.where.targets or session.where.selector or neighbours:
        for kind in await session.kinds():
            for workload in await session.listed(kind, session.namespace, session.server_filter):
                if session.opted_in(workload):
                    everyone.setdefault(workload.uid, workload)
    budgets, quotas = await asyncio.gather(
        session.api.list(BUDGETS.path(session.namespace), api_types.Budget), _quotas(session)
    )
    found = snapshots(settings, everyone.values(), [*budgets, *quotas], time.time())
    await _look_for_room(session, found.values(), {workload.uid for workload in workloads}, ahead=ahead)
    for note in session.leaders.alive or await _notes_from_team_views(session, found):
        if snapshot := found.get(note.scope.shard):
            found[note.scope.shard] = _with_note(snapshot, note, one_namespace=session.namespace is not None)
    return list(found.values())


async def _notes_from_team_views(session: Session, found: Mapping[str, Snapshot]) -> list[Note]:
    """What the Leases would say, for a team that may not read them."""
    notes = []
    for view in await session.team_views() if session.as_team else ():
        holds, shard = view.spec.holds, view.metadata.labels.get(names.SHARD, "")
        if snapshot := found.get(shard):
            elsewhere = snapshot.around.limits.max_concurrent_rollouts if holds.no_slot else 0
            in_flight = len(snapshot.slots.in_flight) + elsewhere
            told = Note(Scope(shard=shard), "", alert=holds.alert, all_halted=holds.all_halted, shared=holds.shared)
            notes.append(replace(told, in_flight=in_flight))
    return notes


def _with_note(snapshot: Snapshot, note: Note, *, one_namespace: bool) -> Snapshot:
    """Adds what only the leader knows: the alert query's answer, and the state of namespaces that were not listed."""
    around = replace(snapshot.around, alert=note.alert, alerts=note.alerts)
    snapshot.slots.shared |= note.shared
    if one_namespace:
        snapshot.slots.elsewhere = max(0, note.in_flight - len(snapshot.slots.in_flight))
        already_named = around.all_halted and bool(note.failed)  # A TeamView names no workload.
        if note.all_halted and not already_named:
            around = replace(around, all_halted=True, failed=note.failed)
    return replace(snapshot, around=around)


async def load_rows(
    session: Session, workloads: Sequence[Workload], *, ahead: bool = False, neighbours: bool = False
) -> list[Row]:
    """For those of the workloads that have opted in, in their order."""
    loaded = await load_snapshots(session, session.settings(), workloads, ahead=ahead, neighbours=neighbours)
    now = time.time()
    rows = {row.workload.uid: row for snapshot in loaded for row in survey(snapshot, now)}
    if not session.leaders.readable and any(
        r.reason is Reason.DUE and r.decision.due.at < now - MINUTE for r in rows.values()
    ):
        session.warn(
            "a restart has been due for a while, and nothing holds it; ask whoever runs ticker whether it is up"
        )
    return [rows[workload.uid] for workload in workloads if workload.uid in rows]
