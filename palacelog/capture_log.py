"""The successes and failures of hooks and background jobs, which cannot show them.

They are kept in state/, for `doctor`'s checks.
"""

import json
import time
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import PalaceError
from palacelog.layout import Layout, private_file, write_atomically

_MAX_LOG_BYTES = 100_000  # A judgement: hundreds of failures, and quick for `doctor` to read.

RECENT_FAILURE_SECONDS = 7 * 86_400
"""A session's start and `doctor` both report the failures of the last week."""


class Failure(NamedTuple):
    time: float
    host: str
    event: str
    cause: str


class JobFailure(NamedTuple):
    """A background job's last failure."""

    job: str
    time: float
    cause: str
    recovered_at: float | None = None


def cause_of(error: BaseException) -> str:
    """A library's message is left out, since it might quote a memory."""
    return str(error) if isinstance(error, PalaceError | OSError) else _type_and_place(error)


def record_success(layout: Layout, host: str) -> None:
    private_file(layout.state / f"captured-{host}").touch()


def record_failure(layout: Layout, host: str, event: str, error: BaseException) -> str:
    """Return the cause."""
    cause = cause_of(error)
    path = private_file(_log_path(layout))
    if path.stat().st_size > _MAX_LOG_BYTES:
        path.replace(path.with_suffix(".old"))
    with private_file(path).open("a", encoding="ascii") as file:
        file.write(json.dumps(Failure(time.time(), host[:40], event[:40], cause[:500])) + "\n")
    return cause


def last_captures(layout: Layout) -> dict[str, float]:
    """For each host, when one of its hooks last appended."""
    found = layout.state.glob("captured-*")
    return {path.name.removeprefix("captured-"): path.stat().st_mtime for path in found}


def failures(layout: Layout) -> list[Failure]:
    """The recent ones, the latest last."""
    try:
        lines = _log_path(layout).read_text("ascii", errors="replace").splitlines()
    except FileNotFoundError:
        return []
    found = []
    for line in lines:
        try:
            found.append(Failure(*json.loads(line)))
        except (ValueError, TypeError):  # A full disk cut the line short.
            continue
    return found


def record_job(layout: Layout, job: str, error: BaseException | None) -> None:
    """Record a failure, or without an error the recovery from the last one."""
    path = layout.state / "jobs" / f"{job.replace(' ', '-')}.json"
    if error:
        failure = JobFailure(job, time.time(), cause_of(error)[:500])
    elif (last := _job_failure(path)) and last.recovered_at is None:
        failure = last._replace(recovered_at=time.time())
    else:
        return
    write_atomically(path, json.dumps(failure).encode())


def job_failures(layout: Layout) -> list[JobFailure]:
    return list(filter(None, map(_job_failure, sorted(layout.state.glob("jobs/*.json")))))


def _job_failure(path: Path) -> JobFailure | None:
    try:
        return JobFailure(*json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):  # The next failure replaces a broken one.
        return None


def _log_path(layout: Layout) -> Path:
    return layout.state / "capture-failures.log"


def _type_and_place(error: BaseException) -> str:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" at {Path(frame.tb_frame.f_code.co_filename).name}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{place}"
