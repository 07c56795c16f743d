"""The start of a session: its context, and a warning when memory is not working."""

import json
import time
from pathlib import Path

from palacelog._capture_log import failures, last_captures
from palacelog._settings import Settings, palace_folder
from palacelog._start_up_cache import StartUpCache
from palacelog._text.names import name_key
from palacelog.hooks._capturing import Capture
from palacelog.hooks._install.server_entry import STANDARD
from palacelog.ledger._spool import checkpoints_asked_for, spooled

_PROJECT_CONFIGS = (
    ".mcp.json",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".agents/mcp_config.json",
)
_RECENT_SECONDS = 7 * 86_400


def start(capture: Capture) -> tuple[str, str]:
    warning = _failing(capture) or _other_palace(capture)
    if capture.is_paused():
        warning = "palacelog is paused, and records nothing until `palacelog resume`."
    if not (capture.layout.has_ledger() or spooled(capture.layout)):
        return "", warning
    wing, _ = capture.workplace()
    text = None if capture.signal.continues else _prepared(capture, wing)
    if text is None:
        session = capture.signal.session if capture.signal.continues else None
        with capture.palace() as palace:
            if capture.settings.worker == "off":
                palace.process_queue()
            text = palace.start_up(wing, session=session).text
    capture.wake_worker()
    return text, warning


def _prepared(capture: Capture, wing: str) -> str | None:
    layout, ledger = capture.layout, capture.ledger
    is_owed = capture.settings.worker == "off" and checkpoints_asked_for(layout)
    if ledger is None or spooled(layout) or (is_owed and not capture.is_paused()):
        return None
    cache = StartUpCache.read(layout, capture.settings)
    is_current = cache.hash == ledger.hash_at(ledger.head())
    return cache.text(name_key(wing), time.time()) if is_current else None


def _failing(capture: Capture) -> str:
    since = max(last_captures(capture.layout).get(capture.host, 0), time.time() - _RECENT_SECONDS)
    recent = [
        one for one in failures(capture.layout) if one.time > since and one.host == capture.host
    ]
    if not recent:
        return ""
    return f"palacelog's capture has been failing ({recent[-1].cause}). Run `palacelog doctor`."


def _other_palace(capture: Capture) -> str:
    cwd = capture.signal.cwd
    for name in _PROJECT_CONFIGS if cwd else ():
        try:
            servers = json.loads(Path(cwd or "", name).read_bytes())["mcpServers"].values()
            named = [_palace_of(one, Path(cwd or "")) for one in servers if isinstance(one, dict)]
        except (OSError, ValueError, LookupError, AttributeError, TypeError):
            continue  # It is the host's file, and the host says what is wrong with it.
        for other in filter(None, named):
            if other != capture.layout.root:
                return (
                    f"{name} points palacelog at {other}, but hooks write to {capture.layout.root}."
                )
    return ""


def _palace_of(server: dict[str, object], project: Path) -> Path | None:
    for one in STANDARD.registered(server):
        named = one.palace or (one.home and f"{one.home}/palace")
        if named and "$" not in named:
            return palace_folder(Settings(), project / Path(named).expanduser())
    return None
