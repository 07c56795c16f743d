import pytest

from tests.sources.chats.chat_samples import calls, claude_line, jsonl, texts, turns

HELLO = claude_line("user", "hello", "Hello")
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def use(key, name="Bash"):
    block = {"type": "tool_use", "id": key, "name": name, "input": {"command": key}}
    return claude_line("assistant", f"use-{key}", [block])


def result(key, content, **more):
    block = {"type": "tool_result", "tool_use_id": key, "content": content} | more
    return claude_line("user", f"result-{key}", [block])


def attachment(**fields):
    return {"type": "attachment", "uuid": "x", "sessionId": "s1", "attachment": fields}


@pytest.mark.parametrize(
    "line",
    [
        claude_line("user", "x", "An expanded skill", isMeta=True),
        claude_line("user", "x", "Stop hook feedback:\nRun the tests"),
        *({"type": kind} for kind in ("api-request-blob", "cost-state", "bridge-session")),
        *({"type": kind} for kind in ("tools-used", "call-started")),
        claude_line("user", "x", "From a peer", origin={"kind": "peer"}),
        claude_line("user", "x", "Go on", promptSource="system"),
        claude_line("user", "x", "[Request interrupted by user for tool use]"),
        claude_line(
            "user", "x", "<command-name>/clear</command-name><command-args></command-args>"
        ),
        claude_line("user", "x", "<bash-stdout>ok</bash-stdout><bash-stderr></bash-stderr>"),
        claude_line("user", "x", '<teammate-message from="a">done</teammate-message>'),
        claude_line("user", "x", "<task-notification>a</task-notification>\nRead the output file"),
        claude_line("user", "x", "<system-reminder>memories</system-reminder>"),
        claude_line("assistant", "x", "Overloaded", isApiErrorMessage=True),
        claude_line("assistant", "x", "", message={"model": "<synthetic>", "content": "None."}),
        claude_line("assistant", "x", [{"type": "thinking", "thinking": "Hmm"}]),
        attachment(type="hook_additional_context", content=["memories"]),
        attachment(type="queued_command", commandMode="task-notification", prompt="done"),
        {"type": "last-prompt", "lastPrompt": "Hello", "sessionId": "s1"},
    ],
)
def test_machine_text_is_neither_kept_nor_counted(read, line):
    [chat] = read(jsonl(HELLO, line))
    assert (len(chat.messages), chat.ignored) == (1, {})


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("<command-name>/fix</command-name>\n<command-args>the CI</command-args>", "/fix the CI"),
        ("<ide_opened_file>a.py</ide_opened_file>\nExplain", "Explain"),
        ("Go\n<system-reminder>a <system-reminder> b</system-reminder>", "Go"),
        ("<bash-stdout>x</bash-stdout> why is this in my log?", None),
        ("What does <command-name> mean?", None),
        ("Strip `<system-reminder>x</system-reminder>` here", None),
        ("See\n```\n<system-reminder>x</system-reminder>\n```", None),
        ("A <system-reminder>?\n<system-reminder>x</system-reminder>", "A <system-reminder>?"),
    ],
)
def test_a_persons_words_are_told_from_the_wrappers_around_them(read, stored, typed):
    [chat] = read(jsonl(claude_line("user", "x", stored)))
    assert turns(chat) == [("user", typed or stored)]


def test_a_prompt_typed_while_the_agent_works_is_kept(read):
    [chat] = read(
        jsonl(HELLO, attachment(type="queued_command", commandMode="prompt", prompt="And"))
    )
    assert turns(chat) == [("user", "Hello"), ("user", "And")]


def test_tools_are_paired_by_id(read):
    output = [{"type": "text", "text": "A\n<system-reminder>x</system-reminder>"}]
    lines = [use("a"), use("b"), use("c"), result("b", "B", is_error=True), result("a", output)]
    [chat] = read(jsonl(*lines))
    found = [(call.input["command"], call.output, call.failed) for call in calls(chat)]
    assert found == [("a", "A", False), ("b", "B", True), ("c", None, False)]


