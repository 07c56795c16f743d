from datetime import UTC, datetime
from functools import partial

import pytest

from palacelog import NotFoundError, Palace, UsageError
from palacelog.projections.keywords import best_passages
from palacelog.projections.scope import Scope
from palacelog.recall.query import parse, with_frequencies
from tests.support import EXAMPLES, lines, prose, texts, write

NEAR_MISSES = [
    "src holds a py file, and a src py note about py and src",
    "src/b.py and lib/a.py and src/a.pyi",
    "OC-4125 and OC-412520 and 41252 for the OC",
    "The status is not done; done is a status, and status is done",
    "retry, retry and retry, or do not retry",
    "Vitamin C, plan C and the C compiler for C#",
]


@pytest.fixture
def keywords_only(configure, tmp_path):
    """A palace whose model cannot be loaded."""
    broken = write(tmp_path / "broken", {"tokenizer.json": "{}", "model.onnx": "not a graph"})
    configure(embedding_model=str(broken))
    with Palace() as palace:
        yield palace


@pytest.mark.parametrize("query", ["src/a.py", "OC-41252", "status: done", "retry OR", "C++", '"'])
def test_a_query_is_text_and_its_exact_match_ranks_first(real_palace, query):
    wanted = f"A long note about the harvest, in which {query} turns up once among other things."
    for text in [wanted, *NEAR_MISSES]:
        real_palace.save(text)
    assert real_palace.search(query)[0].text == wanted


@pytest.mark.parametrize(
    "query",
    ["NEAR(a b)", "a AND", "body:x", "x*", "^x", "-x", "(", "'", '""', "\\", "%", "\0x", "_"],
)
def test_no_query_is_read_as_syntax(palace, query):
    saved = palace.save(f"before {query.strip(chr(0))} after")
    assert [hit.id for hit in palace.search(query)] == [saved.id]


def test_an_identifier_inside_a_question_ranks_first(real_palace):
    for text in ["We closed the ticket OC-41253 because it was a duplicate", "OC-41252: wontfix"]:
        real_palace.save(text)
    assert real_palace.search("why was OC-41252 closed?")[0].text == "OC-41252: wontfix"


@pytest.mark.parametrize(
    ("query", "text", "highlighted"),
    [
        ("retry policy", "class RetryPolicy: pass", ["RetryPolicy"]),
        ("retry policy", "the retry_policy setting", ["retry_policy"]),
        ("RetryPolicy", "our retry policies differ", ["retry", "policies"]),
        ("retrypolicy", "class RetryPolicy: pass", ["RetryPolicy"]),
        ("zazolc", "🍐 zażółć gęślą jaźń", ["zażółć"]),
        ("ZAŻÓŁĆ", "zazolc gesla jazn", ["zazolc"]),
        ("身份", "修复用户身份验证", ["身份"]),
        ("证", "修复用户身份验证", ["证"]),
        ("인증", "사용자 인증을 고쳤다", ["인증"]),
        ("deploying", "We deployed on Friday", ["deployed"]),
        ("🍐", "a 🍐 a day", ["🍐"]),
    ],
)
def test_keywords_alone_find_other_spellings(keywords_only, query, text, highlighted):
    keywords_only.save(text)
    keywords_only.save("Something else entirely")
    (hit,) = keywords_only.search(query)
    assert [hit.text[start:end] for start, end in hit.matches] == highlighted


def test_search_without_its_model_answers_and_says_so(keywords_only, tmp_path):
    report = keywords_only.mine(write(tmp_path / "project", {"a.md": "Quince"}), wait=True)
    hits = keywords_only.search("quince")
    assert texts(hits) == ["Quince"]
    assert "degraded" in report.notices[0]
    assert "degraded" in hits.notices[0]


def test_meaning_finds_what_shares_no_word(real_palace):
    for text in ["My dog is afraid of thunderstorms", "Invoices go out on the first of the month"]:
        real_palace.save(text)
    assert texts(real_palace.search("puppy scared by lightning")) == [
        "My dog is afraid of thunderstorms"
    ]


def test_text_past_the_models_limit_is_found_by_meaning(real_palace):
    filler = "The quarterly budget lists invoices, taxes and payroll. " * 46
    saved = real_palace.save(filler + "My dog is terrified of thunderstorms and hides. " * 20)
    assert [hit.id for hit in real_palace.search("puppy scared by lightning")] == [saved.id]


