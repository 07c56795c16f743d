"""The worker's background work, and its schedule."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from palacelog.backup.maintenance import finish_purge
from palacelog.capture_log import record_failure
from palacelog.errors import PalaceError
from palacelog.feeds.job import FeedPoster
from palacelog.ingest.sync import WatchService
from palacelog.ingest.transcripts import Sweep
from palacelog.palace.facade import Palace
from palacelog.palace.wiring import Components, Services
from palacelog.replication.remotes import Remotes
from palacelog.results import Hits, Watch, unreported
from palacelog.services.requests import SearchRequest
from palacelog.services.runtime import Runtime
from palacelog.settings import load_settings
from palacelog.summaries.job import Summarizer
from palacelog.worker.activity import Activity, log

_RETRY_SECONDS = 30.0  # After a job fails. It balances a prompt recovery against a flooded log.
# A transcript that is left alone this long may be of a crashed session. The value balances how
# soon such a session is found against reading one that is only pausing.
_QUIET_SECONDS = 120.0


class ResidentPalace:
    """The palace that the worker holds open, and the work that only the worker does on it."""

    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        self._components = Components(path, worker=False, notify=notify, is_resident=True)
        self.palace = Palace(_components=self._components)
        self.config = self._components.config
        self._watch_due_at: dict[Watch, float] = {}
        self._summarizer: Summarizer | None = None
        self._feeder: FeedPoster | None = None
        self._held = ExitStack()
        self._ledger_inode = 0
        self._briefings_prepared_at = 0

    @property
    def _services(self) -> Services:
        return self._components.services

    @property
    def _runtime(self) -> Runtime:
        return self._services.runtime

    def open(self) -> None:
        """Keep Chroma open between requests, and note which file the ledger is."""
        self._held.enter_context(self._runtime.index.chroma.kept())
        self._ledger_inode = self.config.layout.ledger.stat().st_ino

    def close(self) -> None:
        self._held.close()
        self._components.close()

    def warm_up(self) -> None:
        self._runtime.embedder()

    def search(self, request: SearchRequest) -> Hits:
        """Answer a search that a client has already checked."""
        self._components.notes.try_to_record_embedder()
        return self._services.search.search(request, is_resident=True)

    def head(self) -> int:
        """The number of the ledger's latest event."""
        return self._runtime.ledger.head()

    def catch_up(self) -> bool:
        """Return whether there was anything to do."""
        if is_behind := self._services.indexes.is_behind():
            self._services.indexes.keep_up()
        return is_behind

    def sweep(self, quiet_seconds: float | None) -> bool:
        """Process what hooks left, and refresh the briefings. Returns whether hooks left any."""
        done = Sweep(self._runtime.ledger, self.config.settings).process(
            quiet_seconds=quiet_seconds
        )
        head = self.head()
        if head != self._briefings_prepared_at and not self._runtime.catch_up_views():
            self._services.sessions.prepare()
            self._briefings_prepared_at = head
        return bool(done)

    def mine_watched(self) -> bool:
        """Mine the folders that are due. Returns whether any folder is watched."""
        watches = self.palace.watches()
        for watch in watches:
            if time.monotonic() >= self._watch_due_at.get(watch, 0):
                self._watch_due_at[watch] = time.monotonic() + watch.minutes * 60
                try:
                    WatchService(self._components.notes, self.config.settings).mine(watch)
                except PalaceError as error:
                    record_failure(self.config.layout, "watch", "mine", error)
        return bool(watches)

    def summarize_next(self) -> bool:
        """Summarise one session that is due. Returns whether it did."""
        if not self.config.settings.summary_model:
            return False
        self._summarizer = self._summarizer or Summarizer(self._runtime)
        return bool(self._summarizer.do_job().written)

    def post_due(self) -> bool:
        self._feeder = self._feeder or FeedPoster(self._runtime)
        return bool(self._feeder.do_job())

    @property
    def has_work_ahead(self) -> bool:
        """Whether a summary or a post will soon be due, so that the worker must stay."""
        return any(job and job.is_waiting for job in (self._summarizer, self._feeder))

    def finish_purge(self) -> bool:
        """Complete a purge that was interrupted, or that came from another copy of the palace."""
        return bool(finish_purge(self._runtime, self._services.purges, unreported))

    def replicate_due(self) -> bool:
        """Return whether any event was exchanged. A remote that fails holds up no other."""
        exchanged, failures = 0, []
        for location in Remotes(self.config).due():
            try:
                done = self.palace.replicate(location, apply=True)
            except PalaceError as error:
                failures.append(error)
                continue
            exchanged += done.received + done.sent
            for notice in done.notices:
                self.config.notify(notice)
        if failures:
            raise failures[0]
        return exchanged > 0

    def give_way(self) -> None:
        """Hand Chroma to another process that asks for it."""
        self._runtime.index.chroma.give_way()

    def interrupt(self) -> None:
        self._runtime.stopping.set()

    @property
    def is_interrupted(self) -> bool:
        return self._runtime.stopping.is_set()

    def why_outdated(self) -> str | None:
        """Why this worker must stop, or None while it still fits its palace."""
        try:
            if self.config.layout.ledger.stat().st_ino != self._ledger_inode:
                return "the ledger was replaced"
            return "the settings changed" if load_settings() != self.config.settings else None
        except OSError:
            return "the palace is gone"
        except PalaceError:
            return "the settings cannot be read"


