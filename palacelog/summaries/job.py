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
from palacelog.models.host_command import HOSTS, HostCommand
from palacelog.models.llm import Answer, Chat, ChatError
from palacelog.projections.drawers.compose import WORDING, Source, basis_of, sources
from palacelog.projections.drawers.conversations import full_session
from palacelog.projections.drawers.history import SessionSize, session_sizes, shown_summaries
from palacelog.projections.rules import typed_in
from palacelog.projections.runner import checkpoint
from palacelog.projections.scope import Scope
from palacelog.results import SummaryReport
from palacelog.services.gate_out import visible_scope, wings_of
from palacelog.services.runtime import Runtime
from palacelog.settings import Settings
from palacelog.summaries.prompt import Prompt, Reply, is_quoted, prompt_for, read_reply
from palacelog.text.labels import count_tokens

_FILE = "summaries.json"

# These are judgements, and were not measured.
_MAX_ATTEMPTS = 3  # A model's replies vary, but each attempt costs tokens.
_QUIET_AFTER_END_SECONDS = 60.0  # Time for a session's transcript to replace what hooks recorded.
_KEEP_ALIVE_SECONDS = 900.0  # How long a pending retry keeps an idle worker running.

_STILL_ACTIVE = "it is still active"
_UP_TO_DATE = "its summary is up to date"


class SessionFailure(Struct):
    """The failed attempts at one session. They count only while it has this many drawers."""

    drawers: int
    attempts: int
    retry_at: float
    cause: str


class SummaryState(Struct):
    """The day's token count, and recent failures. It is kept in state/, and outlasts a restart."""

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
    failed_sessions: dict[str, SessionFailure] = field(default_factory=dict, name="troubles")

    @classmethod
    def read(cls, layout: Layout, settings: Settings) -> Self:
        path, today = layout.state / _FILE, _day(time.time())
        try:
            state = msgspec.json.decode(path.read_bytes(), type=cls)
        except FileNotFoundError:
            state = cls()
        except (msgspec.DecodeError, UnicodeDecodeError):  # Assume that the day's cap was used.
            day = _day(path.stat().st_mtime)
            state = cls(day, settings.summary_daily_tokens, is_capped=True)
        config = f"{settings.summary_model} {settings.summary_input_tokens}"
        config += f" {settings.summary_output_tokens}"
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
        earlier = self.failed_sessions.get(id)
        attempts = earlier.attempts + 1 if earlier and earlier.drawers == drawers else 1
        self.failed_sessions[id] = SessionFailure(
            drawers, attempts, time.time() + back_off(attempts), cause
        )

    def may_try(self, id: str, drawers: int) -> bool:
        failure = self.failed_sessions.get(id)
        if failure is None or failure.drawers != drawers:
            return True
        return failure.attempts < _MAX_ATTEMPTS and time.time() >= failure.retry_at


