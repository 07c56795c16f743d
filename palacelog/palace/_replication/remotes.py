"""Naming, saving and using remotes. `Palace` loads this module when one is first needed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import UsageError
from palacelog._locks import file_lock
from palacelog._progress import Progress
from palacelog._results.basic import Remote
from palacelog._results.replication import Exchange
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._remotes.location import Location
from palacelog.ledger._spool import drain
from palacelog.palace._parts import Parts
from palacelog.palace._purging import Purging
from palacelog.palace._rehearsing import scratch_copy
from palacelog.palace._replication.known_remotes import (
    Known,
    known_remotes,
    remembering,
    remotes_of,
    saved_as,
    saved_remotes,
)
from palacelog.palace._replication.replicating import Replicating
from palacelog.palace._setup import Setup


class Asked(NamedTuple):
    """A remote, and what the caller said of its wings. Saying nothing keeps its limit."""

    location: Location
    wings: Sequence[str]
    all_wings: bool

    def laid_over(self, known: Known) -> Known:
        if self.wings or self.all_wings:
            known.wings, known.is_unlimited = list(self.wings) or None, self.all_wings
        return known


class Remotes:
    """A limit is read and changed under the lock of exchanges, so none runs under an old one."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._layout = setup.layout

    def asked(
        self, remote: str | os.PathLike[str], wings: Sequence[str], *, all_wings: bool
    ) -> Asked:
        if wings and all_wings:
            raise UsageError("name some wings or ask for all, and not both")
        saved = saved_remotes(self._layout).get(remote) if isinstance(remote, str) else None
        location = Location.of(saved.location if saved else remote)
        if location.is_folder and Path(location.name).is_relative_to(self._layout.root):
            raise UsageError(f"{location.name} is inside the palace; a remote lies outside it")
        return Asked(location, wings, all_wings)

    def preview(self, asked: Asked, real: Parts | None, progress: Progress) -> Exchange:
        known = self._known(asked)
        if real:
            real.freshen()
        with scratch_copy(self._setup, real) as ledger:
            copy = Parts(self._setup._replace(layout=ledger.layout, notify=lambda _: None), ledger)
            return Replicating(copy, asked.location, known, progress).preview()

    def apply(
        self,
        asked: Asked,
        parts: Parts,
        purging: Purging,
        progress: Progress,
        *,
        plan: str | None,
        may_start: bool,
    ) -> Exchange:
        drain(parts.ledger)
        with file_lock(self._layout, "replicate"):
            replicating = Replicating(parts, asked.location, self._known(asked), progress)
            return replicating.apply(purging, plan, may_start=may_start)

    def add(self, ledger: Ledger, name: str, asked: Asked, minutes: float) -> Remote:
        place = asked.location
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise UsageError("a remote's name is up to 40 letters, digits, hyphens and underscores")
        if (other := saved_remotes(self._layout).get(name)) and other.location != place.name:
            raise UsageError(f"{name!r} is {other.location}; remove that remote first")
        if place.is_folder:
            place.open("").close()
        with file_lock(self._layout, "replicate"), remembering(self._layout, place.name) as known:
            known.name, known.minutes, known.tried = name, minutes, 0
            asked.laid_over(known)
        if place.secrets:
            self._setup.notify("The password was not saved; put it in ~/.pgpass or PGPASSWORD.")
        return known.told(ledger.reaches())

    def remove(self, name: str) -> None:
        with remembering(self._layout, saved_as(self._layout, name).location) as known:
            known.name = known.error = None

    def saved(self, ledger: Ledger) -> list[Remote]:
        return remotes_of(ledger)

    def due(self) -> list[str]:
        """By location, since a name that is removed meanwhile would be taken for a folder's."""
        return [one.location for one in saved_remotes(self._layout).values() if one.is_due]

    def _known(self, asked: Asked) -> Known:
        name = asked.location.name
        return asked.laid_over(known_remotes(self._layout).get(name) or Known(location=name))
