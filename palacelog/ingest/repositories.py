"""The worker's mining of the repositories that captured sessions work in."""

from collections.abc import Iterable
from pathlib import Path

from palacelog.errors import PalaceError, SourceError
from palacelog.ingest.batch import Destination, Tally
from palacelog.ingest.commits import CommitMiner
from palacelog.ledger import queries
from palacelog.ledger.events import SessionSeen
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Ledger
from palacelog.results import MineReport, unreported
from palacelog.settings import Settings
from palacelog.sources.files.repository import Checkout, find_checkout
from palacelog.sources.git.refs import refs_signature
from palacelog.text.paths import is_on_this_disk, matches_folder, resolved

# Judged: nobody asked for this work, so a large history must not keep the model busy for long.
MAX_COMMITS = 1000
MAX_REPOSITORIES = 20


class RepositoryWatcher:
    """Mines a repository when it first sees it, and again whenever one of its refs has moved."""

    def __init__(self, ledger: Ledger, settings: Settings, past: Iterable[str] = ()) -> None:
        """`past` has the folders of sessions that no hook saw, the latest first."""
        self.filed = 0
        self._past = [folder for folder in map(resolved, past) if is_on_this_disk(folder)]
        self._ledger = ledger
        self._settings = settings
        self._read_through = 0
        self._folders: dict[str, int] = {}  # The last event of a session in each.
        self._mined: dict[Path, object] = {}

    def mine_changed(self) -> bool:
        """Return whether anything was filed. A repository that fails holds up no other."""
        if self._settings.mine_commits == "off" or is_paused(self._ledger.layout, self._ledger):
            return False
        events, errors = 0, []
        for checkout in self._checkouts():
            try:
                if (signature := refs_signature(checkout)) != self._mined.get(checkout.shared):
                    report = self._mine(checkout)
                    events += report.events
                    self.filed += report.filed
                    self._mined[checkout.shared] = signature
            except FileNotFoundError:  # Git was changing its refs, so it is still due.
                continue
            except PalaceError as error:
                errors.append(error)
        if errors and isinstance(errors[0], SourceError):
            raise SourceError(f"{errors[0]}. The setting mine_commits turns this off")
        if errors:
            raise errors[0]
        return events > 0

    def _mine(self, checkout: Checkout) -> MineReport:
        ledger, settings, top = self._ledger, self._settings, checkout.top
        tally = Tally(ledger, MineReport(mode="git"), top, "capture")
        miner = CommitMiner(
            ledger, ledger.layout, settings, tally, top, Destination(None, None, None)
        )
        miner.run(min(MAX_COMMITS, settings.max_commits), unreported, is_automatic=True)
        return tally.finish()

    def _checkouts(self) -> list[Checkout]:
        """One for each repository, of those that sessions were last in."""
        self._read_sessions()
        found: dict[Path, Checkout] = {}
        seen = sorted(self._folders, key=self._folders.__getitem__, reverse=True)
        for folder in (*self._past, *seen):
            is_excluded = matches_folder(folder, self._settings.exclude_projects)
            if checkout := None if is_excluded else find_checkout(Path(folder)):
                found.setdefault(checkout.shared, checkout)
            if len(found) == MAX_REPOSITORIES:
                break
        return list(found.values())

    def _read_sessions(self) -> None:
        ledger = self._ledger
        if (head := ledger.head()) == self._read_through:
            return
        if ledger.last_purge() > self._read_through:
            self._read_through, self._folders = 0, {}
        machine = machine_id(ledger.layout)
        with ledger.connection() as connection:
            keys = queries.keys_under(connection, SessionSeen.key_of(""), self._read_through)
            events = [event for key in keys for event in queries.versions(connection, key, 1)]
        for number, _, session in events:
            if not (isinstance(session, SessionSeen) and session.machine == machine):
                continue
            if session.cwd and is_on_this_disk(folder := resolved(session.cwd)):
                self._folders[folder] = max(number, self._folders.get(folder, 0))
        self._read_through = head
