"""Erasing memories from the ledger, from all that was derived from them, and from late copies."""

import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from math import inf

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from palacelog.errors import NotFoundError, PalaceError, RemoteError, UsageError
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.drafts.base import IMPORTS, Entry, Live, Marks, Verbatim
from palacelog.ledger.events import (
    ChunkMined,
    CommitMined,
    ConversationMined,
    DrawerOverride,
    EditMade,
    Event,
    FileMined,
    ForgetSet,
    HandoffWritten,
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
from palacelog.ledger.marks import PurgedWords
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.purge import Finder, Match, PurgePlan, Targets, unfinished_purge
from palacelog.ledger.spool import damaged
from palacelog.ledger.store import Ledger, Operation, scrub
from palacelog.locks import file_lock
from palacelog.projections import analyses
from palacelog.projections.drawers.compose import SUMMARY_PREFIX, key_of_bundle
from palacelog.projections.drawers.history import Span, lineage, shown, spans_with_any
from palacelog.projections.drawers.model import FIRST_ASIDE_PART
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.vectors.projector import embedded_hashes
from palacelog.results import Progress, Purged
from palacelog.services.access import ReadService, selected
from palacelog.services.gate_out import wings_of
from palacelog.services.preview import SCRATCH_SUFFIX
from palacelog.services.requests import Filters, Selection
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id

# A half-written spool file of this age is taken for a dead hook's. A judgement: longer than a hook
# takes to write one, yet short enough that purged text is rarely left in one.
_ABANDONED_SECONDS = 2
_COPIES_ELSEWHERE = (
    "Copies made elsewhere still hold the text: its source, your own backups and exports, "
    "and the assistants' transcripts."
)
UNFINISHED = (
    "A purge stopped halfway, so its text may still be in the palace's files and automatic "
    "backups; `palacelog maintain` finishes it."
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
            if rescan:
                targets.finder = self._filter_finder()
            elif match is not None:
                targets.match = wanted = Match(match)
                targets.finder = lambda text, _: wanted.is_in(text)
                if not wanted.wanted:
                    raise UsageError("the text to match has only invisible characters")
            head = self._ledger.head()
            done = self._purge(targets, apply=apply)
            if selection.wing and not done.events:
                raise NotFoundError(f"the wing {selection.wing!r} holds nothing")
            if apply and targets.finder and _arrived_with(self._ledger, head, targets.finder):
                # It was appended while the purge was planned, before there were any marks.
                self._runtime.views.catch_up()
                self._purge(Targets(finder=targets.finder), apply=True)
            return done

    def erase(self, targets: Targets) -> None:
        """Like `purge`, for events that have been found already."""
        with file_lock(self._runtime.config.layout, "purge-plan"):
            self._runtime.views.catch_up()
            self._purge(targets, apply=True)

    def erase_imported_copies(self, after: int) -> None:
        """Erase what was purged here from the events that an import added after number `after`."""
        if targets := late_copies(self._runtime, after, is_import=True):
            self.erase(targets)
            self._runtime.config.notify("Text that was purged here was erased from the import.")

    def _purge(self, targets: Targets, *, apply: bool) -> Purged:
        runtime = self._runtime
        plan = PurgePlan(self._ledger, targets)
        vanishing, changing = runtime.views.read(lambda views: _affected(views, plan))
        latest = list({span.id: span for span in (*vanishing, *changing)}.values())
        listed = runtime.views.read(lambda views: shown(views, self._reads.gate(views), latest))
        rows = [span.row for span in listed]
        drawers = list(runtime.views.read(lambda views: by_rows(views, rows)).values())
        rescued = self._corrections(plan, vanishing) if targets.finder else []
        plan.follow(
            {span.id for span in vanishing}
            | {payload.id for payload in plan.payloads() if _is_a_drawer(payload)},
            {span.id for span in changing if not targets.finder},
        )
        notices = [_COPIES_ELSEWHERE] if plan.erased else []
        if not targets.finder and plan.leaves_copies():
            notices.append(
                "Some of this text is also in other memories, which stay. "
                "`palacelog purge --match` erases it everywhere."
            )
        if names := plan.names_with_match():
            counts = ", ".join(f"{name} ({count:,})" for name, count in sorted(names.items()))
            notices.append(
                f"The text is also in names, which a match does not erase: {counts}. "
                "Purge their --source, --session or --wing."
            )
        if not apply and unfinished_purge(self._ledger):
            notices.append(UNFINISHED)
        if apply and plan.erased:
            # Slow hashes are made before the ledger is locked.
            draft = Verbatim.of([*plan.entries(self._ledger.value), *rescued])
            with runtime.views.erasing(plan.erased.values()):
                self._ledger.append(Operation.begin("purge"), [draft])
        return Purged(
            applied=apply,
            drawers=drawers,
            events=len(plan.erased),
            notices=notices,
            hidden=len(latest) - len(listed),
        )

    def finish(self, renew_backups: Callable[[], list[str]], progress: Progress) -> list[str]:
        """Remove what was derived from erased events. After a crash, the next call takes it up."""
        layout = self._runtime.config.layout
        with file_lock(layout, "purge"):
            if not unfinished_purge(self._ledger):
                return []
            number = self._ledger.last_purge()
            try:
                notices = self._remove_traces(renew_backups, progress)
                write_atomically(layout.state / "purged", b"%d" % number)
            except (PalaceError, OSError, sqlite3.Error, DBAPIError) as error:
                cause = error.orig if isinstance(error, DBAPIError) else error
                raise PalaceError(f"{UNFINISHED} The cause: {cause}") from error
        return notices

    def _remove_traces(
        self, renew_backups: Callable[[], list[str]], progress: Progress
    ) -> list[str]:
        runtime, layout = self._runtime, self._runtime.config.layout
        with self._ledger.connection() as connection:
            scrub(connection)
        _remove_leftovers(layout)
        for cursor in layout.cursors.glob("*"):
            cursor.unlink(missing_ok=True)
        if not runtime.views.is_current():  # They are after a restore, and most purges.
            runtime.views.rebuild(progress)
        runtime.views.catch_up(progress=progress)
        analyses.erase(layout)
        runtime.vectors.discard(keeping=runtime.views.read(embedded_hashes))
        notices = renew_backups()
        try:
            runtime.index.chroma.tidy()
        except RemoteError as error:
            notices.append(f"The text's vectors are dropped at the next contact: {error}.")
        return notices

    def _targets(self, views: Connection, selection: Selection) -> Targets:
        targets = Targets()
        if selection == Selection():
            return targets
        is_wing = not (selection.source or selection.session or selection.ids)
        # This raises for a wing that may not be read, which is not the same as an empty one.
        self._reads.scope(views, Filters.checked(selection.wing), may_be_empty=True)
        try:
            spans = selected(views, self._reads, selection, with_the_past=True)
        except NotFoundError:
            if not is_wing:
                raise
            spans = []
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
                targets.keys.add(key_of_bundle(span.bundle))
            elif span.kind == "observation":
                targets.turns.add(turn)
            else:
                ends = (span.position, span.end_position)
                between = range(min(ends), max(ends)) if abs(ends[0] - ends[1]) < 10_000 else ()
                is_aside = span.part >= FIRST_ASIDE_PART
                targets.places.update((turn, at, is_aside) for at in (*ends, *between))
        if selection.wing and is_wing:
            current = wings_of(views).current
            wing = current(selection.wing)
            sources: list[FileMined | ConversationMined] = [
                *self._ledger.all_live(FileMined),
                *self._ledger.all_live(ConversationMined),
            ]
            filed = {source.id for source in sources if current(source.wing) == wing}
            targets.wholes |= filed - {span.whole for span in spans_with_any(views, whole=filed)}
            targets.also = lambda payload: (
                (payload.PURGED_WITH_WING or isinstance(payload, ConversationMined))
                and wing in map(current, payload.named_wings())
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
                drawer = self._runtime.views.read(partial(by_rows, rows=[span.row]))[span.row]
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
    for path in (*damaged(layout), layout.current_project, *layout.derived.glob("*.json*")):
        path.unlink(missing_ok=True)
    for path in layout.spool.glob(".*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:  # Or a hook is writing it.
                path.unlink()
    for folder in layout.derived.glob(f"*{SCRATCH_SUFFIX}"):
        shutil.rmtree(folder)


def _arrived_with(ledger: Ledger, after: int, finder: Finder) -> bool:
    """Whether an event after number `after` holds what the finder looks for."""
    return any(
        finder(payload.searched_text(name), isinstance(payload, ChunkMined))
        for _, _, payload in ledger.scan(after)
        if payload
        for name in payload.text_fields()
    )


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
            *(
                SUMMARY_PREFIX + p.key
                for p in payloads
                if isinstance(p, MessageMined | HandoffWritten)
            ),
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


def late_copies(runtime: Runtime, after: int, *, is_import: bool = False) -> Targets | None:
    """What escaped a purge because its machine had not yet heard of that purge.

    Only the events after number `after` are examined. Each machine handles what only it can know:
    the one that purged has the marks, and finds other copies of the text; the one that made an
    edit or a summary knows that its drawers once existed. With `is_import`, those events came from
    a file, and the ledger takes them for its own.
    """
    ledger, targets = runtime.ledger, Targets()
    _add_copies(targets, ledger, after, is_import=is_import)
    latest = ((mark, ledger.versions(mark.key)[0].number) for mark in ledger.all_live(MarkSet))
    purged = PurgedWords(mark for mark, n in latest if mark.passages and ledger.is_own(n))

    def finder(text: str, _: bool) -> bool:
        return bool(purged.spans(text))

    if purged and _arrived_with(ledger, after, finder):
        targets.finder = finder
    purges = (ledger.versions(purge.key)[0].number for purge in ledger.all_live(PurgeDone))
    if ledger.last_purge() > after and any(n > after and not ledger.is_own(n) for n in purges):
        _add_orphans(targets, runtime)
    return None if targets == Targets() else targets


def _add_copies(targets: Targets, ledger: Ledger, after: int, *, is_import: bool) -> None:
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
            if first > after and (is_import or not ledger.is_own(first)):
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
        case HandoffWritten(conversation=str(conversation)):
            return bool(Marks(conversation, live))
        case CommitMined():
            return Marks(payload.id, live).is_whole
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
