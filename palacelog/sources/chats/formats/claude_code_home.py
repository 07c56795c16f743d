"""What Claude Code keeps beside its transcripts: every prompt that was typed, and its own notes."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from palacelog.sources.chats.document import Document
from palacelog.sources.chats.formats.claude_code import HISTORY
from palacelog.sources.chats.formats.claude_code_turns import said_in_prompt
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    as_name,
    as_record,
    as_text,
    as_time,
)
from palacelog.text.paths import resolved, upwards

(_TRANSCRIPTS,) = HISTORY
PROMPTS = _TRANSCRIPTS._replace(globs=("history.jsonl",))
NOTES = _TRANSCRIPTS._replace(globs=("projects/*/memory/**/*.md",))

# A command for the host or the shell. A path, such as /etc/hosts, is neither.
_COMMAND = re.compile(r"!|/[\w:-]+(?:\s|\Z)|(?:exit|quit)\Z")
_PASTE = re.compile(r"\[Pasted text #(\d+)[^\[\]]*\]")
_POINTER = re.compile(r"#.*|[-*] \[.+\]\(.+\.md\).*|")


def read_prompts(document: Document) -> Iterator[Conversation]:
    """The prompts of each session. Early versions name none, and a project's day stands for one."""
    chats: dict[object, Conversation] = {}
    for record in document.records():
        text, time = as_text(record.get("display")).strip(), as_time(record.get("timestamp"))
        if not (text and time) or _COMMAND.match(text):
            continue
        session, cwd = as_name(record.get("sessionId")), as_name(record.get("project"))
        # As an abridged copy it gives way to the transcript, should that turn up after all.
        chat = chats.setdefault(
            session or (cwd, time.date()),
            Conversation(
                format="claude-code",
                messages=[],
                session=session,
                cwd=cwd,
                is_copy=True,
                is_abridged=True,
            ),
        )
        chat.messages += (
            Message(role=said.role, text=said.text, origin=said.origin, time=time, cwd=cwd)
            for said in said_in_prompt(_with_pastes(text, as_record(record.get("pastedContents"))))
        )
    yield from (chat for chat in chats.values() if chat.messages)


def _with_pastes(text: str, pastes: Record) -> str:
    """The prompt as a transcript has it. A long paste is in a cache that expires too."""
    return _PASTE.sub(
        lambda mark: as_text(as_record(pastes.get(mark[1])).get("content")) or mark[0], text
    )


def place_of_note(note: Path) -> tuple[Path, PurePosixPath]:
    """The folder of its project's transcripts, and its path in there."""
    projects = NOTES.root() / "projects"
    name, *inside = note.relative_to(projects).parts
    return projects / name, PurePosixPath(*inside)


def projects_by_name(folders: Iterable[str]) -> dict[str, str]:
    """These folders and those above them, by the lower-case names that they have in `projects/`.

    Such a name cannot be turned back into a path, since a dash stands for any punctuation.
    """
    paths = (path for folder in folders for path in upwards(resolved(folder)))
    return {re.sub(r"[^a-z0-9]", "-", path.lower()): path for path in paths}


def is_index(note: str) -> bool:
    """Whether a note only points at the others."""
    return all(_POINTER.fullmatch(line.strip()) for line in note.splitlines())
