from tests.sources.chats.chat_samples import antigravity, calls, jsonl, turns
from tests.sources.chats.chat_samples import antigravity_step as step

LOGS = "brain/c1/.system_generated/logs"
TIMES = "Created At: 2026-03-02T09:00:00Z\nCompleted At: 2026-03-02T09:00:01Z\n\n\t\t"


def test_only_what_was_typed_and_answered_is_kept(read):
    asked = "<USER_REQUEST>\nWhat is </USER_REQUEST> for?\n</USER_REQUEST>\n"
    steps = [
        step(0, "USER_INPUT", f"{asked}<ADDITIONAL_METADATA>\n09:00\n</ADDITIONAL_METADATA>"),
        step(1, "SYSTEM_MESSAGE", "Injected", source="SYSTEM"),
        step(2, "PLANNER_RESPONSE", "It en", status="RUNNING"),
        step(2, "PLANNER_RESPONSE", "It ends a prompt.", thinking="Hm."),
    ]
    [chat] = read(jsonl(*steps), f"{LOGS}/transcript.jsonl")
    assert turns(chat) == [
        ("user", "What is </USER_REQUEST> for?"),
        ("assistant", "It ends a prompt."),
    ]
    assert chat.session == "c1"


def test_results_meet_their_calls_by_order_even_when_written_first(read):
    wanted = [
        {"name": "run_command", "args": {"CommandLine": '"make \\"all\\""'}},
        {"name": "run_command", "args": {"CommandLine": "ls"}},
        {"name": "call_mcp_tool", "args": {"ServerName": "palacelog", "ToolName": "search"}},
    ]
    steps = [
        step(0, "USER_INPUT", "Build"),
        step(2, "RUN_COMMAND", f"{TIMES}The command failed with exit code: 2\nOutput:\nNo rule"),
        step(1, "PLANNER_RESPONSE", tool_calls=wanted),
        step(3, "GENERIC", f"{TIMES}Command exited with code 0.\n\nCommand output:\na.py"),
        step(4, "GENERIC", "A memory"),
    ]
    [chat] = read(jsonl(*steps))
    assert [(one.name, one.input, one.output, one.failed) for one in calls(chat)] == [
        ("run_command", {"CommandLine": 'make "all"'}, "No rule", True),
        ("run_command", {"CommandLine": "ls"}, "a.py", False),
        ("mcp__palacelog__search", {}, None, False),
    ]


def test_the_whole_transcript_is_read_in_place_of_the_shortened_one(read):
    whole = read(antigravity([("user", "All of it")]), f"{LOGS}/transcript_full.jsonl")
    assert read(antigravity([("user", "All <truncated>")]), f"{LOGS}/transcript.jsonl") == whole


def test_turns_after_a_rewind_follow_the_ones_that_it_undid(read):
    later = {"created_at": "2026-03-02T10:00:00Z"}
    steps = [step(0, "USER_INPUT", "A"), step(1, "PLANNER_RESPONSE", "B")]
    steps += [step(0, "USER_INPUT", "C", **later), step(1, "PLANNER_RESPONSE", "D", **later)]
    [chat] = read(jsonl(*steps))
    assert [message.text for message in chat.messages if message.id] == [*"ABCD"]
