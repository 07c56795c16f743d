"""Filling a palace with real conversations and made-up triples, to a given size."""

import json
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

from _longmemeval_data import sessions

from palacelog import Palace
from palacelog.ledger.drafts.base import Statements
from palacelog.ledger.events import TripleStated
from palacelog.ledger.store import Operation

WINGS = 10

_SESSIONS_A_MINE = 100
_START = datetime(2024, 1, 1, tzinfo=UTC)


def fill(
    palace: Palace, data: Path, drawers: int, triples: int = 0, *, by_line: bool = False
) -> None:
    """Add to what is there. Vectors are left to lag. `by_line` makes a message of each line."""
    mined = sum(entry.action == "mine" for entry in palace.log(None))
    chats = islice(_chats(data, by_line), mined * _SESSIONS_A_MINE, None)
    while palace.status().drawers < drawers:
        with tempfile.TemporaryDirectory() as folder:
            lines = "".join(islice(chats, _SESSIONS_A_MINE))
            Path(folder, "chats.jsonl").write_text(lines, encoding="utf-8")
            palace.mine(folder, mode="convos", wing=f"wing{mined % WINGS}")
            mined += 1
    # Straight into the ledger: a durable commit for each would take longer than all the rest.
    facts = map(_triple, range(triples))
    while some := list(islice(facts, 1000)):
        palace._notes.ledger.append(Operation.begin("kg"), [Statements(payloads=some)])
    while any(lag for name, lag in palace.status().lag.items() if name != "vectors"):
        continue


def _chats(data: Path, by_line: bool) -> Iterator[str]:
    """When the data runs out it is used again, with a mark on what the user says."""
    numbers = count()
    for round in count():
        for turns in sessions(data):
            number = next(numbers)
            whole = {"session": f"s{number}", "time": str(_START + timedelta(hours=number))}
            said = [(turn["role"], turn["content"]) for turn in turns]
            if by_line:
                said = [
                    ("user", line) for _, text in said for line in text.split("\n") if line[20:]
                ]
            mark = f"({round}) " if round else ""
            yield "".join(
                json.dumps({**whole, "role": role, "text": mark * (role == "user") + text}) + "\n"
                for role, text in said
            )


def _triple(number: int) -> TripleStated:
    return TripleStated(
        id=f"{number * 2654435761 % 2**32:08x}{number:012x}",
        subject=f"Person {number // 5}",
        predicate=("knows", "uses", "reviewed", "likes", "visited")[number % 5],
        object=f"thing-{number % 997}",
        valid_from="2024-01-01",
        valid_to="2024-06-01" if number % 2 else None,
        wing=f"wing{number % WINGS}",
    )
