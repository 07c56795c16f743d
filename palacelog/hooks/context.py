"""What a hook tells the assistant: the briefing, a warning, and a prompt's strong matches."""

import json
import time
from pathlib import Path

from palacelog.briefing_cache import StartUpCache
from palacelog.capture_log import failures, last_captures
from palacelog.hooks.capture import Capture
from palacelog.hooks.install.plan import STANDARD
from palacelog.ledger.spool import checkpoints_asked_for, spooled
from palacelog.settings import Settings, palace_folder
from palacelog.text.labels import clipped, framed, without_framed
from palacelog.text.names import name_key

# The start of a session: its context, and a warning when memory is not working.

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


# The few strong matches that a prompt may be given, when `prompt_matches` is set.

_STRONG = 0.45
_FEWEST_WORDS = 3
_LONGEST_QUERY = 1000
_LONGEST_MATCH = 400


def matches(capture: Capture) -> str:
    prompt, most = (
        without_framed(capture.signal.text)[:_LONGEST_QUERY],
        capture.settings.prompt_matches,
    )
    if len(prompt.split()) < _FEWEST_WORDS:
        return ""
    with capture.palace() as palace:
        hits = palace.search(prompt, limit=most + 10)
    lines = [
        f"- {hit.time[:10]} {hit.wing}: {clipped(hit.text, _LONGEST_MATCH)} [{hit.short_id}]"
        for hit in hits
        if hit.session != capture.signal.session and (hit.similarity or 0) >= _STRONG
    ]
    return framed("\n".join(lines[:most])) if lines else ""
