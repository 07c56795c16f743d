"""The steps that sessions left open, less those that later work has closed."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.full_turns import FullTurn
from palacelog.projections.drawers.history import in_order
from palacelog.projections.scope import Scope
from palacelog.recall.work import Piece, has_acted
from palacelog.results import Drawer, OpenStep, Work
from palacelog.text.continuations import only_continues
from palacelog.text.headlines import headline, readable
from palacelog.text.labels import handoff_parts, summary_parts
from palacelog.text.loose_ends import is_check, is_task, settles, steps_in, subject_of
from palacelog.text.names import name_key
from palacelog.text.outcomes import is_unfinished

# Judgements. A session that made this many more changes without coming back to a step moved on.
_MAX_CHANGES_SINCE = 5
_MAX_LATER_DRAWERS = 600
_MAX_STEPS = 6
_MAX_LENGTH = 160
_JUST_AFTER = 1e-5
_CLOSED_STATES = ("merged", "abandoned")
_FAILING = "Still failing: "
_VERIFIES = re.compile(r"(?i)test|lint|build|check|\b(?:make|tox|tsc|mypy|vet|rspec|clippy)\b")


class _Left(NamedTuple):
    text: str
    drawer: Drawer
    """The one that says so."""
    piece: Piece
    command: str | None = None
    """For a failing one."""


def open_steps(
    connection: Connection, scope: Scope, pieces: Sequence[Piece], written: Drawer | None = None
) -> list[OpenStep]:
    """What a session with these pieces left to do, and what is still not done.

    A model's `written` summary speaks for the turns up to its time. A step is closed when its
    branch is merged or abandoned, and by any later work in its wing that is about it.
    """
    left = [
        step
        for step in _left_by(pieces, written)
        if step.piece.state not in _CLOSED_STATES and not step.drawer.superseded_by
    ]
    if not left:
        return []
    since = min(_instant(step.drawer) for step in left) + _JUST_AFTER
    wings = tuple({name_key(step.drawer.wing) for step in left})
    after = scope.unfiltered()._replace(wings=wings, kinds=("observation", "commit"), since=since)
    after = after._replace(known_at=scope.known_at)
    later = in_order(connection, after, _MAX_LATER_DRAWERS, newest_first=False)
    still = {
        step.text: OpenStep(
            text=step.text if len(step.text) <= _MAX_LENGTH else headline(step.text, _MAX_LENGTH),
            id=step.drawer.short_id,
            time=step.drawer.time,
            branch=step.piece.branch,
            after=_last_change(pieces, step.piece),
            model_written=step.drawer.model_written,
        )
        for step in left
        if not any(_closes(drawer, step) for drawer in later)
    }
    return list(still.values())[:_MAX_STEPS]


def _last_change(pieces: Sequence[Piece], until: Piece) -> str | None:
    earlier = reversed(pieces[: pieces.index(until) + 1])
    changes = (piece.change for piece in earlier if piece.files or piece.subjects)
    return next((told.text for told in changes if told and told.source != "tools"), None)


def _left_by(pieces: Sequence[Piece], written: Drawer | None) -> Iterator[_Left]:
    """The latest todo list, the latest reply that names steps, and how the last turn ended."""
    turns = [(turn, piece) for piece in pieces for turn in piece.turns]
    if written and turns:
        turns = [(turn, piece) for turn, piece in turns if turn.instant > _instant(written)]
        if not turns:
            steps = summary_parts(written.text)["next_steps"]
            yield from (_Left(step, written, pieces[-1]) for step in steps if is_task(step))
    recent = _since_moving_on(turns)
    for turn, piece in recent:
        if turn.work and turn.work.open_steps is not None:
            yield from (_Left(step, turn.drawer, piece) for step in _unticked(turn, turn.work))
            break
    stated = next(filter(None, _stated(recent)), [])
    yield from stated
    for turn, piece in recent[:1]:
        if turn.recap and not stated:
            recap = turn.recap.text.partition(": ")[2]
            yield from (_Left(step, turn.recap, piece) for step in steps_in(recap))
        for run in turn.work.commands[-1:] if turn.work and piece.files else ():
            if not run.passed and _VERIFIES.search(run.command):
                yield _Left(_FAILING + run.command, turn.drawer, piece, run.command)


def _unticked(turn: FullTurn, work: Work) -> list[str]:
    """Agents forget to tick off their last step, or any at all, so a commit counts for that."""
    done = [subject_of(subject) for subject in work.commits]
    todo = [step for step in work.open_steps or () if is_task(step)]
    if done and (len(todo) == 1 or not work.done_steps) and not is_unfinished(turn.reply):
        return []
    return [step for step in todo if not any(settles(did, subject_of(step)) for did in done)]


def _since_moving_on(turns: Sequence[tuple[FullTurn, Piece]]) -> list[tuple[FullTurn, Piece]]:
    """The turns whose steps may still be meant, the latest first."""
    recent, changes = [], 0
    for turn, piece in reversed(turns):
        recent.append((turn, piece))
        changes += has_acted(turn)
        if changes > _MAX_CHANGES_SINCE:
            break
    return recent


def _stated(newest_first: Sequence[tuple[FullTurn, Piece]]) -> Iterator[list[_Left]]:
    """Each reply's steps. "Go on" takes up those before it, in whatever words they are done."""
    for turn, piece in newest_first:
        if turn.handoff and not turn.handoff.superseded_by:  # It sums up all before it.
            listed = handoff_parts(turn.handoff.text)["open_steps"]
            yield [_Left(step, turn.handoff, piece) for step in listed]
            return
        if not turn.is_by_agent:  # What a delegate has left is for its caller to judge.
            steps = filter(turn.still_holds, steps_in(turn.reply))
            yield [_Left(readable(step), turn.drawer, piece) for step in steps]
        if turn.work and turn.work.files_changed and only_continues(turn.prompt):
            return


def _closes(later: Drawer, step: _Left) -> bool:
    is_abandoned = step.piece.states.get(later.branch or "") == "abandoned"
    if is_abandoned or later.label == "dropped" or _instant(later) <= _instant(step.drawer):
        return False
    work = later.work
    if step.command:
        runs = work.commands if work else []
        is_committed = later.kind == "commit" or bool(work and work.commits)
        is_passing = any(run.passed and run.command == step.command for run in runs)
        return is_passing or (is_committed and later.branch == step.piece.branch)
    said = list(work.done_steps) if work else []
    if later.label not in ("discovery", "decision") or is_check(step.text):
        said += [later.title or "", *((work.request, *work.commits) if work else ())]
    subject = subject_of(step.text)
    return any(settles(subject_of(words), subject) for words in said)


def _instant(drawer: Drawer) -> float:
    return datetime.fromisoformat(drawer.time).timestamp()
