"""One hook call, from its input to its output. Whatever fails is recorded for `doctor`."""

import json
import sys
from importlib import import_module
from typing import cast

from palacelog._capture_log import record_failure
from palacelog._errors import SettingsError, UsageError, suggestion
from palacelog._layout import Layout
from palacelog._settings import Settings, load_settings, palace_folder
from palacelog.hooks._capturing import Capture
from palacelog.hooks._signal import Host, Json, text_at

HOSTS = {"claude-code": "_claude_code", "gemini-cli": "_gemini_cli"}
"""Each host's module, which has the functions of `Host`."""


def run(arguments: list[str], stdin: bytes) -> str:
    folder = None
    if "--palace" in arguments[:-1]:
        at = arguments.index("--palace")
        folder, arguments = arguments[at + 1], arguments[:at] + arguments[at + 2 :]
    name, event, *_ = (*arguments, "", "")
    if name in ("-h", "--help"):
        return f"Usage: palacelog-hook {'|'.join(HOSTS)} [EVENT] [--palace DIR] < event.json"
    settings, host, is_start = Settings(), None, False
    try:
        host = _host(name)
        data = _parsed(stdin)
        event = event or text_at(data, "hook_event_name")
        signal = host.signal(event, data)
        is_start = bool(signal and signal.kind == "start")
        settings = load_settings()
        if signal is None:
            return json.dumps(host.answer(event, "", ""))
        with Capture(Layout(palace_folder(settings, folder)), settings, name, signal) as capture:
            return json.dumps(host.answer(event, *capture.run()))
    except Exception as error:  # noqa: BLE001 - it is recorded.
        cause = _record(folder, name, event, error)
        print(f"palacelog-hook: {cause}", file=sys.stderr)
        warning = f"palacelog is not working: {cause}. Run `palacelog doctor`." if is_start else ""
        return json.dumps(host.answer(event, "", warning) if host else {})


def _host(name: str) -> Host:
    if name not in HOSTS:
        raise UsageError(f"{name!r} is not one of {', '.join(HOSTS)}.{suggestion(name, HOSTS)}")
    return cast(Host, import_module(f"palacelog.hooks.{HOSTS[name]}"))


def _parsed(stdin: bytes) -> Json:
    try:
        data = json.loads(stdin.decode(json.detect_encoding(stdin), "replace"), strict=False)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise UsageError(f"stdin is not a JSON object ({len(stdin):,} bytes)")
    return data


def _record(folder: str | None, host: str, event: str, error: Exception) -> str:
    try:
        settings = load_settings()
    except SettingsError:
        settings = Settings()
    try:
        return record_failure(Layout(palace_folder(settings, folder)), host, event, error)
    except (OSError, SettingsError) as second:
        return f"{type(error).__name__}, which could not be recorded ({second})"
