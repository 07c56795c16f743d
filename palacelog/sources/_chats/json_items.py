"""The items of a JSON array, or whole JSON objects, parsed as they stream in.

Values are built here from ijson's events because `ijson.items` can limit neither their size nor
their depth, and needs memory in the square of the depth.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import ijson

from palacelog._errors import SourceError
from palacelog.sources._chats import limits
from palacelog.sources._chats.values import Fault

_HOPELESS_DEPTH = 100_000
_LINE = re.compile(rb".+\s*|\s+")

Event = tuple[str, Any]


def item_values(blocks: Iterable[bytes]) -> Iterator[tuple[int, object]]:
    """Yield each item's number and value. The value of an item past a limit is a Fault."""
    builder = _Builder()
    number = 0
    try:
        for events, size in _event_batches(blocks):
            for value in builder.feed(events, size):
                number += 1
                yield number, value
    except SourceError as error:
        if not number:
            raise
        raise SourceError(f"after item {number}: {error}") from error


class _Builder:
    def __init__(self) -> None:
        self._open: list[Any] = []
        self._key = ""
        self._in_array = False
        self._size = 0
        self._fault: Fault | None = None
        self._depth_to_skip = 0

    def feed(self, events: list[Event], size: int) -> Iterator[object]:
        stack = self._open
        for event, value in events:
            if self._fault:
                yield from self._skip(event)
            elif event == "map_key":
                self._key = value
            elif event in ("end_map", "end_array"):
                if not stack:
                    self._in_array = False
                elif len(stack) > 1:
                    stack.pop()
                else:
                    self._size = size = 0
                    yield stack.pop()
            elif event == "start_array" and not stack and not self._in_array:
                self._in_array = True
            elif event in ("start_map", "start_array"):
                container: object = {} if event == "start_map" else []
                if stack:
                    self._add(container)
                stack.append(container)
                if len(stack) > limits.JSON_DEPTH:
                    self._give_up(Fault.TOO_DEEP)
            elif stack:
                self._add(float(value) if isinstance(value, Decimal) else value)
            else:
                yield value
        if stack:
            self._size += size
            if self._size > limits.RECORD_BYTES:
                self._give_up(Fault.TOO_LARGE)

    def _add(self, value: object) -> None:
        parent = self._open[-1]
        if isinstance(parent, dict):
            parent[self._key] = value
        else:
            parent.append(value)

    def _give_up(self, fault: Fault) -> None:
        if not self._in_array:
            raise SourceError(fault)
        self._fault, self._depth_to_skip, self._size = fault, len(self._open), 0
        self._open.clear()

    def _skip(self, event: str) -> Iterator[object]:
        self._depth_to_skip += event.startswith("start_") - event.startswith("end_")
        if self._depth_to_skip > _HOPELESS_DEPTH:
            raise SourceError(Fault.TOO_DEEP)
        if not self._depth_to_skip:
            yield self._fault
            self._fault = None


class _Parser:
    """yajl's errors name no place, so it is given one line at a time."""

    def __init__(self) -> None:
        self.events: list[Event] = ijson.sendable_list()
        self.line = 1
        self.is_closed = False
        self._parser = ijson.basic_parse_coro(self.events, multiple_values=True)

    def send(self, data: bytearray) -> None:
        for line in _LINE.findall(data):
            self._parser.send(line)
            self.line += line.count(b"\n")

    def close(self) -> None:
        self.is_closed = True
        self._parser.close()


def _event_batches(blocks: Iterable[bytes]) -> Iterator[tuple[list[Event], int]]:
    """Yield events with the number of bytes that they came from."""
    parser = _Parser()
    events = parser.events
    waiting = bytearray()
    silent = 0
    try:
        for block in blocks:
            waiting += block
            # yajl reads an unfinished string again from its start at every call, so calls must
            # get rarer as the string grows.
            if len(waiting) <= silent and silent + len(waiting) <= limits.RECORD_BYTES:
                continue
            parser.send(waiting)
            silent += len(waiting)
            waiting.clear()
            if events:
                yield events, silent
                events.clear()
                silent = 0
            elif silent > limits.RECORD_BYTES:
                raise SourceError(Fault.TOO_LARGE)
        parser.send(waiting)
        parser.close()
    except ijson.JSONError as error:
        yield events, 0
        cause = "truncated JSON" if parser.is_closed else f"damaged JSON in line {parser.line}"
        raise SourceError(cause) from error
    except (ArithmeticError, SystemError, ValueError) as error:
        # After these the C backend's last event is corrupt, and reading it would crash Python.
        raise SourceError(f"a number is too large in line {parser.line}") from error
    yield events, 0
