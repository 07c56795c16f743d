"""Claude Code transcripts: JSON Lines in which most "user" lines are not a person."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from palacelog.sources.chats.content import Calls, finished, joined, texts, tool_output
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats.claude_code_turns import (
    Said,
    bare_command,
    said_in_compaction,
    said_in_prompt,
    said_in_recap,
    said_in_tool,
    tool_outcome,
)
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.authorship import opens_turn
from palacelog.text.host_text import own_words

FORMAT = "claude-code"
HISTORY = [
    History(
        "Claude Code",
        "~/.claude",
        ("projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl"),
        "CLAUDE_CONFIG_DIR",
    )
]

_BOOKKEEPING = {
    *("system", "summary", "progress", "last-prompt", "queue-operation", "permission-mode"),
    *("ai-title", "custom-title", "tag", "mode", "pr-link", "worktree-state", "bridge-session"),
    *("agent-name", "agent-color", "agent-setting", "atis-latch", "cost-state"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob"),
    *("file-history-snapshot", "attribution-snapshot", "content-replacement"),
    *("tools-used", "call-started"),
}
# The first version seen to write a `queued_command` line. 2.1.91 writes none.
_WRITES_QUEUED_COMMANDS = (2, 1, 101)


def claims(record: Record, layout: Layout) -> bool:
    kind = as_text(record.get("type"))
    if kind in ("user", "assistant"):
        return "content" in as_record(record.get("message"))
    placed = any(key in record for key in ("sessionId", "leafUuid", "snapshot"))
    return placed and (kind in _BOOKKEEPING or kind == "attachment")


def is_tool_output(path: PurePosixPath) -> bool:
    """Long results are stored beside the transcript, and those of a search look like a chat."""
    return path.parent.name == "tool-results"


def read(document: Document) -> Iterator[Conversation]:
    log = _Log()
    for record in document.records():
        if not log.add(record):
            document.ignored["a line of an unknown type"] += 1
    conversations = [finished(conversation) for conversation in log.conversations.values()]
    summary = log.summary()
    for conversation in conversations:
        custom = log.title("custom-title", conversation.session)
        conversation.title = custom or log.title("ai-title", conversation.session) or summary
        conversation.is_title_by_model = bool(conversation.title) and not custom
    if conversations:
        conversations[-1].ignored = document.ignored
    yield from conversations


class _Log:
    """Takes lines in the file's order: parent links break at compactions and can be missing."""

    def __init__(self) -> None:
        self.conversations: dict[tuple[str | None, str | None], Conversation] = {}
        self._calls = Calls()
        self._seen: set[str] = set()
        self._runs: dict[str, str] = {}
        self._session: str | None = None
        self._has_main_thread = False
        self._titles: dict[tuple[str, str | None], str] = {}
        self._summaries: dict[str, str] = {}
        self._queue = _Queue()
        self._unanswered: list[tuple[Message, Record]] = []
        """What is part of the conversation only if the assistant goes on to reply."""
        self._streamed: dict[str | None, tuple[str, Message]] = {}
        """For each run whose last message is a reply: the API's id for it, and the reply."""

    def add(self, record: Record) -> bool:
        """Return whether the line's type is a known one."""
        kind, session = as_text(record.get("type")), as_name(record.get("sessionId"))
        if session and session != self._session:
            self._session, self._queue = session, _Queue()
            self._unanswered, self._streamed = [], {}
        identity = _identity(record)
        run = self._run(record, identity) if record.get("isSidechain") else None
        if identity in self._seen:
            return True
        if identity:
            self._seen.add(identity)
        self._unanswered += self._queue.follow(record)
        if kind == "assistant":
            self._add_reply(record, run)
        elif kind in ("user", "attachment"):
            self._add_results(record, run)
            self._add_prompt(record, run)
        elif kind == "system":
            self._add_system(record, run)
        else:
            self._note_title(kind, record)
            return kind in _BOOKKEEPING
        return True

    def title(self, kind: str, session: str | None) -> str | None:
        return self._titles.get((kind, session))

    def summary(self) -> str | None:
        """A summary line can describe another session, which its leaf gives away."""
        own = [text for leaf, text in self._summaries.items() if leaf in self._seen]
        return own[-1] if own else None

    def _note_title(self, kind: str, record: Record) -> None:
        if kind in ("custom-title", "ai-title"):
            title = record.get("customTitle") or record.get("aiTitle") or record.get("title")
            self._titles[kind, self._session] = as_text(title)
        elif kind == "summary":
            self._summaries[as_text(record.get("leafUuid"))] = as_text(record.get("summary"))

    def _run(self, record: Record, identity: str | None) -> str:
        """Name a subagent's run by its first line. Parallel runs interleave."""
        parent = as_text(record.get("parentUuid") or record.get("logicalParentUuid"))
        run = as_name(record.get("agentId")) or self._runs.get(parent) or identity or "sidechain"
        if uuid := as_name(record.get("uuid")):
            self._runs[uuid] = run
        return run

    def _file(self, message: Message, record: Record, run: str | None) -> None:
        message.id = message.id or _identity(record)
        message.time = message.time or as_time(record.get("timestamp"))
        message.cwd, branch = as_name(record.get("cwd")), as_name(record.get("gitBranch"))
        message.branch = None if branch == "HEAD" else branch  # That is, none is checked out.
        agent = None
        if run is None:
            self._has_main_thread = True
        else:
            agent = None if self._has_main_thread else as_name(record.get("agentId"))
            message.thread = None if agent else run
            if message.role == "assistant":
                message.speaker = "subagent"
        conversation = self.conversations.setdefault(
            (self._session, agent),
            Conversation(
                format=FORMAT, messages=[], session=self._session, agent=agent, global_ids=True
            ),
        )
        conversation.cwd = conversation.cwd or message.cwd
        conversation.branch = conversation.branch or branch
        conversation.messages.append(message)
        self._streamed.pop(run, None)

    def _add_reply(self, record: Record, run: str | None) -> None:
        body = as_record(record.get("message"))
        if body.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        tools = [
            self._calls.start(block.get("name"), block.get("id"), block.get("input"))
            for block in as_records(body.get("content"))
            if block.get("type") == "tool_use"
        ]
        reply = Message(role="assistant", text=joined(body.get("content")), tools=tools)
        if not (reply.text or tools):
            return
        if run is None:
            for message, line in self._unanswered:
                self._file(message, line, None)
            self._unanswered = []
        api_id, earlier = as_text(body.get("id")), self._streamed.get(run)
        if api_id and earlier and earlier[0] == api_id and _extends(reply, earlier[1]):
            _grow(earlier[1], reply, _identity(record))
        else:
            self._file(reply, record, run)
            self._streamed[run] = (api_id, reply)

    def _add_results(self, record: Record, run: str | None) -> None:
        content = as_record(record.get("message")).get("content")
        blocks = [block for block in as_records(content) if block.get("type") == "tool_result"]
        result = record.get("toolUseResult") if len(blocks) == 1 else None
        for block in blocks:
            output, failed = tool_output(block.get("content")), bool(block.get("is_error"))
            outcome, cwd = tool_outcome(output, failed=failed), as_name(record.get("cwd"))
            self._calls.finish(block.get("tool_use_id"), outcome, failed=failed, cwd=cwd)
            call = self._calls.find(block.get("tool_use_id"))
            name, given = (call.name, call.input) if call else ("", {})
            for said in said_in_tool(name, given, result, output, failed=failed):
                self._file(_message(said), record, run)

    def _add_prompt(self, record: Record, run: str | None) -> None:
        """File the text of a line in the user's role, as far as somebody said it."""
        attachment = as_record(record.get("attachment"))
        is_queued = attachment.get("type") == "queued_command"
        content = attachment.get("prompt") or as_record(record.get("message")).get("content")
        is_typed = _is_typed(record) and _is_typed(attachment)
        if not (parts := texts(content)) or (attachment and not (is_queued and is_typed)):
            return
        if len(parts) > 1:
            parts = list(filter(None, (own_words(FORMAT, part) for part in parts))) or parts
        text = joined(parts)
        if record.get("isCompactSummary"):
            for said in said_in_compaction(text):
                self._file(_message(said), record, run)
        elif run is not None:
            if not record.get("isMeta") and (words := own_words(FORMAT, text)):
                self._file(Message(role="agent", text=words), record, run)
        elif not (record.get("isMeta") and is_typed):  # An expansion, or a hook's feedback.
            self._add_main_prompt(text, record, is_typed=is_typed, is_queued=is_queued)

    def _add_main_prompt(
        self, text: str, record: Record, *, is_typed: bool, is_queued: bool
    ) -> None:
        """File what begins a turn of the main thread.

        A slash command without arguments is a prompt when the assistant replies to it, and not
        when the host answers it, as `/clear`. A notice matters only as the start of a reply. So
        both wait in `_unanswered`. They are not numbered, because version 1 passed over them.
        """
        self._note_local_output(text)
        for said in said_in_prompt(text, is_typed=is_typed):
            message = _message(said)
            if is_queued and said.origin is None:
                message.origin = "queued"
            if said.origin == "notice" or bare_command(text):
                message.is_numbered = False
                self._unanswered = [(message, record)]
                continue
            if said.is_prompt:
                message.is_numbered = is_typed
                if (whole := own_words(FORMAT, text)) != said.text:
                    message.known_as = whole
            if opens_turn(message):
                self._unanswered = []
                self._queue.note_prompt(said.text, is_queued=is_queued)
            self._file(message, record, None)

    def _add_system(self, record: Record, run: str | None) -> None:
        content = as_text(record.get("content"))
        self._note_local_output(content)
        if record.get("subtype") == "away_summary":
            for said in said_in_recap(content):
                self._file(_message(said), record, run)

    def _note_local_output(self, text: str) -> None:
        """The host has answered the last command by itself."""
        if text.startswith(("<local-command-stdout>", "<local-command-stderr>")):
            self._unanswered = [entry for entry in self._unanswered if entry[0].origin]


