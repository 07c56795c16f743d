"""A project's own settings: palacelog.yaml, or the mempalace.yaml that it may already have."""

from pathlib import Path

import msgspec

from palacelog.sources.files.read import is_file

PROJECT_FILE_NAMES = ("palacelog.yaml", "palacelog.yml", "mempalace.yaml", "mempalace.yml")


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
    if path is None:
        return None
    from palacelog.sources.files.project_yaml import parse  # Too slow for a hook to load unasked.

    return parse(path)
