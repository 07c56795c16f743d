"""Backups, restoring, recovery, upkeep and exports."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
from palacelog.palace._facade.core import Core

if TYPE_CHECKING:
    from palacelog.palace._backups.keeping import Keeping

_Path = str | os.PathLike[str]


class BackupMethods(Core):
    def backup(self, path: _Path, *, vectors: bool = False, force: bool = False) -> Backup:
        """Write the ledger and the settings to one file, and verify it by reading it back."""
        return self._keeping.back_up(path, vectors=vectors, force=force)

    def backup_if_due(self) -> Path | None:
        """Back up into backups/ if `backup_hours` have passed and the ledger has changed."""
        if not self._setup.settings.backup_hours or not self._exists:
            return None
        return self._keeping.back_up_if_due()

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
        return self._keeping.restore(path, until, progress, dry_run=dry_run)

    def recover(
        self, into: _Path, *, backup: _Path | None = None, progress: Progress = unreported
    ) -> Recovered:
        """Build a new palace from a backup and from what can be read of this one's ledger.

        `backup` defaults to the newest good one in backups/.
        """
        return self._keeping.recover(into, backup, progress)

    def maintain(self, *, vacuum: bool = False) -> Maintenance:
        """Verify the ledger, empty its write-ahead log and optimise the keyword index."""
        return self._keeping.maintain(vacuum=vacuum)

    def maintain_if_due(self) -> Maintenance | None:
        """`maintain`, at most once a day. Raises LedgerError when the ledger is damaged."""
        return self._keeping.maintain_if_due() if self._exists else None

    def export(
        self, path: _Path, *, format: Literal["events", "markdown"] = "events", force: bool = False
    ) -> Exported:
        """Write every event to a JSON Lines file, or the live drawers to a folder of Markdown."""
        return self._keeping.export(path, format, force=force)

    def import_events(self, path: _Path) -> EventsImported:
        """Add the events of an export that this palace lacks. A file with a flaw adds none."""
        return self._keeping.import_events(path)

    @property
    def _keeping(self) -> "Keeping":
        from palacelog.palace._backups.keeping import Keeping  # Loads SQLAlchemy.

        return Keeping(self)
