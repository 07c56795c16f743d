"""The checks that are cheap enough for a session's start. They load no more than a hook does."""

import os
import shutil
import time
from collections.abc import Iterator

from palacelog.capture_log import (
    RECENT_FAILURE_SECONDS,
    Failure,
    failures,
    job_failures,
    last_captures,
)
from palacelog.doctor.findings import Check, CheckContext, Finding, local_time, note, ok, problem
from palacelog.errors import LedgerError
from palacelog.ledger.database import was_found_damaged
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.spool import checkpoints_asked_for, damaged, spooled
from palacelog.ledger.store import Ledger, open_ledger
from palacelog.ledger.verify import schema_problems, verify_ledger
from palacelog.projections.vectors.requirements import NEWER_SQLITE, sqlite_problem
from palacelog.text.labels import counted

STUCK_SECONDS = 3600
"""Judged: the spool empties and a hook fires within seconds, so an hour raises no false alarm."""

# Judged: enough for the ledger and the indexes to grow through a few more sessions.
_MIN_FREE_BYTES = 100_000_000
# Judged: a few thousand events, which `status` can verify without a delay that anyone notices.
_SMALL_LEDGER_BYTES = 2_000_000
_RECOVER = (
    "Unless that names another remedy, run `palacelog recover FOLDER`, which builds a new palace "
    "from it and its backups. If you have put back a sound ledger, run `palacelog verify`."
)


def palace(context: CheckContext) -> Iterator[Finding]:
    layout = context.layout
    if context.ledger_error:
        yield problem(str(context.ledger_error), _RECOVER)
    elif context.ledger:
        try:
            if damage := _damage(context, context.ledger):
                raise LedgerError(f"{layout.ledger} is damaged ({damage})")
            yield ok(f"{layout.root} holds {counted(context.ledger.head(), 'event')}")
        except LedgerError as error:
            yield problem(str(error), _RECOVER)
    elif layout.has_ledger():
        yield problem(
            f"{layout.ledger} is in an older format, so hooks can only spool",
            "Run `palacelog status`, which keeps a copy and migrates it.",
            lambda: open_ledger(layout).close(),
        )
    elif layout.ledger.with_name("ledger.db-wal").exists() or any(layout.derived.glob("views-*")):
        yield problem(
            f"{layout.ledger} is missing, though the folder has held a palace",
            "Put it back from a backup. To start again, move the folder aside.",
        )
    else:
        yield note(
            f"There is no palace in {layout.root} yet",
            "`palacelog install`, `mine` or `save` starts one.",
        )


def _damage(context: CheckContext, ledger: Ledger) -> str | None:
    """Verifying reads every event and records its verdict, which serves those who have no time."""
    layout = context.layout
    with ledger.connection() as connection:
        found = list(schema_problems(connection))
    is_small = layout.ledger.stat().st_size < _SMALL_LEDGER_BYTES
    if not found and (context.depth == "doctor" or (context.depth == "status" and is_small)):
        found = verify_ledger(layout.ledger)
    elif was_found_damaged(layout):
        found.append("an earlier check found that")
    return found[0] if found else None


def access(context: CheckContext) -> Iterator[Finding]:
    layout = context.layout
    root, ledger = layout.root, layout.ledger
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    free = shutil.disk_usage(nearest).free
    folders = (layout.spool, layout.state, layout.backups, layout.derived)
    findings = [
        problem(f"{path} cannot be written", "Make yourself its owner, with the right to write.")
        for path in (nearest, ledger, *folders)
        if path.exists() and not os.access(path, os.W_OK)
    ]
    findings += [
        problem(f"{path} is not a folder, so nothing can be kept in it", "Move it away.")
        for path in folders
        if os.path.lexists(path) and not path.is_dir()
    ]
    if free < _MIN_FREE_BYTES:
        fix = "Free some space. The palace's derived/ can be deleted, and comes back."
        findings.append(problem(f"Its disk is full, with {free // 1_000_000} MB free", fix))
    is_exposed = ledger.exists() and root.stat().st_mode & 0o011 and ledger.stat().st_mode & 0o066
    if os.name != "nt" and is_exposed:
        fix = f"Give {root} the mode 700."
        findings.append(problem("Other users can read the ledger", fix, lambda: root.chmod(0o700)))
    yield from findings or [ok(f"Writable and private, with {free / 1e9:,.1f} GB free")]


def sqlite(context: CheckContext) -> Iterator[Finding]:
    if cause := sqlite_problem():
        yield problem(f"Search relies on keywords: {cause}", NEWER_SQLITE)


def spool(context: CheckContext) -> Iterator[Finding]:
    layout = context.layout
    events, due, unreadable = spooled(layout), checkpoints_asked_for(layout), damaged(layout)
    fix, repair = (
        "Run `palacelog queue --process`.",
        context.palace_repair(lambda palace: palace.process_queue()),
    )
    if events:
        oldest = int(stamp) / 1e9 if (stamp := events[0].name[:20]).isdecimal() else 0
        report = problem if time.time() - oldest > STUCK_SECONDS else note
        yield report(
            f"{counted(len(events), 'event')} waiting since {local_time(oldest)}", fix, repair
        )
    elif due and not is_capture_paused(context):
        yield note(f"{counted(len(due), 'transcript')} waiting to be mined", fix, repair)
    elif not unreadable:
        yield ok("Empty")
    if unreadable:
        yield problem(
            f"{counted(len(unreadable), 'spooled event')} cannot be read",
            f"Save what you need from the .damaged files in {layout.spool}, and delete them.",
        )


def recent_failures(context: CheckContext) -> Iterator[Finding]:
    by_host: dict[str, list[Failure]] = {}
    for failure in failures(context.layout):
        # The spool has a check of its own.
        if failure.time > time.time() - RECENT_FAILURE_SECONDS and failure.host != "spool":
            by_host.setdefault(failure.host, []).append(failure)
    captures = last_captures(context.layout)
    for name, found in by_host.items():
        last = found[-1]
        message = (
            f"{name} failed {counted(len(found), 'time')} this week, "
            f"last at {local_time(last.time)} in {last.event or 'a hook'}: {last.cause}"
        )
        is_recovered = last.cause.endswith("; spooled") and not spooled(context.layout)
        if is_recovered or captures.get(name, 0) > last.time:
            yield note(message, "It has recovered. `palacelog queue --process` fills any gap.")
        else:
            yield problem(
                f"{message}, so its capture is failing",
                "Remove that cause. The next capture that works clears this.",
            )
    if not by_host:
        yield ok("None this week")


def jobs(context: CheckContext) -> Iterator[Finding]:
    findings = []
    for failure in job_failures(context.layout):
        message = f"The worker could not {failure.job} at {local_time(failure.time)}"
        message += f": {failure.cause}"
        if failure.recovered_at is not None:
            if failure.time > time.time() - RECENT_FAILURE_SECONDS:
                findings.append(ok(f"{message}. It worked at {local_time(failure.recovered_at)}"))
        elif context.settings.worker == "off":
            findings.append(note(message, "It is tried again once the worker is turned on."))
        else:
            fix = "Remove that cause. A worker tries again; `palacelog worker restart` hastens it."
            findings.append(problem(message, fix))
    yield from findings or [ok("None has failed")]


def is_capture_paused(context: CheckContext) -> bool:
    return is_paused(context.layout, context.ledger)


CHECKS: dict[str, Check] = {
    "palace": palace,
    "access": access,
    "sqlite": sqlite,
    "spool": spool,
    "failures": recent_failures,
    "jobs": jobs,
}
