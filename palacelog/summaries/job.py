"""Having a language model summarise the sessions that are due, within the day's allowance."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from datetime import datetime
from typing import NamedTuple, Self

import msgspec
from filelock import Timeout
from msgspec import Struct, field
from sqlalchemy import Connection

from palacelog.errors import NotFoundError, SettingsError
from palacelog.http_client import back_off
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.drafts.summaries import SummaryDraft, objection, summary_id
from palacelog.ledger.events import SessionSeen, SummaryWritten
from palacelog.ledger.store import Operation
from palacelog.locks import file_lock
from palacelog.models.llm import Answer, Chat, ChatError
from palacelog.projections.drawers.compose import Source, basis_of, sources
from palacelog.projections.drawers.history import SessionSize, session_sizes, shown_summaries
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import Scope
from palacelog.results import SummaryReport
from palacelog.services.access import wings_of
from palacelog.services.runtime import Runtime
from palacelog.settings import Settings
from palacelog.summaries.prompt import ANSWER_TOKENS, Prompt, Reply, prompt_for, read_reply
from palacelog.text.labels import count_tokens

# What summarising has spent and suffered. It is kept in state/, so a restart changes nothing.

MOST_ATTEMPTS = 3
_FILE = "summaries.json"


class Trouble(Struct):
    """The failures over one session, while it had this many drawers."""

    drawers: int
    attempts: int
    retry_at: float
    cause: str


class SummaryState(Struct):
    day: str = ""
    tokens: int = 0
    is_capped: bool = False
    config: str = ""
    """The settings under which the failures below happened."""
    failures: int = 0
    error: str | None = None
    failed_at: float = 0
    retry_at: float = 0
    resting_until: float = 0
    """What the server asked for. Unlike `retry_at`, it holds for a command too."""
    troubles: dict[str, Trouble] = field(default_factory=dict)

    @classmethod
    def read(cls, layout: Layout, settings: Settings) -> Self:
        path, today = layout.state / _FILE, _day(time.time())
        try:
            state = msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            state = cls()
        except (msgspec.DecodeError, UnicodeDecodeError):  # It may have held the whole day's cap.
            day = _day(path.stat().st_mtime)
            state = cls(day, settings.summary_daily_tokens, is_capped=True)
        config = f"{settings.summary_model} {settings.summary_input_tokens}"
        if state.config != config:
            state = cls(state.day, state.tokens, state.is_capped, config)
        if state.day != today:
            state.day, state.tokens, state.is_capped = today, 0, False
        return state

    def write(self, layout: Layout) -> None:
        write_atomically(layout.state / _FILE, msgspec.json.encode(self))

    def server_failed(self, cause: str, retry_after: float | None) -> None:
        self.failures += 1
        self.error, self.failed_at = cause, time.time()
        self.resting_until = self.failed_at + (retry_after or 0)
        self.retry_at = self.failed_at + (retry_after or back_off(self.failures))

    def server_answered(self) -> None:
        self.failures, self.error, self.retry_at = 0, None, 0

    def session_failed(self, id: str, drawers: int, cause: str) -> None:
        earlier = self.troubles.get(id)
        attempts = earlier.attempts + 1 if earlier and earlier.drawers == drawers else 1
        self.troubles[id] = Trouble(drawers, attempts, time.time() + back_off(attempts), cause)

    def may_try(self, id: str, drawers: int) -> bool:
        trouble = self.troubles.get(id)
        if trouble is None or trouble.drawers != drawers:
            return True
        return trouble.attempts < MOST_ATTEMPTS and time.time() >= trouble.retry_at


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().date().isoformat()


# Having a language model summarise the sessions that are due.

_AFTER_AN_END = 60.0  # Time for its transcript to replace what hooks heard.
_LONGEST_STAY = 900.0
_ACTIVE = "it is still active"
_CURRENT = "its summary is up to date"


class Wanted(NamedTuple):
    sessions: Sequence[str] = ()
    wings: Sequence[str] = ()
    limit: int | None = None
    again: bool = False


class _Material(NamedTuple):
    sources: list[Source]
    purge: int


class Summarizing:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._layout, self._settings = runtime.config.layout, runtime.config.settings
        if not self._settings.summary_model:
            raise SettingsError("summaries are off; the setting summary_model turns them on")
        self._chat = Chat(self._settings.summary_model, self._settings.summary_timeout_seconds)
        self._settled_at: tuple[int, str] | None = None
        self.is_waiting = False
        """Whether the job will have something to do soon."""

    def summarize(self, wanted: Wanted, *, dry_run: bool) -> SummaryReport:
        with file_lock(self._layout, "summaries"):
            report, due = self._survey(wanted)
            if not dry_run:
                state = self._state(None if wanted.sessions or wanted.wings else due)
                due.sort(key=lambda one: summary_id(one.session) in state.troubles)
                self._write(due[: wanted.limit], wanted, state, report, "summarize")
        return report

    def do_job(self) -> SummaryReport:
        """The worker's turn. Unlike a command, it leaves alone what has failed lately."""
        try:
            held = file_lock(self._layout, "summaries").acquire(timeout=0)
        except Timeout:  # A command is at it.
            return SummaryReport()
        with held:
            state, now = self._state(None), time.time()
            moment = (self._ledger.head(), state.day)
            if now < state.retry_at or moment == self._settled_at:
                self.is_waiting = now < state.retry_at < now + _LONGEST_STAY
                return SummaryReport()
            report, due = self._survey(Wanted())
            state = self._state(due)
            ready = [one for one in due if state.may_try(summary_id(one.session), one.drawers)]
            self._write(ready[:1], Wanted(), state, report, "auto-summarize")
            retries = any(one.attempts < MOST_ATTEMPTS for one in state.troubles.values())
            more = bool(ready) or retries or _ACTIVE in report.skipped.values()
            self.is_waiting = more and not state.is_capped
            self._settled_at = None if self.is_waiting else moment
        return report

    def _survey(self, wanted: Wanted) -> tuple[SummaryReport, list[SessionSize]]:
        def read(views: Connection) -> dict[SessionSize, str | None]:
            named = [
                one for id in dict.fromkeys(wanted.sessions) for one in session_sizes(views, id)
            ]
            for id in set(wanted.sessions) - {one.session for one in named}:
                raise NotFoundError(f"there is no session {id!r}; `palacelog sessions` lists them")
            current, shown = wings_of(views).current, shown_summaries(views)
            wings, hidden = set(map(current, wanted.wings)), self._confidential(views)
            return {
                one: "its wing is confidential"
                if one.wings & hidden
                else self._why_not(one, wanted, is_shown=summary_id(one.session) in shown)
                for one in named or session_sizes(views)
                if one.wing in (wings or [one.wing])
            }

        reasons = self._runtime.read(read)
        due = [one for one, reason in reasons.items() if reason is None]
        skipped = {
            one.session: reason
            for one, reason in reasons.items()
            if reason and (wanted.sessions or reason != _CURRENT)
        }
        return SummaryReport(due=[one.session for one in due], skipped=skipped), due

    def _why_not(self, extent: SessionSize, wanted: Wanted, *, is_shown: bool) -> str | None:
        id = summary_id(extent.session)
        if wanted.again:
            return None
        held = self._ledger.live(SummaryWritten, id) if is_shown else None
        if held and len(held.drawers) == extent.drawers:
            return _CURRENT
        if word := objection(self._ledger, id):
            return f"its summary was {word}"
        quiet = self._settings.summary_quiet_minutes * 60
        if (seen := self._ledger.live(SessionSeen, extent.conversation)) and seen.ended:
            quiet = min(quiet, _AFTER_AN_END)
        # A time far ahead comes from a wrong clock, and waiting for it would not end.
        return _ACTIVE if abs(time.time() - extent.last) < quiet and not wanted.sessions else None

    def _state(self, all_due: Sequence[SessionSize] | None) -> SummaryState:
        """A session that is no longer due has no trouble either."""
        state = SummaryState.read(self._layout, self._settings)
        ids = {summary_id(one.session) for one in all_due or ()}
        if all_due is not None and not ids.issuperset(state.troubles):
            state.troubles = {id: one for id, one in state.troubles.items() if id in ids}
            state.write(self._layout)
        return state

    def _write(
        self,
        due: Sequence[SessionSize],
        wanted: Wanted,
        state: SummaryState,
        report: SummaryReport,
        action: str,
    ) -> None:
        operation, failures = Operation.begin(action), 0
        for extent in due:
            if (rest := state.resting_until - time.time()) > 0:
                report.stopped = f"the model's server asked to be left alone for {rest:.0f} s more"
                return
            material = self._material(extent)
            if not material.sources or material.purge != self._ledger.last_purge():
                report.skipped[extent.session] = "it changed meanwhile"
                continue
            try:
                reply = self._ask(extent, material.sources, state, report)
            finally:
                state.write(self._layout)
            failures = 0 if reply else failures + 1
            if reply:
                self._record(extent.session, material, reply, wanted, operation, report)
            elif report.stopped or failures == MOST_ATTEMPTS or self._is_down(extent, state):
                return

    def _is_down(self, extent: SessionSize, state: SummaryState) -> bool:
        """Whether the last failure cannot have been that session's own."""
        trouble = state.troubles.get(summary_id(extent.session))
        return state.error is not None and not (trouble and trouble.cause == state.error)

    def _material(self, extent: SessionSize) -> _Material:
        def read(views: Connection) -> _Material:
            found = sources(views, Scope(session=extent.session))
            is_open = self._confidential(views).isdisjoint(one.wing for one in found)
            own = [one for one in found if one.wing == extent.wing and is_open]
            return _Material(own, checkpoint(views).purge)

        return self._runtime.read(read)

    def _confidential(self, views: Connection) -> set[str]:
        return set(map(wings_of(views).current, self._settings.confidential_wings))

    def _ask(
        self,
        extent: SessionSize,
        found: Sequence[Source],
        state: SummaryState,
        report: SummaryReport,
    ) -> Reply | None:
        settings, id = self._settings, summary_id(extent.session)
        cap = settings.summary_daily_tokens
        budget = min(settings.summary_input_tokens, cap - ANSWER_TOKENS)
        prompt = prompt_for(found, settings.mode, budget)
        before, most = state.tokens, prompt.tokens + ANSWER_TOKENS
        state.is_capped = before + most > cap
        if state.is_capped:
            report.stopped = f"today's summaries have used {before:,} of {cap:,} tokens"
            return None
        state.tokens += most  # Counted first, in case this process never hears the answer.
        state.write(self._layout)
        try:
            answer = self._unless_stopped(lambda: self._chat.ask(prompt.question))
            if answer is None:
                report.stopped = "the palace was closed"
                return None
            state.tokens = before + (answer.tokens or prompt.tokens + count_tokens(answer.text))
            state.server_answered()
            reply = self._reply(answer, prompt)
        except ChatError as error:
            report.failed[extent.session] = str(error)
            if not error.may_have_cost:
                state.tokens = before
            if error.is_about_the_text or error.may_have_cost:
                state.session_failed(id, extent.drawers, str(error))
            if not (error.is_about_the_text and error.may_have_cost):
                state.server_failed(str(error), error.retry_after)
            return None
        finally:
            report.tokens += state.tokens - before
        state.troubles.pop(id, None)
        return reply

    def _reply(self, answer: Answer, prompt: Prompt) -> Reply:
        if reply := read_reply(answer.text, prompt.records):
            return reply
        message = f"{self._chat.model} gave a reply that holds no summary"
        raise ChatError(message, may_have_cost=True, is_about_the_text=True)

    def _unless_stopped(self, ask: Callable[[], Answer]) -> Answer | None:
        """A model may take minutes, which a worker that is told to stop does not have."""
        result: Future[Answer] = Future()

        def run() -> None:
            try:
                result.set_result(ask())
            except Exception as error:  # noqa: BLE001
                result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([result], timeout=0.2).done:
            if self._runtime.stopping.is_set():
                return None
        return result.result()

    def _record(
        self,
        session: str,
        material: _Material,
        reply: Reply,
        wanted: Wanted,
        operation: Operation,
        report: SummaryReport,
    ) -> None:
        found, id, ledger = material.sources, summary_id(session), self._ledger
        summary = SummaryWritten(
            id=id,
            session=session,
            model=self._chat.model,
            mode=self._settings.mode,
            turns=tuple(dict.fromkeys(one.bundle.removeprefix("turn:") for one in found)),
            drawers=tuple(one.id for one in found),
            basis=basis_of(found),
            title=reply.title,
            request=reply.request,
            investigated=reply.lists["investigated"],
            learned=reply.lists["learned"],
            completed=reply.lists["completed"],
            next_steps=reply.lists["next_steps"],
            cited=reply.cited,
        )
        draft = SummaryDraft(
            summary=summary,
            proposed=reply.proposed,
            time=datetime.fromisoformat(found[-1].time),
            is_wanted=lambda: (
                ledger.last_purge() == material.purge
                and (wanted.again or not objection(ledger, id))
            ),
        )
        with file_lock(self._layout, "purge-plan"):
            (receipt,) = ledger.append(operation, [draft])
        if receipt.outcomes:
            report.written[session] = id
            report.due.remove(session)
        else:
            report.skipped[session] = "it changed meanwhile"
