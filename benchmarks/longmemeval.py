"""Recall on LongMemEval (Wu et al., ICLR 2025), through palacelog's public interface.

Each question's haystack is mined into a palace of its own, with nothing that marks the gold
sessions or turns. Embedding all of it is slow, so keep the palaces between runs.

    python benchmarks/longmemeval.py longmemeval_s.json --keep palaces
"""

import argparse
import json
import os
import tempfile
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from _failure import BenchmarkError, run
from _longmemeval_data import records
from _recall import Outcome, judged, report, show
from _scratch import scratch_environment
from rich.console import Console
from rich.progress import track

from palacelog import Palace

_HITS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="JSON or JSON Lines, plain or as .xz")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the palaces here")
    parser.add_argument("--first", type=int, metavar="N", help="only the first N questions")
    parser.add_argument("--rerank", action="store_true", help="add the cross-encoder")
    options = parser.parse_args()
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(scratch_environment(Path(scratch, "home")), PALACELOG_WORKER="off")
        questions = list(islice(records(options.data), options.first))
        for question in track(questions, console=Console(stderr=True), transient=True):
            folder = Path(options.keep or scratch, question["question_id"])
            outcomes.append(_ask(question, folder, rerank=options.rerank))
    show(report(outcomes))


def _ask(question: dict, folder: Path, *, rerank: bool) -> Outcome:
    names = question["haystack_session_ids"]
    lines, gold_turns = [], set()
    for number, turns in enumerate(question["haystack_sessions"]):
        time = _time(question["haystack_dates"][number]).isoformat()
        for position, turn in enumerate(turns):
            id = f"{number}-{position}"
            said = {"role": turn["role"], "text": turn["content"], "time": time}
            lines.append(json.dumps({"session": str(number), "id": id, **said}) + "\n")
            gold_turns |= {id} if turn.get("has_answer") else set()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "chats.jsonl").write_text("".join(lines), encoding="utf-8")
    with Palace(folder / "palace") as palace:
        palace.mine(folder / "chats.jsonl", mode="convos", wing="chats")
        palace.wait()
        now = _time(question["question_date"])
        hits = palace.search(question["question"], _HITS, now=now, rerank=rerank)
    if hits.notices:
        raise BenchmarkError(hits.notices[0])
    gold = sorted(set(question["answer_session_ids"]))
    result = judged(hits, gold_turns, lambda session: names[int(session)])
    return Outcome(folder.name, question["question"], question["question_type"], gold, **result)


def _time(text: str) -> datetime:
    """Such as 2023/05/30 (Tue) 20:36."""
    return datetime.strptime(f"{text[:10]} {text[-5:]}", "%Y/%m/%d %H:%M").replace(tzinfo=UTC)


if __name__ == "__main__":
    run(main)
