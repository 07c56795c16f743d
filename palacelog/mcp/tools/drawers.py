"""Saving, correcting and forgetting memories, and agents' diaries."""

from typing import Annotated, Any

import msgspec

from palacelog.errors import UsageError
from palacelog.mcp.tool import UNLISTED, Call, Id, Json, Recalled, Text
from palacelog.results import Saved
from palacelog.services.requests import MAX_QUERY_LENGTH, local_now
from palacelog.text.labels import clipped
from palacelog.text.names import name_key

_Unused = Annotated[str | None, UNLISTED]

# Judgements: a duplicate ranks among the first hits, and its start is enough to recognise it.
_DUPLICATE_CANDIDATES = 5
_EXCERPT_LENGTH = 200
# Only the user may undo these, since that lets in again what they chose to keep out.
_USER_ONLY_ACTIONS = ("purge",)


def check_duplicate(call: Call, content: str, threshold: float = 0.9) -> Recalled:
    """Whether memory already holds this text, or nearly the same."""
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold is {threshold}; it must be from 0 to 1")
    content = content.strip()
    hits = call.palace.search(content[:MAX_QUERY_LENGTH], _DUPLICATE_CANDIDATES)
    call.notices.extend(hits.notices)
    scored = ((hit, 1.0 if hit.text.strip() == content else hit.similarity) for hit in hits)
    matches = [
        {
            "id": hit.id,
            "wing": hit.wing,
            "room": hit.room,
            "similarity": round(similarity, 3),
            "content": clipped(hit.text, _EXCERPT_LENGTH),
        }
        for hit, similarity in scored
        if similarity is not None and similarity >= threshold
    ]
    return Recalled({"is_duplicate": bool(matches), "matches": matches})


def add_drawer(
    call: Call,
    content: str,
    wing: Annotated[str | None, "The project or person. Omit if it holds everywhere"] = None,
    room: Annotated[str | None, "A topic, such as auth-migration"] = None,
    hall: Annotated[str | None, "facts, events, discoveries, preferences or advice"] = None,
    replaces: Annotated[Id | None, "A drawer id"] = None,
    source_file: _Unused = None,
    added_by: _Unused = None,
) -> Json:
    """Save a decision, preference or discovery word for word, not a summary."""
    saved = call.palace.save(content, wing, room, hall, replaces=replaces)
    return _save_result(call, saved, drawer_id=saved.id, wing=saved.wing, room=saved.room)


def add_drawer_to_room(
    call: Call,
    wing: Annotated[str, "A project or person"],
    room: Annotated[str, "A topic, such as auth-migration"],
    content: str,
    source_file: _Unused = None,
    added_by: _Unused = None,
) -> Json:
    """Save a decision, preference or discovery word for word, not a summary."""
    return add_drawer(call, content, wing, room)


def delete_drawer(call: Call, drawer_id: Id) -> Json:
    """Forget a drawer: hide it everywhere. Undo brings it back."""
    (drawer,) = call.palace.forget(drawer_id)
    return {"success": True, "drawer_id": drawer.id}


def handoff(
    call: Call,
    topic: str,
    decisions: list[str] | None = None,
    quotes: Annotated[list[str] | None, "The user's exact words"] = None,
    changes: Annotated[list[str] | None, "To code"] = None,
    open_steps: list[str] | None = None,
    session: str | None = None,
) -> Json:
    """Save where this session stands, for the next one."""
    saved = call.palace.handoff(
        topic,
        decisions=decisions or (),
        quotes=quotes or (),
        changes=changes or (),
        open_steps=open_steps or (),
        session=session,
    )
    return _save_result(call, saved, drawer_id=saved.id, wing=saved.wing)


def _save_result(call: Call, saved: Saved, **keys: Any) -> dict[str, Any]:
    note_removed(call, saved.removed)
    if saved.id is None:
        return {"success": False, **keys, "reason": "all_private"}
    return {"success": True, **keys, **({} if saved.new else {"reason": "already_exists"})}


