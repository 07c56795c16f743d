"""A session as text to read, and the command with which its host resumes it."""

import re
import shlex
from collections.abc import Iterator, Sequence

from palacelog.results import Drawer, Transcript, Work
from palacelog.text.authorship import RETELLINGS
from palacelog.text.labels import clipped, counted, pointer
from palacelog.text.paths import is_absolute

# What precedes the session's id. Chat exports and the other hosts have no such command.
_RESUME = {
    "claude-code": "claude --resume",
    "codex": "codex resume",
    "gemini-cli": "gemini --resume",
    "cursor": "cursor-agent --resume",
    "antigravity": "agy --conversation",
    "opencode": "opencode --session",
    "qwen-code": "qwen --resume",
    "pi": "pi --session",
}

# Judgements: a heading and a turn's work should each take a few lines.
_COMMITS_LISTED = 20
_FILES_LISTED = 8
_LINE_LENGTH = 100


def resume_command(host: str | None, session: str, folder: str | None) -> str | None:
    """For a POSIX shell. Most hosts find a session only from the folder that it began in."""
    is_argument = re.match(r"\w", session) and session.isprintable()  # And never an option.
    if host not in _RESUME or not is_argument:
        return None
    command = f"{_RESUME[host]} {shlex.quote(session)}"
    if folder and folder.isprintable() and is_absolute(folder.replace("\\", "/")):
        return f"cd {shlex.quote(folder)} && {command}"
    return command


def heading_lines(found: Transcript) -> list[str]:
    period = f"{minute(found.started)} to {minute(found.last)}"
    facts = [found.session, found.wing, found.host, period, counted(found.total, "drawer")]
    commits = [
        f"Commit {(commit.commit or '')[:8]} {subject(commit)}"
        for commit in found.commits[:_COMMITS_LISTED]
    ]
    if more := len(found.commits) - len(commits):
        commits.append(f"And {counted(more, 'more commit')}.")
    title = "Title (model-written)" if found.title_model_written else "Title"
    lines = [
        f"Session {', '.join(filter(None, facts))}",
        found.title and f"{title}: {found.title}",
        found.branches and f"On: {', '.join(found.branches)}",
        found.resume and f"Resume: {found.resume}",
    ]
    return [*(line for line in lines if line), *commits]


def minute(time: str) -> str:
    return time[:16].replace("T", " ")


def subject(commit: Drawer) -> str:
    return clipped(commit.title or commit.text.partition("\n")[0], _LINE_LENGTH)


def marks(drawer: Drawer) -> Iterator[str]:
    """What a reader has to know before trusting a drawer's words."""
    if drawer.model_written:
        yield "(model-written)"
    if drawer.superseded_by:
        yield f"({pointer(drawer)})"


def passages(drawers: Sequence[Drawer]) -> Iterator[tuple[str, str]]:
    """A label and a text for each drawer, so that everything is told once.

    An observation repeats its turn's request and reply, and a recap earlier turns. Of the one only
    the work is given, and of the other only its id.
    """
    shown = ""
    for drawer in drawers:
        work = drawer.work
        if drawer.label in RETELLINGS:
            size = counted(drawer.tokens, "token")
            yield f"[{drawer.short_id}] The host's {drawer.label}, {size}, is left out.", ""
        elif work and (work.request or work.conclusion):
            yield f"[{drawer.short_id}] Work: {_work_line(work)}", ""
        else:
            time = minute(drawer.time)
            when = "" if time == shown else time[11:] if time[:10] == shown[:10] else time
            shown = time
            yield (
                " ".join(filter(None, [f"[{drawer.short_id}]", when, *marks(drawer)])),
                drawer.text,
            )


def _work_line(work: Work) -> str:
    changed = ", ".join(work.files_changed[:_FILES_LISTED])
    if (more := len(work.files_changed) - _FILES_LISTED) > 0:
        changed += f" and {more} more"
    failed = sum(not command.passed for command in work.commands)
    ran = counted(len(work.commands), "command") + (f" ({failed} failed)" if failed else "")
    parts = [
        changed and f"changed {changed}",
        work.files_read and f"read {counted(len(work.files_read), 'file')}",
        work.looked_up and f"looked up {counted(len(work.looked_up), 'thing')}",
        work.commands and f"ran {ran}",
    ]
    return "; ".join(part for part in parts if part) or "used other tools"
