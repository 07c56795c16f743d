"""Making a new palace from the backups and the remains of a damaged one, which is only read."""

import shutil
from datetime import datetime
from pathlib import Path

from palacelog._errors import NotFoundError, PalaceError, SourceError, UsageError
from palacelog._layout import Layout, write_atomically
from palacelog._progress import Progress
from palacelog._results.backups import Backup, Recovered
from palacelog.ledger._backups import archive
from palacelog.ledger._backups.copies import copy_through
from palacelog.ledger._backups.salvage import salvage
from palacelog.ledger._spool import spooled
from palacelog.palace._backups.files import PARTIAL
from palacelog.palace._backups.restoring import adopt_vectors, building, new_ledger, replay
from palacelog.palace._backups.taking import copy_vectors, read_back
from palacelog.palace._facade.core import Core
from palacelog.projections import _runner
from palacelog.projections._sqlite import Damaged, DerivedFile


def recover(palace: Core, into: Path, given: Path | None, progress: Progress) -> Recovered:
    old, new = palace._setup.layout, Layout(into)
    if into.is_relative_to(old.root):
        raise UsageError(f"{into} is in the damaged palace; name a folder outside it")
    if not old.root.is_dir():
        raise NotFoundError(f"there is no palace in {old.root}")
    # Reading the ledger's bytes would drop this process's locks on it.
    palace.close()
    with building(new) as scratch:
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
        if copy_vectors(palace, scratch / archive.VECTORS):
            adopt_vectors(new, scratch / archive.VECTORS)
        waiting = spooled(old)
        for path in waiting:
            write_atomically(new.spool / path.name, path.read_bytes())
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
        digest=replay(palace._setup._replace(layout=new), progress),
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
                reached.append(_runner.checkpoint(connection).number)
        except Damaged:
            continue  # They can tell nothing.
    return max(reached)
