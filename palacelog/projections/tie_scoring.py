"""Choosing the turns that made a commit, from the clues that meet its marks. Pure functions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from palacelog.projections.tie_clues import (
    DAY,
    FILE,
    HASH,
    HOUR,
    MINUTE,
    MOMENT,
    SUBJECT,
    Clue,
    Mark,
)
from palacelog.text.paths import relative
from palacelog.text.terms import STOP_WORDS, words_of

# A call is dated when it is asked for, and may then wait for permission, tests or a hook.
_CALL_SECONDS = 15 * MINUTE
_PROMPT_CALL_SECONDS = 2 * MINUTE
_CLOCK_SLACK_SECONDS = 5
# Judgements: the words with which a subject is unlikely to be written twice by chance.
_TELLING_WORDS = 3
_UNIQUE_WORDS = 6
# The score of a session by files and times. The weights and limits were chosen on the two
# histories of benchmarks/commits.py, with their commit calls hidden.
_SHARE_WEIGHT = 0.45
_RECENCY_WEIGHT = 0.3
_WORDS_WEIGHT = 0.25
_SUPPORT_FACTOR = 2
_CALL_BONUS = 0.3
_HALF_RECENCY_SECONDS = HOUR
_MIN_SCORE = 0.4
_MIN_LEAD = 0.1
_ELSEWHERE_WEIGHT = 0.5
# A judgement: after this long, a session carries on from another, and does not run beside it.
_HANDOVER_SECONDS = 30 * MINUTE
_STEM_LETTERS = 5

_GENERATED = re.compile(r"(?:[.-]lock(?:\.json|\.yaml|b)?|\.sum|\.snap)$")
_BOT = re.compile(r"(?i)\[bot\]|[ _-]bot$")
_MERGE = re.compile(r"Merge (?:branch|pull request|remote-tracking branch|tag|commit) ")
_WORKTREE = re.compile(r"(?i)work-?trees?\b")


class Commit(NamedTuple):
    instant: float
    """The author's date, which a rebase and an amend keep."""
    author: str
    subject: str
    files: Sequence[str]
    more_files: int = 0


class Turn(NamedTuple):
    drawer: str
    session: str
    folder: str | None


class Rival(NamedTuple):
    """One of the commits that meet a clue. The one that is being tied is among them."""

    instant: float
    author: str
    mark: Mark


class Meeting(NamedTuple):
    """A clue that meets one of a commit's marks."""

    turn: Turn
    instant: float
    clue: Clue
    mark: Mark
    rivals: Sequence[Rival]


class Choice(NamedTuple):
    turn: Turn
    evidence: str
    score: float = 1.0


WordsOf = Callable[[Turn], frozenset[str]]


def stems_of(text: str) -> frozenset[str]:
    words = words_of(text.replace("_", " ")) - STOP_WORDS["en"]
    return frozenset(word.removesuffix("s")[:_STEM_LETTERS] for word in words)


def choose(commit: Commit, meetings: Iterable[Meeting], words: WordsOf) -> list[Choice]:
    """The turn that made a commit, and then the others that went into it. Empty when in doubt.

    Direct evidence comes first: a hash that git printed, the commit's subject in a call or in a
    reply, the subjects or the title of what was squashed. A call at the author's date outranks
    even a hash, which a later amend prints too.

    Without any, sessions are scored by the edits that were still uncommitted. In both cases the
    turns that made those edits, in the same checkout, follow the first.
    """
    if _MERGE.match(commit.subject):
        return []
    met: dict[str, list[Meeting]] = defaultdict(list)
    for meeting in sorted(
        meetings, key=lambda m: (abs(commit.instant - m.instant), m.turn.drawer, m[1:4])
    ):
        met[meeting.clue.family].append(meeting)
    touches = _touches(met[FILE])
    editors = {touch.turn.session for touch, _ in touches}
    subjects = [m for m in met[SUBJECT] if _is_its_subject(commit, m, editors)]
    hashes = [m for m in met[HASH] if _is_its_hash(commit, m)]
    direct = [
        *(Choice(m.turn, "hash") for m in hashes if _is_at(commit.instant, m.instant)),
        *(
            Choice(m.turn, "hash" if m.turn in {h.turn for h in hashes} else "message")
            for m in subjects[:1]
            if m.clue.kind == "committed" and _is_at(commit.instant, m.instant)
        ),
        *(Choice(m.turn, "hash") for m in hashes),
        *(Choice(m.turn, "message") for m in subjects[:1]),
    ]
    direct += _squashed(commit, met[SUBJECT], editors, is_tied=bool(direct))
    fresh = [(touch, weight) for touch, weight in touches if _is_uncommitted(commit, touch)]
    if not direct and not _BOT.search(commit.author):
        direct = _by_files(commit, fresh, met[MOMENT], words)
    if not direct:
        return []
    first = direct[0].turn
    further = [
        Choice(touch.turn, "files")
        for touch, weight in fresh
        if weight == 1 and touch.clue.kind == "edited" and _shares_work(commit, first, touch)
    ]
    return _distinct([*direct, *further])


