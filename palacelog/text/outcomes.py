"""What a reply says was done or found, and what a plan is called.

Most of a reply's sentences say neither. They agree, announce the next step, report that tests
pass, or introduce a list. The words that mark those are English, and none of them is needed to
accept a sentence, so a reply in another language gives its first sentence of some substance.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from palacelog.text.headlines import (
    MAX_LENGTH,
    headline,
    listed,
    opening,
    readable,
    with_its_point,
)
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

_MAX_CANDIDATES = 7
_LONG_WORD = 16
_AMPLE_REPORT = 42  # Characters.
_SHORT = 55  # Characters.
_LONG_TURN = 60  # Words. In fewer, it says nothing that a word comes only once.
_WITH_ITEMS = 150  # Characters that a lead-in is filled to.

# Tuned by reading random titles from two coding histories, of Claude Code and of Codex.
_ENOUGH_WORDS = 5  # Of substance. Each earns a point, up to this many.
_PER_PLACE = 1.2
_REPORTS_A_CHANGE = 3.0
_NAMES_A_CAUSE = 1.5
_SUMS_UP = 2.0
_PER_WORD_ASKED = 0.6
_IS_CENTRAL = 3.0  # From a sentence whose words are all its own to one whose words all recur.
_OPENS_AN_ANSWER = 1.5
_POINTS_BACK = 2.5
_IS_CUT = 2.0
_IS_ADVICE = 4.0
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
    r"(?i)(?:\b(?:let me|I['’]ll|I will|I['’]m going to|I need to) |^now (?=\w+ (?:the|an?) )|"
    r"(?P<ongoing>\bI['’]m |^(?=\w+ing )))(?:now |also |first |just )*+"
    r"(?!(?:re-?)?(?:read|check|look|run|verif|see|start|inspect|find|search|confirm|wait|do|try|"
    r"just|peek|tak|get|test|build|examin|explor|review|investigat|trac|help|understand|go|gather|"
    r"noth|everyth|someth|commit|push|format|pull|validat|compil|stash|us)(?:e|y|y?\w?ing)?\b)"
    r"(?P<what>(?(ongoing)\w+ing ).+?)(?: now| first| next)?"
    r"(?:,? (?:and )?(?:then |I['’]).*|[.:])?$"
)
_STEM = re.compile(r"([^\W_]{3,5})[^\W_]*")
_FILE_LABEL = re.compile(
    r"(?:In )?[\w./-]+\.[a-z]{1,5}(?: \([^()]*\))?(?:[:,]| [—–-]) "
    r"(?!was |is |has |now |\w+ (?:to|by) )"
)
_ANY_LABEL = re.compile(r".{1,60}?(?::| [—–-]) ")
_ONLY_A_CONDITION = re.compile(r"(?i)if [^,:;—]*$")
_NO_OBJECT = re.compile(r"\w+ (?:it|that|this|them|those|these|both)\b")
_ANNOUNCES = re.compile(
    r"(?i)\b(?:let me|let['’]s|I(?:['’]ll| will| must| should| need to| am going to| want to)|"
    r"I['’]m (?:now |also |just )?(?!seeing)[\w-]+ing)\b|^(?:now|next|first),? (?!that|it|the\b)|"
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
_VERDICT_ON = re.compile(
    r"(?i)\b(?:is|are) (?:\w+ )?(?:feasible|possible|missing|safe|wrong|broken|caused by)\b"
    r"|\b(?:does|do|did)(?: not|n['’]t)\b|, not \w|\bbecause\b"
)
_ADVISES = re.compile(
    r"(?i)(?:if you|when you|run|try|use|paste|see|open|note|sources?|"
    r"(?:actually )?your? (?:\w+ ){0,3}right|great|"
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


class _Candidate(NamedTuple):
    sentence: str
    doubt: float
    """The points that its place and form cost it."""
    line: int
    has_items: bool
    """Whether it was put together from a lead-in and its list, and so is short enough."""


def outcome(reply: str, *, acted: bool, request: str = "", context: str = "") -> Outcome | None:
    """What best says what was done, if the agent `acted`, and else what was found.

    `context` is whatever else the turn said or named.
    """
    lines = lines_of(reply)
    asked = stems(request[:400])
    candidates = list(islice(_candidates(lines, asked, acted=acted), _MAX_CANDIDATES))
    told = f"{request[:400]} {context} {reply[:READ_OF_A_REPLY]}" if candidates else ""
    uses = Counter(_STEM.findall(told.lower()))
    scored = [
        _scored(candidate, place, asked, uses, acted=acted)
        for place, candidate in enumerate(candidates)
    ]
    best = max(scored, key=lambda said: said.score, default=None)
    if not best or best.score < _MIN_SCORE:
        return None
    if acted and not (best.is_report or best.is_cause):
        reports = (said for said in scored if said.is_report and said.is_specific)
        best = next((said for said in reports if said.score >= _ENOUGH_WORDS), best)
    if acted and (parts := _parts(lines, candidates[best.place].line)):
        text = capitalised(listed(parts, _WITH_ITEMS, "change"))
        return best._replace(text=text, is_report=True, shared=len(asked & stems(text)))
    # A short statement is often a verdict, and the sentence after it says what on.
    is_second = best.place == 1 and not acted and not scored[0].is_detail
    first = scored[0] if is_second and not _ADVISES.match(scored[0].text) else best
    is_short = len(first.text) < _SHORT or _weight(substance(first.text)) <= _ENOUGH_WORDS
    for after in scored[first.place + 1 :][: int(is_short and first.score >= _MIN_SCORE)]:
        text = f"{first.text}. {after.text}"
        is_next = after.score >= _MIN_SCORE and after.text[1:20] not in first.text
        is_next = is_next and (acted or not after.is_detail) and after.text[0] != "("
        if is_next and len(text) <= MAX_LENGTH and not text.endswith("..."):
            return best._replace(text=text, is_specific=True, shared=len(asked & stems(text)))
    return best


def _scored(
    candidate: _Candidate, place: int, asked: set[str], uses: Counter[str], *, acted: bool
) -> Outcome:
    """`uses` says how often the whole turn has each stem.

    A sentence scores by its words of substance, by those that it shares with the request, since
    they name the subject, and by reporting a change. The main point's words come back throughout
    a turn, and a side remark's do not. It loses by coming late, by pointing back at something that
    a title's reader has not seen, and by having no place to end.
    """
    sentence, doubt, _, has_items = candidate
    short = sentence if has_items and len(sentence) <= MAX_LENGTH else with_its_point(sentence)
    text = short or opening(sentence, MAX_LENGTH)
    words = substance(text)
    own = _stems(words)
    shared = len(asked & own)
    centrality = sum(min(max(uses[stem] - 1, 0), 2) / 2 for stem in own) / max(len(own), 1)
    is_report = _is_report(text)
    is_answer = shared and not (acted or place or doubt > 0 or _COUNTS.search(text))
    is_cause = bool(_CAUSE.match(sentence))
    score = (
        min(_weight(words), _ENOUGH_WORDS)
        + _PER_WORD_ASKED * min(shared, 3)
        + (_IS_CENTRAL * (centrality - 0.5) if uses.total() > _LONG_TURN else 0)
        + (_OPENS_AN_ANSWER if is_answer else 0)
        + (_REPORTS_A_CHANGE if is_report and acted else 0)
        + (_NAMES_A_CAUSE if is_cause else 0)
        - _PER_PLACE * place
        - (_POINTS_BACK if _BACKWARDS.match(sentence) else 0)
        + (_GIVES_A_VERDICT if _VERDICT_ON.search(text) and not acted else 0)
        - (_IS_ADVICE if _ADVISES.match(sentence) else 0)
        - doubt
        - (0 if short else _IS_CUT)
    )
    text = capitalised(_without_subject(text))
    is_ample = _weight(words) >= _ENOUGH_WORDS or (is_report and len(text) >= _AMPLE_REPORT)
    is_specific = is_ample and not _BACKWARDS.match(text)
    is_detail = doubt > 0 or _is_labelled_report(text)
    return Outcome(text, is_report, is_cause, score, is_specific, shared, place, is_detail)


def _parts(lines: Sequence[Line], at: int) -> list[str]:
    """The changes in the list of which line `at` is an item, if it has several."""
    chosen = lines[at]
    if chosen.kind != "item":
        return []
    while at and (lines[at - 1].kind == "item" and lines[at - 1].indent >= chosen.indent):
        at -= 1
    items = takewhile(lambda line: line.kind == "item" and line.indent >= chosen.indent, lines[at:])
    said = (next(sentences_of(item.text), "") for item in items if item.indent == chosen.indent)
    bare = (s[label.end() :] if (label := _FILE_LABEL.match(s)) else s for s in said)
    parts = [_without_subject(part) for part in bare if _without_chatter(part, set())]
    return parts if sum(map(_is_report, parts)) > 1 else []


def _is_report(sentence: str) -> bool:
    return bool(_REPORTS.match(sentence) or _HAS_CHANGED.search(sentence)) or _is_labelled_report(
        sentence
    )


def _is_labelled_report(sentence: str) -> bool:
    """As "scale.py: added a tare button", which is seldom the only one."""
    label = _ANY_LABEL.match(sentence)
    return bool(label and _REPORTS.match(sentence, label.end()))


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
    first = next((line.text for line in lines_of(reply) if line.kind != "heading"), "")
    said = list(islice(sentences_of(first), 2))
    asked = [sentence for sentence in said if sentence.endswith(("?", "？"))]
    if not any(map(_ASKS_FIRST.search, said)) and not (asked and asked[0] == said[0]):
        return None
    whole = (_stripped(sentence).rpartition(" — ")[2] for sentence in asked)
    return next((s for s in whole if len(substance(s)) > 2 and len(s) <= MAX_LENGTH - 10), "")


def options(reply: str) -> list[str]:
    """The names of the options that a reply opens by setting side by side."""
    found = (_OPTION.match(readable(line.text)) for line in lines_of(reply))
    first = list(islice(found, 2))
    names = [option[1] for option in [*first, *found] if option] if any(first) else []
    return names if len(names) > 1 else []


def intention(messages: Sequence[str], request: str, files: Collection[str]) -> str:
    """The main change that messages announce, as in "to add a retry" or "adding a retry".

    That is the one that says most and is nearest to the request, and of equals the first. The names
    of the changed `files`, in lower case, say nothing new. After the first message, a change
    that has nothing in common with the request is only a step on the way.
    """
    found = (
        (at, intent)
        for at, message in enumerate(messages)
        for line in lines_of(message)
        for intent in filter(None, map(_INTENT.search, sentences_of(line.text)))
    )
    asked = stems(request[:400])
    best, most = "", 0.0
    for place, (at, intent) in enumerate(found):
        what = intent["what"][0].lower() + intent["what"][1:]
        words = [word for word in substance(what) if word not in files]
        shared = len(asked & _stems(words))
        score = min(_weight(words), _ENOUGH_WORDS) + min(shared, 3) - place
        is_aside = at and len(asked) > _ENOUGH_WORDS // 2 and not shared
        if len(words) + shared > 2 and score > most and not (is_aside or _NO_OBJECT.match(what)):
            best, most = f"to {what}" if intent["ongoing"] is None else what, score
    return best


def stems(text: str) -> set[str]:
    """The first letters of a text's words of substance, by which two texts are compared."""
    return _stems(substance(text))


