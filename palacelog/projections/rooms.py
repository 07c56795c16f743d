"""The rooms projection: which of its possible rooms each drawer is in.

A drawer claims each name that it could be filed under. A name makes a good room when enough of a
wing's drawers claim it, and not most of them. So the choice depends on the live drawers alone, and
changes only when a count passes a limit.

The drawers of a coding session are placed together: a turn goes where its work does, and one that
has no room of its own, such as "commit it", stays with the work before it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, func, literal_column, select
from sqlalchemy.dialects.sqlite import insert

from palacelog.projections.drawers.model import CODING, GUESSED
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
    insert_rows,
    room_claims,
    rooms,
)
from palacelog.text.names import GENERAL
from palacelog.text.topics import EVERYDAY_SUBJECTS

# Judgements. Fewer drawers than this would scatter a wing into tiny rooms.
_MIN_ROOM_SIZE = 5
# A room of this size is easy to browse, even if it is most of a small wing.
_MIN_CEILING = 24
_WHOLE_WING = ""  # Every drawer claims this name, which therefore counts the wing.
# Only a turn's observation names its folders, and it brings the exchanges along. Two histories of
# about 100 sessions had three of those for each observation.
_EXCHANGES_OF_A_TURN = 3
_MARKS = (CODING, GUESSED)
_COLUMNS = [
    drawers.c[name] for name in "row wing room choices fallback kind session bundle branch".split()
]
_decode_choices = msgspec.json.Decoder(list[str]).decode


class Rooms(Projector):
    NAME = "rooms"
    VERSION = 2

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
            {"wing": drawer.wing, "name": name, "row": drawer.row}
            for drawer in new
            for name in _decode_choices(drawer.choices)
        ]
        insert_rows(connection, room_claims, claims)
        for wing in sorted({drawer.wing for drawer in (*gone, *new)}):
            gone_here = [drawer for drawer in gone if drawer.wing == wing]
            new_here = [drawer for drawer in new if drawer.wing == wing]
            _assign_rooms(connection, wing, gone_here, new_here)

    def erase(self, erasure: Erasure) -> None:
        self.apply(erasure.retirement())
        erasure.account_for(rooms, room_claims)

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

    An older drawer is affected only if a name that it claims has changed its size class, or if it
    is in a coding session with a drawer that is new, gone or affected.
    """
    claimed: Counter[str] = Counter({CODING: 0})
    for sign, changed in ((-1, gone), (1, new)):
        for drawer in changed:
            names = _decode_choices(drawer.choices)
            claimed.update(dict.fromkeys([_WHOLE_WING, *names], sign))
            claimed.update(dict.fromkeys(_of_work(names), sign * _EXCHANGES_OF_A_TURN))
    before = _claims(connection, wing, rooms.c.name.in_(among(claimed)))
    was, ceiling = (_ceiling(before[_WHOLE_WING] + n) for n in (0, claimed[_WHOLE_WING]))
    if was != ceiling:
        before |= _claims(connection, wing, rooms.c.claims > min(was, ceiling))
    crossed = [
        name
        for name in (before.keys() | claimed.keys()).difference(_MARKS)
        if _size_class(before[name], was) != _size_class(before[name] + claimed[name], ceiling)
    ]
    had_code, has_code = before[CODING] > 0, before[CODING] + claimed[CODING] > 0
    if had_code != has_code:
        crossed.append(GUESSED)
    claimants = select(room_claims.c.row).where(
        room_claims.c.wing == wing, room_claims.c.name.in_(among(crossed))
    )
    affected = connection.execute(select(*_COLUMNS).where(drawers.c.row.in_(claimants))).all()
    sessions = _sessions(connection, wing, [*gone, *new, *affected]) if had_code or has_code else []
    to_assign = {drawer.row: drawer for drawer in chain(new, affected, *sessions)}
    choices = {row: _decode_choices(drawer.choices) for row, drawer in to_assign.items()}
    needed = {name for names in choices.values() for name in names}
    counts = _claims(connection, wing, rooms.c.name.in_(among(needed)))
    counts.update(claimed)
    own, placed = {}, {}
    for row, drawer in to_assign.items():
        is_guess = has_code and drawer.kind in ("note", "diary") and GUESSED in choices[row]
        barred = EVERYDAY_SUBJECTS if is_guess else ()
        names = [name for name in choices[row] if name not in _MARKS and name not in barred]
        own[row] = _choose_room(names, counts, ceiling)
        placed[row] = own[row] or (GENERAL if drawer.fallback in barred else drawer.fallback)
    for session in sessions:
        placed.update(_place_session(session, choices, own))
    moves = [
        {"which": row, "room": room} for row, room in placed.items() if room != to_assign[row].room
    ]
    if moves:
        connection.execute(drawers.update().where(drawers.c.row == bindparam("which")), moves)
    _add_claims(connection, wing, claimed)


