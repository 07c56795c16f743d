"""OpenClaw: a JavaScript plugin in place of hooks, and its switch and the server in JSON5."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from palacelog.hooks import signal as _bridged
from palacelog.hooks.signal import Json, Signal
from palacelog.hooks.signal import answer as answer

if TYPE_CHECKING:
    from palacelog.hooks.install.plan import Host, Launch

# What the gateway puts before a person's words: who sent them where, and a time stamp.
_ENVELOPE = (
    r"\A(?:\s*[^\n]*\(untrusted[^\n]*\):\n```json\n(?s:.*?)\n```)*\s*"
    r"(?:\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] )?"
)
_DIRECTIVES = r"\A\s*\[\[\s*reply_to[^\]\n]*\]\]\s*|\A\s*(?:NO_REPLY|HEARTBEAT_OK)\s*\Z"


def signals(event: str, data: Json) -> Iterator[Signal]:
    for signal in _bridged.signals(event, data):
        added = _ENVELOPE if signal.kind == "prompt" else _DIRECTIVES
        yield signal._replace(text=re.sub(added, "", signal.text)) if signal.text else signal


def plan(launch: "Launch") -> "Host":
    from palacelog.hooks.install.files import manifest, script
    from palacelog.hooks.install.json_entries import PluginEntry, Server, setting
    from palacelog.hooks.install.plan import Host, folder_from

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
        for keys in (("enabled",), *(("entries", "palacelog", *one) for one in switches)):
            if setting(config, "plugins", *keys, dialect="json5") is False:
                return f"plugins.{'.'.join(keys)} in {config}"
        denied = setting(config, "plugins", "deny", dialect="json5")
        is_denied = isinstance(denied, list) and "palacelog" in denied
        return f"plugins.deny in {config}" if is_denied else None

    return Host(
        title="OpenClaw",
        folder=folder,
        edits=[
            script(plugin / "index.js", "openclaw", launch),
            manifest(plugin / "package.json", package),
            manifest(plugin / "openclaw.plugin.json", described),
            PluginEntry(config, switches),
            Server(config, launch, "json5", ("mcp", "servers")),
        ],
        afterwards="Restart the gateway. Whoever can talk to its agents can now be told memories.",
        hooks_switch=hooks_switch,
    )
