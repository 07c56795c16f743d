"""Claude Code: hooks in settings.json, and the server in .claude.json."""

import os
import shutil
from pathlib import Path

from palacelog.hooks._install.json_edits import Hooks, Json, Server, setting
from palacelog.hooks._install.launch import Launch
from palacelog.hooks._install.plan import SECONDS, Edit, Host, folder_from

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


def host(launch: Launch) -> Host:
    moved = folder_from("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    settings, state = folder / "settings.json", (moved or Path.home()) / ".claude.json"
    if (older := folder / ".config.json").is_file() and older.stat().st_size:
        state = older  # Where there is one, Claude Code reads no other.
    handlers = {event: _handler(launch, event) for event in EVENTS}

    def in_project(project: Path) -> list[Edit]:
        return [
            Server(state, launch, under=("projects", project.as_posix(), "mcpServers")),
            Server(project / ".mcp.json", launch),
            Hooks(project / ".claude" / "settings.json", handlers),
            Hooks(project / ".claude" / "settings.local.json", handlers),
        ]

    def has_plugin() -> bool:
        plugins = setting(settings, "enabledPlugins")
        return isinstance(plugins, dict) and any(
            is_on and name.startswith("palacelog@") for name, is_on in plugins.items()
        )

    def hooks_switch() -> str | None:
        return f"disableAllHooks in {settings}" if setting(settings, "disableAllHooks") else None

    return Host(
        title="Claude Code",
        folder=folder,
        edits=[Hooks(settings, handlers), Server(state, launch)],
        afterwards="Start a new session, in a folder that you have trusted.",
        instructions=folder / "CLAUDE.md",
        transcript_globs=("projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl"),
        in_project=in_project,
        has_plugin=has_plugin,
        hooks_switch=hooks_switch,
    )


def _handler(launch: Launch, event: str) -> Json:
    has_sh = (
        not launch.windows or os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or shutil.which("git")
    )
    command = launch.hook_command("claude-code", event, "sh" if has_sh else "powershell")
    handler = {"type": "command", "command": command, "timeout": SECONDS[EVENTS[event]]}
    # Stated, so that it still runs when Git Bash is installed later and becomes the default.
    return handler if has_sh else handler | {"shell": "powershell"}
