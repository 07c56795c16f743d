"""A sentence as cues see it: lower-case words, with a comma between clauses."""

import re
import string
import unicodedata

PAUSE = ","
QUOTED = "\x01"
"""Stands for a quotation or a code span, whose words are not the speaker's."""

_QUOTATION = re.compile(
    r"""`[^`]{1,200}+`|"[^"]{1,400}+"|[“„«][^“”„«»]{1,400}+[”»“]"""
    r"""|['‘](?<!\w.)\w(?:[^'‘’]|['’](?=\w)){0,200}+['’]"""
)
_QUOTE_MARK = re.compile(r"""[`"“„«‘'](?<!\w')""")
_WIDE_PAUSE = re.compile("[—–…→]")
_WIDE_MARK = re.compile("[¡«»¿´\u2010-\u206f\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]")
_PAUSES = b",;:()"
_MARKS = bytes(sorted(set(string.punctuation.encode()) - set(_PAUSES + b"-_./")))
# Translating bytes is several times faster than translating a string or matching its words.
_TABLE = bytes.maketrans(
    _PAUSES + _MARKS + b"\n\r\t", b"," * len(_PAUSES) + b" " * (len(_MARKS) + 3)
)


def words_of(sentence: str) -> list[str]:
    """Apostrophes part words. Hyphens, dots and slashes inside one do not, so a path is no cue."""
    if _QUOTE_MARK.search(sentence):
        sentence = _QUOTATION.sub(f" {QUOTED} ", sentence)
    if not sentence.isascii():
        sentence = unicodedata.normalize("NFC", sentence)
        sentence = _WIDE_MARK.sub(" ", _WIDE_PAUSE.sub(PAUSE, sentence))
    spaced = f"{sentence.lower()} ".encode("utf-8", "replace").translate(_TABLE).decode()
    spaced = spaced.replace("...", PAUSE).replace(" - ", PAUSE).replace(" -- ", PAUSE)
    return spaced.replace(PAUSE, " , ").replace(". ", " ").split()


def line_of(words: list[str]) -> str:
    """What patterns are matched against: every word has a space on both sides."""
    return f" {' '.join(words)} "
