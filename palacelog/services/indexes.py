"""Bringing projections up to date, rebuilding and verifying them, and the health report."""

from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from palacelog.capture_log import Failure, failures, job_failures, last_captures
from palacelog.errors import PalaceError, UsageError, suggestion
from palacelog.ledger.queries import events_by_day
from palacelog.ledger.spool import drain
from palacelog.ledger.store import Ledger
from palacelog.projections import runner
from palacelog.projections.vectors import projector as vectors
from palacelog.projections.vectors.index import refusal_notice
from palacelog.results import Fault, Health, Progress, Queue, Status, Verification, unreported
from palacelog.services.requests import local_now
from palacelog.services.runtime import Runtime

# How long the views catch up before embedding gets a turn. A judgement: vectors follow a mine
# closely, and each turn still has a batch to embed.
_SLICE_SECONDS = 1.0

# How far back the health report looks, and how many faults it lists. Judgements, to fit a page.
_ACTIVITY_DAYS = 30
_FAULT_DAYS = 7
_MAX_FAULTS = 20


class Stopped(PalaceError):
    """The palace was closed while it worked."""


class IndexService:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def is_behind(self) -> bool:
        runtime = self._runtime
        views = runtime.views.upgraded_position()
        return min(views, runtime.index.position()) < runtime.ledger.head()

    def keep_up(self) -> None:
        """Like `wait`, but embedding begins early, since a mine may be indexing the rest."""
        runtime, stopped = self._runtime, self._runtime.stopping.is_set
        runtime.views.upgrade(stopped=stopped)
        while runtime.views.catch_up(_SLICE_SECONDS, stopped=stopped) and not stopped():
            runtime.vectors.catch_up(stopped=stopped)
        self._catch_up(unreported)

    def wait(self, progress: Progress) -> None:
        self._catch_up(progress)
        if refused := self._runtime.vectors.retry_refused():
            self._runtime.config.notify(f"{refusal_notice(refused)}.")

    def _catch_up(self, progress: Progress) -> None:
        runtime, stopped = self._runtime, self._runtime.stopping.is_set
        drain(runtime.ledger)
        left = runtime.views.catch_up(progress=progress, stopped=stopped)
        if damage := runtime.index.state().damage:
            runtime.config.notify(f"The vector index is degraded ({damage}), and is being rebuilt.")
        if left or runtime.vectors.catch_up(progress=progress, stopped=stopped):
            raise Stopped("stopped before every projection had caught up")

    def rebuild(self, name: str | None, progress: Progress) -> None:
        names = [*runner.versions(), vectors.NAME]
        if name is not None and name not in names:
            raise UsageError(
                f"there is no projection {name!r}; there are {', '.join(names)}."
                f"{suggestion(name, names)}"
            )
        if name != vectors.NAME:
            self._runtime.views.rebuild(progress)
        if name in (None, vectors.NAME):
            self._runtime.views.catch_up(progress=progress)
            self._runtime.vectors.rebuild(progress)

    def verify(self, progress: Progress) -> Verification:
        """Compare each projection with a replay. The caller has verified the ledger."""
        runtime = self._runtime
        runtime.views.catch_up(progress=progress)
        digest, problems = runtime.views.verify(progress)
        problems = problems or runtime.vectors.verify()
        head = runtime.ledger.head()
        return Verification(ok=not problems, digest=digest, events=head, problems=problems)


def health(ledger: Ledger, status: Status, queue: Queue, last_backup: Path | None) -> Health:
    layout, now = ledger.layout, local_now()
    since = (now - timedelta(_FAULT_DAYS)).timestamp()
    of_jobs = [Failure(job.time, "worker", job.job, job.cause) for job in job_failures(layout)]
    latest_first = sorted([*failures(layout), *of_jobs], reverse=True)
    recent = [failure for failure in latest_first if failure.time > since]
    return Health(
        status=status,
        queue=queue,
        last_captures={host: _iso_time(at) for host, at in sorted(last_captures(layout).items())},
        last_backup=None if last_backup is None else _iso_time(last_backup.stat().st_mtime),
        faults=[
            Fault(
                time=_iso_time(failure.time),
                host=failure.host,
                event=failure.event,
                cause=failure.cause,
            )
            for failure in recent[:_MAX_FAULTS]
        ],
        activity=_activity(ledger, now),
    )


def _activity(ledger: Ledger, now: datetime) -> dict[str, int]:
    days = [now.date() - timedelta(back) for back in reversed(range(_ACTIVITY_DAYS))]
    after = ledger.number_at(datetime.combine(days[0], time.min).astimezone())
    with ledger.connection() as connection:
        counts = events_by_day(connection, after)
    return {str(day): counts.get(str(day), 0) for day in days}


def _iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
