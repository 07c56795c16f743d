"""Windsurf: the server alone. Its folder is the same on every system."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner


def plan(planner: "Planner") -> Host:
    folder = Path.home() / ".codeium" / "windsurf"
    return Host(
        title="Windsurf",
        folder=folder,
        edits=[planner.server(folder / "mcp_config.json")],
        afterwards="Refresh its list of MCP servers, or start it again.",
        permission_note="its own settings decide which tools run unasked",
    )
