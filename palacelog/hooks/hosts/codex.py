"""Codex: hooks of Claude Code's shape in hooks.json, and the server in config.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host, claude_code, folder_from
from palacelog.hooks.signal import (
    Json,
    Signal,
    all_text,
    message_signals,
    record_at,
    stop_of,
    text_at,
)
from palacelog.ledger.drafts.chats import ToolDraft
from palacelog.sources.chats.formats.codex_prompts import (
    QUESTION_TOOL,
    SCRIPT_TOOL,
    answer_messages,
    prompt_messages,
)
from palacelog.text.labels import count_tokens

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit

EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "Stop": "reply",
    "SubagentStop": "end",
    "PreCompact": "compact",
    "SessionEnd": "end",
}

_CONTINUATIONS = ("compact", "resume", "fork")
# The longest timeout that Codex allows a SessionEnd hook.
_SESSION_END_TIMEOUT_SECONDS = 3
# Beyond about 2,500 tokens, Codex puts the context in a file.
_MAX_CONTEXT_TOKENS = 2400


def signals(event: str, data: Json) -> Iterator[Signal]:
    # A subagent is a session with a rollout of its own, which is mined when it stops.
    if agent := text_at(data, "agent_id"):
        if event == "SubagentStop" and (rollout := text_at(data, "agent_transcript_path")):
            yield Signal("end", agent, text_at(data, "cwd"), rollout)
        return
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    match event:
        case "SessionStart":
            yield Signal("start", *where, continues=data.get("source") in _CONTINUATIONS)
        case "UserPromptSubmit":
            yield from message_signals(where, prompt_messages(text_at(data, "prompt")))
        case "PostToolUse" if (name := text_at(data, "tool_name") or "unknown") != SCRIPT_TOOL:
            given, response = record_at(data, "tool_input"), data.get("tool_response")
            answers = list(answer_messages(given, response)) if name == QUESTION_TOOL else []
            output = "" if name == QUESTION_TOOL else all_text(response)
            id = text_at(data, "tool_use_id") or None
            name = name.removeprefix("collaboration")  # The namespace of its tools for subagents.
            if tool := ToolDraft.of(name, id, given, output, failed=False):
                yield Signal("tool", *where, tool=tool, given=given)
            yield from message_signals(where, answers)
        case "Stop":
            yield Signal(
                "reply", *where, text_at(data, "last_assistant_message"), stop=stop_of(data)
            )
        case "PreCompact":
            yield Signal("compact", *where)
        case "SessionEnd":
            yield Signal("end", *where)


def answer(event: str, context: str, warning: str) -> Json:
    return claude_code.answer(event, context and _within_cap(context), warning)


def plan(planner: "Planner") -> Host:
    folder = folder_from("CODEX_HOME") or Path.home() / ".codex"
    handlers = {
        event: {
            "type": "command",
            "command": planner.launch.hook_command("codex", event),
            "timeout": _SESSION_END_TIMEOUT_SECONDS
            if event == "SessionEnd"
            else TIMEOUT_SECONDS[kind],
        }
        for event, kind in EVENTS.items()
    }

    def edits(inside: Path) -> list["Edit"]:
        return [
            planner.hooks(inside / "hooks.json", handlers),
            planner.toml_server(inside / "config.toml"),
        ]

    def hooks_switch() -> str | None:
        path = folder / "config.toml"
        return (
            f"features.hooks in {path}"
            if planner.toml_table(path, "features").get("hooks") is False
            else None
        )

    return Host(
        title="Codex",
        folder=folder,
        edits=edits(folder),
        afterwards="Start Codex and trust the new hooks in /hooks. Until then it skips them.",
        instructions=folder / "AGENTS.md",
        in_project=lambda project: edits(project / ".codex"),
        hooks_switch=hooks_switch,
        permissions=lambda: [planner.shared_list(planner.approved_tools(folder / "config.toml"))],
    )


def _within_cap(context: str) -> str:
    """Drop lines from the end until it fits. The last line closes the frame, so it stays."""
    *lines, last = context.split("\n")
    while len(lines) > 1 and (
        count_tokens(context) > _MAX_CONTEXT_TOKENS
        or len(context.encode(errors="replace")) > 4 * _MAX_CONTEXT_TOKENS
    ):
        lines.pop()
        context = "\n".join([*lines, last])
    return context
