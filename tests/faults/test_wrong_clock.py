"""A node whose clock is wrong."""

import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from harness.running import environment
from harness.waiting import wait_for
from tests.support.world import SHORT_LEASE
from ticker.kube.server_clock import ServerClock

SHIFTED = """
import pathlib, sys, time
shift, true_time = pathlib.Path(sys.argv.pop(1)), time.time
time.time = lambda: true_time() + 86400 * shift.exists()
from ticker.cli.main import main
main()
"""


@pytest.mark.parametrize(
    ("server", "took", "complaint"),
    [(0, 0, ""), (50, 0, ""), (-50, 0, ""), (-590, 600, ""), (-7300, 0, "2h ahead of"), (7300, 600, "2h behind")],
)
def test_a_slow_reply_is_no_wrong_clock(server, took, complaint):
    clock = ServerClock()
    clock.note(formatdate(time.time() + server, usegmt=True), time.monotonic() - took)
    clock.note("", time.monotonic())
    assert bool(clock.complaint()) == bool(complaint)
    assert all(word in clock.complaint() for word in complaint.split())


def test_a_slow_reply_hides_no_wrong_clock_and_a_right_one_ends_it():
    clock = ServerClock()
    for server, took, wrong in ((-115, 0, True), (-170, 60, True), (0, 0, False)):
        clock.note(formatdate(time.time() + server, usegmt=True), time.monotonic() - took)
        assert bool(clock.complaint()) == wrong


@pytest.mark.parametrize("flags", [SHORT_LEASE, ("--no-leader-elect",)], ids=["elected", "alone"])
def test_a_clock_that_jumps_a_day_ahead_restarts_nothing(world, tmp_path, flags):
    shift = tmp_path / "shift"
    world.configure(defaults={"interval": "1h"}, periods={"poll": "200ms"})
    world.create("web")
    controller = world.launch(*world.flags(), *flags, program=[sys.executable, "-c", SHIFTED, str(shift)])
    clock = world.wait_clock("web")
    world.wait_known("web")
    shift.touch()
    wait_for(lambda: "ahead of the API server's. Set both by NTP" in controller.output())
    assert "clock" in controller.get("health-probe", "/readyz").text
    if flags == SHORT_LEASE:
        wait_for(lambda: not controller.metric("ticker_leader"), what="the Lease to be given up")
    shift.unlink()
    controller.wait_leading()
    assert world.stamps() == []
    assert world.wait_clock("web") < clock + 3600
    world.request("web")
    world.wait_stamps("web")


def test_once_with_a_wrong_clock_fails_and_says_why(world, tmp_path):
    world.configure(defaults={"interval": "1h"})
    world.create("web")
    world.once()
    command = [sys.executable, "-c", SHIFTED, str(tmp_path), "run", "--once", *world.flags()]
    result = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
    assert (result.returncode, "ahead of the API server's" in result.stderr, world.stamps()) == (1, True, [])
