"""This machine's record of its remotes. It is in state/, so no backup or replica has it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from palacelog.errors import NotFoundError, PalaceError, suggestion
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.locks import file_lock
from palacelog.results import Remote


class RemoteState(Struct, kw_only=True):
    """Every remote that was used is remembered, so that its limit to some wings stays."""

    location: str
    name: str | None = None
    """Only a saved remote has one."""
    minutes: float = 0
    wings: list[str] | None = None
    is_unlimited: bool = False
    """The user has asked for all wings, and so for what other machines withheld from it too."""
    reached: dict[str, int] = {}
    """How far it held each origin at the last exchange."""
    judged: tuple[str, dict[str, int]] | None = None
    """Under which rules, and how far, payloads were already found not to be for it."""
    tried: float = 0
    exchanged: float = 0
    error: str | None = None

    @property
    def is_due(self) -> bool:
        return bool(self.name) and not 0 <= time.time() - self.tried < self.minutes * 60

    def status(self, ours: Mapping[str, int]) -> Remote:
        def beyond(ahead: Mapping[str, int], behind: Mapping[str, int]) -> int:
            return sum(max(0, reach - behind.get(origin, 0)) for origin, reach in ahead.items())

        last = datetime.fromtimestamp(self.exchanged, UTC).isoformat(timespec="seconds")
        return Remote(
            name=self.name or "",
            location=self.location,
            wings=self.wings,
            minutes=self.minutes,
            to_send=beyond(ours, self.reached),
            to_receive=beyond(self.reached, ours),
            last_exchange=last if self.exchanged else None,
            error=self.error,
        )


def known_remotes(layout: Layout) -> dict[str, RemoteState]:
    """By location."""
    if not layout.state.exists():
        return {}
    try:
        found = msgspec.json.decode(_path(layout).read_bytes(), type=list[RemoteState])
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise PalaceError(
            f"{_path(layout)} is damaged ({error}); delete it, and add the remotes again"
        ) from None
    return {remote.location: remote for remote in found}


def saved_remotes(layout: Layout) -> dict[str, RemoteState]:
    """By name."""
    return {remote.name: remote for remote in known_remotes(layout).values() if remote.name}


def remotes_of(ledger: Ledger) -> list[Remote]:
    return [
        remote.status(ledger.event_counts()) for remote in saved_remotes(ledger.layout).values()
    ]


def saved_as(layout: Layout, name: str) -> RemoteState:
    if name not in (saved := saved_remotes(layout)):
        raise NotFoundError(f"no remote is saved as {name[:40]!r}.{suggestion(name, saved)}")
    return saved[name]


@contextmanager
def updating_remote(layout: Layout, location: str) -> Iterator[RemoteState]:
    with file_lock(layout, "remotes"):
        known = known_remotes(layout)
        yield known.setdefault(location, RemoteState(location=location))
        write_atomically(_path(layout), msgspec.json.encode(list(known.values())))


def _path(layout: Layout) -> Path:
    return layout.state / f"remotes-{machine_id(layout)[:8]}.json"  # A dual boot has other paths.
