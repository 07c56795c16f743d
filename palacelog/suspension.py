"""Recognising the worker's process, and whether it is suspended, as by SIGSTOP or a debugger.

A suspended worker keeps its locks and its port, so whoever waits for one asks here. The operating
system is asked, since silence alone does not tell a suspended worker from a busy one.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.errors import WorkerSuspended
from palacelog.layout import Layout

if TYPE_CHECKING:
    from psutil import Process

CHECK_SECONDS = 0.5
"""How long to wait for the worker, or a lock, before asking. Judged: most waits are shorter."""


def worker_processes(layout: Layout | None, pid: int | None = None) -> list["Process"]:
    """A palace's workers, or any palace's, known by their command line since ids are reused."""
    import psutil  # Only those who have had to wait pay for loading it.

    found = []
    for candidate in psutil.pids() if pid is None else [pid]:
        with suppress(psutil.Error, ValueError, OverflowError):  # Gone, or another user's.
            process = psutil.Process(candidate)
            match process.cmdline():
                case [*_, "-m", "palacelog.worker", root]:
                    if not layout or Path(root) == layout.root:  # Windows ignores letter case.
                        found.append(process)
    return found


def refuse_if_suspended(layout: Layout | None, pid: int | None = None) -> None:
    """Raise WorkerSuspended if the palace's worker, or the one with this id, is suspended."""
    import psutil

    if layout and pid is None:
        with suppress(OSError, ValueError, LookupError):  # A starting worker has no address yet.
            pid = int(json.loads(layout.worker_address.read_bytes())["pid"])
    for process in worker_processes(layout, pid):
        with suppress(psutil.Error):
            if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                raise WorkerSuspended(
                    f"the worker (process {process.pid}) is suspended; "
                    "`palacelog worker restart` replaces it"
                )
