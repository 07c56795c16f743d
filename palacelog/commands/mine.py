"""The commands that put memories in: `mine`, `save`, `import`, `split` and `watch`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Annotated

import typer

from palacelog.commands.backup import import_events
from palacelog.commands.options import Json, PalaceFolder, ToRoom, ToWing, open_palace
from palacelog.commands.output import (
    notice,
    one_line,
    progress_bars,
    show,
    show_json,
    show_table,
)
from palacelog.errors import UsageError
from palacelog.results import ImportReport, MineReport, Saved, SplitReport
from palacelog.text.decoding import decode, is_binary
from palacelog.text.labels import counted

_NAMES_SHOWN = 5  # Examples for each reason to skip a file; --json lists them all.
# Over a million characters of four bytes each, so a longer note is refused and never cut short.
_MAX_STDIN_BYTES = 4_100_000
_NOUNS = {"file": "file chunk", "diary": "diary entry"}

Mode = Annotated[
    str, typer.Option("--mode", metavar="projects|convos|git", help="Files, chats or commits.")
]
StorePath = Annotated[
    str, typer.Argument(metavar="PATH", help="Its database, its folder, or the folder above.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would be imported, and change nothing.")
]
NoWait = Annotated[
    bool, typer.Option("--no-wait", help="Return as soon as keywords are searchable.")
]

app = typer.Typer(no_args_is_help=True)


def mine(
    context: typer.Context,
    path: Annotated[str, typer.Argument(metavar="PATH", help="A folder, a file or a zip.")],
    mode: Mode = "projects",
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
    no_wait: NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """File a project's files, its commits, or chats. What is unchanged costs nothing.

    Example: palacelog mine ~/Downloads/export.zip --mode convos
    """
    palace = open_palace(context, folder)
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
        show_mine_report(report)
    if report.skipped and not (report.filed or report.unchanged):
        raise typer.Exit(1)


def save(
    context: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The note, or - to read stdin.")],
    wing: ToWing = None,
    room: ToRoom = None,
    hall: Annotated[
        str | None,
        typer.Option(
            "--hall", metavar="HALL", help="facts, events, discoveries, preferences or advice."
        ),
    ] = None,
    replaces: Annotated[
        str | None, typer.Option("--replaces", metavar="ID", help="A drawer that it supersedes.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Keep a note, word for word.

    Example: palacelog save "The deploy window is 16:00" --wing orchard
    """
    saved = open_palace(context, folder).save(
        text_or_stdin(text), wing, room, hall, replaces=replaces
    )
    show_saved(saved, as_json=as_json)


def show_saved(saved: Saved, *, as_json: bool) -> None:
    if saved.removed:
        notice(_removed_line(saved.removed))
    if "purged" in saved.removed:
        notice("Purged words stay out until you undo their purge, which `palacelog log` lists.")
    if saved.id is None:
        reason = "was purged" if "purged" in saved.removed else "is private"
        notice(f"Nothing was saved: all of it {reason}.")
    if as_json:
        show_json(saved)
    elif saved.id:
        show(one_line(f"{'Saved' if saved.new else 'Already saved as'} {saved.id} in {saved.wing}"))


def text_or_stdin(text: str) -> str:
    """An argument's text, or for `-` what stdin holds."""
    if text != "-":
        return text
    data = sys.stdin.buffer.read(_MAX_STDIN_BYTES)
    if is_binary(data):
        raise UsageError("stdin holds binary data, not text")
    return decode(data).rstrip("\n")


