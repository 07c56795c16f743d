"""Tool calls, and the content blocks that carry them and text."""

import msgspec

from palacelog.sources._chats.json_lines import parse_json
from palacelog.sources._chats.model import ToolCall
from palacelog.sources._chats.streams import mended
from palacelog.sources._chats.values import Record, as_name, as_record, as_text

_TEXT_TYPES = ("", "text", "input_text", "output_text")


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

    def finish(self, call_id: object, output: str | None, *, failed: bool = False) -> None:
        if call := self._by_id.get(as_name(call_id) or ""):
            call.output = call.output if output is None else output
            call.failed |= failed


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
