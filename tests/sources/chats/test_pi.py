from tests.sources.chats.chat_samples import TIME, calls, jsonl, pi_header, pi_line, texts


def test_calls_meet_their_results_and_thinking_is_dropped(read):
    call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "false"}}
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Running."}, call]
    [chat] = read(
        jsonl(
            pi_header(),
            pi_line(1, "user", "Check it"),
            pi_line(2, "assistant", blocks),
            pi_line(3, "toolResult", [{"type": "text", "text": "1"}], toolCallId="c", isError=True),
            {"type": "session_info", "name": "Checks"},
        )
    )
    assert (texts(chat), chat.cwd, chat.title) == (["Check it", "Running."], "/orchard", "Checks")
    assert [(c.input, c.output, c.failed) for c in calls(chat)] == [
        ({"command": "false"}, "1", True)
    ]


def test_only_what_was_typed_is_the_persons(read):
    [chat] = read(
        jsonl(
            pi_header(),
            pi_line(1, "system", "You are a coding assistant."),
            pi_line(2, "user", '<file name="/orchard/a.py">\nx = 0\n</file>\nWhy zero?'),
            pi_line(3, "user", '<skill name="s" location="/s">\nAlways prune.\n</skill>\n\nGo on'),
            pi_line(4, "bashExecution", None, command="ls", output="a.py"),
            {"type": "custom_message", "content": "Injected."},
            {"type": "compaction", "id": "0000000a", "timestamp": TIME, "summary": "We pruned."},
            {"type": "from a later version"},
        )
    )
    assert [(message.text, message.origin) for message in chat.messages] == [
        ("Why zero?", None),
        ("Go on", None),
        ("We pruned.", "compaction"),
    ]
    assert chat.ignored == {"a line of an unknown type": 1}


def test_the_first_version_has_no_ids(read):
    entry = {"type": "message", "message": {"role": "user", "content": "Hi", "timestamp": 1.77e12}}
    [chat] = read(jsonl(pi_header(), entry))
    assert [(message.id, message.time.year) for message in chat.messages] == [(None, 2026)]


def test_joined_files_are_two_sessions(read):
    said = pi_line(1, "user", "Hi")
    chats = read(jsonl(pi_header(), said, pi_header(id="s2"), said))
    assert [chat.session for chat in chats] == ["s1", "s2"]
