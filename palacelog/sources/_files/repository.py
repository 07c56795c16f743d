"""Which project a path belongs to."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from palacelog.sources._files._git import Checkout, checkout_at, first_commit, remote_url
from palacelog.sources._files.project_file import PROJECT_FILE_NAMES
from palacelog.sources._files.read import is_file

_MANIFESTS = (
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


@dataclass(frozen=True, slots=True)
class Repository:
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


def find_project_top(path: Path) -> Path | None:
    """Return the nearest folder at or above `path` that holds a project file or a manifest."""
    for folder in _upwards(path):
        if any(is_file(folder / name) for name in _MANIFESTS):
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
    specific = [part for part in parts if part.lower() not in _GENERIC_FOLDERS] or parts
    return specific[-1] if specific else ""


def _upwards(path: Path) -> Iterator[Path]:
    """Yield a path and its parents, short of home, whose dotfiles do not make it one project."""
    path = Path(os.path.realpath(path))
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - pathlib's may raise.
    yield path
    if path != home:
        for parent in path.parents:
            if parent == home:
                return
            yield parent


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
