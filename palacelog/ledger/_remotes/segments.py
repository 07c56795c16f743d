"""The files of a folder remote. docs/replication.md specifies them.

A file's name states its size and checksum, and no file ever changes. So a copy that is under way
can be told from a damaged one, and two machines never write different things under one name.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.json import Decoder, Encoder

from palacelog.ledger._header import Header
from palacelog.ledger._receiving import Record
from palacelog.ledger._remotes.protocol import Unfinished, Unsound

_T = TypeVar("_T")
_SPAN = r"([1-9]\d{0,17})-([1-9]\d{0,17})"
_END = r"[0-9a-f]{8}-(\d{1,12})-([0-9a-f]{16})"
_HEADERS = re.compile(rf"{_SPAN}-([0-9a-f]{{16}})-{_END}\.headers")
_PAYLOADS = re.compile(rf"{_SPAN}-w(\d{{1,18}})p(\d{{1,18}})-{_END}\.payloads")
_REMEDY = "delete it, and a machine that has its events writes them again"

_HEADER_LINES = Decoder(tuple[str, int, str, int, int, str, str, str, str, int, str, str, str])


class Parcel(Struct, array_like=True):
    """One event's payload, or why it is not there."""

    sequence: int
    state: str
    salt: str | None = None
    body: str | None = None

    @classmethod
    def of(cls, record: Record) -> "Parcel":
        salt = None if record.salt is None else record.salt.hex()
        return cls(record.header.sequence, record.state, salt, record.body)


class File(NamedTuple):
    folder: Path
    name: str
    first: int
    last: int
    size: int
    checksum: str
    tip: str | None
    """The start of the last header's hash. None in a file of payloads."""
    withheld: int = 0
    purged: int = 0

    @classmethod
    def named(cls, folder: Path, name: str) -> "File | None":
        if found := _HEADERS.fullmatch(name):
            first, last, tip, size, checksum = found.groups()
            return cls(folder, name, int(first), int(last), int(size), checksum, tip)
        if found := _PAYLOADS.fullmatch(name):
            first, last, withheld, purged, size = map(int, found.groups()[:5])
            return cls(folder, name, first, last, size, found[6], None, withheld, purged)
        return None

    @property
    def path(self) -> Path:
        return self.folder / self.name

    def headers(self) -> list[tuple[Header, bytes]]:
        try:
            found = [
                (Header(*line[:10], *map(bytes.fromhex, line[10:12])), bytes.fromhex(line[12]))
                for line in self._lines(_HEADER_LINES)
            ]
        except ValueError:
            raise self.damaged("a hash is not hexadecimal") from None
        self._check([header.sequence for header, _ in found])
        if any(header.origin != self.folder.name for header, _ in found):
            raise self.damaged("it holds another origin's events")
        return found

    def parcels(self) -> list[Parcel]:
        found = self._lines(Decoder(Parcel))
        self._check([parcel.sequence for parcel in found])
        for parcel in found:
            is_there = parcel.body is not None and re.fullmatch("[0-9a-f]{32}", parcel.salt or "")
            if parcel.state not in (("present",) if is_there else ("withheld", "purged")):
                raise self.damaged(f"the payload of event {parcel.sequence} is incomplete")
        return found

    def damaged(self, cause: str) -> Unsound:
        return Unsound(f"{self.path} is damaged ({cause}); {_REMEDY}")

    def _check(self, sequences: Sequence[int]) -> None:
        is_whole = len(sequences) == self.last - self.first + 1
        if not is_whole or any(n != self.first + at for at, n in enumerate(sequences)):
            raise self.damaged("it does not hold the events that its name states")

    def _lines(self, decoder: "Decoder[_T]") -> list[_T]:
        waiting = Unfinished(f"{self.path} is still being copied; if it never ends, {_REMEDY}")
        try:
            if self.path.stat().st_size > self.size or not self.path.is_file():
                raise self.damaged("it is not of the size that its name states")
            data = self.path.read_bytes()
        except FileNotFoundError:  # A purge has just replaced it.
            raise waiting from None
        # Some copiers set the size first, and fill the file afterwards.
        if len(data) < self.size or data.endswith(bytes(8)):
            raise waiting
        if _checksum(data) != self.checksum:
            raise self.damaged("it does not match its checksum")
        try:
            return decoder.decode_lines(data)
        except (ValueError, RecursionError) as error:
            raise self.damaged(str(error)) from None


def headers_file(records: Sequence[Record], writer: str) -> tuple[str, bytes]:
    """The name and the content."""
    lines = (
        [one.hex() if isinstance(one, bytes) else one for one in (*record.header, record.hash)]
        for record in records
    )
    span = f"{records[0].header.sequence}-{records[-1].header.sequence}"
    return _file(f"{span}-{records[-1].hash[:8].hex()}-{writer}", lines, "headers")


def payloads_file(parcels: Sequence[Parcel], writer: str) -> tuple[str, bytes]:
    states = [parcel.state for parcel in parcels]
    span = f"{parcels[0].sequence}-{parcels[-1].sequence}"
    counts = f"w{states.count('withheld')}p{states.count('purged')}"
    return _file(f"{span}-{counts}-{writer}", parcels, "payloads")


def _file(start: str, lines: Iterable[object], suffix: str) -> tuple[str, bytes]:
    data = Encoder().encode_lines(lines)
    return f"{start}-{len(data)}-{_checksum(data)}.{suffix}", data


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
