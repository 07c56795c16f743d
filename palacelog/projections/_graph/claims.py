"""What a triple, a survey or a drawer says about facts."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from palacelog._text.names import name_key
from palacelog._text.switches import switches
from palacelog.ledger._drafts.triples import FOREVER, entity_key, fact_id
from palacelog.ledger._events import Payload, SurveyTaken, TripleStated
from palacelog.projections._drawers.composed import Proposed
from palacelog.projections._graph.times import Bound
from palacelog.projections._spellings import Spelling

_SWITCH_CONFIDENCE = 0.8
_MODEL_CONFIDENCE = 0.5


class Claim(NamedTuple):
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
        )
        return [stated]
    if isinstance(payload, SurveyTaken):
        said = [(author, "contributes_to", payload.wing) for author in payload.authors]
        said += [(payload.wing, "depends_on", name) for name in payload.dependencies]
        return [
            Claim(*names, f"0{fact_id(*names)}", payload.source, name_key(payload.wing))
            for names in said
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


def of_summary(wing: str, proposed: Iterable[Proposed]) -> list[Claim]:
    found = []
    for subject, predicate, object, drawer, time in proposed:
        rank = f"-{FOREVER + Bound.start(time).at:016x}{fact_id(subject, predicate, object)}"
        claim = Claim(subject, predicate, object, rank, drawer, wing, time, by_model=True)
        found.append(claim._replace(confidence=_MODEL_CONFIDENCE))
    return found
