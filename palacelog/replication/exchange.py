"""What an exchange asks of a remote, and giving a ledger and a remote each what it lacks."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from palacelog.errors import RemoteError
from palacelog.ledger.receive import EventId, EventRefused, Received, Record, accept, records
from palacelog.results import Progress

Spans = dict[str, range]
"""For each origin, some of its sequence numbers."""

# The size of a folder's segment, and of a transaction. Judgements: larger ones make fewer files and
# commits, but block writers for longer and leave more to rewrite when a payload is purged.
_MAX_BATCH_EVENTS = 1000
_MAX_BATCH_CHARACTERS = 2_000_000


class Head(NamedTuple):
    """The last event of one origin."""

    sequence: int
    hash: bytes
    """Its hash, or a prefix of it."""


class StillCopying(Exception):
    """The rest of an origin's events are still being copied. The message names the file."""


class RemoteDamaged(RemoteError):
    """Something on the remote is damaged. The rest of it can still be used."""


class RemoteStore(Protocol):
    """A remote holds a gapless start of each origin's chain. Reading never changes it."""

    waiting: list[str]
    """What could not be read or erased yet, since `heads` was last called."""

    def heads(self) -> dict[str, Head]: ...

    def read(self, origin: str, after: int, through: int) -> Iterator[Record]:
        """Unverified events, each with its sequence as its number. May raise StillCopying."""

    def write(self, records: Sequence[Record]) -> None:
        """Add whole units of one origin, durably. Those that it holds already are no error."""

    def withheld(self) -> set[EventId]:
        """The events that came without their payloads. Purged ones are not among them."""

    def deliver(self, records: Sequence[Record]) -> None:
        """Fill in the payloads of those that are withheld."""

    def erase(self, event_ids: Collection[EventId]) -> None:
        """Erase these payloads for good. It is quick when they are gone already."""

    def where(self, event_id: EventId) -> str:
        """What to call the part of the remote that an event was read from."""

    def close(self) -> None: ...


class Gap(NamedTuple):
    """How a ledger and a remote differ."""

    ours: dict[str, Head]
    theirs: dict[str, Head]
    wanted: set[EventId]
    """Payloads that were withheld from this ledger, and that the remote has."""
    lacking: set[EventId]
    """Payloads that were withheld from the remote, and not from this ledger."""

    @property
    def arriving(self) -> Spans:
        return _beyond(self.theirs, self.ours)

    @property
    def leaving(self) -> Spans:
        return _beyond(self.ours, self.theirs)


def _local_heads(connection: sqlite3.Connection) -> dict[str, Head]:
    rows = connection.execute("SELECT origin, sequence, hash FROM heads")
    return {origin: Head(sequence, hash) for origin, sequence, hash in rows}


def gap_between(connection: sqlite3.Connection, remote: RemoteStore) -> Gap:
    ours, theirs = _local_heads(connection), remote.heads()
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
        except StillCopying as error:
            remote.waiting.append(str(error))

    def delivered(origin: str, span: range) -> Iterator[list[Record]]:
        wanted = (record for record in fetched(origin, span) if record.event_id in gap.wanted)
        return ([record] for record in wanted if record.state == "present")

    chains = [_units(fetched(*item)) for item in gap.arriving.items()]
    units = chain(
        heapq.merge(*chains, key=lambda unit: unit[0].header.clock),
        *(delivered(*item) for item in _spanning(gap.wanted).items()),
    )
    total, whole = sum(map(len, gap.arriving.values())), Received.nothing()
    for batch in _batches(units):
        try:
            whole = whole.plus(accept(connection, batch))
        except EventRefused as error:
            raise RemoteDamaged(f"{remote.where(error.event_id)} is refused: {error}") from None
        progress("Receiving", min(whole.new, total), total)
    return whole


def outgoing(
    connection: sqlite3.Connection, spans: Spans, is_shared: Callable[[Record], bool]
) -> Iterator[list[Record]]:
    """Batches of whole units of one origin, without the payloads that are not to be shared."""
    for origin, span in spans.items():
        shown = (
            record._replace(state="withheld", salt=None, body=None)
            if record.state == "present" and not is_shared(record)
            else record
            for record in _stored(connection, origin, span)
        )
        yield from _batches(_units(shown))


def deliverable(
    connection: sqlite3.Connection,
    event_ids: Collection[EventId],
    is_shared: Callable[[Record], bool],
) -> Iterator[list[Record]]:
    """Batches of the payloads among these that are here, and may be shared."""
    stored = chain.from_iterable(
        _stored(connection, *item) for item in _spanning(event_ids).items()
    )
    due = (
        record for record in stored if record.event_id in event_ids and record.state == "present"
    )
    return _batches([record] for record in due if is_shared(record))


def _stored(connection: sqlite3.Connection, origin: str, span: range) -> Iterator[Record]:
    condition = "origin = ? AND sequence BETWEEN ? AND ?"
    for first in span[::_MAX_BATCH_EVENTS]:  # No query stays open while the remote is written.
        last = min(first + _MAX_BATCH_EVENTS, span.stop) - 1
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
        size += sum(len(record.body or "") for record in unit)
        if len(batch) >= _MAX_BATCH_EVENTS or size >= _MAX_BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _beyond(ahead: dict[str, Head], behind: dict[str, Head]) -> Spans:
    spans = {
        origin: range(_last_sequence(behind, origin) + 1, head.sequence + 1)
        for origin, head in sorted(ahead.items())
    }
    return {origin: span for origin, span in spans.items() if span}


def _within(event_ids: set[EventId], held: dict[str, Head]) -> set[EventId]:
    return {event_id for event_id in event_ids if event_id[1] <= _last_sequence(held, event_id[0])}


def _last_sequence(held: dict[str, Head], origin: str) -> int:
    return held[origin].sequence if origin in held else 0


def _spanning(event_ids: Iterable[EventId]) -> Spans:
    sequences = defaultdict(list)
    for origin, sequence in event_ids:
        sequences[origin].append(sequence)
    return {origin: range(min(some), max(some) + 1) for origin, some in sorted(sequences.items())}
