"""Timing a command as its user sees it, with the memory of every process that it starts."""

import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from _failure import BenchmarkError

_SAMPLE_SECONDS = 0.05
_EXIT_SECONDS = 30


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of all processes, up to the last sample."""
    peak_bytes: int
    """The greatest sum of resident memory that a sample saw."""
    output: str


class Family:
    """Runs commands, and remembers their descendants, since a worker outlives its parent."""

    def __init__(self, environment: dict[str, str], folder: Path) -> None:
        self._environment = environment
        self._folder = folder
        self._cpu: dict[psutil.Process, float] = {}
        self._peak = 0

    def run(self, *command: object) -> Run:
        words = [str(word) for word in command]
        self._peak = 0
        self._sample()
        cpu_before, done = sum(self._cpu.values()), threading.Event()
        # Files, not pipes: a process left in the background could hold a pipe open.
        out, err = self._folder / "stdout", self._folder / "stderr"
        with out.open("wb") as stdout, err.open("wb") as stderr:
            started = time.perf_counter()
            process = subprocess.Popen(
                words,
                env=self._environment,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        self._cpu[psutil.Process(process.pid)] = 0
        sampler = threading.Thread(target=self._sample_until, args=(done,))
        sampler.start()
        try:
            code = process.wait()
            seconds = time.perf_counter() - started
        finally:
            done.set()
            sampler.join()
        output, errors = (path.read_text("utf-8", "replace") for path in (out, err))
        if code:
            raise BenchmarkError(f"{' '.join(words)} exited with {code}:\n{errors or output}")
        return Run(seconds, sum(self._cpu.values()) - cpu_before, self._peak, output)

    def living(self) -> list[psutil.Process]:
        return [member for member in self._cpu if _is_alive(member)]

    def close(self) -> None:
        """End what is left, so that it takes no time from the next measurement."""
        for member in self.living():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        deadline = time.monotonic() + _EXIT_SECONDS
        while self.living() and time.monotonic() < deadline:
            time.sleep(_SAMPLE_SECONDS)

    def _sample_until(self, done: threading.Event) -> None:
        while not done.wait(_SAMPLE_SECONDS):
            self._sample()

    def _sample(self) -> None:
        for member in self.living():
            with suppress(psutil.NoSuchProcess):
                for child in member.children(recursive=True):
                    self._cpu.setdefault(child, 0)
        resident = 0
        for member in self.living():
            with suppress(psutil.NoSuchProcess), member.oneshot():
                times = member.cpu_times()
                self._cpu[member] = times.user + times.system
                resident += member.memory_info().rss
        self._peak = max(self._peak, resident)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
