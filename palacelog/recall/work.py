"""A session as pieces of work, each a request with the turns that continue it, and its outcome."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.branches import branch_states, default_branches
from palacelog.projections.drawers.full_turns import FullTurn, turns_by_session
from palacelog.projections.scope import Scope
from palacelog.projections.ties import commits_of_session
from palacelog.results import Drawer, PieceOfWork
from palacelog.text.continuations import only_continues
from palacelog.text.git_commands import follow_branch, pull_request_branch
from palacelog.text.headlines import headline
from palacelog.text.loose_ends import subject_of
from palacelog.text.names import name_key
from palacelog.text.outcomes import is_unfinished, outcome, plan_heading
from palacelog.text.replies import substance
from palacelog.text.reviews import review
from palacelog.text.sentences import asked_for

# Bounds the time of one reading. It is several times the longest real session that was seen.
_MAX_DRAWERS = 4000
_MAX_REQUEST_LENGTH = 200
_READ_ONLY_TYPES = ("discovery", "decision")

# The numbers below were tuned by reading the summaries of two coding histories.
# How well a title from each source tells a whole piece of work.
_TELLS = {
    "pull request": 5,
    "commit": 4,
    "plan": 3,
    "reply": 2,
    "todo": 2,
    "tools": 0,
    "request": 0,
}
_MIN_ANSWER_SCORE = 4.0
_MAX_SHIPPING_WORDS = 14
_ALIKE_SHARE = 0.75
_CHORE = re.compile(
    r"(?i)(?:style|wip|fixup!|squash!|merged?|rebased?|amended|pushed)\b|"
    r"(?!.*\band\b).*\b(?:changelog|lint\w*|typos?|formatting)\b|"
    # Subjects that only make sense beside the commit before them.
    r"(?:even |some )?more\b|.*\bagain$|update[ds]? \S+$|"
    r"(?:code |PR )?review (?:clean-?up|fixes|feedback|comments)$|"
    r"(?:address|appl|fix)\w* (?:\w+ )?(?:review (?:comment|note|finding)s?|feedback|nits)\b"
)
_PULL_REQUEST = "Opened pull request: "
_LABELS = re.compile(r"^[A-Z]\w+(?: on)? (?:plan|pull request): | \(\+\d+ more[\w ]*\)$")
_SHIPPING = re.compile(r"(?i)\b(?:commit|push|PR|pull request)\b")


class Told(NamedTuple):
    """One line on what a turn did or found."""

    text: str
    drawer: Drawer
    """Its evidence."""
    source: str
    """As in `Work.title_from`."""
    weight: float

    @property
    def as_merged(self) -> "Told":
        return self._replace(text=self.text.removeprefix(_PULL_REQUEST))


@dataclass(frozen=True, eq=False)
class Piece:
    turns: Sequence[FullTurn]
    commits: Sequence[Drawer]
    """Those that git has, and that are tied to its turns."""
    branch: str | None
    states: Mapping[str, str]
    """Of its wing's branches."""

    @property
    def last(self) -> Drawer:
        return self.turns[-1].drawer

    @property
    def began(self) -> float:
        first = self.turns[0]
        return min([first.instant, *(row.instant for row in first.rows)])

    @property
    def ended(self) -> float:
        return self.turns[-1].instant

    @property
    def state(self) -> str | None:
        return self.states.get(self.branch or "")

    @cached_property
    def request(self) -> str:
        first = self.turns[0]
        if heading := first.plan and plan_heading(first.plan):
            return heading if first.has_attachment else _asked(first) or heading
        return _asked(first)

    @cached_property
    def subjects(self) -> list[str]:
        """Those of its commits, whether the assistant made them or a person did afterwards."""
        seen = (subject for turn in self.turns if turn.work for subject in turn.work.commits)
        return list(dict.fromkeys([*seen, *(c.title for c in self.commits if c.title)]))

    @cached_property
    def files(self) -> set[str]:
        return {path for turn in self.turns if turn.work for path in turn.work.files_changed}

    @property
    def is_change(self) -> bool:
        return any(map(has_acted, self.turns))

    @cached_property
    def change(self) -> Told | None:
        """What was done. A commit's subject says it better than a reply, unless it is a chore."""
        told = [line for turn in self.turns if has_acted(turn) and (line := _titled(turn))]
        if told and all(line.source not in ("commit", "pull request") for line in told):
            told += (Told(headline(c.title), c, "commit", 0) for c in self.commits if c.title)
        best = max(told, key=_how_telling, default=None)
        return best and best._replace(weight=self._weight_of(best))

    @property
    def is_explained(self) -> bool:
        """Whether its change says what it was for, as a bare list of files or commands does not."""
        if not (told := self.change) or told.source != "tools":
            return told is not None
        return bool(self.files) and ' for "' in told.text

    @cached_property
    def finding(self) -> Told | None:
        """Its weightiest answer or review."""
        found = (_found(turn) for turn in self.turns if not has_acted(turn))
        return max(filter(None, found), key=lambda line: line.weight, default=None)

    @property
    def told(self) -> Told | None:
        return self.change or self.finding

    def as_result(self) -> PieceOfWork:
        told = self.told
        return PieceOfWork(
            request=self.request,
            outcome=told.text if told else None,
            kind="change" if self.is_change else "finding",
            id=(told.drawer if told else self.turns[0].drawer).short_id,
            ids=[turn.drawer.short_id for turn in self.turns],
            commits=self.subjects,
            time=self.last.time,
            branch=self.branch,
            state=self.state,
        )

    def _weight_of(self, told: Told) -> float:
        """About 1 for a push or a chore, 3 for a small fix, and 6 for a feature."""
        size = math.log2(1 + len(self.files)) + 0.5 * math.log2(1 + len(self.subjects))
        is_delivered = told.source in ("pull request", "commit", "plan")
        weight = 1 + size + (1.5 if is_delivered else 0) + (told.source == "pull request")
        is_minor = _CHORE.match(told.text) or not _TELLS.get(told.source, 1)
        return weight / 2 if is_minor else weight


