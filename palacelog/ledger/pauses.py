"""Whether capture is paused on this machine, and which turns were said in a pause."""

from pathlib import Path

from palacelog.layout import Layout, private_file
from palacelog.ledger.drafts.chats import heard_id
from palacelog.ledger.events import PauseSet
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger

Periods = tuple[tuple[float, float | None], ...]


def pauses(ledger: Ledger) -> Periods:
    held = ledger.live(PauseSet, machine_id(ledger.layout))
    return held.periods if held else ()


def is_paused(periods: Periods, at: float) -> bool:
    return any(start <= at and (end is None or at < end) for start, end in periods)


def record_skipped_turn(layout: Layout, session: str, prompt: str) -> None:
    """Record a turn that began in a pause, to keep it out whatever time its transcript gives."""
    with private_file(_skipped_turns_file(layout)).open("a", encoding="ascii") as file:
        file.write(f"{turn_digest(session, prompt)}\n")


def skipped_turns(layout: Layout) -> set[str]:
    path = _skipped_turns_file(layout)
    return set(path.read_text("ascii", errors="replace").split()) if path.exists() else set()


def turn_digest(session: str, prompt: str) -> str:
    # 16 bits come from the prompt: enough to tell a session's turns apart, too few to confirm a
    # guess at its text.
    return heard_id(session, "", "", 0)[:12] + heard_id(session, "user", prompt, 0)[:4]


def _skipped_turns_file(layout: Layout) -> Path:
    return layout.state / "passed-over"
