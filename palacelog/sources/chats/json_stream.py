"""A file's bytes, decompressed and made valid UTF-8, and the items of its JSON, as they stream in.

Values are built here from ijson's events because `ijson.items` can limit neither their size nor
their depth, and needs memory in the square of the depth.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any

import ijson
import zstandard

from palacelog.errors import SourceError
from palacelog.sources.chats import model
from palacelog.sources.chats.model import Fault
from palacelog.text.decoding import HEAD_SIZE, detect_encoding, wide_encoding

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# zstd expands up to about 32,000 times, and a step's output cannot be capped in any other way.
_ZSTD_STEP = 1024

_UNSAFE_TO_CUT_AFTER = b"\\u0123456789abcdefABCDEF" + bytes(range(0x80, 0x100))
_SUSPECT_ESCAPE = re.compile(rb"\\u(?:[dD][89a-fA-F]|0000)")
_ESCAPE = re.compile(
    rb"\\(?:\\|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})"
    rb"|(?P<broken>u(?i:d[89a-f][0-9a-f]{2}|0000)))"
)

# Judged: an item that is too deep is skipped, but past this depth the file is given up.
_HOPELESS_DEPTH = 100_000
_LINE = re.compile(rb".+\s*|\s+")

Event = tuple[str, Any]


def peek(blocks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `size` bytes, and the whole stream."""
    head = b""
    while len(head) < size and (block := next(blocks, None)) is not None:
        head += block
    return head[:size], chain([head], blocks)


def unpacked(blocks: Iterator[bytes], stored: int) -> Iterator[bytes]:
    """Decompress the stream if it is zstd. `stored` is its size as it is."""
    if stored > model.FILE_BYTES:
        raise SourceError(f"larger than {model.in_words(model.FILE_BYTES)}")
    head, blocks = peek(blocks, len(ZSTD_MAGIC))
    if head != ZSTD_MAGIC:
        return blocks
    limit = min(model.FILE_BYTES, model.unpacked_bytes(stored))
    return capped(_unzstd(blocks), limit, f"unpacks to more than {model.in_words(limit)}")


def capped(blocks: Iterable[bytes], limit: int, reason: str) -> Iterator[bytes]:
    for block in blocks:
        limit -= len(block)
        if limit < 0:
            raise SourceError(reason)
        yield block


