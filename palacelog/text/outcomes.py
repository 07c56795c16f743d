"""What a reply says was done or found, and what a plan is called.

Most of a reply's sentences say neither. They agree, announce the next step, report that tests
pass, or introduce a list. The words that mark those are English, and none of them is needed to
accept a sentence, so a reply in another language gives its first sentence of some substance.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from palacelog.text.headlines import MAX_LENGTH, headline, readable, shortened
from palacelog.text.replies import (
    EMPTY_WORDS,
    READ_OF_A_REPLY,
    UNSPACED,
    VERDICT,
    Line,
    lines_of,
    sentences_of,
    substance,
)

_MAX_CANDIDATES = 10
_LONG_WORD = 16
_AMPLE_REPORT = 42  # Characters.
_SHORT = 55  # Characters.
_MAX_ITEMS = 4
_WITH_ITEMS = 150  # Characters that a lead-in is filled to.

# Tuned by reading random titles from two coding histories, of Claude Code and of Codex.
_ENOUGH_WORDS = 5  # Of substance. Each earns a point, up to this many.
_PER_PLACE = 1.2
_REPORTS_A_CHANGE = 3.0
_NAMES_A_CAUSE = 1.5
_SUMS_UP = 2.0
_PER_WORD_ASKED = 0.6
_POINTS_BACK = 2.5
_IS_CUT = 4.0
_IS_ADVICE = 4.0
_IS_VAGUE = 2.0
_GIVES_A_VERDICT = 1.5
_IS_A_DETAIL = 0.8
_IS_A_FRAGMENT = 2.0
_MIN_SCORE = 1.5

_LABEL = re.compile(
    r"(?i)(?:the )?(?:(?:quick|short|honest|net|final|repo) )?"
    r"(?:summary|tl;?dr|answer(?: is)?|concretely|version|"
    r"result|outcome|status|overview|conclusion|verdict|bottom line|what (?:changed|I did)|"
    r"changes?(?: made)?|fix|solution|findings?|(?:fix |step |part |change )?\d{1,2})"
    r"(?: (?:of|in) [^:]{1,30})?"
    r"(?::| [—–-]) +"
)
_NUMBER = re.compile(r"\d{1,2}[.)] ")
_LOOKING = re.compile(r"(?i)(?:looking|digging) (?:deeper|closer|at the code)[,:] ")
_REMARK = re.compile(r"(?i)(?:related|you|that|this|it|actually|good|fair|not)\b")
_PAST = (
    r"(?!(?:need|us|bas|compar|expect|check|verifi|confirm|look|review|test|pass|fail|"
    r"untrack|unchang|relat|detail|recommend|suggest|propos|spe|se|fe|proce|emb)ed\b)"
    r"[a-z-]{2,}ed|wrote|rewrote|(?:re)?built|made|set|split|put|took|cut|gave|undid|reset"
)
_REPORTS = re.compile(
    rf"(?i)(?:(?:I|we)(?:['’]ve| have)? )?(?:\w+ly |now |also |just )?({_PAST}):? "
    r"(?!can |is |are |was )"
)
_HAS_CHANGED = re.compile(
    r"(?i)\b(?:now|no longer)\b(?<!right now)(?<!for now)(?<!^now)|^the fix\b|\bfixed:|"
    r"\b(?:ha(?:s|ve) been|is|are) (?:add|remov|updat|fix|renam|replac|implement|mov)ed\b"
)
_CAUSE = re.compile(
    r"(?i)(?:the )?(?:\w+ )?(?:cause|problem|bug|issue|reason|culprit)(?: \d)?(?::| —| is\b| was\b)"
)
_CAUSE_HEADING = re.compile(r"(?i)(?:the )?(?:root cause|cause|problem|bug):?$")
_SUMMING_HEADING = re.compile(r"(?i)(?:tl;?dr|verdict|bottom line|conclusion|diagnosis)\W*$")
_INTENT = re.compile(
    r"(?i)\b(?:let me|I['’]ll|I will|I['’]m going to) (?:now |also |first )*+"
    r"(?!(?:re-?)?(?:read|check|look|run|verify|see|start|inspect|find|search|confirm|wait|do|"
    r"try|just|peek|take|get|test|build|examine|explore|review)\b)"
    r"(.+?)(?:,? (?:and )?then .*)?$"
)
_ANNOUNCES = re.compile(
    r"(?i)\b(?:let me|let['’]s|I(?:['’]ll| will| must| should| need to| am going to| want to)|"
    r"I['’]m (?:now |also |just )?(?!seeing)\w+ing)\b|^(?:now|next|first),? (?!that|it|the\b)|"
    r"^(?:\w+ly )?(?:check|runn|read|writ|look|start|wait|try|verify|updat|add|fix)ing\b"
    r".*(?:now|:|…)\W*$|^(?:still )?waiting (?:for|on)\b|\bagents? (?:is|are) (?:\w+ )?running\b"
)
_OFFERS = re.compile(
    r"(?i)\b(?:if you(?:['’]d)? (?:want|like|prefer)|want me to|would you like|happy to|"
    r"say the word|feel free|your call|I can (?:also|do|make|add)|before I (?:start|dig|go))\b"
)
_ASKS_FIRST = re.compile(
    r"(?i)\b(?:question|clarif\w+|confirm|decisions?|call)\b.*\bbefore I\b|"
    r"^before I\b.*\b(?:question|clarif|confirm|decision)"
)
_CHECKS = re.compile(
    r"(?i)(?:\b(?:tests?|suites?|lint\w*|builds?|checks?|typecheck\w*|vet|CI|everything|all)\b"
    r".{0,60}\b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succeed\w*|compiles?)\b"
    r"|^(?:I (?:also )?)?(?:verifi(?:ed|cation)|validat(?:ed|ion)|tested|(?:re-?)?ran)\b"
    r"|\b(?:pre-?existing|unrelated)\b|\b(?:did not|didn['’]t|haven['’]t|not) (?:re-?)?run\b"
    r"|\b(?:work(?:ing)? ?tree) is\b|^(?:I )?left\b)"
)
_BACKWARDS = re.compile(
    r"(?i)(?:it|its|that|this|these|those|they|both|also|and|but|so|then|which|there|same|each|"
    r"otherwise|however|either|neither|instead|plus|here|the (?:other|rest|same|second|only)|"
    r"I also)\b(?! (?:is|are|was|were) no)"
)
_VAGUE = re.compile(r"(?i)\b(?:a lot of|lots of|probably|earlier|kind of|sort of)\b")
_VERDICT_ON = re.compile(
    r"(?i)\b(?:is|are) (?:\w+ )?(?:feasible|possible|missing|safe|wrong|broken|caused by)\b"
    r"|\b(?:does|do|did)(?: not|n['’]t)\b|, not \w|\bbecause\b"
)
_ADVISES = re.compile(
    r"(?i)(?:if you|when you|run|try|use|paste|see|open|note|sources?|"
    r"you (?:can|could|should|may|might|first|were)|to \w+ [^,]+, (?:run|use)|"
    r"(?:walk|pull)(?:ing)?|I dug|option \w|(?:before|after)(?=:)|"
    r"I['’]ve got|I (?:don['’]t have|can|could|see|"
    r"do see|read|took a look|looked|checked|have (?:all|a|enough)))\b"
)
_PRESENTS = re.compile(
    r"(?i)(?:here(?:['’]s| is| are)|below (?:is|are)|(?:quick )?summary)\b|.*\bas follows"
)
_TELLS_STEPS = re.compile(r"(?i)\b(?:flow|sequence|steps|chain|timeline|what happen\w+)\b")
_NEEDS_MORE = re.compile(r"\b(?:is|are|was|were|this|these|like|shows?|says?|prints?|\w+ed)$")
_DESCRIBES = re.compile(
    r"(?i)here(?:['’]s| is| are) (?:what I found (?:about|on|in) )?(?!what I|my)(.+)"
)
_COUNTS = re.compile(
    r"(?i)\b(?:two|three|four|five|six|seven|few|several|\d+) (?:[\w-]+ ){0,2}\w+s\b"
)
_DEED = re.compile(r"(?i)(?:what (?:I|was) )?(added|fixed|updated|removed|implemented|created)\b")
_BOLD_START = re.compile(r"\*\*([^*]{8,80}?)[.:]?\*\*")
_OPTION = re.compile(
    r"(?i)(?:option|path|approach) [A-D1-4](?::| [—–-]|[.)]) (.+?)(?:[.:] |[.:]?$)"
)
_TRAILING = re.compile(r"(?i),? (?:so (?:it|that it|they)(?: now)?|it now|that|which|to|by|with)$")
_PLAN_LABEL = re.compile(
    r"(?i)^(?:[\w-]+ )?plan(?:\s*[:—–]|\s-|\s(?:for|to)\b)\s*"
    r"|(?:\s*[:—–-])?\s(?:implementation )?plan$"
)
_PLAN_SECTION = re.compile(r"(?i)(?:context|summary|overview|background|goals?|problem|plan)\W*$")


class Outcome(NamedTuple):
    text: str
    """Short enough to be a title."""
    is_report: bool
    """Whether it tells of a change that was made, and not of something that was found."""
    is_cause: bool
    """Whether it names a problem or its cause."""
    score: float
    """Higher for one that is likelier to stand alone as what its reply says."""
    is_specific: bool
    """Whether it has enough words of substance, and does not begin by pointing back."""
    shared: int
    """How many words of substance it shares with the request."""
    place: int
    """Among the reply's sentences of substance, from 0."""
    is_detail: bool
    """Whether it is one item of a list, or no whole sentence."""


