"""The plain format and message lists."""

from datetime import UTC, datetime

import pytest

from tests.sources.chats.chat_samples import EPOCH, TIME, calls, jsonl, texts, turns


def test_interleaved_sessions_are_told_apart(read):
    one, two = read(
        jsonl(
            {"session": 1, "id": 0, "text": "a", "title": "First", "thread": 7},
            {"session": "two", "id": 0, "content": "b"},
            {"Session": "1", "ID": 1.0, "Text": "c"},
        )
    )
    assert (one.session, one.title, two.session, texts(two)) == ("1", "First", "two", ["b"])
    assert [(m.id, m.text, m.thread) for m in one.messages] == [("0", "a", "7"), ("1", "c", None)]


@pytest.mark.parametrize(
    ("given", "role", "speaker"),
    [
        (None, "user", None),
        ("HUMAN", "user", None),
        (" Bot", "assistant", None),
        ("Kai", "user", "Kai"),
    ],
)
def test_roles_have_synonyms_and_anything_else_is_a_name(read, given, role, speaker):
    [message] = read({"role": given, "text": "a"})[0].messages
    assert (message.role, message.speaker) == (role, speaker)


@pytest.mark.parametrize(
    "time", [TIME, EPOCH, EPOCH * 1000, f"{EPOCH}.0", EPOCH * 10**9, "2 March 2026 10:00 +01:00"]
)
def test_times_are_understood_and_inherited(read, time):
    [chat] = read(jsonl({"text": "a"}, {"text": "b", "time": time}, {"text": "c", "time": ""}))
    assert {message.time for message in chat.messages} == {datetime(2026, 3, 2, 9, tzinfo=UTC)}


@pytest.mark.parametrize("time", ["03/04/2026", "soon"])
def test_a_doubtful_date_fails_its_session_and_names_the_line(read, time):
    lines = [{"session": "a", "text": "x"}, {"session": "b", "text": "y"}]
    skipped, chat = read(jsonl(*lines, {"session": "a", "text": "z", "time": time}))
    assert (skipped.failed, chat.session) == (True, "b")
    assert skipped.reason.startswith("line 3: ")
    assert time in skipped.reason


def test_a_repeated_id_loses_no_words(read):
    [chat] = read(jsonl(*({"id": "m", "text": text} for text in "aab")))
    assert [(m.id, m.text) for m in chat.messages] == [("m", "a"), (None, "b")]


def test_a_line_without_text_is_counted_and_nan_is_no_value(read):
    [chat] = read('{"text": "a", "speaker": NaN}\n{"txet": "b"}\n')
    assert (chat.messages[0].speaker, chat.ignored) == (None, {"a message without text": 1})


@pytest.mark.parametrize("wrap", [list, lambda items: {"messages": items}])
def test_a_message_list_has_turns_and_tools_but_no_system_prompt(read, wrap):
    call = {"id": "t", "function": {"name": "stock", "arguments": '{"fruit": "fig"}'}}
    items = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": [{"type": "text", "text": "Figs?"}, {"type": "image_url"}]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "t", "content": "4"},
        {"role": "assistant", "content": "Four."},
    ]
    [chat] = read(wrap(items))
    assert turns(chat) == [("user", "Figs?"), ("assistant", "Four.")]
    assert [(found.input, found.output) for found in calls(chat)] == [({"fruit": "fig"}, "4")]
