"""What comes from another tool. None of it brings back what was purged here."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from palacelog.errors import UsageError
from palacelog.ledger.drafts.base import IMPORTS, Draft, Entry, Live, Marks, tunnel_between
from palacelog.ledger.drafts.triples import History, Wording, overlaps
from palacelog.ledger.events import IdentitySet, MemoryImported, Retracted, TunnelMade
from palacelog.ledger.kept_out import KeptOut
from palacelog.ledger.marks import is_all_purged
from palacelog.text.names import GENERAL, name_key


class MemoryDraft(Draft, frozen=True, kw_only=True):
    """A drawer. Its id comes from its identity in that tool, and from no free text."""

    memory: MemoryImported
    time: datetime
    original: str | None = None
    """The text before purged words were taken out."""

    def prepared(self) -> Self:
        """The privacy filter may have left a name empty."""
        memory = self.memory
        wing = memory.wing if name_key(memory.wing) else GENERAL
        room = memory.room if name_key(memory.room or "") else None
        return replace(self, memory=replace(memory, wing=wing, room=room))

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        return replace(Draft.screened(self, kept_out, removed), original=self.memory.text)

    def entries(self, live: Live) -> Iterator[Entry]:
        text = self.memory.text
        is_purged = is_all_purged(text) or Marks(IMPORTS, live).has(self.original or text)
        if text.strip() and not is_purged:
            yield Entry(self.memory, self.time)


class PeriodDraft(Draft, frozen=True, kw_only=True):
    """A period of a fact. It is skipped if it overlaps one that the palace holds."""

    wording: Wording
    valid_from: str | None
    valid_to: str | None
    confidence: float
    source: str | None
    time: datetime | None
    is_purged: bool = False

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        Draft.screened(self, kept_out, removed)
        return replace(self, is_purged=removed["purged"] > 0)

    def entries(self, live: Live) -> Iterator[Entry]:
        if self.is_purged:
            return
        try:
            history = History(self.wording, live)
        except UsageError:  # A whole part is private, which the receipt shows.
            return
        bounds = (self.valid_from, self.valid_to)
        if met := [period for period in history.periods if overlaps(period, *bounds)]:
            yield from (
                Entry(period) for period in met if (period.valid_from, period.valid_to) == bounds
            )
        elif not Marks(IMPORTS, live).has(" ".join(self.wording.names())):
            period = replace(history.new_period(), valid_from=bounds[0], valid_to=bounds[1])
            drawer = live(MemoryImported.key_of(self.source)) if self.source else None
            if isinstance(drawer, MemoryImported):
                period = replace(period, source=drawer.id, wing=drawer.wing)
            yield Entry(replace(period, confidence=float(self.confidence)), self.time)


class IfAbsentDraft(Draft, frozen=True, kw_only=True):
    """A tunnel or the identity. It never replaces another value."""

    payload: TunnelMade | IdentitySet
    time: datetime | None
    is_purged: bool = False

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        draft = Draft.screened(self, kept_out, removed)
        return replace(draft, is_purged=removed["purged"] > 0)

    def entries(self, live: Live) -> Iterator[Entry]:
        payload = self.payload
        if isinstance(payload, IdentitySet):
            if self.is_purged or not payload.text.strip() or Marks(IMPORTS, live).has(payload.text):
                return
        else:
            ends = (payload.wing, payload.room), (payload.other_wing, payload.other_room)
            if not all(map(all, ends)):
                return
            payload = replace(payload, id=tunnel_between(*ends).id)
        held = live(payload.key)
        if held is None or isinstance(held, Retracted) or held == payload:
            yield Entry(payload, self.time)
