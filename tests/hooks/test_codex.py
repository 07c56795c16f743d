import json
import tomllib
from contextlib import closing

import pytest

from palacelog.errors import SettingsError
from palacelog.hooks.hosts import codex
from palacelog.hooks.install.plan import Launch
from palacelog.hooks.install.toml_entries import TomlServer
from palacelog.hooks.run import run
from palacelog.layout import Layout
from palacelog.ledger.events import ConversationMined
from palacelog.ledger.store import Ledger
from palacelog.text.host_text import HOSTS, HostText
from palacelog.text.labels import BEGINS, ENDS, count_tokens, framed
from tests.hook_support import calls_of
from tests.hooks.players import work
from tests.support import lines, texts, write

LAUNCH = Launch(("palacelog-hook",), ("C:\\Kai's\\palacelog.exe",), home="/h")
OURS = {"command": LAUNCH.cli[0], "args": ["mcp"], "env": {"PALACELOG_HOME": "/h"}}


def said(palace):
    return sorted((one.id, one.text) for one in palace.drawers())


def test_a_turn_that_is_heard_and_mined_is_one_memory(palace, play):
    player = play("codex")
    work(
        player, "# Context from my IDE setup:\n- a.py\n\n## My request for Codex:\nFix the login\n"
    )
    player.turn("yes", "Committed.")
    player.turn("yes", "Pushed.")
    before = said(palace)

    player.fire("PreCompact", trigger="auto")
    palace.mine(player.transcript, mode="convos")

    assert said(palace) == before and len(before) == 4
    assert "IDE setup" not in str(before)
    assert "8 tool calls" in str(palace.log())  # Four heard, and each replaced.


ANSWER = json.dumps([{"questionItemId": "1", "question": "Which?", "answer": "Fix it"}])
REVIEW = (
    "Review the code changes introduced by commit 1a. Provide prioritized, actionable findings."
)


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (
            "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request:\nFix it",
            "Fix it",
        ),
        ("\n# Files mentioned by the user:\n\n## a: /a\n\n## My request:\nFix it\n", "Fix it"),
        ("It is slow.\n## My request:\nFix it", "It is slow.\n## My request:\nFix it"),
        ("<environment_context>a.py</environment_context>\nFix it", "Fix it"),
        (
            f"<send_user_message_question_reply>{ANSWER}</send_user_message_question_reply>",
            "Fix it",
        ),
        ("Implement the plan.", "Implement the plan."),
        ("<subagent_notification>a.py</subagent_notification>", None),
        ("<turn_aborted>a.py</turn_aborted>", None),
        ("<skill>a.py</skill>", None),
        ("# AGENTS.md instructions for /a.py\n\nBe brief", None),
        ("Continue working toward the active thread goal.\n\nUse a.py", None),
        (REVIEW, None),
    ],
)
def test_a_hook_and_the_rollout_find_one_turn_with_what_was_typed(palace, play, prompt, typed):
    player = play("codex")
    player.turn(prompt, "Fixed.")
    heard = texts(palace.drawers())
    [turn] = [one for one in palace.drawers() if "Fixed." in one.text]
    palace.mine(player.transcript, mode="convos")
    [mined] = [one for one in palace.drawers() if "Fixed." in one.text]
    assert (mined.id, sorted(texts(palace.drawers()))) == (turn.id, sorted(heard))
    assert ("Which?" in str(heard)) == ("Which?" in prompt)
    assert f": {typed}\n\n" in mined.text if typed else mined.text == "Assistant: Fixed."
    assert "a.py" not in mined.text and "questionItemId" not in mined.text


def test_a_command_in_a_script_is_heard_and_mined_as_one_that_failed(palace, play):
    player = play("codex")
    player.prompt("Build it")
    heard = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "No rule"}
    player.fire("PostToolUse", tool_use_id="exec-1", **heard)
    item = {"id": "exec-1", "command": ["sh", "-lc", "make"], "exit_code": 2}
    player.roll("event_msg", type="item_completed", item={"type": "CommandExecution", **item})
    player.reply("It is broken.")
    player.fire("PreCompact", trigger="auto")
    [done] = [one.work for one in palace.drawers() if one.work]
    assert [(one.command, one.passed) for one in done.commands] == [("make", False)]


