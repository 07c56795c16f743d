"""The ways in which a text marks its turns, and how each is told from a document."""

import re
from collections import Counter
from itertools import groupby

from palacelog.sources._chats.formats.transcript_lines import Label, Line, Turn
from palacelog.sources._chats.roles import ROLES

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
