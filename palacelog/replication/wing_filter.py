"""What a remote that is limited to some wings gets.

A payload is shared only if all of its wings are known and the remote was given them. Each payload
type says how its wings are found; this module answers its questions from the ledger and the views,
which have to be up to date.
"""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from palacelog.ledger.drafts.base import length_id
from palacelog.ledger.events import (
    TYPES,
    ConversationMined,
    Event,
    FileMined,
    MarkSet,
    MoveMade,
    Payload,
    Retracted,
    TurnPart,
    TurnPlace,
    WholeSource,
    WingKeys,
    WingRenamed,
    decode_payload,
    place_of_turn,
)
from palacelog.ledger.receive import Record
from palacelog.projections.drawers.history import Span, events_in, spans_with_any
from palacelog.projections.drawers.overrides import Wings
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id, name_key

# The marks of longer texts are not shared. A judgement: each length costs one hash per source.
_LONGEST_SHARED_MARK = 4000


class WingResolver:
    """Finds the wings of payloads, with renamings and moves applied."""

    def __init__(self, runtime: Runtime) -> None:
        self._ledger, self._views = runtime.ledger, runtime.views
        self.versions = cache(self._stated_versions)
        self.turn_place = cache(self._turn_place)
        self.chunk_wings = cache(self._chunk_wings)
        # Whoever else can write to a remote could otherwise rename a personal wing into it.
        renames = [event for event in self._live(WingRenamed) if self._ledger.is_own(event.number)]
        self.current = Wings(event.payload for event in renames).current
        """Gives the key that a wing has now."""
        self.renamed = Wings(
            event.payload for event in renames if not self._is_merge(event)
        ).current
        """The same, leaving merges aside."""
        self.moves = {move.id: move.wing for move in self._ledger.all_live(MoveMade) if move.wing}
        self.moved_turns: dict[str, WingKeys] = {}
        for span in self._views.read(lambda views: spans_with_any(views, id=self.moves)):
            if span.bundle.startswith("turn:"):
                moved_to = self.current(self.moves[span.id])
                self.moved_turns.setdefault(span.bundle, set()).add(moved_to)
        self.rules = (*(event.number for event in renames), *self.moves.items())
        """While these stay the same and nothing is refiled, every payload keeps its wings."""

    def wings_of(self, payload: Payload | None, origin: str) -> WingKeys:
        if payload is None or payload.LOCAL:
            return {None}
        return payload.wings(_Finder(self, origin))

    def has_refiled(self, record: Record) -> bool:
        """Whether it puts a source or a turn, and so earlier payloads, in another wing."""
        if issubclass(TYPES.get(record.header.type, Payload), TurnPart):
            part = payload_of(record)
            parts = (event.payload for event in self.versions(part.key)) if part else ()
            return any(isinstance(other, TurnPart) and other.place for other in parts)
        is_source = issubclass(TYPES.get(record.header.type, Payload), WholeSource)
        payload = payload_of(record) if is_source else None
        versions = self.versions(payload.key) if payload else []
        return len({getattr(event.payload, "wing", None) for event in versions}) > 1

    def last_span(self, drawer: str) -> Span | None:
        spans = self._views.read(lambda views: spans_with_any(views, id=[drawer]))
        return spans[-1] if spans else None

    def _turn_place(self, turn: str) -> TurnPlace | None:
        numbers = self._views.read(lambda views: events_in(views, f"turn:{turn}"))
        return place_of_turn(self._ledger.numbered(numbers).values())

    def _chunk_wings(self, file_key: str) -> dict[str, str]:
        """The wing that last listed each chunk. What a personal file lost stays personal."""
        return {
            id: version.wing
            for _, _, version in reversed(self.versions(file_key))
            if isinstance(version, FileMined)
            for id, _, _ in version.chunks
        }

    def _is_merge(self, renaming: Event) -> bool:
        """Goes by the action that stated the renaming, and not by an `undo` that repeated it."""
        versions = self.versions(renaming.payload.key) if renaming.payload else []
        actions = (event.header.action for event in versions if event.payload == renaming.payload)
        return next((action for action in actions if action != "undo"), None) != "rename-wing"

    def _stated_versions(self, key: str) -> list[Event]:
        versions = self._ledger.versions(key)
        return [event for event in versions if not isinstance(event.payload, Retracted)]

    def _live(self, kind: type[Payload]) -> Iterator[Event]:
        return (self._ledger.versions(payload.key)[0] for payload in self._ledger.all_live(kind))


