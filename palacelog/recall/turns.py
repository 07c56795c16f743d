"""Hits as parts of turns: folding a turn's retellings, and finding a hit's request and outcome."""

import re
from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import Connection

from palacelog.projections.drawers.full_turns import FullTurn, spans_back_from, spans_from, turns_in
from palacelog.projections.drawers.queries import Candidate, by_rows, turns_of_commits
from palacelog.projections.scope import Scope
from palacelog.recall.query import Query
from palacelog.recall.ranking import Ranked, in_order
from palacelog.text.authorship import RETELLINGS
from palacelog.text.continuations import only_continues
from palacelog.text.loose_ends import subject_of

# Tuned on two coding histories (benchmarks/coding.py).
_SAME_TURN_PENALTY = 0.1  # For each better hit from the same long turn.
_RECAP_PENALTY = 0.3  # For each better recap of the same session.
_NEARLY_AS_GOOD = 0.6
_LONG_OBSERVATION = 2000  # Characters. Beyond them it is mostly commands and commit messages.
_TURNS_AHEAD = _TURNS_BACK = 4

_TROUBLE = re.compile(
    r"(?i)\b(?:\w*error|\w*exception|traceback|panic\w*|fatal|fail(?:s|ed|ing|ure)?|crash\w*|"
    r"cannot|denied|refused|not found|timed out)\b"
)
_SOLVED = re.compile(
    r"(?i)(?<!not )(?<!n't )\b(?:fixed|solved|resolved|the fix (?:is|was)|root cause|"
    r"the (?:cause|culprit) (?:is|was)|that (?:worked|did it)|works now|now (?:works|passes))\b"
)
_REFERS_BACK = re.compile(
    r"(?i)\b(?:still|again|same|instead|anyway|(?:did|does)(?: not|n['’]t) (?:work|help)|"
    r"(?:that|it|this) (?:worked|works|helped|fixed|was|is)|(?:fix|try|do) (?:it|that|this))\b"
)


def is_an_error(query: Query) -> bool:
    return bool(query.literals and _TROUBLE.search(query.text))


def folded(connection: Connection, scope: Scope, ranked: Sequence[Ranked]) -> list[Ranked]:
    """Show a turn in one form: as what was said, or as its observation, quote or commit.

    The best of them stands for the others. An exchange has the words themselves, so it takes the
    place of its observation if it matches nearly as well. The other exchanges of a long turn say
    other things, and only drop a little.
    """
    commits = [hit.candidate.id for hit in ranked if hit.candidate.kind == "commit"]
    made_in = turns_of_commits(connection, scope, commits)
    turns: dict[str, list[Ranked]] = {}
    for hit in ranked:
        drawer = hit.candidate
        turns.setdefault(made_in.get(drawer.id) or _told_by(drawer), []).append(hit)
    return in_order([hit for turn in turns.values() for hit in _told_once(turn)])


def _told_by(drawer: Candidate) -> str:
    """What a drawer tells. A host's recaps tell their session again and again."""
    if drawer.label in RETELLINGS:
        return drawer.whole
    return drawer.bundle if drawer.bundle.startswith("turn:") else drawer.cites or drawer.id


def _told_once(turn: Sequence[Ranked]) -> Iterator[Ranked]:
    best = turn[0]
    if len(turn) == 1:
        yield best
        return
    said = next((hit for hit in turn if hit.candidate.kind == "exchange"), None)
    if said and best.candidate.kind == "observation" and said.exact >= best.exact:
        gap = best.score - said.score
        if gap <= _NEARLY_AS_GOOD or len(best.candidate.text) > _LONG_OBSERVATION:
            best = said.with_signal("turn", gap)
    others = [hit for hit in turn if hit.candidate is not best.candidate]
    apart = [
        hit
        for hit in others
        if hit is not said and hit.candidate.kind in ("exchange", best.candidate.kind)
    ]
    shown = {hit.candidate.row for hit in apart}
    yield best._replace(folded=[hit.candidate for hit in others if hit.candidate.row not in shown])
    for place, hit in enumerate(apart, 1):
        step = _RECAP_PENALTY if hit.candidate.label in RETELLINGS else _SAME_TURN_PENALTY
        yield hit.with_signal("repeat", -step * place) if hit.candidate.is_work else hit


