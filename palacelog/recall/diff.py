"""How a palace differs between two moments."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.history import between, shown
from palacelog.projections.drawers.queries import by_rows, room_counts
from palacelog.projections.graph.queries import changed_between, count_hidden_between
from palacelog.projections.scope import Scope
from palacelog.recall.layers import DEFAULT_BUDGET, as_list, key_facts, wake_up
from palacelog.results import Changes, Drawer, Revision
from palacelog.text.names import name_key


class Moment(NamedTuple):
    number: int
    rooms: dict[str, int]
    wake_up: list[str]


def moment(connection: Connection, scope: Scope, number: int, now: datetime) -> Moment:
    rooms = {f"{room.wing}/{room.room}": room.drawers for room in room_counts(connection, scope)}
    facts = key_facts(connection, scope, now, DEFAULT_BUDGET // 4)
    lines = wake_up(None, facts, DEFAULT_BUDGET, as_list).text.splitlines()
    return Moment(number, rooms, [line.removeprefix("- ") for line in lines])


def changes(connection: Connection, scope: Scope, first: Moment, last: Moment) -> Changes:
    def is_chosen(wing: str | None) -> bool:
        return not scope.wings or name_key(wing or "") in scope.wings

    def drawers(rows: list[int]) -> dict[str, Drawer]:
        found = by_rows(connection, rows)
        return {found[row].id: found[row] for row in rows}

    sides = [
        shown(connection, scope, side) for side in between(connection, first.number, last.number)
    ]
    old, new = (drawers([span.row for span in side if is_chosen(span.wing)]) for side in sides)
    was, now = ({span.id: span.choices for span in side} for side in sides)
    both = [Revision(old[id], new[id]) for id in new if id in old]
    edited = [pair for pair in both if pair.before.text != pair.after.text]
    moved = [
        Revision(before, after)
        for before, after in ((pair.before, pair.after) for pair in both)
        # A retired row does not keep a derived room, so only a change in its choices counts.
        if (before.wing, before.source) != (after.wing, after.source)
        or (before.hall != after.hall and before.text == after.text)
        or (before.room != after.room and was[before.id] != now[before.id])
    ]
    added = [drawer for id, drawer in new.items() if id not in old]
    retired = [drawer for id, drawer in old.items() if id not in new]
    sizes = {
        room: (first.rooms.get(room, 0), last.rooms.get(room, 0))
        for room in sorted(first.rooms | last.rooms)
    }
    rooms = {room: size for room, size in sizes.items() if size[0] != size[1]}
    touched = {
        f"{drawer.wing}/{drawer.room}" for drawer in (*added, *(pair.after for pair in edited))
    }
    lost, gained = (
        [line for line, wing in side if is_chosen(wing)]
        for side in changed_between(connection, scope, first.number, last.number)
    )
    return Changes(
        added=added,
        retired=retired,
        edited=edited,
        moved=moved,
        rooms=rooms,
        closets=sorted(touched.union(rooms)),
        wake_up_gained=[line for line in last.wake_up if line not in first.wake_up],
        wake_up_lost=[line for line in first.wake_up if line not in last.wake_up],
        facts_gained=[line for line in gained if line not in lost],
        facts_lost=[line for line in lost if line not in gained],
    )


def hidden_changes(
    connection: Connection, earlier: Scope, later: Scope, first: int, last: int
) -> tuple[int, int]:
    """How many hidden drawers and facts changed between events, and how many drawers surfaced.

    `earlier` is the reader's scope at the first event, and `later` at the last.
    """
    scope = earlier.also_hiding(later)
    if not scope.hidden.wings:
        return 0, 0
    gone, new = between(connection, first, last)
    changed = [*gone, *new]
    drawers = {span.id for span in changed} - {s.id for s in shown(connection, scope, changed)}
    in_sight = {span.id for span in new if not later.hides(span.wing)}
    disclosed = in_sight & {span.id for span in gone if earlier.hides(span.wing)}
    return len(drawers) + count_hidden_between(connection, scope, first, last), len(disclosed)
