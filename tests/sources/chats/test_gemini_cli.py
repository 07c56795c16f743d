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


def called(key, name, given, output):
    result = [{"functionResponse": {"id": key, "response": {"output": output}}}]
    return said(key, "", "gemini", toolCalls=[{"name": name, "args": given, "result": result}])


def origins(chat):
    return [(message.origin, message.text) for message in chat.messages if message.text]


BEFORE = [
    said("1", "Old"),
    said("2", "Done", "gemini"),
    said("3", "yes"),
    said("4", "Ok", "gemini"),
]
SUMMARY = [
    said("5", "<state_snapshot>So far</state_snapshot>"),
    said("6", "Got it. Thanks for the additional context!", "gemini"),
]
COPIES = [said("7", [{"text": "yes"}]), said("8", [{"text": "Ok"}], "gemini")]
REMOVAL = {"$patch": {"removeIds": ["1", "2", "3", "4"]}}


@pytest.mark.parametrize(
    "rewrite",
    [
        [*SUMMARY, *COPIES, REMOVAL, said("9", "yes")],
        [{"$set": {"messages": [*SUMMARY, *COPIES]}}, said("9", "yes")],
        [*COPIES, REMOVAL, said("9", "yes")],
        [*SUMMARY, *COPIES, said("9", "New")],
        [
            {"$patch": {"updates": [SUMMARY[0] | {"id": "1"}, SUMMARY[1] | {"id": "2"}]}},
            said("9", "a"),
        ],
    ],
)
def test_a_rewritten_history_repeats_and_loses_nothing(read, rewrite):
    [chat] = read(jsonl(gemini_header(), *BEFORE, *rewrite))
    kept = [(one.id, one.text) for one in chat.messages if one.text and not one.origin]
    assert kept == [(one["id"], one["content"]) for one in [*BEFORE, rewrite[-1]]]


def test_summaries_are_kept_as_the_models(read):
    [chat] = read(jsonl(gemini_header(summary="Add a tax"), *BEFORE, *SUMMARY, REMOVAL))
    assert origins(chat)[-1] == ("compaction", "So far")
    assert (chat.title, chat.is_title_by_model) == ("Add a tax", True)


@pytest.mark.parametrize(
    "notice",
    [
        "Please continue.",
        "System: Potential loop detected. Details: none",
        "Here is the user's editor context as a JSON object. This is for your information only.",
        "I ran the following shell command:\n```sh\nls\n```",
    ],
)
def test_what_the_cli_sends_by_itself_is_no_prompt(read, notice):
    lines = [said("1", "Please continue with it"), said("2", notice, displayContent="Again")]
    [chat] = read(jsonl(gemini_header(), *lines))
    assert texts(chat) == ["Please continue with it"]


def test_a_plan_is_kept_as_approved_after_the_reason_for_refusing_its_first_form(read):
    change = {"file_path": "plans/p.md", "old_string": "Redis", "new_string": "SQLite"}
    refusal = "Plan rejected. User feedback: No servers\n\nThe plan is stored at: /t/plans/p.md"
    approval = (
        "Plan approved.\n\nThe approved implementation plan is stored at: /t/plans/p.md\nRead"
    )
    lines = [
        called("1", "write_file", {"file_path": "plans/p.md", "content": "Use Redis"}, "Written"),
        called("2", "exit_plan_mode", {}, refusal),
        called("3", "replace", change, "Replaced"),
        called("4", "exit_plan_mode", {}, approval),
    ]
    [chat] = read(jsonl(gemini_header(), *lines))
    assert origins(chat) == [("answer", "No servers"), ("approved", "Use SQLite")]


@pytest.mark.parametrize(
    ("result", "output", "failed"),
    [
        ("Output: ok\nProcess Group PGID: 7", "ok", False),
        ("Output: (empty)\nExit Code: 3\nProcess Group PGID: 7", "Exit Code: 3", True),
        ("Output: half\nSignal: 9", "half", True),
        ("Output: ok\nExit Code: 0\nSignal: (none)", "ok", False),
    ],
)
def test_a_commands_outcome_is_read_inside_its_wrapper(read, result, output, failed):
    wrapped = f'<untrusted_context source="shell_remote">\n{result}\n</untrusted_context>'
    [chat] = read(jsonl(gemini_header(), called("1", "run_shell_command", {}, wrapped)))
    assert [(call.output, call.failed) for call in calls(chat)] == [(output, failed)]
