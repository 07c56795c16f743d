"""What may be captured without being asked for: by hooks, checkpoints and sweeps alike."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path


def is_excluded(cwd: str | None, globs: Sequence[str]) -> bool:
    """Whether a glob matches a folder or one above it, by its whole path or by its name."""
    if not cwd or not globs:
        return False
    patterns = [os.path.expanduser(glob).replace("\\", "/").rstrip("/") for glob in globs]  # noqa: PTH111
    patterns += [pattern.removesuffix("/**") for pattern in patterns]
    paths = {Path(cwd.replace("\\", "/")), Path(os.path.realpath(cwd))}
    return any(
        fnmatch(folder.as_posix() if "/" in pattern else folder.name, pattern)
        for path in paths
        for folder in (path, *path.parents)
        for pattern in patterns
    )
