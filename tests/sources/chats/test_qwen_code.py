from tests.sources.chats.chat_samples import calls, gemini_header, jsonl, qwen_line, turns


def system(subtype, **payload):
    return qwen_line("system", subtype, subtype=subtype, systemPayload=payload)


def test_calls_meet_their_results_and_thoughts_are_dropped(read):
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}}
    output = "Command: make\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2"
    response = {"id": "c", "response": {"output": output}}
    [chat] = read(
        jsonl(
            system("custom_title", customTitle="Build", titleSource="auto"),
            qwen_line("user", "a", "Build it", gitBranch="fix"),
            qwen_line("assistant", "b", {"text": "Hm.", "thought": True}, "On ", "it."),
            qwen_line("assistant", "c", {"functionCall": call}),
            qwen_line("tool_result", "d", {"functionResponse": response}),
        )
    )
    assert turns(chat) == [("user", "Build it"), ("assistant", "On it.")]
    assert [(call.output, call.failed) for call in calls(chat)] == [("no rule", True)]
    assert (chat.format, chat.cwd, chat.branch) == ("qwen-code", "/orchard", "fix")
    assert (chat.title, chat.is_title_by_model) == ("Build", True)


def test_only_what_was_typed_is_the_persons(read):
    summary = ["<state_snapshot>We built.</state_snapshot>"]
    history = [{"parts": summary}, {"parts": ["Got it. Thanks for the additional context!"]}]
    queued = "\n[User message received during tool execution]: Keep logs"
    [chat] = read(
        jsonl(
            qwen_line("user", "a", "Read @a.py", "\n--- Content from referenced files ---", "x"),
            system("slash_command", phase="invocation", rawCommand="/look here", sentToModel=True),
            qwen_line("user", "b", "Review this with care: here"),
            qwen_line("user", "c", queued, subtype="mid_turn_user_message"),
            qwen_line("user", "d", "A job ended", subtype="notification"),
            qwen_line("user", "e", "From a mod", provenance="mod_prompt"),
            qwen_line("user", "f", "Sent", systemPayload={"displayText": "Typed"}),
            system("chat_compression", compressedHistory=history),
        )
    )
    assert [(message.text, message.origin) for message in chat.messages] == [
        ("Read @a.py", None),
        ("/look here", None),
        ("Keep logs", "queued"),
        ("", "notice"),
        ("", "notice"),
        ("Typed", None),
        ("We built.", "compaction"),
    ]


def test_an_answer_to_a_question_is_the_persons(read):
    questions = [{"header": "Cone (hot)", "question": "Which cone?"}, {"question": "When?"}]
    call = {"id": "c", "name": "ask_user_question", "args": {"questions": questions}}
    output = "User has provided the following answers:\n\n**Cone (hot)**: Six\n**Question 2**: Now"
    response = {"id": "c", "response": {"output": output}}
    asking = qwen_line("assistant", "a", {"functionCall": call})
    [chat] = read(jsonl(asking, qwen_line("tool_result", "b", {"functionResponse": response})))
    assert [(message.text, message.origin) for message in chat.messages[1:]] == [
        ("Which cone?", "question"),
        ("Six", "answer"),
        ("When?", "question"),
        ("Now", "answer"),
    ]


def test_a_subagents_prompt_is_no_persons(read):
    [chat] = read(jsonl(qwen_line("user", "a", "Find it", isSidechain=True, agentId="x")))
    assert (chat.agent, turns(chat)) == ("x", [("agent", "Find it")])


def test_early_versions_wrote_one_object(read):
    said = [{"id": "a", "type": "user", "content": "Hi"}, {"type": "qwen", "content": "Hello"}]
    [chat] = read(gemini_header(messages=said))
    assert (chat.format, turns(chat)) == ("qwen-code", [("user", "Hi"), ("assistant", "Hello")])
