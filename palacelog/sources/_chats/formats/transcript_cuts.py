"""Where one transcript ends and the next begins, in a text that holds several."""

import re
from collections import Counter
from collections.abc import Iterator

from palacelog.sources._chats.formats.transcript_lines import Line
from palacelog.sources._chats.roles import ROLES

_HEADER_LINES = 12
_HEADER_WIDTH = 200
_HEAVY_RULE = 10

_RULE = re.compile(r"([-=*_#~─━═])\1{2,}|\* \* \*")
_NAMED = r"(?:new )?(?:session|conversation|chat|transcript)"
_ANNOUNCEMENT = re.compile(
    r"==> .+ <=="  # What `head` and `tail` put between files.
    rf"|([-=*#~─━═])\1{{2,}}+ ?{_NAMED}\b.*\1\1"
    rf"|(?:#{{1,3}} |\*\*|\[)?{_NAMED}(?: id)?:? #?\d[\w-]*+"
    r"(?:\]|\*\*|:|(?::| [-–—(]| of) ?\S.*)?",
    re.IGNORECASE,
)
_FACT = re.compile(
    r"(?:[-*] )?[*_]{0,2}(?:date|time|title|model|created|updated|exported|started|source|link|url"
    r"|project|participants|session|conversation|id)\b(?:[\w ]{0,12}[*_]{0,2}:| on | from )"
    r"|[*_(\[]{0,2}\d{4}-\d\d-\d\d[\d :TZ+-]{0,20}[*_)\]]{0,2}$",
    re.IGNORECASE,
)


def find_cuts(lines: list[Line]) -> list[int]:
    """Return the numbers of the lines that seem to begin another conversation.

    Replies have headings and rules of their own, so these count only right above a prompt.
    """
    headers = list(_headers(lines))
    if not headers:
        return []
    (first, _), *later = headers
    is_titled = any(_is_title(line) for line in lines if line.number < first.number)
    prompts = [(turn, header) for turn, header in later if not _is_reply(turn)]
    rules = Counter(rule for _, header in prompts for rule in _rules(header))
    among_replies = {rule for turn, header in later if _is_reply(turn) for rule in _rules(header)}

    def parts_conversations(rule: str) -> bool:
        """A rule that is above most prompts, or above a reply, only parts turns."""
        is_heavy = rule[0] in "=═" and len(rule) >= _HEAVY_RULE
        return rule not in among_replies and (is_heavy or 2 * rules[rule] <= len(prompts))

    def begins_anew(turn: Line, header: list[Line]) -> bool:
        if any(map(_announces, header)):
            return True
        is_headed = any(map(_is_title, header)) and (is_titled or len(header) > 1)
        return not _is_reply(turn) and (is_headed or any(map(parts_conversations, _rules(header))))

    return [header[0].number for turn, header in later if begins_anew(turn, header)]


def is_decoration(text: str) -> bool:
    """Whether a line above a transcript's first turn only sets it off from the one before."""
    return bool(_RULE.fullmatch(text) or _is_announcement(text))


def _is_announcement(text: str) -> bool:
    return len(text) <= _HEADER_WIDTH and bool(_ANNOUNCEMENT.fullmatch(text))


def _headers(lines: list[Line]) -> Iterator[tuple[Line, list[Line]]]:
    """Yield each line that can begin a turn, with the titles, facts and rules right above it."""
    speakers = Counter(line.label.name for line in lines if line.label and not _is_header(line))
    has_roles = any(ROLES.get(name.lower()) == "user" for name in speakers)
    header: list[Line] = []
    for previous, line in zip([None, *lines], lines, strict=False):
        if _is_header(line):
            if header or not (previous and _belongs_to(previous, line)):
                header = [*header[-_HEADER_LINES:], line]
            continue
        name = line.label.name if line.label else ""
        is_quote = line.text.startswith(">") and (line.after_blank or bool(header))
        if name.lower() in ROLES:
            yield line, header
        elif is_quote or name:
            # Among "User:" and "Assistant:", other labels and quotes are a reply's own.
            is_usual = not has_roles and (is_quote or speakers[name] > 1)
            if is_usual or any(map(_announces, header)):
                yield line, header
        header = []


def _belongs_to(previous: Line, line: Line) -> bool:
    """Whether a line that looks like a header is the end of the message above it."""
    text = line.text.strip()
    if _announces(line):
        return not line.after_blank and text[0].isalpha()
    if previous.label and previous.label.name.lower() in ROLES and not previous.label.rest:
        return True
    if _RULE.fullmatch(text):
        return not line.after_blank and len(text) == len(previous.text.strip())  # It underlines.
    return not _is_title(line)


def _is_header(line: Line) -> bool:
    text, label = line.text.strip(), line.label
    # "Model: small" is a fact about a chat.
    if label and (label.stamp or label.name.lower() in ROLES.keys() - {"model"}):
        return False
    return _is_title(line) or is_decoration(text) or bool(_FACT.match(text[:_HEADER_WIDTH]))


def _is_title(line: Line) -> bool:
    is_role = line.label and line.label.name.lower() in ROLES
    return line.text.startswith(("# ", "#\xa0")) and not is_role


def _announces(line: Line) -> bool:
    return _is_announcement(line.text.strip())


def _is_reply(line: Line) -> bool:
    return bool(line.label and ROLES.get(line.label.name.lower()) == "assistant")


def _rules(header: list[Line]) -> set[str]:
    return {text for line in header if _RULE.fullmatch(text := line.text.strip())}
