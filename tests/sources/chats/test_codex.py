import json

import pytest

from palacelog.sources.chats.reader import read_chats
from palacelog.text.authorship import positions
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


def event(kind, **fields):
    return codex_line("event_msg", type=kind, **fields)


def completed(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def origins(chat):
    return [(message.origin, message.text) for message in chat.messages]


@pytest.mark.parametrize("paginated", [True, False])
def test_a_scripts_commands_and_edits_are_calls_of_their_own(read, paginated):
    command = {"command": ["pwsh", "-Command", "make"], "cwd": "file:///C:/my%20app"}
    command |= {"exit_code": 2, "aggregated_output": "No rule"}
    edit = {"changes": {"/a.py": {"type": "update", "move_path": "/b.py"}}}
    reports = [event("exec_command_end", call_id="1", **command)]
    reports.append(event("patch_apply_end", call_id="2", **edit))
    if paginated:
        reports = [completed("CommandExecution", id="1", **command)]
        reports.append(completed("FileChange", id="2", **edit))
    script = codex_line("response_item", type="custom_tool_call", name="exec", call_id="s")
    usage = codex_line("token_usage_record")
    [chat] = read(jsonl(META, script, usage, *reports, codex_said("assistant", "A")))
    assert [(one.id, one.input, one.output, one.failed) for one in calls(chat)] == [
        ("1", {"cmd": "make", "workdir": "C:/my app"}, "No rule", True),
        ("2", {"paths": ["/a.py", "/b.py"]}, "", False),
    ]
    assert not chat.ignored


def test_a_call_that_the_model_made_itself_is_not_doubled_by_its_report(read):
    report = completed("CommandExecution", id="a", command=["ls"], exit_code=1)
    [chat] = read(jsonl(META, codex_said("user", "Q"), call("a"), report))
    assert [(one.id, one.failed) for one in calls(chat)] == [("a", True)]


def test_answers_plans_steering_and_summaries_are_kept_and_shift_no_position(read):
    questions = [{"id": "db", "question": "Which?"}, {"id": "pw", "isSecret": True}]
    answers = {"db": {"answers": ["SQLite", "user_note: no server"]}, "pw": {"answers": ["x1"]}}
    lead = "Another language model started to solve this problem. Here is its summary:\n"
    lines = [
        *(event("task_started"), codex_said("user", "Plan it")),
        call("q", name="request_user_input", arguments=json.dumps({"questions": questions})),
        output("q", json.dumps({"answers": answers})),
        *(codex_said("user", "Be brief"), completed("Plan", id="p", text="1. Store")),
        *(event("task_complete"), event("task_started"), codex_said("user", "Implement the plan.")),
        *(codex_line("compacted", message=f"{lead}So far"), codex_said("assistant", "Done")),
    ]
    [chat] = read(jsonl(META, *lines))
    assert origins(chat) == [
        *((None, "Plan it"), ("question", "Which?"), ("answer", "SQLite\nno server")),
        *(("queued", "Be brief"), (None, "1. Store"), ("approved", "Implement the plan.")),
        *(("compaction", "So far"), (None, "Done")),
    ]
    assert [position for position, step in positions(chat.messages) if not step] == [0, 1, 2, 3]
    assert "x1" not in str(chat)


def test_a_thread_has_its_last_name_and_each_turn_its_branch(tmp_path):
    def meta(branch):
        return codex_line("session_meta", id="t", git={"branch": branch})

    named = event("thread_name_updated", thread_name="First")
    lines = [meta("main"), codex_said("user", "1"), named, meta("tax"), codex_said("user", "2")]
    path = tmp_path / "sessions/2026/03/02/rollout.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text(jsonl(*lines))
    [chat] = read_chats(path)
    assert (chat.title, chat.is_title_by_model) == ("First", True)
    assert [message.branch or chat.branch for message in chat.messages] == ["main", "tax"]

    names = [{"id": "t", "thread_name": name} for name in ("Second", "Third")]
    (tmp_path / "session_index.jsonl").write_text(jsonl(*names))
    assert [chat.title for chat in read_chats(path)] == ["Third"]
