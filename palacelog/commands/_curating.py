"""The commands that change where memories are filed, and which are shown."""

from typing import Annotated

import typer

from palacelog._results.basic import Drawer
from palacelog.commands._filing import given
from palacelog.commands._options import DrawerId, Ids, Json, PalaceFolder, ToRoom, opened
from palacelog.commands._output import counted, one_line, show, show_json


def move(
    context: typer.Context,
    ids: Ids,
    wing: Annotated[
        str | None, typer.Option("--wing", metavar="WING", help="The wing to file it in.")
    ] = None,
    room: ToRoom = None,
    hall: Annotated[
        str | None, typer.Option("--hall", metavar="HALL", help="The hall to file it in.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """File drawers in another wing, room or hall.

    Example: palacelog move 3f9a1c2e --room auth-migration
    """
    _report("Moved", opened(context, folder).move(ids, wing, room, hall), as_json=as_json)


def pin(
    context: typer.Context, ids: Ids, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Put drawers first in every wake-up.

    Example: palacelog pin 3f9a1c2e
    """
    _report("Pinned", opened(context, folder).pin(ids), as_json=as_json)


def unpin(
    context: typer.Context, ids: Ids, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Let pinned drawers take their ordinary place again.

    Example: palacelog unpin 3f9a1c2e
    """
    _report("Unpinned", opened(context, folder).unpin(ids), as_json=as_json)


def edit(
    context: typer.Context,
    id: DrawerId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The new text, or - to read stdin.")],
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Give a drawer another text. It keeps its id and its earlier versions.

    Example: palacelog edit 3f9a1c2e "The deploy window is 17:00"
    """
    drawer = opened(context, folder).edit(id, given(text))
    show_json(drawer) if as_json else show(f"Edited {drawer.short_id}.")


def archive(
    context: typer.Context,
    wing: Annotated[str, typer.Argument(metavar="WING", help="A finished project.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take it out of the archive.")] = False,
    folder: PalaceFolder = None,
) -> None:
    """Leave a wing out of searches and wake-ups that do not name it.

    Example: palacelog archive orchard-v1
    """
    palace = opened(context, folder)
    palace.unarchive(wing) if remove else palace.archive(wing)
    show(one_line(f"{wing} is {'no longer ' * remove}archived."))


def rename_wing(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The wing's name now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    folder: PalaceFolder = None,
) -> None:
    """Rename a wing. The old name then leads to the new one.

    Example: palacelog rename-wing orchard-v2 orchard
    """
    opened(context, folder).rename_wing(old, new)
    show(one_line(f"Renamed {old} to {new}."))


def merge_wings(
    context: typer.Context,
    wings: Annotated[list[str], typer.Argument(metavar="WING...", help="The wings to merge.")],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The wing that takes them in.")],
    folder: PalaceFolder = None,
) -> None:
    """Merge wings into the last one named. Their names then lead to it.

    Example: palacelog merge-wings orchard-api orchard-web orchard
    """
    opened(context, folder).merge_wings(wings, into)
    show(one_line(f"Merged {', '.join(wings)} into {into}."))


def _report(verb: str, drawers: list[Drawer], *, as_json: bool) -> None:
    show_json(drawers) if as_json else show(f"{verb} {counted(len(drawers), 'drawer')}.")
