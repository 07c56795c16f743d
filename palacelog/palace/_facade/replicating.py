"""Sharing a palace between machines."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog._errors import PalaceError, UsageError
from palacelog._progress import Progress, unreported
from palacelog._results.basic import Remote
from palacelog._results.replication import Exchange
from palacelog.palace._facade.revisiting import RevisitingMethods
from palacelog.palace._facade.upkeep import UpkeepMethods
from palacelog.palace._requests import Filters, Wings

if TYPE_CHECKING:
    from palacelog.ledger._remotes.location import Location
    from palacelog.palace._replication.known_remotes import Known

_Where = str | os.PathLike[str]


class ReplicatingMethods(RevisitingMethods, UpkeepMethods):
    def replicate(
        self,
        remote: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        apply: bool = False,
        plan: str | None = None,
        progress: Progress = unreported,
    ) -> Exchange:
        """Exchange events with a folder, a PostgreSQL URL or a saved remote, or preview that.

        `wing` limits what is sent. The limit stays with the remote until `all_wings` lifts it.
        """
        from palacelog.ledger._spool import drain
        from palacelog.palace._parts import Parts
        from palacelog.palace._rehearsing import scratch_copy
        from palacelog.palace._replication.replicating import Replicating

        location, known, is_stated = self._remote(remote, wing, all_wings=all_wings)
        if not apply:
            real = self._engine.parts if self._exists else None
            if real:
                real.freshen()
            with scratch_copy(self._setup, real) as ledger:
                copy = Parts(
                    self._setup._replace(layout=ledger.layout, notify=lambda _: None), ledger
                )
                return Replicating(copy, location, known, progress, is_stated=is_stated).preview()
        parts = self._engine.parts
        drain(parts.ledger)
        replicating = Replicating(parts, location, known, progress, is_stated=is_stated)
        try:
            done = replicating.apply(self._engine.purging, plan, may_start=not self._IS_RESIDENT)
        finally:
            notices = self._finish_purge(progress)
        done.notices.extend(notices + self._index(progress, wait=False))
        return done

    def add_remote(
        self,
        name: str,
        location: _Where,
        wing: Wings = None,
        *,
        all_wings: bool = False,
        minutes: float = 5,
    ) -> Remote:
        """Have this machine's worker replicate every so often. A password is not kept."""
        from palacelog.palace._replication.known_remotes import remembering, saved_remotes

        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise UsageError("a remote's name is up to 40 letters, digits, hyphens and underscores")
        if not 0 < minutes <= 525_600:
            raise UsageError(
                f"the interval is {minutes} minutes; it must be above 0 and under a year"
            )
        place, wanted, _ = self._remote(location, wing, all_wings=all_wings)
        layout = self._recording.ledger.layout
        if (other := saved_remotes(layout).get(name)) and other.location != place.name:
            raise UsageError(f"{name!r} is {other.location}; remove that remote first")
        if place.is_folder:
            place.open("").close()
        with remembering(layout, place.name) as known:
            known.name, known.minutes, known.wings, known.tried = name, minutes, wanted.wings, 0
        if place.secrets:
            self._setup.notify("The password was not saved; put it in ~/.pgpass or PGPASSWORD.")
        self.worker._wake()
        return next(one for one in self.remotes() if one.name == name)

    def remove_remote(self, name: str) -> None:
        """Stop replicating on a schedule. Nothing is deleted, here or there."""
        from palacelog.palace._replication.known_remotes import remembering, saved_as

        layout = self._setup.layout
        with remembering(layout, saved_as(layout, name).location) as known:
            known.name = known.error = None

    def remotes(self) -> list[Remote]:
        """The saved ones, as they stood at their last exchanges."""
        from palacelog.palace._replication.known_remotes import remotes_of

        return remotes_of(self._recording.ledger) if self._exists else []

    def _replicate_due(self) -> bool:
        """Says whether anything travelled. One remote's failure does not hold up the others."""
        from palacelog.palace._replication.known_remotes import saved_remotes

        travelled, failures = 0, []
        for name, known in saved_remotes(self._setup.layout).items():
            try:
                if known.is_due:
                    done = self.replicate(name, apply=True)
                    travelled += done.received + done.sent
                    for notice in done.notices:
                        self._setup.notify(notice)
            except PalaceError as error:
                failures.append(error)
        if failures:
            raise failures[0]
        return travelled > 0

    def _remote(
        self, remote: _Where, wing: Wings, *, all_wings: bool
    ) -> tuple["Location", "Known", bool]:
        """The last value says whether the user has ever said which wings it gets."""
        from palacelog.ledger._remotes.location import Location
        from palacelog.palace._replication.known_remotes import Known, known_remotes, saved_remotes

        layout, wings = self._setup.layout, list(Filters.checked(wing).wing)
        if wings and all_wings:
            raise UsageError("name some wings or ask for all, and not both")
        saved = saved_remotes(layout).get(remote) if isinstance(remote, str) else None
        location = Location.of(saved.location if saved else remote)
        if location.is_folder and Path(location.name).is_relative_to(layout.root):
            raise UsageError(f"{location.name} is inside the palace; a remote lies outside it")
        known = known_remotes(layout).get(location.name) or Known(location=location.name)
        is_stated = bool(wings or all_wings or known.wings or known.exchanged)
        if wings or all_wings:
            known.wings = wings or None
        return location, known, is_stated
