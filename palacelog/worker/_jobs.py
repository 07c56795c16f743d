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


class Jobs:
    def __init__(
        self, palace: ResidentPalace, activity: Activity, stop: Callable[[str], None]
    ) -> None:
        self._palace = palace
        self._activity = activity
        self._stop = stop
        self._retry_at = 0.0
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )

    def start(self) -> None:
        now = datetime.now(UTC)
        self._scheduler.add_job(self._warm_up)
        for job, seconds in (
            (self._catch_up, 1.0),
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
        started = time.monotonic()
        if started < self._retry_at or self._palace.why_outdated():
            return
        self._retry_at = started + _RETRY_SECONDS
        with self._activity.working():
            try:
                if self._palace.catch_up():
                    self._activity.used()
                    log.info("Caught up in %.1f s", time.monotonic() - started)
            except PalaceError as error:
                log.warning("Could not catch up: %s", error)
            else:
                self._retry_at = 0.0

    def _stop_when_idle(self) -> None:
        if reason := self._palace.why_outdated():
            self._stop(reason)
        elif self._activity.idle_seconds() > self._palace.setup.settings.worker_idle_seconds:
            self._stop("it was idle")