def outcome(reply: str, *, acted: bool, request: str = "") -> Outcome | None:
    """The sentence that best says what was done, if the agent `acted`, and else what was found."""
    found = outcomes(reply, acted=acted, request=request)
    best = max(found, key=_score_of, default=None)
    if not best or (len(best.text) >= _SHORT and _weight(substance(best.text)) > _ENOUGH_WORDS):
        return best
    # A short statement is often a verdict, and the sentence after it says what on.
    for after in found[found.index(best) + 1 :][:1]:
        text = f"{best.text}. {after.text}"
        is_next = after.place == best.place + 1 and after.text[1:20] not in best.text
        is_next = is_next and (acted or not after.is_detail) and after.text[0] != "("
        if is_next and len(text) <= MAX_LENGTH and not text.endswith("..."):
            return best._replace(text=text, is_specific=True, shared=best.shared + after.shared)
    return best


def outcomes(reply: str, *, acted: bool, request: str = "") -> list[Outcome]:
    """The first sentences that say what was done or found, in the reply's order.

    A sentence scores by its words of substance, by those that it shares with the request, since
    they name the subject, and by reporting a change. It loses by coming late, by pointing back at
    something that a title's reader has not seen, and by having no place to end.
    """
    asked = _stems(substance(request[:400]))
    found = []
    candidates = islice(_candidates(lines_of(reply), acted=acted), _MAX_CANDIDATES)
    for place, (sentence, doubt) in enumerate(candidates):
        short = shortened(sentence)
        words = substance(short or sentence)
        is_report = bool(_REPORTS.match(sentence) or _HAS_CHANGED.search(short or sentence))
        is_cause = bool(_CAUSE.match(sentence))
        score = (
            min(_weight(words), _ENOUGH_WORDS)
            + _PER_WORD_ASKED * min(len(asked & _stems(words)), 3)
            + (_REPORTS_A_CHANGE if is_report and acted else 0)
            + (_NAMES_A_CAUSE if is_cause else 0)
            - _PER_PLACE * place
            - (_POINTS_BACK if _BACKWARDS.match(sentence) else 0)
            - (_IS_VAGUE if _VAGUE.search(short or sentence) else 0)
            + (_GIVES_A_VERDICT if _VERDICT_ON.search(short or sentence) else 0)
            - (_IS_ADVICE if _ADVISES.match(sentence) else 0)
            - doubt
            - (0 if short else _IS_CUT)
        )
        if score >= _MIN_SCORE:
            text = capitalised(headline(_without_subject(short or sentence)))
            is_ample = _weight(words) >= _ENOUGH_WORDS or (is_report and len(text) >= _AMPLE_REPORT)
            is_vague = bool(_BACKWARDS.match(text)) or not is_ample
            found.append(
                Outcome(
                    text,
                    is_report,
                    is_cause,
                    score,
                    not is_vague,
                    len(asked & _stems(words)),
                    place,
                    doubt > 0,
                )
            )
    return found


