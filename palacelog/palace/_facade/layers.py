"""What an assistant loads: its identity (L0), key facts (L1), and one wing or room (L2)."""

from datetime import datetime

from palacelog._results.shape import Compressed, Context
from palacelog._text.dates import When, parse_instant
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, Wings, checked_count, local_now

_NOTHING = Context(text="", tokens=0, ids=[], omitted=0)


class LayerMethods(Core):
    def identity(self) -> str | None:
        return self._engine.browsing.identity() if self._exists else None

    def set_identity(self, text: str | None) -> None:
        """Say who the assistant is. None or a blank text removes that."""
        self._recording.set_identity((text or "").strip())

    def wake_up(
        self,
        wing: Wings = None,
        budget: int = 170,
        *,
        aaak: bool = False,
        known_at: When | int | None = None,
        now: datetime | None = None,
    ) -> Context:
        """The identity, then pins, current triples, decisions and preferences, within a budget."""
        filters, budget = Filters.checked(wing, known_at=known_at), checked_count(budget, "budget")
        if not self._exists:
            return _NOTHING
        return self._engine.browsing.wake_up(
            filters, budget, parse_instant(now or local_now()), aaak=aaak
        )

    def recall(
        self,
        wing: Wings = None,
        room: str | None = None,
        budget: int = 500,
        *,
        hall: str | None = None,
    ) -> Context:
        """What matters most in a wing or a room, in `budget` tokens."""
        filters, budget = Filters.checked(wing, room, hall), checked_count(budget, "budget")
        return self._engine.browsing.recall(filters, budget) if self._exists else _NOTHING

    def compress(self, wing: Wings = None, room: str | None = None, limit: int = 50) -> Compressed:
        """The key sentences of a wing or a room in AAAK, a lossy shorthand. Nothing is stored."""
        filters, limit = Filters.checked(wing, room), checked_count(limit, "limit", most=1000)
        self._require()
        return self._engine.browsing.compress(filters, limit)
