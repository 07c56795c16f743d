"""Bringing projections up to date, rebuilding them and checking them."""

from palacelog._errors import PalaceError, UsageError, suggestion
from palacelog._progress import Progress, unreported
from palacelog._results.basic import Verification
from palacelog.ledger._spool import drain
from palacelog.palace._parts import Parts
from palacelog.projections import _runner
from palacelog.projections._vectors import projector as vectors

_SLICE_SECONDS = 1.0


class Stopped(PalaceError):
    """The palace was closed while it worked."""


class Upkeep:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def is_behind(self) -> bool:
        parts = self._parts
        return min(parts.views.position(), parts.index.position()) < parts.ledger.head()

    def keep_up(self) -> None:
        """Like `wait`, but embedding begins early, since a mine may be indexing the rest."""
        parts, stopped = self._parts, self._parts.stopping.is_set
        while parts.views.catch_up(_SLICE_SECONDS, stopped=stopped) and not stopped():
            parts.vectors.catch_up(stopped=stopped)
        self.wait(unreported)

    def wait(self, progress: Progress) -> None:
        parts, stopped = self._parts, self._parts.stopping.is_set
        drain(parts.ledger)
        left = parts.views.catch_up(progress=progress, stopped=stopped)
        if damage := parts.index.state().damage:
            parts.setup.notify(f"The vector index is degraded ({damage}), and is being rebuilt.")
        if left or parts.vectors.catch_up(progress=progress, stopped=stopped):
            raise Stopped("stopped before every projection had caught up")

    def rebuild(self, name: str | None, progress: Progress) -> None:
        names = [*_runner.versions(), vectors.NAME]
        if name is not None and name not in names:
            raise UsageError(
                f"there is no projection {name!r}; there are {', '.join(names)}."
                f"{suggestion(name, names)}"
            )
        if name != vectors.NAME:
            self._parts.views.rebuild(progress)
        if name in (None, vectors.NAME):
            self._parts.views.catch_up(progress=progress)
            self._parts.vectors.rebuild(progress)

    def verify(self, progress: Progress) -> Verification:
        """For a ledger that has been found sound."""
        parts = self._parts
        parts.views.catch_up(progress=progress)
        digest, problems = parts.views.verify(progress)
        problems = problems or parts.vectors.verify()
        head = parts.ledger.head()
        return Verification(ok=not problems, digest=digest, events=head, problems=problems)
