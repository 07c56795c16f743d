"""The ties projection: which turns made each commit.

A tie depends only on the live turns and commits of one wing. When a turn changes, the commits that
meet its clues are tied again. When a commit changes, so are those that meet the same clues, since
it may have taken their edits or their message. Like rooms, ties keep no history.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select

from palacelog.ledger.events import (
    CommitMined,
    Event,
    HookHeard,
    MessageMined,
    ToolUsed,
)
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.live_turns import live_events, live_turns, touched
from palacelog.projections.drawers.queries import by_rows, with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import EVERYTHING, Scope, standing_ties
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    commit_marks,
    drawers,
    insert_rows,
    passages,
    registers,
    ties,
    turn_clues,
)
from palacelog.projections.tie_clues import (
    HASH,
    REACH,
    SUCCESSOR,
    Clue,
    Mark,
    bare_words,
    clues_of_call,
    clues_of_reply,
    marks_of,
    successor_mark,
)
from palacelog.projections.tie_scoring import (
    Choice,
    Commit,
    Meeting,
    Rival,
    Turn,
    choose,
    inherited,
    stems_of,
)
from palacelog.results import Drawer

_row, _clue, _mark, _tie = drawers.c, turn_clues.c, commit_marks.c, ties.c
_PER_STEP = 500  # Bounds the memory of one step, since a renaming changes all of a wing.
# A judgement: one commit that a session is seen to make outweighs any few that only fit its edits.
_DIRECT_VOTES = 10


class Tie(NamedTuple):
    commit: str
    """The full hash."""
    session: str
    drawer: str
    """The id of the turn's observation, or of its exchange if it used no tool."""
    evidence: str
    """hash, message, squash or files."""


def ties_of_commits(
    connection: Connection, scope: Scope, hashes: Iterable[str]
) -> dict[str, list[Tie]]:
    """For each of these full hashes that is tied: the turn that made it, then those that helped."""
    of_scope = scope.unfiltered()._replace(wings=scope.wings, known_at=scope.known_at)
    commits = of_scope.select(_row.id, _row.wing, few=_row.commit.in_(among(hashes))).subquery()
    query = (
        standing_ties(
            scope.known_at, _tie.hash, _tie.session, _tie.drawer, _tie.evidence, _tie.rank
        )
        .join(commits, (commits.c.id == _tie.commit) & (commits.c.wing == _tie.wing))
        .order_by(_tie.commit, _tie.rank)
    )
    found: dict[str, list[Tie]] = {}
    for *tie, rank in connection.execute(query):
        if rank == 0 or tie[0] in found:
            found.setdefault(tie[0], []).append(Tie(*tie))
    return found


def commits_of_session(connection: Connection, scope: Scope, session: str) -> list[Drawer]:
    """The commits that a session made or went into, oldest first.

    Where it only went into one, that drawer's `session` is another.
    """
    of_scope = scope.unfiltered()._replace(wings=scope.wings, known_at=scope.known_at)
    own = standing_ties(scope.known_at, _tie.commit).where(_tie.session == session)
    query = of_scope.select(_row.row, few=_row.id.in_(own)).order_by(_row.instant, _row.id)
    rows = list(connection.scalars(query))
    found = by_rows(connection, rows, scope)
    return [found[row] for row in rows if found[row].session]


