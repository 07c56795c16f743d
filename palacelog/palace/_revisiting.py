"""Going back: undoing an operation, a drawer's versions, and the difference between two times."""

from collections.abc import Collection
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog._errors import UsageError
from palacelog._results.changes import Changes, Plan, Version
from palacelog._text.counting import counted
from palacelog._text.tokens import count_tokens
from palacelog.ledger._events import EditMade
from palacelog.ledger._undoing import operation_id, reversal
from palacelog.palace._parts import Parts
from palacelog.palace._reading import Reading
from palacelog.palace._rehearsing import carry_out
from palacelog.palace._requests import Filters, local_now
from palacelog.projections._queries.drawers import by_rows, full_id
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
            drawers = by_rows(views, [span.row for span in spans])
            events = self._ledger.numbered([n for s in spans for n in (s.born, s.retired) if n])
            versions: list[Version] = []
            for span in spans:
                header, drawer = events[span.born].header, drawers[span.row]
                version = Version(
                    drawer=drawer,
                    time=header.recorded_at,
                    action=header.action,
                    operation=header.operation,
                    event=span.born,
                    retired_by=events[span.retired].header.action if span.retired else None,
                )
                versions.append(version)
            return versions

        return self._with_overtaken(self._parts.read(read))

    def _with_overtaken(self, versions: list[Version]) -> list[Version]:
        """An edit that arrived after a later one never made a row."""
        for id in {one.drawer.id for one in versions}:
            shown = [one for one in versions if one.drawer.id == id]
            winner = shown[-1]
            for number, header, edit in self._ledger.versions(EditMade.key_of(id)):
                if isinstance(edit, EditMade) and all(v.drawer.text != edit.text for v in shown):
                    tokens = count_tokens(edit.text)
                    version = Version(
                        drawer=replace(winner.drawer, text=edit.text, tokens=tokens, live=False),
                        time=header.recorded_at,
                        action=header.action,
                        operation=header.operation,
                        event=number,
                        retired_by="edit",
                    )
                    versions.insert(versions.index(winner), version)
                    winner = version
        return versions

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
