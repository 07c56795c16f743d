"""The files of a JavaScript plugin, which are wholly ours."""

import json
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import SettingsError
from palacelog.hooks._install.launch import Launch, Registration, hook_in
from palacelog.hooks._install.plan import SECONDS

_MARK = "Written by `palacelog install`, which replaces this file"
_COMMAND = re.compile(r'^const COMMAND = (\["(?:[^"\\\n]|\\.|", ")*"\]);\r?$', re.MULTILINE)


class PluginFile(NamedTuple):
    path: Path
    content: str
    part: str = "the plugin"

    def added(self, text: str) -> str:
        if text.strip() and _MARK not in text:
            raise SettingsError("palacelog did not write it; rename or remove it")
        return self.content

    def removed(self, text: str) -> str:
        return "" if _MARK in text else text

    def registered(self, text: str) -> list[Registration]:
        words = _command_in(text) if _MARK in text else []
        return [found] if words and (found := hook_in(words[0], words[1:])) else []

    def described(self) -> list[str]:
        return [f"It runs: {json.dumps(words)}"] if (words := _command_in(self.content)) else []


def script(path: Path, host: str, launch: Launch) -> PluginFile:
    """One file with no import of ours, so that a host still starts after palacelog is deleted."""
    head = (
        f"// {_MARK}.\n"
        f"const COMMAND = {json.dumps([*launch.hook, host, *launch.hook_options()])};\n"
        f"const SECONDS = {json.dumps(SECONDS)};\n"
    )
    folder = files("palacelog.hooks") / "_plugins"
    parts = ((folder / f"{name}.js").read_text("utf-8") for name in ("bridge", host))
    return PluginFile(path, "\n".join([head, *parts]))


def manifest(path: Path, values: Mapping[str, object]) -> PluginFile:
    described = {**values, "description": f"Long-term memory. {_MARK}."}
    return PluginFile(path, json.dumps(described, indent=2) + "\n")


def _command_in(text: str) -> list[str]:
    try:
        return list(json.loads(found[1])) if (found := _COMMAND.search(text)) else []
    except ValueError:  # It has been edited by hand, and `install` writes it again.
        return []
