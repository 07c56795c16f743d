"""Where the hosts that get only the server have it written, and in what shape."""

import json
import sys

import pytest

from palacelog.hooks.install.installer import host_named, hosts_present
from palacelog.hooks.install.plan import Launch
from tests.hooks.install_support import files, read
from tests.support import write

CLINE = "settings/cline_mcp_settings.json"
EXTENSION = "User/globalStorage/saoudrizwan.claude-dev"


@pytest.mark.parametrize(
    ("system", "apps"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_each_edition_is_found_on_each_system(user, monkeypatch, system, apps):
    launch = Launch(("hook",), ("cli",), windows=system == "win32")
    present = [f"{apps}/Code - Insiders/User", f"{apps}/Cursor/{EXTENSION}"]
    for folder in (*present, ".vscode-server/data/User", ".copilot", ".codeium/windsurf"):
        (user / folder).mkdir(parents=True)
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", system)
        hosts = {name: host_named(name, launch) for name in ("copilot", "cline")}

    def paths(host):
        return [edit.path.relative_to(user).as_posix() for edit in host.edits]

    assert paths(hosts["copilot"]) == [
        f"{present[0]}/mcp.json",
        ".vscode-server/data/User/mcp.json",
    ]
    assert paths(hosts["cline"]) == [f".cline/data/{CLINE}", f"{present[1]}/{CLINE}"]
    assert {"copilot", "copilot-cli", "windsurf"} <= set(hosts_present(launch))


def test_each_host_gets_its_own_shape(cli, user):
    assert (
        cli("install", "--ide=copilot", "--ide=copilot-cli", "--ide=windsurf", "--ide=cline").code
        == 0
    )
    command, *arguments = Launch.current().cli
    plain = {"command": command, "args": [*arguments, "mcp"]}
    written = {name.rpartition("/")[2]: json.loads(data) for name, data in files(user).items()}
    assert written == {
        "mcp.json": {"servers": {"palacelog": plain | {"type": "stdio"}}},
        "mcp-config.json": {"mcpServers": {"palacelog": plain | {"type": "local", "tools": ["*"]}}},
        "mcp_config.json": {"mcpServers": {"palacelog": plain}},
        "cline_mcp_settings.json": {"mcpServers": {"palacelog": plain}},
    }


@pytest.mark.parametrize(
    ("host", "variable", "inside"),
    [
        ("copilot-cli", "COPILOT_HOME", "mcp-config.json"),
        ("cline", "CLINE_DIR", f"data/{CLINE}"),
        ("cline", "CLINE_DATA_DIR", CLINE),
        ("cline", "CLINE_MCP_SETTINGS_PATH", ""),
    ],
)
def test_moved_settings_are_honoured(cli, user, monkeypatch, tmp_path, host, variable, inside):
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    cli("install", "--ide", host)
    assert "palacelog" in read(tmp_path / "moved" / inside)["mcpServers"]
    assert files(user) == {}


def test_the_tools_that_a_user_chose_in_copilot_stay(cli, user):
    entry = {"command": "/old/palacelog", "args": ["mcp"], "tools": ["search"]}
    path = user / ".copilot/mcp-config.json"
    write(path.parent, {path.name: json.dumps({"mcpServers": {"palacelog": entry}})})
    cli("install")
    assert read(path)["mcpServers"]["palacelog"]["tools"] == ["search"]


def test_an_entry_that_cline_has_nested_is_updated_and_removed(cli, user):
    nested = {"transport": {"type": "stdio", "command": "/old/palacelog", "args": ["mcp"]}}
    path = user / ".cline/data" / CLINE
    write(
        path.parent, {path.name: json.dumps({"mcpServers": {"palacelog": nested | {"timeout": 9}}})}
    )
    assert cli("install").code == 0
    entry = read(path)["mcpServers"]["palacelog"]
    assert set(entry) == {"transport", "timeout"}
    assert entry["transport"]["command"] == Launch.current().cli[0]
    cli("uninstall")
    assert "palacelog" not in path.read_text()


def test_doctor_names_a_workspaces_entry_for_another_palace(cli, tmp_path):
    cli("install", "--ide", "copilot")
    entry = {
        "command": Launch.current().cli[0],
        "args": ["mcp", "--palace", str(tmp_path / "other")],
    }
    write(tmp_path, {".vscode/mcp.json": json.dumps({"servers": {"palacelog": entry}})})
    findings = cli("doctor", "--json").json["findings"]
    assert any("overrides the global one" in one["message"] for one in findings)
