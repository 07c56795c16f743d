"""Taking backups, by hand and on a schedule. A lock keeps backups and purges from overlapping."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from palacelog.backup import archive
from palacelog.backup.archive import settings_files
from palacelog.backup.files import checked_target, publishing, remove_leftovers, scratch_in
from palacelog.disk import as_unwritable
from palacelog.errors import LedgerError, PalaceError, SourceError, Unwritable
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger import copies
from palacelog.ledger.database import connect, explained, shows_damage
from palacelog.ledger.spool import drain, spooled
from palacelog.ledger.store import Ledger
from palacelog.locks import acquired, file_lock
from palacelog.results import Backup
from palacelog.services.config import Config
from palacelog.text.labels import counted

_AUTOMATIC = re.compile(r"auto-(\d+)-\d{8}-\d{6}\.zip")
_SAFETY_COPY = re.compile(r"ledger-format-\w+-\d{8}-\d{6}\.db(-wal|-shm|-journal)?")


def back_up(
    config: Config, ledger: Ledger, path: str | os.PathLike[str], *, vectors: bool, force: bool
) -> Backup:
    target = checked_target(config.layout, path, force=force)
    with backup_lock(ledger.layout):
        verify_and_drain(ledger, config.notify)
        return _write(config, target, vectors=vectors, force=force)


def back_up_if_due(config: Config, ledger: Ledger) -> Path | None:
    layout, settings = config.layout, config.settings
    with backup_lock(ledger.layout):
        if not _is_due(ledger, timedelta(hours=settings.backup_hours)):
            return None
        fresh = _take_automatic(config, ledger)
        for old in _automatic_backups(layout)[: -settings.backups_kept]:
            old.unlink()
        return fresh


def renew_after_purge(config: Config, ledger: Ledger) -> tuple[list[Path], list[Path]]:
    """Replace every copy that palacelog made by itself with one of the ledger as it is now.

    Returns what was deleted, and the other files in backups/, which may still hold purged text.
    If the fresh backup fails, this raises and the older ones stay.
    """
    layout = config.layout
    # A backup that began before the purge ends before this begins, and is deleted with the rest.
    with file_lock(layout, "backup"):
        deleted = remove_leftovers(layout)
        older = _automatic_backups(layout)
        fresh = _take_automatic(config, ledger) if older else None
        older += [path for path in _files_in_backups(layout) if _SAFETY_COPY.fullmatch(path.name)]
        for path in older:
            path.unlink()
        return deleted + older, [path for path in _files_in_backups(layout) if path != fresh]


@contextmanager
def backup_lock(layout: Layout) -> Iterator[None]:
    """Hold the backup lock, and first delete what a killed holder left behind."""
    with ExitStack() as stack:
        try:
            stack.enter_context(acquired(layout, "backup"))
            remove_leftovers(layout)
        except OSError as error:  # Where not even a lock can be written, no purge can run.
            if not as_unwritable(error, layout.state):
                raise
        yield


def verify_and_drain(ledger: Ledger, notify: Callable[[str], None]) -> None:
    """Raise unless the ledger is sound, and take in what hooks have spooled, if the disk allows."""
    copies.require_sound(ledger.layout.ledger)
    waiting = set(spooled(ledger.layout))
    try:
        drain(ledger)
    except (Unwritable, OSError) as error:
        if not (unwritable := as_unwritable(error, ledger.layout.root)):
            raise
        left = counted(len(spooled(ledger.layout)), "event")
        notify(f"Left out: {left} waiting in {ledger.layout.spool} ({unwritable}).")
        return
    if waiting.intersection(spooled(ledger.layout)):
        raise LedgerError(f"another process is holding {ledger.layout.spool}; try again")


def read_back(path: Path, folder: Path) -> Backup:
    """Unpack a backup into a folder, and verify all of it."""
    try:
        manifest = archive.unpack(path, private_folder(folder))
        copies.check_copy(folder / archive.LEDGER)
        with closing(connect(folder / archive.LEDGER)) as connection:
            if copies.last_event(connection) != (manifest.events, manifest.last_hash):
                raise SourceError("its ledger does not end where its manifest says")
        if archive.VECTORS in manifest.members:
            copies.check_foreign(folder / archive.VECTORS, triggers=False)
    except SourceError as error:
        raise SourceError(f"{path}: {error}") from None
    return Backup(
        path=str(path),
        size=path.stat().st_size,
        created=manifest.created.isoformat(),
        events=manifest.events,
        settings=manifest.settings,
        vectors=archive.VECTORS in manifest.members,
    )


def copy_vectors(config: Config, copy: Path) -> bool:
    """Return whether there was a vector cache to copy."""
    cache = config.layout.derived / archive.VECTORS
    if not cache.is_file():
        return False
    try:
        copies.snapshot(cache, copy)
    except sqlite3.Error as error:
        if not shows_damage(error):
            failure = PalaceError(f"{cache} cannot be copied: {error}")
            raise as_unwritable(error, copy) or failure from None
        config.notify("The vector cache is damaged, and is left out.")
        return False
    return True


def _write(config: Config, target: Path, *, vectors: bool, force: bool) -> Backup:
    """The work is done inside the palace or, when that fails for want of room, beside `target`."""
    layout = config.layout
    try:
        return _write_through(layout.root, config, target, vectors=vectors, force=force)
    except (PalaceError, OSError):
        # The failed attempt has freed its room again, so its error alone does not tell the cause.
        if target.is_relative_to(layout.root):
            raise
    return _write_through(target.parent, config, target, vectors=vectors, force=force)


def _write_through(
    folder: Path, config: Config, target: Path, *, vectors: bool, force: bool
) -> Backup:
    layout = config.layout
    with publishing(layout, target, force=force) as draft:
        with scratch_in(folder) as scratch, explained(layout.ledger):
            members = {archive.LEDGER: scratch / archive.LEDGER}
            copies.snapshot(layout.ledger, members[archive.LEDGER])
            with closing(connect(members[archive.LEDGER])) as connection:
                connection.execute("UPDATE heads SET seat = NULL")
                last_event = copies.last_event(connection)
            if vectors and copy_vectors(config, scratch / archive.VECTORS):
                members[archive.VECTORS] = scratch / archive.VECTORS
            for name, data in settings_files(config.notify):
                file = members[archive.SETTINGS + name] = private_file(scratch / name)
                file.write_bytes(data)
            try:
                archive.pack(draft, members, last_event)
            except OSError as error:
                raise PalaceError(f"{target} cannot be written: {error.strerror}") from error
        with scratch_in(folder) as scratch:
            written = read_back(draft, scratch)
    return replace(written, path=str(target))


def _is_due(ledger: Ledger, interval: timedelta) -> bool:
    with ledger.connection() as connection:
        last_event = copies.last_event(connection)
    is_spooled = bool(spooled(ledger.layout))
    if not (taken := _automatic_backups(ledger.layout)):
        return is_spooled or last_event[0] > 0
    try:
        newest = archive.manifest_of(taken[-1])
    except SourceError:
        return True
    # A backup from the future was dated by a wrong clock, and must not hold up the next.
    is_recent = timedelta() <= datetime.now(UTC) - newest.created < interval
    return not is_recent and (is_spooled or last_event != (newest.events, newest.last_hash))


def _take_automatic(config: Config, ledger: Ledger) -> Path:
    verify_and_drain(ledger, config.notify)
    count = max(map(_serial_number, _automatic_backups(ledger.layout)), default=0) + 1
    target = ledger.layout.backups / f"auto-{count:06}-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    _write(config, target, vectors=False, force=False)
    return target


def last_automatic(layout: Layout) -> Path | None:
    return next(reversed(_automatic_backups(layout)), None)


def _automatic_backups(layout: Layout) -> list[Path]:
    """The oldest first, by their count and not by a clock."""
    return sorted(filter(_serial_number, _files_in_backups(layout)), key=_serial_number)


def _serial_number(path: Path) -> int:
    found = _AUTOMATIC.fullmatch(path.name)
    return int(found[1]) if found else 0


def _files_in_backups(layout: Layout) -> list[Path]:
    return sorted(layout.backups.iterdir()) if layout.backups.is_dir() else []