@pytest.mark.slow
def test_a_recipe_question_finds_nothing_in_source_code(real_palace):
    real_palace.mine(EXAMPLES.parent / "palacelog/models")
    assert real_palace.search("how do I make a good chocolate cake without eggs") == []
    assert real_palace.search("where are the model's files downloaded")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " \n"}, "empty"),
        ({"query": "x" * 10_001}, "longer than"),
        ({"query": "x", "limit": 0}, "limit"),
        ({"query": "x", "since": "03/04/2026"}, "ambiguous"),
        ({"query": "x", "since": "2026-02-01", "before": "2026-01-01"}, "no time is both"),
    ],
)
def test_a_wrong_search_is_a_usage_error(palace, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        palace.search(**arguments)


def test_one_day_as_both_bounds_means_that_day(palace):
    id = palace.save("Quince").id
    today = palace.drawer(id).time[:10]
    for day, expected in ((today, [id]), ("today", [id]), ("yesterday", []), ("2020-01-01", [])):
        assert [hit.id for hit in palace.search("quince", since=day, before=day)] == expected


def test_an_unknown_wing_or_room_is_an_error_that_suggests_the_nearest(palace):
    palace.save("Quince", wing="orchard", room="harvest")
    with pytest.raises(NotFoundError, match="Did you mean 'orchard'"):
        palace.search("quince", wing="orchad")
    with pytest.raises(NotFoundError, match="Did you mean 'harvest'"):
        palace.search("quince", room="harvst")


@pytest.mark.parametrize("hours", [("14", "16"), ("16", "14")])
def test_the_later_of_two_conflicting_notes_ranks_first(real_palace, hours):
    old, new = notes = [f"the deploy window is {hour}:00" for hour in hours]
    for note in notes:
        real_palace.save(note)
    assert texts(real_palace.search("when is the deploy window")) == [new, old]
    assert texts(real_palace.search(f"deploy window {hours[0]}:00")) == [old, new]


def test_filters_narrow_a_search(palace):
    for wing, room, hall in [("a", "x", "facts"), ("b", "y", None), ("c", "x", None)]:
        palace.save(f"quince in {wing}", wing=wing, room=room, hall=hall)

    def wings(**filters):
        return sorted(hit.wing for hit in palace.search("quince", **filters))

    assert wings(wing=["a", "b"]) == ["a", "b"]
    assert wings(room="x") == ["a", "c"]
    assert wings(hall="facts") == ["a"]
    assert wings(since="yesterday") == ["a", "b", "c"]
    assert wings(before="yesterday") == []


def test_a_scoped_search_that_finds_little_names_the_other_wings(palace):
    palace.save("Quince jelly", wing="kitchen")
    palace.save("Deploy on Fridays", wing="work")
    hits = palace.search("quince", wing="work")
    assert (hits, hits.elsewhere) == ([], {"kitchen": 1})


def test_known_at_searches_the_palace_as_it_was(palace, tmp_path):
    palace.mine(write(tmp_path, {"a.md": "We use REST"}), wait=True)
    event, moment = palace.status().events, datetime.now(UTC)
    palace.mine(write(tmp_path, {"a.md": "We use GraphQL"}))
    for then in (event, str(event), moment):
        assert texts(palace.search("we use", known_at=then)) == ["We use REST"]
    assert texts(palace.search("we use")) == ["We use GraphQL"]


def test_now_anchors_a_period_that_the_query_names(palace, tmp_path):
    days = ["2025-01-08", "2025-03-05", "2025-06-11"]
    said = ({"time": f"{day}T12:00:00Z", "text": f"Harvest {prose(day, 5)}"} for day in days)
    palace.mine(write(tmp_path, {"a.jsonl": lines(said)}), mode="convos")

    def first(query, *now):
        return palace.search(query, now=datetime(*now, tzinfo=UTC))[0].time[:10]

    assert first("harvest last week", 2025, 1, 15) == days[0]
    assert first("harvest last week", 2025, 3, 12) == days[1]
    assert first("harvest in June", 2025, 12, 1) == days[2]


def test_the_signals_of_a_hit_add_up_to_its_score(cli, palace):
    for text in ("the deploy window is 14:00", "the deploy window is 16:00", "deploy OC-41"):
        palace.save(text)
    hits = palace.search("deploy window OC-41")
    assert all(sum(hit.signals.values()) == pytest.approx(hit.score, abs=1e-3) for hit in hits)
    assert hits[0].signals["exact"] > 0
    assert ": keywords +" in cli("search", "deploy", "--explain").out


def test_a_repeat_falls_behind_what_says_something_new(palace):
    for wing in "abc":
        palace.save("Quince jelly sets", wing=wing)
    palace.save("Quince paste sets well", wing="d")
    assert len(set(texts(palace.search("quince sets", limit=2)))) == 2


def test_the_cross_encoder_lifts_the_text_that_answers(real_palace):
    answer = "Berlin has about 3.7 million inhabitants."
    for text in (answer, "People who live in Berlin like how many parks it has."):
        real_palace.save(text)
    hits = real_palace.search("how many people live in Berlin", rerank=True)
    assert [hit.text for hit in hits if hit.signals.get("rerank")] == [answer]


@pytest.mark.parametrize(
    ("query", "text", "highlighted"),
    [
        ("co jest z serwerem", "Zmiana serwera", ["serwera"]),
        ("bazę", "Kopia bazy", ["bazy"]),
        ("qué es lo que decidimos", "Hay que decidir pronto", ["decidir"]),
        ("базу", "Копия базы", ["базы"]),
    ],
)
def test_other_languages_are_found_in_other_forms(keywords_only, query, text, highlighted):
    keywords_only.save(text)
    keywords_only.save("Something else entirely")
    (hit,) = keywords_only.search(query)
    assert [hit.text[start:end] for start, end in hit.matches] == highlighted


def test_the_language_setting_decides_for_a_query_that_gives_no_sign():
    now = datetime.now(UTC)
    assert parse("serwerem", now).roots == {}
    assert parse("serwerem", now, "pl").roots == {"serwerem": "serwer"}
    assert parse("what is in the servers", now, "pl").roots == {}


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("please remind me what kind of cache we use", ("cache", "use")),
        ("type error", ("type", "error")),
        ("how many", ("many",)),
    ],
)
def test_words_that_frame_a_question_are_not_searched_for(query, terms):
    assert parse(query, datetime.now(UTC)).terms == terms


