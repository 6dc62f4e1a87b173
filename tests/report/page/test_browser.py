"""The page as a person sees it, in headless Chromium."""

import re
import time

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from harness.waiting import wait_for
from tests.report.page.locators import lanes, rows
from tests.report.page.synthetic import HOSTILE, fleet, served, view_of
from tests.support.states import DAY, workload
from tests.support.world import REQUEST, rfc3339

WEBHOOK = "http://127.0.0.1:1/hooks/hunter2"


def test_it_follows_a_rollout_and_says_why_others_are_held(world, visit):
    world.configure(defaults={"interval": "24h"})
    world.create("web", "idle")
    world.create("resting", labels={"ticker.io/suspend": "true"})
    world.create("typo", settings={"interval": "soon"})
    controller = world.start()
    page = visit(controller.url("ui"))

    expect(page.locator("#role")).to_contain_text("leader")
    expect(page.locator("#in-force")).to_contain_text(f"ConfigMap {world.ns}/ticker")
    expect(rows(page, "all")).to_have_count(4)
    expect(rows(page, "held")).to_have_text(
        [re.compile('typo.*InvalidSetting.*"soon"'), re.compile("resting.*Suspended.*Run ticker resume")]
    )
    expect(page.locator("#rolling")).to_contain_text("Nothing is rolling.")

    world.wait_clock("web")
    world.cluster.pods.set_readiness(world.ns, "never")
    world.annotate("web", REQUEST, rfc3339(time.time() + 1))
    expect(rows(page, "rolling")).to_have_text([re.compile("web.*RolloutInProgress")])
    expect(page.locator("#totals")).to_contain_text("1 of 5 slots taken")
    world.cluster.pods.set_readiness(world.ns, None)
    expect(rows(page, "rolling")).to_have_count(0)

    world.wait_outcome("web")
    listed = world.json("status")

    def shown():
        found = controller.get("ui", "/api/status").json()["tables"]["all"]["rows"]
        return [{key: row[key] for key in listed[0]} for row in found]

    wait_for(lambda: shown() == listed, what=f"the page to show {listed}")

    controller.stop()
    expect(page.locator("#lost")).to_contain_text("Cannot reach the controller")
    expect(rows(page, "all")).to_have_count(4)


