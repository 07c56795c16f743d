"""Folders that the worker mines on a schedule."""

import time
from pathlib import Path

from palacelog._errors import NotFoundError
from palacelog._progress import unreported
from palacelog._results.changes import Watch
from palacelog._text.names import make_id
from palacelog.ledger._append import Operation
from palacelog.ledger._capture_rules import is_paused, pauses
from palacelog.ledger._drafts.basic import Statement
from palacelog.ledger._events import Retracted, WatchSet
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._origin import machine_id
from palacelog.palace._filing.mining import Mine


def watches(ledger: Ledger) -> list[Watch]:
    return [
        Watch(path=one.path, mode=one.mode, minutes=one.minutes, wing=one.wing)
        for one in sorted(ledger.all_live(WatchSet), key=lambda one: one.path)
        if one.machine == machine_id()
    ]


def watch(ledger: Ledger, mine: Mine, minutes: float) -> None:
    payload = WatchSet(
        id=_id(mine.path),
        machine=machine_id(),
        path=str(mine.path),
        mode=mine.mode,
        minutes=minutes,
        wing=mine.to.wing,
    )
    ledger.append(Operation.begin("add-watch"), [Statement(payload=payload)])


def unwatch(ledger: Ledger, path: Path) -> None:
    if (held := ledger.live(WatchSet, _id(path))) is None:
        raise NotFoundError(f"{path} is not watched")
    ledger.append(Operation.begin("remove-watch"), [Statement(payload=Retracted(id=held.key))])


def mine_watched(ledger: Ledger, watched: Watch) -> int:
    """Returns how many events it appended."""
    if is_paused(pauses(ledger), time.time()):
        return 0
    mine = Mine.checked(watched.path, watched.mode, watched.wing, None, None)
    return mine.run(ledger, unreported, action="watch").events


def _id(path: Path) -> str:
    return make_id("watch", machine_id(), path)
