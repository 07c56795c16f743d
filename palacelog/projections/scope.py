"""Which drawers a reader is asking about, and which it may not see."""

from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Text,
    and_,
    exists,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from palacelog.errors import NotFoundError
from palacelog.projections.tables import Query, drawers, passages, ties
from palacelog.text.names import name_key
from palacelog.text.paths import unicode_forms

# A unary plus keeps SQLite from using the column's index.
_UNINDEXED_WING = literal_column("+drawers.wing", Text)
_UNINDEXED_HALL = literal_column("+drawers.hall", Text)


class Hidden(NamedTuple):
    """What confidential wings keep from a reader."""

    wings: tuple[str, ...] = ()
    """Their keys, and those of their former names."""
    lent: tuple[tuple[str, int, int], ...] = ()
    """Other names that they had for a while, each from one event to another."""
    is_strict: bool = False
    """Whether what was moved out of them stays hidden, as it must when that is only previewed."""

    def filed(self, table: FromClause) -> ColumnElement[bool]:
        """Whether a row of drawers or triples is itself in one of the wings."""
        row = table.c
        retired = func.coalesce(row.retired, 0)
        lent = ((row.wing == wing) & retired.between(start, end) for wing, start, end in self.lent)
        return and_(row.wing.is_not(None), or_(row.wing.in_(self.wings), *lent))

    def drawer(self, table: FromClause = drawers) -> ColumnElement[bool]:
        """Whether a version of a drawer is hidden.

        A live one goes by its wing. A retired one is also hidden when any version of its note,
        turn or file was ever in such a wing: a drawer that was moved there left its text behind.
        A commit's versions are those of its author's date, which a rebase keeps.
        """
        if not self.wings:
            return false()
        others = drawers.alias()
        is_in_bundle = table.c.bundle.in_(select(others.c.bundle).where(self.filed(others)))
        dates = select(others.c.instant).where(self.filed(others), others.c.commit.is_not(None))
        is_retired_commit = table.c.commit.is_not(None) & table.c.retired.is_not(None)
        is_akin = is_in_bundle | (is_retired_commit & table.c.instant.in_(dates))
        if self.is_strict:
            return is_akin
        return or_(table.c.wing.in_(self.wings), and_(table.c.retired.is_not(None), is_akin))


def names_file(table: FromClause, path: str) -> ColumnElement[bool]:
    """Whether one of a drawer's paths ends with this one, or passes through it."""
    # The path is followed by a line break if it names a file, and by a slash if a folder.
    ends = (f"/{form}{end}" for form in unicode_forms(path.strip("/")) for end in "\n/")
    return or_(*(func.instr(table.c.files, end) > 0 for end in ends))


def standing_ties(known_at: int | None, *columns: Any) -> Query:
    """A query for these columns of the ties. At `known_at`, those whose turn was known by then.

    A tie stays inside one wing, so whoever may see the commit there may see the turn.
    """
    query = select(*columns).select_from(ties).where(ties.c.is_doubted == false())
    if known_at is None:
        return query
    turn = drawers.alias()
    was_live = (turn.c.born <= known_at, func.coalesce(turn.c.retired, known_at + 1) > known_at)
    return query.where(exists().where(turn.c.id == ties.c.drawer, *was_live))


def confidential_error(what: str) -> NotFoundError:
    return NotFoundError(
        f"{what} is confidential, and is read only inside its project; "
        "`palacelog bind WING` makes a folder a part of that"
    )


