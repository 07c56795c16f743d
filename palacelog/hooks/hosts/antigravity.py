"""Antigravity: its hooks are told nothing that was said, so they read the transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import TIMEOUT_SECONDS, Host
from palacelog.hooks.hosts.cursor import folders_at
from palacelog.hooks.signal import Json, Signal, text_at, with_warning
from palacelog.ledger.drafts.chats import ToolDraft
from palacelog.sources.chats.formats.antigravity_steps import messages_of
from palacelog.sources.chats.json_lines import line_values
from palacelog.sources.chats.model import Message

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit

EVENTS = {"SessionStart": "start", "PreInvocation": "start", "Stop": "reply"}


def signals(event: str, data: Json) -> Iterator[Signal]:
    if event not in EVENTS or (event == "PreInvocation" and data.get("invocationNum")):
        return
    roots, transcript = folders_at(data, "workspacePaths"), text_at(data, "transcriptPath")
    session, cwd = text_at(data, "conversationId"), roots[0] if roots else None
    start = Signal("start", session, cwd, transcript, roots=roots, id="start")
    if event != "Stop":  # Older versions have no SessionStart.
        yield start
    if event != "SessionStart" and transcript:
        yield from _conversation_signals(start, _messages(Path(transcript).expanduser()), event)


def answer(event: str, context: str, warning: str) -> Json:
    if event == "Stop":
        return {"decision": "stop"}
    text = with_warning(context, warning)
    return {"injectSteps": [{"systemMessage": {"systemMessage": text}}]} if text else {}


def plan(planner: "Planner") -> Host:
    config = Path.home() / ".gemini" / "config"
    handlers = {
        event: {
            "command": planner.launch.hook_command("antigravity", event),
            "timeout": TIMEOUT_SECONDS[kind],
        }
        for event, kind in EVENTS.items()
    }

    def edits(inside: Path) -> list["Edit"]:
        return [
            planner.hooks(
                inside / "hooks.json", handlers, "jsonc", under="palacelog", is_flat=True
            ),
            planner.server(inside / "mcp_config.json", "jsonc"),
        ]

    def hooks_switch() -> str | None:
        path = config / "hooks.json"
        is_off = planner.json_value(path, "palacelog", "enabled", dialect="jsonc") is False
        return f"palacelog.enabled in {path}" if is_off else None

    folder = Path.home() / ".gemini" / "antigravity-cli"
    allowed = planner.allowed_array(folder / "settings.json", ["mcp(palacelog/{})"], "jsonc")
    return Host(
        title="Antigravity",
        folder=folder,
        edits=edits(config),
        afterwards="Start a new conversation.",
        in_project=lambda project: edits(project / ".agents"),
        hooks_switch=hooks_switch,
        permissions=lambda: [planner.shared_list(allowed)],
    )


def _messages(transcript: Path) -> list[Message]:
    whole = transcript.with_name("transcript_full.jsonl")  # The other one truncates texts.
    path = whole if whole.is_file() else transcript
    if not path.is_file():  # A new conversation has none yet.
        return []
    with path.open("rb") as file:
        return messages_of(step for _, step in line_values(file) if isinstance(step, dict))


def _conversation_signals(start: Signal, messages: list[Message], event: str) -> Iterator[Signal]:
    """The whole conversation. Each signal has an id, so that a later call skips it."""
    reply = None
    for message in messages:
        signal = start._replace(text=message.text, time=message.time, id=message.id)
        if message.role == "user":
            if reply:
                yield reply
            reply = None
            is_open = event == "PreInvocation" and message is messages[-1]
            yield signal._replace(kind="prompt", is_answered=is_open)
        elif message.text:
            reply = signal._replace(kind="reply")
        for call in message.tools:
            if tool := ToolDraft.of(
                call.name, call.id, call.input, call.output, failed=call.failed
            ):
                yield signal._replace(kind="tool", text="", tool=tool, id=call.id)
    if reply:
        yield reply
