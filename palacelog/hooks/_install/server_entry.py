"""Our MCP server's entry as data, whatever the format of the file that holds it."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from palacelog._errors import SettingsError
from palacelog.hooks._install.launch import Launch, Registration, server_in
from palacelog.hooks._install.plan import SERVER_NAME

_OUR_VARIABLES = ("PALACELOG_HOME", "PALACELOG_PALACE")


class Shape(NamedTuple):
    """By default `{"command", "args", "env"}`."""

    variables: str = "env"
    is_one_list: bool = False
    """Whether `command` holds the arguments too."""
    type: str | None = None

    def registered(self, entry: Mapping[str, Any]) -> list[Registration]:
        given = [entry.get("command"), entry.get("args") or []]
        words = [str(word) for one in given for word in (one if isinstance(one, list) else [one])]
        variables = entry.get(self.variables)
        found = server_in(words, variables if isinstance(variables, dict) else {})
        return [found] if found else []

    def wanted(self, entry: Mapping[str, Any], launch: Launch) -> dict[str, Any]:
        """The entry as it should be. What the user added to ours stays."""
        ours, old = self.registered(entry), entry.get(self.variables) or {}
        if entry and not ours:
            raise SettingsError(
                f"its server {SERVER_NAME!r} does not start `palacelog mcp`; rename or remove it"
            )
        if not isinstance(old, dict):
            raise SettingsError(f"{self.variables} of its server {SERVER_NAME!r} is not an object")
        words = [*_words(launch), *(ours[0].options if ours else ())]
        variables = {key: value for key, value in old.items() if key not in _OUR_VARIABLES}
        variables |= {"PALACELOG_HOME": launch.home} if launch.home else {}
        return {
            **entry,
            **({"type": self.type} if self.type else {}),
            **(
                {"command": words} if self.is_one_list else {"command": words[0], "args": words[1:]}
            ),
            **({self.variables: variables} if variables or old else {}),
        }


STANDARD = Shape()


def described(launch: Launch) -> list[str]:
    variable = [f"PALACELOG_HOME={launch.home}"] if launch.home else []
    return [f"{SERVER_NAME}: {shlex.join([*variable, *_words(launch)])}"]


def _words(launch: Launch) -> list[str]:
    return [*launch.cli, "mcp", *launch.palace_option()]
