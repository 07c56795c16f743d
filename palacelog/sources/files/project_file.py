"""A project's own settings: palacelog.yaml, or the mempalace.yaml that it may already have."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from palacelog.errors import SettingsError, SourceError, suggestion
from palacelog.sources.files.read import is_file, read_if_present

if TYPE_CHECKING:
    from yaml import MappingNode, ScalarNode, SequenceNode

    _Node = ScalarNode | SequenceNode | MappingNode

PROJECT_FILE_NAMES = ("palacelog.yaml", "palacelog.yml", "mempalace.yaml", "mempalace.yml")

_SURROGATE = re.compile("[\ud800-\udfff]")
_WINDOWS_PATH = re.compile(r"\\\w|\w\\$")
_NO_CHARACTER = "an escape that is no character; use single quotes around a backslash"


class Room(msgspec.Struct, frozen=True):
    name: str
    description: str = ""
    keywords: list[str] = []


class ProjectFile(msgspec.Struct, frozen=True):
    wing: str | None = None
    rooms: list[Room] = []
    exclude_patterns: list[str] = []


def load_project_file(folder: Path) -> ProjectFile | None:
    """Return the settings in a folder, or None if it has none.

    Raises SettingsError with the file, the line and the cause.
    """
    path = next(filter(is_file, (folder / name for name in PROJECT_FILE_NAMES)), None)
    return None if path is None else _parse(path)


def _parse(path: Path) -> ProjectFile:
    import yaml  # Too slow for a hook to load when there is no file.

    try:
        text = read_if_present(path)
        root = cast("_Node | None", yaml.compose(text, yaml.SafeLoader))
        return _Reader(path).project(root)
    except SourceError as error:
        raise SettingsError(f"{path}: {error}") from None
    except RecursionError:
        raise SettingsError(f"{path}: nested too deeply") from None
    except (OverflowError, ValueError):
        raise SettingsError(f"{path}: {_NO_CHARACTER}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise SettingsError(f"{path}, line {line}: {error.reason}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise SettingsError(f"{path}, line {line}: {cause}{_hint(cause, text)}") from None


def _hint(cause: str, text: str) -> str:
    if "alias" in cause:
        return " (put a pattern that starts with * in quotes)"
    if "```" in text:
        return " (remove the lines with ```)"
    if "'\\t'" in cause:
        return " (indent with spaces, not tabs)"
    if (position := text.find(":\xa0")) >= 0:
        line = text.count("\n", 0, position) + 1
        return f" (line {line} has a no-break space after its colon)"
    return ""


class _Reader:
    """Reads YAML nodes, not values: nodes know their line, and leave `wing: 007` or `no` as is."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._strict = path.stem == "palacelog"  # The other file has keys for another program.

    def project(self, node: _Node | None) -> ProjectFile:
        fields = self._fields(node, "the file", ProjectFile.__struct_fields__)
        return ProjectFile(
            wing=self._text(fields.get("wing"), "wing").strip() or None,
            rooms=[self._room(room) for room in self._items(fields.get("rooms"), "rooms")],
            exclude_patterns=self._patterns(fields.get("exclude_patterns")),
        )

    def _patterns(self, node: _Node | None) -> list[str]:
        patterns = self._texts(node, "exclude_patterns")
        for pattern in patterns:
            # It would match nothing, and what it was to keep out would be mined.
            if node and self._strict and _WINDOWS_PATH.search(pattern):
                raise self._error(node, f"write {pattern} with / between its folders")
        return patterns

    def _room(self, node: _Node) -> Room:
        if node.id == "scalar":
            fields: dict[str, _Node] = {"name": node}
        else:
            fields = self._fields(node, "a room", Room.__struct_fields__)
        name = self._text(fields.get("name"), "name").strip()
        if not name:
            raise self._error(node, "a room needs a name")
        description = self._text(fields.get("description"), "description")
        return Room(name, description, self._texts(fields.get("keywords"), "keywords"))

    def _fields(self, node: _Node | None, what: str, known: tuple[str, ...]) -> dict[str, _Node]:
        if node is None or _is_null(node):
            return {}
        if node.id != "mapping":
            raise self._error(node, f"{what} must hold lines such as '{known[0]}: orchard'")
        fields = {}
        for key, value in node.value:
            name = self._text(key, "a key").lower()
            if self._strict and name not in known:
                raise self._error(key, f"unknown key {name!r}.{suggestion(name, known)}")
            if self._strict and name in fields:
                raise self._error(key, f"{name} is given twice")
            fields[name] = value
        return fields

    def _items(self, node: _Node | None, what: str) -> list[_Node]:
        if node is None or _is_null(node):
            return []
        if node.id != "sequence":
            raise self._error(node, f"{what} must be a list, such as [one, two]")
        return list(node.value)

    def _texts(self, node: _Node | None, what: str) -> list[str]:
        texts = (self._text(item, f"an item of {what}") for item in self._items(node, what))
        return [text for text in texts if text]

    def _text(self, node: _Node | None, what: str) -> str:
        if node is None or _is_null(node):
            return ""
        if node.id != "scalar":
            raise self._error(node, f"{what} must be text")
        if node.tag.startswith("!"):
            raise self._error(node, f"{what} starts with !, so it must be put in quotes")
        if _SURROGATE.search(node.value):
            raise self._error(node, _NO_CHARACTER)
        return str(node.value)

    def _error(self, node: _Node, cause: str) -> SettingsError:
        return SettingsError(f"{self._path}, line {node.start_mark.line + 1}: {cause}")


def _is_null(node: _Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"
