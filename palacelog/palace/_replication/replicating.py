"""One exchange with one remote, or its preview."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager

from palacelog._errors import PalaceError, RemoteError, UsageError
from palacelog._layout import write_atomically
from palacelog._progress import Progress
from palacelog._results.changes import Changes
from palacelog._results.replication import Exchange
from palacelog._text.counting import counted
from palacelog._text.names import make_id
from palacelog.ledger._database import explained, open_ledger
from palacelog.ledger._origin import copy_id, reseat
from palacelog.ledger._receiving import Place, Received, Record
from palacelog.ledger._remotes.exchange import Gap, gap_between, outgoing, owed, pull
from palacelog.ledger._remotes.location import Location
from palacelog.ledger._remotes.protocol import Remote, Unsound
from palacelog.ledger._verify import purged_events
from palacelog.palace._parts import Parts
from palacelog.palace._purging import Purging
from palacelog.palace._rehearsing import changes_during, check_plan
from palacelog.palace._replication.known_remotes import Known, remembering
from palacelog.palace._replication.placing import Placing, payload_of
from palacelog.palace._replication.sharing import Sharing
from palacelog.palace._replication.stragglers import stragglers

_NOTHING = Received(0, 0, 0, 0, Counter())


class Replicating:
    def __init__(self, parts: Parts, location: Location, known: Known, progress: Progress) -> None:
        self._parts = parts
        self._layout = parts.ledger.layout
        self._location = location
        self._known = known
        self._progress = progress
        self._sent: Counter[str] = Counter()
        self._judged: tuple[str, dict[str, int]] | None = None

    def preview(self) -> Exchange:
        """The palace is a copy, and the remote is only read."""
        wings_sent: Counter[str] = Counter()
        with self._opened() as (connection, remote):
            gap = self._gap(connection, remote)
            self._parts.views.catch_up(progress=self._progress)
            placing = Placing(self._parts)
            for _, batch in self._leaving(connection, gap):
                for one in batch:
                    wings_sent.update(filter(None, placing.of(payload_of(one), one.header.origin)))
            received, changes = changes_during(
                self._parts, lambda: pull(connection, remote, gap, self._progress)
            )
            return self._told(gap, received, remote, changes, dict(wings_sent.most_common()))

    def apply(self, purging: Purging, plan: str | None, *, may_start: bool) -> Exchange:
        with self._recorded(), self._opened() as (connection, remote):
            first = gap = self._gap(connection, remote)
            check_plan(self._plan(gap), plan)
            if self._known.reached and not gap.theirs and not may_start:
                raise RemoteError(
                    f"{self._location.name} is empty now; is its drive mounted? "
                    "`palacelog replicate --apply` fills it again"
                )
            with remembering(self._layout, self._location.name) as known:
                known.wings, known.is_unlimited = self._known.wings, self._known.is_unlimited
            received, damage = _NOTHING, None
            try:
                received = pull(connection, remote, gap, self._progress)
            except Unsound as error:  # What is new here is still sent.
                damage = error
            if received.delivered:
                self._layout.start_up.unlink(missing_ok=True)
            waiting = list(remote.waiting)
            if self._purge_stragglers(purging) or received.new or received.delivered:
                gap = gap_between(connection, remote)
                remote.waiting += waiting
            self._push(connection, remote, gap)
            if damage:
                raise damage
            return self._told(first, received, remote)

    def _push(self, connection: sqlite3.Connection, remote: Remote, gap: Gap) -> None:
        if total := sum(map(len, gap.leaving.values())):
            reseat(connection, self._layout)
        for is_new, batch in self._leaving(connection, gap):
            (remote.write if is_new else remote.deliver)(batch)
            self._progress("Sending", self._sent["events"], total)
        remote.erase(purged_events(connection))
        with remembering(self._layout, self._location.name) as known:
            reaches = sorted((*gap.theirs.items(), *gap.ours.items()))
            known.reached = {origin: tip.sequence for origin, tip in reaches}
            known.judged = None if remote.waiting else self._judged

    def _leaving(
        self, connection: sqlite3.Connection, gap: Gap
    ) -> Iterator[tuple[bool, list[Record]]]:
        """Batches of new events, and then of payloads that the remote has lacked."""
        sharing, lacking, is_refiled = None, gap.lacking, False
        if self._known.wings is not None:
            self._parts.views.catch_up(progress=self._progress)
            sharing = Sharing(self._parts, self._known.wings)
        is_shared: Callable[[Record], bool] = sharing.is_shared if sharing else lambda _: True
        for batch in outgoing(connection, gap.leaving, is_shared):
            self._sent.update(events=len(batch), withheld=sum(r.state == "withheld" for r in batch))
            if sharing and not is_refiled:
                is_refiled = any(map(sharing.placing.has_refiled, batch))
            yield True, batch
        if sharing:
            signature, reached = self._known.judged or ("", {})
            if signature == sharing.signature and not is_refiled:
                lacking = _past(lacking, reached)
            self._judged = sharing.signature, {id: tip.sequence for id, tip in gap.ours.items()}
        for batch in owed(connection, lacking, is_shared):
            self._sent.update(payloads=len(batch))
            yield False, batch

    def _gap(self, connection: sqlite3.Connection, remote: Remote) -> Gap:
        gap = gap_between(connection, remote)
        is_stated = self._known.wings or self._known.is_unlimited
        if not is_stated and any(owed(connection, gap.lacking, lambda _: True)):
            raise UsageError(
                f"{self._location.name} was given only some wings of what this palace holds; "
                "name them with --wing, or send everything with --all-wings"
            )
        return gap

    def _purge_stragglers(self, purging: Purging) -> bool:
        ledger, done = self._parts.ledger, self._layout.state / "stragglers"
        seen = done.read_bytes() if done.exists() else b""
        head, after = ledger.head(), int(seen) if seen.isdigit() else 0
        if targets := stragglers(self._parts, after):
            purging.erase(targets)
        if head != after:
            write_atomically(done, b"%d" % head)
        return targets is not None

    def _plan(self, gap: Gap) -> str:
        ends = [(origin, gap.theirs[origin].hash[:8].hex()) for origin in gap.arriving]
        parts = (gap.arriving, ends, gap.leaving, sorted(gap.wanted), self._known.wings)
        return make_id(*map(str, parts))[:12]

    def _told(
        self,
        gap: Gap,
        received: Received,
        remote: Remote,
        changes: Changes | None = None,
        wings_sent: dict[str, int] | None = None,
    ) -> Exchange:
        notices = [f"Waiting: {cause}." for cause in dict.fromkeys(remote.waiting)]
        if unknown := received.unknown_types:
            notices.append(
                f"From a newer palacelog: {counted(unknown.total(), 'event')} "
                f"({', '.join(sorted(unknown))[:200]}). They are kept and passed on, and are "
                "shown once this one is upgraded."
            )
        return Exchange(
            remote=self._location.name,
            wings=self._known.wings,
            plan=self._plan(gap),
            applied=changes is None,
            received=received.new,
            sent=self._sent["events"],
            withheld=self._sent["withheld"],
            payloads_received=received.delivered,
            payloads_sent=self._sent["payloads"],
            erased=received.erased,
            wings_sent=wings_sent,
            changes=changes,
            notices=notices,
        )

    @contextmanager
    def _opened(self) -> Iterator[tuple[sqlite3.Connection, Remote]]:
        """A connection of its own, so that other threads read and append between its batches."""
        with explained(self._layout.ledger), closing(open_ledger(self._layout)) as connection:
            try:
                with closing(self._location.open(copy_id(self._layout))) as remote:
                    yield connection, remote
            except OSError as error:
                place = error.filename or self._location.name
                raise RemoteError(f"{place}: {error.strerror}") from error

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        """Keeps the outcome for `status` and `doctor`."""
        try:
            yield
        except PalaceError as error:
            if self._known.name:
                with remembering(self._layout, self._location.name) as known:
                    known.tried, known.error = time.time(), str(error)
            raise
        with remembering(self._layout, self._location.name) as known:
            known.tried = known.exchanged = time.time()
            known.error = None


def _past(places: Iterable[Place], reached: dict[str, int]) -> set[Place]:
    return {place for place in places if place[1] > reached.get(place[0], 0)}
