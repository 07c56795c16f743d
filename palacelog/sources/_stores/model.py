"""What a reader finds in another tool's store. None of it has been through the privacy filter."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct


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
