import json
import os

import pytest

from palacelog.hooks.run import run
from palacelog.text.labels import BEGINS, framed
from tests.hooks.players import CWD
from tests.support import lines, texts

SUMMARY = "<state_snapshot>The tax was added.</state_snapshot>"
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


class Session:
    """Writes a transcript and calls the hooks, in the order in which Gemini CLI 0.72 does."""

    def __init__(self, path, id="g1", kind="main"):
        self.path, self.id, self.ids = path, id, []
        path.parent.mkdir(parents=True, exist_ok=True)
        self.log({"sessionId": id, "projectHash": "h", "kind": kind})

    def log(self, record):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(lines([record]))

    def write(self, kind, content, **more):
        self.ids.append(f"{self.id}-{len(self.ids)}")
        entry = {"id": self.ids[-1], "timestamp": "2026-01-05T10:00:00Z", "type": kind}
        self.log(entry | {"content": content} | more)

    def fire(self, event, **fields):
        data = {"session_id": self.id, "cwd": CWD, "transcript_path": str(self.path), **fields}
        answer = json.loads(run(["gemini-cli", event], json.dumps(data).encode()))
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def prompt(self, *parts, **more):
        context = self.fire("BeforeAgent", prompt="".join(parts))
        self.write("user", [{"text": part} for part in parts], **more)
        return context

    def tool(self, name, given, output, heard_by=None):
        response = {"functionResponse": {"id": "t", "response": {"output": output}}}
        call = {"id": "t", "name": name, "args": given, "result": [response]}
        self.write("gemini", "", toolCalls=[call])
        heard = {"tool_name": name, "tool_input": given, "tool_response": {"llmContent": output}}
        return (heard_by or self).fire("AfterTool", **heard)

    def reply(self, text, heard=None):
        self.write("gemini", text)
        self.fire("AfterAgent", prompt_response=heard or text)

    def compress(self, *kept):
        removed = list(self.ids)
        for kind, text in [("user", SUMMARY), ("gemini", ACKNOWLEDGEMENT), *kept]:
            self.write(kind, [{"text": text}])
        self.log({"$patch": {"removeIds": removed}})


@pytest.fixture
def gemini(palace, tmp_path):
    palace.resume()
    return Session(tmp_path / "chats" / "session.jsonl")


def checkpoint(palace, gemini):
    gemini.fire("SessionEnd")
    palace.process_queue()


def exchanges(palace):
    return sorted(one.text for one in palace.drawers() if one.kind == "exchange")


@pytest.mark.parametrize(
    "parts",
    [
        ["Sum @a.txt"],
        [f"<hook_context>{framed('Earlier')}</hook_context>\n\nSum @a.txt"],
        ["Sum @a.txt", "\n--- Content from referenced files ---", "\nContent from @a.txt:\n", "x"],
        [
            "User steering update:\n<user_input>\nSum @a.txt\n</user_input>\n"
            "Internal instruction: Go"
        ],
    ],
)
def test_a_hook_and_the_transcript_find_one_turn_with_what_was_typed(palace, gemini, parts):
    gemini.prompt(*parts)
    gemini.reply("Seven.")
    [heard] = palace.drawers()
    checkpoint(palace, gemini)
    [mined] = palace.drawers()
    assert (mined.id, mined.text) == (heard.id, heard.text)
    assert mined.text.endswith(": Sum @a.txt\n\nAssistant: Seven.") and mined.messages[0].id


def test_a_commands_expansion_gives_way_to_what_was_typed(palace, gemini):
    gemini.prompt("You are a tester. Test a.py well.", displayContent=[{"text": "/test a.py"}])
    gemini.reply("Tested.")
    [heard] = palace.drawers()
    for _ in range(2):
        checkpoint(palace, gemini)
        assert [(one.id, one.text) for one in palace.drawers()] == [
            (heard.id, "User: /test a.py\n\nAssistant: Tested.")
        ]


def test_steering_is_kept_and_the_replies_around_it_are_stored_once(palace, gemini):
    gemini.prompt("Port it")
    gemini.write("gemini", "Porting.")
    hint = (
        "User steering update:\n<user_input>\nSkip the docs\n</user_input>\nInternal instruction: "
    )
    gemini.write("user", [{"text": hint}, {"functionResponse": {"id": "t"}}, {"text": "A file"}])
    gemini.reply("Ported.", heard="Porting.\nPorted.")
    checkpoint(palace, gemini)
    first, second = sorted(exchanges(palace), key=lambda text: "Skip" in text)
    assert first == "User: Port it\n\nAssistant: Porting."
    assert second.endswith(": Skip the docs\n\nAssistant: Ported.")


