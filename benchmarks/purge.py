"""How long it takes to purge one note, against another checkout in the same run.

Each checkout mines the coding histories into a palace of its own. Then they take turns to save a
note and purge it, without a worker. The note opens a room and states a switch, so that it reaches
the spellings, the rules and the graph. The times are medians of processor time.

    call     `Palace.purge`, in a process that has read from the palace
    command  `palacelog purge`, with the start of Python and its imports

    python benchmarks/purge.py DATA [--against CHECKOUT] [--copies N] [--vectors] [--keep FOLDER]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import _coding_data as coding
from _failure import BenchmarkError, run
from _scratch import scratch_environment

_HERE = Path(__file__).resolve().parents[1]
_IDS = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-)|\b(?:toolu|call|msg)_")
_WORD = "qzmarimba"
_NOTE = "We switched from Redis to {word}. Always restart {word} before a release of the orchard."
_CALL = """
import sys, time, palacelog
with palacelog.Palace() as palace:
    palace.status()
    started = time.process_time()
    palace.purge(sys.argv[1])
    print(time.process_time() - started)
"""


class Contender:
    def __init__(self, checkout: Path, home: Path) -> None:
        settings = {"PYTHONPATH": str(checkout), "PALACELOG_WORKER": "off"}
        self._home, self._environment = home, scratch_environment(home) | settings
        self.palace = home / ".palacelog" / "palace"
        self.seconds: dict[str, list[float]] = {"call": [], "command": []}

    def command(self, *words: object) -> str:
        return self._python("-m", "palacelog", *words)

    def drawers(self) -> int:
        return int(json.loads(self.command("status", "--json"))["drawers"])

    def purge_a_note(self, way: str, wing: str, *, vectors: bool) -> None:
        word = f"{_WORD}{time.time_ns()}"  # A purged note cannot be saved again.
        note = _NOTE.format(word=word.title())
        id = json.loads(self.command("save", note, "--wing", wing, "--room", word, "--json"))["id"]
        self.command("wait" if vectors else "status")
        if way == "call":
            self.seconds[way].append(float(self._python("-c", _CALL, id)))
        else:
            before = _children_seconds()
            self.command("purge", id, "--yes")
            self.seconds[way].append(_children_seconds() - before)
        for path in self.palace.rglob("*"):
            if path.is_file() and _WORD[1:].encode() in path.read_bytes():
                raise BenchmarkError(f"{path} still holds the note")

    def _python(self, *words: object) -> str:
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(
            command,
            cwd=self._home,
            env=self._environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise BenchmarkError(f"{command} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def transcripts(data: Path, name: str, into: Path, copies: int) -> Path:
    """A history, in which each further copy has other ids and slightly other words."""
    folder = coding.unpack(data, name, into)
    for path in list(folder.rglob("*.jsonl")):
        text = path.read_text("utf-8")
        for copy in range(1, copies):

            def renamed(found: re.Match[str], copy: int = copy) -> str:
                return f"{found[0]}{copy}" if "_" in found[0] else f"{copy:03x}{found[0][3:]}"

            other = _IDS.sub(renamed, text).replace(" the ", f" the c{copy} ")
            path.with_name(f"{copy}-{path.name}").write_text(other, "utf-8")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="has NAME.tar.xz and NAME.commits.json")
    parser.add_argument("--against", type=Path, help="a checkout of another commit")
    parser.add_argument("--copies", type=int, default=1, help="of each history")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--vectors", action="store_true", help="embed the drawers first")
    parser.add_argument("--keep", type=Path, help="keep the palaces here, and use them again")
    given = parser.parse_args()
    checkouts = {"this": _HERE} | ({"other": given.against.resolve()} if given.against else {})
    names = coding.names(given.data)
    with tempfile.TemporaryDirectory() as scratch:
        homes = (given.keep or Path(scratch)).resolve()
        contenders = {name: Contender(path, homes / name) for name, path in checkouts.items()}
        new = [each for each in contenders.values() if not each.palace.exists()]
        for name in names if new else ():
            folder = transcripts(given.data, name, Path(scratch) / "histories", given.copies)
            for each in new:
                each.command("mine", folder, "--mode", "convos", "--wing", name, "--no-wait")
        for way in ["call", "command"] * given.rounds:
            for each in contenders.values():
                each.purge_a_note(way, names[0], vectors=given.vectors)
        print(f"{'':6}{'drawers':>9}{'call':>9}{'command':>9}")
        times = []
        for name, each in contenders.items():
            call, command = map(median, each.seconds.values())
            times.append((call, command))
            print(f"{name:6}{each.drawers():9,}{call:9.2f}{command:9.2f}")
    if given.against:
        call, command = (other / this for this, other in zip(*times, strict=True))
        print(f"{'ratio':15}{call:8.1f}×{command:8.1f}×")


if __name__ == "__main__":
    run(main)
