"""OpenCode: a JavaScript plugin in place of hooks, and the server in opencode.json."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.signal import answer as answer
from palacelog.hooks.signal import signals as signals

if TYPE_CHECKING:
    from palacelog.hooks.install.plan import Edit, Host, Launch


def plan(launch: "Launch") -> "Host":
    from palacelog.hooks.install.files import script
    from palacelog.hooks.install.json_entries import Server
    from palacelog.hooks.install.plan import Host, Shape, folder_from

    folder = (folder_from("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    shape = Shape(variables="environment", is_one_list=True, type="local")

    def servers(inside: Path) -> list[Server]:
        names = ("opencode.json", "opencode.jsonc")
        return [Server(inside / name, launch, "json5", ("mcp",), shape) for name in names]

    def in_project(project: Path) -> list["Edit"]:
        return [*servers(project), *servers(project / ".opencode")]

    # OpenCode merges the two files, so the entry stays in the one that has it.
    present = [one for one in servers(folder) if one.path.is_file()]
    server = max(present or servers(folder), key=Server.is_mentioned)
    # A new AGENTS.md would put an end to OpenCode's reading of CLAUDE.md.
    rules = folder / "AGENTS.md"
    would_hide = not rules.exists() and (Path.home() / ".claude" / "CLAUDE.md").exists()
    return Host(
        title="OpenCode",
        folder=folder,
        edits=[script(folder / "plugins" / "palacelog.js", "opencode", launch), server],
        afterwards="Restart OpenCode.",
        instructions=None if would_hide else rules,
        in_project=in_project,
    )
