"""The messages in the steps of an Antigravity transcript. Its hooks read them this way too."""

import re
from collections import deque
from collections.abc import Iterable

from palacelog.sources.chats.json_lines import parse_json
from palacelog.sources.chats.model import (
    Fault,
    Message,
    Record,
    ToolCall,
    as_record,
    as_records,
    as_text,
    as_time,
)

_REQUEST = re.compile(
    r"(?>.*?<USER_REQUEST>)\n?(.*?)\n?</USER_REQUEST>(?=\s*+(?:<[A-Z_]++>|\Z))", re.DOTALL
)
_TIMES = re.compile(r"\A(?:(?:Created|Completed) At: .*\n?)+\s*")
_OUTCOME = re.compile(
    r"(?:The command|Command) (?:completed successfully|(?:failed|exited) with (?:exit )?code:? "
    r"(-?\d+))\.?\s*(?:(?:Output|Command output|Stdout):\s*)?"
)


def messages_of(steps: Iterable[Record]) -> list[Message]:
    messages: list[Message] = []
    waiting: deque[ToolCall] = deque()
    for index, step in _in_order(steps):
        kind, time = step.get("type"), as_time(step.get("created_at"))
        content = as_text(step.get("content"))
        # A rewind uses an index again.
        id = f"{index}@{int(time.timestamp()) if time else 0}"
        if kind == "USER_INPUT":
            waiting.clear()
            request = _REQUEST.match(content)
            if (text := request[1] if request else content).strip():
                messages.append(Message(role="user", text=text, id=id, time=time))
        elif kind == "PLANNER_RESPONSE":
            given = as_records(step.get("tool_calls"))
            calls = [_call(call, f"{id}.{number}") for number, call in enumerate(given)]
            waiting = deque(calls)
            messages.append(Message(role="assistant", text=content, id=id, time=time, tools=calls))
        elif waiting and (step.get("source") == "MODEL" or kind == "ERROR_MESSAGE"):
            _finish(waiting.popleft(), step)  # Results name no call, but come in their order.
    return messages


def _in_order(steps: Iterable[Record]) -> list[tuple[int, Record]]:
    """Steps are written as they finish, and one may be written again. The last version counts."""
    latest = {
        (index, as_text(step.get("created_at"))): step
        for step in steps
        if isinstance(index := step.get("step_index"), int)
    }
    ordered: list[tuple[int, int, Record]] = []
    prompts = 0
    for (index, _), step in latest.items():
        prompts += step.get("type") == "USER_INPUT"
        ordered.append((prompts, index, step))
    return [(index, step) for _, index, step in sorted(ordered, key=lambda entry: entry[:2])]


def _call(given: Record, id: str) -> ToolCall:
    arguments = {key: _decoded(value) for key, value in as_record(given.get("args")).items()}
    name = as_text(given.get("name")) or "unknown"
    if name == "call_mcp_tool":
        name = f"mcp__{as_text(arguments.get('ServerName'))}__{as_text(arguments.get('ToolName'))}"
        arguments = as_record(arguments.get("Arguments"))
    return ToolCall(name=name, id=id, input=arguments)


def _decoded(value: object) -> object:
    """The shorter of the two transcripts holds each argument as JSON inside a string."""
    if not (isinstance(value, str) and value.startswith(('"', "{", "["))):
        return value
    parsed = parse_json(value.encode(errors="replace"))
    return value if isinstance(parsed, Fault) else parsed


def _finish(call: ToolCall, step: Record) -> None:
    output = _TIMES.sub("", as_text(step.get("content")) or as_text(step.get("error")))
    outcome = _OUTCOME.match(output)
    call.output = output[outcome.end() :] if outcome else output
    call.failed = (
        step.get("type") == "ERROR_MESSAGE"
        or step.get("status") == "ERROR"
        or bool(outcome and outcome[1] not in (None, "0"))
    )
