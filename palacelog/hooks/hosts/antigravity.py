"""Antigravity: its hooks are told nothing that was said, so they read the transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.signal import Json, Signal, folders_at, text_at, with_warning
from palacelog.ledger.drafts.chats import ToolDraft

if TYPE_CHECKING:
    from palacelog.hooks.install.plan import Edit, Host, Launch
    from palacelog.sources.chats.model import Message

EVENTS = {"SessionStart": "start", "PreInvocation": "start", "Stop": "reply"}


def signals(event: str, data: Json) -> Iterator[Signal]:
    if event not in EVENTS or (event == "PreInvocation" and data.get("invocationNum")):
        return
    roots, transcript = folders_at(data, "workspacePaths"), text_at(data, "transcriptPath")
    session, cwd = text_at(data, "conversationId"), roots[0] if roots else None
    start = Signal("start", session, cwd, transcript, roots=roots, mark="start")
    if event != "Stop":  # Older versions have no SessionStart.
        yield start
    if event != "SessionStart" and transcript:
        yield from _said(start, _messages(Path(transcript).expanduser()), event)


def answer(event: str, context: str, warning: str) -> Json:
    if event == "Stop":
        return {"decision": "stop"}
    text = with_warning(context, warning)
    return {"injectSteps": [{"systemMessage": {"systemMessage": text}}]} if text else {}


def plan(launch: "Launch") -> "Host":
    from palacelog.hooks.install.json_entries import Hooks, Server, setting
    from palacelog.hooks.install.plan import SECONDS, Host

    config = Path.home() / ".gemini" / "config"
    handlers = {
        event: {"command": launch.hook_command("antigravity", event), "timeout": SECONDS[kind]}
        for event, kind in EVENTS.items()
    }

    def edits(inside: Path) -> list["Edit"]:
        return [
            Hooks(inside / "hooks.json", handlers, "jsonc", under="palacelog", is_flat=True),
            Server(inside / "mcp_config.json", launch, "jsonc"),
        ]

    def hooks_switch() -> str | None:
        path = config / "hooks.json"
        is_off = setting(path, "palacelog", "enabled", dialect="jsonc") is False
        return f"palacelog.enabled in {path}" if is_off else None

    return Host(
        title="Antigravity",
        folder=Path.home() / ".gemini" / "antigravity-cli",
        edits=edits(config),
        afterwards="Start a new conversation.",
        in_project=lambda project: edits(project / ".agents"),
        hooks_switch=hooks_switch,
    )


def _messages(transcript: Path) -> list["Message"]:
    """Not loaded by the calls in the middle of a turn, which have nothing to read."""
    from palacelog.sources.chats.formats.antigravity_steps import messages_of
    from palacelog.sources.chats.json_lines import line_values

    whole = transcript.with_name("transcript_full.jsonl")  # The other cuts long texts short.
    path = whole if whole.is_file() else transcript
    if not path.is_file():  # A new conversation has none yet.
        return []
    with path.open("rb") as file:
        return messages_of(step for _, step in line_values(file) if isinstance(step, dict))


def _said(start: Signal, messages: list["Message"], event: str) -> Iterator[Signal]:
    """The whole conversation. What earlier calls have dealt with is known by its marks."""
    reply = None
    for message in messages:
        signal = start._replace(text=message.text, time=message.time, mark=message.id)
        if message.role == "user":
            yield from [reply] if reply else []
            reply = None
            is_open = event == "PreInvocation" and message is messages[-1]
            yield signal._replace(kind="prompt", is_answered=is_open)
        elif message.text:
            reply = signal._replace(kind="reply")
        for call in message.tools:
            if tool := ToolDraft.of(
                call.name, call.id, call.input, call.output, failed=call.failed
            ):
                yield signal._replace(kind="tool", text="", tool=tool, mark=call.id)
    yield from [reply] if reply else []
