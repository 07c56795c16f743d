"""A folder or a zip archive, and one file in it as JSON records, as text or as a database.

Reading either raises only SourceError.
"""

import io
import re
import sqlite3
import stat
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Protocol
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from palacelog.errors import SourceError
from palacelog.sources import database
from palacelog.sources.chats import json_stream, model
from palacelog.sources.chats.json_lines import line_values
from palacelog.sources.chats.json_stream import item_values
from palacelog.sources.chats.model import Fault, Record

# Judged: large enough to make few reads, and small enough to keep memory flat.
_BLOCK_BYTES = 256 * 1024
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_ZIP_DAMAGE = (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, zlib.error)

# Judged: enough of a file's start to tell its layout without reading it whole.
_HEAD_BYTES = 64 * 1024
_SAMPLE_LINES = 20
_ARRAY = re.compile(rb"\[[\s\[]*+(?:\{|\]\s*+\Z|\Z)")
_OBJECT = re.compile(rb'\{\s*+(?:["}]|\Z)')


class Tree(Protocol):
    """Files by relative name, with "/" between the parts."""

    def size(self, name: str) -> int: ...

    def blocks(self, name: str) -> Iterator[bytes]: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def file(self, name: str) -> Path:
        return self._root / name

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


Span = tuple[int, int]
"""The offsets at which some of a file's bytes start and end."""


class Spans:
    """A tree in which one file has only some of its bytes."""

    def __init__(self, below: Tree, name: str, path: Path, spans: Sequence[Span]) -> None:
        self._below = below
        self._name = name
        self._path = path
        self._spans = spans

    def size(self, name: str) -> int:
        if name != self._name:
            return self._below.size(name)
        return sum(end - start for start, end in self._spans)

    def blocks(self, name: str) -> Iterator[bytes]:
        if name != self._name:
            yield from self._below.blocks(name)
            return
        try:
            with self._path.open("rb") as file:
                for start, end in self._spans:
                    file.seek(start)
                    while block := file.read(min(_BLOCK_BYTES, end - file.tell())):
                        yield block
        except OSError as error:
            raise _unreadable(error) from error


class Archive:
    def __init__(self, file: ZipFile, packed: int) -> None:
        self._file = file
        self._allowance = model.unpacked_bytes(packed)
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
        if len(file.infolist()) > model.ZIP_MEMBERS:
            file.close()
            raise SourceError(f"an archive of more than {model.ZIP_MEMBERS:,} members")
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
            raise SourceError(f"unpacks to more than {model.EXPANSION_RATIO} times the archive")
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


class Layout(Enum):
    LINES = auto()
    ARRAY = auto()
    OBJECT = auto()
    """An object that spans several lines."""
    TEXT = auto()
    DATABASE = auto()


def on_its_drive(path: Path) -> tuple[Folder, str]:
    """A file's tree and its name there. Some formats need files in the folders above."""
    path = path.absolute()
    return Folder(Path(path.anchor)), path.relative_to(path.anchor).as_posix()


class Document:
    """Can be read any number of times. Reading raises SourceError for a file that is damaged."""

    def __init__(self, tree: Tree, name: str) -> None:
        self.path = PurePosixPath(name)
        self._tree = tree
        self._name = name
        self.ignored: Counter[str] = Counter()
        """What the latest pass over the records could not use."""
        self.place = ""
        """Where the record that was yielded last is, such as "line 3"."""
        self.legacy_encoding: str | None = None
        """The encoding that was guessed for what has been read, if it was not Unicode."""
        self.observer: Callable[[int, object], None] | None = None
        """Is shown the number and value of each line or item that `records` parses."""

    @classmethod
    def at(cls, path: Path) -> "Document":
        return cls(*on_its_drive(path))

    @property
    def file(self) -> Path | None:
        """Where it lies on the disk, unless it is in an archive or is only a part of a file."""
        return self._tree.file(self._name) if isinstance(self._tree, Folder) else None

    def neighbour(self, path: PurePosixPath) -> "Document":
        return Document(self._tree, str(path))

    def record_in(self, path: PurePosixPath) -> Record:
        """Return the object that a neighbour holds. Empty if it is missing or damaged."""
        try:
            return next(self.neighbour(path).records(), {})
        except SourceError:
            return {}

    def has_neighbour(self, path: PurePosixPath) -> bool:
        try:
            return self._tree.size(str(path)) > 0
        except SourceError:
            return False

    def database(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open a copy, which has the rows of the -wal file too."""
        if not (path := self.file):
            raise SourceError("a database inside an archive; unpack it first")
        return database.copy_of(path, outside=path.parent)

    def holding(self, content: bytes) -> "Document":
        """A document with other content in this one's place."""
        return Document(Overlay(self._tree, self._name, content), self._name)

    @cached_property
    def head(self) -> bytes:
        return self.start(_HEAD_BYTES)

    @cached_property
    def layout(self) -> Layout:
        if self.head.startswith(database.MAGIC):
            return Layout.DATABASE
        head = self.head.lstrip()
        if _ARRAY.match(head):
            return Layout.ARRAY
        if _OBJECT.match(head):
            sample = self._sample(self._json_blocks())
            one_a_line = next(sample, False) or 2 * sum(rest := list(sample)) > len(rest)
            return Layout.LINES if one_a_line else Layout.OBJECT
        # JSON Lines can begin with a title, or with the rest of a line that was cut.
        rest = list(self._sample(iter([head[: head.rfind(b"\n") + 1]])))[1:]
        return Layout.LINES if rest and all(rest) else Layout.TEXT

    def records(self) -> Iterator[Record]:
        """Yield the objects that are the file's lines, its array's items, or all of it."""
        by_line = self.layout is Layout.LINES
        parse, unit = (line_values, "line") if by_line else (item_values, "item")
        self.ignored = Counter()
        for number, value in parse(self._json_blocks()):
            self.place = f"{unit} {number}"
            if self.observer:
                self.observer(number, value)
            if isinstance(value, dict):
                yield value
            else:
                self.ignored[str(value if isinstance(value, Fault) else Fault.NOT_OBJECT)] += 1

    def lines(self) -> Iterator[tuple[int, object]]:
        """Yield the number, from 1, and the value of each line of JSON Lines that is not blank."""
        return line_values(self._json_blocks())

    def raw_lines(self) -> list[str]:
        """Return every line with its line break, as the JSON parser would be given it."""
        return [line.decode() for line in io.BytesIO(b"".join(self._json_blocks()))]

    def start(self, size: int) -> bytes:
        return json_stream.peek(self._blocks(), size)[0]

    def content(self) -> bytes:
        limit = model.TRANSCRIPT_BYTES
        reason = f"a text larger than {model.in_words(limit)}"
        return b"".join(json_stream.capped(self._blocks(), limit, reason))

    def _json_blocks(self) -> Iterator[bytes]:
        def remember(encoding: str) -> None:
            self.legacy_encoding = encoding

        return json_stream.mended(self._blocks(), remember)

    def _blocks(self) -> Iterator[bytes]:
        stored = self._tree.size(self._name)
        start, blocks = json_stream.peek(self._tree.blocks(self._name), len(database.MAGIC))
        if start == database.MAGIC:  # Its NULs are no sign of UTF-16.
            return blocks
        return json_stream.narrowed(json_stream.unpacked(blocks, stored))

    @staticmethod
    def _sample(blocks: Iterator[bytes]) -> Iterator[bool]:
        """Yield for each of the first lines whether it is a JSON object."""
        return (isinstance(value, dict) for _, value in islice(line_values(blocks), _SAMPLE_LINES))
