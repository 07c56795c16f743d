"""The sentences of a text, and whether one is fit to be shown by itself."""

import re
from collections.abc import Iterator

from palacelog._text.statements.blocks import blocks
from palacelog._text.statements.languages import abbreviations

_CLOSERS = "\"'”’»)*_"
# Code spans, quotations and bold spans are matched too, so that a stop inside one ends nothing.
_BOUNDARY = re.compile(
    r"""
    [.!?。！？`"“«*]
    (?: (?<=[.!?]) ["'”’»)*_]{0,4}+ (?=\s) (?!\s»)
      | (?<=[。！？]) [。！？」』”）]*+
      | (?<=`) [^`]{1,200}+ `
      | (?<=\*) \* (?=\w) [^*]{1,200}+ \*\*
      | (?<=") (?<!\w") [^"]{1,400}+ "
      | (?<=[“«]) [^“”«»]{1,400}+ [”»] )
    """,
    re.VERBOSE,
)
_QUOTED_STOP = re.compile(r"[.!?]\s?[\"”»*]{1,2}\s+[A-ZÀ-Þ]")
_NOT_SPACE = re.compile(r"\S")
_INITIALS = re.compile(r"[A-Z](?:\.[A-Z])+")
_LAST_WORD = re.compile(r"(?<![\w.'’/-])[\w.]{1,8}$")

_CODE_SPAN = re.compile(r"`([^`]{1,200}+)`")
_IDENTIFIER = re.compile(r"(?=.{1,40}$)[\w.~/@:#+*-]++(?:\(\))?(?: [\w./@:-]++){0,2}")
_LINK = re.compile(r"!?\[([^\[\]]{1,200}+)\]\([^()\s]{1,500}+\)")
_BOLD = re.compile(r"\*\*(?=\S)([^*]{1,400}+)\*\*")
_ITALIC = re.compile(r"(?<![\w*])(?:\*(?=\w)([^*]{1,200}+)\*|_(?=\w)([^_]{1,200}+)_)(?![\w*])")
_DEBRIS = re.compile(
    r"[`{}<>|\\\[\]=*^\t\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd─-▟【】]"
    r"|://|::|&&|~~|\$\(|&\w{2,6};|\w\((?!s?\))|(?<!\S)#+\s|[!-~]{48}"
)
_OPENING = re.compile(r"[\w\"'“‘«„¿¡(「]|[.~/@][\w/]")


def sentences(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each prose sentence, or of a list item without its bullet."""
    for block in blocks(text):
        yield from sentences_between(text, block.start, block.end)


def sentences_between(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the sentences of one block."""
    for found in _BOUNDARY.finditer(text, start, end):
        mark, stop = found[0][0], found.end()
        if mark == "`" or (mark in '"“«*' and not _quotation_ends_it(text, stop, end)):
            continue
        following = _NOT_SPACE.search(text, stop, end)
        if following is None:
            break
        if mark == "." and _goes_on(text[max(start, found.start() - 9) : found.start()], following):
            continue
        yield start, stop
        start = following.start()
    yield start, end


def is_clean(sentence: str) -> bool:
    """Whether this is a whole sentence with no code fragment or markup.

    A short `identifier` in backticks is fine, and so is the emphasis that `plain` removes.
    """
    if not all(_IDENTIFIER.fullmatch(code) for code in _CODE_SPAN.findall(sentence)):
        return False
    words = _without_emphasis(_CODE_SPAN.sub("x", sentence)).strip()
    ending = words.rstrip(_CLOSERS)
    return bool(
        _OPENING.match(words)
        and not _DEBRIS.search(words)
        and not ending.endswith((":", ",", ";", "-", "–", "—", "..", "…", "/", "&", "："))
        and words.count("(") == words.count(")")
        and words.count("«") == words.count("»")
        and sum(map(words.count, '"“”„')) % 2 == 0
        and sum(map(str.isalpha, words)) * 2 > len(words)
        and (len(words.split()) > 1 or ending.endswith(("。", "！", "？")))
    )


def plain(sentence: str) -> str:
    """The sentence without emphasis, backticks and link markup, and on one line."""
    code: list[str] = []

    def set_aside(span: re.Match[str]) -> str:
        code.append(span[1])
        return "\0"

    masked = _CODE_SPAN.sub(set_aside, sentence.replace("\0", "")).replace("`", "")
    pieces = _without_emphasis(masked).replace("**", "").split("\0")
    joined = "".join(piece + span for piece, span in zip(pieces, [*code, ""], strict=False))
    return " ".join(joined.split())


def _without_emphasis(text: str) -> str:
    if not ("*" in text or "_" in text or "[" in text):
        return text
    text = _BOLD.sub(r"\1", _LINK.sub(r"\1", text))
    return _ITALIC.sub(lambda found: found[1] or found[2], text)


def _quotation_ends_it(text: str, stop: int, end: int) -> bool:
    return any(_QUOTED_STOP.match(text, stop - back, end) for back in (2, 3))


def _goes_on(before: str, following: re.Match[str]) -> bool:
    """Whether the full stop after `before` belongs to an abbreviation or an ellipsis."""
    if before.endswith("."):
        return not following[0].isupper()
    last = before.rpartition(" ")[2]
    if len(last) > 1 and last.isalpha() and last != "etc":
        return last.lower() in abbreviations()
    found = _LAST_WORD.search(last)
    if found is None:
        return False
    word = found[0]
    if word.lower() in abbreviations() or _INITIALS.fullmatch(word):
        return True
    if len(word) == 1 or word[-2] == "." or word == "etc":
        return word[-1].isalpha() and not following[0].isupper()
    return False
