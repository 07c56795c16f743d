"""What holds for every host."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from palacelog import Command
from palacelog.capture_log import failures, last_captures
from palacelog.hooks.hosts import NAMES, module_of
from palacelog.hooks.install.files import read_text
from palacelog.hooks.install.installer import host_named
from palacelog.hooks.install.plan import Launch
from palacelog.hooks.run import run
from palacelog.layout import Layout
from palacelog.text.labels import BEGINS, ENDS, framed
from tests.hooks.install_support import files
from tests.hooks.players import FIXED, PLAYERS, work
from tests.support import bytes_of, texts, write

HOSTILE = 'Why does `$(rm x)` "fail" in Đà Nẵng 你好 🍐?\n\\n ${HOME} \'; </script>'
JSON = '\ufeff{\r\n\t"theirs": "Żółty",\r\n\t"hooks": {},\r\n\t"mcpServers": {}\r\n}'
JSONC = '// Mine\r\n{\r\n  "theirs": "x://y" /* why */, // z\r\n  "mcpServers": {}\r\n}\r\n'
THEIRS = {
    "claude-code": {".claude/settings.json": JSON, ".claude.json": "{}"},
    "gemini-cli": {".gemini/settings.json": JSONC},
    "codex": {
        ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}',
        ".codex/config.toml": "\ufeff# Mine\r\nmodel = 'o' # z\r\n[mcp_servers.gh]\r\ncommand='gh'",
    },
    "cursor": {
        ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionEnd": [{"command": "bye"}]}}',
        ".cursor/mcp.json": JSON,
    },
    "antigravity": {
        ".gemini/config/hooks.json": '{\n  "lint": {"Stop": [{"command": "lint"}]}\n}\n',
        ".gemini/config/mcp_config.json": "",
    },
    "opencode": {".config/opencode/opencode.jsonc": '{\n  // Mine\n  "mcp": {"gh": {},},\n}\n'},
    "openclaw": {
        ".openclaw/openclaw.json": "// Mine\r\n{\r\n  plugins: {allow: ['voice',],}, // z\r\n}\r\n"
    },
    "claude-desktop": {},
    "copilot": {".vscode-server/data/User/mcp.json": '{\n  // Mine\n  "servers": {"gh": {},},\n}'},
    "copilot-cli": {".copilot/mcp-config.json": JSON},
    "windsurf": {".codeium/windsurf/mcp_config.json": JSON},
    "cline": {".cline/data/settings/cline_mcp_settings.json": JSON},
}

every_host = pytest.mark.parametrize("name", NAMES)
with_hooks = pytest.mark.parametrize("name", PLAYERS)


def settings(user):
    return {name: data for name, data in files(user).items() if not name.endswith(".bak")}


def registered(name):
    edits = host_named(name, Launch.current()).edits
    return [one for edit in edits for one in edit.registered(read_text(edit.path))]


def test_every_host_with_hooks_has_a_player():
    assert {name for name in NAMES if hasattr(module_of(name), "signals")} == PLAYERS.keys()


@with_hooks
@pytest.mark.slow
def test_a_turn_is_remembered_told_to_the_next_session_and_never_stored_again(palace, play, name):
    first = play(name)
    assert first.start() == ""
    work(first, f"Fix the login crash. {HOSTILE} <private>plum</private>")

    exchange, observation = before = palace.drawers()

    assert exchange.text.startswith(f"User: Fix the login crash. {HOSTILE}")
    assert exchange.text.endswith(f"\n\nAssistant: {FIXED}")
    assert (observation.wing, observation.session, observation.label) == ("orchard", "s1", "bugfix")
    assert observation.work.files_changed == ["auth/refresh.py"]
    assert observation.work.files_read == ["auth/token.py"]
    assert observation.work.commands == [Command("pytest -q", True), Command("make lint", False)]
    assert not any(word in bytes_of(palace.path) for word in (b"plum", b"FILE-CONTENTS"))
    assert list(last_captures(Layout(palace.path))) == [name]

    second = play(name, "s2")
    context = second.start()

    assert context.startswith(BEGINS) and context.endswith(ENDS) and context.count(BEGINS) == 1
    assert observation.short_id in context

    second.prompt(context)
    second.recall(framed(FIXED))
    second.reply(context)

    assert texts(palace.drawers()) == texts(before)
    assert failures(Layout(palace.path)) == []


@with_hooks
def test_a_pause_and_an_exclusion_keep_turns_out(palace, play, configure, name):
    player = play(name)
    palace.pause()
    player.turn("Paused plum", "Plum.")
    palace.resume()
    player.turn("Heard", "Yes.")
    configure(exclude_projects=["orch*"])
    player.turn("Excluded plum", "Plum.")
    assert texts(palace.drawers()) == ["User: Heard\n\nAssistant: Yes."]
    assert b"plum" not in bytes_of(palace.path).lower()


@with_hooks
def test_input_of_any_shape_gets_an_answer_that_changes_nothing(palace, name):
    module = module_of(name)
    keys = (
        "session_id cwd transcript_path prompt tool_name tool_input tool_response tool_output text "
        "conversation_id workspace_roots conversationId workspacePaths transcriptPath session name "
        "input output agent_id invocationNum"
    ).split()
    for event in [*getattr(module, "EVENTS", ["prompt", "tool", "reply", "end"]), "stop", "Other"]:
        for value in (None, 7, [], [None], {"a": {}}):
            data = dict.fromkeys(keys, value)
            assert not any(one.text for one in module.signals(event, data))
        assert json.loads(run([name, event], b"not JSON")) == module.answer(event, "", "")


def test_no_adapter_loads_the_installer_or_a_heavy_library():
    script = (
        "import sys; from palacelog.hooks.run import module_of\n"
        "for name in sys.argv[1:]: module_of(name)\n"
        "import palacelog.sources.chats.formats.antigravity_steps; print(*sys.modules)"
    )
    loaded = set(
        subprocess.check_output([sys.executable, "-c", script, *PLAYERS], text=True).split()
    )
    heavy = {"typer", "sqlalchemy", "numpy", "tomlkit", "ijson", "zstandard", "chardet"}
    assert loaded.isdisjoint({*heavy, "palacelog.hooks.install", "palacelog.palace.facade"})


@every_host
@pytest.mark.parametrize("has_settings", [True, False])
def test_install_is_stable_and_uninstall_gives_every_byte_back(cli, user, name, has_settings):
    before = files(write(user, THEIRS[name] if has_settings else {}))
    assert cli("install", "--ide", name, "--dry-run").code == 0 and files(user) == before
    assert cli("install", "--ide", name, "--protocol").code == 0
    after = files(user)
    assert {one.kind for one in registered(name)} == {"server"} | (
        {"hook"} if name in PLAYERS else set()
    )
    for path, data in before.items():
        kept = iter(after[path])
        assert all(byte in kept for byte in data)
        assert b"\r\n" not in data or b"\n" not in after[path].replace(b"\r\n", b"")

    assert "up to date" in cli("install", "--ide", name).out and files(user) == after

    assert cli("uninstall", "--ide", name).code == 0
    assert settings(user) == {path: data for path, data in before.items() if data}
    assert "nothing to remove" in cli("uninstall", "--ide", name).out


@with_hooks
def test_what_the_user_changes_after_install_outlasts_uninstall(cli, user, name):
    before = files(write(user, {path: text for path, text in THEIRS[name].items() if text}))
    cli("install", "--ide", name)
    for path in before:
        (user / path).write_bytes(b"\n" + (user / path).read_bytes().removeprefix(b"\xef\xbb\xbf"))
    assert cli("uninstall", "--ide", name).code == 0
    assert registered(name) == []
    for path, data in settings(user).items():
        assert data.startswith(b"\n") and b"palacelog" not in data
        assert all(data.count(word) == before[path].count(word) for word in (b"Mine", b" z"))


@every_host
def test_every_entry_carries_the_chosen_palace_and_home(cli, monkeypatch, tmp_path, name):
    home, palace = tmp_path / 'Kai\'s "home"', tmp_path.resolve() / "my $palace"
    monkeypatch.setenv("PALACELOG_HOME", str(home))
    assert cli("install", "--ide", name, "--palace", palace).code == 0
    assert {(Path(one.palace), Path(one.home)) for one in registered(name)} == {(palace, home)}


def test_a_hook_obeys_the_home_that_it_was_installed_with(cli, monkeypatch, tmp_path, home):
    moved = write(tmp_path / "moved", {"config.json": '{"palace_path": "there"}'})
    monkeypatch.setenv("PALACELOG_HOME", str(moved))
    command = Launch.current().hook_command("codex", "UserPromptSubmit", "sh")
    monkeypatch.setenv("PALACELOG_HOME", str(home))
    run(shlex.split(command)[1:], b'{"session_id": "s1", "prompt": "Hello"}')
    assert b"Hello" in bytes_of(moved / "there")


@every_host
def test_doctor_finds_and_repairs_a_program_that_has_moved(cli, user, name):
    def findings(*options):
        found = cli("doctor", "--json", *options).json["findings"]
        return [one["message"] for one in found if one["level"] == "problem"]

    cli("install", "--ide", name)
    sound, place = settings(user), Path(Launch.current().cli[0]).parent.as_posix().encode()
    write(user, {path: data.replace(place, b"/gone") for path, data in sound.items()})
    assert any("starts /gone/palacelog" in one for one in findings())
    assert findings("--fix") == []
    assert settings(user) == sound


@pytest.mark.parametrize(
    ("name", "path", "event", "timeout"),
    [
        ("codex", ".codex/hooks.json", "SessionEnd", 3),
        ("cursor", ".cursor/hooks.json", "sessionStart", 30),
        ("antigravity", ".gemini/config/hooks.json", "Stop", 60),
    ],
)
def test_time_outs_are_in_the_hosts_unit_and_under_its_limit(cli, user, name, path, event, timeout):
    cli("install", "--ide", name)
    values = json.loads((user / path).read_text())
    (entry,) = values["palacelog" if name == "antigravity" else "hooks"][event]
    assert (entry["hooks"][0] if name == "codex" else entry)["timeout"] == timeout
    assert values.get("version") == (1 if name == "cursor" else None)
