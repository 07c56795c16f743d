"""The small files around a palace: its settings, tunnels and identity."""

from collections.abc import Iterator
from pathlib import Path

from palacelog._errors import SourceError
from palacelog._text.decoding import decode
from palacelog.sources._stores.model import Identity, Item, Skipped, Tunnel
from palacelog.sources._stores.values import decoded, epoch_time, iso_time, name_of, text_of

_MOST_BYTES = 64_000_000


def collection_name(path: Path) -> str | None:
    settings = decoded(_text(path))
    if not isinstance(settings, dict):
        raise SourceError("it is not a JSON object")
    return text_of(settings.get("collection_name")) or None


def read_identity(path: Path) -> Iterator[Item]:
    if text := _text(path).strip():
        yield Identity(text, epoch_time(path.stat().st_mtime))


def read_tunnels(path: Path) -> Iterator[Item]:
    tunnels = decoded(_text(path))
    if not isinstance(tunnels, list):
        raise SourceError("it is not a JSON list")
    for tunnel in tunnels:
        fields = tunnel if isinstance(tunnel, dict) else {}
        one, other = _end(fields.get("source")), _end(fields.get("target"))
        if not (one and other):
            yield Skipped("a tunnel without two rooms")
        elif fields.get("kind") not in (None, "explicit"):
            yield Skipped("a tunnel that MemPalace derived")
        else:
            label = text_of(fields.get("label")) or None
            yield Tunnel(ends=(one, other), label=label, time=iso_time(fields.get("created_at")))


def _end(end: object) -> tuple[str, str] | None:
    fields = end if isinstance(end, dict) else {}
    wing, room = name_of(fields.get("wing")), name_of(fields.get("room"))
    return (wing, room) if wing and room else None


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise SourceError(f"it is larger than {_MOST_BYTES:,} bytes")
        return decode(path.read_bytes())
    except OSError as error:
        raise SourceError(error.strerror or str(error)) from error
