"""The layers within a budget: identity and key facts (L0, L1), and one wing or room (L2)."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.model import Gist
from palacelog.projections.drawers.queries import Gisted, by_rows, counts, gists
from palacelog.projections.facts import KeyFact, weightiest
from palacelog.projections.graph.queries import key_triples
from palacelog.projections.scope import Scope
from palacelog.recall.closets import are_alike, cited, key_sentences, without_repeats, words_of
from palacelog.results import Cited, Context, Drawer, Fact
from palacelog.text import aaak
from palacelog.text.labels import count_tokens
from palacelog.text.names import GENERAL, name_key
from palacelog.text.sentences import sentences

# L1: what a wake-up may say, in the order in which it gets room.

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
    triples = key_triples(
        connection, now, wing_keys=scope.wings, known_at=scope.known_at, limit=most
    )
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


# L0 and L1 within a budget. A statement is given whole, or not at all.

Render = Callable[[Sequence[Cited]], str]

DEFAULT_BUDGET = 170

_MOST_DERIVED = 3


def wake_up(identity: str | None, facts: KeyFacts, budget: int, render: Render) -> Context:
    offered = sum(map(len, facts))
    opening = _within(identity or "", budget // 2 if offered else budget)
    chosen: list[Cited] = []

    def text(lines: Sequence[Cited]) -> str:
        return "\n".join(filter(None, [opening, render(lines) if lines else ""]))

    def take(lines: Sequence[Cited], limit: float) -> None:
        for line in lines:
            if line not in chosen and count_tokens(text([*chosen, line])) <= limit:
                chosen.append(line)

    take(facts.pinned, budget)
    # Triples come first, but may not crowd out every decision.
    take(facts.stated, (budget + count_tokens(text(chosen))) / 2)
    take(facts.statements, budget)
    take(facts.stated, budget)
    take(facts.derived[:_MOST_DERIVED], budget)
    order = [line for some in facts for line in some]
    final = text(sorted(chosen, key=order.index))
    return Context(
        text=final,
        tokens=count_tokens(final),
        ids=list(dict.fromkeys(line.id for line in chosen)),
        omitted=offered - len(chosen),
    )


def as_list(lines: Sequence[Cited]) -> str:
    return "\n".join(f"- {line.text} [{line.id}]" for line in lines)


def by_wing(lines: Sequence[Cited]) -> str:
    """Pins and triples, and then the statements under the names of their wings."""

    def wing(line: Cited) -> str:
        return "" if line.kind in ("pinned", "fact") else line.wing or ""

    wings = ["", *map(wing, lines)]
    groups = groupby(sorted(lines, key=lambda line: wings.index(wing(line))), key=wing)
    return "\n".join((f"{name}:\n" if name else "") + as_list(list(some)) for name, some in groups)


def as_aaak(lines: Sequence[Cited], known_names: Sequence[str], *, dated: bool = False) -> str:
    entries = [
        aaak.Entry(one.text, one.id, one.date if dated else None, one.kind, min(one.weight, 1.0))
        for one in lines
    ]
    return aaak.render(entries, known_names)


def _within(text: str, budget: int) -> str:
    """As many of a text's first sentences as fit."""
    text = text.strip()
    ends = [len(text), *sorted((end for _, end in sentences(text)), reverse=True)]
    return next((text[:end] for end in ends if count_tokens(text[:end]) <= budget), "")


# L2: what matters most in one wing or room, within a budget.

_CONSIDERED = 2000
_SHARE_OF_ONE_DRAWER = 4
_LEAST_TOKENS_A_LINE = 12
_BY_KIND = {"note": 0.6, "diary": 0.3, "file": -0.2}


def recall(connection: Connection, scope: Scope, budget: int) -> Context:
    """Short drawers are given whole, and of longer ones the key sentence."""
    chosen = _foremost(connection, scope, budget // _LEAST_TOKENS_A_LINE * 2)
    drawers = by_rows(connection, [one.row for one in chosen])
    longest = budget // min(_SHARE_OF_ONE_DRAWER, len(chosen) or 1) - _LEAST_TOKENS_A_LINE * 2
    lines, ids, spent = [], [], 0
    for one in chosen:
        drawer = drawers[one.row]
        for text in _forms(drawer, one, longest):
            line = f"[{drawer.short_id} {drawer.time[:10]}] {text}\n"
            if spent + (cost := count_tokens(line)) <= budget:
                lines.append(line)
                ids.append(drawer.short_id)
                spent += cost
                break
    text = "".join(lines).rstrip()
    total = sum(counts(connection, "wing", scope).values())
    return Context(text=text, tokens=count_tokens(text), ids=ids, omitted=total - len(ids))


def statements(connection: Connection, scope: Scope, most: int) -> list[Cited]:
    """The key sentence of each drawer that matters most, oldest first."""
    chosen = _foremost(connection, scope, most)
    drawers = by_rows(connection, [one.row for one in chosen])
    best = (key_sentences(drawers[one.row], one.gist, one.gist.topics)[:1] for one in chosen)
    return sorted(without_repeats(one for some in best for one in some), key=lambda s: s.date or "")


def _foremost(connection: Connection, scope: Scope, most: int) -> list[Gisted]:
    """Pins, then by weight, and among equals the newest."""
    pins = gists(connection, scope._replace(pinned=True), limit=most)
    others = sorted(gists(connection, scope, limit=_CONSIDERED), key=_importance, reverse=True)
    return list({one.row: one for one in (*pins, *others)}.values())[:most]


def _importance(one: Gisted) -> float:
    weights = (said.weight for said in one.gist.statements if said.standalone)
    return max(weights, default=0.0) + _BY_KIND.get(one.kind, 0.0)


def _forms(drawer: Drawer, one: Gisted, longest: int) -> Iterator[str]:
    if drawer.tokens <= longest:
        yield drawer.text.strip()
    for sentence in key_sentences(drawer, one.gist, one.gist.topics)[:1]:
        yield sentence.text
    if drawer.kind == "file":
        yield f"{drawer.source}:{drawer.line} {', '.join(one.gist.entities or one.gist.topics)}"
