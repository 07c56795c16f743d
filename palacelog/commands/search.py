"""`search`, and the commands that browse a palace."""

from typing import Annotated

import typer

from palacelog.commands import output
from palacelog.commands.options import (
    Before,
    InHall,
    InRoom,
    InWings,
    Json,
    KnownAt,
    PalaceFolder,
    Since,
    opened,
)
from palacelog.commands.output import (
    DEFAULT_LIMIT,
    first_words,
    heading,
    inert,
    notice,
    origin,
    show_hits,
    show_json,
    show_table,
)


def search(
    context: typer.Context,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="A question, some words or an identifier.")
    ],
    wing: InWings = None,
    room: InRoom = None,
    hall: InHall = None,
    type: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="TYPE", help="Such as bugfix, decision, note or file."),
    ] = None,
    file: Annotated[
        str | None, typer.Option("--file", metavar="PATH", help="Only what touched this file.")
    ] = None,
    since: Since = None,
    before: Before = None,
    known_at: KnownAt = None,
    limit: Annotated[
        int, typer.Option("--limit", metavar="N", help="The most hits to show.")
    ] = DEFAULT_LIMIT,
    rerank: Annotated[
        bool, typer.Option("--rerank", help="Have a second, slower model read the best hits.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what each signal adds to a hit's score.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Find memories by their words and their meaning.

    Example: palacelog search "why did we switch to GraphQL" --wing orchard
    """
    hits = opened(context, folder).search(
        " ".join(query),
        limit,
        wing,
        room=room,
        hall=hall,
        type=type,
        file=file,
        since=since,
        before=before,
        known_at=known_at,
        rerank=rerank,
    )
    show_hits(hits, as_json=as_json, explain=explain)


def show(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="A drawer's id, or the start of it.")],
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print one drawer, even one that has been replaced.

    Example: palacelog show 3f9a1c2e
    """
    drawer = opened(context, folder).drawer(id)
    if as_json:
        show_json(drawer)
    else:
        output.show(f"{heading(drawer)}\n{inert(drawer.text)}")


def drawers(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    known_at: KnownAt = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """List every live drawer.

    Example: palacelog drawers --wing orchard --room docs
    """
    found = opened(context, folder).drawers(wing, room, known_at=known_at)
    if as_json:
        show_json(found)
    else:
        show_table(
            (one.short_id, one.time[:10], f"{one.wing}/{one.room}", origin(one), first_words(one))
            for one in found
        )


def list_wings(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """List the wings, and how many drawers each has.

    Example: palacelog list-wings
    """
    _show_counts(opened(context, folder).wings(), as_json=as_json)


def list_rooms(
    context: typer.Context, wing: InWings = None, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """List the rooms, and how many drawers each has.

    Example: palacelog list-rooms --wing orchard
    """
    _show_counts(opened(context, folder).rooms(wing), as_json=as_json)


def _show_counts(counts: dict[str, int], *, as_json: bool) -> None:
    if as_json:
        show_json(counts)
    elif counts:
        show_table(counts.items())
    else:
        notice("The palace is empty; `palacelog mine` or `save` fills it.")
