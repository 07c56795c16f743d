"""`replicate`, and `remote add`, `list` and `remove`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from palacelog.commands.options import Apply, Json, PalaceFolder, PlanHash, open_palace
from palacelog.commands.output import (
    change_lines,
    notice,
    one_line,
    progress_bars,
    remote_status,
    show,
    show_json,
    show_table,
)
from palacelog.errors import PalaceError, UsageError
from palacelog.results import Exchange
from palacelog.text.labels import counted

_Wings = Annotated[
    list[str] | None,
    typer.Option("--wing", metavar="WING", help="Send only this wing. Repeat it for several."),
]
_AllWings = Annotated[bool, typer.Option("--all-wings", help="Lift an earlier limit to wings.")]
_Name = Annotated[str, typer.Argument(metavar="NAME", help="What to call it.")]

app = typer.Typer(no_args_is_help=True)


def replicate(
    context: typer.Context,
    remote: Annotated[
        str | None,
        typer.Argument(
            metavar="[REMOTE]",
            help="A folder, a postgresql:// URL or a saved name; else every saved remote.",
        ),
    ] = None,
    wing: _Wings = None,
    all_wings: _AllWings = False,
    apply: Apply = False,
    plan: PlanHash = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Exchange events with other machines through a remote. Without --apply it is a preview.

    Example: palacelog replicate ~/Sync/memory --apply
    """
    palace = open_palace(context, folder)

    def exchange(where: str) -> Exchange:
        with progress_bars() as progress:
            done = palace.replicate(
                where, wing, all_wings=all_wings, apply=apply, plan=plan, progress=progress
            )
        for text in done.notices:
            notice(text)
        if not as_json:
            show("\n".join(map(one_line, _exchange_lines(done))))
        return done

    if remote is not None:
        done = exchange(remote)
        if as_json:
            show_json(done)
        return
    if wing or all_wings or plan or not (saved := palace.remotes()):
        raise UsageError("name a folder or a postgresql:// URL; `palacelog remote add` saves one")
    exchanges = []
    for saved_remote in saved:
        try:
            exchanges.append(exchange(saved_remote.name))
        except PalaceError as error:
            notice(f"palacelog: {error}")
    if as_json:
        show_json(exchanges)
    if len(exchanges) < len(saved):
        raise typer.Exit(1)


@app.callback()
def remote(folder: PalaceFolder = None) -> None:
    """Save the remotes that the worker replicates with on a schedule.

    Example: palacelog remote add team postgresql://db.example.com/memory --wing orchard
    """


@app.command()
def add(
    context: typer.Context,
    name: _Name,
    location: Annotated[
        str, typer.Argument(metavar="REMOTE", help="A folder, or a postgresql:// URL.")
    ],
    wing: _Wings = None,
    all_wings: _AllWings = False,
    minutes: Annotated[
        float, typer.Option("--every", metavar="MINUTES", help="The time between exchanges.")
    ] = 5,
    folder: PalaceFolder = None,
) -> None:
    """Save a remote, or change one. The worker begins at once, so preview it first.

    Example: palacelog remote add sync ~/Sync/memory --every 10
    """
    saved = open_palace(context, folder).add_remote(
        name, location, wing, all_wings=all_wings, minutes=minutes
    )
    show(one_line(f"{saved.location} gets {_wings(saved.wings)}, every {minutes:g} minutes."))


@app.command("list")
def list_remotes(
    context: typer.Context, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """List the saved remotes, and how far behind each is.

    Example: palacelog remote list
    """
    saved = open_palace(context, folder).remotes()
    if as_json:
        show_json(saved)
    elif saved:
        show_table(
            (remote.name, remote.location, _wings(remote.wings), remote_status(remote))
            for remote in saved
        )
    else:
        notice("No remote is saved; `palacelog remote add` saves one.")


@app.command()
def remove(context: typer.Context, name: _Name, folder: PalaceFolder = None) -> None:
    """Stop replicating with a remote. Nothing is deleted, here or there.

    Example: palacelog remote remove sync
    """
    open_palace(context, folder).remove_remote(name)
    show(one_line(f"{name} is no longer replicated with."))


def _wings(wings: list[str] | None) -> str:
    return "every wing" if wings is None else f"only {', '.join(wings)}"


def _exchange_lines(done: Exchange) -> Iterator[str]:
    yield f"{done.remote}, which gets {_wings(done.wings)}"
    if not (done.received or done.sent or done.payloads_received or done.payloads_sent):
        yield "Nothing is new on either side."
        return
    arrive, leave = ("Received", "Sent") if done.applied else ("To receive", "To send")
    yield f"{arrive}: {_transfer_size(done.received, done.payloads_received)}"
    yield f"{leave}: {_transfer_size(done.sent, done.payloads_sent)}" + (
        f", {done.withheld:,} of them as headers only" if done.withheld else ""
    )
    if done.wings_sent:
        yield "By wing: " + ", ".join(f"{wing} {size:,}" for wing, size in done.wings_sent.items())
    if done.erased:
        yield f"A purge from elsewhere erases the text of {counted(done.erased, 'event')} here."
    if done.changes is not None:
        yield from change_lines(done.changes)
        yield f"This was a preview. Run it with --apply --plan {done.plan}"


def _transfer_size(events: int, payloads: int) -> str:
    late = f" and {counted(payloads, 'payload')} that had been withheld" if payloads else ""
    return counted(events, "event") + late
