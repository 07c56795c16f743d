"""Checks of the summaries and the feeds. They send nothing, and say nothing when both are off."""

import time
from collections.abc import Iterator

from palacelog._text.counting import counted
from palacelog.hooks._doctor.findings import Exam, Finding, moment, note, ok, problem
from palacelog.models._chat import Chat
from palacelog.palace._feeds.cursors import destination, stored_cursors
from palacelog.palace._feeds.services import FeedError, address
from palacelog.palace._summaries.state import SummaryState

_SET_IT = "Set it where your assistant and the worker start, and run `palacelog worker restart`."


def summaries(exam: Exam) -> Iterator[Finding]:
    settings = exam.settings
    if not settings.summary_model:
        return
    chat = Chat(settings.summary_model, settings.summary_timeout_seconds)
    state = SummaryState.read(exam.layout, settings)
    used = f"{state.tokens:,} of {settings.summary_daily_tokens:,} tokens"
    if cause := chat.problem():
        yield problem(cause, _SET_IT)
    elif state.error:
        again = f"; the next try is at {moment(state.retry_at)}" * (state.retry_at > time.time())
        yield problem(
            f"The last summary failed at {moment(state.failed_at)}: {state.error}{again}",
            "Remove that cause, and run `palacelog summarize`.",
        )
    elif state.troubles:
        last = max(state.troubles.values(), key=lambda one: one.retry_at)
        yield problem(
            f"{counted(len(state.troubles), 'session')} could not be summarised: {last.cause}",
            "Run `palacelog summarize` to try again, or choose a larger summary_model.",
        )
    elif state.is_capped:
        yield note(f"Summaries wait for tomorrow, after {used}", "Raise summary_daily_tokens.")
    else:
        yield ok(f"{chat.model} has used {used} today")


def feeds(exam: Exam) -> Iterator[Finding]:
    cursors = stored_cursors(exam.layout) if exam.settings.feeds else {}
    if cursors is None:
        yield problem("The cursors are damaged", "`palacelog feeds` starts them from the present.")
    for feed in exam.settings.feeds:
        cursor = (cursors or {}).get(feed.name)
        cursor = cursor if cursor and cursor.destination == destination(feed) else None
        try:
            address(feed)
        except FeedError as error:
            yield problem(f"{feed.name}: {error}", _SET_IT)
            continue
        if cursor and cursor.error:
            yield problem(
                f"{feed.name} failed at {moment(cursor.failed_at)}: {cursor.error}",
                f"Remove that cause, and run `palacelog feeds test {feed.name}`.",
            )
        elif cursor and cursor.posted_at:
            yield ok(f"{feed.name} last posted at {moment(cursor.posted_at)}")
        else:
            yield ok(f"{feed.name} has posted nothing yet")