class Jobs:
    """Runs the background work on a schedule, and stops the worker when it is idle."""

    def __init__(
        self, resident: ResidentPalace, activity: Activity, stop: Callable[[str], None]
    ) -> None:
        self._resident = resident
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
        resident = self._resident
        # The intervals are judgements. Work that a user waits for is looked for about every second,
        # which costs little when there is none, and housekeeping far less often.
        work: list[tuple[str, Callable[[], object], float]] = [
            ("catch up", resident.catch_up, 1.0),
            ("take checkpoints", lambda: resident.sweep(None), 0.5),
            ("sweep", lambda: resident.sweep(_QUIET_SECONDS), _QUIET_SECONDS),
            ("mine watched folders", self._watch, 1.0),
            ("post to feeds", resident.post_due, 1.0),
            ("summarise a session", resident.summarize_next, 5.0),
            ("replicate", resident.replicate_due, 2.0),
            ("finish a purge", resident.finish_purge, 60.0),
            # This runs at the start too, which makes up for the times when no worker ran.
            ("back up", resident.palace.backup_if_due, 3600.0),
        ]
        jobs = [(partial(self._attempt, what, job), seconds) for what, job, seconds in work]
        for job, seconds in (*jobs, (self._stop_when_idle, 0.7), (resident.give_way, 0.25)):
            self._scheduler.add_job(job, "interval", seconds=seconds, next_run_time=now)
        # Whatever started the worker is waiting for it, so upkeep comes a little later.
        later = now + timedelta(seconds=resident.config.settings.worker_idle_seconds / 2)
        upkeep = partial(self._attempt, "do upkeep", resident.palace.maintain_if_due)
        self._scheduler.add_job(upkeep, "interval", hours=1, next_run_time=later)
        self._scheduler.start()

    def finish(self) -> None:
        self._scheduler.shutdown()

    def _warm_up(self) -> None:
        try:
            self._resident.warm_up()
        except PalaceError as error:
            log.warning("The model is not loaded: %s", error)

    def _watch(self) -> None:
        self._is_watching = self._resident.mine_watched()

    def _attempt(self, what: str, work: Callable[[], object]) -> None:
        """`work` returns whether there was anything to do."""
        started = time.monotonic()
        if started < self._retry_at.get(what, 0) or self._resident.why_outdated():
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
        if reason := self._resident.why_outdated():
            self._stop(reason)
        elif (
            not (self._is_watching or self._resident.has_work_ahead)
            and self._activity.idle_seconds() > self._resident.config.settings.worker_idle_seconds
        ):
            self._stop("it was idle")
