"""What a person asks for in a prompt, as far as it could be a rule: clause by clause, in English.

Most standing rules are never announced. They ride along with other work ("..., and update the
changelog"), often as polite questions, and only their return in later sessions shows what they
are. So nothing here decides what a rule is. Each clause gets a stance, by which its repetitions
find each other, and a force, which says how many of them it needs.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from palacelog.text import practices
from palacelog.text.clauses import Clause, clauses
from palacelog.text.practices import OUTRIGHT, TIMING, UPKEEP, WRITTEN, Stance, any_of
from palacelog.text.terms import STOP_WORDS


class Force(IntEnum):
    IMPLIED = 0
    """The B of "use A instead of B". It can end a rule, and is never one."""
    ORDER = 1
    """A task of its own, such as "update the docs". It supports a rule, and starts none."""
    HABIT = 2
    """Says how to work, in passing."""
    EMPHATIC = 3
    """Forbids something, recalls what was forgotten, or is meant for each step."""
    LASTING = 4
    """Says by itself that it holds from now on."""


class Request(NamedTuple):
    stance: Stance
    force: Force
    quote: str
    """The clause word for word, less what leads up to it."""
    is_complaint: bool = False
    is_momentary: bool = False
    """Whether it points at the work in hand, as "squash these" does."""
    particulars: int = 0
    """How many of its words belong to one piece of work."""


# Judgements. With more words of its own a clause describes a task, and no way of working.
_MAX_PARTICULARS = {"manner": 3, "deed": 1, "complaint": 3, "unlisted": 5}
_MAX_QUOTE = 160

_VERBS = frozenset(
    """
    add amend answer apply ask attach backfill base be branch build bump call check clean clear
    commit compile cover create cut delete deploy do document double-check drop edit ensure execute
    explain extend fix follow force force-push format generate give hardcode implement include
    install keep launch leave let link lint list log look make mark mention merge mock modify move
    name note open plan prefer prefix pull push put re-run read rebase rebuild record reference
    reformat refresh regenerate remove rename reply request rerun reset respond restart review
    rewrite run save send set show sign sort spawn speak split squash stage start stay stick switch
    sync tag take talk tell test touch try typecheck update use validate verify wait work wrap write
    """.split()
)
# Verbs of the day's work. Repeating "look at the logs" teaches nothing.
_ROUTINE = frozenset(
    """
    add apply be change check do explain fix give implement let list look make mention move open
    read remove rename review send set show start switch take tell test try work
    """.split()
)
# Verbs whose subject is the product. "Always show the total" is a line of a specification.
_OF_THE_PRODUCT = frozenset(
    """
    accept allow be default disable display enable fail fall get have hide load redirect render
    retry return see select send set show sort start throw
    """.split()
)

# What people ask for now and then without changing their ways.
_EXCEPTIONS = (Stance("own branch", is_negated=True), Stance("reply length", "long"))

_POLITE = re.compile(
    r"(?:(?:can|could|would|will) (?:you|u|we)|let'?s|let us|(?:you|we)(?:'ll| will)? "
    r"(?:should|must|need to|have to|ought to)|i(?:'d| would)? (?:want|like|need|prefer) "
    r"(?:you |us )?to|i'd rather (?:you|we)|please|pls|kindly|also|just|maybe|now|first|then)\b,? *"
)
_REMINDER = re.compile(
    r"(?:(?:make|be) sure|ensure|remember|(?:don'?t|do not|never) forget)\b,?"
    r"(?: (?:to|that you|that we|that|you|we|about)\b)? *"
)
_REPROACH = re.compile(
    r"(?:(?:you|u) (?:\w+ )?(?:forgot|missed|didn'?t|did not|haven'?t|skipped)(?: to| about)?"
    r"|(?P<again>(?:as |like )?i(?:'ve| have)? (?:already )?(?:told you|keep telling you)"
    r"(?: before| already)?(?: to)?"
    r"|how many times do i have to (?:tell you|say it)(?: to)?))\b[,:]? *"
)
_ALWAYS = re.compile(r"(?:(?:we|you) )?always\b *")
_NEVER = re.compile(
    r"(?:(?:we|you) )?(?:never(?! mind)|(?:don'?t|do not) ever|no longer)(?: ever)?\b *"
)
_NEGATION = re.compile(
    r"(?:(?:we |you )?(?:don'?t|do not)(?: (?:need|have|want) to| bother(?: with| to)?)?"
    r"|(?<=[a-z] )not(?: to)?"
    r"|(?:you|we) (?:shouldn'?t|mustn'?t)|no need (?:to|for)|(?:stop|quit|you keep)(?= \w+ing\b)"
    r"|(?P<noun>no more|no|avoid|skip|without"
    r"|i (?:don'?t|do not) (?:want|like|need)(?! (?:you )?to))"
    r"|i (?:don'?t|do not) want you to)\b +"
)
_EXCUSES = re.compile(r"you do(?:n'?t| not) (?:need|have) to ")
_ENOUGH = re.compile(
    r"no more |(?:stop|quit|you keep) (?:us|add|writ|putt|includ|leav|creat|ask|apologi[sz]|"
    r"amend|squash|force.push|committ|push)ing\b"
)
_WISH = re.compile(r"i(?:'d| would)? (?:want|like|need|prefer)\b *|we (?=use |write |keep )")
_NORM = re.compile(
    r"(?:[\w-]+ ){1,4}(?:should|must|needs?|ha(?:s|ve) to)\b(?P<not>n'?t| not| never)?"
)
_FROM_NOW_ON = any_of(
    r"""from now on|from here on|going forward|^in (?:the )?future|as a (?:general )?rule
    (?:every|each|any) time (?:you|we)|whenever (?:you|we)|^for future reference
    ^(?:new )?rule(?=:)"""
)
_ANY_MORE = any_of("any ?more|ever again")
_HERE = any_of(
    r"in (?:this|our) (?:repo|repository|project|codebase|team)|(?<=\w )(?:around )?here(?=,|\.?$)"
)
_FOR_NOW = any_of(
    r"""for now|this time|(?:this|just) once|for the moment|right now|yet|today|tonight|temporarily
    for this (?:one|task|change|fix|pr|session|commit|branch)|in this (?:case|session)"""
)
_POINTS = any_of(
    r"it|this|that(?! (?:is|are|you|we|could|can)\b)|these|those|them|here|there|above|below"
)
_UNIVERSAL = any_of(r"always|never|^every|^all|^(?!the |this |that )\w+(?: \w+)?s must")
# Where "it" stands for whatever the work is, and would in the next session too.
_NO_POINTER = re.compile(r"\b(?:when|if|where|after|before|once)\b.*|\bfor (?:it|them)$")
_WHEN = re.compile(r" (?:before|after|when|whenever|once|if) ")
_ASKS_LEAVE = any_of("ask|check with")
_JUST = any_of("just")
_ALSO = any_of("also|as well|too")
_INSTEAD = re.compile(r"(?:\binstead of|\brather than|, not|\band not|\bover) (?:using )?(.+)")
_SWITCH = re.compile(
    r"\b(?:switch|mov|migrat)\w* (?:over |away )?(?:from|off) (?P<old>[\w.+#-]+)"
    r"|\b(?:replac\w+|dropped|ditch\w*) (?P<gone>[\w.+#-]+)"
)
_CHOICE = re.compile(
    r"^(?:(?!\bnot\b|n't|\bnever\b|\bstop|\bno\b).)*?"
    r"\b(?:use|using|prefer|chose|(?:switch|mov|migrat)\w* (?:from \S+ )?to) ([^,;:(]+)"
)
_NO_ORDER = re.compile(
    r"(?:do (?:you|we|i|they)|be \w+ed|\w+ (?:is|are|was|were|has|fails?|failed))\b"
)
_NO_IMPERATIVE = re.compile(
    r"\w{2,}ing|\w+[^e]ed|\w+[^su]s|the|an?|so|too|been|had|got|saw|seen|heard|knew|thought|did|done"
    r"|again|good|nice|happy|glad"
)
_WANTS_FAILURE = any_of(
    r"(?:a|add|write|create|craft) (?:\w+ )?failing|should fail|no longer|not fail\w*"
)
_CASTS_A_ROLE = re.compile(r"(?i)\s*(?:you are|you're|act as) (?:an?|the|my) ")
_EACH = re.compile(
    r"(?:every|each|all|any|new|public) (?:[\w-]+ ){1,3}?(?:should |must )?"
    r"(?:needs?|ha(?:s|ve)|gets?|comes? with) (?=\w)"
)
_TRAILING = re.compile(r"(?i)(?:[\s,.!?:;]|\b(?:please|pls|thanks|thank you|as well|too|ok)\b)+$")


class _Mood(NamedTuple):
    """How a clause asks, and where what it asks for begins."""

    start: int = 0
    quoted_from: int = 0
    is_framed: bool = False
    is_negated: bool = False
    is_noun: bool = False
    """Whether a thing follows and no verb, as in "no emojis"."""
    is_norm: bool = False
    """Whether it says how something should be, as "commits must be signed" does."""
    force: Force = Force.ORDER


class _Place(NamedTuple):
    follows_order: bool
    follows_work: bool


def find_requests(text: str, *, follows_work: bool = False) -> list[Request]:
    """The requests among a person's typed words, in their order.

    `follows_work` says that the assistant has answered in this session already.
    """
    if _CASTS_A_ROLE.match(text):
        return []
    found: dict[Stance, Request] = {}
    follows_order = False
    for clause in clauses(text, _begins_request):
        line = clause.main.lower().replace("’", "'")
        if len(line) != len(clause.main) or _FOR_NOW.search(clause.quote.lower()):
            continue
        line = practices.as_order(line)
        mood = _mood_of(line)
        is_order = not clause.is_asked and _is_order(line, mood)
        requests = list(_complaints(clause, line, mood))
        if is_order and not requests:
            requests = list(_requests(clause, line, mood, _Place(follows_order, follows_work)))
        for request in requests:
            held = found.get(request.stance)
            if len(request.quote) <= _MAX_QUOTE and (held is None or request.force > held.force):
                found[request.stance] = request
        follows_order = follows_order or is_order
    return list(found.values())


def _mood_of(line: str) -> _Mood:
    """Read off the words before the verb, which may be several: "could you please not ..."."""
    mood = _Mood()
    while True:
        at = mood.start
        if found := _REMINDER.match(line, at):
            mood = mood._replace(force=max(mood.force, Force.HABIT))
        elif found := _REPROACH.match(line, at):
            force = Force.LASTING if found["again"] else Force.EMPHATIC
            mood = mood._replace(force=max(mood.force, force))
        elif found := _ALWAYS.match(line, at):
            mood = mood._replace(force=Force.LASTING)
        elif found := _NEVER.match(line, at):
            mood = mood._replace(force=Force.LASTING, is_negated=True)
        elif not mood.is_negated and (found := _NEGATION.match(line, at)):
            is_lasting = _ENOUGH.match(line, at)
            force = max(mood.force, Force.LASTING if is_lasting else Force.EMPHATIC)
            mood = mood._replace(force=force, is_negated=True, is_noun=bool(found["noun"]))
            if found[0].startswith("not"):  # "Could you not" makes no sense in part.
                mood = mood._replace(quoted_from=0)
        elif found := _EACH.match(line, at):
            force = Force.HABIT if mood.is_framed else Force.LASTING
            if not practices.thing_in(line[found.end() :]) or practices.thing_in(found[0]):
                return mood
            mood = mood._replace(force=max(mood.force, force), is_noun=True)
        elif found := _POLITE.match(line, at):
            if mood.quoted_from == at:
                mood = mood._replace(quoted_from=found.end())
            if found[0].strip(", ") in ("also", "just", "maybe", "now", "first", "then"):
                mood = mood._replace(start=found.end())
                continue
        elif found := _WISH.match(line, at):
            is_custom = found[0] == "we "
            force = max(mood.force, Force.HABIT) if is_custom else mood.force
            mood = mood._replace(force=force, is_noun=not is_custom)
        else:
            return mood
        mood = mood._replace(start=found.end(), is_framed=True)


def _is_order(line: str, mood: _Mood) -> bool:
    rest = line[mood.start :]
    verb = rest.partition(" ")[0].rstrip(".!?")
    if line.startswith("you do") and not _EXCUSES.match(line):  # "You don't understand."
        return False
    if line.startswith(("always ", "never ")) and _NO_IMPERATIVE.fullmatch(verb):
        return verb in _VERBS
    if mood.is_framed:  # "We never saw that" tells, and does not ask.
        is_told = (
            line.startswith(("we ", "you ")) and mood.force == Force.LASTING and not mood.is_noun
        )
        return (
            not is_told or verb in _VERBS or practices.verb_of(verb) in _VERBS | {"change", "need"}
        )
    if _NORM.match(rest):
        return practices.thing_in(" ".join(rest.split()[:4])) is not None
    return verb in _VERBS and not _NO_ORDER.match(rest)


def _begins_request(words: str) -> bool:
    line = words.lower().replace("’", "'")
    return _is_order(line, _mood_of(line))


def _complaints(clause: Clause, line: str, mood: _Mood) -> Iterator[Request]:
    rest = line[mood.start :]
    stance = practices.failed_check(rest)
    if not stance or clause.condition or mood.force > Force.ORDER or _WANTS_FAILURE.search(rest):
        return
    if clause.is_asked and not line.startswith("why"):
        return
    particulars = len(practices.particulars(rest))
    if particulars <= _MAX_PARTICULARS["complaint"]:
        quote = _TRAILING.sub("", clause.main[mood.quoted_from :])
        yield Request(stance, Force.HABIT, quote, is_complaint=True, particulars=particulars)


def _requests(clause: Clause, line: str, mood: _Mood, place: _Place) -> list[Request]:
    """What an order asks for. The vocabulary is tried first, and then its own words.

    A clause that says how a thing is to be done ("in small commits") is a habit wherever it stands.
    One that only asks for a thing ("update the docs") is a task, unless it rides along with other
    work. Either has to be general: each word of its own makes it more a description of one task.
    """
    rest = _TRAILING.sub("", line[mood.start :])
    mood = _in_context(mood, clause, line, rest)
    force = mood.force
    pointing = _HERE.sub("", rest) if _is_custom(clause, line, mood) else rest
    points = bool(_POINTS.search(_NO_POINTER.sub("", pointing)))
    if force == Force.LASTING and (points or clause.is_step):
        force = Force.HABIT
    wanted = _INSTEAD.split(rest)[0]
    timed = f"{wanted} {clause.condition.lower()}".strip()
    # A condition narrows a prohibition, while it only says when something else is due.
    own = timed if mood.is_negated or force < Force.LASTING else wanted
    request = Request(
        Stance("", is_negated=mood.is_negated),
        force,
        _TRAILING.sub("", clause.quote if clause.condition else clause.main[mood.quoted_from :]),
        is_momentary=force < Force.LASTING and (points or bool(_JUST.search(line))),
        particulars=len(practices.particulars(own if mood.is_noun else own.partition(" ")[2])),
    )
    is_marked = force > Force.ORDER or bool(TIMING.search(timed))
    is_rider = place.follows_order or is_marked or bool(_ALSO.search(line))
    if thing := practices.thing_in(timed if _ASKS_LEAVE.match(rest) else _WHEN.split(timed)[0]):
        if manners := list(_manners(request, timed, thing)):
            return manners
        if deed := _deed(request, timed, thing, mood, place._replace(follows_order=is_rider)):
            return [deed]
    if line.startswith("no ") and force < Force.LASTING and "please" not in line:
        return []  # "No output" and "no idea" forbid nothing.
    if request.particulars > _MAX_PARTICULARS["unlisted"] and force < Force.LASTING:
        return []
    verb = rest.partition(" ")[0]
    if force == Force.LASTING and place.follows_order and verb not in _VERBS:
        request = request._replace(force=Force.EMPHATIC)  # It may only specify that task.
    words = f"use {rest}" if mood.is_noun and not verb.endswith("ing") else rest
    return list(_unlisted(request, words, is_rider=is_rider, is_marked=is_marked))


def _in_context(mood: _Mood, clause: Clause, line: str, rest: str) -> _Mood:
    """A mood with what the words after the verb, and around the clause, add to it."""
    if norm := None if mood.is_framed else _NORM.match(rest):
        force = Force.LASTING if _UNIVERSAL.search(rest) else Force.HABIT
        mood = mood._replace(force=force, is_negated=bool(norm["not"]), is_norm=True)
    if (
        clause.is_announced
        or _FROM_NOW_ON.search(clause.quote.lower())
        or (mood.is_negated and _ANY_MORE.search(rest))
        or _is_custom(clause, line, mood)
    ):
        return mood._replace(force=Force.LASTING)
    if practices.STEADILY.search(rest) and practices.thing_in(rest):
        return mood._replace(force=max(mood.force, Force.EMPHATIC))
    return mood


def _is_custom(clause: Clause, line: str, mood: _Mood) -> bool:
    """Whether it says how things are done in this project. In an order, "here" is a line."""
    here = _HERE.search(clause.quote.lower())
    return bool(here and (line.startswith("we ") or (mood.is_negated and "here" not in here[0])))


def _manners(request: Request, words: str, thing: str) -> Iterator[Request]:
    if request.particulars > _MAX_PARTICULARS["manner"] and request.force < Force.LASTING:
        return
    for stance in practices.manners(words, thing, is_negated=request.stance.is_negated):
        is_exception = stance in _EXCEPTIONS and request.force < Force.EMPHATIC
        yield request._replace(
            stance=stance,
            force=max(request.force, Force.HABIT),
            is_momentary=request.is_momentary or is_exception,
        )


def _deed(request: Request, words: str, thing: str, mood: _Mood, place: _Place) -> Request | None:
    force, particulars = request.force, request.particulars
    # "Don't run the slow tests" and "always commit the schema" are narrower rules of their own.
    most = 0 if force >= Force.EMPHATIC or mood.is_norm else _MAX_PARTICULARS["deed"]
    if particulars > (_MAX_PARTICULARS["manner"] if thing in OUTRIGHT else most):
        return None
    stance = practices.deed(words, thing, is_negated=mood.is_negated)
    if not stance and (mood.is_noun or mood.is_norm) and not particulars and thing != "reply":
        stance = Stance(thing, is_negated=mood.is_negated)
    if stance and force < Force.EMPHATIC:
        is_owed = place.follows_order and (thing in UPKEEP or stance.subject.startswith("run "))
        was_missing = place.follows_work and stance.subject in WRITTEN and not particulars
        force = Force.HABIT if is_owed or was_missing or stance.is_negated else Force.ORDER
    return stance and request._replace(stance=stance, force=force)


def _unlisted(
    request: Request, words: str, *, is_rider: bool, is_marked: bool
) -> Iterator[Request]:
    """A request that the vocabulary does not know. It needs more to show that it is no task."""
    is_negated = request.stance.is_negated
    stance = practices.unlisted(words, is_negated=is_negated)
    if stance is None:
        return
    verb, force = stance.subject.partition(" ")[0], request.force
    instead = _INSTEAD.search(words) if verb == "use" and not is_negated else None
    if verb in STOP_WORDS["en"] and verb != "do":  # "Make sure that the page loads."
        return
    if verb in _OF_THE_PRODUCT or (request.is_momentary and not is_negated):
        force = min(force, Force.ORDER)
    elif instead:
        force = max(force, Force.EMPHATIC)
    elif force == Force.ORDER:
        is_upkeep = verb == "change" and practices.FILE_NAME.search(words)
        if is_marked or (is_rider and (verb not in _ROUTINE or is_upkeep)):
            force = Force.HABIT
        elif verb != "use":
            return
    if force > Force.ORDER or verb == "use":
        yield request._replace(stance=stance, force=force)
    if instead and (old := practices.unlisted(f"use {instead[1]}", is_negated=True)):
        yield request._replace(stance=old, force=Force.IMPLIED)


def stances_of(statement: str) -> list[Stance]:
    """What a note or a decision is for and against, so that requests can be compared with it."""
    found = [request.stance for request in find_requests(statement)]
    return list(dict.fromkeys([*found, *_choices(statement.lower())]))


def _choices(line: str) -> Iterator[Stance]:
    chosen = _CHOICE.search(line)
    if chosen and (stance := practices.unlisted(f"use {chosen[1]}", is_negated=False)):
        yield stance
    switch, instead = _SWITCH.search(line), _INSTEAD.search(line)
    for old in filter(None, [switch and (switch["old"] or switch["gone"]), instead and instead[1]]):
        if stance := practices.unlisted(f"use {old}", is_negated=True):
            yield stance
