"""What each kind of hook does. The ordinary ones append, and load nothing but the ledger."""

import sys
import threading
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from palacelog.capture_log import record_failure, record_success
from palacelog.errors import LedgerError, UsageError
from palacelog.hooks.imports import deferred
from palacelog.hooks.signal import Signal
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger import spool
from palacelog.ledger.database import REVISIONS, is_ready
from palacelog.ledger.drafts.base import Marks
from palacelog.ledger.drafts.chats import HookDraft, conversation_id
from palacelog.ledger.events import SessionSeen
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import skips_call
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.store import Ledger
from palacelog.services.gate_in import GateIn, Site
from palacelog.settings import Settings
from palacelog.sources.git.head import branch_at
from palacelog.text.authorship import is_aside
from palacelog.text.host_text import HANDOFF_REQUEST

if TYPE_CHECKING:
    from palacelog.hooks.slow_path import SlowPath
    from palacelog.services.sites import Sites

if sys.platform != "win32":
    import fcntl

# Judged: a hook delays the assistant, so it spools its event rather than wait long for a lock.
_LOCK_TIMEOUT_SECONDS = 0.4
# Judged: each spooled event is one synced write, and a hook must stay short. Later hooks and the
# worker append the rest.
_MAX_DRAINED_EVENTS = 20


class SeenSignals:
    """The ids of a session's handled signals, for a host that repeats them in later calls."""

    def __init__(self, layout: Layout, conversation: str) -> None:
        self._path = layout.state / "heard" / conversation
        self._ids: set[str] | None = None

    def __contains__(self, id: str) -> bool:
        if self._ids is None:
            text = self._path.read_text("ascii", errors="replace") if self._path.exists() else ""
            self._ids = set(text.splitlines())
        return id in self._ids

    def add(self, id: str) -> None:
        with private_file(self._path).open("a", encoding="ascii") as file:
            file.write(f"{id}\n")


