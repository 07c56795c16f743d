"""Hooks and servers in the JSON shapes that most hosts share."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from palacelog._errors import SettingsError
from palacelog.hooks._install.files import named, read_text
from palacelog.hooks._install.json_text import JsonText, Keys
from palacelog.hooks._install.launch import Launch, Registration, hook_in, server_in
from palacelog.hooks._install.plan import SERVER_NAME

Json = dict[str, Any]

_HOW_IT_STARTS = ("command", "args", "shell")


class Hooks(NamedTuple):
    """`{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`, where any group may hold others' handlers."""

    path: Path
    handlers: Mapping[str, Json]
    comments: bool = False
    part: str = "the hooks"

    def added(self, text: str) -> str:
        file = JsonText(text, comments=self.comments)
        for event in dict.fromkeys([*self.handlers, *(file.get(["hooks"], dict) or ())]):
            wanted, places = self.handlers.get(event), [keys for keys, _ in _ours(file, event)]
            for keys in reversed(places[1:] if wanted else places):
                _remove(file, keys)
            if wanted and places:
                old = file.get(places[0])
                theirs = {key: old[key] for key in old if key not in _HOW_IT_STARTS}
                file.put(places[0], wanted | theirs)
            elif wanted:
                file.append(["hooks", event], {"hooks": [wanted]})
        return file.text

    def removed(self, text: str) -> str:
        return self._replace(handlers={}).added(text) if self.registered(text) else text

    def registered(self, text: str) -> list[Registration]:
        file = JsonText(text, comments=self.comments)
        return [one for event in file.get(["hooks"], dict) or () for _, one in _ours(file, event)]

    def described(self) -> list[str]:
        return [f"{event}: {handler['command']}" for event, handler in self.handlers.items()]


class Server(NamedTuple):
    """`{"mcpServers": {NAME: {"command", "args", "env"}}}`. What the user added to ours stays."""

    path: Path
    launch: Launch
    comments: bool = False
    under: tuple[str, ...] = ("mcpServers",)
    part: str = "the MCP server"

    def added(self, text: str) -> str:
        file, keys = JsonText(text, comments=self.comments), [*self.under, SERVER_NAME]
        entry, ours = file.get(keys, dict) or {}, self.registered(text)
        if entry and not ours:
            raise SettingsError(
                f"its server {SERVER_NAME!r} does not start `palacelog mcp`; rename or remove it"
            )
        command, *arguments = *self._words(), *(ours[0].options if ours else ())
        old = file.get([*keys, "env"], dict) or {}
        variables = {key: old[key] for key in old.keys() - {"PALACELOG_HOME", "PALACELOG_PALACE"}}
        variables |= {"PALACELOG_HOME": self.launch.home} if self.launch.home else {}
        entry = entry | {"command": command, "args": arguments}
        file.put(keys, entry | ({"env": variables} if variables or old else {}))
        return file.text

    def removed(self, text: str) -> str:
        if not self.registered(text):
            return text
        file = JsonText(text, comments=self.comments)
        file.remove([*self.under, SERVER_NAME])
        file.prune(self.under)
        return file.text

    def registered(self, text: str) -> list[Registration]:
        entry = JsonText(text, comments=self.comments).get([*self.under, SERVER_NAME], dict) or {}
        variables = entry.get("env")
        words = [str(entry.get("command")), *(_strings(entry.get("args")) or ())]
        found = server_in(words, variables if isinstance(variables, dict) else {})
        return [found] if found else []

    def described(self) -> list[str]:
        variable = [f"PALACELOG_HOME={self.launch.home}"] if self.launch.home else []
        return [f"{SERVER_NAME}: {shlex.join([*variable, *self._words()])}"]

    def _words(self) -> list[str]:
        return [*self.launch.cli, "mcp", *self.launch.palace_option()]


def setting(path: Path, *keys: str, comments: bool = False) -> Any:
    with named(path):
        return JsonText(read_text(path), comments=comments).get(keys)


def _ours(file: JsonText, event: str) -> Iterator[tuple[Keys, Registration]]:
    for outer, group in _objects(file.get(["hooks", event])):
        for inner, handler in _objects(group.get("hooks")):
            if found := hook_in(str(handler.get("command")), _strings(handler.get("args"))):
                yield ["hooks", event, outer, "hooks", inner], found


def _remove(file: JsonText, handler: Keys) -> None:
    group = handler[:-2]
    file.remove(group if len(file.get(handler[:-1])) == 1 else handler)
    file.prune(group[:-1])


def _objects(value: object) -> list[tuple[int, Json]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(index, item) for index, item in items if isinstance(item, dict)]


def _strings(value: object) -> list[str] | None:
    return [str(item) for item in value] if isinstance(value, list) else None
