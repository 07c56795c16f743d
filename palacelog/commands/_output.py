"""Writing to a terminal or a pipe. Data goes to stdout, and everything else to stderr."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

import msgspec
import typer

from palacelog._text.counting import counted as counted

# What a terminal would obey instead of showing: control characters and overrides of direction.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def inert(text: str) -> str:
    """Anyone's text, made safe to print."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return inert(text).replace("\n", "\\n")


def show(text: str = "") -> None:
    """Print text that has been made inert, and may have been styled since."""
    typer.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def notice(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=not is_unicode)
    print(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def show_table(rows: Iterable[Sequence[str | int]]) -> None:
    """Align text to the left and numbers to the right."""
    rows = list(rows)
    cells = [[f"{one:,}" if isinstance(one, int) else one_line(one) for one in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row, texts in zip(rows, cells, strict=True):
        gaps = (" " * (width - _width(text)) for width, text in zip(widths, texts, strict=True))
        padded = [
            gap + text if isinstance(value, int) else text + gap
            for value, text, gap in zip(row, texts, gaps, strict=True)
        ]
        show("  ".join(padded).rstrip())


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)