class Ties(Projector):
    NAME = "ties"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection = batch.connection
        turns, commits = _changed(batch)
        if not (turns or commits):
            return
        dirty = _affected(connection, turns, commits) | commits
        connection.execute(turn_clues.delete().where(_clue.turn.in_(among(turns))))
        connection.execute(commit_marks.delete().where(_mark.commit.in_(among(commits))))
        for bundles in _steps(turns):
            insert_rows(connection, turn_clues, list(_clue_rows(batch, bundles)))
        for ids in _steps(commits):
            insert_rows(connection, commit_marks, list(_mark_rows(batch, ids)))
        dirty |= _affected(connection, turns, commits)
        sessions: set[str] = set()
        for ids in _steps(dirty):
            sessions |= _tie_again(batch, ids)
        if sessions:
            _doubt_other_authors(connection, sessions)

    def erase(self, erasure: Erasure) -> None:
        self.apply(erasure.retirement())
        erasure.account_for(ties, turn_clues, commit_marks)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        return connection.execute(select(ties).order_by(_tie.commit, _tie.rank))

    def bookkeeping(self, connection: Connection) -> Iterator[Sequence[Any]]:
        for table in (turn_clues, commit_marks):
            columns = [column for column in table.c if column.name != "row"]
            yield from connection.execute(select(*columns).order_by(*columns))


def _steps(keys: Iterable[str]) -> Iterator[list[str]]:
    ordered = sorted(keys)
    return (ordered[at : at + _PER_STEP] for at in range(0, len(ordered), _PER_STEP))


def _changed(batch: Batch) -> tuple[set[str], set[str]]:
    """The bundles of the turns, and the ids of the commits, that may have changed."""
    changed = touched(batch)
    former = select(_clue.turn).where(_clue.event.in_(among(changed.keys)))
    mined = (commit.id for _, _, commit in batch.events() if isinstance(commit, CommitMined))
    return {*changed.turns, *batch.connection.scalars(former)}, {*changed.commits, *mined}


def _meeting(*, from_clue: bool) -> ColumnElement[bool]:
    """The join of clues and marks. Each row stores its reach, so that the other's index is used."""
    near, far = (_clue, _mark) if from_clue else (_mark, _clue)
    same = (far.wing == near.wing) & (far.family == near.family) & (far.key == near.key)
    return same & far.instant.between(near.since, near.until)


def _affected(connection: Connection, turns: set[str], commits: set[str]) -> set[str]:
    """The commits whose ties may depend on these turns and commits, as the tables now are."""
    clues: set[int] = set()
    if commits:
        met = select(_clue.row).join_from(commit_marks, turn_clues, _meeting(from_clue=False))
        clues.update(connection.scalars(met.where(_mark.commit.in_(among(commits)))))
    meeting = select(_mark.commit).join_from(turn_clues, commit_marks, _meeting(from_clue=True))
    found = set(connection.scalars(meeting.where(_clue.turn.in_(among(turns)))))
    found.update(connection.scalars(meeting.where(_clue.row.in_(among(clues)))))
    if not (found or commits):
        return found
    squashed = select(_mark.detail).where(
        _mark.commit.in_(among(found | commits)), _mark.family == SUCCESSOR
    )
    return found | set(map(CommitMined.id_of, connection.scalars(squashed)))


def _shown(connection: Connection, bundles: Iterable[str]) -> dict[str, list[Any]]:
    """Each turn's live drawers: the one that stands for it, then the others in its wing."""
    columns = (_row.bundle, _row.id, _row.kind, _row.wing, _row.session, passages.c.text)
    query = with_passages(EVERYTHING.select(*columns, few=_row.bundle.in_(among(bundles))))
    order = (_row.kind != "observation", _row.position, _row.part, _row.id)
    found: dict[str, list[Any]] = defaultdict(list)
    for row in connection.execute(query.where(_row.cites.is_(None)).order_by(*order)):
        if not found[row.bundle] or found[row.bundle][0].wing == row.wing:
            found[row.bundle].append(row)
    return found


def _clue_rows(batch: Batch, bundles: Sequence[str]) -> Iterator[dict[str, Any]]:
    shown = _shown(batch.connection, bundles)
    for bundle, (events, chat) in live_turns(batch, [b for b in shown if shown[b][0].session]):
        first = shown[bundle][0]
        has_tools = any(isinstance(event.payload, ToolUsed) for event in events)
        if not chat or (has_tools and first.kind != "observation"):
            continue  # Its observation was forgotten, by itself or with an exchange.
        folder, texts = chat.cwd, [drawer.text for drawer in shown[bundle]]
        for key, time, clues in _clues_of_turn(events, folder, texts):
            instant = datetime.fromisoformat(time).timestamp()
            for clue in clues:
                before, after = REACH[clue.family]
                yield clue._asdict() | {
                    "wing": first.wing,
                    "instant": instant,
                    "since": instant - after,
                    "until": instant + before,
                    "turn": bundle,
                    "event": key,
                    "drawer": first.id,
                    "session": first.session,
                    "folder": folder,
                }


