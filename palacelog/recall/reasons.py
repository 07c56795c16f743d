"""From the turn that made a change to the request behind it, and the words that explain it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.conversations import Turn, turns_of_session
from palacelog.projections.drawers.history import load_drawers
from palacelog.projections.provenance import edits_named
from palacelog.projections.scope import Scope
from palacelog.projections.ties import Tie
from palacelog.results import Drawer
from palacelog.text.commit_messages import makes_commit
from palacelog.text.continuations import only_continues
from palacelog.text.excerpts import Words, stems_in, words_in
from palacelog.text.paths import unicode_forms

# All are judgements, made by reading the answers for two real histories.
_TURNS_SEARCHED = 12  # How far before a commit its work may lie.
_TURNS_READ = 3  # On each side of the work, of those that only continue it.
_SAME_SUBJECT = 0.5  # The share of its words that a text on a commit's subject has.
_SHORT_REPLY = 200  # Characters. Less than this is mostly an agent saying what it does next.
_SHORT_REQUEST = 12  # Words. So few may lean on the reply before them.
_GIVES_A_REASON = re.compile(
    r"(?i)\b(?:because|so that|root cause|the (?:cause|reason|problem|issue|bug)|instead of|"
    r"rather than|otherwise|trade-?off|which (?:means|meant)|to (?:avoid|prevent)|why)\b"
)
_NOT_PROSE = re.compile(r"(?ms)^[ \t]*(?:```.*?(?:```|\Z)|[|#][^\n]*)")


class Change(NamedTuple):
    """What is to be explained: a commit, or edits that no known commit holds."""

    instant: float
    ties: Sequence[Tie]
    """The turn that made it, and then those that helped."""
    turn: Drawer | None
    """The drawer of the first tie."""
    commit: Drawer | None = None
    message: str = ""
    paths: Sequence[str] = ()

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]


class Explanation(NamedTuple):
    session: str
    """That of the work, which another may have committed."""
    earlier: list[Words]
    """The request before, where the last may have been only a remark."""
    request: list[Words]
    """The prompt that asked for the work, in as many drawers as it fills."""
    go_ahead: list[Words]
    """The prompt, such as "yes, do 2", that set it going, if the request only led to a proposal."""
    reasoning: list[Words]
    """The most telling first."""
    work: Drawer | None
    """The observation of the turn that did it."""


class _Turn:
    def __init__(self, connection: Connection, scope: Scope, turn: Turn) -> None:
        self._connection, self._scope = connection, scope
        self.bundle, self.instant, self._rows = turn.bundle, turn.instant, turn.rows

    @cached_property
    def drawers(self) -> list[Drawer]:
        return load_drawers(self._connection, self._rows, self._scope)

    @cached_property
    def said(self) -> list[Words]:
        exchanges = (drawer for drawer in self.drawers if drawer.kind == "exchange")
        return [words for drawer in exchanges for words in words_in(drawer)]

    @property
    def observation(self) -> Drawer | None:
        return next((drawer for drawer in self.drawers if drawer.work), None)

    @property
    def title(self) -> str:
        return (self.observation and self.observation.title) or ""

    @property
    def has_committed(self) -> bool:
        runs = (run for drawer in self.drawers if drawer.work for run in drawer.work.commands)
        return any(run.passed and makes_commit("", run.command) for run in runs)

    @property
    def has_changed_files(self) -> bool:
        return any(drawer.work and drawer.work.files_changed for drawer in self.drawers)

    @cached_property
    def prompt(self) -> list[Words]:
        first = self.said[0].message if self.said else None
        if first is None or first.role != "user":
            return []
        return [words for words in self.said if _is_same_message(words, self.said[0])]

    @property
    def asks(self) -> bool:
        return not only_continues(_joined(self.prompt))

    @property
    def is_delegated(self) -> bool:
        """Whether it is a subagent's, whose prompt is no person's."""
        return any(words.message.role == "agent" for words in self.said[:1])

    @cached_property
    def reply(self) -> list[Words]:
        """Its last one."""
        replies = [words for words in self.said if words.message.role == "assistant"]
        return [words for words in replies if _is_same_message(words, replies[-1])]


class Explainer:
    """`focus` has the names of the file that was asked about, if one was."""

    def __init__(self, connection: Connection, scope: Scope, focus: Collection[str]) -> None:
        self._connection, self._scope, self._focus = connection, scope, focus
        self._sessions: dict[str, tuple[list[_Turn], dict[str, int]]] = {}

    def explain(self, change: Change) -> Explanation | None:
        if not (found := self._work_of(change)):
            return None
        session, turns, at = found
        work, stems = turns[at], stems_in(change.message)
        own = [turn for turn in turns[: at + 1] if not turn.is_delegated]
        asking = (place for place in reversed(range(len(own))) if own[place].asks)
        start = next(asking, None)
        chain = own[-1:] if start is None else own[start:]
        request = [] if start is None else own[start].prompt
        # What is said while an agent works on by itself is often a remark, and not its task.
        is_beside = request and (request[0].message.origin == "queued" or not chain[-1].prompt)
        is_remark = is_beside and _shared(change.subject, _joined(request)) < _SAME_SUBJECT
        before = next(asking, None) if is_remark else None
        proposal = _proposal(change, own[: start or 0], chain)
        following = takewhile(lambda turn: not turn.asks, turns[at + 1 :])
        near = [*chain[:1], *chain[-_TURNS_READ:], work, *islice(following, _TURNS_READ)]
        is_agreed = len(chain) > 1 and not chain[0].has_changed_files
        return Explanation(
            session=session,
            earlier=[] if before is None else own[before].prompt,
            request=request,
            go_ahead=chain[1].prompt if is_agreed else [],
            reasoning=self._reasoning(stems, list(dict.fromkeys(near)), work, proposal),
            work=work.observation,
        )

    def _reasoning(
        self, stems: set[str], near: Sequence[_Turn], work: _Turn, proposal: Sequence[Words]
    ) -> list[Words]:
        """What was said in the turns around some work that best explains it, the best first."""
        replies = [words for turn in near for words in turn.reply]
        said = [words for turn in near for words in turn.said if words not in turn.prompt]
        is_brief = len(said) <= _TURNS_READ
        said += [words for words in proposal if words not in said]
        plans = (words for turn in near for words in turn.prompt[1:])
        said += [words for words in plans if words.message.origin == "approved"]
        scored = [
            (
                self._telling(words, stems) + 0.3 * (words in replies) + 0.4 * (words in proposal),
                words,
            )
            for words in said
            if len(words.text) >= _SHORT_REPLY
            or _GIVES_A_REASON.search(words.text)
            or words in proposal
            or (words in work.reply and (is_brief or stems & stems_in(words.text)))
        ]
        scored.sort(key=lambda pair: -pair[0])
        return [words for score, words in scored if score >= min(scored[0][0], scored[0][0] / 2)]

    def _telling(self, words: Words, stems: set[str]) -> float:
        """How well some words explain a change, whose commit's message has these stems.

        Tables and code repeat a change's names without saying anything of it, so only prose counts.
        """
        prose = _NOT_PROSE.sub("", words.text)
        shared = len(stems & stems_in(prose)) / max(len(stems), 1)
        names = any(posixpath.basename(name) in prose for name in self._focus)
        reasons = min(len(_GIVES_A_REASON.findall(prose)), 3)
        is_answer = words.message.origin == "answer"
        is_delegated = words.message.speaker == "subagent" or words.message.role == "agent"
        return 2 * shared + 0.2 * names + 0.15 * reasons + 0.4 * (is_answer - is_delegated)

    def _work_of(self, change: Change) -> tuple[str, list[_Turn], int] | None:
        """The session that did the work, its turns up to the commit, and which of them did it.

        The turn that commits often does no more than that, or only mends what a check found. So of
        the turns since these files were last committed, the one is taken that edited most of them.
        One that edited the file which was asked about comes before any that did not.
        """
        edited: dict[str, set[str]] = defaultdict(set)
        for edit in edits_named(self._connection, self._scope, change.paths):
            if edit.instant <= change.instant + 1:
                edited[edit.turn].update(path for path in change.paths if _ends(edit.path, path))
        stems = stems_in(change.message)
        choices = []
        for rank, tie in enumerate(change.ties):
            turns, places = self._session(tie.session)
            if (end := places.get(tie.drawer)) is None:
                continue
            choices.append(((False, 0.0, -rank), tie.session, turns[: end + 1], end))
            has_work = False
            for at in range(end, max(end - _TURNS_SEARCHED, -1), -1):
                turn, paths = turns[at], edited[turns[at].bundle]
                if has_work and tie.evidence != "squash" and turn.has_committed:
                    break
                if paths:
                    has_work = True
                    about = stems_in(f"{turn.title}\n{_joined(turn.prompt)}")
                    shared = len(stems & about) / max(len(stems), 1)
                    score = len(paths) / len(change.paths) + shared / 2
                    key = (not paths.isdisjoint(self._focus), score, -rank)
                    choices.append((key, tie.session, turns[: end + 1], at))
        return max(choices, key=lambda choice: choice[0])[1:] if choices else None

    def _session(self, id: str) -> tuple[list[_Turn], dict[str, int]]:
        """Its turns, and for each drawer's id the place of its turn."""
        if id not in self._sessions:
            found = turns_of_session(self._connection, self._scope, id)
            found = [turn for turn in found if turn.bundle.startswith("turn:")]
            places = {drawer: at for at, turn in enumerate(found) for drawer in turn.ids}
            turns = [_Turn(self._connection, self._scope, turn) for turn in found]
            self._sessions[id] = turns, places
        return self._sessions[id]


def _proposal(change: Change, before: Sequence[_Turn], chain: Sequence[_Turn]) -> list[Words]:
    """The reply that a person agreed to, by a go-ahead or by "fix the second one"."""
    for turn, following in reversed(list(pairwise(chain))):
        if following.prompt and not turn.has_changed_files:
            return turn.reply
    is_terse = chain and len(_joined(chain[0].prompt).split()) <= _SHORT_REQUEST
    reply = before[-1].reply if before and is_terse else []
    return reply if _shared(change.subject, _joined(reply)) >= _SAME_SUBJECT else []


def _shared(subject: str, text: str) -> float:
    stems = stems_in(subject)
    return len(stems & stems_in(text)) / max(len(stems), 1)


def _ends(whole: str, path: str) -> bool:
    return any(f"/{whole}".endswith(f"/{form}") for form in unicode_forms(path))


def _is_same_message(one: Words, other: Words) -> bool:
    ours, theirs = one.message, other.message
    return (ours.id, ours.role, ours.time) == (theirs.id, theirs.role, theirs.time)


def _joined(said: Sequence[Words]) -> str:
    return "\n\n".join(words.text for words in said)
