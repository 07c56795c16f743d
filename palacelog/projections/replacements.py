"""What is replaced by what: the declared and the inferred links, resolved for one reader.

A link counts only while the reader can see both of its drawers. So a replacement that was
forgotten, purged or moved into a confidential wing replaces nothing, and no pointer gives it away.
`projections.changes` writes the links.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, or_, select, true

from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.tables import (
    among,
    declared_links,
    drawers,
    inferred_links,
    passages,
    proposed_links,
    remark_keys,
)
from palacelog.results import Drawer
from palacelog.text.wording import words_of

DECLARED = "declared"
PROPOSED = "proposed"

_LINKS = (declared_links, inferred_links, proposed_links)


class Replacement(NamedTuple):
    old: str
    """A drawer's id."""
    statement: str | None
    """The sentence of it that is replaced, word for word. None stands for the whole drawer."""
    new: str
    new_statement: str | None
    """The sentence that replaces it, where that is known."""
    reason: str
    """`declared`, `proposed` by a model, or inferred from a `change`, `withdrawal` or `revert`."""

    def covers(self, sentence: str | None) -> bool:
        if self.statement is None or sentence is None:
            return self.statement is None
        return _overlap(self.statement, sentence)


def is_replaced(drawer: Drawer, sentence: str | None = None) -> bool:
    """Whether all of a drawer that was read is replaced, or this sentence of it."""
    if drawer.superseded_by and not drawer.superseded_statements:
        return True
    return sentence is not None and any(
        _overlap(old, sentence) for old in drawer.superseded_statements
    )


class Replaced:
    """The replacements of some drawers. Each leads to the end of its chain."""

    def __init__(self, by_drawer: Mapping[str, Sequence[Replacement]]) -> None:
        self._by_drawer = by_drawer

    def __iter__(self) -> Iterator[Replacement]:
        return (link for links in self._by_drawer.values() for link in links)

    def of(self, id: str) -> Sequence[Replacement]:
        """Those of a drawer, by its full id: the declared ones first, and then the latest."""
        return self._by_drawer.get(id, ())

    def covering(self, id: str, sentence: str | None = None) -> Replacement | None:
        """What replaces a sentence of a drawer, or with None all of it.

        The sentence may have lost its markup, or be a part of the one that was said.
        """
        return next((link for link in self.of(id) if link.covers(sentence)), None)


def replaced(
    connection: Connection, scope: Scope | None, ids: Collection[str] | None = None
) -> Replaced:
    """What is replaced in these drawers, or in any. Of the scope only what it hides and its
    `known_at` apply: a replacement counts even if it is in another wing, room or period.
    """
    found = links(connection, scope, ids)
    resolved = {
        old: [_latest(link, found) for link in own]
        for old, own in found.items()
        if ids is None or old in ids
    }
    return Replaced(resolved)


def links(
    connection: Connection, scope: Scope | None, ids: Collection[str] | None = None
) -> dict[str, list[Replacement]]:
    """The single steps that lead away from these drawers, and onwards from there.

    Links are taken in the order of their authority: the declared ones, the latest first, then
    the inferred ones, and last a model's. One is left out if an earlier one covers its statement,
    or if it would close a cycle, which two replicas can make between them.
    The outcome depends on the links alone.
    """
    ordered: list[tuple[tuple[bool, str, float], Replacement]] = []
    asked: set[str] = set()
    frontier = None if ids is None else set(ids)
    while frontier is None or frontier:
        step = list(_stored(connection, scope, frontier))
        ordered += step
        asked |= frontier or set()
        frontier = set() if frontier is None else {link.new for _, link in step} - asked
    ordered.sort(key=lambda pair: (pair[0], *(part or "" for part in pair[1])), reverse=True)
    kept: dict[str, list[Replacement]] = {}
    for _, link in ordered:
        is_covered = any(other.covers(link.statement) for other in kept.get(link.old, ()))
        if not is_covered and not leads_to(kept, link.new, link.old):
            kept.setdefault(link.old, []).append(link)
    return kept


def leads_to(found: Mapping[str, Sequence[Replacement]], start: str, end: str) -> bool:
    seen, pending = {start}, [start]
    while pending:
        following = {link.new for link in found.get(pending.pop(), ())} - seen
        seen |= following
        pending += following
    return end in seen


def _latest(link: Replacement, found: Mapping[str, Sequence[Replacement]]) -> Replacement:
    """Follow a chain for as long as the very words that replace are replaced in turn."""
    while step := next((s for s in found.get(link.new, ()) if s.covers(link.new_statement)), None):
        reason = PROPOSED if step.reason == PROPOSED else link.reason
        if reason == PROPOSED and link.reason == DECLARED:
            break
        link = link._replace(new=step.new, new_statement=step.new_statement, reason=reason)
    return link


