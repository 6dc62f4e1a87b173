"""How accounts go into a day of the history."""

import msgspec
import pytest
from msgspec.structs import replace

from ticker.core.objects.history import MOST_BYTES, MOST_ENTRIES, Day, Told, merged
from ticker.core.values.accounts import Account, account_id


def told(number, outcome="rolling", first=True, **fields):
    return Told(
        Account(account_id(number, "uid"), "2027-01-04T12:00:00Z", "Deployment", "web", outcome, **fields), first
    )


def test_a_restart_is_listed_once_with_its_first_outcome_however_often_it_is_told():
    day = merged(Day(), [told(2, reason="CVE"), told(1, "completed")])
    day = merged(day, [told(2, "failed", ended="later"), told(2, "completed"), told(2), told(1)])
    assert [(each.outcome, each.ended, each.reason) for each in day.entries] == [
        ("completed", "", ""),
        ("failed", "later", "CVE"),
    ]


@pytest.mark.parametrize("reason", ["", "\x00" * 200])
def test_past_its_bound_a_day_counts_what_it_drops_and_skips_go_first(reason):
    day = merged(Day(), [told(number, "skipped", reason=reason) for number in range(3000)])
    assert (len(day.entries) <= MOST_ENTRIES, len(day.entries) + day.dropped) == (True, 3000)
    restarts = [told(number, reason=reason) for number in range(3000, 6000)]
    day = merged(day, restarts)
    assert ({each.outcome for each in day.entries}, len(day.entries) + day.dropped) == ({"rolling"}, 6000)
    assert len(msgspec.json.encode(day)) < MOST_BYTES + 5000
    assert merged(day, [replace(each, first=False) for each in restarts]) == day
