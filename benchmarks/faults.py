"""A seeded campaign of faults, after each of which nothing may be lost. It needs fork().

Each round does one thing to a palace in a child process, under one fault: SIGKILL, no room to
write, a damaged derived file, a held lock, a stopped worker or a wrong clock. Another child then
checks that every note which was acknowledged is there, that a file is in one of its versions, and
that the digest is that of a replay of a copy of the ledger. `doctor` must name a fault that stands
in the way of the work, and find no problem once it is gone.

    python benchmarks/faults.py --rounds 1000
"""

import argparse
import importlib
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import time_machine
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace, PalaceError
from palacelog.doctor.checks import examine

_ROUNDS_A_PALACE = 12
_FAULTS = ("kill",) * 4 + (
    "full",
    "damage",
    "ledger_lock",
    "chroma_lock",
    "stopped_worker",
    "clock",
)
_CLOCK_ERRORS_IN_DAYS = (-400, -1, 1, 400)
_MAX_HOLD_SECONDS = 1.5  # Beyond `doctor`'s check. It outlasts the start of any work.
_WORKER_START_SECONDS = 60
# Each takes a lock, says so, and keeps it until its input is closed.
_LEDGER_HOLDER = (
    "import sqlite3; held = sqlite3.connect('ledger.db'); held.execute('BEGIN IMMEDIATE')"
)
_CHROMA_HOLDER = "import filelock; held = filelock.FileLock('state/chroma.lock'); held.acquire()"
_HARMS = {
    "cut": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "overwritten": lambda data: b"\xa5" * len(data),
    "deleted": None,
}


