"""The tools that only the `mempalace` set has, with MemPalace's arguments and result keys."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from palacelog.errors import NotFoundError, UsageError
from palacelog.mcp.tool import UNLISTED, Call, Id, Json, Recalled
from palacelog.results import Drawer, Room, Tunnel
from palacelog.services.requests import MAX_HITS, Filters, checked_count
from palacelog.text.dates import parse_instant
from palacelog.text.labels import clipped
from palacelog.text.names import name_key

_PREVIEW_LENGTH = 200  # As in MemPalace.


def get_drawer(call: Call, drawer_id: Id) -> Recalled:
    """One drawer's verbatim text, and where it is filed."""
    return Recalled(_whole(call.palace.drawer(drawer_id)))


def get_drawers(call: Call, drawer_ids: list[Id]) -> Recalled:
    """Several drawers' verbatim texts. An unknown id has an error in its place."""
    results = _for_each(drawer_ids, lambda id: _whole(call.palace.drawer(id)))
    return Recalled(_batch(results))


def list_drawers(
    call: Call,
    wing: str | None = None,
    room: str | None = None,
    since: Annotated[str | None, "A date, or such as 'last week'"] = None,
    before: str | None = None,
    limit: int = 20,
    offset: int = 0,
) -> Recalled:
    """How drawers begin, the newest first."""
    checked_count(limit, "limit", most=MAX_HITS)
    checked_count(offset, "offset", least=0)
    period = Filters.checked(since=since, before=before)
    dated = ((parse_instant(drawer.time), drawer) for drawer in call.palace.drawers(wing, room))
    found = [
        drawer
        for time, drawer in sorted(dated, key=lambda pair: pair[0], reverse=True)
        if not (period.since and time < period.since)
        and not (period.before and time >= period.before)
    ]
    shown = [
        _place(drawer) | {"content_preview": clipped(drawer.text, _PREVIEW_LENGTH)}
        for drawer in found[offset : offset + limit]
    ]
    counts = {"total": len(found), "count": len(shown), "offset": offset, "limit": limit}
    return Recalled({"drawers": shown, **counts})


def delete_drawers(call: Call, drawer_ids: list[Id]) -> Json:
    """Forget several drawers in one operation, which the user can undo."""

    def checked(id: str) -> dict[str, Any]:
        (drawer,) = call.palace.forget(id, dry_run=True)
        return {"success": True, "drawer_id": drawer.id}

    results = _for_each(drawer_ids, checked)
    ids = [result["drawer_id"] for result in results if "error" not in result]
    return _batch(results) | {"deleted": len(call.palace.forget(ids)) if ids else 0}


def _for_each(ids: Sequence[str], act: Callable[[str], dict[str, Any]]) -> list[dict[str, Any]]:
    checked_count(len(ids), "number of ids", most=MAX_HITS)
    results = []
    for id in ids:
        try:
            results.append(act(id))
        except (NotFoundError, UsageError) as error:
            results.append({"drawer_id": id[:_PREVIEW_LENGTH], "error": str(error)})
    return results


def _batch(results: list[dict[str, Any]]) -> dict[str, Any]:
    errors = sum("error" in result for result in results)
    return {"results": results, "count": len(results), "errors": errors}


def _whole(drawer: Drawer) -> dict[str, Any]:
    return _place(drawer) | {"content": drawer.text}


def _place(drawer: Drawer) -> dict[str, Any]:
    place = {"wing": drawer.wing, "room": drawer.room}
    metadata = {
        **place,
        "hall": drawer.hall,
        "source_file": drawer.source,
        "filed_at": drawer.time,
        "model_written": drawer.model_written,
        "superseded_by": drawer.superseded_by,
    }
    stated = {key: value for key, value in metadata.items() if value}
    return {"drawer_id": drawer.id, **place, "metadata": stated}


def create_tunnel(
    call: Call,
    source_wing: str,
    source_room: str,
    target_wing: str,
    target_room: str,
    label: str | None = None,
    source_drawer_id: Annotated[str | None, UNLISTED] = None,
    target_drawer_id: Annotated[str | None, UNLISTED] = None,
) -> Json:
    """Link two rooms that have drawers."""
    id = call.palace.add_tunnel(source_wing, source_room, target_wing, target_room, label)
    if source_drawer_id or target_drawer_id:
        call.notices.append("A tunnel links whole rooms, so the drawers' ids are left out.")
    return {
        "id": id,
        "source": {"wing": source_wing, "room": source_room},
        "target": {"wing": target_wing, "room": target_room},
        "label": next((one.label for one in _made(call, source_wing) if one.id == id), None) or "",
    }


def list_tunnels(call: Call, wing: str | None = None) -> Json:
    """The tunnels that were made by hand: all, or those that reach a wing."""
    return [
        {
            "id": tunnel.id,
            "source": _end(tunnel.ends[0]),
            "target": _end(tunnel.ends[-1]),
            "label": tunnel.label or "",
        }
        for tunnel in _made(call, wing)
    ]


def delete_tunnel(call: Call, tunnel_id: str) -> Json:
    """Remove a tunnel that was made by hand."""
    call.palace.remove_tunnel(tunnel_id)
    return {"deleted": tunnel_id}


def follow_tunnels(call: Call, wing: str, room: str) -> Json:
    """The rooms that tunnels made by hand link to this one. They lead both ways."""
    here = (name_key(wing), name_key(room))
    return [
        {
            "direction": "outgoing",
            "connected_wing": far.wing,
            "connected_room": far.room,
            "label": tunnel.label or "",
            "tunnel_id": tunnel.id,
        }
        for tunnel in _made(call, wing)
        for near, far in zip(tunnel.ends, reversed(tunnel.ends), strict=True)
        if (name_key(near.wing), name_key(near.room)) == here
    ]


def _made(call: Call, wing: str | None) -> list[Tunnel]:
    return [tunnel for tunnel in call.palace.tunnels(wing) if tunnel.id]


def _end(end: Room) -> dict[str, str]:
    return {"wing": end.wing, "room": end.room}
