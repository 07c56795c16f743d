"""Blocks of a file as it is stored, turned into blocks that a JSON parser accepts."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import zstandard

from palacelog._errors import SourceError
from palacelog._text.decoding import decode
from palacelog.sources._chats import limits

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
# zstd expands up to about 32,000 times, and a step's output cannot be capped in any other way.
_ZSTD_STEP = 1024

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_WIDE_ENCODINGS = [
    (re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"), "utf-32"),
    (re.compile(rb"\xff\xfe|\xfe\xff"), "utf-16"),
    (re.compile(rb"(?:[\t-~]\0){2}"), "utf-16-le"),
    (re.compile(rb"(?:\0[\t-~]){2}"), "utf-16-be"),
]

_UNSAFE_TO_CUT_AFTER = b"\\u0123456789abcdefABCDEF" + bytes(range(0x80, 0x100))
_SUSPECT_ESCAPE = re.compile(rb"\\u(?:[dD][89a-fA-F]|0000)")
_ESCAPE = re.compile(
    rb"\\(?:\\|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})"
    rb"|(?P<broken>u(?i:d[89a-f][0-9a-f]{2}|0000)))"
)


def peek(blocks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `size` bytes, and the whole stream."""
    head = b""
    while len(head) < size and (block := next(blocks, None)) is not None:
        head += block
    return head[:size], chain([head], blocks)


def unpacked(blocks: Iterator[bytes], stored: int) -> Iterator[bytes]:
    """Decompress the stream if it is zstd. `stored` is its size as it is."""
    if stored > limits.FILE_BYTES:
        raise SourceError(f"larger than {limits.in_words(limits.FILE_BYTES)}")
    head, blocks = peek(blocks, len(ZSTD_MAGIC))
    if head != ZSTD_MAGIC:
        return blocks
    limit = min(limits.FILE_BYTES, limits.unpacked_bytes(stored))
    return capped(_unzstd(blocks), limit, f"unpacks to more than {limits.in_words(limit)}")


def capped(blocks: Iterable[bytes], limit: int, reason: str) -> Iterator[bytes]:
    for block in blocks:
        limit -= len(block)
        if limit < 0:
            raise SourceError(reason)
        yield block


def wide_encoding(head: bytes) -> str | None:
    """Tell UTF-16 and UTF-32 by a stream's first four bytes."""
    return next((name for mark, name in _WIDE_ENCODINGS if mark.match(head)), None)


def narrowed(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Turn UTF-16 and UTF-32 into UTF-8, and drop the byte order mark."""
    head, blocks = peek(blocks, 4)
    if encoding := wide_encoding(head):
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    else:
        yield next(blocks).removeprefix(codecs.BOM_UTF8)
        yield from blocks


def mended(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Return valid UTF-8 in which escaped NULs and lone surrogates are U+FFFD.

    JavaScript leaves a lone surrogate wherever it cuts a string inside an emoji, and the fast
    parsers refuse the whole document for it.
    """
    for block in _recut(blocks):
        block = _as_utf8(block)
        if _SUSPECT_ESCAPE.search(block):
            block = _ESCAPE.sub(lambda found: rb"\ufffd" if found["broken"] else found[0], block)
        yield block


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
        if len(held) > limits.RECORD_BYTES:
            raise SourceError(f"a value is larger than {limits.in_words(limits.RECORD_BYTES)}")
    yield bytes(held)


def _as_utf8(block: bytes) -> bytes:
    valid = block.decode(errors="ignore")
    invalid_bytes = len(block) - len(valid.encode())
    if not invalid_bytes:
        return block
    # One line that was cut inside a character must not make the others look like a legacy encoding.
    wide_bytes = len(block) - invalid_bytes - len(valid.encode("ascii", "ignore"))
    if invalid_bytes > wide_bytes:
        with suppress(SourceError):
            return decode(block).encode(errors="replace")
    return block.decode(errors="replace").encode()
