"""Finding a text's sentences, outside code, tables and logs, and preparing them to be shown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from palacelog.text.cues import abbreviations
from palacelog.text.labels import clipped

_WRAP_COLUMN = 55
"""A line that had room for the next word before this column was ended on purpose."""
_STOPS = tuple(".!?…。！？")

_CODE_ENDINGS = ("{", "}", ");", "];", "};", "=", "(", "[", "\\", "/>", '",', "',", '";', "';")

_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_BULLET = re.compile(r"(?:[-*+•–]|\d{1,3}[.)])[ \t]++(?:\[[ xX]\][ \t]++)?")
_UNDERLINE = re.compile(r"(?:={3,}+|-{3,}+|\^{3,}+)$")
_NOT_PROSE = re.compile(
    r"""
      [#>|<$%@{}\]─-▟⎿❯➜✓✔✗✘] | // | /\* | \*/ | \.\.\ | !\[ | [-=*_+]{3}
    | (?:\*\*[^*]{1,80}(?<![.!])\*\*|__[^_]{1,80}__):?$            # a heading in bold
    | \[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d | \[?\d\d:\d\d:\d\d    # a log's time
    | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAIL|FAILED|PASS|PASSED)\b
    | (?:error|warning|fatal|hint|remote|panic|usage|debug\d?)(?:\[\w{1,12}\])?:
    | npm\ (?:ERR|WARN) | Traceback\ \( | File\ " | at\ [\w.$<>]{1,120}+\ ?\(
    | [\w./\\-]{1,120}+(?::\d|(?<=Error):|(?<=Exception):|\ [-+:]?=\ |\t|→)
    | (?:def|fn|func|function|class)\ \w{1,80}+[(:<] | (?:const|let|var)\ \w{1,80}+\ ?[=:]
    | (?:from\ [\w.]{1,80}+\ import\ |import\ [\w.]{1,80}+;?$)
    """,
    re.VERBOSE,
)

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
_CODE_OR_MARKUP = re.compile(
    r"[`{}<>|\\\[\]=*^\t\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd─-▟【】]"
    r"|://|::|&&|~~|\$\(|&\w{2,6};|\w\((?!s?\))|(?<!\S)#+\s|[!-~]{48}"
)
_OPENING = re.compile(r"[\w\"'“‘«„¿¡(「]|[.~/@][\w/]")

# The words with which people lead up to a request.
_PREAMBLE = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|so|oh|well|hmm+|great|thanks|now|and|also|yes|sure|please|maybe|first|"
    r"(?:can|could|would) (?:you|we)|let['’]?s|help me(?: to)?|i(?:['’]d| would) like (?:you )?to|"
    r"i want you to|we need to)\b[\s,.!:]*)+"
)
_NUMBERING = re.compile(r"^\(?\d{1,2}[.)] ", re.MULTILINE)


class Block(NamedTuple):
    start: int
    end: int
    item: bool
    """Whether it is a list item. Its bullet lies before `start`."""


def blocks(text: str) -> Iterator[Block]:
    """Yield the stretches of prose that no sentence crosses. A hard-wrapped paragraph is one."""
    lines: list[Block] = []
    fence = ""
    in_list = False
    position = 0
    for raw in text.split("\n"):
        offset, position = position, position + len(raw) + 1
        line = raw.strip()
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]):
                fence = ""
            continue
        if line:
            indent = raw.index(line[0])
            bullet = _BULLET.match(line)
            content = line[bullet.end() :] if bullet else line
            indented = indent >= 4 or raw[0] == "\t"
            code = indented and not in_list and not (lines and _looks_wrapped(text, lines[-1]))
            in_list = not code and (bullet is not None or (in_list and indent > 0))
            if content.startswith(("```", "~~~")) and (opening := _FENCE.match(content)):
                fence = opening[0]
            elif not code and _is_prose(content):
                if bullet and lines:
                    yield from _unwrapped(text, lines)
                    lines = []
                end = offset + indent + len(line)
                lines.append(Block(end - len(content), end, bullet is not None))
                continue
            elif len(lines) == 1 and _is_title(text, lines[0], line):
                lines = []
        if lines:
            yield from _unwrapped(text, lines)
            lines = []
    yield from _unwrapped(text, lines)


def _is_prose(line: str) -> bool:
    return bool(line) and not (
        line.endswith(_CODE_ENDINGS)
        or _NOT_PROSE.match(line)
        or (line.count(" | ") > 1 and "`" not in line)
        or ("    " in line and not line.endswith(_STOPS))
    )


def _is_title(text: str, line: Block, below: str) -> bool:
    return bool(_UNDERLINE.match(below)) and not line.item and not _is_closed(text, line)


def _is_closed(text: str, line: Block) -> bool:
    return text[max(line.start, line.end - 5) : line.end].rstrip(_CLOSERS + "`").endswith(_STOPS)


def _looks_wrapped(text: str, line: Block) -> bool:
    return line.end - line.start >= _WRAP_COLUMN and text[line.end - 1] not in ":.!?"


def _unwrapped(text: str, lines: list[Block]) -> list[Block]:
    """Join the lines that were only wrapped. People also put one unpunctuated remark on each."""
    if len(lines) < 2:
        return lines
    joined = []
    punctuated = _is_closed(text, lines[-1]) or text[lines[-1].end - 1] == ":"
    first = previous = lines[0]
    for line in lines[1:]:
        word = text[line.start : min(line.end, line.start + 30)].partition(" ")[0]
        full = previous.end - previous.start + len(word) >= _WRAP_COLUMN
        goes_on = not word[0].isupper()
        ending = text[previous.end - 1]
        wrapped = sum([full, goes_on, punctuated]) >= 2 and (ending != ":" or (full and goes_on))
        if not wrapped and ending != ",":
            joined.append(Block(first.start, previous.end, first.item))
            first = line
        previous = line
    return [*joined, Block(first.start, previous.end, first.item)]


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
        if mark == "." and _is_abbreviation(
            text[max(start, found.start() - 9) : found.start()], following
        ):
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
        and not _CODE_OR_MARKUP.search(words)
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


def _is_abbreviation(before: str, following: re.Match[str]) -> bool:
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


def asked_for(prompt: str, length: int) -> str:
    """The first sentences of a prompt that are a person's and not pasted, less their preamble."""
    request = ""
    for sentence in typed_sentences(prompt):
        request = f"{request} {sentence}".strip()
        if len(request.split()) >= 6:
            break
    return clipped(request, length)


def typed_sentences(prompt: str) -> Iterator[str]:
    """The sentences of a prompt that are a person's and not pasted, less their preamble."""
    lines = _NUMBERING.sub("", prompt[:2000]).splitlines()
    prompt = "\n".join(line if _is_typed(line) else "" for line in lines)
    has_begun = False
    for start, end in sentences(prompt):
        sentence = plain(prompt[start:end])
        preamble = None if has_begun else _PREAMBLE.match(sentence)
        if sentence := sentence[preamble.end() if preamble else 0 :].strip():
            has_begun = True
            yield sentence


def _is_typed(line: str) -> bool:
    """Pasted output begins with a bracket, a symbol or a time, or is mostly not letters."""
    line = line.strip()
    opens_well = line[:1].isalpha() or line.startswith(("/", "`", '"', "¿", "¡", "@", "- "))
    return opens_well and sum(
        character.isalnum() or character in " ,.?!'" for character in line
    ) > 0.85 * len(line)
