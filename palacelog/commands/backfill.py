"""`backfill`, which files the histories that assistants have left on this machine."""

import math
import shlex
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.filesize import decimal

from palacelog.commands.mine import show_mine_report
from palacelog.commands.options import Json, PalaceFolder, open_palace
from palacelog.commands.output import (
    confirms,
    is_terminal,
    notice,
    one_line,
    printable,
    progress_bars,
    show,
    show_json,
    show_table,
)
from palacelog.palace import lazy
from palacelog.palace.facade import Palace
from palacelog.results import FoundHistory, MineReport
from palacelog.settings_edit import current_setting, set_setting
from palacelog.text.labels import counted
from palacelog.text.names import GENERAL

_SUBJECT_DRAWERS = 10  # Judged: a smaller room is seldom named after something worth asking about.


def backfill(
    context: typer.Context,
    hosts: Annotated[
        list[str] | None,
        typer.Option("--ide", metavar="HOST", help="Only this one's history. Repeatable."),
    ] = None,
    follow: Annotated[
        bool | None,
        typer.Option(
            "--follow/--no-follow", help="Have the worker keep up with hosts that have no hooks."
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was found, and file nothing.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Find your assistants' past sessions, and file them. It is safe to stop and to repeat.

    Example: palacelog backfill --dry-run
    """
    palace, hosts = open_palace(context, folder), hosts or None
    found = look_for_histories(palace, hosts)
    if not as_json:
        show_histories(found)
    asks = is_terminal() and not (yes or as_json or dry_run)
    report = None
    if found and not dry_run and (not asks or confirms("File them now?")):
        report = file_histories(palace, hosts)
    if follow is not None and not dry_run:
        set_setting("follow_histories", str(follow).lower())
    if as_json:
        show_json({"found": found, "report": report})
    elif report:
        show_outcome(palace, report)
        if follow is None:
            offer_to_follow(found, asks=asks)
    if report and any(skip.failed for skip in report.skipped) and not report.wings:
        raise typer.Exit(1)


def with_history(hosts: Iterable[str]) -> list[str]:
    """Those of the installer's hosts whose history can be read."""
    known = lazy.backfill.histories_of(None)
    return [host for host in hosts if any(history.is_of(host) for history in known)]


def look_for_histories(palace: Palace, hosts: Sequence[str] | None) -> list[FoundHistory]:
    with progress_bars() as progress:
        return palace.histories(hosts, progress=progress)


def show_histories(found: Sequence[FoundHistory]) -> None:
    if not found:
        show("No assistant's history was found. `palacelog mine PATH --mode convos` files exports.")
        return
    show("Found:")
    show_table(
        (
            f"  {history.host}",
            counted(history.projects, "project"),
            counted(history.sessions, "session"),
            decimal(history.bytes),
            _extras(history),
        )
        for history in found
    )
    seconds = sum(history.seconds for history in found)
    span = counted(math.ceil(seconds / 60) or 1, "minute")
    show(f"Filing takes up to about {span}. Search by meaning follows in the background.")


def _extras(history: FoundHistory) -> str:
    parts = (
        history.notes and counted(history.notes, "memory note"),
        history.expired and f"the prompts of {counted(history.expired, 'expired session')}",
    )
    named = " and ".join(part for part in parts if part)
    return named and f"with {named}"


def file_histories(palace: Palace, hosts: Sequence[str] | None) -> MineReport:
    try:
        with progress_bars() as progress:
            report = palace.backfill(hosts=hosts, progress=progress)
    except KeyboardInterrupt:
        notice("Stopped. What was filed is kept, and `palacelog backfill` files the rest.")
        raise
    failures = [f"{skip.path}: {skip.reason}" for skip in report.skipped if skip.failed]
    for text in [*failures, *report.notices]:
        notice(text)
    return report


def show_outcome(palace: Palace, report: MineReport) -> None:
    """What was filed, and for the busiest project its briefing and a question to try."""
    show_mine_report(report)
    readable = palace.wings()
    wings = [wing for wing in report.wings if wing in readable and wing != GENERAL]
    if not (report.filed and wings):
        return
    wing = max(wings, key=report.wings.__getitem__)
    if briefing := palace.start_up(wing).text:
        show(f"\nYour next session in {one_line(wing)} will be told this:\n\n{printable(briefing)}")
    rooms = {
        room: count
        for room, count in palace.rooms(wing).items()
        if room != GENERAL and count >= _SUBJECT_DRAWERS
    }
    subject = max(rooms, key=rooms.__getitem__, default="").replace("-", " ")
    question = f"what did we decide about {subject}" if subject else "what did we work on"
    show("\nTry:")
    show(one_line(f"  {shlex.join(['palacelog', 'search', question, '--wing', wing])}"))


def offer_to_follow(found: Sequence[FoundHistory], *, asks: bool) -> None:
    names = ", ".join(history.host for history in found if not history.has_hooks)
    if not names or current_setting("follow_histories"):
        return
    if asks and confirms(f"No hooks report new sessions of {names}. Look for them regularly?"):
        set_setting("follow_histories", "true")
    else:
        notice(f"`palacelog backfill --follow` has the worker file new sessions of {names} too.")
