"""The tables of the graph. Entities, predicates and wings are held by key."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, Table, Text

from palacelog.projections._tables import metadata

# The stamp of the live event of every triple and survey.
stamps = Table(
    "graph_stamps",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    sqlite_with_rowid=False,
)

# What each live triple, survey and drawer says, as JSON.
claims = Table(
    "graph_claims",
    metadata,
    Column("witness", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("fact", Text, nullable=False, index=True),
    Column("claim", Text, nullable=False),
    sqlite_with_rowid=False,
)

# After these columns, an index leads straight to the facts that have not ended, best first.
_STANDING = ("retired", "end_kind", "ends", "rank")

# What the claims amount to: a row for each version of a period, live from `born` until `retired`.
triples = Table(
    "triples",
    metadata,
    Column("row", Integer, primary_key=True),
    Column("born", Integer, nullable=False),
    Column("retired", Integer),
    Column("id", Text, nullable=False),
    Column("fact", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("predicate", Text, nullable=False),
    Column("object", Text, nullable=False),
    Column("object_name", Text, nullable=False),
    Column("valid_from", Text),
    Column("valid_to", Text),
    Column("confidence", Float, nullable=False),
    Column("source", Text),
    Column("wing", Text),
    Column("derived", Boolean, nullable=False),
    Column("rank", Text, nullable=False),
    Column("start_kind", Integer, nullable=False),
    Column("starts", Integer, nullable=False),
    Column("end_kind", Integer, nullable=False),
    Column("ends", Integer, nullable=False),
    Column("by_model", Boolean, nullable=False),
    Column("gives_way", Boolean, nullable=False),
    Column("subject_name", Text),
    Column("predicate_name", Text),
    Index("triples_by_fact", "fact", *_STANDING),
    Index("triples_by_subject", "subject", *_STANDING),
    Index("triples_by_object", "object", *_STANDING),
    Index("triples_by_predicate", "predicate", *_STANDING),
    Index("triples_by_attribute", "subject", "predicate", *_STANDING),
    Index("triples_by_wing", "wing", *_STANDING),
    Index("triples_by_standing", *_STANDING),
)
