"""One bounded look through a folder, for its projects' folders and its people."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from palacelog._errors import SourceError
from palacelog.sources._chats.model import Conversation, Skipped
from palacelog.sources._chats.reading import export_folder, read_chats
from palacelog.sources._chats.roles import ROLES
from palacelog.sources._detecting.prose_names import ProseNames, could_be_a_person
from palacelog.sources._files.read import read_text
from palacelog.sources._files.walk import Found, walk

_MOST_ENTRIES = 50_000
_MOST_CHARACTERS = 6_000_000  # Of prose, and again of code.
_MOST_CHAT_BYTES = 100 * 1024**2
_MOST_CHATS_A_FILE = 200

_PROSE = {".md", ".markdown", ".txt", ".rst", ".org", ".adoc"}
_CHATS = {".json", ".jsonl", ".zip", ".zst"}
_CODE = {".py", ".js", ".jsx", ".ts", ".tsx", ".java", ".kt", ".cs", ".rb", ".go", ".rs", ".swift"}
# Whoever is named in these is a stranger, or made up.
_OF_STRANGERS = re.compile(
    r"(?:licen[cs]e|copying|notice|change|history|news|authors|contributors|credits)"
    r"|(?:tests?|fixtures?|testdata|examples?|samples?|vendor|third.party)$",
    re.IGNORECASE,
)
_BOT = re.compile(
    r"\bbot\b|^\S*(?:slack|dependa|chat|git)bot$|\bactions?\b|\bci\b|^(?:root|unknown|admin)$",
    re.IGNORECASE,
)
_GROUP = re.compile(r"\b(?:team|maintainers|developers|contributors|authors)$", re.IGNORECASE)
_ACCOUNT_ID = re.compile(r"[A-Z0-9]*\d[A-Z0-9]*|.*@.*")


@dataclass
class Findings:
    folders: dict[Path, None] = field(default_factory=dict)
    """Every folder that holds a file, in the order of mining."""
    chat_places: dict[tuple[str | None, str | None], None] = field(default_factory=dict)
    """The working folder and the git remote of each coding session."""
    speakers: Counter[str] = field(default_factory=Counter)
    prose: ProseNames = field(default_factory=ProseNames)
    problems: list[str] = field(default_factory=list)


def scan(root: Path) -> Findings:
    findings = Findings()
    left = {"prose": _MOST_CHARACTERS, "code": _MOST_CHARACTERS, "chats": _MOST_CHAT_BYTES}

    def hear(results: list[Conversation | Skipped]) -> bool:
        chats = [chat for chat in results if isinstance(chat, Conversation)]
        for chat in chats:
            if chat.cwd or chat.remote:
                findings.chat_places[chat.cwd, chat.remote] = None
            for message in chat.messages:
                if message.role == "user" and message.speaker:
                    findings.speakers[message.speaker] += 1
                if message.role == "user" and left["prose"] > 0:
                    left["prose"] -= len(message.text)
                    findings.prose.read_prose(message.text)
        return bool(chats)

    for found in islice(walk(root), _MOST_ENTRIES):
        if not isinstance(found, Found):
            if found.failed:
                findings.problems.append(f"{found.path}: {found.reason}")
            continue
        path, suffix = found.path, found.path.suffix.lower()
        if path.parent not in findings.folders:
            findings.folders[path.parent] = None
            hear(list(islice(export_folder(path.parent) or (), _MOST_CHATS_A_FILE)))
        if any(map(_OF_STRANGERS.match, path.relative_to(root).parts)):
            continue
        if suffix in _CHATS | _PROSE and left["chats"] > 0:
            left["chats"] -= min(found.size, _MOST_CHAT_BYTES // 4)
            if hear(list(islice(read_chats(path), _MOST_CHATS_A_FILE))):
                continue
        kind = "prose" if suffix in _PROSE else "code" if suffix in _CODE else None
        if kind and left[kind] > 0:
            left[kind] -= found.size
            (findings.prose.read_prose if kind == "prose" else findings.prose.read_code)(
                _text(path)
            )
    return findings


def is_person(name: str) -> bool:
    """Whether an author or a speaker is a person, and not a bot, a group, a role or an id."""
    if (
        _BOT.search(name)
        or _GROUP.search(name)
        or _ACCOUNT_ID.fullmatch(name)
        or name.lower() in ROLES
    ):
        return False
    # "Claude Monet" is a person, and "Claude Opus 4" and "Cursor Agent" are not.
    return any(word[0].isalpha() and could_be_a_person(word) for word in name.split())


def _text(path: Path) -> str:
    try:
        return read_text(path)
    except SourceError:  # Empty, generated or binary: nobody is named in it.
        return ""