def test_an_answer_is_heard_and_mined_once(palace, gemini):
    gemini.prompt("Pick a store")
    asked = {"questions": [{"question": "Which database?"}]}
    gemini.tool("ask_user", asked, '{"answers":{"0":"Postgres, we run it"}}')
    gemini.reply("Chosen.")
    for _ in range(2):
        answered, turn = exchanges(palace)
        assert answered.count("Which database?") == answered.count("Postgres, we run it") == 1
        assert turn == "User: Pick a store\n\nAssistant: Chosen."
        checkpoint(palace, gemini)


def test_a_failed_command_is_told_by_its_own_last_words(palace, gemini):
    gemini.prompt("Build it")
    output = "Output: No rule for target\nExit Code: 2\nProcess Group PGID: 7"
    wrapped = f"<untrusted_context>\n{output}\n</untrusted_context>"
    gemini.tool("run_shell_command", {"command": "make"}, wrapped)
    gemini.reply("It is broken.")
    for _ in range(2):
        checkpoint(palace, gemini)
        [observation] = [one for one in palace.drawers() if one.work]
        assert [(one.command, one.passed) for one in observation.work.commands] == [("make", False)]
        assert "failed: No rule for target" in observation.text


def test_precompress_of_an_older_installation_does_nothing(palace, gemini):
    gemini.write("user", "Unheard")
    events = palace.status().events
    assert gemini.fire("PreCompress", trigger="auto") == ""
    palace.process_queue()
    assert palace.status().events == events


def test_each_compression_is_followed_by_one_briefing_and_no_copies(palace, gemini):
    palace.save("We decided to use Postgres for orders.", wing="orchard")
    assert gemini.prompt("Add the tax") == ""
    gemini.reply("Added.")
    gemini.compress(("user", "Add the tax"), ("gemini", "Added."))
    assert BEGINS in gemini.prompt("Add the tax")
    assert gemini.tool("read_file", {"file_path": "a.py"}, json.dumps(ACKNOWLEDGEMENT)) == ""
    gemini.compress(("user", "Add the tax"))
    assert BEGINS in gemini.tool("read_file", {"file_path": "b.py"}, "")
    gemini.reply("It is there.")
    checkpoint(palace, gemini)
    assert [text.count("Add the tax") for text in exchanges(palace) if "User" in text] == [1, 1]


def test_a_briefing_that_outlived_the_compression_is_not_repeated(palace, gemini):
    palace.save("We decided to use Postgres for orders.", wing="orchard")
    briefed = f"<hook_context>{framed('Postgres')}</hook_context>\n\nGo"
    gemini.prompt(briefed)
    gemini.compress(("user", briefed))
    assert gemini.tool("read_file", {"file_path": "a.py"}, "") == ""


def test_a_subagent_is_mined_with_its_parent_and_its_calls_are_its_own(palace, gemini):
    gemini.prompt("Have it counted")
    os.utime(gemini.path, (1, 1))
    helper = Session(gemini.path.parent / "g1" / "helper.jsonl", "helper", "subagent")
    helper.write("user", [{"text": "<loaded_context>Be brief</loaded_context>"}, {"text": "Count"}])
    helper.tool("run_shell_command", {"command": "make count"}, "Output: 1", heard_by=gemini)
    helper.tool("complete_task", {"result": {"response": "There is one."}}, "", heard_by=gemini)
    gemini.reply("Counted.")
    checkpoint(palace, gemini)
    assert [one.session for one in palace.drawers() if "make count" in one.text] == ["helper"]
    assert "There is one." in str(exchanges(palace))
    assert "Be brief" not in str(texts(palace.drawers()))


def test_the_briefing_escapes_mentions_that_would_send_a_file_to_the_model(gemini):
    gemini.prompt(r"Compare @.env with \@keys")
    gemini.reply("They are the same.")
    assert r"Compare \@.env with \@keys" in gemini.fire("SessionStart", source="resume")
