"""Reading commits: their messages, authors, dates and paths, and never their diffs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import SourceError
from palacelog.results import Progress, unreported
from palacelog.sources.git.run import GitError, ask_git, run_git
from palacelog.text.decoding import decode

# Neither a message nor a path can hold a NUL. Each change begins with its status in capitals, so a
# field that begins with this mark where a status is due begins the next commit.
_MARK = b"@"
_FIELDS = ("%H", "%P", "%aN", "%aI", "%cI", "%B")
_FORMAT = f"--format={_MARK.decode()}{'%x00'.join(_FIELDS)}"
# Judged: few enough to be read well within git's time limit.
_COMMITS_PER_RUN = 500
_EPOCH = datetime.fromtimestamp(0, UTC)


class Commit(NamedTuple):
    hash: str
    parents: tuple[str, ...]
    author: str
    authored: datetime
    committed: datetime
    message: str
    paths: tuple[str, ...]
    """What it changed, under the new names. A merge has none of its own."""
    renames: tuple[tuple[str, str], ...]

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()


def read_commits(
    folder: Path, hashes: Sequence[str], progress: Progress = unreported
) -> list[Commit]:
    """The commits with these full hashes, in that order."""
    commits: list[Commit] = []
    for start in range(0, len(hashes), _COMMITS_PER_RUN):
        names = "".join(f"{hash}\n" for hash in hashes[start : start + _COMMITS_PER_RUN])
        commits += _parsed(_log(folder, names.encode()))
        progress("Reading", len(commits), len(hashes))
    return commits


def _is_partial_clone(folder: Path) -> bool:
    return bool(ask_git(folder, "config", "--get-regexp", r"\.(promisor|partialclone)$"))


def _log(folder: Path, names: bytes) -> bytes:
    log = ("log", "--no-walk=unsorted", "--stdin", "-z", "--no-notes", _FORMAT)
    # Finding a file that was renamed and changed needs its contents, which can take too long and
    # which a partial clone may lack. Such a clone may even lack the folders.
    with suppress(GitError):
        return run_git(folder, *log, "--name-status", "-M", stdin=names)
    try:
        return run_git(folder, *log, "--name-status", "-M100%", stdin=names)
    except GitError:
        if not _is_partial_clone(folder):
            raise
    return run_git(folder, *log, stdin=names)


def _parsed(output: bytes) -> Iterator[Commit]:
    fields, at = output.split(b"\0"), 0
    while fields[at].startswith(_MARK):
        hash, parents, author, authored, committed, message = fields[at : at + len(_FIELDS)]
        at += len(_FIELDS)
        paths, renames = [], []
        while (status := fields[at].strip()) and not status.startswith(_MARK):
            width = 2 if status.startswith(b"R") else 1
            names = [text_of(name) for name in fields[at + 1 : at + 1 + width]]
            at += 1 + width
            paths.append(names[-1])
            if width == 2:
                renames.append((names[0], names[1]))
        yield Commit(
            hash=hash.removeprefix(_MARK).decode(),
            parents=tuple(parents.decode().split()),
            author=text_of(author),
            authored=_time(authored) or _time(committed) or _EPOCH,
            committed=_time(committed) or _time(authored) or _EPOCH,
            message=text_of(message).strip("\n"),
            paths=tuple(paths),
            renames=tuple(renames),
        )


def text_of(data: bytes) -> str:
    """Git converts what names its encoding. Anything else that is not UTF-8 has to be guessed."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        with suppress(SourceError):
            return decode(data)
    return data.decode(errors="replace")


def _time(field: bytes) -> datetime | None:
    """None for a date that no calendar has, as converted histories sometimes do."""
    try:
        return datetime.fromisoformat(field.decode())
    except ValueError:
        return None
