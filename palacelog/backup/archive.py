"""The backup file: a ZIP archive of the ledger and of the settings without their secrets.

Nothing that is read from one is trusted before it has been checked against the manifest.
"""

import errno
import hashlib
import json
import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from palacelog.errors import PalaceError, SettingsError, SourceError
from palacelog.layout import private_file, write_atomically
from palacelog.models.catalog import Endpoint
from palacelog.models.choice import choose_model
from palacelog.settings import Settings, convert, home, read_json
from palacelog.version import VERSION

LEDGER = "ledger.db"
VECTORS = "vectors.db"
SETTINGS = "settings/"
# Limits on what a crafted backup can write. Judgements, far above any real settings.
MAX_SETTINGS_BYTES = 2**20
MAX_SETTINGS_FILES = 1000

_MANIFEST = "manifest.json"
_FORMAT = "palacelog-backup"
_FORMAT_VERSION = 1
_SETTINGS_FILE = re.compile(
    r"config\.json|wing_config\.json|agents/(?!(?i:con|prn|aux|nul|com\d|lpt\d)\.)"
    r'[^./\\:*?"<>|\x00-\x1f\ud800-\udfff][^/\\:*?"<>|\x00-\x1f\ud800-\udfff]{0,200}\.(?i:json)'
)
# Hashes and salts do not compress, so a real ledger shrinks about threefold. Anything
# far beyond that is a ZIP bomb, unless it is so small that it can do no harm.
_MAX_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 2**26
_BROKEN_ZIP = (
    *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
    *(EOFError, KeyError, ValueError, RuntimeError, OverflowError),
)

_CONFIG = "config.json"
_SECRET_NAME = re.compile(
    r"key(?!word)|token|passw|passphrase|secret|credential|webhook|allowlist", re.IGNORECASE
)
_PASSWORD_IN_URL = re.compile(r"://[^/\s]*:[^/\s]*@|[?&\s](?:password|token|key)=")


class _Kind(Struct, frozen=True, kw_only=True):
    format: str
    version: int


class Member(Struct, frozen=True):
    size: int
    sha256: str


class Manifest(_Kind, frozen=True, kw_only=True):
    palacelog: str
    created: Annotated[datetime, Meta(tz=True)]
    events: int
    last_hash: str
    members: dict[str, Member]

    @property
    def settings(self) -> list[str]:
        return [name.removeprefix(SETTINGS) for name in self.members if name.startswith(SETTINGS)]


def is_settings_name(name: str) -> bool:
    """Whether a backup can hold this path of the settings folder, on every system."""
    return _SETTINGS_FILE.fullmatch(name) is not None


def pack(path: Path, members: Mapping[str, Path], last_event: tuple[int, str]) -> None:
    manifest = Manifest(
        format=_FORMAT,
        version=_FORMAT_VERSION,
        palacelog=VERSION,
        created=datetime.now(UTC),
        events=last_event[0],
        last_hash=last_event[1],
        members={name: _member_for(file) for name, file in members.items()},
    )
    with zipfile.ZipFile(
        path, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
    ) as archive:
        archive.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
        for name, file in members.items():
            archive.write(file, name)


def manifest_of(path: Path) -> Manifest:
    with _opened(path) as archive:
        return _manifest(archive)


def unpack(path: Path, folder: Path) -> Manifest:
    """Write the members under `folder`, and check each against the manifest."""
    with _opened(path) as archive:
        manifest = _manifest(archive)
        size = sum(member.size for member in manifest.members.values())
        if size > max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * path.stat().st_size):
            raise SourceError(f"it would expand to {size:,} bytes, which no backup its size does")
        if size > shutil.disk_usage(folder).free:
            raise PalaceError(f"{folder.parent} has no room for the {size:,} bytes of {path}")
        for name, member in manifest.members.items():
            # ZipFile stops at the size in the archive's directory, which matches the manifest.
            with archive.open(name) as source, private_file(folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)
            if _member_for(folder / name) != member:
                raise SourceError(f"its {name} does not match its manifest")
    return manifest


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise SourceError("it is not a file")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except _BROKEN_ZIP as error:
        raise SourceError(f"it is damaged or is not a palacelog backup ({error})") from None
    except OSError as error:
        if error.errno != errno.EINVAL:  # A damaged offset leads before the start of the file.
            raise
        raise SourceError("it is damaged or is not a palacelog backup") from None


def _manifest(archive: zipfile.ZipFile) -> Manifest:
    entries = archive.infolist()
    # The other methods expand without a bound on memory.
    if any(
        entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
    ):
        raise SourceError("it is damaged, or compressed in a way that palacelog does not use")
    with archive.open(_MANIFEST) as file:
        data = file.read(MAX_SETTINGS_BYTES)
    kind = msgspec.json.decode(data, type=_Kind)
    if kind.format != _FORMAT:
        raise SourceError("it is not a palacelog backup")
    if kind.version > _FORMAT_VERSION:
        raise SourceError("it was written by a newer palacelog; upgrade palacelog to read it")
    manifest = msgspec.json.decode(data, type=Manifest)
    listed = [(name, member.size) for name, member in manifest.members.items()]
    held = [(entry.filename, entry.file_size) for entry in entries if entry.filename != _MANIFEST]
    if sorted(listed) != sorted(held) or LEDGER not in manifest.members:
        raise SourceError("its members are not those of its manifest")
    if len(manifest.settings) > MAX_SETTINGS_FILES:
        raise SourceError("it holds too many settings files")
    for name, size in listed:
        if name in (LEDGER, VECTORS):
            continue
        if not name.startswith(SETTINGS) or not is_settings_name(name.removeprefix(SETTINGS)):
            raise SourceError(f"it holds {name[:80]!r}, which has no place in a backup")
        if size > MAX_SETTINGS_BYTES:
            raise SourceError(f"its {name} is too large for a settings file")
    return manifest


def _member_for(path: Path) -> Member:
    with path.open("rb") as file:
        return Member(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


def settings_files(notify: Callable[[str], None]) -> Iterator[tuple[str, bytes]]:
    """Each file's path in the settings folder, and its content."""
    agents = sorted(f"agents/{path.name}" for path in (home() / "agents").glob("[!.]*"))
    names = [
        _CONFIG,
        "wing_config.json",
        *(name for name in agents if name.lower().endswith(".json")),
    ]
    for position, name in enumerate(names):
        path = home() / name
        if not path.is_file():
            continue
        try:
            if position >= MAX_SETTINGS_FILES or path.stat().st_size > MAX_SETTINGS_BYTES:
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
        return [_without_secrets(item) for item in value if not _is_secret("", item)]
    if isinstance(value, dict):
        return {
            name: _without_secrets(item)
            for name, item in value.items()
            if not _is_secret(name, item)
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
