"""Reading drawers and status, limited to the wings that the caller may see."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy import Connection

from palacelog.errors import NotFoundError
from palacelog.ledger.events import ArchiveSet, CommitMined, EditMade
from palacelog.projections import runner
from palacelog.projections.declarations import declared
from palacelog.projections.drawers import queries as drawer_queries
from palacelog.projections.drawers.conversations import full_session, sessions_beginning
from palacelog.projections.drawers.history import Span, matching, news, spans_with_any
from palacelog.projections.drawers.queries import full_id
from palacelog.projections.graph.queries import with_id
from palacelog.projections.scope import EVERYTHING, Scope
from palacelog.projections.vectors import projector as vectors
from palacelog.results import Drawer, Fact, News, Status
from palacelog.services.gate_out import gate_for, refuse_hidden, visible_scope, wings_of
from palacelog.services.remote_state import remotes_of
from palacelog.services.requests import Filters, Selection, local_now
from palacelog.services.runtime import Runtime
from palacelog.services.split_projects import find_splits
from palacelog.text.dates import parse_instant
from palacelog.text.labels import count_tokens
from palacelog.text.names import GENERAL, name_key


class ReadService:
    def __init__(self, runtime: Runtime, own_wing: Callable[[], str]) -> None:
        self._runtime = runtime
        self.gate = gate_for(runtime.config.settings, own_wing)

    def drawer(self, id: str) -> Drawer:
        """A wake-up cites triples too, so a triple's id gives it in the form of a drawer."""
        try:
            return self.by_ids([id])[0]
        except NotFoundError:
            facts = self._runtime.views.read(
                lambda views: with_id(views, self.gate(views), id.strip().lower(), local_now())
            )
            if len(facts) != 1:
                raise
            return _as_drawer(facts[0])

    def by_ids(self, ids: Sequence[str]) -> list[Drawer]:
        def read(views: Connection) -> list[Drawer]:
            scope = self.gate(views)
            return [self._by_id(views, scope, id) for id in ids]

        return self._runtime.read(read)

    def _by_id(self, views: Connection, scope: Scope, id: str) -> Drawer:
        """A rewritten commit has its successor's words, so what hides or edits those covers it."""
        ledger = self._runtime.ledger
        drawer = drawer_queries.by_id(views, scope, id)
        seen = [drawer.id]
        while drawer.commit and (commit := ledger.live(CommitMined, seen[-1])):
            successor = CommitMined.id_of(commit.successor or "")
            if commit.fate != "rewritten" or successor in seen:
                break
            seen.append(successor)
            if spans_with_any(views, id=[successor]):
                later = drawer_queries.by_id(views, scope, successor)  # It raises if it is hidden.
                drawer = later if ledger.live(EditMade, successor) else drawer
        return drawer

    def why_gone(self, drawer: Drawer) -> NotFoundError:
        """The error for a change to a drawer that is no longer live."""
        versions = self._runtime.read(lambda views: spans_with_any(views, id=[drawer.id]))
        ends = self._runtime.ledger.numbered([max(span.retired or 0 for span in versions)])
        action = next((event.header.action for event in ends.values()), "")
        removed = {"undo": "was removed by an undo", "sync": "was removed by a sync"}
        reason = removed.get(action, "has been replaced by a newer version")
        return NotFoundError(f"drawer {drawer.short_id} {reason}")

    def drawers(self, filters: Filters) -> list[Drawer]:
        return self._runtime.read(
            lambda views: drawer_queries.in_scope(views, self.scope(views, filters))
        )

    def counts(self, kind: str, filters: Filters) -> dict[str, int]:
        return self._runtime.read(
            lambda views: drawer_queries.counts(views, kind, self.scope(views, filters))
        )

    def wing_sizes(self) -> dict[str, int]:
        """Drawer counts by wing key. They include confidential wings, so never show them."""
        sizes = self._runtime.read(lambda views: drawer_queries.counts(views, "wing", EVERYTHING))
        return {name_key(name): size for name, size in sizes.items()}

    def first_with_drawers(self, wings: Sequence[str]) -> str | None:
        """The first of some wings in which the caller can see a drawer."""
        current = self._runtime.read(wings_of).current
        held = set(map(name_key, self.counts("wing", Filters())))
        return next((wing for wing in wings if current(wing) in held), None)

    def notices_of_splits(self, among: Collection[str]) -> list[str]:
        """What to tell someone who has filled these wings, if a project is split over two."""
        ledger, confidential = (
            self._runtime.ledger,
            self._runtime.config.settings.confidential_wings,
        )
        splits = find_splits(ledger, self.counts("wing", Filters()), confidential, among)
        return [f"{split.message}. {split.fix}" for split in splits]

    def news(self, wings: tuple[str, ...], after: int | None, limit: int) -> News:
        def read(views: Connection) -> News:
            scope = self.scope(views, Filters(wing=wings), may_be_empty=True)
            return news(views, scope, after, limit)

        return self._runtime.read(read)

    def status(self) -> Status:
        runtime = self._runtime
        wings = self.counts("wing", Filters())
        positions = dict.fromkeys(runner.versions(), runtime.views.upgraded_position())
        positions[vectors.NAME] = runtime.index.position()
        head = runtime.ledger.head()
        return Status(
            palace=str(runtime.config.layout.root),
            events=head,
            drawers=sum(wings.values()),
            wings=wings,
            lag={name: head - position for name, position in positions.items()},
            embedder=runtime.config.model.name,
            remotes=remotes_of(runtime.ledger),
        )

    def scope(
        self,
        views: Connection,
        filters: Filters,
        *,
        may_be_empty: bool = False,
        is_current: bool = False,
    ) -> Scope:
        """Raises NotFoundError for a wing or room that does not exist.

        With `is_current`, archived wings are left out unless wings are named.
        """
        known_at = filters.known_at
        if known_at is not None and not isinstance(known_at, int):
            known_at = self._runtime.ledger.number_at(known_at)
        wings = tuple(map(wings_of(views, known_at).current, filters.wing)) if filters.wing else ()
        settings, inside = self._runtime.config.settings, filters.inside
        visible = visible_scope(views, settings, inside) if inside else self.gate(views)
        refuse_hidden(visible, filters.wing)
        ever = visible._replace(known_at=known_at)
        for name, key in zip(filters.wing, () if may_be_empty else wings, strict=False):
            drawer_queries.known_key(views, "wing", name if name_key(name) == key else key, ever)
        if is_current and not wings and (archived := declared(views, ArchiveSet, known_at)):
            current = wings_of(views, known_at).current
            ever = ever._replace(without=tuple(current(entry.wing) for entry in archived))
        in_wings = ever._replace(wings=wings)
        return in_wings._replace(
            room=filters.room and drawer_queries.known_key(views, "room", filters.room, in_wings),
            hall=filters.hall,
            kinds=filters.type,
            file=filters.file,
            session=filters.session and full_session(views, ever, filters.session),
            with_commits=bool(filters.session),
            since=filters.since.timestamp() if filters.since else None,
            before=filters.before.timestamp() if filters.before else None,
        )


