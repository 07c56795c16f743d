"""Following an assistant's work: sessions, timelines, and their capture."""

import time
from typing import TYPE_CHECKING

from palacelog._errors import UsageError
from palacelog._results.basic import Drawer
from palacelog._results.sessions import Queue, Session, Timeline
from palacelog._results.shape import Context
from palacelog._text.dates import When
from palacelog._text.names import checked_name
from palacelog.palace._facade.finding import FindingMethods
from palacelog.palace._requests import MAX_HITS, Filters, Wings, checked_count

if TYPE_CHECKING:
    from palacelog.palace._filing.sweeping import Sweep


class FollowingMethods(FindingMethods):
    def sessions(
        self,
        wing: Wings = None,
        limit: int = 10,
        *,
        since: When | None = None,
        before: When | None = None,
    ) -> list[Session]:
        """Summaries of conversations, the one that was last active first."""
        filters = Filters.checked(wing, since=since, before=before)
        checked_count(limit, "limit", most=MAX_HITS)
        return self._engine.following.sessions(filters, limit) if self._exists else []

    def recent(
        self,
        wing: Wings = None,
        limit: int = 20,
        *,
        room: str | None = None,
        type: str | list[str] | None = None,
        file: str | None = None,
        since: When | None = None,
        before: When | None = None,
        offset: int = 0,
        oldest_first: bool = False,
    ) -> list[Drawer]:
        """Drawers by time instead of by a query, the newest first."""
        filters = Filters.checked(wing, room, None, since, before, type=type, file=file)
        checked_count(limit, "limit", most=MAX_HITS)
        checked_count(offset, "offset", least=0)
        if not self._exists:
            return []
        return self._engine.following.recent(filters, limit, offset, oldest_first=oldest_first)

    def timeline(
        self,
        anchor: str | None = None,
        *,
        query: str | None = None,
        wing: Wings = None,
        before: int = 3,
        after: int = 3,
    ) -> Timeline:
        """What came before and after the drawer with this id, or the best hit, in its wing."""
        if (anchor is None) == (query is None):
            raise UsageError("give either a drawer's id or a query")
        for depth in (before, after):
            checked_count(depth, "depth", least=0, most=MAX_HITS)
        ids = [anchor] if query is None else [hit.id for hit in self.search(query, 1, wing)]
        for id in ids:
            self._require()
            (found,) = self._engine.reading.by_ids([id or ""])
            found = self.drawer(found.cites) if found.cites else found
            return self._engine.following.timeline(found, before, after)
        return Timeline(anchor=None, drawers=[])

    def start_up(self, wing: str | None = None, *, session: str | None = None) -> Context:
        """What a session that starts in a wing is told, or with `session` one that goes on."""
        wing = self.own_wing() if wing is None else checked_name(wing, "wing")
        if not self._exists:
            return Context(text="", tokens=0, ids=[], omitted=0)
        return self._engine.following.start_up(wing, session)

    def queue(self) -> Queue:
        """What hooks have left to be done."""
        if self._exists:
            return self._sweep.waiting()
        return Queue(spooled=0, damaged=0, transcripts=0, paused=False)

    def process_queue(self, limit: int | None = None) -> int:
        """Append what is spooled and mine the transcripts that changed. Returns how many."""
        if limit is not None:
            checked_count(limit, "limit")
        done = self._sweep.process(limit) if self._exists else 0
        if done:
            self.worker._wake()
        return done

    def pause(self) -> None:
        """Stop capturing on this machine. What is said meanwhile is never picked up later."""
        self._recording.set_paused(time.time(), is_paused=True)

    def resume(self) -> None:
        self._recording.set_paused(time.time(), is_paused=False)

    @property
    def _sweep(self) -> "Sweep":
        from palacelog.palace._filing.sweeping import Sweep  # Loads every reader.

        return Sweep(self._recording.ledger, self._setup.settings)
