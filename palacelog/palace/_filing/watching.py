"""Folders that the worker mines on a schedule."""

import os
import time
from pathlib import Path

from palacelog._errors import NotFoundError
from palacelog._progress import unreported
from palacelog._results.changes import Watch
from palacelog._text.names import make_id
from palacelog.ledger._append import Operation
from palacelog.ledger._capture_rules import is_paused, pauses
from palacelog.ledger._drafts.basic import Statement
from palacelog.ledger._events import Payload, Retracted, WatchSet
from palacelog.ledger._origin import machine_id
from palacelog.palace._filing.mining import Mine
from palacelog.palace._recording import Recording


class Watching:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def watches(self) -> list[Watch]:
        return [
            Watch(path=one.path, mode=one.mode, minutes=one.minutes, wing=one.wing)
            for one in sorted(self._recording.ledger.all_live(WatchSet), key=lambda one: one.path)
            if one.machine == machine_id()
        ]

    def watch(
        self, path: str | os.PathLike[str], mode: str, wing: str | None, minutes: float
    ) -> None:
        mine = Mine.checked(path, mode, wing, None, None)
        payload = WatchSet(
            id=_id(mine.path),
            machine=machine_id(),
            path=str(mine.path),
            mode=mine.mode,
            minutes=minutes,
            wing=mine.to.wing,
        )
        self._append("add-watch", payload)

    def unwatch(self, path: Path) -> None:
        if (held := self._recording.ledger.live(WatchSet, _id(path))) is None:
            raise NotFoundError(f"{path} is not watched")
        self._append("remove-watch", Retracted(id=held.key))

    def mine(self, watched: Watch) -> None:
        ledger = self._recording.ledger
        if not is_paused(pauses(ledger), time.time()):
            mine = Mine.checked(watched.path, watched.mode, watched.wing, None, None)
            mine.run(ledger, unreported, action="watch")

    def _append(self, action: str, payload: Payload) -> None:
        self._recording.ledger.append(Operation.begin(action), [Statement(payload=payload)])


def _id(path: Path) -> str:
    return make_id("watch", machine_id(), path)
