"""`watch`."""

from typing import Annotated

import typer

from palacelog.commands._options import Json, PalaceFolder, opened
from palacelog.commands._output import notice, show_json, show_table


def watch(
    context: typer.Context,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A folder to watch; else list them.")
    ] = None,
    mode: Annotated[
        str, typer.Option("--mode", metavar="projects|convos", help="Project files, or chats.")
    ] = "projects",
    wing: Annotated[
        str | None, typer.Option("--wing", metavar="WING", help="The wing to file it in.")
    ] = None,
    every: Annotated[
        float, typer.Option("--every", metavar="MINUTES", help="How often to mine it.")
    ] = 10,
    remove: Annotated[bool, typer.Option("--remove", help="Stop watching it.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Have the worker mine a folder on a schedule.

    Example: palacelog watch ~/notes --every 30
    """
    palace = opened(context, folder)
    if remove:
        palace.unwatch(path or ".")
    elif path is not None:
        palace.watch(path, mode, wing, minutes=every)
    found = palace.watches()
    if as_json:
        show_json(found)
    elif found:
        show_table(
            (one.path, one.mode, f"every {one.minutes:g} min", one.wing or "") for one in found
        )
    else:
        notice("No folder is watched.")
