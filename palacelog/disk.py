"""Why a folder cannot be written. SQLite and Chroma report a full or read-only disk vaguely."""

import errno
import os
import sqlite3
from pathlib import Path

from palacelog.errors import Unwritable

_FULL = "the disk is full"
_CAUSES = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: "the disk quota is full",
    errno.EFBIG: "a limit on the size of files leaves no space",
    errno.EROFS: "the file system is read-only",
    errno.EACCES: "its permissions make it read-only",
    errno.EPERM: "its permissions make it read-only",
}
_SQLITE_WRITE_ERRORS = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
# A failed write gives back what it took, so a probe must be larger than a usual transaction.
_PROBE_BYTES = 256 * 1024


def why_unwritable(path: Path) -> str | None:
    """Find out by writing in the folder, or beside the file: free space shows no quota."""
    folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
    probe = folder / f".probe-{os.urandom(4).hex()}"
    try:
        with probe.open("xb") as file:
            file.write(os.urandom(_PROBE_BYTES))  # Zeros would be compressed away.
    except OSError as error:
        return _CAUSES.get(error.errno or 0)
    finally:
        if os.path.lexists(probe):
            probe.unlink()
    is_protected = path.exists() and not os.access(path, os.W_OK)
    return _CAUSES[errno.EACCES] if is_protected else None


def as_unwritable(error: BaseException | None, path: Path) -> Unwritable | None:
    """The error to raise instead, if a full or read-only disk is behind one met at `path`."""
    if isinstance(error, Unwritable):
        return error
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    cause = None
    if code == sqlite3.SQLITE_FULL:
        cause = _FULL
    elif code in _SQLITE_WRITE_ERRORS:
        cause = why_unwritable(path)
    elif isinstance(error, OSError) and error.errno in _CAUSES:
        # A refusal may as well be of a read, or of one file.
        cause = why_unwritable(path) if isinstance(error, PermissionError) else _CAUSES[error.errno]
    return Unwritable(f"{path} cannot be written: {cause}") if cause else None


def require_writable(path: Path) -> None:
    if cause := why_unwritable(path):
        raise Unwritable(f"{path} cannot be written: {cause}")
