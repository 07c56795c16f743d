"""Which of the things that were asked for, settled or saved still hold, and in what order."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from operator import eq
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from palacelog.ledger.events import WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.projections import rules as stored
from palacelog.projections.declarations import declared
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.replacements import PROPOSED, replaced
from palacelog.projections.rules import ASKED, PROPOSAL, STANCE, STATED, Evidence
from palacelog.projections.scope import Scope
from palacelog.recall.rule_wording import is_portable, of_requests, of_statement, sessions_of
from palacelog.results import Rule, RuleEvidence
from palacelog.text.names import GENERAL, make_id
from palacelog.text.practices import ACTS, PERSONAL, is_listed
from palacelog.text.requests import Force
from palacelog.text.terms import are_alike, words_of

STANDING = ("declared", "confirmed", "saved", "inferred")
_ORDER = (*STANDING, "proposed", "candidate", "replaced", "rejected")

# Judgements, checked by reading the rules of two coding histories at every date
# (benchmarks/rules.py). Twice may be chance; tests and builds fail in the course of any work.
_MIN_SESSIONS = 3
_MIN_SESSIONS_OF_ORDINARY_FAILURES = 4
_MIN_PROJECTS = 3
_MIN_PROJECTS_OF_A_TASTE = 2
# A rule that was asked for so many times more often than its opposite survives an exception.
_OUTWEIGHS = 3
# Ranks, in sessions of a repeated request. A rank halves after so many sessions without its rule,
# and a note's after so many newer notes, so that hundreds of notes do not bury all else.
_WORTH = {"saved": 8.0, "note": 0.5, "decision": 2.0, "preference": 2.0}
_LASTING_WORTH = 4.0
_HALVING_SESSIONS = 30
_HALVING_NOTES = 3
# These bound the time of a read, whatever the size of the palace.
_MAX_STATEMENTS = 30
_MAX_EVIDENCE = 50
_MAX_ELSEWHERE = 10
_MAX_LATER_SESSIONS = 300
_MAX_STANDING = 40
_MAX_CITES = 20

_K = TypeVar("_K", bound=Hashable)


class Finding(NamedTuple):
    """A rule before it is worded."""

    key: str
    """What a verdict names."""
    wing: str
    """The wing's key, or `general` for every project."""
    status: str
    said: Sequence[Evidence]
    """The earliest first."""
    replaced_by: str | None = None
    rank: float = 0.0
    is_shared: bool = False
    """Whether it was put together from the requests of several projects."""

    @property
    def holds_everywhere(self) -> bool:
        return self.is_shared or (self.is_note and self.wing == GENERAL)

    @property
    def is_note(self) -> bool:
        return self.key == self.said[0].drawer

    @property
    def id(self) -> str:
        return self.key if self.is_note else make_id("rule", self.wing, self.key)


def standing_rules(connection: Connection, scope: Scope) -> list[Rule]:
    """The rules that are fit to be pushed, best first: the wings' own and those of every project.

    Each `text` is a whole line, which needs only its `short_id`.
    """
    found = findings(connection, scope, everything=False)
    return as_rules(connection, [each for each in found if each.status in STANDING][:_MAX_STANDING])


def findings(connection: Connection, scope: Scope, *, everything: bool) -> list[Finding]:
    """The standing ones first. With `everything`, none is left out for being weak or old."""
    return _Reader(connection, scope, everything).findings()


