"""Files that appear whole or not at all, and the scratch folders in which they are made."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from palacelog.errors import PalaceError, UsageError
from palacelog.layout import Layout, private_file, private_folder
from palacelog.text.names import make_id

SCRATCH = ".scratch-"
PARTIAL = ".partial"


def absolute(path: str | os.PathLike[str]) -> Path:
    if not os.fspath(path):
        raise UsageError("the path is empty")
    try:
        return Path(os.path.realpath(Path(path).expanduser()))
    except (ValueError, RuntimeError) as error:
        raise UsageError(f"{path}: {error}") from None


def checked_target(layout: Layout, path: str | os.PathLike[str], *, force: bool) -> Path:
    """Where a backup or an export may be written."""
    target = absolute(path)
    if target.is_relative_to(layout.root) and target.parent != layout.backups:
        raise UsageError(f"{target} is inside the palace; choose a place outside it")
    if target.exists() and not target.is_file():
        raise UsageError(f"{target} is not a regular file; name the file to write")
    if target.exists() and not force:
        raise PalaceError(f"{target} exists; choose another name, or replace it with --force")
    return target


@contextmanager
def publishing(layout: Layout, target: Path, *, force: bool) -> Iterator[Path]:
    """A hidden file beside `target`, which gets that name if the block ends well.

    For the holder of the backup lock. The next attempt deletes what a killed one left.
    """
    draft = target.with_name(f".palacelog-{make_id(layout.root, target.name)}{PARTIAL}")
    draft.unlink(missing_ok=True)
    try:
        yield private_file(draft)
        publish(draft, target, force=force)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, target: Path, *, force: bool = False) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if force:
        draft.replace(target)
    else:
        try:
            os.link(draft, target)  # Unlike a rename, it never replaces.
        except OSError:
            if os.path.lexists(target):
                raise PalaceError(f"{target} has appeared meanwhile, and was left alone") from None
            draft.rename(target)  # The file system has no hard links.
        draft.unlink(missing_ok=True)
    if sys.platform != "win32":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    folder = private_folder(parent / f"{SCRATCH}{os.urandom(6).hex()}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def remove_leftovers(layout: Layout) -> list[Path]:
    """Delete what killed runs left in a palace. For the holder of the backup lock."""
    folders = sorted(layout.root.glob(f"{SCRATCH}*"))
    files = sorted(layout.backups.glob(f".palacelog-*{PARTIAL}"))
    for folder in folders:
        shutil.rmtree(folder)
    for file in files:
        file.unlink()
    return folders + files
