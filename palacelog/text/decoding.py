"""Bytes to text."""

import codecs
import re
from collections import Counter

from palacelog.errors import SourceError

HEAD_SIZE = 8192  # How many bytes tell text from binary.

_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # Starts like the mark of UTF-16, so it is tried first.
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")  # Terminal logs hold the others.
_ASCII = bytes(range(128))

# Detectors confuse the Latin code pages where accents are few, as in a note or in source code.
# The right one shows the letters of one language. On a tie the earlier page wins.
_ALPHABETS = {
    "cp1252": "àâçéèêëîïôùûüœ áéíñóúü¿¡ºª äöüßé áàâãçéêíóôõúºª àèéìòù åäöé æøåé àçèéíïòóúü",
    "cp1250": "ąćęłńóśźż áčďéěíňóřšťúůýž áäčďéíĺľňóôŕšťúýž áéíóöőúüű čćđšž ăâîşţ",
    "iso8859-2": "ąćęłńóśźż áčďéěíňóřšťúůýž",
    "cp1254": "âçğıİöşü",
    "cp1257": "ąčęėįšųūž āčēģīķļņšūž",
}
_PUNCTUATION = "\xa0–—‘’‚“”„«»…•·€£§°©®™×±µ"
_SIGN_IN_A_WORD = re.compile(r"(?<=[a-z])[¿¡£](?![0-9])|£(?=[a-z])")


def decode(data: bytes) -> str:
    """Return the text in `data`, without a BOM, with "\\n" line ends and U+FFFD for a NUL.

    Raises SourceError when the bytes are not text.
    """
    head = data[:HEAD_SIZE]
    if is_binary(head):
        raise SourceError("binary")
    text = data.decode(_evident_encoding(head) or _guessed_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def is_binary(head: bytes) -> bool:
    """Tell from the first `HEAD_SIZE` bytes of a file that it cannot be text."""
    text = head.decode(_evident_encoding(head) or "latin-1", errors="replace")
    controls = len(_CONTROL.findall(text))
    if controls == 0 and _has_stray_nul(head):
        text = text.replace("\0", "")
    return "\0" in text or text.startswith("%PDF-") or controls > max(1, len(text) // 25)


def _has_stray_nul(head: bytes) -> bool:
    """Pasted output can leave one NUL in a text. Binary formats and UTF-16 have many."""
    return head.count(b"\0") == 1 and len(head) > 16


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" not in head or _has_stray_nul(head):
        return None
    # UTF-16 without a mark is also valid UTF-8, but only one reading gives words and spaces.
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, errors="replace").removesuffix("\ufffd")
        plain = len(text.encode("ascii", errors="ignore"))
        odd = sum(c == "\ufffd" or not (c.isprintable() or c.isspace()) for c in text)
        spaced = " " in text or "\n" in text
        if (spaced or plain > len(text) // 2) and odd <= len(text) // 50:
            return encoding
    return None


def _guessed_encoding(data: bytes) -> str:
    valid = data.decode("utf-8", errors="ignore")
    stray_bytes = len(data) - len(valid.encode())
    accents = len(valid) - len(valid.encode("ascii", errors="ignore"))
    if stray_bytes <= accents:  # Other encodings seldom form valid sequences by chance.
        return "utf-8"
    if latin := _latin_page(data):
        return latin
    import chardet  # Few files need it, and it is slow to load.

    era = chardet.EncodingEra.MODERN_WEB
    if encoding := chardet.detect(data, encoding_era=era, prefer_superset=True)["encoding"]:
        return encoding
    raise SourceError("binary")


def _latin_page(data: bytes) -> str | None:
    """Return the code page under which nearly all accented letters belong to one language."""
    high = data.translate(None, _ASCII)
    if sum(map(len, re.findall(rb"[\x80-\xff]{4,}", data))) > max(4, len(high) // 2):
        return None  # Whole words without an ASCII letter are another script.
    misfits = {}
    for page, alphabets in _ALPHABETS.items():
        counts = Counter(high.decode(page, errors="replace"))
        known = (set(letters + letters.upper() + _PUNCTUATION) for letters in alphabets.split())
        fitting = max(sum(counts[letter] for letter in letters) for letters in known)
        misplaced = _SIGN_IN_A_WORD.findall(data.decode(page, errors="replace"))
        misfits[page] = len(high) - fitting + len(misplaced)
    page = min(misfits, key=misfits.__getitem__)
    return page if misfits[page] <= max(1, len(high) // 4) else None
