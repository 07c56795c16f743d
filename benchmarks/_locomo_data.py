"""Reads LoCoMo's conversations and questions. Its summaries and answers are left unread."""

import json
import lzma
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from _failure import BenchmarkError

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}

_SESSION = re.compile(r"session_\d+")
# D3:7 is session 3, turn 7. A string may hold several, and one is misspelt D:11:26.
_EVIDENCE = re.compile(r"D:?(\d+):(\d+)")


class Question(NamedTuple):
    text: str
    category: str
    gold: frozenset[str]
    """The sessions that hold its evidence."""
    turns: frozenset[str]


class Conversation(NamedTuple):
    name: str
    messages: list[dict]
    """In palacelog's plain JSON Lines format."""
    questions: list[Question]

    @property
    def ended(self) -> datetime:
        return max(datetime.fromisoformat(message["time"]) for message in self.messages)


def load(path: Path) -> list[Conversation]:
    try:
        data = path.read_bytes()
        samples = json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)
        conversations = [
            Conversation(
                sample["sample_id"],
                list(_messages(sample["conversation"])),
                list(_questions(sample["qa"])),
            )
            for sample in samples
        ]
    except OSError as error:
        raise BenchmarkError(f"{path}: {error.strerror}") from error
    except (lzma.LZMAError, ValueError, KeyError, TypeError) as error:
        raise BenchmarkError(f"{path} is not in the schema of locomo10.json: {error}") from error
    if not any(conversation.questions for conversation in conversations):
        raise BenchmarkError(f"{path} holds no question with evidence")
    return conversations


def _messages(conversation):
    for session in filter(_SESSION.fullmatch, conversation):
        # The data names no zone. Local time keeps a date in a question on its own day.
        written = conversation[f"{session}_date_time"]
        time = datetime.strptime(written, "%I:%M %p on %d %B, %Y").astimezone()
        for turn in conversation[session]:
            caption = turn.get("blip_caption")
            yield {
                "session": session,
                "id": turn["dia_id"],
                "role": "user",
                "speaker": turn["speaker"],
                "time": time.isoformat(),
                "text": f"{turn['text']} [{caption}]" if caption else turn["text"],
            }


def _questions(entries):
    for entry in entries:
        numbers = _EVIDENCE.findall(" ".join(entry.get("evidence", ())))
        if gold := frozenset(f"session_{int(session)}" for session, _ in numbers):
            turns = frozenset(f"D{int(session)}:{int(turn)}" for session, turn in numbers)
            yield Question(entry["question"], CATEGORIES[entry["category"]], gold, turns)
