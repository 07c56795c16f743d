"""Claude Code's hooks and its transcript tell the same story."""

import pytest

from palacelog.hooks.hosts import claude_code
from palacelog.sources.chats.formats import claude_code as reader
from palacelog.sources.git.head import branch_at
from tests.hook_support import Session
from tests.support import lines, texts, write

NOTICE = "<task-notification><status>completed</status></task-notification>"
REVIEW = "<command-message>review</command-message>\n<command-name>/review</command-name>"


@pytest.fixture
def session(palace, tmp_path):
    return Session(tmp_path)


def exchanges(palace):
    return [drawer for drawer in palace.drawers() if drawer.kind == "exchange"]


def mined(palace, session):
    session.fire("PreCompact")
    return exchanges(palace)


@pytest.mark.parametrize(
    ("heard", "written", "kept"),
    [
        ("Fix it", None, "Fix it"),
        ("/review", REVIEW, "/review"),
        ("/review 12", f"{REVIEW}<command-args>12</command-args>", "/review 12"),
        ("<ide_selection>x = 1</ide_selection>Why?", None, "Why?"),
        ("<system-reminder>Be brief</system-reminder>\nWhy?", None, "Why?"),
        ("What is a <task-notification>?", None, "What is a <task-notification>?"),
        (NOTICE, None, None),
        (f"[SYSTEM NOTIFICATION - NOT USER INPUT]\nA job ended.\n{NOTICE}", None, None),
        ('<teammate-message from="a">Done</teammate-message>', None, None),
    ],
)
def test_a_prompt_is_one_turn_with_one_text_as_heard_and_as_mined(
    palace, session, heard, written, kept
):
    session.turn("Begin", "Begun.")
    session.fire("UserPromptSubmit", prompt=heard)
    session.write("user", {"type": "text", "text": written or heard})
    session.reply("Done.")
    before = [(drawer.id, drawer.text) for drawer in exchanges(palace)]
    last = f"User: {kept}\n\nAssistant: Done." if kept else "Assistant: Done."
    assert sorted(text for _, text in before) == sorted(["User: Begin\n\nAssistant: Begun.", last])
    assert sorted((drawer.id, drawer.text) for drawer in mined(palace, session)) == sorted(before)


def test_a_wake_up_is_nobodys_prompt(palace, session):
    session.fire("UserPromptSubmit", prompt="Check the deploy", source="loop_wakeup")
    session.reply("It is up.")
    assert texts(exchanges(palace)) == ["Assistant: It is up."]


QUESTION = {"question": "Which broker?", "options": [{"label": "NATS", "description": "Small"}]}


@pytest.mark.parametrize(
    ("name", "given", "result", "output", "words"),
    [
        (
            "AskUserQuestion",
            {"questions": [QUESTION]},
            {"answers": {"Which broker?": "NATS"}},
            'User has answered your questions: "Which broker?"="NATS". You can now continue.',
            "Which broker?\n- NATS: Small",
        ),
        ("ExitPlanMode", {"plan": "Dig."}, {"plan": "Dig."}, "User has approved it.", "Dig."),
    ],
)
def test_what_is_said_inside_a_tool_is_kept_once(
    palace, session, name, given, result, output, words
):
    session.prompt("Set it up")
    session.write("assistant", {"type": "tool_use", "id": "t", "name": name, "input": given})
    session.write("user", {"type": "tool_result", "tool_use_id": "t", "content": output})
    call = {"tool_name": name, "tool_input": given, "tool_use_id": "t", "tool_response": result}
    for _ in ("the settings", "the plugin"):
        session.fire("PostToolUse", **call)
    session.reply("Done.")
    heard = "\n\n".join(texts(exchanges(palace)))
    assert heard.count(words) == 1
    written = "\n\n".join(texts(mined(palace, session)))
    assert sorted(written.split("\n\n")) == sorted(heard.split("\n\n"))


@pytest.mark.parametrize("was_mined_by_version_1", [False, True])
def test_a_later_snapshot_replaces_those_that_are_stored(
    palace, session, monkeypatch, was_mined_by_version_1
):
    def stream(text):
        line = {"type": "assistant", "uuid": text, "sessionId": "s1", "cwd": session.cwd}
        with session.transcript.open("a", encoding="utf-8") as file:
            file.write(lines([line | {"message": {"id": "m", "content": text}}]))

    session.prompt("Why?")
    stream("It")
    stream("It cooled")
    with monkeypatch.context() as patch:
        if was_mined_by_version_1:
            patch.setattr(reader, "_extends", lambda *_: False)
        assert "It cooled" in mined(palace, session)[0].text
    stream("It cooled too fast.")
    assert texts(mined(palace, session)) == ["User: Why?\n\nAssistant: It cooled too fast."]


def test_the_hosts_own_agents_and_its_loading_of_tools_are_not_kept(palace, session):
    session.prompt("Tidy up")
    session.tool("ToolSearch", {"query": "select:Edit"})
    session.reply("Tidied.")
    session.fire("SubagentStop", agent_type="", last_assistant_message="drop the database")
    assert texts(palace.drawers()) == ["User: Tidy up\n\nAssistant: Tidied."]


def test_a_fork_continues_a_session():
    (signal,) = claude_code.signals("SessionStart", {"source": "fork"})
    assert signal.continues


def test_a_hook_knows_the_branch_of_a_checkout_and_of_a_worktree(tmp_path):
    heads = {
        "a/.git/HEAD": "ref: refs/heads/fix/login\n",
        "a/.git/worktrees/b/HEAD": "ref: refs/heads/next\n",
        "b/.git": "gitdir: ../a/.git/worktrees/b\n",
        "detached/.git/HEAD": "0123abcd\n",
        "removed/.git": "gitdir: /gone\n",
    }
    write(tmp_path, heads)
    found = [branch_at(str(tmp_path / name)) for name in ("a/src", "b", "detached", "removed")]
    assert found == ["fix/login", "next", None, None]
