"""Hooks, servers and plugins in the JSON shapes that hosts give them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from palacelog.hooks.install import plan
from palacelog.hooks.install.files import named, read_text
from palacelog.hooks.install.json_editor import Dialect, JsonText, Keys
from palacelog.hooks.install.plan import SERVER_NAME, Launch, Registration, hook_in

Json = dict[str, Any]

_COMMAND_KEYS = ("command", "args", "shell")


class Hooks(NamedTuple):
    """`{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`, where any group may hold others' handlers."""

    path: Path
    handlers: Mapping[str, Json]
    dialect: Dialect = "json"
    under: str = "hooks"
    is_flat: bool = False
    """Whether an event lists its handlers with no groups around them."""
    version: int | None = None
    """For a file that has to state one."""
    part: str = "the hooks"

    def added(self, text: str) -> str:
        file = JsonText(text, self.dialect)
        if self.version and file.get(["version"]) is None:
            file.put(["version"], self.version)
        for event in dict.fromkeys([*self.handlers, *(file.get([self.under], dict) or ())]):
            wanted, places = self.handlers.get(event), [keys for keys, _ in self._ours(file, event)]
            for keys in reversed(places[1:] if wanted else places):
                self._remove(file, keys)
            if wanted and places:
                old = file.get(places[0])
                theirs = {key: old[key] for key in old if key not in _COMMAND_KEYS}
                file.put(places[0], wanted | theirs)
            elif wanted:
                file.append([self.under, event], wanted if self.is_flat else {"hooks": [wanted]})
        return file.text

    def removed(self, text: str) -> str:
        if not self.registered(text):
            return text
        file = JsonText(self._replace(handlers={}, version=None).added(text), self.dialect)
        if self.version and file.get([self.under]) is None:  # Such a file is checked for both.
            file.put([self.under], {})
        return file.text

    def registered(self, text: str) -> list[Registration]:
        file = JsonText(text, self.dialect)
        events = file.get([self.under], dict) or ()
        return [found for event in events for _, found in self._ours(file, event)]

    def described(self) -> list[str]:
        return [f"{event}: {handler['command']}" for event, handler in self.handlers.items()]

    def _ours(self, file: JsonText, event: str) -> Iterator[tuple[Keys, Registration]]:
        places = _objects(file, [self.under, event])
        if not self.is_flat:
            places = [keys for group in places for keys in _objects(file, [*group, "hooks"])]
        for keys in places:
            handler = file.get(keys)
            if found := hook_in(str(handler.get("command")), _strings(handler.get("args"))):
                yield keys, found

    def _remove(self, file: JsonText, handler: Keys) -> None:
        is_whole_group = not self.is_flat and len(file.get(handler[:-1])) == 1
        file.remove(handler[:-2] if is_whole_group else handler)
        file.prune(handler[:2])


class Server(NamedTuple):
    """`{"mcpServers": {NAME: ENTRY}}`."""

    path: Path
    launch: Launch
    dialect: Dialect = "json"
    under: tuple[str, ...] = ("mcpServers",)
    shape: plan.Shape = plan.STANDARD
    part: str = "the MCP server"

    def added(self, text: str) -> str:
        file, keys = JsonText(text, self.dialect), [*self.under, SERVER_NAME]
        file.put(keys, self.shape.wanted(file.get(keys, dict) or {}, self.launch))
        return file.text

    def removed(self, text: str) -> str:
        if not self.registered(text):
            return text
        file = JsonText(text, self.dialect)
        file.remove([*self.under, SERVER_NAME])
        file.prune(self.under)
        return file.text

    def registered(self, text: str) -> list[Registration]:
        entry = JsonText(text, self.dialect).get([*self.under, SERVER_NAME], dict)
        return self.shape.registered(entry or {})

    def under_other_names(self, text: str) -> list[Registration]:
        """The entries that start our server, and that the user has called something else."""
        servers = JsonText(text, self.dialect).get(list(self.under), dict) or {}
        return [
            found
            for name, entry in servers.items()
            if name != SERVER_NAME and isinstance(entry, dict)
            for found in self.shape.registered(entry)
        ]

    def described(self) -> list[str]:
        return plan.described(self.launch)

    def is_mentioned(self) -> bool:
        """Whether the file names our server, even if it cannot be parsed."""
        try:
            return f'"{SERVER_NAME}"' in read_text(self.path)
        except OSError:  # Editing the file reports it.
            return False


