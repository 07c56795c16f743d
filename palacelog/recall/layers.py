"""The layers within a budget: identity and key facts (L0, L1), and one wing or room (L2)."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.model import Gist
from palacelog.projections.drawers.queries import (
    DrawerGist,
    by_rows,
    candidates_by_id,
    counts,
    gists,
)
from palacelog.projections.facts import KeyFact, latest_credible, top_facts
from palacelog.projections.graph.queries import key_triples
from palacelog.projections.replacements import corrections, is_replaced, replaced
from palacelog.projections.scope import Scope
from palacelog.recall.closets import cited, key_sentences, without_repeats
from palacelog.recall.rules import findings, standing_rules
from palacelog.results import Cited, Context, Drawer, Fact, Rule
from palacelog.text import aaak
from palacelog.text.excerpts import words_in
from palacelog.text.labels import count_tokens
from palacelog.text.names import GENERAL, name_key
from palacelog.text.outcomes import plan_heading
from palacelog.text.sentences import is_clean, plain, sentences
from palacelog.text.terms import are_alike, words_of

# The numbers in this module are judgements about sharing a small budget, and none was measured. A
# pin of more characters than this is given by its key sentence.
_MAX_WHOLE_PIN = 400
# What each further statement of one drawer loses, so that no drawer fills a wake-up.
_SAME_DRAWER_PENALTY = 0.15

Render = Callable[[Sequence[Cited]], str]

# Tokens of a wake-up: about ten short lines, little enough to load in every session.
DEFAULT_BUDGET = 170

# The latest corrections come before all that was inferred. Older ones compete as other notes do.
_MAX_CORRECTIONS = 3
_MAX_SENTENCE = 240
_MAX_PROPOSED = 3
_BY_USER = ("declared", "confirmed")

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
    rules: list[Cited]
    stated: list[Cited]
    """Triples."""
    statements: list[Cited]


class _Line(NamedTuple):
    cited: Cited
    drawer: str
    instant: float


def key_facts(connection: Connection, scope: Scope, now: datetime, limit: int) -> KeyFacts:
    # What was saved without a wing is about the user, and holds in every project.
    wide = scope._replace(wings=scope.wings and (*scope.wings, GENERAL))
    pins = gists(connection, wide._replace(pinned=True), limit=limit)
    drawers = by_rows(connection, [entry.row for entry in pins], scope)
    pinned = [_pin(drawers[pin.row], pin.gist) for pin in pins if not is_replaced(drawers[pin.row])]
    rules, said = _rules_and_statements(connection, scope, wide, limit)
    told = {drawer.id for drawer in drawers.values()}
    triples = key_triples(connection, wide, now, limit=limit)
    triples = [triple for triple in triples if name_key(triple.wing or "") not in scope.without]
    # The other derived ones are mostly authors and dependencies, which the project itself shows.
    proposed = [triple_line(triple) for triple in triples if triple.model_written][:_MAX_PROPOSED]
    return KeyFacts(
        pinned=pinned,
        rules=[line.cited for line in rules if line.drawer not in told],
        stated=[triple_line(triple) for triple in triples if not triple.derived],
        statements=[line.cited for line in said if line.drawer not in told] + proposed,
    )


def _rules_and_statements(
    connection: Connection, scope: Scope, wide: Scope, limit: int
) -> tuple[list[_Line], list[_Line]]:
    """What leads a wake-up, and what fills the rest of it. Each thing is said once.

    A sentence can be a rule, a correction and a statement at the same time. If it was rejected or
    overturned as a rule, it must not come back as one of the others.
    """
    rules = standing_rules(connection, scope)
    by_user = [_rule_line(rule) for rule in rules if rule.status in _BY_USER]
    corrected, said = _corrections(connection, wide), _statements(connection, scope, limit)
    judged = findings(connection, scope, everything=False) if corrected or said else []
    closed = [
        (each.drawer, words_of(each.quote))
        for finding in judged
        if finding.status in ("rejected", "replaced", *_BY_USER)
        for each in finding.said
    ]

    def is_open(line: _Line) -> bool:
        own = words_of(line.cited.text)
        return not any(id == line.drawer and are_alike(own, words) for id, words in closed)

    corrected, said = list(filter(is_open, corrected)), list(filter(is_open, said))
    told = {line.drawer for line in corrected}
    others = [_rule_line(r) for r in rules if r.status not in _BY_USER and r.id not in told]
    # A note that neither settles nor asks for anything is worth less than a chat's decision, and
    # so is what a wrong clock dated.
    minor = {finding.id for finding in judged if finding.said[-1].kind == "note"}
    firm = [line for line in others if line.drawer not in minor and line.instant]
    lines = _latest_of_repeats([*firm, *said, *(line for line in others if line not in firm)])
    places = len(_latest_of_repeats(firm))
    return [*by_user, *corrected, *lines[:places]], lines[places:]


def _rule_line(rule: Rule) -> _Line:
    """What was settled once, on the trunk, needs no count beside it."""
    is_plain = rule.kind in ("decision", "preference") and rule.sessions == 1 and not rule.branch
    kind = rule.kind if rule.kind in ("decision", "note") else "preference"
    line = Cited(
        text=rule.quote if is_plain and not rule.model_written else rule.text,
        id=rule.short_id,
        kind=kind,
        wing=rule.wing,
        date=rule.last[:10],
        weight=1.0,
    )
    instant = datetime.fromisoformat(rule.last).timestamp()
    return _Line(line, rule.cites[0], instant if instant <= latest_credible() else 0)


def _corrections(connection: Connection, scope: Scope) -> list[_Line]:
    rows = corrections(connection, scope, _MAX_CORRECTIONS * 4)
    notes = by_rows(connection, rows, scope)
    lines = []
    for note in (notes[row] for row in rows if not notes[row].superseded_by):
        text = " ".join(note.text.split())
        text = plain(_leading_sentences(text, _MAX_SENTENCE // 4))
        if text:
            instant = datetime.fromisoformat(note.time).timestamp()
            lines.append(_Line(cited(note, text, "decision", 1.0), note.id, instant))
    return _latest_of_repeats(lines)[:_MAX_CORRECTIONS]


def _statements(connection: Connection, scope: Scope, limit: int) -> list[_Line]:
    """Those of chats and documents. One that was replaced gives its place to what replaced it."""
    found = sorted(top_facts(connection, scope, limit), key=lambda fact: -fact.rank)[:limit]
    drawers = by_rows(connection, [fact.row for fact in found], scope)
    links = replaced(connection, scope, {drawer.id for drawer in drawers.values()})
    lines = []
    for fact in _diversified(found):
        drawer, text, instant = drawers[fact.row], fact.text, fact.instant
        if link := links.covering(drawer.id, text):
            text = link.new_statement or ""
            new = candidates_by_id(connection, scope, [link.new])
            if not (new and len(text) <= _MAX_SENTENCE and is_clean(text)):
                continue
            drawer, instant = by_rows(connection, [new[0].row], scope)[new[0].row], new[0].instant
        lines.append(_Line(cited(drawer, plain(text), fact.kind, fact.weight), drawer.id, instant))
    return lines


def triple_line(fact: Fact) -> Cited:
    since = f" since {fact.valid_from[:10]}" if fact.valid_from else ""
    mark = " (model-written)" if fact.model_written else ""
    text = f"{fact.subject} {fact.predicate.replace('_', ' ')} {fact.object}{since}{mark}."
    return Cited(text=text, id=fact.id[:8], kind="fact", weight=fact.confidence)


def _pin(drawer: Drawer, gist: Gist) -> Cited:
    text = " ".join(drawer.text.split())
    is_long = len(text) > _MAX_WHOLE_PIN or (drawer.kind != "note" and "\n" in drawer.text)
    if is_long or drawer.superseded_by:
        best = key_sentences(drawer, gist, gist.topics)
        about = ", ".join(gist.topics).replace("-", " ") or drawer.room
        name = drawer.source if drawer.kind == "file" else f"A pinned {drawer.kind}"
        text = best[0].text if best else _heading(drawer) or f"{name} is about {about}."
    return cited(drawer, text, "pinned", 1.0)


def _latest_of_repeats(lines: Sequence[_Line]) -> list[_Line]:
    """Of lines that say nearly the same, keep the latest, in the place of the first."""
    kept: list[tuple[_Line, set[str]]] = []
    for line in lines:
        words = words_of(line.cited.text)
        for index, (other, others) in enumerate(kept):
            if line.cited.wing == other.cited.wing and are_alike(words, others):
                if line.instant > other.instant:
                    kept[index] = (line, words)
                break
        else:
            kept.append((line, words))
    return [line for line, _ in kept]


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
    # Triples get a share first, so that neither they nor the rules crowd out the others.
    spent = count_tokens(text(chosen))
    take(facts.stated, spent + (budget - spent) / (3 if facts.rules else 2))
    for lines in (facts.rules, facts.statements, facts.stated):
        take(lines, budget)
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


def _heading(drawer: Drawer) -> str:
    """What a drawer of work, or the plan that it begins, is called."""
    plans = (words.text for words in words_in(drawer) if words.message.origin == "approved")
    return "" if drawer.superseded_by else drawer.title or plan_heading(next(plans, ""))


def _leading_sentences(text: str, budget: int) -> str:
    """As many of a text's first sentences as fit."""
    text = text.strip()
    ends = [len(text), *sorted((end for _, end in sentences(text)), reverse=True)]
    return next((text[:end] for end in ends if count_tokens(text[:end]) <= budget), "")


def recall(connection: Connection, scope: Scope, budget: int) -> Context:
    """L2: what matters most in a scope. Short drawers are whole, and others a key sentence."""
    chosen = _most_important(connection, scope, budget // _MIN_LINE_TOKENS * 2)
    drawers = by_rows(connection, [entry.row for entry in chosen], scope)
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
    drawers = by_rows(connection, [entry.row for entry in chosen], scope)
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
    if is_replaced(drawer):
        return
    if drawer.tokens <= longest and not drawer.superseded_by:
        yield drawer.text.strip()
    for sentence in key_sentences(drawer, entry.gist, entry.gist.topics)[:1]:
        yield sentence.text
    if drawer.kind == "file":
        place = f"{drawer.source}:{drawer.line or drawer.label}"
        yield f"{place} {', '.join(entry.gist.entities or entry.gist.topics)}"
