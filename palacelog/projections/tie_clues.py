"""What may tie a commit to a turn: the keys that each of them has, and how far each key reaches.

A turn leaves *clues*, and a commit has *marks*. They meet when they have one key and are near
enough in time. Only what has met is ever compared, so no event costs a scan of the palace.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from palacelog.ledger.events import ToolUsed
from palacelog.text.commit_messages import (
    first_lines,
    makes_commit,
    makes_pull_request,
    proposed_subjects,
)
from palacelog.text.paths import is_absolute, words_of

MINUTE, HOUR, DAY = 60, 3600, 86_400

HASH, SUBJECT, FILE, MOMENT = "hash", "subject", "file", "moment"
SUCCESSOR = "successor"  # Meets no clue. It leads from a squash to its parts.
REACH = {
    HASH: (30 * DAY, 30 * DAY),
    SUBJECT: (30 * DAY, 7 * DAY),
    FILE: (7 * DAY, 2),
    MOMENT: (15 * MINUTE, 2),
}
"""For each family of keys, the seconds by which a clue may precede and follow an author's date.

Judgements: a branch is squashed within a month, an amend or a rebase keeps the date for a week,
and edits wait no longer for a commit or a review. Git's dates are whole seconds.
"""

_SHORT_HASH = 7
_MAX_SUBJECT = 200
_MAX_LISTED = 250  # As many commits as GitHub shows of a pull request.
_PULL_REQUEST_NUMBER = re.compile(r"\s*\([#!]\d+\)\s*$")
_BULLET = re.compile(r"(?m)^[ \t]*[*-][ \t]+(.+)$")
_TRAILER = re.compile(r"(?i)[a-z]+(?:-[a-z]+)+: |\W*generated with ")
_STAGES = re.compile(r"\bgit\s+(?:-C\s+\S+\s+)?add\b([^;&|\n]*)")
# Commands that change the files that they name, or files that they do not name.
_WRITES = re.compile(
    r"\b(?:sed|perl)\s+(?:-\w+\s+)*-\w*i|(?:^|[\s;&|(])(?:mv|rm|cp|tee|touch|patch)\s"
    r"|(?<![\d&=>-])>>?\s*(?!/dev/|/tmp/)[\w./\"']+\.\w|\s(?:-w|--write|--fix)\b|\.write(?:_text)?\("
    r"|\b(?:npm|pnpm|yarn|bun|pip|uv|poetry|cargo|go|bundle|composer)\s+"
    r"(?:add|get|install|remove|update|upgrade|version|mod|fmt|generate)\b"
)
_FILE_NAME = re.compile(r"(?:[A-Za-z]:)?[\w@+./\\-]*\w\.[A-Za-z]\w*|[\w./-]*\.[a-z]+|[\w./-]*file")


class Clue(NamedTuple):
    family: str
    key: str
    kind: str
    """What the turn did. By family: printed; committed, titled or proposed; edited or staged;
    called or wrote."""
    detail: str = ""
    """The hash as it was printed, or the whole path."""


class Mark(NamedTuple):
    family: str
    key: str
    kind: str
    """Where the commit has it: "own", "numbered" as in `Subject (#12)`, or "listed" in the body."""
    detail: str = ""


def clues_of_call(tool: ToolUsed, folder: str | None) -> Iterator[Clue]:
    command = tool.command
    titles = bool(tool.message) and makes_pull_request(tool.name, command)
    commits = tool.action in ("command", "other") and makes_commit(tool.name, command)
    # A long command is stored without its middle, which may have been the `git commit`.
    commits = commits or bool(tool.message and (tool.commits or not titles))
    for printed in tool.commits:
        # A rebase and a cherry-pick print hashes too, of commits that anybody may have written.
        yield Clue(HASH, printed[:_SHORT_HASH], "printed" if commits else "replayed", printed)
    for line in first_lines(tool.message)[: None if commits else 1]:
        if key := subject_key(line):
            yield Clue(SUBJECT, key, "committed" if commits else "titled")
    if commits:
        subject = subject_key(tool.message.strip().partition("\n")[0])
        yield Clue(MOMENT, "", "called", subject)
    if tool.failed:
        return
    if tool.action == "edit":
        yield from (_of_file(path, folder, "edited") for path in tool.paths)
    elif tool.action == "command":
        for staged in _STAGES.findall(command):
            yield from (_of_file(path, folder, "staged") for path in _named(staged))
        if not tool.message and _WRITES.search(command):
            yield Clue(MOMENT, "", "wrote")
            yield from (_of_file(path, folder, "edited") for path in _named(command))


def clues_of_reply(reply: str) -> Iterator[Clue]:
    keys = (subject_key(line) for line in proposed_subjects(reply))
    return (Clue(SUBJECT, key, "proposed") for key in keys if " " in key)


def marks_of(hash: str, message: str, files: Sequence[str]) -> list[Mark]:
    subject, _, body = message.strip().partition("\n")
    bare = _PULL_REQUEST_NUMBER.sub("", subject)
    own = subject_key(bare)
    marks = [Mark(HASH, hash[:_SHORT_HASH], "own", hash), Mark(MOMENT, "", "own", own)]
    subjects = dict.fromkeys(_listed(body), "listed")
    subjects |= {own: "numbered", subject_key(subject): "own"}
    marks += [Mark(SUBJECT, key, kind) for key, kind in subjects.items() if key]
    return marks + [Mark(FILE, posixpath.basename(path), "own", path) for path in files]


def successor_mark(hash: str) -> Mark:
    return Mark(SUCCESSOR, hash[:_SHORT_HASH], "own", hash)


def subject_key(line: str) -> str:
    return "" if len(line) > _MAX_SUBJECT or _TRAILER.match(line) else bare_words(line)


def bare_words(text: str) -> str:
    """Only words are compared: a shell, a commit hook or a person may change what is between."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _listed(body: str) -> list[str]:
    """The lines of a body that may be the subjects of commits that were squashed."""
    keys = (subject_key(line) for line in (*_BULLET.findall(body), *first_lines(body)))
    return [key for key in dict.fromkeys(keys) if " " in key][:_MAX_LISTED]


def _named(command: str) -> list[str]:
    return [word for word in words_of(command) if _FILE_NAME.fullmatch(word)]


def _of_file(path: str, folder: str | None, kind: str) -> Clue:
    path = path.replace("\\", "/")
    if folder and not is_absolute(path):
        path = posixpath.join(folder.replace("\\", "/"), path)
    path = posixpath.normpath(path)
    return Clue(FILE, posixpath.basename(path), kind, path)
