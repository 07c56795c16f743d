"""The way into this package. `Palace` loads it when a backup or an export is first needed."""

import os
from pathlib import Path

from palacelog.backup import create, maintenance
from palacelog.backup import export as events
from palacelog.backup import restore as recovering
from palacelog.backup import restore as restoring
from palacelog.backup.export import export_markdown
from palacelog.backup.files import absolute
from palacelog.errors import LedgerError, UsageError
from palacelog.ledger.database import RECOVER, refuse_if_lost
from palacelog.palace.facade import Core
from palacelog.results import (
    Backup,
    EventsImported,
    Exported,
    Maintenance,
    Progress,
    Recovered,
    Restored,
    unreported,
)
from palacelog.services.requests import Filters, existing_path
from palacelog.text.dates import When

_Path = str | os.PathLike[str]


class Keeping:
    def __init__(self, palace: Core) -> None:
        self._palace = palace
        self._setup = palace._setup

    def back_up(self, path: _Path, *, vectors: bool, force: bool) -> Backup:
        self._require_ledger()
        return create.back_up(self._palace, path, vectors=vectors, force=force)

    def back_up_if_due(self) -> Path | None:
        return create.back_up_if_due(self._palace)

    def restore(
        self, path: _Path, until: When | int | None, progress: Progress, *, dry_run: bool
    ) -> Restored:
        moment = Filters.checked(known_at=until).known_at
        given = existing_path(path)
        return restoring.restore(self._setup, given, moment, progress, dry_run=dry_run)

    def recover(self, into: _Path, backup: _Path | None, progress: Progress) -> Recovered:
        given = None if backup is None else existing_path(backup)
        return recovering.recover(self._palace, absolute(into), given, progress)

    def maintain(self, *, vacuum: bool) -> Maintenance:
        self._require_ledger()
        self._finish_any_purge()
        return maintenance.maintain(self._palace, vacuum=vacuum)

    def maintain_if_due(self) -> Maintenance | None:
        if not maintenance.is_due(self._setup.layout):
            return None
        done = self.maintain(vacuum=False)
        if done.problems:
            ledger = self._setup.layout.ledger
            raise LedgerError(f"{ledger} is damaged ({done.problems[0]}); {RECOVER}")
        return done

    def export(self, path: _Path, format: str, *, force: bool) -> Exported:
        if format not in ("events", "markdown"):
            raise UsageError(f"there is no format {format!r}; there are events and markdown")
        self._require_ledger()
        if format == "events":
            return events.export_events(self._palace, path, force=force)
        drawers = self._palace._engine.reading.drawers(Filters())
        return export_markdown(self._setup.layout, drawers, absolute(path))

    def import_events(self, path: _Path) -> EventsImported:
        imported = events.import_events(self._palace, existing_path(path))
        self._finish_any_purge()
        return imported

    def finish_purge(self, progress: Progress) -> list[str]:
        """Remove all that was made from purged text, automatic backups too. Returns notices."""

        def renew() -> list[str]:
            deleted, left = create.renew_after_purge(self._palace)
            renewed = ["The automatic backups were replaced by a new one."] if deleted else []
            return renewed + [f"{path} was left alone, and may hold the text." for path in left]

        return self._palace._engine.purging.finish(renew, progress)

    def _finish_any_purge(self) -> None:
        for notice in self.finish_purge(unreported):
            self._setup.notify(notice)

    def _require_ledger(self) -> None:
        refuse_if_lost(self._setup.layout)
        self._palace._require()
