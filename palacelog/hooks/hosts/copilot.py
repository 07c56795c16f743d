"""GitHub Copilot in VS Code: the server alone, in the default profile of each edition."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, apps_folder

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.plan import Edit


def plan(planner: "Planner") -> Host:
    def server(path: Path) -> "Edit":
        return planner.server(path, "json5", ("servers",), type="stdio")

    editions = user_folders(planner, "Code", "Code - Insiders")
    folders = [folder for folder in editions if folder.is_dir()] or editions[:1]
    return Host(
        title="Copilot in VS Code",
        folder=folders[0],
        edits=[server(folder / "mcp.json") for folder in folders],
        afterwards="Reload the window, and trust the server when it asks.",
        in_project=lambda project: [server(project / ".vscode" / "mcp.json")],
        permission_note='choose "Always Allow" when it asks',
    )


def user_folders(planner: "Planner", *editors: str) -> list[Path]:
    """Of these relatives of VS Code, and last of its server, on a machine that is remote to it."""
    apps = apps_folder(windows=planner.launch.windows)
    server = Path.home() / ".vscode-server" / "data"
    return [folder / "User" for folder in (*(apps / editor for editor in editors), server)]
