import json
import tomllib

import pytest

from palacelog.errors import SettingsError
from palacelog.hooks.hosts import codex
from palacelog.hooks.install.plan import Launch
from palacelog.hooks.install.toml_entries import TomlServer
from palacelog.hooks.run import run
from palacelog.text.labels import BEGINS, ENDS, count_tokens, framed
from tests.hook_support import calls_of
from tests.hooks.players import work
from tests.support import texts, write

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
