"""The ends of periods, as numbers that do not depend on where they are computed.

A time is an instant. A date is a day in the zone of whoever reads it, so it is kept as a reading
of the wall clock, and compared with the reader's wall clock.
"""

from datetime import UTC, date, datetime, time
from typing import NamedTuple, Self

from palacelog._text.dates import parse_instant
from palacelog.ledger._drafts.triples import FOREVER, microseconds

OPEN, INSTANT, DAY = range(3)
_DAY_LENGTH = 86_400_000_000


class Bound(NamedTuple):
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
        return cls(kind, at + _DAY_LENGTH * (kind == DAY))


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
