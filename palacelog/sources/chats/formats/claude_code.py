"""Claude Code transcripts: JSON Lines in which most "user" lines are not a person."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from palacelog.sources.chats.content import Calls, finished, joined, texts, tool_output
from palacelog.sources.chats.document import Document, Layout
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
from palacelog.text.host_text import leading_wrappers, without_spans

FORMAT = "claude-code"

_REMINDER = "system-reminder"
_INTERRUPTIONS = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")
_BOOKKEEPING = {
    *("system", "summary", "progress", "last-prompt", "queue-operation", "permission-mode"),
    *("ai-title", "custom-title", "tag", "mode", "pr-link", "worktree-state"),
    *("agent-name", "agent-color", "agent-setting"),
    *("file-history-snapshot", "attribution-snapshot", "content-replacement"),
}
# The host puts these before a prompt. The others are a message of their own.
_PREFIXES = {"ide_opened_file", "ide_selection", "user-prompt-submit-hook", "session-start-hook"}
_WRAPPERS = _PREFIXES | {
    *("command-name", "command-message", "command-args"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-input", "bash-stdout", "bash-stderr", "task-notification", "teammate-message"),
}
_NOTIFICATION_TRAILERS = ("Read the output file", "Full transcript available")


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
        conversation.title = log.title(conversation.session) or summary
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

    def add(self, record: Record) -> bool:
        """Return whether the line's type is a known one."""
        kind = as_text(record.get("type"))
        self._session = as_name(record.get("sessionId")) or self._session
        uuid = as_name(record.get("uuid"))
        identity = as_name(as_record(record.get("forkedFrom")).get("messageUuid")) or uuid
        run = self._run(record, uuid, identity) if record.get("isSidechain") else None
        if identity in self._seen:
            return True
        if identity:
            self._seen.add(identity)
        if kind not in ("user", "assistant", "attachment"):
            self._note_title(kind, record)
            return kind in _BOOKKEEPING
        message = self._reply(record) if kind == "assistant" else self._prompt(record)
        message.id, message.time = identity, as_time(record.get("timestamp"))
        message.cwd = as_name(record.get("cwd"))
        if message.text or message.tools:
            self._file(message, record, run)
        return True

    def title(self, session: str | None) -> str | None:
        titles = (self._titles.get((kind, session)) for kind in ("custom-title", "ai-title"))
        return next(filter(None, titles), None)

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

    def _run(self, record: Record, uuid: str | None, identity: str | None) -> str:
        """Name a subagent's run by its first line. Parallel runs interleave."""
        parent = as_text(record.get("parentUuid") or record.get("logicalParentUuid"))
        run = as_name(record.get("agentId")) or self._runs.get(parent) or identity or "sidechain"
        if uuid:
            self._runs[uuid] = run
        return run

    def _file(self, message: Message, record: Record, run: str | None) -> None:
        agent = None
        if run is None:
            self._has_main_thread = True
        else:
            agent = None if self._has_main_thread else as_name(record.get("agentId"))
            message.thread = None if agent else run
            if message.role == "user":
                message.role = "agent"
            else:
                message.speaker = "subagent"
        conversation = self.conversations.setdefault(
            (self._session, agent),
            Conversation(
                format=FORMAT, messages=[], session=self._session, agent=agent, global_ids=True
            ),
        )
        conversation.cwd = conversation.cwd or as_name(record.get("cwd"))
        conversation.branch = conversation.branch or as_name(record.get("gitBranch"))
        conversation.messages.append(message)

    def _reply(self, record: Record) -> Message:
        body = as_record(record.get("message"))
        if body.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return Message(role="assistant", text="")
        tools = [
            self._calls.start(block.get("name"), block.get("id"), block.get("input"))
            for block in as_records(body.get("content"))
            if block.get("type") == "tool_use"
        ]
        return Message(role="assistant", text=joined(body.get("content")), tools=tools)

    def _prompt(self, record: Record) -> Message:
        attachment = as_record(record.get("attachment"))
        content = as_record(record.get("message")).get("content")
        if attachment.get("type") == "queued_command":
            typed = attachment.get("commandMode", "prompt") == "prompt"
            content = attachment.get("prompt") if typed else None
        for block in as_records(content):
            if block.get("type") == "tool_result":
                output = without_spans(tool_output(block.get("content")), _REMINDER)
                failed = bool(block.get("is_error"))
                cwd = as_name(record.get("cwd"))
                self._calls.finish(block.get("tool_use_id"), output, failed=failed, cwd=cwd)
        if _is_generated(record) or _is_generated(attachment):
            return Message(role="user", text="")
        return Message(role="user", text=joined([_own_words(text) for text in texts(content)]))


def _is_generated(record: Record) -> bool:
    if record.get("isMeta") or record.get("isCompactSummary"):
        return True
    if record.get("isSidechain"):
        return False
    origin = as_record(record.get("origin")).get("kind")
    return origin not in (None, "human") or record.get("promptSource") == "system"


def _own_words(text: str) -> str:
    text = without_spans(text, _REMINDER)
    if text.strip() in _INTERRUPTIONS:
        return ""
    text = leading_wrappers(text, _PREFIXES)[1]
    wrappers, rest = leading_wrappers(text, _WRAPPERS)
    if "task-notification" in wrappers and rest.startswith(_NOTIFICATION_TRAILERS):
        return ""
    if arguments := wrappers.get("command-args"):
        return joined([f"{wrappers.get('command-name', '')} {arguments}".strip(), rest])
    # A wrapper with words after it is something that a person pasted and asked about.
    return text if rest else ""
