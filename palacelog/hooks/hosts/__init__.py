"""All that palacelog knows of each host, in one module a host.

A module has `plan(launch)` for the installer and, if the host has hooks, the functions of
`Adapter`. Every hook call loads its host's module, so `plan` imports the installer's parts itself.
"""

from importlib import import_module
from types import ModuleType

from palacelog.errors import UsageError, suggestion

NAMES = (
    "claude-code",
    "gemini-cli",
    "codex",
    "cursor",
    "antigravity",
    "opencode",
    "openclaw",
    "claude-desktop",
)


def module_of(name: str) -> ModuleType:
    if name not in NAMES:
        raise UsageError(f"{name!r} is not one of {', '.join(NAMES)}.{suggestion(name, NAMES)}")
    return import_module(f"{__name__}.{name.replace('-', '_')}")
