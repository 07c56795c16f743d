"""Making a new palace from a backup."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from palacelog._errors import PalaceError
from palacelog._layout import Layout, private_folder
from palacelog._locks import file_lock
from palacelog._progress import Progress
from palacelog._results.backups import Restored
from palacelog.ledger._backups import archive, copies
from palacelog.ledger._database import connect, explained
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._spool import drain
from palacelog.ledger._upgrade import create_empty
from palacelog.ledger._verify import verify_ledger
from palacelog.palace._backups.files import SCRATCH, publish, remove_leftovers, scratch_in
from palacelog.palace._backups.settings import restore_settings
from palacelog.palace._backups.taking import read_back
from palacelog.palace._setup import Setup
from palacelog.projections import _runner
from palacelog.projections._views import Views

# What hooks, a file system or a file manager put into a folder that holds no memories.
_NO_CONTENT = ("state", "spool", "lost+found", ".DS_Store", "desktop.ini")


def restore(
    setup: Setup, path: Path, until: int | datetime | None, progress: Progress, *, dry_run: bool
) -> Restored:
    layout = setup.layout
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
        digest=None if dry_run else replay(setup, progress),
        settings_written=written,
        settings_skipped=skipped,
    )


@contextmanager
def building(layout: Layout) -> Iterator[Path]:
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


def replay(setup: Setup, progress: Progress) -> str:
    """Build the SQL projections, and return their digest."""
    with closing(Ledger(setup.layout, setup.settings.privacy_allowlist)) as ledger:
        drain(ledger)
        views = Views(ledger, setup.notify)
        views.catch_up(progress=progress)
        return views.read(_runner.digests).overall


@contextmanager
def _scratch(layout: Layout, *, dry_run: bool) -> Iterator[Path]:
    with scratch_in(Path(tempfile.gettempdir())) if dry_run else building(layout) as scratch:
        yield scratch
