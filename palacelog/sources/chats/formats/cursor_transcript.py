"""Cursor's agent transcripts: a message a line, without ids, results or the project's path.

The editor has the same conversations in its database, in more detail, so that version wins.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from palacelog.errors import UsageError
from palacelog.sources.chats.content import Calls, as_subagent, finished, joined, prompt
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    as_name,
    as_record,
    as_records,
    as_time,
)
from palacelog.text.dates import parse_instant
from palacelog.text.paths import resolved, upwards
from palacelog.text.tool_calls import folder_of, targets_of

FORMAT = "cursor"
HISTORY = [
    History("Cursor", "~/.cursor", ("projects/*/agent-transcripts/**/*.jsonl",), "CURSOR_DATA_DIR")
]

_QUERY = re.compile(r"(?s)(?:\A|(?<=[>\n]))<user_query>(.*)</user_query>")
_ONLY_WRAPPERS = re.compile(r"(?s)\s*<([a-z]+(?:_[a-z]+)+|timestamp|rules)[ >].*</[a-z_]+>\s*")
_TIMESTAMP = re.compile(r"<timestamp>([^<]*)</timestamp>")
_THINKING = re.compile(r"(?:\A|\n+)\[REDACTED\]\s*\Z")


def claims(record: Record, layout: Layout) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "type" not in record
    return (is_message and "content" in as_record(record.get("message"))) or (
        record.get("type") == "turn_ended" and "status" in record
    )


def read(document: Document) -> Iterator[Conversation]:
    chat = Conversation(format=FORMAT, messages=[], is_copy=True, is_known_by_text=True)
    for record in document.records():
        content = as_record(record.get("message")).get("content")
        if record.get("role") == "user":
            chat.messages += _prompts(joined(content), chat)
        elif record.get("role") == "assistant":
            tools = [
                Calls().start(block.get("name"), None, block.get("input"))
                for block in as_records(content)
                if block.get("type") == "tool_use"
            ]
            text = _THINKING.sub("", joined(content))
            chat.messages.append(Message(role="assistant", text=text, tools=tools))
        elif "type" not in record:
            document.ignored["a line of an unknown type"] += 1
    chat.ignored.update(document.ignored)
    chat.session = document.path.stem
    if document.path.parent.name == "subagents":
        chat.session, chat.agent = document.path.parent.parent.name, document.path.stem
        as_subagent(chat.messages)
    above = (folder for folder in document.path.parents if folder.name == "agent-transcripts")
    if transcripts := next(above, None):
        trusted = document.record_in(transcripts.parent / ".workspace-trusted")
        chat.cwd = as_name(trusted.get("workspacePath"))
        if not chat.cwd:
            find_project(chat, transcripts.parent.name)
    elif not re.search(r"\d", chat.session):  # Its name is no longer its id.
        chat.session = None
    yield finished(chat)


def _prompts(text: str, chat: Conversation) -> list[Message]:
    """Cursor wraps what was typed, and puts its own context before that."""
    if query := _QUERY.search(text):
        context, words = text[: query.start()], query[1].strip()
    elif _ONLY_WRAPPERS.fullmatch(text):
        return []
    else:
        context, words = "", text
    message = prompt(FORMAT, words, is_typed="<system_notification>" not in context)
    message.time = _time(context, chat)
    return [message]


def _time(context: str, chat: Conversation) -> datetime | None:
    if stamp := _TIMESTAMP.search(context):
        try:
            return as_time(parse_instant(re.sub(r"[()]", "", stamp[1])).isoformat())
        except UsageError:
            chat.ignored["a time that is unreadable or ambiguous"] += 1
    return None


def find_project(chat: Conversation, slug: str) -> None:
    """Set `cwd` from Cursor's name for a project: its path, with dashes for all punctuation.

    The path is known when a tool call names it, or when it is on this disk. Of a project that is
    gone, what follows the last folder that is still there is taken for its name.
    """
    given = [call.input for message in chat.messages for call in message.tools]
    named = {path for one in given for path in (*targets_of(one), folder_of(one)) if path}
    folders = (folder for path in sorted(named) for folder in upwards(resolved(path)))
    chat.cwd = next((folder for folder in folders if _words(folder) == _words(slug)), None)
    if chat.cwd:
        return
    words, root = _words(slug), Path("/")
    if os.name == "nt" and words and len(words[0]) == 1:
        words, root = words[1:], Path(f"{words[0]}:/")
    folder, rest = min(_descents(root, words), key=lambda found: len(found[1]))
    if folder != root:
        chat.cwd = (folder / "-".join(rest)).as_posix()
    if rest:
        chat.is_cwd_guessed = True
        taken = f"its chats are filed under {chat.cwd}" if chat.cwd else "--wing can name a wing"
        chat.doubt = f"no folder here matches Cursor's project {slug}; {taken}"


def _descents(folder: Path, words: Sequence[str]) -> Iterator[tuple[Path, Sequence[str]]]:
    """The folders whose paths spell the first words, each with the words that are left."""
    yield folder, words
    children: list[Path] = []
    with suppress(OSError):  # It may not be listed, and then it is as far as one gets.
        children = sorted(folder.iterdir()) if words else []
    for child in children:
        own = _words(child.name)
        if own and own == words[: len(own)] and os.path.isdir(child):  # noqa: PTH112
            yield from _descents(child, words[len(own) :])


def _words(path: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", path.lower())
