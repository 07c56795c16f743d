"""`kg`: stating facts, ending them, and asking what held when."""

from collections.abc import Sequence
from typing import Annotated

import typer

from palacelog.commands.options import Json, KnownAt, PalaceFolder, open_palace
from palacelog.commands.output import notice, one_line, printable, show, show_json, show_table
from palacelog.results import Fact, FactChange

app = typer.Typer(no_args_is_help=True)

_Subject = Annotated[str, typer.Argument(metavar="SUBJECT", help="A person, project or thing.")]
_Predicate = Annotated[
    str, typer.Argument(metavar="PREDICATE", help="A relationship, such as works_at.")
]
_Object = Annotated[str, typer.Argument(metavar="OBJECT", help="An entity or a value.")]
_AnyEntity = Annotated[
    str | None, typer.Argument(metavar="[ENTITY]", help="Only the facts of this entity.")
]
_AsOf = Annotated[
    str | None, typer.Option("--as-of", metavar="DATE", help="What was true then, and not now.")
]
_Ended = Annotated[
    bool, typer.Option("--include-ended", "--all", help="Add the facts that have ended.")
]
_Confidence = Annotated[
    float | None, typer.Option("--confidence", metavar="NUMBER", help="From 0 to 1.")
]
_Source = Annotated[
    str | None, typer.Option("--source", metavar="ID", help="The drawer that it comes from.")
]
_Wing = Annotated[
    str | None, typer.Option("--wing", metavar="WING", help="The wing that it is about.")
]


@app.callback()
def kg(folder: PalaceFolder = None) -> None:
    """Keep facts, each with the period in which it was true.

    Example: palacelog kg query Maya --as-of 2026-01-20
    """


@app.command()
def add(
    context: typer.Context,
    subject: _Subject,
    predicate: _Predicate,
    object: _Object,
    valid_from: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="When it began to hold.")
    ] = None,
    valid_to: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last day on which it holds.")
    ] = None,
    confidence: _Confidence = None,
    source: _Source = None,
    wing: _Wing = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """State a fact.

    Example: palacelog kg add Maya assigned_to auth-migration --from 2026-01-15
    """
    change = open_palace(context, folder).graph.add_triple(
        subject, predicate, object, valid_from, valid_to, confidence, source=source, wing=wing
    )
    _show_change(change, "Added", as_json=as_json)


