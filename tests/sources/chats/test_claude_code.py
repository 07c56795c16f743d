import pytest

from tests.sources.chats.chat_samples import calls, claude_line, jsonl, texts, turns

HELLO = claude_line("user", "hello", "Hello")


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
        claude_line("user", "x", "A recap", isCompactSummary=True),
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