def _as_drawer(fact: Fact) -> Drawer:
    period = (("from", fact.valid_from), ("to", fact.valid_to))
    text = " ".join([fact.sentence, *(f"{word} {time}" for word, time in period if time)])
    return Drawer(
        id=fact.id,
        short_id=fact.id[:8],
        text=text,
        wing=fact.wing or GENERAL,
        room=GENERAL,
        hall="hall_facts",
        kind="fact",
        time=parse_instant(fact.valid_from or local_now()).isoformat(),
        source=fact.source,
        session=None,
        tokens=count_tokens(text),
        messages=[],
        live=True,
    )


def selected(
    views: Connection, reads: ReadService, selection: Selection, *, with_the_past: bool = False
) -> list[Span]:
    """Each drawer that meets every condition, as it last was."""
    filters = Filters.checked(selection.wing)
    scope = reads.scope(views, filters, may_be_empty=with_the_past)
    ids = [full_id(views, scope, id) for id in selection.ids]
    found = matching(views, scope, ids, selection.source, selection.session)
    latest = {span.id: span for span in sorted(found, key=lambda span: span.retired is None)}
    spans = [span for span in latest.values() if with_the_past or span.retired is None]
    if not spans:
        # A prefix is not taken here: purging "s1" a second time would go on to "s10".
        begun = sessions_beginning(views, scope, selection.session) if selection.session else []
        if len(begun) == 1 and begun != [selection.session]:
            raise NotFoundError(f"no drawer is selected; give the session's whole id, {begun[0]}")
        raise NotFoundError("no drawer is selected; `palacelog drawers` lists sources and sessions")
    return spans
