"""The one way to run git: with no shell, and with none of the programs that a repository names."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from palacelog.errors import SourceError

# Judged: enough to walk a large history, without letting a stuck git hold up a mine.
git_timeout_seconds = ContextVar("git_timeout_seconds", default=20.0)

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "log.showSignature=false",
    # These would change what is printed.
    "color.ui=false",
    "core.quotePath=false",
    "diff.relative=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
)
_ENVIRONMENT = {
    # A partial clone fetches what it lacks, through a program that its settings can name. Versions
    # of git that do not know the first variable obey the second.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
_NO_DRIVERS = ("--no-textconv", "--no-ext-diff")
_OPTIONS = {
    "blame": ("--no-textconv",),
    "diff": _NO_DRIVERS,
    "diff-tree": _NO_DRIVERS,
    "log": _NO_DRIVERS,
    "show": _NO_DRIVERS,
}
# Any other command may read a working file, which git passes through the repository's filters.
_HISTORY_ONLY = frozenset(
    """
    cat-file config diff-tree for-each-ref log ls-tree merge-base patch-id rev-list rev-parse show
    symbolic-ref worktree
    """.split()
)


class GitError(SourceError):
    """Git is missing, took too long, or failed."""


def run_git(
    folder: Path,
    command: str,
    *options: str,
    revisions: Sequence[str] = (),
    paths: Sequence[str] | None = None,
    stdin: bytes = b"",
) -> bytes:
    """Return what a git command prints, or raise `GitError`.

    `options` are the caller's own. Whatever a user or a repository has named goes in `revisions`
    or `paths`, where it is never read as an option or a pattern. An empty `paths` tells git that
    no revision is a file's name.
    """
    if wrong := [name for name in revisions if name.startswith("-") or not name]:
        raise GitError(f"{wrong[0]!r} is not a revision")
    settings = [*_SETTINGS, *(() if command in _HISTORY_ONLY else _without_filters(folder))]
    arguments = [word for setting in settings for word in ("-c", setting)]
    arguments += [command, *_OPTIONS.get(command, ()), *options, *revisions]
    return _run(folder, [*arguments, *(() if paths is None else ("--", *paths))], stdin)


def ask_git(
    folder: Path,
    command: str,
    *options: str,
    revisions: Sequence[str] = (),
    paths: Sequence[str] | None = None,
) -> str:
    """Like `run_git`, as text, for a question that may have no answer: "" if git gives none."""
    try:
        output = run_git(folder, command, *options, revisions=revisions, paths=paths)
    except GitError:
        return ""
    return output.decode(errors="replace")


def _without_filters(folder: Path) -> Iterator[str]:
    """The settings that turn off each filter. Git has no switch for all of them."""
    keys = os.fsdecode(run_git(folder, "config", "--list", "--name-only", "-z")).split("\0")
    for name in {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}:
        if "=" in name:
            raise GitError(f"the repository's {name!r} cannot be turned off, so git was not run")
        yield from (f"{name}.{key}=" for key in ("clean", "smudge", "process", "required"))


def _run(folder: Path, arguments: Sequence[str], stdin: bytes) -> bytes:
    git = shutil.which("git")
    if git is None:
        raise GitError("git is not installed, or is not on the PATH")
    # Inside a git hook, GIT_DIR and its like point to another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    seconds = git_timeout_seconds.get()
    try:
        result = subprocess.run(
            [git, "--no-pager", *arguments],
            cwd=folder,
            env=environment | _ENVIRONMENT,
            input=stdin,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git did not answer within {seconds:g} seconds in {folder}") from None
    except (OSError, ValueError) as error:  # The second is for a NUL in an argument.
        raise GitError(f"git could not run in {folder}: {error}") from error
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().split("\n")
        cause = next((line for line in lines if line.startswith("fatal: ")), lines[0])
        cause = cause.removeprefix("fatal: ") or f"exit code {result.returncode}"
        raise GitError(f"git failed in {folder}: {cause}")
    return result.stdout
