"""List the files below a folder as git would, and account for every one that is left out."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from palacelog.errors import SettingsError, SourceError
from palacelog.sources.files.project_file import PROJECT_FILE_NAMES, load_project_file
from palacelog.sources.files.read import Unreadable, read_if_present
from palacelog.sources.files.repository import checkout_at, find_checkout, find_project_top

SECRETS = "may hold secrets"
_VERSION_CONTROL = {".git", ".hg", ".svn", ".bzr", ".jj", "_darcs"}

_TEMPLATE = re.compile(r"(?i)(?:^|[._-])(?:example|sample|template|dist)(?:\.env)?$")
# A folder that holds one of these is what the value says, whatever its name.
_MARKERS = {
    "pyvenv.cfg": "virtual environment",
    "conda-meta": "virtual environment",
    "CACHEDIR.TAG": "cache",
}

# pathspec judges a path without its parents, so its patterns also match everything below a match.
# A walk has judged the parents already: `!docs` must not bring back `docs/a.log`. A pattern is
# therefore compiled with this last component, which pins it to the end of the path.
_END = "/\0"

_IGNORED, _EXCLUDED = "ignored by .gitignore", "excluded"
_EPOCH = datetime.fromtimestamp(0, UTC)
_WINDOWS_JUNCTION = 0xA0000003


def _matchers(globs_by_reason: dict[str, str]) -> dict[str, re.Pattern[str]]:
    return {
        reason: re.compile("|".join(map(fnmatch.translate, globs.split())), re.IGNORECASE)
        for reason, globs in globs_by_reason.items()
    }


_FOLDERS = _matchers(
    {
        "dependencies": "node_modules bower_components site-packages __pypackages__ .yarn"
        " .pnpm-store .terraform .eggs",
        "virtual environment": ".venv .tox .nox .direnv",
        "cache": "__pycache__ .cache .*_cache .*-cache .hypothesis .ipynb_checkpoints .gradle"
        " .turbo .dart_tool .godot",
        "generated": "*.egg-info .next .nuxt .svelte-kit",
        "deleted": ".trash .trash-[0-9]* .trashes",
        "an editor's settings": ".obsidian",
        SECRETS: ".ssh .gnupg .aws .kube",
    }
)
_FILES = _matchers(
    {
        "lock file": "*.lock *.lockb *.lockfile *.lock.json *.lock.hcl package-lock.json"
        " pnpm-lock.yaml npm-shrinkwrap.json go.sum go.work.sum package.resolved pylock.toml"
        " pylock.*.toml conda-lock.yml ~$*.docx",
        "generated": "*.min.js *.min.mjs *.min.css *.bundle.js *.chunk.js *.js.map *.mjs.map"
        " *.cjs.map *.css.map *.ts.map *.tsbuildinfo .pnp.cjs *_pb2.py *_pb2_grpc.py *.pb.go",
        SECRETS: ".env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx"
        " *.ppk *.jks *.keystore *.kdbx id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc"
        " .pypirc .pgpass .htpasswd .git-credentials credentials.json .credentials.json"
        " client_secret*.json secrets.json secrets.toml secrets.yaml secrets.yml *.tfvars"
        " *.tfstate *.tfstate.backup",
        "project settings": " ".join(PROJECT_FILE_NAMES),
    }
)


def reason_to_pass_anywhere(path: Path, *, is_folder: bool) -> str | None:
    """Return why no kind of mining looks at a path, or None."""
    if path.name in _VERSION_CONTROL:  # In a worktree or a submodule, .git is a file.
        return "version control"
    return "a palace" if is_folder and os.path.lexists(path / "ledger.db") else None


def reason_to_pass_in_project(path: Path, *, is_folder: bool) -> str | None:
    """Return why a path is no part of a project's own writing, or None."""
    for reason, names in (_FOLDERS if is_folder else _FILES).items():
        if names.match(path.name) and not (reason == SECRETS and _TEMPLATE.search(path.name)):
            return reason
    if is_folder:
        for marker, reason in _MARKERS.items():
            if os.path.lexists(path / marker):
                return reason
    return None


class _Rule(NamedTuple):
    base: str  # The folder that the pattern is relative to, with a final slash.
    regex: re.Pattern[str]
    folders_only: bool
    reason: str | None  # None for a negation.

    def matches(self, path: str) -> bool:
        return self.regex.match(path[len(self.base) :] + _END) is not None


@dataclass(frozen=True)
class Ignores:
    """Patterns from several folders. The last one that matches decides."""

    rules: tuple[_Rule, ...] = ()

    def adding(self, folder: Path, patterns: Iterable[str], reason: str) -> "Ignores":
        base = folder.as_posix().rstrip("/") + "/"
        added = (_compile(base, pattern, reason) for pattern in patterns)
        return Ignores((*self.rules, *filter(None, added)))

    def reason(self, path: Path, *, is_folder: bool) -> str | None:
        """Return why a path below all the patterns' folders is ignored, or None if it is not."""
        subject = path.as_posix()
        for rule in reversed(self.rules):
            if (is_folder or not rule.folders_only) and rule.matches(subject):
                return rule.reason
        return None

    def sparing(self, folder: Path) -> "Ignores":
        """If the folder is ignored, drop the patterns that ignore just any name inside it."""
        if not self.reason(folder, is_folder=True):
            return self
        anything = folder.as_posix() + "/\1"
        return Ignores(tuple(rule for rule in self.rules if not rule.matches(anything)))


def _compile(base: str, line: str, reason: str) -> _Rule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    pattern = line.removeprefix("!").removesuffix("/")
    if not pattern or line.startswith("#"):
        return None
    if pattern.endswith("/**"):  # Everything inside the folder, but not the folder.
        pattern += "/*"
    anchor = "**/" if "/" not in pattern else "" if pattern.startswith("/") else "/"
    try:
        regex = GitIgnoreSpecPattern(anchor + pattern + _END).regex
    except (ValueError, re.error):  # For git, a malformed pattern matches nothing.
        return None
    if regex is None:
        return None
    return _Rule(base, regex, line.endswith("/"), None if line.startswith("!") else reason)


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