def _day(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().date().isoformat()


def model_for(layout: Layout, settings: Settings) -> Chat | HostCommand:
    name, seconds = settings.summary_model, settings.summary_timeout_seconds
    is_host = name.partition("#")[0] in HOSTS
    return HostCommand(name, seconds, layout) if is_host else Chat(name, seconds)


class SummaryRequest(NamedTuple):
    """Which sessions to summarise. By default, all that are due."""

    sessions: Sequence[str] = ()
    wings: Sequence[str] = ()
    limit: int | None = None
    again: bool = False


class _SessionText(NamedTuple):
    sources: list[Source]
    purge: int


class Summarizer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._layout, self._settings = runtime.config.layout, runtime.config.settings
        if not self._settings.summary_model:
            raise SettingsError("summaries are off; the setting summary_model turns them on")
        self._chat = model_for(self._layout, self._settings)
        self._idle_at: tuple[int, str] | None = None
        self.is_waiting = False
        """Whether the job will have something to do soon."""

    def summarize(self, request: SummaryRequest, *, dry_run: bool) -> SummaryReport:
        with file_lock(self._layout, "summaries"):
            report, due = self._find_due(request)
            if not dry_run:
                state = self._state(None if request.sessions or request.wings else due)
                due.sort(key=lambda extent: summary_id(extent.session) in state.failed_sessions)
                self._write(due[: request.limit], request, state, report, "summarize")
        return report

    def do_job(self) -> SummaryReport:
        """Summarise one session, for the worker. Unlike a command, it skips recent failures."""
        try:
            held = file_lock(self._layout, "summaries").acquire(timeout=0)
        except Timeout:  # A command is summarising.
            return SummaryReport()
        with held:
            state, now = self._state(None), time.time()
            moment = (self._ledger.head(), state.day)
            if now < state.retry_at or moment == self._idle_at:
                self.is_waiting = now < state.retry_at < now + _KEEP_ALIVE_SECONDS
                return SummaryReport()
            report, due = self._find_due(SummaryRequest())
            state = self._state(due)
            ready = [
                extent
                for extent in due
                if state.may_try(summary_id(extent.session), extent.drawers)
            ]
            self._write(ready[:1], SummaryRequest(), state, report, "auto-summarize")
            retries = any(
                failure.attempts < _MAX_ATTEMPTS for failure in state.failed_sessions.values()
            )
            more = bool(ready) or retries or _STILL_ACTIVE in report.skipped.values()
            self.is_waiting = more and not state.is_capped
            self._idle_at = None if self.is_waiting else moment
        return report

    def _find_due(self, request: SummaryRequest) -> tuple[SummaryReport, list[SessionSize]]:
        def read(views: Connection) -> dict[SessionSize, str | None]:
            public = self._public_scope(views)
            ids = [
                id if session_sizes(views, id) else full_session(views, public, id)
                for id in request.sessions
            ]
            named = [extent for id in dict.fromkeys(ids) for extent in session_sizes(views, id)]
            if missing := set(ids) - {extent.session for extent in named}:
                id = min(missing)
                raise NotFoundError(f"there is no session {id!r}; `palacelog sessions` lists them")
            current, shown = wings_of(views).current, shown_summaries(views)
            wings = set(map(current, request.wings))
            return {
                extent: "its wing is confidential"
                if any(map(public.hides, extent.wings))
                else self._reason_to_skip(
                    extent, request, is_shown=summary_id(extent.session) in shown
                )
                for extent in named or session_sizes(views)
                if (not wings or extent.wing in wings) and (named or not public.hides(extent.wing))
            }

        self._runtime.views.upgrade()  # A summary holds only for the wording that it was made of.
        reasons = self._runtime.read(read)
        due = [extent for extent, reason in reasons.items() if reason is None]
        skipped = {
            extent.session: reason
            for extent, reason in reasons.items()
            if reason and (request.sessions or reason != _UP_TO_DATE)
        }
        return SummaryReport(due=[extent.session for extent in due], skipped=skipped), due

    def _reason_to_skip(
        self, extent: SessionSize, request: SummaryRequest, *, is_shown: bool
    ) -> str | None:
        id = summary_id(extent.session)
        if request.again:
            return None
        held = self._ledger.live(SummaryWritten, id) if is_shown else None
        if held and len(held.drawers) == extent.drawers:
            return _UP_TO_DATE
        if word := objection(self._ledger, id):
            return f"its summary was {word}"
        quiet = self._settings.summary_quiet_minutes * 60
        if (seen := self._ledger.live(SessionSeen, extent.conversation)) and seen.ended:
            quiet = min(quiet, _QUIET_AFTER_END_SECONDS)
        # A time far ahead comes from a wrong clock, and waiting for it would not end.
        return (
            _STILL_ACTIVE
            if abs(time.time() - extent.last) < quiet and not request.sessions
            else None
        )

    def _state(self, all_due: Sequence[SessionSize] | None) -> SummaryState:
        """Read the state, and drop the failures of sessions that are no longer due."""
        state = SummaryState.read(self._layout, self._settings)
        ids = {summary_id(extent.session) for extent in all_due or ()}
        if all_due is not None and not ids.issuperset(state.failed_sessions):
            state.failed_sessions = {
                id: failure for id, failure in state.failed_sessions.items() if id in ids
            }
            state.write(self._layout)
        return state

    def _write(
        self,
        due: Sequence[SessionSize],
        request: SummaryRequest,
        state: SummaryState,
        report: SummaryReport,
        action: str,
    ) -> None:
        operation, failures = Operation.begin(action), 0
        for extent in due:
            if (rest := state.resting_until - time.time()) > 0:
                report.stopped = f"the model's server asked to be left alone for {rest:.0f} s more"
                return
            material = self._session_text(extent)
            if not material.sources or material.purge != self._ledger.last_purge():
                report.skipped[extent.session] = "it changed meanwhile"
                continue
            try:
                reply = self._ask(extent, material.sources, state, report)
            finally:
                state.write(self._layout)
            failures = 0 if reply else failures + 1
            if reply:
                self._record(extent.session, material, reply, request, operation, report)
            elif report.stopped or failures == _MAX_ATTEMPTS or self._is_server_down(extent, state):
                return

    def _is_server_down(self, extent: SessionSize, state: SummaryState) -> bool:
        """Whether the last failure was the server's, and not caused by that session."""
        failure = state.failed_sessions.get(summary_id(extent.session))
        return state.error is not None and not (failure and failure.cause == state.error)

    def _session_text(self, extent: SessionSize) -> _SessionText:
        def read(views: Connection) -> _SessionText:
            public = self._public_scope(views)
            found = sources(views, public._replace(session=extent.session))
            wings = (wing for size in session_sizes(views, extent.session) for wing in size.wings)
            is_open = not any(map(public.hides, wings))
            own = [source for source in found if source.wing == extent.wing and is_open]
            return _SessionText(own, checkpoint(views).purge)

        return self._runtime.read(read)

    def _public_scope(self, views: Connection) -> Scope:
        """A model's server is inside no project."""
        return visible_scope(views, self._settings, None)

    def _ask(
        self,
        extent: SessionSize,
        found: Sequence[Source],
        state: SummaryState,
        report: SummaryReport,
    ) -> Reply | None:
        settings, id = self._settings, summary_id(extent.session)
        cap, allowance = settings.summary_daily_tokens, settings.summary_output_tokens
        budget = min(settings.summary_input_tokens, cap - allowance)
        prompt = prompt_for(found, settings.mode, budget, allowance)
        before, most = state.tokens, prompt.tokens + allowance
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
        state.failed_sessions.pop(id, None)
        return reply

    def _reply(self, answer: Answer, prompt: Prompt) -> Reply:
        if reply := read_reply(answer.text, prompt.records):
            return reply
        message = f"{self._chat.model} gave a reply that holds no summary"
        if answer.is_cut:
            message = (
                f"{self._chat.model} used all of its {prompt.question.max_output_tokens:,} tokens "
                "before it wrote a summary, as a reasoning model may; raise summary_output_tokens"
            )
        raise ChatError(message, may_have_cost=True, is_about_the_text=True)

    def _unless_stopped(self, ask: Callable[[], Answer]) -> Answer | None:
        """Ask in a thread, since a model may take minutes. None when the palace closes first."""
        result: Future[Answer] = Future()

        def run() -> None:
            try:
                result.set_result(ask())
            except Exception as error:  # noqa: BLE001
                result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            while not wait([result], timeout=0.2).done:
                if self._runtime.stopping.is_set():
                    return None
        finally:  # After Ctrl-C too, which does not reach a host's command.
            if not result.done():
                self._chat.cancel()
        return result.result()

    def _rules(self, id: str, reply: Reply, found: Sequence[Source]) -> tuple[tuple[str, str], ...]:
        """Those in a person's typed words. Earlier ones stay, since some may be confirmed."""
        held = self._ledger.live(SummaryWritten, id)
        rules = dict.fromkeys([*(held.rules if held else ()), *reply.rules])
        ids = {drawer for drawer, _ in rules} & {source.id for source in found}
        typed = self._runtime.read(lambda views: typed_in(views, ids)) if ids else {}
        return tuple(
            (drawer, quote)
            for drawer, quote in rules
            if any(is_quoted(text, quote) for text in typed.get(drawer, ()))
        )

    def _record(
        self,
        session: str,
        material: _SessionText,
        reply: Reply,
        request: SummaryRequest,
        operation: Operation,
        report: SummaryReport,
    ) -> None:
        found, id, ledger = material.sources, summary_id(session), self._ledger
        summary = SummaryWritten(
            id=id,
            session=session,
            model=self._chat.model,
            mode=self._settings.mode,
            turns=tuple(dict.fromkeys(source.bundle.removeprefix("turn:") for source in found)),
            drawers=tuple(source.id for source in found),
            basis=basis_of(found),
            wording=WORDING,
            title=reply.title,
            request=reply.request,
            investigated=reply.lists["investigated"],
            learned=reply.lists["learned"],
            completed=reply.lists["completed"],
            next_steps=reply.lists["next_steps"],
            cited=reply.cited,
            rules=self._rules(id, reply, found),
            replacements=tuple(reply.replacements),
        )
        draft = SummaryDraft(
            summary=summary,
            proposed=reply.proposed,
            time=datetime.fromisoformat(found[-1].time),
            is_wanted=lambda: (
                ledger.last_purge() == material.purge
                and (request.again or not objection(ledger, id))
            ),
        )
        with file_lock(self._layout, "purge-plan"):
            (receipt,) = ledger.append(operation, [draft])
        if receipt.outcomes:
            report.written[session] = id
            report.due.remove(session)
        else:
            report.skipped[session] = "it changed meanwhile"
