"""Recall on LoCoMo (Maharana et al., ACL 2024), through palacelog's public interface.

Each conversation is mined into a palace of its own: its turns, speakers, dates and photo captions.
Each question that has evidence is searched for, and scored by the sessions that come back.

    python benchmarks/locomo.py locomo10.json
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import _mempalace_recall
from _failure import BenchmarkError, run
from _locomo_data import Conversation, load
from _recall import CUTOFFS, Outcome, judged, report, show
from _scratch import scratch_environment
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

import palacelog

_FIRST_LIMIT = 100


def main() -> None:
    options = _options()
    conversations = load(options.data)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="palacelog-locomo-") as scratch:
        environment = scratch_environment(Path(scratch, "home"))
        os.environ.clear()
        os.environ.update(environment, PALACELOG_WORKER="off")
        try:
            outcomes, notices = _ask_all(
                conversations, options.keep or Path(scratch), options.rerank
            )
        except palacelog.PalaceError as error:
            raise BenchmarkError(str(error)) from error
        peers = {}
        if options.mempalace:
            peers = _mempalace_recall.scores(conversations, options.mempalace, Path(scratch))
    if options.details:
        _write_lines(options.details, [outcome._asdict() for outcome in outcomes])
    figures = {
        "conversations": len(conversations),
        "seconds": round(time.perf_counter() - started, 1),
        **report(outcomes),
        "peers": peers,
        "notices": notices,
    }
    if options.json:
        print(json.dumps(figures, indent=2))
        return
    show(figures)
    print(f"{figures['conversations']} conversations in {figures['seconds']} s")
    for notice, count in notices.items():
        print(f"{count} searches said: {notice}")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="locomo10.json, or a part of it; may be compressed as .xz")
    add("--keep", type=Path, metavar="DIR", help="keep the palaces here, and reuse those it holds")
    add("--details", type=Path, metavar="FILE", help="write each question's sessions as JSON Lines")
    add("--rerank", action="store_true", help="add the cross-encoder")
    add("--mempalace", type=Path, metavar="VENV", help="also score the MemPalace installed there")
    add("--json", action="store_true", help="print the figures as JSON")
    return parser.parse_args()


def _ask_all(
    conversations: list[Conversation], folder: Path, rerank: bool
) -> tuple[list[Outcome], Counter[str]]:
    outcomes, notices = [], Counter()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("", total=sum(len(each.questions) for each in conversations))
        for conversation in conversations:
            name, now = conversation.name, conversation.ended
            with palacelog.Palace(folder / name / "palace") as palace:
                progress.update(task, description=f"Mining {name}")
                _mine(palace, conversation, folder / name / "source")
                progress.update(task, description=f"Asking {name}")
                for text, category, gold, turns in conversation.questions:
                    hits = _hits(palace, text, now, rerank)
                    notices.update(hits.notices)
                    result = judged(hits, turns)
                    outcomes.append(Outcome(name, text, category, sorted(gold), **result))
                    progress.advance(task)
            progress.console.print(f"{name}: {len(conversation.questions)} questions asked")
    return outcomes, notices


def _mine(palace, conversation: Conversation, source: Path) -> None:
    """Mining is idempotent, so a kept palace embeds nothing again."""
    _write_lines(source / "chat.jsonl", conversation.messages)
    if skipped := palace.mine(source, mode="convos", wing="locomo").skipped:
        raise BenchmarkError(f"{conversation.name} was not mined: {skipped[0].reason}")
    palace.wait()


def _hits(palace, question: str, now, rerank: bool) -> palacelog.Hits:
    """Ask for more hits until they span enough sessions, or run out."""
    limit = _FIRST_LIMIT
    while True:
        hits = palace.search(question, limit=limit, now=now, rerank=rerank)
        if len({hit.session for hit in hits}) >= max(CUTOFFS) or len(hits) < limit:
            return hits
        limit *= 2


def _write_lines(path: Path, records: list[dict]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


if __name__ == "__main__":
    run(main)
