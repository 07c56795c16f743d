"""The worker's background work, and its schedule."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from palacelog.backup.maintenance import finish_purge
from palacelog.capture_log import cause_of, job_failures, record_job
from palacelog.errors import PalaceError
from palacelog.feeds.job import FeedPoster
from palacelog.ingest.backfill import Backfill
from palacelog.ingest.repositories import RepositoryWatcher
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
        self._is_watching = False
        self._summarizer: Summarizer | None = None
        self._feeder: FeedPoster | None = None
        self._repositories: RepositoryWatcher | None = None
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

    def with_operation(self, work: Callable[[], object]) -> tuple[object, str | None]:
        """What some work returns, and the id of the operation that it appended, if any."""
        with self._runtime.ledger.recording() as appended:
            result = work()
        asked = [operation.id for operation in appended if operation.action != "choose-embedder"]
        return result, asked[-1] if asked else None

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

    def mine_watched(self) -> None:
        """Mine the folders that are due. One that fails holds up no other, and stays due."""
        watches = WatchService(self._components.notes, self.config.settings).watches()
        self._is_watching = bool(watches)
        errors = []
        for watch in watches:
            if time.monotonic() >= self._watch_due_at.get(watch, 0):
                try:
                    WatchService(self._components.notes, self.config.settings).mine(watch)
                except PalaceError as error:
                    errors.append(error)
                else:
                    self._watch_due_at[watch] = time.monotonic() + watch.minutes * 60
        if errors:
            raise errors[0]

    def mine_commits(self) -> bool:
        ledger, settings = self._runtime.ledger, self.config.settings
        self._repositories = self._repositories or RepositoryWatcher(ledger, settings)
        return self._repositories.mine_changed()

    def follow_histories(self) -> bool:
        ledger, settings = self._runtime.ledger, self.config.settings
        return settings.follow_histories and Backfill(ledger, settings, "capture").follow()

    def retry_refused(self) -> None:
        self._runtime.vectors.retry_refused()

    def check(self) -> None:
        """Run the checks, which records their problems for the next session's start."""
        self.palace.problems()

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
        """Whether a mine, a summary or a post will be due, so that the worker must stay."""
        waiting = (job and job.is_waiting for job in (self._summarizer, self._feeder))
        return self._is_watching or self.config.settings.follow_histories or any(waiting)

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


class Job(NamedTuple):
    name: str
    """It completes "Could not ..."."""
    work: Callable[[ResidentPalace], object]
    """Returns whether there was anything to do."""
    seconds: float
    is_urgent: bool = True
    """Whatever started the worker is waiting for it, so a job that is not comes a little later."""


# The intervals are judgements. Work that a user waits for is looked for about every second, which
# costs little when there is none, and housekeeping far less often.
JOBS = (
    Job("load the model", ResidentPalace.warm_up, 3600.0),
    Job("catch up", ResidentPalace.catch_up, 1.0),
    Job("take checkpoints", lambda resident: resident.sweep(None), 0.5),
    Job("sweep", lambda resident: resident.sweep(_QUIET_SECONDS), _QUIET_SECONDS),
    Job("mine watched folders", ResidentPalace.mine_watched, 1.0),
    Job("mine commits", ResidentPalace.mine_commits, 5.0),
    Job("follow hosts without hooks", ResidentPalace.follow_histories, 120.0),
    Job("post to feeds", ResidentPalace.post_due, 1.0),
    Job("summarise a session", ResidentPalace.summarize_next, 5.0),
    Job("replicate", ResidentPalace.replicate_due, 2.0),
    Job("finish a purge", ResidentPalace.finish_purge, 60.0),
    # This runs at the start too, which makes up for the times when no worker ran.
    Job("back up", lambda resident: resident.palace.backup_if_due(), 3600.0),
    Job("hand over the vector index", ResidentPalace.give_way, 0.25),
    Job("do upkeep", lambda resident: resident.palace.maintain_if_due(), 3600.0, is_urgent=False),
    Job("embed refused texts", ResidentPalace.retry_refused, 3600.0, is_urgent=False),
    Job("run the checks", ResidentPalace.check, 600.0, is_urgent=False),
)


class Jobs:
    """Runs the background work on a schedule, and stops the worker when it is idle."""

    def __init__(
        self, resident: ResidentPalace, activity: Activity, stop: Callable[[str], None]
    ) -> None:
        self._resident = resident
        self._activity = activity
        self._stop = stop
        self._layout = resident.config.layout
        self._due_at: dict[str, float] = {}
        self._failing = {
            failure.job for failure in job_failures(self._layout) if failure.recovered_at is None
        }
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(JOBS) + 1)},  # None waits for a stuck one.
            job_defaults={"coalesce": True, "misfire_grace_time": None},
        )

    def start(self) -> None:
        now = datetime.now(UTC)
        later = now + timedelta(seconds=self._resident.config.settings.worker_idle_seconds / 2)
        for job in JOBS:
            self._scheduler.add_job(
                self._run_when_due,
                "interval",
                [job],
                seconds=min(job.seconds, _RETRY_SECONDS),
                next_run_time=now if job.is_urgent or job.name in self._failing else later,
            )
        self._scheduler.add_job(self._stop_when_idle, "interval", seconds=0.7, next_run_time=now)
        self._scheduler.start()

    def finish(self) -> None:
        self._scheduler.shutdown()

    def attempt(self, job: Job) -> bool:
        """Run a job, record its failure or its recovery, and return whether it worked."""
        started = time.monotonic()
        try:
            with self._activity.working():
                if job.work(self._resident):
                    self._activity.used()
                    log.info("It took %.1f s to %s", time.monotonic() - started, job.name)
        except Exception as error:  # noqa: BLE001 - it is recorded.
            is_bug = not isinstance(error, PalaceError | OSError)
            log.warning("Could not %s: %s", job.name, cause_of(error), exc_info=is_bug)
            # Work that is cut short by the worker's own end has not failed.
            if not (self._resident.is_interrupted or self._resident.why_outdated()):
                self._record(job, error)
            return False
        if job.name in self._failing:
            self._record(job, None)
        return True

    def _run_when_due(self, job: Job) -> None:
        """A rare job is called more often than it is due, so that a failure is retried as soon."""
        started = time.monotonic()
        if started < self._due_at.get(job.name, 0) or self._resident.why_outdated():
            return
        pause = job.seconds if self.attempt(job) else _RETRY_SECONDS
        # Less a second, or a call that comes a moment early would miss its turn.
        self._due_at[job.name] = started + pause - 1 if pause >= _RETRY_SECONDS else 0

    def _record(self, job: Job, error: Exception | None) -> None:
        try:
            record_job(self._layout, job.name, error)
        except OSError as unwritten:  # The check of the palace's access finds the cause.
            log.warning("The outcome cannot be recorded: %s", unwritten)
        else:
            (self._failing.add if error else self._failing.discard)(job.name)

    def _stop_when_idle(self) -> None:
        if reason := self._resident.why_outdated():
            self._stop(reason)
        elif (
            not self._resident.has_work_ahead
            and self._activity.idle_seconds() > self._resident.config.settings.worker_idle_seconds
        ):
            self._stop("it was idle")
