"""Chats from a file, an archive or a folder. A file's content decides its format.

Bad input is yielded as `Skipped`, never raised.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from palacelog.errors import SourceError
from palacelog.sources.chats import json_stream
from palacelog.sources.chats.document import Archive, Document, Folder, Layout, on_its_drive
from palacelog.sources.chats.formats import (
    aider,
    antigravity,
    chatgpt,
    claude_ai,
    claude_code,
    cline,
    codex,
    copilot_chat,
    copilot_cli,
    cursor,
    cursor_transcript,
    gemini_cli,
    gemini_takeout,
    opencode,
    pi,
    plain,
    qwen_code,
    slack,
    transcript,
)
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import Conversation, Fault, Record, Skipped
from palacelog.sources.chats.sessions import gathered, noting_sessions

Reader = Callable[[Document], Iterator[Conversation | Skipped]]

# Judged: a log can open with many bookkeeping records, but other JSON must be given up soon.
_SAMPLE_RECORDS = 1000

SESSION_LOGS = (claude_code.read, codex.read, gemini_cli.read)
"""These readers take a file for one session's log, so a file of several is divided for them."""

_SIDE_FILE = re.compile(r"\.(?:db|vscdb|sqlite3?)-(?:wal|shm|journal)\Z")
_EXPORTED_CHATS = re.compile(r"conversations(-\d+)?\.json")
_EXPORT_COMPANIONS = ("chat.html", "export_manifest.json", "user.json", "users.json")


class Format(NamedTuple):
    claims: Callable[[Record, Layout], bool]
    read: Reader
    fallback: bool = False
    """Its claim is one that the bookkeeping lines of other formats can meet too."""
    history: Sequence[History] = ()
    """Where its files usually are."""


class DatabaseFormat(NamedTuple):
    claims: Callable[[sqlite3.Connection], bool]
    read: Callable[[Document, sqlite3.Connection], Iterator[Conversation | Skipped]]
    history: Sequence[History] = ()


def _each(read_one: Callable[[Record], Conversation | Skipped]) -> Reader:
    """Make a reader for a format in which every record is a whole conversation."""

    def read(document: Document) -> Iterator[Conversation | Skipped]:
        for record in document.records():
            result = read_one(record)
            if isinstance(result, Skipped):
                result = Skipped(f"{document.place}: {result.reason}", failed=result.failed)
            yield result
        for reason, count in document.ignored.items():
            lost = "a conversation was" if count == 1 else f"{count} conversations were"
            yield Skipped(f"{lost} left out: {reason}", failed=reason != Fault.HALF_WRITTEN)

    return read


def _refuse(reason: str) -> Reader:
    return lambda _: iter([Skipped(reason)])


class TextFormat(NamedTuple):
    """One that is not JSON. A text that none of these claims is tried as a transcript."""

    claims: Callable[[Document], bool]
    read: Reader
    history: Sequence[History] = ()


TEXT_FORMATS = [
    TextFormat(aider.claims, aider.read, aider.HISTORY),
    TextFormat(gemini_takeout.claims_page, gemini_takeout.read_page),
]

FORMATS = [
    Format(qwen_code.claims, qwen_code.read, history=qwen_code.HISTORY),
    Format(claude_code.claims, claude_code.read, history=claude_code.HISTORY),
    Format(codex.claims, codex.read, history=codex.HISTORY),
    Format(gemini_cli.claims, gemini_cli.read, history=gemini_cli.HISTORY),
    Format(antigravity.claims, antigravity.read, history=antigravity.HISTORY),
    Format(pi.claims, pi.read, history=pi.HISTORY),
    Format(gemini_takeout.claims, gemini_takeout.read),
    Format(cursor_transcript.claims, cursor_transcript.read, history=cursor_transcript.HISTORY),
    Format(copilot_chat.claims, copilot_chat.read, history=copilot_chat.HISTORY),
    Format(copilot_cli.claims, copilot_cli.read, history=copilot_cli.HISTORY),
    Format(cline.claims, cline.read, history=cline.HISTORY),
    Format(cline.is_display, _refuse(cline.DISPLAY_ADVICE)),
    Format(chatgpt.claims, _each(chatgpt.read_one)),
    Format(claude_ai.claims, _each(claude_ai.read_one)),
    Format(claude_ai.is_manifest, _refuse(claude_ai.MANIFEST_ADVICE)),
    Format(slack.is_message, _refuse(slack.LONE_DAY_ADVICE)),
    Format(plain.claims_wrapped, _each(plain.read_wrapped)),
    Format(plain.claims_list, plain.read_list, fallback=True),
    Format(plain.claims, plain.read, fallback=True),
]
DATABASES = [
    DatabaseFormat(cursor.claims, cursor.read, cursor.HISTORY),
    DatabaseFormat(opencode.claims, opencode.read, opencode.HISTORY),
]


def histories() -> list[History]:
    """Return the usual places of every format's files."""
    formats: list[Format | TextFormat | DatabaseFormat] = [*FORMATS, *TEXT_FORMATS, *DATABASES]
    return [history for format in formats for history in format.history]


