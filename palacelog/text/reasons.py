"""The sentences of a reply or a commit's message that say why: a bug's cause, a choice's reason.

They are pushed to an assistant that has not seen the conversation, so in doubt a sentence is left
out. The cues were chosen on two coding histories, in English. Raise the version of the lessons
projector after any change.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from palacelog.text.headlines import readable, shortened
from palacelog.text.labels import count_tokens
from palacelog.text.replies import substance
from palacelog.text.sentences import sentences

CAUSE = 3
MAX_TOKENS = 58
"""What is left of a hint's 100 tokens beside its frame, its date and its id."""
_SHORT_LENGTHS = (215, 190, 160)  # In characters, which is what fits for prose and for code.
_MIN_WORDS = 7  # Of substance. With fewer, a sentence only announces the explanation.
_READ_OF_A_TEXT = 6000
_MAX_SENTENCE = 700

_CAUSE = r"(?:root causes?|cause|culprit|problem|bug|issue)"
_LABEL = re.compile(rf"(?i)(?:^|\n)[#*\- ]*(?:the )?(?:{_CAUSE}|why)[*:]*\s*\Z")
_MAY_EXPLAIN = re.compile(
    r"(?i)caus|since|otherwise|must|intentional|deliberate|on purpose|avoid|prevent|so that|would"
    r"|issue|problem|bug|culprit|why|work ?around|, so |silently|previous|earlier|meant"
    r"|leaving|fail|reject"
)
_NAMES_A_CAUSE = re.compile(
    rf"(?i)^(?:the )?(?:real |actual |underlying )?{_CAUSE}(?: \([^()]*\))?(?::| (?:is|was)\b)"
    r"|\bcaused by\b|, (?:causing|which caused)\b"
    r"|\b(?:fail(?:s|ed|ing)|crash\w+|broke\w*|breaks|h[au]ngs?|was|were)\b[^.;]*\bbecause\b"
)
# How a fix's message tells of the defect: what the code did, and what came of that.
_TELLS_OF_A_DEFECT = re.compile(
    r"(?i)\b(?:\w{3,}ed|was|were|had|did|sent|built|kept|left|ran|took)\b.*"
    r"(?:(?:, so|, leaving|which meant|[,;] but|\bsilently)\b).*"
    r"\b(?:fail\w*|never|lost|wrong\w*|leak\w*|silent\w*|stale|empty|broke|crash\w*|hung|dropp\w+"
    r"|ignor\w+|miss\w+|twice|even (?:when|though)|could|would|had to)\b"
    r"|\b(?:rejects|fails? with|returns [45]\d\d)\b.*(?:\bwhen\b|[\"“])"
)
_CONSTRAINS = re.compile(
    r"(?i)\b(?:intentional(?:ly)?|deliberate(?:ly)?|on purpose)\b"
    r".*(?:\b(?:because|since|so|to)\b|[:—])"
    r"|\bmust\b.*\b(?:because|since|so|otherwise|or)\b|\b(?:so|because|since)\b.*\bmust\b"
    r"|[,;(—] ?otherwise \w+ .*\b(?:would|will|could)\b|\bwould otherwise\b"
    r"|\bwork(?:s|ed)? around\b"
)
_JUSTIFIES = re.compile(r"(?i)\bbecause\b|[,(—] ?since (?!\d|then|the last)")
# Talk of the conversation, of the moment, or of what is only supposed.
_IS_PASSING = re.compile(
    r"(?i)\?|\b(?:I|I['’]\w+|you|you['’]\w+|your|me|my|let['’]s|here|above|below|right now|for now"
    r"|maybe|perhaps|probably|likely|might|seems?|appears?|looks like|pre-?existing|unrelated"
    r"|reviewers?|flagged|findings?|this (?:run|environment|session|pr|branch|commit)|still"
    r"|uncommitted|committed|untracked|sandbox\w*|therefore|of those|side effect|need to|next"
    r"|currently|renamed|remaining|option \w)\b|#\d|\(\w\)"
)
_LACKS_A_SUBJECT = re.compile(
    r"(?i)(?:it|its|this|that|these|those|they|both|so|but|and|then|also|now|yes|no|same|the same"
    r"|the (?:other|first|second|last|latter|former|new|reason|same)|good|all|there|which"
    r"|however|previously,? (?:this|it)|adds?|added|rename\w*|for those|otherwise|instead"
    r"|even though|the (?:\w+ ){1,2}(?:also|then)|because)\b"
)
# A change that breaks a test or a check while it is being made leaves nothing to know.
_ABOUT_CHECKS = re.compile(
    r"(?i)\b(?:tests?|assertions?|lint\w*|formatt\w+|type ?check\w*|compile\w*|unused|imports?"
    r"|mocks?|stubs?|fixtures?|docs?|comments?|changelog|readme)\b"
)
_CODE = re.compile(r"`[^`]+`|\b[a-z]+[A-Z]\w+|\b[A-Z][a-z]+[A-Z]\w+|\w_\w|\w\(\)|(?<!\w)--\w")


class Reason(NamedTuple):
    sentence: str
    """As it was written."""
    text: str
    """Without its markup, on one line, and without its last clauses if it is long."""
    weight: int
    """`CAUSE`, 2 for a constraint, or 1 for any other reason."""
    is_about_checks: bool
    names_code: bool
    context: str
    """The paragraph or item around it, in which the file that it is about may be named."""


def reasons_in(text: str, *, is_commit: bool = False) -> Iterator[Reason]:
    text = text[:_READ_OF_A_TEXT]
    if not _MAY_EXPLAIN.search(text):
        return
    for start, end in sentences(text):
        sentence = text[start:end]
        is_labelled = bool(_LABEL.search(text[max(start - 30, 0) : start]))
        if len(sentence) > _MAX_SENTENCE or not (is_labelled or _MAY_EXPLAIN.search(sentence)):
            continue
        said = _fitted(readable(sentence))
        cues: Sequence[object] = (
            _JUSTIFIES.search(said),
            _CONSTRAINS.search(said),
            is_labelled
            or _NAMES_A_CAUSE.search(said)
            or (is_commit and _TELLS_OF_A_DEFECT.search(said)),
        )
        weight = max((number for number, cue in enumerate(cues, 1) if cue), default=0)
        if weight and _stands_alone(said):
            is_about_checks, names_code = _ABOUT_CHECKS.search(said), _CODE.search(sentence)
            context = re.split(r"\n\s*\n|\n(?=[-*\d])", text[:start])[-1] + sentence
            yield Reason(sentence, said, weight, bool(is_about_checks), bool(names_code), context)


def _fitted(said: str) -> str:
    """The sentence, or as many of its clauses as a hint has room for. Empty if there are none."""
    versions = chain([said], (shortened(said, length) for length in _SHORT_LENGTHS))
    return next((text for text in versions if text and count_tokens(text) <= MAX_TOKENS), "")


def _stands_alone(said: str) -> bool:
    return (
        not said.endswith((":", ","))
        and said.count("(") == said.count(")")
        and not _LACKS_A_SUBJECT.match(said)
        and not _IS_PASSING.search(re.sub(r'"[^"]*"|“[^”]*”', "", said))
        and len(substance(said)) >= _MIN_WORDS
    )