class _Finder:
    """The `WingFinder` for the payloads of one origin."""

    def __init__(self, resolver: WingResolver, origin: str) -> None:
        self._resolver = resolver
        self._origin = origin

    def named(self, *names: str) -> WingKeys:
        return {self._resolver.current(name) for name in names if name}

    def moved_to(self, drawer: str) -> WingKeys:
        return self.named(self._resolver.moves.get(drawer, ""))

    def of_drawer(self, drawer: str) -> WingKeys:
        found = self.moved_to(drawer)
        if span := self._resolver.last_span(drawer):
            turn = span.bundle.removeprefix("turn:")
            is_turn = turn != span.bundle
            found |= self.of_turn(span.whole, turn) if is_turn else self.of_key(span.bundle)
        return found

    def of_key(self, key: str) -> WingKeys:
        versions = self._resolver.versions(key)
        own = [event for event in versions if event.header.origin == self._origin]
        found: WingKeys = set() if versions else {None}
        for _, _, payload in (*versions[:1], *own[:1]):
            if isinstance(payload, WholeSource):  # Its own `wings` would ask for this key again.
                found |= self.named(*payload.named_wings()) or {None}
            else:
                found |= self._resolver.wings_of(payload, self._origin)
        return found

    def of_source(self, source: str) -> WingKeys:
        keys = (kind.key_of(source) for kind in (FileMined, ConversationMined))
        return next((self.of_key(key) for key in keys if self._resolver.versions(key)), {None})

    def of_chunk(self, file: str, chunk: str) -> WingKeys:
        key = FileMined.key_of(file)
        listed_in = self.named(self._resolver.chunk_wings(key).get(chunk, "")) or {None}
        return self.of_key(key) | listed_in

    def of_turn(self, conversation: str, turn: str) -> WingKeys:
        moved = self._resolver.moved_turns.get(f"turn:{turn}", set())
        if place := self._resolver.turn_place(turn):
            return self.named(place.wing) | moved
        return self.of_key(ConversationMined.key_of(conversation)) | moved


class WingFilter:
    """Decides which payloads a remote that is limited to `wings` gets."""

    def __init__(self, runtime: Runtime, wings: Iterable[str]) -> None:
        self._ledger = runtime.ledger
        self.resolver = WingResolver(runtime)
        self._wings = {
            key for wing in wings for key in (name_key(wing), self.resolver.renamed(wing))
        }
        rules = (*sorted(self._wings), *self.resolver.rules)
        self.signature = make_id(*rules, self._ledger.last_delivery())
        """While this stays the same and nothing is refiled, every payload gets the same answer."""

    def is_shared(self, record: Record) -> bool:
        payload = payload_of(record)
        if isinstance(payload, MarkSet) and payload.digests:
            return payload.id in self._shared_text_marks
        return self._is_within(payload, record.header.origin)

    def _is_within(self, payload: Payload | None, origin: str) -> bool:
        return self.resolver.wings_of(payload, origin) <= self._wings

    @cached_property
    def _shared_text_marks(self) -> set[str]:
        """The marks without which the other side would mine purged text again.

        A mark of texts does not name its source, so every id that a shared source could give one
        is tried.
        """
        marks = self._ledger.all_live(MarkSet)
        sources = (
            mark.id
            for mark in marks
            if not (mark.digests or mark.whole) and self._is_within(mark, "")
        )
        lengths = range(1, _LONGEST_SHARED_MARK + 1)
        possible = (length_id(source, length) for source in sources for length in lengths)
        return {mark.id for mark in marks}.intersection(possible)


def payload_of(record: Record) -> Payload | None:
    if record.body is None:
        return None
    return decode_payload(record.header.type, record.header.version, record.body)
