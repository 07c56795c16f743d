"""`search`, and the commands that print or count drawers."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from palacelog.commands import output
from palacelog.commands.options import (
    DrawerId,
    InRoom,
    InSession,
    InWings,
    Json,
    KnownAt,
    PalaceFolder,
    open_palace,
    search_option,
)
from palacelog.commands.output import (
    first_words,
    heading,
    notice,
    one_line,
    origin,
    printable,
    show_json,
    show_table,
)
from palacelog.results import Fact, Hit, Hits
from palacelog.services.requests import SearchArgument, with_search_arguments
from palacelog.text.labels import since_then

_DEFAULT_LIMIT = 5  # Fewer than elsewhere, since a terminal shows each hit's whole text.


def _describe(argument: SearchArgument) -> tuple[Any, object]:
    if argument.name == "query":  # Its words need no quotes around them.
        return list[str], typer.Argument(metavar=argument.metavar, help=argument.help)
    mempalaces = ["--results"] if argument.name == "limit" else []
    return argument.type, search_option(argument.name, *mempalaces)


@with_search_arguments(_describe, limit=_DEFAULT_LIMIT)
def search(
    context: typer.Context,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what each signal adds to a hit's score.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
    **arguments: Any,
) -> None:
    """Find memories by their words and their meaning.

    Example: palacelog search "why did we switch to GraphQL" --wing orchard
    """
    query = " ".join(arguments.pop("query"))
    hits = open_palace(context, folder).search(query, **arguments)
    _show_hits(hits, as_json=as_json, explain=explain)


def show(
    context: typer.Context,
    id: DrawerId,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print one drawer, even one that has been replaced.

    Example: palacelog show 3f9a1c2e
    """
    drawer = open_palace(context, folder).drawer(id)
    if as_json:
        show_json(drawer)
    else:
        output.show(f"{heading(drawer)}\n{printable(drawer.text)}")


def drawers(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    session: InSession = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """List every live drawer.

    Example: palacelog drawers --wing orchard --room docs
    """
    found = open_palace(context, folder).drawers(wing, room, session=session, known_at=known_at)
    if as_json:
        show_json(found)
    else:
        show_table(
            (
                drawer.short_id,
                drawer.time[:10],
                f"{drawer.wing}/{drawer.room}",
                origin(drawer),
                first_words(drawer),
            )
            for drawer in found
        )


def list_wings(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """List the wings, and how many drawers each has.

    Example: palacelog list-wings
    """
    _show_counts(open_palace(context, folder).wings(), as_json=as_json)


def list_rooms(
    context: typer.Context, wing: InWings = None, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """List the rooms, and how many drawers each has.

    Example: palacelog list-rooms --wing orchard
    """
    _show_counts(open_palace(context, folder).rooms(wing), as_json=as_json)


def _show_counts(counts: dict[str, int], *, as_json: bool) -> None:
    if as_json:
        show_json(counts)
    elif counts:
        show_table(counts.items())
    else:
        notice("The palace is empty; `palacelog mine` or `save` fills it.")


def _show_hits(hits: Hits, *, as_json: bool, explain: bool) -> None:
    if as_json:
        show_json(list(hits))
    else:
        facts = "\n".join(map(_fact_line, hits.facts))
        blocks = [facts, *(_hit_block(hit, explained=explain) for hit in hits)]
        output.show("\n\n".join(filter(None, blocks)) or "Nothing relevant.")
    if hits.caution:
        notice(hits.caution)
    if hits.elsewhere:
        wings = ", ".join(f"{name} ({count})" for name, count in hits.elsewhere.items())
        notice(f"Other wings have matches: {wings}. Search without --wing to see them.")
    for text in hits.notices:
        notice(text)


def _fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    mark = " (model-written)" if fact.model_written else ""
    return (
        f"{typer.style('Fact:', fg='cyan', bold=True)} {one_line(f'{fact.sentence}{since}{mark}')}"
    )


def _hit_block(hit: Hit, *, explained: bool) -> str:
    shares = ", ".join(f"{name} {value:+.2f}" for name, value in hit.signals.items())
    why = [typer.style(f"score {hit.score:.2f}: {shares}", dim=True)] if explained else []
    return "\n".join([heading(hit), *_remarks(hit), *why, _highlighted(hit.text, hit.matches)])


def _remarks(hit: Hit) -> list[str]:
    said = since_then([str(change) for change in hit.changed_files])
    also = ", ".join(f"{other.kind} {other.id[:8]}" for other in hit.folded)
    lines = [hit.reason, also and f"Also told in: {also}", said]
    return [typer.style(one_line(line), dim=True) for line in lines if line]


def _highlighted(text: str, matches: Sequence[tuple[int, int]]) -> str:
    pieces, position = [], 0
    for start, end in matches:
        match = typer.style(printable(text[start:end]), fg="yellow", bold=True)
        pieces += [printable(text[position:start]), match]
        position = end
    return "".join([*pieces, printable(text[position:])])
