"""The state machine of a restart, and how each state is stored."""

import random

import pytest
from msgspec.structs import replace

from tests.support.states import NOON, stored
from ticker.core.objects.record import Record, Trial, Verdict
from ticker.core.objects.record_format import decode_record, encode_record
from ticker.core.objects.restart import EVICT, TRANSITIONS, Event, Progress, Restart, State, transition


@pytest.mark.parametrize("seed", range(20))
def test_any_walk_through_the_table_is_stored_whole_and_only_a_restart_under_way_has_progress(seed):
    rng, restart, reached = random.Random(seed), Restart(), set()
    for step in range(200):
        event = rng.choice([event for event, moves in TRANSITIONS.items() if restart.state in moves])
        facts = {"method": EVICT, "progress": Progress(cutoff=5)} if event in (Event.BEGIN, Event.REPAIR) else {}
        restart = transition(restart, event, NOON + step, **facts)
        record = Record("uid", restart=restart)
        assert decode_record(encode_record(record), "uid") == record
        assert (restart.progress != Progress()) == restart.under_way
        reached.add(restart.state)
    assert len(reached) >= 5


def test_a_move_that_the_table_lacks_is_refused():
    with pytest.raises(KeyError):
        transition(Restart(State.FAILED), Event.BEGIN, NOON)


def test_stops_with_no_advance_between_them_are_counted():
    restart, stalls = transition(Restart(), Event.BEGIN, NOON), []
    for step, event in enumerate(["stop", "resume", "stop", "resume", "stop", "resume", "advance", "stop"], 1):
        restart = transition(restart, Event(event), NOON + step)
        stalls += [restart.progress.stalls] if restart.stopped else []
    assert stalls == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("outcome", "word", "verdict", "still_owed"),
    [
        ("rolling", "running", Verdict.AWAITED, "abcd"),
        ("rolling", "curing", Verdict.AWAITED, "abcd"),
        ("failed", "failed", Verdict.FAILED, "abcd"),
        ("completed", "passed", Verdict.PASSED, ""),
    ],
)
def test_a_trial_of_release_0_2_0_opens_whole(outcome, word, verdict, still_owed):
    record = stored("uid", outcome=outcome, restarted=NOON, carried="abcd", trial=word)
    assert (record.trial, record.owed.serving) == (replace(Trial(verdict), tags="abcd"), still_owed)
