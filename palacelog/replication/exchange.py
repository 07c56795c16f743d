"""What an exchange asks of a remote, and giving a ledger and a remote each what it lacks."""

import heapq
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from palacelog.errors import RemoteError
from palacelog.ledger.receive import Place, Received, Record, Refused, accept, records
from palacelog.results import Progress

# What an exchange asks of a remote.


class Tip(NamedTuple):
    sequence: int
    hash: bytes
    """Or the start of it."""


class Unfinished(Exception):
    """The rest of an origin's events are still being copied. The message names the file."""


class Unsound(RemoteError):
    """Something on the remote is damaged. The rest of it can still be used."""


class RemoteStore(Protocol):
    """A remote holds a gapless start of each origin's chain. Reading never changes it."""

    waiting: list[str]
    """What could not be read or erased yet, since `tips` was last called."""

    def tips(self) -> dict[str, Tip]: ...

    def read(self, origin: str, after: int, through: int) -> Iterator[Record]:
        """Unverified events, each with its sequence as its number. May raise Unfinished."""

    def write(self, records: Sequence[Record]) -> None:
        """Add whole units of one origin, durably. Those that it holds already are no error."""

    def withheld(self) -> set[Place]:
        """The events that came without their payloads. Purged ones are not among them."""

    def deliver(self, records: Sequence[Record]) -> None:
        """Fill in the payloads of those that are withheld."""

    def erase(self, places: Collection[Place]) -> None:
        """Erase these payloads for good. It is quick when they are gone already."""

    def where(self, place: Place) -> str:
        """What to call the part of the remote that an event was read from."""

    def close(self) -> None: ...


# Giving a ledger and a remote each what it lacks.

Spans = dict[str, range]
"""For each origin, some of its sequence numbers."""

_MOST_EVENTS, _MOST_CHARACTERS = 1000, 2_000_000  # In a segment, or a transaction.


class Gap(NamedTuple):
    ours: dict[str, Tip]
    theirs: dict[str, Tip]
    wanted: set[Place]
    """Payloads that were withheld from this ledger, and that the remote has."""
    lacking: set[Place]
    """Payloads that were withheld from the remote, and not from this ledger."""

    @property
    def arriving(self) -> Spans:
        return _beyond(self.theirs, self.ours)

    @property
    def leaving(self) -> Spans:
        return _beyond(self.ours, self.theirs)


def tips(connection: sqlite3.Connection) -> dict[str, Tip]:
    rows = connection.execute("SELECT origin, sequence, hash FROM heads")
    return {origin: Tip(sequence, hash) for origin, sequence, hash in rows}


def gap_between(connection: sqlite3.Connection, remote: RemoteStore) -> Gap:
    ours, theirs = tips(connection), remote.tips()
    for origin, (sequence, hash) in theirs.items():
        query = "SELECT hash FROM events WHERE origin = ? AND sequence = ?"
        held = connection.execute(query, (origin, sequence)).fetchone()
        if held and not held[0].startswith(hash):
            raise RemoteError(
                f"{remote.where((origin, sequence))}: its event {sequence} is not the one that "
                "this palace holds, so one of the two was altered or rolled back"
            )
    query = "SELECT origin, sequence FROM payloads JOIN events USING (number) WHERE state = "
    here, there = set(connection.execute(f"{query}'withheld'")), remote.withheld()
    return Gap(ours, theirs, _within(here - there, theirs), _within(there - here, ours))


def pull(
    connection: sqlite3.Connection, remote: RemoteStore, gap: Gap, progress: Progress
) -> Received:
    """Append in the order of the clocks, in short transactions that are each verified."""

    def fetched(origin: str, span: range) -> Iterator[Record]:
        try:
            yield from remote.read(origin, span.start - 1, span.stop - 1)
        except Unfinished as error:
            remote.waiting.append(str(error))

    def delivered(origin: str, span: range) -> Iterator[list[Record]]:
        wanted = (one for one in fetched(origin, span) if one.place in gap.wanted)
        return ([one] for one in wanted if one.state == "present")

    chains = [_units(fetched(*one)) for one in gap.arriving.items()]
    units = chain(
        heapq.merge(*chains, key=lambda unit: unit[0].header.clock),
        *(delivered(*one) for one in _spanning(gap.wanted).items()),
    )
    total, whole = sum(map(len, gap.arriving.values())), Received(0, 0, 0, 0, Counter())
    for batch in _batches(units):
        try:
            whole = whole.plus(accept(connection, batch))
        except Refused as error:
            raise Unsound(f"{remote.where(error.place)} is refused: {error}") from None
        progress("Receiving", min(whole.new, total), total)
    return whole


def outgoing(
    connection: sqlite3.Connection, spans: Spans, is_shared: Callable[[Record], bool]
) -> Iterator[list[Record]]:
    """Batches of whole units of one origin, without the payloads that are not to be shared."""
    for origin, span in spans.items():
        shown = (
            one._replace(state="withheld", salt=None, body=None)
            if one.state == "present" and not is_shared(one)
            else one
            for one in _stored(connection, origin, span)
        )
        yield from _batches(_units(shown))


def owed(
    connection: sqlite3.Connection, places: Collection[Place], is_shared: Callable[[Record], bool]
) -> Iterator[list[Record]]:
    """Batches of the payloads among these that are here, and may be shared."""
    stored = chain.from_iterable(_stored(connection, *one) for one in _spanning(places).items())
    due = (one for one in stored if one.place in places and one.state == "present")
    return _batches([one] for one in due if is_shared(one))


def _stored(connection: sqlite3.Connection, origin: str, span: range) -> Iterator[Record]:
    condition = "origin = ? AND sequence BETWEEN ? AND ?"
    for first in span[::_MOST_EVENTS]:  # No reading stays open while the remote is written.
        last = min(first + _MOST_EVENTS, span.stop) - 1
        yield from list(records(connection, condition, origin, first, last))


def _units(found: Iterable[Record]) -> Iterator[list[Record]]:
    """A unit that is cut short is left for a later exchange."""
    unit = []
    for record in found:
        unit.append(record)
        if record.header.closes:
            yield unit
            unit = []


def _batches(units: Iterable[list[Record]]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for unit in units:
        batch += unit
        size += sum(len(one.body or "") for one in unit)
        if len(batch) >= _MOST_EVENTS or size >= _MOST_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _beyond(ahead: dict[str, Tip], behind: dict[str, Tip]) -> Spans:
    spans = {
        origin: range(_reach(behind, origin) + 1, tip.sequence + 1)
        for origin, tip in sorted(ahead.items())
    }
    return {origin: span for origin, span in spans.items() if span}


def _within(places: set[Place], held: dict[str, Tip]) -> set[Place]:
    return {place for place in places if place[1] <= _reach(held, place[0])}


def _reach(held: dict[str, Tip], origin: str) -> int:
    return held[origin].sequence if origin in held else 0


def _spanning(places: Iterable[Place]) -> Spans:
    sequences = defaultdict(list)
    for origin, sequence in places:
        sequences[origin].append(sequence)
    return {origin: range(min(some), max(some) + 1) for origin, some in sorted(sequences.items())}
