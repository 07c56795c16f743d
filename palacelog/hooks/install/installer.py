"""Choosing hosts, and what installing or uninstalling changes for one of them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from palacelog.errors import NotFoundError
from palacelog.hooks.hosts import NAMES, Host, module_of
from palacelog.hooks.install.files import (
    Change,
    ProtocolBlock,
    changes,
    manifest,
    named,
    read_text,
    restoring,
    script,
)
from palacelog.hooks.install.json_editor import Dialect
from palacelog.hooks.install.json_entries import (
    AllowedArray,
    AllowedKeys,
    Hooks,
    PluginEntry,
    Server,
    setting,
)
from palacelog.hooks.install.permissions import PolicyFile, SharedList
from palacelog.hooks.install.plan import Edit, Launch, Shape
from palacelog.hooks.install.toml_entries import ApprovedTools, TomlServer, table
from palacelog.hooks.signal import take_option
from palacelog.layout import Layout
from palacelog.ledger.store import open_ledger


class Planner:
    """What a host's `plan` describes its files with, so that it need not import this package."""

    hooks = Hooks
    plugin_entry = PluginEntry
    plugin_manifest = staticmethod(manifest)
    shared_list = SharedList
    allowed_array = AllowedArray
    allowed_keys = AllowedKeys
    approved_tools = ApprovedTools
    policy_file = PolicyFile
    json_value = staticmethod(setting)
    toml_table = staticmethod(table)

    def __init__(self, launch: Launch) -> None:
        self.launch = launch

    def server(
        self,
        path: Path,
        dialect: Dialect = "json",
        under: tuple[str, ...] = ("mcpServers",),
        **shape: Any,
    ) -> Server:
        """Our MCP server in a JSON file. The other keywords are the fields of `Shape`."""
        return Server(path, self.launch, dialect, under, Shape(**shape))

    def toml_server(self, path: Path) -> Edit:
        return TomlServer(path, self.launch)

    def plugin_script(self, path: Path, host: str) -> Edit:
        return script(path, host, self.launch)

    def has_sh(self) -> bool:
        """On Windows, `sh` comes with git."""
        return not self.launch.windows or shutil.which("git") is not None


def host_named(name: str, launch: Launch) -> Host:
    host: Host = module_of(name).plan(Planner(launch))
    return host


def hosts_named(names: Sequence[str], launch: Launch) -> dict[str, Host]:
    return {name: host_named(name, launch) for name in names}


def hosts_present(launch: Launch) -> dict[str, Host]:
    hosts = hosts_named(NAMES, launch)
    return {
        name: host
        for name, host in hosts.items()
        if host.folder.is_dir() or any(edit.path.exists() for edit in host.edits)
    }


def hosts_to_install(names: Sequence[str], launch: Launch) -> dict[str, Host]:
    if hosts := hosts_named(names, launch) or hosts_present(launch):
        return hosts
    raise NotFoundError(f"no assistant was found; name one with --ide: {', '.join(NAMES)}")


def has_protocol(host: Host) -> bool:
    if host.instructions is None:
        return False
    with named(host.instructions):
        text = read_text(host.instructions)
        return ProtocolBlock(host.instructions).removed(text) != text


def has_grant(host: Host) -> bool:
    return any(permission.is_granted() for permission in host.permissions())


def tool_set(host: Host) -> str:
    """The set of tools that the host's server offers, which decides their names."""
    for edit in host.edits:
        with named(edit.path):
            for entry in edit.registered(read_text(edit.path)):
                if chosen := take_option("--tools", entry.options)[0]:
                    return chosen
    return "all"


def grant(host: Host, tools: Sequence[str], *, is_refresh: bool) -> list[Edit]:
    """The edits that let a host call these tools without asking."""
    return [
        edit
        for permission in host.permissions()
        for edit in permission.grant(tools, is_refresh=is_refresh)
    ]


def installation(host: Host, *, protocol: bool, allowed: Sequence[Edit] = ()) -> list[Change]:
    edits = [*(() if host.has_plugin() else host.edits), *(_block(host) if protocol else ())]
    return changes([*edits, *allowed], lambda edit, text: edit.added(text))


def removal(host: Host) -> list[Change]:
    allowed = [edit for permission in host.permissions() for edit in permission.revoke()]
    found = changes([*host.edits, *_block(host), *allowed], lambda edit, text: edit.removed(text))
    return [restoring(change) for change in found]


def start_ledger(layout: Layout) -> None:
    """A hook has no time to create or migrate one, and would spool instead."""
    open_ledger(layout).close()


def _block(host: Host) -> list[Edit]:
    return [ProtocolBlock(host.instructions)] if host.instructions else []
