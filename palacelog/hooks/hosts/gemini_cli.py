"""Gemini CLI: hooks and the server in one settings.json, which may hold comments."""

import os
import re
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
from palacelog.sources.chats.formats.gemini_prompts import (
    AFTER_A_SUMMARY,
    answer_messages,
    prompt_message,
    tool_result,
)
from palacelog.text.labels import BEGINS
from palacelog.text.names import make_id

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit, Launch

# PreCompress is not among them. It fires before every request to the model, whether or not that
# is compressed, and a compression takes nothing out of the transcript.
EVENTS = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterTool": "tool",
    "AfterAgent": "reply",
    "SessionEnd": "end",
}

# How much of a transcript's end is searched for a compression. After one come the turns that it
# keeps, which are 30% of a context of at most a million tokens, and one reply with its tool calls.
_TAIL_BYTES = 4 * 1024**2


def signals(event: str, data: Json) -> Iterator[Signal]:
    where = (text_at(data, "session_id"), text_at(data, "cwd"), text_at(data, "transcript_path"))
    match event:
        case "SessionStart":
            yield Signal("start", *where, continues=data.get("source") == "resume")
        case "BeforeAgent":
            prompt = text_at(data, "prompt")
            yield from message_signals(where, filter(None, [prompt_message(prompt)]))
            if BEGINS not in prompt:  # Run with `-p`, it holds the briefing of SessionStart.
                yield from _after_compression(*where)
        case "AfterTool" if not _is_of_subagent(text_at(data, "tool_name"), where[0], where[2]):
            name, given = text_at(data, "tool_name") or "unknown", record_at(data, "tool_input")
            response = record_at(data, "tool_response")
            server = text_at(record_at(data, "mcp_context"), "server_name")
            result = all_text(response.get("llmContent") or response.get("error"))
            output, failed = tool_result(name, result)
            answers = list(answer_messages(name, given, output))
            if tool := ToolDraft.of(
                name,
                None,
                {**given, "server": server},
                "" if answers else output,
                failed=failed or bool(response.get("error")),
            ):
                yield Signal("tool", *where, tool=tool, given=given)
            yield from message_signals(where, answers)
            yield from _after_compression(*where)
        case "AfterAgent":
            reply = text_at(data, "prompt_response")
            text = "" if reply == "[no response text]" else reply
            yield Signal("reply", *where, text, stop=stop_of(data))
        case "SessionEnd":
            yield Signal("end", *where)


def answer(event: str, context: str, warning: str) -> Json:
    if event == "SessionStart":
        # With `-p` this becomes part of the prompt, where `@path` sends that file to the model.
        context = re.sub(r"(?<!\\)@", r"\\@", context)
    return claude_code.answer(event, context, warning)


def _is_of_subagent(tool: str, session: str, transcript: str) -> bool:
    """Whether a subagent made this call, which is then mined from the subagent's transcript.

    Its hooks are given the parent's session, and nothing else that tells. But the parent writes
    nothing while it waits. A call of its own that ends meanwhile is stored at the next checkpoint.
    """
    if tool == "invoke_agent" or not (session and transcript):
        return False
    main = Path(transcript).expanduser()
    try:
        written = main.stat().st_mtime_ns
        return tool == "complete_task" or any(
            path.stat().st_mtime_ns > written for path in (main.parent / session).glob("*.jsonl")
        )
    except (OSError, ValueError):  # A new session has none yet.
        return False


def _after_compression(session: str, cwd: str, transcript: str) -> Iterator[Signal]:
    """A start, if a compression has taken the briefing away. Only the transcript tells of one.

    The briefing is not lost when it follows the summary, in a turn that was kept or from a resume.
    The signal's id comes from the compression's line, so each gets one briefing.
    """
    try:
        with Path(transcript).expanduser().open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            tail = file.read()
    except (OSError, ValueError):  # A new session has none yet.
        return
    # With both quotes it is a whole JSON string, which no tool's output can hold unescaped.
    at = tail.rfind(f'"{AFTER_A_SUMMARY}"'.encode())
    if at >= 0 and tail.find(f"<hook_context>{BEGINS}".encode(), at) < 0:
        line = tail[tail.rfind(b"\n", 0, at) + 1 : at].decode(errors="replace")
        id = make_id("compression", line)
        yield Signal("start", session, cwd, transcript, continues=True, id=id)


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
        in_project=edits,
        hooks_switch=hooks_switch,
        permissions=lambda: [planner.policy_file(folder / "policies" / "palacelog.toml")],
    )


def _command(launch: "Launch", event: str) -> str:
    if launch.windows:
        return launch.hook_command("gemini-cli", event, "powershell")
    # Any exit above 1 denies the prompt, and a program that has been removed exits with 127.
    return launch.hook_command("gemini-cli", event, "sh") + " || exit 1"
