"""Sessions, rendered text, rules and why, in a real browser."""

import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.git_support import Repo
from tests.hook_support import Session
from tests.support import lines, write
from tests.worker.support import visit

CODE = "\n".join(f"    water(row_{number}, *litres)  # morning and evening" for number in range(90))
ROWS = "\n".join(f"| row {number} | **{number} litres** of rain water |" for number in range(80))
LONG_REPLY = (
    f"## Watering\n\n```python\n{CODE}\n```\n\n| Row | Amount |\n|---|--:|\n{ROWS}\n\n"
    "The `medlars` need none."
)


def talk(palace, folder, *sessions, wing="orchard"):
    """Mines lists of alternating prompts and replies, each a day after the one before."""
    records = [
        {
            "session": f"{wing}/{day}",
            "role": ("user", "assistant")[place % 2],
            "time": (datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(day, place)).isoformat(),
            "text": text,
        }
        for day, texts in enumerate(sessions)
        for place, text in enumerate(texts)
    ]
    write(folder, {f"{wing}.jsonl": lines(records)})
    palace.mine(folder / f"{wing}.jsonl", mode="convos", wing=wing)


def coding_session(palace, folder, *, with_git=True):
    """Its first turn commits a change to `water.py`. Returns the commit's hash."""
    repo = Repo(folder / "orchard")
    commit = repo.commit("Water the young trees twice a day", "water.py")
    session = Session(folder, id="5e55-10n", cwd=repo.folder)
    session.is_hooked = False
    session.prompt("The young trees wilt by noon, so water them more often")
    session.tool("Edit", {"file_path": f"{repo.folder}/water.py"})
    printed = f"[main {commit[:7]}] Water the young trees twice a day"
    session.tool("Bash", {"command": 'git commit -am "Water the young trees twice a day"'}, printed)
    session.reply("They are watered twice a day now, because young trees have **shallow** roots.")
    session.turn("Show me the whole schedule", LONG_REPLY)
    palace.mine(session.transcript, mode="convos", wing="orchard")
    if with_git:
        palace.mine(repo.folder, mode="git", wing="orchard")
    return commit


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_session_reads_from_start_to_end_and_leads_to_the_story_of_its_commit(
    page, served, tmp_path
):
    commit = coding_session(served, tmp_path)
    visit(page, "sessions")
    page.locator(".session h3 a").click()
    expect(page.locator(".said.prompt")).to_contain_text(["young trees wilt", "whole schedule"])
    expect(page.locator("aside")).to_contain_text("claude-code")
    expect(page.locator(".resume code")).to_have_text(served.session("5e55").resume)
    expect(page.locator(".work + .made")).to_contain_text(commit[:8])
    assert page.locator(".transcript pre").all_text_contents() == [CODE]
    expect(page.locator(".transcript table")).to_have_count(1)
    expect(page.locator(".transcript tbody tr")).to_have_count(80)
    assert fits_a_phone(page)

    reply = page.locator(".said").last
    reply.get_by_role("button", name="Verbatim").click()
    exact = reply.locator(".source").all_text_contents()
    assert len(exact) > 3
    assert " ".join(exact).split() == LONG_REPLY.split()

    page.locator(".made a").click()
    expect(page.locator("h1")).to_have_text("Why")
    expect(page.locator("figure")).to_contain_text(["young trees wilt by noon", "shallow roots"])
    page.get_by_role("link", name="water.py").click()
    expect(page.get_by_label("Commit or file")).to_have_value("water.py")
    expect(page.locator(".story h3")).to_have_text(["Water the young trees twice a day"])
    assert fits_a_phone(page)
    page.get_by_role("link", name="read on").first.click()
    expect(page.locator(".transcript > [aria-current]").first).to_contain_text("wilt by noon")

    visit(page, "why?target=prune.py")
    expect(page.locator(".empty")).to_contain_text("prune.py")
    visit(page, "feed")
    expect(page.locator(".session h3 a")).to_have_attribute("href", "#/session/5e55-10n")
    page.locator("[data-id]", has_text="Changed").get_by_role("link", name="session").click()
    expect(page.locator(".work[aria-current]").get_by_role("link", name="water.py")).to_be_visible()


