"""The palace's shape, and what an assistant loads before it searches."""

from collections import Counter
from typing import Annotated, Any

import msgspec

from palacelog.mcp.tool import Call, Json, Text
from palacelog.results import Tunnel
from palacelog.text.aaak import SPEC
from palacelog.text.dates import parse_instant

_Budget = Annotated[int, "In tokens"]

_MAX_NAMES = 40  # A judgement: `status` is called in every conversation, so it stays short.


def list_wings(call: Call) -> Json:
    """Every wing, with its number of drawers."""
    return {"wings": call.palace.wings()}


def list_rooms(call: Call, wing: str | None = None) -> Json:
    """The rooms of one wing or of all, with their sizes."""
    return {"wing": wing or "all", "rooms": call.palace.rooms(wing)}


def get_taxonomy(call: Call) -> Json:
    """Every wing with its rooms and their sizes."""
    taxonomy: dict[str, dict[str, int]] = {}
    for room in call.palace.tree():
        taxonomy.setdefault(room.wing, {})[room.room] = room.drawers
    return {"taxonomy": taxonomy}


def traverse(call: Call, start_room: str, max_hops: int = 2) -> Json:
    """The rooms that wings and tunnels connect to a room, the nearest first."""
    return [msgspec.structs.asdict(step) for step in call.palace.traverse(start_room, max_hops)]


def find_tunnels(call: Call, wing_a: str | None = None, wing_b: str | None = None) -> Json:
    """The topics that link wings: all, or those of the wings given."""
    return list(map(_tunnel, call.palace.tunnels(filter(None, [wing_a, wing_b]))))


def graph_stats(call: Call) -> Json:
    """Counts of rooms and tunnels."""
    stats = call.palace.graph_stats()
    return {**msgspec.structs.asdict(stats), "top_tunnels": list(map(_tunnel, stats.top_tunnels))}


def _tunnel(tunnel: Tunnel) -> dict[str, Any]:
    ends = tunnel.ends
    return {
        "room": " / ".join(dict.fromkeys(end.room for end in ends)),
        "wings": list(dict.fromkeys(end.wing for end in ends)),
        "halls": sorted({hall for end in ends for hall in end.halls}),
        "count": sum(end.drawers for end in ends),
        "recent": max((end.latest for end in ends if end.latest), key=parse_instant, default=None),
        **({"label": tunnel.label} if tunnel.label else {}),
    }


def status(call: Call) -> Json:
    """What memory holds, this project's wing, the memory protocol and AAAK. Call it once."""
    wings: Counter[str] = Counter()
    rooms: Counter[str] = Counter()
    for room in call.palace.tree():
        wings[room.wing] += room.drawers
        rooms[room.room] += room.drawers
    for name, counts in (("wings", wings), ("rooms", rooms)):
        if len(counts) > _MAX_NAMES:
            call.notices.append(f"These are the {_MAX_NAMES} largest of {len(counts):,} {name}.")
    return {
        "total_drawers": wings.total(),
        "wings": dict(wings.most_common(_MAX_NAMES)),
        "rooms": dict(rooms.most_common(_MAX_NAMES)),
        "own_wing": call.palace.own_wing(),
        "palace_path": str(call.palace.path),
        "problems": [f"{found.message}. {found.fix}" for found in call.palace.problems()],
        "protocol": call.protocol,
        "aaak_dialect": SPEC,
    }


def wake_up(
    call: Call,
    wing: str | None = None,
    budget: _Budget = 170,
    aaak: bool = False,
) -> Text:
    """Who you are and the key facts, for the start of a conversation."""
    found = call.palace.wake_up(wing, budget, aaak=aaak, here=True)
    return Text([found.text]) if found.text else Text([], "There are no key facts to give.")


def recall(
    call: Call,
    wing: str | None = None,
    room: str | None = None,
    hall: str | None = None,
    budget: _Budget = 500,
) -> Text:
    """What matters most in one wing or room, with ids. Use it when a topic comes up."""
    found = call.palace.recall(wing, room, budget, hall=hall)
    advice = f"Drawers left out for the budget: {found.omitted:,}." if found.omitted else ""
    return (
        Text([found.text], advice) if found.text else Text([], advice or "There is nothing there.")
    )


def get_aaak_spec(call: Call) -> Json:
    """How to read the AAAK shorthand."""
    return {"aaak_spec": SPEC}
