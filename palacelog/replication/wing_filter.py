"""What a remote that is limited to some wings gets. What cannot be placed is never shared."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain

from palacelog.ledger.drafts.base import length_id
from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    EditMade,
    Event,
    FileMined,
    ForgetSet,
    HookHeard,
    MarkSet,
    MessageMined,
    MoveMade,
    PathMoved,
    Payload,
    PinSet,
    ProjectLocated,
    PurgeDone,
    Retracted,
    SummaryWritten,
    ToolUsed,
    TunnelMade,
    WingRenamed,
    decode_payload,
)
from palacelog.ledger.receive import Record
from palacelog.projections.drawers.history import spans_with_any
from palacelog.projections.drawers.overrides import Wings
from palacelog.services.runtime import Parts
from palacelog.text.names import make_id, name_key

# Which wings a payload tells of.

_Found = set[str | None]
"""The keys of all the wings that a payload tells of. None stands for one that is not known."""


class Placing:
    """The views have to be up to date."""

    def __init__(self, parts: Parts) -> None:
        self._ledger, self._views = parts.ledger, parts.views
        self._versions = cache(self._stated_versions)
        self._listed_in = cache(self._wings_of_chunks)
        # Whoever else can write to a remote could otherwise rename a personal wing into it.
        renames = [one for one in self._live(WingRenamed) if self._ledger.is_own(one.number)]
        self._current = Wings(one.payload for one in renames).current
        self.renamed = Wings(one.payload for one in renames if not self._is_a_merge(one)).current
        """The key that a wing has now, leaving merges aside."""
        self._moves = {one.id: one.wing for one in self._ledger.all_live(MoveMade) if one.wing}
        self._moved_turns: dict[str, _Found] = {}
        for span in self._views.read(lambda views: spans_with_any(views, id=self._moves)):
            if span.bundle.startswith("turn:"):
                moved_to = self._current(self._moves[span.id])
                self._moved_turns.setdefault(span.bundle, set()).add(moved_to)
        self.rules = (*(one.number for one in renames), *self._moves.items())
        """While they stay, and nothing is filed anew, a payload is placed as it was before."""

    def has_refiled(self, record: Record) -> bool:
        """Whether it puts a file or a conversation, and so earlier payloads, in another wing."""
        is_whole = record.header.type in (FileMined.TYPE, ConversationMined.TYPE)
        payload = payload_of(record) if is_whole else None
        versions = self._versions(payload.key) if payload else []
        return len({getattr(one.payload, "wing", None) for one in versions}) > 1

    def of(self, payload: Payload | None, origin: str) -> _Found:
        match payload:
            case PurgeDone():
                return set()
            case None | ProjectLocated():
                return {None}
            case _ if hasattr(payload, "machine") and not isinstance(payload, FileMined):
                return {None}
            case Retracted():
                return self._of_key(payload.id, origin)
            case MarkSet():
                return self._of_mark(payload, origin)
            case PathMoved():
                return self._of_key(FileMined.key_of(payload.file), origin)
            case ChunkMined():
                file = FileMined.key_of(payload.file)
                last_in = self._listed_in(file).get(payload.id, {None})
                return self._of_key(file, origin) | last_in | self._moved(payload)
            case MessageMined() | HookHeard() | ToolUsed():
                whole = self._of_key(ConversationMined.key_of(payload.conversation), origin)
                return whole | self._moved_turns.get(f"turn:{payload.turn}", set())
            case SummaryWritten():
                sources = (self._of_drawer(id, origin) or {None} for id in payload.drawers)
                return set(chain(self._moved(payload), *sources)) or {None}
            case ForgetSet():  # It is only an id, and may be for a drawer that is yet to come.
                return self._of_drawer(payload.id, origin)
            case EditMade() | PinSet() | MoveMade():
                stated = self._stated(payload) if getattr(payload, "wing", None) else set()
                return (self._of_drawer(payload.id, origin) or {None}) | stated
            case FileMined() | ConversationMined():
                return self._stated(payload) | self._of_key(payload.key, origin)
            case TunnelMade():
                return self._stated(payload) | {self._current(payload.other_wing)}
        return self._moved(payload) or self._stated(payload)

    def _of_key(self, key: str, origin: str) -> _Found:
        """Where it is filed now, and where this origin last filed it."""
        versions = self._versions(key)
        own = [one for one in versions if one.header.origin == origin]
        found: _Found = set() if versions else {None}
        for _, _, payload in (*versions[:1], *own[:1]):
            is_whole = isinstance(payload, FileMined | ConversationMined)
            found |= self._stated(payload) if is_whole else self.of(payload, origin)
        return found

    def _of_drawer(self, id: str, origin: str) -> _Found:
        """Empty for an id that no drawer has had."""
        found: _Found = {self._current(self._moves[id])} if id in self._moves else set()
        for span in self._views.read(lambda views: spans_with_any(views, id=[id]))[-1:]:
            is_said = span.bundle.startswith("turn:")
            key = ConversationMined.key_of(span.whole) if is_said else span.bundle
            found |= self._of_key(key, origin) | self._moved_turns.get(span.bundle, set())
        return found

    def _of_mark(self, mark: MarkSet, origin: str) -> _Found:
        """Without its marks, the other side would mine purged text again."""
        if mark.whole:  # It is only an id, and the wing of its source is erased.
            return set()
        keys = (kind.key_of(mark.id) for kind in (FileMined, ConversationMined))
        return next((self._of_key(key, origin) for key in keys if self._versions(key)), {None})

    def _wings_of_chunks(self, file: str) -> dict[str, _Found]:
        """Where each was last filed. What a file lost while it was personal stays so."""
        return {
            id: wings
            for _, _, version in reversed(self._versions(file))
            if isinstance(version, FileMined) and (wings := self._stated(version))
            for id, _, _ in version.chunks
        }

    def _is_a_merge(self, renaming: Event) -> bool:
        """An `undo` may have stated it again."""
        versions = self._versions(renaming.payload.key) if renaming.payload else []
        same = (one.header.action for one in versions if one.payload == renaming.payload)
        return next((action for action in same if action != "undo"), None) != "rename-wing"

    def _stated(self, payload: Payload | None) -> _Found:
        wing = getattr(payload, "wing", None)
        return {self._current(wing) if wing else None}

    def _moved(self, payload: Payload) -> _Found:
        return {self._current(self._moves[payload.id])} if payload.id in self._moves else set()

    def _stated_versions(self, key: str) -> list[Event]:
        return [one for one in self._ledger.versions(key) if not isinstance(one.payload, Retracted)]

    def _live(self, kind: type[Payload]) -> Iterator[Event]:
        return (self._ledger.versions(one.key)[0] for one in self._ledger.all_live(kind))


def payload_of(record: Record) -> Payload | None:
    if record.body is None:
        return None
    return decode_payload(record.header.type, record.header.version, record.body)


_LONGEST_MARKED = 4000


class Sharing:
    """The views have to be up to date."""

    def __init__(self, parts: Parts, wings: Iterable[str]) -> None:
        self._ledger = parts.ledger
        self.placing = Placing(parts)
        self._wings = {key for one in wings for key in (name_key(one), self.placing.renamed(one))}
        rules = (*sorted(self._wings), *self.placing.rules)
        self.signature = make_id(*rules, self._ledger.last_delivery())
        """While it stays, and nothing is filed anew, a payload is judged as it was before."""

    def is_shared(self, record: Record) -> bool:
        payload = payload_of(record)
        if isinstance(payload, MarkSet) and payload.digests:
            return payload.id in self._marks_of_texts
        return self._is_within(payload, record.header.origin)

    def _is_within(self, payload: Payload | None, origin: str) -> bool:
        return self.placing.of(payload, origin) <= self._wings

    @cached_property
    def _marks_of_texts(self) -> set[str]:
        """They do not name their sources, so the ids that shared sources could give are tried."""
        marks = self._ledger.all_live(MarkSet)
        sources = (m.id for m in marks if not (m.digests or m.whole) and self._is_within(m, ""))
        lengths = range(1, _LONGEST_MARKED + 1)
        possible = (length_id(source, length) for source in sources for length in lengths)
        return {one.id for one in marks}.intersection(possible)
