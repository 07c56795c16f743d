"""Notes, diaries, the identity and the log: the use cases that need only the ledger.

A save goes through here, so this module imports no heavy library.
"""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from palacelog.errors import LedgerBusy, LedgerError, Unwritable, UsageError
from palacelog.ledger.database import BUSY_SECONDS, READER_SECONDS, RECOVER
from palacelog.ledger.drafts.base import DiaryDraft, NoteDraft, Statement
from palacelog.ledger.events import (
    EmbedderChosen,
    IdentitySet,
    ProjectLocated,
    Retracted,
)
from palacelog.ledger.log import entries
from palacelog.ledger.machine import machine_id
from palacelog.ledger.queries import operations
from palacelog.ledger.store import Ledger, Operation
from palacelog.ledger.verify import verify_ledger
from palacelog.results import LogEntry, Saved
from palacelog.services.config import Config
from palacelog.services.requests import Filters
from palacelog.text.names import GENERAL, checked_hall, checked_name
from palacelog.wing_config import load_wing_config

# Judgements, far above anything that a person types. They stop a file from being pasted in.
MAX_NOTE_LENGTH = 1_000_000
MAX_IDENTITY_LENGTH = 10_000


class NoteService:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._opening = threading.Lock()
        self._ledger: Ledger | None = None

    @property
    def ledger(self) -> Ledger:
        with self._opening:
            if self._ledger is None:
                self._ledger = Ledger(self._config.layout, self._config.settings.privacy_allowlist)
            return self._ledger

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()

    def save(self, text: str, wing: str | None, room: str | None, hall: str | None) -> Saved:
        draft = NoteDraft(
            text=text,
            wing=checked_name(_default_wing(text) if wing is None else wing, "wing"),
            room=None if room is None else checked_name(room, "room"),
            hall=None if hall is None else checked_hall(hall),
        )
        return self.append_note("save", draft)

    def write_diary(self, agent: str, text: str, wing: str, room: str) -> Saved:
        draft = DiaryDraft(
            agent=agent,
            text=text,
            wing=checked_name(wing, "wing"),
            room=checked_name(room, "topic"),
            day=datetime.now(UTC).date().isoformat(),
        )
        return self.append_note("diary", draft)

    def set_identity(self, text: str) -> None:
        if len(text) > MAX_IDENTITY_LENGTH:
            raise UsageError(f"the identity is longer than {MAX_IDENTITY_LENGTH:,} characters")
        self.record_embedder()
        new = IdentitySet(id="assistant", text=text)
        if text or self.ledger.live(IdentitySet, new.id):
            statement = Statement(payload=new if text else Retracted(id=new.key))
            self.ledger.append(Operation.begin("identity"), [statement])

    def append_note(self, action: str, draft: NoteDraft | DiaryDraft) -> Saved:
        if not draft.text.strip():
            raise UsageError("the text is empty")
        if len(draft.text) > MAX_NOTE_LENGTH:
            raise UsageError(
                f"the text is longer than {MAX_NOTE_LENGTH:,} characters; mine it as a file instead"
            )
        self.record_embedder()
        (receipt,) = self.ledger.append(Operation.begin(action), [draft])
        return Saved(
            id=receipt.outcomes[0][0].id if receipt.outcomes else None,
            wing=draft.wing,
            room=draft.room,
            new=bool(receipt.events),
            removed=dict(receipt.removed),
        )

    def record_location(self, location: ProjectLocated) -> None:
        self.ledger.append(Operation.begin("locate"), [Statement(payload=location)])

    def record_embedder(self, timeout: float = BUSY_SECONDS) -> None:
        """Append the choice of model when it has changed. A palace that only moved adds nothing."""
        model, machine = self._config.model, machine_id(self._config.layout)
        chosen = {event.id: event.identity for event in self.ledger.all_live(EmbedderChosen)}
        recorded = [chosen[machine]] if machine in chosen else list(chosen.values())
        if model.identity not in recorded:
            choice = EmbedderChosen(id=machine, name=model.name, identity=model.identity)
            operation = Operation.begin("choose-embedder")
            self.ledger.append(operation, [Statement(payload=choice)], timeout)

    def try_to_record_embedder(self) -> None:
        """For a reader, which answers even if it cannot write. The next writer records it."""
        with suppress(LedgerBusy, Unwritable):
            self.record_embedder(READER_SECONDS)

    def log(
        self, limit: int | None, action: str | None, filters: Filters, before_event: int | None
    ) -> list[LogEntry]:
        with self.ledger.connection() as connection:
            found = operations(connection, action, filters.since, filters.before, before_event)
            hides_subjects = bool(self._config.settings.confidential_wings)
            return entries(connection, list(islice(found, limit)), hides_subjects=hides_subjects)

    def ledger_problems(self) -> list[str]:
        try:
            path = self.ledger.layout.ledger
        except LedgerError as error:
            return [str(error)]
        problems = [f"ledger: {problem}" for problem in verify_ledger(path)]
        if problems:
            problems[-1] += f"; {RECOVER}"
        return problems


def _default_wing(text: str) -> str:
    return load_wing_config().route(text) or GENERAL