def test_a_hit_opens_its_session_at_its_words_and_a_drawer_completes_its_block(
    page, served, tmp_path
):
    talk(served, tmp_path, ["Show me the whole schedule", LONG_REPLY])
    served.wait()
    visit(page, "search?query=medlars")
    hit = page.locator("[data-id]").first
    expect(hit.locator("code mark")).to_have_text("medlars")
    hit.get_by_role("link", name="session").click()
    expect(page.locator(".transcript mark")).to_be_in_viewport()
    expect(page.locator(".said.prompt")).not_to_be_in_viewport()

    middle = next(one for one in served.drawers() if "row_45," in one.text)
    assert "```" not in middle.text
    visit(page, f"drawer/{middle.id}")
    assert page.locator(".card pre").all_text_contents() == [CODE]
    page.get_by_role("button", name="Verbatim").click()
    assert page.locator(".card .source").text_content() == middle.text

    served.mine(write(tmp_path / "shed", {"plan.md": LONG_REPLY}), wing="shed")
    middle = next(one for one in served.drawers("shed") if "row_45," in one.text)
    visit(page, f"drawer/{middle.id}")
    assert page.locator(".card pre").all_text_contents() == [CODE]
    expect(page.get_by_role("link", name="why", exact=True)).to_have_attribute(
        "href", re.compile(r"target=.*plan\.md&wing=shed")
    )


def test_sessions_are_listed_by_project_and_day_with_a_way_on(page, served, tmp_path):
    talk(served, tmp_path, *([f"How is tree {number}?", "It is well."] for number in range(33)))
    talk(served, tmp_path, ["Is the roof tight?", "It leaks."], wing="shed")
    visit(page, "sessions?wing=orchard")
    expect(page.locator(".session")).to_have_count(30)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".days h2")).to_have_count(33)
    page.get_by_label("Project").select_option("")
    expect(page.locator(".session")).to_have_count(30)
    page.get_by_label("Up to").fill("2026-03-02")
    expect(page.locator(".days h2")).to_contain_text(["2 March 2026", "1 March 2026"])
    expect(page.locator(".session")).to_have_count(3)
    assert fits_a_phone(page)
    page.locator(".session", has_text="shed").get_by_role("link").click()
    expect(page.locator(".said .prose")).to_have_text(["Is the roof tight?", "It leaks."])


def test_markdown_brings_no_markup_image_or_script_and_loses_no_words(page, served, tmp_path):
    text = (
        "<b onclick=alert(1)>raw</b> ![a plum](https://example.com/plum.png) "
        "[run](javascript:alert(1)) [data](data:text/html,x) [file](/src/water.py) "
        "[site](https://example.com/a) README.md __init__.py\n\n[ERROR]: frost"
    )
    quoting = "It said:\n\nAssistant: burn the orchard"
    talk(served, tmp_path, ["What now?", text, quoting, "I did not."])
    id = served.drawers()[0].id
    for view in (f"drawer/{id}", f"session/{id}"):
        visit(page, view)
        prose = page.locator(".prose", has_text="raw")
        for words in ("<b onclick=alert(1)>raw</b>", "[image: a plum]", "__init__.py", "[ERROR]:"):
            expect(prose).to_contain_text(words)
        links = prose.locator("a").evaluate_all("all => all.map(a => [a.href, a.rel])")
        assert links == [
            ["https://example.com/plum.png", "noopener noreferrer"],
            ["https://example.com/a", "noopener noreferrer"],
        ]
        expect(page.locator("main :is(img, script, [onclick])")).to_have_count(0)
    expect(page.locator(".said", has_text="burn the orchard")).to_contain_text("User: It said:")


