"""Declaring that a drawer, or a statement in it, is replaced, or that it still holds."""

from collections.abc import Iterator

from sqlalchemy import Connection

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.drafts.base import Entry, Live, NoteDraft, Statements
from palacelog.ledger.events import Id, NoteSaved, ReplacementSet, Text
from palacelog.ledger.store import Operation
from palacelog.projections.replacements import claimed_replacements, leads_to, links
from palacelog.results import Drawer, Saved
from palacelog.services.access import ReadService
from palacelog.services.notes import NoteService
from palacelog.services.runtime import Runtime
from palacelog.text.changes import sentences_about, sentences_with
from palacelog.text.names import checked_hall, checked_name, name_key


class _ReplacingNote(NoteDraft, frozen=True, kw_only=True):
    """A note and its link in one unit. Only the filtered text gives the note's id."""

    old: Id
    statements: tuple[Text, ...]
    inbound: tuple[tuple[Id, Id], ...]

    def entries(self, live: Live) -> Iterator[Entry]:
        for entry in super().entries(live):
            yield entry
            if isinstance(note := entry.payload, NoteSaved):
                yield from map(Entry, _linking(self.old, self.statements, note.id, self.inbound))


def _linking(
    old: str, statements: tuple[str, ...], new: str, inbound: tuple[tuple[str, str], ...]
) -> list[ReplacementSet]:
    """`inbound` are the links that lead to `old`. Going back to an earlier drawer ends its own."""
    if old == new:
        raise UsageError("a drawer cannot replace itself")
    ended = (ReplacementSet.between(*ends, is_denied=True) for ends in inbound if ends[0] == new)
    return [*ended, ReplacementSet.between(old, new, statements=statements)]


class SupersedeService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._reads = reads

    def supersede(self, old_id: str, new_id: str, statement: str | None) -> Drawer:
        new = self._live(new_id)
        old, statements = self._target(old_id, statement, new.text)
        self._append(_linking(old.id, statements, new.cites or new.id, self._inbound(old.id)))
        return self._live(old.id)

    def save(
        self,
        notes: NoteService,
        old_id: str,
        statement: str | None,
        text: str,
        place: tuple[str | None, str | None, str | None],
    ) -> Saved:
        """Save a note that replaces a drawer. What `place` leaves open is as that drawer has it."""
        old, statements = self._target(old_id, statement, text)
        wing, room, hall = place
        wing = old.wing if wing is None else checked_name(wing, "wing")
        beside = old.room if name_key(wing) == name_key(old.wing) else None
        draft = _ReplacingNote(
            text=text,
            wing=wing,
            room=beside if room is None else checked_name(room, "room"),
            hall=(old.hall if old.kind == "note" else None) if hall is None else checked_hall(hall),
            old=old.id,
            statements=statements,
            inbound=self._inbound(old.id),
        )
        return notes.append_note("supersede", draft)

    def reinstate(self, id: str) -> Drawer:
        """Deny all that replaces a drawer now. What is said later can still replace it."""
        drawer = self._live(id)
        old = drawer.cites or drawer.id
        claimed = self._runtime.read(
            lambda views: claimed_replacements(views, self._reads.gate(views), old)
        )
        if not claimed and drawer.superseded_by:
            raise UsageError(
                f"drawer {drawer.short_id} only repeats replaced words; name the exchange of its "
                "turn, which `palacelog timeline` shows"
            )
        if not claimed:
            raise UsageError(f"nothing replaces drawer {drawer.short_id}")
        self._append([ReplacementSet.between(old, new, is_denied=True) for new in sorted(claimed)])
        return self._live(drawer.id)

    def _target(self, id: str, words: str | None, new_text: str) -> tuple[Drawer, tuple[str, ...]]:
        """The drawer to replace, and which of its sentences. No sentence stands for all of it."""
        drawer = self._live(id)
        if drawer.cites:
            return self._live(drawer.cites), (drawer.text,)
        if words is None:
            is_mixed = drawer.kind == "exchange"
            return drawer, tuple(sentences_about(drawer.text, new_text) if is_mixed else ())
        if not (found := sentences_with(drawer.text, words)):
            raise NotFoundError(f"no sentence of drawer {drawer.short_id} has {words[:80]!r}")
        return drawer, tuple(found)

    def _inbound(self, id: str) -> tuple[tuple[str, str], ...]:
        def read(views: Connection) -> set[tuple[str, str]]:
            found = links(views, self._reads.gate(views))
            steps = (link for own in found.values() for link in own)
            return {(link.old, link.new) for link in steps if leads_to(found, link.new, id)}

        return tuple(sorted(self._runtime.read(read)))

    def _live(self, id: str) -> Drawer:
        (drawer,) = self._reads.by_ids([id])
        if not drawer.live:
            raise self._reads.why_gone(drawer)
        return drawer

    def _append(self, payloads: list[ReplacementSet]) -> None:
        self._runtime.ledger.append(Operation.begin("supersede"), [Statements(payloads=payloads)])
