"""What a host's hook call means, whichever host made it."""

from typing import Any, Literal, NamedTuple, Protocol

from palacelog.ledger._chat_drafts import ToolDraft

Json = dict[str, Any]


class Signal(NamedTuple):
    kind: Literal["start", "prompt", "tool", "reply", "compact", "end"]
    session: str
    cwd: str | None
    transcript: str | None
    text: str = ""
    speaker: str | None = None
    tool: ToolDraft | None = None
    continues: bool = False
    """Of a start: the session has been compacted or resumed."""


class Host(Protocol):
    def signal(self, event: str, data: Json) -> Signal | None:
        """None for an event that says nothing worth keeping."""

    def answer(self, event: str, context: str, warning: str) -> Json:
        """What to print. With neither a context nor a warning, it must change nothing."""


def text_at(data: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    return next((value for key in keys if isinstance(value := data.get(key), str) and value), "")


def record_at(data: Json, key: str) -> Json:
    value = data.get(key)
    return value if isinstance(value, dict) else {}


def all_text(value: object, depth: int = 6) -> str:
    """The words in a tool's result, which may be any JSON."""
    if isinstance(value, dict):
        parts = [value[key] for key in ("stdout", "stderr") if key in value]
        known = ("text", "content", "llmContent", "output", "result")
        value = parts or next(([value[key]] for key in known if key in value), [*value.values()])
    if isinstance(value, list) and depth:
        return "\n".join(filter(None, (all_text(one, depth - 1) for one in value)))
    return value if isinstance(value, str) else ""
