"""Claude Desktop: the server alone, since it has neither hooks nor local transcripts."""

import sys
from pathlib import Path

from palacelog.hooks.install.json_entries import Server
from palacelog.hooks.install.plan import Host, Launch, folder_from


def plan(launch: Launch) -> Host:
    if launch.windows:
        above = folder_from("APPDATA") or Path.home() / "AppData" / "Roaming"
    elif sys.platform == "darwin":
        above = Path.home() / "Library" / "Application Support"
    else:
        above = folder_from("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Host(
        title="Claude Desktop",
        folder=above / "Claude",
        edits=[Server(above / "Claude" / "claude_desktop_config.json", launch)],
        afterwards="Quit it and start it again. It has no hooks, so it keeps only what it saves.",
    )