class _Queue:
    """What was typed while the assistant was busy, in versions that give it no line of its own.

    `enqueue` has the text. `remove` hands all that waits to the running turn, `dequeue` begins a
    new turn with an ordinary line, and `popAll` takes it back into the editor. Notices pass
    through the same queue, often with no line for their leaving, so its order cannot be followed.
    """

    def __init__(self) -> None:
        self._waiting: list[Message] = []
        self._last_line: Record = {}

    def follow(self, record: Record) -> list[tuple[Message, Record]]:
        """Return the prompts that this line delivers, each with a line that says where."""
        if record.get("type") != "queue-operation":
            self._last_line = record if "version" in record else self._last_line
            return []
        operation, text = record.get("operation"), joined(record.get("content"))
        if operation == "enqueue":
            self._enqueue(text, record)
        elif operation in ("remove", "popAll"):
            leaving = [
                message
                for message in self._waiting
                if not text or operation == "popAll" or message.text == own_words(FORMAT, text)
            ]
            self._waiting = [message for message in self._waiting if message not in leaving]
            if operation == "remove" and self._is_old_version():
                return [(message, self._last_line) for message in leaving]
        return []

    def note_prompt(self, text: str, *, is_queued: bool) -> None:
        """A prompt that did not come from the queue shows that nothing was waiting any more."""
        others = [message for message in self._waiting if message.text not in text]
        self._waiting = others if is_queued or others != self._waiting else []

    def _enqueue(self, text: str, record: Record) -> None:
        words = own_words(FORMAT, text)
        is_command = re.match(r"/[\w:-]+(?:\s|\Z)", words)
        if words and not is_command and not words.startswith('{"task_id"'):
            stamp = as_text(record.get("timestamp"))
            message = Message(role="user", text=words, origin="queued", is_numbered=False)
            message.id = f"queued:{record.get('sessionId')}:{stamp}"
            message.time = as_time(stamp)
            self._waiting.append(message)

    def _is_old_version(self) -> bool:
        numbers = re.findall(r"[0-9]{1,9}", as_text(self._last_line.get("version")))
        return bool(numbers) and tuple(map(int, numbers)) < _WRITES_QUEUED_COMMANDS


