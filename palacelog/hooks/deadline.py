"""The time limit of a hook's process, and its one way out."""

import os
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

DEADLINE_SECONDS = {
    "input": 2.5,
    "start": 8.0,
    "prompt": 6.0,
    "tool": 3.0,
    "reply": 15.0,
    "compact": 30.0,
    "end": 1.5,
}
"""How long a hook waits for its input, and how long each kind may then work.

Judged: under a third of the hosts' `TIMEOUT_SECONDS`, which leaves time to spool the event.
"""

# The rescue may meet what the hook is stuck in, so it gets only this share of the deadline again.
# Both together fit the 3 s that Codex gives the end of a session.
_RESCUE_SHARE = 0.8
_POLL_SECONDS = 0.1


class Deadline:
    """Ends the process with valid output when time is up, whatever its main thread waits for.

    It takes a thread: Windows has no alarm signal, and no signal interrupts SQLite or a model.
    Leaving at any moment is safe, since transactions are atomic and locks end with their holder.
    """

    def __init__(self) -> None:
        self._leaving = threading.Lock()
        self.set(DEADLINE_SECONDS["input"], "{}", lambda: None)

    def set(self, seconds: float, output: str, rescue: Callable[[], object]) -> None:
        """In `seconds` from now, run `rescue` and leave with `output`."""
        self._plan = (time.monotonic() + seconds, seconds, output, rescue)

    def start(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def finish(self, output: str) -> NoReturn:
        self._leaving.acquire()  # If time is up, the watching thread ends the process.
        _exit_with(output)

    def _watch(self) -> None:
        while time.monotonic() < self._plan[0]:
            time.sleep(_POLL_SECONDS)
        self._leaving.acquire()
        _, seconds, output, rescue = self._plan
        try:
            rescuer = threading.Thread(target=rescue, daemon=True)
            rescuer.start()
            rescuer.join(seconds * _RESCUE_SHARE)
        finally:
            _exit_with(output)


def _exit_with(output: str) -> NoReturn:
    try:
        print(output, flush=True)
        sys.stderr.flush()
    finally:
        os._exit(0)  # The interpreter's clean-up would add a tenth to the time.
