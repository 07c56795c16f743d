"""How well decisions and preferences are found, on model-labelled sentences of real chats.

DATA holds the transcripts under chats/, and LoCoMo (Maharana et al., ACL 2024) and LongMemEval-S
(Wu et al., ICLR 2025) under recall/. statements-labels.tsv names the files. Each sentence is judged
inside its whole message. docs/rooms.md says how the sentences were drawn.

    python benchmarks/statements.py DATA
"""

import argparse
import csv
import hashlib
import json
import lzma
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from _failure import BenchmarkError, run

from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from palacelog.text.statements import find_statements

_LABELS = Path(__file__).with_name("statements-labels.tsv")
_PARTS = ("development", "held-out", "later")
_FILED = ("decision", "preference")


class Turn(NamedTuple):
    text: str
    personal: bool


class Outcome(NamedTuple):
    source: str
    sentence: str
    label: str
    filed: str
    is_quoted: bool


def main() -> None:
    options = _options()
    with _LABELS.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["part"] == options.part]
    names = sorted({row["file"] for row in rows})
    turns = {name: _read(options.data / name) for name in names}
    outcomes = [_judge(row, turns[row["file"]]) for row in rows]
    print(f"Part: {options.part}")
    print(_score("all", outcomes))
    for source in sorted({outcome.source for outcome in outcomes}):
        print(_score(source, [outcome for outcome in outcomes if outcome.source == source]))
    if options.mistakes:
        for outcome in outcomes:
            if outcome.label != outcome.filed:
                print(f"{outcome.label}, filed as {outcome.filed}: {outcome.sentence!r}")
    if options.speed:
        for name in ("chats", "recall"):
            files = [turns[each] for each in names if each.startswith(name)]
            print(_speed(name, [turn for file in files for turn in file.values()]))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--part", choices=_PARTS, default=_PARTS[0])
    parser.add_argument("--mistakes", action="store_true", help="print the misfiled sentences")
    parser.add_argument("--speed", action="store_true", help="time every message of the files")
    return parser.parse_args()


def _read(path: Path) -> dict[str, Turn]:
    if not path.is_file():
        raise BenchmarkError(f"{path} is missing")
    if path.name.startswith("locomo"):
        return dict(_locomo(path))
    if path.name.startswith("longmemeval"):
        return dict(_longmemeval(path))
    return {
        f"{number}/{position}": Turn(message.text, message.role == "user")
        for number, conversation in enumerate(read_chats(path))
        if isinstance(conversation, Conversation)
        for position, message in enumerate(conversation.messages)
    }


def _locomo(path: Path) -> Iterator[tuple[str, Turn]]:
    for sample in json.loads(lzma.decompress(path.read_bytes())):
        for session in sample["conversation"].values():
            for turn in session if isinstance(session, list) else ():
                yield f"{sample['sample_id']}/{turn['dia_id']}", Turn(turn["text"], True)


def _longmemeval(path: Path) -> Iterator[tuple[str, Turn]]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for question in map(json.loads, lines):
            names, sessions = question["haystack_session_ids"], question["haystack_sessions"]
            for name, session in zip(names, sessions, strict=True):
                for position, turn in enumerate(session):
                    yield f"{name}/{position}", Turn(turn["content"], turn["role"] == "user")


def _judge(row: dict[str, str], turns: dict[str, Turn]) -> Outcome:
    start, end = int(row["start"]), int(row["end"])
    # A reader that learns to keep more of a transcript numbers its messages otherwise.
    for turn in chain([turns.get(row["message"], Turn("", False))], turns.values()):
        sentence = turn.text[start:end]
        if hashlib.sha256(sentence.encode()).hexdigest().startswith(row["sha256"]):
            break
    else:
        raise BenchmarkError(f"{row['file']}: message {row['message']} is not the labelled one")
    found = [
        statement
        for statement in find_statements(turn.text, personal=turn.personal)
        if statement.kind in _FILED and statement.start < end and start < statement.end
    ]
    kind, is_quoted = (found[0].kind, found[0].is_quotable) if found else ("other", False)
    source = "chats" if row["file"].startswith("chats") else Path(row["file"]).name.split("-")[0]
    return Outcome(source, sentence, row["label"], kind, is_quoted)


def _score(name: str, outcomes: list[Outcome]) -> str:
    """A decision that is filed as a preference is wrong, and is not found."""
    filed = sum(outcome.filed in _FILED for outcome in outcomes)
    true = sum(outcome.label in _FILED for outcome in outcomes)
    right = sum(outcome.label == outcome.filed != "other" for outcome in outcomes)
    quoted = sum(outcome.label == outcome.filed and outcome.is_quoted for outcome in outcomes)
    return (
        f"{name:12}{len(outcomes):4} sentences   right {_share(right, filed):14}"
        f"found {_share(right, true):14}quoted {_share(quoted, right)}"
    )


def _share(part: int, whole: int) -> str:
    return f"{part}/{whole} {part / whole:.0%}" if whole else "0/0"


def _speed(name: str, turns: list[Turn]) -> str:
    megabytes = sum(len(turn.text.encode()) for turn in turns) / 1e6
    started = time.process_time()
    for turn in turns:
        find_statements(turn.text, personal=turn.personal)
    return f"{name:12}{megabytes:.2f} MB at {megabytes / (time.process_time() - started):.1f} MB/s"


if __name__ == "__main__":
    run(main)
