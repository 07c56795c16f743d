"""Secrets that are known by a heading: a table's column, or the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator

from palacelog.ledger.privacy.names import meaning
from palacelog.ledger.privacy.rules import Rule, Span, before, compiled
from palacelog.ledger.privacy.values import (
    is_literal,
    is_made_up_word,
    looks_like_key,
    looks_like_password,
)

_HEADING = r"""(?imx)
    (?: password | passwd | secret | token | key ) [*"`]{0,2} (?= [ ]*+ (?: [,;|│\t] | \r?$ ) )
    (?P<rest> [\w ,;|│\t*"`-]{0,200}+ ) \r?\n
"""
_ROW = r"[^\n]{1,1000}+ (?: \n | \Z )"
_ALIGNED_HEADING = r"""(?x)
    (?<=[ ][ ]) (?P<name> PASSWORD | Password | TOKEN | Token | SECRET | Secret )
    (?: [ ][ ] [A-Za-z ]{1,100}+ )? \r?\n (?: [-= ]++ \r?\n )?
"""
_INSERT = r"""(?ix)
    insert [ ] into [ ] \S{1,80}? [ ]? \( (?P<columns> [^()]{1,500}+ ) \) \s*+ values
"""
_TUPLE = r"[\s,]*+ \( (?P<cells> (?: '[^'\n]*+' | [^()'] | \(\) ){1,1000}+ ) \)"
_DATA = r"""(?x)
    [dD]ata: \r?\n (?P<entries> (?P<indent> [ ]++ ) [^\n]*+ (?: \n (?P=indent) [^\n]*+ )*+ )
"""
_ENTRY = r"""(?m) ^ [ ]++ (?P<name> [\w.-]++ ) : [ ]++ ["']? (?P<value> [^\s"']++ ) ["']? \r?$"""
# How far from its data an object's kind is looked for. A judgement: longer than usual metadata.
_MAX_METADATA = 1000


def _cell_secret(heading: str, cell: str, start: int) -> Iterator[Span]:
    kind, proof = meaning(heading)
    value = cell.strip(" \r\n\"'`")
    is_password = proof and kind == "password"
    if kind and (
        looks_like_key(value)
        or (is_password and (looks_like_password(value) or is_made_up_word(value)))
    ):
        start += cell.index(value)
        yield start, start + len(value), kind


def _columns(match: re.Match[str]) -> Iterator[Span]:
    """Read the rows below a line of headings, for as long as they have as many cells."""
    line = before(match).rpartition("\n")[2] + match[0]
    separator = max("|│\t;,", key=line.count)
    headings = line.split(separator)
    if len(headings) < 2 or not compiled(r"""[\w ,;|│\t*"`-]++ \r?\n""").fullmatch(line):
        return
    if separator in ",;" and (line[0].isspace() or not headings[-1].strip()):  # Arguments in code.
        return
    position = match.end()
    while row := compiled(_ROW).match(match.string, position):
        cells = row[0].split(separator)
        if row[0].strip("-+=:|─┼├┤ \r\n"):
            # Stopping at the next line of headings keeps the time linear.
            if len(cells) != len(headings) or _is_headings(cells):
                return
            for heading, cell in zip(headings, cells, strict=True):
                yield from _cell_secret(heading, cell, position)
                position += len(cell) + 1
        position = row.end()


def _aligned_column(match: re.Match[str]) -> Iterator[Span]:
    """Read what starts below a heading, in a table that is laid out with spaces."""
    line = before(match).rpartition("\n")[2]
    position = match.end()
    while line.strip() and (row := compiled(_ROW).match(match.string, position)):
        cell = compiled(r"(?<=[ ]) \S++").match(match.string, position + len(line), row.end())
        if not cell or not (spans := list(_cell_secret(match["name"], cell[0], cell.start()))):
            return
        yield from spans
        position = row.end()


def _is_headings(cells: list[str]) -> bool:
    ending = compiled(r"""(?i) (?: password | passwd | secret | token | key ) [*"`]{0,2} \s*+ $""")
    return any(map(ending.search, cells))


def _inserted(match: re.Match[str]) -> Iterator[Span]:
    headings = match["columns"].split(",")
    position = match.end()
    while row := compiled(_TUPLE).match(match.string, position):
        cells = compiled(r"(?: '[^']*+' | [^,'] )++").finditer(match.string, *row.span("cells"))
        for heading, cell in zip(headings, cells, strict=False):
            yield from _cell_secret(heading, cell[0], cell.start())
        position = row.end()


def _secret_data(match: re.Match[str]) -> Iterator[Span]:
    above = before(match, _MAX_METADATA).rpartition("---")[2]
    below = match.string[match.end() : match.end() + _MAX_METADATA].partition("---")[0]
    if compiled(r"(?: \s | string | ^ ) \Z").search(above[-6:]) and compiled(
        r"kind:[ ]Secret\b"
    ).search(above + below):
        for entry in compiled(_ENTRY).finditer(match.string, *match.span("entries")):
            value = entry["value"]
            is_encoded = len(value) % 4 == 0 and not above.endswith("string")
            if is_literal(value) and (is_encoded or looks_like_password(value)):
                yield *entry.span("value"), meaning(entry["name"])[0] or "secret"


RULES: tuple[Rule, ...] = (
    ("passw|secret|token|key", _HEADING, _columns),
    ("password|token|secret", _ALIGNED_HEADING, _aligned_column),
    ("insert into ", _INSERT, _inserted),
    ("data:\n|data:\r", _DATA, _secret_data),
)
