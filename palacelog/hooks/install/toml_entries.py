"""Our server in a TOML file, with the rest of the file left as it is."""

import tomllib
from collections.abc import MutableMapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from palacelog.errors import SettingsError
from palacelog.hooks.install import plan
from palacelog.hooks.install.files import named, read_text
from palacelog.hooks.install.json_editor import line_break
from palacelog.hooks.install.plan import SERVER_NAME, Launch, Registration

_SERVERS = "mcp_servers"
_APPROVAL, _APPROVED = "approval_mode", "approve"


class TomlServer(NamedTuple):
    """`[mcp_servers.NAME]`."""

    path: Path
    launch: Launch
    part: str = "the MCP server"

    def added(self, text: str) -> str:
        old = _entry(text)
        wanted = plan.STANDARD.wanted(old, self.launch)
        if wanted == old:
            return text
        return _edited(text, wanted) if old else _extended(text, wanted, wanted)

    def removed(self, text: str) -> str:
        if not self.registered(text):
            return text
        without = _edited(text, {})
        kept = _with_comments(text, without)
        return kept if _differs_only_by(text, kept, {}) else without

    def registered(self, text: str) -> list[Registration]:
        return plan.STANDARD.registered(_entry(text))

    def described(self) -> list[str]:
        return plan.described(self.launch)


class ApprovedTools(NamedTuple):
    """`[mcp_servers.NAME.tools.TOOL]`. A tool that the user gave another mode keeps it."""

    path: Path

    def entries(self, tools: Sequence[str]) -> list[str]:
        return list(tools)

    def listed(self, text: str) -> list[str]:
        tools = _table(_entry(text), "tools")
        return [name for name in tools if _APPROVAL in _table(tools, name)]

    def changed(self, text: str, add: Sequence[str], remove: Sequence[str]) -> str:
        entry = _entry(text)
        tools = entry.setdefault("tools", {})
        for name in remove:
            if tools[name][_APPROVAL] == _APPROVED:
                del tools[name][_APPROVAL]
            if not tools[name]:
                del tools[name]
        for name in set(add) & tools.keys():
            tools[name][_APPROVAL] = _APPROVED
        if tools != _table(_entry(text), "tools"):
            text = _edited(text, entry)
        new = {name: {_APPROVAL: _APPROVED} for name in add if name not in tools}
        return _extended(text, {"tools": new}, entry | {"tools": tools | new}) if new else text


def table(path: Path, name: str) -> dict[str, Any]:
    with named(path):
        return _table(_loaded(read_text(path)), name)


def _loaded(text: str) -> dict[str, Any]:
    if "\0" in text:
        raise SettingsError("it is not in UTF-8; save it as UTF-8")
    try:
        return tomllib.loads(text, parse_float=str)  # As text, even nan equals itself.
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"it is not valid TOML: {error}") from None


def _table(values: dict[str, Any], name: str) -> dict[str, Any]:
    found = values.get(name, {})
    if not isinstance(found, dict):
        raise SettingsError(f"{name} is not a TOML table")
    return found


def _entry(text: str) -> dict[str, Any]:
    return _table(_table(_loaded(text), _SERVERS), SERVER_NAME)


def _extended(text: str, new: dict[str, Any], entry: dict[str, Any]) -> str:
    """With this entry, of which the tables in `new` are missing."""
    # At the end they come between no comment and its table. An inline table takes none there.
    newline = line_break(text)
    block = tomlkit.dumps({_SERVERS: {SERVER_NAME: new}}).replace("\n", newline)
    gap = newline * (1 if text.endswith("\n") else 2) if text else ""
    longer = text + gap + block
    return longer if _differs_only_by(text, longer, entry) else _edited(text, entry)


def _edited(text: str, entry: dict[str, Any]) -> str:
    """With this entry, or with none for an empty one."""
    is_crlf = text.count("\r\n") == text.count("\n") > 0  # tomlkit ends new lines with LF.
    try:
        document: Any = tomlkit.parse(text.replace("\r\n", "\n") if is_crlf else text)
        servers = document[_SERVERS]
        if not entry:
            del servers[SERVER_NAME]
        elif SERVER_NAME in servers:
            _update(servers[SERVER_NAME], _entry(text), entry)
        else:
            servers[SERVER_NAME] = entry
        edited = tomlkit.dumps(document)
    except (TOMLKitError, ValueError) as error:
        raise SettingsError(f"its {_SERVERS} cannot be edited: {error}") from None
    edited = edited.replace("\n", "\r\n") if is_crlf else edited
    if not _differs_only_by(text, edited, entry):
        raise SettingsError(f"its {_SERVERS} cannot be edited; write each as [{_SERVERS}.NAME]")
    return edited


def _update(target: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del target[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _update(target[key], old[key], value)
        elif isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
            _set(target, key, inline)
        elif value != old.get(key):
            _set(target, key, value)


def _set(target: MutableMapping[str, Any], key: str, value: object) -> None:
    """A new key goes above the comments that end a table, which are about the next one."""
    body = target.value.body if isinstance(target, Table) else []
    ending = []
    while body and body[-1][0] is None:
        ending.append(body.pop())
    target[key] = value
    body.extend(reversed(ending))


def _differs_only_by(before: str, after: str, entry: dict[str, Any]) -> bool:
    try:
        old, new = _loaded(before), _loaded(after)
    except SettingsError:
        return False
    servers = [
        {SERVER_NAME: {}} | old.pop(_SERVERS, {}) | {SERVER_NAME: entry},
        {SERVER_NAME: {}} | new.pop(_SERVERS, {}),
    ]
    return old == new and servers[0] == servers[1]


def _with_comments(before: str, after: str) -> str:
    """tomlkit counts the comments above the next table as part of the one that it deletes."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    kept: list[str] = []
    for change, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        kept += new[first:last]
        if change in ("delete", "replace"):
            comments = [line for line in old[start:end] if line.lstrip().startswith("#")]
            kept += comments
            if end == len(old) and not comments and kept and not kept[-1].strip():
                kept.pop()  # The blank line that came with the table.
    return "".join(kept)
