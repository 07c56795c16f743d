"""What the worker does without being asked."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from palacelog.capture_log import record_failure
from palacelog.errors import PalaceError
from palacelog.feeds.job import Feeding
from palacelog.palace.facade import Palace
from palacelog.results import Watch, unreported
from palacelog.settings import load_settings
from palacelog.summaries.job import Summarizing
from palacelog.worker.activity import Activity, log

# A palace as its worker holds it.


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


_RETRY_SECONDS = 30.0
_QUIET_SECONDS = 120.0  # A transcript that is left alone this long may be of a crashed session.


class Jobs:
    def __init__(
        self, palace: ResidentPalace, activity: Activity, stop: Callable[[str], None]
    ) -> None:
        self._palace = palace
        self._activity = activity
        self._stop = stop
        self._is_watching = False
        self._retry_at: dict[str, float] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )

    def start(self) -> None:
        now = datetime.now(UTC)
        self._scheduler.add_job(self._warm_up)
        palace = self._palace
        work: list[tuple[str, Callable[[], object], float]] = [
            ("catch up", palace.catch_up, 1.0),
            ("take checkpoints", lambda: palace.sweep(None), 0.5),
            ("sweep", lambda: palace.sweep(_QUIET_SECONDS), _QUIET_SECONDS),
            ("mine watched folders", self._watch, 1.0),
            ("post to feeds", palace.post_due, 1.0),
            ("summarise a session", palace.summarize_next, 5.0),
            ("replicate", palace._replicate_due, 2.0),
            ("finish a purge", palace.finish_purge, 60.0),
            # This runs at the start too, which makes up for the times when no worker ran.
            ("back up", palace.backup_if_due, 3600.0),
        ]
        jobs = [(partial(self._attempt, what, job), seconds) for what, job, seconds in work]
        for job, seconds in (*jobs, (self._stop_when_idle, 0.7), (palace.give_way, 0.25)):
            self._scheduler.add_job(job, "interval", seconds=seconds, next_run_time=now)
        # Whatever started the worker is waiting for it, so upkeep comes a little later.
        later = now + timedelta(seconds=palace.setup.settings.worker_idle_seconds / 2)
        upkeep = partial(self._attempt, "do upkeep", palace.maintain_if_due)
        self._scheduler.add_job(upkeep, "interval", hours=1, next_run_time=later)
        self._scheduler.start()

    def finish(self) -> None:
        self._scheduler.shutdown()

    def _warm_up(self) -> None:
        try:
            self._palace.warm_up()
        except PalaceError as error:
            log.warning("The model is not loaded: %s", error)

    def _watch(self) -> None:
        self._is_watching = self._palace.mine_watched()

    def _attempt(self, what: str, work: Callable[[], object]) -> None:
        """`work` returns whether there was anything to do."""
        started = time.monotonic()
        if started < self._retry_at.get(what, 0) or self._palace.why_outdated():
            return
        self._retry_at[what] = started + _RETRY_SECONDS
        with self._activity.working():
            try:
                if work():
                    self._activity.used()
                    log.info("It took %.1f s to %s", time.monotonic() - started, what)
            except (PalaceError, OSError) as error:
                log.warning("Could not %s: %s", what, error)
            else:
                del self._retry_at[what]

    def _stop_when_idle(self) -> None:
        if reason := self._palace.why_outdated():
            self._stop(reason)
        elif (
            not (self._is_watching or self._palace.has_work_ahead)
            and self._activity.idle_seconds() > self._palace.setup.settings.worker_idle_seconds
        ):
            self._stop("it was idle")
