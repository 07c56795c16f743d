"""Which drawers a reader is asking about."""

from typing import Any, NamedTuple

from sqlalchemy import or_, select

from palacelog.projections._tables import Query, drawers


class Scope(NamedTuple):
    """Wings and the room are given by key, and times in seconds since the epoch."""

    wings: tuple[str, ...] = ()
    room: str | None = None
    hall: str | None = None
    since: float | None = None
    before: float | None = None
    known_at: int | None = None
    """The drawers that were live after this event, instead of those that are now."""

    @property
    def narrowed(self) -> bool:
        return self != Scope()

    def during(self, start: float, end: float) -> "Scope":
        return self._replace(
            since=start if self.since is None else max(start, self.since),
            before=end if self.before is None else min(end, self.before),
        )

    def select(self, *columns: Any) -> Query:
        row = drawers.c
        query = select(*columns).select_from(drawers)
        if self.known_at is None:
            query = query.where(row.retired.is_(None))
        else:
            lasted = or_(row.retired.is_(None), row.retired > self.known_at)
            query = query.where(row.born <= self.known_at, lasted)
        if self.wings:
            query = query.where(row.wing.in_(self.wings))
        if self.room is not None:
            query = query.where(row.room == self.room)
        if self.hall is not None:
            query = query.where(row.hall == self.hall)
        if self.since is not None:
            query = query.where(row.instant >= self.since)
        if self.before is not None:
            query = query.where(row.instant < self.before)
        return query
