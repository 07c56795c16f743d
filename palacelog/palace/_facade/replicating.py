"""Sharing a palace between machines."""

import os
from typing import TYPE_CHECKING

from palacelog._errors import PalaceError
from palacelog._progress import Progress, unreported
from palacelog._results.basic import Remote
from palacelog._results.replication import Exchange
from palacelog.palace._facade.backups import BackupMethods
from palacelog.palace._facade.upkeep import UpkeepMethods
from palacelog.palace._requests import Filters, Wings, checked_minutes

if TYPE_CHECKING:
    from palacelog.palace._replication.remotes import Remotes

_Where = str | os.PathLike[str]


class ReplicatingMethods(BackupMethods, UpkeepMethods):
    def replicate(
        self,
        remote: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        apply: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Exchange:
        """Exchange events with a folder, a PostgreSQL URL or a saved remote, or preview that.

        `wing` limits what is sent. The limit stays with the remote until `all_wings` lifts it.
        """
        asked = self._remotes.asked(remote, Filters.checked(wing).wing, all_wings=all_wings)
        if not apply:
            real = self._engine.parts if self._exists else None
            return self._remotes.preview(asked, real, progress)
        parts, purging = self._engine.parts, self._engine.purging
        try:
            done = self._remotes.apply(
                asked, parts, purging, progress, plan=plan, may_start=not self._IS_RESIDENT
            )
        finally:
            notices = self._keeping.finish_purge(progress)
        done.notices.extend(notices + self._index(progress, wait=False))
        return done

    def add_remote(
        self,
        name: str,
        location: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        minutes: float = 5,
    ) -> Remote:
        """Have this machine's worker replicate every so often. A password is not kept."""
        checked_minutes(minutes)
        asked = self._remotes.asked(location, Filters.checked(wing).wing, all_wings=all_wings)
        added = self._remotes.add(self._recording.ledger, name, asked, minutes)
        self.worker._wake()
        return added

    def remove_remote(self, name: str) -> None:
        """Stop replicating on a schedule. Nothing is deleted, here or there."""
        self._remotes.remove(name)

    def remotes(self) -> list[Remote]:
        """The saved ones, as they stood at their last exchanges."""
        return self._remotes.saved(self._recording.ledger) if self._exists else []

    def _replicate_due(self) -> bool:
        """Says whether anything travelled. One remote's failure does not hold up the others."""
        travelled, failures = 0, []
        for location in self._remotes.due():
            try:
                done = self.replicate(location, apply=True)
            except PalaceError as error:
                failures.append(error)
                continue
            travelled += done.received + done.sent
            for notice in done.notices:
                self._setup.notify(notice)
        if failures:
            raise failures[0]
        return travelled > 0

    @property
    def _remotes(self) -> "Remotes":
        from palacelog.palace._replication.remotes import Remotes  # Loads SQLAlchemy.

        return Remotes(self._setup)
