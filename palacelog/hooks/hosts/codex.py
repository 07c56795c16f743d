"""Codex: hooks of Claude Code's shape in hooks.json, and the server in config.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host, claude_code, folder_from
from palacelog.hooks.signal import Json, Signal, text_at
from palacelog.sources.chats.formats.codex_prompts import request_in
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
    for signal in claude_code.signals(event, data):
        yield signal._replace(text=request_in(signal.text)) if signal.kind == "prompt" else signal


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
        transcript_globs=("sessions/**/rollout-*.jsonl*", "archived_sessions/rollout-*.jsonl*"),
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
