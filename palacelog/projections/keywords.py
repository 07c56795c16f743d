"""The keywords projection: an FTS5 index of passages, and its queries.

The index holds no text, and only grows: a retired passage stays findable for `known_at`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import (
    Connection,
    Integer,
    bindparam,
    column,
    func,
    literal,
    literal_column,
    select,
    table,
    text,
    union_all,
)

from palacelog.projections.analyses import cached
from palacelog.projections.drawers.model import decode_segments
from palacelog.projections.erasure import Erasure, NeedsReplay
from palacelog.projections.scope import Scope
from palacelog.projections.tables import (
    Batch,
    Projector,
    Query,
    among,
    drawers,
    insert_rows,
    passages,
)
from palacelog.text.terms import TOKENIZER, indexed

_index = table("keywords", column("rowid"), column("personal"), column("body"), column("context"))
_sizes = table("keywords_docsize", column("id"))
_instances = table("keyword_instances", column("doc"))
_DELETE = text(
    "INSERT INTO keywords (keywords, rowid, personal, body, context) "
    "VALUES ('delete', :rowid, :personal, :body, :context)"
)
# BM25 weights of the three columns. A judgement: a person's own words say more of a drawer than a
# reply does, and its path or title less.
_WEIGHTS = (1.5, 1.0, 0.6)
# With the plus, SQLite filters the matches, instead of running the match once for every row id.
_PASSAGE = literal_column("+keywords.rowid", Integer)
_SCORE = -func.bm25(literal_column("keywords"), *_WEIGHTS)
_MATCH = literal_column("keywords").op("MATCH", is_comparison=True)
_MAX_LISTED = 20_000  # A judgement: listing so many drawers takes a few milliseconds.
_COUNT = select(func.count()).select_from(_index).where(_MATCH(bindparam("match")))
# How far purges may make `count_passages` overstate. Judgements: it only tells common terms.
_FEW_GAPS, _GAP_SHARE = 20, 0.1
_LAST = select(func.max(_sizes.c.id))


class Keywords(Projector):
    NAME = "keywords"
    VERSION = 1

    def create(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE keywords USING "
            f"fts5(personal, body, context, content='', tokenize=\"{TOKENIZER}\")"
        )
        connection.exec_driver_sql(
            "CREATE VIRTUAL TABLE keyword_instances USING fts5vocab(keywords, instance)"
        )

    def apply(self, batch: Batch) -> None:
        last = count_passages(batch.connection)
        new = batch.connection.execute(select(passages).where(passages.c.id > last))
        insert_rows(batch.connection, _index, [_entry(*row) for row in new])

    def erase(self, erasure: Erasure) -> None:
        """A deletion only adds a marker to each term. Merging all segments into one drops both."""
        if not erasure.passages:
            return
        connection = erasure.connection
        highest = count_passages(connection)
        held = connection.scalars(select(func.count()).select_from(_sizes)).one()
        if highest - held + len(erasure.passages) > max(_FEW_GAPS, highest * _GAP_SHARE):
            raise NeedsReplay("the highest id would no longer tell how many passages there are")
        gone = select(passages).where(passages.c.id.in_(among(erasure.passages)))
        entries = [_entry(*row) for row in connection.execute(gone)]
        connection.execute(_DELETE, entries)
        connection.exec_driver_sql("INSERT INTO keywords (keywords) VALUES ('optimize')")
        # The index holds no text, so it has trusted that these are the terms that it was given.
        left = select(_instances.c.doc).where(_instances.c.doc.in_(among(erasure.passages)))
        if connection.scalar(left.limit(1)):
            raise NeedsReplay("a passage was indexed under other terms than it has now")

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        """For each term, a checksum of every place at which live passages have it."""
        connection.exec_driver_sql("CREATE TEMP TABLE seeds (id INTEGER PRIMARY KEY, seed)")
        live = select(drawers.c.passage).where(drawers.c.retired.is_(None))
        hashes = select(passages.c.id, passages.c.hash).where(passages.c.id.in_(live))
        if seeds := [(id, int(hash[:7], 16)) for id, hash in connection.execute(hashes)]:
            connection.exec_driver_sql("INSERT INTO seeds VALUES (?, ?)", seeds)
        yield from connection.exec_driver_sql(
            "SELECT term, count(*), sum(seed * (offset * 9 + length(col)) % 1000000007) "
            "FROM keyword_instances CROSS JOIN seeds ON id = doc GROUP BY term ORDER BY term"
        )
        connection.exec_driver_sql("DROP TABLE seeds")


def _entry(
    id: int, _hash: str, segments: str, context: str, _gist: str, text: str
) -> dict[str, Any]:
    own, body, context = _columns(segments, context, text)
    return {"rowid": id, "personal": own, "body": body, "context": context}


@cached
def _columns(segments: str, context: str, text: str) -> tuple[str, str, str]:
    parts = [(text[start:end], personal) for start, end, personal in decode_segments(segments)]
    own = indexed("\n".join(part for part, personal in parts if personal))
    body = indexed("\n".join(part for part, personal in parts if not personal))
    return own, body, indexed(context)


def best_passages(
    connection: Connection,
    match: str,
    scope: Scope,
    limit: int,
    also: Iterable[int] = (),
    prefilter: str = "",
) -> dict[int, float]:
    """BM25 scores of the best passages in a scope, and of those in `also` that match at all.

    With `prefilter`, the best are sought only among its matches: scoring costs far more than
    matching.
    """
    also = set(also)
    favoured = _PASSAGE.in_(among(also))
    ranked = (
        select(_PASSAGE, _SCORE.label("score"))
        .select_from(_index)
        .where(_MATCH(literal(match)))
        .order_by(favoured.desc(), text("score DESC"), _PASSAGE)
    )
    wanted = limit + len(also)
    # Listing the passages of a room or a small hall is cheaper than looking up every match.
    if scope.room or _is_a_small_hall(connection, scope):
        few = None if scope.room else drawers.c.hall == scope.hall
        listed = _PASSAGE.in_(scope.select(drawers.c.passage, few=few))
        return _scores(connection, ranked.where(listed).limit(wanted))
    if prefilter:
        prefiltered = select(_index.c.rowid).where(_MATCH(literal(prefilter))).correlate(None)
        ranked = ranked.where(_PASSAGE.in_(union_all(prefiltered, among(also))))
    if not scope.narrowed:
        # Few passages are retired, so checking the best is cheaper than checking every match.
        scores = _scores(connection, ranked.limit(wanted * 2))
        kept = scope.select(drawers.c.passage).where(drawers.c.passage.in_(among(scores)))
        live = set(connection.scalars(kept).all())
        if len(live) >= wanted or len(scores) < wanted * 2:
            return dict([item for item in scores.items() if item[0] in live][:wanted])
    in_scope = scope.select(drawers.c.row, few=drawers.c.passage == _PASSAGE).exists()
    return _scores(connection, ranked.where(in_scope).limit(wanted))


def _is_a_small_hall(connection: Connection, scope: Scope) -> bool:
    if not scope.hall or scope.known_at is not None:  # Its index has only live drawers.
        return False
    hall = scope.unfiltered()._replace(hall=scope.hall).select(drawers.c.row)
    return connection.scalar(hall.offset(_MAX_LISTED).limit(1)) is None


def count_matches(connection: Connection, match: str) -> int:
    """How many passages match, retired ones included."""
    return connection.scalars(_COUNT, {"match": match}).one()


def is_held(connection: Connection, match: str, scope: Scope) -> bool:
    in_scope = scope.select(drawers.c.row, few=drawers.c.passage == _PASSAGE).exists()
    query = select(_PASSAGE).select_from(_index).where(_MATCH(literal(match)), in_scope)
    return connection.scalar(query.limit(1)) is not None


def count_passages(connection: Connection) -> int:
    return connection.scalar(_LAST) or 0


def _scores(connection: Connection, query: Query) -> dict[int, float]:
    return {row[0]: row[1] for row in connection.execute(query).all()}
