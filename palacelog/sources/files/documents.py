"""PDFs, Word documents and notebooks as text that knows its pages or cells.

Each is parsed in a process of its own (`extract.py`). A small file can ask a parser for any amount
of memory and time, and a crash in one must not take a mine or the worker with it.
"""

import subprocess
import sys
from bisect import bisect_right
from itertools import accumulate, pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from palacelog.errors import SourceError
from palacelog.sources.files.read import Unreadable
from palacelog.text.chunks import Piece, cut

SUFFIXES = (".pdf", ".docx", ".ipynb")
MEGABYTE = 1024**2

_EXTRACTOR = "palacelog.sources.files.extract"
_LFS_POINTER = b"version https://git-lfs."
# Judged: the limit is on processor time, and a busy machine needs this many times as long.
_WALL_TIME_FACTOR = 10


class Limits(Struct, frozen=True):
    """Judgements, set well above what a long book needs."""

    file_megabytes: int = 100
    unpacked_megabytes: int = 200
    pages: int = 5000
    characters: int = 10_000_000
    json_values: int = 5_000_000
    memory_megabytes: int = 1024
    seconds: float = 60


LIMITS = Limits()


class Part(Struct, frozen=True):
    """A page, a paragraph or a cell, with the numbers of the units that it begins and ends in."""

    text: str
    first: int
    last: int
    is_apart: bool = False
    """Whether it shares no drawer with the part before it."""


class Extract(Struct, frozen=True, tag=True):
    unit: str
    """What the parts' numbers count: "page", "paragraph" or "cell"."""
    parts: list[Part]
    notice: str | None = None
    """What could not be read, though the rest could."""

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts)

    def cut(self, text: str) -> list[Piece]:
        """Cut the filtered text into pieces that give their units' numbers in place of lines.

        The privacy filter moves offsets, but leaves every line break. So parts are found by line.
        """
        tops = list(accumulate((part.text.count("\n") + 2 for part in self.parts[:-1]), initial=0))
        offsets = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=0))
        apart = {top for top, part in zip(tops, self.parts, strict=False) if part.is_apart}
        end = len(offsets) - 1
        pieces = []
        for top, bottom in pairwise(sorted({0, *(top for top in apart if top < end), end})):
            offset = offsets[top]
            for piece in cut(text[offset : offsets[bottom]]):
                first = self.parts[bisect_right(tops, top + piece.first_line - 1) - 1].first
                last = self.parts[bisect_right(tops, top + piece.last_line - 1) - 1].last
                pieces.append(Piece(offset + piece.start, offset + piece.end, first, last))
        return pieces


class Refusal(Struct, frozen=True, tag=True):
    reason: str


def is_document(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_extract(path: Path, limits: Limits = LIMITS) -> Extract:
    """Raises SourceError for a file with nothing to read, and otherwise Unreadable."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            head = file.read(len(_LFS_POINTER))
    except OSError as error:
        raise Unreadable.because(error) from error
    if not head or head == _LFS_POINTER:
        raise SourceError("a Git LFS pointer" if head else "empty")
    if size > limits.file_megabytes * MEGABYTE:
        raise Unreadable(f"larger than {limits.file_megabytes} MB")
    result = _run_extractor(path, limits)
    if isinstance(result, Refusal):
        raise Unreadable(result.reason)
    if not result.parts:
        raise SourceError("empty")
    return result


def too_slow(limits: Limits) -> str:
    return f"takes more than {limits.seconds:g} seconds to read"


def _run_extractor(path: Path, limits: Limits) -> Extract | Refusal:
    try:
        done = subprocess.run(
            # Without -P, a file in the current folder could stand in for a library.
            [sys.executable, "-P", "-m", _EXTRACTOR, path.absolute()],
            input=msgspec.json.encode(limits),
            capture_output=True,
            timeout=limits.seconds * _WALL_TIME_FACTOR,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Refusal(too_slow(limits))
    except OSError as error:
        return Refusal(f"its parser could not be started: {error.strerror}")
    try:
        result: Extract | Refusal = msgspec.json.decode(done.stdout, type=Extract | Refusal)
    except msgspec.DecodeError:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        cause = said or f"exit status {done.returncode}"
        return Refusal(f"its parser stopped ({cause}); it is damaged, or memory ran out")
    return result
