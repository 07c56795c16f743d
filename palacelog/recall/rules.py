"""Which of the things that were asked for, settled or saved still hold, and in what order."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from palacelog.ledger.events import WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.projections import rules as stored
from palacelog.projections.declarations import declared
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.replacements import replaced
from palacelog.projections.rules import STANCE, STATED, Evidence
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
_MAX_EVIDENCE = 200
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
        if each.said[0].kind in STATED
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
                text=text,
                status=each.status,
                kind="note" if each.is_note else quoted.kind,
                quote=quoted.quote,
                wing=None if each.wing == GENERAL else drawers[quoted.row].wing,
                sessions=0 if each.is_note else sessions_of(each.said),
                last=each.said[-1].time,
                cites=[said.id for said in evidence],
                short_id=drawers[quoted.row].short_id,
                evidence=evidence,
                branch=branch,
                replaced_by=each.replaced_by,
            )
        )
    return rules


def _side_branch(finding: Finding) -> str | None:
    branches = {said.branch for said in finding.said}
    return branches.pop() if finding.said[0].kind == "decision" and len(branches) == 1 else None


class _Reader:
    def __init__(self, connection: Connection, scope: Scope, everything: bool) -> None:
        self._connection, self._scope, self._everything = connection, scope, everything
        self._anywhere = scope._replace(wings=())
        self._starts = cache(self._session_starts)
        given = stored.verdicts(connection, scope)
        wings = Renamings(declared(connection, WingRenamed, scope.known_at) if given else ())
        self._verdicts = {(key, wings.current(wing)): verdict for key, wing, verdict in given}
        self._verdicts_of_notes = {key: verdict for key, _, verdict in given}

    def findings(self) -> list[Finding]:
        connection, scope = self._connection, self._scope
        confirmed = [key for (key, _), verdict in self._verdicts.items() if verdict == "confirmed"]
        kept = stored.of_rules(connection, self._anywhere, confirmed)
        statements = self._statements(kept)
        stances = stored.stances_in(connection, scope, {each.row for each in statements})
        least = Force.EMPHATIC if self._everything else Force.LASTING
        own = stored.recurring_subjects(connection, scope, least=least)
        own += [each.subject for each in (*kept, *stances) if each.kind not in STATED]
        shared = stored.recurring_subjects(
            connection, self._anywhere, least=least, wings=_MIN_PROJECTS_OF_A_TASTE
        )
        with_general = scope._replace(wings=scope.wings and (*scope.wings, GENERAL))
        said = stored.about(connection, with_general, set(own), _MAX_EVIDENCE)
        said += stored.about(connection, self._anywhere, shared, _MAX_EVIDENCE)
        said = _without_copies({*said, *statements})
        links = replaced(connection, scope, {each.drawer for each in said})
        self._replacements = {
            each: link.new for each in said if (link := links.covering(each.drawer, each.quote))
        }
        self._by_subject = _grouped(
            (each for each in said if self._has_a_say(each)), lambda each: each.subject
        )
        self._stances = _grouped(stances, lambda each: (each.drawer, each.quote))
        self._declared = {each.drawer for each in statements if each.kind == "declared"}
        by_rule = _grouped(
            (each for each in said if each.kind != STANCE), lambda each: (each.rule, each.wing)
        )
        found = [
            self._judged(key, wing, evidence)
            for (key, wing), evidence in by_rule.items()
            if evidence[0].kind in STATED or any(each.force >= Force.HABIT for each in evidence)
        ]
        local = [each for each in found if self._applies(each)]
        ranked = self._ranked([*local, *self._of_every_project(found)])
        return _without_repeats(ranked, self._stances_of)

    def _statements(self, confirmed: Sequence[Evidence]) -> list[Evidence]:
        """Notes and decisions. A note that was saved without a wing holds in every project."""
        scope = self._scope
        with_general = scope._replace(wings=scope.wings and (*scope.wings, GENERAL))
        return [each for each in confirmed if each.kind in STATED] + [
            each
            for kind in STATED
            for each in stored.stated(
                self._connection,
                scope if kind in ("decision", "preference") else with_general,
                kind,
                None if self._everything or kind == "declared" else _MAX_STATEMENTS,
            )
        ]

    def _has_a_say(self, said: Evidence) -> bool:
        """Whether it can end a rule. A failure is no opinion, and what was withdrawn is none."""
        is_rejected = "rejected" in (
            self._verdicts_of_notes.get(said.drawer),
            self._verdict(said.rule, said.wing),
        )
        return said.kind != "complaint" and said not in self._replacements and not is_rejected

    def _applies(self, finding: Finding) -> bool:
        wings = self._scope.wings
        return not wings or finding.wing in wings or (finding.is_note and finding.wing == GENERAL)

    def _verdict(self, key: str, wing: str) -> str | None:
        return self._verdicts.get((key, wing)) or self._verdicts.get((key, GENERAL))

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
            and other.stance.contradicts(stance.stance)
            and (other.kind != STANCE or other.branch in (None, own.branch))
        )
        return sorted(found, key=_in_time)

    def _of_every_project(self, found: Sequence[Finding]) -> Iterator[Finding]:
        """Requests that come up in several projects, unless the scope's own say otherwise."""
        asked = (
            said
            for each in found
            if each.status in ("inferred", "confirmed", "candidate")
            or self._verdicts.get((each.key, GENERAL))
            for said in each.said
            if said.kind == "request" and is_listed(said.stance)
        )
        for key, said in _grouped(sorted(asked, key=_in_time), lambda each: each.rule).items():
            is_taste = said[0].subject.startswith(PERSONAL)
            projects = len({each.wing for each in said if each.force >= Force.HABIT})
            # A command or a file belongs to its project.
            portable = [each for each in said if is_portable(each)]
            if not portable or projects < (_MIN_PROJECTS_OF_A_TASTE if is_taste else _MIN_PROJECTS):
                continue
            finding = self._judged(key, GENERAL, portable)
            is_refused = any(
                self._verdicts.get((key, wing)) == "rejected" for wing in self._scope.wings
            ) or any(
                other.wing in self._scope.wings and other.stance.contradicts(said[0].stance)
                for other in self._by_subject.get(said[0].subject, ())
            )
            if not is_refused and len({each.wing for each in portable}) > 1:
                yield finding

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
    is_supported = is_listed(strong[0].stance) and len(said) >= _MIN_SESSIONS
    return is_supported or any(each.force == Force.EMPHATIC for each in strong)


def _without_repeats(
    ranked: Sequence[Finding], stances_of: Callable[[Finding], Sequence[Evidence]]
) -> list[Finding]:
    """Say each thing once. A rule that repeats a better one is a candidate, while that stands."""
    told: dict[str, list[tuple[set[str], set[str]]]] = defaultdict(list)
    kept = []
    for each in ranked:
        if each.status not in STANDING:
            kept.append(each)
            continue
        stances = {said.rule for said in stances_of(each)}
        words = words_of(each.said[-1].quote) if each.said[-1].kind in STATED else set()
        is_inferred_request = each.status == "inferred" and not words
        is_repeat = each.status in ("saved", "inferred") and any(
            (is_inferred_request and stances <= others)
            or (bool(words) and words == their_words)
            or (bool(words) and not each.is_note and are_alike(words, their_words))
            for wing in {each.wing, *(told if each.wing == GENERAL else [GENERAL])}
            for others, their_words in told[wing]
        )
        if not is_repeat:
            told[each.wing].append((stances, words))
        kept.append(each._replace(status="candidate") if is_repeat else each)
    return sorted(
        kept, key=lambda each: 0 if each.status in STANDING else _ORDER.index(each.status)
    )
