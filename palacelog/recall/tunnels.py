"""The palace as a graph: rooms of one name are linked, and so are those that a user links."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from math import comb

from palacelog.errors import NotFoundError, suggestion
from palacelog.ledger.events import TunnelMade
from palacelog.results import GraphStats, Room, Step, Tunnel
from palacelog.text.names import name_key

# Two wings that both have one of these share no topic.
_GENERIC_ROOMS = frozenset(
    """
    general misc miscellaneous other default random notes diary docs documentation tests testing
    examples scripts utils common core config assets src lib tools vendor
    """.split()
)
_TOP_TUNNELS = 10

_Place = tuple[str, str]


class RoomGraph:
    def __init__(
        self, rooms: Sequence[Room], made: Sequence[TunnelMade], current: Callable[[str], str]
    ) -> None:
        """`current` gives the key of the wing that a name leads to."""
        self._rooms = {_place(room): room for room in rooms}
        self._by_name = defaultdict(list)
        for room in rooms:
            self._by_name[name_key(room.room)].append(room)

        def end(wing: str, room: str) -> Room:
            empty = Room(wing=wing, room=room, drawers=0, halls={}, latest=None)
            return self._rooms.get((current(wing), name_key(room)), empty)

        self.tunnels = [
            Tunnel(
                ends=[end(tunnel.wing, tunnel.room), end(tunnel.other_wing, tunnel.other_room)],
                id=tunnel.id,
                label=tunnel.label,
            )
            for tunnel in made
        ]
        automatic = (
            Tunnel(ends=same)
            for name, same in self._by_name.items()
            if len(same) > 1 and name not in _GENERIC_ROOMS
        )
        self.tunnels += sorted(
            automatic, key=lambda tunnel: -sum(end.drawers for end in tunnel.ends)
        )

    def between(self, wings: Sequence[str]) -> list[Tunnel]:
        """The tunnels that reach all of these wings, which are given by key."""
        return [
            tunnel
            for tunnel in self.tunnels
            if {name_key(end.wing) for end in tunnel.ends}.issuperset(wings)
        ]

    def stats(self) -> GraphStats:
        return GraphStats(
            total_rooms=len(self._by_name),
            tunnel_rooms=len(
                {name_key(end.room) for tunnel in self.tunnels for end in tunnel.ends}
            ),
            total_edges=sum(comb(len(tunnel.ends), 2) for tunnel in self.tunnels),
            rooms_per_wing=dict(Counter(room.wing for room in self._rooms.values())),
            top_tunnels=self.tunnels[:_TOP_TUNNELS],
        )

    def traverse(self, start: str, max_hops: int) -> list[Step]:
        """Breadth first. A hop goes through a tunnel that was made, or to a room of the same wing.

        Rooms that an automatic tunnel joins are one stop.
        """
        if name_key(start) not in self._by_name:
            names = (room.room for room in self._rooms.values())
            raise NotFoundError(f"there is no room {start!r}.{suggestion(start, names)}")
        first = self._by_name[name_key(start)]
        seen = set(map(_place, first))
        waiting: deque[tuple[list[Room], int, list[str]]] = deque([(first, 0, [])])
        entered: set[str] = set()
        steps = []
        while waiting:
            stop, hop, via = waiting.popleft()
            steps.append(_step(stop, hop, via))
            if hop < max_hops:
                for room, way in self._exits(stop, entered):
                    if _place(room) not in seen:
                        key = name_key(room.room)
                        joined = [room] if key in _GENERIC_ROOMS else self._by_name.get(key, [room])
                        seen.update(map(_place, joined))
                        waiting.append((joined, hop + 1, [way]))
        return steps

    def _exits(self, stop: list[Room], entered: set[str]) -> list[tuple[Room, str]]:
        exits = [
            (end, f"tunnel: {tunnel.label}" if tunnel.label else "tunnel")
            for tunnel in self.tunnels
            if tunnel.id and any(end in stop for end in tunnel.ends)
            for end in tunnel.ends
        ]
        wings = {room.wing for room in stop} - entered
        entered |= wings
        beside = [room for room in self._rooms.values() if room.wing in wings] if wings else []
        return exits + [
            (room, room.wing) for room in sorted(beside, key=lambda room: -room.drawers)
        ]


def _place(room: Room) -> _Place:
    return name_key(room.wing), name_key(room.room)


def _step(stop: list[Room], hop: int, via: list[str]) -> Step:
    return Step(
        room=stop[0].room,
        wings=[room.wing for room in stop],
        halls=sorted({hall for room in stop for hall in room.halls}),
        count=sum(room.drawers for room in stop),
        hop=hop,
        connected_via=via,
    )
