"""How long `palacelog purge` takes to erase one note, against another checkout in the same run.

Each checkout mines the coding histories into a palace of its own. Then they take turns to save a
note and purge it, without a worker. The time is that of the whole command, and a median. The note
opens a room and states a switch, so that it reaches the spellings, the rules and the graph.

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
from typing import NamedTuple

import _coding_data as coding
from _failure import BenchmarkError, run
from _scratch import scratch_environment

_HERE = Path(__file__).resolve().parents[1]
_IDS = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-)|\b(?:toolu|call|msg)_")
_WORD = "qzmarimba"
_NOTE = "We switched from Redis to {word}. Always restart {word} before a release of the orchard."


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    output: str


class Contender:
    def __init__(self, checkout: Path, home: Path) -> None:
        settings = {"PYTHONPATH": str(checkout), "PALACELOG_WORKER": "off"}
        self._home, self._environment = home, scratch_environment(home) | settings
        self.palace = home / ".palacelog" / "palace"
        self.runs: list[Run] = []

    def command(self, *words: object) -> Run:
        command = [sys.executable, "-m", "palacelog", *map(str, words)]
        started, before = time.perf_counter(), os.times()
        done = subprocess.run(
            command,
            cwd=self._home,
            env=self._environment,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds, after = time.perf_counter() - started, os.times()
        if done.returncode:
            raise BenchmarkError(f"{words[0]} exited with {done.returncode}:\n{done.stderr}")
        user = after.children_user - before.children_user
        return Run(seconds, user + after.children_system - before.children_system, done.stdout)

    def drawers(self) -> int:
        return int(json.loads(self.command("status", "--json").output)["drawers"])

    def purge_a_note(self, wing: str, *, vectors: bool) -> None:
        word = f"{_WORD}{len(self.runs)}"
        note = _NOTE.format(word=word.title())
        saved = self.command("save", note, "--wing", wing, "--room", word, "--json")
        self.command("wait" if vectors else "status")
        self.runs.append(self.command("purge", json.loads(saved.output)["id"], "--yes"))
        for path in self.palace.rglob("*"):
            if path.is_file() and _WORD[1:].encode() in path.read_bytes():
                raise BenchmarkError(f"{path} still holds the note")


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
        for _ in range(given.rounds):
            for each in contenders.values():
                each.purge_a_note(names[0], vectors=given.vectors)
        print(f"{'':6}{'drawers':>9}{'seconds':>9}{'CPU':>7}")
        times = {}
        for name, each in contenders.items():
            seconds, cpu = (median(one[n] for one in each.runs) for n in range(2))
            times[name] = seconds, cpu
            print(f"{name:6}{each.drawers():9,}{seconds:9.2f}{cpu:7.2f}")
    if given.against:
        wall, cpu = (other / this for this, other in zip(*times.values(), strict=True))
        print(f"{wall:.1f} times as fast by the clock, and {cpu:.1f} times by CPU time")


if __name__ == "__main__":
    run(main)
