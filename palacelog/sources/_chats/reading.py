"""Chats from a file, an archive or an unzipped export. Bad input is yielded, never raised."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from palacelog._errors import SourceError
from palacelog.sources._chats import streams
from palacelog.sources._chats.detection import read_document
from palacelog.sources._chats.document import Document
from palacelog.sources._chats.formats import slack
from palacelog.sources._chats.model import Conversation, Skipped
from palacelog.sources._chats.trees import Archive, Folder

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_EXPORTED_CHATS = re.compile(r"conversations(-\d+)?\.json")
_EXPORT_COMPANIONS = ("chat.html", "export_manifest.json", "user.json", "users.json")


def read_chats(path: Path) -> Iterator[Conversation | Skipped]:
    """Yield the conversations in one file, which may be a zip or compressed with zstd."""
    path = path.absolute()
    # Some formats need files in the folders above, so the tree is the whole drive.
    drive, name = Folder(Path(path.anchor)), path.relative_to(path.anchor).as_posix()
    try:
        if streams.peek(drive.blocks(name), 4)[0] in _ZIP_MAGIC:
            with Archive.open(path) as archive:
                yield from _quiet_unless_fruitful(_read_archive(archive))
        else:
            yield from read_document(Document(drive, name))
    except SourceError as error:
        yield Skipped(str(error), failed=True)


def export_folder(folder: Path) -> Iterator[Conversation | Skipped] | None:
    """Return the channels of an unzipped Slack export, or None when `folder` is not one."""
    # Unlike Path.is_file, this does not raise in a folder that may not be read.
    lists = [name for name in slack.LISTS if os.path.isfile(folder / name)]  # noqa: PTH113
    if not lists:
        return None
    try:
        days = [path.relative_to(folder).as_posix() for path in folder.glob(slack.DAY_GLOB)]
    except OSError:
        return None
    exports = slack.find_exports(Folder(folder), [*lists, *days])
    return slack.read(exports[0]) if exports else None


def _read_archive(archive: Archive) -> Iterator[Conversation | Skipped]:
    names = archive.names()
    accounted_for: set[str] = set()
    for export in slack.find_exports(archive, names):
        accounted_for.update(export.members())
        yield from slack.read(export)
    for name in _without_export_extras(names):
        if name not in accounted_for:
            for result in read_document(Document(archive, name)):
                yield replace(result, member=name)


def _without_export_extras(names: list[str]) -> Iterator[str]:
    """Leave out what a ChatGPT or Claude.ai export holds beside its chats, uploads included."""
    paths = {name: PurePosixPath(name) for name in names}
    chats = {name for name, path in paths.items() if _EXPORTED_CHATS.fullmatch(path.name)}
    exports = {paths[name].parent for name in chats} & {
        path.parent for path in paths.values() if path.name in _EXPORT_COMPANIONS
    }
    for name, path in paths.items():
        if name in chats or not exports or exports.isdisjoint(path.parents):
            yield name


def _quiet_unless_fruitful(
    results: Iterable[Conversation | Skipped],
) -> Iterator[Conversation | Skipped]:
    """An archive without chats, such as an office document, gets one line and not one a member."""
    others = []
    fruitful = False
    for result in results:
        if isinstance(result, Skipped) and not result.failed:
            others.append(result)
        else:
            fruitful = True
            yield result
    yield from others if fruitful or len(others) == 1 else [Skipped("an archive without chats")]
