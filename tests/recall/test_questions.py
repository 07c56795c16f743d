"""Questions about past work: periods, open steps, rules, outcomes, retellings and weak matches."""

import unicodedata
from datetime import UTC, datetime
from itertools import count

import pytest

from palacelog import Palace
from palacelog.recall.intents import asks_why
from palacelog.recall.query import parse
from tests.git_support import Repo
from tests.support import lines, texts, write

NOW = datetime(2026, 3, 20, tzinfo=UTC)
ERROR = "KilnError: thermocouple 7 is unreachable"
STEP = "Migrate the glaze recipes to the new schema"


@pytest.mark.parametrize(
    ("query", "intent", "topic"),
    [
        ("What was I working on on 2026-03-02?", "period", ()),
        ("what happened last week", "period", ()),
        ("Which glaze did we drop on March 2?", "period", ("glaze", "drop")),
        ("What did we do on Monday, March 2?", "period", ()),
        ("What is still open?", "open", ()),
        ("what's left", "open", ()),
        ("any follow-ups on the exporter?", "open", ("exporter",)),
        ("How do we name branches?", "rule", ("name", "branches")),
        ("what are our conventions", "rule", ()),
        ("How did we name branches?", None, ("name", "branches")),
        ("what is open source", None, ("open", "source")),
        ("TODO", None, ("todo",)),
    ],
)
def test_a_question_has_an_intent_and_a_topic(query, intent, topic):
    parsed = parse(query, NOW)
    assert (parsed.intent, parsed.topic) == (intent, topic)


@pytest.fixture
def week(day):
    """A session on each of 1, 2 and 3 March."""
    return [
        day().turn("Upgrade the glaze library", "The glaze library is at 2.0.", "a.py").mine(),
        day()
        .turn("Export the firing log", "The log is exported.", "log.py")
        .turn("Upgrade the clay library", "The clay library is at 3.1.", "b.py")
        .mine(),
        day().turn("Upgrade the kiln library", "We are working on it.", "c.py").mine(),
    ]


@pytest.mark.parametrize("when", ["on 2026-03-02", "on March 2", "18 days ago"])
def test_a_question_that_is_mostly_a_date_gets_that_days_work(palace, week, when):
    hits = palace.search(f"What was I working on {when}?", now=NOW)
    assert {hit.session for hit in hits} == {week[1].id}
    assert ("firing log" in hits[0].text, "clay" in hits[1].text, hits.weak) == (True, True, False)


def test_a_period_shows_each_of_its_sessions_before_more_of_one(palace, week):
    hits = palace.search("what did we do in March", limit=3, now=NOW)
    assert sorted(hit.session for hit in hits) == [session.id for session in week]


def test_a_period_obeys_the_filters(palace, week):
    asked = "what did we do in March"
    assert {h.kind for h in palace.search(asked, type="observation", now=NOW)} == {"observation"}
    assert {h.session for h in palace.search(asked, before="2026-03-02", now=NOW)} == {week[0].id}


def test_a_day_without_work_is_a_weak_match(palace, week):
    assert palace.search("What was I working on on 2026-02-11?", now=NOW).weak


def test_a_date_beside_a_topic_picks_among_its_matches(palace, week):
    for number, session in enumerate(week, 1):
        hits = palace.search(f"Which library did we upgrade on March {number}?", now=NOW)
        assert hits[0].session == session.id


def test_a_date_beside_other_words_than_that_days_still_gets_its_work(palace, week):
    hits = palace.search("Which library did we upgrade on March 2?", now=NOW)
    assert any("firing log" in hit.text for hit in hits)
    hits = palace.search("Which spreadsheet did we dump on 2 March?", now=NOW)
    assert (hits[0].session, hits.weak) == (week[1].id, True)


def test_a_bare_date_finds_the_text_that_has_it_first(palace, week):
    note = palace.save("The lease ends on 2026-03-02")
    hits = palace.search("2026-03-02", now=NOW)
    assert (hits[0].id, hits[1].session) == (note.id, week[1].id)
    said = palace.save("We shipped in March")
    assert palace.search("We shipped in March", limit=1, now=NOW)[0].id == said.id


def test_what_is_still_open_gets_the_steps_that_nothing_has_closed(palace, day, cli):
    left = day().turn("Add a schema", f"Added.\n\n## Next steps\n\n1. {STEP}", "schema.py").mine()
    day().turn("Export the log", "Stopping.", "a.py", todo={"Document columns": "pending"}).mine()
    then = palace.status().events
    assert [hit.reason for hit in palace.search("What is still open?")] == [
        "Open: Document columns",
        f"Open: {STEP}",
    ]
    assert palace.search("what is left to do on the recipes?")[0].session == left.id
    assert "Open: Document columns" in cli("search", "what is still open").out
    day().turn("Go on", "Done.", "r.py", commit="Move all glaze recipes to schema v2").mine()
    assert [hit.reason for hit in palace.search("What is still open?")] == [
        "Open: Document columns"
    ]
    assert len(palace.search("What is still open?", known_at=then)) == 2