def plan_heading(plan: str) -> str:
    """What a plan is called, without the word "plan". Else its first sentence of substance."""
    lines = lines_of(plan)
    for line in lines[:3]:
        name = _PLAN_LABEL.sub("", readable(line.text))
        if line.kind == "heading" and substance(name) and not _PLAN_SECTION.match(name):
            return headline(name, MAX_LENGTH - 30)
    said = (
        sentence for line in lines if line.kind != "heading" for sentence in sentences_of(line.text)
    )
    first = next((s for s in said if len(substance(s)) > 2 and not s.endswith(":")), "")
    return first and headline(first, MAX_LENGTH - 30)


def proposed_plan(reply: str) -> str:
    """The heading of the plan that a reply puts forward, if it does."""
    reply = reply[:READ_OF_A_REPLY]
    if "<proposed_plan>" in reply:
        return plan_heading(reply.partition("<proposed_plan>")[2])
    found = re.search(r"(?im)^#{1,2} (?:\w+ )?plan ?[:—–].+", reply)
    return plan_heading(found[0]) if found else ""


def is_unfinished(reply: str) -> bool:
    """Whether a last message only leads up to a next step, as in a turn that was interrupted."""
    reply = reply.strip()
    if not reply or len(reply) > 600:
        return not reply
    return any(
        sentence.endswith(":") or (_ANNOUNCES.search(sentence) and not _OFFERS.search(sentence))
        for sentence in sentences_of(reply.rpartition("\n")[2])
        if "let me know" not in sentence.lower()
    )


