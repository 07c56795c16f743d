import pytest

from tests.sources.chats.chat_samples import EPOCH, calls, cline_model, cline_user, texts, turns

TASK = f"tasks/{EPOCH}000/api_conversation_history.json"
ASKED = "<task>\nFix it\n</task>"


def said(chat):
    return [(message.origin, message.text) for message in chat.messages if message.text]


def test_only_what_the_host_marks_as_typed_is_the_users(read):
    mention = "<task>\nFix 'a.py' (see below for file content)\n</task>"
    denied = "The user denied this operation and gave feedback:\n<feedback>\nNo\n</feedback>"
    [chat] = read(
        [
            cline_user(
                f'{mention}\n\n<file_content path="a.py">\n</task>\n</file_content>', "# Todo"
            ),
            cline_model(
                "<thinking>hm</thinking>Reading.<read_file>\n<path>a.py</path>\n</read_file>"
            ),
            cline_user("[read_file for 'a.py'] Result:", "<task>\nFrom a file\n</task>"),
            cline_model("<execute_command><command>make && rm x</command></execute_command>"),
            cline_user(f"[execute_command for 'make && rm x'] Result:\n{denied}"),
            cline_model(
                "<ask_followup_question><question>Which?</question></ask_followup_question>"
            ),
            cline_user("[ask_followup_question for 'Which?'] Result:", "<answer>\nSix\n</answer>"),
            cline_model("I use `<read_file>`."),
            cline_user("[ERROR] You did not use a tool in your previous response!"),
            cline_model("<plan_mode_respond><response>A plan.</response></plan_mode_respond>"),
            cline_user(
                "[TASK RESUMPTION] Later.",
                "New instructions for task continuation:\n<user_message>\nGo\n</user_message>",
            ),
            cline_user("Unmarked"),
        ],
        TASK,
    )
    assert said(chat) == [
        *[(None, "Fix 'a.py'"), (None, "Reading."), ("answer", "No")],
        *[("question", "Which?"), ("answer", "Six"), (None, "I use `<read_file>`.")],
        *[(None, "A plan."), (None, "Go")],
    ]
    assert [(call.name, call.failed) for call in calls(chat)] == [
        ("read_file", False),
        ("execute_command", True),
    ]
    assert (chat.session, chat.cwd) == (f"{EPOCH}000", "/gone/orchard")
    assert list(chat.ignored.values()) == [1]


def test_roo_calls_tools_in_blocks_and_keeps_its_summaries_among_the_messages(read):
    def use(id, name, **given):
        return cline_model({"type": "tool_use", "id": id, "name": name, "input": given})

    def result(id, content):
        return cline_user({"type": "tool_result", "tool_use_id": id, "content": content})

    [chat] = read(
        [
            cline_user("<user_message>\nFix it\n</user_message>"),
            use("1", "execute_command", command="make"),
            result("1", "Command execution was not successful, inspect the cause.\nExit code: 2"),
            use("2", "apply_diff", path="a.py"),
            result("2", '{"status":"denied","feedback":"Not there"}'),
            use("3", "use_mcp_tool", server_name="palacelog", tool_name="search", arguments={}),
            result("3", "A memory"),
            cline_model("So far") | {"isSummary": True},
            use("4", "attempt_completion", result="Done."),
            result("4", "<user_message>\nThanks\n</user_message>"),
        ]
    )
    assert said(chat) == [
        (None, "Fix it"),
        ("answer", "Not there"),
        ("compaction", "So far"),
        (None, "Done."),
        (None, "Thanks"),
    ]
    assert [(call.failed, call.output is None) for call in calls(chat)] == [
        (True, False),
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize(
    "now",
    [
        "3/4/2026, 10:00:00 AM (Europe/Oslo, UTC+1:00)",
        "04/03/2026, 9:00:00\u202fam (UTC)",
        "4.3.2026, 14:30:00 (Asia/Calcutta, UTC+5:30)",
        "2026/3/4 17:00:00 (Asia/Shanghai, UTC+8:00)",
        "2026/3/4 下午5:00:00 (Asia/Shanghai, UTC+8:00)",
        "4/3/2026, 3:00:00 a. m. (America/Mexico_City, UTC-6:00)",
        "Current time in ISO 8601 UTC format: 2026-03-04T09:00:00.000Z",
    ],
)
def test_a_time_in_any_locale_is_read_as_the_next_after_the_tasks_start(read, now):
    [chat] = read([cline_user(ASKED, now=now)], TASK)
    assert chat.messages[0].time.timestamp() == EPOCH + 2 * 24 * 3600


def test_a_date_that_nothing_settles_is_left_out_and_reported(read):
    [chat] = read([cline_user(ASKED, now="3/4/2026, 10:00:00 AM (UTC)")])
    assert chat.messages[0].time is None
    assert "ambiguous" in chat.doubt


def test_a_prompt_and_the_editors_state_may_be_one_string(read):
    text = "\n\n".join(block["text"] for block in cline_user(ASKED)["content"])
    assert texts(*read([{"role": "user", "content": text}])) == ["Fix it"]


def test_a_session_of_cline_3_has_a_result_for_each_command(read):
    run = {"type": "tool_use", "id": "1", "name": "run_commands", "input": {"commands": ["a", "b"]}}
    results = [{"result": "A", "success": True}, {"result": "", "error": "B", "success": False}]
    messages = [
        {"role": "user", "content": '<user_input mode="act">Fix it</user_input>', "ts": EPOCH},
        {"role": "user", "content": "Call a tool now.", "metadata": {"userRunSpan": 0}},
        cline_model("Running.", run),
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": results}],
        },
        {"role": "user", "content": "Thanks"},
    ]
    read({"cwd": "/gone/orchard"}, "s1/s1.json")
    header = {"sessionId": "s1", "agent": "lead", "updated_at": ""}
    [chat] = read(header | {"messages": messages}, "s1/s1.messages.json")
    assert turns(chat) == [("user", "Fix it"), ("assistant", "Running."), ("user", "Thanks")]
    assert [(c.input["command"], c.output, c.failed) for c in calls(chat)] == [
        ("a", "A", False),
        ("b", "B", True),
    ]
    assert (chat.session, chat.cwd) == ("s1", "/gone/orchard")


def test_a_result_that_was_shown_but_not_saved_is_kept_once(read):
    shown = [{"ts": EPOCH, "type": "say", "say": "completion_result", "text": "Done."}]
    read(shown, TASK.replace("api_conversation_history", "ui_messages"))
    saved = cline_model("<attempt_completion><result>Done.</result></attempt_completion>")
    for entries in ([cline_user(ASKED)], [cline_user(ASKED), saved]):
        assert texts(*read(entries, TASK)) == ["Fix it", "Done."]


def test_the_panels_copy_names_the_file_to_read(read):
    [skipped] = read([{"ts": 1, "type": "say", "say": "text", "text": "Fix it"}])
    assert "api_conversation_history.json" in skipped.reason
