"""Whether one remark replaces another: a change of a claim, or a withdrawn conclusion.

A false replacement hides a truth, so it takes both a marker of change and the same subject, and in
doubt nothing is replaced. Raise the version of the replacements projector after any change.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from palacelog.text.claims import Claim, claims_of, only_retracts, terms_of
from palacelog.text.sentences import sentences
from palacelog.text.switches import RIVALS
from palacelog.text.terms import stems, stop_words_of, words_of

_LABEL = re.compile(r"^(?:User|Assistant|Agent)(?: \(\w+\))?: ", re.MULTILINE)
# A judgement: fewer words than this, as in "Noted, thanks", state nothing.
_MIN_STATEMENT_TERMS = 2
# Sorts of values of which a subject may have many.
_MANY = ("activity", "quality")

_CAUSE = (
    r"(?:(?:root|real|actual|likely|main|underlying) )*(?:cause|culprit|problem|issue|reason|bug)"
)
_CONCLUDES = re.compile(
    rf"(?i)\b(?:the {_CAUSE}(?: here| of [^,.]{{1,60}}?)? (?:is|was)\b|"
    r"(?:root cause|diagnosis|most likely)\W{0,2}:"
    rf"|(?:is|are|was) (?:almost certainly |probably |likely )?the {_CAUSE}\b|caused by|is causing"
    r"|(?:fails|failing|failed|crashes|happens|hangs|breaks) because|is due to)"
)
_WITHDRAWS = re.compile(
    r"(?i)\bI was (?:wrong|mistaken)(?: (?:about|that|to blame) (?P<about>[^,;:—–]+))?"
    r"|\bmy (?:earlier|previous|first|initial|original) (?:diagnosis|theory|hypothesis|conclusion"
    r"|explanation|guess)(?: (?:about|of|that) (?P<theory>[^,;:—–]+?))? was (?:wrong|incorrect)"
    r'|["“](?P<quoted>[^"”]+)["”] (?:claim|framing|theory|hypothesis|explanation)'
    r"[^,;]{0,40} was wrong"
    rf"|(?P<blamed>[^,;:—–]+?) (?:(?:was|were|is)(?: not|n['’]t)(?: actually| really)? the {_CAUSE}"
    r"(?= after all| at all|\s*[,.;:!—–]|$)|(?:was|were|turned out to be) a red herring)"
)
_MAY_WITHDRAW = re.compile(
    rf"(?i)was (?:wrong|mistaken|incorrect)|red herring|t (?:\w+ly )*the {_CAUSE}"
)
_DOUBTS = re.compile(r"(?i)\?|\b(?:if|unless|whether|maybe|perhaps|might|could)\b")
_NAMES_A_CAUSE = re.compile(
    r"(?i)\b(?:cause[ds]?|culprit|diagnosis|red herring|real (?:problem|issue))"
)
_FILLER = terms_of(
    "original motivation turns out looks like seems right actually think found given"
)
# A judgement: what takes something back retells it in mostly the same words.
_MIN_RETOLD = 2 / 3
_MAX_SENTENCE_LENGTH = 600


class Remark(NamedTuple):
    """A sentence that can replace another, or be replaced."""

    sentence: str
    claims: tuple[Claim, ...] = ()
    concludes: frozenset[str] | None = None
    """The terms of a sentence that names a cause."""
    withdraws: frozenset[str] | None = None
    """The terms of what it takes back. With none, that is the cause which was last named."""


def remarks_of(text: str, *, personal: bool) -> Iterator[Remark]:
    """Those of one message. Only a person's words make claims, but anybody concludes."""
    has_causes = bool(_MAY_WITHDRAW.search(text) or _CONCLUDES.search(text))
    said = [text[start:end] for start, end in sentences(text)] if personal or has_causes else []
    for index, sentence in enumerate(said):
        if len(sentence) > _MAX_SENTENCE_LENGTH:
            continue
        remark = Remark(sentence)
        if personal:
            follows = index > 0 and only_retracts(said[index - 1])
            remark = Remark(sentence, tuple(claims_of(sentence, follows_retraction=follows)))
        if has_causes and not _DOUBTS.search(sentence):
            withdrawn = _withdrawn(sentence, " ".join(said[index : index + 2]))
            concludes = withdrawn is None and _CONCLUDES.search(sentence)
            remark = remark._replace(
                withdraws=withdrawn,
                concludes=terms_of(sentence.replace("-", " ")) if concludes else None,
            )
        if remark != Remark(sentence):
            yield remark


