"""A file of several conversations, cut into the bytes of each."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import SourceError
from palacelog.sources.chats import json_stream, model, sessions
from palacelog.sources.chats.document import Document, Layout, on_its_drive
from palacelog.sources.chats.formats import plain, transcript
from palacelog.sources.chats.formats.transcript_styles import GLUED_BANNER
from palacelog.sources.chats.model import Conversation, Skipped
from palacelog.sources.chats.reader import SESSION_LOGS, read_document, reader
from palacelog.text.decoding import HEAD_SIZE, wide_encoding

_MARK = "\ufeff"
_PACKED = (*json_stream.ZIP_MAGIC, json_stream.ZSTD_MAGIC)
# Text ends its lines as any system does. In JSON Lines, a carriage return is only white space.
_TEXT_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_JSON_LINE = re.compile(r"[^\n]*+\n|[^\n]+")


class Piece(NamedTuple):
    content: bytes
    conversation: Conversation | None
    """None when it cannot be read as it is, as with an ambiguous date."""


def split_file(path: Path) -> list[Piece] | Skipped:
    """Return two or more pieces, or why there are none."""
    drive, name = on_its_drive(path)
    try:
        if json_stream.peek(drive.blocks(name), 4)[0] in _PACKED:
            return Skipped("an archive or compressed; unpack it first")
        return _split(Document(drive, name), drive.blocks(name))
    except SourceError as error:
        return Skipped(str(error), failed=True)


def _split(document: Document, blocks: Iterator[bytes]) -> list[Piece] | Skipped:
    read = reader(document)
    if read is transcript.read:
        parts = transcript.parts(document)
        return list(_texts(_Stored(blocks), parts)) if parts[1:] else _why_not(parts[0].result)
    first = next(read_document(document))
    if isinstance(first, Skipped) and not first.failed:
        return first
    if document.layout is not Layout.LINES:
        return first if isinstance(first, Skipped) else Skipped("one JSON value; mine it as it is")
    if read in SESSION_LOGS:
        found = sessions.sessions_of_logs(document)
    elif read is plain.read:
        found = sessions.sessions_of_messages(document)
    else:
        found = sessions.sessions_of_records(document)
    pieces = list(_logs(_Stored(blocks), document, found)) if len(found) > 1 else []
    return pieces if len(pieces) > 1 else _why_not(first)


def _texts(stored: "_Stored", parts: list[transcript.Part]) -> Iterator[Piece]:
    lines = [line for run in GLUED_BANNER.split(stored.text) for line in _TEXT_LINE.findall(run)]
    spans = pairwise([*(part.start for part in parts), len(lines)])
    for (start, end), (_, result) in zip(spans, parts, strict=True):
        content = stored.encoded("".join(lines[start:end]))
        yield Piece(content, result if isinstance(result, Conversation) else None)


def _logs(stored: "_Stored", document: Document, found: sessions.Sessions) -> Iterator[Piece]:
    """A session in which nothing was said gives no piece."""
    for text in sessions.gathered(_JSON_LINE.findall(stored.text), found):
        content = stored.encoded(text)
        # A fork's own conversation comes after those that it replays.
        *_, last = read_document(document.holding(content))
        if isinstance(last, Conversation):
            yield Piece(content, last)
        elif last.failed:
            yield Piece(content, None)


def _why_not(result: Conversation | Skipped) -> Skipped:
    return result if isinstance(result, Skipped) else Skipped("a single conversation")


class _Stored:
    """A file as text that gives back its very bytes, whatever its encoding."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        limit = model.SPLIT_BYTES
        data = b"".join(json_stream.capped(blocks, limit, f"larger than {model.in_words(limit)}"))
        wide = wide_encoding(data[:HEAD_SIZE])
        if wide in ("utf-16", "utf-32"):
            wide += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
        self._codec = (wide, "surrogatepass") if wide else ("utf-8", "surrogateescape")
        try:
            self.text = data.decode(*self._codec)
        except UnicodeDecodeError:
            raise SourceError("text that is cut off inside a character") from None

    def encoded(self, piece: str) -> bytes:
        """Every piece gets the original's byte order mark, which names its encoding."""
        lacks_mark = self.text.startswith(_MARK) and not piece.startswith(_MARK)
        return (_MARK + piece if lacks_mark else piece).encode(*self._codec)
