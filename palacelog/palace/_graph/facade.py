"""The public face of the knowledge graph. It loads no heavy library on import."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from palacelog._errors import NotFoundError
from palacelog._results.graph import Fact, FactChange, FactStats, Overview
from palacelog._text.dates import When
from palacelog._text.names import checked_name, name_key
from palacelog.ledger._append import Operation
from palacelog.ledger._drafts.basic import Draft
from palacelog.ledger._drafts.triples import (
    EndingDraft,
    SupersedingDraft,
    TripleDraft,
    Wording,
    entity_key,
    fact_id,
)
from palacelog.palace._facade.core import Core
from palacelog.palace._graph.arguments import (
    check_page,
    checked_bound,
    checked_choice,
    checked_confidence,
    checked_part,
    checked_triple,
    checked_when,
)
from palacelog.palace._graph.changes import as_stated, change_of, conflict
from palacelog.palace._graph.export import FORMATS
from palacelog.palace._requests import MAX_HITS, Filters, checked_count
from palacelog.projections._graph.predicates import is_single_valued

if TYPE_CHECKING:
    from palacelog.palace._graph.reading import GraphReading

_SIDES = {"outgoing": ["subject"], "incoming": ["object"], "both": ["subject", "object"]}


class KnowledgeGraph:
    """The facts of the palace at `path`, each with the period in which it was true.

    `as_of` asks what was true at a time, or at any time of a day. `known_at`, a time or an event's
    number, asks what the palace had been told by then. Names match whatever their case, spaces,
    hyphens and underscores.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._core = Core(path)
        self._owns_core = True

    @classmethod
    def _of(cls, core: Core) -> Self:
        graph = cls.__new__(cls)
        graph._core, graph._owns_core = core, False
        return graph

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the palace, unless this is the `graph` of a `Palace`."""
        if self._owns_core:
            self._core.close()

    def add_triple(
        self,
        subject: str,
        predicate: str,
        obj: str | None = None,
        valid_from: When | None = None,
        valid_to: When | None = None,
        confidence: float | None = None,
        *,
        object: str | None = None,
        source: str | None = None,
        wing: str | None = None,
    ) -> FactChange:
        """State a fact. `source` is the id of the drawer that it comes from."""
        names = checked_triple(subject, predicate, obj, object)
        draft = self._stating(names, confidence, source, wing, valid_from, valid_to)
        return self._checked_for_conflict(self._append("kg-add", draft))

    def invalidate(
        self,
        subject: str,
        predicate: str,
        obj: str | None = None,
        ended: When | None = None,
        *,
        object: str | None = None,
    ) -> FactChange:
        """End a fact, by default now. A date is the last day on which it held."""
        draft = self._ending(checked_triple(subject, predicate, obj, object), checked_bound(ended))
        change = self._append("kg-invalidate", draft)
        if not change.changed:
            self._warn(change, f"{str(change.fact)!r} already has an end: {change.fact.valid_to}.")
        return change

    def supersede(
        self,
        subject: str,
        predicate: str,
        old: str,
        new: str,
        at: When | None = None,
        confidence: float | None = None,
        *,
        source: str | None = None,
        wing: str | None = None,
    ) -> FactChange:
        """End one fact and start the next at one instant: now, a time, or the start of a day."""
        draft = SupersedingDraft(
            at=checked_bound(at),
            new=self._stating(checked_triple(subject, predicate, new), confidence, source, wing),
            old=self._ending(checked_triple(subject, predicate, old)),
        )
        return self._checked_for_conflict(self._append("kg-supersede", draft))

    def query_entity(
        self,
        name: str,
        as_of: When | None = None,
        direction: str = "both",
        *,
        known_at: When | int | None = None,
        include_ended: bool = False,
    ) -> list[Fact]:
        """What holds of an entity, as subject (`outgoing`), as object (`incoming`) or `both`."""
        key = entity_key(checked_part(name, "entity"))
        sides = _SIDES[checked_choice(direction, "direction", list(_SIDES))]
        keys = [{side: key} for side in sides]
        return self._facts(keys, as_of, known_at, entity=key, include_ended=include_ended)

    def query_relationship(
        self,
        predicate: str,
        as_of: When | None = None,
        *,
        known_at: When | int | None = None,
        include_ended: bool = False,
    ) -> list[Fact]:
        """The facts with this predicate that hold."""
        keys = [{"predicate": name_key(checked_part(predicate, "predicate"))}]
        return self._facts(keys, as_of, known_at, include_ended=include_ended)

    def timeline(
        self,
        entity: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        *,
        known_at: When | int | None = None,
    ) -> list[Fact]:
        """Past, current and future facts by their starts. Those without one come first."""
        check_page(limit, offset)
        key, keys = _around(entity)
        page = {"limit": limit, "offset": offset}
        return self._facts(keys, None, known_at, entity=key, all_time=True, **page)

    def overview(
        self,
        entity: str | None = None,
        as_of: When | None = None,
        *,
        known_at: When | int | None = None,
        limit: int = 50,
    ) -> Overview:
        """The foremost facts of any time, or those of one entity, and which of them held."""
        key, when = _around(entity)[0], checked_when(as_of)
        known = Filters.checked(known_at=known_at).known_at
        checked_count(limit, "limit", most=MAX_HITS)
        return self._reading.overview(key, when, known, limit) if self._core._exists else Overview()

    def stats(self) -> FactStats:
        return self._reading.stats() if self._core._exists else FactStats()

    def export(
        self,
        format: str = "mermaid",
        entity: str | None = None,
        *,
        as_of: When | None = None,
        known_at: When | int | None = None,
        include_ended: bool = False,
    ) -> str:
        """The facts that hold, or those of one entity, as `mermaid` or `graphml`."""
        draw = FORMATS[checked_choice(format, "format", list(FORMATS))]
        return draw(self._facts(_around(entity)[1], as_of, known_at, include_ended=include_ended))

    @property
    def _reading(self) -> "GraphReading":
        from palacelog.palace._graph.reading import GraphReading

        return GraphReading(self._core._engine.parts, self._core._engine.reading)

    def _facts(
        self,
        keys: Sequence[dict[str, str]],
        as_of: When | None = None,
        known_at: When | int | None = None,
        **options: Any,
    ) -> list[Fact]:
        when, known = checked_when(as_of), Filters.checked(known_at=known_at).known_at
        if not self._core._exists:
            return []
        return self._reading.facts(keys, as_of=when, known_at=known, **options)

    def _stating(
        self,
        names: tuple[str, str, str],
        confidence: float | None,
        source: str | None,
        wing: str | None,
        valid_from: When | None = None,
        valid_to: When | None = None,
    ) -> TripleDraft:
        if source is not None and not self._core._exists:
            raise NotFoundError(f"there is no drawer {source[:80]!r}. {self._core._no_palace}")
        return TripleDraft(
            wording=Wording.of(*names),
            valid_from=checked_bound(valid_from),
            valid_to=checked_bound(valid_to),
            confidence=checked_confidence(confidence),
            source=None if source is None else self._core._engine.reading.by_ids([source])[0].id,
            wing=None if wing is None else checked_name(wing, "wing"),
        )

    def _ending(self, names: tuple[str, str, str], ended: str | None = None) -> EndingDraft:
        if not self._core._exists:
            raise NotFoundError(f"there is no fact {' '.join(names)!r}. {self._core._no_palace}")
        periods = self._facts([{"fact": fact_id(*names)}], all_time=True)
        derived = [as_stated(fact) for fact in periods if fact.derived]
        return EndingDraft(wording=Wording.of(*names), ended=ended, derived=derived)

    def _append(self, action: str, draft: Draft) -> FactChange:
        recording = self._core._recording
        recording.embedder_in_use()
        (receipt,) = recording.ledger.append(Operation.begin(action), [draft])
        self._core.worker._wake()
        return change_of(receipt)

    def _checked_for_conflict(self, change: FactChange) -> FactChange:
        fact = change.fact
        if fact.current and is_single_valued(fact.predicate):
            keys = {"subject": entity_key(fact.subject), "predicate": name_key(fact.predicate)}
            if warning := conflict(fact, self._facts([keys], limit=10)):
                self._warn(change, warning)
        return change

    def _warn(self, change: FactChange, warning: str) -> None:
        change.warnings.append(warning)
        self._core._setup.notify(warning)


def _around(entity: str | None) -> tuple[str | None, list[dict[str, str]]]:
    """An entity's key and the lookups that find its facts, or those that find every fact."""
    if entity is None:
        return None, [{}]
    key = entity_key(checked_part(entity, "entity"))
    return key, [{side: key} for side in _SIDES["both"]]
