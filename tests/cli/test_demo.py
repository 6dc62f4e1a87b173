import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness.running import TICKER, environment
from harness.waiting import wait_for
from tests.support.terminal import terminal

pytestmark = [pytest.mark.slow, pytest.mark.cluster]

FOR_THE_CHANGE = r"Restarted shop/(\w+): Restarted by a change to secret/db\."
MENDED = "Mended the password"
OVER = r"rollouts? completed"


def restarts_after(text, caption):
    """The workloads that restarted for a change after that caption. Each frame repeats the last lines of the log."""
    before, _, after = text.partition(caption)
    timed = rf"(\d\d:\d\d:\d\d) {FOR_THE_CHANGE}"
    earlier = set(re.findall(timed, before))
    return list(dict.fromkeys(name for when, name in re.findall(timed, after) if (when, name) not in earlier))


def has_shown_all(text):
    """The workload that the bad value did not break has restarted with the mended one."""
    broken = restarts_after(text.partition(MENDED)[0], "Put a bad password")
    return set(restarts_after(text, MENDED)) - set(broken)


@pytest.fixture(scope="module", autouse=True)
def shown():
    """All that a demo draws in 80 columns. It mostly waits, so it runs beside the other test."""

    def watch():
        with terminal(["demo", "--for=2m"], 80, 24) as screen:
            wait_for(lambda: has_shown_all(screen()) or re.search(OVER, screen()), 150)
            for child in psutil.Process().children():
                with suppress(psutil.NoSuchProcess):
                    if "--for=2m" in child.cmdline():
                        child.terminate()  # Killed, it would leave its folder behind.
            wait_for(lambda: re.search(OVER, screen()), 60)
            return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", screen())

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(watch)


def test_the_empty_demo_is_a_cluster_to_join_until_it_is_stopped(tmp_path):
    log = tmp_path / "demo.log"
    with log.open("wb") as output:
        demo = subprocess.Popen([*TICKER, "demo", "--empty"], env=environment(), stdout=output, stderr=output)
    try:
        wait_for(lambda: "Ctrl-C" in log.read_text(), 120)
        script = re.findall("^export .*", log.read_text(), re.M)
        script += ["kubectl create deployment web --image=app:1", "ticker status --unmanaged"]
        variables = environment(HOME=str(tmp_path))
        joined = subprocess.run(["sh", "-ec", "\n".join(script)], env=variables, capture_output=True, text=True)
        assert re.search("deploy/web +NotOptedIn", joined.stdout), joined.stderr
    finally:
        demo.send_signal(signal.SIGTERM)
    assert demo.wait(60) == 0
    assert not Path(script[0].partition("=")[2]).exists()


def test_the_demo_rotates_a_secret_and_the_canary_goes_first(shown):
    text = shown.result()
    canary, other = dict.fromkeys(re.findall(FOR_THE_CHANGE, text))
    assert {canary, other} == {"orders", "payments"}
    assert text.index(f"RolloutCompleted shop/{canary}") < text.index(f"Restarted shop/{other}")
    assert re.search(rf"deploy/{other} +WaitingForCanary .* secret/db", text)
    assert "Rotated the Secret db" in text
    assert [line for line in text.splitlines() if "…" in line and not re.match(r"\d\d:", line)] == []


def test_a_bad_value_breaks_one_workload_and_the_other_follows_its_repair(shown):
    text = shown.result()
    until_mended = text.partition(MENDED)[0]
    [broken] = restarts_after(until_mended, "Put a bad password")
    [other] = {"orders", "payments"} - {broken}
    assert re.search(rf"deploy/{other} +WaitingForCanary", until_mended.partition("Put a bad password")[2])
    assert other in restarts_after(text, MENDED)
