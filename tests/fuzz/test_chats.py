import json

import pytest
import zstandard

from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from tests.fuzz.mutations import chances, damaged, jumble, with_odd_value
from tests.sources.chats.chat_samples import JSON_FORMATS, TABLES, WRITERS, database, zipped

SAID = [("user", "Why GraphQL? 🍐"), ("assistant", "One round trip."), ("user", "Good")]
TRANSCRIPT_PIECES = [
    *("User: a b?\n", "Assistant: c.\n", "**You:**", "## User\n", "> why?\n", "Kai: so it is.\n"),
    *("[25/03/2026, 09:00] ", "[1/2/26 25:61] ", "[9999-12-31 23:59 -2359] ", "[09:00] ", "\n"),
    *("0001-01-01\n", "1 May 2026\n", "# Title\n", "=== Session 2 ===\n", "---\n", "```\n", " "),
    *("Claude Code v2\n", "⏺ Read(a)\n", "  ⎿ b\n", "❯ ", "\ufeff", "\x1b[1m", "\u200e"),
]


@pytest.fixture
def check(tmp_path):
    """Any file gives something, and each result is a chat that can be stored or a reason."""

    def check(data):
        (tmp_path / "chat").write_bytes(data)
        results = list(read_chats(tmp_path / "chat"))
        assert results, data
        for result in results:
            if isinstance(result, Conversation):
                for message in result.messages:
                    assert b"\0" not in message.text.encode(), data
                    assert message.time is None or message.time.timestamp() > 0, data
            else:
                assert len(result.reason.split("\n")) == 1, data

    return check


def stored(name, data):
    return zipped({"users.json": [], "a/2026-03-02.json": data}) if name == "slack" else data


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_bytes(check, name):
    data = WRITERS[name](SAID).encode()
    for chance in chances(40):
        check(stored(name, damaged(data, chance)))


@pytest.mark.parametrize("name", JSON_FORMATS)
def test_odd_values(check, name):
    text = WRITERS[name](SAID)
    records = [json.loads(line) for line in (text.splitlines() if text[0] == "{" else [text])]
    for chance in chances(40):
        changed = [with_odd_value(one, chance) if chance.random() < 0.6 else one for one in records]
        check(stored(name, "\n".join(map(json.dumps, changed)).encode()))


@pytest.mark.parametrize(
    "pack",
    [
        lambda text: zipped({"é/a.json": text, "b.json": text}),
        lambda text: zstandard.compress(text.encode()),
        lambda text: text.encode("utf-16"),
    ],
    ids=["zip", "zstd", "utf-16"],
)
def test_damaged_wrappings(check, pack):
    data = pack(WRITERS["chatgpt"](SAID))
    for chance in chances(60):
        check(damaged(data, chance))


@pytest.mark.parametrize("name", TABLES)
def test_damaged_databases(check, name):
    data = database(TABLES[name](SAID))
    for chance in chances(30):
        spoiled = bytearray(data)
        for place in chance.sample([at for at, byte in enumerate(data) if byte], 4):
            spoiled[place] = chance.randrange(256)
        check(bytes(spoiled))
        check(damaged(data, chance))


@pytest.mark.parametrize("name", TABLES)
def test_odd_cells(check, name):
    def spoiled(cell, chance):
        if isinstance(cell, dict) and chance.random() < 0.5:
            return json.dumps(with_odd_value(cell, chance))
        odd = [None, -1, 1e308, "", "a\0\nb", b"\xff\0", "[]", "{"]
        return chance.choice(odd) if chance.random() < 0.1 else cell

    for chance in chances(40):
        tables = {
            table: [{key: spoiled(cell, chance) for key, cell in row.items()} for row in rows]
            for table, rows in TABLES[name](SAID).items()
        }
        check(database(tables))


def test_jumbled_transcripts(check):
    for chance in chances(200):
        check(jumble(TRANSCRIPT_PIECES, chance, 20).encode())


def test_logs_joined_in_any_order(check):
    names = ("claude-code", "codex", "gemini-cli", "antigravity", "plain")
    lines = [line for name in names for line in WRITERS[name](SAID).splitlines()]
    for chance in chances(60):
        check(jumble([*lines, *["\n"] * 20, "\r", "\ufeff", '{"cut'], chance, 20).encode())


LINE_PIECES = {
    "# aider chat started at 2026-03-02 09:00:00\n": [
        *("#### Why?  \n", "#### /run a  \n", "#### /ask", "####\n", "> Tokens: 1  \n", ">", "> "),
        *("Commit 1a2b3c4 a", "<think>", "text", "  ", "\n", "\n", "# aider chat started at "),
    ],
    "": [
        *("14/6/26, 7:05 PM - ", "[1/2/2026, 25:61:00] ", "0/0/0 0:00 - ", "9999.12.31 23.59 - "),
        *("١/٢/٣ ٤:٠٥ ص - ", "Ida: ", "+1 555: ", "~: ", "\u200e", "text", "\n", "\n", "\n"),
    ],
    '<html><p class="mdl-typography--title">Gemini': [
        '<div class="outer-cell"><p class="mdl-typography--title">Gemini<div class="content-cell">',
        *("Prompted a", "<br>2 Mar 2026, 09:00:00 CET<br>", "<br>Jan 1, 0001, 0:00:00 JST", "<p>"),
        *(
            "<table><td colspan=²>",
            "<ol start=²><li>",
            "<![x",
            "&#0;",
            "&#xd800;",
            "<h9>",
            "</div>",
        ),
    ],
}


@pytest.mark.parametrize("start", LINE_PIECES, ids=["aider", "whatsapp", "takeout"])
def test_jumbled_texts_of_other_tools(check, start):
    for chance in chances(100):
        check((start + jumble(LINE_PIECES[start], chance, 30)).encode())