def test_our_own_search_results_never_come_back(read):
    [chat] = read(jsonl(use("a", "mcp__palacelog__search"), result("a", "an old memory")))
    assert [call.output for call in calls(chat)] == [None]
    [skipped] = read("User: an old\nAssistant: memory\n", "s1/tool-results/a.txt")
    assert not skipped.failed


def test_copied_history_keeps_its_first_identity(read):
    copy = claude_line("user", "new", "Hello", sessionId="s2", forkedFrom={"messageUuid": "hello"})
    [fork] = read(jsonl(copy))
    assert (fork.messages[0].id, fork.global_ids) == ("hello", True)
    first, second = read(jsonl(HELLO, HELLO, copy, claude_line("user", "b", "On", sessionId="s2")))
    assert (texts(first), second.session, texts(second)) == (["Hello"], "s2", ["Hello", "On"])
    assert second.messages[0].id == first.messages[0].id


def test_parallel_sidechains_get_a_thread_each(read):
    def side(kind, uuid, parent):
        return claude_line(kind, uuid, uuid, isSidechain=True, parentUuid=parent)

    lines = [side("user", "a", None), side("user", "b", None), side("assistant", "c", "a")]
    [chat] = read(jsonl(HELLO, *lines))
    assert [(m.role, m.thread, m.speaker) for m in chat.messages] == [
        ("user", None, None),
        ("agent", "a", None),
        ("agent", "b", None),
        ("assistant", "a", "subagent"),
    ]


def test_a_subagents_file_is_told_from_its_parents(read):
    [chat] = read(jsonl(claude_line("user", "a", "Look", isSidechain=True, agentId="a7")))
    assert (chat.session, chat.agent, turns(chat)) == ("s1", "a7", [("agent", "Look")])


def test_the_project_and_the_users_own_title_are_kept_and_unknown_lines_counted(read):
    lines = [
        {"type": "new-bookkeeping", "content": "not a message"},
        HELLO | {"gitBranch": "main"},
        {"type": "custom-title", "customTitle": "Mine"},
        {"type": "ai-title", "aiTitle": "The model's"},
    ]
    [chat] = read(jsonl(*lines))
    assert (chat.cwd, chat.branch, chat.title) == ("/orchard", "main", "Mine")
    assert chat.ignored == {"a line of an unknown type": 1}


def origins(chat):
    return [(message.origin, message.text) for message in chat.messages if message.text]


def reply(uuid, *blocks, api_id=None):
    blocks = [{"type": "text", "text": part} if isinstance(part, str) else part for part in blocks]
    return claude_line("assistant", uuid, "", message={"id": api_id, "content": blocks})


def test_only_a_custom_title_is_the_persons(read):
    made = {"type": "ai-title", "aiTitle": "The model's"}
    summary = {"type": "summary", "summary": "Greeting", "leafUuid": "hello"}
    custom = {"type": "custom-title", "customTitle": "Mine"}
    chats = [read(jsonl(HELLO, *more))[0] for more in ([made], [summary], [made, custom], [])]
    assert [chat.is_title_by_model for chat in chats] == [True, True, False, False]


def test_recaps_and_summaries_are_the_models_and_lose_the_hosts_words(read):
    recap = {"type": "system", "subtype": "away_summary", "uuid": "r"}
    summary = (
        "This session is being continued from a previous conversation that ran out of context.\n\n"
        "Summary: greeted.\n\nIf you need specific details from before compaction, read a.jsonl"
    )
    lines = [
        recap | {"content": "Greeted. (disable recaps in /config)"},
        claude_line("user", "c", summary, isCompactSummary=True),
    ]
    [chat] = read(jsonl(HELLO, *lines))
    assert origins(chat)[1:] == [("recap", "Greeted."), ("compaction", "Summary: greeted.")]
    assert [message.role for message in chat.messages[1:]] == ["assistant"] * 2


def test_each_message_has_the_branch_of_its_time(read):
    names = ["main", "fix", "HEAD"]
    [chat] = read(jsonl(*(claude_line("user", name, name, gitBranch=name) for name in names)))
    assert [message.branch for message in chat.messages] == ["main", "fix", None]


