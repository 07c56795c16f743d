"""Checks of what hooks have done: the spool, their last capture and their failures."""

import time
from collections.abc import Iterator

from palacelog._capture_log import Failure, failures, last_captures
from palacelog._errors import SettingsError
from palacelog._text.counting import counted
from palacelog.hooks._doctor.assistants import registrations
from palacelog.hooks._doctor.findings import Exam, Finding, moment, note, ok, problem
from palacelog.hooks._install.plan import Host
from palacelog.ledger._capture_rules import is_paused, pauses
from palacelog.ledger._spool import checkpoints_asked_for, damaged, spooled
from palacelog.palace._palace import Palace

_STUCK_SECONDS = 3600
_RECENT_SECONDS = 7 * 86_400
_TRY_IT = "Start a new session in a folder that you have trusted, and send a prompt."


def spool(exam: Exam) -> Iterator[Finding]:
    layout = exam.layout
    events, due, unreadable = spooled(layout), checkpoints_asked_for(layout), damaged(layout)
    fix, repair = "Run `palacelog queue --process`.", exam.through_palace(Palace.process_queue)
    if events:
        oldest = int(stamp) / 1e9 if (stamp := events[0].name[:20]).isdecimal() else 0
        report = problem if time.time() - oldest > _STUCK_SECONDS else note
        yield report(f"{counted(len(events), 'event')} waiting since {moment(oldest)}", fix, repair)
    elif due and not _is_paused(exam):
        yield note(f"{counted(len(due), 'transcript')} waiting to be mined", fix, repair)
    elif not unreadable:
        yield ok("Empty")
    if unreadable:
        yield problem(
            f"{counted(len(unreadable), 'spooled event')} cannot be read",
            f"Save what you need from the .damaged files in {layout.spool}, and delete them.",
        )


def latest(exam: Exam) -> Iterator[Finding]:
    if _is_paused(exam):
        yield note("Capture is paused", "Run `palacelog resume`.")
        return
    captures = last_captures(exam.layout)
    for name in dict.fromkeys([*exam.hosts, *captures]):
        host, last = exam.hosts.get(name), captures.get(name)
        title, is_hooked = host.title if host else name, host and _has_hooks(host)
        if last is None:
            if is_hooked:
                yield note(f"{title} has captured nothing yet", _TRY_IT)
        elif host and is_hooked and (used := _last_used(host)) > last + _STUCK_SECONDS:
            yield note(
                f"{title} was used at {moment(used)}, but last captured at {moment(last)}",
                "Unless that project is excluded, trust its folder: hooks run in no other. "
                "`palacelog install --backfill` mines what was missed.",
            )
        else:
            yield ok(f"{title} last captured at {moment(last)}")


def failing(exam: Exam) -> Iterator[Finding]:
    by_host: dict[str, list[Failure]] = {}
    for one in failures(exam.layout):
        if one.time > time.time() - _RECENT_SECONDS and one.host != "spool":  # It has its check.
            by_host.setdefault(one.host, []).append(one)
    captures = last_captures(exam.layout)
    for name, found in by_host.items():
        last = found[-1]
        message = (
            f"{name} failed {counted(len(found), 'time')} this week, "
            f"last at {moment(last.time)} in {last.event or 'a hook'}: {last.cause}"
        )
        is_made_good = last.cause.endswith("; spooled") and not spooled(exam.layout)
        if is_made_good or captures.get(name, 0) > last.time:
            yield note(message, "It has recovered. `palacelog queue --process` fills any gap.")
        else:
            yield problem(message, "Remove that cause. The next capture that works clears this.")
    if not by_host:
        yield ok("None this week")


def _is_paused(exam: Exam) -> bool:
    return exam.ledger is not None and is_paused(pauses(exam.ledger), time.time())


def _has_hooks(host: Host) -> bool:
    try:
        return host.has_plugin() or any(one.kind == "hook" for one in registrations(host.edits))
    except SettingsError:  # The check of the assistants reports it.
        return False


def _last_used(host: Host) -> float:
    return max((path.stat().st_mtime for path in host.transcripts()), default=0)
