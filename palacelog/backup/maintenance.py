"""Checking and compacting the ledger and the views, and cleaning up after a purge."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection

from palacelog.backup.create import backup_lock, renew_after_purge
from palacelog.errors import PalaceError
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.database import connect, explained
from palacelog.ledger.verify import verify_ledger
from palacelog.locks import file_lock
from palacelog.projections.database import Damaged, DerivedFile
from palacelog.results import Maintenance, Progress
from palacelog.services.purge import PurgeService
from palacelog.services.runtime import Runtime

_INTERVAL_SECONDS = 24 * 3600  # Verifying reads the whole ledger, so it is done only daily.
# Writers wait behind a checkpoint that waits for a reader, so it does not wait long.
_CHECKPOINT_MILLISECONDS = 200
# How long replaced text keeps its vectors. A judgement: most undos and reads of the past go back
# less far. After that an undo embeds it again, and `known_at` finds it by keywords.
_KEPT_VECTOR_DAYS = 30


def is_due(layout: Layout) -> bool:
    stamp = _stamp(layout)
    # A stamp can be a moment ahead of the clock, or far ahead if the clock was wrong.
    return not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) >= _INTERVAL_SECONDS


def maintain(runtime: Runtime, *, vacuum: bool) -> Maintenance:
    layout = runtime.config.layout
    with backup_lock(layout):
        before = _size(layout)
        problems = verify_ledger(layout.ledger)
        checkpointed = False
        if not problems:
            with explained(layout.ledger):
                checkpointed = _compact(layout.ledger, vacuum=vacuum)
            _maintain_views(runtime, vacuum=vacuum)
            replaced = datetime.now(UTC) - timedelta(_KEPT_VECTOR_DAYS)
            runtime.vectors.reclaim(runtime.ledger.number_at(replaced))
            write_atomically(_stamp(layout), b"")
    return Maintenance(
        problems=problems,
        checkpointed=checkpointed,
        vacuumed=vacuum and not problems,
        bytes_before=before,
        bytes_after=_size(layout),
    )


def finish_purge(runtime: Runtime, purges: PurgeService, progress: Progress) -> list[str]:
    """Remove all that was made from purged text, automatic backups too. Returns notices."""

    def renew_backups() -> list[str]:
        deleted, left = renew_after_purge(runtime.config, runtime.ledger)
        renewed = ["The automatic backups were replaced by a new one."] if deleted else []
        return renewed + [f"{path} was left alone, and may hold the text." for path in left]

    return purges.finish(renew_backups, progress)


def _maintain_views(runtime: Runtime, *, vacuum: bool) -> None:
    views = runtime.views
    views.catch_up()
    if not views.read(_is_sound):
        runtime.config.notify("The views are damaged, and are being replayed from the ledger.")
        views.rebuild()
    path = views.read(_file_of)
    with file_lock(runtime.config.layout, "rebuild"):  # No generation is deleted meanwhile.
        if not path.exists():
            return  # A rebuild has just replaced it with a fresh one.
        try:
            with DerivedFile(path).writing() as connection:
                connection.exec_driver_sql("INSERT INTO keywords (keywords) VALUES ('optimize')")
            _compact(path, vacuum=vacuum)
        except sqlite3.Error as error:
            raise PalaceError(f"{path}: {error}") from None
        except Damaged as damage:
            runtime.config.notify(f"Replaying the ledger, because of {damage}")
        else:
            return
    views.rebuild()


def _is_sound(views: Connection) -> bool:
    return bool(views.exec_driver_sql("PRAGMA integrity_check(1)").scalar() == "ok")


def _file_of(views: Connection) -> Path:
    return Path(views.exec_driver_sql("PRAGMA database_list").all()[0].file)


def _compact(path: Path, *, vacuum: bool) -> bool:
    """Return whether the write-ahead log could be emptied."""
    with closing(connect(path)) as connection:
        if vacuum:
            connection.execute("VACUUM")
        connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_MILLISECONDS}")
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def _stamp(layout: Layout) -> Path:
    return layout.state / "maintained"


def _size(layout: Layout) -> int:
    total = 0
    derived = ("views-*", "vectors.db*", "chroma-*/**/*.*")
    files = (path for pattern in derived for path in layout.derived.glob(pattern))
    for path in (*layout.root.glob("ledger.db*"), *files):
        try:
            total += path.stat().st_size
        except FileNotFoundError:
            continue  # A log goes when its last connection closes.
    return total
