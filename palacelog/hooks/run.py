"""One hook call, from its input to its output. Whatever fails is recorded for `doctor`."""

import json
import os
import sys
from contextlib import suppress
from typing import NoReturn, cast

from palacelog.capture_log import record_failure
from palacelog.errors import PalaceError, SettingsError, UsageError
from palacelog.hooks.capture import Capture
from palacelog.hooks.deadline import DEADLINE_SECONDS, Deadline
from palacelog.hooks.hosts import module_of
from palacelog.hooks.signal import Adapter, Json, take_option, text_at
from palacelog.layout import Layout
from palacelog.settings import Settings, load_settings, palace_folder

_READ_BYTES = 2**16


def run_in_time(arguments: list[str]) -> NoReturn:
    """Read stdin, handle the call, print its output and end the process, all within a deadline."""
    deadline = Deadline()
    folder, name, event = _apply_options(arguments)
    overrun = UsageError("stdin stayed open, and gave no whole JSON object")
    deadline.set(
        DEADLINE_SECONDS["input"], "{}", lambda: _report_failure(folder, name, event, overrun)
    )
    deadline.start()
    deadline.finish(run(arguments, _read_stdin(), deadline))


def run(arguments: list[str], stdin: bytes, deadline: Deadline | None = None) -> str:
    folder, name, event = _apply_options(arguments)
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
        capture = Capture(Layout(palace_folder(settings, folder)), settings, name, signals)
        if deadline:
            seconds = max(DEADLINE_SECONDS[signal.kind] for signal in signals)
            overrun = PalaceError(f"the hook was cut short at its deadline of {seconds:g} s")

            def rescue() -> None:
                _report_failure(folder, name, event, overrun)
                try:
                    capture.spool_rest()
                except Exception as error:  # noqa: BLE001 - it is recorded.
                    _report_failure(folder, name, event, error)

            warning = f"palacelog: {overrun}. Run `palacelog doctor`." if is_start else ""
            deadline.set(seconds, json.dumps(host.answer(event, "", warning)), rescue)
        with capture:
            return json.dumps(host.answer(event, *capture.run()))
    except Exception as error:  # noqa: BLE001 - it is recorded.
        cause = _report_failure(folder, name, event, error)
        warning = f"palacelog is not working: {cause}. Run `palacelog doctor`." if is_start else ""
        return json.dumps(host.answer(event, "", warning) if host else {})


def _apply_options(arguments: list[str]) -> tuple[str | None, str, str]:
    """Returns the palace's folder, the host and the event."""
    folder, arguments = take_option("--palace", arguments)
    home, arguments = take_option("--home", arguments)
    if home:  # As a variable it also reaches the worker that this hook may start.
        os.environ["PALACELOG_HOME"] = home
    name, event, *_ = (*arguments, "", "")
    return folder, name, event


def _read_stdin() -> bytes:
    """Read until the end, or until a JSON object is whole, since stdin may never be closed."""
    chunks = []
    while not sys.stdin.isatty() and (chunk := os.read(sys.stdin.fileno(), _READ_BYTES)):
        chunks.append(chunk)
        if chunk.rstrip(b" \t\r\n\0").endswith(b"}"):  # UTF-16 pads with zero bytes.
            with suppress(UsageError):
                _parsed(b"".join(chunks))
                break
    return b"".join(chunks)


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


def _report_failure(folder: str | None, host: str, event: str, error: Exception) -> str:
    try:
        settings = load_settings()
    except SettingsError:
        settings = Settings()
    try:
        cause = record_failure(Layout(palace_folder(settings, folder)), host, event, error)
    except (OSError, SettingsError) as second:
        said = error if isinstance(error, PalaceError | OSError) else type(error).__name__
        cause = f"{said}, which could not be recorded ({second})"
    print(f"palacelog-hook: {cause}", file=sys.stderr)
    return cause
