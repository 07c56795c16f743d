"""The tables of the views, and the interface between the runner and the projectors.

Every table is disposable: a rebuild starts from an empty file.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, wraps
from itertools import chain
from operator import itemgetter
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar, cast

import msgspec
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Float,
    Index,
    Integer,
    MetaData,
    Select,
    Table,
    TableClause,
    Text,
    bindparam,
    column,
    func,
    select,
    text,
)
from sqlalchemy.dialects import sqlite

from palacelog.ledger.events import Event

Query: TypeAlias = "Select[*tuple[Any, ...]]"
_T = TypeVar("_T")

metadata = MetaData()
_EACH: Query = select(column("value"))
_LIVE = text("retired IS NULL")
_LIVE_IN_A_HALL = text("retired IS NULL AND hall IS NOT NULL")

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("projection", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("number", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("purge", Integer, nullable=False),
    Column("delivery", Integer, nullable=False),
)

# The live event of every key that drawers are made from. `bundle` names the events that are
# composed together (see `drawers.compose`), and `whole` the file or conversation that they are of.
registers = Table(
    "registers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("number", Integer, nullable=False),
    Column("is_set", Boolean, nullable=False),
    Column("bundle", Text, index=True),
    Column("whole", Text, index=True),
    sqlite_with_rowid=False,
)

# Every text that a drawer has had, once. Moving a drawer leaves its passage alone.
passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("segments", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("gist", Text, nullable=False),
    Column("text", Text, nullable=False),
)

# One row for each version of a drawer, live from event `born` until event `retired`.
drawers = Table(
    "drawers",
    metadata,
    Column("row", Integer, primary_key=True),
    Column("id", Text, nullable=False, index=True),
    Column("born", Integer, nullable=False, index=True),
    Column("retired", Integer),
    Column("bundle", Text, nullable=False),
    Column("passage", Integer, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("wing", Text, nullable=False),
    Column("room", Text, nullable=False),
    Column("choices", Text, nullable=False),
    Column("fallback", Text, nullable=False),
    Column("hall", Text),
    Column("label", Text),
    Column("title", Text),
    Column("work", Text),
    Column("files", Text),
    Column("cites", Text),
    Column("agent", Text),
    Column("by_model", Boolean, nullable=False),
    Column("is_coding", Boolean, nullable=False),
    Column("proposed", Text),
    Column("suggested", Text),
    Column("former_id", Text),
    Column("pinned", Boolean, nullable=False),
    Column("time", Text, nullable=False),
    Column("instant", Float, nullable=False),
    Column("source", Text),
    Column("line", Integer),
    Column("end_line", Integer),
    Column("session", Text),
    Column("session_title", Text),
    Column("is_title_by_model", Boolean, nullable=False),
    Column("branch", Text),
    Column("commit", Text),
    Column("whole", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("end_position", Integer, nullable=False),
    Column("part", Integer, nullable=False),
    Column("messages", Text, nullable=False),
    Index("drawers_retired", "retired", sqlite_where=text("retired IS NOT NULL")),
    Index("drawers_by_bundle", "bundle", sqlite_where=_LIVE),
    Index("drawers_by_place", "wing", "room", "instant", "retired", sqlite_where=_LIVE),
    Index("drawers_by_session", "session", "instant", sqlite_where=text("session IS NOT NULL")),
    Index("drawers_by_commit", "commit", sqlite_where=text('"commit" IS NOT NULL')),
    Index("drawers_pinned", "pinned", "retired", "instant", sqlite_where=text("pinned = 1")),
    Index("drawers_by_time", "wing", "instant", sqlite_where=_LIVE),
    Index("drawers_by_former_id", "former_id", sqlite_where=text("former_id IS NOT NULL")),
    Index("drawers_by_hall", "hall", "passage", "retired", sqlite_where=_LIVE_IN_A_HALL),
    Index("drawers_by_agent", "agent", "instant", sqlite_where=text("agent IS NOT NULL")),
)

# The turns that each live summary was made from.
summary_turns = Table(
    "summary_turns",
    metadata,
    Column("bundle", Text, primary_key=True),
    Column("summary", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# What the observation of each large turn takes from its messages (see `drawers.large_turns`).
dialogues = Table(
    "dialogues",
    metadata,
    Column("bundle", Text, primary_key=True),
    Column("basis", Text, nullable=False),
    Column("body", Text, nullable=False),
)

# For each name, how many drawers could be in such a room.
rooms = Table(
    "rooms",
    metadata,
    Column("wing", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("claims", Integer, nullable=False),
    Index("rooms_whole_wings", "name", "claims", sqlite_where=text("name = ''")),
    sqlite_with_rowid=False,
)

room_claims = Table(
    "room_claims",
    metadata,
    Column("wing", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("row", Integer, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

facts = Table(
    "facts",
    metadata,
    Column("row", Integer, nullable=False, index=True),
    Column("born", Integer, nullable=False),
    Column("retired", Integer),
    Column("wing", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("weight", Float, nullable=False),
    Column("instant", Float, nullable=False),
    Column("rank", Float, nullable=False),
    Index("facts_by_rank", "rank", "text", sqlite_where=_LIVE),
    Index("facts_by_wing", "wing", "rank", "text", sqlite_where=_LIVE),
)

# What the user said of two drawers. A row without `old` is a retraction.
declared_links = Table(
    "declared_links",
    metadata,
    Column("key", Text, primary_key=True),
    Column("born", Integer, primary_key=True),
    Column("retired", Integer),
    Column("stamp", Text, nullable=False),
    Column("old", Text, index=True),
    Column("new", Text),
    Column("statements", Text),
    Column("is_denied", Boolean),
)

# What one version of a drawer replaces in another. It holds while both rows are live.
inferred_links = Table(
    "inferred_links",
    metadata,
    Column("old", Text, nullable=False, index=True),
    Column("old_row", Integer, nullable=False),
    Column("statement", Text),
    Column("new", Text, nullable=False),
    Column("new_row", Integer, nullable=False),
    Column("new_statement", Text),
    Column("reason", Text, nullable=False),
)

# The replacements that the summary in `row` proposes (see `proposals`).
proposed_links = Table(
    "proposed_links",
    metadata,
    Column("row", Integer, nullable=False, index=True),
    Column("born", Integer, nullable=False),
    Column("retired", Integer),
    Column("old", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("statement", "new", "new_statement")),
)

# What each version of a drawer asks for or settles (see `rules`). A row without a subject marks
# the start of a session.
rule_evidence = Table(
    "rule_evidence",
    metadata,
    Column("row", Integer, nullable=False, index=True),
    Column("born", Integer, nullable=False),
    Column("retired", Integer),
    *(Column(name, Text, nullable=False) for name in ("wing", "subject", "value", "kind", "quote")),
    *(Column(name, Text, nullable=False) for name in ("drawer", "session", "time", "prompt")),
    *(Column(name, Boolean, nullable=False) for name in ("is_negated", "is_momentary")),
    *(Column(name, Integer, nullable=False) for name in ("force", "particulars")),
    Column("rule", Text, nullable=False, index=True),
    Column("instant", Float, nullable=False),
    Column("branch", Text),
    Column("echo", Text),
    Index("rule_evidence_by_subject", "subject", "wing", "force", "instant", "retired"),
    Index("rule_evidence_by_kind", "kind", "wing", "instant", "retired"),
    Index("rule_evidence_by_force", "kind", "force", "wing", "subject", "retired"),
)

rule_verdicts = Table(
    "rule_verdicts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("born", Integer, primary_key=True),
    Column("retired", Integer),
    Column("stamp", Text, nullable=False),
    *(Column(name, Text) for name in ("rule", "wing", "verdict")),
)

# What each drawer speaks of, and what it could replace. Only drawers that meet here are compared.
remark_keys = Table(
    "remark_keys",
    metadata,
    Column("wing", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("is_target", Boolean, primary_key=True),
    Column("row", Integer, primary_key=True, index=True),
    Index("remark_keys_targets", "is_target", "row"),
    sqlite_with_rowid=False,
)

# Each file that a turn or a commit changed. It holds while that row of `drawers` is live.
file_changes = Table(
    "file_changes",
    metadata,
    Column("wing", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("instant", Float, primary_key=True),
    Column("row", Integer, primary_key=True),
    Column("moved_to", Text),
    sqlite_with_rowid=False,
)

declarations = Table(
    "declarations",
    metadata,
    Column("key", Text, primary_key=True),
    Column("born", Integer, primary_key=True),
    Column("retired", Integer),
    Column("stamp", Text, nullable=False),
    Column("body", Text),
)

# The live event of each branch. One that was retracted has only its key and stamp.
branches = Table(
    "branches",
    metadata,
    Column("key", Text, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("wing", Text),
    Column("name", Text),
    Column("state", Text),
    sqlite_with_rowid=False,
)

# What each live turn did that may tie it to a commit (see `tie_clues`). `since` and `until` bound
# the authors' dates of the commits that it can meet.
turn_clues = Table(
    "turn_clues",
    metadata,
    Column("row", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("wing", "family", "key", "kind", "detail")),
    *(Column(name, Float, nullable=False) for name in ("instant", "since", "until")),
    Column("turn", Text, nullable=False, index=True),
    Column("event", Text, nullable=False, index=True),
    Column("drawer", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("folder", Text),
    Index("turn_clues_by_key", "key", "family", "wing", "instant"),
)

# The same for each live commit. `since` and `until` bound the times of the clues.
commit_marks = Table(
    "commit_marks",
    metadata,
    *(Column(name, Text, nullable=False) for name in ("wing", "family", "key", "kind", "detail")),
    *(Column(name, Float, nullable=False) for name in ("instant", "since", "until")),
    Column("commit", Text, nullable=False, index=True),
    Column("author", Text, nullable=False),
    Index("commit_marks_by_key", "key", "family", "wing", "instant"),
)

# The turns that went into each commit, by the ids of their drawers. That of rank 0 made it.
ties = Table(
    "ties",
    metadata,
    Column("commit", Text, primary_key=True),
    Column("rank", Integer, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("wing", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("session", Text, nullable=False, index=True),
    Column("drawer", Text, nullable=False),
    Column("evidence", Text, nullable=False),
    Column("score", Float, nullable=False),
    Column("is_doubted", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# What each live turn or commit teaches (see `text.lessons`), with the drawer that holds the words.
lessons = Table(
    "lessons",
    metadata,
    Column("bundle", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("wing", "kind", "subject", "text", "quote")),
    *(Column(name, Text, nullable=False) for name in ("title", "drawer")),
    Column("weight", Integer, nullable=False),
    Column("is_shared", Boolean, nullable=False),
    Column("instant", Float, nullable=False),
    Column("session", Text),
    Column("folder", Text),
    Index("lessons_by_subject", "wing", "kind", "subject"),
)

# The turn of each event that lessons were looked for in, to look again when the event leaves it.
lesson_events = Table(
    "lesson_events",
    metadata,
    Column("key", Text, primary_key=True),
    Column("bundle", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

spellings = Table(
    "spellings",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("stamp", Text, nullable=False),
    sqlite_with_rowid=False,
)


def among(values: Iterable[object]) -> Query:
    """The right side of an IN for any number of values, sent as one parameter."""
    return _EACH.select_from(func.json_each(listed(values)))


def among_parameter(name: str) -> Query:
    """Like `among`, for a statement that is built once. The parameter is given as `listed`."""
    return _EACH.select_from(func.json_each(bindparam(name)))


def listed(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def insert_rows(
    connection: Connection, table: TableClause, rows: Sequence[Mapping[str, Any]], prefix: str = ""
) -> None:
    """Insert rows that have the same keys, without SQLAlchemy's work on each of their values."""
    if rows:
        statement, names = _insertion(table, tuple(rows[0]), prefix)
        connection.exec_driver_sql(statement, list(map(itemgetter(*names), rows)))


