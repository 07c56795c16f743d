"""What is worth keeping of what a reply found: a cause, a verdict, a fact that stands alone."""

import re

from palacelog.text.headlines import readable, shortened
from palacelog.text.replies import READ_OF_A_REPLY, substance
from palacelog.text.sentences import sentences

_MIN_WORDS = 4  # Of substance. A judgement: fewer only announce the explanation.
_MAX_VERDICT = 240
_NOUN = r"(?:root causes?|cause|culprit|problem|bug|issue)"
_LABEL = re.compile(
    rf"(?im)^(?:#+ |[-*] )?\**(?:the )?{_NOUN}(?:\**:\**\s*|\**[ \t]*\n\s*)(?=[\w`])"
)
_STATED = re.compile(
    rf"(?i)(?:the (?:real |actual |underlying )?|(?=root)){_NOUN} (?:is|was) |"
    r".{8,}\b(?:was|were|is) caused by |.{8,}\b(?:failed|crashed|broke|hung) because "
)
# A remark on the conversation or on the moment, or half of an answer.
_IS_A_REMARK = re.compile(
    r"(?i)\b(?:I|I['’](?:ve|m|d|ll)|you|you['’](?:re|ve|d|ll)|your|me|my|here|above|below|"
    r"right now|this run)\b|^(?:maybe|potentially|probably|possibly|yes|no,|not|only|just|it|its|"
    r"this|that|these|those|they|both|all|nothing|so|but|and|then|previously|quick|walk|let|"
    r"option|step|same|done|still|now|looking|\d+\.?|a few|the (?:diagnosis|setup|code is))\b|"
    r"\b(?:untracked|uncommitted|stash\w*|work(?:ing )?tree|latest commit|reviewer|sandbox)\b|"
    r"^(?:for|if|when|with)\b[^,]*$"
)
_IS_AN_ASIDE = re.compile(r' \(on "[^"]*"\)$')  # A title that needed its request to be understood.
_EXPLANATION = re.compile(r'"overall_explanation"\s*:\s*("(?:[^"\\]|\\.)*")')


def stands_alone(finding: str) -> bool:
    """Whether a sentence tells something to a reader who has not seen the conversation."""
    unquoted = re.sub(r'"[^"]*"|“[^”]*”', "", finding)
    if finding.startswith(("Review of ", "Review finding")):
        return True
    if _IS_AN_ASIDE.search(finding):
        return False
    return len(substance(finding)) >= _MIN_WORDS and not _IS_A_REMARK.search(unquoted)


def verdict_in(reply: str) -> str | None:
    """What a review that answers in JSON says of the change as a whole."""
    found = _EXPLANATION.search(reply)
    text = found[1][1:-1].replace('\\"', '"').replace("\\n", " ") if found else ""
    said = (readable(text[start:end]) for start, end in sentences(text))
    telling = (words for words in said if stands_alone(words) and not words.startswith("No "))
    # It is never shortened, since its last clause is often the "but".
    return next((words.rstrip(".") for words in telling if len(words) <= _MAX_VERDICT), None)


def cause_in(reply: str) -> str | None:
    """The sentence under a label such as "Root cause", or one that begins "The bug was"."""
    reply = reply[:READ_OF_A_REPLY]
    labelled = (reply[label.end() :].partition("\n")[0] for label in _LABEL.finditer(reply))
    under = (
        f"Cause: {line[start:end]}" for line in labelled for start, end in [*sentences(line)][:1]
    )
    said = (reply[start:end] for start, end in sentences(reply))
    for sentence in (*under, *(words for words in said if _STATED.match(readable(words)))):
        short = shortened(readable(sentence))
        if short and len(substance(short)) > _MIN_WORDS and not sentence.endswith((":", "?")):
            return short
    return None