def rolled(kind, minute, **payload):
    return {"timestamp": f"2026-01-05T10:0{minute}:00Z", "type": kind, "payload": payload}


def turn(minute, prompt, written):
    started = {"type": "task_started", "started_at": f"2026-01-05T10:0{minute}:00Z"}
    asked = {"type": "user_message", "message": prompt}
    reply = {"type": "agent_message", "message": "Done."}
    return [rolled("event_msg", written, **payload) for payload in (started, asked, reply)]


@pytest.mark.parametrize("order", [("parent", "fork"), ("fork", "parent"), ("fork",)])
def test_a_fork_repeats_and_replaces_nothing_of_its_parents(palace, tmp_path, order):
    named = rolled("event_msg", 2, type="thread_name_updated", thread_name="Taxes")
    parent = [rolled("session_meta", 0, id="parent"), *turn(1, "One", 1), named]
    fork = [rolled("session_meta", 5, id="fork", forked_from_id="parent"), *turn(1, "One", 5)]
    files = {"parent": lines(parent), "fork": lines([*fork, *turn(6, "Two", 6)])}
    folder = write(tmp_path / "rollouts", files)
    for name in order:
        palace.mine(folder / name, mode="convos", wing="shop")
    events = palace.status().events
    for name in order:
        palace.mine(folder / name, mode="convos", wing="shop")

    assert palace.status().events == events
    assert sorted((one.session, one.text) for one in palace.drawers()) == [
        ("fork", "User: Two\n\nAssistant: Done."),
        ("parent", "User: One\n\nAssistant: Done."),
    ]
    with closing(Ledger(Layout(palace.path))) as ledger:
        titles = [whole.title for whole in ledger.all_live(ConversationMined)]
    assert ("Taxes" in titles) == ("parent" in order)


@pytest.mark.parametrize("order", [("parent", "fork"), ("fork", "parent"), ("fork",)])
def test_a_replay_without_ids_stands_in_for_the_parents_own_file(palace, tmp_path, order):
    def item(kind, text):
        body = {"type": kind, "id": text, "content": text}
        return rolled("event_msg", 1, type="item_completed", item=body)

    def sent(role, text):
        return rolled("response_item", 5, type="message", role=role, content=text)

    header = rolled("session_meta", 0, id="parent")
    parent = [header, item("UserMessage", "One"), item("AgentMessage", "Done.")]
    fork = [rolled("session_meta", 5, id="fork", forked_from_id="parent"), header]
    fork += [turn(1, "", 5)[0], sent("user", "One"), sent("assistant", "Done."), *turn(6, "Two", 6)]
    folder = write(tmp_path / "rollouts", {"parent": lines(parent), "fork": lines(fork)})
    added = [palace.mine(folder / name, mode="convos", wing="shop").events for name in order * 2]

    assert not any(added[len(order) :])
    assert sorted((one.session, one.text) for one in palace.drawers()) == [
        ("fork", "User: Two\n\nAssistant: Done."),
        ("parent", "User: One\n\nAssistant: Done."),
    ]


def test_a_prompt_that_was_stored_with_its_preamble_is_replaced_in_its_turn(
    palace, play, monkeypatch
):
    player = play("codex")
    with monkeypatch.context() as earlier:
        earlier.setitem(HOSTS, "codex", HostText())
        player.turn("# Context from my IDE setup:\n\n## My request:\nFix it", "Fixed.")
        palace.mine(player.transcript, mode="convos")
        [old] = palace.drawers()
    palace.mine(player.transcript, mode="convos")
    assert "IDE" in old.text and said(palace) == [(old.id, "User: Fix it\n\nAssistant: Fixed.")]


@pytest.mark.slow
def test_a_real_rollout_adds_no_second_copy_of_what_hooks_heard(palace, data, tmp_path):
    palace.resume()
    rollout = data / "chats/codex/rollout-gitsync-ssh-v0.130.jsonl"
    for call in calls_of(rollout):
        assert run(["codex"], json.dumps(call).encode()) == "{}"
    palace.process_queue()
    with type(palace)(tmp_path / "mined") as mined:
        mined.mine(rollout, mode="convos")
        assert said(palace) == said(mined)


