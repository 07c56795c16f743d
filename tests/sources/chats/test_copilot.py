import json

from tests.sources.chats.chat_samples import (
    calls,
    copilot_event,
    copilot_request,
    copilot_session,
    jsonl,
    texts,
    turns,
)


def shown(id, tool, **more):
    return {
        "kind": "toolInvocationSerialized",
        "toolCallId": id,
        "toolId": tool,
        "isComplete": True,
    } | more


def test_a_reply_is_put_together_from_its_parts_and_its_result(read):
    file = {"path": "/c:/work/a.py", "scheme": "file"}
    terminal = {"commandLine": {"original": "pytest"}, "terminalCommandState": {"exitCode": 1}}
    made = {"id": "t1__vscode-17", "name": "run_in_terminal", "arguments": '{"command": "pytest"}'}
    metadata = {
        "toolCallRounds": [{"toolCalls": [made]}],
        "toolCallResults": {"t1__vscode-17": {"content": [{"value": "1 failed"}]}},
    }
    request = copilot_request(
        0,
        "Fix it",
        {"kind": "thinking", "value": "hm"},
        *({"value": "See "}, {"kind": "inlineReference", "inlineReference": file}, {"value": "."}),
        shown("t0", "copilot_readFile", invocationMessage={"uris": {"u": file}}),
        shown("t1", "run_in_terminal", toolSpecificData=terminal),
        shown("t2", "copilot_replaceString"),
        *({"value": "\n```\n"}, {"kind": "textEditGroup", "uri": file}, {"value": "\n```\n"}),
        {"value": "Fixed."},
        result={"metadata": metadata},
    )
    read({"folder": "vscode-remote://ssh-remote%2Bbox/srv/my%20app"}, "w/workspace.json")
    [chat] = read(json.dumps(copilot_session(request), indent=2), "w/chatSessions/s1.json")
    assert (texts(chat), chat.cwd) == (["Fix it", "See `a.py`.", "Fixed."], "/srv/my app")
    looked, ran, edited = calls(chat)
    assert (looked.name, looked.input["paths"]) == ("read_file", ["c:/work/a.py"])
    assert (ran.input["command"], ran.output, ran.failed) == ("pytest", "1 failed", True)
    assert (edited.name, edited.input) == ("edit_file", {"path": "c:/work/a.py"})


def test_a_log_is_replayed_and_a_change_that_does_not_fit_is_counted(read):
    [chat] = read(
        jsonl(
            {"kind": 0, "v": copilot_session(copilot_request(0, "Why?", {"value": "Beca"}))},
            {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "Because."}], "i": 0},
            {"kind": 2, "k": ["requests"], "v": [copilot_request(1, "Undone")]},
            {"kind": 2, "k": ["requests"], "i": 1},
            {"kind": 1, "k": ["customTitle"], "v": "Old"},
            {"kind": 3, "k": ["customTitle"]},
            {"kind": 1, "k": ["requests", 7, "result"], "v": {}},
        )
    )
    assert (texts(chat), chat.title) == (["Why?", "Because."], None)
    assert chat.ignored == {"a change that does not fit its session": 1}


def test_a_click_is_a_notice_and_a_choice_an_answer(read):
    questions = [{"id": "q", "title": "Which cone?"}]
    carousel = {
        "kind": "questionCarousel",
        "questions": questions,
        "data": {"q": {"selectedValue": "Six"}},
    }
    request = copilot_request(
        0, '@agent Continue: "Continue to iterate?"', carousel, confirmation="Continue"
    )
    [chat] = read(copilot_session(request))
    assert [message.origin for message in chat.messages] == ["notice", "question", "answer"]
    assert texts(chat)[1:] == ["Which cone?", "Six"]


def test_the_clis_events_keep_whose_words_they_are(read):
    def asked(id, name, **arguments):
        request = {"toolCallId": id, "name": name, "arguments": arguments}
        return copilot_event("assistant.message", content="", toolRequests=[request])

    def ended(id, content):
        return copilot_event(
            "tool.execution_complete", toolCallId=id, success=True, result={"content": content}
        )

    [chat] = read(
        jsonl(
            copilot_event("session.start", sessionId="s1", context={"cwd": "/a", "branch": "main"}),
            copilot_event("user.message", content="Fix it", transformedContent="<now/>Fix it"),
            copilot_event("user.message", content="A skill's text", source="skill-pdf"),
            asked("t1", "bash", command="make"),
            copilot_event("tool.execution_start", toolCallId="t1", toolName="bash"),
            ended("t1", "no rule\n<shellId: 0 completed with exit code 2>"),
            copilot_event("user.message", content="Look", source="agent-s1") | {"agentId": "x"},
            asked("t2", "ask_user", question="Which?"),
            ended("t2", "User selected: Six"),
            copilot_event("session.context_changed", cwd="/b"),
            copilot_event("user.message", content="Go on", isAutopilotContinuation=True),
        )
    )
    assert [(m.role, m.origin, m.text, m.cwd) for m in chat.messages if m.text] == [
        ("user", None, "Fix it", "/a"),
        ("agent", None, "Look", "/a"),
        ("assistant", "question", "Which?", "/a"),
        ("user", "answer", "Six", "/a"),
        ("user", "notice", "Go on", "/b"),
    ]
    assert [(call.output, call.failed) for call in calls(chat)] == [("no rule", True), ("", False)]
    assert (chat.cwd, chat.branch) == ("/a", "main")


def test_the_extensions_copy_of_a_chat_is_read_only_without_the_chat(read):
    start = copilot_event("session.start", sessionId="s1", vscodeVersion="1.120.0")
    copy = jsonl(start, copilot_event("user.message", content="Why?"))
    name = "w/GitHub.copilot-chat/transcripts/s1.jsonl"
    assert turns(*read(copy, name)) == [("user", "Why?")]
    read(copilot_session(), "w/chatSessions/s1.json")
    assert "partial copy" in read(copy, name)[0].reason
