"""How a text marks its turns, by labels or as Claude Code's terminal, and what is no chat."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from palacelog.sources.chats.model import ROLES, Message, Role
from palacelog.text.dates import DAY

# Every repetition is bounded, so matching a line takes constant time however long it is.
_CLOCK = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp](?:[Mm]|\.[Mm]\.))?"
    r"(?:\s?(?:Z|UTC|[+-]\d\d:?\d\d))?"
)
_WEEKDAY = r"(?i:(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?)"
# A month in another language is matched too, so that the message can name the date as the cause.
_DATE = rf"(?:{_WEEKDAY},? )?(?:{DAY}|\d{{1,2}}\.? \w{{3,12}}\.? \d{{4}})"
_STAMP = rf"(?:{_DATE}(?:(?:T|,? (?:at )?){_CLOCK})?|{_CLOCK})"
_WORD = r"[^\W_](?:[\w.'’\u0300-\u036f-]{0,28}[^\W_]|[\w.'’\u0300-\u036f-]{0,28}[.\u0300-\u036f])?"
_EMPHASIS = r"[*_]{0,3}"
_LABEL = re.compile(
    rf"(?:(?P<heading>#{{1,6}}) {{1,3}})?(?P<emphasis>{_EMPHASIS})"
    rf"(?:[\[(]?(?P<before>{_STAMP})[\])]?(?: -)?[ \t]{{1,3}}(?P<late>{_EMPHASIS}))?"
    r"(?:[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f\u200d]{1,5} ?)?"
    rf"(?P<name>{_WORD}(?: {_WORD}){{0,2}}?)(?P<said> said)?{_EMPHASIS}"
    rf"(?: [\[(](?:(?P<after>{_STAMP})|[^()\[\]]{{1,40}})[\])]{_EMPHASIS})?"
    r"(?:(?P<colon> ?:(?:[*_]{1,3}(?=\s|$)|\*\*|(?=\s|$))|：)[ \t]{0,8}|[ \t]{0,8}$)"
)
_FENCE = re.compile(r"(?:[^:`~]{1,40}:\*{0,2} )?[ \t]{0,12}(`{3,}+|~{3,}+)([^`]*+)$")

_BANNER = re.compile(
    r" ?(?:[╭┌]─{1,6} ?Claude Code\b"
    r"|[\u2580-\u259f][ \u2580-\u259f]{0,24}Claude Code v\d"
    r"|(?:│ {1,3})?✻ Welcome to Claude Code\b"
    r"|Claude Code v\d[\w.-]{0,24}\s*$)"
)
_BANNER_TOP = re.compile(r" ?(?:╭─+╮|[ \u2580-\u259f]*[\u2580-\u259f])\s*$")
# An export can end without a line break, and joining puts the next one's banner on its last line.
GLUED_BANNER = re.compile(r"(?<=[^\s>❯:\ufeff])(?=\ufeff?(?:╭─── | ▐▛███▜▌   )Claude Code v\d)")
# Judged: room for Claude Code's welcome box, without reaching far into the session.
_BANNER_LINES = 16
_REDRAWN = re.compile(r"to show \d+ previous messages")
_FOLDER = re.compile(
    r"[│ \u2580-\u259f]{0,200}+(?:cwd: )?((?:~|[A-Za-z]:|…)?[/\\][^│]{1,300}+)(?:│|$)"
)

_PROMPT = re.compile(r"[>❯](?:[ \xa0]|$)")
_REPLY = re.compile(r"[⏺●]\ufe0f?[ \xa0]")
_STATUS = re.compile(r"[✻✽✶✳✢∴※╭│╰]|! |[─═]{8}")
_RESULT = "⎿"
_FOLDED = re.compile(r"\(ctrl\+[or] to expand\)$")
_CALL = re.compile(r"[A-Z][A-Za-z]{1,30}(?: [A-Z][a-z]{1,20})?\(|[^()]{1,120} \(MCP\)")
_BARE_COMMAND = re.compile(r"/[\w:-]+")

# Judged: room for a title and a few facts. A manual says more before its first dialogue.
_PREAMBLE_LINES = 20
_QUESTION_MARKS = ("?", "？")
_MANUAL_HEADING = re.compile(
    r"#{1,6} (?:install\w*|usage|examples?|features|getting started|quick ?start|licen[cs]e)\s*$",
    re.IGNORECASE,
)
_HEADER_FIELD = re.compile(r"[\w-]{1,30}-(?:version|type|id|path|to):", re.IGNORECASE)
_CALLOUT = re.compile(r">\s?(?:\[!|\W{0,4}(?:note|tip|warning|important|caution)\b)", re.IGNORECASE)
# Replies use these as labels of their own, so they mark a turn only in a chat that began with them.
_EVERYDAY = {"you", "me", "person", "customer", "prompt", "ai", "bot", "model", "agent", "response"}
_NOT_NAMES = frozenset(
    """
    note notes nb ps tip warning caution important example examples todo fixme step summary
    usage options default returns args arguments parameters input output result see source
    date time from to cc subject title topic attendees participants agenda status version
    name type id description author url link path file address email phone reason cause fix
    problem solution pros cons option question answer q added changed fixed removed
    trace debug info notice warn error fatal critical system model
    """.split()
)


class Label(NamedTuple):
    name: str
    form: str
    """One of "heading", "said", "bold" and "plain"."""
    stamp: str | None
    rest: str


class Line(NamedTuple):
    """A line that is neither blank nor inside a code fence."""

    number: int
    """From 0."""
    text: str
    label: Label | None
    after_blank: bool


class Turn(NamedTuple):
    role: Role
    start: int
    body: int
    """The first line that is taken as it is."""
    first: str = ""
    """The words on the lines before `body`, without their marker."""
    speaker: str | None = None
    stamp: str | None = None
    is_notice: bool = False
    """An app's own line, such as that somebody has joined."""


