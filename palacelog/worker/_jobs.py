"""What the worker does without being asked."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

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
        self._retry_at: dict[str, float] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )

    def start(self) -> None:
        now = datetime.now(UTC)
        self._scheduler.add_job(self._warm_up)
        for job, seconds in (
            (self._catch_up, 1.0),
            (self._checkpoints, 0.5),
            (self._sweep, _QUIET_SECONDS),
            (self._stop_when_idle, 0.7),
            (self._palace.give_way, 0.25),
        ):
            self._scheduler.add_job(job, "interval", seconds=seconds, next_run_time=now)
        self._scheduler.start()

    def finish(self) -> None:
        self._scheduler.shutdown()

    def _warm_up(self) -> None:
        try:
            self._palace.warm_up()
        except PalaceError as error:
            log.warning("The model is not loaded: %s", error)

    def _catch_up(self) -> None:
        self._attempt("catch up", self._palace.catch_up)

    def _checkpoints(self) -> None:
        self._attempt("take checkpoints", lambda: self._palace.sweep(None))

    def _sweep(self) -> None:
        self._attempt("sweep", lambda: self._palace.sweep(_QUIET_SECONDS))

    def _attempt(self, what: str, work: Callable[[], bool]) -> None:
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
        elif self._activity.idle_seconds() > self._palace.setup.settings.worker_idle_seconds:
            self._stop("it was idle")
