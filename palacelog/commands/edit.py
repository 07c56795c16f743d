"""The commands that move, correct, hide and erase memories."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from palacelog.commands.mine import text_or_stdin
from palacelog.commands.options import (
    DrawerId,
    DryRun,
    Ids,
    Json,
    PalaceFolder,
    ToRoom,
    ToWing,
    open_palace,
)
from palacelog.commands.output import (
    first_words,
    notice,
    one_line,
    origin,
    progress_bars,
    show,
    show_json,
)
from palacelog.errors import UsageError
from palacelog.results import Drawer
from palacelog.text.labels import counted, pointer

_Ids = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="Drawers' ids, or their starts.")
]
_Source = Annotated[
    str | None,
    typer.Option("--source", metavar="PATH", help="A source as hits show it, or its folder."),
]
_Session = Annotated[
    str | None, typer.Option("--session", metavar="ID", help="A session's whole id.")
]
_Wing = Annotated[str | None, typer.Option("--wing", metavar="WING", help="A wing.")]
_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_DRAWERS_SHOWN = 20  # About one screen, above the question that asks to go ahead.
_NOTHING = "Nothing matches."


def move(
    context: typer.Context,
    ids: Ids,
    wing: ToWing = None,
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
    _report("Moved", open_palace(context, folder).move(ids, wing, room, hall), as_json=as_json)


def pin(
    context: typer.Context, ids: Ids, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Put drawers first in every wake-up.

    Example: palacelog pin 3f9a1c2e
    """
    _report("Pinned", open_palace(context, folder).pin(ids), as_json=as_json)


def unpin(
    context: typer.Context, ids: Ids, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Let pinned drawers take their ordinary place again.

    Example: palacelog unpin 3f9a1c2e
    """
    _report("Unpinned", open_palace(context, folder).unpin(ids), as_json=as_json)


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
    drawer = open_palace(context, folder).edit(id, text_or_stdin(text))
    if as_json:
        show_json(drawer)
    else:
        show(f"Edited {drawer.short_id}.")


def supersede(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The drawer that no longer holds.")],
    new: Annotated[
        str | None, typer.Argument(metavar="[NEW]", help="The drawer that holds instead.")
    ] = None,
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="TEXT", help="Save this as the new one; - reads stdin."),
    ] = None,
    statement: Annotated[
        str | None,
        typer.Option("--statement", metavar="WORDS", help="Only the sentence with these words."),
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Say that OLD still holds, whatever replaced it.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Mark a drawer or a statement as replaced. It stays, and points at what holds now.

    Example: palacelog supersede 3f9a1c2e --text "The deploy window is 17:00"
    """
    drawer = open_palace(context, folder).supersede(
        old, new, text=text and text_or_stdin(text), statement=statement, remove=remove
    )
    if as_json:
        show_json(drawer)
    elif drawer.superseded_by:
        show(one_line(f"{drawer.short_id}: {pointer(drawer)}"))
    else:
        show(f"Nothing replaces {drawer.short_id}.")


def archive(
    context: typer.Context,
    wing: Annotated[str, typer.Argument(metavar="WING", help="A finished project.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take it out of the archive.")] = False,
    folder: PalaceFolder = None,
) -> None:
    """Leave a wing out of searches and wake-ups that do not name it.

    Example: palacelog archive orchard-v1
    """
    palace = open_palace(context, folder)
    if remove:
        palace.unarchive(wing)
        show(one_line(f"{wing} is no longer archived."))
    else:
        palace.archive(wing)
        show(one_line(f"{wing} is archived."))


def rename_wing(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The wing's name now.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    folder: PalaceFolder = None,
) -> None:
    """Rename a wing. The old name then leads to the new one.

    Example: palacelog rename-wing orchard-v2 orchard
    """
    open_palace(context, folder).rename_wing(old, new)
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
    open_palace(context, folder).merge_wings(wings, into)
    show(one_line(f"Merged {', '.join(wings)} into {into}."))


def _report(verb: str, drawers: list[Drawer], *, as_json: bool) -> None:
    if as_json:
        show_json(drawers)
    else:
        show(f"{verb} {counted(len(drawers), 'drawer')}.")


def forget(
    context: typer.Context,
    ids: _Ids = None,
    source: _Source = None,
    session: _Session = None,
    wing: _Wing = None,
    dry_run: DryRun = False,
    yes: _Yes = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Hide drawers from every search and summary. `undo` brings them back.

    Example: palacelog forget 3f9a1c2e --yes
    """
    palace = open_palace(context, folder)
    hide = partial(palace.forget, ids or (), source=source, session=session, wing=wing)
    if dry_run:
        drawers = hide(dry_run=True)
        if as_json:
            show_json(drawers)
        else:
            show("\n".join(_preview_lines(drawers, "Would forget")))
        return
    if not yes:
        _confirm(_preview_lines(hide(dry_run=True), "This forgets"), "nothing was forgotten")
    drawers = hide()
    if as_json:
        show_json(drawers)
    else:
        show(f"Forgot {counted(len(drawers), 'drawer')}.")


def purge(
    context: typer.Context,
    ids: _Ids = None,
    source: _Source = None,
    session: _Session = None,
    wing: _Wing = None,
    match: Annotated[
        str | None,
        typer.Option("--match", metavar="TEXT", help="Whatever holds this text, or - for stdin."),
    ] = None,
    rescan: Annotated[
        bool, typer.Option("--rescan", help="Whatever today's privacy filter finds a secret in.")
    ] = False,
    dry_run: DryRun = False,
    yes: _Yes = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Erase memories for good, with their old versions. This cannot be undone.

    Example: palacelog purge --match hunter2 --yes
    """
    palace, match = open_palace(context, folder), match and text_or_stdin(match)
    erase = partial(
        palace.purge,
        ids or (),
        source=source,
        session=session,
        wing=wing,
        match=match,
        rescan=rescan,
    )
    if dry_run or not yes:
        found = erase(dry_run=True)
        lines = _preview_lines(
            found.drawers, f"This erases {counted(found.events, 'event')}, and text of"
        )
        if found.hidden:
            lines.append(f"and {counted(found.hidden, 'drawer')} in confidential wings, not shown")
        if dry_run or not found.events or (rescan and not sys.stdin.isatty()):
            for text in found.notices:
                notice(text)
            if as_json:
                show_json(found)
            else:
                show("\n".join(lines) if found.events else _NOTHING)
            return
        _confirm(lines, "nothing was purged")
    with progress_bars() as progress:
        done = erase(progress=progress)
    for text in done.notices:
        notice(text)
    drawers = counted(len(done.drawers) + done.hidden, "drawer")
    erased = f"Erased {counted(done.events, 'event')}, from {drawers}."
    if as_json:
        show_json(done)
    else:
        show(erased if done.events else _NOTHING)


def _preview_lines(drawers: Sequence[Drawer], verb: str) -> list[str]:
    lines = [f"{verb} {counted(len(drawers), 'drawer')}:"]
    for drawer in drawers[:_DRAWERS_SHOWN]:
        place = f"{drawer.wing}/{drawer.room}"
        lines.append(
            one_line(f"{drawer.short_id}  {place}  {origin(drawer)}  {first_words(drawer)}")
        )
    if len(drawers) > _DRAWERS_SHOWN:
        lines.append(f"and {len(drawers) - _DRAWERS_SHOWN:,} more")
    return lines


def _confirm(preview: list[str], refusal: str) -> None:
    for line in preview:
        notice(line)
    if not sys.stdin.isatty():
        raise UsageError(f"{refusal}; add --yes to go ahead")
    typer.confirm("Go ahead?", abort=True, err=True)