def as_rules(connection: Connection, found: Sequence[Finding]) -> list[Rule]:
    branches = [_side_branch(each) for each in found]
    wordings = [
        of_statement(each.said, branch)
        if each.said[0].kind in (*STATED, PROPOSAL)
        else of_requests(each.said, projects=len({said.wing for said in each.said}))
        for each, branch in zip(found, branches, strict=True)
    ]
    drawers = by_rows(connection, [wording.quoted.row for wording in wordings])
    rules = []
    for each, branch, (text, quoted) in zip(found, branches, wordings, strict=True):
        cited = {said.drawer: said for said in [quoted, *reversed(each.said), quoted]}
        evidence = [
            RuleEvidence(
                id=said.drawer,
                session=None if each.is_note else said.session,
                time=said.time,
                quote=said.quote,
            )
            for said in list(cited.values())[:_MAX_CITES]
        ]
        rules.append(
            Rule(
                id=each.id,
                text=f"{text} (model-written)" if quoted.kind == PROPOSAL else text,
                status=each.status,
                kind="note" if each.is_note else quoted.kind,
                quote=quoted.quote,
                wing=None if each.holds_everywhere else drawers[quoted.row].wing,
                sessions=0 if each.is_note else sessions_of(each.said),
                last=each.said[-1].time,
                cites=[said.id for said in evidence],
                short_id=drawers[quoted.row].short_id,
                evidence=evidence,
                branch=branch,
                replaced_by=each.replaced_by,
                model_written=quoted.kind == PROPOSAL,
            )
        )
    return rules


def _side_branch(finding: Finding) -> str | None:
    branches = {said.branch for said in finding.said}
    return branches.pop() if finding.said[0].kind == "decision" and len(branches) == 1 else None


