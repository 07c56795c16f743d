"""Which stretches of a message in the user's role were typed, and which were pasted or approved.

The rules read only the text, so a replay gives old messages the same treatment. They go by the
shape of a line or a paragraph, and in doubt they take words for typed.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from palacelog.text.host_text import Span, own_spans

# Judgements. A person may type a short structured brief, but seldom a long one that also has
# several of the marks of a model's prose. What they add before or after a paste is brief.
_MIN_DOCUMENT = 500
_MIN_MARKS = 3
_MAX_REMARK = 300
_MAX_FORMAL_WORDS = 20
_MIN_ANNOUNCED = 80
_EXAMINED = 400  # Characters of a line, which bounds the time that a pattern can take.

_PLAN = re.compile(
    r"(?i)\s*(?:please )?(?:implement|execute) (?:the following|this) plan:[ \t]*\n"
    r"|\s*<proposed_plan>"
)
_PLAN_FEEDBACK = re.compile(r"(?m)^User feedback on this plan: *")
_EXPANSION = re.compile(
    r"(?m)^(?:Base directory for this skill:|<command-(?:message|name)>|<skill>"
    r"|This session is being continued from a previous conversation)"
)
_ARGUMENTS = re.compile(r"(?m)^ARGUMENTS: *(.+)|<command-args>([^<]+)</command-args>")
_PARAGRAPH = re.compile(
    r"(?m)^[ \t]*(?P<fence>```|~~~)[^`\n]*\n(?s:.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t\r]*$|\Z)"
    r"|^[ \t]*\S.*(?:\n(?![ \t]*(?:```|~~~))[ \t]*\S.*)*"
)
_PROMPT = r"(?:[❯➜λ$] +[\w./]|PS [A-Z]:\\|[A-Z]:\\[^>]*>|[\w.-]+@[\w.-]+[: ]\S* ?[$#%] )"
_OUTPUT = re.compile(
    rf"\s*(?:{_PROMPT}"
    r"|>|[⏺⎿╭╰├└┌✓✔✗✘×]|.*[│┃\ue000-\uf8ff]"  # A quotation, or a terminal's drawing.
    r"|[\w :]{1,40}: +\d+% \("
    r"|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d|\[?\d\d:\d\d:\d\d|\[\d\d?:\d\d(?: [AP]M)?\]"
    r"|\[(?!Image|Pasted)[\w:./@-]+\](?:[ :]|$)|\w+=\S+ \w+=\S"
    r"|(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL|FAIL(?:ED)?|PASS(?:ED)?)\b"
    r"|(?:error|warning|fatal|panic|remote|hint)(?:\[\w+\])?: |npm (?:ERR!|WARN|error)"
    r"|Traceback \(most|File \".+\", line \d|at \S+ ?\(.*\)\s*$|at \S+:\d+|goroutine \d+ \["
    r"|(?:Uncaught )?[\w.]*[a-z](?:Error|Exception): |Caused by: |exit (?:status|code) \d+\s*$"
    r"|diff --git |@@ -\d|(?:---|\+\+\+|===) \S|[\w./\\-]+\.\w+[:(]\d+(?:[:,]\d+)?\)?: "
    r"|[{\[]\s*$|[{\[]+\s*\"|\"[\w-]+\": |</?[a-zA-Z][\w-]*(?: [^>]*)?>\s*(?:<|$))"
)
_PROGRAM_SAYS = re.compile(r"[\w.-]{1,40}: ")
_INLINE = re.compile(rf"(?<=[:?]) +(?={_PROMPT}|(?:error|fatal|panic): |\w+(?:Error|Exception): )")
_FINDING = re.compile(
    r"(?i)[\s•*#-]*(?:\d+[.)] *)?[*\[(]*(?:critical|high|medium|low|major|minor|nit|P[0-3])"
    r"(?:(?: severity| priority)?(?:[\])]|\**(?::| [—–-] ))| severity\W*$)"
)
_REFERENCE = r"\w\.[a-z]{1,4}(?::|#L)\d+"
_MARKS = [
    re.compile(mark, re.MULTILINE)
    for mark in (r"^ *#{1,4} \S", r"\*\*\w[^*\n]*\*\*", _REFERENCE, "[—→]", r"^ *\|.*\|$", "`\\w")
]
_ANNOUNCES = re.compile(
    r"(?i)\b(?:feedback|reviews?|findings?|comments?|said|says|wrote|replied|reported|response|"
    r"errors?|logs?|output|trace|e-?mail)(?: (?:from|by|of|on|in|I) [^:.\n]{1,40})?:\s*\Z"
)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_WORD = re.compile(r"\W{0,2}[^\W\d_]+(?:\W{1,3}[^\W\d_]+)?\W{0,3}")
_CODE_SPAN = re.compile(r"`[^`]*`|https?://\S+")


class Stretch(NamedTuple):
    start: int
    end: int
    origin: str | None
    """`pasted` or `approved`. None for typed words."""


def stretches(host: str, text: str, origin: str | None = None) -> list[Stretch]:
    """The parts of a message, without what its host put there. A recorded `origin` wins."""
    if origin in ("pasted", "approved", "answer"):
        return [Stretch(0, len(text), None if origin == "answer" else origin)]
    return [
        Stretch(start + part.start, start + part.end, part.origin)
        for start, end in own_spans(host, text)
        for part in _divided(text[start:end])
    ]


def _divided(text: str) -> Iterator[Stretch]:
    """Neighbouring pastes are one stretch, and all that lies between the others is typed."""
    origin = "approved" if _PLAN.match(text) else "pasted"
    if origin == "approved":
        feedback = _PLAN_FEEDBACK.search(text)
        spans = [(0, feedback.end() if feedback else len(text))]
    else:
        spans = sorted(_expansion(text) or _pastes(text))
    merged: list[Span] = []
    for start, end in spans:
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    position = 0
    for start, end in merged:
        if text[position:start].strip():
            yield Stretch(position, start, None)
        yield Stretch(start, end, origin)
        position = end
    if text[position:].strip():
        yield Stretch(position, len(text), None)


def _expansion(text: str) -> list[Span]:
    """A skill or a slash command as the host spelled it out, around the typed arguments."""
    if not (found := _EXPANSION.search(text)):
        return []
    if not (typed := _ARGUMENTS.search(text, found.start())):
        return [(found.start(), len(text))]
    start, end = typed.span(typed.lastindex or 0)
    return [(found.start(), start), *([(end, len(text))] if text[end:].strip() else [])]


def _pastes(text: str) -> Iterator[Span]:
    paragraphs = list(_PARAGRAPH.finditer(text))
    if document := _document(text, paragraphs):
        yield document
    follows_paste = False
    for paragraph in paragraphs:
        if paragraph["fence"]:
            yield paragraph.span()
            follows_paste = False
        elif span := _output(paragraph, follows_paste=follows_paste):
            yield span
            follows_paste = span[1] == paragraph.end()
        else:
            follows_paste = False


def _document(text: str, paragraphs: Sequence[re.Match[str]]) -> Span | None:
    """Prose that somebody else wrote, such as a review.

    Its sentences look like anybody's, so it is known as a whole: by the words that announce it, by
    findings with a severity, or by its length together with the marks of a model's writing. It is
    all that lies between the remarks with which the message begins and ends.
    """
    body = list(paragraphs)
    is_announced = False
    while body and not is_announced and _is_remark(body[0][0], leads=True):
        is_announced = bool(_ANNOUNCES.search(body.pop(0)[0]))
    if body and is_announced and body[0]["fence"]:  # The fence says where the paste ends.
        return None
    while len(body) > 1 and _is_remark(body[-1][0], leads=False):
        body.pop()
    if not body:
        return None
    start, end = body[0].start(), body[-1].end()
    lead, _, rest = body[0][0].partition("\n")
    if rest and not is_announced and _is_remark(lead, leads=True):
        start, is_announced = start + len(lead) + 1, bool(_ANNOUNCES.search(lead))
    prose = "\n".join(part[0] for part in body if not part["fence"])
    marks = sum(bool(mark.search(prose)) for mark in _MARKS)
    has_findings = any(_FINDING.match(line[:_EXAMINED]) for line in prose.split("\n"))
    is_review = has_findings and (marks or len(prose) >= _MAX_REMARK)
    if is_review or (len(prose) >= _MIN_DOCUMENT and marks >= _MIN_MARKS):
        return start, end
    if is_announced and end - start >= _MIN_ANNOUNCED and not _LIST_ITEM.match(text, start):
        return start, end if marks > 1 else body[0].end()
    return None


def _is_remark(paragraph: str, *, leads: bool) -> bool:
    """Whether a paragraph reads like what a person adds before or after a paste."""
    words = paragraph.strip()
    if len(words) > _MAX_REMARK or "\n" in words or not words[0].isalpha() or _OUTPUT.match(words):
        return False
    if words[0].islower() or words[-1] == "?" or (leads and words[-1] == ":"):
        return True
    is_brief = len(words.split()) <= _MAX_FORMAL_WORDS and not _FINDING.match(words)
    return is_brief and not any(mark.search(words) for mark in _MARKS)


def _output(paragraph: re.Match[str], *, follows_paste: bool) -> Span | None:
    """What a program printed, or a quotation: from its first sure line to the last like it."""
    start = end = None
    position = paragraph.start()
    lines = paragraph[0].split("\n")
    odd = [not _is_prose(line[:_EXAMINED]) for line in lines]
    is_listing = follows_paste or (sum(odd) >= 3 and sum(odd) >= 0.7 * len(lines))
    for line, is_odd in zip(lines, odd, strict=True):
        goes_on = start is not None and (is_odd or _PROGRAM_SAYS.match(line))
        if goes_on or (is_odd and is_listing) or _OUTPUT.match(line[:_EXAMINED]):
            start, end = position if start is None else start, position + len(line)
        elif start is None and (inline := _INLINE.search(line[:_EXAMINED])):
            start, end = position + inline.end(), position + len(line)
        position += len(line) + 1
    return None if start is None or end is None else (start, end)


def _is_prose(line: str) -> bool:
    """Whether a line is made of words, as a sentence or an item of a typed list is."""
    if item := _LIST_ITEM.match(line):
        return not line[item.end() :].rstrip().endswith((";", "{"))
    if line.startswith(("  ", "\t")) or "   " in line.strip() or line.rstrip().endswith("\\"):
        return False
    words = _CODE_SPAN.sub("code", line).split()
    is_unspaced = line[:1].isalpha() and not line.isascii()  # As Chinese is written.
    return is_unspaced or sum(bool(_WORD.fullmatch(word)) for word in words) >= 0.6 * len(words)
