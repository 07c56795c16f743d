"""The commands that copy a palace, bring it back and keep it in order."""

from datetime import datetime
from typing import Annotated, Literal

import typer

from palacelog.commands.options import Json, PalaceFolder, open_palace
from palacelog.commands.output import (
    notice,
    one_line,
    progress_bars,
    show,
    show_json,
    show_table,
)
from palacelog.errors import ModelError
from palacelog.results import Loss, Recovered, Restored
from palacelog.text.dates import local_time
from palacelog.text.labels import counted

_Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
_NoWait = Annotated[bool, typer.Option("--no-wait", help="Do not wait for the vectors.")]


def backup(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The file to write.")],
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Add the vector cache, so a restore embeds nothing.")
    ] = False,
    force: _Force = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Write the ledger and the settings to one file, and verify it.

    Example: palacelog backup ~/palace.zip --vectors
    """
    done = open_palace(context, folder).backup(file, vectors=vectors, force=force)
    if as_json:
        show_json(done)
        return
    events = counted(done.events, "event")
    show(one_line(f"Backed up and verified {events} in {done.path} ({_size(done.size)})."))


def restore(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A backup.")],
    until: Annotated[
        str | None,
        typer.Option("--until", metavar="TIME", help="Stop at this time or event number."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Verify it and say what it holds.")
    ] = False,
    no_wait: _NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Verify a backup and replay it into an empty palace.

    Example: palacelog restore ~/palace.zip --palace ~/restored --until 2026-03-02
    """
    with progress_bars() as progress:
        done = open_palace(context, folder).restore(
            file, until=until, dry_run=dry_run, progress=progress
        )
    if as_json:
        show_json(done)
    else:
        _show_restored(done)
    if not dry_run and not no_wait:
        _wait_for_vectors(context, done.palace)


def recover(
    context: typer.Context,
    into: Annotated[str, typer.Argument(metavar="FOLDER", help="An empty or new folder.")],
    backup: Annotated[
        str | None,
        typer.Option("--backup", metavar="FILE", help="Start from this backup, not the newest."),
    ] = None,
    no_wait: _NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Build a new palace from a damaged one and its backups, and say what was lost.

    It exits with 1 if anything was, or may have been. The new palace is usable all the same.

    Example: palacelog recover ~/recovered
    """
    with progress_bars() as progress:
        done = open_palace(context, folder).recover(into, backup=backup, progress=progress)
    if as_json:
        show_json(done)
    else:
        _show_recovered(done)
    if not no_wait:
        _wait_for_vectors(context, done.palace)
    if done.lost or not done.end_is_known:
        raise typer.Exit(1)


def maintain(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Check the ledger, then compact it and the keyword index.

    Example: palacelog maintain
    """
    done = open_palace(context, folder).maintain(vacuum=True)
    if as_json:
        show_json(done)
    elif done.problems:
        show("\n".join(map(one_line, done.problems)))
    else:
        sizes = f"{_size(done.bytes_before)} to {_size(done.bytes_after)}"
        show(f"The ledger is sound. It and the views went from {sizes}.")
    if done.problems:
        notice("The ledger is damaged. `palacelog recover FOLDER` builds a new palace from it.")
        raise typer.Exit(1)
    if not done.checkpointed:
        notice("Another process is reading, so the write-ahead log was not emptied.")


def export(
    context: typer.Context,
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="The file, or for Markdown an empty folder.")
    ],
    format: Annotated[
        Literal["events", "markdown"],
        typer.Option("--format", help="JSON Lines for `import events`, or a tree for people."),
    ] = "events",
    force: _Force = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Write every event as JSON Lines, or the drawers as Markdown.

    Example: palacelog export --format markdown ~/memories
    """
    done = open_palace(context, folder).export(path, format=format, force=force)
    if as_json:
        show_json(done)
        return
    what = counted(done.count, "event" if format == "events" else "drawer")
    show(one_line(f"Exported {what} to {done.path}."))


def import_events(
    context: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="What `palacelog export` wrote.")],
    no_wait: _NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Verify an export, and add the events that this palace lacks.

    Example: palacelog import events events.jsonl
    """
    palace = open_palace(context, folder)
    done = palace.import_events(file)
    if as_json:
        show_json(done)
    else:
        show(f"Imported {counted(done.new, 'event')}; {done.known:,} already here.")
    if done.erased:
        notice(f"Its purges erased {counted(done.erased, 'event')} that this palace held.")
    if done.unknown_types:
        notice(f"Kept for a newer palacelog to read: {_counts_line(done.unknown_types)}.")
    if done.new and not no_wait:
        _wait_for_vectors(context, str(palace.path))


def _wait_for_vectors(context: typer.Context, folder: str) -> None:
    try:
        with progress_bars() as progress:
            open_palace(context, folder).wait(progress=progress)
    except ModelError as error:
        notice(f"Search goes by keywords until `palacelog wait` can embed: {error}")


def _show_restored(done: Restored) -> None:
    backup = done.backup
    skipped = [f"{name} ({reason})" for name, reason in done.settings_skipped.items()]
    rows = [
        ("Backup", f"{backup.path}, taken {_time(backup.created)}"),
        ("Events", f"{done.events:,} of {backup.events:,}"),
        ("Last event", done.last_recorded and _time(done.last_recorded)),
        ("Types", _counts_line(done.types)),
        ("Vectors", "included" if backup.vectors else "not included"),
        ("Settings written", ", ".join(done.settings_written)),
        ("Settings skipped", ", ".join(skipped)),
        ("Digest", done.digest),
    ]
    show_table((name, value) for name, value in rows if value)
    if done.dry_run:
        show("The backup verifies. Nothing was written.")
    else:
        show(one_line(f"Restored into {done.palace}."))


def _show_recovered(done: Recovered) -> None:
    for reason in done.unusable_backups:
        notice(f"Passed over {reason}")
    backup = f"{counted(done.from_backup, 'event')} of {done.backup}" if done.backup else "none"
    again = f", {done.reappended:,} under a new origin" if done.reappended else ""
    rows = [
        ("From a backup", backup),
        ("From the ledger", counted(done.from_ledger, "event") + again),
        ("From the spool", counted(done.spooled, "capture")),
        *(("Lost", _loss(loss)) for loss in done.lost),
    ]
    if not done.end_is_known:
        rows.append(("Lost", "perhaps later events too: the ledger's end cannot be read"))
    elif not done.lost:
        rows.append(("Lost", "nothing"))
    show_table([*rows, ("Digest", done.digest)])
    show(one_line(f"Recovered into {done.palace}. The damaged palace is as it was."))
    show("To use the new one, move it into the old one's place or set `palace_path` to it.")


def _loss(loss: Loss) -> str:
    parts = [f"events {loss.first}-{loss.last}" if loss.last > loss.first else f"event {loss.last}"]
    if loss.types:
        parts.append(f"({_counts_line(loss.types)})")
    bounds = {"after": loss.after, "before": loss.before}
    if times := " and ".join(f"{word} {_time(time)}" for word, time in bounds.items() if time):
        parts.append(f"recorded {times}")
    return " ".join(parts)


def _counts_line(types: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in types.items())


def _time(text: str) -> str:
    return f"{local_time(datetime.fromisoformat(text)):%Y-%m-%d %H:%M:%S}"


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e6 else f"{count / 1e3:,.0f} kB"