def inherited(own: Sequence[Choice], parts: Sequence[Sequence[Choice]]) -> list[Choice]:
    """The turns of a commit that git knows to be a squash, given those of its parts."""
    votes = Counter(part[0].turn.session for part in parts if part)
    ranked = sorted(filter(None, parts), key=lambda part: -votes[part[0].turn.session])
    theirs = [Choice(choice.turn, "squash") for part in ranked for choice in part]
    is_guess = not own or own[0].evidence == "files"
    return _distinct([*theirs, *own] if is_guess else [*own, *theirs])


def _distinct(choices: Iterable[Choice]) -> list[Choice]:
    first: dict[Turn, Choice] = {}
    for choice in choices:
        first.setdefault(choice.turn, choice)
    return list(first.values())


def _is_at(date: float, call: float, seconds: float = _CALL_SECONDS) -> bool:
    return -_CLOCK_SLACK_SECONDS <= date - call <= seconds


def _is_its_hash(commit: Commit, meeting: Meeting) -> bool:
    return meeting.mark.detail.startswith(meeting.clue.detail) and (
        meeting.clue.kind == "printed" or _is_at(commit.instant, meeting.instant)
    )


def _is_spent(commit: Commit, meeting: Meeting) -> bool:
    """Whether another commit with this subject is nearer to the turn that wrote it."""
    distance = abs(commit.instant - meeting.instant)
    return any(
        rival.mark.kind != "listed"
        and meeting.instant - _CLOCK_SLACK_SECONDS <= rival.instant
        and rival.instant - meeting.instant < distance
        and rival.instant != commit.instant
        for rival in meeting.rivals
    )


def _is_its_subject(commit: Commit, meeting: Meeting, editors: set[str]) -> bool:
    """A subject that is not said at the commit's own time needs more: its files, or its length."""
    clue, age = meeting.clue, commit.instant - meeting.instant
    if meeting.mark.kind != "own" or clue.kind == "titled" or _is_spent(commit, meeting):
        return False
    if clue.kind == "proposed" and age < 0:  # It only reports a commit that there was already.
        return False
    length, has_files = len(clue.key.split()), meeting.turn.session in editors
    if _is_at(commit.instant, meeting.instant):
        is_prompt = clue.kind == "committed" and age <= _PROMPT_CALL_SECONDS
        return is_prompt or has_files or length >= _TELLING_WORDS
    return length >= (_TELLING_WORDS if has_files else _UNIQUE_WORDS)


def _squashed(
    commit: Commit, meetings: Sequence[Meeting], editors: set[str], *, is_tied: bool
) -> list[Choice]:
    """The turns whose commits or pull request this one stands for, the main session's first."""
    found: dict[tuple[str, str], Meeting] = {}
    for meeting in meetings:
        clue, mark = meeting.clue, meeting.mark
        is_title = mark.kind == "numbered" or (mark.kind == "own" and clue.kind == "titled")
        if is_title and meeting.instant > commit.instant:
            continue
        if is_title:
            is_evidence = not _is_spent(commit, meeting)
        else:
            # A body also lists the subjects of commits that it reverts or only refers to.
            is_evidence = (
                mark.kind == "listed"
                and clue.kind == "committed"
                and not commit.subject.startswith("Revert")
                and not (is_tied and any(rival.mark.kind != "listed" for rival in meeting.rivals))
            )
        if is_evidence and (
            len(clue.key.split()) >= _TELLING_WORDS or meeting.turn.session in editors
        ):
            found.setdefault((clue.key, clue.kind), meeting)
    numbered = any(meeting.mark.kind != "listed" for meeting in found.values())
    parts = list(found.values())
    if not (is_tied or numbered):
        # Alone, a line is evidence only if it is not still the subject of its own commit.
        parts = [m for m in parts if all(rival.mark.kind == "listed" for rival in m.rivals)]
        parts = list(found.values()) if parts or len(found) > 1 else []
    votes = Counter(meeting.turn.session for meeting in parts)
    parts.sort(key=lambda m: (-votes[m.turn.session], m.clue.kind == "titled", m.instant))
    return [Choice(meeting.turn, "squash") for meeting in parts]


def _touches(meetings: Sequence[Meeting]) -> list[tuple[Meeting, float]]:
    """Those that are about the commit's own file and not a namesake, each with its certainty.

    The repository may have been anywhere. What is left of an edit's path without the commit's is
    its root, if the session worked in it or if some match there has a folder in it. A bare
    README.md below the session's folder is another file, and one elsewhere may be.
    """
    rooted = [(meeting, root) for meeting in meetings if (root := _root(meeting)) is not None]
    proven = {(m.turn.session, root) for m, root in rooted if "/" in m.mark.detail}
    weights = {
        (turn, root): 1.0 if (turn.session, root) in proven else _certainty(root, turn.folder)
        for turn, root in {(meeting.turn, root) for meeting, root in rooted}
    }
    return [
        (meeting, weight) for meeting, root in rooted if (weight := weights[meeting.turn, root])
    ]