def test_how_do_we_gets_the_rule_before_the_chatter(palace, day):
    day().turn("Always write commit messages in the imperative.", "Noted.").mine()
    for topic in ("glaze", "clay"):
        day().turn(f"How do we write the {topic} commit messages?", "Commit messages vary.").mine()
    hit = palace.search("how do we write commit messages")[0]
    assert hit.reason.startswith("Rule: ")
    assert "imperative" in hit.text
    assert palace.search("what are our conventions")[0].id == hit.id
    assert not any(hit.reason for hit in palace.search("how do we price the glaze"))
    palace.reject_rule(palace.rules("kiln")[0].id)
    assert not any(hit.reason for hit in palace.search("how do we write commit messages"))


@pytest.fixture
def solved(day):
    session = day().turn(f"I get this: {ERROR}", "Could you check the cable?")
    session.turn("still nothing", "Then the bus may be busy.")
    return session.turn("try that", "The poll interval was too short, and is 2 s now.", "bus.py")


def test_an_error_brings_the_turn_that_solved_it(palace, solved):
    solved.mine()
    had, outcome, *_ = hits = palace.search(ERROR)
    assert "poll interval" in outcome.text
    assert outcome.reason == f"Outcome of {had.id[:8]}"
    assert all(sum(hit.signals.values()) == pytest.approx(hit.score, abs=1e-3) for hit in hits)
    assert [hit.id for hit in palace.search(ERROR, limit=1)] == [had.id]
    assert outcome.id not in [hit.id for hit in palace.search(ERROR, before=outcome.time)]


def test_work_on_another_subject_is_no_outcome(palace, day):
    session = day().turn(f"I get this: {ERROR}", "Could you check the cable?")
    session.turn("Restyle the shop footer", "The footer is blue.", "a.css").mine()
    assert not any(hit.reason for hit in palace.search(ERROR))


def test_a_plan_brings_the_end_of_its_long_turn(palace, day):
    plan = "Add a pyrometer driver.\n\n" + "\n\n".join(f"Step {n} of it. " * 20 for n in range(12))
    day().turn(plan, "Shipped, but only for the serial bus.", "bus.py").mine()
    assert "only for the serial bus" in palace.search("pyrometer driver", type="exchange")[1].text


def test_an_error_in_a_plain_chat_brings_the_reply_that_names_its_fix(palace, tmp_path):
    said = [ERROR, "Check the cable.", "Same again", "The fix is a longer poll interval."]
    roles = ["user", "assistant"] * 2
    chat = ({"session": "s", "role": r, "text": t} for r, t in zip(roles, said, strict=True))
    palace.mine(write(tmp_path, {"a.jsonl": lines(chat)}), mode="convos")
    assert "longer poll interval" in palace.search(ERROR)[1].text


def test_a_question_may_ask_why_in_other_words():
    asking = ["What was bus.py for?", "the point of the cache", "Where does the limit come from?"]
    others = ["entry point of the CLI", "the close reason enum", "What are we waiting for?"]
    assert [text for text in asking + others if asks_why(text)] == asking


WISH = "Customers wait too long at the till."
SUBJECT = "Cache the glaze prices in Redis"


@pytest.fixture
def committed(palace, day, tmp_path):
    """The hash of a commit, which was asked for two turns before, and printed as 1a2b3c4."""
    session = day().turn("Restyle the footer", "It is blue.", "a.css").turn(WISH, "I have an idea.")
    session.turn("yes, do it", "Done.", "a.py").turn("commit", "Done.", commit=SUBJECT).mine()
    repository = Repo(tmp_path / "kiln")
    repository.clock = count(int(datetime(2026, 3, 1, 9, 0, 11, tzinfo=UTC).timestamp()))
    repository.commit(SUBJECT, "a.py")
    palace.mine(tmp_path / "kiln", mode="git", wing="kiln")
    return next(drawer.commit for drawer in palace.drawers() if drawer.commit)


def test_a_why_brings_the_request_for_the_work_that_it_found(palace, committed):
    work, asked, *_ = palace.search("Why do we cache the glaze prices in Redis?")
    assert (WISH in asked.text, asked.reason) == (True, f"Request behind {work.id[:8]}")
    assert not any(hit.reason for hit in palace.search("Where do we cache the glaze prices?"))
    assert [hit.kind for hit in palace.search("why Redis", type="commit")] == ["commit"]
    assert not any(hit.reason for hit in palace.search("Why do customers wait at the till?")[:1])


