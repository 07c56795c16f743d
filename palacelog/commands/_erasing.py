"""`forget`, which hides, and `purge`, which erases. Both show what they would take first."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from palacelog._errors import UsageError
from palacelog._results.basic import Drawer
from palacelog.commands._filing import given
from palacelog.commands._options import DryRun, Json, PalaceFolder, opened
from palacelog.commands._output import counted, notice, one_line, show, show_json
from palacelog.commands._progress_bars import progress_bars
from palacelog.commands._rendering import first_words, origin

_Ids = Annotated[
    list[str] | None, typer.Argument(metavar="[ID]...", help="Drawers' ids, or their starts.")
]
_Source = Annotated[
    str | None,
    typer.Option("--source", metavar="PATH", help="A source as hits show it, or its folder."),
]
_Session = Annotated[
    str | None, typer.Option("--session", metavar="ID", help="A conversation's own id.")
]
_Wing = Annotated[str | None, typer.Option("--wing", metavar="WING", help="A wing.")]
_Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]

_SHOWN = 20
_NOTHING = "Nothing matches."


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
    palace = opened(context, folder)
    hide = partial(palace.forget, ids or (), source=source, session=session, wing=wing)
    if dry_run:
        drawers = hide(dry_run=True)
        show_json(drawers) if as_json else show("\n".join(_listed(drawers, "Would forget")))
        return
    if not yes:
        _confirm(_listed(hide(dry_run=True), "This forgets"), "nothing was forgotten")
    drawers = hide()
    show_json(drawers) if as_json else show(f"Forgot {counted(len(drawers), 'drawer')}.")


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
    palace, match = opened(context, folder), match and given(match)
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
        lines = _listed(found.drawers, f"This erases {counted(found.events, 'event')}, and text of")
        if dry_run or not found.events or (rescan and not sys.stdin.isatty()):
            show_json(found) if as_json else show("\n".join(lines) if found.events else _NOTHING)
            return
        _confirm(lines, "nothing was purged")
    with progress_bars() as progress:
        done = erase(progress=progress)
    for text in done.notices:
        notice(text)
    erased = f"Erased {counted(done.events, 'event')}, from {counted(len(done.drawers), 'drawer')}."
    show_json(done) if as_json else show(erased if done.events else _NOTHING)


def _listed(drawers: Sequence[Drawer], verb: str) -> list[str]:
    return [
        f"{verb} {counted(len(drawers), 'drawer')}:",
        *(
            one_line(f"{one.short_id}  {one.wing}/{one.room}  {origin(one)}  {first_words(one)}")
            for one in drawers[:_SHOWN]
        ),
        *([f"and {len(drawers) - _SHOWN:,} more"] if drawers[_SHOWN:] else []),
    ]


def _confirm(preview: list[str], otherwise: str) -> None:
    for line in preview:
        notice(line)
    if not sys.stdin.isatty():
        raise UsageError(f"{otherwise}; add --yes to go ahead")
    typer.confirm("Go ahead?", abort=True, err=True)
