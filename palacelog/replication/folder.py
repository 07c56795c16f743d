"""A folder as a remote: a shared partition, a stick, or one that a synchroniser copies.

A file's name states its size and checksum, and no file ever changes. So a copy that is under way
can be told from a damaged one, and two machines never write different things under one name.
docs/backups.md specifies the files.
"""

import hashlib
import os
import re
import stat
import time
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.json import Decoder, Encoder

from palacelog.errors import RemoteError
from palacelog.ledger.events import Header
from palacelog.ledger.receive import EventId, Record
from palacelog.ledger.verify import ORIGIN
from palacelog.replication.exchange import Head, RemoteDamaged, StillCopying

_T = TypeVar("_T")

_FORMAT = "palacelog-1"
_PRECEDENCE = ("withheld", "present", "purged")
"""Of two copies of one payload, the one whose state comes later here wins."""
# A judgement: longer than another machine takes to write a file, even with its clock a little off.
_ABANDONED_SECONDS = 3600

_SPAN = r"([1-9]\d{0,17})-([1-9]\d{0,17})"
_END = r"[0-9a-f]{8}-(\d{1,12})-([0-9a-f]{16})"
_HEADERS = re.compile(rf"{_SPAN}-([0-9a-f]{{16}})-{_END}\.headers")
_PAYLOADS = re.compile(rf"{_SPAN}-w(\d{{1,18}})p(\d{{1,18}})-{_END}\.payloads")
_REMEDY = "delete it, and a machine that has its events writes them again"

_HEADER_LINES = Decoder(tuple[str, int, str, int, int, str, str, str, str, int, str, str, str])


class PayloadLine(Struct, array_like=True):
    """One event's payload, or why it is not there."""

    sequence: int
    state: str
    salt: str | None = None
    body: str | None = None

    @classmethod
    def of(cls, record: Record) -> "PayloadLine":
        salt = None if record.salt is None else record.salt.hex()
        return cls(record.header.sequence, record.state, salt, record.body)


class SegmentFile(NamedTuple):
    folder: Path
    name: str
    first: int
    last: int
    size: int
    checksum: str
    last_hash: str | None
    """The start of the last header's hash. None in a file of payloads."""
    withheld: int = 0
    purged: int = 0

    @classmethod
    def named(cls, folder: Path, name: str) -> "SegmentFile | None":
        if found := _HEADERS.fullmatch(name):
            first, last, last_hash, size, checksum = found.groups()
            return cls(folder, name, int(first), int(last), int(size), checksum, last_hash)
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

    def payload_lines(self) -> list[PayloadLine]:
        found = self._lines(Decoder(PayloadLine))
        self._check([line.sequence for line in found])
        for line in found:
            is_there = line.body is not None and re.fullmatch("[0-9a-f]{32}", line.salt or "")
            if line.state not in (("present",) if is_there else ("withheld", "purged")):
                raise self.damaged(f"the payload of event {line.sequence} is incomplete")
        return found

    def damaged(self, cause: str) -> RemoteDamaged:
        return RemoteDamaged(f"{self.path} is damaged ({cause}); {_REMEDY}")

    def _check(self, sequences: Sequence[int]) -> None:
        is_whole = len(sequences) == self.last - self.first + 1
        if not is_whole or any(n != self.first + at for at, n in enumerate(sequences)):
            raise self.damaged("it does not hold the events that its name states")

    def _lines(self, decoder: "Decoder[_T]") -> list[_T]:
        waiting = StillCopying(f"{self.path} is still being copied; if it never ends, {_REMEDY}")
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
    """The name and the content of the file that holds these records' headers."""
    lines = (
        [
            field.hex() if isinstance(field, bytes) else field
            for field in (*record.header, record.hash)
        ]
        for record in records
    )
    span = f"{records[0].header.sequence}-{records[-1].header.sequence}"
    return _file(f"{span}-{records[-1].hash[:8].hex()}-{writer}", lines, "headers")


def payloads_file(lines: Sequence[PayloadLine], writer: str) -> tuple[str, bytes]:
    states = [line.state for line in lines]
    span = f"{lines[0].sequence}-{lines[-1].sequence}"
    counts = f"w{states.count('withheld')}p{states.count('purged')}"
    return _file(f"{span}-{counts}-{writer}", lines, "payloads")


