"""Standing rules."""

from typing import Literal

from palacelog.errors import UsageError
from palacelog.mcp.tool import Call, Id, Recalled, Text
from palacelog.results import Rule

_SHOWN_ID_LENGTH = 8


def rules(call: Call, wing: str | None = None, all: bool = False) -> Text:
    """Standing rules. all adds candidates."""
    found = call.palace.rules(wing, all=all, here=True)
    return Text(list(map(_line, found)), "" if found else "There are no rules yet.")


def set_rule(
    call: Call,
    action: Literal["add", "confirm", "reject"],
    text: str | None = None,
    id: Id | None = None,
    wing: str | None = None,
) -> Recalled:
    """On request, add text (no wing: everywhere), or confirm or reject id."""
    if action == "add" and text is not None:
        rule = call.palace.add_rule(text, wing)
    elif action == "confirm" and id is not None:
        rule = call.palace.confirm_rule(id)
    elif action == "reject" and id is not None:
        rule = call.palace.reject_rule(id)
    else:
        raise UsageError(f"{action} needs {'text' if action == 'add' else 'id'}")
    return Recalled(
        {"success": True, **{key: rule[key] for key in ("id", "status", "wing", "text")}}
    )


def _line(rule: Rule) -> str:
    about = f"{rule.id[:_SHOWN_ID_LENGTH]} {rule.status}, {rule.wing or 'every project'}"
    return f"rule {about}: {rule.text} [{rule.short_id}]"