@lru_cache(maxsize=1000)
def _certainty(root: str, folder: str | None) -> float:
    if not (root and folder) or relative(folder, root) is not None:
        return 1
    if _WORKTREE.search("/".join(root.split("/")[-2:])):
        return 1
    return _ELSEWHERE_WEIGHT if relative(root, folder) is None else 0


def _root(meeting: Meeting) -> str | None:
    path, file = f"/{meeting.clue.detail}", f"/{meeting.mark.detail}"
    return path[1 : -len(file)] if path.endswith(file) else None


def _is_uncommitted(commit: Commit, touch: Meeting) -> bool:
    """Whether no earlier commit took an edit. Only this author's count: others have their own."""
    return not any(
        rival.mark.detail == touch.mark.detail
        and rival.author == commit.author
        and touch.instant - 1 <= rival.instant < commit.instant
        for rival in touch.rivals
    )


def _shares_work(commit: Commit, first: Turn, touch: Meeting) -> bool:
    """Whether an edit was in the checkout of the turn that committed. One in another was not."""
    if touch.turn.session == first.session:
        return True
    is_recent = commit.instant - touch.instant <= DAY
    return is_recent and relative(first.folder or "", _root(touch) or "") is not None


class _Candidate(NamedTuple):
    score: float
    turn: Turn
    files: frozenset[str]
    first: float
    last: float


def _by_files(
    commit: Commit,
    fresh: Sequence[tuple[Meeting, float]],
    moments: Sequence[Meeting],
    words: WordsOf,
) -> list[Choice]:
    touches: dict[str, list[tuple[Meeting, float]]] = defaultdict(list)
    for touch, weight in fresh:
        touches[touch.turn.session].append((touch, weight))
    for moment in moments:
        # A command such as `npm install` does not name what it changes.
        is_first = all(
            rival.author != commit.author or not moment.instant <= rival.instant < commit.instant
            for rival in moment.rivals
        )
        if moment.clue.kind == "wrote" and is_first:
            touches[moment.turn.session].append((moment, 0))
    ranked = sorted(
        (_candidate(commit, own, moments, words) for own in touches.values()),
        key=lambda candidate: (-candidate.score, candidate.turn.drawer),
    )
    if not ranked or (best := ranked[0]).score < _MIN_SCORE:
        return []
    # Sessions that changed different files, or one after the other, both went into the commit.
    if any(
        best.score - other.score < _MIN_LEAD
        and (best.files & other.files or not best.files)
        and best.first - other.last < _HANDOVER_SECONDS
        for other in ranked[1:]
    ):
        return []
    return [Choice(best.turn, "files", round(best.score, 3))]


def _candidate(
    commit: Commit,
    touches: Sequence[tuple[Meeting, float]],
    moments: Sequence[Meeting],
    words: WordsOf,
) -> _Candidate:
    """One session's score. Its touches come with their weights, the latest first."""
    weights: dict[str, float] = defaultdict(float)
    edited: dict[Turn, set[str]] = defaultdict(set)
    for touch, weight in touches:
        edited[touch.turn] |= {touch.mark.detail} if weight == 1 else set()
        if weight:
            weights[touch.mark.detail] = max(weight, weights[touch.mark.detail])
    written = {file for file in commit.files if not _GENERATED.search(file)} | set(weights)
    # One file of one proves less than five of five.
    share = sum(weights.values()) / (len(written) + commit.more_files + 0.5)
    times = [touch.instant for touch, _ in touches]
    age = max(commit.instant - max(times), 0)
    recency = 1 / (1 + age / _HALF_RECENCY_SECONDS)
    subject = stems_of(commit.subject)
    said = max(len(subject & words(turn)) for turn in edited) / (len(subject) + 0.5)
    # Sessions are busy all day, so being recent counts only as far as files or words agree.
    recency *= min(_SUPPORT_FACTOR * max(share, said), 1)
    score = _SHARE_WEIGHT * share + _RECENCY_WEIGHT * recency + _WORDS_WEIGHT * said
    turn = max(edited, key=lambda turn: len(edited[turn]))
    # A call at the author's date whose message no commit has: it was reworded afterwards.
    calls = [
        moment
        for moment in moments
        if moment.clue.kind == "called"
        and moment.turn.session == turn.session
        and _is_at(commit.instant, moment.instant, _PROMPT_CALL_SECONDS)
        and all(
            rival.mark.detail != moment.clue.detail or rival.instant == commit.instant
            for rival in moment.rivals
        )
    ]
    if calls and weights:
        score, turn = score + _CALL_BONUS, calls[0].turn
    return _Candidate(score, turn, frozenset(weights), min(times), max(times))
