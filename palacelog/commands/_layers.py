"""The commands that print what an assistant loads."""

from typing import Annotated

import typer

from palacelog._results.shape import Context
from palacelog._text.aaak import SPEC
from palacelog.commands._filing import given
from palacelog.commands._options import (
    Budget,
    InHall,
    InRoom,
    InWings,
    Json,
    KnownAt,
    PalaceFolder,
    opened,
)
from palacelog.commands._output import inert, notice, show, show_json


def identity(
    context: typer.Context,
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="The new identity, - for stdin, or '' for none."),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show or set who the assistant is. Every wake-up begins with it.

    Example: palacelog identity "I am Atlas, the assistant of the Orchard team."
    """
    palace = opened(context, folder)
    if text is not None:
        palace.set_identity(given(text))
    found = palace.identity()
    if as_json:
        show_json({"identity": found})
    elif found:
        show(inert(found))
    else:
        notice("No identity is set.")


def wake_up(
    context: typer.Context,
    wing: InWings = None,
    budget: Budget = 170,
    aaak: Annotated[bool, typer.Option("--aaak", help="Write the facts in shorthand.")] = False,
    known_at: KnownAt = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print the identity and the key facts, for the start of a conversation.

    Example: palacelog wake-up --wing orchard
    """
    found = opened(context, folder).wake_up(wing, budget, aaak=aaak, known_at=known_at)
    _show(found, as_json=as_json)


def recall(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    hall: InHall = None,
    budget: Budget = 500,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print what matters most in a wing or a room.

    Example: palacelog recall --wing orchard --room auth-migration
    """
    found = opened(context, folder).recall(wing, room, budget, hall=hall)
    _show(found, as_json=as_json)
    if found.omitted and found.text:
        notice(f"{found.omitted:,} more drawers did not fit; raise --budget, or search.")


def compress(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most statements.")] = 50,
    spec: Annotated[bool, typer.Option("--spec", help="Explain the shorthand instead.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print key sentences in AAAK, a lossy shorthand. Nothing stored is changed.

    Example: palacelog compress --wing orchard
    """
    if spec:
        show_json({"aaak_spec": SPEC}) if as_json else show(SPEC)
        return
    found = opened(context, folder).compress(wing, room, limit)
    if as_json:
        show_json(found)
    else:
        show(inert(found.text))
        notice(f"About {found.tokens:,} tokens, against {found.plain_tokens:,} written out.")


def _show(found: Context, *, as_json: bool) -> None:
    if as_json:
        show_json(found)
    elif found.text:
        show(inert(found.text))
    else:
        notice("Nothing fits the budget." if found.omitted else "There is nothing to say yet.")