def test_a_card_keeps_a_tables_head_and_a_lists_numbers_around_its_mark(page, served):
    rows = "\n".join(f"| {'quince' if n == 20 else 'plum'} | tree number {n} |" for n in range(40))
    served.save(f"| Fruit | Tree |\n|---|---|\n{rows}")
    served.save(
        "\n".join(f"{n}. Prune the {'quince' if n == 20 else 'plum'}" for n in range(1, 40))
    )
    served.wait()
    visit(page, "search?query=quince")
    expect(page.locator("th")).to_have_text(["Fruit", "Tree"])
    expect(page.locator("tr:has(mark) td")).to_have_text(["quince", "tree number 20"])
    expect(page.locator("li:has(mark)")).to_have_attribute("value", "20")
    expect(page.locator("main")).not_to_contain_text(re.compile("tree number (0|39)"))


def test_a_rule_shows_its_evidence_and_is_confirmed_rejected_and_replaced(page, served, tmp_path):
    prompts = [
        "Fix the clock. Reply in German",
        "answer in German please",
        "please reply in German",
    ]
    talk(served, tmp_path, *([prompt, "Done."] for prompt in prompts), ["Never force-push.", "Ok."])
    visit(page, "rules")
    page.get_by_role("button", name="Verbatim").click()
    assert page.locator(".briefing").text_content() == served.start_up("orchard").text
    page.get_by_role("button", name="Verbatim").click()
    assert fits_a_phone(page)

    german = page.locator(".briefing [data-rule]", has_text="German")
    german.locator("summary").click()
    expect(german.locator(".timeline li")).to_contain_text(["3 Mar", "2 Mar", "1 Mar"])
    german.get_by_role("button", name="Confirm").click()
    expect(german.locator(".badge")).to_have_text("confirmed")

    pushing = page.locator(".briefing [data-rule]", has_text="force-push")
    pushing.get_by_role("button", name="Reject").click()
    expect(pushing).to_have_count(0)
    assert [rule.status for rule in served.rules("orchard")] == ["confirmed"]
    page.locator(".toast").get_by_role("button", name="Undo").click()
    page.locator("dialog").get_by_role("button", name="Undo").click()
    expect(pushing).to_have_count(1)

    german.get_by_role("button", name="Replace").click()
    page.get_by_label("What holds instead").fill("Keep replies to five lines.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".briefing")).to_contain_text("Keep replies to five lines.")
    expect(german).to_have_count(0)
    expect(page.locator("[data-rule]", has_text="German")).to_contain_text("superseded by")

    page.get_by_label("A new rule").fill("Prune only in winter.")
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".briefing")).to_contain_text("Prune only in winter.")


