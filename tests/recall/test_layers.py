import re

import pytest

from palacelog import UsageError
from palacelog.text.labels import count_tokens
from tests.support import lines, prose, repository, texts, write

DECISION = "We decided to use Postgres for orders because it has transactions."
PREFERENCE = "I prefer small pull requests with one purpose."


def statements(context):
    return re.findall(r"^- (.*) \[([0-9a-f]{8,})\]$", context.text, re.M)


@pytest.fixture
def chat(tmp_path):
    said = [
        ("user", f"Can you look at the schema? {DECISION} {PREFERENCE}"),
        ("assistant", "Let me check.\n\n```sql\n-- We decided to use this table.\nSELECT 1;\n```"),
    ]
    return write(tmp_path, {"a.jsonl": lines({"role": r, "text": text} for r, text in said)})


def test_a_wake_up_has_the_identity_then_pins_rules_triples_and_statements(palace, chat):
    palace.mine(chat, mode="convos", wing="shop")
    palace.graph.add_triple("Maya", "leads", "shop")
    palace.pin(palace.save("The staging host is pear-2.", wing="shop").id)
    palace.set_identity("I am Atlas.")

    context = palace.wake_up("shop")

    said = statements(context)
    assert context.text.startswith("I am Atlas.\n")
    first = ["The staging host is pear-2.", DECISION, "Maya leads shop.", PREFERENCE]
    assert [text for text, _ in said] == first
    assert all(text.rstrip(".") in palace.drawer(id).text for text, id in said)


@pytest.mark.parametrize("budget", [1, 20, 60, 170, 400])
@pytest.mark.parametrize("aaak", [False, True])
def test_a_wake_up_keeps_its_budget_with_whole_statements(palace, budget, aaak):
    palace.set_identity("I am Atlas, and I help. " * 40)
    notes = [f"We decided to use {prose(n, 4)}" for n in range(25)]
    for n, note in enumerate(notes):
        palace.save(note, wing=f"wing{n % 3}")
        palace.graph.add_triple(f"Person {n}", "likes", prose(n, 1))

    context = palace.wake_up(budget=budget, aaak=aaak)

    assert context.tokens == count_tokens(context.text) <= budget
    if budget >= 170 and not aaak:
        said = {text for text, _ in statements(context)}
        assert said & set(notes)
        assert said - set(notes)
        assert context.text.partition("\n")[0].endswith("I help.")


def test_what_is_invalidated_forgotten_or_unpinned_leaves_at_once(palace):
    decision = palace.save(DECISION)
    long = palace.save("word " * 70 + "end")
    palace.pin(long.id)
    palace.graph.add_triple("Maya", "assigned_to", "auth")
    assert len(statements(palace.wake_up(budget=400))) == 3

    palace.graph.invalidate("Maya", "assigned_to", "auth")
    palace.forget(decision.id)
    palace.unpin(long.id)

    assert palace.wake_up(budget=400).text == ""


def test_of_two_conflicting_notes_a_wake_up_has_the_later(palace):
    for hour in (14, 16):
        palace.save(f"The deploy window is {hour}:00 on weekdays.", hall="facts")
    assert [text for text, _ in statements(palace.wake_up())] == [
        "The deploy window is 16:00 on weekdays."
    ]


def test_a_wake_up_for_one_wing_has_no_other_and_a_new_wing_gets_the_identity(palace):
    palace.set_identity("I am Atlas.")
    palace.save(DECISION, wing="shop")
    palace.save(PREFERENCE, wing="kai")
    assert PREFERENCE not in palace.wake_up("shop").text
    assert "kai:\n" in palace.wake_up().text
    assert palace.wake_up("new").text == "I am Atlas."
    with pytest.raises(UsageError, match="budget"):
        palace.wake_up(budget=0)


def test_a_wake_up_from_real_transcripts_of_single_tasks_says_nothing(palace, data):
    for host in ("claude-code", "codex"):
        palace.mine(data / "chats" / host, mode="convos")
    assert palace.drawers()
    assert palace.wake_up().text == ""


def test_drawers_get_a_hall_unless_nothing_speaks_for_one(palace):
    halls = {DECISION: "hall_facts", PREFERENCE: "hall_preferences", "Crates are blue.": None}
    assert {text: palace.drawer(palace.save(text).id).hall for text in halls} == halls
    assert palace.drawer(palace.save(DECISION, hall="advice").id).hall == "hall_advice"