def test_a_subagent_is_mined_from_its_own_rollout(palace, play):
    parent, child = play("codex"), play("codex", "child")
    parent.prompt("Look into it")
    meta = {"id": "child", "source": {"subagent": {}}}
    child.log({"type": "session_meta", "payload": meta})
    child.roll("event_msg", type="agent_message", message="It is the cache.")
    inside = {"agent_id": "child", "agent_transcript_path": str(child.transcript)}
    parent.fire("UserPromptSubmit", prompt="Written by the parent", **inside)
    parent.fire("SubagentStop", last_assistant_message="It is the cache.", **inside)
    palace.process_queue()
    assert [one.session for one in palace.drawers() if "the cache" in one.text] == ["child"]
    assert "by the parent" not in str(texts(palace.drawers()))


@pytest.mark.parametrize("line", ["a1 " * 30, "你好" * 20, "abcdefgh" * 10])
def test_a_long_context_is_cut_to_the_cap_inside_its_frame(line):
    output = codex.answer("SessionStart", framed("\n".join([line] * 200)), "")
    context = output["hookSpecificOutput"]["additionalContext"]
    assert context.startswith(BEGINS) and context.endswith(f"{line}\n{ENDS}")
    assert 2000 < count_tokens(context) <= 2500 and len(context.encode()) <= 10_000


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a = nan # z",
        "[mcp_servers]\n",
        "[mcp_servers.a]\nurl = 'x'\n\n# Mine\n[b]\n[mcp_servers.c]\nurl = 'y'\n",
        "mcp_servers = { a = { url = 'x' } } # z\r\n",
        "mcp_servers.a.url = 'x'\n[b]\n",
    ],
)
def test_the_server_comes_and_goes_in_any_layout_of_toml(tmp_path, text):
    server = TomlServer(tmp_path, LAUNCH)
    added = server.added(text)
    assert tomllib.loads(added)["mcp_servers"]["palacelog"] == OURS
    assert server.added(added) == added
    assert "".join(server.removed(added).split()) == "".join(text.split())


def test_what_the_user_wrote_in_and_below_our_table_stays(tmp_path):
    below = "# My profile\r\n[profiles.a]\r\nb = 1\r\n"
    text = (
        "[mcp_servers.palacelog]\r\ncommand = '/old/palacelog'\r\n"
        f"args = ['mcp', '--tools', 'core'] # Fewer\r\ntool_timeout_sec = 9.5\r\n\r\n{below}"
    )
    server = TomlServer(tmp_path, LAUNCH)
    added = server.added(text)
    entry = OURS | {"args": ["mcp", "--tools", "core"], "tool_timeout_sec": 9.5}
    assert tomllib.loads(added)["mcp_servers"]["palacelog"] == entry
    assert "# Fewer\r\n" in added and added.endswith(below)
    assert server.removed(added) == below


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = ", "not valid TOML"),
        ("mcp_servers = 1", "not a TOML table"),
        ("[mcp_servers.palacelog]\nurl = 'x'", "rename or remove it"),
    ],
)
def test_toml_that_cannot_be_kept_whole_is_refused(tmp_path, text, cause):
    with pytest.raises(SettingsError, match=cause):
        TomlServer(tmp_path, LAUNCH).added(text)


def test_past_rollouts_are_mined_and_doctor_sees_the_switch(cli, user, monkeypatch, tmp_path):
    meta = {"type": "session_meta", "payload": {"id": "s1", "cwd": "/gone/press"}}
    asked = {"type": "event_msg", "payload": {"type": "user_message", "message": "Why?"}}
    rollout = {"sessions/2026/01/05/rollout-a.jsonl": f"{json.dumps(meta)}\n{json.dumps(asked)}"}
    moved = write(tmp_path / "moved", rollout | {"config.toml": "[features]\nhooks = false\n"})
    monkeypatch.setenv("CODEX_HOME", str(moved))
    assert "/hooks" in cli("install", "--backfill").out
    assert cli("status", "--json").json["wings"] == {"press": 1}
    assert "Codex runs no hooks, because of features.hooks" in cli("doctor").out