def _file(start: str, lines: Iterable[object], suffix: str) -> tuple[str, bytes]:
    data = Encoder().encode_lines(lines)
    return f"{start}-{len(data)}-{_checksum(data)}.{suffix}", data


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class _Segment(NamedTuple):
    """The files for one run of events. Two machines may each have written their own."""

    first: int
    last: int
    headers: list[SegmentFile]
    payloads: list[SegmentFile]


class Folder:
    def __init__(self, root: Path, writer: str) -> None:
        self._root = root
        self._store = root / _FORMAT
        self._writer = writer[:8]
        self._listed: dict[str, list[_Segment]] = {}
        self.waiting: list[str] = []
        if not (root.is_dir() or (root.parent.is_dir() and not root.exists())):
            raise RemoteError(f"{root} is not a folder; is its drive mounted?")
        if (root / "ledger.db").exists():
            raise RemoteError(f"{root} is a palace; a remote is a folder that both palaces use")
        for other in root.glob("palacelog-*"):
            if (
                re.fullmatch(r"palacelog-\d+", other.name)
                and other.is_dir()
                and other != self._store
            ):
                raise RemoteError(f"{other} was written by a newer palacelog; upgrade this one")

    def heads(self) -> dict[str, Head]:
        self._listed, self.waiting, heads = {}, [], {}
        for origin in self._origins():
            reached, stuck = Head(0, b""), None
            for segment in self._segments(origin):
                if segment.first <= reached.sequence + 1 and segment.headers and segment.payloads:
                    reached = max(
                        reached,
                        Head(segment.last, bytes.fromhex(segment.headers[0].last_hash or "")),
                    )
                elif stuck is None or segment.last > stuck.last:
                    stuck = segment
            if reached.sequence:
                heads[origin] = reached
            if stuck and stuck.last > reached.sequence:
                self.waiting.append(
                    f"{self._store / origin} lacks a file for event {reached.sequence + 1}, "
                    "which may still be on its way"
                )
        return heads

    def read(self, origin: str, after: int, through: int) -> Iterator[Record]:
        unfinished = None
        for segment in self._segments(origin):
            if not (segment.first <= after + 1 <= min(segment.last, through)):
                continue
            try:
                rows = list(zip(_headers(segment), _payload_lines(segment), strict=True))
            except StillCopying as error:  # Another machine's copy may be whole.
                unfinished = error
                continue
            for (header, hash), line in rows[
                after + 1 - segment.first : through + 1 - segment.first
            ]:
                salt = bytes.fromhex(line.salt) if line.salt and line.state == "present" else None
                yield Record(
                    line.sequence, header, hash, line.state, salt, line.body if salt else None
                )
            after = segment.last
        if after < through:
            raise unfinished or StillCopying(f"{self._store / origin} lacks event {after + 1}")

    def write(self, records: Sequence[Record]) -> None:
        folder = self._store / records[0].header.origin
        self._publish(folder, *payloads_file([*map(PayloadLine.of, records)], self._writer))
        self._publish(folder, *headers_file(records, self._writer))

    def withheld(self) -> set[EventId]:
        lacking: set[EventId] = set()
        for origin in self._origins():
            for segment in self._segments(origin):
                if segment.payloads and all(file.withheld for file in segment.payloads):
                    with suppress(StillCopying):  # The next exchange looks again.
                        lines = _payload_lines(segment)
                        lacking |= {
                            (origin, line.sequence) for line in lines if line.state == "withheld"
                        }
        return lacking

    def deliver(self, records: Sequence[Record]) -> None:
        given = {record.event_id: PayloadLine.of(record) for record in records}
        for origin, segment, _ in self._segments_holding(given):
            if any(file.withheld for file in segment.payloads):
                self._replace(segment, lambda sequence, o=origin: given.get((o, sequence)))

    def erase(self, event_ids: Collection[EventId]) -> None:
        self._remove_temporaries()
        for origin, segment, count in self._segments_holding(event_ids):
            if any(file.purged < count for file in segment.payloads):
                self._replace(
                    segment,
                    lambda n, o=origin: PayloadLine(n, "purged") if (o, n) in event_ids else None,
                )

    def where(self, event_id: EventId) -> str:
        for _, segment, _ in self._segments_holding([event_id]):
            return " or ".join(str(file.path) for file in (*segment.headers, *segment.payloads))
        return str(self._store / event_id[0])

    def close(self) -> None:
        self._listed = {}

    def _origins(self) -> list[str]:
        names = os.listdir(self._store) if self._store.exists() else []  # noqa: PTH208
        return sorted(filter(ORIGIN.fullmatch, names))

    def _segments(self, origin: str) -> list[_Segment]:
        if origin not in self._listed:
            folder = self._store / origin
            found: dict[tuple[int, int], _Segment] = {}
            for name in sorted(os.listdir(folder)) if folder.is_dir() else ():  # noqa: PTH208
                if (file := SegmentFile.named(folder, name)) and file.first <= file.last:
                    span = (file.first, file.last)
                    segment = found.setdefault(span, _Segment(*span, [], []))
                    (segment.payloads if file.last_hash is None else segment.headers).append(file)
            self._listed[origin] = [found[span] for span in sorted(found)]
        return self._listed[origin]

    def _segments_holding(
        self, event_ids: Iterable[EventId]
    ) -> Iterator[tuple[str, _Segment, int]]:
        """The segments that hold any of these events, each with how many."""
        wanted = defaultdict(list)
        for origin, sequence in sorted(event_ids):
            wanted[origin].append(sequence)
        for origin in filter(ORIGIN.fullmatch, wanted):
            for segment in self._segments(origin):
                start = bisect_left(wanted[origin], segment.first)
                if count := bisect_right(wanted[origin], segment.last) - start:
                    yield origin, segment, count

    def _replace(self, segment: _Segment, change: Callable[..., PayloadLine | None]) -> None:
        try:
            lines = [
                _prevailing(line, change(line.sequence) or line) for line in _payload_lines(segment)
            ]
        except StillCopying as error:
            self.waiting.append(str(error))
            return
        name, data = payloads_file(lines, self._writer)
        self._publish(segment.payloads[0].folder, name, data)
        for old in segment.payloads:
            if old.name != name:
                old.path.unlink(missing_ok=True)

    def _publish(self, folder: Path, name: str, data: bytes) -> None:
        """Whoever may use the remote's folder may use what is in it. A new one is private."""
        self._root.mkdir(mode=0o700, exist_ok=True)
        mode = stat.S_IMODE(self._root.stat().st_mode)
        for each in (self._store, folder):
            with suppress(FileExistsError):
                each.mkdir()
                _set_mode(each, mode)
        temporary = self._store / f".{self._writer}-{os.urandom(4).hex()}.tmp"
        try:
            with temporary.open("xb") as file:
                _set_mode(temporary, mode & 0o666)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(folder / name)
        finally:
            temporary.unlink(missing_ok=True)
        self._listed.pop(folder.name, None)

    def _remove_temporaries(self) -> None:
        """A crash leaves a temporary file behind, with text that no purge would reach."""
        for temporary in self._store.glob(".*.tmp"):
            with suppress(FileNotFoundError):
                is_old = time.time() - temporary.stat().st_mtime > _ABANDONED_SECONDS
                if is_old or temporary.name.startswith(f".{self._writer}-"):
                    temporary.unlink()


def _set_mode(path: Path, mode: int) -> None:
    with suppress(PermissionError):  # FAT and NTFS have no modes, and some of their drivers refuse.
        path.chmod(mode)


def _headers(segment: _Segment) -> list[tuple[Header, bytes]]:
    for file in segment.headers[:-1]:
        with suppress(StillCopying):
            return file.headers()
    if not segment.headers:
        raise StillCopying(f"the headers beside {segment.payloads[0].path} have not arrived")
    return segment.headers[-1].headers()


def _payload_lines(segment: _Segment) -> list[PayloadLine]:
    """All of its files have to be whole, since any of them may be the one that erases."""
    if not segment.payloads:
        raise StillCopying(f"the payloads beside {segment.headers[0].path} have not arrived")
    return [
        _prevailing(*same)
        for same in zip(*map(SegmentFile.payload_lines, segment.payloads), strict=True)
    ]


def _prevailing(*lines: PayloadLine) -> PayloadLine:
    return max(lines, key=lambda line: _PRECEDENCE.index(line.state))
