"""The values of a JSON Lines stream."""

import json
from collections.abc import Iterable, Iterator

import msgspec

from palacelog._errors import SourceError
from palacelog.sources._chats import limits
from palacelog.sources._chats.values import Fault

# A crash can leave a run of NULs, and joined files leave byte order marks.
_PADDING = b" \t\r\0\xef\xbb\xbf"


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
                yield number, parse_json(line)
            pending.clear()
        _extend(pending, rest, number + 1)
    if line := pending.strip(_PADDING):
        value = parse_json(line)
        yield number + 1, Fault.HALF_WRITTEN if value is Fault.NOT_JSON else value


def parse_json(data: bytes | bytearray) -> object:
    """Return the value in `data`, or a Fault."""
    try:
        try:
            value = msgspec.json.decode(data)
        except ValueError:
            # Home-made files hold NaN and raw tabs, which only the slower parser takes.
            value = json.loads(data.decode(), strict=False)
    except RecursionError:
        return Fault.TOO_DEEP
    except ValueError:
        return Fault.NOT_JSON
    may_be_deep = data.count(b"[") + data.count(b"{") > limits.JSON_DEPTH
    return Fault.TOO_DEEP if may_be_deep and _too_deep(value) else value


def _extend(line: bytearray, more: bytes, number: int) -> None:
    line += more
    if len(line) > limits.RECORD_BYTES:
        raise SourceError(f"line {number} is longer than {limits.in_words(limits.RECORD_BYTES)}")


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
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
