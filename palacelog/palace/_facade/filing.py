"""Putting memories in."""

import os

from palacelog._progress import Progress, unreported
from palacelog._results.basic import MineReport, Saved
from palacelog.palace._facade.upkeep import UpkeepMethods


class FilingMethods(UpkeepMethods):
    def mine(
        self,
        path: str | os.PathLike[str],
        mode: str = "projects",
        wing: str | None = None,
        room: str | None = None,
        *,
        extract: str | None = None,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> MineReport:
        """File a project's files, or with `mode="convos"` the chats in a file, zip or folder.

        It returns when keywords are searchable, or with `wait` when vectors are too.
        `extract="general"` also files decisions, preferences and the like as quotes.
        """
        from palacelog.palace._filing.mining import Mine  # Loads every reader.

        mine = Mine.checked(path, mode, wing, room, extract)
        if dry_run:
            return mine.preview(self._setup, progress)
        self._recording.embedder_in_use()
        if wait:
            self.worker._wake()
        report = mine.run(self._recording.ledger, progress)
        report.notices += self._index(progress, wait=wait)
        return report

    def save(
        self, text: str, wing: str | None = None, room: str | None = None, hall: str | None = None
    ) -> Saved:
        """Keep a note word for word. It is durable when this returns."""
        saved = self._recording.save(text, wing, room, hall)
        self.worker._wake()
        return saved
