import ast
import sys
from pathlib import Path

import pytest

from soak.check import enough
from soak.check.replay import check
from soak.check.verdict import Verdict
from tests.soak.forgery import Forger
from tests.soak.plants import PLANTS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("plant", "rules"), PLANTS, ids=[plant.__name__ for plant, _ in PLANTS])
def test_a_planted_fault_is_caught_by_its_rules_alone(plant, rules):
    forger = Forger()
    plant(forger)
    breaches = check(forger.events).breaches
    assert {breach.rule for breach in breaches} == rules, [str(breach) for breach in breaches]


def test_an_empty_log_does_not_pass():
    assert not check([]).passed


@pytest.mark.parametrize("lacking", ["kill_node", *enough.ALWAYS, *enough.IN_A_LONG_RUN])
def test_a_run_is_inconclusive_without_any_one_thing_and_a_short_one_needs_less(lacking):
    def gaps(duration):
        start = {"workloads": 200, "duration": duration, "chaos": ["kill_node"]}
        return list(enough.gaps(verdict, dict.fromkeys(["start", "calm", "calm over", "history", "end"], start)))

    verdict = Verdict()
    verdict.checked.update(
        dict.fromkeys(["restarts", "calm: had its turn", *enough.ALWAYS, *enough.IN_A_LONG_RUN], 200)
    )
    verdict.chaos["kill_node"] = 1
    assert not gaps(900)
    verdict.checked[lacking] = verdict.chaos[lacking] = 0
    assert [lacking in gap for gap in gaps(900)] == [True]
    assert bool(gaps(60)) == (lacking not in enough.IN_A_LONG_RUN)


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
