"""The shape of the palace."""

from typing import Any

import msgspec

from palacelog._results.shape import Tunnel
from palacelog._text.dates import parse_instant
from palacelog.mcp._tool import Call, Json


def list_wings(call: Call) -> Json:
    """Every wing (a project, person or agent), with its number of drawers."""
    return {"wings": call.palace.wings()}


def list_rooms(call: Call, wing: str | None = None) -> Json:
    """The rooms (topics) of one wing or of all, with their numbers of drawers."""
    return {"wing": wing or "all", "rooms": call.palace.rooms(wing)}


def get_taxonomy(call: Call) -> Json:
    """Every wing with its rooms and their numbers of drawers."""
    taxonomy: dict[str, dict[str, int]] = {}
    for room in call.palace.tree():
        taxonomy.setdefault(room.wing, {})[room.room] = room.drawers
    return {"taxonomy": taxonomy}


def traverse(call: Call, start_room: str, max_hops: int = 2) -> Json:
    """The rooms that wings and tunnels connect to a room, the nearest first."""
    return [msgspec.structs.asdict(step) for step in call.palace.traverse(start_room, max_hops)]


def find_tunnels(call: Call, wing_a: str | None = None, wing_b: str | None = None) -> Json:
    """The topics that link wings: all of them, or those that reach the wings given."""
    return list(map(_tunnel, call.palace.tunnels(filter(None, [wing_a, wing_b]))))


def graph_stats(call: Call) -> Json:
    """Counts of the rooms and of the tunnels between them."""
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
