"""The commands that preview, reverse and retrace changes."""

from datetime import datetime
from typing import Annotated

import typer

from palacelog.commands.options import (
    Apply,
    DrawerId,
    DryRun,
    InWings,
    Json,
    PalaceFolder,
    PlanHash,
    open_palace,
)
from palacelog.commands.output import (
    change_lines,
    heading,
    notice,
    one_line,
    printable,
    progress_bars,
    show,
    show_json,
)
from palacelog.errors import UsageError
from palacelog.results import Plan
from palacelog.text.dates import local_time


def sync(
    context: typer.Context,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="Only the project at this path.")
    ] = None,
    wing: InWings = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview, as by default.")] = False,
    apply: Apply = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if it retires over a third of a wing.")
    ] = False,
    plan: PlanHash = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Compare mined project files with the disk: what is new, changed, renamed or deleted.

    Example: palacelog sync --apply
    """
    if dry_run and apply:
        raise UsageError("give --dry-run or --apply, and not both")
    with progress_bars() as progress:
        found = open_palace(context, folder).sync(
            path, wing, apply=apply, force=force, plan=plan, progress=progress
        )
    _show_plan(found, as_json=as_json, to_apply="with --apply")


def relocate(
    context: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="A project's old root, or its wing.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Where it is now.")],
    folder: PalaceFolder = None,
) -> None:
    """Point a project at its new place, for `sync`.

    Example: palacelog relocate /mnt/old/orchard ~/code/orchard
    """
    open_palace(context, folder).relocate(old, new)
    show(one_line(f"The project is now at {new}."))


def bind(
    context: typer.Context,
    wing: Annotated[str, typer.Argument(metavar="WING", help="The wing that it belongs to.")],
    path: Annotated[str, typer.Argument(metavar="[FOLDER]", help="Else the current one.")] = ".",
    folder: PalaceFolder = None,
) -> None:
    """Make a folder's project a part of a wing, even of a confidential one.

    Example: palacelog bind acme ~/clients/acme-site
    """
    root = open_palace(context, folder).bind(wing, path)
    show(one_line(f"{root} now belongs to the wing {wing}."))


def undo(
    context: typer.Context,
    operation: Annotated[
        str | None,
        typer.Argument(metavar="[OPERATION]", help="Its id in `log`; else the last one."),
    ] = None,
    dry_run: DryRun = False,
    plan: PlanHash = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Reverse an operation. This is an operation too, and can be undone.

    Example: palacelog undo --dry-run
    """
    found = open_palace(context, folder).undo(operation, dry_run=dry_run, plan=plan)
    _show_plan(found, as_json=as_json, to_apply="without --dry-run and with")


def history(
    context: typer.Context, id: DrawerId, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Print every version of a drawer, the earliest first.

    Example: palacelog history 3f9a1c2e
    """
    versions = open_palace(context, folder).history(id)
    if as_json:
        show_json(versions)
        return
    blocks, text = [], None
    for version in versions:
        when = f"{local_time(datetime.fromisoformat(version.time)):%Y-%m-%d %H:%M}"
        ended = f", until {version.retired_by}" if version.retired_by else ""
        action = one_line(f"{when}  {version.action} {version.operation}{ended}")
        words = "(the same text)" if version.drawer.text == text else printable(version.drawer.text)
        blocks.append(f"{action}\n{heading(version.drawer)}\n{words}")
        text = version.drawer.text
    show("\n\n".join(blocks))


def diff(
    context: typer.Context,
    first: Annotated[str, typer.Argument(metavar="T1", help="A time, or an event's number.")],
    last: Annotated[
        str | None, typer.Argument(metavar="[T2]", help="A later one; else now.")
    ] = None,
    wing: InWings = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show what the palace learned and dropped between two times.

    Example: palacelog diff "last week" today
    """
    found = open_palace(context, folder).diff(first, last, wing)
    if as_json:
        show_json(found)
    else:
        show("\n".join(map(one_line, change_lines(found))))


def _show_plan(plan: Plan, *, as_json: bool, to_apply: str) -> None:
    for text in plan.notices:
        notice(text)
    if as_json:
        show_json(plan)
        return
    show("\n".join(map(one_line, change_lines(plan.changes))))
    if plan.operation:
        show(f"Done. `palacelog undo {plan.operation[:8]}` reverses it.")
    elif plan.events:
        show(f"This was a preview. Run it {to_apply} --plan {plan.plan}")
