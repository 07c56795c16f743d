"""Codex: hooks of Claude Code's shape in hooks.json, and the server in config.toml."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import claude_code
from palacelog.hooks.signal import Json, Signal, text_at
from palacelog.sources.chats.formats.codex_prompts import request_in

if TYPE_CHECKING:
    from palacelog.hooks.install.plan import Edit, Host, Launch

EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "Stop": "reply",
    "SubagentStop": "end",
    "PreCompact": "compact",
    "SessionEnd": "end",
}

_LONGEST_END = 3
# Beyond about 2,500 tokens, Codex puts the context in a file.
_MOST_TOKENS = 2400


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


def plan(launch: "Launch") -> "Host":
    from palacelog.hooks.install.json_entries import Hooks
    from palacelog.hooks.install.plan import SECONDS, Host, folder_from
    from palacelog.hooks.install.toml_entries import TomlServer, table

    folder = folder_from("CODEX_HOME") or Path.home() / ".codex"
    handlers = {
        event: {
            "type": "command",
            "command": launch.hook_command("codex", event),
            "timeout": _LONGEST_END if event == "SessionEnd" else SECONDS[kind],
        }
        for event, kind in EVENTS.items()
    }

    def edits(inside: Path) -> list["Edit"]:
        return [Hooks(inside / "hooks.json", handlers), TomlServer(inside / "config.toml", launch)]

    def hooks_switch() -> str | None:
        path = folder / "config.toml"
        return (
            f"features.hooks in {path}" if table(path, "features").get("hooks") is False else None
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
    )


def _within_cap(context: str) -> str:
    """Drops lines from the end, but for the last, which closes the frame."""
    from palacelog.text.labels import count_tokens

    *lines, last = context.split("\n")
    while len(lines) > 1 and (
        count_tokens(context) > _MOST_TOKENS
        or len(context.encode(errors="replace")) > 4 * _MOST_TOKENS
    ):
        lines.pop()
        context = "\n".join([*lines, last])
    return context