def question(reply: str) -> str | None:
    """What a reply asks, if it opens by asking before it goes on. Empty if that is unclear."""
    opening = next((line.text for line in lines_of(reply) if line.kind != "heading"), "")
    said = list(islice(sentences_of(opening), 2))
    asked = [sentence for sentence in said if sentence.endswith(("?", "？"))]
    if not any(map(_ASKS_FIRST.search, said)) and not (asked and asked[0] == said[0]):
        return None
    whole = (_stripped(sentence).rpartition(" — ")[2] for sentence in asked)
    return next((s for s in whole if len(substance(s)) > 2 and len(s) <= MAX_LENGTH - 10), "")


def options(reply: str) -> list[str]:
    """The names of the options that a reply opens by setting side by side."""
    found = [_OPTION.match(readable(line.text)) for line in lines_of(reply)]
    names = [option[1] for option in found if option]
    return names if len(names) > 1 and any(found[:2]) else []


def intention(message: str) -> str:
    """The change that a message announces, such as "add a retry" for "Next I'll add a retry"."""
    said = (sentence for line in lines_of(message) for sentence in sentences_of(line.text))
    meant = (found[1].rstrip(".:") for sentence in said if (found := _INTENT.search(sentence)))
    return next((words for words in meant if len(substance(words)) > 2), "")


def capitalised(text: str) -> str:
    """With a capital, unless the first word may be a program's name."""
    first = text.partition(" ")[0].rstrip(",:")
    is_plain = first in EMPTY_WORDS or first.endswith(("ed", "ly", "ing")) or _REPORTS.match(text)
    return text[0].upper() + text[1:] if is_plain and first.isalpha() and first.islower() else text


