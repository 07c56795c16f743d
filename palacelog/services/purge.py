"""Erasing memories from the ledger, from all that was derived from them, and from late copies."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from math import inf

from sqlalchemy import Connection

from palacelog.errors import RemoteError
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.drafts.base import IMPORTS, Entry, Live, Marks, Verbatim
from palacelog.ledger.events import (
    ChunkMined,
    DrawerOverride,
    EditMade,
    Event,
    ForgetSet,
    HookHeard,
    MarkSet,
    MemoryImported,
    MessageMined,
    NoteSaved,
    Payload,
    PurgeDone,
    SummaryWritten,
    ToolUsed,
    WholeSource,
)
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.purge import Finder, PurgePlan, Targets
from palacelog.ledger.spool import damaged
from palacelog.ledger.store import Ledger, Operation, scrub
from palacelog.locks import file_lock
from palacelog.projections.drawers.history import Span, lineage, spans_with_any
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.vectors.projector import embedded_hashes
from palacelog.results import Progress, Purged
from palacelog.services.access import ReadService, selected, wings_of
from palacelog.services.preview import SCRATCH_SUFFIX
from palacelog.services.requests import Selection
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id

# A half-written spool file of this age is taken for a dead hook's. A judgement: longer than a hook
# takes to write one, yet short enough that purged text is rarely left in one.
_ABANDONED_SECONDS = 2
_COPIES_ELSEWHERE = (
    "Copies made elsewhere still hold the text: its source, your own backups and exports, "
    "and the assistants' transcripts."
)


class PurgeService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._reads = reads

    def purge(
        self, selection: Selection, match: str | None, *, rescan: bool, apply: bool
    ) -> Purged:
        """Erase from the ledger. The caller must then call `finish`."""
        # A summary that came between the plan and the erasure would escape it.
        with file_lock(self._runtime.config.layout, "purge-plan"):
            self._runtime.catch_up_views()
            self._runtime.views.catch_up()
            targets = self._runtime.views.read(lambda views: self._targets(views, selection))
            targets.finder = self._filter_finder() if rescan else _text_finder(match)
            return self._purge(targets, apply=apply)

    def erase(self, targets: Targets) -> None:
        """Like `purge`, for events that have been found already."""
        with file_lock(self._runtime.config.layout, "purge-plan"):
            self._runtime.views.catch_up()
            self._purge(targets, apply=True)

    def _purge(self, targets: Targets, *, apply: bool) -> Purged:
        runtime = self._runtime
        plan = PurgePlan(self._ledger, targets)
        vanishing, changing = runtime.views.read(lambda views: _affected(views, plan))
        latest = {span.id: span.row for span in (*vanishing, *changing)}
        drawers = list(
            runtime.views.read(lambda views: by_rows(views, [*latest.values()])).values()
        )
        rescued = self._corrections(plan, vanishing) if targets.finder else []
        plan.follow(
            {span.id for span in vanishing}
            | {payload.id for payload in plan.payloads() if _is_a_drawer(payload)},
            {span.id for span in changing if not targets.finder},
        )
        if apply and plan.erased:
            # Slow hashes are made before the ledger is locked.
            draft = Verbatim.of([*plan.entries(self._ledger.value), *rescued])
            self._ledger.append(Operation.begin("purge"), [draft])
        notices = [_COPIES_ELSEWHERE] if plan.erased else []
        return Purged(applied=apply, drawers=drawers, events=len(plan.erased), notices=notices)

    def finish(self, renew_backups: Callable[[], list[str]], progress: Progress) -> list[str]:
        """Remove what was derived from erased events. After a crash, the next call takes it up."""
        runtime, layout = self._runtime, self._runtime.config.layout
        done = layout.state / "purged"
        with file_lock(layout, "purge"):
            number = str(self._ledger.last_purge()).encode()
            if number == (done.read_bytes() if done.exists() else b"0"):
                return []
            with self._ledger.connection() as connection:
                scrub(connection)
            _remove_leftovers(layout)
            if not runtime.views.is_current():  # As they are after a restore.
                runtime.views.rebuild(progress)
            runtime.views.catch_up(progress=progress)
            runtime.vectors.discard(keeping=runtime.views.read(embedded_hashes))
            notices = renew_backups()
            try:
                runtime.index.chroma.tidy()
            except RemoteError as error:
                notices.append(f"The text's vectors are dropped at the next contact: {error}.")
            write_atomically(done, number)
        return notices

    def _targets(self, views: Connection, selection: Selection) -> Targets:
        targets = Targets()
        if selection == Selection():
            return targets
        spans = selected(views, self._reads, selection, with_the_past=True)
        spans += spans_with_any(views, id=[span.cites for span in spans if span.cites])
        spans += [
            span for id in {s.id for s in spans if selection.ids} for span in lineage(views, id)
        ]
        ids = {span.id for span in spans}
        if not selection.ids:
            others = spans_with_any(views, whole={span.whole for span in spans})
            shared = {span.whole for span in others if span.id not in ids and span.retired is None}
            targets.wholes = {span.whole for span in spans} - shared
        for span in spans:
            turn = span.bundle.removeprefix("turn:")
            if span.bundle.startswith("file:"):
                targets.keys.add(ChunkMined.key_of(span.id))
            elif turn == span.bundle:
                targets.keys.add(span.bundle)
            elif span.kind == "observation":
                targets.turns.add(turn)
            else:
                ends = (span.position, span.end_position)
                between = range(min(ends), max(ends)) if abs(ends[0] - ends[1]) < 10_000 else ()
                targets.places.update((turn, position) for position in (*ends, *between))
        if selection.wing and not (selection.source or selection.session or selection.ids):
            current = wings_of(views).current
            wing = current(selection.wing)
            targets.also = lambda payload: (
                payload.PURGED_WITH_WING and wing in map(current, payload.named_wings())
            )
        return targets

    def _filter_finder(self) -> Finder:
        privacy = PrivacyFilter(self._runtime.config.settings.privacy_allowlist)
        return lambda text, is_file: privacy.clean(text, Counter(), document=is_file) != text

    def _corrections(self, plan: PurgePlan, vanishing: Sequence[Span]) -> list[Entry]:
        """An edit that took the text out already is kept, as a note of its own."""
        erased, notes = {payload.key for payload in plan.payloads()}, []
        for span in (span for span in vanishing if span.retired is None):
            edit = self._ledger.live(EditMade, span.id)
            if edit and not (
                edit.key in erased and plan.targets.finder and plan.targets.finder(edit.text, False)
            ):
                drawer = self._reads.drawer(span.id)
                note = NoteSaved(
                    id=make_id("note", edit.text, "kept", drawer.wing),
                    text=edit.text,
                    wing=drawer.wing,
                    room=drawer.room,
                    hall=drawer.hall,
                )
                notes.append(Entry(note, datetime.fromisoformat(drawer.time)))
        return notes


def _remove_leftovers(layout: Layout) -> None:
    for path in (*damaged(layout), *layout.derived.glob("*.json*")):
        path.unlink(missing_ok=True)
    for path in layout.spool.glob(".*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:  # Or a hook is writing it.
                path.unlink()
    for folder in layout.derived.glob(f"*{SCRATCH_SUFFIX}"):
        shutil.rmtree(folder)


def _text_finder(match: str | None) -> Finder | None:
    if match is None:
        return None
    wanted = " ".join(match.casefold().split())
    first = wanted.partition(" ")[0]
    return lambda text, _: first in (text := text.casefold()) and wanted in " ".join(text.split())


def _is_a_drawer(payload: Payload) -> bool:
    return isinstance(payload, ChunkMined | NoteSaved)


def _affected(views: Connection, plan: PurgePlan) -> tuple[list[Span], list[Span]]:
    """The rows of the drawers that go, and of those that only lose some of their text."""
    payloads, targets = plan.payloads(), plan.targets
    vanishing = spans_with_any(
        views,
        id=[payload.id for payload in payloads if isinstance(payload, ChunkMined)],
        bundle=[
            *(payload.key for payload in payloads),
            *(f"turn:{turn}" for turn in targets.turns),
        ],
        whole=targets.wholes,
    )
    said = {
        (f"turn:{p.turn}", p.position) for p in payloads if isinstance(p, MessageMined | HookHeard)
    }
    used = {f"turn:{payload.turn}" for payload in payloads if isinstance(payload, ToolUsed)}
    edited = {payload.id for payload in payloads if isinstance(payload, EditMade)}
    changing = [
        span
        for span in spans_with_any(views, bundle=used | {bundle for bundle, _ in said}, id=edited)
        if span.id in edited
        or (span.kind == "observation" and span.bundle in used)
        or any(at == span.bundle and span.position <= n <= span.end_position for at, n in said)
    ]
    return vanishing, changing


def late_copies(runtime: Runtime, after: int) -> Targets | None:
    """What escaped a purge because its machine had not yet heard of that purge.

    Only the events after number `after` are examined. Each machine handles what only it can know:
    the one that purged has the marks, and finds other copies of the text; the one that made an
    edit or a summary knows that its drawers once existed.
    """
    ledger, targets = runtime.ledger, Targets()
    _add_copies(targets, ledger, after)
    purges = (ledger.versions(purge.key)[0].number for purge in ledger.all_live(PurgeDone))
    if ledger.last_purge() > after and any(n > after and not ledger.is_own(n) for n in purges):
        _add_orphans(targets, runtime)
    return None if targets == Targets() else targets


def _add_copies(targets: Targets, ledger: Ledger, after: int) -> None:
    """What has the marks of an earlier purge that was made here."""
    marks: dict[str, Event] = {}
    for mark in ledger.all_live(MarkSet):
        # Another machine's purge in the same source may have set the live one.
        own = (event for event in ledger.versions(mark.key) if ledger.is_own(event.number))
        if latest := next(own, None):
            marks[mark.key] = latest
    for number, _, payload in ledger.scan(after) if marks else ():

        def live(key: str, number: int = number) -> Payload | None:
            return marks[key].payload if key in marks and marks[key].number < number else None

        if isinstance(payload, WholeSource) and Marks(payload.id, live).is_whole:
            targets.wholes.add(payload.id)
        elif payload and _is_marked(payload, live):
            # A text that the purge left alone may share a line with the one that it erased.
            first = min(event.number for event in ledger.versions(payload.key))
            if first > after and not ledger.is_own(first):
                targets.keys.add(payload.key)


def _is_marked(payload: Payload, live: Live) -> bool:
    match payload:
        case ChunkMined():
            marks = Marks(payload.file, live)
            return bool(marks) and any(marks.has(line) for line in payload.text.split("\n") if line)
        case MessageMined() | HookHeard():
            is_listed = bool(Marks(payload.id, live))
            return is_listed or Marks(payload.conversation, live).has(payload.text)
        case ToolUsed():
            return Marks(payload.conversation, live).has(payload.id)
        case MemoryImported():
            return Marks(IMPORTS, live).has(payload.text)
    return False


def _add_orphans(targets: Targets, runtime: Runtime) -> None:
    """What was said here of drawers that a replay no longer gives, not even as retired ones."""
    ledger = runtime.ledger
    said = {
        payload.key: payload
        for number, _, payload in ledger.scan()
        if isinstance(payload, DrawerOverride | SummaryWritten)
        and not isinstance(payload, ForgetSet)  # Its drawer may be yet to arrive.
        and ledger.is_own(number)
    }
    if not said:
        return
    runtime.views.catch_up()
    rows: dict[str, list[Span]] = {payload.id: [] for payload in said.values()}
    for span in runtime.views.read(lambda views: spans_with_any(views, id=rows)):
        rows[span.id].append(span)
    for key, payload in said.items():
        if isinstance(payload, SummaryWritten):
            targets.summaries.update(_never_shown(ledger, key, rows[payload.id]))
        elif not rows[payload.id]:
            targets.keys.add(key)


def _never_shown(ledger: Ledger, key: str, rows: list[Span]) -> Iterator[SummaryWritten]:
    """The versions of a summary that were written here, and have no row before the next one."""
    end = inf
    for number, header, summary in ledger.versions(key):
        if (
            isinstance(summary, SummaryWritten)
            and header.action != "undo"
            and ledger.is_own(number)
            and not any(row.born < end and number < (row.retired or inf) for row in rows)
        ):
            yield summary
        end = min(end, number)
