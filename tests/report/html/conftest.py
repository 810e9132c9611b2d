import pytest
from playwright.sync_api import expect

from tests.support.browser import Reports, chromium, find_chromium
from tests.support.needs import unavailable

# Only a failing test waits this long. The default of 5 s would fail on a busy machine.
expect.set_options(timeout=60_000)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.browser)


# Playwright keeps an event loop running, which must not outlive these tests.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        unavailable("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for a module's tests, since a new one costs a process."""
    return browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


@pytest.fixture
def page(tab):
    """The tab as new. Any error that a page throws or logs, its policy's too, fails the test."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error.stack),
        "console": lambda message: errors.append(message.text),
    }
    tab.set_viewport_size({"width": 1300, "height": 800})
    tab.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    if tab.url.startswith("file:"):
        tab.evaluate("sessionStorage.clear()")
    assert errors == []


@pytest.fixture
def reports():
    return Reports()


@pytest.fixture
def show(page, reports, tmp_path):
    """Writes `reports` as a page, and opens the file at `address`."""

    def show(address="", folder="agentbench-report", **fields):
        path = reports.write(tmp_path / folder / "report.html", **fields)
        page.goto(f"{path.as_uri()}#{address}")
        page.locator("main .content").wait_for()
        return page

    return show
