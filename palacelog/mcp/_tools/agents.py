"""Specialist agents and their diaries."""

from typing import Annotated

import msgspec

from palacelog._text.names import name_key
from palacelog.mcp._tool import Call, Json, Recalled
from palacelog.mcp._tools.filing import outcome
from palacelog.palace._requests import local_now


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
    return outcome(
        call, saved, entry_id=saved.id, agent=agent_name, topic=saved.room, timestamp=now
    )


def diary_read(call: Call, agent_name: str, last_n: int = 10) -> Recalled:
    """An agent's latest diary entries, the newest first."""
    entries = [
        {
            "id": one.short_id,
            "date": one.time[:10],
            "timestamp": one.time,
            "topic": one.title or one.room,
            "content": one.text,
        }
        for one in call.palace.read_diary(agent_name, last_n)
    ]
    total = showing = len(entries)
    if showing == last_n:
        key = name_key(agent_name)
        total = sum(one.entries for one in call.palace.agents() if name_key(one.name) == key)
    return Recalled({"agent": agent_name, "entries": entries, "total": total, "showing": showing})


def list_agents(call: Call) -> Json:
    """The specialist agents, each with its focus, its wing and the size of its diary."""
    return {"agents": msgspec.to_builtins(call.palace.agents())}
