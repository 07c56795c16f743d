"""Prints the rules that are found in coding histories, beside the labelled ones.

    python benchmarks/rules.py DATA [--dates N]

DATA holds NAME.tar.xz, NAME.commits.json and NAME.rules.json for each history. A pushed rule gives
at most one labelled rule: half of its citations have to hold one of that rule's `said` fragments,
or share two words with them in one of its sessions. With --dates the sessions are mined in the
order of time, and the rules are also printed at N dates on the way.
"""

import argparse
import json
import os
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import _coding_data
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace
from palacelog.results import Rule
from palacelog.text.labels import count_tokens
from palacelog.text.terms import STOP_WORDS, stems, words_of

_OFTEN = 4
_TIMESTAMP = re.compile(rb'"timestamp": ?"([^"]+)"')


class Label(NamedTuple):
    rule: str
    said: list[str]
    sessions: list[str]
    times: int

    def support(self, rule: Rule) -> int:
        """How many of a rule's citations are this label's, by their words or their session."""
        terms = _terms(" ".join(self.said))
        return sum(
            any(fragment.lower() in said.quote.lower() for fragment in self.said)
            or (said.session in self.sessions and len(terms & _terms(said.quote)) > 1)
            for said in rule.evidence
        )


def _label_of(rule: Rule, labels: Sequence[Label]) -> Label | None:
    best = max(labels, key=lambda label: label.support(rule), default=None)
    return best if best and 2 * best.support(rule) >= len(rule.evidence) else None


def _terms(text: str) -> set[str]:
    return set(stems(words_of(text) - STOP_WORDS["en"]).values())


def _labels(data: Path, name: str) -> list[Label]:
    path = data / f"{name}.rules.json"
    try:
        entries = json.loads(path.read_bytes())
        return [Label(*(entry[key] for key in Label._fields)) for entry in entries]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(f"{path} is not a list of rules: {error}") from error


def _began(transcript: Path) -> str:
    found = _TIMESTAMP.search(transcript.read_bytes())
    return found[1].decode() if found else ""


def _mine(palace: Palace, folder: Path, name: str, dates: int) -> None:
    transcripts = sorted((_began(path), path) for path in folder.rglob("*.jsonl"))
    stops = {len(transcripts) * step // (dates + 1) for step in range(1, dates + 1)}
    for mined, (began, path) in enumerate(transcripts if dates else ()):
        if mined in stops:
            print(f"\nBefore {began[:16]}, after {mined} sessions:")
            for rule in palace.rules(name):
                print(f"- {rule.text}")
        palace.mine(path, mode="convos", wing=name)
    palace.mine(folder, mode="convos", wing=name)


def _report(rules: Sequence[Rule], labels: Sequence[Label]) -> None:
    print("\nAt the end:")
    given = [_label_of(rule, labels) for rule in rules]
    for rule, match in zip(rules, given, strict=True):
        print(f"- {rule.text}\n    {match.rule if match else '(no label)'}")
    missed = [label for label in labels if label not in given]
    print("Not given:")
    for label in missed:
        print(f"- ({label.times} times) {label.rule}")
    often = [label for label in labels if label.times >= _OFTEN]
    tokens = count_tokens("".join(f"- {rule.text} [{rule.short_id}]\n" for rule in rules))
    print(
        f"{len(rules)} rules in {tokens} tokens give {len(labels) - len(missed)} of {len(labels)} "
        f"labelled rules, and {sum(label not in missed for label in often)} of the {len(often)} "
        f"that were said {_OFTEN} times or more."
    )


def _milliseconds(palace: Palace, name: str) -> float:
    spent = []
    for _ in range(11):
        start = time.process_time()
        palace.rules(name)
        spent.append(time.process_time() - start)
    return 1000 * median(spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--dates", type=int, default=0, metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        environment = scratch_environment(Path(scratch, "home"))
        os.environ.clear()
        os.environ.update(environment)
        for name in _coding_data.names(arguments.data):
            labels = _labels(arguments.data, name)
            folder = _coding_data.unpack(arguments.data, name, Path(scratch, "transcripts"))
            print(f"\n# {name}")
            with Palace(Path(scratch, "palaces", name), worker=False) as palace:
                _mine(palace, folder, name, arguments.dates)
                _report(palace.rules(name), labels)
                print(f"Reading them takes {_milliseconds(palace, name):.1f} ms of CPU time.")


if __name__ == "__main__":
    run(main)
