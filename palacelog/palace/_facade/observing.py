"""Watching a palace from outside: what arrives in it, and how it is doing."""

from palacelog._results.health import Health, News
from palacelog.palace._facade.following import FollowingMethods
from palacelog.palace._facade.upkeep import UpkeepMethods
from palacelog.palace._requests import MAX_HITS, Filters, Wings, checked_count


class ObservingMethods(FollowingMethods, UpkeepMethods):
    def news(self, after: int | None = None, wing: Wings = None, limit: int = 50) -> News:
        """What was said, done and saved after an event, or without one the newest drawers."""
        filters = Filters.checked(wing, known_at=after)
        checked_count(limit, "limit", most=MAX_HITS)
        if not self._exists:
            return News(event=0, drawers=[], retired=[], whole=True)
        return self._engine.reading.news(filters.wing, after, limit)

    def health(self) -> Health:
        """Lag, the last capture and backup, recent faults, and the activity of 30 days."""
        from palacelog.palace._health import health

        self._require()
        return health(self._recording.ledger, self.status(), self.queue())