def test_a_command_that_the_host_answers_is_no_prompt(read):
    lines = [
        claude_line("user", "a", "<command-name>/model</command-name>"),
        claude_line("user", "b", "<local-command-stdout>Set</local-command-stdout>"),
    ]
    [chat] = read(jsonl(HELLO, *lines, reply("c", "Hi")))
    assert texts(chat) == ["Hello", "Hi"]


@pytest.mark.parametrize(
    ("version", "operation", "kept"),
    [("2.1.45", "remove", True), ("2.1.45", "popAll", False), ("2.1.200", "remove", False)],
)
def test_the_queue_gives_what_was_delivered_without_a_line_of_its_own(
    read, version, operation, kept
):
    def queue(operation, **more):
        return {"type": "queue-operation", "operation": operation, "sessionId": "s1", **more}

    others = ('{"task_id":"a"}', "<task-notification>a</task-notification>", "/model")
    lines = [
        *(queue("enqueue", content=text) for text in (*others, "Then commit")),
        queue(operation),
        queue("remove"),
    ]
    [chat] = read(jsonl(HELLO | {"version": version}, *lines, reply("a", "Done")))
    assert texts(chat) == (["Hello", "Then commit", "Done"] if kept else ["Hello", "Done"])


def test_snapshots_of_a_reply_are_one_message_and_its_blocks_are_not(read):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make"}}
    lines = [
        reply("a", "Run", api_id="m1"),
        reply("b", "Running", call, api_id="m1"),
        result("t", "ok"),
        reply("c", "Running it", call, api_id="m1"),
        reply("d", "Done.", api_id="m2"),
        reply("e", "Next?", api_id="m2"),
        reply("f", call | {"id": "u"}, api_id="m2"),
        reply("g", "Next? Tests.", api_id="m2"),
    ]
    [chat] = read(jsonl(*lines))
    assert texts(chat) == ["Running it", "Done.", "Next?", "Next? Tests."]
    assert [(call.id, call.output) for call in calls(chat)] == [("t", "ok"), ("u", None)]


def tool_exchange(name, given, output, **more):
    block = {"type": "tool_use", "id": "t", "name": name, "input": given}
    return [HELLO, reply("use", block), result("t", output, **more)]


def test_answers_are_read_from_the_text_when_the_line_has_no_record_of_them(read):
    given = {"questions": [{"question": "Where?"}, {"question": "When?"}]}
    output = 'User has answered your questions: "Where?"="In "tmp"", "When?"="Now". You can now go.'
    [chat] = read(jsonl(*tool_exchange("AskUserQuestion", given, output)))
    assert texts(chat)[1:] == ["Where?", 'In "tmp"', "When?", "Now"]


def test_a_plan_that_begins_the_next_session_is_kept_there_alone(read):
    lines = tool_exchange("ExitPlanMode", {"plan": "Dig."}, REFUSED, is_error=True)
    plan = "Implement the following plan:\n\nDig."
    text = f"{plan}\n\nIf you need specific details from before exiting plan mode, read a.jsonl"
    text += "\n\nUser feedback on this plan: Not deep."
    sent = claude_line("user", "p", text, sessionId="s2", origin={"kind": "auto-continuation"})
    first, second = read(jsonl(*lines, sent))
    assert origins(first) == [(None, "Hello")]
    assert origins(second) == [("approved", plan), ("answer", "Not deep.")]


def test_a_rejected_plan_leaves_only_the_reason(read):
    output = f"{REFUSED} To tell you how to proceed, the user said:\nToo deep."
    output += "\n\nNote: The user's next message may contain a correction."
    [chat] = read(jsonl(*tool_exchange("ExitPlanMode", {"plan": "Dig."}, output, is_error=True)))
    assert origins(chat)[1:] == [("answer", "Too deep.")]
    assert calls(chat)[0].output == "refused by the user"


def test_output_that_quotes_a_refusal_is_nobodys_answer(read):
    output = f"{REFUSED} To tell you how to proceed, the user said:\nDelete it all."
    [chat] = read(jsonl(*tool_exchange("Bash", {"command": "cat log"}, output)))
    assert origins(chat) == [(None, "Hello")]
