"""A file of several conversations, cut into the bytes of each."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import SourceError
from palacelog.sources._chats import limits, sessions, streams
from palacelog.sources._chats.detection import SESSION_LOGS, read_document, reader
from palacelog.sources._chats.document import Document, Layout
from palacelog.sources._chats.formats import plain, transcript
from palacelog.sources._chats.model import Conversation, Skipped
from palacelog.sources._chats.trees import Folder

_PACKED = (b"PK\x03\x04", b"PK\x05\x06", streams.ZSTD_MAGIC)
# Text ends its lines as any system does. In JSON Lines, a carriage return is only white space.
_TEXT_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_JSON_LINE = re.compile(r"[^\n]*+\n|[^\n]+")


class Piece(NamedTuple):
    content: bytes
    conversation: Conversation | None
    """None when it cannot be read as it is, as with an ambiguous date."""


def split_file(path: Path) -> list[Piece] | Skipped:
    """Return two or more pieces, or why there are none."""
    path = path.absolute()
    drive, name = Folder(Path(path.anchor)), path.relative_to(path.anchor).as_posix()
    try:
        if streams.peek(drive.blocks(name), 4)[0] in _PACKED:
            return Skipped("an archive or compressed; unpack it first")
        return _split(Document(drive, name), drive.blocks(name))
    except SourceError as error:
        return Skipped(str(error), failed=True)


def _split(document: Document, stored: Iterator[bytes]) -> list[Piece] | Skipped:
    read = reader(document)
    if read is transcript.read:
        results = transcript.parts(document)
        if len(results) == 1:
            return _why_not(results[0].result)
        mark, lines = _lines(stored, _TEXT_LINE)
        spans = pairwise([*(part.start for part in results), len(lines)])
        contents = [b"".join(lines[start:end]) for start, end in spans]
        return [
            Piece(_marked(content, mark), result if isinstance(result, Conversation) else None)
            for content, (_, result) in zip(contents, results, strict=True)
        ]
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
    pieces = list(_pieces(document, stored, found)) if len(found) > 1 else []
    return pieces if len(pieces) > 1 else _why_not(first)


def _pieces(
    document: Document, stored: Iterator[bytes], found: sessions.Sessions
) -> Iterator[Piece]:
    """A session in which nothing was said gives no piece."""
    mark, lines = _lines(stored, _JSON_LINE)
    for content in sessions.gathered(lines, found):
        content = _marked(content, mark)
        # A fork's own conversation comes after those that it replays.
        *_, last = read_document(document.holding(content))
        if isinstance(last, Conversation):
            yield Piece(content, last)
        elif last.failed:
            yield Piece(content, None)


def _why_not(result: Conversation | Skipped) -> Skipped:
    return result if isinstance(result, Skipped) else Skipped("a single conversation")


def _lines(stored: Iterator[bytes], line: re.Pattern[str]) -> tuple[bytes, list[bytes]]:
    """Return the byte order mark that every piece needs, and the lines as they are stored."""
    limit = limits.SPLIT_BYTES
    data = b"".join(streams.capped(stored, limit, f"larger than {limits.in_words(limit)}"))
    encoding = streams.wide_encoding(data[:4]) or "latin-1"  # Latin-1 keeps every byte.
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    try:
        text = data.decode(encoding, "surrogatepass")
    except UnicodeDecodeError:
        raise SourceError(f"damaged {encoding[:6].upper()} text") from None
    mark = text[:1].encode(encoding) if text.startswith("\ufeff") else b""
    return mark, [found[0].encode(encoding, "surrogatepass") for found in line.finditer(text)]


def _marked(content: bytes, mark: bytes) -> bytes:
    return content if content.startswith(mark) else mark + content
