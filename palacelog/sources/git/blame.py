"""Asking git which commits a revision, a file or some of its lines stand for."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from palacelog.sources.git.commits import text_of
from palacelog.sources.git.run import GitError, ask_git, run_git

_BLAMED = re.compile(rb"(?m)^([0-9a-f]{40,64}) \d+ \d+")


class FileHistory(NamedTuple):
    path: str
    """In the Unicode form that git has."""
    hashes: list[str]
    """The newest first."""
    former: dict[str, float]
    """The names that it had, each with the author's date of the commit that renamed it."""


class Blame(NamedTuple):
    hashes: list[str]
    is_uncommitted: bool
    """Whether any of the lines is in no commit."""


def commit_named(top: Path, revision: str) -> str | None:
    """The full hash for a hash's start, a branch, a tag, `HEAD~2` and the like."""
    named = ask_git(top, "rev-parse", "--verify", "--quiet", revisions=[f"{revision}^{{commit}}"])
    return named.strip() if re.fullmatch(r"[0-9a-f]+\s*", named) else None


def file_history(top: Path, path: str, limit: int) -> FileHistory:
    """The commits of this branch that changed a folder, or a file under any of its names."""
    if not run_git(top, "rev-list", "--max-count=1", "--ignore-missing", "HEAD", paths=[]):
        return FileHistory(path, [], {})
    is_folder = os.path.isdir(top / path)  # noqa: PTH112 - pathlib's raises for a long name.
    follow = () if is_folder else ("--follow", "--name-status")
    options = ("-z", "--no-notes", "--format=@%H %at", f"--max-count={limit}", *follow)
    fields = iter(run_git(top, "log", *options, paths=[path]).split(b"\0"))
    hashes, instant = [], 0.0
    former: dict[str, float] = {}
    for field in map(bytes.strip, fields):
        if field.startswith(b"@"):
            hash, _, seconds = field[1:].decode().partition(" ")
            hashes.append(hash)
            instant = float(seconds or 0)
        elif field.startswith(b"C"):  # Git would go on with the file that this one was copied from.
            break
        elif field:
            name = text_of(next(fields))
            if field.startswith(b"R"):
                former.setdefault(name, instant)
                next(fields)
    return FileHistory(path, hashes, former)


def blame(top: Path, path: str, first: int, last: int) -> Blame:
    """The commits that last changed more than the white space of some lines of a working file."""
    lines = run_git(top, "blame", "--porcelain", "-w", f"-L{first},{last}", paths=[path])
    hashes = dict.fromkeys(map(os.fsdecode, _BLAMED.findall(lines)))
    committed = [hash for hash in hashes if hash.strip("0")]
    return Blame(committed, is_uncommitted=len(committed) < len(hashes))


def is_shallow(top: Path) -> bool:
    return ask_git(top, "rev-parse", "--is-shallow-repository").strip() == "true"


def is_stranded(top: Path, hash: str) -> bool:
    """Whether git has a commit that no branch or tag leads to, as after a rebase."""
    unreached = ("--max-count=1", "--stdin", "--not", "--all")
    try:
        return bool(run_git(top, "rev-list", *unreached, stdin=f"{hash}\n".encode()))
    except GitError:
        return False