class _Reader:
    def __init__(self, connection: Connection, scope: Scope, everything: bool) -> None:
        self._connection, self._scope, self._everything = connection, scope, everything
        self._with_general = scope._replace(wings=scope.wings and (*scope.wings, GENERAL))
        self._least = Force.EMPHATIC if everything else Force.LASTING
        self._replacements: dict[Evidence, str] = {}
        self._by_subject: dict[str, list[Evidence]] = {}
        self._stances: dict[tuple[str, str], list[Evidence]] = {}
        self._declared: set[str] = set()
        self._starts = cache(self._session_starts)
        given = stored.verdicts(connection, scope)
        wings = Renamings(declared(connection, WingRenamed, scope.known_at) if given else ())
        self._verdicts = {(key, wings.current(wing)): verdict for key, wing, verdict in given}
        self._verdicts_of_notes = {key: verdict for key, _, verdict in given}

    def findings(self) -> list[Finding]:
        connection, scope = self._connection, self._scope
        confirmed = [key for (key, _), verdict in self._verdicts.items() if verdict == "confirmed"]
        kept = stored.of_rules(connection, self._with_general, confirmed)
        statements = self._statements(kept)
        stances = stored.stances_in(connection, scope, {each.row for each in statements})
        self._stances = _grouped(stances, lambda each: (each.drawer, each.quote))
        self._declared = {each.drawer for each in statements if each.kind == "declared"}
        subjects = stored.recurring_subjects(connection, scope, least=self._least)
        subjects += [each.subject for each in (*kept, *stances) if each.kind not in STATED]
        said = stored.about(connection, self._with_general, set(subjects), _MAX_EVIDENCE)
        proposals = stored.stated(connection, scope, PROPOSAL, None) if self._everything else []
        found = _without_known_proposals(self._weighed({*said, *statements, *proposals}))
        local = [each for each in found if self._applies(each)]
        found += self._in_other_projects(local, known={*said})
        distinct = {each.id: each for each in [*local, *self._of_every_project(found)]}
        return _without_repeats(self._ranked(distinct.values()), self._stances_of)

    def _in_other_projects(self, local: Sequence[Finding], known: set[Evidence]) -> list[Finding]:
        """What is asked for elsewhere, on the subjects that the scope has no rule about."""
        if not self._scope.wings:
            return []
        connection, anywhere = self._connection, self._scope._replace(wings=())
        settled = {each.said[0].subject for each in local if each.status in STANDING}
        shared = stored.recurring_subjects(
            connection, anywhere, least=self._least, wings=_MIN_PROJECTS_OF_A_TASTE
        )
        subjects = set(filter(is_listed, shared)) - settled
        return self._weighed(
            {*stored.about(connection, anywhere, subjects, _MAX_ELSEWHERE)} - known
        )

    def _weighed(self, evidence: set[Evidence]) -> list[Finding]:
        said = _without_copies(evidence)
        links = replaced(self._connection, self._scope, {each.drawer for each in said})
        for each in said:
            link = links.covering(each.drawer, each.quote)
            is_confirmed = self._verdict(each.rule, each.wing) == "confirmed"
            if link and not (link.reason == PROPOSED and is_confirmed):
                self._replacements[each] = link.new
            elif self._has_a_say(each):
                self._by_subject.setdefault(each.subject, []).append(each)
        by_rule = _grouped(
            (each for each in said if each.kind != STANCE), lambda each: (each.rule, each.wing)
        )
        return [
            self._judged(key, wing, own)
            for (key, wing), own in by_rule.items()
            if any(each.force >= Force.HABIT for each in own)
        ]

    def _statements(self, confirmed: Sequence[Evidence]) -> list[Evidence]:
        """Notes and decisions. A note that was saved without a wing holds in every project."""
        return [each for each in confirmed if each.kind in STATED] + [
            each
            for kind in STATED
            for each in stored.stated(
                self._connection,
                self._scope if kind in ("decision", "preference") else self._with_general,
                kind,
                None if self._everything or kind == "declared" else _MAX_STATEMENTS,
            )
        ]

    def _has_a_say(self, said: Evidence) -> bool:
        """Whether it can end a rule. A failure is no opinion, and what was rejected is none."""
        is_rejected = "rejected" in (
            self._verdicts_of_notes.get(said.drawer),
            self._verdict(said.rule, said.wing),
        )
        return said.kind != "complaint" and not is_rejected

    def _applies(self, finding: Finding) -> bool:
        wings = self._scope.wings
        return not wings or finding.wing in wings or finding.holds_everywhere

    def _verdict(self, key: str, wing: str) -> str | None:
        """A rule that was rejected for every project stays so where it comes up by itself."""
        everywhere = self._verdicts.get((key, GENERAL))
        return self._verdicts.get((key, wing), everywhere if everywhere == "rejected" else None)

    def _stances_of(self, finding: Finding) -> Sequence[Evidence]:
        last = finding.said[-1]
        return self._stances.get((last.drawer, last.quote), ()) if last.kind in STATED else [last]

    def _judged(self, key: str, wing: str, said: Sequence[Evidence]) -> Finding:
        """What was said under one key in one wing, with its status.

        The user's verdict comes first, though a replacement that takes away all of the evidence
        ends even a confirmed rule. Then the latest word on the subject decides: a rule is over when
        its opposite came later. If the opposite came earlier, the rule has to earn its place anew
        from there, unless it is by far the more usual of the two.
        """
        finding = Finding(key, wing, "candidate", said)
        verdict = self._verdicts_of_notes.get(key) if finding.is_note else self._verdict(key, wing)
        if verdict == "rejected":
            return finding._replace(status="rejected")
        # To replace one wording of a request is to replace those before it too.
        ended = max((at for at, each in enumerate(said) if each in self._replacements), default=-1)
        if ended == len(said) - 1:
            return finding._replace(status="replaced", replaced_by=self._replacements[said[-1]])
        said = said[ended + 1 :]
        finding, last = finding._replace(said=said), said[-1]
        if verdict == "confirmed":
            return finding._replace(status="declared" if last.kind == "declared" else "confirmed")
        if last.kind == PROPOSAL:  # It stands only once it is confirmed.
            return finding._replace(status="proposed")
        contrary = self._contrary(finding)
        later = [each for each in contrary if each.instant > last.instant]
        if last.kind == "declared":  # Only another declaration ends it.
            later = [each for each in later if each.drawer in self._declared]
        elif rivals := [each for each in contrary if each.drawer in self._declared]:
            return finding._replace(status="replaced", replaced_by=rivals[-1].drawer)
        if end := _ending(said, later):
            return finding._replace(status="replaced", replaced_by=end.drawer)
        if finding.is_note:
            return finding._replace(status="declared" if last.kind == "declared" else "saved")
        if last.kind in STATED:
            holds = any(each.force == Force.LASTING for each in said)
        else:
            holds = _is_established(_since_contrary(said, contrary))
        return finding._replace(status="inferred" if holds else "candidate")

    def _contrary(self, finding: Finding) -> list[Evidence]:
        """What speaks against a rule in its own wings. A side branch speaks only for itself."""
        wings = {finding.wing, *(each.wing for each in finding.said)}
        own = finding.said[-1]
        found = (
            other
            for stance in self._stances_of(finding)
            for other in self._by_subject.get(stance.subject, ())
            if other.wing in wings
            and other.rule != stance.rule
            and other.stance.contradicts(stance.stance)
            and (other.kind != STANCE or other.branch in (None, own.branch))
        )
        return sorted(found, key=_in_time)

    def _of_every_project(self, found: Sequence[Finding]) -> Iterator[Finding]:
        """Requests that come up in several projects, unless the scope's own have spoken."""
        wings = self._scope.wings
        spoken = {
            each.key
            for each in found
            if each.wing in wings
            and each.status != "candidate"
            and not self._is_rejected_for_all(each)
        }
        asked = (
            said
            for each in found
            if each.status in ("inferred", "confirmed", "candidate")
            or self._is_rejected_for_all(each)
            for said in each.said
            if said.kind == "request" and is_listed(said.subject) and is_portable(said)
        )
        for key, said in _grouped(sorted(asked, key=_in_time), lambda each: each.rule).items():
            stance = said[0].stance
            is_taste = stance.subject.startswith(PERSONAL)
            projects = len({each.wing for each in said if each.force >= Force.HABIT})
            is_opposed = any(
                other.wing in wings and other.stance.contradicts(stance)
                for other in self._by_subject.get(stance.subject, ())
            )
            least = _MIN_PROJECTS_OF_A_TASTE if is_taste else _MIN_PROJECTS
            if projects >= least and key not in spoken and not is_opposed:
                yield self._judged(key, GENERAL, said)._replace(is_shared=True)

    def _is_rejected_for_all(self, finding: Finding) -> bool:
        """Whether it is rejected only because the same rule of every project is."""
        key, given = finding.key, self._verdicts
        return given.get((key, GENERAL)) == "rejected" and (key, finding.wing) not in given

    def _session_starts(self, wing: str) -> list[float]:
        scope = self._scope._replace(wings=(wing,))
        return stored.session_starts(self._connection, scope, _MAX_LATER_SESSIONS)

    def _ranked(self, found: Iterable[Finding]) -> list[Finding]:
        newer_notes: dict[tuple[str, str], int] = defaultdict(int)
        ranked = []
        for each in sorted(
            found, key=lambda each: (*_in_time(each.said[-1]), each.id), reverse=True
        ):
            last = each.said[-1]
            if each.status not in STANDING:
                rank = float(sessions_of(each.said))
            elif each.is_note:
                rank = _WORTH.get(last.kind, 0) / (
                    1 + newer_notes[last.kind, each.wing] / _HALVING_NOTES
                )
                newer_notes[last.kind, each.wing] += 1
            else:
                starts = self._starts(last.wing)
                since = len(starts) - bisect_right(starts, last.instant)
                is_lasting = any(said.force == Force.LASTING for said in each.said)
                worth = _WORTH.get(last.kind, _LASTING_WORTH if is_lasting else 0)
                rank = (worth + sessions_of(each.said)) / (1 + since / _HALVING_SESSIONS)
            ranked.append(each._replace(rank=rank))
        # What was saved and what was inferred compete on rank.
        tiers = {
            **{status: at for at, status in enumerate(_ORDER)},
            "inferred": _ORDER.index("saved"),
        }
        return sorted(ranked, key=lambda each: (tiers[each.status], -each.rank))


