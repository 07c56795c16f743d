"""What each kind of hook does. The ordinary ones append, and load nothing but the ledger."""

import os
import sys
import time
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self

from palacelog.capture_log import record_failure, record_success
from palacelog.errors import LedgerError, UsageError
from palacelog.hooks.signal import Signal
from palacelog.layout import Layout, private_file
from palacelog.ledger import spool
from palacelog.ledger.capture_rules import is_excluded, is_paused, pauses, record_skipped_turn
from palacelog.ledger.database import REVISIONS, is_ready
from palacelog.ledger.drafts.chats import HookDraft, conversation_id
from palacelog.ledger.events import ConversationMined, ProjectLocated, SessionSeen
from palacelog.ledger.origin import machine_id
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.store import Ledger
from palacelog.settings import Settings

if TYPE_CHECKING:
    from palacelog.palace.facade import Palace


# Which signals of a session have been dealt with, where a host gives them again and again.


class DealtWith:
    def __init__(self, layout: Layout, conversation: str) -> None:
        self._path = layout.state / "heard" / conversation
        self._marks: set[str] | None = None

    def has(self, mark: str) -> bool:
        if self._marks is None:
            text = self._path.read_text("ascii", errors="replace") if self._path.exists() else ""
            self._marks = set(text.splitlines())
        return mark in self._marks

    def add(self, mark: str) -> None:
        with private_file(self._path).open("a", encoding="ascii") as file:
            file.write(f"{mark}\n")


# What each kind of hook does. The ordinary ones append and load nothing but the ledger.

_PATIENCE = 0.4
_DRAINED_AT_ONCE = 20