class Trial:
    """One palace, and the record of what was acknowledged to its user."""

    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.folder, self.chance = folder, chance
        self.palace, self.project = folder / "palace", folder / "project"
        self.record = folder / "acknowledged"
        self.project.mkdir(parents=True)
        self.last_harm = ""

    def append(self, palace: Palace) -> None:
        for _ in range(8):
            self._say("saved", palace.save(f"Kept {self._words(6)}").id)

    def mine(self, palace: Palace) -> None:
        palace.mine(self.project)
        self._say("mined", (self.project / "a.md").read_text())

    def project_events(self, palace: Palace) -> None:
        self.append(palace)
        palace.wait()

    def rebuild(self, palace: Palace) -> None:
        palace.rebuild()

    def backup(self, palace: Palace) -> None:
        palace.backup(self.folder / "copy.backup", force=True)

    def purge(self, palace: Palace) -> None:
        secret = self._words(1)
        palace.save(f"Secret {secret}")
        palace.wait()
        palace.purge(match=secret)
        self._say("purged", secret)

    def edit_the_file(self) -> None:
        text = "\n\n".join(self._words(100) for _ in range(self.chance.randint(2, 6)))
        (self.project / "a.md").write_text(text)
        self._say("written", text)

    # Each fault takes the work and how long it lasts unharmed, and returns the child's exit code
    # and what happened.

    def kill(self, work, seconds: float) -> tuple[int, str]:
        def kill(pid: int) -> None:
            time.sleep(self.chance.uniform(0, seconds))
            os.kill(pid, signal.SIGKILL)

        code = self.in_child(work, meanwhile=kill)
        return code, f"killed during {work.__name__}" if code else "finished before the kill"

    def full(self, work, seconds: float) -> tuple[int, str]:
        room = self.chance.choice([20, 40, 80, 160, 300]) * 1000
        if code := self.in_child(work, room=room):
            self._require_finding("writing", "palace", room=room)
        return code, "ran out of room" if code else "had room enough"

    def damage(self, work, seconds: float) -> tuple[int, str]:
        self.last_harm = self._harm_a_derived_file()
        return self.in_child(work), "derived file damaged"

    def ledger_lock(self, work, seconds: float) -> tuple[int, str]:
        return self._while_held(_LEDGER_HOLDER, "writing", work), "ledger's lock held"

    def chroma_lock(self, work, seconds: float) -> tuple[int, str]:
        return self._while_held(_CHROMA_HOLDER, "index", work), "Chroma's lock held"

    def stopped_worker(self, work, seconds: float) -> tuple[int, str]:
        def with_worker(_: Palace) -> None:
            os.environ["PALACELOG_WORKER"] = "on"
            with Palace(self.palace, notify=lambda _: None) as palace:
                work(palace)

        command = [sys.executable, "-m", "palacelog.worker", self.palace]
        with subprocess.Popen(command, env=os.environ | {"PALACELOG_WORKER": "on"}) as worker:
            try:
                deadline = time.monotonic() + _WORKER_START_SECONDS
                while not (self.palace / "state/worker.json").exists():
                    _require(time.monotonic() < deadline, "the worker does not start")
                    time.sleep(0.02)
                time.sleep(self.chance.uniform(0, 1))  # It is stopped amid its first jobs.
                worker.send_signal(signal.SIGSTOP)
                self._require_finding("worker")
                code = self._until_healed(with_worker, lambda: worker.send_signal(signal.SIGCONT))
            finally:
                worker.send_signal(signal.SIGCONT)
                worker.terminate()
        return code, "worker stopped"

    def clock(self, work, seconds: float) -> tuple[int, str]:
        days = self.chance.choice(_CLOCK_ERRORS_IN_DAYS)

        def at_the_wrong_time(palace: Palace) -> None:
            with time_machine.travel(datetime.now(UTC) + timedelta(days)):
                work(palace)
                self._require_no_problem(palace)

        return self.in_child(at_the_wrong_time), f"clock {'ahead' if days > 0 else 'behind'}"

    def _while_held(self, taking: str, check: str, work) -> int:
        command = [sys.executable, "-c", f"{taking}; print(flush=True); input()"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, cwd=self.palace, **pipes) as holder:
            _require(holder.stdout.readline(), "the lock could not be taken")
            self._require_finding(check)
            return self._until_healed(work, lambda: holder.stdin.write(b"\n"))

    def _until_healed(self, work, heal) -> int:
        """The work begins while the fault stands, and must finish once it is gone."""

        def meanwhile(_: int) -> None:
            time.sleep(self.chance.uniform(0, _MAX_HOLD_SECONDS))
            heal()

        return self.in_child(work, meanwhile=meanwhile)

    def _require_finding(self, *checks: str, room: int | None = None) -> None:
        def consult(_: Palace) -> None:
            found = self._problems()
            _require(found.keys() & checks, f"doctor finds only {found}")

        _require(self.in_child(consult, room=room) == 0, f"doctor misses the fault: {checks[0]}")

    def _require_no_problem(self, palace: Palace) -> None:
        palace.backup_if_due()  # As a worker would have.
        _require(not (found := self._problems()), f"doctor finds {found}")

    def _problems(self) -> dict[str, str]:
        # With the worker turned off, `doctor` would make notes of its jobs' failures.
        with mock.patch.dict(os.environ, PALACELOG_WORKER="on"):
            findings = examine(str(self.palace), Palace).findings
        return {found.check: found.message for found in findings if found.level == "problem"}

    def _harm_a_derived_file(self) -> str:
        paths = sorted(path for path in (self.palace / "derived").rglob("*") if path.is_file())
        path, harm = self.chance.choice(paths), self.chance.choice(list(_HARMS))
        path.write_bytes(_HARMS[harm](path.read_bytes())) if _HARMS[harm] else path.unlink()
        return f"{path.name} {harm}"

    def check(self, palace: Palace) -> None:
        said = [json.loads(line) for line in self.record.read_text().splitlines()]
        palace.maintain()  # It finishes a purge that was cut short.
        palace.wait()
        drawers = palace.drawers()
        lost = {id for kind, id in said if kind == "saved"} - {drawer.id for drawer in drawers}
        _require(not lost, f"acknowledged notes are lost: {lost}")
        last = max(n for n, (kind, _) in enumerate(said) if kind == "mined")
        versions = [text for kind, text in said[last:] if kind in ("mined", "written")]
        stored = "\n\n".join(drawer.text for drawer in drawers if drawer.source == "a.md")
        _require(stored in versions, "the file is in none of its versions")
        note = next(drawer for drawer in drawers if drawer.text.startswith("Kept"))
        hits = palace.search(note.text)
        _require(hits[0].id == note.id and hits[0].similarity, "a note is not found by its words")
        found = palace.verify()
        _require(found.ok, f"verify says {found.problems}")
        _require(found.digest == self._clean_digest(), "the digest is not that of a clean replay")
        self._require_no_problem(palace)
        palace.close()
        held = b"".join(path.read_bytes() for path in self.palace.rglob("*") if path.is_file())
        _require(not any(k == "purged" and word.encode() in held for k, word in said), "unpurged")
        if (self.folder / "copy.backup").exists():
            Palace(self.folder / "unused").restore(self.folder / "copy.backup", dry_run=True)

    def _clean_digest(self) -> str | None:
        with tempfile.TemporaryDirectory(dir=self.folder) as clean:
            with (
                closing(sqlite3.connect(self.palace / "ledger.db")) as ledger,
                closing(sqlite3.connect(Path(clean, "ledger.db"))) as copy,
            ):
                ledger.backup(copy)
            with Palace(clean) as palace:
                return palace.verify().digest

    def _say(self, kind: str, value: str) -> None:
        """Through a pipe, since the disk may be full."""
        os.write(self.pipe, json.dumps([kind, value]).encode() + b"\n")

    def _words(self, count: int) -> str:
        return " ".join("".join(self.chance.choices("abcdefghijklmnop", k=9)) for _ in range(count))

    def in_child(self, work, *, meanwhile=lambda pid: None, room: int | None = None) -> int:
        """Returns the exit code: 0 when done, 3 on a refusal, and -9 when a kill came in time."""
        reading, self.pipe = os.pipe()
        self.chance.seed(self.chance.random())
        if (pid := os.fork()) == 0:
            os._exit(self._run(work, room))
        os.close(self.pipe)
        meanwhile(pid)
        with os.fdopen(reading) as said, self.record.open("a") as record:
            record.writelines(line for line in said if line.endswith("\n"))
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

    def _run(self, work, room: int | None) -> int:
        if room is not None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            with Palace(self.palace, notify=lambda _: None) as palace:
                work(palace)
        except BaseException as error:  # noqa: BLE001 - a child must never return.
            if room is not None and isinstance(error, PalaceError | OSError):
                return 3
            with suppress(OSError):
                traceback.print_exc()
            return 1
        return 0