def _first_names(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def show_mine_report(report: MineReport) -> None:
    if report.mode == "git":
        filed = counted(report.filed, "commit")
    elif report.mode == "convos":
        filed = (
            f"{counted(report.filed, 'conversation')} ({counted(report.messages, 'new message')})"
        )
        filed += f" and {counted(report.commits, 'commit')}" if report.commits else ""
    else:
        filed = f"{counted(report.filed, 'file')} ({counted(report.chunks, 'new drawer')})"
    verb = "Would file" if report.dry_run else "Filed"
    rest = f"{report.unchanged:,} unchanged, {len(report.skipped):,} skipped"
    show(f"{verb} {filed}; {rest}.")
    if report.wings:
        show(_wings_line(report.wings))
    by_reason = defaultdict(list)
    for skip in report.skipped:
        by_reason["failed" if skip.failed else skip.reason].append(skip.path)
    for reason, names in sorted(by_reason.items(), key=lambda item: -len(item[1])):
        show(one_line(f"Skipped, {reason}: {_first_names(names)}"))
    for encoding in sorted(set(report.encodings.values())):
        names = [name for name, taken in report.encodings.items() if taken == encoding]
        show(one_line(f"Not Unicode, read as {encoding}: {_first_names(names)}"))
    for reason, count in report.ignored.items():
        where = "" if report.mode == "git" else " of chats"
        show(one_line(f"Left out{where}, {reason}: {count:,}"))
    if report.removed:
        show(_removed_line(report.removed))


def _wings_line(wings: Collection[str]) -> str:
    label = "Wings" if len(wings) > 1 else "Wing"
    return one_line(f"{label}: {', '.join(wings)}")


def _removed_line(removed: Mapping[str, int]) -> str:
    return "Removed for privacy: " + ", ".join(f"{kind} ({n:,})" for kind, n in removed.items())


@app.callback()
def importing(folder: PalaceFolder = None) -> None:
    """Bring memories in from elsewhere. The source stays as it is.

    Example: palacelog import mempalace ~/.mempalace
    """


@app.command()
def mempalace(
    context: typer.Context,
    path: StorePath,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Import MemPalace's drawers, diaries, triples, tunnels and identity.

    Example: palacelog import mempalace ~/.mempalace
    """
    palace = open_palace(context, folder)
    with progress_bars() as progress:
        report = palace.import_mempalace(path, dry_run=dry_run, wait=not no_wait, progress=progress)
    _finish_import(report, as_json=as_json)


@app.command("claude-mem")
def claude_mem(
    context: typer.Context,
    path: StorePath,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Import claude-mem's prompts, observations and summaries.

    Example: palacelog import claude-mem ~/.claude-mem
    """
    palace = open_palace(context, folder)
    with progress_bars() as progress:
        report = palace.import_claude_mem(
            path, dry_run=dry_run, wait=not no_wait, progress=progress
        )
    _finish_import(report, as_json=as_json)


def _finish_import(report: ImportReport, *, as_json: bool) -> None:
    for file, cause in report.failed.items():
        notice(f"{file}: {cause}")
    for text in report.notices:
        notice(text)
    if as_json:
        show_json(report)
    else:
        _show_import_report(report)
    if report.failed:
        raise typer.Exit(1)


def _show_import_report(report: ImportReport) -> None:
    kinds = [counted(count, _NOUNS.get(kind, kind)) for kind, count in report.imported.items()]
    verb = "Would import" if report.dry_run else "Imported"
    rest = f"{report.unchanged:,} unchanged, {sum(report.skipped.values()):,} skipped"
    show(f"{verb} {', '.join(kinds) or 'nothing new'}; {rest}.")
    for file in report.files:
        if file not in report.failed:
            show(one_line(f"Read {file}"))
    if report.wings:
        show(_wings_line(report.wings))
    for reason, count in report.skipped.items():
        show(one_line(f"Skipped, {reason}: {count:,}"))
    if report.removed:
        show(_removed_line(report.removed))


app.command("events")(import_events)


def split(
    context: typer.Context,
    path: Annotated[
        str, typer.Argument(metavar="FILE|DIR", help="A file of transcripts, or a folder of them.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output-dir", metavar="DIR", help="Write here, not beside the original."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be written, and write nothing.")
    ] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Cut concatenated transcripts into one file for each conversation. The original stays.

    Example: palacelog split all-chats.txt --output-dir chats --dry-run
    """
    report = open_palace(context, folder).split(path, output, dry_run=dry_run)
    failures = [skip for skip in report.skipped if skip.failed]
    for skip in failures:
        notice(f"{skip.path}: {skip.reason}")
    if as_json:
        show_json(report)
    else:
        _show_split_report(report)
    if failures and not report.pieces:
        raise typer.Exit(1)


def _show_split_report(report: SplitReport) -> None:
    for source, group in groupby(report.pieces, lambda piece: piece.source):
        pieces = list(group)
        show(one_line(f"{source} holds {counted(len(pieces), 'conversation')}:"))
        for piece in pieces:
            size = "not readable" if piece.messages is None else counted(piece.messages, "message")
            show(one_line(f"  {piece.path} ({size}{'' if piece.new else ', already there'})"))
    for reason, count in Counter(skip.reason for skip in report.skipped if not skip.failed).items():
        show(one_line(f"Left as it is, {reason}: {counted(count, 'file')}"))
    written = counted(sum(piece.new for piece in report.pieces), "file")
    show(f"{'Would write' if report.dry_run else 'Wrote'} {written}.")


def watch(
    context: typer.Context,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A folder to watch; else list them.")
    ] = None,
    mode: Mode = "projects",
    wing: ToWing = None,
    every: Annotated[
        float, typer.Option("--every", metavar="MINUTES", help="How often to mine it.")
    ] = 10,
    remove: Annotated[bool, typer.Option("--remove", help="Stop watching it.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Have the worker mine a folder on a schedule.

    Example: palacelog watch ~/notes --every 30
    """
    palace = open_palace(context, folder)
    if remove:
        palace.unwatch(path or ".")
    elif path is not None:
        palace.watch(path, mode, wing, minutes=every)
    found = palace.watches()
    if as_json:
        show_json(found)
    elif found:
        show_table(
            (watched.path, watched.mode, f"every {watched.minutes:g} min", watched.wing or "")
            for watched in found
        )
    else:
        notice("No folder is watched.")
