"""The page in Chromium, over several hundred workloads."""

import re
import time
from contextlib import ExitStack
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from harness.waiting import wait_for
from tests.report.page.company import OPTED_IN, SUSPENDED, asking, company, past
from tests.report.page.locators import fact, lanes, rows, tile, turn
from tests.report.page.synthetic import HOSTILE, served
from tests.support.states import DAY, workload
from ticker.core.policy.keys import Freeze
from ticker.core.values.durations import NEVER
from ticker.core.values.instants import format_compact, format_instant, parse_instant
from ticker.core.views.plan import plan
from ticker.core.views.status import survey
from ticker.kube.errors import Trouble

CART = "#workload=shop/Deployment/cart"
PHONE = {"width": 360, "height": 640}
UTC_TEXT = re.compile(r"\d\d:\d\dZ")


@pytest.fixture(scope="module")
def usual():
    return company()


@pytest.fixture
def views(usual):
    """The last is the one that is served."""
    return [usual]


@pytest.fixture
def show(visit, views):
    with ExitStack() as stack:
        yield lambda fragment="", history=None: visit(stack.enter_context(served(lambda: views[-1], history)), fragment)


def local(instant):
    """As the page writes it, but for the year that it adds to a time in another one."""
    moment = datetime.fromtimestamp(instant, ZoneInfo("Asia/Tokyo"))
    return rf"{moment:%a} {moment.day} {moment:%b}( {moment.year})? {moment:%H:%M:%S}"


def row_named(view, name):
    return next(row for row in survey(view.snapshot, time.time()) if row.workload.name == name)


def hold_back(page, path):
    """From now on the page's requests for this get no answer, until the function that this gives is called."""
    waiting, released = [], []
    page.route(f"**/{path}?*", lambda route: route.continue_() if released else waiting.append(route))

    def release():
        released.append(True)
        for route in waiting:
            route.continue_()

    return release


def test_next_goes_on_to_the_last_page_of_every_table(show, usual):
    page = show()
    held = sum(row.held for row in survey(usual.snapshot, time.time()))
    for table, size, total in (("rolling", 5, 16), ("held", 10, held), ("all", 50, 422)):
        part, seen = page.locator(f"#{table}"), []
        for first in range(1, total + 1, size):
            if seen:
                turn(part).press("Enter")
            expect(part.locator(".summary")).to_have_text(re.compile(rf"^{first}.\d+ of {total}$"))
            seen += part.locator("tbody a").all_text_contents()
        assert len(set(seen)) == len(seen) == total > 3 * size
        expect(turn(part)).to_be_disabled()
        expect(turn(part)).to_be_focused()
        turn(part, "Previous").click()
        expect(part.locator(".summary")).to_have_text(re.compile(rf"^{first - size}\D"))


def test_what_holds_a_workload_at_rest_is_said_and_counted_once(show, usual):
    ledger, report = row_named(usual, "ledger"), row_named(usual, "report")
    assert min(ledger.decision.due.at, report.decision.due.at) > time.time()
    page = show()
    expect(rows(page, "held").nth(0)).to_have_text(re.compile("shop/ledger.*WouldCauseDowntime.*every replica"))
    expect(rows(page, "held").nth(1)).to_have_text(re.compile("team-10/report.*Paused.*Overdue.*resume"))
    expect(tile(page, "Held")).to_have_text("37")
    expect(page.locator("#held .summary")).to_contain_text("of 37")
    expect(page.locator("#timeline .summary")).to_contain_text("37 workloads held")

    page.get_by_role("button", name="Overdue 1").click()
    expect(rows(page, "all")).to_have_text([re.compile("team-10/report.*Paused.*resume")])
    expect(lanes(page)).to_have_text([re.compile("team-10/report Paused")])
    expect(page.locator("#timeline .summary")).to_contain_text("1 matching workload held")
    expect(page.locator("#timeline .coming li").first).to_contain_text("team-10/report missed")
    expect(lanes(page).locator(".missed").first).to_be_visible()

    page.get_by_label("Filter").fill("shop/sick")
    expect(rows(page, "all")).to_have_text([re.compile("NotDue.*if due: Unhealthy.*Were it due now")])


def test_the_freezes_box_has_the_emergency_stop_and_every_scope(show, views):
    views.append(company(stop=Freeze(0, NEVER, "Incident 7")))
    page = show()
    expect(page.locator("#freezes p")).to_have_text(
        [
            re.compile("Emergency stop: Incident 7 in force.*Until further notice.*Scope: everything . 422 workloads"),
            re.compile(r"Winter sale.* to .*Scope: namespaces shop and team-0\*; kinds deployment . 125 workloads"),
        ]
    )
    expect(page.locator("#role")).to_contain_text("emergency stop")


