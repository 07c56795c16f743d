"""Reading and replacing files that belong to other programs."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import SettingsError
from palacelog._layout import write_atomically
from palacelog.hooks._install.plan import SERVER_NAME, Edit
from palacelog.hooks._install.plugin_files import PluginFile


class Change(NamedTuple):
    path: Path
    before: bytes | None
    after: bytes
    edits: list[Edit]


@contextmanager
def named(path: Path) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    return _decoded(_read(path) or b"")


def changes(edits: Sequence[Edit], rewrite: Callable[[Edit, str], str]) -> list[Change]:
    """What the edits make of each file. It writes nothing, and raises if any file is refused."""
    found = []
    for path in dict.fromkeys(edit.path for edit in edits):
        with named(path):
            before = _read(path)
            text, effective = _decoded(before or b""), []
            for edit in edits:
                if edit.path == path and (new := rewrite(edit, text)) != text:
                    text = new
                    effective.append(edit)
            if effective:
                if before is not None and not _is_writable(path):
                    raise SettingsError("it is read-only")
                mark = BOM_UTF8 if before and before.startswith(BOM_UTF8) else b""
                after = mark + text.encode(errors="surrogateescape")
                found.append(Change(path, before, after, effective))
    return found


def restoring(removal: Change) -> Change:
    """Back to an earlier version, or to no file, when nothing but our parts has changed since.

    Removing cannot tell whether an empty list or a blank line was there before.
    """
    with named(removal.path):
        earlier = [*takewhile(bool, map(_read, _copies(removal.path)))]
    for data in [*reversed(earlier), *([] if removal.path.is_symlink() else [b""])]:
        text = _decoded(data or b"")
        with suppress(SettingsError):  # That version was damaged, and so is not the one.
            if all(edit.removed(text) == text for edit in removal.edits):
                for edit in removal.edits:
                    text = edit.added(text)
                for edit in removal.edits:
                    text = edit.removed(text)
                if text == _decoded(removal.after):
                    return removal._replace(after=data or b"")
    return removal


def apply(changes: Sequence[Change]) -> dict[Path, Path]:
    """Make all of the changes or none. Returns where each earlier version is kept."""
    copies = {}
    with ExitStack() as undoing:
        for path, before, after, edits in changes:
            with named(path):
                if before and not isinstance(edits[0], PluginFile):
                    copies[path] = _keep_copy(path, before)
                if _read(path) != before:
                    raise SettingsError("another program has just changed it; try again")
                _replace(path, after if after or path.is_symlink() else None)
            undoing.callback(_replace, path, before)
        undoing.pop_all()
    return copies


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _decoded(data: bytes) -> str:
    """Bytes that are not UTF-8 are written back as they were."""
    return data.removeprefix(BOM_UTF8).decode(errors="surrogateescape")


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _copies(path: Path) -> Iterator[Path]:
    return (path.with_name(f"{path.name}.palacelog-{number}.bak") for number in count(1))


def _keep_copy(path: Path, data: bytes) -> Path:
    """No copy is ever replaced, so the first one is the file as it was before palacelog."""
    copy = next(name for name in _copies(path) if _read(name) in (None, data))
    write_atomically(copy, data)
    return copy


def _replace(path: Path, data: bytes | None) -> None:
    target = Path(os.path.realpath(path))
    if data is None:
        target.unlink()
        if target.parent.name == SERVER_NAME and not any(target.parent.iterdir()):
            target.parent.rmdir()  # A host complains of a plugin's folder with no plugin in it.
        return
    old = target.stat() if target.exists() else None
    write_atomically(target, data)
    if old:
        if hasattr(os, "chown") and target.stat().st_uid != old.st_uid:  # As under sudo.
            os.chown(target, old.st_uid, old.st_gid)
        target.chmod(stat.S_IMODE(old.st_mode))