class Capture:
    """Handles the signals of one hook call."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        host: str,
        signals: list[Signal],
        *,
        is_late: bool = False,
    ) -> None:
        self.layout, self.settings, self.host = layout, settings, host
        self.signal = signals[0]
        """The signal that is being handled."""
        self.ledger: Ledger | None = None
        self._signals = signals
        self._conversation = conversation_id(host, self.signal.session)
        self._has_woken_worker = False
        self._is_late = is_late
        self._unstored = [signal for signal in signals if signal.kind != "start"]
        self._storing = threading.Lock()

    def __enter__(self) -> Self:
        try:
            if self._is_ledger_ready():  # Creating or migrating it would take too long.
                self.ledger = Ledger(
                    self.layout, self.settings.privacy_allowlist, _LOCK_TIMEOUT_SECONDS
                )
        except LedgerError as error:
            record_failure(self.layout, self.host, self.signal.kind, error)
        return self

    def __exit__(self, *_: object) -> None:
        if self.ledger:
            self.ledger.close()

    def run(self) -> tuple[str, str]:
        """Returns the context to inject, and a warning for the user."""
        seen, answers = SeenSignals(self.layout, self._conversation), [("", "")]
        failure: Exception | None = None
        for signal in self._signals:
            if not (signal.id and signal.id in seen):
                self.signal = signal
                try:
                    answers.append(self._handle(signal))
                except Exception as error:
                    if signal.kind != "start":
                        raise
                    failure = error  # A failed briefing must not cost the prompt that follows it.
                if signal.id:
                    seen.add(signal.id)
        if failure:
            raise failure
        context, warning = ("\n".join(filter(None, texts)) for texts in zip(*answers, strict=True))
        return context, warning

    def spool_rest(self) -> None:
        """At the deadline, from another thread: spool the signals that `run` has not stored."""
        self._storing.acquire()  # Never released, so that `run` stores none of them too.
        if rest := self._unstored:
            self._slow_path().hurry()
            with Capture(self.layout, self.settings, self.host, rest, is_late=True) as late:
                late.run()

    def _handle(self, signal: Signal) -> tuple[str, str]:
        # What is said inside a turn neither begins nor ends it, just as a tool call does not.
        kind = "tool" if is_aside(signal.origin, is_prompt=signal.is_prompt) else signal.kind
        is_skipped = skips_call(
            self.layout,
            self.ledger,
            kind=kind,
            host=self.host,
            session=signal.session,
            transcript=signal.transcript,
            id=signal.id,
            said_at=None if kind == "prompt" and signal.is_answered else signal.time,
        )
        if signal.kind == "start":
            if self._gate.is_excluded(signal.cwd, *signal.roots):
                return "", ""
            answer = self._slow_path().start(is_paused=is_skipped)
            if self.layout.has_ledger() or spool.spooled(self.layout):
                self._wake_worker()
            return answer
        if not signal.session:
            raise UsageError("the input names no session")
        if self.settings.ask_for_handoff:
            asked = self.layout.asked(self._conversation)
            if signal.stop == "again" and asked.exists():  # It answers us, and not the person.
                return "", ""
            if signal.kind == "end" or (kind == "prompt" and signal.origin != "notice"):
                asked.unlink(missing_ok=True)
        draft = self._draft("seen" if signal.kind == "compact" else signal.kind)
        if (admitted := self._gate.admit_signal(draft, signal.roots, is_paused=is_skipped)) is None:
            return "", ""
        before = self._message_count() if kind == "reply" else 0
        every = self.settings.checkpoint_messages
        # The prompt that this reply answers may itself have reached a multiple of `every`.
        is_due = kind == "reply" and max(before - 1, 0) // every != (before + 1) // every
        is_due = is_due or signal.kind in ("compact", "end")
        is_appended = self._append(admitted, asks_for_checkpoint=is_due)
        if self._is_late:
            return "", ""
        if is_due:
            self._checkpoint(at_once=signal.kind == "compact")
        elif signal.kind == "reply" or not is_appended:
            self._wake_worker()
        if self.settings.worker == "off" and is_appended and signal.kind in ("reply", "compact"):
            self._refresh(has_mined=is_due)
        if is_due and signal.stop == "first" and self._claims_handoff_request():
            return HANDOFF_REQUEST.format(session=signal.session), ""
        is_request = kind == "prompt" and signal.origin != "notice"
        if is_request and signal.is_answered and self.settings.prompt_matches:
            return self._slow_path().matches(), ""
        if self.settings.hints == "on" and signal.given is not None and is_appended:
            return self._hint(admitted), ""
        return "", ""

    def _claims_handoff_request(self) -> bool:
        """True once between two prompts of the person, and only if a handoff could be stored."""
        asked, ledger, id = self.layout.asked(self._conversation), self.ledger, self._conversation
        if not (self.settings.ask_for_handoff and ledger) or asked.with_suffix(".never").exists():
            return False
        verdict = self._gate.admit_handoff([id], self.signal.cwd or None, is_paused=False)
        if isinstance(verdict, str) or Marks(id, ledger.value):
            return False
        private_folder(asked.parent)
        try:
            asked.touch(0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _refresh(self, *, has_mined: bool) -> None:
        """What the worker would keep ready is made after a reply, when the user waits least."""
        if (has_mined and self.settings.hints == "on") or self.layout.refresh_wanted.exists():
            self._slow_path().refresh()

    def _hint(self, admitted: HookDraft) -> str:
        """Only of the project that the session is in, and for a turn that is filed there."""
        tool, ledger = self.signal.tool, self.ledger
        if not (tool and ledger and (tool.paths or tool.may_have_failed)):
            return ""
        site = self._gate.site_at(self.signal.cwd or None)
        if not admitted.place or admitted.place.wing != site.wing:
            return ""
        if site.is_confidential and site.is_absent:  # A name alone opens no such wing.
            return ""
        from palacelog.hooks.hints import Hints

        return Hints(ledger, self.settings, self.host, self.signal, site).for_call(tool)

    def _slow_path(self) -> "SlowPath":
        """Where a hook loads more than the ledger and the hints."""
        with deferred():
            from palacelog.hooks.slow_path import SlowPath

        return SlowPath(self.layout, self.settings, self.ledger, self.host, self.signal)

    @cached_property
    def _gate(self) -> GateIn:
        return GateIn(self.layout, self.ledger, self.settings, self._locate)

    @cached_property
    def _sites(self) -> "Sites":
        return self._slow_path().sites()

    def _locate(self, folder: str | None, remote: str | None) -> Site:
        return self._sites.at(folder, remote)

    def _wake_worker(self) -> None:
        is_wanted = self.settings.worker == "on" and not self._has_woken_worker
        if is_wanted and not self._worker_seems_alive():
            self._has_woken_worker = True
            self._slow_path().launch_worker()

    def _is_ledger_ready(self) -> bool:
        """Finding out opens the ledger a second time, so the answer is kept for each format."""
        known = self.layout.state / f"ledger-at-{REVISIONS[-1]}"
        if known.exists():
            return self.layout.has_ledger()
        if is_current := is_ready(self.layout, _LOCK_TIMEOUT_SECONDS):
            with suppress(OSError):  # A palace that cannot be written is asked each time.
                private_file(known)
        return is_current

    def _draft(self, kind: Literal["prompt", "tool", "reply", "seen", "end"]) -> HookDraft:
        signal = self.signal
        return HookDraft(
            kind="seen" if kind == "reply" and not signal.text.strip() else kind,
            host=self.host,
            session=signal.session,
            machine=machine_id(self.layout),
            time=signal.time or datetime.now().astimezone(),
            cwd=signal.cwd or None,
            transcript=signal.transcript or None,
            text=signal.text,
            speaker=signal.speaker,
            tool=signal.tool,
            branch=branch_at(signal.cwd or ""),
            origin=signal.origin,
            is_prompt=signal.is_prompt,
        )

    def _append(self, draft: HookDraft, *, asks_for_checkpoint: bool) -> bool:
        """Returns False when the event went to the spool."""
        with self._storing:
            self._unstored = [other for other in self._unstored if other is not self.signal]
            is_appended = self._store(draft)
            if asks_for_checkpoint:
                spool.ask_for_checkpoint(self.layout, self._conversation)
        return is_appended

    def _store(self, draft: HookDraft) -> bool:
        signal, ledger = self.signal, None if self._is_late else self.ledger
        try:
            if ledger:
                spool.drain(ledger, _MAX_DRAINED_EVENTS, timeout=0)
            if ledger and not spool.spooled(self.layout):  # Spooled events must go in first.
                ledger.append(spool.capture_operation(draft), [draft])
                record_success(self.layout, self.host)
                return True
        except LedgerError as error:
            spool.spool(self.layout, PrivacyFilter(self.settings.privacy_allowlist), draft, ledger)
            record_failure(self.layout, self.host, signal.kind, LedgerError(f"{error}; spooled"))
            return False
        spool.spool(self.layout, PrivacyFilter(self.settings.privacy_allowlist), draft, ledger)
        return False

    def _message_count(self) -> int:
        held = self.ledger and self.ledger.live(SessionSeen, self._conversation)
        return held.messages if held else 0

    def _checkpoint(self, *, at_once: bool) -> None:
        # A host gives the end of a session too little time to mine in.
        if at_once or (self.settings.worker == "off" and self.signal.kind != "end"):
            ledger = self.ledger or Ledger(
                self.layout, self.settings.privacy_allowlist, _LOCK_TIMEOUT_SECONDS
            )
            self.ledger = ledger
            self._slow_path().mine_transcript(ledger, self._conversation)
        self._wake_worker()

    def _worker_seems_alive(self) -> bool:
        """Its lock tells, where a process id may be reused. Loading filelock would be slow."""
        if sys.platform == "win32":  # There, `launch_worker` tries the lock at a session's ends.
            return self.layout.worker_address.exists() and self.signal.kind not in ("start", "end")
        try:
            with (self.layout.state / "worker.lock").open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False
