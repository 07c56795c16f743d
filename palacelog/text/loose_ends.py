"""What a reply or a recap says is left to do, and whether later words settle it."""

import re
from collections.abc import Iterator
from functools import lru_cache

from palacelog.text.continuations import only_continues
from palacelog.text.sentences import plain, sentences
from palacelog.text.terms import STOP_WORDS, stems, words_of

_READ_OF_A_REPLY = 6000  # From its end, where a reply says what is left.

_LABEL = (
    r"(?:next(?: steps?| actions?| up)?|(?:open |remaining |known )?follow[- ]?ups?|to-? ?dos?|"
    r"remaining(?: work| steps?| tasks?| items?)?|what(?:['’]s| is) (?:left|next)|left to do|"
    r"still (?:open|to do|missing|pending|needed|outstanding)|open (?:items|steps|tasks)|"
    r"not (?:yet )?(?:done|implemented)(?: yet)?|outstanding|deferred)"
)
_HEADING = re.compile(rf"(?im)^[^\w\n]{{0,6}}{_LABEL}(?: \([^()\n]{{1,40}}\))?[^\w\n]{{0,6}}$")
_ITEM = re.compile(r"(?:[-*•]|\d+[.)])\s+(?:\[ \]\s+)?(?!\[[xX]\])(.+)")
_LABELLED = re.compile(
    rf"(?i)(?:^|; )(?:the )?(?:{_LABEL}(?: (?:if|for) [\w ]{{1,30}})?:|"
    r"next(?: steps?| action)? (?:is|are)(?: to)?) (?P<step>.+)"
)
_UNFINISHED = re.compile(
    r"(?i)^next,? (?:we|you|I) (?:should|need|must|have to)\b|\b(?:"
    r"still (?:needs?|has|have) to be \w+ed|still needs? (?:\w+ing|a|an|tests?|updat\w+)|"
    r"(?:we|I) still (?:need|have) to|remains? to be|(?:is|are) left to do|"
    r"(?:is|are) not yet (?:implemented|done|written|tested|migrated|wired|fixed)|"
    r"(?:is|are)(?: not|n['’]t) (?:implemented|done|written|tested|migrated|fixed) yet|"
    r"to (?:complete|finish) [\w ]{3,30}, you(?:['’]ll| will)? (?:still )?(?:need|have) to)\b"
)
# An offer, a wait for an answer, or advice that would follow any work.
_NO_STEP = re.compile(
    r"(?i)\?|\b(?:if you(?:['’]d)? (?:want|like|prefer|wish|need)|want me|shall I|would you|"
    r"let me know|say the word|I (?:can|could)\b|I['’]d|you (?:could|can|might|may)\b|optional|"
    r"whether|feel free|your (?:call|direction|choice|decision|go-ahead|review|answer)|up to you|"
    r"(?:as|if) (?:needed|desired))|"
    r"^(?:nothing|none|no\b|n/a|await|wait|your?\b|consider|decid|confirm|choos|pick|review|"
    r"monitor|enjoy|try it)"
)
_ROUTINE = re.compile(
    r"(?i)(?:stage|commit(?:ting)?|push(?:ing)?|summari[sz]e|report back|finali[sz]e:|wrap up|"
    r"(?:open|creat|merg)\w* (?:an? |the )?(?:PR|MR|pull request|branch))\b|"
    r"(?:(?:re-?)?run|verify|test|check|final)(?:[ ,/]+(?:and|the|all|full|your|it|that|changes?|"
    r"everything|tests?|suite|lint\w*|build|type ?checks?|checks?|pass\w*|works?|verif\w+))+\W*$"
)
_CHECKS = re.compile(r"(?i)(?:re-?)?(?:run|verify|test|check|investigate|review|read|explore)\b")
_YOU_MUST = re.compile(r"(?i)\byou(?:['’]ll| will)? (?:still )?(?:need|have|must|should)\b")
_UNDOES = re.compile(
    r"(?i)(?:\S+: )?(?:remove|delete|drop|fold|inline|revert|undo|replace|rename|move)[ds]? "
    r"(.+?)(?: (?:from|in|into|to|with|by|under|out|for)\b|[,;:]|$)"
)
_FIRST_LETTER = re.compile(r"^[a-z](?=[a-z]* )")  # Not that of a name in code.
_NEXT = re.compile(r"(?i)(?:^|; )next\b")
_POINTS_BACK = re.compile(r"(?i)(?:it|this|that|these|those|they|both)\b")

