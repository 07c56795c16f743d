"""The adapter of the hosts that call through a JavaScript plugin, which speaks in signals."""

from collections.abc import Iterator

from palacelog.hooks._signal import Json, Signal, all_text, record_at, text_at
from palacelog.ledger._drafts.chats import ToolDraft


def signals(event: str, data: Json) -> Iterator[Signal]:
    where = (text_at(data, "session"), text_at(data, "cwd"), None)
    match event:
        case "start":
            yield Signal("start", *where, continues=data.get("continues") is True)
        case "prompt":
            yield Signal("prompt", *where, text_at(data, "text"))
        case "tool":
            if tool := ToolDraft.of(
                text_at(data, "name") or "unknown",
                text_at(data, "id") or None,
                record_at(data, "input"),
                all_text(data.get("output")),
                failed=data.get("failed") is True,
            ):
                yield Signal("tool", *where, tool=tool)
        case "reply":
            yield Signal("reply", *where, text_at(data, "text"), text_at(data, "speaker") or None)
        case "end":
            yield Signal("end", *where)


def answer(event: str, context: str, warning: str) -> Json:
    return {key: text for key, text in (("context", context), ("warning", warning)) if text}
