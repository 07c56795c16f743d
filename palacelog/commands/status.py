"""The commands that report on a palace and look after it."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from palacelog.commands.install import named_folder
from palacelog.commands.options import Before, Json, PalaceFolder, Since, opened
from palacelog.commands.output import (
    one_line,
    progress_bars,
    show,
    show_json,
    show_table,
    standing,
)
from palacelog.text.labels import counted

if TYPE_CHECKING:
    from palacelog.doctor.checks import Report


def status(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Show what the palace holds, and how far each projection lags.

    Example: palacelog status --json
    """
    found = opened(context, folder).status()
    if as_json:
        show_json(found)
        return
    wings = ", ".join(f"{name} ({count:,})" for name, count in found.wings.items())
    lag = ", ".join(f"{name} {events:,}" for name, events in found.lag.items() if events)
    show_table(
        [
            ("Palace", found.palace),
            ("Events", f"{found.events:,}"),
            ("Drawers", f"{found.drawers:,}"),
            ("Wings", wings or "none"),
            ("Embedder", found.embedder),
            ("Lag in events", lag or "none"),
            *((f"Remote {one.name}", standing(one)) for one in found.remotes),
        ]
    )


def log(
    context: typer.Context,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most to show.")] = 20,
    action: Annotated[
        str | None, typer.Option("--action", metavar="ACTION", help="Such as mine, save or forget.")
    ] = None,
    since: Since = None,
    before: Before = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """List the operations in the ledger, the latest first.

    Example: palacelog log --limit 5
    """
    entries = opened(context, folder).log(limit, action=action, since=since, before=before)
    if as_json:
        show_json(entries)
        return
    show_table(
        (
            entry.operation,
            f"{datetime.fromisoformat(entry.time).astimezone():%Y-%m-%d %H:%M}",
            entry.action,
            entry.summary,
            entry.about or "",
            f"event {entry.last_event}"
            if entry.first_event == entry.last_event
            else f"events {entry.first_event}-{entry.last_event}",
        )
        for entry in entries
    )


def verify(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Check the hash chain, and every projection against a replay.

    Example: palacelog verify --json
    """
    with progress_bars() as progress:
        found = opened(context, folder).verify(progress=progress)
    if as_json:
        show_json(found)
    elif found.ok:
        show(f"Verified {counted(found.events or 0, 'event')}. Digest: {found.digest}")
    else:
        show("\n".join(map(one_line, found.problems)))
    if not found.ok:
        raise typer.Exit(1)


def rebuild(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One projection, as `status` names it.")
    ] = None,
    folder: PalaceFolder = None,
) -> None:
    """Replay the ledger into new projections. Nothing is embedded twice.

    Example: palacelog rebuild vectors
    """
    with progress_bars() as progress:
        opened(context, folder).rebuild(name, progress=progress)
    show(one_line(f"Rebuilt {name or 'every projection'}."))


def wait(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Wait until every projection, the vectors included, has caught up.

    Example: palacelog wait
    """
    with progress_bars() as progress:
        opened(context, folder).wait(progress=progress)


# `doctor`.

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def doctor(
    context: typer.Context,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Check the palace, the worker and the assistants' settings, and say how to fix them.

    Example: palacelog doctor --fix
    """
    from palacelog.doctor.checks import examine

    report = examine(named_folder(context), fix=fix)
    if as_json:
        show_json(report)
    else:
        _show(report)
    if not report.ok:
        raise typer.Exit(1)


def _show(report: "Report") -> None:
    for message in report.fixed:
        show(one_line(f"Fixed: {message}"))
    width = max(len(one.check) for one in report.findings)
    for one in report.findings:
        level = typer.style(f"{one.level:<7}", fg=_COLOURS[one.level])
        show(f"{level}  {one.check:<{width}}  {one_line(one.message)}")
        if one.fix:
            show(f"{'':<{width + 9}}  -> {one_line(one.fix)}")
    problems = sum(one.level == "problem" for one in report.findings)
    fixable = sum(one.fixable for one in report.findings)
    offer = (
        f" `palacelog doctor --fix` deals with {counted(fixable, 'finding')}." if fixable else ""
    )
    show(f"\n{counted(problems, 'problem') if problems else 'No problems'}.{offer}")
