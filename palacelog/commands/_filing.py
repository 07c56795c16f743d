"""`mine` and `save`."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated

import typer

from palacelog._errors import UsageError
from palacelog._results.basic import MineReport, Saved
from palacelog._text.decoding import decode, is_binary
from palacelog.commands._options import Json, PalaceFolder, ToRoom, opened
from palacelog.commands._output import counted, notice, one_line, show, show_json
from palacelog.commands._progress_bars import progress_bars

_NAMES_SHOWN = 5
_MOST_STDIN_BYTES = 4_100_000


def mine(
    context: typer.Context,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A folder, a file or a zip.")],
    mode: Annotated[
        str, typer.Option("--mode", metavar="projects|convos", help="Project files, or chats.")
    ] = "projects",
    wing: Annotated[
        str | None,
        typer.Option("--wing", metavar="WING", help="The wing to file it in, not its project's."),
    ] = None,
    room: ToRoom = None,
    extract: Annotated[
        str | None,
        typer.Option(
            "--extract", metavar="general", help="Also file decisions and the like as quotes."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be filed, and change nothing.")
    ] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Return as soon as keywords are searchable.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """File a project's files, or chats. What is unchanged costs nothing.

    Example: palacelog mine ~/Downloads/export.zip --mode convos
    """
    palace = opened(context, folder)
    with progress_bars() as progress:
        report = palace.mine(
            path,
            mode,
            wing,
            room,
            extract=extract,
            dry_run=dry_run,
            wait=not no_wait,
            progress=progress,
        )
    for skip in report.skipped:
        if skip.failed:
            notice(f"{skip.path}: {skip.reason}")
    for text in report.notices:
        notice(text)
    if as_json:
        show_json(report)
    else:
        show_report(report)
    if report.skipped and not (report.filed or report.unchanged):
        raise typer.Exit(1)


def save(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The note, or - to read stdin.")],
    wing: Annotated[
        str | None,
        typer.Option("--wing", metavar="WING", help="The wing to file it in."),
    ] = None,
    room: ToRoom = None,
    hall: Annotated[
        str | None,
        typer.Option(
            "--hall", metavar="HALL", help="facts, events, discoveries, preferences or advice."
        ),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Keep a note, word for word.

    Example: palacelog save "The deploy window is 16:00" --wing orchard
    """
    saved = opened(context, folder).save(given(text), wing, room, hall)
    show_saved(saved, as_json=as_json)


def show_saved(saved: Saved, *, as_json: bool) -> None:
    if saved.removed:
        notice(removed_line(saved.removed))
    if saved.id is None:
        notice("Nothing was saved: all of it is private.")
    if as_json:
        show_json(saved)
    elif saved.id:
        show(one_line(f"{'Saved' if saved.new else 'Already saved as'} {saved.id} in {saved.wing}"))


def given(text: str) -> str:
    """An argument's text, or for `-` what stdin holds."""
    if text != "-":
        return text
    data = sys.stdin.buffer.read(_MOST_STDIN_BYTES)
    if is_binary(data):
        raise UsageError("stdin holds binary data, not text")
    return decode(data).rstrip("\n")


def show_report(report: MineReport) -> None:
    is_chats = report.mode == "convos"
    wholes = counted(report.filed, "conversation" if is_chats else "file")
    parts = counted(report.messages + report.chunks, "new message" if is_chats else "new drawer")
    verb = "Would file" if report.dry_run else "Filed"
    rest = f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped"
    show(f"{verb} {wholes} ({parts}); {rest}.")
    if report.wings:
        show(one_line(f"Wing{'s' * (len(report.wings) > 1)}: {', '.join(report.wings)}"))
    by_reason = defaultdict(list)
    for skip in report.skipped:
        by_reason["failed" if skip.failed else skip.reason].append(skip.path)
    for reason, names in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if names[_NAMES_SHOWN:] else ""
        show(one_line(f"Skipped, {reason}: {', '.join(names[:_NAMES_SHOWN])}{more}"))
    for reason, count in report.ignored.items():
        show(one_line(f"Left out of chats, {reason}: {count:,}"))
    if report.removed:
        show(removed_line(report.removed))


def removed_line(removed: Mapping[str, int]) -> str:
    return "Removed for privacy: " + ", ".join(f"{kind} ({n:,})" for kind, n in removed.items())
