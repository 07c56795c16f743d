"""What a project calls itself in its manifest."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from palacelog._errors import SourceError
from palacelog.sources._files.read import read_if_present

_GO_MODULE = re.compile(r"^module +(\S+?)(?:/v\d+)?$", re.MULTILINE)
_NAMES: tuple[tuple[str, Callable[[str], object]], ...] = (
    ("pyproject.toml", lambda text: tomllib.loads(text)["project"]["name"]),
    ("pyproject.toml", lambda text: tomllib.loads(text)["tool"]["poetry"]["name"]),
    ("Cargo.toml", lambda text: tomllib.loads(text)["package"]["name"]),
    ("package.json", lambda text: json.loads(text)["name"]),
    ("composer.json", lambda text: json.loads(text)["name"]),
    ("go.mod", lambda text: _GO_MODULE.findall(text)[0]),
)


def package_name(folder: Path) -> str | None:
    """The package's name, without its scope or its host. Mining reports a broken manifest."""
    for file, read in _NAMES:
        with suppress(SourceError, ValueError, LookupError, TypeError, RecursionError):
            if (name := read(read_if_present(folder / file))) and isinstance(name, str):
                return name.rpartition("/")[2]
    return None
