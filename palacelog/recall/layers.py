"""The layers within a budget: identity and key facts (L0, L1), and one wing or room (L2)."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.model import Gist
from palacelog.projections.drawers.queries import DrawerGist, by_rows, counts, gists
from palacelog.projections.facts import KeyFact, top_facts
from palacelog.projections.graph.queries import key_triples
from palacelog.projections.scope import Scope
from palacelog.recall.closets import cited, key_sentences, without_repeats
from palacelog.results import Cited, Context, Drawer, Fact
from palacelog.text import aaak
from palacelog.text.labels import count_tokens
from palacelog.text.names import GENERAL, name_key
from palacelog.text.sentences import sentences
from palacelog.text.terms import are_alike, words_of

# The numbers in this module are judgements about sharing a small budget, and none was measured. A
# pin of more characters than this is given by its key sentence.
_MAX_WHOLE_PIN = 400
# What each further statement of one drawer loses, so that no drawer fills a wake-up.
_SAME_DRAWER_PENALTY = 0.15

Render = Callable[[Sequence[Cited]], str]

# Tokens of a wake-up: about ten short lines, little enough to load in every session.
DEFAULT_BUDGET = 170

# Derived triples are mostly dependencies and authors, which say the least.
_MAX_DERIVED = 3

# L2 chooses among this many of the newest drawers, which bounds its time.
_MAX_CANDIDATES = 2000
# A drawer is given whole only if this many of its size would fit.
_MIN_DRAWERS = 4
_MIN_LINE_TOKENS = 12
# What was saved on purpose comes before conversations, and files after them.
_DRAWER_KIND_BONUS = {"note": 0.6, "diary": 0.3, "file": -0.2}


class KeyFacts(NamedTuple):
    """L1: what a wake-up may say, in the order in which it is shown."""

    pinned: list[Cited]
    stated: list[Cited]
    statements: list[Cited]
    derived: list[Cited]


def key_facts(connection: Connection, scope: Scope, now: datetime, limit: int) -> KeyFacts:
    # What was saved without a wing is about the user, and holds in every project.
    is_narrow = bool(scope.wings) and GENERAL not in scope.wings
    found = top_facts(connection, scope, limit)
    if is_narrow:
        found += top_facts(connection, scope._replace(wings=(GENERAL,), kinds=("note",)), limit)
        scope = scope._replace(wings=(*scope.wings, GENERAL))
    pins = gists(connection, scope._replace(pinned=True), limit=limit)
    weighty = _latest_of_repeats(sorted(found, key=lambda fact: -fact.rank)[:limit])
    drawers = by_rows(connection, [entry.row for entry in pins] + [entry.row for entry in weighty])
    pinned = {entry.row for entry in pins}
    triples = key_triples(connection, scope, now, limit=limit)
    triples = [triple for triple in triples if name_key(triple.wing or "") not in scope.without]
    return KeyFacts(
        pinned=[_pin(drawers[entry.row], entry.gist) for entry in pins],
        stated=[triple_line(triple) for triple in triples if not triple.derived],
        statements=[
            cited(drawers[fact.row], fact.text, fact.kind, fact.weight)
            for fact in _diversified(weighty)
            if fact.row not in pinned
        ],
        derived=[triple_line(triple) for triple in triples if triple.derived],
    )


def triple_line(fact: Fact) -> Cited:
    since = f" since {fact.valid_from[:10]}" if fact.valid_from else ""
    mark = " (model-written)" if fact.model_written else ""
    text = f"{fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}{since}{mark}."
    return Cited(text=text, id=fact.id[:8], kind="fact", weight=fact.confidence)


def _pin(drawer: Drawer, gist: Gist) -> Cited:
    text = " ".join(drawer.text.split())
    if len(text) > _MAX_WHOLE_PIN or (drawer.kind != "note" and "\n" in drawer.text):
        best = key_sentences(drawer, gist, gist.topics)
        about = ", ".join(gist.topics).replace("-", " ") or drawer.room
        text = best[0].text if best else f"{drawer.source or 'A note'} is about {about}."
    return cited(drawer, text, "pinned", 1.0)


def _latest_of_repeats(facts: Sequence[KeyFact]) -> list[KeyFact]:
    """Of statements that say nearly the same, keep the latest, at the rank of the best."""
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


def _diversified(facts: Sequence[KeyFact]) -> list[KeyFact]:
    taken: Counter[int] = Counter()
    ranked = []
    for fact in facts:
        ranked.append((fact.rank - _SAME_DRAWER_PENALTY * taken[fact.row], fact))
        taken[fact.row] += 1
    return [fact for _, fact in sorted(ranked, key=lambda pair: -pair[0])]


def wake_up(identity: str | None, facts: KeyFacts, budget: int, render: Render) -> Context:
    """L0 and L1 within a budget. A statement is given whole, or not at all."""
    offered = sum(map(len, facts))
    opening = _leading_sentences(identity or "", budget // 2 if offered else budget)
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
    take(facts.derived[:_MAX_DERIVED], budget)
    order = [line for group in facts for line in group]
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
    return "\n".join(
        (f"{name}:\n" if name else "") + as_list(list(group)) for name, group in groups
    )


def as_aaak(lines: Sequence[Cited], known_names: Sequence[str], *, dated: bool = False) -> str:
    entries = [
        aaak.Entry(
            line.text, line.id, line.date if dated else None, line.kind, min(line.weight, 1.0)
        )
        for line in lines
    ]
    return aaak.render(entries, known_names)


def _leading_sentences(text: str, budget: int) -> str:
    """As many of a text's first sentences as fit."""
    text = text.strip()
    ends = [len(text), *sorted((end for _, end in sentences(text)), reverse=True)]
    return next((text[:end] for end in ends if count_tokens(text[:end]) <= budget), "")


