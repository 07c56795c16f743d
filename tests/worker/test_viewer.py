"""The viewer in a real browser."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.hook_support import HOOK, Session
from tests.support import require

HOSTILE = "<script>window.hit=1</script><img src=x onerror=window.hit=1> [bold]"
VIEWS = ("feed", "search", "sessions", "rules", "why", "palace", "graph", "ledger", "health")

expect.set_options(timeout=30_000)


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
        yield page
    assert problems == []


def visit(page, view):
    page.goto(f"/#/{view}")
    page.reload()
    expect(page.locator("main h1")).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def test_the_token_leaves_the_address_and_every_view_has_an_empty_state(page):
    expect(page.get_by_text("Nothing has been said yet")).to_be_visible()
    assert "token" not in page.url
    page.set_viewport_size({"width": 360, "height": 700})
    for number, view in enumerate(VIEWS, 1):
        page.keyboard.press(str(number))
        expect(page.locator("main h1")).to_have_text(view.title())
        expect(page.locator(".empty")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.keyboard.press("Escape")


def test_a_hooks_events_arrive_live_and_a_restart_loses_none(page, served, tmp_path):
    expect(page.locator(".state")).to_have_text("live")
    session = Session(tmp_path)
    prompt = session.data("UserPromptSubmit", prompt="Why do the quinces drop early?")
    subprocess.run([*HOOK, "claude-code"], input=prompt, check=True, capture_output=True)
    expect(page.locator(".card", has_text="prompt")).to_contain_text("quinces drop early")
    session.tool("Edit", {"file_path": "/gone/orchard/water.py"})
    session.reply("Fixed the watering schedule for the young trees.")
    expect(page.locator(".card", has_text="bugfix")).to_contain_text("water.py")
    expect(page.locator("aside")).to_contain_text("Fixed the watering schedule")

    served.worker.stop()
    expect(page.locator(".state")).to_have_text("offline")
    served.save("Saved while the page was cut off")
    served.worker.start()
    expect(page.get_by_text("Saved while the page was cut off")).to_be_visible()
    expect(page.locator(".state")).to_have_text("live")


def test_the_feed_polls_where_the_stream_is_blocked(page, served):
    page.route("**/stream*", lambda route: route.abort())
    visit(page, "feed")
    expect(page.locator(".state")).to_have_text("polling")
    served.save("Medlars ripen late")
    expect(page.get_by_text("Medlars ripen late")).to_be_visible()


def test_a_hit_is_found_then_edited_forgotten_and_brought_back(page, served):
    served.save("Plums came first", wing="orchard")
    id = served.save("🍐🍐 The deploy window is 16:00", wing="orchard").id
    served.save("The deploy of the shed is done", wing="shed")
    visit(page, "search")
    page.get_by_label("Wing").select_option("orchard")
    page.get_by_role("searchbox").fill("deploy")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("mark")).to_have_text(["deploy"])
    page.locator(f"[data-id='{id}']").get_by_role("button", name="Timeline").click()
    expect(page.locator(".timeline")).to_contain_text("Plums came first")

    page.get_by_role("link", name=id[:8]).click()
    page.get_by_role("button", name="Pin").click()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Text").fill("The deploy window is 17:00")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".prose")).to_have_text("The deploy window is 17:00")
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("This drawer was forgotten")).to_be_visible()
    assert id not in [drawer.id for drawer in served.drawers()]

    visit(page, "ledger")
    page.locator("li", has_text="forget").get_by_role("button").click()
    expect(page.locator("dialog")).to_contain_text("Drawers that come back (1)")
    page.locator("dialog").get_by_role("button", name="Undo").click()
    expect(page.locator(".operations li").first).to_contain_text("undo")
    assert (served.drawer(id).text, served.drawer(id).pinned) == (
        "The deploy window is 17:00",
        True,
    )


def test_the_sliders_show_what_was_true_and_what_was_known(page, served):
    served.graph.add_triple("Maya", "leads", "auth", valid_to="2020-06-01")
    served.graph.add_triple("Kai", "leads", "auth", valid_from="2020-06-02")
    visit(page, "graph")
    holding = page.locator(".fact:not(.ended):has(.track)")
    expect(holding).to_have_text(["Kai leads auth"])

    page.get_by_label("True on").press("Home")
    expect(holding).to_have_text(["Maya leads auth"])
    expect(page.locator(".node")).to_have_count(3)
    page.get_by_label("As known at").press("Home")
    expect(page.locator(".node")).to_have_count(2)
    expect(page).to_have_url(re.compile(r"as_of=20\d\d-.*known_at=\d"))


def test_hostile_text_is_shown_as_written_in_every_view(page, served):
    name = "<img src=x onerror=hit=1>"
    id = served.save(f"We decided on {HOSTILE}", wing=name, room=name).id
    served.save("Another", wing="shed", room=name)
    served.pin(id)
    served.graph.add_triple(name, "is", "<b>bold</b>", wing=name)
    shown = {
        "feed": HOSTILE,
        "search?query=decided onerror": HOSTILE,
        f"drawer/{id}": HOSTILE,
        "palace": name,
        f"palace?wing={name}": HOSTILE,
        "graph": "<b>bold</b>",
        "ledger": name,
        f"health?wing={name}": name,
    }
    for view, text in shown.items():
        visit(page, view)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("[window.hit, document.querySelector('main :is(img, script)')]") == [
            None,
            None,
        ]
    page.goto("/#/palace")
    expect(page.locator(".plan path")).to_have_count(1)


def test_health_shows_a_problem_with_its_fix_until_it_is_mended(page, served):
    waiting = served.path / "spool/1.damaged"
    waiting.parent.mkdir(exist_ok=True)
    waiting.touch()
    visit(page, "health")
    expect(page.locator(".problem")).to_contain_text("1 spooled event cannot be read")
    expect(page.locator(".problem")).to_contain_text("delete them")
    waiting.unlink()
    expect(page.locator(".problem")).to_have_count(0)
