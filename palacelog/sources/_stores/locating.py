"""From the path that the user gave to a tool's database."""

from collections.abc import Sequence
from pathlib import Path

from palacelog._errors import SourceError


def database_at(path: Path, names: Sequence[str], usual_folder: str) -> Path:
    """`path` is the file itself, its folder, or the folder above that."""
    if not path.is_dir():
        return path
    for folder in (".", usual_folder, "*"):
        found = sorted(file for name in names for file in path.glob(f"{folder}/{name}"))
        if len(found) > 1:
            listed = ", ".join(file.relative_to(path).as_posix() for file in found)
            raise SourceError(f"it holds several stores; name one of {listed}")
        if found:
            return found[0]
    raise SourceError(f"it holds no {' or '.join(names)}")