def campaign(folder: Path, rounds: int, seed: int) -> Counter[str]:
    actions = ("append", "mine", "project_events", "rebuild", "backup", "purge")
    seconds: dict[str, float] = {}
    outcomes: Counter[str] = Counter()
    faults = _dealt(random.Random(seed))
    for number in range(rounds):
        chance = random.Random(f"{seed} {number}")
        if number % _ROUNDS_A_PALACE == 0:
            shutil.rmtree(folder / "trial", ignore_errors=True)
            trial = Trial(folder / "trial", chance)
            trial.in_child(lambda _, trial=trial: trial.edit_the_file())
            for action in ("mine", "project_events", *(set(actions) - seconds.keys())):
                started = time.perf_counter()
                _require(trial.in_child(getattr(trial, action)) == 0, f"{action} fails unharmed")
                seconds[action] = time.perf_counter() - started
        action, fault = actions[number % len(actions)], next(faults)
        if action == "mine":
            trial.in_child(lambda _, trial=trial: trial.edit_the_file())
        try:
            code, outcome = getattr(trial, fault)(getattr(trial, action), seconds[action])
            _require(code in (0, 3, -9), f"the work ended with code {code}")
            _require(trial.in_child(trial.check) == 0, "the check failed")
        except BenchmarkError as error:
            harm = f" ({trial.last_harm})" if fault == "damage" else ""
            where = f"round {number} of seed {seed}, {action} under {fault}{harm}"
            raise BenchmarkError(f"{where}: {error}") from None
        outcomes[outcome] += 1
        if (number + 1) % 50 == 0:
            print(f"{number + 1} rounds", file=sys.stderr, flush=True)
    return outcomes


def _dealt(chance: random.Random) -> Iterator[str]:
    """Shuffled again and again, so that even a short campaign meets every fault."""
    while True:
        yield from chance.sample(_FAULTS, len(_FAULTS))


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise BenchmarkError(otherwise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", help="a folder with a smaller embedding model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(scratch_environment(Path(scratch, "home")), PALACELOG_WORKER="off")
        if options.model:
            (home := Path(os.environ["PALACELOG_HOME"])).mkdir()
            (home / "config.json").write_text(json.dumps({"embedding_model": options.model}))
        # Loaded once here, so that a kill lands in the work and not in an import.
        parts = ("palace.facade", "ingest.mine", "backup.create", "services.notes")
        for name in ("chromadb", "onnxruntime", *(f"palacelog.{one}" for one in parts)):
            importlib.import_module(name)
        importlib.import_module("palacelog.ledger.upgrade")
        for outcome, count in sorted(campaign(Path(scratch), options.rounds, options.seed).items()):
            print(f"{outcome}: {count}")


if __name__ == "__main__":
    run(main)