def test_extracted_quotes_are_verbatim_cite_their_drawer_and_share_its_fate(palace, chat):
    palace.mine(chat, mode="convos")
    (exchange,) = palace.drawers()

    palace.mine(chat, mode="convos", extract="general")

    quotes = {one.text: one for one in palace.drawers() if one.kind == "quote"}
    assert {text: (one.label, one.hall, one.cites) for text, one in quotes.items()} == {
        DECISION: ("decision", "hall_facts", exchange.id),
        PREFERENCE: ("preference", "hall_preferences", exchange.id),
    }
    assert palace.mine(chat, mode="convos").events == 0
    assert [rule.quote for rule in palace.rules(exchange.wing)] == [DECISION]
    palace.forget(quotes[DECISION].id)
    assert [text for text, _ in statements(palace.wake_up())] == [PREFERENCE]
    assert palace.rules(exchange.wing) == []
    closets = str(palace.closet(exchange.wing))
    assert PREFERENCE in closets
    assert DECISION not in closets
    palace.forget(exchange.id)
    assert palace.drawers() == []


def test_recall_gives_one_room_within_its_budget_pins_first(palace):
    for n in range(30):
        palace.save(f"Note {prose(n, 8)}", wing="shop", room="orders")
    pinned = palace.pin(palace.drawers()[7].id)
    palace.save("Elsewhere.", wing="shop", room="other")

    context = palace.recall("shop", "orders", budget=120)

    assert context.ids[0] == pinned[0].short_id
    assert 60 < context.tokens <= 120
    assert len(context.ids) + context.omitted == 30
    assert all(palace.drawer(id).text in context.text for id in context.ids)


def test_compressing_is_a_view_and_changes_nothing(palace):
    saved = palace.save(DECISION, wing="shop")
    events = palace.status().events
    found = palace.compress("shop")
    assert saved.id[:8] in found.text
    assert "Postgres" in found.text
    assert palace.status().events == events
    assert texts(palace.search("postgres")) == [DECISION]


def test_search_shows_current_facts_about_the_entities_that_it_names(cli, palace):
    palace.graph.add_triple("Maya", "assigned_to", "billing")
    palace.graph.add_triple("Maya", "assigned_to", "auth", valid_to="2020-01-01")
    assert [fact.object for fact in palace.search("what is maya doing").facts] == ["billing"]
    assert cli("search", "maya").out == "Fact: Maya assigned_to billing\n"


def test_a_replaced_statement_leaves_and_the_rest_of_its_exchange_stays(palace, chat):
    palace.mine(chat, mode="convos", wing="shop")
    (exchange,) = palace.drawers()

    palace.supersede(exchange.id, text="Orders are kept in plain files.")

    told = [text for text, _ in statements(palace.wake_up("shop"))]
    assert told == ["Orders are kept in plain files.", PREFERENCE]
    assert "Postgres" not in palace.recall("shop").text + palace.compress("shop").text
    assert "Postgres" not in repr(palace.closet("shop").sentences)


def test_a_saved_correction_leads_and_even_a_pin_gives_way_to_it(palace):
    palace.pin(palace.save("The deploy window is 16:00.", wing="shop").id)
    palace.save("Correction: the deploy window is 17:30.", wing="shop")
    for n in range(20):
        palace.save(f"We decided to use {prose(n, 4)}", wing="shop")

    context = palace.wake_up("shop")

    assert statements(context)[0][0] == "Correction: the deploy window is 17:30."
    assert "16:00" not in context.text


def test_a_coding_session_gives_its_rules_and_no_order_for_the_moment(palace, session):
    session.turn("Let's go with option B for the parser.", "Done.")
    session.turn("From now on always run the linter before you push.", "Will do.")
    ((line, _),) = statements(palace.wake_up())
    assert "linter" in line


def test_a_rejected_rule_does_not_come_back_as_a_statement(palace, chat):
    palace.mine(chat, mode="convos", wing="shop")
    (rule,) = (rule for rule in palace.rules("shop") if "Postgres" in rule.text)
    palace.reject_rule(rule.id)
    assert [text for text, _ in statements(palace.wake_up("shop"))] == [PREFERENCE]


def test_a_wake_up_follows_a_known_folder_and_has_no_trivia(palace, cli, tmp_path, monkeypatch):
    root = repository(tmp_path / "shop", {"main.py": "x = 1\n", "requirements.txt": "flask\n"})
    palace.mine(root)
    palace.save(PREFERENCE, wing="kiln")
    assert palace.wake_up("shop").text == ""
    palace.save(DECISION, wing="shop")

    def told(folder, *options):
        monkeypatch.chdir(folder)
        return [said for said in (DECISION, PREFERENCE) if said in cli("wake-up", *options).out]

    assert told(root) == [DECISION]
    assert told(root, "--all") == told(tmp_path) == [DECISION, PREFERENCE]


def test_a_pinned_plan_is_told_by_its_heading(palace, day):
    steps = "\n".join(f"- `step_{number}.py`" for number in range(40))
    plan = f"Implement the following plan:\n\n# Plan: Add a pyrometer driver\n\n{steps}"
    day().turn(plan, None).mine()
    palace.pin(palace.drawers()[0].id)
    assert "Add a pyrometer driver" in palace.wake_up("kiln").text
