"""Where work stands for a session that starts on a branch: what is open, and what was done last."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.branches import branch_states, default_branches
from palacelog.projections.drawers.full_turns import sessions_on, written_summaries
from palacelog.projections.drawers.history import in_order, latest_sessions
from palacelog.projections.scope import Scope
from palacelog.recall.open_steps import open_steps
from palacelog.recall.work import (
    Piece,
    Told,
    pieces_by_session,
    repeats,
    subject_of_outcome,
    without_false_starts,
)
from palacelog.results import Drawer, OpenStep
from palacelog.text.findings import stands_alone
from palacelog.text.loose_ends import is_the_users, settles, undone_by
from palacelog.text.replies import substance

# All of these were tuned by reading the briefings of two coding histories at many dates.
_LATEST_SESSIONS = 30
_LATEST_COMMITS = 100
_SESSIONS_OF_THE_BRANCH = 12
_PIECES_OF_A_SESSION = 50
# So many later sessions of a person, on the same branch or anywhere, that did not come back to a
# step make it likely that it was dropped or done by hand.
_STEP_OUTLASTS_ON_ITS_BRANCH = 10
_STEP_OUTLASTS_ELSEWHERE = 5
_STEP_OF_THE_USER_OUTLASTS = 1  # No transcript will say that it was done.
_MIN_WEIGHT = 2.0  # More than a push or a chore has.
_FILES_COMPARED = 5
_PER_SESSION = 2
_HALVING_PIECES = 10
_USUAL_TRUNKS = frozenset(("main", "master", "trunk", "develop"))


class Done(NamedTuple):
    told: Told
    piece: Piece


class _Undoing(NamedTuple):
    subject: str
    undone: frozenset[str]
    instant: float
    piece: Piece | None


class Progress(NamedTuple):
    """Each list has the latest first."""

    branch: str | None
    states: Mapping[str, str]
    trunks: frozenset[str]
    here: list[Done]
    """The branch's work. The trunk's includes what was merged into it."""
    steps: list[OpenStep]
    elsewhere: list[Done]
    """Never of an abandoned branch."""


def progress_on(connection: Connection, scope: Scope, branch: str | None) -> Progress:
    """Without a `branch`, that of the latest session is taken, or the trunk if that is over."""
    wing = scope.wings[0]
    states = branch_states(connection, wing)
    trunks = frozenset(default_branches(connection, wing)) or _USUAL_TRUNKS - set(states)
    ids = latest_sessions(
        connection, scope._replace(kinds=("exchange", "observation")), _LATEST_SESSIONS
    )
    sessions = pieces_by_session(connection, scope, ids)
    if branch is None and (last := next((sessions[id][-1] for id in ids if id in sessions), None)):
        is_over = last.state in ("merged", "abandoned")
        branch = min(trunks, default=None) if is_over else last.branch
    if branch:
        older = sessions_on(connection, scope, branch, _SESSIONS_OF_THE_BRANCH)
        sessions |= pieces_by_session(connection, scope, [id for id in older if id not in sessions])
    latest_first = sorted(sessions.items(), key=lambda pair: -pair[1][-1].ended)
    written = written_summaries(connection, scope, list(sessions))

    def is_here(piece: Piece) -> bool:
        if branch is None or branch in trunks:
            return piece.branch in (None, branch, *trunks) or piece.state == "merged"
        return piece.branch == branch

    done = sorted(
        (entry for id, pieces in latest_first for entry in _done(pieces, written.get(id))),
        key=lambda entry: -entry.piece.ended,
    )
    done = _still_true(
        [entry for entry in done if entry.piece.state != "abandoned" or is_here(entry.piece)]
    )
    undoings = _undoings(connection, scope, sessions.values())
    done = [entry for entry in done if not _is_undone(entry, undoings)]
    own = _telling([entry for entry in done if is_here(entry.piece)], or_latest=True)
    others = _telling([entry for entry in done if not is_here(entry.piece)], or_latest=not own)
    here, elsewhere = _chosen(own, branch, is_here=True), _chosen(others, branch, is_here=False)
    elsewhere = [entry for entry in elsewhere if not _is_outrun(connection, scope, entry.piece)]
    if latest_first and not (here or elsewhere):
        here, elsewhere = _only_asked(latest_first[0][1], is_here)
    steps = [
        step
        for at, (id, pieces) in enumerate(latest_first)
        for step in open_steps(connection, scope, pieces, written.get(id))
        if _is_fresh(step, branch, [later for _, later in latest_first[:at]])
    ]
    steps.sort(key=lambda step: step.branch not in (None, branch))
    return Progress(branch, states, trunks, here, _distinct(steps), elsewhere)


def most_telling(latest_first: Sequence[Done], limit: int) -> list[Done]:
    """The latest, and of the rest the weightiest for their age. They keep their order."""
    places = sorted(
        range(len(latest_first)),
        key=lambda at: (at > 0, -latest_first[at].told.weight * 0.5 ** (at / _HALVING_PIECES)),
    )
    return [latest_first[at] for at in sorted(places[:limit])]


def _done(pieces: Sequence[Piece], written: Drawer | None) -> Iterator[Done]:
    """A model's summary speaks for the work that it has seen."""
    if written and written.title and not written.superseded_by:
        until = datetime.fromisoformat(written.time).timestamp()
        if seen := [piece for piece in pieces if piece.ended <= until]:
            weight = max(_MIN_WEIGHT, *(piece.told.weight if piece.told else 0 for piece in seen))
            yield Done(Told(written.title, written, "summary", weight), seen[-1])
            pieces = pieces[len(seen) :]
    for piece in without_false_starts(pieces[-_PIECES_OF_A_SESSION:]):
        if told := piece.told:
            yield Done(told, piece)


