"""The options that commands share, and the palace that they name."""

from typing import Annotated, Any

import typer

from palacelog.commands.output import notice
from palacelog.palace.facade import Palace
from palacelog.services.requests import SEARCH_ARGUMENTS


def search_option(name: str, *other_flags: str) -> Any:
    """The option for one of search's arguments. Other commands filter by some of them too."""
    argument = SEARCH_ARGUMENTS[name]
    flag = f"--{name.replace('_', '-')}"
    return typer.Option(flag, *other_flags, metavar=argument.metavar, help=argument.description)


PalaceFolder = Annotated[
    str | None, typer.Option("--palace", metavar="DIR", help="The palace's folder.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
InWings = Annotated[list[str] | None, search_option("wing")]
InRoom = Annotated[str | None, search_option("room")]
InSession = Annotated[str | None, search_option("session")]
ToWing = Annotated[
    str | None, typer.Option("--wing", metavar="WING", help="The wing to file it in.")
]
ToRoom = Annotated[
    str | None, typer.Option("--room", metavar="ROOM", help="The room to file it in.")
]
InHall = Annotated[str | None, search_option("hall")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Drawers' ids, or their starts.")]
DrawerId = Annotated[str, typer.Argument(metavar="ID", help="A drawer's id, or the start of it.")]
Apply = Annotated[bool, typer.Option("--apply", help="Do what the preview shows.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Preview it, and change nothing.")]
PlanHash = Annotated[
    str | None,
    typer.Option("--plan", metavar="HASH", help="Refuse unless the preview is still this one."),
]
Budget = Annotated[int, typer.Option("--budget", metavar="TOKENS", help="The most tokens to use.")]
Since = Annotated[str | None, search_option("since")]
Before = Annotated[str | None, search_option("before")]
KnownAt = Annotated[str | None, search_option("known_at")]


def open_palace(context: typer.Context, folder: str | None) -> Palace:
    """The palace of the --palace nearest to the command. It closes when the command ends."""
    folder = palace_folder(context, folder)
    return context.with_resource(Palace(folder, worker=True, notify=notice))


def palace_folder(context: typer.Context, folder: str | None) -> str | None:
    """The command's own --palace, or else the nearest one before it."""
    outer = context.parent
    while folder is None and outer:
        folder, outer = outer.params.get("folder"), outer.parent
    return folder


def wants_json(context: typer.Context, as_json: bool) -> bool:
    """Whether --json was given to a subcommand or to its group."""
    return as_json or bool(context.parent and context.parent.params.get("as_json"))
