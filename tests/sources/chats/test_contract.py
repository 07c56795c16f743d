"""What holds for every format."""

import json
import random

import pytest
import zstandard

from palacelog.sources.chats import document
from palacelog.sources.chats.model import Conversation
from tests.sources.chats.chat_samples import JSON_FORMATS, WRITERS, texts, turns, zipped

LONG_REPLY = "\n".join(["Because:", "> one round trip", *["more"] * 500, "quince"])
SAID = [
    ("user", "Why GraphQL? Đà Nẵng 你好 🍐\u2028and \\ud83d is only text"),
    ("assistant", LONG_REPLY),
    ("user", "ok"),
    ("assistant", "Good."),
    ("user", "ok"),
]
FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: f"\n\n{text}\n \n".encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "zstd": lambda text: zstandard.compress(text.encode()),
    "two zstd frames": lambda text: b"".join(
        zstandard.compress(part.encode()) for part in (text[:99], text[99:])
    ),
}

json_formats = pytest.mark.parametrize("name", JSON_FORMATS)


@pytest.fixture(params=WRITERS)
def name(request):
    return request.param


@pytest.fixture
def store(name, read):
    if name == "slack":
        return lambda day: read(zipped({"users.json": [], "general/2026-03-02.json": day}))
    return read


def test_turns_come_out_word_for_word_and_in_order(name, store):
    [chat] = store(WRITERS[name](SAID))
    assert (chat.format, turns(chat), chat.ignored) == (name, SAID, {})


def test_ids_are_distinct_and_times_have_a_zone(name, store):
    [chat] = store(WRITERS[name](SAID))
    ids = [message.id for message in chat.messages if message.id]
    assert len(ids) == len(set(ids))
    if name not in ("messages", "transcript"):
        assert {m.time.isoformat()[:10] for m in chat.messages if m.time.tzinfo} == {"2026-03-02"}


@pytest.mark.parametrize("form", FORMS)
def test_the_way_a_file_was_saved_changes_nothing(name, store, form):
    text = WRITERS[name](SAID)
    assert store(FORMS[form](text)) == store(text)


@pytest.mark.parametrize("size", [1, 7])
def test_where_a_block_ends_changes_nothing(name, store, monkeypatch, size):
    text = WRITERS[name](SAID[:1] + SAID[3:])
    expected = store(text)
    monkeypatch.setattr(document, "_BLOCK_BYTES", size)
    assert store(text) == store(text.encode("utf-16")) == expected


def test_earlier_messages_stay_the_same_as_a_chat_grows(name, store):
    [before], [after] = store(WRITERS[name](SAID[:2])), store(WRITERS[name](SAID))
    assert after.messages[:2] == before.messages


def test_a_chat_in_a_zip_is_read_and_names_its_member(name, read):
    member = "backup/general/2026-03-02.json"
    members = {member: WRITERS[name](SAID), "backup/users.json": [], "__MACOSX/._x": b"\0"}
    [chat] = [found for found in read(zipped(members)) if isinstance(found, Conversation)]
    assert turns(chat) == SAID
    assert chat.member == ("backup/general" if name == "slack" else member)


@json_formats
def test_lone_surrogates_and_nuls_become_the_replacement_character(name, store):
    [chat] = store(WRITERS[name]([("user", "a\ud83d b\udc00 c\0 \ud83d🍐")]))
    assert texts(chat) == ["a\ufffd b\ufffd c\ufffd \ufffd🍐"]


def test_a_file_cut_anywhere_raises_nothing(name, store):
    data = WRITERS[name](SAID[:1] + SAID[3:]).encode()
    for end in range(0, len(data), 11):
        assert store(data[:end])


@json_formats
def test_a_field_of_the_wrong_type_raises_nothing(name, store):
    text = WRITERS[name](SAID[2:])
    by_line = text.startswith("{")
    chance = random.Random(0)

    def spoiled(value):
        if chance.random() < 0.08:
            return chance.choice([None, True, -1, 1e308, "", "x", [], [[1]], {}, [{}], {"a": {}}])
        if isinstance(value, dict):
            return {key: spoiled(item) for key, item in value.items()}
        return [spoiled(item) for item in value] if isinstance(value, list) else value

    for _ in range(60):
        lines = text.splitlines() if by_line else [text]
        assert store("\n".join(json.dumps(spoiled(json.loads(line))) for line in lines))
