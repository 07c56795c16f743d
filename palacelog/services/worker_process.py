"""Launching the worker's process, and telling whether one is running."""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
from filelock import Timeout

from palacelog.disk import as_unwritable, require_writable
from palacelog.errors import PalaceError
from palacelog.layout import Layout, private_file
from palacelog.locks import file_lock
from palacelog.settings import home
from palacelog.suspension import worker_processes


class WorkerProcess:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._errors = layout.state / "worker.err"
        self._child: subprocess.Popen[bytes] | None = None

    def is_running(self) -> bool:
        if self._child and self._child.poll() is None:
            return True
        try:
            with file_lock(self._layout, "worker").acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError:  # The lock cannot be written, as on a read-only disk.
            return bool(worker_processes(self._layout))

    def launch(self) -> None:
        """Start one unless one runs. Of several that start at once, all but one leave again."""
        if self._child and (code := self._child.poll()):
            self._child = None
            said = self._errors.read_text("utf-8", errors="replace").strip().rpartition("\n")[2]
            raise PalaceError(f"the worker ended with code {code}: {said or 'no message'}")
        try:
            if not self.is_running():
                require_writable(self._layout.state)
                self._child = self._spawn()
                # Without this, a caller that outlives the worker would keep its zombie.
                threading.Thread(target=self._child.wait, daemon=True).start()
        except OSError as error:
            failure = PalaceError(f"the worker cannot be started: {error}")
            raise as_unwritable(error, self._layout.state) or failure from error

    def resume(self) -> None:
        for process in worker_processes(self._layout):
            with suppress(psutil.Error):  # The caller finds out whether it goes on.
                process.resume()

    def kill(self) -> None:
        """For one that does not answer. Its ledger is safe, and its vector index is rebuilt."""
        for process in worker_processes(self._layout):
            with suppress(psutil.Error):
                process.kill()

    def _spawn(self) -> "subprocess.Popen[bytes]":
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        root = self._layout.root
        with private_file(self._errors).open("wb") as errors:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "palacelog.worker", str(root)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=root.anchor,  # Windows cannot delete a folder that a process is in.
                env={**os.environ, "PALACELOG_HOME": str(home())},
                start_new_session=True,
                creationflags=flags,
            )
