"""Reads coding histories: transcripts in NAME.tar.xz, and the main branch in NAME.commits.json."""

import json
import lzma
import os
import subprocess
import tarfile
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from _failure import BenchmarkError

_COMMITS = ".commits.json"


class Commit(NamedTuple):
    hash: str
    """In the authors' repository. That of `build_repository` differs, as after a rebase."""
    time: datetime
    message: str
    files: tuple[str, ...]
    sessions: frozenset[str]
    """The label, which the product is never shown."""


def names(data: Path) -> list[str]:
    found = sorted(path.name.removesuffix(_COMMITS) for path in data.glob(f"*{_COMMITS}"))
    if not found:
        raise BenchmarkError(f"{data} holds no NAME{_COMMITS}")
    return found


def unpack(data: Path, name: str, into: Path) -> Path:
    """Unpack a history's transcripts, and return their folder."""
    archive, folder = data / f"{name}.tar.xz", into / name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    except (OSError, tarfile.TarError, lzma.LZMAError) as error:
        raise BenchmarkError(f"{archive} cannot be unpacked: {error}") from error
    return folder


def commits(data: Path, name: str) -> list[Commit]:
    path = data / f"{name}{_COMMITS}"
    try:
        return [
            Commit(
                entry["hash"],
                datetime.fromisoformat(entry["time"]),
                entry["message"],
                tuple(entry["files"]),
                frozenset(entry["sessions"]),
            )
            for entry in json.loads(path.read_bytes())
        ]
    except OSError as error:
        raise BenchmarkError(f"{path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(f"{path} is not a list of commits: {error}") from error


def build_repository(history: list[Commit], folder: Path) -> dict[str, Commit]:
    """Make a repository with these messages, dates and paths. Returns them by their new hashes.

    The data names no authors or parents, so the history is one person's and one line. Each
    commit adds a line to each of its files.
    """
    folder.mkdir(parents=True)
    _git(folder, "init", "--quiet", "--initial-branch=main")
    stream: list[bytes] = []
    contents: dict[str, str] = {}
    for number, commit in enumerate(history, 1):
        who = f"Developer <developer@example.com> {commit.time.timestamp():.0f} {commit.time:%z}"
        stream += [f"commit refs/heads/main\nauthor {who}\ncommitter {who}\n".encode()]
        stream += [_data(commit.message)]
        for path in commit.files:
            contents[path] = f"{contents.get(path, '')}change {number} to {path}\n"
            stream += [f"M 100644 inline {_quoted(path)}\n".encode(), _data(contents[path])]
    _git(folder, "fast-import", "--quiet", given=b"".join(stream))
    _git(folder, "reset", "--quiet", "--hard")
    return dict(zip(_git(folder, "rev-list", "--reverse", "main").split(), history, strict=True))


def _data(text: str) -> bytes:
    encoded = text.encode()
    return b"data %d\n%s\n" % (len(encoded), encoded)


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _git(folder: Path, *arguments: str, given: bytes = b"") -> str:
    environment = {name: text for name, text in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=given, capture_output=True, env=environment
        )
    except FileNotFoundError as error:
        raise BenchmarkError("git is not installed") from error
    if done.returncode:
        raise BenchmarkError(f"git {arguments[0]} failed: {done.stderr.decode().strip()}")
    return done.stdout.decode()
