"""The backup file: a ZIP archive with a manifest. Whatever is read from one is distrusted."""

import errno
import hashlib
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from palacelog._errors import PalaceError, SourceError
from palacelog._layout import private_file
from palacelog._version import VERSION

LEDGER = "ledger.db"
VECTORS = "vectors.db"
SETTINGS = "settings/"
MOST_SETTINGS_BYTES = 2**20
MOST_SETTINGS_FILES = 1000

_MANIFEST = "manifest.json"
_FORMAT = "palacelog-backup"
_FORMAT_VERSION = 1
_SETTINGS_FILE = re.compile(
    r"config\.json|wing_config\.json|agents/(?!(?i:con|prn|aux|nul|com\d|lpt\d)\.)"
    r'[^./\\:*?"<>|\x00-\x1f\ud800-\udfff][^/\\:*?"<>|\x00-\x1f\ud800-\udfff]{0,200}\.(?i:json)'
)
# Hashes and salts do not compress, so a real ledger shrinks about threefold.
_MOST_EXPANSION = 200
_ALWAYS_ALLOWED_BYTES = 2**26
_BROKEN_ZIP = (
    *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
    *(EOFError, KeyError, ValueError, RuntimeError, OverflowError),
)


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
        members={name: _described(file) for name, file in members.items()},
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
        if size > max(_ALWAYS_ALLOWED_BYTES, _MOST_EXPANSION * path.stat().st_size):
            raise SourceError(f"it would expand to {size:,} bytes, which no backup its size does")
        if size > shutil.disk_usage(folder).free:
            raise PalaceError(f"{folder.parent} has no room for the {size:,} bytes of {path}")
        for name, member in manifest.members.items():
            # ZipFile stops at the size in the archive's directory, which matches the manifest.
            with archive.open(name) as source, private_file(folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)
            if _described(folder / name) != member:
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
    if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in entries):
        raise SourceError("it is damaged, or compressed in a way that palacelog does not use")
    with archive.open(_MANIFEST) as file:
        data = file.read(MOST_SETTINGS_BYTES)
    kind = msgspec.json.decode(data, type=_Kind)
    if kind.format != _FORMAT:
        raise SourceError("it is not a palacelog backup")
    if kind.version > _FORMAT_VERSION:
        raise SourceError("it was written by a newer palacelog; upgrade palacelog to read it")
    manifest = msgspec.json.decode(data, type=Manifest)
    listed = [(name, member.size) for name, member in manifest.members.items()]
    held = [(one.filename, one.file_size) for one in entries if one.filename != _MANIFEST]
    if sorted(listed) != sorted(held) or LEDGER not in manifest.members:
        raise SourceError("its members are not those of its manifest")
    if len(manifest.settings) > MOST_SETTINGS_FILES:
        raise SourceError("it holds too many settings files")
    for name, size in listed:
        if name in (LEDGER, VECTORS):
            continue
        if not name.startswith(SETTINGS) or not is_settings_name(name.removeprefix(SETTINGS)):
            raise SourceError(f"it holds {name[:80]!r}, which has no place in a backup")
        if size > MOST_SETTINGS_BYTES:
            raise SourceError(f"its {name} is too large for a settings file")
    return manifest


def _described(path: Path) -> Member:
    with path.open("rb") as file:
        return Member(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