def _sessions(connection: Connection, wing: str, changed: Sequence[Any]) -> list[list[Any]]:
    """The live drawers in a wing of each session that these are of, in the order of time."""
    row = drawers.c
    marked = [drawer for drawer in changed if any(mark in drawer.choices for mark in _MARKS)]
    ids = {drawer.session for drawer in marked if drawer.session}
    # A turn of a transcript that names no session is placed by itself.
    lone = {drawer.bundle for drawer in marked if not drawer.session}
    found = defaultdict(list)
    for column, values in ((row.session, ids), (row.bundle, lone)):
        query = EVERYTHING.select(*_COLUMNS, few=column.in_(among(values)))
        ordered = query.order_by(row.instant, row.position, row.part, row.id)
        for drawer in connection.execute(ordered) if values else ():
            if drawer.wing == wing:
                found[drawer.session or drawer.bundle].append(drawer)
    return list(found.values())


def _place_session(
    session: Sequence[Any], choices: Mapping[int, Sequence[str]], own: Mapping[int, str | None]
) -> Iterator[tuple[int, str]]:
    """The room of each of a coding session's drawers, except those whose room was stated.

    The session is cut where its branch changes. In each stretch a turn takes its observation's
    room, or else its exchanges'. A turn with neither takes that of the turn before it, and the
    turns at the start take the first room that follows. Where no turn has a room, the stretch is
    named by its first branch, title or heading. One that lacks those too lets its turns have their
    folders' rooms, however small. Recaps and summaries never choose, and only follow.
    """
    stretches: list[dict[str, list[Any]]] = [{}]
    turns: dict[str, list[Any]] = {}
    branch = None
    for drawer in session:
        is_turn = CODING in choices[drawer.row]
        if not is_turn and not (drawer.kind == "summary" and GUESSED in choices[drawer.row]):
            continue
        if drawer.bundle not in turns:
            if is_turn and drawer.branch:
                stretches += [{}] if branch not in (None, drawer.branch) else []
                branch = drawer.branch
            stretches[-1][drawer.bundle] = turns[drawer.bundle] = []
        turns[drawer.bundle].append(drawer)
    for stretch in stretches:
        said = [d for turn in stretch.values() for d in turn if CODING in choices[d.row]]
        if not said:
            continue
        name = next((drawer.fallback for drawer in said if drawer.fallback != GENERAL), None)
        chosen = {}
        for drawer in sorted(said, key=lambda drawer: drawer.kind == "observation"):
            small = [] if name else _of_work(choices[drawer.row])
            if found := own[drawer.row] or next(iter(small), None):
                chosen[drawer.bundle] = found
        room = next((chosen[bundle] for bundle in stretch if bundle in chosen), name or GENERAL)
        for bundle, turn in stretch.items():
            room = chosen.get(bundle, room)
            yield from ((drawer.row, room) for drawer in turn)


def _of_work(names: Sequence[str]) -> Sequence[str]:
    """Those of a drawer's names that come from what its tools did."""
    return names[names.index(CODING) + 1 :] if CODING in names else []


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