@cached
def _clues_of_turn(
    events: Sequence[Event], folder: str | None, shown: Sequence[str]
) -> list[tuple[str, str, list[Clue]]]:
    """The key, the time and the clues of each event that has any."""
    return [
        (payload.key, header.happened_at, sorted(clues))
        for _, header, payload in events
        if payload and (clues := _clues(payload, folder, shown))
    ]


def _clues(payload: object, folder: str | None, shown: Sequence[str]) -> set[Clue]:
    if isinstance(payload, ToolUsed):
        return set(clues_of_call(payload, folder))
    if not isinstance(payload, MessageMined | HookHeard) or payload.role != "assistant":
        return set()
    if proposed := set(clues_of_reply(payload.text)):  # Less what was edited away or forgotten.
        kept = bare_words("\n".join(shown))
        return {clue for clue in proposed if clue.key in kept}
    return set()


def _commits(batch: Batch, ids: Iterable[str]) -> Iterator[tuple[CommitMined, str, float]]:
    """Those that are live, each with its wing and its author's date."""
    columns = (_row.bundle, _row.wing, _row.instant)
    rows = batch.connection.execute(EVERYTHING.select(*columns, few=_row.id.in_(among(ids)))).all()
    events = live_events(batch, registers.c.key, [row.bundle for row in rows])
    for bundle, wing, instant in rows:
        for _, _, commit in events[bundle]:
            if isinstance(commit, CommitMined):
                yield commit, wing, instant


def _files(commit: CommitMined) -> list[str]:
    return list(dict.fromkeys([*commit.paths, *(old for old, _ in commit.renames)]))


def _mark_rows(batch: Batch, ids: Sequence[str]) -> Iterator[dict[str, Any]]:
    for commit, wing, instant in _commits(batch, ids):
        if len(commit.parents) > 1:
            continue
        marks = marks_of(commit.hash, commit.message, _files(commit))
        if commit.fate == "squashed" and commit.successor:
            marks.append(successor_mark(commit.successor))
        for mark in marks:
            before, after = REACH.get(mark.family, (0, 0))
            yield mark._asdict() | {
                "wing": wing,
                "instant": instant,
                "since": instant - before,
                "until": instant + after,
                "commit": commit.id,
                "author": commit.author.casefold(),
            }


def _tie_again(batch: Batch, ids: Sequence[str]) -> set[str]:
    """Replace the ties of these commits, and return the sessions that had or have one of them."""
    connection = batch.connection
    squashed = _squashed_into(connection, ids)
    meetings, bundles = _meetings(connection, {*ids}.union(*squashed.values()))
    words = cache(partial(_words, connection, bundles))
    facts, chosen = {}, {}
    for commit, wing, instant in _commits(batch, {*meetings, *squashed}):
        author = commit.author.casefold()
        facts[commit.id] = {
            "commit": commit.id,
            "hash": commit.hash,
            "wing": wing,
            "author": author,
        }
        known = Commit(instant, author, commit.subject, commit.paths, commit.more_paths)
        chosen[commit.id] = choose(known, meetings.get(commit.id, ()), words)
    rows = []
    for id in ids:
        choices: Sequence[Choice] = chosen.get(id, ())
        if id in squashed:
            choices = inherited(choices, [chosen.get(part, []) for part in squashed[id]])
        for rank, (turn, evidence, score) in enumerate(choices):
            tie = {"session": turn.session, "drawer": turn.drawer, "evidence": evidence}
            rows.append(facts[id] | tie | {"rank": rank, "score": score, "is_doubted": False})
    earlier = ties.delete().where(_tie.commit.in_(among(ids))).returning(_tie.session)
    sessions = set(connection.scalars(earlier))
    insert_rows(connection, ties, rows)
    return sessions | {str(row["session"]) for row in rows}


