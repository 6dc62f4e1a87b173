import ast
import subprocess
import sys
from pathlib import Path

import pytest

from soak.check.log import read_events
from soak.check.replay import check
from soak.roles import ROLES
from tests.soak.forgery import Ending, Forger
from tests.soak.plants import PLANTS

ROOT = Path(__file__).parents[2]
GRACE = 5  # Wider than the soak's own, because other tests compete for the cores.


@pytest.mark.slow
@pytest.mark.cluster
@pytest.mark.timeout(900)
def test_a_short_soak_passes_and_faults_planted_in_its_log_are_caught(tmp_path):
    """One test, because a fixture's run would be repeated on each worker."""
    flags = ["--duration=55s", f"--workloads={len(ROLES)}", f"--grace={GRACE}s", f"--out={tmp_path}", "--keep"]
    with subprocess.Popen([sys.executable, "-m", "soak", *flags], cwd=ROOT) as soak:
        try:
            assert soak.wait() == 0, "its report is in the captured output"
        finally:
            soak.terminate()  # A kill would leave its replicas running.

    (log,) = tmp_path.glob("*/audit.log")
    ending = Ending(list(read_events(log)))
    assert {plant.__name__: rules_broken_by(plant, ending) for plant, _ in PLANTS} == {
        plant.__name__: rules for plant, rules in PLANTS
    }
    assert check(ending.events[: len(ending.events) // 2], GRACE).gaps


def rules_broken_by(plant, ending):
    forger = Forger(ending)
    plant(forger)
    return {breach.rule for breach in check(forger.events, GRACE).breaches}


def test_an_empty_log_does_not_pass():
    assert not check([]).passed


def test_the_checker_shares_no_code_with_ticker():
    imported = set()
    for path in [ROOT / "soak/__init__.py", *(ROOT / "soak/check").glob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add("." * node.level + (node.module or ""))
    outside = {name.partition(".")[0] for name in imported if not name.startswith("soak.check")}
    assert outside - sys.stdlib_module_names == {"click", "yaml"}
