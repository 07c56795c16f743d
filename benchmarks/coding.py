"""Recall on coding histories, by kind of question, through palacelog's public interface.

    python benchmarks/coding.py DATA [--palace DIR] [--misses]

DATA holds NAME.tar.xz, NAME.commits.json and the labelled questions NAME.json for each history.
All are mined into one palace, each with its commits in a wing of its name, and each question is
asked in its wing with the default settings. A wing that --palace already has is not mined again.
"""

import argparse
import json
import os
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median
from typing import NamedTuple

import _coding_data
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Hits, Palace

_UNANSWERABLE = "none"
_FIRST_HITS = 5
_READ_CHARACTERS = 6000
_MARKDOWN = re.compile(r"[*_`#>]")


class Question(NamedTuple):
    question: str
    kind: str
    sessions: list[str]
    phrases: list[str]
    """Any of them marks the answer."""


class Outcome(NamedTuple):
    history: str
    asked: Question
    hits: Hits
    seconds: float

    def has_session(self, among: int) -> bool:
        return any(hit.session in self.asked.sessions for hit in self.hits[:among])

    @property
    def is_read(self) -> bool:
        return self.answers("\n".join(hit.text for hit in self.hits)[:_READ_CHARACTERS])

    @property
    def is_doubted(self) -> bool:
        return not self.hits or getattr(self.hits, "weak", False)

    @property
    def is_missed(self) -> bool:
        if self.asked.kind == _UNANSWERABLE:
            return not self.is_doubted
        return self.is_doubted or not self.has_session(1) or not self.is_read

    def answers(self, text: str) -> bool:
        return any(_plain(phrase) in _plain(text) for phrase in self.asked.phrases)


def _plain(text: str) -> str:
    return " ".join(_MARKDOWN.sub("", text).lower().split())


def questions(data: Path, name: str) -> list[Question]:
    path = data / f"{name}.json"
    try:
        entries = json.loads(path.read_bytes())
        return [Question(*(entry[key] for key in Question._fields)) for entry in entries]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(f"{path} is not a list of questions: {error}") from error


def _mine(palace: Palace, data: Path, name: str, scratch: Path) -> None:
    repository = scratch / "repositories" / name
    _coding_data.build_repository(_coding_data.commits(data, name), repository)
    palace.mine(_coding_data.unpack(data, name, scratch / "transcripts"), mode="convos", wing=name)
    palace.mine(repository, mode="git", wing=name)


def ask(palace: Palace, name: str, asked: Sequence[Question]) -> list[Outcome]:
    """As on the day after the history's end, so that a date without a year keeps its meaning."""
    now = datetime.fromisoformat(palace.recent(name, 1)[0].time) + timedelta(days=1)
    outcomes = []
    for question in asked:
        start = time.process_time()
        hits = palace.search(question.question, wing=name, now=now)
        outcomes.append(Outcome(name, question, hits, time.process_time() - start))
    return outcomes


def report(outcomes: Sequence[Outcome]) -> None:
    answerable = [each for each in outcomes if each.asked.kind != _UNANSWERABLE]
    groups = defaultdict(list, {"All": answerable})
    for each in answerable:
        groups[each.history].append(each)
    for each in sorted(answerable, key=lambda each: each.asked.kind):
        groups[f"`{each.asked.kind}`"].append(each)
    print(f"| | Questions | First | Among {_FIRST_HITS} | Answer read | Weak or no hits |")
    print("|---|---|---|---|---|---|")
    for name, group in groups.items():
        marks = (
            (o.has_session(1), o.has_session(_FIRST_HITS), o.is_read, o.is_doubted) for o in group
        )
        counts = map(sum, zip(*marks, strict=True))
        print("|", " | ".join(map(str, [name, len(group), *counts])), "|")
    doubts = [each.is_doubted for each in outcomes if each.asked.kind == _UNANSWERABLE]
    print(f"| Without an answer | {len(doubts)} | | | | {sum(doubts)} |")
    spent = 1000 * median(each.seconds for each in outcomes)
    print(f"\nThe median search takes {spent:.0f} ms of CPU time.")


def show_miss(outcome: Outcome) -> None:
    """`S` marks a hit from a right session, and `A` one that holds the answer."""
    print(f"\n{outcome.history}, {outcome.asked.kind}: {outcome.asked.question}")
    for hit in outcome.hits:
        is_right = hit.session in outcome.asked.sessions
        marks = ("S" if is_right else " ") + ("A" if outcome.answers(hit.text) else " ")
        start = " ".join(hit.text.split())[:70]
        print(f"  {marks} {hit.short_id} {hit.time[:16]} {hit.kind:11} {len(hit.text):5} {start}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--palace", type=Path, metavar="DIR", help="keep and reuse this palace")
    parser.add_argument("--misses", action="store_true", help="print the hits of each miss")
    given = parser.parse_args()
    asked = {name: questions(given.data, name) for name in _coding_data.names(given.data)}
    with tempfile.TemporaryDirectory() as scratch:
        environment = scratch_environment(Path(scratch, "home"))
        os.environ.clear()
        os.environ.update(environment)
        with Palace(given.palace or Path(scratch, "palace"), worker=False) as palace:
            for name in sorted(asked.keys() - palace.wings().keys()):
                _mine(palace, given.data, name, Path(scratch))
            palace.wait()
            outcomes = [each for name in asked for each in ask(palace, name, asked[name])]
    if notices := [notice for each in outcomes for notice in each.hits.notices]:
        raise BenchmarkError(notices[0])
    for outcome in outcomes:
        if given.misses and outcome.is_missed:
            show_miss(outcome)
    report(outcomes)


if __name__ == "__main__":
    run(main)
