"""What may be captured without being asked for: by hooks, checkpoints and sweeps alike."""

import os
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from palacelog.layout import Layout, private_file
from palacelog.ledger.drafts.chats import heard_id
from palacelog.ledger.events import PauseSet
from palacelog.ledger.origin import machine_id
from palacelog.ledger.store import Ledger

Periods = tuple[tuple[float, float | None], ...]


def is_excluded(cwd: str | None, globs: Sequence[str]) -> bool:
    """Whether a glob matches a folder or one above it, by its whole path or by its name."""
    if not cwd or not globs:
        return False
    patterns = [os.path.expanduser(glob).replace("\\", "/").rstrip("/") for glob in globs]  # noqa: PTH111
    patterns += [pattern.removesuffix("/**") for pattern in patterns]
    paths = {Path(cwd.replace("\\", "/")), Path(os.path.realpath(cwd))}
    return any(
        fnmatch(folder.as_posix() if "/" in pattern else folder.name, pattern)
        for path in paths
        for folder in (path, *path.parents)
        for pattern in patterns
    )


def pauses(ledger: Ledger) -> Periods:
    held = ledger.live(PauseSet, machine_id())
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
