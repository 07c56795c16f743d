"""The viewer in a real browser."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.hook_support import HOOK, Session, transcript
from tests.support import write
from tests.worker.support import visit

HOSTILE = "<script>window.hit=1</script><img src=x onerror=window.hit=1> [bold]"
VIEWS = ("feed", "search", "sessions", "rules", "why", "palace", "graph", "ledger", "health")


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
    page.get_by_label("Project").select_option("orchard")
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


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def confirm_undo(page):
    page.locator("dialog").get_by_role("button", name="Undo").click()


def top_of(locator):
    return round(locator.bounding_box()["y"])


def chats(folder, sessions, turns=1):
    lines = [
        {"role": role, "text": f"{role} on quince number {turn}", "time": f"{start:%FT%TZ}"}
        for turn in range(turns)
        for role in ("user", "assistant")
        for start in [datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(minutes=turn)]
    ]
    files = {
        f"{id}.jsonl": "\n".join(json.dumps(line | {"session": id}) for line in lines)
        for id in sessions
    }
    return write(folder, files)


def test_the_history_shows_both_versions_and_what_changed(page, served):
    start = "The quinces by the north wall are picked before the first frost. " * 12
    id = served.save(f"{start}Store them in the cellar.").id
    served.edit(id, f"{start}Store them in the loft.")
    visit(page, f"drawer/{id}")
    expect(page.locator(".versions del")).to_have_text(["cellar"])
    expect(page.locator(".versions ins")).to_have_text(["loft"])
    page.get_by_text("This version in full").first.click()
    expect(page.get_by_text(f"{start}Store them in the cellar.")).to_be_visible()


def test_a_draft_outlasts_the_page_and_overwrites_no_other_edit(page, served):
    id = served.save("Prune in March").id
    visit(page, f"drawer/{id}")
    press(page, "Edit")
    draft = page.get_by_label("Text", exact=True)
    draft.fill("Prune in April")
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    expect(draft).to_have_value("Prune in April")
    draft.blur()
    page.keyboard.press("1")
    expect(page.locator("main h1")).to_have_text("Feed")
    page.go_back()
    expect(draft).to_have_value("Prune in April")
    page.reload()
    expect(draft).to_have_value("Prune in April")

    served.edit(id, "Prune in May")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    expect(page.locator(".editor .words")).to_have_text("Prune in May")
    assert (draft.input_value(), served.drawer(id).text) == ("Prune in April", "Prune in May")
    press(page, "Replace it with my draft")
    expect(draft).to_have_count(0)
    assert served.drawer(id).text == "Prune in April"

    press(page, "Edit")
    draft.fill("Prune in June")
    served.forget(id)
    press(page, "Save")
    expect(page.get_by_text("This drawer was forgotten")).to_be_visible()
    expect(draft).to_have_value("Prune in June")
    served.purge(id)
    page.reload()
    expect(page.get_by_text("Not found")).to_be_visible()
    assert "Prune" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_long_lists_are_counted_and_go_on_and_back_returns_to_the_place(page, served, tmp_path):
    served.mine(chats(tmp_path, ["orchard"], turns=120), "convos", "orchard", wait=True)
    cards = page.locator(".cards > [data-id]")
    for view, counts, index in [
        ("feed", ("50 of 120", "100 of 120"), 70),
        ("palace?wing=orchard", ("20 of 120", "40 of 120", "60 of 120"), 45),
        ("search?query=quince", ("20 of 100 or more", "40 of 100 or more"), 25),
    ]:
        visit(page, view)
        for count in counts:
            expect(page.locator(".more")).to_contain_text(count)
            if count != counts[-1]:
                press(page, "Show more")
        if is_search := view.startswith("search"):
            cards.nth(index).get_by_role("button", name="Timeline").click()
            expect(page.locator(".timeline")).to_be_visible()
        cards.nth(index).scroll_into_view_if_needed()
        id, top = cards.nth(index).get_attribute("data-id"), top_of(cards.nth(index))
        cards.nth(index).click(position={"x": 5, "y": 40})
        expect(page.locator("main h1")).to_have_text(f"Drawer {id[:8]}")
        page.go_back()
        expect(page.locator(".more")).to_contain_text(counts[-1])
        assert top_of(page.locator(f"[data-id='{id}']")) == pytest.approx(top, abs=1)
        expect(page.locator(".timeline")).to_have_count(int(is_search))
    for _ in range(4):
        press(page, "Show more")
    expect(page.get_by_text("120 hits, the best first")).to_be_visible()
    assert len(set(cards.evaluate_all("all => all.map(card => card.dataset.id)"))) == 120

    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("feed", "palace?wing=orchard"):
        visit(page, view)
        assert top_of(page.locator("aside")) < top_of(cards.first)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_every_fact_wing_and_tunnel_can_be_reached(page, served):
    for number in range(40):
        served.graph.add_triple("Maya", "planted", f"tree {number}")
        for wing in (number, (number + 1) % 40):
            served.save(f"Note {number} of {wing}", wing=f"plot{wing}", room=f"path{number}")
    visit(page, "graph?entity=Maya")
    expect(page.locator(".pages")).to_contain_text("1\u201336 of 40")
    first = page.locator(".fact:has(.track)").all_text_contents()
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pages")).to_contain_text("37\u201340 of 40")
    assert len({*first, *page.locator(".fact:has(.track)").all_text_contents()}) == 40

    visit(page, "palace")
    expect(page.locator(".caption")).to_contain_text(f"{page.locator('.wing').count()} of 40 wings")
    page.get_by_text("All 40 wings").click()
    expect(page.locator("details a:visible")).to_have_count(40)
    expect(page.locator(".more")).to_contain_text("30 of 40")
    press(page, "Show more")
    expect(page.locator(".tunnels > *")).to_have_count(40)


def test_a_toast_undoes_its_own_click_and_a_stale_preview_is_made_again(page, served):
    quince, medlar = (served.save(fruit).id for fruit in ("Quince", "Medlar"))

    def then_another(route):
        response = route.fetch()
        served.pin(medlar)
        route.fulfill(response=response)

    page.route("**/pin", then_another)
    visit(page, f"drawer/{quince}")
    press(page, "Pin")
    page.locator(".toast").get_by_role("button", name="Undo").click()
    confirm_undo(page)
    expect(page.locator(".toast")).to_contain_text("Undone")
    assert [served.drawer(id).pinned for id in (quince, medlar)] == [False, True]

    served.forget([quince, medlar])
    visit(page, f"drawer/{quince}")
    page.get_by_role("button", name="Bring it back").click()
    expect(page.locator("dialog")).to_contain_text("Drawers that come back (2)")
    served.undo()
    confirm_undo(page)
    expect(page.locator("dialog")).to_contain_text("The palace changed meanwhile")
    assert not re.search("`|[0-9a-f]{12}", page.locator("dialog").inner_text())


def test_a_drawer_that_is_gone_says_why_and_can_be_brought_back(page, served, tmp_path):
    id = served.save("Quince").id
    served.undo()
    visit(page, f"drawer/{id}")
    expect(page.get_by_text("An undo removed this drawer")).to_be_visible()
    page.get_by_role("button", name="Bring it back").click()
    confirm_undo(page)
    expect(page.get_by_role("button", name="Forget")).to_be_visible()

    page.route(f"**/api/drawers/{id}", lambda route: route.abort(), times=1)
    page.reload()
    expect(page.locator(".empty")).to_contain_text("The worker does not answer. palacelog ui")
    press(page, "Try again")
    expect(page.get_by_role("button", name="Forget")).to_be_visible()

    served.mine(write(tmp_path, {"pears.md": "Pears are picked in August, while they are hard."}))
    (old,) = served.recent(type="file")
    served.mine(write(tmp_path, {"pears.md": "Pears are picked in October, while they are hard."}))
    visit(page, f"drawer/{old.id}")
    expect(page.get_by_text("A newer version has replaced this drawer")).to_be_visible()
    page.get_by_role("link", name="Open the current version").click()
    expect(page.locator("article.card")).to_contain_text("October")


def test_the_graph_keeps_its_day_and_shows_what_has_just_ended(browser, served):
    served.graph.add_triple("Maya", "leads", "auth", valid_from="2026-01-15")
    served.graph.add_triple("Kai", "leads", "docs", "2026-07-10", "2026-07-10")
    served.graph.invalidate("Maya", "leads", "auth")
    address = served.worker.viewer()
    home = address.partition("?")[0]
    with browser.new_context(base_url=home, timezone_id="Europe/London") as context:
        page = context.new_page()
        page.goto(f"{address}#/graph")
        expect(page.locator(".fact.ended")).to_have_count(2)
        page.get_by_label("Date").fill("2026-07-10")
        for _ in range(2):
            expect(page.locator(".fact.ended")).to_have_count(0)
            expect(page.locator(".sliders")).to_contain_text("10 Jul 2026")
            expect(page).to_have_url(re.compile("as_of=2026-07-10$"))
            page.reload()
        page.get_by_label("Date").fill("1999-03-28")
        expect(page.locator(".sliders")).to_contain_text("28 Mar 1999")


def test_the_ledger_tells_what_each_operation_did_and_lists_it_once(page, served, tmp_path):
    served.mine(chats(tmp_path / "first", ["pears", "plums"]), "convos")  # It ends the first page.
    for number in range(27):
        served.save(f"Note {number}")
    files = {
        f"{wing}.jsonl": transcript(f"/gone/{wing}", wing, f"What is in the {wing}?", "Pears.")
        for wing in ("barn", "cellar", "shed")
    }
    served.mine(write(tmp_path / "chats", files), "convos")
    served.undo()
    visit(page, "ledger")
    undo, mine = (page.locator(".operations li").nth(index) for index in range(2))
    for wing in ("barn", "cellar", "shed"):
        expect(mine).to_contain_text(f"{wing} 1 drawer added")
        expect(undo).to_contain_text(f"{wing} 1 drawer removed")
    expect(undo).to_contain_text("takes back the mine of")
    expect(mine.locator(".fate")).to_have_text("undone")
    press(page, "Show more")
    listed = page.locator(".operations li").evaluate_all("all => all.map(row => row.dataset.id)")
    assert listed == [entry.operation for entry in served.log(None)]


def test_an_open_page_follows_the_clock_and_the_palace(page, served, tmp_path):
    served.save("Quince", wing="orchard")
    page.clock.install()
    visit(page, "feed")
    expect(page.locator(".card time")).to_have_text("just now")
    page.clock.fast_forward("05:00")
    expect(page.locator(".card time")).to_have_text("5 minutes ago")
    served.mine(write(tmp_path, {"pears.md": "Pears are picked while hard."}), wing="orchard")
    expect(page.get_by_label("Project")).to_contain_text("orchard (2)")

    visit(page, "health")
    served.pin(served.save("Medlars wait for the frost", wing="orchard").id)
    page.clock.fast_forward("00:05")
    expect(page.locator("main")).to_contain_text("Medlars wait for the frost")
    expect(page.get_by_label("Project")).to_contain_text("orchard (3)")

    visit(page, "ledger")
    served.save("Hammer", wing="shed")
    page.get_by_role("link", name="Ledger").click()
    expect(page.locator(".operations li").first).to_contain_text("shed")


def test_one_day_an_unknown_wing_and_a_link_without_the_token(page, browser, served, tmp_path):
    served.mine(chats(tmp_path, ["orchard"]), "convos", "orchard")
    day = datetime(2026, 3, 2, 9, tzinfo=UTC).astimezone().date()
    visit(page, f"search?query=quince&since={day}&before={day}")
    expect(page.get_by_text("1 hit, the best first")).to_be_visible()

    for view in ("feed?", "search?", "search?query=quince&", "palace?", "health?"):
        visit(page, f"{view}wing=orchad")
        expect(page.get_by_text("There is no wing 'orchad'. Did you mean")).to_be_visible()
    visit(page, "feed?wing=zzz")
    expect(page.locator(".notice code")).to_have_text("palacelog list-wings")

    page.goto("/?token=outdated#/ledger")
    expect(page.locator("main h1")).to_have_text("Ledger")
    with browser.new_context() as context:
        stranger = context.new_page()
        assert stranger.goto(page.url).status == 401
        expect(stranger.get_by_role("heading")).to_have_text("This palace is locked")
        expect(stranger.locator("main")).to_have_css("max-width", "480px")


def test_marked_words_keep_their_contrast_in_both_themes(page, served, tmp_path):
    session = Session(tmp_path)
    session.prompt("Why do the quinces drop early?")
    session.tool("Edit", {"file_path": "/gone/orchard/quinces.py"})
    session.reply("Fixed the watering schedule for the young quinces.")
    id = served.save("Quinces are stored in the cellar").id
    served.edit(id, "Quinces are stored in the loft")

    def luminance(colour):
        channels = [int(value) / 255 for value in re.findall(r"\d+", colour)]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))

    colours = "all => all.map(e => getComputedStyle(e)).map(s => [s.color, s.backgroundColor])"
    views = {"search?query=quinces&type=observation": ".muted mark", f"drawer/{id}": "ins"}
    for view, marks in views.items():
        visit(page, view)
        expect(page.locator(marks).first).to_be_visible()
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            for pair in page.locator("mark, ins, del").evaluate_all(colours):
                darker, lighter = sorted(map(luminance, pair))
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5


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