def test_a_name_that_most_drawers_hold_is_left_out_of_the_querys_vector(palace, tmp_path):
    said = ({"session": str(n), "speaker": "Kai", "text": prose(str(n), 5)} for n in range(60))
    palace.mine(write(tmp_path, {"a.jsonl": lines(said)}), mode="convos")

    def embedded(text):
        query = parse(text, datetime.now(UTC))
        return palace._services.runtime.read(
            lambda views: with_frequencies(views, query)
        ).embedding_text

    assert embedded("What is Kai's sport?") == "What is sport?"
    assert embedded("Who is Kai?") == "Who is Kai?"


def test_a_time_counted_from_now_is_not_searched_for_as_words():
    now = datetime.now(UTC)
    assert parse("what broke three weeks ago", now).terms == ("broke",)
    assert parse("last week", now).embedding_text == "last week"
    assert "2024" in parse("what broke in March 2024", now).terms


def test_a_remark_made_in_passing_outranks_a_text_that_is_only_near_the_subject(real_palace):
    aside = (
        "Could you suggest a layout for the quarterly budget spreadsheet? It has to list invoices, "
        "taxes and payroll for every month. The accountant also wants totals for each supplier. "
        "By the way, I adopted a puppy from the shelter on Sunday, and she has kept me up since. "
        "Please keep the columns narrow enough to print."
    )
    for text in (aside, "The zoo is closed on Mondays", "Farm animals need fences"):
        real_palace.save(text)
    assert real_palace.search("my new pet dog")[0].text == aside


def test_skipping_hopeless_matches_changes_no_best_hit(palace, tmp_path, monkeypatch):
    words = [("harvest", 3), ("orchard", 4), ("quince", 50)]
    said = (
        {"session": str(n), "text": " ".join([prose(n, 4), *(w for w, k in words if n % k == 0)])}
        for n in range(900)
    )
    palace.mine(write(tmp_path, {"a.jsonl": lines(said)}), mode="convos")
    monkeypatch.setattr("palacelog.recall.query._FREQUENT", 100)

    def check(views):
        query = with_frequencies(views, parse("harvest orchard quince", datetime.now(UTC)))
        best = partial(best_passages, views, query.match, Scope())
        assert best(80, prefilter=query.prefilter) == best(80)
        assert len(best(900, prefilter=query.prefilter)) < len(best(900)) / 3

    palace._services.runtime.read(check)
