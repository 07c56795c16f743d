"""The palace of a server that outlives changes to the settings."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from palacelog._settings import Settings, load_settings
from palacelog.palace._palace import Palace


class Opener:
    def __init__(self, folder: str | None, notify: Callable[[str], None]) -> None:
        self._folder = folder
        self._notify = notify
        self._opening = threading.Lock()
        self._opened = ExitStack()  # A call may still be using a palace that has been replaced.
        self._current: tuple[Settings, Palace] | None = None

    def palace(self) -> Palace:
        """As the settings are now. It raises for as long as they are broken."""
        with self._opening:
            settings = load_settings()
            if self._current is None or self._current[0] != settings:
                palace = Palace(self._folder, worker=True, notify=self._notify)
                self._current = settings, self._opened.enter_context(palace)
            return self._current[1]

    def close(self) -> None:
        self._opened.close()
