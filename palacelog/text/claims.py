"""What an English sentence says is the case: its subject, its value, and what it gives up.

"The API timeout is now 90 seconds" has the terms api, timeout and 90, of which 90 is a value of the
sort `number`, and it is marked as a change. A question, a what-if, a story or an order for the
moment gives no claim. `text.changes` compares claims. Raise the version of the replacements
projector after any change.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from palacelog.text.switches import RIVALS, TOOLS
from palacelog.text.terms import STOP_WORDS, stems

_MAX_SENTENCE_LENGTH = 400
_MAX_TERMS = 9  # A judgement: a longer clause is an explanation, and no single fact.


def _any(pattern: str) -> re.Pattern[str]:
    """A line break and the spaces around it are only layout."""
    return re.compile(re.sub(r"\s*\n\s*", "", pattern), re.IGNORECASE)


# These void a whole sentence, and the next their own clause and all after it.
_UNASSERTED = _any(r"""\?|\b(?:if|unless|whether|suppose|imagine|assum\w+|went back|yet|for now
    |temporar\w+|for the (?:moment|time being)|(?:just|only|for) (?:today|tonight)
    |this (?:time|once)|tomorrow|tonight|in theory|kidding)\b""")
_HEDGED = _any(r"""\b(?:maybe|perhaps|probably|might|could|would|should be|can be|wish|hope|hoping
    |think|thinking|considering|wonder\w*|planning|plan to|want to|tried|trying|said|says|told
    |for example|e\.g|used to)\b""")
_ADDS = _any(r"\b(?:also|too|as well|in addition|besides|another|additional|still|both)\b")
_RETRACTS = _any(r"""\b(?:(?:i|we)(?: have)? changed (?:my|our) minds?|scratch that
    |on second thoughts?|change of plans?|i take (?:that|it) back|i was wrong|i misspoke
    |from now on|going forward|from here on|as of (?:now|today)|(?:correction|update)(?=:))\b""")
_NOWADAYS = _any(r"""(?<=\w )(?<!right )(?<!until )(?<!by )(?<!just )(?<!and )(?<!but )(?<!so )
    (?<!from )now\b(?! that| and then)|\b(?:these days|nowadays)\b
    |^now,?(?= (?:i|we) (?:use|prefer|live|work))
    |(?<=^my )new\b|(?<=^our )new\b|(?<=^the )new\b|\binstead(?=\W*$)""")
_SO_FAR = _any(
    r"\b(?:been\b.* for|for (?:a while|ages|some time)|(?:i|we) have \w+(?:ed|ad) .* for) .*\bnow\b"
)
_LONG_AGO = _any(r"\b(?:years? ago|in (?:19|20)\d\d|when (?:i|we)|as a (?:kid|child))\b")
_WHEN = _any(r"""\b(?:(?:last|this) (?:week(?:end)?|month|year|spring|summer|autumn|fall|winter)
    |in the (?:spring|summer|autumn|fall|winter)|(?:a|an|a few|a couple of|\w+) \w+ ago
    |over the weekend|yesterday|today|recently|just|finally|already|actually|currently
    |officially|once more|really|usually|mostly|please|only)\b""")
_OPENER = _any(r"""^(?:[^\w`]|(?:ok(?:ay)?|so|and|but|well|oh|hey|yes|yeah|no(?=,)|btw
    |by the way|fyi|note|remember|anyway|one more|sorry|that)\b)+""")
_CLAUSE_END = _any(r"""[;:!](?: |$)|\.$| [-–—]+ |—|\(.*?\)
    |,? (?:because|since|which|so that|where)\b.*
    |,? (?:and|but|so) (?=(?:i|we|it|the|my|our)\b)
    |, (?=(?:i|we|it|use|the|my|our|not|but|so)\b)""")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_TOKEN = re.compile(r"`[^`]+`|[\w$€£](?:(?:[\w./:@'-]|(?<=\d),(?=\d))*\w)?[+#%]*")
_SHORT_FORMS = [
    (_any(short), full)
    for short, full in (
        (r"\bcan't\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\bit's\b", "it is"),
        (r"\blet's\b", "we will"),
        (r"\bany more\b", "anymore"),
    )
]

_WE = r"(?:i|we)(?: (?:have been|have|had|am|are|will))?"
_DECIDED = r"(?:(?:decided|agreed) (?:to|on) )?"
_THING = (
    r"(?:(?:the|our|my|this) )?(?!(?:i|we|you|it|he|she|they|there|this|that)\b)\S+(?: \S+){0,4}?"
)
_BEEN = r"(?: (?:has|have|was|were|is|are|got))?(?: been)?"
_MOVED = """(?:switched|migrated|moved|changed|raised|lowered|increased|decreased|reduced|bumped
    |pushed|postponed|rescheduled|extended|shortened|upgraded|downgraded|(?P<renames>renamed)
    |switching|migrating|went up|went down|gone up|gone down)"""
_WAY = r"(?: over| back| away)?(?: from (?P<left>.+?))?(?: back)? to (?P<value>.+)"
_INSTEAD = _any(r",? (?:instead of|rather than) (?P<left>.+?)(?P<rest> (?:for|in|on|as) .+)?$")

# Ways to report a change. `subject` is what changed, `left` what it had and `value` what it has.
_CHANGES = [
    _any(pattern)
    for pattern in (
        rf"^(?:{_WE} )?{_MOVED}(?: (?P<subject>.+?))??{_WAY}$",
        rf"^(?P<subject>{_THING}){_BEEN} {_MOVED}{_WAY}$",
        rf"^{_WE} {_DECIDED}(?:switch|migrate|move)(?: (?P<subject>.+?))??{_WAY}$",
        rf"^(?:{_WE} )?(?P<renames>rename)(?: (?P<subject>.+?))??{_WAY}$",
        rf"^{_WE} (?P<renames>renamed) (?P<subject>(?:the|our|my) .+)$",
        rf"^{_WE} (?:replaced|swapped) (?P<left>.+?) (?:with|by|for) (?P<value>.+)$",
        rf"^(?P<left>{_THING}){_BEEN} replaced (?:with|by) (?P<value>.+)$",
        rf"""^{_WE} {_DECIDED}(?:drop(?:ped|ping)?|ditched|abandoned|stop(?:ped)?(?= \w+ing)|quit
            |gave up|given up|sold|cancell?ed|(?P<quits>left)(?= (?-i:[A-Z]))
            |(?:moved|migrated) (?:off|away from))
            [ ](?P<left>.+?)(?: and \w+ (?:with|to|for) (?P<value>.+))?$""",
        rf"^(?:{_WE}|(?P<subject>{_THING})(?: is| are)?) no longer (?P<left>.+)$",
        rf"""^(?:{_WE} |(?P<subject>{_THING}) )??
            (?:(?:do|does|is|are) )?not (?P<left>.+) anymore$""",
        r"^stop (?P<left>\w+ing .+)$",
        r"""^(?P<value>\S+(?: \S+)?)(?: has)? (?:taken|took) over (?:as )?(?P<subject>.+?)
            (?: from (?P<left>.+))?$""",
    )
]
# What a person has one of at a time. A group named `moves` marks a change by itself.
_NAME = r"(?P<value>(?-i:[A-Z][\w&'.-]*(?:,? [A-Z][\w&'.-]*){0,3}))"
_ONE_EACH = {
    "@home": _any(
        rf"^{_WE} (?:(?:live|living|based|reside) in|(?P<moves>moved|relocated)(?: back)?"
        rf"(?: from \S+(?: \S+)?)? to) {_NAME}"
    ),
    "@employer": _any(
        rf"^i(?: am| have)? (?:(?:work(?:ing)?|employed)(?: as an? [\w -]+?)? (?:at|for|by)"
        rf"|(?P<moves>started (?:working|a new job)(?: as an? [\w -]+?)? (?:at|for))) {_NAME}"
    ),
    "@car": _any(rf"^i(?: am)? driv(?:e|ing) an? {_NAME}"),
}
_NO_PLACE = _any(r"(?:chapter|step|phase|part|section|page|level|stage|plan|option|room)\b")
_LAND = _any(r"""\w+(?:land|lands|stan)|Europe|Asia|Africa|America|UK|USA?|Argentina|Australia
    |Austria|Belgium|Brazil|Canada|Chile|China|Colombia|Denmark|Egypt|France|Germany|Greece
    |India|Indonesia|Israel|Italy|Japan|Kenya|Korea|Mexico|Nigeria|Norway|Portugal|Russia|Spain
    |Sweden|Turkey|Ukraine|Vietnam|Wales|California|Texas|Florida""")
_ROLE = _any(
    r"^(?P<value>\S+(?: (?-i:[A-Z])\S+){0,2}) "
    r"(?:is (?=(?:the|our|my) |in charge|responsible)|owns|leads|maintains|manages|runs)"
    r"(?P<subject>.+)$"
)
_NAMED = _any(
    rf"^(?P<subject>{_THING}) (?:(?:is|are) (?:called|named)|name is|goes by) (?P<value>.+)$"
)
_PASSING_VERBS = """(?:need|want|think|guess|hope|see|know|feel|mean|wonder|believe|remember|get|got
    |can|should|must|may|to|had|was|were|did|went|made|took|saw|found|bought|came|ran|been|not
    |\\w+ed|(?!using|going with)\\w+ing)"""
_OWN = _any(
    rf"""^(?:{_WE} {_DECIDED}(?:chose|chosen|picked|adopted|went with|settled on|opted for
    |decided on|(?!{_PASSING_VERBS}\b|have\b|am\b|are\b|will\b))
    |(?:i|we) have (?=\d)|always |(?=(?:use|prefer) ))(?P<rest>.+)$"""
)
_ERRAND = _any(r"i will (?!use|go with|always)|(?:i|we) am (?:so|very|\w+ly) ")
_THIRD = _any(
    rf"""^(?P<subject>{_THING}) (?P<rest>(?:(?P<is>is|are|will be)|has|uses?|lives?|runs?|goe?s?
    |starts?|ends?|listens?|costs?|takes?|expires?|defaults?|meets?|points?|happens?|opens?|closes?
    |requires?|deploys?|stores?|works|sits|lasts|needs?|\w+s(?= (?:on|at|every|after) )) .+)$"""
)
_CHOICE = _any(r"^(?P<value>.+?) (?:for|as) (?P<subject>.+)$")
_PREFERS = _any(r"\bprefer\b")
_DENIES = _any(r"\b(?:not|never|no|without|avoid)\b")
_SINGLES_OUT = _any(r"\b(?:default|favou?rite|preferred|primary|main|official|go-to)\b")
# What one can do with any number of things, so that another takes nothing back.
_MANY_VALUED = _any(r"""\b(?:supports?|includes?|accepts?|offers?|speaks?|likes?|loves?|enjoys?
    |hates?|has|have|plays?|watch|follows?|owns?|visits?|works? (?:with|on)|available)\b""")

_LIGHT = frozenset(
    """use uses using used prefer go goes going went live lives always anymore every new run runs
    called named keep kept stay back set choose chose let anything longer one brand thing""".split()
)
# "Her manager" is not "my manager".
_EMPTY = (STOP_WORDS["en"] | _LIGHT) - {"her", "his", "their", "your"}
_SYNONYMS = {
    word: group.split()[0]
    for group in """server box machine, repo repository, database db, docs documentation,
    favourite favorite preferred, folder directory dir, config configuration, app application,
    indentation indent indenting, meeting call, phone mobile, email e-mail""".split(",")
    for word in group.split()
}
_SORTS = {
    "day": _any(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|weekends?|weekdays?"),
    "date": _any(r"""(?-i:May)|january|february|march|april|june|july|august|september|october
        |november|december|\d{4}-\d\d-\d\d"""),
    "time": _any(r"\d\d?(?::\d\d)?[ap]m|\d\d?:\d\d|noon|midnight"),
    "number": _any(r"""[$€£v]?\d[\d.,]*(?:[a-z]{1,3}|%)?|two|three|four|five|six|seven|eight|nine
        |ten|twelve|twenty"""),
    "period": _any(r"hourly|daily|nightly|weekly|fortnightly|monthly|quarterly|yearly"),
}
_UNIT = _any(r"(?:second|minute|hour|day|week|month|year)s?|ms|[kmgt]b|[ap]m|dollars|euros")
_IDENTIFIER = re.compile(r"`|.*(?:\w[_./@]\w|[a-z][A-Z]|[a-z]-?\d)")
_TOOLS = frozenset(TOOLS.split()).union(RIVALS) - {"go", "rest", "express", "soap"}


class Claim(NamedTuple):
    terms: frozenset[str]
    """The stems of all that it affirms."""
    values: Mapping[str, frozenset[str]]
    """Those of the terms that could have been otherwise, by their sort, such as `day` or `name`."""
    left: frozenset[str] = frozenset()
    """What it says no longer holds."""
    is_change: bool = False
    is_own: bool = False
    """Whether it is about the speaker, as "I" or "we"."""

    @property
    def subject(self) -> frozenset[str]:
        return self.terms.difference(*self.values.values())


def corrects(text: str) -> bool:
    """Whether a text begins by taking something back, as with "Correction:"."""
    return _RETRACTS.match(_spelt_out(text[:_MAX_SENTENCE_LENGTH])) is not None


def only_retracts(sentence: str) -> bool:
    """Whether it is a bare "I changed my mind", which makes a change of the next sentence."""
    said = _spelt_out(sentence)
    return bool(_RETRACTS.search(said)) and not terms_of(_WHEN.sub("", _RETRACTS.sub("", said)))


def claims_of(sentence: str, *, follows_retraction: bool = False) -> list[Claim]:
    if len(sentence) > _MAX_SENTENCE_LENGTH:
        return []
    said = _spelt_out(sentence)
    # "We renamed it, can you fix the imports?" asserts what comes before the request.
    said = re.sub(r"(?i)(?<=\S)[,.]? (?:can|could|would|will) you\b.*", "", said)
    if _UNASSERTED.search(said):
        return []
    is_firm = follows_retraction or bool(_RETRACTS.search(said))
    may_change = not (_ADDS.search(said) or _LONG_AGO.search(said))
    found = []
    for part in _CLAUSE_END.split(_RETRACTS.sub("", said)):
        if _HEDGED.search(part):
            break
        clause, marks = _NOWADAYS.subn("", _OPENER.sub("", part))
        marks = 0 if marks and _SO_FAR.search(part) else marks  # "For two years now".
        clause = " ".join(_ADDS.sub("", _WHEN.sub("", clause)).split()).strip(" ,")
        for claim in _read(clause):
            if 0 < len(claim.terms | claim.left) <= _MAX_TERMS:
                is_change = may_change and (claim.is_change or is_firm or marks > 0)
                found.append(claim._replace(is_change=is_change))
    return found


def _spelt_out(sentence: str) -> str:
    """Without short forms and other people's words. A quoted name stays."""
    said = " ".join(sentence.replace("’", "'").replace("*", "").split())
    said = _QUOTATION.sub(lambda found: "" if found[0].count(" ") > 1 else found[0], said)
    for short, full in _SHORT_FORMS if "'" in said or "any more" in said else ():
        said = short.sub(full, said)
    return said


def _read(clause: str) -> Iterator[Claim]:
    is_own = bool(re.match(r"(?i)(?:i|we|always|use|prefer|stop|do not)\b", clause))
    left: frozenset[str] = frozenset()
    if instead := _INSTEAD.search(clause):
        left = terms_of(instead["left"])
        clause = clause[: instead.start()] + (instead["rest"] or "")
    for slot, pattern in _ONE_EACH.items():
        if (found := pattern.match(clause)) and not terms_of(found["value"]) & _TOOLS:
            value = terms_of(found["value"])
            if _NO_PLACE.match(found["value"]):
                return
            # A town may lie in the country that was named before.
            slot += "land" if _LAND.fullmatch(found["value"].rstrip(".")) else ""
            moves = bool(found.groupdict().get("moves"))
            yield Claim(value | {slot}, {"name": value}, is_change=moves, is_own=True)
            return
    for pattern in _CHANGES:
        if found := pattern.match(clause):
            parts = found.groupdict()
            if not _DENIES.search(parts.get("subject") or ""):
                claim = _change(parts)
                yield claim._replace(left=claim.left or left, is_own=is_own)
            return
    if not _DENIES.search(clause) and (state := _state(clause)):
        # "The form shows the id instead of the name" reports a fault, and no change.
        yield state._replace(left=left, is_change=bool(left) and is_own, is_own=is_own)


def _change(parts: Mapping[str, str | None]) -> Claim:
    subject, left, value = (parts.get(name) or "" for name in ("subject", "left", "value"))
    if parts.get("renames"):
        if not left and len(subject.split()) == 1:  # It is known only by its old name.
            subject, left = "", subject
        name = _last_name(value)
        return Claim(terms_of(subject) | name, {"label": name}, _last_name(left), is_change=True)
    if scoped := _CHOICE.match(value or left):
        subject += f" {scoped['subject']}"
        value, left = (scoped["value"], left) if value else ("", scoped["value"])
    values = _values(value) or ({"word": terms_of(value)} if value else {})
    # One leaves a town for a trip, too.
    given_up = terms_of(left) | ({"@employer"} if parts.get("quits") else set())
    return Claim(terms_of(f"{subject} {value}"), values, given_up, is_change=True)


def _state(clause: str) -> Claim | None:
    if found := _NAMED.match(clause):
        name = _last_name(found["value"])
        return Claim(terms_of(found["subject"]) | name, {"label": name})
    if (found := _ROLE.match(clause)) and (holder := _values(found["value"]).get("name")):
        return Claim(terms_of(found["subject"]) | holder, {"name": holder})
    if _ERRAND.match(clause):
        return None
    if found := _OWN.match(clause):
        rest = found["rest"]
        terms, values = terms_of(rest), _values(rest)
        is_choice = _PREFERS.search(rest) or re.match(r"(?i)\W*(?:use|using) ", rest)
        if is_choice and (choice := _CHOICE.match(rest)):
            values["word"] = terms_of(choice["value"])
        elif _PREFERS.search(rest) and len(words := _words(rest)) > 1:
            values["word"] = terms - terms_of(words[-1])  # "Short answers" are about answers.
        elif not values:
            values["activity"] = terms
    elif found := _THIRD.match(clause):
        rest = found["rest"]
        terms, values = terms_of(clause), _values(rest)
        if found["is"] and not values and len(terms_of(rest)) <= 2:
            # "The build is slow" and "the build is green now" can both hold.
            is_single = _SINGLES_OUT.search(found["subject"])
            values["word" if is_single else "quality"] = terms_of(rest)
    else:
        return None
    if _MANY_VALUED.search(rest) and "name" in values:
        values["activity"] = values.pop("name")
    return Claim(terms, values)


def _last_name(words: str) -> frozenset[str]:
    """The name that some words begin with, without the path that leads to it."""
    return terms_of("".join(_TOKEN.findall(words)[:1]).strip("`/").rpartition("/")[2])


def _values(words: str) -> dict[str, frozenset[str]]:
    """The days, numbers and names among the words that follow a verb."""
    found: dict[str, set[str]] = defaultdict(set)
    is_scope = False
    for token in _TOKEN.findall(words):
        lower = token.lower()
        sort = next((sort for sort, shape in _SORTS.items() if shape.fullmatch(token)), None)
        if sort is None and _UNIT.fullmatch(token) and found.keys() & {"number", "time"}:
            sort = "time" if lower in ("am", "pm") else "number"
        is_name = (token[0].isupper() and not token.isupper()) or _IDENTIFIER.match(token)
        if sort is None and (is_name or lower in _TOOLS) and not is_scope:
            sort = "name"
        is_scope = is_scope or lower in ("for", "of")  # A name after these says whose it is.
        if sort and (terms := terms_of(token)):
            found[sort] |= terms
    for sort in ("date", "time"):  # The 3 of "March 3" or "3 pm".
        if sort in found:
            found[sort] |= found.pop("number", set())
    return {sort: frozenset(terms) for sort, terms in found.items()}


def _words(text: str) -> list[str]:
    tokens = (token.strip("`").lower().removesuffix("'s") for token in _TOKEN.findall(text))
    return [word for word in tokens if word not in _EMPTY]


def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning. An identifier stays as it is."""
    words = {_SYNONYMS.get(word, word) for word in _words(text)}
    plain = {word for word in words if word.isalpha() and word not in _TOOLS}
    return frozenset((words - plain).union(stems(plain).values()))