def _squashed_into(connection: Connection, ids: Sequence[str]) -> dict[str, list[str]]:
    """For each of these commits that git knows to be a squash, its parts, oldest first."""
    part = commit_marks.alias().c
    is_its = (part.wing == _mark.wing) & (part.key == _mark.key) & (part.detail == _mark.detail)
    query = (
        select(_mark.commit, part.commit)
        .where(_mark.commit.in_(among(ids)), _mark.family == HASH, is_its, part.family == SUCCESSOR)
        .order_by(part.instant, part.commit)
    )
    found = defaultdict(list)
    for id, of_part in connection.execute(query):
        found[id].append(of_part)
    return found


def _meetings(
    connection: Connection, ids: Iterable[str]
) -> tuple[dict[str, list[Meeting]], dict[Turn, str]]:
    """The clues that each of these commits meets, and the bundle of each of their turns."""
    of_mark = [_mark[name] for name in Mark._fields]
    of_turn = [_clue[name] for name in Turn._fields]
    of_clue = [_clue.row, _mark.commit, _clue.turn, _clue.instant, _clue.kind, _clue.detail]
    clues = select(*of_clue, *of_turn, *of_mark).where(_mark.commit.in_(among(ids)))
    met = connection.execute(
        clues.join_from(commit_marks, turn_clues, _meeting(from_clue=False))
    ).all()
    marks = select(_clue.row, _mark.instant, _mark.author, *of_mark).join_from(
        turn_clues, commit_marks, _meeting(from_clue=True)
    )
    marks = marks.where(_clue.row.in_(among({row[0] for row in met})))
    # A file that many turns and commits change has a row for each pair, and reading a row's
    # columns by name would take longer than the query.
    rivals: dict[int, list[Rival]] = defaultdict(list)
    rival = cache(lambda instant, author, *mark: Rival(instant, author, Mark(*mark)))
    for row, *of_rival in connection.execute(marks).all():
        rivals[row].append(rival(*of_rival))
    meetings, bundles = defaultdict(list), {}
    for row, commit, bundle, instant, kind, detail, drawer, session, folder, *fields in met:
        turn, mark = Turn(drawer, session, folder), Mark(*fields)
        clue = Clue(mark.family, mark.key, kind, detail)
        meetings[commit].append(Meeting(turn, instant, clue, mark, rivals[row]))
        bundles[turn] = bundle
    return meetings, bundles


def _words(connection: Connection, bundles: dict[Turn, str], turn: Turn) -> frozenset[str]:
    shown = _shown(connection, [bundles[turn]])[bundles[turn]]
    return stems_of("\n".join(drawer.text for drawer in shown))


def _doubt_other_authors(connection: Connection, sessions: set[str]) -> None:
    """A session is one person's. A commit of somebody else that only fits its edits is not its."""
    first = select(ties).where(_tie.session.in_(among(sessions)), _tie.rank == 0)
    rows = connection.execute(first.where(_tie.evidence != "squash").order_by(_tie.commit)).all()
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in rows:
        points = round(1000 * (row.score if row.evidence == "files" else _DIRECT_VOTES))
        votes[row.wing, row.session][row.author] += points
    changes = []
    for row in rows:
        authors = votes[row.wing, row.session]
        is_doubted = row.evidence == "files" and any(
            points >= authors[row.author] for name, points in authors.items() if name != row.author
        )
        if is_doubted != row.is_doubted:
            changes.append({"which": row.commit, "is_doubted": is_doubted})
    if changes:
        connection.execute(ties.update().where(_tie.commit == bindparam("which")), changes)
