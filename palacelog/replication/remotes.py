"""Naming and saving remotes, and one exchange with one of them, or its preview."""

import os
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from palacelog.errors import PalaceError, RemoteError, UsageError
from palacelog.layout import write_atomically
from palacelog.ledger.database import explained
from palacelog.ledger.origin import copy_id, renew_instance_id
from palacelog.ledger.receive import EventId, Received, Record
from palacelog.ledger.spool import drain
from palacelog.ledger.store import Ledger, open_ledger
from palacelog.ledger.verify import purged_events
from palacelog.locks import file_lock
from palacelog.replication.exchange import (
    Gap,
    RemoteDamaged,
    RemoteStore,
    deliverable,
    gap_between,
    outgoing,
    pull,
)
from palacelog.replication.folder import Folder
from palacelog.replication.wing_filter import WingFilter, WingResolver, payload_of
from palacelog.results import Changes, Exchange, Progress, Remote
from palacelog.services.config import Config
from palacelog.services.gate_out import Gate
from palacelog.services.preview import changes_during, check_plan, scratch_copy
from palacelog.services.purge import PurgeService, late_copies
from palacelog.services.remote_state import (
    RemoteState,
    known_remotes,
    remotes_of,
    saved_as,
    saved_remotes,
    updating_remote,
)
from palacelog.services.runtime import Runtime
from palacelog.text.labels import counted
from palacelog.text.names import make_id

_SCHEME = re.compile(r"([a-z][\w+.-]+)://", re.IGNORECASE)
_POSTGRESQL = ("postgres", "postgresql", "postgresql+psycopg")
_SECRET_KEYS = ("password", "sslpassword")


class Location(NamedTuple):
    """A folder or a database, named without its password."""

    name: str
    """An absolute path or a URL. It may be stored and shown."""
    secrets: dict[str, str]

    @classmethod
    def of(cls, given: str | os.PathLike[str]) -> "Location":
        if not (text := os.fspath(given).strip()) or "\0" in text:
            raise UsageError("name a folder, or a URL such as postgresql://host/database")
        scheme = found[1].lower() if (found := _SCHEME.match(text)) else None
        if scheme in _POSTGRESQL:
            return cls._of_database(text.partition("://")[2])
        if scheme == "file":
            text = url2pathname(urlsplit(text).path)
        elif scheme or re.search(r"(?i)\b(?:password|dbname)=|^postgres\w*:", text):
            raise UsageError("a remote is a folder, or a URL such as postgresql://host/database")
        return cls(os.path.realpath(Path(text).expanduser()), {})

    @classmethod
    def _of_database(cls, rest: str) -> "Location":
        try:
            url = make_url(f"postgresql://{rest}")
        except (ArgumentError, ValueError):
            url = None
        if url is None or "@" in f"{url.host}{url.database}":
            raise UsageError(
                "the database's URL cannot be read; write a password's @ as %40, or use PGPASSWORD"
            )
        secrets = {key: str(url.query[key]) for key in _SECRET_KEYS if key in url.query}
        query = url.difference_update_query(_SECRET_KEYS).query
        bare = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
        return cls(str(bare), secrets | ({"password": url.password} if url.password else {}))

    @property
    def is_folder(self) -> bool:
        return not self.name.startswith("postgresql://")

    def open(self, writer: str) -> RemoteStore:
        """`writer` tells this copy of the palace from every other."""
        if self.is_folder:
            return Folder(Path(self.name), writer)
        from palacelog.replication.postgres import Hub  # Loads PostgreSQL's dialect.

        try:
            return Hub(self.name, self.secrets)
        except ImportError:
            raise RemoteError(
                "a PostgreSQL remote needs psycopg; install palacelog with its `postgresql` extra"
            ) from None


