"""JSON Lines, parsed as they stream in. Antigravity's hooks load this, so it stays light."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

import msgspec

from palacelog.errors import SourceError
from palacelog.sources.chats import model
from palacelog.sources.chats.model import Fault

# A crash can leave a run of NULs, and joined files leave byte order marks.
_PADDING = b" \t\r\0\xef\xbb\xbf"
_GLUE = re.compile(r"\ufeff?(?=\{)")


def line_values(blocks: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yield the number and value of each line that is not blank. A bad line's value is a Fault."""
    pending = bytearray()
    number = 0
    for block in blocks:
        *ends, rest = block.split(b"\n")
        for end in ends:
            number += 1
            _extend(pending, end, number)
            if line := pending.strip(_PADDING):
                yield from ((number, value) for value in _values(line))
            pending.clear()
        _extend(pending, rest, number + 1)
    if line := pending.strip(_PADDING):
        for value in _values(line):
            yield number + 1, Fault.HALF_WRITTEN if value is Fault.NOT_JSON else value


def unglued(line: str) -> list[str]:
    """Part the objects of a line. Joining files leaves two where one had no last line break."""
    starts = [0]
    decoder = json.JSONDecoder(strict=False)
    position = line.find("{")
    with suppress(ValueError, RecursionError):  # What is left is one damaged part.
        while glue := _GLUE.match(line, decoder.raw_decode(line, position)[1]):
            starts.append(glue.start())
            position = glue.end()
    return [line[start:end] for start, end in pairwise([*starts, len(line)])]


def _values(line: bytearray) -> list[object]:
    value = parse_json(line)
    if value is not Fault.NOT_JSON or not line.startswith(b"{"):
        return [value]
    parts = unglued(line.decode(errors="replace"))
    return [parse_json(part.encode().strip(_PADDING)) for part in parts]


def parse_json(data: bytes | bytearray) -> object:
    """Return the value in `data`, or a Fault."""
    try:
        try:
            value = msgspec.json.decode(data)
        except ValueError:
            # Home-made files hold NaN and raw tabs, which only the slower parser takes.
            value = json.loads(data.decode().replace("\0", "\ufffd"), strict=False)
    except RecursionError:
        return Fault.TOO_DEEP
    except ValueError:
        return Fault.NOT_JSON
    may_be_deep = data.count(b"[") + data.count(b"{") > model.JSON_DEPTH
    return Fault.TOO_DEEP if may_be_deep and _too_deep(value) else value


def _extend(line: bytearray, more: bytes, number: int) -> None:
    line += more
    if len(line) > model.RECORD_BYTES:
        raise SourceError(f"line {number} is longer than {model.in_words(model.RECORD_BYTES)}")


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(model.JSON_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