def _still_true(latest_first: Sequence[Done]) -> list[Done]:
    return [
        entry
        for at, entry in enumerate(latest_first)
        if _is_fit(entry) and not any(_overtakes(later, entry) for later in latest_first[:at])
    ]


def _undoings(
    connection: Connection, scope: Scope, sessions: Iterable[Sequence[Piece]]
) -> list[_Undoing]:
    """The trunk's latest commits, whoever made them, and those of the sessions."""
    commits = [
        (commit.title or "", instant, None) for commit, instant in _of_trunk(connection, scope)
    ]
    seen = [(subject, p.ended, p) for pieces in sessions for p in pieces for subject in p.subjects]
    return [
        _Undoing(subject, undone, instant, piece)
        for subject, instant, piece in (*commits, *seen)
        if (undone := undone_by(subject))
    ]


def _of_trunk(
    connection: Connection, scope: Scope, file: str | None = None
) -> Iterator[tuple[Drawer, float]]:
    of_git = scope.unfiltered()._replace(wings=scope.wings, kinds=("commit",), file=file)
    for commit in in_order(connection, of_git, _LATEST_COMMITS, newest_first=True):
        if commit.branch is None and commit.label is None:
            yield commit, datetime.fromisoformat(commit.time).timestamp()


def _is_outrun(connection: Connection, scope: Scope, piece: Piece) -> bool:
    """Whether the trunk has since changed most files of unmerged work, which may be moot now."""
    if piece.state == "merged":
        return False
    files = sorted(piece.files)[:_FILES_COMPARED]
    changed = sum(
        any(
            instant > piece.ended and commit.title not in piece.subjects
            for commit, instant in _of_trunk(connection, scope, file)
        )
        for file in files
    )
    return 2 * changed > len(files)


def _is_undone(entry: Done, undoings: Sequence[_Undoing]) -> bool:
    """Whether a later commit removed, moved or replaced what this work is about."""
    told, piece = entry
    return any(
        later.instant > piece.ended
        and later.subject not in piece.subjects
        and (
            not later.piece
            or later.piece.branch == piece.branch
            or later.piece.state not in ("unmerged", "abandoned")
        )
        and settles(subject_of_outcome(told.text), later.undone)
        for later in undoings
    )


def _is_fit(entry: Done) -> bool:
    """A change has to have left something behind, and a finding to stand alone."""
    told, piece = entry
    if _is_change(entry):
        return True
    is_answer = not piece.change and told.source == "reply" and stands_alone(told.text)
    return piece.state != "merged" and (is_answer or told.source == "plan")


