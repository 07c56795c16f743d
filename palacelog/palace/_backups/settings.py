"""The settings folder's files, into a backup without their secrets and out of it again."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from palacelog._errors import PalaceError, SettingsError
from palacelog._layout import write_atomically
from palacelog._settings import Settings, convert, home, read_json
from palacelog.ledger._backups.archive import (
    MOST_SETTINGS_BYTES,
    MOST_SETTINGS_FILES,
    is_settings_name,
)
from palacelog.models._choice import choose_model
from palacelog.models._description import Endpoint

_CONFIG = "config.json"
_SECRET_NAME = re.compile(
    r"key(?!word)|token|passw|passphrase|secret|credential|webhook|allowlist", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s]*:[^/\s]*@|[?&\s](?:password|token|key)=")


def settings_files(notify: Callable[[str], None]) -> Iterator[tuple[str, bytes]]:
    """Each file's path in the settings folder, and its content."""
    agents = sorted(f"agents/{path.name}" for path in (home() / "agents").glob("[!.]*"))
    names = [_CONFIG, "wing_config.json", *(one for one in agents if one.lower().endswith(".json"))]
    for position, name in enumerate(names):
        path = home() / name
        if not path.is_file():
            continue
        try:
            if position >= MOST_SETTINGS_FILES or path.stat().st_size > MOST_SETTINGS_BYTES:
                raise SettingsError("the settings are too large")
            if not is_settings_name(name):
                raise SettingsError("not every system can have a file of that name")
            is_config = name == _CONFIG
            data = _encoded(_without_secrets(read_json(path))) if is_config else path.read_bytes()
        except (SettingsError, OSError) as error:  # The ledger is worth a backup without it.
            notify(f"{path} is left out of the backup: {error}")
        else:
            yield name, data


def restore_settings(
    folder: Path, names: Iterable[str], *, dry_run: bool
) -> tuple[list[str], dict[str, str]]:
    """Write the files that the settings folder lacks. Returns them, and why others were not."""
    written, skipped = [], {}
    for name in names:
        if os.path.lexists(home() / name):
            skipped[name] = "the present one is kept"
            continue
        try:
            values = read_json(folder / name)
            data = _usable_config(values) if name == _CONFIG else (folder / name).read_bytes()
            if not dry_run:
                write_atomically(home() / name, data)
        except (PalaceError, OSError) as error:
            skipped[name] = str(error).replace(str(folder / name), name)
        else:
            written.append(name)
    return written, skipped


def _usable_config(values: dict[str, Any]) -> bytes:
    values = _without_secrets(values)
    values.pop("palace_path", None)  # It would lead away from the palace that is being restored.
    settings = convert(values, Settings, _CONFIG)
    if settings.summary_model or settings.feeds or settings.chroma_url:
        where = settings.summary_model or settings.chroma_url or "a feed"
        raise PalaceError(f"it would send memories to {where}; set that yourself if you want it")
    model = settings.embedding_model
    if isinstance(choose_model(model, home()).source, Endpoint):
        raise PalaceError(f"it would send memories to {model}; set that yourself if you want it")
    return _encoded(values)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_secrets(one) for one in value if not _is_secret("", one)]
    if isinstance(value, dict):
        return {
            name: _without_secrets(one) for name, one in value.items() if not _is_secret(name, one)
        }
    return value


def _is_secret(name: str, value: object) -> bool:
    if name.endswith("_tokens") and str(value).isdecimal():  # A budget.
        return False
    is_url = isinstance(value, str) and _PASSWORD_IN_URL.search(value)
    return bool(is_url or _SECRET_NAME.search(name))


def _encoded(values: dict[str, Any]) -> bytes:
    text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")
