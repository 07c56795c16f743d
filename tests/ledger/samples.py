"""Drafts to append, and ways to look at a ledger from outside."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from palacelog.ledger.drafts.base import FileDraft, Filing, NoteDraft
from palacelog.ledger.drafts.chats import ConversationDraft, MessageDraft
from palacelog.ledger.drafts.summaries import SummaryDraft, summary_id
from palacelog.ledger.drafts.triples import Wording
from palacelog.ledger.events import SummaryWritten
from palacelog.ledger.store import Operation
from palacelog.text.chunks import cut

MORNING = datetime(2026, 3, 2, 9, tzinfo=UTC)
ORCHARD = Filing(default_wing="orchard")


def note(text, wing="orchard", **fields):
    return NoteDraft(text=text, wing=wing, **fields)


def paragraph(word):
    """A paragraph that `file` cuts into exactly one chunk."""
    return f"{word} " * (70 // (len(word) + 1)) + "end."


def file(*words, path="notes.md", **fields):
    defaults = {
        "text": "\n\n".join(map(paragraph, words)),
        "project": "project",
        "modified": MORNING,
        "filing": ORCHARD,
        "cut": lambda text: cut(text, limit=100),
    }
    return FileDraft(path=path, **defaults | fields)


def message(role, text, minute=0, **fields):
    return MessageDraft(role=role, text=text, time=MORNING + timedelta(minutes=minute), **fields)


def chat(*said, ids=True, **fields):
    """A conversation of messages, or of texts that a user and an assistant take turns to say."""
    messages = [
        message(("user", "assistant")[n % 2], each, n, id=f"m{n}" if ids else None)
        if isinstance(each, str)
        else each
        for n, each in enumerate(said)
    ]
    defaults = {"format": "plain", "source": "chat.jsonl", "session": "s1", "filing": ORCHARD}
    return ConversationDraft(messages=messages, **defaults | fields)


def summary(title, session="s1", proposed=(), **fields):
    made_from = {"turns": ("turn",), "drawers": ("drawer",), "basis": "basis"}
    written = SummaryWritten(
        id=summary_id(session),
        session=session,
        model="small",
        mode="code",
        title=title,
        **made_from | fields,
    )
    facts = [(Wording.of(*names), "drawer") for names in proposed]
    return SummaryDraft(summary=written, proposed=facts, time=MORNING, is_wanted=lambda: True)


def add(ledger, *drafts):
    """Append the drafts as one operation, and return the events that it added."""
    before = ledger.head()
    ledger.append(Operation.begin("test"), drafts)
    return ledger.events(before, ledger.head())


def types(events):
    return [event.header.type for event in events]


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def tamper(path, script):
    """Change a ledger as someone would who first took its triggers away."""
    with closing(sqlite3.connect(path)) as connection:
        triggers = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        drops = "".join(f"DROP TRIGGER {name};" for (name,) in triggers.fetchall())
        connection.executescript(drops + script)


_PRELUDE = """
import sys
from pathlib import Path
from palacelog.layout import Layout
from palacelog.ledger.store import Operation
from palacelog.ledger.store import Ledger
from tests.ledger.samples import chat, file, note

layout = Layout(Path(sys.argv[1]))
"""


def start(code, layout, *arguments):
    """Run code in another process, with `layout`, `Ledger`, `Operation` and the drafts at hand."""
    return subprocess.Popen(
        [sys.executable, "-c", _PRELUDE + code, str(layout.root), *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
