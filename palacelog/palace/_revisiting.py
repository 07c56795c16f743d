"""Going back: undoing an operation, a drawer's versions, and the difference between two times."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection

from palacelog._errors import UsageError
from palacelog._results.changes import Changes, Plan, Version
from palacelog._text.counting import counted
from palacelog.ledger._undoing import operation_id, reversal
from palacelog.palace._history import history
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._rehearsing import carry_out
from palacelog.palace._requests import Filters, local_now
from palacelog.projections._queries.drawers import full_id
from palacelog.projections._queries.history import lineage
from palacelog.recall._changes import changes, moment


class Revisiting:
    def __init__(self, parts: Parts, reading: Reading) -> None:
        self._parts = parts
        self._ledger = parts.ledger
        self._reading = reading

    def undo(
        self, operation: str | None, spare: Collection[str], *, apply: bool, plan: str | None
    ) -> Plan:
        id = operation_id(self._ledger, operation)
        action, drafts, kept = reversal(self._ledger, id)
        if action in spare:
            raise UsageError(f"operation {id} is a {action}, which only `palacelog undo` reverses")
        notices = [f"{'Undoing' if drafts else 'Nothing is left to undo of'} {action} {id}."]
        if action == "purge":
            notices.append("Purged text does not come back, but its source may be mined again.")
        if kept:
            notices.append(f"Left alone, since they were changed again: {counted(kept, 'value')}.")
        return carry_out(self._parts, "undo", drafts, notices, apply=apply, plan=plan)

    def history(self, id: str) -> list[Version]:
        def read(views: Connection) -> list[Version]:
            spans = [one for one in lineage(views, full_id(views, id)) if one.born != one.retired]
            self._reading.scope(
                views, Filters(wing=tuple(s.wing for s in spans)), may_be_empty=True
            )
            return history(views, self._ledger, spans)

        return self._parts.read(read)

    def diff(self, filters: Filters, first: int | datetime, last: int | datetime | None) -> Changes:
        ledger, now = self._ledger, local_now()

        def read(views: Connection) -> Changes:
            scope = self._reading.scope(views, filters, may_be_empty=True)
            ends = (first, ledger.head() if last is None else last)
            numbers = [ledger.number_at(end) if isinstance(end, datetime) else end for end in ends]
            if numbers[0] > numbers[1]:
                raise UsageError("the first time is after the second")
            one, other = (moment(views, scope._replace(known_at=n), n, now) for n in numbers)
            return changes(views, scope, one, other)

        return self._parts.read(read)
