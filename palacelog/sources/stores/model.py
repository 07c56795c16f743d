"""What a reader finds in another tool's store.

Nothing here has been through the privacy filter, and any field may be missing or malformed.
"""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from palacelog.errors import SourceError
from palacelog.text.dates import parse_instant
from palacelog.text.names import MAX_NAME_LENGTH, name_key

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


class Memory(Struct, frozen=True, kw_only=True):
    identity: str
    """The same in every copy of the store, and in no other store."""
    kind: str
    text: str
    time: datetime | None
    wing: str
    room: str | None = None
    hall: str | None = None
    label: str | None = None
    title: str | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    files_read: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    by_model: bool = False
    former_id: str | None = None
    removed: tuple[str, ...] = ()
    """The kinds of private text that ran into its neighbours, and are already taken out."""


class Triple(Struct, frozen=True, kw_only=True):
    subject: str
    predicate: str
    object: str
    valid_from: str | None
    valid_to: str | None
    confidence: float
    source: str | None
    """The identity of the memory that it comes from."""
    time: datetime | None


class Tunnel(Struct, frozen=True, kw_only=True):
    ends: tuple[tuple[str, str], tuple[str, str]]
    """Each a wing and a room."""
    label: str | None
    time: datetime | None


class Identity(Struct, frozen=True):
    text: str
    time: datetime | None


class Skipped(Struct, frozen=True):
    """Rows that are left behind."""

    reason: str
    count: int = 1


class Unreadable(Struct, frozen=True):
    """A side file that failed, which the rest of the store does not need."""

    path: Path
    cause: str


Item = Memory | Triple | Tunnel | Identity | Skipped | Unreadable


class Store(NamedTuple):
    files: list[Path]
    rows: int
    """About how many items there are."""
    items: Iterator[Item]


def text_of(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str | int | float) else ""


def name_of(value: object) -> str | None:
    """A name that a wing or a room can have, or None."""
    name = _CONTROL.sub(" ", text_of(value)).strip()[:MAX_NAME_LENGTH].strip()
    return name if name_key(name) else None


def decoded(value: object) -> object:
    """What a column of JSON holds, or None when it is not JSON."""
    try:
        return json.loads(text_of(value))
    except (ValueError, RecursionError):
        return None


def list_of(value: object) -> tuple[str, ...]:
    """The entries of a JSON list. Any other text is a list of one."""
    text = text_of(value).strip()
    held = decoded(text)
    if not isinstance(held, list):
        held = [held if isinstance(held, str) or text == "null" else text]
    return tuple(entry for entry in map(text_of, held) if entry.strip())


def iso_time(value: object, *, is_utc: bool = False) -> datetime | None:
    """A time without a zone is local, unless `is_utc`."""
    try:
        time = datetime.fromisoformat(text_of(value).strip())
    except ValueError:
        return None
    time = time.replace(tzinfo=UTC) if is_utc and not time.tzinfo else parse_instant(time)
    return _plausible(time)


def epoch_time(value: object, *, per_second: int = 1) -> datetime | None:
    try:
        return _plausible(datetime.fromtimestamp(float(text_of(value)) / per_second, UTC))
    except (ValueError, OverflowError, OSError):
        return None


def _plausible(time: datetime) -> datetime | None:
    """A year at either end of the calendar, or a zero, stands for an unknown time."""
    return time if 1 < time.year < 9999 and time.timestamp() else None


def database_at(path: Path, names: Sequence[str], usual_folder: str) -> Path:
    """`path` is the file itself, its folder, or the folder above that."""
    if not path.is_dir():
        return path
    for folder in (".", usual_folder, "*"):
        found = sorted(file for name in names for file in path.glob(f"{folder}/{name}"))
        if len(found) > 1:
            listed = ", ".join(file.relative_to(path).as_posix() for file in found)
            raise SourceError(f"it holds several stores; name one of {listed}")
        if found:
            return found[0]
    raise SourceError(f"it holds no {' or '.join(names)}")
