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
_COUNTED_BYTES = 10_000  # Where the two tests of depth took as long, on coding transcripts.
_GLUE = re.compile(r"\ufeff?(?=\{)")


def line_values(blocks: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yield the number and value of each line that is not blank. A bad line's value is a Fault."""
    pending = bytearray()
    number = 0
    for block in blocks:
        start = 0
        while (end := block.find(b"\n", start)) >= 0:
            number += 1
            line, start = block[start:end], end + 1
            if pending or len(line) > model.RECORD_BYTES:
                _extend(pending, line, number)
                line, pending = bytes(pending), bytearray()
            if line := line.strip(_PADDING):
                for value in _values(line):
                    yield number, value
        _extend(pending, block[start:], number + 1)
    if line := bytes(pending.strip(_PADDING)):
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


def _values(line: bytes) -> list[object]:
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
    # Counting brackets is the cheaper test for a short value. A long one is mostly strings.
    is_short = len(data) < _COUNTED_BYTES
    if is_short and data.count(b"[") + data.count(b"{") <= model.JSON_DEPTH:
        return value
    return Fault.TOO_DEEP if _too_deep(value) else value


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
