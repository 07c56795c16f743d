import json

import pytest

from tests.sources.chats.chat_samples import calls, gemini_header, jsonl, texts, turns


def said(key, content, kind="user", **more):
    return {"id": key, "type": kind, "content": content} | more


def test_the_last_version_of_a_message_wins_in_the_first_position(read):
    response = {"functionResponse": {"id": "t", "response": {"error": "No such file"}}}
    lines = [
        said("1", "Dra", "gemini"),
        said("2", "Next"),
        said("1", "Draft", "gemini", toolCalls=[{"id": "t", "name": "read", "args": {"a": 1}}]),
        {"$patch": {"id": "1", "toolCalls": [{"id": "t", "result": [response]}]}},
        {"$patch": {"updates": [{"id": "2", "content": "Then"}]}},
        said("3", [response]),
    ]
    [chat] = read(jsonl(gemini_header(), *lines))
    [call] = calls(chat)
    assert texts(chat) == ["Draft", "Then"]
    assert (call.name, call.input, call.output, call.failed) == (
        "read",
        {"a": 1},
        "No such file",
        True,
    )


@pytest.mark.parametrize(
    "change",
    [
        {"$rewindTo": "1"},
        {"$rewindTo": "unknown"},
        {"$patch": {"removeIds": ["1"]}},
        {"$set": {"messages": [said("9", "<session_context>Linux</session_context>")]}},
    ],
)
def test_turns_that_the_model_lost_are_kept(read, change):
    [chat] = read(jsonl(gemini_header(), said("1", "Old"), change, said("2", "New")))
    assert (texts(chat), chat.ignored) == (["Old", "New"], {})


def test_only_what_was_typed_or_answered_is_kept(read):
    lines = [
        said("1", [{"text": "A"}, {"text": "<hook_context>memories</hook_context>"}]),
        said("2", [{"text": "B @f"}, {"text": "\n--- Content from referenced files ---"}, "body"]),
        said("3", "expanded", displayContent=[{"text": "C"}]),
        said("4", [{"text": "Hmm", "thought": True}, {"text": "D"}], "gemini"),
        said("5", "Cancelled", "info"),
        said("6", {"text": "<session_context>x</session_context>"}),
    ]
    [chat] = read(jsonl(gemini_header(), *lines))
    assert texts(chat) == ["A", "B @f", "C", "D"]


def test_the_older_object_and_its_twin_give_the_same_messages(read):
    older = json.dumps(gemini_header(messages=[said("1", "Hi")]), indent=2)
    assert read(older) == read(jsonl(gemini_header(), said("1", "Hi")))


def test_a_subagent_has_no_person_and_finds_its_project(read, tmp_path):
    (tmp_path / ".project_root").write_text("/work/orchard\n")
    [chat] = read(jsonl(gemini_header(kind="subagent"), said("1", "Look")), "chats/p/s.jsonl")
    assert (chat.cwd, chat.agent, turns(chat)) == ("/work/orchard", "s1", [("agent", "Look")])
