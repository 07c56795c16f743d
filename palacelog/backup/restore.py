"""Making a new palace from a backup, or from backups and the remains of a damaged one."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from palacelog.backup import archive
from palacelog.backup.archive import restore_settings
from palacelog.backup.create import copy_vectors, read_back
from palacelog.backup.files import PARTIAL, SCRATCH, absolute, publish, remove_leftovers, scratch_in
from palacelog.backup.salvage import salvage
from palacelog.errors import NotFoundError, PalaceError, SourceError, UsageError
from palacelog.layout import Layout, private_folder, write_atomically
from palacelog.ledger import copies
from palacelog.ledger.copies import copy_through
from palacelog.ledger.database import connect, explained
from palacelog.ledger.spool import drain, spooled
from palacelog.ledger.store import Ledger
from palacelog.ledger.upgrade import create_empty
from palacelog.ledger.verify import verify_ledger
from palacelog.locks import file_lock
from palacelog.projections import runner
from palacelog.projections.database import Damaged, DerivedFile
from palacelog.projections.views import Views
from palacelog.results import Backup, Progress, Recovered, Restored
from palacelog.services.config import Config

# What hooks, a file system or a file manager put into a folder that holds no memories.
_NO_CONTENT = ("state", "spool", "lost+found", ".DS_Store", "desktop.ini")


def restore(
    config: Config, path: Path, until: int | datetime | None, progress: Progress, *, dry_run: bool
) -> Restored:
    layout = config.layout
    with _scratch(layout, dry_run=dry_run) as scratch:
        backup = read_back(path, scratch)
        with closing(connect(scratch / archive.LEDGER)) as source:
            through = copies.cut_at(source, until)
            counting = "SELECT type, count(*) FROM events WHERE number <= ? GROUP BY type"
            types = dict(source.execute(counting, (through,)))
            last = "SELECT recorded_at FROM events WHERE number = ?"
            (last_recorded,) = source.execute(last, (through,)).fetchone() or (None,)
        if until is not None and not through:
            raise PalaceError(f"{path} holds nothing as early as {until}")
        if not dry_run:
            with new_ledger(layout, scratch) as connection:
                copies.copy_through(scratch / archive.LEDGER, connection, through)
            if backup.vectors:
                adopt_vectors(layout, scratch / archive.VECTORS)
        written, skipped = restore_settings(
            scratch / archive.SETTINGS, backup.settings, dry_run=dry_run
        )
    return Restored(
        backup=backup,
        palace=str(layout.root),
        dry_run=dry_run,
        events=through,
        last_recorded=last_recorded,
        types=types,
        digest=None if dry_run else replay(config, progress),
        settings_written=written,
        settings_skipped=skipped,
    )


@contextmanager
def _scratch_in_empty_palace(layout: Layout) -> Iterator[Path]:
    """A scratch folder inside a palace that must be empty. A failure leaves it as it was."""
    if layout.has_ledger():
        raise PalaceError(f"{layout.root} holds a palace already; name an empty or new folder")
    is_new = not layout.root.exists()
    for path in private_folder(layout.root).iterdir():
        if path.name not in _NO_CONTENT and not path.name.startswith(SCRATCH):
            raise PalaceError(f"{layout.root} holds {path.name}; name an empty or new folder")
    layout.root.chmod(0o700)
    try:
        with scratch_in(layout.root) as scratch:
            yield scratch
    except BaseException:
        if is_new:
            with suppress(OSError):  # It stays if anything else has been put there.
                layout.root.rmdir()
        raise
    with file_lock(layout, "backup"):
        remove_leftovers(layout)


@contextmanager
def new_ledger(layout: Layout, scratch: Path) -> Iterator[sqlite3.Connection]:
    """An empty ledger to fill. It is verified, and only then becomes the palace's."""
    draft = scratch / f"new-{os.urandom(4).hex()}.db"
    with explained(draft):
        create_empty(draft)
        with closing(connect(draft)) as connection:
            yield connection
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if problems := verify_ledger(draft):
        raise PalaceError(f"the new ledger does not verify, and was discarded: {problems[0]}")
    with file_lock(layout, "migrate"):
        publish(draft, layout.ledger)


