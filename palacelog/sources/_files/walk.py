"""List the files below a folder, and account for every one that is left out."""

import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from palacelog._errors import SettingsError, SourceError
from palacelog.sources._files._git import checkout_at
from palacelog.sources._files._ignoring import Ignores
from palacelog.sources._files._names import (
    SECRETS,
    reason_to_pass_anywhere,
    reason_to_pass_in_project,
)
from palacelog.sources._files.project_file import load_project_file
from palacelog.sources._files.read import Unreadable, read_if_present
from palacelog.sources._files.repository import find_checkout, find_project_top

_IGNORED, _EXCLUDED = "ignored by .gitignore", "excluded"
_EPOCH = datetime.fromtimestamp(0, UTC)
_WINDOWS_JUNCTION = 0xA0000003


@dataclass(frozen=True, slots=True)
class Found:
    """A regular file. Whether it is text shows when it is read."""

    path: Path
    size: int
    modified: datetime


@dataclass(frozen=True, slots=True)
class Passed:
    """A file or a whole folder that is left out: on purpose, or because reading it `failed`."""

    path: Path
    reason: str
    failed: bool = False


def walk(path: Path, *, exclude: Sequence[str] = ()) -> Iterator[Found | Passed]:
    """Yield a project's files by name, depth first, with absolute paths below `path.resolve()`.

    `exclude` holds .gitignore patterns relative to `path`. The `exclude_patterns` of the project
    files above and below `path` apply without being passed. What `path` itself names is never
    ignored, unless it is a palace, version control data or something that may hold secrets.

    A folder whose .gitignore or project file cannot be used is passed as failed: without them it
    could give away what its owner meant to keep out.
    """
    root = _resolve(path)
    try:
        rules = _ProjectRules.above(root, exclude)
    except SettingsError as error:
        yield Passed(root, str(error), failed=True)
    else:
        yield from _traverse(root, rules)


def walk_all(path: Path) -> Iterator[Found | Passed]:
    """Like `walk`, but leave out only version control data, palaces, links and special files."""
    return _traverse(_resolve(path), _Rules())


class _Rules:
    """What to leave out of one folder."""

    def inside(self, folder: Path) -> "_Rules":
        return self

    def reason(self, path: Path, *, is_folder: bool, named: bool) -> str | None:
        return reason_to_pass_anywhere(path, is_folder=is_folder)


@dataclass(frozen=True)
class _ProjectRules(_Rules):
    # Kept apart, so that a negation in one cannot overrule another.
    by_git: Ignores
    by_project: Ignores
    by_caller: Ignores

    @classmethod
    def above(cls, root: Path, exclude: Sequence[str]) -> "_ProjectRules":
        """Gather the rules that reach `root` from the top of its project."""
        checkout = find_checkout(root)
        top = checkout.top if checkout else find_project_top(root) or root
        rules = cls(Ignores(), Ignores(), Ignores())
        for folder, child in pairwise([*reversed(root.parents), root]):
            if folder.is_relative_to(top):
                rules = rules.inside(folder)
                # A pattern such as `*` would otherwise empty the ignored folder that was named.
                by_git, by_project = rules.by_git.sparing(child), rules.by_project.sparing(child)
                rules = replace(rules, by_git=by_git, by_project=by_project)
        return replace(rules, by_caller=Ignores().adding(root, exclude, _EXCLUDED))

    def inside(self, folder: Path) -> "_ProjectRules":
        by_git = self.by_git
        if checkout := checkout_at(folder):  # An outer repository has no say in an inner one.
            by_git = Ignores().adding(folder, _lines(checkout.shared / "info/exclude"), _IGNORED)
        by_git = by_git.adding(folder, _lines(folder / ".gitignore"), _IGNORED)
        settings = load_project_file(folder)
        patterns = settings.exclude_patterns if settings else []
        return replace(
            self, by_git=by_git, by_project=self.by_project.adding(folder, patterns, _EXCLUDED)
        )

    def reason(self, path: Path, *, is_folder: bool, named: bool) -> str | None:
        if reason := reason_to_pass_anywhere(path, is_folder=is_folder):
            return reason
        reason = reason_to_pass_in_project(path, is_folder=is_folder)
        if named:
            return reason if reason == SECRETS else None
        return (
            reason
            or self.by_caller.reason(path, is_folder=is_folder)
            or self.by_project.reason(path, is_folder=is_folder)
            or self.by_git.reason(path, is_folder=is_folder)
        )


def _lines(path: Path) -> list[str]:
    try:
        return read_if_present(path).split("\n")
    except SourceError as error:
        raise SettingsError(f"{path}: {error}") from None


def _resolve(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links before 3.13.


def _traverse(root: Path, rules: _Rules) -> Iterator[Found | Passed]:
    pending = [(root, rules)]
    while pending:
        path, rules = pending.pop()
        try:
            status = path.lstat()
            is_folder = stat.S_ISDIR(status.st_mode)
            reason = rules.reason(path, is_folder=is_folder, named=path == root)
            if reason := reason or _reason_by_kind(status):
                yield Passed(path, reason)
            elif is_folder:
                children = sorted(path.iterdir(), key=lambda child: child.name, reverse=True)
                inner = rules.inside(path)
                pending += [(child, inner) for child in children]
            else:
                yield Found(path, status.st_size, _modified(status))
        except OSError as error:
            yield Passed(path, str(Unreadable.because(error)), failed=True)
        except SettingsError as error:
            yield Passed(path, str(error), failed=True)


def _reason_by_kind(status: os.stat_result) -> str | None:
    if stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _WINDOWS_JUNCTION:
        return "symbolic link"
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        return "not a regular file"
    return None


def _modified(status: os.stat_result) -> datetime:
    try:
        return _EPOCH + timedelta(seconds=status.st_mtime)  # Windows has no fromtimestamp(-1).
    except OverflowError:
        return _EPOCH