@app.command()
def invalidate(
    context: typer.Context,
    subject: _Subject,
    predicate: _Predicate,
    object: _Object,
    ended: Annotated[
        str | None,
        typer.Option("--ended", metavar="DATE", help="The last day on which it held."),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """End a fact, by default now. It stays in the timeline.

    Example: palacelog kg invalidate Maya assigned_to auth-migration --ended 2026-02-01
    """
    change = open_palace(context, folder).graph.invalidate(subject, predicate, object, ended)
    _show_change(change, "Ended", as_json=as_json)


@app.command()
def supersede(
    context: typer.Context,
    subject: _Subject,
    predicate: _Predicate,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The object that ends.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The object that starts.")],
    at: Annotated[
        str | None, typer.Option("--at", metavar="DATE", help="When the new one starts.")
    ] = None,
    confidence: _Confidence = None,
    source: _Source = None,
    wing: _Wing = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """End one fact and start the next at one instant, by default now.

    Example: palacelog kg supersede Kai works_at Acme Initech --at 2026-03-01
    """
    change = open_palace(context, folder).graph.supersede(
        subject, predicate, old, new, at, confidence, source=source, wing=wing
    )
    _show_change(change, "Added", as_json=as_json)


@app.command()
def query(
    context: typer.Context,
    entity: Annotated[str, typer.Argument(metavar="ENTITY", help="A subject or an object.")],
    as_of: _AsOf = None,
    known_at: KnownAt = None,
    direction: Annotated[
        str, typer.Option("--direction", metavar="WAY", help="outgoing, incoming or both.")
    ] = "both",
    include_ended: _Ended = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show what holds of an entity.

    Example: palacelog kg query Maya --as-of 2026-01-20 --known-at 2026-03-01
    """
    facts = open_palace(context, folder).graph.query_entity(
        entity, as_of, direction, known_at=known_at, include_ended=include_ended
    )
    _show_facts(facts, as_json=as_json)


@app.command()
def relationship(
    context: typer.Context,
    predicate: _Predicate,
    as_of: _AsOf = None,
    known_at: KnownAt = None,
    include_ended: _Ended = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show the facts that have one predicate.

    Example: palacelog kg relationship depends_on
    """
    facts = open_palace(context, folder).graph.query_relationship(
        predicate, as_of, known_at=known_at, include_ended=include_ended
    )
    _show_facts(facts, as_json=as_json)


@app.command()
def timeline(
    context: typer.Context,
    entity: _AnyEntity = None,
    known_at: KnownAt = None,
    limit: Annotated[
        int | None, typer.Option("--limit", metavar="N", help="The most facts to show.")
    ] = None,
    offset: Annotated[int, typer.Option("--offset", metavar="N", help="Skip this many.")] = 0,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show past, current and future facts, the earliest first.

    Example: palacelog kg timeline auth-migration
    """
    facts = open_palace(context, folder).graph.timeline(entity, limit, offset, known_at=known_at)
    _show_facts(facts, as_json=as_json)


@app.command()
def stats(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Count the entities and the facts.

    Example: palacelog kg stats --json
    """
    found = open_palace(context, folder).graph.stats()
    if as_json:
        show_json(found)
        return
    show_table(
        [
            ("Entities", found.entities),
            ("Facts", found.triples),
            ("  current", found.current_facts),
            ("  ended", found.expired_facts),
            ("  derived", found.derived_facts),
        ]
    )
    if found.relationship_types:
        show(one_line(f"Predicates: {', '.join(found.relationship_types)}"))


@app.command()
def export(
    context: typer.Context,
    entity: _AnyEntity = None,
    format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="mermaid or graphml.")
    ] = "mermaid",
    as_of: _AsOf = None,
    known_at: KnownAt = None,
    include_ended: _Ended = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print the graph as Mermaid or GraphML.

    Example: palacelog kg export --format graphml > facts.graphml
    """
    text = open_palace(context, folder).graph.export(
        format, entity, as_of=as_of, known_at=known_at, include_ended=include_ended
    )
    if as_json:
        show_json({"format": format.lower(), "text": text})
    else:
        show(printable(text).rstrip())


def _show_change(change: FactChange, verb: str, *, as_json: bool) -> None:
    done = [("Ended", change.superseded)] if change.superseded else []
    done.append((verb, change.fact))
    if as_json:
        show_json([fact for _, fact in done])
    else:
        for word, fact in done:
            period = f" ({text})" if (text := _period(fact)) else ""
            show(
                one_line(f"{word if change.changed else 'Already known'}: {fact.sentence}{period}")
            )
    if change.removed:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in change.removed.items())
        notice(f"The privacy filter removed: {kinds}.")


def _show_facts(facts: Sequence[Fact], *, as_json: bool) -> None:
    if as_json:
        show_json(facts)
    elif facts:
        show_table((fact.subject, fact.predicate, fact.object, _remarks(fact)) for fact in facts)
    else:
        show("No facts.")


def _period(fact: Fact) -> str:
    bounds = (("from", fact.valid_from), ("to", fact.valid_to))
    return " ".join(f"{word} {bound[:16].replace('T', ' ')}" for word, bound in bounds if bound)


def _remarks(fact: Fact) -> str:
    remarks = (
        _period(fact),
        not fact.current and "not current",
        fact.model_written and "model-written",
        fact.confidence < 1 and f"confidence {fact.confidence:g}",
        fact.source and f"{'derived from' if fact.derived else 'source'} {fact.source}",
    )
    return ", ".join(remark for remark in remarks if remark)
