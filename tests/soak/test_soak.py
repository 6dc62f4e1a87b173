import json
import subprocess
import sys
from pathlib import Path

import pytest

from soak.check.log import read_events
from soak.check.replay import check
from soak.roles import ROLES

ROOT = Path(__file__).parents[2]
GRACE = 5  # Wider than the soak's own, because other tests compete for the cores.


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.timeout(1200)
def test_a_short_soak_passes_and_its_log_does_not_once_it_is_tampered_with(tmp_path):
    """One test, because a fixture's run would be repeated on each worker."""
    flags = ["--duration=55s", f"--workloads={len(ROLES)}", f"--grace={GRACE}s", f"--out={tmp_path}", "--keep"]
    with subprocess.Popen([sys.executable, "-m", "soak", *flags], cwd=ROOT) as soak:
        try:
            assert soak.wait() == 0, "its report is in the captured output"
        finally:
            soak.terminate()  # A kill would leave its replicas running.

    (log,) = tmp_path.glob("*/audit.log")
    events = list(read_events(log))
    assert check(events[: len(events) // 2], GRACE).gaps

    # The other plants are in a forged log. These show that the rules get their facts from a real one.
    assert "history" in rules_broken([each for each in events if note_in(each) != "rows"])
    assert "eviction" in rules_broken([each for each in events if target(each)[0] != "replicasets"])
    assert "due" in rules_broken([each for each in events if (*target(each), each["verb"]) != ("secrets", "", "patch")])
    assert "opt-in" in rules_broken([each for each in events if target(each)[0] != "flippers"])


def rules_broken(events):
    return {breach.rule for breach in check(events, GRACE).breaches}


def target(event):
    return tuple(event.get("objectRef", {}).get(key, "") for key in ("resource", "subresource"))


def note_in(event):
    data = (event.get("requestObject") or {}).get("data", {}) if target(event)[0] == "configmaps" else {}
    return json.loads(data.get("note", "{}")).get("what")
