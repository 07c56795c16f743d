"""Specialist agents, as the files in agents/ in the settings folder describe them."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from palacelog.errors import SettingsError, UsageError
from palacelog.settings import home, read_json, refuse_misspelt
from palacelog.text.names import checked_name, name_key


class AgentFile(Struct, frozen=True, kw_only=True):
    name: str
    description: str | None = None
    """The file's `description`, or else its `focus`."""
    wing: str | None = None


def load_agents() -> tuple[list[AgentFile], list[str]]:
    """Return the agents in the order of their files, and a line for each file that is unusable."""
    folder = home() / "agents"
    try:
        paths = sorted(folder.iterdir())
    except FileNotFoundError:
        return [], []
    except OSError as error:
        return [], [f"{folder}: {error.strerror}"]
    agents, problems = [], []
    files: dict[str, Path] = {}
    for path in paths:
        # Editors and macOS leave hidden copies, such as ._reviewer.json.
        if path.suffix.lower() != ".json" or path.name.startswith("."):
            continue
        try:
            agent = _read(path)
        except SettingsError as error:
            problems.append(str(error))
            continue
        if (first := files.setdefault(name_key(agent.name), path)) == path:
            agents.append(agent)
        else:
            problems.append(f"{path}: {first.name} already describes the agent {agent.name!r}")
    return agents, problems


def _read(path: Path) -> AgentFile:
    try:
        # A broken link would read as empty, and a named pipe would wait for ever.
        if not path.is_file():
            raise SettingsError(f"{path}: not a regular file")
        values = read_json(path)
        refuse_misspelt(values, ("name", "description", "focus", "wing"), str(path))
        wing = _text(values, "wing")
        return AgentFile(
            name=checked_name(_text(values, "name") or path.stem, "agent"),
            description=_text(values, "description") or _text(values, "focus"),
            wing=wing and checked_name(wing, "wing"),
        )
    except UsageError as error:
        raise SettingsError(f"{path}: {error}") from None
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error


def _text(values: dict[str, Any], key: str) -> str | None:
    value = values.get(key)
    if key == "focus" and isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    if not isinstance(value, str | None):
        raise UsageError(f"{key} must be text, in quotes")
    return (value or "").encode(errors="replace").decode().strip() or None
