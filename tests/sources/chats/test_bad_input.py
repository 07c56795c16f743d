import json
import os
import tracemalloc
import zipfile

import pytest
import zstandard

from palacelog.sources.chats import document, model
from palacelog.sources.chats.model import Skipped
from palacelog.sources.chats.reader import read_chats
from tests.sources.chats.chat_samples import chatgpt_chat, claude_code, jsonl, texts, zipped

SAID = [("user", "Pears?"), ("assistant", "Ripe.")]
ONE, TWO = (json.dumps(chatgpt_chat(SAID, session)) for session in ("one", "two"))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b" \n",
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9,
        "[]",
        "[1, 2]",
        '{\n  "name": "orchard",\n  "text": "a setting"\n}',
        '[{"title": "A post", "content": "Its body"}]',
        '{"level": "info", "message": "started"}\n',
        "<html>\nUser: a\nAssistant: b\n</html>",
        zipped({"word/document.xml": "<a/>", "[Content_Types].xml": "<b/>"}),
    ],
    ids=lambda content: repr(content[:12]),
)
def test_what_is_no_chat_is_skipped_without_failing(read, content):
    [skipped] = read(content)
    assert not skipped.failed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ONE[:-30], "truncated JSON"),
        ('[{"a" 1}]', "damaged JSON in line 1"),
        ('[\r\n\r\n {\r\n  "a": 1\r\n  "b": 2\r\n }\r\n]', "damaged JSON in line 5"),
        ('[{"a": ' + "1" * 5000 + "}]", "a number is too large"),
        ("[" * 200_000, "levels deep"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "levels deep"),
        (zipped({"a": ONE})[:-30], "zip archive"),
        (zipped({"a": ONE}, zipfile.ZIP_STORED).replace(b"Pears", b"Plums"), "damaged"),
        (zipped({"a": ONE}, zipfile.ZIP_BZIP2), "unusual method"),
        (zstandard.compress(claude_code(SAID).encode())[:-9], "truncated zstd"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 40, "damaged zstd"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_damage_fails_with_one_line(read, content, cause):
    [skipped] = read(content)
    assert skipped.failed
    assert cause in skipped.reason
    assert "\n" not in skipped.reason


def test_a_missing_file_fails_without_repeating_its_name(tmp_path):
    [skipped] = read_chats(tmp_path / "quince")
    assert skipped.failed
    assert "quince" not in skipped.reason


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert list(read_chats(tmp_path / "pipe")) == [Skipped("not a regular file", failed=True)]


def test_a_cut_export_gives_its_whole_conversations_and_then_fails(read):
    chat, skipped = read(f"[{ONE}, {TWO[:-40]}")
    assert (chat.session, skipped) == ("one", Skipped("after item 1: truncated JSON", failed=True))


@pytest.mark.parametrize("bad", ['{"mapping": 3}', "null", '{"a":' + "[" * 300 + "]" * 300 + "}"])
def test_a_bad_conversation_does_not_stop_the_others(read, bad):
    results = read(f"[{ONE}, {bad}, {TWO}]")
    assert [found.failed for found in results if isinstance(found, Skipped)] == [True]
    assert [found.session for found in results if not isinstance(found, Skipped)] == ["one", "two"]


@pytest.mark.parametrize(("known", "unknown"), [('"user"', '"critic"'), ('"text"', '"hologram"')])
def test_a_chatgpt_message_of_an_unknown_role_or_type_is_counted(read, known, unknown):
    [chat] = read(ONE.replace(known, unknown, 1))
    assert (texts(chat), chat.ignored) == (["Ripe."], {"a message of an unknown type": 1})


def test_a_bad_member_does_not_stop_the_others(read):
    skipped, chat = read(zipped({"a.json": ONE[:-30], "b.json": TWO}))
    assert (skipped.member, skipped.failed, chat.session) == ("a.json", True, "two")


@pytest.mark.parametrize("bad", ['{"text": "cut', 'ut"}', "Exported on Monday"])
def test_a_bad_line_is_counted_even_when_it_is_the_first(read, bad):
    [chat] = read(f"{bad}\n{jsonl({'text': 'a'}, {'text': 'b'})}")
    assert (texts(chat), chat.ignored) == (["a", "b"], {"a line that is not JSON": 1})


def test_a_line_half_written_inside_a_character_waits(read):
    [chat] = read('{"text": "zażółć"}\n{"text": "你'.encode()[:-1])
    assert (texts(chat), chat.ignored) == (["zażółć"], {"a half-written last line": 1})


def test_a_line_cut_inside_a_character_does_not_garble_the_others(read):
    [chat] = read('{"text": "你'.encode()[:-1] + '\n{"text": "zażółć"}\n'.encode())
    assert texts(chat) == ["zażółć"]


def test_json_pasted_with_its_code_fence_is_told_so(read):
    [skipped] = read(f"```json\n[{ONE}]\n```\n")
    assert "code fence" in skipped.reason


def test_nuls_left_by_a_crash_cost_no_line(read):
    [chat] = read(b'{"text": "a"}\n' + b"\0" * 99 + b'{"text": "b"}\n')
    assert texts(chat) == ["a", "b"]


def test_a_raw_nul_in_a_text_is_replaced(read):
    [chat] = read(b'{"text": "a\0b"}\n')
    assert texts(chat) == ["a\ufffdb"]


def test_a_legacy_encoding_is_read(read):
    text = "Груши созрели, и завтра утром мы отправим первые ящики нашим покупателям."
    [chat] = read(json.dumps({"text": text}, ensure_ascii=False).encode("cp1251"))
    assert texts(chat) == [text]


@pytest.mark.parametrize(
    ("limit", "content", "cause"),
    [
        ("FILE_BYTES", ONE, "larger than"),
        ("RECORD_BYTES", jsonl({"text": "a"}, {"text": "x " * 99}), "line 2 is longer"),
        ("TRANSCRIPT_BYTES", "User: a\nAssistant: b\n" * 60_000, "a text larger than"),
        ("ZIP_MEMBERS", zipped({str(number): "" for number in range(101)}), "members"),
        ("EXPANSION_FLOOR_BYTES", zipped({"a": b" " * 2**22}), "unpacks to more"),
        ("EXPANSION_FLOOR_BYTES", zstandard.compress(b" " * 2**22), "unpacks to more"),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, content, cause):
    monkeypatch.setattr(model, limit, 100)
    [skipped] = read(content)
    assert skipped.failed
    assert cause in skipped.reason


def test_a_conversation_past_the_limit_is_left_out_alone(read, monkeypatch):
    monkeypatch.setattr(model, "RECORD_BYTES", 2000)
    monkeypatch.setattr(document, "_BLOCK_BYTES", 100)
    large = json.dumps(chatgpt_chat(SAID * 50))
    one, two, skipped = read(f"[{ONE}, {large}, {TWO}]")
    assert (one.session, two.session, skipped.failed) == ("one", "two", True)


@pytest.mark.parametrize("pack", [str.encode, lambda text: zipped({"conversations.json": text})])
def test_an_export_on_one_line_is_streamed(tmp_path, pack):
    text = json.dumps([chatgpt_chat([("user", "pear " * 20_000)])] * 200)
    (tmp_path / "export").write_bytes(pack(text))
    tracemalloc.start()
    try:
        count = sum(len(chat.messages) for chat in read_chats(tmp_path / "export"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 200
    assert peak < len(text) / 4
