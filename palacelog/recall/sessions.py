"""A session's summary: what was asked, looked into, learned and done, and what is left."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.projections.drawers.history import count, in_order, session_title, written_summary
from palacelog.projections.scope import Scope
from palacelog.recall.open_steps import open_steps
from palacelog.recall.work import (
    Piece,
    Told,
    has_acted,
    pieces_by_session,
    repeats,
    subject_of_outcome,
    weightiest,
    without_false_starts,
)
from palacelog.results import Session
from palacelog.text.findings import cause_in, stands_alone, verdict_in
from palacelog.text.headlines import headline, readable
from palacelog.text.labels import clipped, summary_parts
from palacelog.text.loose_ends import before_steps, subject_of
from palacelog.text.reviews import review

# Judgements: a summary is read at a glance. `Session.work` has the rest.
_MAX_COMPLETED = 6
_MAX_LEARNED = 4
_MAX_INVESTIGATED = 6
_MAX_ITEM_LENGTH = 160
_CAUSE_WEIGHT = 3.0
_MIN_PIECES_TO_DRIFT = 3
_COMMAND = re.compile(r"/[\w:-]+(?:\s+|$)")


def summary(connection: Connection, scope: Scope, session: str) -> Session | None:
    """The model's summary if there is one, plus what was said since. Else an extracted one.

    Of the scope only the wings count, since a session may have turns in several.
    """
    scope = scope.unfiltered()._replace(wings=scope.wings, session=session)
    ends = [in_order(connection, scope, 1, newest_first=newest) for newest in (False, True)]
    if not ends[0]:
        return None
    pieces = pieces_by_session(connection, scope, [session]).get(session, [])
    written = written_summary(connection, scope, session)
    steps = open_steps(connection, scope, pieces, written)
    title, is_title_by_model = session_title(connection, scope)
    request = next((piece.request for piece in pieces if piece.request), "")
    completed, learned = outcomes_of(pieces)
    if is_title_by_model and title and _has_drifted(pieces, completed, title):
        title, is_title_by_model = None, False
    extracted = Session(
        title=title or _title(pieces, completed, request),
        title_model_written=is_title_by_model,
        session=session,
        wing=ends[1][0].wing,
        started=ends[0][0].time,
        last=ends[1][0].time,
        drawers=count(connection, scope),
        request=request,
        investigated=_investigated(pieces),
        learned=[line.text for line in learned],
        completed=[line.text for line in completed],
        next_steps=[step.text for step in steps],
        recap=_recap(pieces),
        branch=pieces[-1].branch if pieces else None,
        state=pieces[-1].state if pieces else None,
        work=[piece.as_result() for piece in pieces],
        open_steps=steps,
    )
    if not written:
        return extracted
    parts = summary_parts(written.text)
    until = datetime.fromisoformat(written.time).timestamp()
    later = [piece for piece in pieces if piece.ended > until]
    completed, learned = outcomes_of(later)
    return replace(
        extracted,
        drawers=extracted.drawers - 1,
        request=" ".join(parts["request"]) or request,
        investigated=parts["investigated"] + _investigated(later),
        learned=parts["learned"] + [line.text for line in learned],
        completed=parts["completed"] + [line.text for line in completed],
        model_written=True,
        title=written.title,
        title_model_written=True,
        summary=written.id,
    )


def outcomes_of(pieces: Sequence[Piece]) -> tuple[list[Told], list[Told]]:
    """The weightiest things that were completed, and that were learned."""
    done = [(piece, piece.change) for piece in without_false_starts(pieces) if piece.change]
    telling = [
        line for piece, line in done if piece.is_explained or (piece.files and piece.request)
    ]
    completed = weightiest(telling or [line for _, line in done], _MAX_COMPLETED)
    found = (line for piece in pieces for line in _findings(piece))
    new = (line for line in found if all(line.text != other.text for other in completed))
    return completed, weightiest(new, _MAX_LEARNED)


def _findings(piece: Piece) -> list[Told]:
    """Its answer, the further findings of a review, and the causes that its fixes name."""
    first = piece.finding
    found = [first] if first and first.source == "reply" and stands_alone(first.text) else []
    for turn in piece.turns:
        if has_acted(turn):
            said, weight = [cause_in(turn.reply)], _CAUSE_WEIGHT
        elif piece.finding and piece.finding.drawer is turn.drawer:
            reviewed, weight = review(turn.reply), piece.finding.weight
            further = reviewed.findings[1:_MAX_LEARNED] if reviewed else []
            said = [headline(f"Review finding: {finding}") for finding in further] or [
                cause_in(turn.reply)
            ]
            said.append(verdict_in(turn.reply))
        else:
            continue
        for place, words in enumerate(filter(turn.still_holds, filter(None, said)), 1):
            if not any(repeats(words, line.text) for line in found):
                found.append(Told(words, turn.drawer, "reply", weight - place / 2))
    return found


def _has_drifted(pieces: Sequence[Piece], completed: Sequence[Told], title: str) -> bool:
    """Hosts name a session after its first prompt, which a long one may leave far behind."""
    done = {stem for line in completed for stem in subject_of_outcome(line.text)}
    return len(pieces) >= _MIN_PIECES_TO_DRIFT and bool(done) and done.isdisjoint(subject_of(title))


def _title(pieces: Sequence[Piece], completed: Sequence[Told], request: str) -> str | None:
    """The weightiest outcome. A long discussion is not named after one small change in it."""
    found = [piece.finding for piece in pieces if piece.finding]
    telling = [line for line in found if stands_alone(line.text) or not completed]
    if outcomes := [*completed, *telling]:
        return max(outcomes, key=lambda line: line.weight + (line in completed)).text
    turns = [turn for piece in pieces for turn in piece.turns]
    if done := next((turn.drawer.title for turn in turns if turn.drawer.title), None):
        return done
    asked = request or next((turn.prompt for turn in turns if turn.prompt), "")
    if not any(turn.reply for turn in turns):
        return headline(f"Unanswered: {readable(asked)}") if asked else None
    return headline(f"Ran the command {asked}" if _COMMAND.match(asked) else asked) or None


def _investigated(pieces: Sequence[Piece]) -> list[str]:
    """The files that were read in most turns, and then what was looked up."""
    works = [turn.work for piece in pieces for turn in piece.turns if turn.work]
    read = [path for work in works for path in work.files_read]
    often = sorted(Counter(read).items(), key=lambda pair: -pair[1])
    items = [*(path for path, _ in often), *(item for work in works for item in work.looked_up)]
    return [
        clipped(item, _MAX_ITEM_LENGTH) for item in list(dict.fromkeys(items))[:_MAX_INVESTIGATED]
    ]


def _recap(pieces: Sequence[Piece]) -> str | None:
    for turn in reversed([turn for piece in pieces for turn in piece.turns]):
        if turn.recap and not turn.recap.superseded_by:
            return before_steps(turn.recap.text.partition(": ")[2]) or None
        if turn.work and turn.work.files_changed:
            break
    return None
