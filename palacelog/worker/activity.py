"""Whether the worker is in use, what it has to tell the next client, and its log."""

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from palacelog.layout import private_file

log = logging.getLogger("palacelog.worker")
"""It says what happened and where in the code, and never quotes a memory."""

# Judgements: enough history to explain a failure, in 3 MB of disk and a few lines for a client.
_MAX_LOG_BYTES = 1_000_000
_OLD_LOG_FILES = 2
_MAX_NOTICES = 5


class Activity:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._last_used = time.monotonic()
        self._notices: deque[str] = deque(maxlen=_MAX_NOTICES)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the worker from stopping as idle. Only `used` resets the idle time."""
        with self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def used(self) -> None:
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._running else time.monotonic() - self._last_used

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running, seconds)

    def notify(self, notice: str) -> None:
        log.warning("%s", notice)
        with self._changed:
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        with self._changed:
            notices = list(dict.fromkeys(self._notices))
            self._notices.clear()
        return notices


class _PrivateHandler(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        private_file(Path(self.baseFilename))
        return super()._open()


class _WithoutMessages(logging.Formatter):
    """An exception's message may hold any text, so only its type and its place are written."""

    def formatException(self, ei: "logging._SysExcInfoType") -> str:
        kind, _, frames = ei
        return "".join([*traceback.format_tb(frames), getattr(kind, "__name__", "")])


def start_log(path: Path, level: str) -> None:
    handler = _PrivateHandler(
        path, maxBytes=_MAX_LOG_BYTES, backupCount=_OLD_LOG_FILES, encoding="utf-8"
    )
    handler.setFormatter(_WithoutMessages("%(asctime)s %(levelname)s %(message)s"))
    # Libraries stay at ERROR, since their detailed messages can quote memories.
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    log.setLevel(level.upper())
