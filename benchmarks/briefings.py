"""Prints the briefing that a coding history would have given at each of some dates.

python benchmarks/briefings.py coding git-sync 2026-04-20 2026-05-20T12:00 --branch main
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import _coding_data
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="a folder with NAME.tar.xz and NAME.commits.json")
    parser.add_argument("name", help="the history's NAME")
    parser.add_argument("dates", type=_instant, nargs="+", help="ISO 8601; in UTC without a zone")
    parser.add_argument("--branch", help="by default, that of the latest session")
    parser.add_argument("--no-git", action="store_true", help="mine the sessions alone")
    parser.add_argument(
        "--keep", type=Path, help="a folder for a backup of the palace at each date"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(scratch_environment(scratch / "home"))
        history = _History(options.data, options.name, scratch)
        with Palace(worker=False, inside=scratch) as palace:
            for date in sorted(options.dates):
                for transcript in history.transcripts_before(date):
                    palace.mine(transcript, mode="convos", wing=options.name)
                if not options.no_git and (repository := history.repository_before(date)):
                    palace.mine(repository, mode="git", wing=options.name)
                told = palace.start_up(options.name, branch=options.branch)
                print(f"## {options.name} before {date:%Y-%m-%d %H:%M}: {told.tokens} tokens")
                print(told.text, end="\n\n", flush=True)


class _History:
    """A history as it stood at a date. A session that was under way then is cut there."""

    def __init__(self, data: Path, name: str, scratch: Path) -> None:
        unpacked = _coding_data.unpack(data, name, scratch / "whole")
        self._sessions = [(path.name, _timed_lines(path)) for path in unpacked.rglob("*.jsonl")]
        self._sessions.sort(key=lambda session: (session[1][0][0], session[0]))
        self._written: dict[str, int] = {}
        self._folder, self._repository = scratch / "so-far", scratch / "repository" / name
        self._folder.mkdir()
        commits = sorted(_coding_data.commits(data, name), key=lambda commit: commit.time)
        self._commits = _coding_data.build_repository(commits, self._repository)

    def transcripts_before(self, date: datetime) -> Iterator[Path]:
        """Those that have grown since the last call, in the order in which they began."""
        for name, lines in self._sessions:
            before = [line for time, line in lines if time < date]
            if len(before) > self._written.get(name, 0):
                self._written[name] = len(before)
                (self._folder / name).write_bytes(b"".join(before))
                yield self._folder / name

    def repository_before(self, date: datetime) -> Path | None:
        hashes = [hash for hash, commit in self._commits.items() if commit.time < date]
        if not hashes:
            return None
        reset = ["git", "-C", self._repository, "reset", "--quiet", "--hard", hashes[-1]]
        subprocess.run(reset, check=True)
        return self._repository


def _timed_lines(transcript: Path) -> list[tuple[datetime, bytes]]:
    """Each line with the latest time so far, since some have none and some are out of order."""
    lines = transcript.read_bytes().splitlines(keepends=True)
    stamps = [_stamp(line) for line in lines]
    if not any(stamps):
        raise BenchmarkError(f"{transcript.name} is no transcript with times")
    latest = _instant(next(filter(None, stamps)))
    timed = []
    for stamp, line in zip(stamps, lines, strict=True):
        latest = max(latest, _instant(stamp)) if stamp else latest
        timed.append((latest, line))
    return timed


def _stamp(line: bytes) -> str | None:
    try:
        return json.loads(line).get("timestamp")
    except ValueError:  # Real transcripts have torn lines, which are left to the product.
        return None


def _instant(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


if __name__ == "__main__":
    run(main)