def test_a_lane_opens_and_names_all_its_workloads(show):
    page = show()
    lane, members = page.get_by_role("button", name=re.compile("^52 . every 24h")), page.locator(".members")
    lane.press("Enter")
    expect(lane).to_have_attribute("aria-expanded", "true")
    seen = []
    for first in (1, 16, 31, 46):
        if seen:
            turn(members).click()
        expect(members.locator(".head")).to_contain_text(re.compile(rf"^{first}.\d+ of 52"))
        seen += members.locator("a").all_text_contents()
    assert seen == [
        "billing/cart-worker",
        *(f"legacy/old-{n:02}" for n in range(35)),
        *(f"preview/new-{n:02}" for n in range(16)),
    ]
    page.reload()
    expect(members.locator(".lane").nth(1)).to_contain_text("legacy/old-00 Suspended")
    expect(members.locator(".lane").first.locator(".skipped")).to_have_count(1)
    lane.click()
    expect(members).to_have_count(0)


def test_the_coming_restarts_are_listed_by_time(show, usual):
    now = time.time()
    planned = [
        each for each in plan(usual.snapshot, now, now + 3 * DAY).restarts if "team-0" in each.workload.namespace
    ]
    coming = show("#filter=team-0&span=7d").locator("#timeline .coming")
    for first in (0, 10, 20):
        expected = [(each.time, each.workload) for each in planned[first : first + 10]]
        expect(coming.locator("li")).to_have_text(
            [re.compile(f"{local(at)}in .*{w.namespace}/{w.name}") for at, w in expected]
        )
        turn(coming).click()


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, PHONE], ids=["wide", "narrow"])
def test_a_workload_is_found_as_kubectl_names_it_and_without_scrolling(show, size):
    page = show()
    page.set_viewport_size(size)
    rows(page, "all").last.scroll_into_view_if_needed()
    page.get_by_label("Filter").fill("deploy/cart")
    expect(rows(page, "all").locator("a")).to_have_text(["shop/cart", "billing/cart-worker"])
    expect(rows(page, "all").first).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    rows(page, "all").first.locator("a").click()
    expect(rows(page, "settings").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_a_workload_has_a_view_of_its_own(show, visit):
    asked = set()

    async def history(*whose):
        asked.add(whose)
        return past(23, trigger="request", outcome="failed", requestedBy="ana@example.com", reason="New CA")

    page = show("#filter=cart", history)
    link = rows(page, "all").get_by_role("link", name="shop/cart", exact=True)
    link.press("Enter")
    expect(page.locator("#title")).to_have_text("Deployment shop/cart")
    expect(page.locator("#title")).to_be_focused()
    address = page.get_by_role("link", name="Link to this view").evaluate("link => link.href")
    assert address == page.url and address.endswith(CART)
    page.go_back()
    expect(link).to_be_focused()
    expect(page.get_by_label("Filter")).to_have_value("cart")

    page = visit(address.removesuffix("/" + CART), CART)
    expect(fact(page, "Opted in by")).to_have_text("rule storefront")
    expect(fact(page, "Last restart")).to_contain_text("completed")
    for key, value, source in (
        ("interval", "12h", "rule storefront"),
        ("timezone", "Asia/Tokyo", "defaults"),
        ("jitter", "5m", "annotation"),
        ("method", "rollout", "built-in"),
    ):
        setting = rows(page, "settings").filter(has=page.get_by_text(key, exact=True))
        expect(setting.locator("td")).to_have_text([key, value, source])
    expect(page.locator("#about")).to_contain_text("Winter sale")
    expect(page.locator("#own-timeline .lane:has(.track)")).to_have_text([re.compile("shop/cart")])
    expect(rows(page, "history").first).to_have_text(re.compile("failed.*request by ana@example.com.*New CA.*1m 35s"))
    for shown in ("11.20 of 23", "21.23 of 23"):
        turn(page.locator("#history")).click()
        expect(page.locator("#history .summary")).to_have_text(re.compile(shown))
    assert asked == {("shop", "Deployment", "cart")}
    page.get_by_role("link", name="All workloads").click()
    expect(tile(page, "Workloads")).to_be_visible()


def test_a_view_says_what_it_cannot_show(show):
    async def history(*_):
        raise Trouble("The history's CRD is not installed.")

    page = show(CART, history)
    expect(page.locator("#history")).to_contain_text("The history's CRD is not installed.")
    page.goto(page.url + "-gone")
    expect(page.locator("#why")).to_contain_text("no such workload")
    expect(page.locator("#settings")).to_be_hidden()


def test_changes_warnings_waves_and_skips_are_shown(show):
    page = show()
    expect(page.locator("#timeline .summary")).to_contain_text("1 will be skipped")
    expect(lanes(page).filter(has_text="wave")).to_have_count(2)
    for mark, says in (
        ("Changed", "shop/search.*configmap/synonyms"),
        ("ChangeNotWatched", "shop/vault.*does not watch secrets"),
        ("SettingIgnored", "mesh/proxy.*ticker.io/interval.*locked"),
        ("Skipping", "billing/cart-worker.*will be skipped"),
    ):
        page.get_by_label("Filter").fill(f"reason:{mark}")
        expect(rows(page, "all")).to_have_text([re.compile(says)])
        expect(rows(page, "all").locator(".tag").last).to_have_text(mark)
    expect(page.locator("#timeline .coming li").first).to_have_text(re.compile("cart-worker skipped"))

    page.get_by_label("Filter").fill("data/")
    expect(page.locator("#timeline .coming li").nth(1)).to_contain_text("data/api wave 2")
    rows(page, "all").get_by_role("link", name="data/api").click()
    expect(page.locator("#about")).to_contain_text(re.compile("wave 1 data/db.*wave 2 data/api"))
    expect(fact(page, "Opted in by")).to_have_text("its label")


@pytest.mark.slow
def test_the_focus_stays_on_its_workload_when_the_data_changes(show, views):
    page = show()
    link = rows(page, "held").get_by_role("link", name="legacy/old-01")
    link.focus()
    views.append(company(change=lambda fleet: [*fleet, workload("first", "attic", labels=OPTED_IN | SUSPENDED)]))
    expect(rows(page, "held").filter(has_text="attic/first")).to_have_count(1)
    expect(link).to_be_focused()

    views.append(company(change=lambda fleet: [each for each in fleet if each.name != "old-01"]))
    expect(link).to_have_count(0)
    expect(page.locator("#held")).to_be_focused()


def test_exact_times_are_in_plain_sight_and_all_in_one_zone(show, views):
    until = format_instant(time.time() + 2 * DAY)
    napping = workload("napping", labels={"ticker.io/suspend": format_compact(parse_instant(until))})
    more = [napping, workload("typo", settings={"interval": f"at {until}"})]
    views.append(company(change=lambda fleet: [*fleet, *more]))
    cart, page = row_named(views[-1], "cart"), show("#filter=shop/")
    shown = rows(page, "all").first.locator("time")
    expect(shown).to_have_text([re.compile(local(cart.last_restart)), re.compile(local(cart.next_restart))])
    expect(shown.last).to_be_visible()
    expect(rows(page, "held").filter(has_text="napping")).to_contain_text(
        re.compile(f"Suspended until {local(parse_instant(until))}")
    )
    # What somebody wrote, and the form to write instead, stay as they are.
    expect(rows(page, "held").filter(has_text="typo")).to_contain_text(until)

    rows(page, "held").get_by_role("link", name="napping").click()
    expect(page.locator("#why")).to_contain_text(re.compile(local(parse_instant(until))))
    expect(page.locator("#workload")).not_to_contain_text(UTC_TEXT)
    expect(page.locator("#updated")).to_contain_text("Asia/Tokyo")


@pytest.mark.parametrize("cause", ["span", pytest.param("stop", marks=pytest.mark.slow)])
def test_an_old_plan_is_marked_until_the_new_one_has_come(show, views, cause):
    page = show()
    timeline, summary = page.locator("#timeline"), page.locator("#timeline .summary")
    expect(summary).to_contain_text("in the next 7d")
    release = hold_back(page, "api/timeline")
    if cause == "span":
        timeline.get_by_role("button", name="6h", exact=True).click()
    else:
        views.append(company(stop=Freeze(0, NEVER, "Incident 7")))
        expect(page.locator("#banners")).to_contain_text("Emergency stop")
    expect(summary).to_have_text(re.compile("Planning|No plan"))
    expect(timeline).to_have_attribute("aria-busy", "true")
    expect(timeline.locator(".lanes")).to_have_css("opacity", "0.35")
    release()
    expect(summary).to_contain_text(re.compile("in the next 6h" if cause == "span" else "^0 restarts"))
    expect(timeline).to_have_attribute("aria-busy", "false")


@pytest.mark.slow
def test_the_header_stops_saying_leader_when_the_data_is_stale(show):
    page = show()
    role = page.locator("#role")
    expect(role).to_contain_text("leader")
    rows(page, "all").last.scroll_into_view_if_needed()

    release = hold_back(page, "api/status")

    def stale_a_minute_later():
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 60)
        return role.inner_text() in ("out of date", "no contact")

    wait_for(stale_a_minute_later)
    expect(role).to_be_in_viewport()
    release()
    expect(role).to_contain_text("leader")

    page.route("**/api/status?*", lambda route: route.abort())
    expect(role).to_have_text("no contact")


def test_what_people_wrote_stays_text_and_loses_its_secrets(show, views):
    async def history(*_):
        return past(1, requestedBy=HOSTILE, reason="with token=hunter2", extra="hunter2")

    stop = Freeze(0, NEVER, "<b>Leak of password: hunter2")
    views.append(company(stop=stop, change=lambda fleet: [*fleet, asking("asking", format_instant(time.time()))]))
    page = show("#workload=shop/deploy/asking", history)
    for part in ("#banners", "#why", "#about"):
        expect(page.locator(part)).to_contain_text("<b>Leak of <hidden>")
    expect(page.locator("#history")).to_contain_text(HOSTILE)
    assert "hunter2" not in page.content()
    page.goto(f"{page.url.partition('#')[0]}#workload={HOSTILE}")
    expect(page.locator("#title")).to_contain_text("planted")
    expect(page.locator("img, #planted")).to_have_count(0)