def pieces_by_session(
    connection: Connection, scope: Scope, sessions: Sequence[str]
) -> dict[str, list[Piece]]:
    """The work of some sessions, in order."""
    told = cache(lambda wing: (branch_states(connection, wing), default_branches(connection, wing)))
    pieces: dict[str, list[Piece]] = {}
    for session, turns in turns_by_session(connection, scope, sessions, _MAX_DRAWERS).items():
        commits, runs = commits_of_session(connection, scope, session), _runs(turns)
        known, defaults = told(name_key(turns[-1].drawer.wing))
        states = dict(known)
        for run, branch in zip(runs, _branches(runs), strict=True):
            ids = {turn.drawer.id for turn in run}
            piece = Piece(
                run, [commit for commit in commits if commit.made_by in ids], branch, states
            )
            # Where git knows no such branch any more, the session's last commits on it tell.
            if defaults and branch and branch not in (*known, *defaults) and piece.subjects:
                states.pop(branch, None)
                if any(map(_is_on_the_trunk, piece.commits)):
                    states[branch] = "merged"
            if (change := piece.change) and (head := _head_of_pull_request(change)):
                piece = replace(piece, branch=head)
                its_own = (commit for commit in commits if repeats(commit.title or "", change.text))
                if (
                    defaults
                    and head not in (*known, *defaults)
                    and any(map(_is_on_the_trunk, its_own))
                ):
                    states[head] = "merged"
            pieces.setdefault(session, []).append(piece)
    return pieces


def _head_of_pull_request(told: Told) -> str | None:
    """A turn may open a pull request, which names it, and go on to commit on the next branch."""
    if told.source != "pull request" or not told.drawer.work:
        return None
    return pull_request_branch([ran.command for ran in told.drawer.work.commands if ran.passed])


def _is_on_the_trunk(commit: Drawer) -> bool:
    return commit.tie != "files" and commit.branch is None and commit.label is None


def _branches(runs: Sequence[Sequence[FullTurn]]) -> Iterator[str | None]:
    """For each run, where it committed or pushed, else where it ended.

    The host's word counts whenever it changes. In between, the assistant's own commands do.
    """
    noted = current = None
    for run in runs:
        worked = None
        for turn in run:
            passed = (ran.command for ran in turn.work.commands if ran.passed) if turn.work else ()
            here, current = follow_branch(passed, current if turn.drawer.branch == noted else None)
            if turn.drawer.branch != noted:
                noted = current = turn.drawer.branch
            worked = here or worked
        yield worked or current or noted


def has_acted(turn: FullTurn) -> bool:
    return turn.drawer.kind == "observation" and turn.drawer.label not in _READ_ONLY_TYPES


