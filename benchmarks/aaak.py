"""What AAAK saves, and how close palacelog's token estimate is, by a real byte-pair tokenizer.

The entries are the sentences of the chats in a folder. Each has its date and an id of 8 digits.

    python benchmarks/aaak.py CHATS
"""

import json
import random
import re
import statistics
from collections.abc import Iterator
from pathlib import Path

from _failure import BenchmarkError, run
from _tokenizers import Count, chats_and_counters

from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from palacelog.text.aaak import SPEC, Entry, render
from palacelog.text.labels import count_tokens
from palacelog.text.names import make_id

_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_BREAK = re.compile(r"(?<=[.!?])\s+|\n")
_WORDS = range(5, 61)
_BLOCK = 6  # About as many entries as a wake-up holds.


def main() -> None:
    folder, counters = chats_and_counters(__doc__)
    chats = [
        chat
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        for chat in read_chats(path)
        if isinstance(chat, Conversation)
    ]
    entries = list({entry.text: entry for chat in chats for entry in _entries(chat)}.values())
    if len(entries) < 2 * _BLOCK:
        raise BenchmarkError(f"{folder} holds too few sentences of chats")
    names = {Path(chat.cwd).name for chat in chats if chat.cwd}
    names |= {one.speaker for chat in chats for one in chat.messages if one.speaker}
    messages = [one.text for chat in chats for one in chat.messages if one.text]
    report: dict[str, object] = {"conversations": len(chats), "entries": len(entries)}
    for name, count in counters.items():
        report[name] = {
            "saving": _savings(entries, sorted(names), count),
            "specification tokens": count(SPEC),
            "estimate / real": _agreements(entries, messages, count),
        }
    print(json.dumps(report, indent=2))


def _entries(chat: Conversation) -> Iterator[Entry]:
    for message in chat.messages:
        date = message.time and f"{message.time:%Y-%m-%d}"
        for sentence in _BREAK.split(_FENCED.sub("", message.text)):
            sentence = sentence.strip().removeprefix("- ")
            if len(sentence.split()) in _WORDS and sentence[0].isalpha():
                yield Entry(sentence, make_id(sentence)[:8], date)


def _plain(entries: list[Entry]) -> str:
    """The cheapest plain text that says as much: the same fields, with spaces between them."""
    return "\n".join(" ".join(filter(None, (e.id, e.date, e.kind, e.text))) for e in entries)


def _blocks(entries: list[Entry]) -> list[list[Entry]]:
    return [entries[start : start + _BLOCK] for start in range(0, len(entries), _BLOCK)]


def _savings(entries: list[Entry], names: list[str], count: Count) -> dict[str, str]:
    mixed = random.Random(0).sample(entries, len(entries))
    flagged = [entry._replace(kind="decision", weight=0.7) for entry in mixed]
    cases = {
        "text alone": [[Entry(entry.text) for entry in entries]],
        "with ids and dates, in the chats' order": [entries],
        "with ids and dates, six at random": _blocks(mixed),
        "six at random, with a flag and stars too": _blocks(flagged),
    }
    savings = {}
    for case, blocks in cases.items():
        plain = sum(count(_plain(block)) for block in blocks)
        short = sum(count(render(block, names)) for block in blocks)
        savings[case] = f"{plain:,} to {short:,} tokens: {1 - short / plain:.1%}"
    return savings


def _agreements(entries: list[Entry], messages: list[str], count: Count) -> dict[str, str]:
    cases = {
        "sentences": [entry.text for entry in entries],
        "whole messages": messages,
        "ids": [f"[{entry.id}]" for entry in entries],
        "six plain entries": [_plain(block) for block in _blocks(entries)],
        "six AAAK entries": [render(block) for block in _blocks(entries)],
    }
    agreements = {}
    for case, texts in cases.items():
        pairs = [(count_tokens(text), count(text)) for text in texts]
        total = sum(estimate for estimate, _ in pairs) / sum(real for _, real in pairs)
        low, *_, high = statistics.quantiles((estimate / real for estimate, real in pairs), n=20)
        under = sum(estimate < real for estimate, real in pairs) / len(pairs)
        agreements[case] = f"{total:.2f} (5% to 95%: {low:.2f} to {high:.2f}); under in {under:.0%}"
    return agreements


if __name__ == "__main__":
    run(main)
