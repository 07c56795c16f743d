"""MemPalace's knowledge graph."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from palacelog._errors import SourceError, UsageError
from palacelog._text.dates import parse_when
from palacelog.ledger._drafts.triples import end_of, fact_id, start_of
from palacelog.sources._stores.database import columns_of, copy_of, selecting
from palacelog.sources._stores.model import Item, Skipped, Triple
from palacelog.sources._stores.values import iso_time, text_of

_COLUMNS = (
    "subject predicate object valid_from valid_to confidence extracted_at "
    "source_drawer_id source_closet"
)


def read_triples(path: Path, *, outside: Path) -> Iterator[Item]:
    with copy_of(path, outside=outside) as connection:
        if not {"subject", "predicate", "object"} <= columns_of(connection, "triples"):
            raise SourceError("it is not a knowledge graph")
        connection.create_function("fact", 3, lambda *names: fact_id(*map(text_of, names)))
        entities = selecting(connection, "entities", "id name")
        # A row whose entity is gone still has the entity's id, which is its name in lower case.
        query = f"""
            SELECT *, fact(subject_name, predicate, object_name) AS fact FROM (
                SELECT triple.*, coalesce(one.name, subject) AS subject_name,
                    coalesce(other.name, object) AS object_name
                FROM ({selecting(connection, "triples", _COLUMNS)}) AS triple
                LEFT JOIN ({entities}) AS one ON one.id = subject
                LEFT JOIN ({entities}) AS other ON other.id = object)
            ORDER BY fact, extracted_at"""
        for _, rows in groupby(connection.execute(query), lambda row: row["fact"]):
            items = [_triple(row) for row in rows]
            yield from (item for item in items if isinstance(item, Skipped))
            yield from _merged([item for item in items if isinstance(item, Triple)])


def _triple(row: sqlite3.Row) -> Triple | Skipped:
    try:
        valid_from, valid_to = _bound(row["valid_from"]), _bound(row["valid_to"])
    except UsageError:
        return Skipped("a triple with an unreadable date")
    if end_of(valid_to) <= start_of(valid_from):
        return Skipped("a triple that ends before it starts")
    confidence = row["confidence"]
    return Triple(
        subject=text_of(row["subject_name"]),
        predicate=text_of(row["predicate"]),
        object=text_of(row["object_name"]),
        valid_from=valid_from,
        valid_to=valid_to,
        confidence=min(max(confidence, 0.0), 1.0) if isinstance(confidence, int | float) else 1.0,
        source=text_of(row["source_drawer_id"]) or text_of(row["source_closet"]) or None,
        time=iso_time(row["extracted_at"], is_utc=True),
    )


def _bound(value: object) -> str | None:
    text = text_of(value).strip()
    return parse_when(text).isoformat() if text else None


def _merged(periods: list[Triple]) -> Iterator[Item]:
    """One fact's periods, of which none may overlap another in a ledger."""
    merged: list[Triple] = []
    for period in sorted(periods, key=lambda one: start_of(one.valid_from)):
        if merged and start_of(period.valid_from) < end_of(merged[-1].valid_to):
            valid_to = max(merged[-1].valid_to, period.valid_to, key=end_of)
            merged[-1] = replace(merged[-1], valid_to=valid_to)
            yield Skipped("a triple that is joined with an overlapping one")
        else:
            merged.append(period)
    yield from merged
