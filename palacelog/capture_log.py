"""The successes and failures of hooks, kept in state/ for `doctor`: a hook cannot show them."""

import json
import time
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import PalaceError
from palacelog.layout import Layout, private_file

_MAX_LOG_BYTES = 100_000  # A judgement: hundreds of failures, and quick for `doctor` to read.

RECENT_FAILURE_SECONDS = 7 * 86_400
"""A session's start and `doctor` both report the failures of the last week."""


class Failure(NamedTuple):
    time: float
    host: str
    event: str
    cause: str


def record_success(layout: Layout, host: str) -> None:
    private_file(layout.state / f"captured-{host}").touch()


def record_failure(layout: Layout, host: str, event: str, error: BaseException) -> str:
    """Return the cause. A library's message is left out, since it might quote a memory."""
    cause = str(error) if isinstance(error, PalaceError | OSError) else _type_and_place(error)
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


def _log_path(layout: Layout) -> Path:
    return layout.state / "capture-failures.log"


def _type_and_place(error: BaseException) -> str:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" at {Path(frame.tb_frame.f_code.co_filename).name}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{place}"
