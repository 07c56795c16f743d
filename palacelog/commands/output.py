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
from palacelog.text.labels import clipped, counted

# What a terminal would obey instead of showing: control characters and overrides of direction.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def inert(text: str) -> str:
    """Anyone's text, made safe to print."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return inert(text).replace("\n", "\\n")


def show(text: str = "") -> None:
    """Print text that has been made inert, and may have been styled since."""
    typer.echo(text, color=False if os.environ.get("NO_COLOR") else None)


def notice(text: str) -> None:
    print(one_line(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(msgspec.to_builtins(value), indent=2, ensure_ascii=not is_unicode)
    print(_ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def show_table(rows: Iterable[Sequence[str | int]]) -> None:
    """Align text to the left and numbers to the right."""
    rows = list(rows)
    cells = [[f"{one:,}" if isinstance(one, int) else one_line(one) for one in row] for row in rows]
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


# Progress on stderr: bars in a terminal, and elsewhere a line now and then.

_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _lines()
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


def _lines() -> Progress:
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def report(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            notice(f"{stage}: {done:,} of {total:,}")

    return report


# How drawers, changes and remotes look in a terminal.

_FIRST_WORDS = 70
_SHOWN = 12


def heading(drawer: Drawer) -> str:
    facts = [drawer.time[:10], f"{drawer.wing}/{drawer.room}", drawer.hall, origin(drawer)]
    facts += [drawer.label, drawer.cites and f"from {drawer.cites[:8]}", "pinned" * drawer.pinned]
    facts.append("model-written" * drawer.model_written)
    rest = one_line("  ".join(filter(None, [*facts, None if drawer.live else "(replaced)"])))
    return f"{typer.style(drawer.short_id, fg='cyan', bold=True)}  {typer.style(rest, fg='cyan')}"


def origin(drawer: Drawer) -> str:
    return f"{drawer.source}:{drawer.line}" if drawer.line else drawer.source or drawer.kind


def first_words(drawer: Drawer) -> str:
    return clipped(drawer.title or drawer.text, _FIRST_WORDS)


def standing(remote: Remote) -> str:
    behind = [
        f"{counted(events, 'event')} to {verb}"
        for events, verb in ((remote.to_send, "send"), (remote.to_receive, "receive"))
        if events
    ]
    last = remote.last_exchange and datetime.fromisoformat(remote.last_exchange).astimezone()
    when = f"last exchange {last:%Y-%m-%d %H:%M}" if last else "no exchange yet"
    return ", ".join([*(behind or ["up to date"]), when, *filter(None, [remote.error])])


def change_lines(found: Changes) -> Iterator[str]:
    counts: dict[str, Sized] = {
        "added": found.added,
        "retired": found.retired,
        "edited": found.edited,
        "moved": found.moved,
    }
    said = [f"{counted(len(some), 'drawer')} {verb}" for verb, some in counts.items() if some]
    yield f"{', '.join(said)}." if said else "No drawer changes."
    for lines in (
        [f"+ {_named(one)}" for one in found.added],
        [f"- {_named(one)}" for one in found.retired],
        [f"~ {_named(one.after)}" for one in found.edited],
        [f"> {one.after.short_id}  {_at(one.before)} -> {_at(one.after)}" for one in found.moved],
        [f"Room {room}: {was:,} -> {now:,}" for room, (was, now) in found.rooms.items()],
        [f"Wake-up gains: {line}" for line in found.wake_up_gained],
        [f"Wake-up loses: {line}" for line in found.wake_up_lost],
        [f"Fact gained: {line}" for line in found.facts_gained],
        [f"Fact lost: {line}" for line in found.facts_lost],
    ):
        yield from lines[:_SHOWN]
        if lines[_SHOWN:]:
            yield f"  and {len(lines) - _SHOWN:,} more, which --json lists"
    if found.closets:
        yield f"Closets that change: {', '.join(found.closets[:_SHOWN])}"


def _named(drawer: Drawer) -> str:
    return f"{drawer.short_id}  {drawer.wing}  {origin(drawer)}  {first_words(drawer)}"


def _at(drawer: Drawer) -> str:
    return " ".join(filter(None, [f"{drawer.wing}/{drawer.room}", drawer.hall, drawer.source]))
