"""The options that commands share, and the palace that they name."""

from typing import Annotated

import typer

from palacelog.commands.output import notice
from palacelog.palace.facade import Palace

PalaceFolder = Annotated[
    str | None, typer.Option("--palace", metavar="DIR", help="The palace's folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
InWings = Annotated[
    list[str] | None,
    typer.Option("--wing", metavar="WING", help="Only this wing. Repeat it for several."),
]
InRoom = Annotated[str | None, typer.Option("--room", metavar="ROOM", help="Only this room.")]
ToRoom = Annotated[
    str | None, typer.Option("--room", metavar="ROOM", help="The room to file it in.")
]
InHall = Annotated[str | None, typer.Option("--hall", metavar="HALL", help="Only this hall.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Drawers' ids, or their starts.")]
DrawerId = Annotated[str, typer.Argument(metavar="ID", help="A drawer's id, or the start of it.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Preview it, and change nothing.")]
PlanHash = Annotated[
    str | None,
    typer.Option("--plan", metavar="HASH", help="Refuse unless the preview is still this one."),
]
Budget = Annotated[int, typer.Option("--budget", metavar="TOKENS", help="The most tokens to use.")]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="DATE", help="From this time on, such as 'last week'."),
]
Before = Annotated[str | None, typer.Option("--before", metavar="DATE", help="Before this time.")]
KnownAt = Annotated[
    str | None,
    typer.Option(
        "--known-at", metavar="TIME", help="As the palace was at this time or event number."
    ),
]


def opened(context: typer.Context, folder: str | None) -> Palace:
    """The palace of the --palace nearest to the command. It closes when the command ends."""
    outer = context.parent
    while folder is None and outer:
        folder, outer = outer.params.get("folder"), outer.parent
    return context.with_resource(Palace(folder, worker=True, notify=notice))