class PluginEntry(NamedTuple):
    """`{"plugins": {"allow": [NAME], "entries": {NAME: SWITCHES}}}`. One that is off stays off."""

    path: Path
    switches: tuple[tuple[str, ...], ...]
    dialect: Dialect = "json5"
    part: str = "the plugin's entry"

    def added(self, text: str) -> str:
        file = JsonText(text, self.dialect)
        for keys in (["plugins", "entries", SERVER_NAME, *switch] for switch in self.switches):
            if file.get(keys) is None:
                file.put(keys, True)
        # An empty list allows every plugin, and adding ours would shut the others out.
        if (allowed := file.get(["plugins", "allow"], list)) and SERVER_NAME not in allowed:
            file.append(["plugins", "allow"], SERVER_NAME)
        return file.text

    def removed(self, text: str) -> str:
        file = JsonText(text, self.dialect)
        allowed = file.get(["plugins", "allow"], list) or []
        if SERVER_NAME in allowed and len(allowed) > 1:  # Emptying it would let every plugin in.
            file.remove(["plugins", "allow", allowed.index(SERVER_NAME)])
        if file.get(["plugins", "entries", SERVER_NAME]) is not None:
            file.remove(["plugins", "entries", SERVER_NAME])
            file.prune(["plugins", "entries"])
        return file.text if text.strip() else text

    def registered(self, text: str) -> list[Registration]:
        return []

    def described(self) -> list[str]:
        return [f"plugins.entries.{SERVER_NAME}.{'.'.join(keys)}: true" for keys in self.switches]


class AllowedArray(NamedTuple):
    """`{"permissions": {"allow": [ENTRY]}}`."""

    path: Path
    spellings: Sequence[str]
    """Of a tool's entry, with `{}` for its name."""
    dialect: Dialect = "json"
    under: tuple[str, ...] = ("permissions", "allow")
    keeps_empty: bool = False
    """Whether the host tells an empty array from none."""

    def entries(self, tools: Sequence[str]) -> list[str]:
        return [spelling.format(tool) for spelling in self.spellings for tool in tools]

    def listed(self, text: str) -> list[str]:
        return _strings(JsonText(text, self.dialect).get(self.under, list)) or []

    def changed(self, text: str, add: Sequence[str], remove: Sequence[str]) -> str:
        file = JsonText(text, self.dialect)
        for entry in add:
            file.append(self.under, entry)
        for entry in remove:
            file.remove([*self.under, file.get(self.under).index(entry)])
        if not self.keeps_empty:
            file.prune(self.under)
        return file.text


class AllowedKeys(NamedTuple):
    """`{"permission": {NAME_TOOL: "allow"}}`. A tool that the user gave another value keeps it."""

    path: Path

    def entries(self, tools: Sequence[str]) -> list[str]:
        return [f"{SERVER_NAME}_{tool}" for tool in tools]

    def listed(self, text: str) -> list[str]:
        rules = JsonText(text, "json5").get(["permission"])
        return list(rules) if isinstance(rules, dict) else []

    def changed(self, text: str, add: Sequence[str], remove: Sequence[str]) -> str:
        file = JsonText(text, "json5")
        for entry in add:
            file.put(["permission", entry], "allow")
        for entry in remove:
            if file.get(["permission", entry]) == "allow":
                file.remove(["permission", entry])
                file.prune(["permission"])
        return file.text


def setting(path: Path, *keys: str, dialect: Dialect = "json") -> Any:
    with named(path):
        return JsonText(read_text(path), dialect).get(keys)


def _objects(file: JsonText, keys: Keys) -> list[Keys]:
    value = file.get(keys)
    items = enumerate(value) if isinstance(value, list) else ()
    return [[*keys, index] for index, item in items if isinstance(item, dict)]


def _strings(value: object) -> list[str] | None:
    return [str(item) for item in value] if isinstance(value, list) else None
