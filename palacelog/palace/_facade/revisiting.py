"""Previews, undo, history and erasure."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog._errors import UsageError
from palacelog._progress import Progress, unreported
from palacelog._results.changes import Changes, Plan, Purged, Version, Watch
from palacelog._text.dates import When
from palacelog.palace._facade.backups import BackupMethods
from palacelog.palace._facade.following import FollowingMethods
from palacelog.palace._requests import (
    Filters,
    Selection,
    Wings,
    checked_minutes,
    existing_path,
    listed,
)

if TYPE_CHECKING:
    from palacelog.palace._filing.syncing import Syncing
    from palacelog.palace._filing.watching import Watching

_SHORTEST_MATCH = 3


class RevisitingMethods(BackupMethods, FollowingMethods):
    def undo(
        self,
        operation: str | None = None,
        *,
        dry_run: bool = False,
        plan: str | None = None,
        spare: Collection[str] = (),
    ) -> Plan:
        """Reverse an operation, by default the last one asked for, by appending another.

        It refuses an operation whose action is in `spare`.
        """
        self._require()
        done = self._engine.revisiting.undo(operation, spare, apply=not dry_run, plan=plan)
        self.worker._wake()
        return done

    def history(self, id: str) -> list[Version]:
        """Every version of a drawer, the earliest first."""
        self._require()
        return self._engine.revisiting.history(id)

    def diff(
        self, first: When | int, last: When | int | None = None, wing: Wings = None
    ) -> Changes:
        """What the palace learned and dropped between two times or event numbers."""
        start, end = (Filters.checked(known_at=one).known_at for one in (first, last))
        self._require()
        return self._engine.revisiting.diff(Filters.checked(wing), start or 0, end)

    def sync(
        self,
        path: str | os.PathLike[str] | None = None,
        wing: Wings = None,
        *,
        apply: bool = False,
        force: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Plan:
        """Compare mined project files with the disk. Without `apply` it is a preview."""
        self._require()
        within = None if path is None else _real(path)
        done = self._syncing.sync(
            within, Filters.checked(wing).wing, progress, apply=apply, force=force, plan=plan
        )
        if done.operation:
            self.worker._wake()
        return done

    def relocate(self, old: str | os.PathLike[str], new: str | os.PathLike[str]) -> None:
        """Point a project, named by its old root or its wing, at its new place."""
        if not (place := existing_path(new)).is_dir():
            raise UsageError(f"{new} is not a folder")
        self._require()
        self._syncing.relocate(os.fspath(old), place)

    def watches(self) -> list[Watch]:
        return self._watching.watches() if self._exists else []

    def watch(
        self,
        path: str | os.PathLike[str],
        mode: str = "projects",
        wing: str | None = None,
        *,
        minutes: float = 10,
    ) -> None:
        """Have the worker mine a folder every so often. It then stays instead of stopping."""
        checked_minutes(minutes)
        self._watching.watch(path, mode, wing, minutes)
        self.worker._wake()

    def unwatch(self, path: str | os.PathLike[str]) -> None:
        self._require()
        self._watching.unwatch(_real(path))

    def purge(
        self,
        ids: str | Iterable[str] = (),
        *,
        source: str | None = None,
        session: str | None = None,
        wing: str | None = None,
        match: str | None = None,
        rescan: bool = False,
        dry_run: bool = False,
        progress: Progress = unreported,
    ) -> Purged:
        """Erase for good: drawers, whatever holds `match`, or what the privacy filter finds."""
        selection = Selection(tuple(listed(ids)), source, session, wing)
        if (selection != Selection()) + (match is not None) + rescan != 1:
            raise UsageError(
                "give ids, a source, a session or a wing; or else a match; or else rescan"
            )
        if match is not None and len(match.strip()) < _SHORTEST_MATCH:
            raise UsageError(f"the text to match needs {_SHORTEST_MATCH} characters or more")
        self._require()
        if not dry_run:  # Or a checkpoint that is due would bring in another copy afterwards.
            self.process_queue()
        done = self._engine.purging.purge(selection, match, rescan=rescan, apply=not dry_run)
        if not dry_run:
            done.notices[:0] = self._keeping.finish_purge(progress)
            self.worker._wake()
        return done

    @property
    def _syncing(self) -> "Syncing":
        from palacelog.palace._filing.syncing import Syncing  # Loads every reader.

        return Syncing(self._engine.parts, self._engine.reading)

    @property
    def _watching(self) -> "Watching":
        from palacelog.palace._filing.watching import Watching  # Loads every reader.

        return Watching(self._recording)


def _real(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))