def without_false_starts(pieces: Sequence[Piece]) -> list[Piece]:
    """Less the work that was broken off, or was a chore, and that the next change did again."""
    changes = [piece for piece in pieces if piece.files]
    redone = [
        piece
        for piece, following in pairwise(changes)
        if not piece.subjects
        and piece.files & following.files
        and (is_unfinished(piece.turns[-1].reply) or (piece.change and piece.change.weight <= 1))
    ]
    return [piece for piece in pieces if piece not in redone]


def weightiest(lines: Iterable[Told | None], limit: int) -> list[Told]:
    """The weightiest of these that say different things, in their own order."""
    told = [line for line in lines if line]
    chosen: list[int] = []
    for at in sorted(range(len(told)), key=lambda at: (-told[at].weight, -at)):
        if len(chosen) < limit and not any(repeats(told[at].text, told[o].text) for o in chosen):
            chosen.append(at)
    return [told[at] for at in sorted(chosen)]


def repeats(first: str, second: str) -> bool:
    """Whether two outcomes are about the same thing."""
    one, other = subject_of_outcome(first), subject_of_outcome(second)
    return first == second or len(one & other) >= max(2, _ALIKE_SHARE * min(len(one), len(other)))


def subject_of_outcome(text: str) -> frozenset[str]:
    """Without the labels that unrelated titles share."""
    return subject_of(_LABELS.sub("", text))


def _runs(turns: Sequence[FullTurn]) -> list[list[FullTurn]]:
    runs: list[list[FullTurn]] = []
    for turn in turns:
        if runs and _continues(runs[-1], turn):
            runs[-1].append(turn)
        else:
            runs.append([turn])
    return runs


def _continues(run: Sequence[FullTurn], turn: FullTurn) -> bool:
    """After a commit, a "continue" that changes more files begins the next piece of a series."""
    if turn.has_attachment or turn.drawer.wing != run[-1].drawer.wing:
        return False
    works = [earlier.work for earlier in run if earlier.work]
    is_committed = any(work.commits for work in works)
    if only_continues(turn.prompt):
        return not (is_committed and turn.work and turn.work.files_changed)
    is_shipping = len(turn.prompt.split()) <= _MAX_SHIPPING_WORDS and _SHIPPING.search(turn.prompt)
    is_pending = not is_committed and any(work.files_changed for work in works)
    return bool(is_shipping and is_pending and turn.work and turn.work.commits)


def _asked(turn: FullTurn) -> str:
    if not turn.rows:  # An imported observation has no exchange.
        return turn.work.request if turn.work else ""
    return "" if only_continues(turn.prompt) else asked_for(turn.prompt, _MAX_REQUEST_LENGTH)


def _titled(turn: FullTurn) -> Told | None:
    """An observation's title, unless that is only its request, or was replaced."""
    drawer, work = turn.drawer, turn.work
    source = (work and work.title_from) or "reply"
    if not drawer.title or source == "request" or not turn.still_holds(drawer.title):
        return None
    return Told(drawer.title, drawer, source, len(work.files_changed) if work else 0)


def _how_telling(told: Told) -> tuple[bool, float, float]:
    is_idle = told.source in ("reply", "tools") and not told.weight  # As a push is.
    return not (is_idle or _CHORE.match(told.text)), _TELLS.get(told.source, 0), told.weight


def _found(turn: FullTurn) -> Told | None:
    """It weighs by the effort that went into it: about 1 from memory, and 3 after a search."""
    if turn.drawer.kind == "observation":
        told, work = _titled(turn), turn.work
        if not told or told.source == "tools":
            return None
        effort = len(work.files_read) + len(work.commands) + len(work.looked_up) if work else 0
        is_clear = (reviewed := review(turn.reply)) and not reviewed.findings
        return told._replace(weight=1 if is_clear else 1 + 0.5 * math.log2(1 + effort))
    reviewed = review(turn.reply)
    if reviewed and reviewed.findings:
        text = headline(f"Review finding: {reviewed.findings[0]}")
    else:
        said = outcome(turn.reply, acted=False, request=turn.prompt)
        text = said.text if said and said.score >= _MIN_ANSWER_SCORE else ""
    if not text or not turn.still_holds(text):
        return None
    return Told(text, turn.drawer, "reply", 1 + 0.01 * len(substance(text)))
