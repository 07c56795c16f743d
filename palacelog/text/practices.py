"""What a request is about: the vocabulary of how software is worked on, in English.

Two wordings of one request have to meet without being compared, so that a rule's id never depends
on what else was said. Each is therefore reduced to a `Stance`. The vocabulary is that of any team,
and names no product.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from palacelog.text.terms import STOP_WORDS


def any_of(pattern: str) -> re.Pattern[str]:
    """Alternatives that match whole words. A line break between two of them is a `|`."""
    choices = "|".join(line.strip() for line in pattern.strip().splitlines())
    return re.compile(rf"(?<![\w-])(?:{choices})(?![\w-])")


class Stance(NamedTuple):
    """`reply language` should be `german`; or, when negated, anything but that."""

    subject: str
    value: str = ""
    is_negated: bool = False

    def contradicts(self, other: "Stance") -> bool:
        if self.subject != other.subject:
            return False
        if self.value == other.value:
            return self.is_negated != other.is_negated
        return not (self.is_negated or other.is_negated)


_PULL_REQUEST = "(?:prs?|mrs?|(?:pull|merge)[ -]requests?)"
_TRUNK = "(?:the )?(?:main|master|trunk|develop)(?: branch)?"

# What work produces, or consists of. Where two begin at one word, the earlier one here wins.
_THINGS = {
    name: any_of(pattern)
    for name, pattern in {
        "commit message": r"commit (?:messages?|msgs?|subjects?|titles?)|conventional commits?",
        "pull request text": rf"""{_PULL_REQUEST} (?:descriptions?|body|summary|text|titles?)
            descriptions? (?:of|for) (?:the |this |a )?{_PULL_REQUEST}""",
        "force-push": r"force[ -]?push\w*|push\w* (?:with )?(?:--force|-f|force)",
        "trunk": rf"""(?:commit|push|work)\w* (?:\w+ ){{0,2}}?(?:to|on|onto|into) {_TRUNK}""",
        "changelog": r"change[ -]?logs?(?:\.\w+)?|release notes?|changesets?|news (?:file|entry)",
        "docstrings": r"doc[ -]?strings?|doc(?:umentation)? comments?|\w{2,4}docs?(?: comments?)?",
        "types": r"type[ -](?:hints?|annotations?)",
        "type check": r"type[ -]?check\w*|type errors?",
        "migrations": r"(?:(?:db|database|schema) )?migrations?(?: files?)?",
        "tests": r"""(?:(?:unit|integration|regression|e2e) )?(?!^test )tests?(?: suite| cases?)?
            specs|tdd""",
        "lint": r"(?:\w+-)?(?!sp|f)\w*lint(?:s|ers?|ing)?",
        "formatter": r"""formatters?|(?:re)?format (?:the |your )?(?:code|files)
            format(?:ting)? check""",
        "docs": r"readme(?:\.\w+)?|docs|documentation",
        "translations": r"translations?|locale files?|i18n",
        "lock file": r"lock[ -]?files?",
        "version": r"bump\w* (?:the )?(?:\w+ )?version(?: number)?|version bump",
        "dependencies": r"(?:new|extra|more|another|third-party) (?:dependenc\w+|deps?|librar\w+)",
        "emojis": r"emojis?|emoticons?",
        "attribution": r"co-?authored?(?:[ -]by)?|co-?authors?|attribution",
        "sign-off": r"sign(?:ed)?[ -]off(?:[ -]by)?|sign (?:the |your |all )?commits?",
        "screenshots": r"screenshots?",
        "comments": r"(?:code |inline )?comments",
        "review": r"review(?:s|ers?|ing)?",
        "plan": r"plan",
        "branch": r"branch(?:es)?|worktrees?",
        "pull request": _PULL_REQUEST,
        "commit": r"commit(?:s|ting)?",
        "rebase": r"rebas(?:e|ing)",
        "squash": r"squash(?:ing)?",
        "amend": r"amend(?:ing)?",
        "push": r"push(?:ing)?",
        "merge": r"merg(?:e|ing)",
        "deploy": r"deploy(?:ing)?",
        "build": r"build|ci",
        "reply": r"""^(?:reply|answer|respond)(?:ing)?|explanations?
            (?:your|keep(?: the)?|^|\w+er|short|brief|concise|long) ?(?:replies|answers|responses)
            (?:talk|speak|write) to me|^speak
            ^be(?= (?:more |less )?(?:brief|concise|terse|verbose))""",
    }.items()
}

UPKEEP = frozenset(
    "changelog docstrings types migrations tests docs translations version screenshots comments "
    "sign-off lint formatter rebase squash".split()
) | {"lock file", "type check"}
"""What is owed beside a change. To ask for it along with other work says how work is done here."""

WRITTEN = frozenset("changelog docstrings types migrations tests docs translations".split())
"""The upkeep that is written. To ask for it once the work is done is to say that it was missing."""

CHECKS = {
    "lint": "the linter",
    "formatter": "the formatter",
    "type check": "the type check",
    "tests": "the tests",
    "build": "the build",
}
"""What can fail, each as a rule calls it."""

ACTS = frozenset("commit push merge deploy amend branch plan review".split()) | {"pull request"}
"""What is ordered, or held back, for one piece of work at a time."""

OUTRIGHT = ("force-push", "emojis", "attribution")
"""What is refused as such, whatever else its clause says."""

PERSONAL = ("reply", "emojis", "attribution")
"""The things that are more a matter of a person's taste than of a project's."""

_SHORT = "short(?:er)?|brief(?:ly|er)?|concise(?:ly)?|terse|succinct|minimal|one[ -]lin(?:e|er)"
_LONG = "long(?:er)?|detailed|verbose|thorough|lengthy|wordy|in (?:more )?detail"
_LANGUAGES = """english german french spanish portuguese italian dutch polish czech swedish danish
    norwegian finnish russian ukrainian turkish arabic hebrew hindi chinese japanese korean"""
_TEXTS = ("commit message", "pull request text", "reply", "comments", "docstrings", "changelog")
_AS_YOU_GO = r"""as (?:you|we) go|on the (?:go|way)|along the way|in between|often|frequently
    regularly|incrementally|(?:after|for) (?:each|every)(?: \w+){1,2}"""
_WHEN_DONE = r"""(?:when|once|after) (?:you(?:'re| are)? |it(?:'s| is) )?(?:done|finish\w*|ready)
    afterwards?|at the end|after (?:you \w+|\w+ing)"""
_BEFOREHAND = r"first(?! \w)|up ?front|beforehand|before(?: \w+){0,3}"
STEADILY = any_of(_AS_YOU_GO)
TIMING = any_of(f"{_AS_YOU_GO}\n{_WHEN_DONE}\n{_BEFOREHAND}")


class _Manner(NamedTuple):
    facet: str
    things: tuple[str, ...]
    values: dict[str, re.Pattern[str]]
    """With two values, to refuse one is to ask for the other."""


def _manner(facet: str, things: tuple[str, ...], **values: str) -> _Manner:
    return _Manner(facet, things, {value: any_of(pattern) for value, pattern in values.items()})


_MANNERS = (
    _manner(
        "size",
        ("commit", "pull request"),
        small=r"""small(?:er)?|tiny|granular|focused|self-contained|one \w+ (?:per|for each)
            (?:atomic|logical|meaningful|individual|separate|incremental)(?:ly|ally)?""",
        large=r"(?:one|a) (?:single|big|large|giant|huge)|a single|(?:big|large|huge)(?= commits)",
    ),
    _manner("pace", ("commit", "review", "push"), steady=f"{_AS_YOU_GO}\n{_WHEN_DONE}"),
    _manner("order", ("plan",), first=_BEFOREHAND),
    _manner("draft", ("pull request",), draft="drafts?"),
    _manner(
        "leave",
        ("commit", "push", "merge", "deploy", "dependencies", "pull request", "amend"),
        asked=r"""without (?:asking|my \w+|permission|checking with me)|unless i|until i
            (?:ask|check with)(?: me)? (?:first|before)""",
    ),
    _manner("length", _TEXTS, short=_SHORT, long=_LONG),
    _manner(
        "language",
        (*_TEXTS, "docs"),
        **{name: f"(?:in|speak) {name}" for name in _LANGUAGES.split()},
    ),
    _manner("convention", ("commit message",), conventional="conventional|semantic"),
    _manner("mood", ("commit message",), imperative="imperative"),
    _manner(
        "reference",
        ("commit message", "pull request text", "pull request", "commit", "branch"),
        ticket=r"""(?:ticket|issue) (?:number|id|key|reference)
            (?:reference|link) the (?:ticket|issue)""",
    ),
)
_OWN_BRANCH = any_of(
    r"""(?:new|fresh|separate|feature|topic|dedicated|own) (?:branch(?:es)?|worktrees?)
    (?:create|make|start|cut|open|use|on|in) a (?:branch|worktree)|branch (?:off|from|first)"""
)
_SUBJECTS = frozenset(
    ["own branch", *_THINGS, *(f"run {check}" for check in CHECKS)]
    + [f"{thing} {manner.facet}" for manner in _MANNERS for thing in manner.things]
)
_RUNS = any_of(r"(?:re-?)?run(?:ning)?|execute|pass(?:es|ing)?|green")
_WRITES = any_of(
    r"""add(?:ing)?|writ(?:e|ing)|creat(?:e|ing)|updat(?:e|ing)|(?:re)?generat(?:e|ing)
    includ(?:e|ing)|cover|backfill|extend|attach|put|keep|bump|mention|note|document|needs?|have
    gets?|with|do"""
)
_REMOVES = any_of(r"remov(?:e|ing)|delet(?:e|ing)|chang(?:e|ing)|edit(?:ing)?|touch(?:ing)?|modify")
_AT_RELEASE = any_of(r"(?:when|at|for|on|with|before)(?: \w+){0,3} releas\w+")
_FAILS = any_of(
    r"""fail(?:s|ed|ing|ures?)?|broke(?:n)?|breaks|red|errors?|warnings?|complain\w*|unhappy
    (?:not|n't) pass\w*|^fix"""
)
# A check that the vocabulary lacks is known by how it is spoken of: "`x y` fails", "x complains".
_NAMED_FAILURE = re.compile(
    r"(?:the )?(?P<name>`[^`]+`|[\w.-]+) (?:(?:is|keeps|still) )*"
    r"(?:(?P<complains>complain\w+)|fail(?:s|ed|ing)|red)\b"
)
_PERSISTS = any_of("again|still|keeps|in ci")
_UNWANTED = any_of("without|with no|^remove|^delete|^drop|^strip|^get rid of")
_LANGUAGE_ALONE = re.compile(rf"in (?:{'|'.join(_LANGUAGES.split())})")

