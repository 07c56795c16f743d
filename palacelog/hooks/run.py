"""One hook call, from its input to its output. Whatever fails is recorded for `doctor`."""

import json
import os
import sys
from typing import cast

from palacelog.capture_log import record_failure
from palacelog.errors import SettingsError, UsageError
from palacelog.hooks.capture import Capture
from palacelog.hooks.hosts import module_of
from palacelog.hooks.signal import Adapter, Json, take_option, text_at
from palacelog.layout import Layout
from palacelog.settings import Settings, load_settings, palace_folder


def run(arguments: list[str], stdin: bytes) -> str:
    folder, arguments = take_option("--palace", arguments)
    home, arguments = take_option("--home", arguments)
    if home:  # As a variable it also reaches the worker that this hook may start.
        os.environ["PALACELOG_HOME"] = home
    name, event, *_ = (*arguments, "", "")
    if name in ("-h", "--help"):
        return "Usage: palacelog-hook HOST [EVENT] [--palace DIR] [--home DIR] < event.json"
    host, is_start = None, False
    try:
        host = _adapter(name)
        data = _parsed(stdin)
        event = event or text_at(data, "hook_event_name")
        if name == "claude-code" and "cursor_version" in data:
            name, host = "cursor", _adapter("cursor")
            event = module_of(name).event_for(event, data)
        signals = list(host.signals(event, data))
        is_start = any(signal.kind == "start" for signal in signals)
        settings = load_settings()
        if not signals:
            return json.dumps(host.answer(event, "", ""))
        with Capture(Layout(palace_folder(settings, folder)), settings, name, signals) as capture:
            return json.dumps(host.answer(event, *capture.run()))
    except Exception as error:  # noqa: BLE001 - it is recorded.
        cause = _record_failure(folder, name, event, error)
        print(f"palacelog-hook: {cause}", file=sys.stderr)
        warning = f"palacelog is not working: {cause}. Run `palacelog doctor`." if is_start else ""
        return json.dumps(host.answer(event, "", warning) if host else {})


def _adapter(name: str) -> Adapter:
    module = module_of(name)
    if not hasattr(module, "signals"):
        raise UsageError(f"{name} has no hooks")
    return cast(Adapter, module)


def _parsed(stdin: bytes) -> Json:
    try:
        data = json.loads(stdin.decode(json.detect_encoding(stdin), "replace"), strict=False)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise UsageError(f"stdin is not a JSON object ({len(stdin):,} bytes)")
    return data


def _record_failure(folder: str | None, host: str, event: str, error: Exception) -> str:
    try:
        settings = load_settings()
    except SettingsError:
        settings = Settings()
    try:
        return record_failure(Layout(palace_folder(settings, folder)), host, event, error)
    except (OSError, SettingsError) as second:
        return f"{type(error).__name__}, which could not be recorded ({second})"
