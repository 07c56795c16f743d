"""Checks of the worker, the remotes, the summaries and the feeds.

They start nothing, and contact nothing but a running worker.
"""

import os
import socket
import time
from collections.abc import Iterator

from palacelog.doctor.findings import CheckContext, Finding, local_time, note, ok, problem
from palacelog.feeds.job import destination, stored_cursors
from palacelog.feeds.webhooks import FeedError, address
from palacelog.layout import Layout
from palacelog.services.remote_state import saved_remotes
from palacelog.services.worker_client import HOST, Address, WorkerConnection, WorkerUnavailable
from palacelog.services.worker_process import WorkerProcess
from palacelog.summaries.job import SummaryState, model_for
from palacelog.text.labels import counted
from palacelog.version import VERSION

_HOW_TO_SET_VARIABLE = (
    "Set it where your assistant and the worker start, and run `palacelog worker restart`."
)


def worker(context: CheckContext) -> Iterator[Finding]:
    layout = context.layout
    if not _is_running(layout):
        errors = layout.state / "worker.err"
        said = errors.read_text("utf-8", errors="replace").strip() if errors.is_file() else ""
        if context.settings.worker == "off":
            yield ok("Turned off; every command does its own work")
        elif said or layout.worker_address.exists():
            cause = f"said: {said.splitlines()[-1]}" if said else "was killed"
            fix = f"Run `palacelog worker start`. If it does not stay, see {layout.worker_log}."
            yield note(f"It is not running, and the last one {cause}", fix)
        else:
            yield ok("Not running; it starts when it is needed")
    elif (address := Address.read(layout)) is None:
        yield note("It is starting or stopping", f"If that lasts, see {layout.worker_log}.")
    else:
        yield _connection_finding(address, context.timeout)


def port(context: CheckContext) -> Iterator[Finding]:
    number, layout = context.settings.worker_port, context.layout
    if not number or context.settings.worker == "off":
        return
    if _is_running(layout) and (address := Address.read(layout)) and address.port == number:
        yield ok(f"The worker has port {number}")
        return
    try:
        with socket.socket() as probe:
            if os.name == "posix":  # Connections that are winding down do not count.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((HOST, number))
    except OSError as error:
        yield problem(
            f"The worker cannot have port {number} ({error.strerror}), so HTTP clients miss it",
            "Free it, or choose another with `palacelog config set worker_port N`.",
        )
    else:
        yield ok(f"Port {number} is free")


def _is_running(layout: Layout) -> bool:
    # Trying a lock that does not exist would create it.
    return (layout.state / "worker.lock").exists() and WorkerProcess(layout).is_running()


def _connection_finding(address: Address, timeout: float) -> Finding:
    where = f"Process {address.pid}, on port {address.port}"
    try:
        if address.pid != os.getpid():
            WorkerConnection(address, timeout).close()
    except WorkerUnavailable as error:
        return problem(f"{where}: {error}", "Run `palacelog worker restart`.")
    if address.version != VERSION:
        message = f"{where}, is of palacelog {address.version}, and this is {VERSION}"
        return note(message, "Run `palacelog worker restart` with the newer of the two.")
    return ok(where)


def remotes(context: CheckContext) -> Iterator[Finding]:
    for name, known in saved_remotes(context.layout).items():
        again = f"`palacelog replicate {name} --apply`"
        if known.error:
            yield problem(f"{name}: {known.error}", f"Remove that cause, and run {again}.")
        elif known.exchanged:
            yield ok(f"{name} was last replicated with at {local_time(known.exchanged)}")
        else:
            yield note(f"{name} has not been replicated with yet", f"Run {again}.")


def summaries(context: CheckContext) -> Iterator[Finding]:
    settings = context.settings
    if not settings.summary_model:
        return
    chat = model_for(context.layout, settings)
    state = SummaryState.read(context.layout, settings)
    used = f"{state.tokens:,} of {settings.summary_daily_tokens:,} tokens"
    if cause := chat.problem():
        yield problem(cause, _HOW_TO_SET_VARIABLE)
    elif state.error:
        again = ""
        if state.retry_at > time.time():
            again = f"; the next try is at {local_time(state.retry_at)}"
        yield problem(
            f"The last summary failed at {local_time(state.failed_at)}: {state.error}{again}",
            "Remove that cause, and run `palacelog summarize`.",
        )
    elif state.failed_sessions:
        last = max(state.failed_sessions.values(), key=lambda failure: failure.retry_at)
        yield problem(
            f"{counted(len(state.failed_sessions), 'session')} could not be summarised: "
            f"{last.cause}",
            "Run `palacelog summarize` to try again, or choose a larger summary_model.",
        )
    elif state.is_capped:
        yield note(f"Summaries wait for tomorrow, after {used}", "Raise summary_daily_tokens.")
    else:
        yield ok(f"{chat.model} has used {used} today")


def feeds(context: CheckContext) -> Iterator[Finding]:
    cursors = stored_cursors(context.layout) if context.settings.feeds else {}
    if cursors is None:
        yield problem("The cursors are damaged", "`palacelog feeds` starts them from the present.")
    for feed in context.settings.feeds:
        cursor = (cursors or {}).get(feed.name)
        cursor = cursor if cursor and cursor.destination == destination(feed) else None
        try:
            address(feed)
        except FeedError as error:
            yield problem(f"{feed.name}: {error}", _HOW_TO_SET_VARIABLE)
            continue
        if cursor and cursor.error:
            yield problem(
                f"{feed.name} failed at {local_time(cursor.failed_at)}: {cursor.error}",
                f"Remove that cause, and run `palacelog feeds test {feed.name}`.",
            )
        elif cursor and cursor.posted_at:
            yield ok(f"{feed.name} last posted at {local_time(cursor.posted_at)}")
        else:
            yield ok(f"{feed.name} has posted nothing yet")
