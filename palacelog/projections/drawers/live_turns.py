"""The live events of turns, for the projectors that read more of a turn than its drawers hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import select

from palacelog.ledger.events import ConversationMined, Event, Retracted, TurnPart
from palacelog.projections.drawers.compose import turn_of
from palacelog.projections.tables import Batch, among, drawers, once_a_batch, registers

TURN = "turn:"
"""How the bundle of a turn begins."""


class Touched(NamedTuple):
    """What a batch may have changed."""

    turns: frozenset[str]
    """Bundles. Their events count beside their drawers: a second edit of a file changes none."""
    keys: list[str]
    """Those of the parts that may have left another turn."""
    commits: dict[str, str]
    """The bundle of each commit whose drawer changed, by its id."""


class LiveTurn(NamedTuple):
    events: list[Event]
    chat: ConversationMined | None
    """Its conversation, as this turn is filed."""


@once_a_batch
def touched(batch: Batch) -> Touched:
    turns, keys, chats, commits = set(), [], [], {}
    for _, _, payload in batch.events():
        if isinstance(payload, TurnPart):
            turns.add(TURN + payload.turn)
            keys.append(payload.key)
        elif isinstance(payload, Retracted):
            keys.append(payload.key)
        elif isinstance(payload, ConversationMined):  # It has its turns' folder.
            chats.append(payload.key)
    connection, row = batch.connection, drawers.c
    for when in (row.born, row.retired):
        rows = select(row.id, row.bundle, row.commit).where(when > batch.after)
        for id, bundle, hash in connection.execute(rows):
            if hash:
                commits[id] = bundle
            elif bundle.startswith(TURN):
                turns.add(bundle)
    if chats:
        parts = select(registers.c.bundle).where(registers.c.whole.in_(among(chats))).distinct()
        turns.update(b for b in connection.scalars(parts) if b and b.startswith(TURN))
    return Touched(frozenset(turns), keys, commits)


def live_events(batch: Batch, column: Any, values: Iterable[str]) -> dict[str, list[Event]]:
    """The live events that have each of these keys or bundles."""
    query = select(column, registers.c.number).where(column.in_(among(values)), registers.c.is_set)
    rows = batch.connection.execute(query).all()
    events = batch.fetch(number for _, number in rows)
    found = defaultdict(list)
    for value, number in rows:
        found[value].append(events[number])
    return found


def live_turns(batch: Batch, bundles: Iterable[str]) -> Iterator[tuple[str, LiveTurn]]:
    """Those of these bundles that have live events."""
    known, bundles = _loaded_turns(batch), list(bundles)
    turns = live_events(batch, registers.c.bundle, (b for b in bundles if b not in known))
    ids = {
        part.conversation
        for events in turns.values()
        for _, _, part in events
        if isinstance(part, TurnPart)
    }
    wholes = live_events(batch, registers.c.key, map(ConversationMined.key_of, ids))
    chats = {key: found[0] for key, found in wholes.items()}
    for bundle, events in turns.items():
        found = turn_of(events, chats)
        known[bundle] = LiveTurn(events, found[1] if found else None)
    return ((bundle, known[bundle]) for bundle in bundles if bundle in known)


@once_a_batch
def _loaded_turns(_: Batch) -> dict[str, LiveTurn]:
    return {}
