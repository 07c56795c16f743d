"""Writing one file for each conversation of a file that holds several."""

import os
import re
import stat
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.results import Skip, SplitPiece, SplitReport
from palacelog.sources.chats.model import Conversation, Skipped
from palacelog.sources.chats.split import Piece, split_file
from palacelog.sources.files.walk import Found, walk_all
from palacelog.text.terms import WORD, fold

# With a number, a date and a suffix, a name stays far below the usual limit of 255 bytes.
_STEM_BYTES = 60
_TOPIC_BYTES = 48
_BINARY = getattr(os, "O_BINARY", 0)
_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}")


def split(
    path: Path, output: Path | None, allowlist: Sequence[str], *, dry_run: bool
) -> SplitReport:
    privacy = PrivacyFilter(allowlist)
    report = SplitReport(dry_run=dry_run)
    base = path if path.is_dir() else path.parent
    for found in list(walk_all(path)):  # Listed first, so that new pieces are not met.
        if not isinstance(found, Found):
            report.skipped.append(Skip(str(found.path), found.reason, failed=found.failed))
        elif isinstance(pieces := split_file(found.path), Skipped):
            report.skipped.append(Skip(str(found.path), pieces.reason, failed=pieces.failed))
        else:
            folder = (output or base) / found.path.parent.relative_to(base)
            for number, piece in enumerate(pieces, 1):
                place = f"{number:0{max(2, len(str(len(pieces))))}}"
                name = _name(found.path, place, piece.conversation, privacy)
                report.pieces.append(_store(piece, found.path, folder / name, dry_run=dry_run))
    return report


def _name(source: Path, place: str, chat: Conversation | None, privacy: PrivacyFilter) -> str:
    parts = [_slug(source.stem, _STEM_BYTES) or "chat", place]
    if chat:
        time = next((message.time for message in chat.messages if message.time), None)
        topic = chat.title or next((message.text for message in chat.messages if message.text), "")
        # Mining records a file's name, and in a slug the filter would not know a secret.
        topic = privacy.clean(topic, Counter())
        parts += [f"{time:%Y-%m-%d}" if time else "", _slug(topic[:200], _TOPIC_BYTES)]
    suffix = source.suffix if _SUFFIX.fullmatch(source.suffix) else ".txt"
    return "-".join(filter(None, parts)) + suffix


def _slug(text: str, most_bytes: int) -> str:
    slug = "-".join(word.strip("+#") for word in WORD.findall(fold(text).replace("_", " ")))
    if len(slug.encode()) <= most_bytes:
        return slug
    cut = slug.encode()[: most_bytes + 1].decode(errors="ignore")
    return cut.rpartition("-")[0] or cut


def _store(piece: Piece, source: Path, wanted: Path, *, dry_run: bool) -> SplitPiece:
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    path = next(name for name in names if not os.path.lexists(name) or _holds(name, piece.content))
    is_new = not os.path.lexists(path)
    if is_new and not dry_run:
        _create(path, piece.content, source.stat())
    chat = piece.conversation
    messages = sum(bool(message.text) for message in chat.messages) if chat else None
    return SplitPiece(source=str(source), path=str(path), messages=messages, new=is_new)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _create(path: Path, content: bytes, original: os.stat_result) -> None:
    """A piece is as private as its original, and has its time, which dates undated messages."""
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(original.st_mode) & 0o666 | 0o600
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
    except OSError:
        path.unlink()  # Half a conversation would pass for a whole one.
        raise
    os.utime(path, ns=(original.st_atime_ns, original.st_mtime_ns))
