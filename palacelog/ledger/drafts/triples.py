"""Stating, ending and superseding facts.

A fact's periods have the ids of its occurrences 0, 1, 2 and so on, so a draft finds them all by
key while the ledger is locked. It keeps them from overlapping.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.drafts.base import Draft, Entry, Live
from palacelog.ledger.events import Retracted, Text, TripleStated
from palacelog.text.dates import parse_instant, parse_when
from palacelog.text.names import make_id, name_key

FOREVER = 2**62
"""In microseconds from 1970, later than any date. Its negative is earlier than any."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NEGATIVE = re.compile(r"\s*-\d")

# The predicates of which a subject has one value at a time.
_SINGLE_VALUED_NAMES = """
age assigned_to based_in born_in born_on birthday ceo deadline default_branch due_on employed_by
employer hosted_on job_title lead led_by lives_in located_in managed_by manager married_to name
owned_by owner priority reports_to role spouse state status time_zone timezone title version
works_at works_for
"""
_SINGLE_VALUED = frozenset(map(name_key, _SINGLE_VALUED_NAMES.split()))


def is_single_valued(predicate: str) -> bool:
    key = name_key(predicate)
    for prefix in ("has-", "is-", "current-"):
        key = key.removeprefix(prefix)
    return key in _SINGLE_VALUED


def entity_key(name: str) -> str:
    """Like `name_key`, except that -5 is not 5."""
    return f"-{name_key(name)}" if _NEGATIVE.match(name) else name_key(name)


def fact_id(subject: str, predicate: str, object: str) -> str:
    return make_id("fact", entity_key(subject), name_key(predicate), entity_key(object))


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def start_of(valid_from: str | None) -> int:
    """The first instant of a period. A date is a day in the local zone."""
    return -FOREVER if valid_from is None else microseconds(parse_instant(valid_from))


def end_of(valid_to: str | None) -> int:
    """The first instant after a period, which includes a date and excludes a time."""
    if valid_to is None:
        return FOREVER
    when = parse_when(valid_to)
    if isinstance(when, datetime):
        return microseconds(when)
    return microseconds(parse_instant(datetime.combine(when, time.max))) + 1


def holds(period: TripleStated, moment: datetime) -> bool:
    return start_of(period.valid_from) <= microseconds(moment) < end_of(period.valid_to)


class Wording(Struct, frozen=True):
    """A fact's three names, in the form in which the privacy filter judges them best."""

    subject: Text
    predicate: Text
    assignment: Text
    """`predicate = object`, since only the predicate shows that an object is a password."""

    @classmethod
    def of(cls, subject: str, predicate: str, object: str) -> Self:
        label = re.sub(r"\W+", "_", predicate)
        return cls(subject, predicate, f"{label} = {object}")

    def names(self) -> tuple[str, str, str]:
        names = (self.subject, self.predicate, self.assignment.partition(" =")[2])
        for part, name in zip(("subject", "predicate", "object"), names, strict=True):
            if not name_key(name):
                raise UsageError(f"the whole {part} is private, so nothing was recorded")
        return names[0].strip(), names[1].strip(), names[2].strip()


class TripleDraft(Draft, frozen=True, kw_only=True):
    """States a fact. The first entry is the period that then covers what was stated."""

    wording: Wording
    valid_from: str | None = None
    valid_to: str | None = None
    confidence: float | None = None
    source: str | None = None
    wing: str | None = None

    def entries(self, live: Live) -> Iterator[Entry]:
        history = History(self.wording, live)
        start, end = self._period(history.periods)
        if end_of(end) <= start_of(start):
            raise _ends_too_soon(history.title, start, end)
        met = [period for period in history.periods if overlaps(period, start, end)]
        # The same start corrects a period's end, and the same end gives it the start it lacked.
        kept = [
            period
            for period in met
            if start_of(period.valid_from) != start_of(start)
            and not (period.valid_from is None and period.valid_to == end)
        ]
        base = met[0] if met else history.new_period()
        merged = replace(
            base,
            valid_from=min([*(period.valid_from for period in kept), start], key=start_of),
            valid_to=max([*(period.valid_to for period in kept), end], key=end_of),
            confidence=base.confidence if self.confidence is None else self.confidence,
            source=self.source or base.source,
            wing=self.wing or base.wing,
        )
        yield Entry(merged)
        for absorbed in met[1:]:
            yield Entry(Retracted(id=absorbed.key))

    def _period(self, held: Sequence[TripleStated]) -> tuple[str | None, str | None]:
        """The period as stated, with a missing start taken from what is known of the fact."""
        if self.valid_from is not None or not held:
            return self.valid_from, self.valid_to
        if self.valid_to is not None:
            begun = [
                period for period in held if start_of(period.valid_from) < end_of(self.valid_to)
            ]
            return begun[-1].valid_from if begun else None, self.valid_to
        now = _now()
        for period in held:
            if holds(period, now) and period.valid_to != now.date().isoformat():
                return period.valid_from, period.valid_to
        return now.isoformat(), None


