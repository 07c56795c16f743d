"""Listing rules, declaring one, and the user's verdict on one."""

import re

from sqlalchemy import Connection

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import RuleJudged
from palacelog.ledger.store import Operation
from palacelog.projections.rules import HALL, MAX_RULE_LENGTH, ROOM
from palacelog.projections.scope import Scope, confidential_error
from palacelog.recall.rules import STANDING, Finding, as_rules, findings, standing_rules
from palacelog.results import Rule, Saved
from palacelog.services.access import ReadService
from palacelog.services.notes import NoteService
from palacelog.services.requests import Filters
from palacelog.services.runtime import Runtime
from palacelog.services.supersede import SupersedeService
from palacelog.text.names import GENERAL, checked_name


class RuleService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._reads = reads

    def listed(self, filters: Filters, *, everything: bool) -> list[Rule]:
        def read(views: Connection) -> list[Rule]:
            scope = self._reads.scope(views, filters, may_be_empty=True, is_current=True)
            if everything:
                return as_rules(views, findings(views, scope, everything=True))
            return standing_rules(views, scope)

        return self._runtime.read(read)

    def add(self, notes: NoteService, text: str, wing: str | None) -> Rule:
        """A declared rule is a note, so that it can be found, edited, moved and replaced."""
        return self._declared(notes.save(text, self._checked_wing(text, wing), ROOM, HALL))

    def replace(
        self, notes: NoteService, links: SupersedeService, id: str, text: str, wing: str | None
    ) -> Rule:
        """Declare a rule in place of another, which ends with the latest time that it was said."""
        old = self._runtime.read(lambda views: _find(views, self._reads.gate(views), id))
        place = self._checked_wing(text, wing or self._rule(old.id).wing), ROOM, HALL
        last = old.said[-1]
        words = None if old.is_note else last.quote
        rule = self._declared(links.save(notes, last.drawer, words, text, place))
        # A rule of every project may still stand on what was said in the others.
        if any(each.id == old.id for each in self.listed(Filters(), everything=False)):
            self.judge(old.id, "rejected")
        return rule

    def _checked_wing(self, text: str, wing: str | None) -> str:
        """The wing to declare a rule in, if it may be declared."""
        wing = GENERAL if wing is None else checked_name(wing, "wing")
        if len(" ".join(text.split())) > MAX_RULE_LENGTH:
            raise UsageError(
                f"a rule is at most {MAX_RULE_LENGTH} characters; `palacelog save` takes more"
            )
        if self._runtime.read(self._reads.gate).hides(wing):
            raise confidential_error(f"the wing {wing!r}")
        return wing

    def _declared(self, saved: Saved) -> Rule:
        if saved.id is None:
            raise UsageError("nothing is left of the rule once its private parts are removed")
        rule = self._rule(saved.id)
        # To declare it again is to take back a rejection, or to prefer it to a later rule.
        return rule if rule.status == "declared" else self.judge(saved.id, "confirmed")

    def judge(self, id: str, verdict: str) -> Rule:
        found = self._runtime.read(lambda views: _find(views, self._reads.gate(views), id))
        judged = RuleJudged(id=found.id, rule=found.key, wing=found.wing, verdict=verdict)
        action = "confirm-rule" if verdict == "confirmed" else "reject-rule"
        self._runtime.ledger.append(Operation.begin(action), [Statement(payload=judged)])
        return self._rule(found.id)

    def _rule(self, id: str) -> Rule:
        return self._runtime.read(
            lambda views: as_rules(views, [_find(views, self._reads.gate(views), id)])[0]
        )


def _find(views: Connection, scope: Scope, id: str) -> Finding:
    """The rule with this id, or else the only one that cites this drawer, as a briefing does."""
    prefix = id.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise UsageError(f"{id[:80]!r} is not a rule's id, which has 4 or more hexadecimal digits")
    every = findings(views, scope, everything=True)
    citing = [each for each in every if any(said.drawer.startswith(prefix) for said in each.said)]
    matches = (
        [each for each in every if each.id.startswith(prefix)]
        or [each for each in citing if each.status in STANDING]
        or citing
    )
    if not matches:
        raise NotFoundError(f"there is no rule {prefix}; `palacelog rules --all` lists them")
    if len({each.id for each in matches}) > 1:
        rules = "; ".join(f"{rule.id} {rule.quote!r}" for rule in as_rules(views, matches[:5]))
        raise UsageError(f"{prefix} stands for several rules: {rules}")
    return matches[0]