# Verbs that ask for the same, under the first of them.
_SYNONYMS = {
    verb: verbs.split()[0]
    for verbs in (
        "use using prefer stick",
        "add adding write writing create creating include including put leave leaving introduce",
        "change changing edit editing touch touching modify modifying update updating alter",
        "remove removing delete deleting drop",
        "run running rerun re-run execute",
        "regenerate generate rebuild refresh",
    )
    for verb in verbs.split()
}

# Words that any piece of work could be described with, and that so name none.
_GENERAL = STOP_WORDS["en"] | frozenset(
    """
    actually again always anymore anything approach best better bit bug bugs case change changed
    changes class classes clean code correctly current directly done else endpoint endpoints entry
    ever every everything excessive extra feature file files fine fix fixes following full function
    functions get give go going good implement instead issue issues item just keep know last latest
    let like line little made make makes maybe meantime method methods much necessary need needed
    needs never new next now obvious ok one open option part pass please possible problem project
    proper properly public quick rather really redundant relevant repo repository rest result right
    sense sentence small something start step steps still stuff super sure task thanks thing things
    time try two unnecessary useless usual want way well whole without work
    """.split()
)
_WORD = re.compile(r"[^\W_](?:[\w./+#-]*[\w+#])?")
_OBJECT_ENDS = any_of(
    "in|on|for|to|from|with|when|before|after|if|so|because|instead|not|rather|over|by|at|"
    "and|or|as|first|now|again|afterwards"
)
_COMMAND = re.compile(
    r"`[^`]+`|(?<![\w/])/[a-z][\w:-]+(?![\w/])|(?<!\S)[\w.-]+ (?:run|exec) [\w:-]+"
    r"|(?<=\brun )[\w./-]+(?: [\w:./-]+)?"
)
FILE_NAME = re.compile(r"\b[\w-]{2,}\.[a-z]{2,4}\b")
_MAX_OBJECT_WORDS = 2


