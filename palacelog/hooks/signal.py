"""What a host's hook call means, whichever host made it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from palacelog.ledger.drafts.chats import ToolDraft
from palacelog.sources.chats.model import Message
from palacelog.text.authorship import Origin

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
    is_answered: bool = True
    """Of a prompt: matches for it would reach the model."""
    roots: tuple[str, ...] = ()
    """Every folder of the workspace. Excluding one excludes the session."""
    time: datetime | None = None
    """When it happened, if not just now."""
    id: str | None = None
    """Identifies a signal that later calls of the session will give again."""
    origin: Origin | None = None
    """Of a prompt, which stands for all in the user's role, or of a reply."""
    is_prompt: bool = False
    """Of `approved` or `pasted` text: it was submitted as a prompt, and so opens a turn."""
    stop: Literal["first", "again"] | None = None
    """Of a reply whose hook could keep the assistant going: whether one has just done so."""
    given: Json | None = None
    """Of a tool call whose answer would reach the model: its arguments. They are not stored."""


class Adapter(Protocol):
    def signals(self, event: str, data: Json) -> Iterable[Signal]:
        """The signals in one call, in order. They all belong to one session."""

    def answer(self, event: str, context: str, warning: str) -> Json:
        """What to print. With neither a context nor a warning, it must change nothing."""


def message_signals(where: tuple[str, str, str], messages: Iterable[Message]) -> Iterator[Signal]:
    """The signals of messages that were read as the host's transcript reader reads them."""
    for message in messages:
        if message.text.strip():
            kind: Literal["prompt", "reply"] = "reply" if message.role == "assistant" else "prompt"
            yield Signal(
                kind, *where, message.text, origin=message.origin, is_prompt=message.is_prompt
            )


def stop_of(data: Json) -> Literal["first", "again"]:
    return "again" if data.get("stop_hook_active") else "first"


def text_at(data: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    return next((value for key in keys if isinstance(value := data.get(key), str) and value), "")


def record_at(data: Json, key: str) -> Json:
    value = data.get(key)
    return value if isinstance(value, dict) else {}


def all_text(value: object, depth: int = 6, label: str = "") -> str:
    """The words in a tool's result, which may be any JSON.

    Data keeps its keys, as `key: "value"`, since the privacy filter knows a secret by its name.
    """
    if isinstance(value, str):
        if not label or not value.strip():
            return value
        if "\n" in value.strip():
            return f"{label}:\n{value}"
        return f"{label}: {json.dumps(value.strip(), ensure_ascii=False)}"
    parts: list[tuple[str, object]] = []
    if isinstance(value, list):
        parts = [(label, item) for item in value]
    elif isinstance(value, dict):
        parts = _labelled_parts(value, label)
    texts = (all_text(part, depth - 1, name) for name, part in parts if depth)
    return "\n".join(filter(None, texts))


def _labelled_parts(record: Json, label: str) -> list[tuple[str, object]]:
    streams = [key for key in ("stdout", "stderr") if key in record]
    known = [key for key in ("text", "content", "llmContent", "output", "result") if key in record]
    if keys := streams or known[:1]:
        return [(text_at(record, "name", "key") or label, record[key]) for key in keys]
    # A value is called after its name, wherever that stands, or else after what holds it.
    name = text_at(record, "name", "Name", "key", "Key") or label
    return [(name if name and key.lower() == "value" else key, record[key]) for key in record]


def with_warning(context: str, warning: str) -> str:
    """For a host whose hooks can reach the user only through the model."""
    return "\n".join(filter(None, [warning and f"A notice for the user: {warning}", context]))


def plugin_signals(event: str, data: Json) -> Iterator[Signal]:
    """The signals of a call from one of our JavaScript plugins, whose events are their kinds."""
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


def plugin_answer(event: str, context: str, warning: str) -> Json:
    """The answer that `plugins/bridge.js` reads."""
    return {key: text for key, text in (("context", context), ("warning", warning)) if text}


def take_option(option: str, words: Sequence[str]) -> tuple[str | None, list[str]]:
    """The value of an option, and the other words."""
    for at, word in enumerate(words):
        if word.startswith(f"{option}="):
            return word.partition("=")[2], [*words[:at], *words[at + 1 :]]
        if word == option and words[at + 1 :]:
            return words[at + 1], [*words[:at], *words[at + 2 :]]
    return None, list(words)
