"""Backups, restoring, recovery, upkeep and exports. Each loads its modules when it is called."""

import os
from pathlib import Path
from typing import Literal

from palacelog._errors import LedgerError, UsageError
from palacelog._progress import Progress, unreported
from palacelog._results.backups import (
    Backup,
    EventsImported,
    Exported,
    Maintenance,
    Recovered,
    Restored,
)
from palacelog._text.dates import When
from palacelog.palace._facade.revisiting import RevisitingMethods
from palacelog.palace._requests import Filters, existing_path

_Path = str | os.PathLike[str]


class BackupMethods(RevisitingMethods):
    def backup(self, path: _Path, *, vectors: bool = False, force: bool = False) -> Backup:
        """Write the ledger and the settings to one file, and verify it by reading it back."""
        from palacelog.palace._backups.taking import back_up

        self._require_ledger()
        return back_up(self, path, vectors=vectors, force=force)

    def backup_if_due(self) -> Path | None:
        """Back up into backups/ if `backup_hours` have passed and the ledger has changed."""
        if not self._setup.settings.backup_hours or not self._exists:
            return None
        from palacelog.palace._backups.taking import back_up_if_due

        return back_up_if_due(self)

    def restore(
        self,
        path: _Path,
        *,
        until: When | int | None = None,
        dry_run: bool = False,
        progress: Progress = unreported,
    ) -> Restored:
        """Fill this palace, which must be empty, from a backup. `wait` then builds the vectors.

        `until` is a time or an event's number. Settings files are written only where there are
        none, and apply to palaces that are opened afterwards.
        """
        from palacelog.palace._backups.restoring import restore

        moment = Filters.checked(known_at=until).known_at
        return restore(self._setup, existing_path(path), moment, progress, dry_run=dry_run)

    def recover(
        self, into: _Path, *, backup: _Path | None = None, progress: Progress = unreported
    ) -> Recovered:
        """Build a new palace from a backup and from what can be read of this one's ledger.

        `backup` defaults to the newest good one in backups/.
        """
        from palacelog.palace._backups.files import absolute
        from palacelog.palace._backups.recovering import recover

        given = None if backup is None else existing_path(backup)
        return recover(self, absolute(into), given, progress)

    def maintain(self, *, vacuum: bool = False) -> Maintenance:
        """Verify the ledger, empty its write-ahead log and optimise the keyword index."""
        from palacelog.palace._backups.upkeep import maintain

        self._require_ledger()
        self._finish_any_purge()
        return maintain(self, vacuum=vacuum)

    def maintain_if_due(self) -> Maintenance | None:
        """`maintain`, at most once a day. Raises LedgerError when the ledger is damaged."""
        from palacelog.ledger._database import RECOVER
        from palacelog.palace._backups.upkeep import is_due

        if not self._exists or not is_due(self._setup.layout):
            return None
        done = self.maintain()
        if done.problems:
            ledger = self._setup.layout.ledger
            raise LedgerError(f"{ledger} is damaged ({done.problems[0]}); {RECOVER}")
        return done

    def export(
        self, path: _Path, *, format: Literal["events", "markdown"] = "events", force: bool = False
    ) -> Exported:
        """Write every event to a JSON Lines file, or the live drawers to a folder of Markdown."""
        from palacelog.palace._backups.events import export_events
        from palacelog.palace._backups.files import absolute
        from palacelog.palace._backups.markdown import export_markdown

        if format not in ("events", "markdown"):
            raise UsageError(f"there is no format {format!r}; there are events and markdown")
        self._require_ledger()
        if format == "events":
            return export_events(self, path, force=force)
        drawers = self._engine.reading.drawers(Filters())
        return export_markdown(self._setup.layout, drawers, absolute(path))

    def import_events(self, path: _Path) -> EventsImported:
        """Add the events of an export that this palace lacks. A file with a flaw adds none."""
        from palacelog.palace._backups.events import import_events

        imported = import_events(self, existing_path(path))
        self._finish_any_purge()
        return imported

    def _require_ledger(self) -> None:
        from palacelog.ledger._database import refuse_if_lost

        refuse_if_lost(self._setup.layout)
        self._require()

    def _finish_any_purge(self) -> None:
        for notice in self._finish_purge():
            self._setup.notify(notice)
