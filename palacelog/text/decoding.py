"""Turning bytes into text. What is not UTF-8 is left to chardet."""

import re
from typing import NamedTuple

from palacelog.errors import SourceError

HEAD_SIZE = 8192  # How many bytes tell text from binary. git looks at about as many.

# What chardet may answer. With all that it knows, it takes short texts for DOS and Mac code pages.
_ENCODINGS = """
    utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be
    cp874 cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 iso8859-2 koi8-r koi8-u
    cp932 cp949 gb18030 big5 euc-jp
    """.split()
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")  # Terminal logs hold the others.
# A judgement: random bytes have about one of those in ten, and a text has next to none.
_CHARACTERS_PER_CONTROL = 25


class Decoded(NamedTuple):
    text: str
    legacy_encoding: str | None
    """The encoding that was guessed, or None when the bytes were Unicode."""


def decode(data: bytes) -> str:
    """Return the text in `data`, without a BOM, with "\\n" line ends and U+FFFD for a NUL.

    Raises SourceError when the bytes are not text.
    """
    return decode_with_encoding(data).text


def decode_with_encoding(data: bytes) -> Decoded:
    """Like `decode`, for callers that tell the user about a guess."""
    if is_binary(data[:HEAD_SIZE]) or (encoding := detect_encoding(data)) is None:
        raise SourceError("binary")
    text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")
    return Decoded(text, None if encoding.startswith("utf") else encoding)


def is_binary(head: bytes) -> bool:
    """Tell from the first `HEAD_SIZE` bytes of a file that it cannot be text."""
    text = head.decode(wide_encoding(head) or "latin-1", errors="replace")
    controls = len(_CONTROL.findall(text))
    if controls == 0 and _has_stray_nul(head):
        text = text.replace("\0", "")
    allowed = max(1, len(text) // _CHARACTERS_PER_CONTROL)
    return "\0" in text or text.startswith("%PDF-") or controls > allowed


def wide_encoding(head: bytes) -> str | None:
    """The codec of a file that begins so, if it is UTF-16 or UTF-32."""
    encoding = detect_encoding(head) or ""
    return encoding if encoding.startswith(("utf-16", "utf-32")) else None


def detect_encoding(data: bytes) -> str | None:
    """The name of the codec that reads `data`, or None when there is none."""
    head = data[:HEAD_SIZE]
    has_nuls = b"\0" in head and not _has_stray_nul(head)  # UTF-16 can be valid UTF-8.
    if not has_nuls and _is_utf8(data):
        return "utf-8"
    import chardet  # Slow to load, and few files need it.

    if b"\0" not in head:  # Lines of ASCII say nothing, and would drown a few accents.
        data = b"\n".join(line for line in data.split(b"\n") if not line.isascii())
    return chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False)["encoding"]


def _is_utf8(data: bytes) -> bool:
    """True for damaged UTF-8 too, so that a line cut inside a character garbles no other."""
    valid = data.decode(errors="ignore")
    invalid_sequences = len(data.decode(errors="replace")) - len(valid)
    multibyte_characters = len(valid) - len(valid.encode("ascii", errors="ignore"))
    return invalid_sequences <= multibyte_characters


def _has_stray_nul(head: bytes) -> bool:
    """Pasted output can leave one NUL in a text. Binary formats and UTF-16 have many."""
    return head.count(b"\0") == 1 and len(head) > 16
