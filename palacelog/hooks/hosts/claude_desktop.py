"""Claude Desktop: the server alone, since it has neither hooks nor local transcripts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, folder_from

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner


def plan(planner: "Planner") -> Host:
    if planner.launch.windows:
        above = folder_from("APPDATA") or Path.home() / "AppData" / "Roaming"
    elif sys.platform == "darwin":
        above = Path.home() / "Library" / "Application Support"
    else:
        above = folder_from("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Host(
        title="Claude Desktop",
        folder=above / "Claude",
        edits=[planner.server(above / "Claude" / "claude_desktop_config.json")],
        afterwards="Quit it and start it again. It has no hooks, so it keeps only what it saves.",
    )
