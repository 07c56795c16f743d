import pytest

from tests.sources.chats.chat_samples import (
    EPOCH,
    TIME,
    calls,
    codex_line,
    codex_said,
    jsonl,
    texts,
    turns,
)

META = codex_line("session_meta", id="parent", timestamp=TIME, cwd="/orchard")
FORKED, LATER = "2026-03-02T10:00:00Z", "2026-03-02T10:00:05Z"


def sent(role, text):
    content = [{"type": "input_text", "text": text}]
    return codex_line("response_item", type="message", role=role, content=content)


def call(key, **more):
    fields = {"name": "exec", "call_id": key, "arguments": '{"cmd": "ls"}'} | more
    return codex_line("response_item", type="function_call", **fields)


def output(key, content):
    return codex_line("response_item", type="function_call_output", call_id=key, output=content)


def test_the_paginated_dialect_gives_each_turn_once(read):
    def item(kind, part, text):
        body = {"type": kind, "id": text, "content": [{"type": part, "text": text}]}
        return codex_line("event_msg", type="item_completed", item=body)

    lines = [sent("user", "Q"), item("UserMessage", "text", "Q"), item("AgentMessage", "Text", "A")]
    [chat] = read(jsonl(META, *lines, codex_line("compacted", message="")))
    assert (turns(chat), chat.ignored) == ([("user", "Q"), ("assistant", "A")], {})


@pytest.mark.parametrize("enveloped", [True, False])
def test_without_events_the_models_view_is_read_less_what_was_injected(read, enveloped):
    lines = [
        codex_line("session_meta", id="s1", timestamp=TIME, instructions=None),
        sent("developer", "memories"),
        sent("user", "<environment_context>x</environment_context>"),
        sent("user", "# AGENTS.md instructions for /orchard"),
        sent("user", '<hook_prompt id="1">memories</hook_prompt>'),
        sent("user", "# Files mentioned\n\n## My request for Codex:\nQ"),
        sent("assistant", "A"),
    ]
    [chat] = read(jsonl(*(line if enveloped else line["payload"] for line in lines)))
    assert (chat.session, texts(chat)) == ("s1", ["Q", "A"])


def test_tools_keep_their_input_output_and_failure(read):
    lines = [
        *(call("a"), call("b"), call("c"), call("d", namespace="mcp__palacelog__")),
        output("b", "Process exited with code 2\nOutput:\nno"),
        output("a", [{"type": "input_text", "text": "Output:\n\nOutput:\nExit code: 1"}]),
        codex_line("event_msg", type="patch_apply_end", call_id="c", success=False),
        output("d", "an old memory"),
    ]
    [chat] = read(jsonl(META, codex_said("assistant", "Looking"), *lines))
    assert [(found.failed, bool(found.output)) for found in calls(chat)] == [
        (False, True),
        (True, True),
        (True, False),
        (False, False),
    ]
    assert calls(chat)[0].input == {"cmd": "ls"}


@pytest.mark.parametrize(("dated", "second_header"), [(True, True), (False, True), (True, False)])
def test_a_forks_replay_has_the_positions_of_the_parents_own_file(read, dated, second_header):
    def start(seconds, time):
        more = {"started_at": EPOCH + seconds} if dated else {}
        return codex_line("event_msg", time, type="task_started", **more)

    [parent] = read(jsonl(META, codex_said("user", "Q"), call("a"), codex_said("assistant", "A")))
    meta = {"id": "fork", "forked_from_id": "parent", "source": {"subagent": {}}}
    lines = [
        codex_line("session_meta", FORKED, timestamp=FORKED, **meta),
        *([META | {"timestamp": FORKED}] if second_header else []),
        *(start(0, FORKED), codex_said("user", "Q", FORKED), codex_said("assistant", "A", FORKED)),
        *(start(3600, FORKED), codex_said("user", "Count", LATER)),
    ]
    replay, own = read(jsonl(*lines))
    assert (replay.session, replay.agent) == ("parent", None)
    assert [m.text for m in replay.messages] == [m.text for m in parent.messages]
    assert (own.session, own.agent, turns(own)) == ("fork", "fork", [("agent", "Count")])


def test_a_rollback_retracts_whole_turns(read):
    said = [("user", "1"), ("assistant", "a"), ("user", "2"), ("assistant", "b")]
    rollback = codex_line("event_msg", type="thread_rolled_back", num_turns=1)
    [chat] = read(
        jsonl(META, *(codex_said(*turn) for turn in said), rollback, codex_said("user", "3"))
    )
    assert (texts(chat), chat.ignored.total()) == (["1", "a", "3"], 1)
