"""A repository's branches, and which commits they reach."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from palacelog.errors import SourceError
from palacelog.sources.files.read import is_file, read_if_present
from palacelog.sources.files.repository import Checkout, find_checkout
from palacelog.sources.git.commits import text_of
from palacelog.sources.git.run import ask_git, run_git

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_ORIGIN = "refs/remotes/origin/"
_SWITCH = re.compile(r"checkout: moving from (\S+) to \S+")
_FULL_LENGTH = 40
_HASH = re.compile(r"[0-9a-f]{40,64}")
# Judged: some weeks of work, which is about as long as git keeps a deleted branch's commits.
_REFLOG_ENTRIES = 2000


def repository_at(path: Path) -> Checkout:
    """The checkout around a path, or the bare repository that it is, whose `top` is `shared`."""
    if path.name != ".git" and is_file(path / "HEAD") and (path / "objects").is_dir():
        return Checkout(path, path)
    if checkout := find_checkout(path):
        return checkout
    raise SourceError(f"{path} is not in a git repository")


def refs_signature(checkout: Checkout) -> list[tuple[str, int]]:
    """Changes whenever a ref does, and runs no git. Git moves each new value into its folder."""
    shared = checkout.shared
    paths = [shared / "packed-refs", shared / "HEAD", *shared.glob("worktrees/*/HEAD")]
    paths += (Path(top) for name in ("refs", "reftable") for top, _, _ in os.walk(shared / name))
    return [(str(path), path.stat().st_mtime_ns) for path in sorted(paths) if path.exists()]


class Refs:
    """The refs as they stood when it was made."""

    def __init__(self, checkout: Checkout, is_excluded: Callable[[str], bool]) -> None:
        """What is checked out in a worktree that `is_excluded` counts as `left_out`."""
        self.folder = checkout.top
        self.shallow = set(read_if_present(checkout.shared / "shallow").split())
        """The commits at which a shallow clone's history is cut off."""
        self.local: dict[str, str] = {}
        """Each branch's tip, the one with the latest commit first."""
        self.remote: dict[str, str] = {}
        """Likewise, without the remote's name. Of two remotes, `origin` counts."""
        self.detached: set[str] = set()
        self.left_out: set[str] = set()
        named = self._read_branches()
        self._read_worktrees(is_excluded)
        only = list(self.local) if len(self.local) == 1 and not self.remote else []
        names = (*named, *_USUAL_DEFAULTS, *only)
        self.default = next((n for n in names if n in self.local or n in self.remote), None)
        self.left_out.discard(self.default or "")
        self.trunk = [
            tips[self.default] for tips in (self.local, self.remote) if self.default in tips
        ]
        """The tips of the default branch, here and at the remote."""

    def _read_branches(self) -> list[str]:
        """Returns the branches that remotes name as their default."""
        options = ("--sort=-committerdate", "--format=%(objectname) %(refname) %(symref)")
        listing = run_git(self.folder, "for-each-ref", *options, "refs/heads", "refs/remotes")
        rows = [text_of(line).split(" ") for line in listing.splitlines()]
        named = []
        for tip, ref, target in sorted(rows, key=lambda row: not row[1].startswith(_ORIGIN)):
            if ref.startswith("refs/heads/"):
                self.local[ref.removeprefix("refs/heads/")] = tip
            elif target:
                named.append(target.split("/", 3)[-1])
            else:
                self.remote.setdefault(ref.split("/", 3)[-1], tip)
        return named

    def _read_worktrees(self, is_excluded: Callable[[str], bool]) -> None:
        listing = run_git(self.folder, "worktree", "list", "--porcelain")
        for entry in listing.split(b"\n\n"):
            fields = dict(line.partition(b" ")[::2] for line in entry.splitlines())
            if b"worktree" in fields and is_excluded(os.fsdecode(fields[b"worktree"])):
                self.left_out.add(text_of(fields.get(b"branch", b"")).removeprefix("refs/heads/"))
            elif b"detached" in fields and fields.get(b"HEAD", b"").strip(b"0"):
                self.detached.add(fields[b"HEAD"].decode())

    def newest(self, limit: int) -> list[str]:
        """The commits of the local branches and of what is checked out, the newest first."""
        tips = [tip for name, tip in self.local.items() if name not in self.left_out]
        return self.reached([*tips, *self.detached], f"--max-count={limit}")

    def reached(self, tips: Iterable[str], *options: str, but: Iterable[str] = ()) -> list[str]:
        """The commits that `tips` reach and `but` do not, the newest first."""
        if not (names := list(tips)):
            return []
        stdin = "".join([*(f"{tip}\n" for tip in names), *(f"^{tip}\n" for tip in but)]).encode()
        return run_git(self.folder, "rev-list", *options, "--stdin", stdin=stdin).decode().split()

    def present(self, hashes: Collection[str]) -> dict[str, str]:
        """The full hash of each of these, or of its beginning, that is a commit here."""
        names = [name for name in hashes if re.fullmatch(r"[0-9a-f]{7,64}", name)]
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any")
        found = set(self.reached(names, *options))
        begun = {
            name: hash
            for name in names
            if len(name) < _FULL_LENGTH
            for hash in found
            if hash.startswith(name)
        }
        return begun | {name: name for name in names if name in found}

    def unreached(self, hashes: Collection[str], *, by_remotes: bool = False) -> set[str]:
        """Those of these present commits that no local branch, tag or worktree reaches."""
        others = ("--not", "--branches", "--tags", *(["--remotes"] if by_remotes else []), "--not")
        return set(self.reached(hashes, *others, but=self.detached)).intersection(hashes)

    def was_committed_on(self, branch: str) -> bool:
        """Whether its reflog shows a commit. A new branch and a merged one look alike otherwise."""
        ref = [f"refs/heads/{branch}"]
        log = ask_git(self.folder, "log", "-g", "--format=%gs", revisions=ref, paths=[])
        return any(line.startswith("commit") for line in log.split("\n"))

    def left_behind(self) -> dict[str, tuple[str, bool]]:
        """From the reflog: each branch's tip when it was last left, and if it got a commit."""
        options = ("-g", f"--max-count={_REFLOG_ENTRIES}", "--format=%H %gs")
        log = ask_git(self.folder, "log", *options, revisions=["HEAD"], paths=[])
        found: dict[str, tuple[str, bool]] = {}
        tip, has_commits = "", False
        for hash, _, action in (line.partition(" ") for line in log.split("\n")[::-1] if line):
            if switch := _SWITCH.fullmatch(action):
                if tip and not _HASH.fullmatch(name := switch[1]):
                    found[name] = tip, has_commits or found.pop(name, ("", False))[1]
                has_commits = False
            tip, has_commits = hash, has_commits or action.startswith("commit")
        return dict(reversed(found.items()))
