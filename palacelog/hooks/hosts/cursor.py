"""Cursor: flat hooks in hooks.json, and the server in mcp.json. It runs Claude Code's hooks too."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host
from palacelog.hooks.signal import (
    Json,
    Signal,
    all_text,
    record_at,
    text_at,
    with_warning,
)
from palacelog.ledger.drafts.chats import ToolDraft

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit, Permission

EVENTS = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "tool",
    "postToolUseFailure": "tool",
    "afterAgentResponse": "reply",
    "subagentStop": "reply",
    "sessionEnd": "end",
}

_OWN_HOOK = rb"palacelog(?:-hook|\.hooks)[^\s]* cursor\b"
# Judged: enough to hold the last reply, without reading all of a long transcript at every stop.
_TRANSCRIPT_TAIL_BYTES = 2_000_000


def signals(event: str, data: Json) -> Iterator[Signal]:
    roots = folders_at(data, "workspace_roots")
    session = text_at(data, "conversation_id", "session_id")
    folder = roots[0] if roots else text_at(data, "cwd")
    start = Signal("start", session, folder, text_at(data, "transcript_path") or None, roots=roots)
    match event:
        case "sessionStart":
            yield start
        case "beforeSubmitPrompt":
            # The editor drops the answer to sessionStart, which only the command line takes.
            yield start._replace(id="first-prompt")
            yield start._replace(kind="prompt", text=text_at(data, "prompt"), is_answered=False)
        case "postToolUse" | "postToolUseFailure":
            if tool := _tool(data, failed=event == "postToolUseFailure"):
                given = record_at(data, "tool_input") if event == "postToolUse" else None
                yield start._replace(kind="tool", tool=tool, given=given)
        case "afterAgentResponse":
            yield start._replace(kind="reply", text=text_at(data, "text"))
        case "stop":  # Claude Code's hooks have no afterAgentResponse.
            yield start._replace(kind="reply", text=_last_reply(text_at(data, "transcript_path")))
        case "subagentStop":
            yield start._replace(kind="reply", text=text_at(data, "summary"), speaker="subagent")
        case "sessionEnd":
            yield start._replace(kind="end")


def answer(event: str, context: str, warning: str) -> Json:
    output: Json = {"continue": True} if event == "beforeSubmitPrompt" else {}
    if text := with_warning(context, warning):
        output["additional_context"] = text
    return output


def event_for(claude_event: str, data: Json) -> str:
    """Cursor's name for a Claude Code event, or "" when our Cursor hooks capture it already."""
    for folder in (str(Path.home()), *folders_at(data, "workspace_roots")):
        try:
            if re.search(_OWN_HOOK, Path(folder, ".cursor", "hooks.json").read_bytes()):
                return ""
        except (OSError, ValueError):  # Then Cursor has no hooks from it either.
            continue
    if claude_event == "UserPromptSubmit":
        return "beforeSubmitPrompt"
    return claude_event[:1].lower() + claude_event[1:]


def plan(planner: "Planner") -> Host:
    handlers = {
        event: {
            "command": planner.launch.hook_command("cursor", event),
            "timeout": TIMEOUT_SECONDS[kind],
        }
        for event, kind in EVENTS.items()
    }

    def edits(above: Path) -> list["Edit"]:
        return [
            planner.hooks(
                above / ".cursor" / "hooks.json", handlers, "jsonc", is_flat=True, version=1
            ),
            planner.server(above / ".cursor" / "mcp.json", "jsonc"),
        ]

    folder = Path.home() / ".cursor"

    def permissions() -> list["Permission"]:
        """Only lists that are there: a new one would switch off the one in Cursor's settings."""
        arrays = (
            planner.allowed_array(folder / name, [spelling], "jsonc", under, keeps_empty=True)
            for name, under, spelling in (
                ("permissions.json", ("mcpAllowlist",), "palacelog:{}"),
                ("cli-config.json", ("permissions", "allow"), "Mcp(palacelog:{})"),
            )
        )
        return [
            shared
            for array in arrays
            if (shared := planner.shared_list(array)).is_granted()
            or planner.json_value(array.path, *array.under, dialect="jsonc") is not None
        ]

    return Host(
        title="Cursor",
        folder=folder,
        edits=edits(Path.home()),
        afterwards="Restart Cursor, and begin a new chat.",
        in_project=edits,
        permissions=permissions,
        permission_note="add them to the MCP allowlist in its settings",
    )


def folders_at(data: Json, key: str) -> tuple[str, ...]:
    """A workspace's folders. An editor may give one as a URI, or as a URI's path: `/c:/work`."""
    value = data.get(key)
    items = value if isinstance(value, list) else []
    return tuple(_folder(item) for item in items if isinstance(item, str))


def _folder(given: str) -> str:
    if given.startswith("file://"):
        given = unquote(given.removeprefix("file://"))
    return given[1:] if given[:1] == "/" and given[2:3] == ":" else given


def _tool(data: Json, *, failed: bool) -> ToolDraft | None:
    given, result = _unwrapped(data.get("tool_input")), _unwrapped(data.get("tool_output"))
    has_failed = isinstance(result, dict) and (result.get("exitCode") or result.get("isError"))
    return ToolDraft.of(
        text_at(data, "tool_name") or "unknown",
        text_at(data, "tool_use_id") or None,
        given if isinstance(given, dict) else {"input": given},
        text_at(data, "error_message") or all_text(result),
        failed=failed or bool(has_failed),
    )


def _unwrapped(value: object) -> Any:
    """Cursor sends JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in '{["' else value
    except (ValueError, RecursionError):
        return value


def _last_reply(transcript: str) -> str:
    try:
        with Path(transcript).open("rb") as file:
            file.seek(max(file.seek(0, 2) - _TRANSCRIPT_TAIL_BYTES, 0))
            lines = file.read().splitlines()
    except (OSError, ValueError):  # Transcripts can be turned off.
        return ""
    for line in reversed(lines):
        record = _unwrapped(line.decode(errors="replace"))
        if not isinstance(record, dict):
            continue
        content = record_at(record, "message").get("content")
        parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
        texts = (part for part in parts if isinstance(part, dict) and part.get("type") == "text")
        if text := "\n\n".join(filter(None, (text_at(part, "text") for part in texts))):
            return text if record.get("role") == "assistant" else ""
    return ""