def thing_in(clause: str) -> str | None:
    """What a clause, in lower case, is about: the first thing that it names."""
    found = (
        (match.start(), order, name)
        for order, (name, pattern) in enumerate(_THINGS.items())
        if (match := pattern.search(clause))
    )
    names = [name for *_, name in sorted(found)]
    # "Commit with a short commit message", "no emojis in replies" and "commit without a co-author"
    # are about the narrower thing.
    narrower = (name for name in names if name in ("emojis", "attribution", "commit message"))
    return next(narrower, names[0] if names else None)


def manners(clause: str, thing: str, *, is_negated: bool) -> Iterator[Stance]:
    """How a clause wants a thing done. It may say nothing of that, as "commit" does."""
    if thing == "trunk":
        yield Stance("own branch", is_negated=not is_negated)
    elif _OWN_BRANCH.search(clause):
        yield Stance("own branch", is_negated=is_negated)
    for facet, things, values in _MANNERS:
        if thing not in things:
            continue
        value = next((value for value, pattern in values.items() if pattern.search(clause)), None)
        if value is None:
            continue
        if facet == "leave":
            yield Stance(f"{thing} {facet}", value)
        elif (thing, facet) == ("commit", "pace") and STEADILY.search(clause):
            yield Stance("commit size", "small", is_negated)
        elif is_negated and len(values) == 2:
            yield Stance(f"{thing} {facet}", next(other for other in values if other != value))
        else:
            yield Stance(f"{thing} {facet}", value, is_negated)