def lines_of(texts: list[str]) -> list[Line]:
    hidden = fenced(texts)
    return [
        Line(number, text, _label(text), number == 0 or not texts[number - 1].strip())
        for number, text in enumerate(texts)
        if text.strip() and number not in hidden
    ]


def _label(text: str) -> Label | None:
    # Text copied from a web page has no-break spaces, and WhatsApp writes direction marks.
    text = text.removeprefix("\u200e")
    found = _LABEL.match(text.replace("\xa0", " "))
    if not found:
        return None
    if found["said"] and found["colon"]:
        form = "said"
    elif found["heading"]:
        form = "heading"
    elif found["emphasis"] or found["late"]:
        form = "bold"
    elif found["colon"]:
        form = "plain"
    else:
        return None
    return Label(found["name"], form, found["before"] or found["after"], text[found.end() :])


def fenced(texts: list[str]) -> set[int]:
    """A fence that is never closed, as in a reply that was cut off, hides nothing."""
    marks = [(n, found) for n, text in enumerate(texts) if (found := _FENCE.match(text))]
    closers = {n: found[1] for n, found in marks if found[0].strip() == found[1]}
    closable = set()
    longest = {"`": 0, "~": 0}
    for number, found in reversed(marks):
        sign, length = found[1][0], len(found[1])
        if longest[sign] >= length:
            closable.add(number)
        if number in closers:
            longest[sign] = max(longest[sign], length)

    inside: set[int] = set()
    opening, start = "", 0
    for number, found in marks:
        if not opening and number in closable:
            opening, start = found[1], number
        elif opening and closers.get(number, "").startswith(opening):
            inside.update(range(start + 1, number + 1))
            opening = ""
    return inside


def banners(lines: list[str]) -> list[int]:
    """The first line of each banner that begins a session."""
    found: list[int] = []
    for number, line in enumerate(lines):
        if _BANNER.match(line):
            start = number - bool(number and _BANNER_TOP.match(lines[number - 1]))
            below = lines[number : number + _BANNER_LINES]
            # After it has cleared the screen, Claude Code draws the banner in mid-session.
            if not found or not any(map(_REDRAWN.search, below)):
                found.append(start)
    return found


def folder(lines: list[str]) -> str | None:
    """The working folder, from the lines of a banner on. A name that was cut short is no use."""
    for line in lines[:_BANNER_LINES]:
        if _PROMPT.match(line) or _REPLY.match(line):
            break
        found = _FOLDER.match(line)
        if found and not found[1].startswith(("/help", "/status")):
            path = found[1].strip()
            return None if path.endswith("…") else path
    return None