def _identity(record: Record) -> str | None:
    original = as_name(as_record(record.get("forkedFrom")).get("messageUuid"))
    return original or as_name(record.get("uuid"))


def _message(said: Said) -> Message:
    return Message(role=said.role, text=said.text, origin=said.origin, is_prompt=said.is_prompt)


def _is_typed(record: Record) -> bool:
    """Whether a line, or its attachment, leaves open that a person sent it."""
    return (
        as_record(record.get("origin")).get("kind") in (None, "human")
        and record.get("promptSource") != "system"
        and record.get("commandMode", "prompt") == "prompt"
    )


def _extends(reply: Message, earlier: Message) -> bool:
    """Whether a line is a later snapshot of a reply, and not the reply's next block."""
    calls = {call.id for call in reply.tools if call.id}
    return reply.text.startswith(earlier.text) and all(call.id in calls for call in earlier.tools)


def _grow(earlier: Message, snapshot: Message, identity: str | None) -> None:
    """The first snapshot's id is kept, so that the text replaces what a checkpoint has stored."""
    before = {call.id: call for call in earlier.tools}
    for call in snapshot.tools:
        if old := before.get(call.id):
            call.output, call.failed, call.cwd = old.output, old.failed, old.cwd
    earlier.text, earlier.tools = snapshot.text, snapshot.tools
    if identity:
        earlier.replaces += (identity,)
