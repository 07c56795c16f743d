"""Saving and forgetting."""

from typing import Annotated, Any

from palacelog._errors import UsageError
from palacelog._results.basic import Saved
from palacelog._text.titles import clipped
from palacelog.mcp._arguments import Id
from palacelog.mcp._tool import Call, Json, Recalled
from palacelog.palace._requests import MAX_QUERY_LENGTH

_Content = Annotated[str, "The exact words, not a summary"]
_Unused = Annotated[str | None, "Accepted, and not stored"]

_CANDIDATES = 5
_EXCERPT = 200


def check_duplicate(
    call: Call, content: str, threshold: Annotated[float, "The least similarity, 0 to 1"] = 0.9
) -> Recalled:
    """Whether memory already holds this text, or nearly the same."""
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold is {threshold}; it must be from 0 to 1")
    content = content.strip()
    hits = call.palace.search(content[:MAX_QUERY_LENGTH], _CANDIDATES)
    call.notices.extend(hits.notices)
    scored = ((hit, 1.0 if hit.text.strip() == content else hit.similarity) for hit in hits)
    matches = [
        {
            "id": hit.id,
            "wing": hit.wing,
            "room": hit.room,
            "similarity": round(similarity, 3),
            "content": clipped(hit.text, _EXCERPT),
        }
        for hit, similarity in scored
        if similarity is not None and similarity >= threshold
    ]
    return Recalled({"is_duplicate": bool(matches), "matches": matches})


def add_drawer(
    call: Call,
    content: _Content,
    wing: Annotated[str | None, "The project or person. Omit if it holds everywhere"] = None,
    room: Annotated[str | None, "A topic, such as auth-migration"] = None,
    hall: Annotated[str | None, "facts, events, discoveries, preferences or advice"] = None,
    source_file: _Unused = None,
    added_by: _Unused = None,
) -> Json:
    """Save a decision, preference or discovery word for word. Saving it twice adds nothing."""
    saved = call.palace.save(content, wing, room, hall)
    return outcome(call, saved, drawer_id=saved.id, wing=saved.wing, room=saved.room)


def add_drawer_to_room(
    call: Call,
    wing: Annotated[str, "A project or person"],
    room: Annotated[str, "A topic, such as auth-migration"],
    content: _Content,
    source_file: _Unused = None,
    added_by: _Unused = None,
) -> Json:
    """Save a decision, preference or discovery word for word. Saving it twice adds nothing."""
    return add_drawer(call, content, wing, room)


def delete_drawer(call: Call, drawer_id: Id) -> Json:
    """Forget a drawer: hide it from every search and summary. Undo brings it back."""
    (drawer,) = call.palace.forget(drawer_id)
    return {"success": True, "drawer_id": drawer.id}


def outcome(call: Call, saved: Saved, **keys: Any) -> dict[str, Any]:
    note_removed(call, saved.removed)
    if saved.id is None:
        return {"success": False, **keys, "reason": "all_private"}
    return {"success": True, **keys, **({} if saved.new else {"reason": "already_exists"})}


def note_removed(call: Call, removed: dict[str, int]) -> None:
    if removed:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in removed.items())
        call.notices.append(f"The privacy filter removed: {kinds}.")
