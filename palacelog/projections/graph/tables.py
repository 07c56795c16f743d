"""The tables of the graph, and the bounds of periods as the numbers that those hold.

Entities, predicates and wings are held by key.
"""

from datetime import UTC, date, datetime, time
from typing import NamedTuple, Self

from sqlalchemy import Boolean, Column, Float, Index, Integer, Table, Text

from palacelog.ledger.drafts.triples import FOREVER, microseconds
from palacelog.projections.tables import metadata
from palacelog.text.dates import parse_instant

# The stamp of the live event of every triple and survey.
stamps = Table(
    "graph_stamps",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    sqlite_with_rowid=False,
)

# What each live triple, survey and drawer says, as JSON. `witness` is the key of the one that does.
claims = Table(
    "graph_claims",
    metadata,
    Column("witness", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("fact", Text, nullable=False, index=True),
    Column("claim", Text, nullable=False),
    sqlite_with_rowid=False,
)

# After these columns, an index leads straight to the facts that have not ended, best first.
_CURRENT_FIRST = ("retired", "end_kind", "ends", "rank")

# What the claims amount to: a row for each version of a period, live from `born` until `retired`.
triples = Table(
    "triples",
    metadata,
    Column("row", Integer, primary_key=True),
    Column("born", Integer, nullable=False),
    Column("retired", Integer),
    Column("id", Text, nullable=False),
    Column("fact", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("predicate", Text, nullable=False),
    Column("object", Text, nullable=False),
    Column("object_name", Text, nullable=False),
    Column("valid_from", Text),
    Column("valid_to", Text),
    Column("confidence", Float, nullable=False),
    Column("source", Text),
    Column("wing", Text),
    Column("derived", Boolean, nullable=False),
    Column("rank", Text, nullable=False),
    Column("start_kind", Integer, nullable=False),
    Column("starts", Integer, nullable=False),
    Column("end_kind", Integer, nullable=False),
    Column("ends", Integer, nullable=False),
    Column("by_model", Boolean, nullable=False),
    Column("gives_way", Boolean, nullable=False),
    Column("subject_name", Text),
    Column("predicate_name", Text),
    Index("triples_by_fact", "fact", *_CURRENT_FIRST),
    Index("triples_by_subject", "subject", *_CURRENT_FIRST),
    Index("triples_by_object", "object", *_CURRENT_FIRST),
    Index("triples_by_predicate", "predicate", *_CURRENT_FIRST),
    Index("triples_by_attribute", "subject", "predicate", *_CURRENT_FIRST),
    Index("triples_by_wing", "wing", *_CURRENT_FIRST),
    Index("triples_by_standing", *_CURRENT_FIRST),
)

# The kinds of a bound: none, a time or a date.
OPEN, INSTANT, DAY = range(3)
_DAY_LENGTH = 86_400_000_000  # In microseconds.


class Bound(NamedTuple):
    """The start or end of a period, as a number that is the same on every machine.

    A time is an instant. A date is a day in the zone of whoever reads it, so it is kept as a
    reading of the wall clock, and compared with the reader's wall clock.
    """

    kind: int
    at: int

    @classmethod
    def start(cls, valid_from: str | None) -> Self:
        if valid_from is None:
            return cls(OPEN, -FOREVER)
        if "T" in valid_from:
            return cls(INSTANT, microseconds(datetime.fromisoformat(valid_from)))
        return cls(DAY, microseconds(datetime.combine(date.fromisoformat(valid_from), time(), UTC)))

    @classmethod
    def end(cls, valid_to: str | None) -> Self:
        """The first moment at which a fact no longer holds."""
        if valid_to is None:
            return cls(OPEN, FOREVER)
        kind, at = cls.start(valid_to)
        return cls(kind, at + _DAY_LENGTH if kind == DAY else at)


class Moment(NamedTuple):
    instant: int
    wall: int

    @classmethod
    def of(cls, when: datetime) -> Self:
        return cls(microseconds(parse_instant(when)), microseconds(when.replace(tzinfo=UTC)))

    def has_reached(self, kind: int, at: int) -> bool:
        return at <= (self.wall if kind == DAY else self.instant)


class Span(NamedTuple):
    """The time that a reader asks about, with both of its ends."""

    first: Moment
    last: Moment

    @classmethod
    def of(cls, when: date | datetime) -> Self:
        if isinstance(when, datetime):
            return cls(Moment.of(when), Moment.of(when))
        return cls(*(Moment.of(datetime.combine(when, edge)) for edge in (time.min, time.max)))

    def and_before(self) -> Self:
        return self._replace(first=Moment(-FOREVER, -FOREVER))


ALWAYS = Span(Moment(-FOREVER, -FOREVER), Moment(FOREVER, FOREVER))