def note_removed(call: Call, removed: dict[str, int]) -> None:
    if removed:
        kinds = ", ".join(f"{kind} ({count})" for kind, count in removed.items())
        call.notices.append(f"The privacy filter removed: {kinds}.")


def update_drawer(
    call: Call,
    drawer_id: Id,
    content: Annotated[str | None, "The whole new text"] = None,
    wing: str | None = None,
    room: str | None = None,
) -> Json:
    """Correct a drawer's text, or move it. It keeps its id."""
    if not (content or wing or room):
        raise UsageError("give content, wing or room")
    drawer = call.palace.edit(drawer_id, content) if content else call.palace.drawer(drawer_id)
    if wing or room:
        (drawer,) = call.palace.move(drawer_id, wing, room)
    return {"success": True, "drawer_id": drawer.id, "wing": drawer.wing, "room": drawer.room}


def supersede(
    call: Call, old: Id, new: Id | None = None, statement: str | None = None, remove: bool = False
) -> Json:
    """Mark the drawer old, or a statement in it, as replaced by new. remove takes that back."""
    drawer = call.palace.supersede(old, new, statement=statement, remove=remove)
    return {
        "success": True,
        "drawer_id": drawer.id,
        "superseded_by": drawer.superseded_by,
        "statements": drawer.superseded_statements,
    }


def history(call: Call, drawer_id: Id) -> Text:
    """Every version of a drawer, even a deleted one, with the operation that made it."""
    blocks = []
    for version in call.palace.history(drawer_id):
        drawer = version.drawer
        until = f", until {version.retired_by}" if version.retired_by else ""
        blocks.append(
            f"{version.time[:16]} {version.action}, operation {version.operation[:8]}{until}, "
            f"in {drawer.wing}/{drawer.room}:\n{drawer.text}"
        )
    return Text(blocks)


def undo(
    call: Call,
    operation: Annotated[Id | None, "From history. Default: the last one, by anybody"] = None,
    dry_run: bool = False,
) -> Json:
    """Reverse an operation, such as a save, update or delete."""
    plan = call.palace.undo(operation, dry_run=dry_run, spare=_USER_ONLY_ACTIONS)
    call.notices.extend(plan.notices)
    changes = plan.changes
    return {
        "applied": plan.applied,
        "operation": plan.operation,
        "restored": len(changes.added),
        "retired": len(changes.retired),
        "changed": len(changes.edited) + len(changes.moved),
        "facts": len(changes.facts_gained) + len(changes.facts_lost),
    }


def diary_write(
    call: Call,
    agent_name: str,
    entry: Annotated[str, "In plain language"],
    topic: str = "general",
    wing: Annotated[str | None, "Omit for the agent's own"] = None,
) -> Json:
    """Add to an agent's own diary: what it did, noticed or learned."""
    saved = call.palace.write_diary(agent_name, entry, topic, wing)
    now = local_now().isoformat(timespec="seconds")
    return _save_result(
        call, saved, entry_id=saved.id, agent=agent_name, topic=saved.room, timestamp=now
    )


def diary_read(call: Call, agent_name: str, last_n: int = 10, wing: str | None = None) -> Recalled:
    """An agent's latest diary entries, the newest first."""
    entries = [
        {
            "id": entry.short_id,
            "date": entry.time[:10],
            "timestamp": entry.time,
            "topic": entry.title or entry.room,
            "content": entry.text,
        }
        for entry in call.palace.read_diary(agent_name, last_n, wing)
    ]
    total = showing = len(entries)
    if showing == last_n:
        key = name_key(agent_name)
        total = sum(agent.entries for agent in call.palace.agents() if name_key(agent.name) == key)
        if wing:
            total = len(call.palace.read_diary(agent_name, max(total, last_n), wing))
    return Recalled({"agent": agent_name, "entries": entries, "total": total, "showing": showing})


def list_agents(call: Call) -> Json:
    """The specialist agents, with their wings and diaries."""
    return {"agents": msgspec.to_builtins(call.palace.agents())}
