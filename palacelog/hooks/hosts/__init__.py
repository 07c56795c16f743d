"""All that palacelog knows of each host, in one module a host.

A module has `plan(planner)` for the installer and, if the host has hooks, the functions of
`Adapter`. Every hook call loads its host's module, so a host never imports the installer: it
describes its files through the `Planner` that it is given.
"""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from palacelog.errors import UsageError, suggestion

if TYPE_CHECKING:
    from palacelog.hooks.install.plan import Edit, Permission

NAMES = (
    "claude-code",
    "gemini-cli",
    "codex",
    "cursor",
    "antigravity",
    "opencode",
    "openclaw",
    "claude-desktop",
    "copilot",
    "copilot-cli",
    "windsurf",
    "cline",
)

TIMEOUT_SECONDS = {"start": 30, "prompt": 20, "tool": 10, "reply": 60, "compact": 120, "end": 5}
"""How long a host should wait for each kind of hook.

Judged, not measured: a start and a prompt may open the indexes, a reply and a compaction may mine
a transcript, and the others only append.
"""


class Host(NamedTuple):
    title: str
    folder: Path
    """The host is present when this is."""
    edits: Sequence["Edit"]
    afterwards: str
    """What the user has to do before the edits take effect."""
    instructions: Path | None = None
    """The global instructions, which may take the memory protocol."""
    in_project: Callable[[Path], Sequence["Edit"]] = lambda folder: ()
    """Where a project's folder can register palacelog a second time. These are only read."""
    has_plugin: Callable[[], bool] = lambda: False
    """Whether our plugin is enabled, which brings the hooks and the server by itself."""
    hooks_switch: Callable[[], str | None] = lambda: None
    """The setting that keeps every hook from running, if it is set."""
    permissions: Callable[[], Sequence["Permission"]] = lambda: ()
    """Where the read-only tools can be allowed."""
    permission_note: str = ""
    """What to tell a user who wants them allowed, when there is no such place."""


def folder_from(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None


def apps_folder(*, windows: bool) -> Path:
    """Where desktop apps keep their settings."""
    if windows:
        return folder_from("APPDATA") or Path.home() / "AppData" / "Roaming"
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return folder_from("XDG_CONFIG_HOME") or Path.home() / ".config"


def module_of(name: str) -> ModuleType:
    if name not in NAMES:
        raise UsageError(f"{name!r} is not one of {', '.join(NAMES)}.{suggestion(name, NAMES)}")
    return import_module(f"{__name__}.{name.replace('-', '_')}")
