"""Retuning is live and whole, and bad input fails closed and small."""

import os
import signal
import time

from harness.running import ticker
from harness.waiting import wait_for
from tests.support.world import config_text, instant
from ticker.sandbox import samples


def applied(controller):
    return len(controller.logs("ConfigApplied"))


def test_a_configmap_edit_retunes_and_keeps_elapsed_time(world):
    world.configure(defaults={"interval": "24h"})
    world.create("web")
    world.once()
    world.backdate("web", 7200)
    world.start()
    world.configure(defaults={"interval": "1h"})
    world.wait_stamps("web")
    world.wait_event("ticker", "ConfigApplied")


def test_a_bad_empty_or_deleted_configmap_leaves_the_last_good_one(world):
    world.configure(defaults={"interval": "1s"}, rules=[{"match": {"names": ["spared"]}, "interval": "never"}])
    world.create("web", "spared")
    controller = world.start()
    half_good = config_text({"defaults": {"interval": "1s"}, "rules": [{"interval": "soon"}]})
    for count, change in enumerate([half_good, "", None], 1):
        if change is None:
            world.api.delete(samples.path("ConfigMap", world.ns, "ticker"))
        else:
            world.configure(change)
        wait_for(lambda count=count: len(controller.logs("ConfigInvalid")) == count)
        assert (controller.metric("ticker_config_valid"), controller.probe("/readyz")) == (0, True)
        world.wait_stamps("web", len(world.stamps("web")) + 1)
    assert not world.stamps("spared")
    wait_for(lambda: any("rules[0].interval" in event["message"] for event in world.events("ticker", "ConfigInvalid")))
    world.configure(defaults={"interval": "1h"})
    wait_for(lambda: controller.metric("ticker_config_valid"))


def test_with_no_good_config_yet_nothing_is_written(world):
    world.configure("defaults: {interval: 5}")
    world.create("web", settings={"interval": "1h"})
    controller = world.launch(*world.flags())
    world.wait_event("ticker", "ConfigInvalid")
    assert (controller.probe("/healthz"), controller.probe("/readyz")) == (True, False)
    assert "add a unit" in world.once(expect=1).stderr
    assert "does not exist" in world.once(f"--configmap={world.ns}/absent", expect=1).stderr
    fixed = time.time()
    world.configure({})
    world.wait_clock("web")
    assert wait_for(world.writes)[0].time > fixed


def test_a_bad_annotation_holds_that_workload_alone(world):
    world.configure(defaults={"interval": "1s"})
    world.create("daily", settings={"interval": "daily"})
    world.create("typo", settings={"intervall": "1h"})
    world.create("fine")
    world.start()
    world.wait_stamps("fine", 2)
    assert "24h" in world.wait_event("daily", "InvalidSetting")["message"]
    assert "ticker.io/interval?" in world.wait_event("typo", "InvalidSetting")["message"]
    assert {stamp.name for stamp in world.stamps()} == {"fine"}
    assert len(world.events(reason="InvalidSetting")) == 2
    world.annotate("typo", "ticker.io/intervall", None)
    world.wait_stamps("typo")


def test_a_file_changes_by_swap_by_rename_and_in_place_ten_times_over(world, tmp_path):
    mount = tmp_path / "mount"
    mount.mkdir()
    path = mount / "config.yaml"

    def swap(text, number):
        (mount / f"..{number}").mkdir()
        (mount / f"..{number}" / "config.yaml").write_text(text)
        (mount / "..new").symlink_to(f"..{number}")
        os.replace(mount / "..new", mount / "..data")

    def rename(text, _):
        (mount / "saving").write_text(text)
        os.replace(mount / "saving", path)

    def config(number):
        return config_text({"defaults": {"interval": f"{number}h"}, "periods": {"poll": "1h"}})

    swap(config(1), 1)
    path.symlink_to("..data/config.yaml")
    controller, number = world.start(f"--config={path}"), 1
    for save in (swap, rename, lambda text, _: path.write_text(text)):
        for _ in range(10):
            number += 1
            save(config(number), number)
            wait_for(lambda number=number: applied(controller) == number, what=f"change {number}")
    assert not controller.logs("ConfigInvalid")
    path.unlink()
    wait_for(lambda: controller.logs("ConfigInvalid"))
    assert controller.probe("/readyz")


def test_a_file_is_not_read_while_it_is_being_written(world, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(config_text({"periods": {"poll": "100ms"}}))
    world.create("web")
    controller = world.start(f"--config={path}")
    with path.open("w") as file:
        file.write(config_text({"defaults": {"interval": "1s"}}))
        file.flush()
        world.let_pass(1)
        assert applied(controller) == 1
        file.write("rules: [{interval: 1h}]\n")
    world.wait_clock("web")
    assert (applied(controller), world.stamps("web")) == (2, [])


def test_a_bad_file_at_start_is_exit_1(world, tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text("defaults: {interval: 1M}")
    for file, hint in ((path, "minutes or months"), (tmp_path / "absent.yaml", "No such file")):
        (line,) = ticker("run", *world.flags(), f"--config={file}", expect=1).stderr.splitlines()
        assert hint in line


def test_the_periods_are_retuned_live(world):
    def lists():
        return sum(e["verb"] == "list" and e["objectRef"]["resource"] == "deployments" for e in world.calls())

    world.start()
    world.let_pass()
    assert lists() <= 2  # The first, and a new leader's, unless it led before the first began.
    world.configure(periods={"resync": "1s"})
    wait_for(lambda: lists() >= 4)


def test_the_write_rate(world):
    world.configure(defaults={"interval": "1h"}, limits={"writesPerSecond": 5})
    world.create(*(f"w{n}" for n in range(12)), replicas=0)
    world.once()
    wait_for(lambda: len(world.writes()) == 12)
    # From before the first was sent until after the last was, so that no stall can make it seem shorter.
    began = min(instant(write.record["written"]) for write in world.writes())
    assert world.writes()[-1].time - began >= 11 / 5 - 0.002


def test_a_dry_run_writes_nothing_and_keeps_clocks_in_memory(world):
    world.configure(defaults={"interval": "1s", "resyncInterval": "1s"})
    world.create("web")
    controller = world.start("--dry-run")
    wait_for(lambda: len(controller.logs("Restarted")) >= 3)
    assert controller.stop(signal.SIGINT) == 0
    assert controller.logs("Restarted")[0]["message"].startswith("(dry run)")
    assert not controller.logs("ClockRestarted")
    assert {event["verb"] for event in world.calls()} <= {"get", "list", "watch"}