def capitalised(text: str) -> str:
    """With a capital, unless the first word may be a program's name."""
    first = text.partition(" ")[0].rstrip(",:")
    is_plain = first in EMPTY_WORDS or first.endswith(("ed", "ly", "ing")) or _REPORTS.match(text)
    return text[0].upper() + text[1:] if is_plain and first.isalpha() and first.islower() else text


def _weight(words: Sequence[str]) -> int:
    """A long identifier says as much as several words."""
    return sum(1 + len(word) // _LONG_WORD for word in words)


def _stems(words: Sequence[str]) -> set[str]:
    return set(_STEM.findall(" ".join(words)))


def _candidates(lines: Sequence[Line], asked: set[str], *, acted: bool) -> Iterator[_Candidate]:
    """Each sentence that could say something."""
    for at, line in enumerate(lines):
        heading = readable(lines[at - 1].text) if at and lines[at - 1].kind == "heading" else ""
        for said in sentences_of(line.text):
            sentence, has_items = _stripped(said), False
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
                filled = _with_items(sentence, line, lines[at + 1 :])
                sentence, has_items = filled, len(filled) > len(sentence)
            if sentence := _without_chatter(sentence, asked):
                if _CAUSE_HEADING.match(heading) and not _CAUSE.match(sentence):
                    sentence = f"{heading.rstrip(':')}: {sentence}"
                doubt -= _SUMS_UP if _SUMMING_HEADING.match(heading) else 0
                yield _Candidate(sentence, doubt, at, has_items)
                heading = ""


def _runs_into_code(sentence: str, below: Sequence[Line]) -> bool:
    return sentence[-1].isalpha() and bool(below) and not below[0].text


def _stripped(sentence: str) -> str:
    """Less the verdict and the label with which it begins."""
    for start in (_NUMBER, VERDICT, _LABEL, VERDICT, _LOOKING):
        if found := start.match(sentence):
            sentence = sentence[found.end() :]
    first, dash, rest = sentence.partition(" — ")
    is_remark = dash and _REMARK.match(first) and len(substance(first)) < 3
    return rest if is_remark and not _BACKWARDS.match(rest) else sentence


def _without_chatter(sentence: str, asked: set[str]) -> str:
    """What is left of a sentence without its plans, offers and checks. Empty if that is little."""
    if sentence.endswith(("?", "？", '?"', "?)")) or _OFFERS.search(sentence):
        return ""
    if _ONLY_A_CONDITION.match(sentence):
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
    words = substance(kept)
    is_report = _REPORTS.match(kept)
    is_sentence = len(kept.split()) >= (2 if is_report else 3) or UNSPACED.search(kept)
    needed = 2 if is_report or asked & _stems(words) else 3
    return kept if is_sentence and _weight(words) >= needed else ""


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
    items = [item for item in items if item]
    is_long = len(lead + "".join(items[:1])) > _WITH_ITEMS - _SHORT // 2
    room = (MAX_LENGTH if is_long else _WITH_ITEMS) - len(lead) - 2
    return f"{lead}: {listed(items, room, 'point')}" if items and room >= _SHORT else _alone(lead)


def _alone(lead: str) -> str:
    """A lead-in without the words that need what it leads to."""
    return lead.rpartition(", ")[0] if _NEEDS_MORE.search(lead) else _TRAILING.sub("", lead)


def _without_subject(sentence: str) -> str:
    """ "Added a test" for "I've also added a test"."""
    found = _REPORTS.match(sentence)
    return sentence[found.start(1) :] if found and found[0][0] in "IWw" else sentence