# Verbs that any step and any outcome may have, and that so tie none to another.
_COMMON = """
    add added adding make made update updated write wrote written implement implemented create
    created fix fixed fixing need needs needed still next step steps new yet remain remains left
    run use also finish complete done
"""
_NOT_A_SUBJECT = STOP_WORDS["en"] | frozenset(_COMMON.split())
# A judgement: a commit's subject words a step differently, but keeps half of its nouns. It errs
# towards closing, since a stale step is worse than none.
_SETTLING_SHARE = 0.5


def steps_in(reply: str) -> list[str]:
    """The items under a heading such as "Next steps", and sentences that say what is unfinished."""
    reply = reply[-_READ_OF_A_REPLY:]
    found = [*filter(is_step, _listed(reply)), *_stated(reply)]
    return list(dict.fromkeys(_FIRST_LETTER.sub(lambda m: m[0].upper(), step) for step in found))


def before_steps(recap: str) -> str:
    """A recap up to where it says what comes next, which is the first part of it to go stale."""
    kept = ""
    for start, end in sentences(recap):
        sentence = plain(recap[start:end])
        if labelled := _LABELLED.search(sentence) or _NEXT.search(sentence):
            return f"{kept} {sentence[: labelled.start()]}".strip()
        kept = f"{kept} {sentence}"
    return kept.strip()


def is_step(words: str) -> bool:
    """Whether words of a reply name something to do, and make sense alone."""
    is_vague = _NO_STEP.search(words) or _POINTS_BACK.match(words)
    return not is_vague and is_task(words)


def is_task(words: str) -> bool:
    """Whether a todo has a subject, and is more than the routine that ends any work.

    People commit, push and merge by hand, and no transcript then says that they did.
    """
    return not (_ROUTINE.match(words) or only_continues(words)) and bool(subject_of(words))


def is_the_users(step: str) -> bool:
    """Whether a step is left for the user to do by hand."""
    return bool(_YOU_MUST.search(step))


def is_check(step: str) -> bool:
    """Whether a step can be done without changing anything."""
    return bool(_CHECKS.match(step))


@lru_cache(maxsize=4096)  # Outcomes are compared pair by pair.
def subject_of(words: str) -> frozenset[str]:
    """The stems of the words that say what a text is about."""
    return frozenset(stems(words_of(words.replace("_", " ")) - _NOT_A_SUBJECT).values())


def settles(outcome: frozenset[str], step: frozenset[str]) -> bool:
    """Whether an outcome is about a step, given the `subject_of` each."""
    shared = len(outcome & step)
    is_most_of_step = shared >= max(min(2, len(step)), _SETTLING_SHARE * len(step))
    # A long step is also settled by a short outcome that says little else.
    return is_most_of_step or (shared >= 3 and shared > _SETTLING_SHARE * len(outcome))


def undone_by(commit_subject: str) -> frozenset[str]:
    """The `subject_of` what a commit removes, moves or replaces. Empty for any other commit."""
    found = _UNDOES.match(commit_subject)
    return subject_of(found[1]) if found else frozenset()


def _listed(reply: str) -> Iterator[str]:
    for heading in _HEADING.finditer(reply):
        for line in reply[heading.end() :].strip().splitlines():
            if item := _ITEM.match(line):
                words = plain(item[1])
                start, end = next(sentences(words), (0, len(words)))
                yield words[start:end].rstrip(":")
            elif line[:1].strip():
                break


def _stated(reply: str) -> Iterator[str]:
    for start, end in sentences(reply):
        sentence = plain(reply[start:end])
        if labelled := _LABELLED.search(sentence):
            if is_step(step := labelled["step"]) and not step.endswith(":"):
                yield step if ":" in labelled[0][: -len(step)] else labelled[0].lstrip("; ")
        elif _UNFINISHED.search(sentence) and is_step(sentence):
            yield sentence.rstrip(":")