@pytest.mark.slow
def test_the_timeline_draws_the_plan_and_the_filter_narrows_everything(world, visit):
    now = time.time()
    freeze = {"from": rfc3339(now + 2 * DAY), "until": rfc3339(now + 4 * DAY), "reason": "Launch"}
    world.configure(defaults={"interval": "25h"}, freezes=[freeze])
    world.create("nightly", settings={"cron": f"0 {(time.gmtime(now).tm_hour + 12) % 24} * * *"})
    world.create("weekend", settings={"windows": "Sat,Sun"})
    world.create("resting", labels={"ticker.io/suspend": "true"})
    page = visit(world.start().url("ui"))

    nightly = lanes(page).filter(has_text="nightly")
    expect(nightly.locator(".restart")).to_have_count(5)
    expect(nightly.locator(".skipped")).to_have_count(2)
    expect(nightly.locator(".freeze")).to_have_attribute("title", re.compile("Freeze: Launch"))
    expect(lanes(page).filter(has_text="weekend").locator(".window").first).to_be_attached()
    planned = world.json("plan", "--for=7d")
    expect(page.locator("#timeline .summary")).to_contain_text(f"{len(planned)} restarts in the next 7d")
    page.get_by_role("button", name="24h").click()
    expect(nightly.locator(".restart")).to_have_count(1)

    for text, names in (("NIGHT", ["nightly"]), (f"{world.ns} suspended", ["resting"]), ("elsewhere", [])):
        page.get_by_label("Filter").fill(text)
        for shown in (rows(page, "all"), lanes(page)):
            expect(shown).to_have_text([re.compile(name) for name in names])
    page.get_by_label("Filter").fill("")
    page.get_by_role("button", name="NotDue 2").click()
    expect(rows(page, "held")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Filter")).to_have_value("reason:NotDue")
    expect(lanes(page)).to_have_count(2)


def test_trouble_is_shown_as_text_and_without_urls(world, visit):
    now = time.time()
    config = {
        "defaults": {"interval": "24h"},
        "freezes": [{"from": rfc3339(now + DAY), "until": rfc3339(now + 2 * DAY), "reason": HOSTILE}],
        "notifications": [{"url": WEBHOOK, "events": ["Missed"]}],
    }
    world.configure(config)
    world.create("web", settings={"interval": HOSTILE})
    controller = world.start()
    page = visit(controller.url("ui"))
    expect(rows(page, "held")).to_contain_text([HOSTILE])
    expect(page.locator("#freezes")).to_contain_text(HOSTILE)
    digest = page.locator("#in-force code").inner_text()

    world.configure({**config, "defaults": {"interval": HOSTILE, "jitter": WEBHOOK}})
    world.cli("freeze", "--reason", HOSTILE)
    banners = page.locator("#banners .banner")
    expect(banners).to_contain_text(["Emergency stop", f"The last good config ({digest}) stays in force"])
    expect(banners).to_contain_text([HOSTILE, HOSTILE])
    expect(page.locator("img, #planted")).to_have_count(0)
    assert "hunter2" not in page.content() + controller.get("ui", "/api/status").text


def test_a_controller_that_never_had_a_good_config_claims_none(world, visit):
    world.configure("defaults: {interval: 5}")
    controller = world.launch(*world.flags())
    wait_for(lambda: controller.logs("ConfigInvalid"))
    page = visit(controller.url("ui"))
    expect(page.locator("#banners")).to_contain_text("Nothing is done until it is valid")
    expect(page.locator("#role")).to_contain_text("not ready")
    expect(page.locator("#in-force code")).to_have_count(0)


def test_it_says_what_kind_of_controller_this_is(visit):
    view = view_of([workload()], role="dry run", shard="blue", not_ready="waiting for deployments: listing")
    with served(lambda: view) as origin:
        page = visit(origin, f"#filter={HOSTILE}&span=never")
        expect(page.locator("#role .tag")).to_contain_text(["dry run", "shard blue", "not ready"])
        expect(page.locator("#banners .banner")).to_contain_text(["waiting for deployments", "writes nothing"])
        expect(page.get_by_label("Filter")).to_have_value(HOSTILE)
        expect(page.locator("#timeline .lanes")).to_contain_text("No matching workload")


def test_an_alert_that_holds_only_some_namespaces_names_them(visit):
    view = view_of([workload()], {"alerts": {"url": "http://127.0.0.1:1", "query": "ALERTS", "namespaceLabel": "ns"}})
    around = replace(view.snapshot.around, alerts=dict.fromkeys(("shop", "data"), "The alert query returns a result."))
    with served(lambda: replace(view, snapshot=replace(view.snapshot, around=around))) as origin:
        page = visit(origin)
        expect(page.locator("#banners")).to_contain_text("Restarts are held in data and shop.")
        expect(page.locator("#in-force")).to_contain_text("holding restarts")


@pytest.mark.slow
def test_ten_thousand_workloads_are_paged_and_all_searched(visit):
    view = view_of(fleet(10_000))
    with served(lambda: view) as origin:
        page = visit(origin)
        expect(page.locator("#all .summary")).to_have_text(re.compile("1.50 of 10,000"))
        expect(rows(page, "all")).to_have_count(50)
        expect(rows(page, "held").first).to_contain_text("InvalidSetting")
        expect(lanes(page).first).to_contain_text("8,000")
        expect(page.locator("#timeline .summary")).to_contain_text("too many to plan further")

        page.locator("#all").get_by_role("button", name="Next").click()
        expect(rows(page, "all").first).to_contain_text("team-00/app-05000")
        page.get_by_label("Filter").fill("app-09998")
        expect(rows(page, "all")).to_contain_text(["team-98/app-09998"])
        expect(lanes(page)).to_have_text([re.compile("team-98/app-09998")])
        expect(page.locator("#timeline .summary")).to_contain_text("in the next 7d")
