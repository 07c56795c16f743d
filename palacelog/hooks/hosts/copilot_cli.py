"""GitHub Copilot CLI: the server alone."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, folder_from

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner


def plan(planner: "Planner") -> Host:
    folder = folder_from("COPILOT_HOME") or Path.home() / ".copilot"
    # Its earlier versions refuse an entry that has no `tools`.
    server = planner.server(folder / "mcp-config.json", type="local", defaults={"tools": ["*"]})
    return Host(
        title="Copilot CLI",
        folder=folder,
        edits=[server],
        afterwards="Start a new session.",
        instructions=folder / "copilot-instructions.md",
        in_project=lambda project: [planner.server(project / ".github" / "mcp.json")],
        permission_note="approve them when it asks, or start it with --allow-tool",
    )
