"""Whether the worker is in use, and what it has to tell the next client."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from palacelog.worker._log import log


class Activity:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._last = time.monotonic()
        self._notices: deque[str] = deque(maxlen=5)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Holds off the idle stop. Only `used` restarts its clock."""
        with self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def used(self) -> None:
        self._last = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._running else time.monotonic() - self._last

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
