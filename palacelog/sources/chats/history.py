"""Where a tool usually keeps its chats, on Linux, macOS and Windows."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
"""VS Code and its forks, by the names of their folders."""

_HOOKED = ("claude-code", "codex", "gemini-cli", "cursor", "antigravity", "opencode")


class History(NamedTuple):
    """One folder in which a tool keeps chats."""

    host: str
    """The tool's name, as its users know it."""
    folder: str
    """Begins with `~`, `{apps}` or `{data}`. See `_bases`."""
    globs: Sequence[str]
    """The files to read, below the folder."""
    moved_by: str | None = None
    """The environment variable that replaces the folder."""

    @property
    def name(self) -> str:
        """As `--ide` takes it."""
        return self.host.lower().replace(" ", "-")

    @property
    def has_hooks(self) -> bool:
        return self.name in _HOOKED

    def is_of(self, name: str) -> bool:
        """Whether this is the host's name, or its first word."""
        return name.lower() in (self.name, self.name.partition("-")[0])

    def root(self) -> Path:
        if moved := os.environ.get(self.moved_by or ""):
            return Path(moved).expanduser().absolute()
        base, _, rest = self.folder.partition("/")
        return _bases()[base] / rest

    def files(self) -> list[Path]:
        found = {path for glob in self.globs for path in self.root().glob(glob)}
        # Unlike Path.is_file, this does not raise in a folder that may not be read.
        return sorted(filter(os.path.isfile, found))


def in_editors(host: str, *globs: str) -> list[History]:
    """The `User` folders of VS Code, its forks, and its server on a remote machine."""
    folders = [*(f"{{apps}}/{editor}/User" for editor in EDITORS), "~/.vscode-server/data/User"]
    return [History(host, folder, globs) for folder in folders]


def _bases() -> dict[str, Path]:
    """`{apps}` is where desktop apps keep their state. `{data}` is XDG's, on every system."""
    home = Path.home()
    apps = {
        "darwin": home / "Library" / "Application Support",
        "win32": os.environ.get("APPDATA") or home / "AppData" / "Roaming",
    }.get(sys.platform, os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    data = os.environ.get("XDG_DATA_HOME") or home / ".local" / "share"
    return {"~": home, "{apps}": Path(apps), "{data}": Path(data)}
