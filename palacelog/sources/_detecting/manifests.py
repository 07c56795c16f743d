"""What a project calls itself in its manifest."""

import re
from pathlib import Path

from palacelog._errors import SourceError
from palacelog.sources._files.read import read_if_present

_TOML = r"^\[(?:project|package|tool\.poetry)\]\n(?:[^\[\n].*\n|\n)*?name *= *[\"']([^\"'\n]+)"
_JSON = r'\A[^{]*\{[^{]*?"name"\s*:\s*"([^"\n]+)'
_NAMES = {
    "pyproject.toml": _TOML,
    "Cargo.toml": _TOML,
    "package.json": _JSON,
    "composer.json": _JSON,
    "go.mod": r"^module +(\S+?)(?:/v\d+)?$",
}


def package_name(folder: Path) -> str | None:
    """The package's name, without its scope or its host."""
    for file, pattern in _NAMES.items():
        try:
            text = read_if_present(folder / file)
        except SourceError:  # Mining reports it.
            continue
        if found := re.search(pattern, text, re.MULTILINE):
            return found[1].rpartition("/")[2]
    return None
