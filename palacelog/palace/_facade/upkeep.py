"""Looking after a palace."""

from palacelog._errors import ModelError, RemoteError, by_keywords
from palacelog._progress import Progress, unreported
from palacelog._results.basic import LogEntry, Status, Verification
from palacelog._text.dates import When
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, checked_count
from palacelog.palace._worker.link import Gone


class UpkeepMethods(Core):
    def wait(self, *, progress: Progress = unreported) -> None:
        """Return when every projection has taken in what the ledger holds now."""
        if not self._exists:
            return None
        if link := self.worker._link():
            try:
                return link.wait(progress, self._setup.notify)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.upkeep.wait(progress)

    def _index(self, progress: Progress, *, wait: bool) -> list[str]:
        """Make what was just filed searchable, with `wait` by vectors too. Returns notices."""
        self._engine.parts.views.catch_up(progress=progress)
        if not wait:
            self.worker._wake()
            return []
        try:
            self.wait(progress=progress)
        except (ModelError, RemoteError) as error:
            return [by_keywords(error)]
        return []

    def status(self) -> Status:
        if self._exists:
            return self._engine.reading.status()
        model = self._setup.model.name
        return Status(palace=str(self.path), events=0, drawers=0, wings={}, lag={}, embedder=model)

    def log(
        self,
        limit: int | None = 20,
        *,
        action: str | None = None,
        since: When | None = None,
        before: When | None = None,
    ) -> list[LogEntry]:
        """The operations that wrote the ledger, the latest first. None lists them all."""
        if limit is not None:
            checked_count(limit, "limit")
        return (
            self._recording.log(limit, action, Filters.checked(since=since, before=before))
            if self._exists
            else []
        )

    def rebuild(self, name: str | None = None, *, progress: Progress = unreported) -> None:
        """Replay the ledger into one projection, or all. The SQL ones are rebuilt together."""
        self._require()
        self._recording.embedder_in_use()
        self._engine.upkeep.rebuild(name, progress)

    def verify(self, *, progress: Progress = unreported) -> Verification:
        """Check the ledger's hash chain, and every projection against a replay."""
        self._require()
        if problems := self._recording.problems():
            return Verification(ok=False, digest=None, events=None, problems=problems)
        return self._engine.upkeep.verify(progress)
