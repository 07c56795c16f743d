"""From a collection's rows to drawers and diary entries."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from palacelog._text.names import GENERAL, HALLS
from palacelog.sources._stores.mempalace.backends import PARENT, SOURCE, Row
from palacelog.sources._stores.mempalace.seams import without_cut_spans
from palacelog.sources._stores.model import Item, Memory, Skipped
from palacelog.sources._stores.values import epoch_time, iso_time, name_of, text_of


def drawers_of(rows: Iterable[Row]) -> Iterator[Item]:
    """Holds the rows of one drawer, or of one source file, at a time."""
    for (parent, *_), group in groupby(rows, _whole):
        kept = []
        for row in group:
            if row.id.startswith("_reg_"):
                yield Skipped("MemPalace's own record of a mined file")
            else:
                kept.append(row)
        if kept and parent:
            yield _memory(kept[0]._replace(id=parent, text="".join(row.text for row in kept)))
        elif kept:
            yield from without_cut_spans([_memory(row) for row in kept])


def _whole(row: Row) -> tuple[str, ...]:
    """Its parent if it has one, and otherwise what it shares with the rest of its source."""
    for name in PARENT:
        if parent := text_of(row.fields.get(name)):
            return (parent,)
    if _kind(row) in ("file", "exchange") and row.fields.get("source_file"):
        return ("", *(text_of(row.fields.get(name)) for name in SOURCE))
    return ("", row.id)


def _kind(row: Row) -> str:
    field = row.fields.get
    if field("type") == "diary_entry":
        return "diary"
    if field("ingest_mode") == "convos":
        return "exchange"
    # A note that was added over MCP may name a file too, but only mining records more of it.
    is_mined = field("source_mtime") or field("line_start") or field("chunk_index")
    return (
        "file"
        if field("source_file") and (is_mined or field("added_by") == "mempalace")
        else "note"
    )


def _memory(row: Row) -> Memory:
    field, kind = row.fields.get, _kind(row)
    wing, hall = name_of(field("wing")) or GENERAL, text_of(field("hall"))
    is_diary = kind == "diary"
    return Memory(
        identity=row.id,
        kind=kind,
        text=row.text,
        time=iso_time(field("authored_at"))
        or iso_time(field("filed_at"))
        or epoch_time(field("source_mtime"))
        or iso_time(row.stored_at, is_utc=True),
        wing=wing,
        room=name_of(field("room")),
        hall=hall if hall in HALLS else None,
        title=name_of(field("topic")) if is_diary else None,
        source=text_of(field("source_file")) or None,
        agent=(name_of(field("agent")) or wing) if is_diary else None,
        by_model=is_diary,
    )
