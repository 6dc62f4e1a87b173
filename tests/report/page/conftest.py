import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running on this thread, under which other modules' asyncio.run would fail.
@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"none of {', '.join(BROWSERS)} is on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it threw, broke its own policy, or sent anything but a GET to its origin."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    faults = []

    def visit(origin, fragment=""):
        def sent(request):
            if request.method != "GET" or not request.url.startswith(origin + "/"):
                faults.append(f"{request.method} {request.url}")

        page = context.new_page()
        page.on("request", sent)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.goto(f"{origin}/{fragment}")
        return page

    yield visit
    context.close()
    assert not faults
