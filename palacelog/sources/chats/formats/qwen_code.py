"""Qwen Code's sessions: JSON Lines with Claude Code's envelope around Gemini's parts.

Lines are taken in the file's order, so rewound turns are kept. Early versions wrote Gemini CLI's
single object instead.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from palacelog.sources.chats.content import Calls, finished, joined, texts, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats import gemini_cli
from palacelog.sources.chats.formats.gemini_prompts import AFTER_A_SUMMARY, tool_result
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.host_text import leading_wrappers, own_words

FORMAT = "qwen-code"
HISTORY = [
    History(
        "Qwen Code",
        "~/.qwen",
        ("projects/*/chats/**/*.jsonl", "projects/*/subagents/*/*.jsonl", "tmp/*/chats/*.json"),
        "QWEN_HOME",
    )
]

_UUID = re.compile(r"[0-9a-f-]{36}")
_QUESTION_TOOL = "ask_user_question"
_QUEUED = "mid_turn_user_message"
_TYPED = (None, _QUEUED, "realtime_message")
# What its shell's result has beyond that of Gemini CLI's.
_SHELL_FRAME = re.compile(
    r"(?s)\ACommand: .*?\nDirectory: [^\n]*+\n(?=Output: )|\nError: \(none\)(?=\nExit Code: )"
)


def claims(record: Record, layout: Layout) -> bool:
    is_line = "parts" in as_record(record.get("message")) or "systemPayload" in record
    return "sessionId" in record and (is_line or _is_early(record))


def _is_early(record: Record) -> bool:
    return any(entry.get("type") == "qwen" for entry in as_records(record.get("messages")))


def read(document: Document) -> Iterator[Conversation]:
    sessions: dict[tuple[str | None, str | None], _Session] = {}
    for record in document.records():
        if _is_early(record):
            yield from _read_early(document, record)
            continue
        agent = as_name(record.get("agentId")) if record.get("isSidechain") else None
        key = (as_name(record.get("sessionId")), agent)
        if key not in sessions:
            sessions[key] = _Session(*key)
        if not sessions[key].add(record):
            document.ignored["a line of an unknown type"] += 1
    chats = [finished(session.chat) for session in sessions.values()]
    for chat in [chat for chat in chats if chat.messages][-1:]:
        chat.ignored = document.ignored
    yield from chats


def _read_early(document: Document, session: Record) -> Iterator[Conversation]:
    for entry in as_records(session.get("messages")):
        if entry.get("type") == "qwen":
            entry["type"] = "gemini"
    for chat in gemini_cli.read(document.holding(msgspec.json.encode(session))):
        yield replace(chat, format=FORMAT)


class _Session:
    def __init__(self, session: str | None, agent: str | None) -> None:
        self.chat = Conversation(format=FORMAT, messages=[], session=session, agent=agent)
        self._calls = Calls()
        self._typed: str | None = None
        """A slash command whose expansion is the next prompt."""

    def add(self, record: Record) -> bool:
        """Return whether the line's type is a known one."""
        kind, payload = record.get("type"), as_record(record.get("systemPayload"))
        parts = as_records(as_record(record.get("message")).get("parts"))
        if kind == "user":
            self._file(self._prompt(record, parts, payload), record)
        elif kind == "assistant":
            self._file(self._reply(parts), record)
        elif kind == "tool_result":
            self._add_results(parts, record)
        elif kind == "system":
            self._add_system(record, payload)
        return kind in ("user", "assistant", "tool_result", "system")

    def _file(self, message: Message, record: Record) -> None:
        chat = self.chat
        message.id, message.time = as_name(record.get("uuid")), as_time(record.get("timestamp"))
        message.cwd, branch = as_name(record.get("cwd")), as_name(record.get("gitBranch"))
        message.branch = None if branch == "HEAD" else branch
        chat.cwd, chat.branch = chat.cwd or message.cwd, chat.branch or message.branch
        # A fork repeats its parent's lines under the same ids.
        chat.global_ids |= bool(_UUID.fullmatch(message.id or ""))
        chat.messages.append(message)

    def _prompt(self, record: Record, parts: list[Record], payload: Record) -> Message:
        typed, self._typed = self._typed, None
        sent = typed or as_text(payload.get("displayText")) or joined(parts)
        words, subtype = own_words(FORMAT, sent), record.get("subtype")
        if self.chat.agent:
            return Message(role="agent", text=words)
        if (
            not words
            or subtype not in _TYPED
            or record.get("provenance") not in (None, "real_user")
        ):
            return Message(role="user", text="", origin="notice")
        return Message(role="user", text=words, origin="queued" if subtype == _QUEUED else None)

    def _reply(self, parts: list[Record]) -> Message:
        calls = [as_record(part["functionCall"]) for part in parts if "functionCall" in part]
        return Message(
            role="assistant",
            # The parts of a reply are pieces of one stream.
            text="".join(as_text(part.get("text")) for part in parts if not part.get("thought")),
            speaker="subagent" if self.chat.agent else None,
            tools=[self._calls.start(c.get("name"), c.get("id"), c.get("args")) for c in calls],
        )

    def _add_results(self, parts: list[Record], record: Record) -> None:
        outcome = as_record(record.get("toolCallResult"))
        for response in (as_record(part.get("functionResponse")) for part in parts):
            if call := self._calls.find(response.get("id") or (response and outcome.get("callId"))):
                result = as_record(response.get("response"))
                given = tool_output(result.get("output", result.get("error", result)))
                call.output, failed = tool_result(call.name, _SHELL_FRAME.sub("", given))
                call.failed = failed or bool(result.get("error"))
                call.failed |= outcome.get("status") in ("error", "cancelled")
                for message in list(_answers(call)):
                    self._file(message, record)
                    call.output = ""

    def _add_system(self, record: Record, payload: Record) -> None:
        subtype = record.get("subtype")
        if subtype == "custom_title":
            self.chat.title = as_name(payload.get("customTitle"))
            self.chat.is_title_by_model = payload.get("titleSource") == "auto"
        elif subtype == "slash_command" and payload.get("phase") == "invocation":
            self._typed = as_text(payload.get("rawCommand")) if payload.get("sentToModel") else None
        elif subtype == "chat_compression" and (summary := _summary(payload)):
            self._file(Message(role="assistant", text=summary, origin="compaction"), record)


def _answers(call: ToolCall) -> Iterator[Message]:
    """The result of the question tool has each answer after its question's header, in bold."""
    questions = as_records(call.input.get("questions")) if call.name == _QUESTION_TOOL else []
    asked = {
        as_text(question.get("header")) or f"Question {number}": as_text(question.get("question"))
        for number, question in enumerate(questions, 1)
    }
    if asked:
        headers = "|".join(map(re.escape, asked))
        _, *rest = re.split(rf"\n\*\*({headers})\*\*: ", call.output or "")
        for header, answer in zip(rest[::2], rest[1::2], strict=True):
            yield Message(role="assistant", text=asked[header], origin="question")
            yield Message(role="user", text=answer.strip(), origin="answer")


def _summary(compression: Record) -> str:
    """It is the entry of the new history that the CLI acknowledges in the model's name."""
    history = [
        texts(entry.get("parts")) for entry in as_records(compression.get("compressedHistory"))
    ]
    for said, answer in pairwise(history):
        if said and answer[:1] == [AFTER_A_SUMMARY]:
            return leading_wrappers(said[0], ["state_snapshot"])[0].get("state_snapshot", said[0])
    return ""