def recall(connection: Connection, scope: Scope, budget: int) -> Context:
    """L2: what matters most in a scope. Short drawers are whole, and others a key sentence."""
    chosen = _most_important(connection, scope, budget // _MIN_LINE_TOKENS * 2)
    drawers = by_rows(connection, [entry.row for entry in chosen])
    longest = budget // min(_MIN_DRAWERS, len(chosen) or 1) - _MIN_LINE_TOKENS * 2
    lines, ids, spent = [], [], 0
    for entry in chosen:
        drawer = drawers[entry.row]
        for text in _renderings(drawer, entry, longest):
            line = f"[{drawer.short_id} {drawer.time[:10]}] {text}\n"
            if spent + (cost := count_tokens(line)) <= budget:
                lines.append(line)
                ids.append(drawer.short_id)
                spent += cost
                break
    text = "".join(lines).rstrip()
    total = sum(counts(connection, "wing", scope).values())
    return Context(text=text, tokens=count_tokens(text), ids=ids, omitted=total - len(ids))


def statements(connection: Connection, scope: Scope, limit: int) -> list[Cited]:
    """The key sentence of each drawer that matters most, oldest first."""
    chosen = _most_important(connection, scope, limit)
    drawers = by_rows(connection, [entry.row for entry in chosen])
    best = (
        key_sentences(drawers[entry.row], entry.gist, entry.gist.topics)[:1] for entry in chosen
    )
    return sorted(
        without_repeats(line for lines in best for line in lines), key=lambda line: line.date or ""
    )


def _most_important(connection: Connection, scope: Scope, limit: int) -> list[DrawerGist]:
    """Pins, then by weight, and among equals the newest."""
    pins = gists(connection, scope._replace(pinned=True), limit=limit)
    others = sorted(gists(connection, scope, limit=_MAX_CANDIDATES), key=_importance, reverse=True)
    return list({entry.row: entry for entry in (*pins, *others)}.values())[:limit]


def _importance(entry: DrawerGist) -> float:
    weights = (statement.weight for statement in entry.gist.statements if statement.standalone)
    return max(weights, default=0.0) + _DRAWER_KIND_BONUS.get(entry.kind, 0.0)


def _renderings(drawer: Drawer, entry: DrawerGist, longest: int) -> Iterator[str]:
    if drawer.tokens <= longest:
        yield drawer.text.strip()
    for sentence in key_sentences(drawer, entry.gist, entry.gist.topics)[:1]:
        yield sentence.text
    if drawer.kind == "file":
        yield f"{drawer.source}:{drawer.line} {', '.join(entry.gist.entities or entry.gist.topics)}"
