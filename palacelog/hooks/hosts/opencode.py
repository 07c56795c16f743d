"""OpenCode: a JavaScript plugin in place of hooks, and the server in opencode.json."""

from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, folder_from
from palacelog.hooks.signal import plugin_answer, plugin_signals

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner
    from palacelog.hooks.install.json_entries import Server
    from palacelog.hooks.install.plan import Edit, Permission

signals = plugin_signals
answer = plugin_answer


def plan(planner: "Planner") -> Host:
    folder = (folder_from("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def servers(inside: Path) -> list["Server"]:
        names = ("opencode.json", "opencode.jsonc")
        return [
            planner.server(
                inside / name,
                "json5",
                ("mcp",),
                variables="environment",
                is_one_list=True,
                type="local",
            )
            for name in names
        ]

    def in_project(project: Path) -> list["Edit"]:
        return [*servers(project), *servers(project / ".opencode")]

    # OpenCode merges the two files, so the entry stays in the one that has it.
    present = [server for server in servers(folder) if server.path.is_file()]
    server = max(present or servers(folder), key=lambda server: server.is_mentioned())
    # A new AGENTS.md would stop OpenCode from reading CLAUDE.md.
    rules = folder / "AGENTS.md"
    would_hide = not rules.exists() and (Path.home() / ".claude" / "CLAUDE.md").exists()

    def permissions() -> list["Permission"]:
        shared = planner.shared_list(planner.allowed_keys(server.path))
        is_one_word = isinstance(
            planner.json_value(server.path, "permission", dialect="json5"), str
        )
        return [shared] if shared.is_granted() or not is_one_word else []

    return Host(
        title="OpenCode",
        folder=folder,
        edits=[planner.plugin_script(folder / "plugins" / "palacelog.js", "opencode"), server],
        afterwards="Restart OpenCode.",
        instructions=None if would_hide else rules,
        in_project=in_project,
        permissions=permissions,
        permission_note=f"`permission` in {server.path} is one word for every tool",
    )