@cache
def _insertion(table: TableClause, keys: tuple[str, ...], prefix: str) -> tuple[str, list[str]]:
    statement = table.insert().prefix_with(prefix)
    compiled = statement.compile(dialect=sqlite.dialect(), column_keys=keys, for_executemany=True)
    return str(compiled), compiled.positiontup or []


class Batch(NamedTuple):
    connection: Connection
    after: int
    """The checkpoint that these events follow."""
    units: Sequence[Sequence[Event]]
    """The events, in the groups that take effect together, such as a file and its chunks."""
    fetch: Callable[[Iterable[int]], dict[int, Event]]
    """Gives events, of this batch or an earlier one, by number."""
    shared: dict[object, Any]
    """The results of `once_a_batch`."""

    def events(self) -> Iterator[Event]:
        return chain.from_iterable(self.units)


def once_a_batch(function: Callable[[Batch], _T]) -> Callable[[Batch], _T]:
    """Let projectors share a result. It may read only what is written before its first caller."""

    @wraps(function)
    def shared(batch: Batch) -> _T:
        if function not in batch.shared:
            batch.shared[function] = function(batch)
        return cast(_T, batch.shared[function])

    return shared


class Projector:
    """A function of events alone, whose result does not depend on where a batch ends.

    It may read what the projectors before it in the runner's table have written.
    """

    NAME: ClassVar[str]
    VERSION: ClassVar[int]
    """Raise it whenever the same events would give other rows."""

    def create(self, connection: Connection) -> None:
        """Create what SQLAlchemy's metadata cannot describe."""

    def apply(self, batch: Batch) -> None:
        raise NotImplementedError

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        """All live content in a fixed order, the same in any palace with the same events."""
        raise NotImplementedError

    def bookkeeping(self, connection: Connection) -> Iterable[Sequence[Any]]:
        """What else a replay of this very ledger must give, such as retired rows."""
        return ()
