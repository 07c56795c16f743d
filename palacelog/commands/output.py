"""Writing to a terminal or a pipe. Data goes to stdout, and everything else to stderr."""

import io
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from datetime import datetime
from unicodedata import east_asian_width

import msgspec
import typer

from palacelog.results import Changes, Drawer, Progress, Remote
from palacelog.text.dates import local_time
from palacelog.text.labels import clipped, counted, pointer

# What a terminal would obey instead of showing: control characters and overrides of direction.
_CONTROL_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

# These are judgements of what a reader can take in, and were not measured.
_SECONDS_BETWEEN_LINES = 10.0  # Shows that a long job is alive without flooding a log.
_EXCERPT_LENGTH = 70  # Leaves room for an id and a source on a wide terminal's line.
_CHANGES_SHOWN = 12  # Of each kind, so that a preview stays near one screen.


def prepare_streams() -> None:
    """Pipes and files carry UTF-8, unless PYTHONIOENCODING says otherwise.

    Python would use the locale's encoding, which on Windows is a code page such as cp1252.
    """
    is_chosen = os.environ.get("PYTHONIOENCODING", "").partition(":")[0]
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding=None if is_chosen or stream.isatty() else "utf-8",
                errors=stream.errors if stream is sys.stdin else "backslashreplace",
            )


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a terminal only shows it."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def show(text: str = "") -> None:
    """Print to stdout. Stored text must have passed through `printable` or `one_line`."""
    typer.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def notice(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def is_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirms(question: str) -> bool:
    """With no terminal the answer is no."""
    return is_terminal() and typer.confirm(one_line(question), default=True, err=True)


def show_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=not is_unicode)
    print(_CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def show_table(rows: Iterable[Sequence[str | int]]) -> None:
    """Align text to the left and numbers to the right."""
    rows = list(rows)
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else one_line(cell) for cell in row] for row in rows
    ]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row, texts in zip(rows, cells, strict=True):
        gaps = (" " * (width - _width(text)) for width, text in zip(widths, texts, strict=True))
        padded = [
            gap + text if isinstance(value, int) else text + gap
            for value, text, gap in zip(row, texts, gaps, strict=True)
        ]
        show("  ".join(padded).rstrip())


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Report progress on stderr: bars in a terminal, and elsewhere a line now and then."""
    if not sys.stderr.isatty():
        yield _progress_lines()
        return
    from rich import progress as rich  # Slow to load, and of no use to a script.
    from rich.console import Console

    columns = ("{task.description:<10}", rich.BarColumn(), rich.MofNCompleteColumn())
    tasks: dict[str, rich.TaskID] = {}
    with rich.Progress(
        *columns,
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bars:

        def report(stage: str, done: int, total: int) -> None:
            if total:
                if stage not in tasks:
                    tasks[stage] = bars.add_task(stage)
                bars.update(tasks[stage], completed=done, total=total)

        yield report


def _progress_lines() -> Progress:
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            notice(f"{stage}: {done:,} of {total:,}")

    return report


def heading(drawer: Drawer) -> str:
    fields = [
        drawer.time[:10],
        f"{drawer.wing}/{drawer.room}",
        drawer.hall,
        origin(drawer),
        drawer.short_session and f"session {drawer.short_session}",
        drawer.label,
        f"from {drawer.cites[:8]}" if drawer.cites else None,
        "pinned" if drawer.pinned else None,
        "model-written" if drawer.model_written else None,
        None if drawer.live else "(replaced or removed)",
        pointer(drawer),
    ]
    rest = one_line("  ".join(filter(None, fields)))
    return f"{typer.style(drawer.short_id, fg='cyan', bold=True)}  {typer.style(rest, fg='cyan')}"


def origin(drawer: Drawer) -> str:
    return f"{drawer.source}:{drawer.line}" if drawer.line else drawer.source or drawer.kind


def first_words(drawer: Drawer) -> str:
    mark = f"({pointer(drawer, quotes=False)}) " if drawer.superseded_by else ""
    return mark + clipped(drawer.title or drawer.text, _EXCERPT_LENGTH)


def remote_status(remote: Remote) -> str:
    behind = [
        f"{counted(events, 'event')} to {verb}"
        for events, verb in ((remote.to_send, "send"), (remote.to_receive, "receive"))
        if events
    ]
    last = remote.last_exchange and local_time(datetime.fromisoformat(remote.last_exchange))
    when = f"last exchange {last:%Y-%m-%d %H:%M}" if last else "no exchange yet"
    return ", ".join([*(behind or ["up to date"]), when, *filter(None, [remote.error])])


def change_lines(changes: Changes) -> Iterator[str]:
    counts: dict[str, Sized] = {
        "added": changes.added,
        "retired": changes.retired,
        "edited": changes.edited,
        "moved": changes.moved,
    }
    totals = [
        f"{counted(len(drawers), 'drawer')} {verb}" for verb, drawers in counts.items() if drawers
    ]
    if changes.hidden:
        totals.append(f"{counted(changes.hidden, 'change')} in confidential wings, not shown")
    yield f"{', '.join(totals)}." if totals else "No drawer changes."
    for lines in (
        [f"+ {_drawer_line(drawer)}" for drawer in changes.added],
        [f"- {_drawer_line(drawer)}" for drawer in changes.retired],
        [f"~ {_drawer_line(edit.after)}" for edit in changes.edited],
        [
            f"> {move.after.short_id}  {_location(move.before)} -> {_location(move.after)}"
            for move in changes.moved
        ],
        [f"Room {room}: {was:,} -> {now:,}" for room, (was, now) in changes.rooms.items()],
        [f"Wake-up gains: {line}" for line in changes.wake_up_gained],
        [f"Wake-up loses: {line}" for line in changes.wake_up_lost],
        [f"Fact gained: {line}" for line in changes.facts_gained],
        [f"Fact lost: {line}" for line in changes.facts_lost],
    ):
        yield from lines[:_CHANGES_SHOWN]
        if len(lines) > _CHANGES_SHOWN:
            yield f"  and {len(lines) - _CHANGES_SHOWN:,} more, which --json lists"
    if changes.closets:
        yield f"Closets that change: {', '.join(changes.closets[:_CHANGES_SHOWN])}"


def _drawer_line(drawer: Drawer) -> str:
    return f"{drawer.short_id}  {drawer.wing}  {origin(drawer)}  {first_words(drawer)}"


def _location(drawer: Drawer) -> str:
    return " ".join(filter(None, [f"{drawer.wing}/{drawer.room}", drawer.hall, drawer.source]))
