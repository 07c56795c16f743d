"""What triples, surveys and drawers claim, and the periods in which each fact held."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from palacelog.ledger.drafts.triples import FOREVER, entity_key, fact_id, is_single_valued
from palacelog.ledger.events import Payload, SurveyTaken, TripleStated
from palacelog.ledger.renamings import Renamings
from palacelog.projections.declarations import Spelling
from palacelog.projections.drawers.model import ProposedFact
from palacelog.projections.graph.tables import Bound
from palacelog.text.names import make_id, name_key
from palacelog.text.switches import switches

# Judgements that only give an order: stated facts (1), then a person's words, then a model's.
_SWITCH_CONFIDENCE = 0.8
_MODEL_CONFIDENCE = 0.5

_DEPENDS_ON = "depends_on"


class Claim(NamedTuple):
    """What one triple, survey or drawer says about one fact."""

    subject: str
    predicate: str
    object: str
    rank: str
    """The greatest comes first: stated facts, switches, surveys, and then proposals."""
    source: str | None
    wing: str | None
    valid_from: str | None = None
    valid_to: str | None = None
    confidence: float = 1.0
    stated_id: str | None = None
    """None for a derived claim, which gives a start or an end but never both."""
    by_model: bool = False
    filed_in: str | None = None
    """The wing as a triple's or a survey's event names it. A drawer follows renamings by itself."""

    def under(self, wings: Renamings) -> "Claim":
        """With its wing's present name. In a survey, that is the project's name too."""
        if self.filed_in is None:
            return self
        name = wings.name(self.filed_in)
        claim = self._replace(wing=name_key(name) or None)
        if self.stated_id:
            return claim
        is_subject = self.predicate == _DEPENDS_ON
        claim = claim._replace(subject=name) if is_subject else claim._replace(object=name)
        return claim._replace(rank=f"0{claim.fact}")

    @property
    def fact(self) -> str:
        return fact_id(self.subject, self.predicate, self.object)

    def spellings(self, stamp: str) -> Iterator[Spelling]:
        yield Spelling("entity", entity_key(self.subject), self.subject, stamp)
        yield Spelling("predicate", name_key(self.predicate), self.predicate, stamp)
        yield Spelling("entity", entity_key(self.object), self.object, stamp)


def of_payload(payload: Payload, stamp: str) -> list[Claim]:
    if isinstance(payload, TripleStated):
        stated = Claim(
            payload.subject,
            payload.predicate,
            payload.object,
            rank=f"2{stamp}",
            source=payload.source,
            wing=name_key(payload.wing or "") or None,
            valid_from=payload.valid_from,
            valid_to=payload.valid_to,
            confidence=payload.confidence,
            stated_id=payload.id,
            filed_in=payload.wing,
        )
        return [stated]
    if isinstance(payload, SurveyTaken):
        found = [(author, "contributes_to", payload.wing) for author in payload.authors]
        found += [(payload.wing, _DEPENDS_ON, name) for name in payload.dependencies]
        return [
            Claim(
                *names,
                f"0{fact_id(*names)}",
                payload.source,
                name_key(payload.wing),
                filed_in=payload.wing,
            )
            for names in found
            if all(map(name_key, names))
        ]
    return []


def of_drawer(id: str, wing: str, time: str, text: str) -> list[Claim]:
    """A switch ends the wing's use of one thing and starts its use of another."""
    found: list[Claim] = []
    for old, new in switches(text):
        for name, start, end in ((old, None, time), (new, time, None)):
            rank = f"1{FOREVER + Bound.start(time).at:016x}{id}{len(found):04x}"
            found.append(Claim(wing, "uses", name, rank, id, wing, start, end, _SWITCH_CONFIDENCE))
    return found


def of_summary(wing: str, proposed: Iterable[ProposedFact]) -> list[Claim]:
    found = []
    for subject, predicate, object, drawer, time in proposed:
        rank = f"-{FOREVER + Bound.start(time).at:016x}{fact_id(subject, predicate, object)}"
        claim = Claim(subject, predicate, object, rank, drawer, wing, time, by_model=True)
        found.append(claim._replace(confidence=_MODEL_CONFIDENCE))
    return found


class Period(NamedTuple):
    """A row of `triples`, less this palace's history of it."""

    id: str
    fact: str
    subject: str
    predicate: str
    object: str
    object_name: str
    valid_from: str | None
    valid_to: str | None
    confidence: float
    source: str | None
    wing: str | None
    derived: bool
    rank: str
    start_kind: int
    starts: int
    end_kind: int
    ends: int
    by_model: bool
    gives_way: bool
    """Whether any other value that the user states for its subject and predicate hides it."""
    subject_name: str | None
    predicate_name: str | None
    """A model's spellings, which go when its summary does."""


def periods(fact: str, claims: Iterable[Claim]) -> set[Period]:
    """The periods in which a fact held, from all the claims about it.

    A derived period is dropped if it overlaps a stated one. A model's claims count only when there
    are no others.
    """
    ordered = sorted(claims, key=lambda claim: (claim.rank, claim.source or "", claim[:3]))
    ordered = [claim for claim in ordered if not claim.by_model] or ordered
    stated = {_period(fact, claim) for claim in ordered if claim.stated_id}
    joined = _pair_bounds(claim for claim in ordered if not claim.stated_id)
    return stated | {
        period
        for period in (_period(fact, claim) for claim in joined)
        if period.starts < period.ends
        and not any(other.starts < period.ends and period.starts < other.ends for other in stated)
    }


def _pair_bounds(derived: Iterable[Claim]) -> Iterator[Claim]:
    """Pair each start with the next end. Saying either again changes nothing."""
    begun: Claim | None = None
    for index, claim in enumerate(derived):
        if claim.valid_to is None:
            begun = begun or claim
        elif begun:
            yield begun._replace(valid_to=claim.valid_to)
            begun = None
        elif index == 0:
            yield claim
    if begun:
        yield begun


def _period(fact: str, claim: Claim) -> Period:
    return Period(
        claim.stated_id or make_id("derived", fact, claim.valid_from),
        fact,
        entity_key(claim.subject),
        name_key(claim.predicate),
        entity_key(claim.object),
        claim.object,
        claim.valid_from,
        claim.valid_to,
        claim.confidence,
        claim.source,
        claim.wing,
        claim.stated_id is None,
        claim.rank,
        *Bound.start(claim.valid_from),
        *Bound.end(claim.valid_to),
        claim.by_model,
        claim.by_model and is_single_valued(claim.predicate),
        claim.subject if claim.by_model else None,
        claim.predicate if claim.by_model else None,
    )
