"""A folder and a zip archive behind one interface, whose only error is SourceError."""

import stat
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from palacelog._errors import SourceError
from palacelog.sources._chats import limits

_BLOCK_BYTES = 256 * 1024
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_ZIP_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error)


class Tree(Protocol):
    """Files by relative name, with "/" between the parts."""

    def size(self, name: str) -> int: ...

    def blocks(self, name: str) -> Iterator[bytes]: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def size(self, name: str) -> int:
        try:
            status = (self._root / name).stat()
        except OSError as error:
            raise _unreadable(error) from error
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not a regular file")
        return status.st_size

    def blocks(self, name: str) -> Iterator[bytes]:
        self.size(name)
        try:
            with (self._root / name).open("rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    yield block
        except OSError as error:
            raise _unreadable(error) from error


class Overlay:
    """A tree in which one file has other content."""

    def __init__(self, below: Tree, name: str, content: bytes) -> None:
        self._below = below
        self._name = name
        self._content = content

    def size(self, name: str) -> int:
        return len(self._content) if name == self._name else self._below.size(name)

    def blocks(self, name: str) -> Iterator[bytes]:
        if name != self._name:
            return self._below.blocks(name)
        starts = range(0, len(self._content), _BLOCK_BYTES)
        return (self._content[start : start + _BLOCK_BYTES] for start in starts)


class Archive:
    def __init__(self, file: ZipFile, packed: int) -> None:
        self._file = file
        self._allowance = limits.unpacked_bytes(packed)
        self._charged: set[str] = set()
        self._members = {
            name: info
            for info in file.infolist()
            if not (name := _name(info)).endswith("/") and not name.startswith("__MACOSX/")
        }

    @classmethod
    def open(cls, path: Path) -> "closing[Archive]":
        try:
            packed = path.stat().st_size
            file = ZipFile(path)
        except _ZIP_DAMAGE as error:
            raise SourceError("a damaged or truncated zip archive") from error
        if len(file.infolist()) > limits.ZIP_MEMBERS:
            file.close()
            raise SourceError(f"an archive of more than {limits.ZIP_MEMBERS:,} members")
        return closing(cls(file, packed))

    def close(self) -> None:
        self._file.close()

    def names(self) -> list[str]:
        return sorted(self._members)

    def size(self, name: str) -> int:
        if name not in self._members:
            raise SourceError("not in the archive")
        return self._members[name].file_size

    def blocks(self, name: str) -> Iterator[bytes]:
        self._charge(name)
        info = self._members[name]
        if info.flag_bits & _ENCRYPTED:
            raise SourceError("protected by a password; unpack the archive first")
        # zipfile cannot bound the output of its other methods.
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise SourceError("compressed by an unusual method; unpack the archive first")
        try:
            with self._file.open(info) as file:
                while block := file.read(_BLOCK_BYTES):
                    yield block
        except _ZIP_DAMAGE as error:
            raise SourceError("damaged inside the archive") from error

    def _charge(self, name: str) -> None:
        """The declared size can be trusted: zipfile never unpacks more than that."""
        size = self.size(name)
        if name in self._charged:
            return
        if size > self._allowance:
            raise SourceError(f"unpacks to more than {limits.EXPANSION_RATIO} times the archive")
        self._allowance -= size
        self._charged.add(name)


def _name(info: ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        # Slack and macOS write UTF-8 names without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _unreadable(error: OSError) -> SourceError:
    return SourceError(f"cannot be read: {(error.strerror or 'unknown error').lower()}")