def _withdrawn(sentence: str, with_next: str) -> frozenset[str] | None:
    found = _MAY_WITHDRAW.search(sentence) and _WITHDRAWS.search(sentence)
    if not found:
        return None
    terms = terms_of("".join(filter(None, found.groups())).replace("-", " ")) - _FILLER
    return terms if terms or _NAMES_A_CAUSE.search(with_next) else None


def withdraws(later: Remark, earlier: Remark, *, is_next_turn: bool) -> bool:
    """For two remarks of one session."""
    if later.withdraws is None or earlier.concludes is None:
        return False
    if not later.withdraws:
        return is_next_turn
    return len(later.withdraws & earlier.concludes) >= _MIN_RETOLD * len(later.withdraws)


def subjects(remark: Remark) -> set[str]:
    """The keys under which the changes that could replace a remark look for it."""
    return {
        key
        for claim in remark.claims
        for key in (*_frames(claim), *(term for value in claim.values.values() for term in value))
    }


def targets(remark: Remark) -> set[str]:
    """The `subjects` of the remarks that it could replace."""
    changed = (claim for claim in remark.claims if claim.is_change)
    return {key for claim in changed for key in (*_frames(claim), *claim.left)}


def _frames(claim: Claim) -> dict[str, frozenset[str]]:
    """Each value, under a key that is made of its sort and of all else that the claim says."""
    found = {}
    for sort, value in claim.values.items():
        if sort not in _MANY and (rest := claim.terms - value):
            found[f"{sort}={' '.join(sorted(rest))}"] = value
        for tool in value & RIVALS.keys() if sort != "activity" else ():
            rest = claim.terms - {tool} - terms_of(RIVALS[tool])
            found[f"{RIVALS[tool]}={' '.join(sorted(rest))}"] = frozenset({tool})
    return found


def changes(later: Remark, earlier: Remark) -> bool:
    """For two remarks of one person."""
    pairs = ((new, old) for new in later.claims if new.is_change for old in earlier.claims)
    return any(_gives_up(new, old) or _gives_another_value(new, old) for new, old in pairs)


def _gives_up(new: Claim, old: Claim) -> bool:
    """As "we no longer host the blog on Netlify" does, which has to name most of the old value."""
    if not (new.left and new.left <= old.terms and new.subject <= old.terms):
        return False
    held = new.terms - new.subject
    if held and held <= old.terms:
        return False
    return any(
        2 * len(value & new.left) >= len(value) > 0
        and (sort not in _MANY or len(new.left | new.subject) >= _MIN_RETOLD * len(old.terms))
        # That I left Lisbon does not end "the conference is in Lisbon".
        and (old.is_own or bool(new.subject) or sort == "label" or bool(held))
        for sort, value in old.values.items()
    )


def _gives_another_value(new: Claim, old: Claim) -> bool:
    """The two say the same but for one value. A new name need not be given."""
    theirs = _frames(old)
    return any(
        key in theirs
        and (not value or not (value <= theirs[key] or theirs[key] <= value))
        and (not new.left or not new.left.isdisjoint(old.terms))
        for key, value in _frames(new).items()
    )


def sentences_with(text: str, words: str) -> list[str]:
    """The sentences of a drawer that have these words, or that are among them."""
    wanted = " ".join(words.casefold().split())
    said = ((sentence, " ".join(sentence.casefold().split())) for sentence in _sentences(text))
    return [sentence for sentence, own in said if wanted and (wanted in own or own in wanted)]


def sentences_about(text: str, other: str) -> list[str]:
    """The sentences of an exchange that have most to do with another text.

    It gives none if they cannot be told from the rest, or if there is no rest.
    """
    wanted = _terms(other)
    said = {sentence: _terms(sentence) for sentence in _sentences(text)}
    shared = {s: len(own & wanted) for s, own in said.items() if len(own) >= _MIN_STATEMENT_TERMS}
    most = max(shared.values(), default=0)
    best = [sentence for sentence, count in shared.items() if count == most]
    return best if len(best) < len(shared) else []


def is_all_of(text: str, sentence: str) -> bool:
    """Whether a drawer says nothing but this."""
    return len(_terms(_LABEL.sub("", text).replace(sentence, "", 1))) < _MIN_STATEMENT_TERMS


def _sentences(text: str) -> list[str]:
    text = _LABEL.sub("", text)
    return [text[start:end] for start, end in sentences(text)]


def _terms(text: str) -> set[str]:
    words = words_of(text)
    return set(stems(words - stop_words_of(words)).values())
