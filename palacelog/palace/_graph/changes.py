"""Saying what a write to the graph did, and what is odd about it."""

from collections.abc import Sequence

from palacelog._results.graph import Fact, FactChange
from palacelog.ledger._append import Receipt
from palacelog.ledger._drafts.triples import entity_key, holds
from palacelog.ledger._events import TripleStated
from palacelog.palace._requests import local_now

_NAMED_CONFLICTS = 3


def change_of(receipt: Receipt) -> FactChange:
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


def as_stated(fact: Fact) -> TripleStated:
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


def conflict(fact: Fact, current: Sequence[Fact]) -> str | None:
    """A warning, if `current` has other values for the fact's subject and predicate."""
    others = [one for one in current if entity_key(one.object) != entity_key(fact.object)]
    if not others:
        return None
    named = ", ".join(repr(str(one)) for one in others[:_NAMED_CONFLICTS])
    more = " and more" if len(others) > _NAMED_CONFLICTS else ""
    return (
        f"{str(fact)!r} conflicts with {named}{more}. It is stored all the same; "
        "`palacelog kg invalidate` ends what no longer holds."
    )
