"""Bringing the claims and the triples in line with what some witnesses now say."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, select

from palacelog.projections._graph.claims import Claim
from palacelog.projections._graph.periods import Period, periods
from palacelog.projections._graph.tables import claims, triples
from palacelog.projections._tables import among

Testimony = dict[str, Sequence[Claim]]
"""For the key of a triple, a survey or a drawer, all that it claims."""

_CLAIM = msgspec.json.Decoder(Claim)


def revise(connection: Connection, steps: Mapping[int, Testimony]) -> None:
    """Take each step as of its event number, so that the rows do not depend on the batch."""
    final = {key: said for number in sorted(steps) for key, said in steps[number].items()}
    held = select(claims.c.witness, claims.c.fact).where(claims.c.witness.in_(among(final)))
    facts_of: defaultdict[str, set[str]] = defaultdict(set)
    for witness, fact in connection.execute(held):
        facts_of[witness].add(fact)
    new = (claim.fact for step in steps.values() for said in step.values() for claim in said)
    facts = {*new, *chain.from_iterable(facts_of.values())}
    evidence = _evidence(connection, facts)
    rows = _Rows(connection, facts)
    for number in sorted(steps):
        touched: set[str] = set()
        for witness, said in steps[number].items():
            for fact in facts_of.pop(witness, ()):
                del evidence[fact][witness]
                touched.add(fact)
            for claim in said:
                fact = claim.fact
                evidence[fact][witness].append(claim)
                facts_of[witness].add(fact)
                touched.add(fact)
        for fact in sorted(touched):
            rows.become(fact, periods(fact, chain.from_iterable(evidence[fact].values())), number)
    rows.write()
    connection.execute(claims.delete().where(claims.c.witness.in_(among(final))))
    if stored := list(_claim_rows(final)):
        connection.execute(claims.insert(), stored)


def _evidence(connection: Connection, facts: set[str]) -> dict[str, dict[str, list[Claim]]]:
    """The claims about each fact, by witness."""
    found: dict[str, dict[str, list[Claim]]] = {fact: defaultdict(list) for fact in facts}
    for row in connection.execute(select(claims).where(claims.c.fact.in_(among(facts)))):
        found[row.fact][row.witness].append(_CLAIM.decode(row.claim))
    return found


def _claim_rows(testimony: Testimony) -> Iterator[dict[str, Any]]:
    for witness, said in testimony.items():
        for position, claim in enumerate(said):
            encoded = msgspec.json.encode(claim).decode()
            yield {"witness": witness, "position": position, "fact": claim.fact, "claim": encoded}


class _Rows:
    """The live rows of some facts. They change in memory, and are written once."""

    def __init__(self, connection: Connection, facts: set[str]) -> None:
        self._connection = connection
        self._live: dict[str, dict[Period, dict[str, Any]]] = {fact: {} for fact in facts}
        self._stored: list[dict[str, Any]] = []
        self._new: list[dict[str, Any]] = []
        # With `retired` in the condition, SQLite may walk every live row instead.
        columns = (triples.c[name] for name in ("row", "retired", *Period._fields))
        for row in connection.execute(select(*columns).where(triples.c.fact.in_(among(facts)))):
            if row.retired is None:
                self._stored.append({"old": row.row, "retired": None})
                self._live[row.fact][Period(*row[2:])] = self._stored[-1]

    def become(self, fact: str, wanted: set[Period], number: int) -> None:
        live = self._live[fact]
        for period in live.keys() - wanted:
            live.pop(period)["retired"] = number
        for period in wanted - live.keys():
            live[period] = {**period._asdict(), "born": number, "retired": None}
            self._new.append(live[period])

    def write(self) -> None:
        if outdated := [row for row in self._stored if row["retired"] is not None]:
            update = triples.update().where(triples.c.row == bindparam("old"))
            self._connection.execute(update, outdated)
        if self._new:
            self._connection.execute(triples.insert(), self._new)