def messages(lines: list[str]) -> Iterator[Message]:
    """The prompts and replies, without tool calls, their results and status lines."""
    for block in _blocks(lines):
        prompt = _PROMPT.match(block[0])
        if not (marker := prompt or _REPLY.match(block[0])):
            continue
        block = [block[0][marker.end() :], *(line.removeprefix("  ") for line in block[1:])]
        end = next((n for n, line in enumerate(block) if line.lstrip()[:1] == _RESULT), len(block))
        said = [line for line in block[:end] if not _FOLDED.search(line)]
        text = "\n".join(said).strip()
        if prompt and not _BARE_COMMAND.fullmatch(text):
            yield Message(role="user", text=text)
        elif not prompt and not _is_call(text, has_result=end < len(block)):
            yield Message(role="assistant", text=text)


def _blocks(lines: list[str]) -> Iterator[list[str]]:
    block = [""]
    for line in map(str.rstrip, lines):
        if _PROMPT.match(line) or _REPLY.match(line) or _STATUS.match(line) or _BANNER.match(line):
            yield block
            block = []
        block.append(line)
    yield block


def _is_call(text: str, *, has_result: bool) -> bool:
    if _CALL.match(text):
        return has_result or text.endswith(")")
    return has_result and text.istitle() and text.replace(" ", "").isalpha()  # "Update Todos"


Labelled = list[tuple[Line, Label]]


def find_turns(lines: list[Line]) -> list[Turn]:
    """Return the turns of the first style that fits, or none when the text is no chat."""
    styles = [_by_role, _by_name, _by_quote]
    if lines and lines[0].text.startswith(">"):
        styles = [_by_quote, _by_role, _by_name]
    for style in styles:
        turns = style(lines)
        if turns and _begins_early(lines, turns[0]):
            return turns
    return []


def _begins_early(lines: list[Line], first: Turn) -> bool:
    """A manual that shows a dialogue has more to say before it than a title and a few facts."""
    preamble = [line.text for line in lines[: _PREAMBLE_LINES + 1] if line.number < first.start]
    return len(preamble) <= _PREAMBLE_LINES and not any(map(_MANUAL_HEADING.match, preamble))


def _labelled(lines: list[Line]) -> Labelled:
    return [(line, line.label) for line in lines if line.label]


def _turn(line: Line, label: Label, *, named: bool) -> Turn:
    role = ROLES.get(label.name.lower(), "user")
    speaker = label.name if named else None
    return Turn(role, line.number, line.number + 1, label.rest, speaker, label.stamp)


def _by_role(lines: list[Line]) -> list[Turn]:
    """Labels such as "User:", "**You:**", "## User" and "You said:"."""
    marked = [(line, label) for line, label in _labelled(lines) if label.name.lower() in ROLES]
    prompt = next((pair for pair in marked if ROLES[pair[1].name.lower()] == "user"), None)
    if prompt is None:
        return []
    # Before the first prompt, "Model: x" is a fact about the chat.
    marked = [
        (line, label)
        for line, label in marked
        if line.number >= prompt[0].number or label.name.lower() not in _EVERYDAY
    ]
    alike = [pair for pair in marked if pair[1].form == prompt[1].form]
    if len({ROLES[label.name.lower()] for _, label in alike}) > 1:
        marked = alike
    names = [label.name.lower() for _, label in marked]
    replies = [name for name in names if ROLES[name] == "assistant"]
    # Settings such as "user: root" and "model: small" have these labels too, but once each.
    if not replies or replies in (["model"], ["agent"]):
        return []
    reply = next((name for name in replies if name not in _EVERYDAY), replies[0])
    unused = _EVERYDAY - {prompt[1].name.lower(), reply}
    marked = [pair for pair, name in zip(marked, names, strict=True) if name not in unused]
    return [_turn(line, label, named=False) for line, label in marked]