class Capture:
    def __init__(
        self, layout: Layout, settings: Settings, host: str, signals: list[Signal]
    ) -> None:
        self.layout, self.settings, self.host = layout, settings, host
        self.signal = signals[0]
        """The one that is being dealt with."""
        self.ledger: Ledger | None = None
        self._signals = signals
        self._conversation = conversation_id(host, self.signal.session)
        self._has_woken_worker = False

    def __enter__(self) -> Self:
        try:
            if self._is_ledger_ready():  # Creating or migrating it would take too long.
                self.ledger = Ledger(self.layout, self.settings.privacy_allowlist, _PATIENCE)
        except LedgerError as error:
            record_failure(self.layout, self.host, self.signal.kind, error)
        return self

    def __exit__(self, *_: object) -> None:
        if self.ledger:
            self.ledger.close()

    def run(self) -> tuple[str, str]:
        """Returns the context to inject, and a warning for the user."""
        folders = (self.signal.cwd, *self.signal.roots)
        if any(is_excluded(folder, self.settings.exclude_projects) for folder in folders):
            return "", ""
        dealt_with, answers = DealtWith(self.layout, self._conversation), [("", "")]
        for signal in self._signals:
            if not (signal.mark and dealt_with.has(signal.mark)):
                self.signal = signal
                answers.append(self._deal_with(signal))
                if signal.mark:
                    dealt_with.add(signal.mark)
        context, warning = ("\n".join(filter(None, texts)) for texts in zip(*answers, strict=True))
        return context, warning

    def is_paused(self, at: float | None = None) -> bool:
        return self.ledger is not None and is_paused(pauses(self.ledger), at or time.time())

    def workplace(self) -> tuple[str, ProjectLocated | None]:
        """The session's wing, or before its first event that of its folder."""
        if held := self.ledger and self.ledger.live(ConversationMined, self._conversation):
            return held.wing, None
        from palacelog.services.projects import Projects

        return Projects(self.ledger, reads_files=False).of_session(self.signal.cwd or None)[:2]

    def palace(self) -> "Palace":
        """For the few calls that need more than the ledger."""
        from palacelog.palace.facade import Palace

        return Palace(self.layout.root, inside=self.signal.cwd or None, notify=lambda _: None)

    def wake_worker(self) -> None:
        is_wanted = self.settings.worker == "on" and not self._has_woken_worker
        if is_wanted and not self._worker_seems_alive():
            from palacelog.services.worker_process import WorkerProcess

            self._has_woken_worker = True
            WorkerProcess(self.layout).launch()

    def _deal_with(self, signal: Signal) -> tuple[str, str]:
        if signal.kind == "start":
            from palacelog.hooks.context import start

            return start(self)
        if not signal.session:
            raise UsageError("the input names no session")
        if self.is_paused() or (signal.time and self.is_paused(signal.time.timestamp())):
            if signal.kind == "prompt":
                record_skipped_turn(self.layout, signal.session, signal.text)
            return "", ""
        before = self._messages() if signal.kind == "reply" else 0
        is_appended = self._keep("seen" if signal.kind == "compact" else signal.kind)
        every = self.settings.checkpoint_messages
        # The prompt that this reply answers may have been the one to pass the mark.
        is_due = signal.kind == "reply" and max(before - 1, 0) // every != (before + 1) // every
        if is_due or signal.kind in ("compact", "end"):
            self._checkpoint(at_once=signal.kind == "compact")
        elif signal.kind == "reply" or not is_appended:
            self.wake_worker()
        if signal.kind == "prompt" and signal.is_answered and self.settings.prompt_matches:
            from palacelog.hooks.context import matches

            return matches(self), ""
        return "", ""

    def _is_ledger_ready(self) -> bool:
        """Finding out opens the ledger a second time, so the answer is kept for each format."""
        known = self.layout.state / f"ledger-at-{REVISIONS[-1]}"
        if known.exists():
            return self.layout.has_ledger()
        if is_so := is_ready(self.layout, _PATIENCE):
            private_file(known)
        return is_so

    def _keep(self, kind: Literal["prompt", "tool", "reply", "seen", "end"]) -> bool:
        """Returns False when the event went to the spool."""
        signal, ledger = self.signal, self.ledger
        wing, location = self.workplace()
        draft = HookDraft(
            kind="seen" if kind == "reply" and not signal.text.strip() else kind,
            host=self.host,
            session=signal.session,
            machine=machine_id(),
            wing=wing,
            location=location,
            time=signal.time or datetime.now().astimezone(),
            cwd=signal.cwd or None,
            transcript=signal.transcript or None,
            text=signal.text,
            speaker=signal.speaker,
            tool=signal.tool,
        )
        try:
            if ledger:
                spool.drain(ledger, _DRAINED_AT_ONCE, timeout=0)
            if ledger and not spool.spooled(self.layout):  # Nothing may overtake what waits.
                ledger.append(spool.capture_operation(draft), [draft])
                record_success(self.layout, self.host)
                return True
        except LedgerError as error:
            spool.spool(self.layout, PrivacyFilter(self.settings.privacy_allowlist), draft)
            record_failure(self.layout, self.host, signal.kind, LedgerError(f"{error}; spooled"))
            return False
        spool.spool(self.layout, PrivacyFilter(self.settings.privacy_allowlist), draft)
        return False

    def _messages(self) -> int:
        held = self.ledger and self.ledger.live(SessionSeen, self._conversation)
        return held.messages if held else 0

    def _checkpoint(self, *, at_once: bool) -> None:
        spool.ask_for_checkpoint(self.layout, self._conversation)
        # A host gives the end of a session too little time to mine in.
        if at_once or (self.settings.worker == "off" and self.signal.kind != "end"):
            from palacelog.ingest.transcripts import Sweep

            ledger = self.ledger or Ledger(self.layout, self.settings.privacy_allowlist, _PATIENCE)
            self.ledger = ledger
            Sweep(ledger, self.settings).checkpoint(self._conversation)
        self.wake_worker()

    def _worker_seems_alive(self) -> bool:
        """Asking its lock would be certain, but takes longer than the rest of a hook."""
        try:
            address = self.layout.worker_address.read_bytes()
            if sys.platform != "win32":
                os.kill(int(address.partition(b'"pid":')[2].partition(b",")[0]), 0)
        except (OSError, ValueError):
            return False
        return sys.platform != "win32" or self.signal.kind not in ("start", "end")
