"""Gemini CLI: hooks and the server in one settings.json, which may hold comments."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host, folder_from
from palacelog.hooks.hosts.claude_code import answer as answer
from palacelog.hooks.signal import Json, Signal, all_text, record_at, text_at
from palacelog.ledger.drafts.chats import ToolDraft

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit, Launch

EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterTool": "tool",
    "AfterAgent": "reply",
    "PreCompress": "compact",
    "SessionEnd": "end",
}


def signals(event: str, data: Json) -> Iterator[Signal]:
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    match event:
        case "SessionStart":
            yield Signal("start", *where, continues=data.get("source") == "resume")
        case "BeforeAgent":
            yield Signal("prompt", *where, text=text_at(data, "prompt"))
        case "AfterTool":
            response = record_at(data, "tool_response")
            server = text_at(record_at(data, "mcp_context"), "server_name")
            if tool := ToolDraft.of(
                text_at(data, "tool_name") or "unknown",
                None,
                {**record_at(data, "tool_input"), "server": server},
                all_text(response.get("llmContent") or response.get("error")),
                failed=bool(response.get("error")),
            ):
                yield Signal("tool", *where, tool=tool)
        case "AfterAgent":
            reply = text_at(data, "prompt_response")
            yield Signal("reply", *where, text="" if reply == "[no response text]" else reply)
        case "PreCompress":
            yield Signal("compact", *where)
        case "SessionEnd":
            yield Signal("end", *where)


def plan(planner: "Planner") -> Host:
    home = folder_from("GEMINI_CLI_HOME") or Path.home()
    folder = home / ".gemini"
    handlers = {
        event: {
            "name": "palacelog",
            "type": "command",
            "command": _command(planner.launch, event),
            "timeout": TIMEOUT_SECONDS[kind] * 1000,
        }
        for event, kind in EVENTS.items()
    }

    def edits(above: Path) -> list["Edit"]:
        path = above / ".gemini" / "settings.json"
        return [planner.hooks(path, handlers, "jsonc"), planner.server(path, "jsonc")]

    def hooks_switch() -> str | None:
        path = folder / "settings.json"
        is_off = planner.json_value(path, "hooksConfig", "enabled", dialect="jsonc") is False
        return f"hooksConfig.enabled in {path}" if is_off else None

    return Host(
        title="Gemini CLI",
        folder=folder,
        edits=edits(home),
        afterwards="Start a new session, in a folder that you have trusted.",
        instructions=folder / "GEMINI.md",
        transcript_globs=("tmp/*/chats/**/*.json", "tmp/*/chats/**/*.jsonl"),
        in_project=edits,
        hooks_switch=hooks_switch,
        permissions=lambda: [planner.policy_file(folder / "policies" / "palacelog.toml")],
    )


def _command(launch: "Launch", event: str) -> str:
    if launch.windows:
        return launch.hook_command("gemini-cli", event, "powershell")
    # Any exit above 1 denies the prompt, and a program that has been removed exits with 127.
    return launch.hook_command("gemini-cli", event, "sh") + " || exit 1"
