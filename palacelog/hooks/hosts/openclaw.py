"""OpenClaw: a JavaScript plugin in place of hooks, and its switch and the server in JSON5."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks.hosts import Host, folder_from
from palacelog.hooks.signal import Json, Signal, plugin_answer, plugin_signals

if TYPE_CHECKING:
    from palacelog.hooks.install.installer import Planner

# What the gateway puts before a person's words: who sent them where, and a time stamp.
_ENVELOPE = (
    r"\A(?:\s*[^\n]*\(untrusted[^\n]*\):\n```json\n(?s:.*?)\n```)*\s*"
    r"(?:\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] )?"
)
_DIRECTIVES = r"\A\s*\[\[\s*reply_to[^\]\n]*\]\]\s*|\A\s*(?:NO_REPLY|HEARTBEAT_OK)\s*\Z"

answer = plugin_answer


def signals(event: str, data: Json) -> Iterator[Signal]:
    for signal in plugin_signals(event, data):
        wrapping = _ENVELOPE if signal.kind == "prompt" else _DIRECTIVES
        yield signal._replace(text=re.sub(wrapping, "", signal.text)) if signal.text else signal


def plan(planner: "Planner") -> Host:
    home = folder_from("OPENCLAW_HOME") or Path.home()
    folder = folder_from("OPENCLAW_STATE_DIR") or home / ".openclaw"
    config = folder_from("OPENCLAW_CONFIG_PATH") or folder / "openclaw.json"
    plugin = folder / "extensions" / "palacelog"
    package = {"name": "palacelog", "type": "module", "openclaw": {"extensions": ["./index.js"]}}
    described = {
        "id": "palacelog",
        "activation": {"onStartup": True},
        "configSchema": {"type": "object", "additionalProperties": False, "properties": {}},
    }
    switches = (("enabled",), ("hooks", "allowConversationAccess"))

    def hooks_switch() -> str | None:
        for keys in (("enabled",), *(("entries", "palacelog", *switch) for switch in switches)):
            if planner.json_value(config, "plugins", *keys, dialect="json5") is False:
                return f"plugins.{'.'.join(keys)} in {config}"
        denied = planner.json_value(config, "plugins", "deny", dialect="json5")
        is_denied = isinstance(denied, list) and "palacelog" in denied
        return f"plugins.deny in {config}" if is_denied else None

    return Host(
        title="OpenClaw",
        folder=folder,
        edits=[
            planner.plugin_script(plugin / "index.js", "openclaw"),
            planner.plugin_manifest(plugin / "package.json", package),
            planner.plugin_manifest(plugin / "openclaw.plugin.json", described),
            planner.plugin_entry(config, switches),
            planner.server(config, "json5", ("mcp", "servers")),
        ],
        afterwards="Restart the gateway. Whoever can talk to its agents can now be told memories.",
        hooks_switch=hooks_switch,
        permission_note="its tool policy decides what agents may call",
    )
