"""Where the prose of a text is: its paragraphs and list items, less code, tables and logs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_WRAPPED_FROM = 55
"""A line that had room for the next word before this column was ended on purpose."""
_STOPS = tuple(".!?…。！？")
_CLOSERS = "\"'”’»)*_`"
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
            code = indented and not in_list and not (lines and _runs_on(text, lines[-1]))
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
    return text[max(line.start, line.end - 5) : line.end].rstrip(_CLOSERS).endswith(_STOPS)


def _runs_on(text: str, line: Block) -> bool:
    return line.end - line.start >= _WRAPPED_FROM and text[line.end - 1] not in ":.!?"


def _unwrapped(text: str, lines: list[Block]) -> list[Block]:
    """Join the lines that were only wrapped. People also put one unpunctuated remark on each."""
    if len(lines) < 2:
        return lines
    joined = []
    punctuated = _is_closed(text, lines[-1]) or text[lines[-1].end - 1] == ":"
    first = previous = lines[0]
    for line in lines[1:]:
        word = text[line.start : min(line.end, line.start + 30)].partition(" ")[0]
        full = previous.end - previous.start + len(word) >= _WRAPPED_FROM
        goes_on = not word[0].isupper()
        ending = text[previous.end - 1]
        wrapped = full + goes_on + punctuated >= 2 and (ending != ":" or (full and goes_on))
        if not wrapped and ending != ",":
            joined.append(Block(first.start, previous.end, first.item))
            first = line
        previous = line
    return [*joined, Block(first.start, previous.end, first.item)]
