"""The commands that report on a palace and look after it."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

import palacelog
from palacelog.commands.options import Before, Json, PalaceFolder, Since, open_palace, palace_folder
from palacelog.commands.output import (
    one_line,
    progress_bars,
    remote_status,
    show,
    show_json,
    show_table,
)
from palacelog.text.dates import local_time
from palacelog.text.labels import counted

if TYPE_CHECKING:
    from palacelog.doctor.checks import Report

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


def status(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Show what the palace holds, how far each projection lags, and any problem.

    Example: palacelog status --json
    """
    found = open_palace(context, folder).status()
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
            *((f"Remote {remote.name}", remote_status(remote)) for remote in found.remotes),
            *(("Problem", f"{problem.message}. {problem.fix}") for problem in found.problems),
        ]
    )


def overview(context: typer.Context, folder: str | None) -> None:
    """What a bare `palacelog` prints: where things stand, and what to do next."""
    palace = open_palace(context, folder)
    found, wing = palace.status(), palace.own_wing()
    steps = [("palacelog doctor", "see how to fix what is wrong")] if found.problems else []
    if found.drawers:
        wings = counted(len(found.wings), "wing")
        show(one_line(f"{counted(found.drawers, 'drawer')} in {wings}, at {found.palace}."))
    else:
        show("Nothing is remembered yet.")
    if latest := palace.sessions(wing, limit=1) if wing in found.wings else []:
        show(one_line(f"The last session in {wing} was on {latest[0].last[:10]}."))
    for problem in found.problems:
        show(one_line(f"Problem: {problem.message}."))
    if not (found.events and palace.health().last_captures):
        show("No assistant's hooks have captured a session yet.")
        steps.append(("palacelog install", "connect your assistants, if you have not"))
    if not found.drawers:
        steps.append(("palacelog backfill", "bring in your past sessions"))
    elif wing in found.wings:
        steps.append(("palacelog context", "see what the next session here will be told"))
        steps.append(("palacelog why FILE", "read why a file is as it is"))
    if found.drawers:
        steps.append(("palacelog search QUESTION", "ask about past work"))
        steps.append(("palacelog ui", "read your history in a browser"))
    steps.append(("palacelog --help", "list every command"))
    show("\nNext:")
    show_table((f"  {command}", purpose) for command, purpose in steps)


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
    entries = open_palace(context, folder).log(limit, action=action, since=since, before=before)
    if as_json:
        show_json(entries)
        return
    show_table(
        (
            entry.operation,
            f"{local_time(datetime.fromisoformat(entry.time)):%Y-%m-%d %H:%M}",
            entry.action,
            f"{entry.summary} (undone)" if entry.undone_by else entry.summary,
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
        found = open_palace(context, folder).verify(progress=progress)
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
        open_palace(context, folder).rebuild(name, progress=progress)
    show(one_line(f"Rebuilt {name or 'every projection'}."))


def wait(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Wait until every projection, the vectors included, has caught up.

    Example: palacelog wait
    """
    with progress_bars() as progress:
        open_palace(context, folder).wait(progress=progress)


def doctor(
    context: typer.Context,
    fix: Annotated[bool, typer.Option("--fix", help="Apply the fixes that are safe.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Check the palace, the worker and the assistants' settings, and say how to fix them.

    Example: palacelog doctor --fix
    """
    # The checks load the database libraries, and `--help` and completion import every command.
    from palacelog.doctor.checks import examine

    report = examine(palace_folder(context, folder), palacelog.Palace, fix=fix)
    if as_json:
        show_json(report)
    else:
        _show_findings(report)
    if not report.ok:
        raise typer.Exit(1)


def _show_findings(report: "Report") -> None:
    for message in report.fixed:
        show(one_line(f"Fixed: {message}"))
    width = max(len(finding.check) for finding in report.findings)
    for finding in report.findings:
        level = typer.style(f"{finding.level:<7}", fg=_COLOURS[finding.level])
        show(f"{level}  {finding.check:<{width}}  {one_line(finding.message)}")
        if finding.fix:
            show(f"{'':<{width + 9}}  -> {one_line(finding.fix)}")
    problems = sum(finding.level == "problem" for finding in report.findings)
    fixable = sum(finding.fixable for finding in report.findings)
    offer = (
        f" `palacelog doctor --fix` deals with {counted(fixable, 'finding')}." if fixable else ""
    )
    show(f"\n{counted(problems, 'problem') if problems else 'No problems'}.{offer}")
