"""What the worker does without being asked."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.schedulers.background import BackgroundScheduler

from palacelog._errors import PalaceError
from palacelog.palace._resident import ResidentPalace
from palacelog.worker._activity import Activity
from palacelog.worker._log import log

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
