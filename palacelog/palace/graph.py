"""`KnowledgeGraph`, the public class for triples. Importing it loads no heavy library."""

import os
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, Self

from msgspec.structs import replace

from palacelog.errors import NotFoundError, UsageError, suggestion
from palacelog.ledger.drafts.base import Draft
from palacelog.ledger.drafts.triples import (
    EndingDraft,
    SupersedingDraft,
    TripleDraft,
    Wording,
    entity_key,
    fact_id,
    holds,
    is_single_valued,
)
from palacelog.ledger.events import TripleStated
from palacelog.ledger.store import Operation, Receipt
from palacelog.palace.wiring import Components
from palacelog.recall.diagrams import FORMATS
from palacelog.results import Fact, FactChange, FactStats, Overview
from palacelog.services.requests import (
    MAX_HITS,
    Filters,
    checked_count,
    checked_part,
    checked_triple,
    local_now,
)
from palacelog.text.dates import When, parse_when, relative_period
from palacelog.text.names import checked_name, name_key

_MAX_CONFLICTS_NAMED = 3  # Enough to recognise the clash, in a warning of one line.
_SIDES = {"outgoing": ["subject"], "incoming": ["object"], "both": ["subject", "object"]}


class KnowledgeGraph:
    """The facts of the palace at `path`, each with the period in which it was true.

    `as_of` asks what was true at a time, or at any time of a day. `known_at`, a time or an event's
    number, asks what the palace had been told by then. Names match whatever their case, spaces,
    hyphens and underscores.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        _components: Components | None = None,  # A `Palace` shares its own.
    ) -> None:
        self._components = _components or Components(path)
        self._owns_components = _components is None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the palace, unless this is the `graph` of a `Palace`."""
        if self._owns_components:
            self._components.close()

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
        draft = self._triple_draft(names, confidence, source, wing, valid_from, valid_to)
        return self._checked_for_conflict(self._as_visible(self._append("kg-add", draft), draft))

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
        draft = self._ending_draft(
            checked_triple(subject, predicate, obj, object), _checked_bound(ended)
        )
        change = self._append("kg-invalidate", draft)
        if not change.changed:
            self._warn(
                change, f"{change.fact.sentence!r} already has an end: {change.fact.valid_to}."
            )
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
            at=_checked_bound(at),
            new=self._triple_draft(
                checked_triple(subject, predicate, new), confidence, source, wing
            ),
            old=self._ending_draft(checked_triple(subject, predicate, old)),
        )
        change = self._as_visible(self._append("kg-supersede", draft), draft.new)
        return self._checked_for_conflict(change)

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
        sides = _SIDES[_checked_choice(direction, "direction", list(_SIDES))]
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
        _check_page(limit, offset)
        key, keys = _entity_lookups(entity)
        page = {"limit": limit, "offset": offset}
        return self._facts(keys, None, known_at, entity=key, all_time=True, **page)

    def overview(
        self,
        entity: str | None = None,
        as_of: When | None = None,
        *,
        known_at: When | int | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Overview:
        """The foremost facts of any time, or those of one entity, and which of them held."""
        key, when = _entity_lookups(entity)[0], _checked_when(as_of)
        known = Filters.checked(known_at=known_at).known_at
        checked_count(limit, "limit", most=MAX_HITS)
        checked_count(offset, "offset", least=0)
        if not self._components.exists():
            return Overview()
        return self._components.services.graph.overview(key, when, known, limit, offset)

    def stats(self) -> FactStats:
        return self._components.services.graph.stats() if self._components.exists() else FactStats()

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
        draw = FORMATS[_checked_choice(format, "format", list(FORMATS))]
        return draw(
            self._facts(_entity_lookups(entity)[1], as_of, known_at, include_ended=include_ended)
        )

    def _facts(
        self,
        keys: Sequence[dict[str, str]],
        as_of: When | None = None,
        known_at: When | int | None = None,
        **options: Any,
    ) -> list[Fact]:
        when, known = _checked_when(as_of), Filters.checked(known_at=known_at).known_at
        if not self._components.exists():
            return []
        return self._components.services.graph.facts(keys, as_of=when, known_at=known, **options)

    def _triple_draft(
        self,
        names: tuple[str, str, str],
        confidence: float | None,
        source: str | None,
        wing: str | None,
        valid_from: When | None = None,
        valid_to: When | None = None,
    ) -> TripleDraft:
        if source is not None and not self._components.exists():
            reason = self._components.no_palace_message
            raise NotFoundError(f"there is no drawer {source[:80]!r}. {reason}")
        return TripleDraft(
            wording=Wording.of(*names),
            valid_from=_checked_bound(valid_from),
            valid_to=_checked_bound(valid_to),
            confidence=_checked_confidence(confidence),
            source=None
            if source is None
            else self._components.services.reads.by_ids([source])[0].id,
            wing=self._components.wing_for_note() if wing is None else checked_name(wing, "wing"),
        )

    def _ending_draft(self, names: tuple[str, str, str], ended: str | None = None) -> EndingDraft:
        if not self._components.exists():
            reason = self._components.no_palace_message
            raise NotFoundError(f"there is no fact {' '.join(names)!r}. {reason}")
        periods = self._facts([{"fact": fact_id(*names)}], all_time=True)
        if not periods and self._components.config.settings.confidential_wings:
            raise NotFoundError(f"there is no fact {' '.join(names)!r}")  # Or it is hidden.
        derived = [_as_stated(fact) for fact in periods if fact.derived]
        return EndingDraft(wording=Wording.of(*names), ended=ended, derived=derived)

    def _append(self, action: str, draft: Draft) -> FactChange:
        notes = self._components.notes
        notes.record_embedder()
        (receipt,) = notes.ledger.append(Operation.begin(action), [draft])
        self._components.worker.wake_up()
        return _change_of(receipt)

    def _as_visible(self, change: FactChange, draft: TripleDraft) -> FactChange:
        """A fact that was merged with a confidential one is reported only as it was stated."""
        fact = change.fact
        if not self._components.config.settings.confidential_wings:
            return change
        key = fact_id(fact.subject, fact.predicate, fact.object)
        if any(seen.id == fact.id for seen in self._facts([{"fact": key}], all_time=True)):
            return change
        stated = replace(
            fact,
            valid_from=draft.valid_from,
            valid_to=draft.valid_to,
            confidence=1.0 if draft.confidence is None else draft.confidence,
            source=draft.source,
            wing=draft.wing,
        )
        return replace(change, fact=stated, changed=True)

    def _checked_for_conflict(self, change: FactChange) -> FactChange:
        fact = change.fact
        if fact.current and is_single_valued(fact.predicate):
            keys = {"subject": entity_key(fact.subject), "predicate": name_key(fact.predicate)}
            if warning := _conflict(fact, self._facts([keys], limit=10)):
                self._warn(change, warning)
        return change

    def _warn(self, change: FactChange, warning: str) -> None:
        change.warnings.append(warning)
        self._components.config.notify(warning)


def _entity_lookups(entity: str | None) -> tuple[str | None, list[dict[str, str]]]:
    """An entity's key and the lookups that find its facts, or those that find every fact."""
    if entity is None:
        return None, [{}]
    key = entity_key(checked_part(entity, "entity"))
    return key, [{side: key} for side in _SIDES["both"]]


def _checked_when(value: When | None) -> date | datetime | None:
    """Read a date or a time. Of phrases, only those for one day will do, such as "yesterday"."""
    if isinstance(value, str) and (period := relative_period(value, local_now())):
        if period.end - period.start > timedelta(hours=25):
            raise UsageError(f"{value!r} is more than one day; write a date as YYYY-MM-DD")
        return period.start.date()
    if value is not None and not isinstance(value, str | date):
        raise UsageError(f"{value!r} is not a date; write it as YYYY-MM-DD")
    return None if value is None else parse_when(value)


def _checked_bound(value: When | None) -> str | None:
    when = _checked_when(value)
    return None if when is None else when.isoformat()


def _checked_confidence(confidence: float | None) -> float | None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise UsageError(f"the confidence is {confidence}; it must be from 0 to 1")
    return None if confidence is None else float(confidence)


def _checked_choice(value: str, what: str, choices: Sequence[str]) -> str:
    if (choice := value.lower()) not in choices:
        raise UsageError(
            f"there is no {what} {value!r}; choose from {', '.join(choices)}."
            + suggestion(value, choices)
        )
    return choice


def _check_page(limit: int | None, offset: int) -> None:
    if limit is not None and not 1 <= limit < 2**63:
        raise UsageError(f"the limit is {limit}; it must be 1 or more")
    if not 0 <= offset < 2**63:
        raise UsageError(f"the offset is {offset}; it must be 0 or more")


def _change_of(receipt: Receipt) -> FactChange:
    now = local_now()
    *superseded, fact = (
        Fact(
            subject=period.subject,
            predicate=period.predicate,
            object=period.object,
            valid_from=period.valid_from,
            valid_to=period.valid_to,
            current=holds(period, now),
            confidence=period.confidence,
            source=period.source,
            derived=False,
            wing=period.wing,
            id=period.id,
        )
        for period, _ in receipt.outcomes
        if isinstance(period, TripleStated)
    )
    return FactChange(
        id=fact.id,
        fact=fact,
        superseded=superseded[0] if superseded else None,
        changed=receipt.events > 0,
        warnings=[],
        removed=dict(receipt.removed),
    )


def _as_stated(fact: Fact) -> TripleStated:
    """A derived fact, as the user would have stated it."""
    return TripleStated(
        id=fact.id,
        subject=fact.subject,
        predicate=fact.predicate,
        object=fact.object,
        valid_from=fact.valid_from,
        valid_to=fact.valid_to,
        wing=fact.wing,
    )


def _conflict(fact: Fact, current: Sequence[Fact]) -> str | None:
    """A warning, if `current` has other values for the fact's subject and predicate."""
    others = [other for other in current if entity_key(other.object) != entity_key(fact.object)]
    if not others:
        return None
    named = ", ".join(repr(other.sentence) for other in others[:_MAX_CONFLICTS_NAMED])
    more = " and more" if len(others) > _MAX_CONFLICTS_NAMED else ""
    return (
        f"{fact.sentence!r} conflicts with {named}{more}. It is stored all the same; "
        "`palacelog kg invalidate` ends what no longer holds."
    )
