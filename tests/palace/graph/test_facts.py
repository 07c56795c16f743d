"""Stating, ending and asking about facts."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from palacelog import KnowledgeGraph, NotFoundError, Palace, UsageError
from tests.support import bytes_of

MAYA = ("Maya", "assigned_to", "auth-migration")


def periods(facts):
    return [(fact.valid_from, fact.valid_to) for fact in facts]


def objects(facts):
    return [fact.object for fact in facts]


def test_the_maya_example(configure, tmp_path):
    kg = KnowledgeGraph(tmp_path / "palace")
    kg.add_triple("Maya", "assigned_to", "auth-migration", valid_from="2026-01-15")
    kg.invalidate("Maya", "assigned_to", "auth-migration", ended="2026-02-01")
    assert kg.query_entity("Maya") == []
    (then,) = kg.query_entity("Maya", as_of="2026-01-20")
    (ever,) = kg.timeline("auth-migration")
    kg.close()
    assert (then.subject, then.predicate, then.object) == MAYA
    assert periods([then, ever]) == [("2026-01-15", "2026-02-01")] * 2
    assert (then.current, then.direction, ever.direction) == (False, "outgoing", "incoming")


def test_a_fact_reads_as_attributes_and_as_keys(kg):
    added = kg.add_triple("Kai", "likes", object="tea", confidence=0.5)
    (fact,) = kg.query_entity("Kai")
    assert dict(fact) == {
        "subject": "Kai",
        "predicate": "likes",
        "object": "tea",
        "id": added["id"],
        "valid_from": None,
        "valid_to": None,
        "current": True,
        "confidence": 0.5,
        "direction": "outgoing",
        "source": None,
        "derived": False,
        "model_written": False,
        "wing": None,
    }
    assert fact.get("colour", "none") == "none"
    with pytest.raises(KeyError):
        fact["keys"]


def test_reading_creates_no_palace(palace):
    kg = palace.graph
    assert kg.query_entity("Maya") == kg.timeline() == kg.query_relationship("likes") == []
    assert kg.stats().triples == 0
    with pytest.raises(NotFoundError):
        kg.invalidate(*MAYA)
    assert not palace.path.exists()


def test_the_same_fact_in_any_spelling_is_added_once_and_shown_as_first_spelt(palace, kg):
    first = kg.add_triple("Maya", "Works On", obj="My App")
    events = palace.status().events
    again = kg.add_triple("MAYA", "works_on", "my-app")
    assert (first.changed, again.changed, again.id) == (True, False, first.id)
    assert palace.status().events == events
    kg.add_triple("kai", "works-on", "my_app")
    assert [fact.sentence for fact in kg.query_entity("MY APP")] == [
        "kai Works On My App",
        "Maya Works On My App",
    ]


def test_names_that_differ_in_a_sign_are_different(kg):
    for value in ("5", "-5", "C", "C++", "C#"):
        kg.add_triple("x", "has", value)
    assert len(kg.query_entity("x")) == 5


def test_direction_chooses_the_side_of_the_entity(kg):
    for triple in (("a", "knows", "b"), ("b", "knows", "c"), ("b", "knows", "b")):
        kg.add_triple(*triple)
    assert objects(kg.query_entity("b", direction="outgoing")) == ["b", "c"]
    assert [fact.subject for fact in kg.query_entity("b", direction="incoming")] == ["a", "b"]
    assert len(kg.query_entity("b")) == 3


@pytest.mark.parametrize("name", ["UTC0", "EAST-13", "WEST11"])
def test_a_date_includes_its_whole_local_day_and_a_time_excludes_its_instant(kg, zone, name):
    zone(name)
    kg.add_triple(*MAYA, "2026-01-15", "2026-02-01")
    kg.add_triple("Kai", "on", "call", "2026-01-15T10:00Z", "2026-02-01T10:00Z")
    local = ["01-14T23:59:59", "01-15T00:00", "02-01", "02-01T23:59:59.999999", "02-02"]
    assert [len(kg.query_entity("Maya", f"2026-{when}")) for when in local] == [0, 1, 1, 1, 0]
    fixed = ["01-15T09:59Z", "01-15T12:00+02:00", "02-01T09:59Z", "02-01T10:00Z"]
    assert [len(kg.query_entity("Kai", f"2026-{when}")) for when in fixed] == [0, 1, 1, 0]


def test_the_digest_does_not_depend_on_the_zone(palace, kg, zone):
    zone("EAST-13")
    kg.add_triple(*MAYA, "2026-01-15", "2026-02-01")
    digest = palace.verify().digest
    zone("WEST11")
    palace.rebuild()
    assert palace.verify().digest == digest


def test_without_a_date_a_fact_ends_at_once_and_with_todays_at_midnight(kg):
    kg.add_triple("Kai", "likes", "tea")
    kg.add_triple("Kai", "likes", "coffee")
    assert not kg.invalidate("Kai", "likes", "tea").fact.current
    kg.invalidate("Kai", "likes", "coffee", ended="today")
    assert objects(kg.query_entity("Kai")) == ["coffee"]
    assert objects(kg.query_entity("Kai", include_ended=True)) == ["tea", "coffee"]
    assert kg.add_triple("Kai", "likes", "coffee").fact.valid_to is None


def test_a_fact_holds_ends_and_holds_again(kg):
    kg.add_triple(*MAYA, "2020-01-01")
    kg.invalidate(*MAYA, "2020-06-30")
    kg.add_triple(*MAYA, "2021-01-01")
    kg.invalidate(*MAYA, "2021-06-30")
    kg.add_triple(*MAYA)
    years = ("2020-03-01", "2020-09-01", "2021-03-01", "2021-09-01", None)
    assert [len(kg.query_entity("Maya", when)) for when in years] == [1, 0, 1, 0, 1]
    assert len({fact.id for fact in kg.timeline("Maya")}) == 3


def test_overlapping_periods_become_one(kg):
    kg.add_triple(*MAYA, "2020-01-01", "2020-06-30")
    kg.add_triple(*MAYA, "2021-01-01", "2021-06-30")
    assert not kg.add_triple(*MAYA, "2020-02-01", "2020-03-01").changed
    kg.add_triple(*MAYA, "2020-05-01", "2021-02-01")
    kg.add_triple(*MAYA, "2023-01-01")
    assert periods(kg.timeline()) == [("2020-01-01", "2021-06-30"), ("2023-01-01", None)]


def test_stating_a_fact_again_fills_in_or_corrects_its_period(kg):
    kg.add_triple(*MAYA, confidence=0.4)
    kg.add_triple(*MAYA, "2020-01-01")
    kg.add_triple(*MAYA, valid_to="2020-06-30")
    kg.add_triple(*MAYA, "2020-01-01", "2020-03-31")
    (fact,) = kg.timeline()
    assert (fact.valid_from, fact.valid_to, fact.confidence) == ("2020-01-01", "2020-03-31", 0.4)


def test_ending_a_fact_twice_changes_nothing_and_says_so(kg):
    kg.add_triple(*MAYA, "2020-01-01")
    kg.invalidate(*MAYA, "2020-06-30")
    for ended in (None, "2020-06-30", "2020-12-31"):
        again = kg.invalidate(*MAYA, ended)
        assert not again.changed
        assert "2020-06-30" in again.warnings[0]


def test_a_future_fact_is_only_in_the_timeline_until_it_starts(kg):
    kg.add_triple(*MAYA, "2999-01-01", "9999-12-31")
    assert kg.query_entity("Maya", include_ended=True) == []
    assert len(kg.query_entity("Maya", "3000-01-01")) == len(kg.timeline()) == 1
    with pytest.raises(UsageError, match="before it starts"):
        kg.invalidate(*MAYA)


@pytest.mark.parametrize("at", ["2026-03-01", "2026-03-01T10:00+02:00", None])
def test_at_the_instant_of_superseding_exactly_one_fact_holds(palace, kg, at):
    kg.add_triple("Kai", "works_at", "Acme", "2020-01-01", wing="people")
    before = palace.status().events
    change = kg.supersede("Kai", "works_at", "Acme", "Initech", at)
    instant = datetime.fromisoformat(change.fact.valid_from)
    assert objects(kg.query_entity("Kai", instant)) == ["Initech"]
    assert objects(kg.query_entity("Kai", instant - timedelta(microseconds=1))) == ["Acme"]
    assert (change.superseded.object, change.fact.wing, change.warnings) == ("Acme", "people", [])
    known = [objects(kg.query_entity("Kai", known_at=before + step)) for step in range(3)]
    assert known == [["Acme"], ["Acme"], ["Initech"]]


def test_a_refused_supersede_changes_nothing(kg):
    kg.add_triple("Kai", "works_at", "Acme", "2020-01-01")
    with pytest.raises(NotFoundError):
        kg.supersede("Kai", "works_at", "Hooli", "Initech")
    with pytest.raises(UsageError, match="the same"):
        kg.supersede("Kai", "works_at", "Acme", "ACME")
    with pytest.raises(UsageError, match="private"):
        kg.supersede("Kai", "works_at", "Acme", "<private>Initech</private>")
    assert periods(kg.timeline()) == [("2020-01-01", None)]


def test_what_was_believed_then_about_an_earlier_time(kg):
    kg.add_triple(*MAYA, "2026-01-15")
    then = datetime.now(UTC)
    kg.invalidate(*MAYA, "2026-01-18")
    assert periods(kg.query_entity("Maya", "2026-01-20", known_at=then)) == [("2026-01-15", None)]
    assert kg.query_entity("Maya", "2026-01-20") == []
    assert kg.timeline(known_at="2000-01-01") == []


def test_a_second_value_of_a_single_valued_predicate_is_stored_with_a_warning(configure):
    notices = []
    with Palace(notify=notices.append) as palace:
        kg = palace.graph
        kg.add_triple("Kai", "lives_in", "Oslo", valid_to="2019-12-31")
        for predicate in ("likes", "lives in"):
            assert kg.add_triple("Kai", predicate, "Lyon").warnings == []
        assert kg.add_triple("Kai", "likes", "Porto").warnings == []
        (warning,) = kg.add_triple("Kai", "lives_in", "Porto").warnings
        assert objects(kg.query_relationship("lives_in")) == ["Lyon", "Porto"]
    assert notices == [warning]
    assert "Lyon" in warning
    assert "Oslo" not in warning


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("2026/03/01", "2026-03-01"),
        ("1 March 2026", "2026-03-01"),
        (date(2026, 3, 1), "2026-03-01"),
        ("2026-03-01T10:00+02:00", "2026-03-01T10:00:00+02:00"),
        ("0001-01-01", "0001-01-01"),
    ],
)
def test_dates_are_understood(kg, given, stored):
    kg.add_triple(*MAYA, valid_from=given)
    assert periods(kg.query_entity("Maya", as_of=given)) == [(stored, None)]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda kg: kg.add_triple(*MAYA, "03/04/2026"), UsageError, "ambiguous"),
        (lambda kg: kg.query_entity("Maya", "03/04/2026"), UsageError, "ambiguous"),
        (lambda kg: kg.add_triple(*MAYA, "last month"), UsageError, "more than one day"),
        (lambda kg: kg.add_triple(*MAYA, 2026), UsageError, "not a date"),
        (lambda kg: kg.invalidate("Maya", "likes", "tea"), NotFoundError, "no fact 'Maya likes"),
        (lambda kg: kg.invalidate(*MAYA, "2026-01-14"), UsageError, "before it starts"),
        (lambda kg: kg.add_triple(*MAYA, "2026-02-02", "2026-02-01"), UsageError, "before it"),
        (lambda kg: kg.add_triple(" _ ", "b", "c"), UsageError, "subject is empty"),
        (lambda kg: kg.add_triple("a", "b"), UsageError, "give the object"),
        (lambda kg: kg.add_triple("a", "b", 3), UsageError, "must be text"),
        (lambda kg: kg.add_triple("a", "b", "c\0"), UsageError, "control character"),
        (lambda kg: kg.add_triple("a", "b", "c" * 1001), UsageError, "longer than"),
        (lambda kg: kg.add_triple(*MAYA, confidence=float("nan")), UsageError, "from 0 to 1"),
        (lambda kg: kg.add_triple(*MAYA, source="abcdef"), NotFoundError, "no drawer"),
        (lambda kg: kg.query_entity("Maya", direction="outgoin"), UsageError, "mean 'outgoing'"),
        (lambda kg: kg.timeline(limit=0), UsageError, "limit"),
        (lambda kg: kg.export("dot"), UsageError, "mermaid, graphml"),
    ],
)
def test_a_mistake_is_an_error_that_says_so(kg, call, error, words):
    kg.add_triple(*MAYA, "2026-01-15")
    with pytest.raises(error, match=words):
        call(kg)
    assert periods(kg.timeline()) == [("2026-01-15", None)]


def test_a_source_is_the_whole_id_of_a_drawer(palace, kg):
    note = palace.save("Maya takes over the auth migration.")
    kg.add_triple(*MAYA, source=note.id[:8])
    assert kg.query_entity("Maya")[0].source == note.id


def test_private_text_reaches_neither_the_disk_nor_an_id(palace, kg):
    first = kg.add_triple("Kai", "likes", "tea <private>with gin</private>")
    second = kg.add_triple("Kai", "likes", "tea <private>with rum</private>")
    secret = kg.add_triple("staging", "db password", "x9Lq2vTz81mP")
    assert first.id == second.id
    assert (secret.fact.object, secret.removed) == ("[REDACTED:password]", {"password": 1})
    assert len(kg.timeline()) == 2
    stored = bytes_of(palace.path)
    assert [text for text in (b"with gin", b"with rum", b"x9Lq2vTz81mP") if text in stored] == []


def test_the_timeline_is_paged_in_order_and_stats_count_it(kg):
    kg.add_triple("a", "likes", "d", "2999-01-01")
    kg.add_triple("a", "Knows", "c", "2021-01-01")
    kg.add_triple("a", "likes", "b", "2020-01-01", "2020-12-31")
    assert objects(kg.timeline("a")) == ["b", "c", "d"]
    assert objects(kg.timeline(limit=1, offset=1)) == ["c"]
    assert dict(kg.stats()) == {
        "entities": 4,
        "triples": 3,
        "current_facts": 1,
        "expired_facts": 1,
        "derived_facts": 0,
        "relationship_types": ["Knows", "likes"],
    }


def test_writers_that_race_add_a_fact_once(kg):
    kg.add_triple("Kai", "likes", "tea")

    def add(_):
        with KnowledgeGraph() as own:
            return own.add_triple("Maya", "likes", "tea").changed

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(add, range(6))) == 1
    assert len(kg.query_entity("Maya")) == 1


def test_adding_a_fact_loads_no_heavy_library(configure):
    script = (
        "import sys; from palacelog import KnowledgeGraph\n"
        "KnowledgeGraph().add_triple('Kai', 'likes', sys.argv[1])\n"
        "print(*{'sqlalchemy', 'numpy'} & set(sys.modules))"
    )
    subprocess.run([sys.executable, "-c", script, "tea"], check=True, capture_output=True)
    assert subprocess.check_output([sys.executable, "-c", script, "coffee"]).split() == []


def test_a_fact_prints_with_arrows_and_whether_it_holds(kg):
    kg.add_triple("Kai", "works_on", "Orion")
    kg.add_triple("Kai", "visited", "Oslo", valid_from="2026-01-15")
    kg.invalidate("Kai", "visited", "Oslo", ended="2026-02-01")
    assert str(kg.query_entity("Kai")) == "[Kai → works_on → Orion (current)]"
    (ended,) = kg.timeline("Oslo")
    assert str(ended) == "Kai → visited → Oslo (from 2026-01-15 until 2026-02-01)"
