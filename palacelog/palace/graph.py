"""`KnowledgeGraph`, the public face of the graph. Importing it loads no heavy library."""

import os
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING, Any, Self

from palacelog.errors import NotFoundError, UsageError, suggestion
from palacelog.ledger.drafts.base import Draft
from palacelog.ledger.drafts.triples import (
    EndingDraft,
    SupersedingDraft,
    TripleDraft,
    Wording,
    entity_key,
    fact_id,
)
from palacelog.ledger.store import Operation
from palacelog.palace.facade import Core
from palacelog.projections.graph.claims import is_single_valued
from palacelog.recall.diagrams import FORMATS
from palacelog.results import Fact, FactChange, FactStats, Overview
from palacelog.services.graph import as_stated, change_of, conflict
from palacelog.services.requests import MAX_HITS, Filters, checked_count, local_now
from palacelog.text.dates import When, parse_when, relative_period
from palacelog.text.names import checked_name, name_key

if TYPE_CHECKING:
    from palacelog.services.graph import GraphReading


# Checking what callers say to the graph.

MAX_ENTITY_LENGTH = 1000


def checked_part(name: str, part: str) -> str:
    """Return a subject, predicate or object on one line."""
    if not isinstance(name, str):
        raise UsageError(f"the {part} must be text, not {type(name).__name__}")
    name = " ".join(name.split())
    if not name_key(name):
        raise UsageError(f"the {part} is empty")
    if len(name) > MAX_ENTITY_LENGTH:
        raise UsageError(
            f"the {part} is longer than {MAX_ENTITY_LENGTH:,} characters; save it as a note instead"
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise UsageError(f"the {part} holds a control character")
    return name


def checked_triple(
    subject: str, predicate: str, obj: str | None, object: str | None = None
) -> tuple[str, str, str]:
    given = [name for name in (obj, object) if name is not None]
    if len(given) != 1:
        raise UsageError("give the object once, as `obj` or as `object`")
    return (
        checked_part(subject, "subject"),
        checked_part(predicate, "predicate"),
        checked_part(given[0], "object"),
    )


def checked_when(value: When | None) -> date | datetime | None:
    """Read a date or a time. Of phrases, only those for one day will do, such as "yesterday"."""
    if isinstance(value, str) and (period := relative_period(value, local_now())):
        if period.end - period.start > timedelta(hours=25):
            raise UsageError(f"{value!r} is more than one day; write a date as YYYY-MM-DD")
        return period.start.date()
    if value is not None and not isinstance(value, str | date):
        raise UsageError(f"{value!r} is not a date; write it as YYYY-MM-DD")
    return None if value is None else parse_when(value)


def checked_bound(value: When | None) -> str | None:
    when = checked_when(value)
    return None if when is None else when.isoformat()


def checked_confidence(confidence: float | None) -> float | None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise UsageError(f"the confidence is {confidence}; it must be from 0 to 1")
    return None if confidence is None else float(confidence)


def checked_choice(value: str, what: str, choices: Sequence[str]) -> str:
    if (choice := value.lower()) not in choices:
        raise UsageError(
            f"there is no {what} {value!r}; choose from {', '.join(choices)}."
            + suggestion(value, choices)
        )
    return choice


def check_page(limit: int | None, offset: int) -> None:
    if limit is not None and not 1 <= limit < 2**63:
        raise UsageError(f"the limit is {limit}; it must be 1 or more")
    if not 0 <= offset < 2**63:
        raise UsageError(f"the offset is {offset}; it must be 0 or more")


# The public face of the knowledge graph. It loads no heavy library on import.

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
        from palacelog.services.graph import GraphReading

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
