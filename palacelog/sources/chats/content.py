"""What vendors' messages share: content blocks, tool calls, wrapping tags and branches."""

import re
from collections.abc import Mapping
from datetime import datetime
from urllib.parse import unquote

import msgspec

from palacelog.ledger.privacy.filter import crossing_spans
from palacelog.sources.chats.json_lines import parse_json
from palacelog.sources.chats.json_stream import mended
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_name,
    as_record,
    as_text,
)
from palacelog.text.authorship import is_aside
from palacelog.text.host_text import is_notice

_TEXT_TYPES = ("", "text", "input_text", "output_text")

_OWN_TOOLS = "palacelog"


class Calls:
    """Pairs calls with their results by id."""

    def __init__(self) -> None:
        self._by_id: dict[str, ToolCall] = {}

    def start(self, name: object, call_id: object, arguments: object) -> ToolCall:
        call = ToolCall(
            name=as_text(name) or "unknown", id=as_name(call_id), input=tool_input(arguments)
        )
        if call.id:
            self._by_id[call.id] = call
        return call

    def find(self, call_id: object) -> ToolCall | None:
        return self._by_id.get(as_name(call_id) or "")

    def finish(
        self, call_id: object, output: str | None, *, failed: bool = False, cwd: str | None = None
    ) -> None:
        if call := self.find(call_id):
            call.output = call.output if output is None else output
            call.failed |= failed
            call.cwd = cwd or call.cwd


def tool_input(arguments: object) -> Record:
    """Return arguments as an object, whether they are one, a string of JSON, or free text."""
    if isinstance(arguments, str) and arguments.strip():
        return embedded_record(arguments) or ({} if arguments == "{}" else {"input": arguments})
    return as_record(arguments)


def embedded_record(text: str) -> Record:
    """Return the object that a string holds as JSON, or an empty one."""
    if not text.lstrip().startswith("{"):
        return {}
    return as_record(parse_json(b"".join(mended([text.encode()]))))


def stored_record(value: object) -> Record:
    """Return the object in a database's cell or in a field, which may hold it as JSON."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return embedded_record(value.lstrip("\ufeff")) if isinstance(value, str) else as_record(value)


def path_of_uri(uri: object) -> str | None:
    """Return the path of a URI, which VS Code and its forks write as a string or as an object."""
    if isinstance(uri, dict):
        path = as_text(uri.get("path") or uri.get("fsPath"))
    else:
        path = (
            unquote(re.sub(r"\A[\w+.-]+://[^/]*", "", text))
            if "://" in (text := as_text(uri))
            else text
        )
    return (path[1:] if re.match(r"/[A-Za-z]:", path) else path).rstrip("/") or None


def prompt(host: str, text: str, *, is_typed: bool = True) -> Message:
    """A text in the user's role. `is_typed` is False when the host says that it sent it."""
    return Message(
        role="user", text=text, origin=None if is_typed and not is_notice(host, text) else "notice"
    )


def answered(question: str, answer: str) -> list[Message]:
    """What a person typed or chose inside a turn, after the question if there was one."""
    asked = Message(role="assistant", text=question, origin="question")
    return [asked, Message(role="user", text=answer, origin="answer")] if answer.strip() else []


def as_subagent(messages: list[Message]) -> None:
    """In a subagent's conversation, the prompts are its parent's."""
    for message in messages:
        if message.role == "assistant":
            message.speaker = "subagent"
        elif message.origin is None:
            message.role = "agent"


def keep_calls_apart(messages: list[Message], used: set[str]) -> None:
    """Some models number their calls afresh in each reply, and an id has to stand for one call."""
    for message in messages:
        for number, call in enumerate(message.tools):
            if call.id in used:
                call.id = f"{call.id}/{message.id}/{number}"
            elif call.id:
                used.add(call.id)


def texts(content: object) -> list[str]:
    """Return the visible texts of a string, a block, or a list of either."""
    found = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            visible = as_text(part.get("type")).lower() in _TEXT_TYPES and not part.get("thought")
            part = part.get("text") if visible else None
        if isinstance(part, str) and part.strip():
            found.append(part)
    return found


def joined(content: object) -> str:
    return "\n\n".join(texts(content))


def tool_output(content: object) -> str:
    """Return a result's text, or its JSON when it is data of another kind."""
    if isinstance(content, dict) and "type" not in content:
        return msgspec.json.encode(content).decode()
    return content if isinstance(content, str) else joined(content)


def current_branch(
    parents: Mapping[str, str | None], times: Mapping[str, datetime | None], leaf: str | None
) -> list[str]:
    """Return the ids from the root to `leaf`, or to the newest leaf when that one is unknown."""
    if leaf not in parents:
        leaf = _newest_leaf(parents, times)
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))


def _newest_leaf(
    parents: Mapping[str, str | None], times: Mapping[str, datetime | None]
) -> str | None:
    known = {node: time.timestamp() for node, time in times.items() if time}

    def seconds(node: str | None) -> float:
        """A node without a time has that of its nearest ancestor."""
        untimed = []
        while node is not None and node in parents and node not in known:
            untimed.append(node)
            known[node] = 0
            node = parents[node]
        inherited = known.get(node or "", 0)
        known.update(dict.fromkeys(untimed, inherited))
        return inherited

    inner = set(parents.values())
    leaves = [node for node in parents if node not in inner] or list(parents)
    return max(reversed(leaves), key=seconds, default=None)


def finished(conversation: Conversation, started: datetime | None = None) -> Conversation:
    """Drop empty and repeated messages, fill in times, and leave out our own tools' results."""
    said = [
        message
        for message in conversation.messages
        if message.text.strip() or message.tools or message.origin == "notice"
    ]
    conversation.messages = _distinct(said)
    time = started or next((message.time for message in said if message.time), None)
    for message in conversation.messages:
        time = message.time = message.time or time
        if not message.text.strip():
            message.text = ""
        for call in message.tools:
            # These results are memories. Filing them would make the palace feed on itself.
            if _OWN_TOOLS in call.name.lower():
                call.output = None
    _empty_crossing_spans(conversation.messages)
    return conversation


def _empty_crossing_spans(messages: list[Message]) -> None:
    """The filter sees one message at a time, and would keep the rest of such a private span.

    An empty pair of tags is left for it to count.
    """
    spans = crossing_spans([message.text for message in messages])
    for (first, start), (last, end) in reversed(spans):
        messages[last].text = messages[last].text[end:]
        messages[last].known_as = None
        for message in messages[first + 1 : last]:
            message.text, message.tools, message.known_as = "", [], None
        messages[first].text = messages[first].text[:start] + "<private></private>"
        messages[first].tools = []


def _distinct(messages: list[Message]) -> list[Message]:
    ids: set[str] = set()
    seen: set[tuple[str, str, str]] = set()
    kept = []
    for message in messages:
        # An aside may share the id of the line that it came in.
        if message.id is not None and not is_aside(message.origin, is_prompt=message.is_prompt):
            if (key := (message.id, message.role, message.text)) in seen:
                continue
            seen.add(key)
            if message.id in ids:
                # Other words under a used id are still worth keeping.
                message.id = None
            else:
                ids.add(message.id)
        kept.append(message)
    return kept