def _weight(words: Sequence[str]) -> int:
    """A long identifier says as much as several words."""
    return sum(1 + len(word) // _LONG_WORD for word in words)


def _score_of(found: Outcome) -> float:
    return found.score


def _stems(words: Sequence[str]) -> set[str]:
    return {part[:5] for word in words for part in re.split(r"[./_-]", word) if len(part) > 2}


def _candidates(lines: Sequence[Line], *, acted: bool) -> Iterator[tuple[str, float]]:
    """Each sentence that could say something, and the points that its place and form cost it."""
    for at, line in enumerate(lines):
        heading = readable(lines[at - 1].text) if at and lines[at - 1].kind == "heading" else ""
        for said in sentences_of(line.text):
            sentence = _stripped(said)
            doubt = _IS_A_DETAIL if line.kind == "item" else 0
            if line.kind == "paragraph" and said[-1] not in ".!:。！：" and lines[at + 1 :]:
                doubt += 0 if _REPORTS.match(sentence) else _IS_A_FRAGMENT
            if line.kind == "heading":
                if ":" not in sentence and not _REPORTS.match(sentence):
                    continue
            elif not acted and (shown := _DESCRIBES.match(sentence)):
                subject = shown[1].rstrip(".:")
                sentence = f"Described {subject}" if len(substance(subject)) > 2 else ""
            elif _runs_into_code(said, lines[at + 1 : at + 2]):
                sentence = _alone(sentence)
            elif sentence.endswith((":", "：")) and not _ANNOUNCES.search(sentence):
                sentence = _with_items(sentence, line, lines[at + 1 :])
            if sentence := _without_chatter(sentence):
                if _CAUSE_HEADING.match(heading) and not _CAUSE.match(sentence):
                    sentence = f"{heading.rstrip(':')}: {sentence}"
                yield sentence, doubt - (_SUMS_UP if _SUMMING_HEADING.match(heading) else 0)
                heading = ""


def _runs_into_code(sentence: str, below: Sequence[Line]) -> bool:
    return sentence[-1].isalpha() and bool(below) and not below[0].text


def _stripped(sentence: str) -> str:
    """Less the verdict and the label with which it begins."""
    for opening in (_NUMBER, VERDICT, _LABEL, VERDICT, _LOOKING):
        if found := opening.match(sentence):
            sentence = sentence[found.end() :]
    first, dash, rest = sentence.partition(" — ")
    is_remark = dash and _REMARK.match(first) and len(substance(first)) < 3
    return rest if is_remark and not _BACKWARDS.match(rest) else sentence


def _without_chatter(sentence: str) -> str:
    """What is left of a sentence without its plans, offers and checks. Empty if that is little."""
    if sentence.endswith(("?", "？", '?"', "?)")) or _OFFERS.search(sentence):
        return ""
    clauses = re.split(r"( [—–] |; |, (?:so|and|but) )", sentence)
    kept = ""
    for joint, clause in zip(["", *clauses[1::2]], clauses[::2], strict=True):
        is_check = _CHECKS.search(clause) and not _REPORTS.match(clause)
        if is_check or _ANNOUNCES.search(clause) or _PRESENTS.match(clause):
            if kept or joint.startswith(",") or not is_check:
                break
        else:
            kept += joint + clause if kept else clause
    if kept.count("(") > kept.count(")"):
        kept = kept.rpartition("(")[0].rstrip()
    needed = 2 if _REPORTS.match(kept) else 3
    is_sentence = len(kept.split()) >= needed or UNSPACED.search(kept)
    return kept if is_sentence and _weight(substance(kept)) >= needed else ""


def _with_items(lead: str, line: Line, below: Sequence[Line]) -> str:
    """A sentence that ends in a colon, with as many of the items below it as fit."""
    lead = lead.rstrip(":： ")
    items: list[str] = []
    labels: list[str] = []
    for item in below:
        if item.kind != "item" or (line.kind == "item" and item.indent <= line.indent):
            break
        if item.indent == below[0].indent:
            items.append(next(sentences_of(item.text), ""))
            labels.append(readable(bold[1]) if (bold := _BOLD_START.match(item.text)) else "")
    # The labels of several items say more than the whole of one.
    if len(labels) > 1 and all(len(label.split()) > 1 for label in labels):
        items = labels
    if _CHECKS.search(lead) and not _REPORTS.match(lead):
        return ""
    is_empty = (
        _PRESENTS.match(lead) or _ADVISES.match(lead) or not substance(_LABEL.sub("", f"{lead}: "))
    )
    if not items:
        return _alone(lead) if below and len(lead.split()) > 5 and not is_empty else ""
    if _TELLS_STEPS.search(lead) and not _REPORTS.match(lead):  # The first one says little.
        return ""
    if is_empty:
        if not (deed := _DEED.match(lead)) or _REPORTS.match(items[0]):
            return ""
        lead = deed[1]
    if len(substance(lead)) >= _ENOUGH_WORDS + 2 and _alone(lead) and not _COUNTS.search(lead):
        return _alone(lead)
    text = ""
    for entry in items[:_MAX_ITEMS]:
        room = _WITH_ITEMS - len(lead) - len(text) - 2
        short = shortened(entry, room) if not text else shortened(entry)
        if not short or len(short) > room:
            break
        text += f"; {short}" if text else f": {short}"
    return lead + text if text else _alone(lead)


def _alone(lead: str) -> str:
    """A lead-in without the words that need what it leads to."""
    return lead.rpartition(", ")[0] if _NEEDS_MORE.search(lead) else _TRAILING.sub("", lead)


def _without_subject(sentence: str) -> str:
    """ "Added a test" for "I've also added a test"."""
    found = _REPORTS.match(sentence)
    return sentence[found.start(1) :] if found and found[0][0] in "IWw" else sentence
