"""ChatGPT and Claude.ai."""

import pytest

from tests.sources.chats.chat_samples import (
    EPOCH,
    TIME,
    calls,
    chatgpt_chat,
    chatgpt_node,
    texts,
    zipped,
)

ROOT = "00000000-0000-4000-8000-000000000000"


@pytest.mark.parametrize(("current", "reply"), [("old", "Old"), (None, "New"), ("gone", "New")])
def test_chatgpt_follows_the_current_branch_or_else_the_newest(read, current, reply):
    mapping = {
        "q": chatgpt_node(None, "user", "Q"),
        "new": chatgpt_node("q", "assistant", "New", create_time=EPOCH + 9),
        "old": chatgpt_node("q", "assistant", "Old", create_time=EPOCH),
    }
    [chat] = read({"title": None, "current_node": current, "mapping": mapping})
    assert texts(chat) == ["Q", reply]
    assert chat.messages[0].time == chat.messages[1].time


def test_chatgpt_survives_a_cycle(read):
    mapping = {"a": chatgpt_node("b", "user", "A"), "b": chatgpt_node("a", "assistant", "B")}
    assert texts(read({"mapping": mapping})[0]) == ["A", "B"]


def test_chatgpt_keeps_only_visible_text_as_turns(read):
    voice = {"content_type": "audio_transcription", "text": "Spoken"}
    parts = [{"content_type": "image_asset_pointer"}, "Typed", voice]
    nodes = [
        ("user", "", {"content": {"content_type": "user_editable_context"}}),
        ("user", "Hidden", {"metadata": {"is_visually_hidden_from_conversation": True}}),
        ("user", "", {"content": {"content_type": "multimodal_text", "parts": parts}}),
        ("assistant", "", {"content": {"content_type": "reasoning_recap", "text": "Hmm"}}),
        ("assistant", '{"q": "pears"}', {"recipient": "web"}),
        ("tool", "Found", {}),
        ("assistant", "\ue203Ripe\ue204\ue200cite\ue202turn0\ue201【7†source】 【kept】", {}),
    ]
    mapping = {
        str(n): chatgpt_node(str(n - 1), role, text, **more)
        for n, (role, text, more) in enumerate(nodes)
    }
    [chat] = read([{"mapping": mapping}])
    assert texts(chat) == ["Typed\n\nSpoken", "Ripe 【kept】"]
    assert [(c.name, c.input, c.output) for c in calls(chat)] == [("web", {"q": "pears"}, "Found")]


def test_only_the_conversation_files_of_an_export_are_read(read):
    members = {
        "x/conversations-000.json": [chatgpt_chat([("user", "A")], "a")],
        "x/conversations-001.json": [chatgpt_chat([("user", "B")], "b")],
        "x/shared_conversations.json": [chatgpt_chat([("user", "C")], "c")],
        "x/export_manifest.json": {},
        "x/files/upload.txt": "User: an upload\nAssistant: yes",
    }
    assert [chat.session for chat in read(zipped(members))] == ["a", "b"]


def entry(key, sender, time=TIME, **more):
    return {"uuid": key, "sender": sender, "text": key, "created_at": time} | more


def test_claude_ai_sorts_by_time_with_the_person_first(read):
    entries = [
        entry("c", "human", "2026-03-03T00:00:00Z"),
        entry("b", "assistant"),
        entry("a", "human"),
    ]
    assert texts(read([{"chat_messages": entries}])[0]) == ["a", "b", "c"]


@pytest.mark.parametrize(("leaf", "reply"), [("old", "old"), (None, "new")])
def test_claude_ai_follows_the_current_branch_or_else_the_newest(read, leaf, reply):
    entries = [
        entry("q", "human", parent_message_uuid=ROOT),
        entry("new", "assistant", "2026-03-03T00:00:00Z", parent_message_uuid="q"),
        entry("old", "assistant", parent_message_uuid="q"),
    ]
    [chat] = read({"chat_messages": entries, "current_leaf_message_uuid": leaf})
    assert texts(chat) == ["q", reply]


def test_claude_ai_keeps_documents_and_artifacts_but_no_thinking(read):
    blocks = [
        {"type": "thinking", "thinking": "Hmm"},
        {"type": "text", "text": "<antThinking>Hmm</antThinking>Here"},
        {"type": "tool_use", "name": "artifacts", "input": {"content": "The poem"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "OK"}]},
    ]
    entries = [
        entry("a", "human", text="", attachments=[{"extracted_content": "Pasted"}]),
        entry("b", "assistant", text="Hmm Here", content=blocks),
    ]
    [chat] = read([{"chat_messages": []}, {"chat_messages": entries}])
    assert texts(chat) == ["Pasted", "Here\n\nThe poem"]
    assert [call.output for call in calls(chat)] == ["OK"]


def test_a_manifest_of_links_says_where_the_chats_are(read):
    files = [{"filename": "conversations-000.zip", "url": "https://example.com/1"}]
    [skipped] = read({"data_files": files})
    assert "download links" in skipped.reason
