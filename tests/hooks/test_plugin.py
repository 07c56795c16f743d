import json
import os
import sysconfig
from pathlib import Path

import pytest
import yaml

from palacelog.hooks.hosts import TIMEOUT_SECONDS
from palacelog.hooks.hosts.claude_code import EVENTS
from palacelog.hooks.install.plan import SERVER_NAME
from palacelog.version import VERSION
from tests.hooks.install_support import call, handlers, needs_sh, read, user  # noqa: F401
from tests.support import texts

ROOT = Path(__file__).parents[2]
PLUGIN = ROOT / "plugin"
HOOKS = handlers(PLUGIN / "hooks/hooks.json")


def test_the_marketplace_leads_to_a_plugin_of_this_version():
    (listed,) = read(ROOT / ".claude-plugin/marketplace.json")["plugins"]
    manifest = read(ROOT / listed["source"] / ".claude-plugin/plugin.json")
    assert (manifest["name"], manifest["version"]) == (listed["name"], VERSION)


def test_it_registers_what_install_does():
    timeouts = {event: handler["timeout"] for event, (handler,) in HOOKS.items()}
    assert timeouts == {event: TIMEOUT_SECONDS[kind] for event, kind in EVENTS.items()}
    assert all(f"claude-code {event};" in one["command"] for event, (one,) in HOOKS.items())
    servers = read(PLUGIN / ".mcp.json")["mcpServers"]
    assert servers == {SERVER_NAME: {"command": "palacelog", "args": ["mcp"]}}


@needs_sh
@pytest.mark.parametrize("event", EVENTS)
def test_a_hook_without_palacelog_blocks_nothing(event, tmp_path):
    done = call(HOOKS[event][0]["command"], {"PATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (0, b"")
    assert list(json.loads(done.stdout)) == ["systemMessage"] * (event == "SessionStart")


@needs_sh
def test_a_hook_with_palacelog_captures(palace):
    environment = {**os.environ, "PATH": sysconfig.get_path("scripts")}
    done = call(HOOKS["UserPromptSubmit"][0]["command"], environment, prompt="Prune the orchard")
    assert (done.returncode, json.loads(done.stdout)) == (0, {})
    assert "Prune the orchard" in texts(palace.drawers())[0]


def test_the_skill_teaches_the_three_steps():
    _, front, body = (PLUGIN / "skills/mem-search/SKILL.md").read_text("utf-8").split("---\n", 2)
    assert yaml.safe_load(front)["name"] == "mem-search"
    assert body.index("search(") < body.index("timeline(") < body.index("get_observations(")