def _telling(latest_first: list[Done], *, or_latest: bool) -> list[Done]:
    """A bare list of files is only better than nothing."""
    explained = [e for e in latest_first if e.told.source != "tools" or e.piece.is_explained]
    return explained or (latest_first[:1] if or_latest else [])


def _is_change(entry: Done) -> bool:
    told, piece = entry
    is_delivered = told.source in ("commit", "pull request")
    is_imported = not piece.turns[0].rows
    return told.source == "summary" or bool(
        piece.change and (piece.files or is_delivered or is_imported)
    )


def _overtakes(later: Done, entry: Done) -> bool:
    """Whether later work did it over, sums it up, or may have made it untrue.

    A review's findings are usually mended by the next change on its branch, and a cause by its fix.
    Work that is not merged overtakes only that of its own branch.
    """
    new, old = later.piece, entry.piece
    if not _is_change(entry) and new.files and new.began <= old.ended:
        return True  # It ran while that work was under way, as a review that the work asked for.
    if new.branch != old.branch and new.state == "unmerged":
        return False
    is_alike = repeats(entry.told.text, later.told.text)
    if not _is_change(entry):
        return is_alike or (new.branch == old.branch and bool(new.files))
    if not _is_change(later):
        return False
    if (new.last.session, new.branch) != (old.last.session, old.branch):
        return is_alike
    is_committed_later = bool(new.subjects) and not old.subjects
    is_redone = new.files == old.files and not subject_of_outcome(entry.told.text).isdisjoint(
        subject_of_outcome(later.told.text)
    )
    return is_alike or is_redone or (is_committed_later and entry.told.source in ("reply", "tools"))


def _chosen(latest_first: Sequence[Done], branch: str | None, *, is_here: bool) -> list[Done]:
    """Each session's weightiest work, and on the branch itself the last thing that happened.

    Of another branch, merged or not, one change is enough: its pull request if it has one.
    """
    groups: dict[tuple[str | None, str | None], list[Done]] = {}
    for entry in latest_first:
        if _is_change(entry) or (is_here and entry is latest_first[0]):
            own = entry.piece.branch
            is_apart = own not in (None, branch) and (not is_here or entry.piece.state == "merged")
            key = (own, None) if is_apart else (None, entry.piece.last.session)
            groups.setdefault(key, []).append(entry)
    chosen = []
    for at, ((other, _), group) in enumerate(groups.items()):
        best = sorted(group, key=lambda entry: -entry.told.weight)
        if other:
            best.sort(key=lambda entry: entry.told.source != "pull request")
        limit = 1 if other or not is_here else _PER_SESSION + 1 if at == 0 else _PER_SESSION
        weighty = [entry for entry in best if entry.told.weight >= _MIN_WEIGHT][:limit]
        chosen += weighty or (best[:1] if at == 0 else [])
    return sorted(chosen, key=lambda entry: -entry.piece.ended)


def _only_asked(
    pieces: Sequence[Piece], is_here: Callable[[Piece], bool]
) -> tuple[list[Done], list[Done]]:
    """Where nothing has an outcome, the last request at least tells what the project is about."""
    for piece in reversed(pieces):
        first = piece.turns[0]
        if substance(piece.request) and piece.state != "abandoned" and not first.replacements:
            entry = Done(Told(f'Asked: "{piece.request}"', first.drawer, "request", 0), piece)
            return ([entry], []) if is_here(piece) else ([], [entry])
    return [], []


def _is_fresh(step: OpenStep, branch: str | None, later: Sequence[Sequence[Piece]]) -> bool:
    by_people = [pieces for pieces in later if not pieces[0].turns[0].is_by_agent]
    if is_the_users(step.text):
        return len(by_people) <= _STEP_OF_THE_USER_OUTLASTS
    if step.branch in (None, branch):
        same = (pieces for pieces in by_people if pieces[-1].branch == step.branch)
        return sum(1 for _ in same) <= _STEP_OUTLASTS_ON_ITS_BRANCH
    return len(by_people) <= _STEP_OUTLASTS_ELSEWHERE


def _distinct(steps: Sequence[OpenStep]) -> list[OpenStep]:
    """Of a step that several sessions name, the latest wording."""
    kept: list[OpenStep] = []
    for step in steps:
        if not any(step.id != other.id and repeats(step.text, other.text) for other in kept):
            kept.append(step)
    return kept
