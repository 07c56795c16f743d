"""Draws the briefings and session summaries of coding histories, for reading or for a blind judge.

    python benchmarks/briefings.py DATA [--dates 5] [--summaries 20] [--seed 1] [--draw FILE]

A date is the moment before a random session of a random day began. Its briefing is for the branch
that the session began on, from the transcripts and commits up to then. The last is the whole
history's, on main. `--draw` writes one JSON line for each line of a briefing and for each summary,
with the text that it cites and an empty `label`.

The data has no merges, so a commit is on main from the time at which it was written. A branch may
therefore count as merged some time before it was.
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import _coding_data
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace
from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats

_END = datetime.max.replace(tzinfo=UTC)
_CITED = re.compile(r"- (.*) \[(\w+)\]")
_SUMMARY_FIELDS = ("title", "request", "learned", "completed", "next_steps", "branch", "state")

_Item = dict[str, Any]


class _Start(NamedTuple):
    date: datetime
    branch: str | None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="a folder with NAME.tar.xz and NAME.commits.json")
    parser.add_argument("--name", action="append", help="only this history")
    parser.add_argument("--dates", type=int, default=5, metavar="N", help="for each history")
    parser.add_argument("--summaries", type=int, default=20, metavar="N", help="for each history")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--draw", type=Path, metavar="FILE")
    parser.add_argument("--no-git", action="store_true", help="mine the sessions alone")
    options = parser.parse_args()
    items: list[_Item] = []
    with tempfile.TemporaryDirectory() as folder:
        environment = scratch_environment(Path(folder, "home"))
        os.environ.clear()
        os.environ.update(environment)
        for name in options.name or _coding_data.names(options.data):
            items += _drawn(options, name, Path(folder, name))
    if options.draw:
        lines = (json.dumps(item | {"label": None}, ensure_ascii=False) + "\n" for item in items)
        options.draw.write_text("".join(lines), encoding="utf-8")


def _drawn(options: argparse.Namespace, name: str, scratch: Path) -> Iterator[_Item]:
    history, chance = _History(options.data, name, scratch), random.Random(f"{options.seed} {name}")
    days: dict[object, list[_Start]] = {}
    for start in history.starts[1:]:
        days.setdefault(start.date.date(), []).append(start)
    drawn = chance.sample(list(days.values()), min(options.dates, len(days)))
    starts = [chance.choice(day) for day in drawn]
    with Palace(scratch / "palace", worker=False, inside=scratch) as palace:
        for start in [*sorted(starts, key=lambda start: start.date), _Start(_END, "main")]:
            history.mine_before(start.date, palace, with_git=not options.no_git)
            yield from _briefing(palace, name, start)
        sessions = palace.sessions(name, limit=len(history.starts))
        for session in chance.sample(sessions, min(options.summaries, len(sessions))):
            summary = {field: getattr(session, field) for field in _SUMMARY_FIELDS}
            print(f"## {name}, session {session.session}")
            print(*(f"{field}: {said}" for field, said in summary.items() if said), "", sep="\n")
            turns = palace.session(session.session, limit=None).drawers
            yield {
                "kind": "summary",
                "history": name,
                "session": session.session,
                "summary": summary,
                "evidence": [turn.text for turn in turns if turn.kind == "exchange"],
            }


def _briefing(palace: Palace, name: str, start: _Start) -> Iterator[_Item]:
    told = palace.start_up(name, branch=start.branch)
    before = "the end" if start.date == _END else start.date.isoformat(timespec="seconds")
    print(f"## {name} before {before}, on {start.branch}: {told.tokens} tokens")
    print(told.text, end="\n\n", flush=True)
    heading = None
    for line in told.text.splitlines():
        if cited := _CITED.fullmatch(line):
            drawer = palace.drawer(cited[2])
            yield {
                "kind": "briefing",
                "history": name,
                "before": before,
                "branch": start.branch,
                "heading": heading,
                "line": cited[1],
                "session": drawer.session,
                "time": drawer.time,
                "evidence": [drawer.text],
            }
        else:
            heading = line


class _History:
    """A history as it stood at a date. A session that was under way then is cut there."""

    def __init__(self, data: Path, name: str, scratch: Path) -> None:
        transcripts = _coding_data.unpack(data, name, scratch / "whole").rglob("*.jsonl")
        sessions = [(path, _timed_lines(path)) for path in transcripts]
        sessions.sort(key=lambda session: (session[1][0][0], session[0]))
        self.starts = [_Start(lines[0][0], _first_branch(path)) for path, lines in sessions]
        self._sessions = {path.name: lines for path, lines in sessions}
        self._name = name
        self._written: dict[str, int] = {}
        self._folder, self._repository = scratch / "so-far", scratch / "repository" / name
        self._folder.mkdir()
        commits = sorted(_coding_data.commits(data, name), key=lambda commit: commit.time)
        self._commits = _coding_data.build_repository(commits, self._repository)

    def mine_before(self, date: datetime, palace: Palace, *, with_git: bool) -> None:
        """The transcripts that have grown since the last call, and the commits."""
        for name, lines in self._sessions.items():
            before = [line for time, line in lines if time < date]
            if len(before) > self._written.get(name, 0):
                self._written[name] = len(before)
                (self._folder / name).write_bytes(b"".join(before))
                palace.mine(self._folder / name, mode="convos", wing=self._name)
        hashes = [hash for hash, commit in self._commits.items() if commit.time < date]
        if hashes and with_git:
            reset = ["git", "-C", str(self._repository), "reset", "--quiet", "--hard", hashes[-1]]
            subprocess.run(reset, check=True)
            palace.mine(self._repository, mode="git", wing=self._name)


def _first_branch(transcript: Path) -> str | None:
    chats = (chat for chat in read_chats(transcript) if isinstance(chat, Conversation))
    named = (message.branch or chat.branch for chat in chats for message in chat.messages)
    return next(filter(None, named), None)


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
        stamp: str | None = json.loads(line).get("timestamp")
    except ValueError:  # Real transcripts have torn lines, which are left to the product.
        return None
    return stamp


def _instant(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


if __name__ == "__main__":
    run(main)