def _grouped(said: Iterable[Evidence], key: Callable[[Evidence], _K]) -> dict[_K, list[Evidence]]:
    groups: dict[_K, list[Evidence]] = {}
    for each in said:
        groups.setdefault(key(each), []).append(each)
    return groups


def _in_time(said: Evidence) -> tuple[float, str, str, str, str]:
    return said.instant, said.drawer, said.rule, said.kind, said.quote


def _without_known_proposals(found: Sequence[Finding]) -> list[Finding]:
    """A model is not heard on words that are a rule already, or that the user has rejected."""
    settled = (each for each in found if each.status in (*STANDING, "rejected"))
    quotes = _grouped((said for each in settled for said in each.said), lambda said: said.drawer)

    def is_known(proposal: Evidence) -> bool:
        own = words_of(proposal.quote)
        others = (words_of(said.quote) for said in quotes.get(proposal.drawer, ()))
        return any(words and (words <= own or own <= words) for words in others)

    return [each for each in found if each.status != "proposed" or not is_known(each.said[-1])]


def _without_copies(said: Iterable[Evidence]) -> list[Evidence]:
    """In the order of time, less the turns that a forked or resumed session only replays."""
    seen: set[tuple[object, ...]] = set()
    kept = []
    for each in sorted(said, key=_in_time):
        marks = [(each.prompt, each.instant), *([(each.echo,)] if each.echo else [])]
        own = {(each.wing, each.rule, each.kind, *mark) for mark in marks}
        if seen.isdisjoint(own):
            kept.append(each)
        seen |= own
    return kept


