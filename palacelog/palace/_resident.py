"""A palace as its worker holds it."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from palacelog._capture_log import record_failure
from palacelog._errors import PalaceError
from palacelog._progress import unreported
from palacelog._results.changes import Watch
from palacelog._settings import load_settings
from palacelog.palace._feeds.posting import Feeding
from palacelog.palace._palace import Palace
from palacelog.palace._summaries.summarizing import Summarizing


class ResidentPalace(Palace):
    _IS_RESIDENT = True

    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        super().__init__(path, worker=False, notify=notify)
        self.setup = self._setup
        self._due: dict[Watch, float] = {}
        self._summarizer: Summarizing | None = None
        self._feeder: Feeding | None = None
        self._held = ExitStack()
        self._ledger_file = self._prepared_at = 0

    def open(self) -> None:
        self._held.enter_context(self._engine.parts.index.chroma.kept())
        self._ledger_file = self.setup.layout.ledger.stat().st_ino

    def close(self) -> None:
        self._held.close()
        super().close()

    def warm_up(self) -> None:
        self._engine.parts.embedder()

    def catch_up(self) -> bool:
        """Return whether there was anything to do."""
        if is_behind := self._engine.upkeep.is_behind():
            self._engine.upkeep.keep_up()
        return is_behind

    def sweep(self, quiet_seconds: float | None) -> bool:
        """Deal with what hooks left, and keep start-up contexts ready. Says if there was any."""
        done = self._sweep.process(quiet_seconds=quiet_seconds)
        head = self._recording.ledger.head()
        if head != self._prepared_at and not self._engine.parts.freshen():
            self._engine.following.prepare()
            self._prepared_at = head
        return bool(done)

    def mine_watched(self) -> bool:
        """Mine the folders that are due. Says whether any is watched, which keeps the worker."""
        watches = self.watches()
        for one in watches:
            if time.monotonic() >= self._due.get(one, 0):
                self._due[one] = time.monotonic() + one.minutes * 60
                try:
                    self._watching.mine(one)
                except PalaceError as error:
                    record_failure(self.setup.layout, "watch", "mine", error)
        return bool(watches)

    def summarize_next(self) -> bool:
        """Summarise one session that is due. Says whether it did."""
        if not self.setup.settings.summary_model:
            return False
        self._summarizer = self._summarizer or Summarizing(self._engine.parts)
        return bool(self._summarizer.do_job().written)

    def post_due(self) -> bool:
        self._feeder = self._feeder or Feeding(self._engine.parts)
        return bool(self._feeder.do_job())

    @property
    def has_work_ahead(self) -> bool:
        """Whether a summary or a post will soon be due, which keeps the worker."""
        return any(job and job.is_waiting for job in (self._summarizer, self._feeder))

    def finish_purge(self) -> bool:
        """One that was killed, or that came from another copy of the palace."""
        return bool(self._keeping.finish_purge(unreported))

    def give_way(self) -> None:
        """Hand Chroma to another process that asks for it."""
        self._engine.parts.index.chroma.give_way()

    def interrupt(self) -> None:
        self._engine.parts.stopping.set()

    def why_outdated(self) -> str | None:
        try:
            if self.setup.layout.ledger.stat().st_ino != self._ledger_file:
                return "the ledger was replaced"
            return "the settings changed" if load_settings() != self.setup.settings else None
        except OSError:
            return "the palace is gone"
        except PalaceError:
            return "the settings cannot be read"
