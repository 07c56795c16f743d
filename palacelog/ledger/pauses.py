"""Whether capture is paused, and what hooks note meanwhile. It is all that a hook needs.

A pause is the file state/pause.json, so it depends on neither the clock nor the ledger. What is
noted of it is where transcripts stood, and never anything that is computed from a text.
services/paused_turns.py turns those notes into the messages that stay out.
"""

import sqlite3
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from palacelog.errors import LedgerError
from palacelog.layout import Layout, private_file, write_atomically
from palacelog.ledger import queries
from palacelog.ledger.database import connect
from palacelog.ledger.drafts.chats import conversation_id
from palacelog.ledger.events import PauseSet, SkipSet
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.text.names import make_id

Periods = tuple[tuple[float, float | None], ...]

# Judged: a hook asks, and a reader is hardly ever held up.
_LOCK_TIMEOUT_SECONDS = 0.2


class Note(Struct, frozen=True, kw_only=True):
    """Where a session's transcripts stood at some moment of a pause."""

    host: str
    session: str
    transcript: str
    sizes: dict[str, int]
    cause: str
    """The kind of the hook call, or "pause" for a session that was under way when it began."""


class Pause(Struct, frozen=True, kw_only=True):
    started: float
    uptime: float
    """The monotonic clock at the start. It tells how long a pause lasted if the other was set."""
    notes: tuple[Note, ...] = ()


def is_paused(layout: Layout, ledger: Ledger | None = None) -> bool:
    """Without `ledger` it reads the file as far as it can, and never creates or migrates it."""
    if _pause_file(layout).exists():
        return True
    # A restored palace, or one that an earlier release paused, has only the ledger's word for it.
    periods = periods_of(ledger) if ledger else _periods_on_disk(layout)
    return bool(periods and periods[-1][1] is None)


def is_known(layout: Layout) -> bool:
    """Whether `is_paused` can be sure without an open ledger."""
    return _periods_on_disk(layout) is not None


def periods_of(ledger: Ledger) -> Periods:
    """When capture was off, by a clock that may have been wrong. The last resort."""
    held = ledger.live(PauseSet, machine_id(ledger.layout))
    return held.periods if held else ()


def falls_in(periods: Periods, time: datetime | None) -> bool:
    if time is None:
        return False
    at = time.timestamp()
    return any(start <= at and (end is None or at < end) for start, end in periods)


def skips_call(
    layout: Layout,
    ledger: Ledger | None,
    *,
    kind: str,
    host: str,
    session: str,
    transcript: str | None,
    id: str | None = None,
    said_at: datetime | None = None,
) -> bool:
    """Whether a hook must drop what it heard, because of a pause. Every call has to ask.

    A turn that began in a pause stays out to its end. `id` and `said_at` are for what a hook
    reads from a transcript; `said_at` is None for what is being said right now.
    """
    conversation = conversation_id(host, session)
    in_paused_turn = layout.state / "paused-turns" / conversation
    is_skipped = is_paused(layout, ledger)
    if is_skipped and transcript:
        cause = "start" if said_at else kind
        sizes = transcript_sizes(transcript)
        note = Note(host=host, session=session, transcript=transcript, sizes=sizes, cause=cause)
        with private_file(_notes_file(layout)).open("ab") as file:
            file.write(msgspec.json.encode(note) + b"\n")
    if ledger and id and not is_skipped:
        held = ledger.live(SkipSet, conversation)
        is_skipped = bool(held and skip_id(conversation, id) in held.messages)
    if said_at and not is_skipped:
        periods = periods_of(ledger) if ledger else _periods_on_disk(layout)
        is_skipped = falls_in(periods or (), said_at)
    if kind == "prompt" and is_skipped:
        private_file(in_paused_turn)
    elif kind == "prompt":
        in_paused_turn.unlink(missing_ok=True)
    return is_skipped or (kind in ("tool", "reply") and in_paused_turn.exists())


def skip_id(scope: str, message: str | int) -> str:
    """Stands for a message, given by the host's id for it or by its position."""
    return make_id("skipped", scope, message)


def transcript_sizes(transcript: str) -> dict[str, int]:
    """Of a session's transcript and those of its subagents, as far as they exist."""
    main, sizes = Path(transcript).expanduser(), {}
    with suppress(OSError, ValueError):  # Hosts delete old transcripts.
        for path in (main, *sorted((main.parent / main.stem).glob("subagents/*.jsonl"))):
            if path.is_file():
                sizes[str(path)] = path.stat().st_size
    return sizes


def write_pause(layout: Layout, pause: Pause) -> None:
    write_atomically(_pause_file(layout), msgspec.json.encode(pause))


def read_pause(layout: Layout) -> Pause | None:
    """None if there is no file, or a damaged one: the ledger's period and the hooks' notes stay."""
    try:
        return msgspec.json.decode(_pause_file(layout).read_bytes(), type=Pause)
    except (FileNotFoundError, ValueError):
        return None


def hook_notes(layout: Layout) -> list[Note]:
    notes, path = [], _notes_file(layout)
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # A hook was killed as it wrote.
            notes.append(msgspec.json.decode(line, type=Note))
    return notes


def remove_pause(layout: Layout) -> None:
    _pause_file(layout).unlink(missing_ok=True)
    _notes_file(layout).unlink(missing_ok=True)


def _periods_on_disk(layout: Layout) -> Periods | None:
    """None if the ledger cannot be read. Whoever opens it next reports why."""
    try:
        if not layout.has_ledger():
            return ()
        with closing(connect(layout.ledger, _LOCK_TIMEOUT_SECONDS)) as connection:
            held = queries.live(connection, PauseSet.key_of(machine_id(layout)))
    except (LedgerError, sqlite3.Error):
        return None
    return held.periods if isinstance(held, PauseSet) else ()


def _pause_file(layout: Layout) -> Path:
    return layout.state / "pause.json"


def _notes_file(layout: Layout) -> Path:
    return layout.state / "pause-notes.jsonl"