def _is_firm(said: Evidence) -> bool:
    return said.force != Force.ORDER and not said.is_momentary


def _ending(said: Sequence[Evidence], later: Sequence[Evidence]) -> Evidence | None:
    """Which later contrary word ends a rule. One exception for the work in hand does not."""
    if firm := [each for each in later if _is_firm(each)]:
        return firm[-1]
    if not later or any(each.force == Force.LASTING for each in said):
        return None
    return later[-1] if said[-1].is_negated or sessions_of(later) > 1 else None


def _since_contrary(said: Sequence[Evidence], contrary: Sequence[Evidence]) -> Sequence[Evidence]:
    earlier = [each for each in contrary if each.instant < said[-1].instant]
    is_reversed = any(each.force in (Force.LASTING, Force.IMPLIED) for each in earlier)
    if not earlier or (not is_reversed and sessions_of(said) >= _OUTWEIGHS * sessions_of(earlier)):
        return said
    return [each for each in said if each.instant > earlier[-1].instant]


def _is_established(said: Sequence[Evidence]) -> bool:
    strong = [each for each in said if each.force >= Force.HABIT]
    if any(each.force == Force.LASTING for each in strong):
        return True
    if all(each.is_momentary for each in strong):
        return False
    sessions, subject = sessions_of(strong), strong[0].subject
    if all(each.kind == "complaint" for each in strong):
        is_ordinary = subject in ("run tests", "run build")
        return sessions >= (_MIN_SESSIONS_OF_ORDINARY_FAILURES if is_ordinary else _MIN_SESSIONS)
    if sessions != _MIN_SESSIONS - 1 or subject in ACTS:
        return sessions >= _MIN_SESSIONS
    # Two sessions will do if something else speaks for the rule.
    is_supported = is_listed(subject) and len(said) >= _MIN_SESSIONS
    return is_supported or any(each.force == Force.EMPHATIC for each in strong)


def _without_repeats(
    ranked: Sequence[Finding], stances_of: Callable[[Finding], Sequence[Evidence]]
) -> list[Finding]:
    """Say each thing once. What repeats a note or a better statement is only a candidate."""
    told: dict[str, list[set[str]]] = defaultdict(list)
    covered: dict[str, set[str]] = defaultdict(set)
    repeats = set()
    standing = [each for each in ranked if each.status in STANDING]
    for each in sorted(standing, key=lambda each: (not each.is_note, each.said[0].kind in ASKED)):
        if each.said[0].kind in ASKED:
            # One clause may ask for two things, and is then the evidence of both.
            own = {f"{said.drawer} {said.quote}" for said in each.said}
            is_repeat = own <= covered[each.wing] or any(
                each.key in covered[wing] for wing in (each.wing, GENERAL)
            )
            covered[each.wing] |= own
        else:
            # Notes that differ in one word may differ in what matters.
            words, is_same = words_of(each.said[-1].quote), eq if each.is_note else are_alike
            is_repeat = any(is_same(words, other) for other in told[each.wing] + told[GENERAL])
            told[each.wing].append(words)
            if each.is_note:
                covered[each.wing] |= {said.rule for said in stances_of(each)}
        if is_repeat and each.status in ("saved", "inferred"):
            repeats.add(each.id)
    kept = [each._replace(status="candidate") if each.id in repeats else each for each in ranked]
    return sorted(
        kept, key=lambda each: 0 if each.status in STANDING else _ORDER.index(each.status)
    )