def deed(clause: str, thing: str, *, is_negated: bool) -> Stance | None:
    """That a thing be done at all, or left. None if the clause only mentions it."""
    pattern = _THINGS[thing]
    if thing == "reply":  # There is one anyway.
        return None
    if thing in ("emojis", "attribution", "comments") and _UNWANTED.search(clause):
        return Stance(thing, is_negated=not is_negated or "with" in clause)
    if pattern.match(clause) or pattern.match(re.sub(r"^(?:the|any|an?) ", "", clause)):
        if thing == "build" and particulars(clause):
            return None
        is_run = thing in CHECKS and (thing != "tests" or bool(_RUNS.search(clause)))
    elif thing in CHECKS and _RUNS.search(clause):
        is_run = True
    elif is_negated and _REMOVES.match(clause) and thing not in ("changelog", "docs"):
        return Stance(f"change {thing}", is_negated=True)
    elif _WRITES.match(clause) or (is_negated and clause.split()[0] in _SYNONYMS):
        is_run = False
    elif clause.startswith("use ") or thing in ("emojis", "attribution"):
        is_run = thing in CHECKS
    else:
        return None
    when = "at a release" if _AT_RELEASE.search(clause) else ""
    return Stance(f"run {thing}" if is_run else thing, when, is_negated)


def failed_check(clause: str) -> Stance | None:
    """That the check be run which a clause says has failed, or asks to have mended."""
    if not _FAILS.search(clause):
        return None
    if listed := next((name for name in CHECKS if _THINGS[name].search(clause)), None):
        return Stance(f"run {listed}")
    named = _NAMED_FAILURE.match(clause)
    if named and (named["complains"] or "`" in named["name"] or _PERSISTS.search(clause)):
        return unlisted(f"run {named['name']}", is_negated=False)
    return None


def as_order(clause: str) -> str:
    """A clause with the verb that it leaves out, as "in German" does."""
    return (
        f"reply {clause}" if _LANGUAGE_ALONE.match(clause) and len(clause.split()) < 4 else clause
    )


def unlisted(clause: str, *, is_negated: bool) -> Stance | None:
    """A request outside the vocabulary, as its verb and the first words of its object."""
    verb, _, rest = clause.partition(" ")
    rest = re.sub(r"^(?:to|with) ", "", rest)
    end = _OBJECT_ENDS.search(rest)
    names = _particular(rest[: end.start()] if end else rest) or _particular(rest)
    if not names:
        return None
    subject = " ".join(
        [verb_of(verb), *(name.removesuffix("s") for name in names[:_MAX_OBJECT_WORDS])]
    )
    return Stance(subject, is_negated=is_negated)


def is_listed(subject: str) -> bool:
    """Whether the vocabulary knows a subject, which `unlisted` therefore did not make."""
    return subject in _SUBJECTS


def verb_of(word: str) -> str:
    return _SYNONYMS.get(word, word)


def particulars(clause: str) -> list[str]:
    """The words that tie a clause to one piece of work: all but the vocabulary and commands."""
    rest = _COMMAND.sub(" ", clause)
    patterns = (pattern for manner in _MANNERS for pattern in manner.values.values())
    for pattern in (*_THINGS.values(), *patterns, _OWN_BRANCH, _FAILS, _RUNS, _WRITES):
        rest = pattern.sub(" ", rest)
    return [word for word in _particular(rest) if word not in _SYNONYMS]


def _particular(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _GENERAL]


def names_command(clause: str) -> bool:
    """Whether a clause says what to type: a code span, a slash command, or `x run y`."""
    return any(
        found[0].split()[0] not in _GENERAL and not thing_in(found[0].split()[0])
        for found in _COMMAND.finditer(clause)
    )
