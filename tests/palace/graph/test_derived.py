"""The facts that the graph finds by itself."""

import pytest

from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import ForgetSet, Retracted, SurveyTaken, TripleStated
from palacelog.ledger.store import Operation
from palacelog.projections import runner
from tests.support import lines, repository, write


@pytest.fixture
def state(palace):
    def state(payload):
        palace._notes.ledger.append(Operation.begin("test"), [Statement(payload=payload)])

    return state


@pytest.fixture
def say(palace, tmp_path):
    def say(day, text):
        said = {"session": day, "id": "m", "role": "user", "time": f"{day}T12:00Z", "text": text}
        chat = write(tmp_path, {f"{day}.jsonl": lines([said])}) / f"{day}.jsonl"
        palace.mine(chat, mode="convos", wing="Orchard")

    return say


def said(facts):
    return [fact.sentence for fact in facts]


def survey(source, *dependencies):
    return SurveyTaken(id=source, wing="Orchard", source=source, dependencies=dependencies)


def test_mining_a_project_gives_its_authors_and_dependencies(palace, kg, tmp_path):
    manifest = '[project]\ndependencies = ["rich"]\n'
    project = repository(tmp_path / "orchard", {"pyproject.toml": manifest})
    palace.mine(project)
    assert {(fact.sentence, fact.source, fact.derived) for fact in kg.query_entity("orchard")} == {
        ("orchard depends_on rich", "pyproject.toml", True),
        ("Test contributes_to orchard", "git", True),
    }
    assert palace.mine(project).events == 0


def test_a_dependency_lasts_while_any_manifest_lists_it(palace, kg, state):
    state(survey("a", "rich", "httpx"))
    state(survey("b", "rich"))
    then = palace.status().events
    state(survey("a"))
    assert [(fact.object, fact.source) for fact in kg.timeline()] == [("rich", "b")]
    state(Retracted(id=survey("b").key))
    assert kg.timeline() == []
    assert len(kg.query_entity("orchard", known_at=then)) == 2
    assert palace.verify().problems == []


def test_a_derived_fact_yields_to_a_stated_one_until_that_is_retracted(kg, state):
    state(survey("a", "rich"))
    stated = kg.add_triple("orchard", "depends on", "Rich", "2024-01-01")
    assert [(fact.derived, fact.valid_from) for fact in kg.timeline()] == [(False, "2024-01-01")]
    state(Retracted(id=TripleStated.key_of(stated.id)))
    assert [(fact.derived, fact.valid_from) for fact in kg.timeline()] == [(True, None)]


def test_an_invalidated_dependency_stays_ended(kg, state):
    state(survey("a", "rich"))
    kg.invalidate("orchard", "depends_on", "rich")
    state(survey("a", "rich", "httpx"))
    assert said(kg.query_entity("orchard")) == ["Orchard depends_on httpx"]


def test_switches_make_a_history_in_the_order_in_which_they_were_said(palace, kg, say, monkeypatch):
    say("2025-06-10", "We switched from GraphQL to gRPC.")
    say("2025-03-10", "We switched from REST to GraphQL.")
    say("2025-04-10", "So we switched from REST to GraphQL, as planned.")
    days = ("2025-01-01", "2025-04-01", None)
    assert [said(kg.query_entity("orchard", day)) for day in days] == [
        ["Orchard uses REST"],
        ["Orchard uses GraphQL"],
        ["Orchard uses gRPC"],
    ]
    (fact,) = kg.query_entity("grpc")
    assert fact.derived
    assert "to gRPC" in palace.drawer(fact.source).text
    for size in (1, 2000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        assert palace.verify().problems == []


def test_a_replaced_or_forgotten_drawer_takes_its_facts_along(palace, kg, say, state):
    say("2025-03-10", "We switched from REST to GraphQL.")
    then = palace.status().events
    say("2025-03-10", "We switched from REST to gRPC.")
    (fact,) = kg.query_entity("orchard")
    assert fact.object == "gRPC"
    state(ForgetSet(id=fact.source))
    assert kg.timeline() == []
    assert said(kg.query_entity("orchard", known_at=then)) == ["Orchard uses GraphQL"]
    state(Retracted(id=ForgetSet.key_of(fact.source)))
    assert kg.query_entity("orchard") == [fact]
    assert palace.verify().problems == []


def test_a_switch_can_be_ended_and_does_not_end_what_was_stated(kg, say):
    kg.add_triple("Orchard", "uses", "REST")
    say("2025-03-10", "We switched from REST to GraphQL.")
    kg.invalidate("orchard", "uses", "graphql", "2025-05-01")
    assert said(kg.query_entity("orchard")) == ["Orchard uses REST"]
    (ended,) = kg.timeline("graphql")
    assert (ended.object, ended.valid_from[:7], ended.derived) == ("GraphQL", "2025-03", False)
    say("2025-08-10", "We switched from SOAP to REST.")
    assert [fact.derived for fact in kg.timeline("REST")] == [False]


def test_notes_are_evidence_and_project_files_are_not(palace, kg, tmp_path):
    palace.mine(write(tmp_path / "app", {"a.md": "We switched from REST to GraphQL."}))
    palace.save("We migrated from MySQL to Postgres.", wing="app")
    assert said(kg.query_entity("app")) == ["app uses Postgres"]
