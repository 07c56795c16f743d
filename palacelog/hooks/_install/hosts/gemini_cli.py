"""Gemini CLI: hooks and the server in one settings.json, which may hold comments."""

from pathlib import Path

from palacelog.hooks._install.json_edits import Hooks, Json, Server, setting
from palacelog.hooks._install.launch import Launch
from palacelog.hooks._install.plan import SECONDS, Edit, Host, folder_from

EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterTool": "tool",
    "AfterAgent": "reply",
    "PreCompress": "compact",
    "SessionEnd": "end",
}


def host(launch: Launch) -> Host:
    home = folder_from("GEMINI_CLI_HOME") or Path.home()
    folder = home / ".gemini"
    handlers = {event: _handler(launch, event) for event in EVENTS}

    def edits(above: Path) -> list[Edit]:
        path = above / ".gemini" / "settings.json"
        return [Hooks(path, handlers, comments=True), Server(path, launch, comments=True)]

    def hooks_switch() -> str | None:
        path = folder / "settings.json"
        is_off = setting(path, "hooksConfig", "enabled", comments=True) is False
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
    )


def _handler(launch: Launch, event: str) -> Json:
    if launch.windows:
        command = launch.hook_command("gemini-cli", event, "powershell")
    else:
        # Any exit above 1 denies the prompt, and a program that has been removed exits with 127.
        command = launch.hook_command("gemini-cli", event, "sh") + " || exit 1"
    milliseconds = SECONDS[EVENTS[event]] * 1000
    return {"name": "palacelog", "type": "command", "command": command, "timeout": milliseconds}
