"""Where things lie in a palace folder, and how to create them for their owner alone."""

import os
import time
from pathlib import Path

from palacelog.errors import LedgerError

# A second in all, which is a judgement: a reader holds a small file for far less.
_REPLACE_ATTEMPTS = 50
_REPLACE_PAUSE_SECONDS = 0.02

SUMMARY_RUN = "palacelog-summary-run"
"""The name of the folder in which a host writes summaries. Nothing done there is captured."""


class Layout:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.ledger = root / "ledger.db"
        self.backups = root / "backups"
        self.spool = root / "spool"
        self.state = root / "state"
        self.cursors = self.state / "cursors"
        self.summary_run = self.state / SUMMARY_RUN
        self.derived = root / "derived"
        self.start_up = self.derived / "start-up.json"
        self.current_project = self.derived / "current-project"
        self.refresh_wanted = self.derived / "start-up.stale"
        self.worker_address = self.state / "worker.json"
        self.worker_log = self.state / "worker.log"

    def asked(self, conversation: str) -> Path:
        """A file that is there from a request for a handoff until the person's next prompt."""
        return self.state / "asked" / conversation

    def has_ledger(self) -> bool:
        try:
            self.ledger.stat()
        except FileNotFoundError:
            return False
        except OSError as error:
            raise LedgerError(f"{self.root} cannot hold a palace: {error.strerror}") from error
        return True


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_file(path: Path) -> Path:
    """Create an empty file unless one is there. SQLite gives its side files the same mode."""
    # Closing any descriptor of a file drops the process's POSIX locks on it, SQLite's included,
    # so a file that exists is never opened here.
    if not path.exists():
        private_folder(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return path


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a small file so that readers see the old content or the new."""
    temporary = private_file(path.with_name(f".{path.name}.{os.urandom(4).hex()}"))
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        for attempts_left in reversed(range(_REPLACE_ATTEMPTS)):
            try:
                temporary.replace(path)
                return
            except PermissionError:  # Windows refuses while a reader has the file open.
                if not attempts_left:
                    raise
                time.sleep(_REPLACE_PAUSE_SECONDS)
    finally:
        temporary.unlink(missing_ok=True)