def test_a_hash_finds_its_commit_however_it_is_shortened(palace, committed):
    for hash in (committed[:7], committed[:9].upper(), committed):
        hits = palace.search(f"What led to {hash}?")
        assert (hits[0].commit, WISH in hits[1].text, hits.weak) == (committed, True, False)


def test_a_hash_from_before_a_rebase_finds_the_turn_that_printed_it(palace, committed):
    hits = palace.search("1a2b3c4d5e6f")
    assert (hits[0].kind, SUBJECT in hits[0].text, hits.weak) == ("observation", True, False)
    palace.forget(hits[0].id)
    assert palace.search("1a2b3c4d5e6f").weak


def test_one_turn_told_several_ways_is_one_hit(palace, day, tmp_path, cli):
    subject = "Cache the glaze prices in Redis"
    day().turn("We decided to cache glaze prices in Redis.", "Done.", "a.py", commit=subject).mine()
    palace.mine(tmp_path / "session-0.jsonl", mode="convos", wing="kiln", extract="general")
    repository = Repo(tmp_path / "kiln")
    repository.clock = count(int(datetime(2026, 3, 1, 9, 0, 4, tzinfo=UTC).timestamp()))
    repository.commit(subject, "a.py")
    palace.mine(tmp_path / "kiln", mode="git", wing="kiln")
    (hit,) = palace.search("glaze prices in Redis")
    kinds = sorted(told.kind for told in [hit, *hit.folded])
    assert kinds == ["commit", "exchange", "observation", "quote"]
    assert hit.work.files_changed == ["a.py"]
    assert "Also told in: " in cli("search", "glaze prices in Redis").out
    for kind in kinds:
        assert [hit.kind for hit in palace.search("glaze prices in Redis", type=kind)] == [kind]


def test_folding_leaves_the_limit_filled(palace, week):
    hits = palace.search("upgrade library", limit=3)
    assert sorted(hit.session for hit in hits) == [session.id for session in week]


QUEUE = "We chose RabbitMQ for the order queue, because it retries failed messages."


def test_a_name_that_no_memory_holds_makes_a_match_weak(real_palace, cli):
    real_palace.save(QUEUE)
    hits = real_palace.search("Why did we choose Kafka for the order queue?")
    assert (texts(hits), hits.weak, "Kafka" in hits.unknown_words) == ([QUEUE], True, True)
    assert not real_palace.search("Why did we choose RabbitMQ for the order queue?").weak
    shown = cli("search", "Kafka order queue", "--json")
    assert len(shown.json) == 1
    assert 'No memory that was searched holds "Kafka"' in cli("search", "the Kafka queue").err


def test_a_synonym_is_no_reason_for_doubt(real_palace):
    real_palace.save("My dog is afraid of thunderstorms")
    hits = real_palace.search("puppy scared by lightning")
    assert (len(hits), hits.weak, hits.caution) == (1, False, "")


def test_an_identifier_is_known_in_its_other_spellings(palace):
    palace.save("our retry policies differ")
    hits = palace.search("RetryPolicy")
    assert (hits.weak, hits.unknown_words) == (False, [])


def test_a_word_is_unknown_if_only_hidden_or_forgotten_memories_hold_it(palace, configure):
    palace.save(QUEUE, wing="shop")
    palace.save("Kafka is too heavy", wing="secret")
    palace.forget([palace.save("Pulsar is too new", wing="shop").id])
    assert palace.search("queue Kafka Pulsar").unknown_words == ["Pulsar"]
    configure(confidential_wings=["secret"])
    with Palace() as reader:
        assert reader.search("queue Kafka Pulsar").unknown_words == ["Kafka", "Pulsar"]


@pytest.mark.parametrize("query", ["Почему мы выбрали очередь?", "为什么选择队列"])
def test_a_query_that_the_model_cannot_read_says_so(real_palace, query):
    real_palace.save(QUEUE)
    hits = real_palace.search(query)
    assert hits.weak
    assert "reads only English" in hits.notices[0]
    assert real_palace.search("the café's order queue").notices == []


@pytest.mark.parametrize("stored", [("NFC", "NFC"), ("NFD", "NFD"), ("NFC", "NFD")])
def test_a_file_is_found_in_any_unicode_form(palace, day, stored):
    names = ("résumés", "café.py")
    day().turn(
        "Sort the menu", "Sorted.", "/".join(map(unicodedata.normalize, stored, names))
    ).mine()
    for form in ("NFC", "NFD"):
        for path in ("résumés/café.py", "café.py", "résumés"):
            assert palace.search("menu", file=unicodedata.normalize(form, path))
