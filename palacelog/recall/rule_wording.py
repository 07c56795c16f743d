"""The line of a rule: the most typical of the clauses that were said, and what was counted."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from palacelog.projections.rules import Evidence
from palacelog.text.labels import counted
from palacelog.text.practices import CHECKS, FILE_NAME, STEADILY, TIMING, is_listed, names_command
from palacelog.text.requests import Force

# Judgements, on the 0 to 1 scale of how typical a wording is. What a reader needs in order to act
# outweighs being typical, and a word that belongs to one task costs more than either.
_COMMAND_BONUS = 0.5
_FILE_BONUS = 0.3
_TIMING_BONUS = 0.25
_FIX_PENALTY = 0.3  # "Fix the build" reads as an order to the reader.
_PARTICULAR_PENALTY = 0.6
_MOMENTARY_PENALTY = 1.0
_MAX_WORDINGS = 16
_MAX_SECOND_QUOTE = 50

_WORD = re.compile(r"\w+")


class Wording(NamedTuple):
    text: str
    quoted: Evidence


class _Traits(NamedTuple):
    """What a wording tells its reader beside the request itself."""

    command: bool
    file: bool
    timing: bool
    pace: bool


@lru_cache(maxsize=1024)
def _traits(quote: str) -> _Traits:
    line = quote.lower()
    found = (pattern.search(line) is not None for pattern in (FILE_NAME, TIMING, STEADILY))
    return _Traits(names_command(line), *found)


def of_requests(said: Sequence[Evidence], *, projects: int) -> Wording:
    """`said` is the evidence of one stance, the earliest first."""
    asked = [each for each in said if each.kind == "request" and each.force >= Force.HABIT]
    complaints = [each for each in said if each.kind == "complaint"]
    if sessions_of(complaints) > sessions_of(asked):
        best = _by_merit(complaints)[0]
        name = best.subject.removeprefix("run ")
        # What fails under a name that the vocabulary lacks may be a feature, and no command.
        deed = f"Run {CHECKS[name]}" if name in CHECKS else "Check this"
        counts = _counts("reported failing", complaints, projects)
        return Wording(f'{deed} before you finish ({counts}: "{best.quote}")', best)
    # What was said to last is the latest word on the matter, however others put it.
    lasting = [each for each in asked if each.force == Force.LASTING]
    best, *others = _by_merit(lasting[-1:] or asked or said)
    quotes = [best, *[each for each in others if _adds_detail(each, best)][:1]]
    if _words(quotes[0]) <= _words(quotes[-1]):  # The second says it all.
        best, quotes = quotes[-1], quotes[-1:]
    requests = [
        each for each in said if each in asked or (each.kind, each.particulars) == ("request", 0)
    ]
    words = ", ".join(f'"{each.quote}"' for each in quotes)
    return Wording(f"{words} ({_counts('asked', requests or said, projects)})", best)


def of_statement(said: Sequence[Evidence], branch: str | None) -> Wording:
    last = said[-1]
    if last.rule == last.drawer:  # A note.
        return Wording(last.quote, last)
    where = f", on the branch {branch}" if branch else ""
    return Wording(f'"{last.quote}" ({_counts("said", said, 1)}{where})', last)


def is_portable(said: Evidence) -> bool:
    """Whether a wording makes sense in another project: it names no command, file or task."""
    return not (said.particulars or _traits(said.quote).command or _traits(said.quote).file)


def sessions_of(said: Sequence[Evidence]) -> int:
    return len({each.session for each in said})


def _counts(verb: str, said: Sequence[Evidence], projects: int) -> str:
    sessions, day = sessions_of(said), said[-1].time[:10]
    if sessions == 1:
        return f"{verb} {day}"
    across = f" of {projects} projects" if projects > 1 else ""
    return f"{verb} in {counted(sessions, 'session')}{across}, last {day}"


def _by_merit(said: Sequence[Evidence]) -> list[Evidence]:
    """The best wording first, and of equal ones the latest."""
    latest = said[: -_MAX_WORDINGS - 1 : -1]
    words = list(map(_words, latest))
    uses = Counter(word for own in words for word in own)

    def merit(each: Evidence, own: set[str]) -> float:
        traits = _traits(each.quote)
        shares = sum(uses[word] for word in own) / (len(latest) * max(len(own), 1))
        # Words that other wordings have too belong to the rule, and not to one task.
        particulars = min(each.particulars, sum(uses[word] == 1 for word in own))
        return (
            shares
            + _COMMAND_BONUS * traits.command
            + _FILE_BONUS * traits.file
            + _TIMING_BONUS * traits.pace
            - _FIX_PENALTY * each.quote.lower().startswith("fix ")
            - _PARTICULAR_PENALTY * particulars
            - _MOMENTARY_PENALTY * each.is_momentary
        )

    merits = [merit(each, own) for each, own in zip(latest, words, strict=True)]
    return [latest[at] for at in sorted(range(len(latest)), key=lambda at: -merits[at])]


def _words(said: Evidence) -> set[str]:
    return set(_WORD.findall(said.quote.lower()))


def _adds_detail(other: Evidence, best: Evidence) -> bool:
    if other.is_momentary or len(other.quote) > _MAX_SECOND_QUOTE:
        return False
    if other.particulars and is_listed(other.subject):
        return False
    new, known = _traits(other.quote), _traits(best.quote)
    return (new.command and not known.command) or (new.timing and not known.timing)