class EndingDraft(Draft, frozen=True, kw_only=True):
    """Ends a fact, by default now. Its one entry is the period as it then stands."""

    wording: Wording
    ended: str | None = None
    derived: Sequence[TripleStated] = ()
    """Periods of the fact that only the views know. Ending one states it."""

    def entries(self, live: Live) -> Iterator[Entry]:
        yield Entry(self.period(live))

    def period(self, live: Live) -> TripleStated:
        history = History(self.wording, live)
        derived = [
            replace(period, id=history.new_period().id)
            for period in self.derived
            if not any(
                overlaps(held, period.valid_from, period.valid_to) for held in history.periods
            )
        ]
        periods = sorted(
            [*history.periods, *derived], key=lambda period: start_of(period.valid_from)
        )
        if not periods:
            raise NotFoundError(f"there is no fact {history.title}")
        now = _now()
        if self.ended is None:
            for period in periods:
                if holds(period, now):
                    return replace(period, valid_to=now.isoformat())
        ended = self.ended or now.isoformat()
        for period in periods:
            if end_of(period.valid_to) == end_of(ended):
                return period
        last = periods[-1]
        if end_of(ended) <= start_of(last.valid_from):
            raise _ends_too_soon(history.title, last.valid_from, self.ended or "now")
        return last if end_of(last.valid_to) < end_of(ended) else replace(last, valid_to=ended)


class SupersedingDraft(Draft, frozen=True, kw_only=True):
    """Ends one fact and starts another at one instant. The entries come in that order."""

    old: EndingDraft
    new: TripleDraft
    at: str | None = None

    def entries(self, live: Live) -> Iterator[Entry]:
        if fact_id(*self.old.wording.names()) == fact_id(*self.new.wording.names()):
            raise UsageError("the old and the new object are the same")
        at = self.at or _now().isoformat()
        when = parse_when(at)
        if when == date.min:
            raise UsageError(f"nothing can end before {at}")
        last = when if isinstance(when, datetime) else when - timedelta(days=1)
        ended = replace(self.old, ended=last.isoformat()).period(live)
        yield Entry(ended)
        yield from replace(self.new, valid_from=at, wing=self.new.wing or ended.wing).entries(live)


class History:
    """The live periods of one fact, the earliest first."""

    def __init__(self, wording: Wording, live: Live) -> None:
        self._names = wording.names()
        self.title = repr(" ".join(self._names))
        self.periods: list[TripleStated] = []
        self._free_ids: list[str] = []
        fact = fact_id(*self._names)
        for occurrence in count():
            id = make_id("triple", fact, occurrence)
            held = live(TripleStated.key_of(id))
            if isinstance(held, TripleStated):
                self.periods.append(held)
                continue
            self._free_ids.append(id)
            if held is None:
                break
        self.periods.sort(key=lambda period: start_of(period.valid_from))

    def new_period(self) -> TripleStated:
        """An unbounded period with the first id that is free."""
        subject, predicate, object = self._names
        id = self._free_ids[0]
        return TripleStated(id=id, subject=subject, predicate=predicate, object=object)


def overlaps(period: TripleStated, start: str | None, end: str | None) -> bool:
    return start_of(period.valid_from) < end_of(end) and start_of(start) < end_of(period.valid_to)


def _ends_too_soon(title: str, start: str | None, end: str | None) -> UsageError:
    return UsageError(f"{title} cannot end ({end}) before it starts ({start})")


def _now() -> datetime:
    return datetime.now().astimezone()