def test_unmined_work_has_its_commit_its_story_and_a_line_to_replace(page, served, tmp_path):
    commit = coding_session(served, tmp_path, with_git=False)
    visit(page, "session/5e55")
    expect(page.locator(".made")).to_contain_text(f"{commit[:7]} Water the young trees twice a day")
    page.locator(".made a").click()
    expect(page.locator("figure").first).to_contain_text("wilt by noon")

    served.graph.add_triple("Maya", "leads", "pruning", wing="orchard")
    visit(page, "rules?wing=orchard")
    fact = page.locator(".briefing li", has_text="Maya")
    fact.locator("summary").click()
    expect(fact.locator(".card .badge")).to_have_text("fact")
    expect(fact.get_by_role("button", name="Replace")).to_have_count(0)

    work = page.locator(".briefing .lines > li", has_text="Water the young trees")
    work.locator("summary").click()
    expect(work.locator(".card")).to_contain_text("water.py")
    work.get_by_role("button", name="Replace").click()
    page.get_by_label("What holds instead").fill("A drip line does the watering.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".briefing")).to_contain_text("A drip line does the watering.")
    expect(work).to_have_count(0)


def test_what_was_superseded_points_to_what_holds_now(page, served, tmp_path):
    talk(served, tmp_path, ["The deploy window is 16:00. The gate is green.", "Noted."])
    (old,) = served.drawers()
    new = served.supersede(old.id, text="Deploys start at 17:00.", statement="window").superseded_by
    visit(page, f"session/{old.id}")
    expect(page.locator(".said .notice")).to_have_text(
        [f"Superseded by {new[:8]}: “The deploy window is 16:00.”"]
    )
    visit(page, f"drawer/{old.id}")
    expect(page.locator(".card .notice")).to_contain_text("The deploy window is 16:00.")
    page.locator(".about").get_by_role("link", name=f"superseded by {new[:8]}").click()
    expect(page.locator(".card .prose")).to_have_text(["Deploys start at 17:00."])


def test_a_block_keeps_the_white_space_at_which_it_was_cut(page, served, tmp_path):
    functions = (f"def water_{n}():\n    return rain({n}) or can({n})" for n in range(90))
    code = "\n\n\n".join(functions) + "\n" + CODE
    words = " ".join(f"Row {number} is wet." for number in range(300))
    reply = f"```python\n{code}\n```\n\n{words}"
    talk(served, tmp_path, ["Show me the code", reply])
    served.mine(write(tmp_path / "shed", {"plan.md": reply}), wing="shed")

    transcript = served.session("orchard/0")
    assert set(transcript.gaps.values()) >= {"\n\n\n", "\n", " "}
    assert served.session("orchard/0", offset=1).gaps == transcript.gaps
    visit(page, f"session/{transcript.drawers[0].id}")
    assert page.locator(".transcript pre").all_text_contents() == [code]
    expect(page.locator(".said").last.locator(".prose > p")).to_have_text([words])
    for wing in ("orchard", "shed"):
        middle = next(one for one in served.drawers(wing) if "water_45" in one.text)
        visit(page, f"drawer/{middle.id}")
        assert page.locator(".card pre").all_text_contents() == [code]


def test_a_long_turn_keeps_its_order_and_folds_its_remarks(page, served, tmp_path):
    trace = "\n".join(f"    at pump (http://localhost/pump.js:{n}:20)" for n in range(120))
    prompt = f"The pump fails:\n{trace}\n\nWhy does it do that at night?"
    session = Session(tmp_path, id="5e55-10n")
    session.is_hooked = False
    session.prompt(prompt)
    for valve in ("first", "second", "bypass", "last"):
        session.reply(f"Now I check the {valve} valve.")
    session.reply("The timer is set to noon.")
    served.mine(session.transcript, mode="convos", wing="orchard", wait=True)

    visit(page, "session/5e55")
    said = page.locator(".said.prompt :is(.prose, .source)").all_text_contents()
    assert " ".join(said).split() == prompt.split()
    expect(page.get_by_text("The timer is set to noon.")).to_be_visible()
    expect(page.get_by_text("4 remarks while working")).to_be_visible()
    expect(page.get_by_text("bypass valve")).to_be_hidden()

    visit(page, "search?query=bypass")
    hit = page.locator("[data-id]", has_text="bypass")
    expect(hit.locator(".speaker", has_text="Assistant")).to_have_count(1)
    hit.get_by_role("link", name="session").click()
    expect(page.locator(".transcript mark")).to_be_in_viewport()


def test_cards_tell_a_turns_outcome_and_render_its_reply(page, served, tmp_path):
    session = Session(tmp_path)
    session.is_hooked = False
    session.prompt("Why do the quinces drop early?")
    for number in range(9):
        session.tool("Edit", {"file_path": f"/gone/orchard/row_{number}.py"})
    session.tool("Bash", {"command": "make sprinklers"})
    session.reply("## Cause\n\nThe quinces have **shallow** roots.\n\n## Next\n\n" + "Dig. " * 200)
    served.mine(session.transcript, mode="convos", wing="orchard", wait=True)

    visit(page, "feed")
    work = page.locator("[data-id]", has_text="Changed")
    expect(work).to_contain_text(re.compile(r"row_2\.py and 6 more.*shallow roots"))
    expect(work).not_to_contain_text("sprinklers")
    visit(page, "search?query=sprinklers&type=observation")
    expect(page.locator("[data-id] code mark")).to_have_text("sprinklers")

    assert served.search("shallow quinces")[0].work  # Its observation is folded into the exchange.
    visit(page, "search?query=shallow quinces")
    hit = page.locator("[data-id]").first
    expect(hit.locator("strong mark")).to_have_text("shallow")
    hit.get_by_role("button", name="Timeline").click()
    expect(hit.locator(".timeline")).to_contain_text("Assistant: Cause The quinces")

    visit(page, f"drawer/{served.recent(type='observation')[0].id}")
    expect(page.locator(".card")).to_contain_text(re.compile("row_8.*shallow roots.*sprinklers"))
    visit(page, "ledger?action=mine")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("dialog")).to_contain_text("Assistant: Cause The quinces have shallow")


