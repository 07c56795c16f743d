"""Changing where things are filed and what is shown. Each change is one operation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.errors import NotFoundError, PalaceError, UsageError
from palacelog.ledger.drafts.base import Draft, EditDraft, Guard, Statements, tunnel_between
from palacelog.ledger.drafts.triples import TripleDraft, Wording, entity_key
from palacelog.ledger.events import (
    TYPES,
    ArchiveSet,
    ConversationMined,
    DrawerOverride,
    ForgetSet,
    MoveMade,
    Payload,
    PinSet,
    PurgeDone,
    Retracted,
    TripleStated,
    TunnelMade,
    WingRenamed,
)
from palacelog.ledger.store import Operation, Receipt
from palacelog.projections.drawers.history import Span, provisional_ids, spans_with_any
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.graph.queries import stated_about
from palacelog.results import Drawer
from palacelog.services.access import ReadService, selected
from palacelog.services.gate_out import wings_of
from palacelog.services.requests import Filters, Selection, local_now
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id, name_key
from palacelog.text.terms import STOP_WORDS
from palacelog.text.wording import words_of

# The types of event that can make a change wrong. Mines and hooks only add, so they never hold
# one up.
_CHANGES = frozenset(
    name
    for name, kind in TYPES.items()
    if issubclass(
        kind, DrawerOverride | WingRenamed | ArchiveSet | TripleStated | PurgeDone | Retracted
    )
)
# A judgement: an attempt is lost only to a change that succeeded, and people make few at once.
_ATTEMPTS = 20


class _Overtaken(Exception):
    """Another change was appended while this one was being made."""


class EditService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._reads = reads

    def rename_wing(self, old: str, new: str) -> None:
        def drafts() -> list[Draft]:
            (source,) = self._wing_keys([old])
            leads_to = self._runtime.read(wings_of).current(new)
            if leads_to != source and leads_to != name_key(new):
                raise UsageError(f"{new!r} is a former name of {leads_to!r}, and still leads there")
            is_hidden = self._runtime.read(self._reads.gate).hides(new)
            if leads_to != source and (is_hidden or leads_to in self._reads.wing_sizes()):
                raise UsageError(f"there is a wing {new!r} already; `merge-wings` joins two")
            changes: list[Payload] = [self._joining(source, new, [source, new])]
            if name_key(new) != source and leads_to == source:  # Back to a former name.
                changes.append(Retracted(id=_renaming(new, new).key))
            return self._refiling(changes, [source], new)

        self._change("rename-wing", drafts)

    def merge_wings(self, sources: Sequence[str], into: str) -> None:
        def drafts() -> list[Draft]:
            *keys, target = self._wing_keys([*sources, into])
            if target in keys or not keys:
                raise UsageError(f"name one or more other wings to merge into {into!r}")
            names_by_key = {name_key(name): name for name in self._reads.counts("wing", Filters())}
            changes = [self._joining(key, names_by_key[target], [*keys, target]) for key in keys]
            return self._refiling(changes, keys, names_by_key[target])

        self._change("merge-wings", drafts)

    def move(
        self, ids: Sequence[str], wing: str | None, room: str | None, hall: str | None
    ) -> list[Drawer]:
        moved: dict[str, Drawer] = {}

        def moves() -> Iterator[Payload]:
            for drawer in self._live(ids):
                moved[drawer.id] = drawer
                held = self._ledger.live(MoveMade, drawer.id) or MoveMade(id=drawer.id)
                # Its room was chosen among those of the wing that it leaves, and goes with it.
                kept = held.room or (drawer.room if wing else None)
                yield MoveMade(
                    id=drawer.id, wing=wing or held.wing, room=room or kept, hall=hall or held.hall
                )

        self._state("move", moves)
        if self._runtime.read(self._reads.gate).hides(wing):
            return [replace(drawer, wing=wing or drawer.wing) for drawer in moved.values()]
        return self._live(ids)

    def pin(self, ids: Sequence[str]) -> list[Drawer]:
        self._state("pin", lambda: [PinSet(id=drawer.id) for drawer in self._live(ids)])
        return self._live(ids)

    def unpin(self, ids: Sequence[str]) -> list[Drawer]:
        def retractions() -> list[Payload]:
            pinned = [drawer for drawer in self._live(ids) if drawer.pinned]
            return [Retracted(id=PinSet.key_of(drawer.id)) for drawer in pinned]

        self._state("unpin", retractions)
        return self._live(ids)

    def forget(self, selection: Selection, *, apply: bool) -> list[Drawer]:
        drawers: list[Drawer] = []

        def read(views: Connection) -> list[Payload]:
            spans = selected(views, self._reads, selection)
            by_row = by_rows(views, [span.row for span in spans])
            drawers[:] = by_row.values()
            ids = [drawer.id for drawer in drawers]
            said = [(span, by_row[span.row]) for span in spans if span.bundle.startswith("turn:")]
            return [
                *self._titles_from((span.whole, drawer.text, "") for span, drawer in said),
                *(() if selection.ids else _pasts_of(views, said)),
                *(ForgetSet(id=id) for id in dict.fromkeys(provisional_ids(views, ids) + ids)),
            ]

        def forgets() -> list[Payload]:
            self._live(selection.ids)
            return self._runtime.read(read)

        if apply:
            self._state("forget", forgets)
        else:
            forgets()
        return drawers

    def edit(self, id: str, text: str, was: str | None) -> Drawer:
        def drafts() -> list[Draft]:
            (drawer,) = self._live([id])
            if drawer.cites:
                raise UsageError(f"a quote is verbatim; edit its drawer, {drawer.cites[:8]}")
            if text == drawer.text:
                return []
            if was is not None and was != drawer.text:
                raise PalaceError(
                    f"drawer {drawer.short_id} was changed meanwhile, and nothing was saved"
                )
            whole = self._runtime.read(lambda views: spans_with_any(views, id=[drawer.id]))[
                -1
            ].whole
            titles = self._titles_from([(whole, drawer.text, text)])
            return [Statements(payloads=titles), EditDraft(id=drawer.id, text=text)]

        if any(receipt.removed["purged"] for receipt in self._change("edit", drafts)):
            self._runtime.config.notify("Purged words were left out of the new text.")
        return self._live([id])[0]

    def archive(self, wing: str, *, is_archived: bool) -> None:
        def changes() -> list[Payload]:
            (key,), current = self._wing_keys([wing]), self._runtime.read(wings_of).current
            held = [
                archive
                for archive in self._ledger.all_live(ArchiveSet)
                if current(archive.wing) == key
            ]
            if not is_archived:
                return [Retracted(id=entry.key) for entry in held]
            return [] if held else [ArchiveSet(id=make_id("archive", key), wing=wing)]

        self._state("archive" if is_archived else "unarchive", changes)

    def add_tunnel(self, first: Filters, second: Filters, label: str | None) -> str:
        scopes = self._runtime.read(
            lambda views: [self._reads.scope(views, end) for end in (first, second)]
        )
        ends = [(scope.wings[0], scope.room or "") for scope in scopes]
        if ends[0] == ends[1]:
            raise UsageError("a tunnel needs two different rooms")
        tunnel = tunnel_between(*ends, label=label)
        self._state("tunnel", lambda: [tunnel])
        return tunnel.id

    def remove_tunnel(self, id: str) -> None:
        found = [
            tunnel
            for tunnel in self._ledger.all_live(TunnelMade)
            if id and tunnel.id.startswith(id)
        ]
        if len(found) != 1:
            raise NotFoundError(
                f"{'several tunnels begin with' if found else 'no tunnel is'} {id!r}"
            )
        self._state("tunnel", lambda: [Retracted(id=found[0].key)])

    def _joining(self, old: str, new: str, together: Sequence[str]) -> WingRenamed:
        """A renaming that does not bind an open wing's projects to a confidential one."""
        wings = self._runtime.read(wings_of)
        confidential = wings.all_names(self._runtime.config.settings.confidential_wings)
        joined = wings.all_names(together)
        outsiders = joined - confidential if joined & confidential else ()
        return replace(_renaming(old, new), outsiders=tuple(sorted(outsiders)))

    def _wing_keys(self, names: Sequence[str]) -> tuple[str, ...]:
        filters = Filters.checked(names)
        return self._runtime.read(lambda views: self._reads.scope(views, filters)).wings

    def _live(self, ids: Sequence[str]) -> list[Drawer]:
        drawers = list({drawer.id: drawer for drawer in self._reads.by_ids(ids)}.values())
        for drawer in drawers:
            if not drawer.live:
                raise self._reads.why_gone(drawer)
        return drawers

    def _titles_from(self, changes: Iterable[tuple[str, str, str]]) -> list[Payload]:
        """Forget each conversation's title that has a word which goes from one of its drawers.

        A change is a conversation's id, a drawer's text and what is left of that. A title names
        the room and is in the search context of every turn.
        """
        ids = set()
        for conversation, before, after in changes:
            chat = self._ledger.live(ConversationMined, conversation)
            if chat and chat.title:
                gone = set(words_of(before)).difference(words_of(after), *STOP_WORDS.values())
                if not gone.isdisjoint(words_of(chat.title)):
                    ids.add(ForgetSet.title_id(conversation))
        return [ForgetSet(id=id) for id in sorted(ids)]

    def _refiling(
        self, changes: Sequence[Payload], sources: Sequence[str], wing: str
    ) -> list[Draft]:
        """The changes, and the user's facts about the project stated again under its new name.

        Derived facts follow by themselves. A stated one is found by its words, so it could not be
        ended under a name that only the views knew. In an unrelated wing the old name may mean
        something else, and a fact with no wing must not show a confidential name, so those stay.
        """
        moving = [key for key in sources if key != name_key(wing)]
        wings, settings = self._runtime.read(wings_of), self._runtime.config.settings
        own: list[str | None] = [*sources, name_key(wing)]
        if wings.all_names(settings.confidential_wings).isdisjoint(own):
            own.append(None)
        entities = [entity_key(key) for key in moving]
        ids = self._runtime.read(lambda views: stated_about(views, entities, own))
        facts = [fact for id in ids if (fact := self._ledger.live(TripleStated, id))]

        def renamed(entity: str) -> str:
            return wing if entity_key(entity) in entities else entity

        retractions = [Retracted(id=fact.key) for fact in facts]
        drafts: list[Draft] = [Statements(payloads=[*changes, *retractions])]
        drafts += [
            TripleDraft(
                wording=Wording.of(renamed(fact.subject), fact.predicate, renamed(fact.object)),
                valid_from=fact.valid_from,
                valid_to=fact.valid_to,
                confidence=fact.confidence,
                source=fact.source,
                wing=fact.wing and wing,
            )
            for fact in facts
        ]
        return drafts

    def _state(self, action: str, payloads: Callable[[], Iterable[Payload]]) -> None:
        self._change(action, lambda: [Statements(payloads=list(payloads()))])

    def _change(self, action: str, drafts: Callable[[], Sequence[Draft]]) -> list[Receipt]:
        """Make the drafts and append them, starting over if another change came in between.

        They are made from the views, which cannot be brought up to date while the ledger is locked.
        """
        self._runtime.views.upgrade()
        for _ in range(_ATTEMPTS):
            guard = Guard(check=partial(self._require_no_change, self._ledger.head()))
            with suppress(_Overtaken):
                return self._ledger.append(Operation.begin(action), [guard, *drafts()])
        raise PalaceError(f"other changes keep overtaking this {action}; try again")

    def _require_no_change(self, after: int) -> None:
        if not _CHANGES.isdisjoint(self._ledger.types_after(after)):
            raise _Overtaken


def _pasts_of(views: Connection, said: Sequence[tuple[Span, Drawer]]) -> list[Payload]:
    """For each session that is forgotten whole, the events that hide its past and its title."""
    ids = {span.id for span, _ in said}
    sessions = {drawer.session for _, drawer in said if drawer.session}
    wholes = {span.whole: drawer.session for span, drawer in said}
    staying = [
        span
        for span in spans_with_any(views, session=sessions, whole=wholes)
        if span.retired is None and span.id not in ids and span.bundle.startswith("turn:")
    ]
    others = by_rows(views, [span.row for span in staying])
    in_part = {ForgetSet.session_id(others[span.row].session, span.whole) for span in staying}
    whole = {ForgetSet.session_id(session, id) for id, session in wholes.items()} - in_part
    chats = [id for id, session in wholes.items() if ForgetSet.session_id(session, id) in whole]
    return [
        *(ForgetSet(id=id, before=local_now().isoformat()) for id in sorted(whole)),
        *(ForgetSet(id=ForgetSet.title_id(id)) for id in sorted(chats)),
    ]


def _renaming(old: str, new: str) -> WingRenamed:
    return WingRenamed(id=make_id("wing", name_key(old)), old=name_key(old), wing=new)
