"""The plugins of OpenCode and OpenClaw, under Node."""

import json
import re
import sys

import pytest

from palacelog import Command
from palacelog.hooks.install.installer import host_named
from palacelog.hooks.install.plan import Launch
from tests.hooks.install_support import read
from tests.support import texts, write

CLAW = ".openclaw/openclaw.json"
both = pytest.mark.parametrize("name", ["opencode", "openclaw"])


@pytest.fixture
def play_with(play):
    """Begins a session whose plugin runs another program in the place of the hook."""

    def play_with(name, *command, seconds=20):
        play(name).close()
        path = host_named(name, Launch.current()).edits[0].path
        text = re.sub(
            "COMMAND = .*", lambda _: f"COMMAND = {json.dumps(command)};", path.read_text()
        )
        limits = json.dumps(dict.fromkeys(["start", "prompt", "tool", "reply", "end"], seconds))
        path.write_text(re.sub("SECONDS = .*", f"SECONDS = {limits};", text))
        return play(name, installed=[])

    return play_with


@both
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "ENOENT"),
        ("raise SystemExit(2)", "exit code 2"),
        ("print('no')", "JSON"),
        ("import time; time.sleep(60)", "no answer within"),
    ],
)
def test_a_hook_that_fails_is_reported_once_and_stops_nothing(play_with, name, script, cause):
    command = [sys.executable, "-S", "-c", script] if script else ["/gone/palacelog-hook"]
    player = play_with(name, *command, seconds=0.1 if "within" in cause else 20)
    player.prompt("long " * 100_000)
    player.prompt("Again")
    assert len(player.warnings) == 2  # One for the start and one for the prompts.
    assert all(cause in one and "palacelog doctor" in one for one in player.warnings)


@both
def test_calls_of_any_shape_never_throw(play, name):
    player = play(name)
    hooks = {
        "opencode": ["chat.message", "experimental.chat.system.transform", "event"],
        "openclaw": ["before_prompt_build", "after_tool_call", "agent_end", "session_end"],
    }
    for hook in hooks[name]:
        for given in ([], [None, None], [{}, {}], [7, "x"]):
            assert player.call(hook, *given)["result"] is None


@both
def test_after_a_compaction_the_sessions_own_thread_comes_back(play, name):
    player = play(name)
    player.start()
    player.turn("Migrate the orders table to Postgres", "Migrated it.")
    if name == "opencode":
        assert player.system() == ""
        player.event("session.compacted", sessionID="s1")
        assert "This session so far" in player.system()
    else:
        player.call("after_compaction", {}, player.run)
        assert "This session so far" in player.prompt("Go on")


def test_calls_that_the_host_does_not_await_are_recorded_in_order(palace, play):
    player = play("opencode")
    player.prompt("Run them")
    commands = [f"make part{n}" for n in range(4)]
    calls = [
        {"tool": "bash", "sessionID": "s1", "callID": one, "args": {"command": one}}
        for one in commands
    ]
    player.at_once(*(("tool.execute.after", call, {"output": ""}) for call in calls))
    (observation,) = palace.recent(type="observation")
    assert observation.work.commands == [Command(one, True) for one in commands]


def test_an_opencode_subagents_work_joins_its_parents_turn(palace, play):
    player = play("opencode")
    player.prompt("Build it")
    player.event("session.created", info={"id": "child", "parentID": "s1"})
    player.id = "child"
    player.prompt("Written by the parent")
    state = {"status": "error", "input": {"command": "make"}, "error": "Refused"}
    part = {"type": "tool", "tool": "bash", "sessionID": "child", "callID": "c", "state": state}
    player.event("message.part.updated", part=part)
    exchange, observation = palace.drawers()
    assert (exchange.text, observation.session) == ("User: Build it", "s1")
    assert observation.work.commands == [Command("make", False)]


def test_openclaws_own_runs_and_envelopes_are_left_out(palace, play):
    player = play("openclaw")
    sender = 'Sender (untrusted metadata):\n```json\n{"id": "555"}\n```\n\n'
    player.turn(
        f"{sender}{sender}[Mon 2026-03-02 09:00 UTC] Is it up?", "[[reply_to_current]] Yes."
    )
    player.trigger = "heartbeat"
    player.prompt("Read HEARTBEAT.md")
    player.command("uptime", "9 days")
    player.reply("All is well.")
    assert texts(palace.drawers()) == ["User: Is it up?\n\nAssistant: Yes."]


@pytest.mark.parametrize(("allowed", "after"), [([], []), (["voice"], ["voice", "palacelog"])])
def test_openclaw_is_told_to_allow_the_plugin_and_no_other_is_shut_out(cli, user, allowed, after):
    write(user, {CLAW: f"{{plugins: {{allow: {allowed}}}}}"})
    cli("install")
    config = read(user / CLAW)
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    assert config["plugins"] == {"allow": after, "entries": {"palacelog": entry}}
    assert config["mcp"]["servers"]["palacelog"]["args"] == ["mcp"]
    cli("uninstall")
    assert not (user / ".openclaw/extensions/palacelog").exists()


def test_a_plugin_that_the_user_turned_off_stays_off_and_doctor_says_so(cli, user):
    write(user, {CLAW: "{plugins: {entries: {palacelog: {enabled: false}}}}"})
    cli("install")
    assert "because of plugins.entries.palacelog.enabled" in cli("doctor").out


def test_opencode_gets_its_shape_of_server_and_keeps_reading_claude_md(cli, user):
    write(user, {".claude/CLAUDE.md": "Mine"})
    cli("install", "--ide", "opencode", "--protocol")
    entry = {"type": "local", "command": [*Launch.current().cli, "mcp"]}
    assert read(user / ".config/opencode/opencode.json") == {"mcp": {"palacelog": entry}}
    assert not (user / ".config/opencode/AGENTS.md").exists()


def test_a_plugin_of_our_name_that_is_not_ours_is_left_alone(cli, user):
    path = write(user, {".config/opencode/plugins/palacelog.js": "// Mine"}) / ".config/opencode"
    assert "did not write it" in cli("install").err
    cli("uninstall")
    assert (path / "plugins/palacelog.js").read_text() == "// Mine"


def test_opencodes_request_for_a_title_gets_no_memories(play):
    play("opencode").turn("Migrate the orders table to Postgres", "Migrated it.")
    player = play("opencode", "s2")
    assert "orders table" in player.start()
    assert player.system("You are a title generator. You output ONLY a thread title.") == ""
