"""Cline: the server alone.

Its CLI and its later extensions share one file. An earlier extension has its own in each editor,
which a later one copies once into the shared file, where an entry of the same name wins.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, folder_from
from palacelog.hooks.hosts.copilot import user_folders

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner

_SETTINGS = "settings/cline_mcp_settings.json"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")


def plan(planner: "Planner") -> Host:
    home = folder_from("CLINE_DIR") or Path.home() / ".cline"
    data = folder_from("CLINE_DATA_DIR") or home / "data"
    shared = folder_from("CLINE_MCP_SETTINGS_PATH") or data / _SETTINGS
    editors = user_folders(planner, *_EDITORS)
    stores = (editor / "globalStorage" / "saoudrizwan.claude-dev" for editor in editors)
    extensions = [store for store in stores if store.is_dir()]
    paths = dict.fromkeys([shared, *(extension / _SETTINGS for extension in extensions)])
    return Host(
        title="Cline",
        folder=extensions[0] if extensions else data,
        edits=[planner.server(path, nest="transport") for path in paths],
        afterwards="Start a new task.",
        permission_note='tick "Auto-approve" beside each tool in its list of MCP servers',
    )