def _stored(
    connection: Connection, scope: Scope | None, olds: Collection[str] | None
) -> Iterator[tuple[tuple[bool, str, float], Replacement]]:
    """The links between drawers in sight, each after a key that sorts it by authority.

    Without a scope, a link that leaves its wing is left out.
    """
    visible = EVERYTHING if scope is None else scope.unfiltered()._replace(known_at=scope.known_at)
    said, guessed = declared_links.c, inferred_links.c
    stated = select(declared_links).where(*visible.live(declared_links), said.old.is_not(None))
    inferred = select(inferred_links)
    proposed = select(proposed_links).where(*visible.live(proposed_links))
    if olds is not None:
        proposed = proposed.where(proposed_links.c.old.in_(among(olds)))
        stated = stated.where(said.old.in_(among(olds)))
        inferred = inferred.where(guessed.old.in_(among(olds)))
    declarations, inferences = connection.execute(stated).all(), connection.execute(inferred).all()
    proposals = connection.execute(proposed).all()
    ends = {id for link in (*declarations, *inferences, *proposals) for id in (link.old, link.new)}
    if not ends:
        return
    row = drawers.c
    query = visible.select(
        row.id, row.row, row.wing, row.instant, passages.c.text, few=row.id.in_(among(ends))
    )
    seen = {d.id: d for d in connection.execute(query.join(passages, row.passage == passages.c.id))}
    for link in declarations:
        if link.old in seen and link.new in seen and not link.is_denied:
            if scope is None and seen[link.old].wing != seen[link.new].wing:
                continue
            for statement in msgspec.json.decode(link.statements) or [None]:
                # An edit may have taken the sentence away.
                if statement is None or _holds(seen[link.old].text, statement):
                    found = Replacement(link.old, statement, link.new, None, DECLARED)
                    yield (True, link.stamp, 0.0), found
    settled = {(link.old, link.new) for link in declarations if link.is_denied}
    rows = {drawer.row for drawer in seen.values()}
    for link in inferences:
        if {link.old_row, link.new_row} <= rows and (link.old, link.new) not in settled:
            found = Replacement(link.old, link.statement, link.new, link.new_statement, link.reason)
            yield (False, "", seen[link.new].instant), found
    upheld: set[str] = set()  # What the user has put in the place of something else.
    if proposals:
        replacing = select(said.new).where(*visible.live(declared_links), ~said.is_denied)
        upheld.update(connection.scalars(replacing.where(said.new.in_(among(ends)))))
    for link in proposals:
        is_open = (link.old, link.new) not in settled and link.old not in upheld
        if is_open and link.old in seen and link.new in seen:
            found = Replacement(link.old, link.statement, link.new, link.new_statement, PROPOSED)
            yield (False, "", -inf), found


def claimed_replacements(connection: Connection, scope: Scope, id: str) -> set[str]:
    """Every drawer that is said to replace this one, also where another takes precedence."""
    return {link.new for _, link in _stored(connection, scope.unfiltered(), [id])}


def corrections(connection: Connection, scope: Scope, limit: int) -> list[int]:
    """The rows of the latest notes that were saved as replacements, or that report a change."""
    row, said = drawers.c, declared_links.c
    visible = scope.unfiltered()._replace(known_at=scope.known_at)
    stated = select(said.new).where(*scope.live(declared_links), ~said.is_denied)
    replacing = stated.where(
        visible.select(row.row, few=row.id == said.old).correlate(declared_links).exists()
    )
    changing = select(remark_keys.c.row).where(remark_keys.c.is_target == true())
    notes = scope.select(row.row, few=or_(row.id.in_(replacing), row.row.in_(changing)))
    latest = notes.where(row.kind == "note").order_by(row.instant.desc(), row.id)
    return list(connection.scalars(latest.limit(limit)))


class Shown(NamedTuple):
    """A live drawer that is about to be shown."""

    id: str
    wing: str
    bundle: str
    retells: bool
    """Whether it is a quote or an observation, which repeat the words of their turn."""
    text: str


def pointers(
    connection: Connection, scope: Scope | None, shown: Sequence[Shown]
) -> dict[str, list[Replacement]]:
    """The replacements to show with each drawer. What repeats replaced words is replaced too.

    Without a scope nothing is known of the reader but that it sees these drawers, so it is pointed
    only within each one's wing.
    """
    sources = _replaced_in(connection, {drawer.bundle for drawer in shown if drawer.retells})
    ids = {drawer.id for drawer in shown}.union(*sources.values())
    found = replaced(connection, scope, ids)
    result = {}
    for drawer in shown:
        own = list(found.of(drawer.id))
        for source in sorted(sources.get(drawer.bundle, ())) if drawer.retells else ():
            own += _repeated(found.of(source), drawer, sources[drawer.bundle][source])
        if own:
            result[drawer.id] = own
    return result


def _replaced_in(connection: Connection, bundles: Collection[str]) -> dict[str, dict[str, str]]:
    """For each turn or file, the texts of its drawers that a link leads away from."""
    row = drawers.c
    found: dict[str, dict[str, str]] = defaultdict(dict)
    if bundles:
        is_linked = or_(*(row.id.in_(select(t.c.old)) for t in _LINKS))
        query = EVERYTHING.select(
            row.bundle, row.id, passages.c.text, few=row.bundle.in_(among(bundles))
        ).join(passages, row.passage == passages.c.id)
        for bundle, id, text in connection.execute(query.where(is_linked, row.cites.is_(None))):
            found[bundle][id] = text
    return found


def _repeated(found: Iterable[Replacement], drawer: Shown, source: str) -> Iterator[Replacement]:
    for link in found:
        if drawer.id not in (link.old, link.new):
            if _holds(link.statement or source, drawer.text):
                yield link._replace(old=drawer.id, statement=None)
            elif link.statement and _holds(drawer.text, link.statement):
                yield link._replace(old=drawer.id)


def _overlap(one: str, other: str) -> bool:
    return _holds(one, other) or _holds(other, one)


def _holds(text: str, part: str) -> bool:
    """Whether a text has these words in a row, whatever their case and markup."""
    words = " ".join(words_of(part))
    return f" {words} " in f" {' '.join(words_of(text))} " if words else part in text
