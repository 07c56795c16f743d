"""`ui`."""

import webbrowser
from typing import Annotated

import typer

from palacelog.commands._options import PalaceFolder, opened
from palacelog.commands._output import notice, show


def ui(
    context: typer.Context,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    folder: PalaceFolder = None,
) -> None:
    """Look at the palace in a browser. The address holds the token, so keep it to yourself.

    Example: palacelog ui --no-open
    """
    address = opened(context, folder).worker.viewer()
    show(address)
    if not no_open and not webbrowser.open(address):
        notice("No browser was found; open the address yourself.")
