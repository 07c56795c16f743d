"""Which project a path belongs to, by what a git checkout's own files say."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from palacelog.errors import SourceError
from palacelog.sources.files.project_file import PROJECT_FILE_NAMES
from palacelog.sources.files.read import is_file, read_if_present
from palacelog.sources.git.run import ask_git
from palacelog.text.paths import is_any_home

_SECTION = re.compile(r'\s*\[\s*([\w.-]+)(?:\s+"(.*?)")?\s*\]')
_URL_SETTING = re.compile(r'\s*url\s*=\s*(?:"(.*?)"|([^#;]*))', re.IGNORECASE)
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.*?)/?"?\s*$', re.MULTILINE)

_PROJECT_MARKERS = (
    *PROJECT_FILE_NAMES,
    *("pyproject.toml", "setup.py", "package.json", "deno.json", "Cargo.toml", "go.mod"),
    *("pom.xml", "settings.gradle", "settings.gradle.kts", "Gemfile", "composer.json"),
    *("mix.exs", "pubspec.yaml", "Package.swift", "build.sbt", "project.godot"),
)
_GENERIC_FOLDERS = {
    *("src", "source", "lib", "libs", "include", "pkg", "cmd", "internal", "bin", "scripts"),
    *("test", "tests", "__tests__", "spec", "doc", "docs", "examples", "build", "dist"),
}
_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")
_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]*://(?:.*@(?=[^/]*/))?(\[.*?\]|[^/:]*)(?::\d*)?([^?#]*)")
_SCP = re.compile(r"(?:[^/\\]*@)?([^/\\:]{2,}):(.*)")  # One letter before the colon is a drive.
_SSH_HOSTS = {
    "ssh.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
    "ssh.dev.azure.com": "dev.azure.com",
}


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
        elif (
            remote
            and (url := _URL_SETTING.match(line))
            and (value := (url[1] or url[2] or "").strip())
        ):
            urls.setdefault(remote, value.replace("\\\\", "\\"))
    return urls.get("origin") or next(iter(urls.values()), None)


def first_commit(checkout: Checkout) -> str | None:
    """Return the commit that the current branch began with, if there is one and git can tell."""
    roots = ("--max-parents=0", "--first-parent")
    return ask_git(checkout.top, "rev-list", *roots, revisions=["HEAD"], paths=[]).strip() or None


def _read(path: Path) -> str:
    try:
        return read_if_present(path)
    except SourceError:  # A damaged checkout is still a folder of files that can be mined.
        return ""


class Repository(NamedTuple):
    """A git checkout. Its clones and worktrees share `remote`, or else `first_commit`."""

    top: Path
    name: str
    owner: str | None
    remote: str | None
    first_commit: str | None


def find_repository(path: Path) -> Repository | None:
    """Return the nearest git checkout at or above a file or folder."""
    checkout = find_checkout(path)
    if checkout is None:
        return None
    url = remote_url(checkout)
    if url is None:
        return Repository(checkout.top, _main_name(checkout), None, None, first_commit(checkout))
    host, location = _split_remote(url)
    if not host and location.startswith("."):  # Two projects can both have "../origin".
        url = os.path.normpath(_main_folder(checkout) / url)
    *groups, name = location.split("/")
    owner = groups[-1].lstrip("~").lower() if host and groups else None
    name = name if name.strip(".") else _main_name(checkout)
    return Repository(checkout.top, name, owner, normalise_remote(url), None)


def find_checkout(path: Path) -> Checkout | None:
    """Like `find_repository`, without asking who the checkout is."""
    return next(filter(None, map(checkout_at, _upwards(path))), None)


def superproject_of(checkout: Checkout) -> Checkout | None:
    """Return the checkout that has this one as a submodule."""
    outer = find_checkout(checkout.top.parent)
    if outer is None:
        return None
    paths = _SUBMODULE_PATH.findall(_read(outer.top / ".gitmodules"))
    return outer if checkout.top.relative_to(outer.top).as_posix() in paths else None


def find_project_top(path: Path) -> Path | None:
    """Return the nearest folder at or above `path` that holds a project file or a manifest."""
    for folder in _upwards(path):
        if any(is_file(folder / name) for name in _PROJECT_MARKERS):
            return folder
    return None


def normalise_remote(url: str) -> str:
    """Return "host/owner/name" in lower case, the same for every spelling of one remote.

    A remote that is a local folder keeps its path.
    """
    host, location = _split_remote(url)
    return f"{host}/{location}".lower() if host else location


def project_name(path: str) -> str:
    """Name the project in a folder that need not exist here, or return "" for a root."""
    location = PureWindowsPath(_WORKTREE.sub("", path.replace("\\", "/")))  # Reads either spelling.
    parts = location.parts[1:] if location.anchor else location.parts
    homes = (n for n, above in enumerate(location.parents, 1) if is_any_home(str(above)))
    parts = parts[-next(homes, len(parts)) :]  # So that `~/scripts` is not named after its user.
    specific = [part for part in parts if part.lower() not in _GENERIC_FOLDERS] or parts
    return specific[-1] if specific else ""


def is_home(folder: Path) -> bool:
    """Whether a real path is the home folder, or lies above it."""
    home = os.path.realpath(os.path.expanduser("~"))  # noqa: PTH111 - pathlib's may raise.
    return Path(home).is_relative_to(folder)


def _upwards(path: Path) -> Iterator[Path]:
    """Yield a path and its parents, short of home, whose dotfiles do not make it one project."""
    path = Path(os.path.realpath(path))
    return takewhile(lambda folder: not is_home(folder), (path, *path.parents))


def _split_remote(url: str) -> tuple[str, str]:
    """Return the host, which is "" for a local folder, and the path without ".git"."""
    url = url.strip()
    match = _URL.match(url) or _SCP.match(url)
    host, location = (match[1].lower(), match[2]) if match else ("", url.replace("\\", "/"))
    host = _SSH_HOSTS.get(host, host)
    location = location.rstrip("/").removesuffix(".git").rstrip("/")
    if host == "dev.azure.com":
        location = location.lstrip("/").removeprefix("v3/").replace("/_git/", "/")
    return host, location.lstrip("/") if host else location


def _main_folder(checkout: Checkout) -> Path:
    """Return the main worktree, or the git folder itself where that stands alone."""
    return checkout.shared.parent if checkout.shared.name in (".git", ".bare") else checkout.shared


def _main_name(checkout: Checkout) -> str:
    return _main_folder(checkout).name.removesuffix(".git")
