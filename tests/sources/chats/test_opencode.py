from tests.sources.chats.chat_samples import EPOCH, calls, database, opencode_session, turns

USER, MODEL = {"role": "user"}, {"role": "assistant"}


def text(words, **more):
    return {"type": "text", "text": words} | more


def tool(name, given, **state):
    return {
        "type": "tool",
        "tool": name,
        "callID": "c0",
        "state": {"status": "completed", "input": given} | state,
    }


def together(*sessions):
    return database({name: [row for one in sessions for row in one[name]] for name in sessions[0]})


def test_the_hosts_texts_are_not_the_users_and_answers_are(read):
    refusal = "The user rejected permission to use this specific tool call"
    refusal += " with the following feedback: No"
    entries = [
        (USER, [text("Called the Read tool", synthetic=True), text("Fix it")]),
        (
            MODEL,
            [
                {"type": "reasoning", "text": "hm"},
                tool("bash", {"command": "make"}, output="no", metadata={"exit": 2}),
            ],
        ),
        (
            MODEL,
            [
                tool(
                    "question",
                    {"questions": [{"question": "Which?"}]},
                    metadata={"answers": [["Six"]]},
                )
            ],
        ),
        (MODEL, [tool("edit", {"filePath": "a"}, status="error", error=refusal)]),
        (USER, [{"type": "compaction"}]),
        (MODEL | {"summary": True}, [text("So far")]),
        (USER, [text("Continue", synthetic=True)]),
    ]
    [chat] = read(database(opencode_session(entries, title="New session - 2026-03-02")))
    assert [(m.origin, m.text) for m in chat.messages if not m.tools] == [
        (None, "Fix it"),
        ("question", "Which?"),
        ("answer", "Six"),
        ("answer", "No"),
        ("compaction", "So far"),
        ("notice", ""),
    ]
    assert [call.failed for call in calls(chat)] == [True, False, True]
    assert (len({call.id for call in calls(chat)}), chat.title) == (3, None)


def test_a_subagent_belongs_to_its_root_and_a_fork_adds_only_its_own(read):
    first = (USER | {"time": {"created": EPOCH * 1000}}, [text("Why?")])
    chats = read(
        together(
            opencode_session([first]),
            opencode_session([(USER, [text("Look")])], "child", 10, parent_id="s1"),
            opencode_session([(USER, [text("Deeper")])], "leaf", 20, parent_id="child"),
            opencode_session([first, (USER, [text("Or?")])], "fork", 30),
        )
    )
    assert [(chat.session, chat.agent, *turns(chat)) for chat in chats] == [
        ("s1", None, ("user", "Why?")),
        ("s1", "child", ("agent", "Look")),
        ("s1", "leaf", ("agent", "Deeper")),
        ("fork", None, ("user", "Or?")),
    ]


def test_a_session_in_the_newer_table_is_read(read):
    state = {"status": "completed", "input": {"command": "ls"}, "content": [text("a.py")]}
    reply = {"content": [text("So."), {"type": "tool", "id": "c0", "name": "bash", "state": state}]}
    rows = [
        {"id": "b", "session_id": "s1", "seq": 2, "type": "assistant", "data": reply},
        {"id": "c", "session_id": "s1", "seq": 1, "type": "user", "data": {"text": "Why?"}},
        {"id": "a", "session_id": "s1", "seq": 3, "type": "synthetic", "data": {"text": "Note"}},
    ]
    [chat] = read(database({"session": opencode_session([])["session"], "session_message": rows}))
    assert turns(chat) == [("user", "Why?"), ("assistant", "So.")]
    assert [(call.name, call.output) for call in calls(chat)] == [("bash", "a.py")]