def read_document(document: Document) -> Iterator[Conversation | Skipped]:
    """Yield the conversations that have messages, and at least one result."""
    empty = True
    try:
        for result in _results(document):
            if isinstance(result, Conversation):
                result.legacy_encoding = document.legacy_encoding
            if isinstance(result, Skipped) or result.messages:
                empty = False
                yield result
    except SourceError as error:
        yield Skipped(str(error), failed=True)
    else:
        if empty:
            yield Skipped("a chat without messages")


def _results(document: Document) -> Iterator[Conversation | Skipped]:
    read = reader(document)
    if read not in SESSION_LOGS or document.layout is not Layout.LINES:
        yield from read(document)
        return
    with noting_sessions(document) as sessions:
        results = list(read(document))  # Nearly every log holds one session.
    if len(sessions()) < 2:
        yield from results
        return
    results.clear()
    for text in gathered(document.raw_lines(), sessions()):
        session = document.holding(text.encode())
        yield from reader(session)(session)


def reader(document: Document) -> Reader:
    if claude_code.is_tool_output(document.path):
        return _refuse("a tool's output, not a chat")
    if not document.head:
        return _refuse("empty")
    if document.head.startswith(b"PK\x03\x04"):
        return _refuse("an archive inside an archive; unpack the outer one first")
    if document.layout is Layout.DATABASE:
        return _read_database
    if _SIDE_FILE.search(document.path.name):
        return _refuse("a part of a database, which is read with it")
    for text_format in TEXT_FORMATS:
        if text_format.claims(document):
            return text_format.read
    if document.layout is Layout.TEXT:
        return transcript.read
    fallback = None
    for record in islice(document.records(), _SAMPLE_RECORDS):
        for candidate in FORMATS:
            if candidate.claims(record, document.layout):
                if not candidate.fallback:
                    return candidate.read
                fallback = fallback or candidate.read
    if fallback:
        return fallback
    for fault in (Fault.TOO_DEEP, Fault.TOO_LARGE):
        if document.ignored[fault]:
            raise SourceError(fault)
    if not document.head.lstrip().startswith((b"{", b"[")):
        return transcript.read
    return _refuse("JSON, but not a chat")


def _read_database(document: Document) -> Iterator[Conversation | Skipped]:
    if document.path.suffix == ".backup" and document.has_neighbour(document.path.with_suffix("")):
        yield Skipped("an older copy of the database beside it")
        return
    with document.database() as connection:
        if format := next((format for format in DATABASES if format.claims(connection)), None):
            yield from format.read(document, connection)
        else:
            yield Skipped("a database, but not of chats")


def read_chats(path: Path) -> Iterator[Conversation | Skipped]:
    """Yield the conversations in one file, which may be a zip or compressed with zstd."""
    path = path.absolute()
    drive, name = on_its_drive(path)
    try:
        if json_stream.peek(drive.blocks(name), 4)[0] in json_stream.ZIP_MAGIC:
            with Archive.open(path) as archive:
                yield from _quiet_unless_fruitful(_read_archive(archive))
        else:
            yield from read_document(Document(drive, name))
    except SourceError as error:
        yield Skipped(str(error), failed=True)


def export_folder(folder: Path) -> Iterator[Conversation | Skipped] | None:
    """Return the channels of an unzipped Slack export, or None when `folder` is not one."""
    # Unlike Path.is_file, this does not raise in a folder that may not be read.
    lists = [name for name in slack.LISTS if os.path.isfile(folder / name)]  # noqa: PTH113
    if not lists:
        return None
    try:
        days = [path.relative_to(folder).as_posix() for path in folder.glob(slack.DAY_GLOB)]
    except OSError:
        return None
    exports = slack.find_exports(Folder(folder), [*lists, *days])
    return slack.read(exports[0]) if exports else None


def _read_archive(archive: Archive) -> Iterator[Conversation | Skipped]:
    names = archive.names()
    accounted_for: set[str] = set()
    for export in slack.find_exports(archive, names):
        accounted_for.update(export.members())
        yield from slack.read(export)
    for name in _without_export_extras(names):
        if name not in accounted_for:
            for result in read_document(Document(archive, name)):
                yield replace(result, member=name)


def _without_export_extras(names: list[str]) -> Iterator[str]:
    """Leave out what a ChatGPT or Claude.ai export holds beside its chats, uploads included."""
    paths = {name: PurePosixPath(name) for name in names}
    chats = {name for name, path in paths.items() if _EXPORTED_CHATS.fullmatch(path.name)}
    exports = {paths[name].parent for name in chats} & {
        path.parent for path in paths.values() if path.name in _EXPORT_COMPANIONS
    }
    for name, path in paths.items():
        if name in chats or not exports or exports.isdisjoint(path.parents):
            yield name


def _quiet_unless_fruitful(
    results: Iterable[Conversation | Skipped],
) -> Iterator[Conversation | Skipped]:
    """An archive without chats, such as an office document, gets one line and not one a member."""
    others = []
    fruitful = False
    for result in results:
        if isinstance(result, Skipped) and not result.failed:
            others.append(result)
        else:
            fruitful = True
            yield result
    yield from others if fruitful or len(others) == 1 else [Skipped("an archive without chats")]
