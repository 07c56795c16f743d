"""From all the claims about one fact to the periods in which it held."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from palacelog._text.names import make_id, name_key
from palacelog.ledger._drafts.triples import entity_key
from palacelog.projections._graph.claims import Claim
from palacelog.projections._graph.predicates import is_single_valued
from palacelog.projections._graph.times import Bound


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
    """A derived period yields to any stated one that it overlaps, and a model's to any other."""
    ordered = sorted(claims, key=lambda claim: (claim.rank, claim.source or "", claim[:3]))
    ordered = [claim for claim in ordered if not claim.by_model] or ordered
    stated = {_period(fact, claim) for claim in ordered if claim.stated_id}
    joined = _joined(claim for claim in ordered if not claim.stated_id)
    return stated | {
        one
        for one in (_period(fact, claim) for claim in joined)
        if one.starts < one.ends
        and not any(other.starts < one.ends and one.starts < other.ends for other in stated)
    }


def _joined(derived: Iterable[Claim]) -> Iterator[Claim]:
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
