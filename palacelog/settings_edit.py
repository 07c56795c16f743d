"""Reading, changing and checking settings. No Palace is opened: it refuses wrong settings."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import msgspec

from palacelog.agent_files import load_agents
from palacelog.errors import SettingsError, UsageError, suggestion
from palacelog.models.choice import choose_model
from palacelog.settings import (
    Settings,
    config_path,
    convert,
    home,
    load_settings,
    palace_folder,
    read_json,
    stated_palace_folder,
    write_json,
)
from palacelog.wing_config import load_wing_config


def current_settings() -> dict[str, Any]:
    return dict(msgspec.to_builtins(load_settings()))


def current_setting(key: str) -> Any:
    _require_known(key)
    return current_settings()[key]


def checked_setting(key: str, text: str) -> Any:
    """The value for a text that was typed on a command line."""
    _require_known(key)
    try:
        return _checked(key, _parsed(key, text), "not set")
    except SettingsError as error:
        raise UsageError(str(error)) from None


def set_setting(key: str, text: str) -> Any:
    """Store a value, whatever the file's other values are."""
    value = checked_setting(key, text)
    write_json(config_path(), {**read_json(config_path()), key: value})
    return value


def unset_setting(key: str) -> bool:
    """Remove a key, even an unknown one. Return whether the file had it."""
    values = read_json(config_path())
    if key not in values:
        _require_known(key)
        return False
    del values[key]
    write_json(config_path(), values)
    return True


def config_problems() -> list[str]:
    """A line for each wrong value in config.json."""
    path = config_path()
    try:
        values = read_json(path)
    except SettingsError as error:
        return [str(error)]
    checks = (partial(_checked, key, value, str(path)) for key, value in values.items())
    return [problem for check in checks for problem in _failure(check)]


def all_problems() -> list[str]:
    settings = config_problems() or _failure(lambda: palace_folder(load_settings()))
    return [*settings, *_failure(load_wing_config), *load_agents()[1]]


def _failure(check: Callable[[], object]) -> Iterator[str]:
    try:
        check()
    except SettingsError as error:
        yield str(error)


def _require_known(key: str) -> None:
    if key not in Settings.__struct_fields__:
        raise UsageError(f"unknown setting {key!r}.{suggestion(key, Settings.__struct_fields__)}")


def _parsed(key: str, text: str) -> Any:
    if not isinstance(getattr(Settings(), key), tuple):
        return text
    if key == "feeds" and text.lstrip().startswith("{"):
        text = f"[{text}]"
    if not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",") if item.strip()]
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise UsageError(f'not set: {key} takes one,two or a JSON list, as in ["one"]') from None


def _checked(key: str, value: Any, where: str) -> Any:
    settings = convert({key: value}, Settings, where)
    try:
        choose_model(settings.embedding_model, home())
        if key == "palace_path" and (folder := stated_palace_folder(settings)).is_file():
            raise SettingsError(f"palace_path is a file, not a folder: {folder}")
    except SettingsError as error:
        raise SettingsError(f"{where}: {error}") from None
    value = msgspec.to_builtins(getattr(settings, key))
    if value == float("inf"):
        raise SettingsError(f"{where}: {key} must be a finite number")
    return int(value) if isinstance(value, float) and value.is_integer() else value
