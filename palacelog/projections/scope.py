"""Which drawers a reader is asking about."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Table, Text, func, literal_column, or_, select, true

from palacelog.projections.tables import Query, drawers

# A unary plus keeps SQLite from using the column's index.
_UNINDEXED_WING = literal_column("+drawers.wing", Text)


class Scope(NamedTuple):
    """Wings and the room are given by key, and times in seconds since the epoch."""

    wings: tuple[str, ...] = ()
    room: str | None = None
    hall: str | None = None
    source: str | None = None
    session: str | None = None
    kinds: tuple[str, ...] = ()
    """Kinds of drawers, or labels."""
    file: str | None = None
    without: tuple[str, ...] = ()
    """Wings to leave out."""
    pinned: bool = False
    since: float | None = None
    before: float | None = None
    known_at: int | None = None
    """The drawers that were live after this event, instead of those that are now."""

    @property
    def narrowed(self) -> bool:
        return self != Scope()

    @property
    def has_sql_only_filter(self) -> bool:
        """Whether it has a filter that Chroma cannot apply, and that may leave few drawers.

        Chroma holds the wing, hall and time. `without` and `known_at` usually leave most drawers.
        """
        return self._replace(
            wings=(), hall=None, since=None, before=None, without=(), known_at=None
        ).narrowed

    def during(self, start: float, end: float) -> "Scope":
        return self._replace(
            since=start if self.since is None else max(start, self.since),
            before=end if self.before is None else min(end, self.before),
        )

    def live(self, table: Table) -> list[ColumnElement[bool]]:
        """The conditions for the rows of a table that keeps `born` and `retired`."""
        row = table.c
        if self.known_at is None:
            return [row.retired.is_(None)]
        return [row.born <= self.known_at, or_(row.retired.is_(None), row.retired > self.known_at)]

    def select(self, *columns: Any, few: ColumnElement[bool] | None = None) -> Query:
        """A query for these columns of the drawers in the scope.

        `few` is an indexed condition that few rows meet. SQLite is made to use its index instead
        of the wing's.
        """
        row = drawers.c
        query = select(*columns).select_from(drawers).where(*self.live(drawers))
        if few is not None:
            query = query.where(few)
        if self.wings:
            query = query.where((row.wing if few is None else _UNINDEXED_WING).in_(self.wings))
        for name in ("room", "hall", "source", "session"):
            if (value := getattr(self, name)) is not None:
                query = query.where(row[name] == value)
        if self.without:
            query = query.where(row.wing.not_in(self.without))
        if self.kinds:
            query = query.where(or_(row.kind.in_(self.kinds), row.label.in_(self.kinds)))
        if self.file:
            # The path is followed by a line break if it names a file, and by a slash if a folder.
            ends = (func.instr(row.files, f"/{self.file.strip('/')}{end}") > 0 for end in "\n/")
            query = query.where(or_(*ends))
        if self.pinned:
            query = query.where(row.pinned == true())
        if self.since is not None:
            query = query.where(row.instant >= self.since)
        if self.before is not None:
            query = query.where(row.instant < self.before)
        return query
