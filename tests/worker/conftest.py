import shutil
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from palacelog import Palace
from tests.support import require
from tests.worker.support import workers

expect.set_options(timeout=30_000)


@pytest.fixture
def served(configure, monkeypatch):
    """The default palace, with its worker started on demand."""
    monkeypatch.delenv("PALACELOG_WORKER")
    notices = []
    with Palace(worker=True, notify=notices.append) as palace:
        palace.notices = notices
        yield palace
    for process in workers(palace):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture(scope="module")
def browser():
    program = require(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser, served):
    """Any script error, and any request to another address, fails the test."""
    address, problems = served.worker.viewer(), []
    home = address.partition("?")[0]
    with browser.new_context(base_url=home) as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("request", lambda sent: sent.url.startswith(home) or problems.append(sent.url))
        page.goto(address)
        expect(page.locator("main h1")).to_be_visible()
        yield page
    assert problems == []
