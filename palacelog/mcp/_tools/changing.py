"""Correcting a memory, seeing what it was, and taking a change back."""

from typing import Annotated

from palacelog._errors import UsageError
from palacelog.mcp._arguments import Id
from palacelog.mcp._tool import Call, Json, Text

_THE_USERS = ("purge",)  # Undoing it would let in what the user has chosen to keep out.


def update_drawer(
    call: Call,
    drawer_id: Id,
    content: Annotated[str | None, "The whole new text"] = None,
    wing: str | None = None,
    room: str | None = None,
) -> Json:
    """Correct a drawer's text, or move it. It keeps its id, and history keeps what it was."""
    if not (content or wing or room):
        raise UsageError("give content, wing or room")
    drawer = call.palace.edit(drawer_id, content) if content else call.palace.drawer(drawer_id)
    if wing or room:
        (drawer,) = call.palace.move(drawer_id, wing, room)
    return {"success": True, "drawer_id": drawer.id, "wing": drawer.wing, "room": drawer.room}


def history(call: Call, drawer_id: Id) -> Text:
    """Every version of a drawer, even a deleted one, with the operation that made it."""
    return Text(
        [
            f"{one.time[:16]} {one.action}, operation {one.operation[:8]}"
            f"{f', until {one.retired_by}' if one.retired_by else ''}, "
            f"in {one.drawer.wing}/{one.drawer.room}:\n{one.drawer.text}"
            for one in call.palace.history(drawer_id)
        ]
    )


def undo(
    call: Call,
    operation: Annotated[Id | None, "From history. Default: the last one, by anybody"] = None,
    dry_run: Annotated[bool, "Only say what it would do"] = False,
) -> Json:
    """Reverse an operation, such as a save, update or delete. An undo can be undone."""
    plan = call.palace.undo(operation, dry_run=dry_run, spare=_THE_USERS)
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
