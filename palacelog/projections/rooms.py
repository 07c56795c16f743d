"""The rooms projection: which of its possible rooms each drawer is in.

A drawer claims each name that it could be filed under. A name makes a good room when enough of a
wing's drawers claim it, and not most of them. So the choice depends on the live drawers alone, and
changes only when a count passes a limit.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, func, literal_column, select
from sqlalchemy.dialects.sqlite import insert

from palacelog.projections.scope import EVERYTHING
from palacelog.projections.tables import Batch, Projector, among, drawers, room_claims, rooms

# Judgements. Fewer drawers than this would scatter a wing into tiny rooms.
_MIN_ROOM_SIZE = 5
# A room of this size is easy to browse, even if it is most of a small wing.
_MIN_CEILING = 24
_WHOLE_WING = ""  # Every drawer claims this name, which therefore counts the wing.
_COLUMNS = [drawers.c[name] for name in ("row", "wing", "room", "choices", "fallback")]
_decode_choices = msgspec.json.Decoder(list[str]).decode


class Rooms(Projector):
    NAME = "rooms"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection, row = batch.connection, drawers.c
        # The "+ 0" keeps SQLite from using the index on `born`, which would match most rows.
        left = select(*_COLUMNS).where(row.retired > batch.after, row.born + 0 <= batch.after)
        gone = connection.execute(left).all()
        new = connection.execute(EVERYTHING.select(*_COLUMNS).where(row.born > batch.after)).all()
        if gone:
            # Where it was last depends on where batches ended, so that is not kept.
            were = among(drawer.row for drawer in gone)
            connection.execute(drawers.update().where(row.row.in_(were)).values(room=row.fallback))
            connection.execute(room_claims.delete().where(room_claims.c.row.in_(were)))
        claims = [
            (drawer.wing, name, drawer.row)
            for drawer in new
            for name in _decode_choices(drawer.choices)
        ]
        if claims:
            keys = room_claims.c.keys()
            connection.execute(
                room_claims.insert(), [dict(zip(keys, c, strict=True)) for c in claims]
            )
        for wing in sorted({drawer.wing for drawer in (*gone, *new)}):
            gone_here = [drawer for drawer in gone if drawer.wing == wing]
            new_here = [drawer for drawer in new if drawer.wing == wing]
            _assign_rooms(connection, wing, gone_here, new_here)

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        placed = EVERYTHING.select(drawers.c.id, drawers.c.room)
        yield from connection.execute(placed.order_by(drawers.c.id))
        yield from connection.execute(select(rooms).order_by(rooms.c.wing, rooms.c.name))


def live_drawers(connection: Connection) -> int:
    """How many drawers are live, from the wings' counts."""
    total = select(func.sum(rooms.c.claims)).where(rooms.c.name == literal_column("''"))
    return connection.scalar(total) or 0


def _assign_rooms(
    connection: Connection, wing: str, gone: Sequence[Any], new: Sequence[Any]
) -> None:
    """Update a wing's counts, and choose rooms for the new drawers and those that are affected.

    An older drawer is affected only if a name that it claims has changed its size class.
    """
    claimed: Counter[str] = Counter()
    for sign, changed in ((-1, gone), (1, new)):
        for drawer in changed:
            claimed.update(dict.fromkeys([_WHOLE_WING, *_decode_choices(drawer.choices)], sign))
    before = _claims(connection, wing, rooms.c.name.in_(among(claimed)))
    was, ceiling = (_ceiling(before[_WHOLE_WING] + n) for n in (0, claimed[_WHOLE_WING]))
    if was != ceiling:
        before |= _claims(connection, wing, rooms.c.claims > min(was, ceiling))
    crossed = [
        name
        for name in before.keys() | claimed.keys()
        if _size_class(before[name], was) != _size_class(before[name] + claimed[name], ceiling)
    ]
    claimants = select(room_claims.c.row).where(
        room_claims.c.wing == wing, room_claims.c.name.in_(among(crossed))
    )
    affected = connection.execute(select(*_COLUMNS).where(drawers.c.row.in_(claimants))).all()
    to_assign = {
        drawer.row: (drawer, _decode_choices(drawer.choices)) for drawer in (*new, *affected)
    }
    needed = {name for _, names in to_assign.values() for name in names}
    counts = _claims(connection, wing, rooms.c.name.in_(among(needed)))
    counts.update(claimed)
    moves = []
    for drawer, names in to_assign.values():
        if (room := _choose_room(names, counts, ceiling) or drawer.fallback) != drawer.room:
            moves.append({"which": drawer.row, "room": room})
    if moves:
        connection.execute(drawers.update().where(drawers.c.row == bindparam("which")), moves)
    _add_claims(connection, wing, claimed)


def _choose_room(names: Sequence[str], counts: Mapping[str, int], ceiling: int) -> str | None:
    """The first name of a fitting size, or else the last (narrowest) of the crowded ones."""
    fitting = (name for name in names if _MIN_ROOM_SIZE <= counts[name] <= ceiling)
    crowded = (name for name in reversed(names) if counts[name] > ceiling)
    return next(fitting, None) or next(crowded, None)


def _ceiling(size: int) -> int:
    """A quarter to a half of a wing. It moves only when the wing doubles, so rooms stay put."""
    return max(_MIN_CEILING, (1 << size.bit_length()) // 4)


def _size_class(count: int, ceiling: int) -> str:
    if count < _MIN_ROOM_SIZE:
        return "small"
    return "crowded" if count > ceiling else "fitting"


def _claims(connection: Connection, wing: str, condition: Any) -> Counter[str]:
    query = select(rooms.c.name, rooms.c.claims).where(rooms.c.wing == wing, condition)
    return Counter({row[0]: row[1] for row in connection.execute(query)})


def _add_claims(connection: Connection, wing: str, claimed: Counter[str]) -> None:
    new = insert(rooms)
    total = {"claims": rooms.c.claims + new.excluded.claims}
    connection.execute(
        new.on_conflict_do_update(index_elements=["wing", "name"], set_=total),
        [{"wing": wing, "name": name, "claims": count} for name, count in claimed.items()],
    )
    touched = (rooms.c.wing == wing, rooms.c.name.in_(among(claimed)))
    connection.execute(rooms.delete().where(*touched, rooms.c.claims == 0))
