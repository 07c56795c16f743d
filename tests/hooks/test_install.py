# ruff: noqa: F811 - `user` is an imported fixture.
import asyncio
import json
import os
import shutil
import stat
import subprocess
import sysconfig
import venv
from datetime import UTC, datetime
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from palacelog import Palace
from palacelog.errors import SettingsError
from palacelog.hooks.hosts import NAMES
from palacelog.hooks.install import files as host_files
from palacelog.hooks.install.installer import host_named, installation
from palacelog.hooks.install.plan import Launch, hook_in
from tests.hook_support import transcript
from tests.hooks.install_support import (
    CLAUDE,
    GEMINI,
    STATE,
    call,
    files,
    handlers,
    needs_sh,
    read,
    user,  # noqa: F401
)
from tests.support import in_terminal, texts, write

THEIRS = {
    CLAUDE: json.dumps(
        {
            "model": "opus",
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
        },
        indent=4,
    ),
    STATE: '{"numStartups": 1e3, "mcpServers": {"github": {"command": "gh-mcp"}}}',
    GEMINI: '\ufeff// Mine\r\n{\r\n\t"theme": "Żółty" /* dark */, // why\r\n\t"a": "x://y" // z\r\n}\r\n',  # noqa: E501
    ".claude/CLAUDE.md": "# My rules\n",
}


def test_it_installs_into_the_hosts_that_are_present(cli, user):
    (user / ".gemini").mkdir()
    assert cli("install").code == 0
    assert list(files(user)) == [GEMINI]
    assert (user / ".palacelog/palace/ledger.db").exists()


def test_with_no_host_it_says_how_to_name_one(cli):
    absent, misspelt = cli("install"), cli("install", "--ide", "claude")
    assert absent.code == 1 and "--ide" in absent.err
    assert misspelt.code == 2 and "Did you mean 'claude-code'" in misspelt.err


