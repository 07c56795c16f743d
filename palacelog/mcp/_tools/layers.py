"""What an assistant loads before it searches."""

from collections import Counter
from typing import Annotated

from palacelog._text.aaak import SPEC
from palacelog.mcp._tool import Call, Json, Text

_Budget = Annotated[int, "The most tokens to use"]

_MOST_NAMES = 40


def status(call: Call) -> Json:
    """What memory holds, this project's wing, the memory protocol and AAAK. Call it once."""
    wings: Counter[str] = Counter()
    rooms: Counter[str] = Counter()
    for room in call.palace.tree():
        wings[room.wing] += room.drawers
        rooms[room.room] += room.drawers
    for name, counts in (("wings", wings), ("rooms", rooms)):
        if len(counts) > _MOST_NAMES:
            call.notices.append(f"These are the {_MOST_NAMES} largest of {len(counts):,} {name}.")
    return {
        "total_drawers": wings.total(),
        "wings": dict(wings.most_common(_MOST_NAMES)),
        "rooms": dict(rooms.most_common(_MOST_NAMES)),
        "own_wing": call.palace.own_wing(),
        "palace_path": str(call.palace.path),
        "protocol": call.protocol,
        "aaak_dialect": SPEC,
    }


def wake_up(
    call: Call,
    wing: str | None = None,
    budget: _Budget = 170,
    aaak: Annotated[bool, "In the AAAK shorthand"] = False,
) -> Text:
    """Who you are and the key facts, decisions and preferences, for the start of a conversation."""
    found = call.palace.wake_up(wing, budget, aaak=aaak)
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
    """How to read AAAK, the shorthand in which memories can be shown."""
    return {"aaak_spec": SPEC}