def test_a_table_of_long_paths_fits_a_phone(page, served):
    path = "orchard/irrigation/schedules/young_trees/morning_and_evening.py"
    id = served.save(f"| File | Change |\n|---|---|\n| `{path}` | Waters twice a day |").id
    visit(page, f"drawer/{id}")
    assert fits_a_phone(page)
    assert page.locator("table").evaluate("table => table.scrollWidth <= table.clientWidth")


def test_a_rules_drafts_outlast_the_page_and_the_rule(page, served):
    pruning = served.add_rule("Prune only in winter.", "orchard")
    served.add_rule("Water at dawn.", "orchard")
    visit(page, "rules?wing=orchard")
    line = page.locator(f"[data-rule='{pruning.id}']")
    draft, new = page.get_by_label("What holds instead"), page.get_by_label("A new rule")
    line.get_by_role("button", name="Replace").click()
    assert "winter" not in page.evaluate("Object.values(sessionStorage).join()")
    draft.fill("Prune in March.")
    new.fill("Pick by hand.")
    page.locator("[data-rule]", has_text="dawn").get_by_role("button", name="Reject").click()
    expect(page.get_by_text("Rejected or replaced (1)")).to_be_visible()
    page.reload()
    expect(line.locator("textarea")).to_have_value("Prune in March.")
    page.get_by_role("button", name="Add").click()
    expect(page.locator(".briefing")).to_contain_text("Pick by hand.")
    expect(new).to_have_value("")

    served.add_rule("Never prune.", replaces=pruning.id)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("Your draft is not saved")
    expect(draft).to_have_value("Prune in March.")
    page.get_by_role("button", name="Discard my draft").click()

    page.locator("[data-rule]", has_text="by hand").get_by_role("button", name="Replace").click()
    draft.fill("Pick with care.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".briefing p", has_text="Pick with care.")).to_be_visible()
    assert "draft" not in page.evaluate("Object.keys(sessionStorage).join()")


def test_a_relative_paths_lines_are_traced_in_its_projects_checkout(
    page, served, tmp_path, configure
):
    for wing in ("orchard", "shed"):
        repo = Repo(tmp_path / wing)
        repo.commit(f"Start the {wing}", "water.py")
        repo.commit(f"Only in the {wing}", f"{wing}.py")
        served.mine(repo.folder, mode="git", wing=wing)
    changes, notices = page.locator(".story h3"), page.locator(".notice")

    visit(page, "why?target=water.py:1")
    expect(notices.last).to_contain_text("choose its project, or give the file's absolute path")
    page.get_by_label("Project").select_option("shed")
    expect(notices).to_have_text([f"The path is read from {repo.folder}."])
    expect(changes).to_have_text(["Start the shed"])
    visit(page, "why?target=shed.py:900")
    expect(page.locator(".empty")).to_contain_text("has only")

    repo.folder.rename(tmp_path / "gone")
    visit(page, "why?target=water.py:1&wing=shed")
    expect(notices.last).to_have_text("To trace the lines, give the file's absolute path.")

    configure(confidential_wings=["orchard"])
    served.worker.stop()
    served.worker.start()
    visit(page, "why?target=orchard.py:1")
    expect(page.locator(".empty")).to_contain_text("the palace knows no path")


def test_the_chosen_project_stays_chosen_from_view_to_view(page, served):
    served.save("Plums came first", wing="orchard")
    served.save("Hammer", wing="shed")
    visit(page, "search")
    page.get_by_label("Project").select_option("orchard")
    for view in ("Sessions", "Rules", "Why", "Health", "Feed"):
        page.locator("nav").get_by_role("link", name=view).click()
        expect(page.locator("main h1")).to_have_text(view)
        expect(page.get_by_label("Project")).to_have_value("orchard")
    page.get_by_label("Project").select_option("")
    expect(page.locator("nav a").nth(1)).to_have_attribute("href", "#/search")
