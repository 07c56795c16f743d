"""Which tools a client is offered, how it reaches them, and the palace behind them."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import UsageError, suggestion
from palacelog.layout import Layout
from palacelog.palace.facade import Palace
from palacelog.services.worker_client import HOST
from palacelog.settings import Settings, load_settings

SETS = ("all", "core", "mempalace")
ROUTE = "/mcp"


class Offer(NamedTuple):
    """Which tools a client is offered."""

    tools: str = "all"
    read_only: bool = False

    @classmethod
    def checked(cls, tools: str, read_only: bool) -> "Offer":
        if tools not in SETS:
            raise UsageError(
                f"there is no set of tools {tools[:80]!r}; choose from {', '.join(SETS)}."
                + suggestion(tools, SETS)
            )
        return cls(tools, read_only)

    @classmethod
    def of_query(cls, query: Mapping[str, str]) -> "Offer":
        """A misspelt `read_only` is refused, since it would otherwise allow writing."""
        read_only = query.get("read_only", "false")
        if set(query) - set(cls._fields) or read_only not in ("true", "false"):
            raise UsageError("the address takes only tools=SET and read_only=true or false")
        return cls.checked(query.get("tools", "all"), read_only == "true")

    def url(self, port: int) -> str:
        query = []
        if self.tools != "all":
            query.append(f"tools={self.tools}")
        if self.read_only:
            query.append("read_only=true")
        return f"http://{HOST}:{port}{ROUTE}?{'&'.join(query)}".removesuffix("?")


def token_file(palace: Path) -> Path:
    return Layout(palace).state / "token"


class Opener:
    """Opens a server's palace, and opens it again when the settings change."""

    def __init__(self, folder: str | None, notify: Callable[[str], None]) -> None:
        self._folder = folder
        self._notify = notify
        self._lock = threading.Lock()
        self._opened = ExitStack()  # A call may still be using a palace that has been replaced.
        self._current: tuple[Settings, Palace] | None = None

    def palace(self) -> Palace:
        """The palace under the current settings. Raises for as long as they are invalid."""
        with self._lock:
            settings = load_settings()
            if self._current is None or self._current[0] != settings:
                palace = Palace(self._folder, worker=True, notify=self._notify)
                self._current = settings, self._opened.enter_context(palace)
            return self._current[1]

    def close(self) -> None:
        self._opened.close()