def request(connection: Connection, scope: Scope, hit: Candidate) -> str | None:
    """The id of the drawer that begins the request for the work in a hit, if that is another.

    A reply, a commit and the steps of a plan say what was done. Why is said where it was asked for:
    in the prompt of its turn or, if that only says to go on, in the last that says more.
    """
    bundle, session = hit.bundle, hit.session
    if hit.kind == "commit":
        bundle = turns_of_commits(connection, scope, [hit.id]).get(hit.id, bundle)
        session = by_rows(connection, [hit.row], scope)[hit.row].session
    if not (session and hit.is_work and bundle.startswith("turn:")):
        return None
    scope = _around(hit, scope)
    spans = spans_back_from(connection, scope, session, bundle, _TURNS_BACK + 1)
    for turn in turns_in(connection, scope, session, spans) if spans else ():
        if turn.has_attachment or not only_continues(turn.prompt):
            return str(turn.rows[0].id) if turn.rows[0].id != hit.id else None
    return None


def _around(hit: Candidate, scope: Scope) -> Scope:
    """For reading the turns beside a hit, whatever the search's filters."""
    return scope.unfiltered()._replace(wings=(hit.wing,), known_at=scope.known_at)


def resolution(
    connection: Connection, scope: Scope, query: Query, hit: Candidate, matching: Collection[str]
) -> str | None:
    """The id of the drawer that tells how the matter of a hit ended, if that is another.

    It is the end of the first turn, from the hit's own on, that changed something. For an error,
    failing that, of the first that says it is solved. In the hit's own turn only the prompt, such
    as a plan, has an outcome: the reply is one already. `matching` are the turns that have some of
    the query's words.
    """
    is_trouble = is_an_error(query)
    if hit.kind != "exchange" or not hit.session or not (hit.is_coding or is_trouble):
        return None
    is_prompt = hit.text.startswith("User")
    scope = _around(hit, scope)
    spans = spans_from(connection, scope, hit, _TURNS_AHEAD + 1)
    change = next((at for at, span in enumerate(spans) if span.has_changed), None)
    if not spans or (change is None and not is_trouble) or (change == 0 and not is_prompt):
        return None
    spans = spans if change is None else spans[: change + 1]
    turns = list(_on_its_subject(turns_in(connection, scope, hit.session, spans), matching))
    end: FullTurn | None
    if change is not None and turns and turns[-1].rows[0].bundle == spans[change].bundle:
        end = turns[-1]
    else:
        end = next(
            (t for t in turns if is_trouble and _SOLVED.search(f"{t.prompt}\n{t.reply}")), None
        )
    if end is None or (end is turns[0] and not is_prompt):
        return None
    last = _last_word(end)
    return last if last != hit.id else None


def _on_its_subject(turns: Sequence[FullTurn], matching: Collection[str]) -> Iterator[FullTurn]:
    """The first turn, and those after it until a prompt begins something new."""
    subject: frozenset[str] = frozenset()
    for turn in turns:
        words = subject_of(turn.prompt)
        goes_on = only_continues(turn.prompt) or _REFERS_BACK.search(turn.prompt) or subject & words
        if not (turn is turns[0] or goes_on or turn.rows[0].bundle in matching):
            return
        subject |= words or subject_of(turn.rows[0].text)
        yield turn


def _last_word(turn: FullTurn) -> str:
    """The drawer in which a turn's final reply begins. Without a reply, its observation."""
    start = turn.reply[:80].partition("\n")[0]
    holding = (row.id for row in reversed(turn.rows) if start and start in row.text)
    return str(next(holding, turn.drawer.id))
