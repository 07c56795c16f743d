"""Claude Code: hooks in settings.json, and the server in .claude.json."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host, folder_from
from palacelog.hooks.signal import Json, Signal, all_text, record_at, stop_of, text_at
from palacelog.ledger.drafts.chats import ToolDraft
from palacelog.sources.chats.formats.claude_code_turns import (
    Said,
    said_in_prompt,
    said_in_tool,
    tool_outcome,
)
from palacelog.text.names import make_id

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit

EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "tool",
    "PostToolUseFailure": "tool",
    "Stop": "reply",
    "SubagentStop": "reply",
    "PreCompact": "compact",
    "SessionEnd": "end",
}


def signals(event: str, data: Json) -> Iterator[Signal]:
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    call = Signal("tool", *where)
    reply = call._replace(kind="reply", text=text_at(data, "last_assistant_message"))
    match event:
        case "SessionStart":
            continues = data.get("source") in ("compact", "resume", "fork")
            yield Signal("start", *where, continues=continues)
        case "UserPromptSubmit":
            is_typed = data.get("source") in (None, "user", "sdk")
            for said in said_in_prompt(text_at(data, "prompt"), is_typed=is_typed):
                yield _saying(call, said)
        case "PostToolUse" | "PostToolUseFailure":
            yield from _tool_signals(call, data, failed=event == "PostToolUseFailure")
        case "Stop":
            yield reply if data.get("agent_id") else reply._replace(stop=stop_of(data))
        # The host's own agents, which suggest prompts and compact, have an empty type.
        case "SubagentStop" if data.get("agent_type") != "":
            yield reply._replace(speaker="subagent")
        case "PreCompact":
            yield Signal("compact", *where)
        case "SessionEnd":
            yield Signal("end", *where)


def _tool_signals(call: Signal, data: Json, *, failed: bool) -> Iterator[Signal]:
    name, id = text_at(data, "tool_name") or "unknown", text_at(data, "tool_use_id") or None
    given, result = record_at(data, "tool_input"), data.get("tool_response")
    outcome = tool_outcome(text_at(data, "error") or all_text(result), failed=failed)
    if tool := ToolDraft.of(name, id, given, outcome, failed=failed):
        # A hint for a subagent would be spent, and the session's own agent would never see it.
        yield call._replace(tool=tool, given=None if text_at(data, "agent_id") else given)
    output = text_at(data, "error", "tool_response")
    for index, said in enumerate(said_in_tool(name, given, result, output, failed=failed)):
        # The settings' hook and the plugin's may both be told of one call.
        yield _saying(call, said)._replace(id=id and make_id("said", id, index))


def _saying(call: Signal, said: Said) -> Signal:
    return call._replace(
        kind="prompt" if said.role == "user" else "reply",
        text=said.text,
        origin=said.origin,
        is_prompt=said.is_prompt,
    )


def answer(event: str, context: str, warning: str) -> Json:
    output: Json = {"systemMessage": warning} if warning else {}
    if context and event in ("Stop", "AfterAgent"):  # The assistant goes on, to do what it says.
        output |= {"decision": "block", "reason": context}
    elif context:
        output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    return output


def plan(planner: "Planner") -> Host:
    moved = folder_from("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    settings, state = folder / "settings.json", (moved or Path.home()) / ".claude.json"
    if (older := folder / ".config.json").is_file() and older.stat().st_size:
        state = older  # Where there is one, Claude Code reads no other.
    has_sh = planner.has_sh() or os.environ.get("CLAUDE_CODE_GIT_BASH_PATH")
    handlers = {
        event: {
            "type": "command",
            "command": planner.launch.hook_command(
                "claude-code", event, "sh" if has_sh else "powershell"
            ),
            "timeout": TIMEOUT_SECONDS[kind],
            # Stated, so that it still runs when Git Bash is installed later and is the default.
            **({} if has_sh else {"shell": "powershell"}),
        }
        for event, kind in EVENTS.items()
    }

    def in_project(project: Path) -> list["Edit"]:
        return [
            planner.server(state, under=("projects", project.as_posix(), "mcpServers")),
            planner.server(project / ".mcp.json"),
            planner.hooks(project / ".claude" / "settings.json", handlers),
            planner.hooks(project / ".claude" / "settings.local.json", handlers),
        ]

    def has_plugin() -> bool:
        plugins = planner.json_value(settings, "enabledPlugins")
        return isinstance(plugins, dict) and any(
            is_on and name.startswith("palacelog@") for name, is_on in plugins.items()
        )

    def hooks_switch() -> str | None:
        return (
            f"disableAllHooks in {settings}"
            if planner.json_value(settings, "disableAllHooks")
            else None
        )

    spellings = ("mcp__palacelog__{}", "mcp__plugin_palacelog_palacelog__{}")
    return Host(
        title="Claude Code",
        folder=folder,
        edits=[planner.hooks(settings, handlers), planner.server(state)],
        afterwards="Start a new session, in a folder that you have trusted.",
        instructions=folder / "CLAUDE.md",
        in_project=in_project,
        has_plugin=has_plugin,
        hooks_switch=hooks_switch,
        permissions=lambda: [planner.shared_list(planner.allowed_array(settings, spellings))],
    )
