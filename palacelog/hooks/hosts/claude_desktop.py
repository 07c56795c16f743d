"""Claude Desktop: the server alone, since it has neither hooks nor local transcripts."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, apps_folder, folder_from

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner

_CONFIG = "claude_desktop_config.json"


def plan(planner: "Planner") -> Host:
    packaged: list[Path] = []
    if planner.launch.windows:
        # A packaged app has an %APPDATA% of its own.
        local = folder_from("LOCALAPPDATA") or Path.home() / "AppData" / "Local"
        packages = sorted(local.glob("Packages/Claude_*/"))
        packaged = [package / "LocalCache" / "Roaming" / "Claude" for package in packages]
    servers = [planner.server(folder / _CONFIG) for folder in packaged]
    plain = planner.server(apps_folder(windows=planner.launch.windows) / "Claude" / _CONFIG)
    if not packaged or plain.is_mentioned():  # An entry there stays current, and can be removed.
        servers.append(plain)
    return Host(
        title="Claude Desktop",
        folder=servers[0].path.parent,
        edits=servers,
        afterwards="Quit it and start it again. It has no hooks, so it keeps only what it saves.",
        permission_note='choose "Always allow" when it asks',
    )
