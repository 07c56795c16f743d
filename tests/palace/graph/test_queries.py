"""What search and wake-up get from the graph, and what that costs."""

from datetime import datetime

import pytest

from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.drafts.triples import EndingDraft, TripleDraft, Wording
from palacelog.ledger.events import SurveyTaken
from palacelog.ledger.store import Operation
from palacelog.projections.graph.queries import facts_about, key_triples
from palacelog.projections.scope import Scope


def now():
    return datetime.now().astimezone()


def named(palace, text, known_at=None, limit=10):
    found = palace._services.runtime.read(
        lambda views: facts_about(views, Scope(known_at=known_at), text, now(), limit=limit)
    )
    return [fact.sentence for fact in found]


def first(palace, *wings, limit=10):
    found = palace._services.runtime.read(
        lambda views: key_triples(views, Scope(tuple(wings)), now(), limit=limit)
    )
    return [fact.object for fact in found]


def append(palace, drafts):
    palace._notes.ledger.append(Operation.begin("test"), list(drafts))


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("what is MAYA's job?", "Maya"),
        ("who runs the auth migration", "auth-migration"),
        ("who runs auth_migration?", "auth-migration"),
        ("is auth done", "auth"),
        ("why (C++)?", "C++"),
        ("upgrade node.js.", "Node.js"),
        ("bump @scope/pkg", "@scope/pkg"),
        ("王伟在哪里工作", "王伟"),
        ("the mayan calendar", None),
        ("", None),
    ],
)
def test_a_query_names_entities(palace, kg, text, entity):
    for name in ("Maya", "auth", "auth-migration", "C", "C++", "Node.js", "@scope/pkg", "王伟"):
        kg.add_triple(name, "is", "known")
    assert named(palace, text) == ([f"{entity} is known"] if entity else [])


def test_each_named_entity_gets_a_turn_and_only_current_facts_count(palace, kg):
    kg.add_triple("Kai", "likes", "tea")
    for thing in "abc":
        kg.add_triple("Maya", "likes", thing)
    then = palace.status().events
    kg.invalidate("Maya", "likes", "c")
    assert named(palace, "Maya and Kai", limit=2) == ["Maya likes b", "Kai likes tea"]
    assert named(palace, "Maya", known_at=then, limit=1) == ["Maya likes c"]


def test_a_wake_up_gets_stated_facts_first_and_those_of_its_wings(palace, kg):
    kg.add_triple("app", "runs_on", "old")
    kg.add_triple("Kai", "owns", "filed", valid_to="2999-01-01", wing="App")
    kg.add_triple("Kai", "owns", "elsewhere", wing="other")
    kg.add_triple("Kai", "likes", "wingless")
    kg.add_triple("app", "had", "ended", valid_to="2020-01-01")
    kg.add_triple("app", "gets", "future", "2999-01-01")
    palace.save("We switched from REST to GraphQL.", wing="app")
    survey = SurveyTaken(id="s", wing="app", source="go.mod", dependencies=("listed",))
    append(palace, [Statement(payload=survey)])
    assert first(palace) == ["wingless", "elsewhere", "filed", "old", "GraphQL", "listed"]
    assert first(palace, "app") == ["filed", "old", "GraphQL", "listed", "wingless"]
    assert first(palace, "app", "other", limit=2) == ["elsewhere", "filed"]


def test_ended_facts_and_other_wings_add_no_work(palace, kg):
    def grow(numbers):
        for number in numbers:
            ended = Wording.of("app", "uses", f"old-{number}")
            other = Wording.of(f"thing-{number}", "uses", "other")
            yield TripleDraft(wording=ended, wing="app")
            yield EndingDraft(wording=ended, ended=None if number % 2 else "2020-01-01")
            yield TripleDraft(wording=other, wing="other")

    def steps(views):
        counted = []
        views.connection.driver_connection.set_progress_handler(lambda: counted.append(1), 10)
        for wings in ([], ["app"], ["other"]):
            assert key_triples(views, Scope(tuple(wings)), now(), limit=5)
        assert facts_about(views, Scope(), "what does app or other use", now(), limit=5)
        return len(counted)

    kg.add_triple("app", "uses", "kept")
    append(palace, grow(range(20)))
    few = palace._services.runtime.read(steps)
    append(palace, grow(range(20, 400)))
    assert palace._services.runtime.read(steps) < few * 1.2
