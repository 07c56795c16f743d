"""Undo, a drawer's versions, and the difference between two times."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.errors import UsageError
from palacelog.ledger.events import ChunkMined, EditMade, Event, FileMined, WingRenamed
from palacelog.ledger.queries import numbers_of
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.ledger.undo import operation_id, reversal
from palacelog.projections.drawers.history import Span, effects, lineage, shown, spans_with_any
from palacelog.projections.drawers.queries import by_rows, full_id
from palacelog.projections.scope import Scope
from palacelog.recall.diff import changes, moment
from palacelog.results import Changes, Drawer, LogEntry, Plan, Version
from palacelog.services.access import ReadService
from palacelog.services.preview import preview_or_apply
from palacelog.services.requests import Filters, local_now
from palacelog.services.runtime import Runtime
from palacelog.text.labels import count_tokens, counted, numbered
from palacelog.text.names import name_key


def history(
    views: Connection, ledger: Ledger, scope: Scope, spans: Sequence[Span]
) -> list[Version]:
    """A drawer's versions, the earliest first.

    Most come from its rows in the views. An edit or a file version from another machine that
    arrived after a later one never had a row, so it is read from the ledger and put before the
    version that overtook it.
    """
    drawers = by_rows(views, [span.row for span in spans])
    events = ledger.numbered([n for span in spans for n in (span.born, span.retired) if n])
    versions = [
        _version(
            drawers[span.row], events[span.born], events[span.retired] if span.retired else None
        )
        for span in spans
    ]
    bundle = spans_with_any(views, bundle=[span.bundle for span in spans[:1]])
    if len(shown(views, scope, bundle)) < len(bundle):
        return versions  # Without a row, nothing tells which wing a version was meant for.
    # An event that arrives after a later one of its key never makes a row.
    winners = {version.drawer.id: version for version in versions}
    overtaken = [pair for id in winners for pair in _overtaken_edits(ledger, id, versions)]
    if spans and spans[0].bundle.startswith(FileMined.key_of("")):
        known = {span.id for span in bundle}
        overtaken += _overtaken_chunks(ledger, spans[0].bundle, winners, known)
    for winner, loser in overtaken:
        versions.insert(versions.index(winner), loser)
    return versions


def _overtaken_edits(
    ledger: Ledger, id: str, versions: list[Version]
) -> Iterator[tuple[Version, Version]]:
    """Yield (the winning version, an edit that it overtook), the earliest edit first."""
    own = [version for version in versions if version.drawer.id == id]
    for event in reversed(ledger.versions(EditMade.key_of(id))):
        edit = event.payload
        if isinstance(edit, EditMade) and all(version.drawer.text != edit.text for version in own):
            overtaken = _version(_with_text(own[-1].drawer, edit.text), event, None)
            yield own[-1], replace(overtaken, retired_by="edit")


def _overtaken_chunks(
    ledger: Ledger, file: str, winners: dict[str, Version], known: set[str]
) -> Iterator[tuple[Version, Version]]:
    """Yield (the winning version, the chunk that an overtaken file version had in its place)."""
    events = ledger.versions(file)[::-1]
    for rank, event in enumerate(events):
        ahead = next((later for later in events[rank + 1 :] if later.number < event.number), None)
        lost, won = event.payload, ahead and ahead.payload
        if not (ahead and isinstance(lost, FileMined) and isinstance(won, FileMined)):
            continue
        at = {gap: winners[id] for id, gap in _gaps(won, lost).items() if id in winners}
        gaps = _gaps(lost, won)
        for id, line, end_line in lost.chunks:
            winner = at.get(gaps[id]) if id in gaps and id not in known else None
            if winner and (chunk := ledger.live(ChunkMined, id)):
                known.add(id)
                drawer = replace(
                    _with_text(winner.drawer, chunk.text),
                    id=id,
                    short_id=id,
                    time=event.header.happened_at,
                    line=None if lost.unit else line,
                    end_line=None if lost.unit else end_line,
                    label=lost.unit and numbered(lost.unit, line, end_line),
                )
                yield winner, _version(drawer, event, ahead)


def _gaps(file: FileMined, other: FileMined) -> dict[str, int]:
    """For each chunk that the other version lacks, how many shared chunks come before it."""
    shared, gaps = {id for id, _, _ in other.chunks}, dict[str, int]()
    for position, (id, _, _) in enumerate(file.chunks):
        if id not in shared:
            gaps[id] = position - len(gaps)
    return gaps


def _with_text(drawer: Drawer, text: str) -> Drawer:
    return replace(drawer, text=text, tokens=count_tokens(text), live=False)


def _version(drawer: Drawer, event: Event, end: Event | None) -> Version:
    return Version(
        drawer=drawer,
        time=event.header.recorded_at,
        action=event.header.action,
        operation=event.header.operation,
        event=event.number,
        retired_by=end.header.action if end else None,
        retired_at=end.header.recorded_at if end else None,
        retired_in=end.header.operation if end else None,
    )


class HistoryService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._reads = reads

    def undo(
        self, operation: str | None, spare: Collection[str], *, apply: bool, plan: str | None
    ) -> Plan:
        head, id = self._ledger.head(), operation_id(self._ledger, operation)
        action, drafts, kept = reversal(self._ledger, id)
        if action in spare:
            raise UsageError(f"operation {id} is a {action}, which only `palacelog undo` reverses")
        self._refuse_exposing(id)
        notices = [f"{'Undoing' if drafts else 'Nothing is left to undo of'} {action} {id}."]
        if action == "purge":
            notices.append("Purged text does not come back, but its source may be mined again.")
        if kept:
            notices.append(f"Left alone, since they were changed again: {counted(kept, 'value')}.")
        gate = self._reads.gate
        undo = partial(preview_or_apply, self._runtime, gate, "undo", drafts, notices, made_at=head)
        is_outside = apply and self._runtime.read(gate).hidden.wings
        if is_outside and undo(apply=False).changes.disclosed:
            raise UsageError(
                f"undoing {id} takes drawers out of a confidential wing, "
                "which is done only inside its project"
            )
        return undo(apply=apply, plan=plan)

    def _refuse_exposing(self, operation: str) -> None:
        """Refuse to undo a renaming that alone makes later memories confidential.

        What was filed under the new name keeps that name, which would then be an open wing's.
        """
        marked, ledger = self._runtime.config.settings.confidential_wings, self._ledger
        renamings = ledger.all_live(WingRenamed) if marked else []
        events = [ledger.versions(renaming.key)[0] for renaming in renamings]
        undone = [event for event in events if event.header.operation == operation]
        if not undone:
            return
        kept = Renamings(event.payload for event in events if event not in undone)
        opened = Renamings(renamings).all_names(marked) - kept.all_names(marked)
        if any(
            payload
            and header.operation != operation
            and not opened.isdisjoint(map(name_key, payload.named_wings()))
            and ledger.value(payload.key) == payload
            for _, header, payload in ledger.scan(undone[0].number)
        ):
            raise UsageError(
                f"undoing {operation} would open what was filed since under a confidential wing's "
                "new name; `palacelog rename-wing` gives the old name back, or add the new one to "
                "confidential_wings first"
            )

    def history(self, id: str) -> list[Version]:
        def read(views: Connection) -> list[Version]:
            scope = self._reads.gate(views)
            versions = shown(views, scope, lineage(views, full_id(views, scope, id)))
            spans = [span for span in versions if span.born != span.retired]
            return history(views, self._ledger, scope, spans)

        return self._runtime.read(read)

    def with_effects(self, entries: Sequence[LogEntry]) -> list[LogEntry]:
        with self._ledger.connection() as connection:
            events = [numbers_of(connection, entry.operation) for entry in entries]

        def read(views: Connection) -> list[LogEntry]:
            scope = self._reads.gate(views)
            return [
                replace(entry, effects=effects(views, scope, numbers))
                for entry, numbers in zip(entries, events, strict=True)
            ]

        return self._runtime.read(read)

    def diff(self, filters: Filters, first: int | datetime, last: int | datetime | None) -> Changes:
        ledger, now = self._ledger, local_now()

        def read(views: Connection) -> Changes:
            scope = self._reads.scope(views, filters, may_be_empty=True)
            ends = (first, ledger.head() if last is None else last)
            numbers = [ledger.number_at(end) if isinstance(end, datetime) else end for end in ends]
            if numbers[0] > numbers[1]:
                raise UsageError("the first time is after the second")
            start, end = (moment(views, scope._replace(known_at=n), n, now) for n in numbers)
            return changes(views, scope, start, end)

        return self._runtime.read(read)
