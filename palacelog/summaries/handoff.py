"""Saving what an assistant says of its own session, for the sessions that come after it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.errors import PalaceError, UsageError
from palacelog.layout import private_file
from palacelog.ledger.drafts.base import Marks
from palacelog.ledger.drafts.summaries import HandoffDraft
from palacelog.ledger.events import HandoffWritten, HookHeard, SessionSeen
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Operation
from palacelog.locks import file_lock
from palacelog.projections.drawers.compose import sources
from palacelog.projections.drawers.conversations import full_session
from palacelog.projections.drawers.history import session_sizes
from palacelog.projections.drawers.retellings import wing_of_retold
from palacelog.projections.scope import confidential_error
from palacelog.results import Saved
from palacelog.services.access import ReadService
from palacelog.services.gate_in import GateIn
from palacelog.services.gate_out import wings_of
from palacelog.services.notes import NoteService
from palacelog.services.requests import local_now
from palacelog.services.runtime import Runtime
from palacelog.services.sites import Sites
from palacelog.text.paths import is_within, resolved

# Judgements. A handoff is a page of notes, and a host that was killed never ends its session.
MAX_LENGTH = 20_000
_LONGEST_SILENCE = timedelta(hours=12)


class _Session(NamedTuple):
    id: str
    conversation: str
    wing: str | None
    """None if a handoff could not be shown."""
    turns: tuple[str, ...]


class HandoffService:
    def __init__(self, runtime: Runtime, reads: ReadService, notes: NoteService) -> None:
        self._runtime, self._reads, self._notes = runtime, reads, notes
        self._ledger, self._layout = runtime.ledger, runtime.config.layout

    def save(
        self,
        topic: str,
        lists: Mapping[str, Sequence[str]],
        session: str | None,
        folder: str | None,
    ) -> Saved:
        """`folder` is the caller's, if it is inside one."""
        _check(topic, lists)
        self._notes.record_embedder()
        # A handoff that came between a purge's plan and its erasure would escape it.
        with file_lock(self._layout, "purge-plan"):
            self._runtime.views.upgrade()  # It has to name all the turns that it may retell.
            self._runtime.catch_up_views()
            now, nearby = local_now(), [] if session else self._open_in(folder)
            named = session or next((seen.session for seen in nearby if self._is_busy(seen)), None)
            own = self._runtime.read(lambda views: self._find(views, named, now)) if named else None
            wing = self._admit(own, nearby, folder)
            handoff = HandoffWritten(
                id="",
                wing=wing,
                session=own.id if own else None,
                conversation=own.conversation if own else None,
                turns=own.turns if own else (),
                topic=topic,
                **{name: tuple(items) for name, items in lists.items()},
            )
            draft = HandoffDraft(handoff=handoff, time=now)
            (receipt,) = self._ledger.append(Operation.begin("handoff"), [draft])
        return Saved(
            id=receipt.outcomes[0][0].id if receipt.outcomes else None,
            wing=wing,
            room=None,
            new=bool(receipt.events),
            removed=dict(receipt.removed),
        )

    def _open_in(self, folder: str | None) -> list[SessionSeen]:
        """The sessions that hooks are following in a folder, the one heard last first."""
        machine, since, found = machine_id(self._layout), local_now() - _LONGEST_SILENCE, []
        for seen in self._ledger.all_live(SessionSeen):
            if folder and seen.cwd and seen.machine == machine and not seen.ended:
                here, there = resolved(folder), resolved(seen.cwd)
                if here == there or (is_within(here, there) and self._is_busy(seen)):
                    number, header, _ = self._ledger.versions(seen.key)[0]
                    if datetime.fromisoformat(header.recorded_at) > since:
                        found.append((number, seen))
        return [seen for _, seen in sorted(found, key=lambda pair: -pair[0])]

    def _is_busy(self, seen: SessionSeen) -> bool:
        """Whether its assistant is at work: on a prompt, or on the request for a handoff."""
        last = self._ledger.live(HookHeard, seen.last) if seen.last else None
        return bool(last and last.role == "user") or self._layout.asked(seen.id).exists()

    def _find(self, views: Connection, session: str, now: datetime) -> _Session:
        scope = self._reads.gate(views)
        id = full_session(views, scope, session)
        said = sources(views, scope._replace(session=id))
        if not said:
            raise UsageError(f"the session {id!r} has no turns to hand off")
        (size,) = session_sizes(views, id)
        turns = tuple(dict.fromkeys(source.bundle.removeprefix("turn:") for source in said))
        wing = wing_of_retold(views, id, size.conversation, now.isoformat(), turns)
        return _Session(id, size.conversation, wing, turns)

    def _admit(
        self, own: _Session | None, nearby: Sequence[SessionSeen], folder: str | None
    ) -> str:
        """The handoff's wing. Any of the `nearby` sessions may be the caller, so all must pass."""
        layout, ledger, settings = self._layout, self._ledger, self._runtime.config.settings
        conversations = {seen.id for seen in nearby} | ({own.conversation} if own else set())
        gate = GateIn(layout, ledger, settings, Sites(ledger, settings).at)
        site = gate.admit_handoff(conversations, folder, is_paused=is_paused(layout, ledger))
        if isinstance(site, str):
            raise _refusal(site)
        if any(Marks(id, ledger.value) for id in conversations):
            raise _refusal("a turn that was purged")
        if not own:
            if site.location:  # Or a confidential project could not read what it has saved.
                self._notes.record_location(site.location)
            if self._runtime.read(self._reads.gate).hides(site.wing):
                raise confidential_error(f"the wing {site.wing!r}")
            return site.wing
        current = self._runtime.read(wings_of).current
        if not own.wing or (site.is_confidential and current(site.wing) != own.wing):
            private_file(layout.asked(own.conversation).with_suffix(".never"))
            raise _refusal("turns in several wings, or a turn that was forgotten or edited")
        return own.wing


def _check(topic: str, lists: Mapping[str, Sequence[str]]) -> None:
    texts = [topic, *(item for items in lists.values() for item in items)]
    if not all(isinstance(text, str) for text in texts):
        raise UsageError("a handoff's topic and items must be strings")
    if not topic.strip():
        raise UsageError("the topic is empty")
    if sum(map(len, texts)) > MAX_LENGTH:
        raise UsageError(f"the handoff is longer than {MAX_LENGTH:,} characters; shorten it")


def _refusal(what: str) -> PalaceError:
    return PalaceError(f"the handoff was not saved, since it could retell {what}")