def narrowed(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Turn UTF-16 and UTF-32 into UTF-8, and drop the byte order mark."""
    head, blocks = peek(blocks, HEAD_SIZE)
    if encoding := wide_encoding(head):
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    else:
        yield next(blocks).removeprefix(codecs.BOM_UTF8)
        yield from blocks


def mended(
    blocks: Iterable[bytes], on_legacy_encoding: Callable[[str], None] | None = None
) -> Iterator[bytes]:
    """Return valid UTF-8 in which escaped NULs and lone surrogates are U+FFFD.

    JavaScript leaves a lone surrogate wherever it cuts a string inside an emoji, and the fast
    parsers refuse the whole document for it.
    """
    for block in _recut(blocks):
        if not _is_valid(block):
            # The stream is not UTF-16 any more, so a run of NULs is only a crash's padding.
            encoding = detect_encoding(block.replace(b"\0", b"")) or "utf-8"
            if encoding.startswith("utf"):
                encoding = "utf-8"
            elif on_legacy_encoding:
                on_legacy_encoding(encoding)
            block = block.decode(encoding, errors="replace").encode()
        if _SUSPECT_ESCAPE.search(block):
            block = _ESCAPE.sub(lambda found: rb"\ufffd" if found["broken"] else found[0], block)
        yield block


def _is_valid(block: bytes) -> bool:
    try:
        block.decode()
    except UnicodeDecodeError:
        return False
    return True


def _unzstd(blocks: Iterable[bytes]) -> Iterator[bytes]:
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    for block in blocks:
        for start in range(0, len(block), _ZSTD_STEP):
            step = block[start : start + _ZSTD_STEP]
            while step:
                if frame.eof:
                    frame = decompressor.decompressobj()
                try:
                    yield frame.decompress(step)
                except zstandard.ZstdError as error:
                    raise SourceError("damaged zstd data") from error
                step = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise SourceError("truncated zstd data")


def _recut(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Move the cuts between blocks so that none falls inside a character or an escape."""
    held = bytearray()
    for block in blocks:
        if cut := len(block.rstrip(_UNSAFE_TO_CUT_AFTER)):
            yield bytes(held) + block[:cut]
            held.clear()
        held += block[cut:]
        if len(held) > model.RECORD_BYTES:
            raise SourceError(f"a value is larger than {model.in_words(model.RECORD_BYTES)}")
    yield bytes(held)


def item_values(blocks: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yield each item's number and value. The value of an item past a limit is a Fault."""
    builder = _Builder()
    number = 0
    try:
        for events, size in _event_batches(blocks):
            for value in builder.feed(events, size):
                number += 1
                yield number, value
    except SourceError as error:
        if not number:
            raise
        raise SourceError(f"after item {number}: {error}") from error


class _Builder:
    def __init__(self) -> None:
        self._open: list[Any] = []
        self._key = ""
        self._in_array = False
        self._size = 0
        self._fault: Fault | None = None
        self._depth_to_skip = 0

    def feed(self, events: list[Event], size: int) -> Iterator[object]:
        stack = self._open
        for event, value in events:
            if self._fault:
                yield from self._skip(event)
            elif event == "map_key":
                self._key = value
            elif event in ("end_map", "end_array"):
                if not stack:
                    self._in_array = False
                elif len(stack) > 1:
                    stack.pop()
                else:
                    self._size = size = 0
                    yield stack.pop()
            elif event == "start_array" and not stack and not self._in_array:
                self._in_array = True
            elif event in ("start_map", "start_array"):
                container: object = {} if event == "start_map" else []
                if stack:
                    self._add(container)
                stack.append(container)
                if len(stack) > model.JSON_DEPTH:
                    self._give_up(Fault.TOO_DEEP)
            elif stack:
                self._add(float(value) if isinstance(value, Decimal) else value)
            else:
                yield value
        if stack:
            self._size += size
            if self._size > model.RECORD_BYTES:
                self._give_up(Fault.TOO_LARGE)

    def _add(self, value: object) -> None:
        parent = self._open[-1]
        if isinstance(parent, dict):
            parent[self._key] = value
        else:
            parent.append(value)

    def _give_up(self, fault: Fault) -> None:
        if not self._in_array:
            raise SourceError(fault)
        self._fault, self._depth_to_skip, self._size = fault, len(self._open), 0
        self._open.clear()

    def _skip(self, event: str) -> Iterator[object]:
        self._depth_to_skip += event.startswith("start_") - event.startswith("end_")
        if self._depth_to_skip > _HOPELESS_DEPTH:
            raise SourceError(Fault.TOO_DEEP)
        if not self._depth_to_skip:
            yield self._fault
            self._fault = None


class _Parser:
    """yajl's errors name no place, so it is given one line at a time."""

    def __init__(self) -> None:
        self.events: list[Event] = ijson.sendable_list()
        self.line = 1
        self.is_closed = False
        self._parser = ijson.basic_parse_coro(self.events, multiple_values=True)

    def send(self, data: bytearray) -> None:
        for line in _LINE.findall(data):
            self._parser.send(line)
            self.line += line.count(b"\n")

    def close(self) -> None:
        self.is_closed = True
        self._parser.close()


def _event_batches(blocks: Iterable[bytes]) -> Iterator[tuple[list[Event], int]]:
    """Yield events with the number of bytes that they came from."""
    parser = _Parser()
    events = parser.events
    waiting = bytearray()
    silent = 0
    try:
        for block in blocks:
            waiting += block
            # yajl reads an unfinished string again from its start at every call, so calls must
            # get rarer as the string grows.
            if len(waiting) <= silent and silent + len(waiting) <= model.RECORD_BYTES:
                continue
            parser.send(waiting)
            silent += len(waiting)
            waiting.clear()
            if events:
                yield events, silent
                events.clear()
                silent = 0
            elif silent > model.RECORD_BYTES:
                raise SourceError(Fault.TOO_LARGE)
        parser.send(waiting)
        parser.close()
    except ijson.JSONError as error:
        yield events, 0
        cause = "truncated JSON" if parser.is_closed else f"damaged JSON in line {parser.line}"
        raise SourceError(cause) from error
    except (ArithmeticError, SystemError, ValueError) as error:
        # After these the C backend's last event is corrupt, and reading it would crash Python.
        raise SourceError(f"a number is too large in line {parser.line}") from error
    yield events, 0