def adopt_vectors(layout: Layout, cache: Path) -> None:
    with explained(cache), closing(connect(cache)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    target = private_folder(layout.derived) / archive.VECTORS
    with file_lock(layout, "vector-cache"):
        if not target.exists():
            publish(cache, target)


def replay(config: Config, progress: Progress) -> str:
    """Build the SQL projections, and return their digest."""
    with closing(Ledger(config.layout, config.settings.privacy_allowlist)) as ledger:
        drain(ledger)
        views = Views(ledger, config.notify)
        views.catch_up(progress=progress)
        return views.read(runner.digests).overall


@contextmanager
def _scratch(layout: Layout, *, dry_run: bool) -> Iterator[Path]:
    with (
        scratch_in(Path(tempfile.gettempdir()))
        if dry_run
        else _scratch_in_empty_palace(layout) as scratch
    ):
        yield scratch


def recover(
    config: Config, path: str | os.PathLike[str], given: Path | None, progress: Progress
) -> Recovered:
    """Build a palace at `path` from a damaged one, which is only read and must be closed."""
    into = absolute(path)
    old, new = config.layout, Layout(into)
    if into.is_relative_to(old.root):
        raise UsageError(f"{into} is in the damaged palace; name a folder outside it")
    if not old.root.is_dir():
        raise NotFoundError(f"there is no palace in {old.root}")
    with _scratch_in_empty_palace(new) as scratch:
        unpacked = scratch / "backup"
        backup, unusable = (
            (read_back(given, unpacked), []) if given else _newest_good_backup(old, unpacked)
        )
        with new_ledger(new, scratch) as connection:
            if backup:
                copy_through(unpacked / archive.LEDGER, connection, backup.events)
            found = salvage(old.ledger, connection, scratch, at_least=_events_projected(old))
            if not (backup or found.events or spooled(old)):
                raise PalaceError(
                    f"{old.root} has no usable backup and no readable event; "
                    "name a backup that is kept elsewhere with --backup"
                )
        if copy_vectors(config, scratch / archive.VECTORS):
            adopt_vectors(new, scratch / archive.VECTORS)
        waiting = spooled(old)
        for file in waiting:
            write_atomically(new.spool / file.name, file.read_bytes())
    return Recovered(
        palace=str(into),
        backup=backup.path if backup else None,
        unusable_backups=unusable,
        from_backup=backup.events if backup else 0,
        from_ledger=found.events,
        reappended=found.reappended,
        spooled=len(waiting),
        lost=found.lost,
        end_is_known=found.end_is_known,
        digest=replay(config._replace(layout=new), progress),
    )


def _newest_good_backup(layout: Layout, folder: Path) -> tuple[Backup | None, list[str]]:
    unusable = []
    dated: list[tuple[int, datetime, Path]] = []
    for path in sorted(layout.backups.glob("*")):
        if path.name.startswith("ledger-format-") or path.suffix == PARTIAL:
            continue
        try:
            manifest = archive.manifest_of(path)
        except (SourceError, OSError) as error:
            unusable.append(f"{path}: {error}")
        else:
            dated.append((manifest.events, manifest.created, path))
    for *_, path in sorted(dated, reverse=True):
        try:
            return read_back(path, folder), unusable
        except SourceError as error:
            unusable.append(str(error))
            shutil.rmtree(folder)
    return None, unusable


def _events_projected(layout: Layout) -> int:
    """How far the views had come, which tells of events that the ledger has no trace of."""
    reached = [0]
    for path in layout.derived.glob("views-*.db"):
        try:
            with DerivedFile(path).reading() as connection:
                reached.append(runner.checkpoint(connection).number)
        except Damaged:
            continue  # They can tell nothing.
    return max(reached)
