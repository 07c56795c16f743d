"""One file, wherever it lies, as JSON records or as text."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from pathlib import PurePosixPath

from palacelog.sources._chats import limits, streams
from palacelog.sources._chats.json_items import item_values
from palacelog.sources._chats.json_lines import line_values
from palacelog.sources._chats.trees import Overlay, Tree
from palacelog.sources._chats.values import Fault, Record

_HEAD_BYTES = 64 * 1024
_SAMPLE_LINES = 20
_ARRAY = re.compile(rb"\[[\s\[]*+(?:\{|\]\s*+\Z|\Z)")
_OBJECT = re.compile(rb'\{\s*+(?:["}]|\Z)')


class Layout(Enum):
    LINES = auto()
    ARRAY = auto()
    OBJECT = auto()
    """An object that spans several lines."""
    TEXT = auto()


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

    def neighbour(self, path: PurePosixPath) -> "Document":
        return Document(self._tree, str(path))

    def holding(self, content: bytes) -> "Document":
        """A document with other content in this one's place."""
        return Document(Overlay(self._tree, self._name, content), self._name)

    @cached_property
    def head(self) -> bytes:
        return self.start(_HEAD_BYTES)

    @cached_property
    def layout(self) -> Layout:
        head = self.head.lstrip()
        if _ARRAY.match(head):
            return Layout.ARRAY
        if _OBJECT.match(head):
            sample = self._sample(streams.mended(self._blocks()))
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
        for number, value in parse(streams.mended(self._blocks())):
            self.place = f"{unit} {number}"
            if isinstance(value, dict):
                yield value
            else:
                self.ignored[str(value if isinstance(value, Fault) else Fault.NOT_OBJECT)] += 1

    def lines(self) -> Iterator[tuple[int, object]]:
        """Yield the number, from 1, and the value of each line of JSON Lines that is not blank."""
        return line_values(streams.mended(self._blocks()))

    def raw_lines(self) -> list[str]:
        """Return every line with its line break, as the JSON parser would be given it."""
        return [line.decode() for line in io.BytesIO(b"".join(streams.mended(self._blocks())))]

    def start(self, size: int) -> bytes:
        return streams.peek(self._blocks(), size)[0]

    def content(self) -> bytes:
        limit = limits.TRANSCRIPT_BYTES
        reason = f"a text larger than {limits.in_words(limit)}"
        return b"".join(streams.capped(self._blocks(), limit, reason))

    def _blocks(self) -> Iterator[bytes]:
        stored = self._tree.size(self._name)
        return streams.narrowed(streams.unpacked(self._tree.blocks(self._name), stored))

    @staticmethod
    def _sample(blocks: Iterator[bytes]) -> Iterator[bool]:
        """Yield for each of the first lines whether it is a JSON object."""
        return (isinstance(value, dict) for _, value in islice(line_values(blocks), _SAMPLE_LINES))
