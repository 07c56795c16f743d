"""The findings of a code review, in prose or as the JSON that Codex's reviewer writes."""

import re
from itertools import islice
from typing import NamedTuple

from palacelog.text.headlines import readable
from palacelog.text.replies import (
    READ_OF_A_REPLY,
    lines_of,
    sentences_of,
    substance,
)

_SEVERITY = re.compile(
    r"(?i)\[?(?:critical|blocker|blocking|high|major|medium|moderate|low|minor|nit|P[0-3])"
    r"(?:[/-](?:high|medium|low))?(?: severity| priority)?(?:\]:?|:| [—–-]) +"
)
_NO_FINDINGS = re.compile(
    r"(?i)(?:I (?:found|see) )?no (?:[\w-]+ ){0,2}(?:findings|issues|bugs|problems|regressions)\b|"
    r"I (?:did not|didn['’]t|don['’]t|do not) (?:find|see|identify) any\b"
)
_JSON_STRING = r'"{}"\s*:\s*"((?:[^"\\]|\\.)*)"'


class Review(NamedTuple):
    findings: list[str]
    """The first sentence of each, without its severity. Empty if it found nothing."""
    verdict: str = ""
    """What it says of the work as a whole, if it has a place for that."""


def review(reply: str) -> Review | None:
    """The findings of a reply that ranks them by severity, or that opens by having found none."""
    reply = reply[:READ_OF_A_REPLY].strip()
    if re.match(r'(?:```json\s*)?\{\s*"findings"', reply):
        titles = _json_values("title", reply)
        verdicts = (
            s for text in _json_values("overall_explanation", reply) for s in sentences_of(text)
        )
        return Review(
            [_SEVERITY.sub("", readable(title), count=1) for title in titles],
            next((s for s in verdicts if len(substance(s)) > 3 and not _NO_FINDINGS.match(s)), ""),
        )
    findings: list[str] = []
    lines = lines_of(reply)
    for line in lines:
        if not line.indent and _SEVERITY.match(line.text.replace("*", "")):
            said = (_SEVERITY.sub("", sentence, count=1) for sentence in sentences_of(line.text))
            findings += islice((sentence for sentence in said if len(substance(sentence)) > 1), 1)
    opening = next((line.text for line in lines if len(line.text.split()) > 1), "")
    if _NO_FINDINGS.match(readable(opening)) and not findings:
        return Review([])
    return Review(findings) if findings else None


def _json_values(key: str, text: str) -> list[str]:
    """By a pattern, since the text may be only the start of a document."""
    values = re.findall(_JSON_STRING.format(key), text)
    return [re.sub(r'\\(["\\/])', r"\1", value.replace("\\n", " ")) for value in values]
