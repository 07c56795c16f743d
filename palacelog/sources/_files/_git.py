"""What a git checkout's own files say about it. Only its history needs the git program."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import SourceError
from palacelog.sources._files.read import is_file, read_if_present

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\]')
_URL = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|([^#;]*))', re.IGNORECASE)
_HISTORY_SECONDS = 20


class Checkout(NamedTuple):
    top: Path
    shared: Path  # The git folder that all worktrees of the repository have in common.


def checkout_at(folder: Path) -> Checkout | None:
    """Return the checkout whose top is exactly this folder."""
    own = folder / ".git"
    if pointer := _read(own).strip():  # A linked worktree or a submodule.
        own = folder / pointer.removeprefix("gitdir:").strip()
    if not is_file(own / "HEAD"):
        return None
    return Checkout(folder, Path(os.path.realpath(own / _read(own / "commondir").strip())))


def remote_url(checkout: Checkout) -> str | None:
    """Return the address of `origin`, else of the first remote."""
    urls: dict[str, str] = {}
    remote = None
    # configparser misreads git's indentation, quotes and repeated sections.
    for line in _read(checkout.shared / "config").split("\n"):
        if section := _SECTION.match(line):
            remote = section[2] if section[1].lower() == "remote" else None
        elif remote and (url := _URL.match(line)) and (value := (url[1] or url[2] or "").strip()):
            urls.setdefault(remote, value.replace("\\\\", "\\"))
    return urls.get("origin") or next(iter(urls.values()), None)


def first_commit(checkout: Checkout) -> str | None:
    """Return the commit that the current branch began with, if there is one and git can tell."""
    git = shutil.which("git")
    if git is None:
        return None
    # Inside a git hook, GIT_DIR and its like point to another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        result = subprocess.run(
            [git, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"],
            cwd=checkout.top,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HISTORY_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return result.stdout.decode("ascii").strip() or None


def _read(path: Path) -> str:
    try:
        return read_if_present(path)
    except SourceError:  # A damaged checkout is still a folder of files that can be mined.
        return ""
