# ruff: noqa: F811 - `user` is an imported fixture.
"""`install --allow-tools`, and taking it back."""

import json
import tomllib

import pytest

from palacelog.commands import install
from palacelog.mcp import toolset
from palacelog.mcp.tool import Effect
from tests.hooks.install_support import CLAUDE, STATE, files, read, user  # noqa: F401

READING = [
    tool.function.__name__ for tool in toolset.TOOLS if tool.native and tool.effect is Effect.READS
]
CODEX = ".codex/config.toml"
OWN_FILES = {
    "claude-code": (
        CLAUDE,
        '{\r\n\t"permissions": {"allow": ["Read"], "deny": []}\r\n}',
        "mcp__palacelog__{}",
    ),
    "gemini-cli": (".gemini/settings.json", "// Mine\n{}\n", '"{}"'),
    "codex": (CODEX, '# Mine\r\nmodel = "m"\r\n', "[mcp_servers.palacelog.tools.{}]"),
    "cursor": (".cursor/permissions.json", '{"mcpAllowlist": []} // Mine', '"palacelog:{}"'),
    "antigravity": (".gemini/antigravity-cli/settings.json", '{"a": 1}', "mcp(palacelog/{})"),
    "opencode": (
        ".config/opencode/opencode.json",
        '{"permission": {"*": "ask"}}',
        '"palacelog_{}": "allow"',
    ),
}


@pytest.fixture
def run(cli):
    def output(*arguments, code=0):
        result = cli(*arguments)
        assert result.code == code, result.err
        return result.out + result.err

    return output


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def current(folder):
    return {name: data for name, data in files(folder).items() if not name.endswith(".bak")}


def allowed(folder):
    return read(folder / CLAUDE).get("permissions", {}).get("allow", [])


@pytest.mark.parametrize("host", OWN_FILES)
def test_exactly_the_reading_tools_are_allowed_until_uninstall(run, user, host):
    name, text, spelling = OWN_FILES[host]
    write(user / name, text)
    before = current(user)
    assert "kg_query" in run("install", "--ide", host, "--allow-tools", "--dry-run")
    assert current(user) == before

    run("install", "--ide", host, "--allow-tools")
    written = b"".join(current(user).values()).decode()
    names = (tool.function.__name__ for tool in toolset.TOOLS if tool.native)
    assert [name for name in names if spelling.format(name) in written] == READING
    assert "up to date" in run("install", "--ide", host)

    run("uninstall", "--ide", host)
    assert current(user) == before


def test_a_terminal_is_asked_and_yes_alone_allows_nothing(run, user, monkeypatch):
    monkeypatch.setattr(install, "confirms", lambda question: "without asking" in question)
    run("install", "--ide", "claude-code", "--yes")
    run("install", "--ide", "claude-code", "--no-allow-tools")
    assert allowed(user) == []
    run("install", "--ide", "claude-code")
    assert "mcp__plugin_palacelog_palacelog__search" in allowed(user)


def test_what_the_user_allowed_is_no_grant_and_outlasts_one(run, user):
    theirs = ["mcp__palacelog__search", "mcp__palacelog__add_drawer"]
    write(user / CLAUDE, json.dumps({"permissions": {"allow": theirs}}))
    run("install", "--ide", "claude-code")
    assert allowed(user) == theirs
    run("install", "--ide", "claude-code", "--allow-tools")
    assert len(allowed(user)) == 2 * len(READING) + 1
    write(user / CLAUDE, json.dumps(read(user / CLAUDE) | {"model": "m"}))
    run("uninstall", "--ide", "claude-code")
    assert read(user / CLAUDE) == {"permissions": {"allow": theirs}, "model": "m"}


@pytest.mark.parametrize("host", ["claude-code", "gemini-cli", "codex", "opencode"])
def test_installing_again_follows_the_tools(run, user, monkeypatch, host):
    with monkeypatch.context() as older:
        older.setattr(install, "read_only_names", lambda tools: ["search", "undo"])
        run("install", "--ide", host, "--allow-tools")
    run("install", "--ide", host)
    written, spelling = b"".join(current(user).values()).decode(), OWN_FILES[host][2]
    assert spelling.format("kg_query") in written
    assert spelling.format("undo") not in written


def test_an_entry_that_the_user_deleted_comes_back_only_with_the_flag(run, user):
    run("install", "--ide", "claude-code", "--allow-tools")
    path = user / CLAUDE
    write(path, path.read_text().replace('"mcp__palacelog__history",', ""))
    run("install", "--ide", "claude-code")
    assert "mcp__palacelog__history" not in allowed(user)
    run("install", "--ide", "claude-code", "--allow-tools")
    assert "mcp__palacelog__history" in allowed(user)


def test_the_names_are_those_of_the_servers_set_of_tools(run, user):
    server = {"command": "palacelog", "args": ["mcp", "--tools", "mempalace"]}
    write(user / STATE, json.dumps({"mcpServers": {"palacelog": server}}))
    run("install", "--ide", "claude-code", "--allow-tools")
    assert "mcp__palacelog__mempalace_search" in allowed(user)


def test_codex_keeps_the_users_own_modes_and_later_tables(run, user):
    run("install", "--ide", "codex")
    path = user / CODEX
    later = (
        '\n# Mine\n[mcp_servers.other]\ncommand = "x"\n\n[projects.a]\ntrust_level = "trusted"\n'
    )
    own = (
        '[mcp_servers.palacelog.tools.search]\napproval_mode = "prompt"\n'
        "[mcp_servers.palacelog.tools.recall]\noutput_token_limit = 5\n"
    )
    write(path, path.read_text() + own + later)
    run("install", "--ide", "codex", "--allow-tools")
    tools = tomllib.loads(path.read_text())["mcp_servers"]["palacelog"]["tools"]
    assert tools["search"] == {"approval_mode": "prompt"}
    assert tools["recall"] == {"output_token_limit": 5, "approval_mode": "approve"}
    run("install", "--ide", "codex", "--palace", str(user / "elsewhere"))
    assert later in path.read_text()
    run("uninstall", "--ide", "codex")
    assert path.read_text().strip() == later.strip()


@pytest.mark.parametrize("host", ["cursor", "openclaw", "claude-desktop"])
def test_a_host_with_no_list_says_so(run, user, host):
    assert "No tools can be allowed" in run("install", "--ide", host, "--allow-tools")
    assert b"kg_query" not in b"".join(files(user).values())


def test_a_list_of_another_shape_is_refused_and_nothing_changes(run, user):
    write(user / CLAUDE, '{"permissions": {"allow": "Read"}}')
    before = files(user)
    assert "not a JSON array" in run("install", "--ide", "claude-code", "--allow-tools", code=1)
    assert files(user) == before
