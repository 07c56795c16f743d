"""Moving in from another tool."""

import os

from palacelog._progress import Progress, unreported
from palacelog._results.imports import ImportReport
from palacelog.palace._facade.upkeep import UpkeepMethods


class ImportMethods(UpkeepMethods):
    def import_mempalace(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> ImportReport:
        """Bring over a MemPalace palace's drawers, diaries, triples, tunnels and identity.

        `path` is its database, its folder or the folder above. It returns when keywords are
        searchable, or with `wait` when vectors are too.
        """
        return self._import_store("mempalace", path, progress, dry_run=dry_run, wait=wait)

    def import_claude_mem(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        wait: bool = False,
        progress: Progress = unreported,
    ) -> ImportReport:
        """The same for claude-mem's prompts, observations and summaries."""
        return self._import_store("claude-mem", path, progress, dry_run=dry_run, wait=wait)

    def _import_store(
        self,
        tool: str,
        path: str | os.PathLike[str],
        progress: Progress,
        *,
        dry_run: bool,
        wait: bool,
    ) -> ImportReport:
        from palacelog.palace._filing.importing import opened_import  # Loads the readers.

        with opened_import(tool, path, self._setup.layout) as importing:
            if dry_run:
                return importing.preview(self._setup, progress)
            self._recording.embedder_in_use()
            if wait:
                self.worker._wake()
            report = importing.run(self._recording.ledger, progress)
        report.notices += self._index(progress, wait=wait)
        return report