class Scope(NamedTuple):
    """Wings and the room are given by key, and times in seconds since the epoch.

    Only `services.gate_out` makes one for a reader, which may then narrow it.
    """

    wings: tuple[str, ...] = ()
    room: str | None = None
    hall: str | None = None
    source: str | None = None
    session: str | None = None
    with_commits: bool = False
    """Whether the commits that `session` made count as its drawers, beside what was said in it."""
    kinds: tuple[str, ...] = ()
    """Kinds of drawers, or labels."""
    without_kinds: tuple[str, ...] = ()
    file: str | None = None
    """The end of a path. It selects what holds or touched that, and what was said about it."""
    without: tuple[str, ...] = ()
    """Wings to leave out."""
    pinned: bool = False
    since: float | None = None
    before: float | None = None
    known_at: int | None = None
    """The drawers that were live after this event, instead of those that are now."""
    hidden: Hidden = Hidden()

    def hides(self, wing: str | None) -> bool:
        return name_key(wing or "") in self.hidden.wings

    def unfiltered(self) -> "Scope":
        """All that the same reader may see."""
        return Scope(hidden=self.hidden)

    def also_hiding(self, other: "Scope") -> "Scope":
        """Without all that was ever in a wing which either scope hides."""
        ours, theirs = self.hidden, other.hidden
        both = Hidden(ours.wings + theirs.wings, ours.lent + theirs.lent, is_strict=True)
        return self._replace(hidden=both) if both.wings else self

    def unhidden(self) -> list[ColumnElement[bool]]:
        """The conditions for the rows of `drawers` that are not hidden, among those of `live`."""
        if not self.hidden.wings:
            return []
        if self.known_at is None and not self.hidden.is_strict:
            return [drawers.c.wing.not_in(self.hidden.wings)]
        return [~self.hidden.drawer()]

    @property
    def narrowed(self) -> bool:
        return self != Scope()

    @property
    def has_sql_only_filter(self) -> bool:
        """Whether it has a filter that Chroma cannot apply, and that may leave few drawers.

        Chroma holds the wing, hall and time. `without` and `known_at` usually leave most drawers.
        """
        others = self._replace(
            wings=(), hall=None, since=None, before=None, without=(), known_at=None
        )
        return others != self.unfiltered()

    def during(self, start: float, end: float) -> "Scope":
        return self._replace(
            since=start if self.since is None else max(start, self.since),
            before=end if self.before is None else min(end, self.before),
        )

    def live(self, table: FromClause) -> list[ColumnElement[bool]]:
        """The conditions for the rows of a table that keeps `born` and `retired`."""
        row = table.c
        if self.known_at is None:
            return [row.retired.is_(None)]
        return [row.born <= self.known_at, or_(row.retired.is_(None), row.retired > self.known_at)]

    def select(self, *columns: Any, few: ColumnElement[bool] | None = None) -> Query:
        """A query for these columns of the drawers in the scope.

        `few` is an indexed condition that few rows meet. SQLite is made to use its index instead
        of the wing's or the hall's.
        """
        row = drawers.c
        query = select(*columns).select_from(drawers).where(*self.live(drawers), *self.unhidden())
        if few is not None:
            query = query.where(few)
        if self.wings:
            query = query.where((row.wing if few is None else _UNINDEXED_WING).in_(self.wings))
        if self.hall is not None:
            query = query.where((row.hall if few is None else _UNINDEXED_HALL) == self.hall)
        for name in ("room", "source"):
            if (value := getattr(self, name)) is not None:
                query = query.where(row[name] == value)
        if self.session is not None and not self.with_commits:
            query = query.where(row.session == self.session)
        elif self.session is not None:
            made = standing_ties(self.known_at, ties.c.commit)
            made = made.where(ties.c.session == self.session, ties.c.rank == 0)
            query = query.where(or_(row.session == self.session, row.id.in_(made)))
        if self.without:
            query = query.where(row.wing.not_in(self.without))
        if self.kinds:
            query = query.where(or_(row.kind.in_(self.kinds), row.label.in_(self.kinds)))
        if self.file:
            query = query.where(or_(names_file(drawers, self.file), self._discusses(self.file)))
        if self.without_kinds:
            query = query.where(row.kind.not_in(self.without_kinds))
        if self.pinned:
            query = query.where(row.pinned == true())
        if self.since is not None:
            query = query.where(row.instant >= self.since)
        if self.before is not None:
            query = query.where(row.instant < self.before)
        return query

    def _discusses(self, file: str) -> ColumnElement[bool]:
        """Whether a drawer was said in a turn that changed a file, or read it and names it here."""
        seen, said = drawers.alias("seen"), drawers.alias("said")
        name = file.strip("/").rpartition("/")[2]
        changed = func.json_extract(seen.c.work, "$.files_changed")
        is_about = (
            func.instr(text, form) > 0
            for text in (changed, passages.c.text)
            for form in unicode_forms(name)
        )
        exchanges = (
            select(said.c.row)
            .select_from(seen)
            .join(said, said.c.bundle == seen.c.bundle)
            .join(passages, passages.c.id == said.c.passage)
            .where(seen.c.kind == "observation", names_file(seen, file), *self.live(seen))
            .where(~self.hidden.drawer(seen), said.c.kind == "exchange", *self.live(said))
            .where(or_(*is_about))
        )
        return drawers.c.row.in_(exchanges.correlate(None))


EVERYTHING = Scope()
"""For projectors and bookkeeping, which show nothing to anybody."""