class ExchangeRun:
    """One exchange with one remote, or its preview."""

    def __init__(
        self, runtime: Runtime, location: Location, known: RemoteState, progress: Progress
    ) -> None:
        self._runtime = runtime
        self._layout = runtime.ledger.layout
        self._location = location
        self._known = known
        self._progress = progress
        self._sent: Counter[str] = Counter()
        self._judged: tuple[str, dict[str, int]] | None = None

    def preview(self, gate: Gate) -> Exchange:
        """The palace is a copy, and the remote is only read."""
        wings_sent: Counter[str] = Counter()
        with self._opened() as (connection, remote):
            gap = self._gap(connection, remote)
            self._runtime.views.catch_up(progress=self._progress)
            resolver = WingResolver(self._runtime)
            for _, batch in self._leaving(connection, gap):
                for record in batch:
                    wings_sent.update(
                        filter(None, resolver.wings_of(payload_of(record), record.header.origin))
                    )
            received, changes = changes_during(
                self._runtime, gate, lambda: pull(connection, remote, gap, self._progress)
            )
            scope = self._runtime.views.read(gate)
            named = {wing: size for wing, size in wings_sent.most_common() if not scope.hides(wing)}
            return self._result(gap, received, remote, changes, named)

    def apply(self, purges: PurgeService, plan: str | None, *, may_start: bool) -> Exchange:
        with self._recording_outcome(), self._opened() as (connection, remote):
            first = gap = self._gap(connection, remote)
            check_plan(self._plan(gap), plan)
            if self._known.reached and not gap.theirs and not may_start:
                raise RemoteError(
                    f"{self._location.name} is empty now; is its drive mounted? "
                    "`palacelog replicate --apply` fills it again"
                )
            with updating_remote(self._layout, self._location.name) as known:
                known.wings, known.is_unlimited = self._known.wings, self._known.is_unlimited
            received, damage = Received.nothing(), None
            try:
                received = pull(connection, remote, gap, self._progress)
            except RemoteDamaged as error:  # What is new here is still sent.
                damage = error
            if received.delivered:
                for path in (self._layout.start_up, *self._layout.derived.glob("hints-*.json")):
                    path.unlink(missing_ok=True)
            waiting = list(remote.waiting)
            if self._purge_late_copies(purges) or received.new or received.delivered:
                gap = gap_between(connection, remote)
                remote.waiting += waiting
            self._push(connection, remote, gap)
            if damage:
                raise damage
            return self._result(first, received, remote)

    def _push(self, connection: sqlite3.Connection, remote: RemoteStore, gap: Gap) -> None:
        if total := sum(map(len, gap.leaving.values())):
            renew_instance_id(connection, self._layout)
        for is_new, batch in self._leaving(connection, gap):
            if is_new:
                remote.write(batch)
            else:
                remote.deliver(batch)
            self._progress("Sending", self._sent["events"], total)
        remote.erase(purged_events(connection))
        with updating_remote(self._layout, self._location.name) as known:
            heads = sorted((*gap.theirs.items(), *gap.ours.items()))
            known.reached = {origin: head.sequence for origin, head in heads}
            known.judged = None if remote.waiting else self._judged

    def _leaving(
        self, connection: sqlite3.Connection, gap: Gap
    ) -> Iterator[tuple[bool, list[Record]]]:
        """Batches of new events (True), and then of payloads that the remote has lacked (False).

        Withheld payloads are judged again only if the answer could have changed: when the filter's
        signature differs from that of the last exchange, or a source was filed in another wing.
        """
        wing_filter, lacking, is_refiled = None, gap.lacking, False
        if self._known.wings is not None:
            self._runtime.views.catch_up(progress=self._progress)
            wing_filter = WingFilter(self._runtime, self._known.wings)
        is_shared: Callable[[Record], bool] = (
            wing_filter.is_shared if wing_filter else lambda _: True
        )
        for batch in outgoing(connection, gap.leaving, is_shared):
            withheld = sum(record.state == "withheld" for record in batch)
            self._sent.update(events=len(batch), withheld=withheld)
            if wing_filter and not is_refiled:
                is_refiled = any(map(wing_filter.resolver.has_refiled, batch))
            yield True, batch
        if wing_filter:
            signature, reached = self._known.judged or ("", {})
            if signature == wing_filter.signature and not is_refiled:
                lacking = _past(lacking, reached)
            self._judged = (
                wing_filter.signature,
                {id: head.sequence for id, head in gap.ours.items()},
            )
        for batch in deliverable(connection, lacking, is_shared):
            self._sent.update(payloads=len(batch))
            yield False, batch

    def _gap(self, connection: sqlite3.Connection, remote: RemoteStore) -> Gap:
        gap = gap_between(connection, remote)
        is_stated = self._known.wings or self._known.is_unlimited
        if not is_stated and any(deliverable(connection, gap.lacking, lambda _: True)):
            raise UsageError(
                f"{self._location.name} was given only some wings of what this palace holds; "
                "name them with --wing, or send everything with --all-wings"
            )
        return gap

    def _purge_late_copies(self, purges: PurgeService) -> bool:
        ledger, done = self._runtime.ledger, self._layout.state / "stragglers"
        seen = done.read_bytes() if done.exists() else b""
        head, after = ledger.head(), int(seen) if seen.isdigit() else 0
        if targets := late_copies(self._runtime, after):
            purges.erase(targets)
        if head != after:
            write_atomically(done, b"%d" % head)
        return targets is not None

    def _plan(self, gap: Gap) -> str:
        ends = [(origin, gap.theirs[origin].hash[:8].hex()) for origin in gap.arriving]
        terms = (gap.arriving, ends, gap.leaving, sorted(gap.wanted), self._known.wings)
        return make_id(*map(str, terms))[:12]

    def _result(
        self,
        gap: Gap,
        received: Received,
        remote: RemoteStore,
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
    def _opened(self) -> Iterator[tuple[sqlite3.Connection, RemoteStore]]:
        """A connection of its own, so that other threads read and append between its batches."""
        with explained(self._layout.ledger), closing(open_ledger(self._layout)) as connection:
            try:
                with closing(self._location.open(copy_id(self._layout))) as remote:
                    yield connection, remote
            except OSError as error:
                path = error.filename or self._location.name
                raise RemoteError(f"{path}: {error.strerror}") from error

    @contextmanager
    def _recording_outcome(self) -> Iterator[None]:
        """Keeps the outcome for `status` and `doctor`."""
        try:
            yield
        except PalaceError as error:
            if self._known.name:
                with updating_remote(self._layout, self._location.name) as known:
                    known.tried, known.error = time.time(), str(error)
            raise
        with updating_remote(self._layout, self._location.name) as known:
            known.tried = known.exchanged = time.time()
            known.error = None


def _past(event_ids: Iterable[EventId], reached: dict[str, int]) -> set[EventId]:
    return {event_id for event_id in event_ids if event_id[1] > reached.get(event_id[0], 0)}


class RemoteRequest(NamedTuple):
    """A remote, and what the caller said of its wings. Saying nothing keeps its limit."""

    location: Location
    wings: Sequence[str]
    all_wings: bool

    def applied_to(self, known: RemoteState) -> RemoteState:
        if self.wings or self.all_wings:
            known.wings, known.is_unlimited = list(self.wings) or None, self.all_wings
        return known


class Remotes:
    """Saves, lists and uses remotes.

    A remote's wings are read and changed under the lock of exchanges, so none runs with old ones.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._layout = config.layout

    def asked(
        self, remote: str | os.PathLike[str], wings: Sequence[str], *, all_wings: bool
    ) -> RemoteRequest:
        if wings and all_wings:
            raise UsageError("name some wings or ask for all, and not both")
        saved = saved_remotes(self._layout).get(remote) if isinstance(remote, str) else None
        location = Location.of(saved.location if saved else remote)
        if location.is_folder and Path(location.name).is_relative_to(self._layout.root):
            raise UsageError(f"{location.name} is inside the palace; a remote lies outside it")
        return RemoteRequest(location, wings, all_wings)

    def preview(
        self, request: RemoteRequest, real: Runtime | None, gate: Gate, progress: Progress
    ) -> Exchange:
        known = self._known(request)
        if real:
            real.catch_up_views()
        with scratch_copy(self._config, real) as ledger:
            copy = Runtime(
                self._config._replace(layout=ledger.layout, notify=lambda _: None), ledger
            )
            return ExchangeRun(copy, request.location, known, progress).preview(gate)

    def apply(
        self,
        request: RemoteRequest,
        runtime: Runtime,
        purges: PurgeService,
        progress: Progress,
        *,
        plan: str | None,
        may_start: bool,
    ) -> Exchange:
        drain(runtime.ledger)
        with file_lock(self._layout, "replicate"):
            exchange = ExchangeRun(runtime, request.location, self._known(request), progress)
            return exchange.apply(purges, plan, may_start=may_start)

    def add(self, ledger: Ledger, name: str, request: RemoteRequest, minutes: float) -> Remote:
        location = request.location
        if not re.fullmatch(r"\w[\w-]{0,39}", name):
            raise UsageError("a remote's name is up to 40 letters, digits, hyphens and underscores")
        if (other := saved_remotes(self._layout).get(name)) and other.location != location.name:
            raise UsageError(f"{name!r} is {other.location}; remove that remote first")
        if location.is_folder:
            location.open("").close()
        with (
            file_lock(self._layout, "replicate"),
            updating_remote(self._layout, location.name) as known,
        ):
            known.name, known.minutes, known.tried = name, minutes, 0
            request.applied_to(known)
        if location.secrets:
            self._config.notify("The password was not saved; put it in ~/.pgpass or PGPASSWORD.")
        return known.status(ledger.event_counts())

    def remove(self, name: str) -> None:
        with updating_remote(self._layout, saved_as(self._layout, name).location) as known:
            known.name = known.error = None

    def saved(self, ledger: Ledger) -> list[Remote]:
        return remotes_of(ledger)

    def due(self) -> list[str]:
        """By location, since a name that is removed meanwhile would be taken for a folder's."""
        return [remote.location for remote in saved_remotes(self._layout).values() if remote.is_due]

    def _known(self, request: RemoteRequest) -> RemoteState:
        name = request.location.name
        return request.applied_to(
            known_remotes(self._layout).get(name) or RemoteState(location=name)
        )
