"""L1: what a wake-up may say, in the order in which it gets room."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog._results.basic import Drawer
from palacelog._results.fact import Fact
from palacelog._results.shape import Cited
from palacelog._text.names import GENERAL, name_key
from palacelog.projections._drawers.gist import Gist
from palacelog.projections._facts import KeyFact, weightiest
from palacelog.projections._graph.queries import foremost
from palacelog.projections._queries.drawers import by_rows, gists
from palacelog.projections._scope import Scope
from palacelog.recall._closets import cited, key_sentences
from palacelog.recall._repeats import are_alike, words_of

_WHOLE_PIN = 400
_ANOTHER_FROM_A_DRAWER = 0.15  # What each further statement of one drawer loses.


class KeyFacts(NamedTuple):
    pinned: list[Cited]
    stated: list[Cited]
    statements: list[Cited]
    derived: list[Cited]


def key_facts(connection: Connection, scope: Scope, now: datetime, most: int) -> KeyFacts:
    # What was saved without a wing is about the user, and holds in every project.
    is_narrow = bool(scope.wings) and GENERAL not in scope.wings
    found = weightiest(connection, scope, most)
    if is_narrow:
        found += weightiest(connection, scope._replace(wings=(GENERAL,), kinds=("note",)), most)
        scope = scope._replace(wings=(*scope.wings, GENERAL))
    pins = gists(connection, scope._replace(pinned=True), limit=most)
    weighty = _latest_of_repeats(sorted(found, key=lambda fact: -fact.rank)[:most])
    drawers = by_rows(connection, [one.row for one in pins] + [one.row for one in weighty])
    pinned = {one.row for one in pins}
    triples = foremost(connection, now, wing_keys=scope.wings, known_at=scope.known_at, limit=most)
    triples = [one for one in triples if name_key(one.wing or "") not in scope.without]
    return KeyFacts(
        pinned=[_pin(drawers[one.row], one.gist) for one in pins],
        stated=[triple_line(one) for one in triples if not one.derived],
        statements=[
            cited(drawers[one.row], one.text, one.kind, one.weight)
            for one in _spread(weighty)
            if one.row not in pinned
        ],
        derived=[triple_line(one) for one in triples if one.derived],
    )


def triple_line(fact: Fact) -> Cited:
    since = f" since {fact.valid_from[:10]}" if fact.valid_from else ""
    mark = " (model-written)" * fact.model_written
    text = f"{fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}{since}{mark}."
    return Cited(text=text, id=fact.id[:8], kind="fact", weight=fact.confidence)


def _pin(drawer: Drawer, gist: Gist) -> Cited:
    text = " ".join(drawer.text.split())
    if len(text) > _WHOLE_PIN or (drawer.kind != "note" and "\n" in drawer.text):
        best = key_sentences(drawer, gist, gist.topics)
        about = ", ".join(gist.topics).replace("-", " ") or drawer.room
        text = best[0].text if best else f"{drawer.source or 'A note'} is about {about}."
    return cited(drawer, text, "pinned", 1.0)


def _latest_of_repeats(facts: Sequence[KeyFact]) -> list[KeyFact]:
    """A statement that was later made again with another detail gives up its place to that one."""
    kept: list[tuple[KeyFact, set[str]]] = []
    for fact in facts:
        words = words_of(fact.text)
        for index, (other, others) in enumerate(kept):
            if fact.wing == other.wing and are_alike(words, others):
                if fact.instant > other.instant:
                    kept[index] = (fact._replace(rank=other.rank), words)
                break
        else:
            kept.append((fact, words))
    return [fact for fact, _ in kept]


def _spread(facts: Sequence[KeyFact]) -> list[KeyFact]:
    taken: Counter[int] = Counter()
    ranked = []
    for fact in facts:
        ranked.append((fact.rank - _ANOTHER_FROM_A_DRAWER * taken[fact.row], fact))
        taken[fact.row] += 1
    return [fact for _, fact in sorted(ranked, key=lambda pair: -pair[0])]