def _by_name(lines: list[Line]) -> list[Turn]:
    """Lines such as "Kai: text", with or without a time."""
    if lines and _HEADER_FIELD.match(lines[0].text):  # A mail, or a package's metadata.
        return []
    marked = [
        (line, label)
        for line, label in _labelled(lines)
        if label.form != "heading"
        and label.name[0].isalpha()
        and _NOT_NAMES.isdisjoint(label.name.lower().split())
        and (label.rest or label.stamp or label.form != "plain" or _is_capitalised(label.name))
    ]
    stamped = [pair for pair in marked if pair[1].stamp]
    if len({label.name for _, label in stamped}) > 1:
        return [_turn(line, label, named=True) for line, label in stamped]
    counts = Counter(label.name for _, label in marked)
    with_model = any(ROLES.get(name.lower()) == "assistant" for name in counts)
    # "The trouble is:" is a phrase and not a name, unless it keeps coming back.
    marked = [
        (line, label)
        for line, label in marked
        if label.form == marked[0][1].form
        and (counts[label.name] > 1 or _could_speak_once(line, label, marked[0][0], with_model))
    ]
    if not _sounds_like_talk(marked, lines, with_model):
        return []
    return [_turn(line, label, named=True) for line, label in marked]


def _is_capitalised(name: str) -> bool:
    return not any(word[0].islower() for word in name.split())


def _could_speak_once(line: Line, label: Label, first: Line, with_model: bool) -> bool:
    if with_model:
        return line is first or label.name.lower() in ROLES.keys() - _EVERYDAY
    return bool(label.rest) and (_is_capitalised(label.name) or " " not in label.name)


def _sounds_like_talk(marked: Labelled, lines: list[Line], with_model: bool) -> bool:
    """Tell a chat from headers, settings and glossaries, which are also "Word: words"."""
    names = [label.name for _, label in marked]
    if len(set(names)) < 2:
        return False
    if with_model and any(name.lower() in ROLES.keys() - _EVERYDAY for name in names):
        return marked[0][0].number <= lines[min(3, len(lines) - 1)].number
    said = [label.rest for _, label in marked if label.rest]
    spoken = sum(" " in text.strip() or text.endswith(tuple(".?!。？！")) for text in said)
    returns = len(list(groupby(names))) > len(set(names))
    asks = any(mark in text for text in said for mark in _QUESTION_MARKS)
    return (returns or asks) and 2 * spoken > len(said) and 4 * len(marked) >= len(lines)


def _by_quote(lines: list[Line]) -> list[Turn]:
    """A quoted question, then its answer."""
    quotes = _quotes(lines)
    # Where blank lines part the turns, a quote that has none before it is inside an answer.
    spaced = [quote for quote in quotes[1:] if quote[0].after_blank]
    questions = quotes[:1] + (spaced or quotes[1:])
    texts = ["\n".join(line.text[1:].removeprefix(" ") for line in quote) for quote in questions]
    if not questions or questions[0][-1] is lines[-1]:
        return []
    if not any(mark in text for text in texts for mark in _QUESTION_MARKS):
        headed = any(_MANUAL_HEADING.match(line.text) for line in lines)
        if headed or len(questions) < 2 or questions[0][0] is not lines[0]:
            return []
    elif questions[0][0] is not lines[0] and not _is_titled_chat(lines, questions):
        return []
    turns = []
    for quote, text in zip(questions, texts, strict=True):
        end = quote[-1].number + 1
        turns += [Turn("user", quote[0].number, end, text), Turn("assistant", end, end)]
    return turns


def _is_titled_chat(lines: list[Line], questions: list[list[Line]]) -> bool:
    """An essay quotes after some prose, and a README puts its motto under the title."""
    before = [line.text for line in lines if line.number < questions[0][0].number]
    return len(before) <= 3 and not any(_MANUAL_HEADING.match(line.text) for line in lines)


def _quotes(lines: list[Line]) -> list[list[Line]]:
    """Return the runs of quoted lines, except callouts and those that a sentence leads into."""
    quotes: list[list[Line]] = []
    previous: Line | None = None
    run: list[Line] = []
    for line in lines:
        if not line.text.startswith(">"):
            run = []
        elif run and run[-1].number == line.number - 1:
            run.append(line)
        else:
            run = [line]
            introduced = previous and previous.number >= line.number - 2 and _leads_in(previous)
            if line.text[1:2] != ">" and not introduced and not _CALLOUT.match(line.text):
                quotes.append(run)
        previous = line
    return quotes


def _leads_in(line: Line) -> bool:
    return line.text.rstrip().endswith((":", "："))