def test_each_host_gets_its_events_in_its_units(cli, user):
    assert cli("install", *(f"--ide={name}" for name in NAMES)).code == 0
    claude, gemini = handlers(user / CLAUDE), handlers(user / GEMINI)
    assert set(claude) == {
        *("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"),
        *("Stop", "SubagentStop", "PreCompact", "SessionEnd"),
    }
    assert set(gemini) == {
        *("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    }
    assert (claude["SessionEnd"][0]["timeout"], gemini["SessionEnd"][0]["timeout"]) == (5, 5000)
    assert claude["Stop"][0]["command"].endswith(" claude-code Stop")
    (desktop,) = user.rglob("claude_desktop_config.json")
    for path in (user / STATE, user / GEMINI, desktop):
        server = read(path)["mcpServers"]["palacelog"]
        assert Path(server["command"]).is_absolute() and server["args"][-1] == "mcp"
        assert "env" not in server


def test_the_rest_of_a_file_stays_and_uninstall_gives_every_byte_back(cli, user):
    before = files(write(user, THEIRS))
    cli("save", "A memory")
    assert cli("install", "--protocol").code == 0
    after = files(user)
    assert handlers(user / CLAUDE)["Stop"][0]["command"] == "say done"
    assert list(read(user / STATE)["mcpServers"]) == ["github", "palacelog"]
    assert after[GEMINI].startswith(before[GEMINI].partition(b'"x://y"')[0])
    assert b"// z\r\n\t" in after[GEMINI] and b"\n" not in after[GEMINI].replace(b"\r\n", b"")
    assert all(after[f"{name}.palacelog-1.bak"] == data for name, data in before.items())

    assert "up to date" in cli("install").out
    assert files(user) == after

    assert cli("uninstall").code == 0
    assert {name: data for name, data in files(user).items() if ".bak" not in name} == before
    assert "nothing to remove" in cli("uninstall").out
    assert [one["text"] for one in cli("drawers", "--json").json] == ["A memory"]


def test_a_dry_run_prints_the_plan_and_writes_nothing(cli, user):
    write(user, {**THEIRS, ".claude/projects/p/s.jsonl": transcript("/p", "s", "Hello")})
    before = files(user, but=None)
    out = cli("install", "--dry-run", "--yes").out
    assert f"Would write the hooks to {user / CLAUDE}" in out and "claude-code PreCompact" in out
    assert "Would mine 1 past transcript" in out
    assert files(user, but=None) == before
    cli("install")
    installed = files(user)
    assert "Would remove the hooks" in cli("uninstall", "--dry-run").out
    assert files(user) == installed


@needs_sh
def test_a_link_stays_a_link_and_a_mode_stays(cli, user):
    real = write(user, {"dotfiles/claude.json": "{}"}) / "dotfiles/claude.json"
    real.chmod(0o640)
    (user / ".claude").mkdir()
    (user / CLAUDE).symlink_to(real)
    cli("install")
    assert (user / CLAUDE).is_symlink() and "Stop" in handlers(real)
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert list(files(real.parent)) == ["claude.json"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (STATE, '{"mcpServers": {', "line 1"),
        (STATE, '{"mcpServers": {"palacelog": {"url": "x"}}}', "rename or remove it"),
        (CLAUDE, "{} // a comment", "no comments"),
        (CLAUDE, '{"hooks": {"Stop": {}}}', "hooks.Stop is not a JSON array"),
        (CLAUDE, "{}".encode("utf-16"), "UTF-8"),
        (".claude/CLAUDE.md", "<!-- palacelog begins -->", "not one pair"),
    ],
)
def test_a_refused_file_leaves_its_host_alone_and_no_other(cli, user, name, content, cause):
    before = files(write(user, {**THEIRS, name: content}))
    outcome = cli("install")
    assert outcome.code == 1 and str(user / name) in outcome.err and cause in outcome.err
    changed = {name for name, data in files(user).items() if before.get(name) != data}
    assert changed == {GEMINI, f"{GEMINI}.palacelog-1.bak"}


def test_a_read_only_file_is_refused(cli, user):
    (write(user, THEIRS) / STATE).chmod(0o444)
    assert "read-only" in cli("install", "--ide", "claude-code").err
    assert (user / CLAUDE).read_text() == THEIRS[CLAUDE]


def test_a_file_that_the_host_rewrites_meanwhile_undoes_the_other_edits(user):
    write(user, THEIRS)
    changes = installation(host_named("claude-code", Launch.current()), protocol=False)
    write(user, {STATE: '{"numStartups": 2}'})
    with pytest.raises(SettingsError, match="has just changed it"):
        host_files.apply(changes)
    assert (user / CLAUDE).read_text() == THEIRS[CLAUDE]
    assert read(user / STATE) == {"numStartups": 2}


def test_entries_of_a_moved_program_are_replaced_with_the_users_changes_kept(cli, user):
    old = {"type": "command", "command": "'/old place/palacelog-hook' claude-code", "timeout": 77}
    theirs = {"type": "command", "command": "palacelog-hook claude-code Stop && say done"}
    hooks = {"Stop": [{"hooks": [theirs, old]}, {"hooks": [old]}], "Setup": [{"hooks": [old]}]}
    server = {
        "command": "/old/python",
        "args": ["-m", "palacelog.mcp", "--palace", "/gone", "--tools", "core"],
        "env": {"HF_HOME": "/models", "PALACELOG_HOME": "/gone"},
    }
    state = {"mcpServers": {"palacelog": server}}
    write(user, {CLAUDE: json.dumps({"hooks": hooks}), STATE: json.dumps(state)})
    cli("install")
    found, server = handlers(user / CLAUDE), read(user / STATE)["mcpServers"]["palacelog"]
    command = Launch.current().hook_command("claude-code", "Stop", "sh")
    assert found["Stop"] == [theirs, old | {"command": command}] and "Setup" not in found
    assert server["args"][-3:] == ["mcp", "--tools", "core"] and "/old" not in server["command"]
    assert server["env"] == {"HF_HOME": "/models"}
    cli("uninstall")
    assert handlers(user / CLAUDE) == {"Stop": [theirs]}


@pytest.mark.parametrize("way", ["before", "after", "variable"])
def test_a_chosen_palace_is_written_by_its_absolute_path(cli, user, monkeypatch, tmp_path, way):
    install, option = ["install", "--ide", "claude-code"], ["--palace", "my palace"]
    if way == "variable":
        monkeypatch.setenv("PALACELOG_PALACE", "my palace")
    cli(*{"before": option + install, "after": install + option, "variable": install}[way])
    palace = tmp_path.resolve() / "my palace"
    assert Path(hook_in(handlers(user / CLAUDE)["Stop"][0]["command"]).palace) == palace
    assert read(user / STATE)["mcpServers"]["palacelog"]["args"][-2:] == ["--palace", str(palace)]
    assert (palace / "ledger.db").exists()


def test_moved_folders_are_honoured(cli, user, monkeypatch, tmp_path):
    for name in ("CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "PALACELOG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    cli("install", "--ide", "claude-code", "--ide", "gemini-cli")
    server = read(tmp_path / "CLAUDE_CONFIG_DIR/.claude.json")["mcpServers"]["palacelog"]
    assert server["env"] == {"PALACELOG_HOME": str(tmp_path / "PALACELOG_HOME")}
    (stop,) = handlers(tmp_path / "CLAUDE_CONFIG_DIR/settings.json")["Stop"]
    assert Path(hook_in(stop["command"]).home) == tmp_path / "PALACELOG_HOME"
    assert handlers(tmp_path / "GEMINI_CLI_HOME" / GEMINI)
    assert files(user) == {}


def test_the_plugin_is_not_doubled(cli, user):
    write(user, {CLAUDE: '{"enabledPlugins": {"palacelog@palacelog": true}}'})
    assert "plugin" in cli("install", "--protocol").err
    assert set(files(user)) == {CLAUDE, ".claude/CLAUDE.md"} and "hooks" not in read(user / CLAUDE)
    assert "/plugin uninstall" in cli("uninstall").err
    assert not (user / ".claude/CLAUDE.md").exists()


@needs_sh
@pytest.mark.parametrize("has_scripts", [True, False])
@pytest.mark.parametrize(
    ("name", "path", "event"),
    [("claude-code", CLAUDE, "UserPromptSubmit"), ("gemini-cli", GEMINI, "BeforeAgent")],
)
@pytest.mark.slow
def test_the_written_command_captures_from_a_path_with_spaces(
    configure, user, tmp_path, has_scripts, name, path, event
):
    place, palace = tmp_path / "Kai's tools & más", tmp_path / "my $palace"
    venv.create(place, symlinks=True)
    (packages,) = place.glob("lib/*/site-packages")
    write(packages, {"ours.pth": f"{Path(__file__).parents[2]}\n{sysconfig.get_path('purelib')}"})
    if has_scripts:
        shutil.copy(Path(sysconfig.get_path("scripts"), "palacelog-hook"), place / "bin")
    install = [place / "bin/python", "-m", "palacelog", "install", "--ide", name]
    subprocess.run([*install, "--palace", palace], check=True, capture_output=True)
    command = handlers(user / path)[event][0]["command"]
    assert (
        hook_in(command).program[0]
        == f"{place}/bin/{'palacelog-hook' if has_scripts else 'python'}"
    )

    write(tmp_path, {"palacelog/__init__.py": "raise SystemExit(2)"})
    done = call(command, prompt="Rename the orchard's tokens")
    assert (done.returncode, json.loads(done.stdout), done.stderr) == (0, {}, b"")
    assert not list(palace.glob("spool/*.json"))
    with Palace(palace) as opened:
        assert "Rename the orchard's tokens" in texts(opened.drawers())[0]

    shutil.rmtree(place)
    blocks = range(2, 256) if name == "gemini-cli" else [2]
    assert call(command, prompt="Still there?").returncode not in blocks


def test_the_written_server_recalls_from_the_chosen_palace(cli, user, tmp_path):
    cli("save", "The deploy window is 16:00", "--palace", tmp_path / "my palace")
    cli("install", "--ide", "claude-code", "--palace", tmp_path / "my palace")
    entry = read(user / STATE)["mcpServers"]["palacelog"]

    async def search():
        async with Client(StdioServerParameters(**entry, env=dict(os.environ))) as client:
            return await client.call_tool("search", {"query": "deploy window"})

    assert "16:00" in asyncio.run(search()).content[0].text


@pytest.mark.parametrize(
    ("name", "git", "expected"),
    [
        ("claude-code", True, """'C:/Kai O'"'"'Neil/palacelog-hook.exe' claude-code SessionEnd"""),
        ("claude-code", False, "& 'C:/Kai O''Neil/palacelog-hook.exe' claude-code SessionEnd"),
        ("gemini-cli", True, "& 'C:/Kai O''Neil/palacelog-hook.exe' gemini-cli SessionEnd"),
    ],
)
def test_windows_gets_a_command_for_the_hosts_shell(monkeypatch, name, git, expected):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", "bash.exe" if git else "")
    launch = Launch((r"C:\Kai O'Neil\palacelog-hook.exe",), ("x",), r"D:\a b", windows=True)
    handler = host_named(name, launch).edits[0].handlers["SessionEnd"]
    assert handler["command"] == f"{expected} --palace 'D:/a b'"
    assert handler.get("shell") == (None if git else "powershell")
    found = hook_in(handler["command"])
    assert (found.program, found.palace) == (("C:/Kai O'Neil/palacelog-hook.exe",), "D:/a b")


@pytest.fixture
def past(user, tmp_path):
    gemini = {
        "sessionId": "g1",
        "projectHash": "0",
        "messages": [{"id": "m", "type": "user", "content": "Asked in Gemini"}],
    }
    write(
        user,
        {
            ".claude/projects/a/s1.jsonl": transcript("/code/orchard", "s1", "Why?", "Because."),
            ".claude/projects/a/memory/notes.md": "User: a note\nAssistant: not a chat",
            ".claude/history.jsonl": transcript("/code/orchard", "h", "Not a session"),
            ".claude/projects/b/s2.jsonl": transcript("/code/client", "s2", "Under contract"),
            ".gemini/tmp/press/chats/session-1.json": json.dumps(gemini),
            ".gemini/tmp/press/.project_root": "/code/press",
            ".gemini/tmp/press/logs.json": json.dumps(gemini | {"sessionId": "log"}),
        },
    )


def test_with_no_terminal_only_flags_accept_an_offer(cli, user, past):
    assert "3 past transcripts can be mined" in cli("install").err
    assert cli("drawers", "--json").json == [] and not (user / ".claude/CLAUDE.md").exists()
    cli("install", "--yes", "--no-protocol")
    assert cli("status", "--json").json["wings"] == {"orchard": 2, "client": 1, "press": 1}
    assert not (user / ".claude/CLAUDE.md").exists()
    assert "Filed 0 conversations" in cli("install", "--yes").out
    assert "get_observations" in (user / ".gemini/GEMINI.md").read_text()


def test_the_backfill_honours_exclusions_and_pauses(cli, configure, user, past):
    configure(embedding_threads=1, exclude_projects=["client"])
    (user / ".gemini/tmp/press/.project_root").unlink()
    cli("pause")
    paused = transcript("/code/orchard", "s3", "Off the record", time=datetime.now(UTC).isoformat())
    cli("resume")
    write(user, {".claude/projects/a/s3.jsonl": paused})
    out = cli("install", "--backfill").out
    assert "its project is excluded: s2.jsonl" in out and "may be excluded: session-1" in out
    (drawer,) = (each for each in cli("drawers", "--json").json if each["session"])
    assert "Because." in drawer["text"]


@needs_sh
def test_a_terminal_is_offered_the_protocol_the_tools_and_the_backfill(cli, user, past):
    said = in_terminal("install", "--ide", "claude-code", typed=b"n\ny\ny\n")
    assert "mcp__palacelog__search" in read(user / CLAUDE)["permissions"]["allow"]
    assert b"memory protocol" in said and b"Mine 2 past transcripts now?" in said
    assert not (user / ".claude/CLAUDE.md").exists()
    assert len(cli("drawers", "--json").json) == 3


def test_claude_desktop_on_windows_gets_the_server_where_its_package_reads(user, monkeypatch):
    monkeypatch.setenv("LOCALAPPDATA", str(user / "Local"))
    monkeypatch.setenv("APPDATA", str(user / "Roaming"))

    def folders():
        host = host_named("claude-desktop", Launch(("hook",), ("cli",), windows=True))
        return [edit.path.parent.relative_to(user).as_posix() for edit in host.edits]

    assert folders() == ["Roaming/Claude"]
    (user / "Local/Packages/Claude_abc").mkdir(parents=True)
    packaged = "Local/Packages/Claude_abc/LocalCache/Roaming/Claude"
    assert folders() == [packaged]
    earlier = '{"mcpServers": {"palacelog": {"command": "palacelog", "args": ["mcp"]}}}'
    write(user, {"Roaming/Claude/claude_desktop_config.json": earlier})
    assert folders() == [packaged, "Roaming/Claude"]
