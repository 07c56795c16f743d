"""Progress on stderr: bars in a terminal, and elsewhere a line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from palacelog._progress import Progress
from palacelog.commands._output import notice

_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _lines()
        return
    from rich import progress as rich  # Slow to load, and of no use to a script.
    from rich.console import Console

    columns = ("{task.description:<10}", rich.BarColumn(), rich.MofNCompleteColumn())
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(
        *columns,
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if total:
                if stage not in tasks:
                    tasks[stage] = bars.add_task(stage)
                bars.update(tasks[stage], completed=done, total=total)

        yield report


def _lines() -> Progress:
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            notice(f"{stage}: {done:,} of {total:,}")

    return report
