"""`why`: the requests and the reasoning behind a commit, a file or a line."""

from typing import Annotated

import typer

from palacelog.commands.options import Budget, InWings, Json, PalaceFolder, open_palace
from palacelog.commands.output import notice, printable, show, show_json
from palacelog.services.requests import WHY_BUDGET


def why(
    context: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="COMMIT|PATH[:LINE]",
            help="A hash or another name of a commit, a file or folder, or a file's lines.",
        ),
    ],
    wing: InWings = None,
    budget: Budget = WHY_BUDGET,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show the commits behind a file or a line, who asked for them, and the reasoning.

    Example: palacelog why src/auth/token.py:42
    """
    found = open_palace(context, folder).why(target, wing, budget=budget)
    if as_json:
        show_json(found)
    elif found.text:
        show(printable(found.text))
    for text in found.notices:
        notice(text)
