"""What a question wants beyond its words: a period's work, open steps, rules, a hash's commit."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.history import (
    Outline,
    latest_sessions,
    outlines,
    written_summary,
)
from palacelog.projections.provenance import commits_beginning, turns_that_printed
from palacelog.projections.scope import Scope
from palacelog.recall.open_steps import open_steps
from palacelog.recall.query import Query
from palacelog.recall.ranking import Ranked
from palacelog.recall.rules import STANDING, as_rules, findings
from palacelog.recall.turns import is_an_error
from palacelog.recall.work import Piece, pieces_by_session
from palacelog.results import Drawer, OpenStep
from palacelog.text.loose_ends import subject_of
from palacelog.text.sentences import plain

# Judgements. These three bound the time of a search, whatever the size of the palace.
_MAX_OUTLINED = 3000
_LATEST_SESSIONS = 8
_BEST_SESSIONS = 3
_MIN_OPENING_LENGTH = 120  # A shorter exchange is a greeting or a command.
# A rule is about a question that names half of its subject, or a third of whose topic it holds.
# With both it is the answer. Checked by reading the hits of two coding histories.
_SUBJECT_SHARE, _TOPIC_SHARE = 1 / 2, 1 / 3
_MAX_RULES = 2
_MAX_HASHES = 3  # A text with more is a pasted log, and about none of them.
_HASH = re.compile(r"(?i)\b[0-9a-f]{7,64}\b(?!-)")


class Lead(NamedTuple):
    id: str
    """A drawer's. The search's filters may still leave it out."""
    reason: str | None = None
    is_sure: bool = True
    """Whether it goes before the best hit, or else after it."""
    word: str | None = None
    """The query's word that stands for it, although no text may hold that word."""


def leads(
    connection: Connection, scope: Scope, query: Query, ranked: Sequence[Ranked], limit: int
) -> list[Lead]:
    if query.intent == "open":
        return list(_open_steps(connection, scope, query, ranked))
    if query.intent == "rule":
        return _rules(connection, scope, query, ranked)
    if named := list(_commits(connection, scope, query)):
        return named
    if query.period and not query.topic:
        return list(islice(_period(connection, scope.during(*query.period)), limit))
    return []


def _commits(connection: Connection, scope: Scope, query: Query) -> Iterator[Lead]:
    """The commit of each hash or, as after a rebase, the turn in which git printed it.

    An error that names a commit is looked up for its own sake.
    """
    hashes = dict.fromkeys(_HASH.findall(query.text))
    for hash in hashes if len(hashes) <= _MAX_HASHES and not is_an_error(query) else ():
        ids = commits_beginning(connection, scope, hash.lower()) or [
            tie.drawer for tie in turns_that_printed(connection, scope, hash.lower())
        ]
        yield from (Lead(id, word=hash) for id in ids[:1])


def _period(connection: Connection, scope: Scope) -> Iterator[Lead]:
    """One drawer from each session in turn, the busiest session first.

    Notes and commits come after each round. A file's time says nothing of when it was worked on.
    """
    if not scope.kinds:
        scope = scope._replace(without_kinds=(*scope.without_kinds, "file", "quote"))
    groups = defaultdict(list)
    for drawer in outlines(connection, scope, _MAX_OUTLINED):
        groups[drawer.session, "" if drawer.session else drawer.kind].append(drawer)
    ordered = sorted(groups.values(), key=lambda group: (not group[0].session, -len(group)))
    for drawers in zip_longest(*map(_most_telling_first, ordered)):
        yield from (Lead(drawer.id) for drawer in drawers if drawer)


def _most_telling_first(session: Sequence[Outline]) -> list[Outline]:
    """How a session began, then its other turns, those that changed the most files first."""
    turns: dict[str, Outline] = {}
    for drawer in session:
        if drawer.bundle not in turns or drawer.changed:
            turns[drawer.bundle] = drawer
    opening = next((d for d in session if d.length >= _MIN_OPENING_LENGTH), session[0])
    others = (drawer for drawer in turns.values() if drawer.bundle != opening.bundle)
    return [opening, *sorted(others, key=lambda drawer: -(drawer.changed or 0))]


def _open_steps(
    connection: Connection, scope: Scope, query: Query, ranked: Sequence[Ranked]
) -> Iterator[Lead]:
    """Those of the latest sessions. With a topic, those about it, from the best hits' too."""
    topic = subject_of(" ".join(query.topic))
    found = dict.fromkeys(hit.candidate.session for hit in ranked if topic)
    best = [session for session in found if session][:_BEST_SESSIONS]
    lately = scope.during(*query.period) if query.period else scope
    sessions = list(dict.fromkeys([*best, *latest_sessions(connection, lately, _LATEST_SESSIONS)]))
    whole = scope.unfiltered()._replace(wings=scope.wings, known_at=scope.known_at)
    pieces = pieces_by_session(connection, whole, sessions)
    steps = defaultdict(list)
    for session in filter(pieces.__contains__, sessions):
        written = None if scope.known_at else written_summary(connection, whole, session)
        for step in open_steps(connection, whole, pieces[session], written):
            about = subject_of(f"{step.text} {step.after or ''} {step.branch or ''}")
            if len(topic & about) >= _TOPIC_SHARE * len(topic):
                steps[_stating(step, pieces[session], written)].append(step.text)
    for id, texts in steps.items():
        yield Lead(id, f"Open: {'; '.join(text.rstrip('.') for text in texts)}")


def _stating(step: OpenStep, pieces: Sequence[Piece], written: Drawer | None) -> str:
    """The drawer that has a step's words. An observation has only the start of its reply."""
    for turn in (turn for piece in pieces for turn in piece.turns):
        if turn.drawer.short_id == step.id:
            words = step.text.rstrip(".").lower()
            said = (row.id for row in reversed(turn.rows) if words in plain(row.text).lower())
            return str(next(said, turn.drawer.id))
        if turn.recap and turn.recap.short_id == step.id:
            return turn.recap.id
    return written.id if written else step.id


def _rules(
    connection: Connection, scope: Scope, query: Query, ranked: Sequence[Ranked]
) -> list[Lead]:
    """The standing rules that are about the query's topic, or all of them if it has none."""
    topic = subject_of(" ".join(query.topic))
    fitting = []
    for rule in findings(connection, scope, everything=False):
        if rule.status in STANDING:
            subject = subject_of(rule.said[-1].subject)
            words = subject | subject_of(" ".join(said.quote for said in rule.said[-3:]))
            named = len(subject & topic) / max(len(subject), 1)
            held = len(words & topic) / len(topic) if topic else 1.0
            signs = (named >= _SUBJECT_SHARE, held >= _TOPIC_SHARE)
            if any(signs):
                fitting.append((rule, all(signs) or held > 2 * _TOPIC_SHARE, named + held))
    if topic:
        fitting = sorted(fitting, key=lambda fit: (not fit[1], -fit[2]))[:_MAX_RULES]
        fitting = [fit for place, fit in enumerate(fitting) if fit[1] or not place]
    places = {hit.candidate.id: place for place, hit in enumerate(ranked)}
    worded = as_rules(connection, [rule for rule, _, _ in fitting])
    return [
        Lead(
            min(rule.cites, key=lambda id: places.get(id, len(places))), f"Rule: {rule.text}", sure
        )
        for rule, (_, sure, _) in zip(worded, fitting, strict=True)
    ]
