"""Whether work has reached the default branch: by a merge, a rebase or a squash."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from palacelog.sources.git.commits import Commit, read_commits
from palacelog.sources.git.refs import Refs
from palacelog.sources.git.run import ask_git

# Judgements. How far back the default branch is searched for a branch's work, which bounds the time
# that it takes, and with how many of its commits a branch's diff is compared.
_TRUNK_COMMITS = 2000
_DIFFS_COMPARED = 8
# A review or a conflict changes a few of a branch's lines on its way in.
_SHARED_LINES = 0.8
# A shorter subject, such as "Fix tests", is often used again for other work.
_TELLING_WORDS = 4

_MERGE = re.compile(
    r"Merge (?:branch '([^']+)'(?! of )|remote-tracking branch '[^/']+/([^']+)'"
    r"|pull request #\d+ from [^/\s]+/(\S+))|Merged in (\S+)"
)
_DECORATION = re.compile(r"^\s*[*-]?\s*|\s*\([#!]\d+\)\s*$")


class Arrival(NamedTuple):
    """What the default branch has of some work."""

    is_merged: bool | None
    """None if there is too much history to tell."""
    squash: str | None = None
    """The one commit that has all of it."""


class Trunk:
    """The default branch, here and at the remote."""

    def __init__(self, refs: Refs) -> None:
        self._refs = refs
        self._commits: dict[str, Commit] = {}
        self._lines: dict[tuple[str, ...], set[str]] = {}

    def lacks(self, tip: str) -> list[str]:
        """The commits of a branch that it does not have, the newest first."""
        return self._refs.reached([tip], f"--max-count={_TRUNK_COMMITS}", but=self._refs.trunk)

    def took_in(self, hash: str) -> bool:
        """Whether a commit that it has came in by a merge, and is not one of its own line."""
        options = ("--first-parent", "--parents")
        since = ask_git(
            self._refs.folder,
            "rev-list",
            *options,
            revisions=[*self._refs.trunk, f"^{hash}"],
            paths=[],
        )
        first_parents = (line.split()[1:2] for line in since.split("\n"))
        return hash not in self._refs.trunk and bool(since) and [hash] not in first_parents

    @cached_property
    def merged_names(self) -> list[str]:
        """The branches that the subjects of its merge commits name, the latest first."""
        options = ("--merges", f"--max-count={_TRUNK_COMMITS}", "--format=%s")
        log = ask_git(self._refs.folder, "log", *options, revisions=self._refs.trunk, paths=[])
        found = filter(None, map(_MERGE.match, log.split("\n")))
        return list(dict.fromkeys("".join(filter(None, merge.groups())) for merge in found))

    def has_subjects(self, subjects: Iterable[str]) -> bool:
        """Whether all are lines of its messages. That is all there is to go by without commits."""
        lines = {line for commit in self._since([]) for line in _lines_of(commit.message)}
        wanted = set(map(_plain, subjects))
        return wanted <= lines and any(map(_is_telling, wanted))

    def arrival(self, work: Sequence[Commit], *, is_present: bool = True) -> Arrival:
        """Look for commits that it does not have, the newest first, under other hashes.

        They have arrived if each has a copy with its subject, as after a rebase; if one commit
        lists all their subjects or names their tip, as a squash usually does; or if one commit
        makes nearly all the changes that they make together. `is_present` is false once git has
        thrown them away, which leaves only their messages and paths.
        """
        tip, own = work[0].hash, [commit for commit in work if len(commit.parents) < 2]
        later = self._since([tip] if is_present else [])
        paths = {path for commit in own for path in commit.paths}
        related = [commit for commit in later if not paths or paths.intersection(commit.paths)]
        if own and all(any(_is_copy(new, old) for new in related) for old in own):
            return Arrival(True, _only_copy(own, related))
        finished = max(commit.authored for commit in own or work)
        subjects = {_plain(commit.subject) for commit in own}
        candidates = [commit for commit in reversed(related) if commit.committed >= finished]
        for commit in candidates:
            is_listed = subjects <= _lines_of(commit.message)
            is_told = len(subjects) > 1 or any(map(_is_telling, subjects))
            if f"commit {tip}" in commit.message or (is_listed and is_told):
                return Arrival(True, commit.hash)
        candidates.sort(key=lambda commit: len(paths.symmetric_difference(commit.paths)))
        for commit in candidates[:_DIFFS_COMPARED] if is_present else ():
            changed = self._changes_of_branch(tip)
            shared = changed & self._changes("--root", commit.hash)
            if changed and len(shared) >= _SHARED_LINES * len(changed):
                return Arrival(True, commit.hash)
        is_beyond = len(later) == _TRUNK_COMMITS and later[-1].committed > finished
        return Arrival(None if is_beyond else False)

    def commits(self, hashes: Sequence[str]) -> list[Commit]:
        unread = [hash for hash in hashes if hash not in self._commits]
        self._commits |= {commit.hash: commit for commit in read_commits(self._refs.folder, unread)}
        return [self._commits[hash] for hash in hashes]

    def _since(self, tips: Sequence[str]) -> list[Commit]:
        refs = self._refs
        return self.commits(refs.reached(refs.trunk, f"--max-count={_TRUNK_COMMITS}", but=tips))

    def _changes_of_branch(self, tip: str) -> set[str]:
        if (tip,) not in self._lines:
            tips = [tip, *self._refs.trunk]
            base = ask_git(self._refs.folder, "merge-base", revisions=tips).strip()
            self._lines[tip,] = self._changes(base, tip) if base else set()
        return self._lines[tip,]

    def _changes(self, *ends: str) -> set[str]:
        """The lines that a diff adds and removes. They are compared, and never stored."""
        if ends not in self._lines:
            diff = ask_git(self._refs.folder, "diff-tree", "-p", "-U0", "--full-index", *ends)
            lines = diff.split("\n")
            changed = {
                line[0] + line[1:].strip()
                for line in lines
                if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))
            }
            # A binary file has no lines, only the hashes of its contents.
            self._lines[ends] = changed or {line for line in lines if line.startswith("index ")}
        return self._lines[ends]


def _is_copy(new: Commit, old: Commit) -> bool:
    is_dated_alike = new.authored == old.authored
    is_later = new.committed >= old.authored and _is_telling(_plain(old.subject))
    return (is_dated_alike or is_later) and _plain(new.subject) == _plain(old.subject)


def _only_copy(own: Sequence[Commit], related: Sequence[Commit]) -> str | None:
    """A branch of one commit is squashed under that commit's subject."""
    copies = (new.hash for new in related if len(own) == 1 and _is_copy(new, own[0]))
    return next(copies, None)


def _plain(line: str) -> str:
    """Without the bullet or the pull request's number that a squash adds."""
    return _DECORATION.sub("", line.strip())


def _lines_of(message: str) -> set[str]:
    return set(map(_plain, message.split("\n")))


def _is_telling(subject: str) -> bool:
    return len(subject.split()) >= _TELLING_WORDS
