"""What summarising has spent and suffered. It is kept in state/, so a restart changes nothing."""

import time
from datetime import datetime
from typing import Self

import msgspec
from msgspec import Struct, field

from palacelog._layout import Layout, write_atomically
from palacelog._settings import Settings
from palacelog.models._http import back_off

MOST_ATTEMPTS = 3
_FILE = "summaries.json"


class Trouble(Struct):
    """The failures over one session, while it had this many drawers."""

    drawers: int
    attempts: int
    retry_at: float
    cause: str


class SummaryState(Struct):
    day: str = ""
    tokens: int = 0
    is_capped: bool = False
    setup: str = ""
    """The settings under which the failures below happened."""
    failures: int = 0
    error: str | None = None
    failed_at: float = 0
    retry_at: float = 0
    resting_until: float = 0
    """What the server asked for. Unlike `retry_at`, it holds for a command too."""
    troubles: dict[str, Trouble] = field(default_factory=dict)

    @classmethod
    def read(cls, layout: Layout, settings: Settings) -> Self:
        path, today = layout.state / _FILE, _day(time.time())
        try:
            state = msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            state = cls()
        except (msgspec.DecodeError, UnicodeDecodeError):  # It may have held the whole day's cap.
            day = _day(path.stat().st_mtime)
            state = cls(day, settings.summary_daily_tokens, is_capped=True)
        setup = f"{settings.summary_model} {settings.summary_input_tokens}"
        if state.setup != setup:
            state = cls(state.day, state.tokens, state.is_capped, setup)
        if state.day != today:
            state.day, state.tokens, state.is_capped = today, 0, False
        return state

    def write(self, layout: Layout) -> None:
        write_atomically(layout.state / _FILE, msgspec.json.encode(self))

    def server_failed(self, cause: str, retry_after: float | None) -> None:
        self.failures += 1
        self.error, self.failed_at = cause, time.time()
        self.resting_until = self.failed_at + (retry_after or 0)
        self.retry_at = self.failed_at + (retry_after or back_off(self.failures))

    def server_answered(self) -> None:
        self.failures, self.error, self.retry_at = 0, None, 0

    def session_failed(self, id: str, drawers: int, cause: str) -> None:
        earlier = self.troubles.get(id)
        attempts = earlier.attempts + 1 if earlier and earlier.drawers == drawers else 1
        self.troubles[id] = Trouble(drawers, attempts, time.time() + back_off(attempts), cause)

    def may_try(self, id: str, drawers: int) -> bool:
        trouble = self.troubles.get(id)
        if trouble is None or trouble.drawers != drawers:
            return True
        return trouble.attempts < MOST_ATTEMPTS and time.time() >= trouble.retry_at


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().date().isoformat()
