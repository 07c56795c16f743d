"""The knowledge graph."""

from typing import Annotated, Any, Literal

from palacelog.errors import NotFoundError, UsageError
from palacelog.mcp.tool import UNLISTED, Call, Id, Json, Recalled
from palacelog.mcp.tools.drawers import note_removed
from palacelog.results import Fact, FactChange
from palacelog.services.requests import local_now
from palacelog.text.dates import parse_instant

_AsOf = Annotated[str | None, "What was true at this date"]
_KnownAt = Annotated[str | None, "As memory was at this time"]
_Direction = Literal["outgoing", "incoming", "both"]

_FACT_KEYS = (
    *("direction", "subject", "predicate", "object"),
    *("valid_from", "valid_to", "confidence", "current"),
)
_OPTIONAL_FACT_KEYS = ("source", "derived", "model_written")


def kg_query(
    call: Call,
    entity: str,
    as_of: _AsOf = None,
    direction: _Direction = "both",
    include_ended: bool = False,
    known_at: _KnownAt = None,
) -> Recalled:
    """The facts that hold of a person, project or thing."""
    facts = call.palace.graph.query_entity(
        entity, as_of, direction, known_at=known_at, include_ended=include_ended
    )
    shown = list(map(_fact, facts))
    return Recalled({"entity": entity, "as_of": as_of, "facts": shown, "count": len(shown)})


def kg_query_with_history(
    call: Call,
    entity: str,
    as_of: _AsOf = None,
    direction: _Direction = "both",
    include_ended: bool | None = None,
    known_at: _KnownAt = None,
) -> Recalled:
    """The facts about a person, project or thing. Without a date, past and future ones too."""
    graph, moment = call.palace.graph, parse_instant(as_of or local_now())
    active = graph.query_entity(entity, as_of, direction, known_at=known_at)
    past: list[Fact] = []
    future: list[Fact] = []
    if include_ended or (include_ended is None and not as_of):
        begun = graph.query_entity(entity, as_of, direction, known_at=known_at, include_ended=True)
        past = [fact for fact in begun if fact not in active]
        future = [
            fact
            for fact in graph.timeline(entity, known_at=known_at)
            if direction in ("both", fact.direction)
            and fact.valid_from
            and parse_instant(fact.valid_from) > moment
            and fact not in begun
        ]
    groups = {"active_facts": active, "historical_facts": past, "future_facts": future}
    shown = {key: list(map(_fact, facts)) for key, facts in groups.items()}
    every = [fact for facts in shown.values() for fact in facts]
    return Recalled({"entity": entity, "as_of": as_of, "facts": every, "count": len(every)} | shown)


def kg_add(
    call: Call,
    subject: str,
    predicate: Annotated[str, "Such as works_on"],
    object: str,
    valid_from: Annotated[str | None, "YYYY-MM-DD"] = None,
    valid_to: str | None = None,
    source_closet: Annotated[Id | None, "A drawer that says so"] = None,
    wing: str | None = None,
    source_file: Annotated[str | None, UNLISTED] = None,
) -> Json:
    """State a fact, with the period in which it is true."""
    source = _source(call, source_closet)
    change = call.palace.graph.add_triple(
        subject, predicate, object, valid_from, valid_to, source=source, wing=wing
    )
    return _change_result(call, change)


def kg_invalidate(
    call: Call,
    subject: str,
    predicate: str,
    object: str,
    ended: Annotated[str | None, "The last day on which it held. Omit for now"] = None,
) -> Json:
    """End a fact that is no longer true. Its history stays."""
    change = call.palace.graph.invalidate(subject, predicate, object, ended)
    return {"success": True, "fact": change.fact.sentence, "ended": change.fact.valid_to}


def kg_supersede(
    call: Call,
    subject: str,
    predicate: str,
    old_object: str,
    new_object: str,
    at: Annotated[str | None, "The first day of the new fact. Omit for now"] = None,
    wing: str | None = None,
) -> Json:
    """End one fact and start its successor at the same instant."""
    change = call.palace.graph.supersede(subject, predicate, old_object, new_object, at, wing=wing)
    old = change.superseded
    return {
        **_change_result(call, change),
        "superseded": old and old.sentence,
        "at": change.fact.valid_from,
    }


def kg_timeline(
    call: Call, entity: str | None = None, limit: int = 100, offset: int = 0
) -> Recalled:
    """Past and current facts in order, of one entity or of all."""
    facts = call.palace.graph.timeline(entity, limit, offset)
    if len(facts) == limit:
        call.notices.append(f"There may be more, from the offset {offset + limit}.")
    shown = list(map(_fact, facts))
    return Recalled({"entity": entity or "all", "timeline": shown, "count": len(shown)})


def kg_stats(call: Call) -> Json:
    """Counts of the entities and facts, and the predicates in use."""
    stats = call.palace.graph.stats()
    return {key: stats[key] for key in stats.__struct_fields__}


def _fact(fact: Fact) -> dict[str, Any]:
    return {
        key: fact[key]
        for key in (*_FACT_KEYS, *_OPTIONAL_FACT_KEYS)
        if key in _FACT_KEYS or fact[key]
    }


def _change_result(call: Call, change: FactChange) -> dict[str, Any]:
    note_removed(call, change.removed)
    repeat = {} if change.changed else {"reason": "already_exists"}
    return {"success": True, "triple_id": change.id, "fact": change.fact.sentence, **repeat}


def _source(call: Call, id: str | None) -> str | None:
    """The drawer's full id. MemPalace takes any text here, so an unknown id is only a notice."""
    try:
        return call.palace.drawer(id).id if id else None
    except (NotFoundError, UsageError) as error:
        call.notices.append(f"source_closet is left out: {error}")
        return None
