"""Changing where things are filed and what is shown. Each change is one operation."""

from collections.abc import Sequence

from sqlalchemy import Connection

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.drafts.base import Draft, EditDraft, Statements, tunnel_between
from palacelog.ledger.drafts.triples import TripleDraft, Wording
from palacelog.ledger.events import (
    ArchiveSet,
    ForgetSet,
    MoveMade,
    Payload,
    PinSet,
    Retracted,
    TripleStated,
    TunnelMade,
    WingRenamed,
)
from palacelog.ledger.store import Operation
from palacelog.projections.drawers.history import provisional_ids
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.graph.queries import endings_of_derived
from palacelog.results import Drawer
from palacelog.services.access import ReadService, selected, wings_of
from palacelog.services.requests import Filters, Selection
from palacelog.services.runtime import Runtime
from palacelog.text.names import make_id, name_key


class EditService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._reads = reads

    def rename_wing(self, old: str, new: str) -> None:
        (source,) = self._wing_keys([old])
        leads_to = self._runtime.read(wings_of).current(new)
        if leads_to != source and leads_to != name_key(new):
            raise UsageError(f"{new!r} is a former name of {leads_to!r}, and still leads there")
        if leads_to != source and leads_to in self._reads.wing_sizes():
            raise UsageError(f"there is a wing {new!r} already; `merge-wings` joins two")
        changes: list[Payload] = [_renaming(source, new)]
        if name_key(new) != source and leads_to == source:  # Back to a former name.
            changes.append(Retracted(id=_renaming(new, new).key))
        self._refile("rename-wing", changes, [source], new)

    def merge_wings(self, sources: Sequence[str], into: str) -> None:
        *keys, target = self._wing_keys([*sources, into])
        if target in keys or not keys:
            raise UsageError(f"name one or more other wings to merge into {into!r}")
        names_by_key = {name_key(name): name for name in self._reads.counts("wing", Filters())}
        changes = [_renaming(key, names_by_key[target]) for key in keys]
        self._refile("merge-wings", changes, keys, names_by_key[target])

    def move(
        self, ids: Sequence[str], wing: str | None, room: str | None, hall: str | None
    ) -> list[Drawer]:
        moves = []
        for drawer in self._live(ids):
            held = self._ledger.live(MoveMade, drawer.id) or MoveMade(id=drawer.id)
            # Its room was chosen among those of the wing that it leaves, and goes with it.
            kept = held.room or (drawer.room if wing else None)
            moves.append(
                MoveMade(
                    id=drawer.id, wing=wing or held.wing, room=room or kept, hall=hall or held.hall
                )
            )
        self._append("move", moves)
        return self._live(ids)

    def pin(self, ids: Sequence[str]) -> list[Drawer]:
        self._append("pin", [PinSet(id=drawer.id) for drawer in self._live(ids)])
        return self._live(ids)

    def unpin(self, ids: Sequence[str]) -> list[Drawer]:
        pinned = [drawer for drawer in self._live(ids) if drawer.pinned]
        self._append("unpin", [Retracted(id=PinSet.key_of(drawer.id)) for drawer in pinned])
        return self._live(ids)

    def forget(self, selection: Selection, *, apply: bool) -> list[Drawer]:
        def read(views: Connection) -> tuple[list[Drawer], list[str]]:
            rows = [span.row for span in selected(views, self._reads, selection)]
            drawers = list(by_rows(views, rows).values())
            ids = [drawer.id for drawer in drawers]
            return drawers, ids + provisional_ids(views, ids)

        self._live(selection.ids)
        drawers, ids = self._runtime.read(read)
        if apply:
            self._append("forget", [ForgetSet(id=id) for id in dict.fromkeys(ids)])
        return drawers

    def edit(self, id: str, text: str) -> Drawer:
        (drawer,) = self._live([id])
        if drawer.cites:
            raise UsageError(f"a quote is verbatim; edit its drawer, {drawer.cites[:8]}")
        if text != drawer.text:
            self._ledger.append(Operation.begin("edit"), [EditDraft(id=drawer.id, text=text)])
        return self._live([drawer.id])[0]

    def archive(self, wing: str, *, is_archived: bool) -> None:
        (key,), current = self._wing_keys([wing]), self._runtime.read(wings_of).current
        held = [entry for entry in self._ledger.all_live(ArchiveSet) if current(entry.wing) == key]
        if not is_archived:
            self._append("unarchive", [Retracted(id=entry.key) for entry in held])
        elif not held:
            self._append("archive", [ArchiveSet(id=make_id("archive", key), wing=wing)])

    def add_tunnel(self, first: Filters, second: Filters, label: str | None) -> str:
        scopes = self._runtime.read(
            lambda views: [self._reads.scope(views, end) for end in (first, second)]
        )
        ends = [(scope.wings[0], scope.room or "") for scope in scopes]
        if ends[0] == ends[1]:
            raise UsageError("a tunnel needs two different rooms")
        tunnel = tunnel_between(*ends, label=label)
        self._append("tunnel", [tunnel])
        return tunnel.id

    def remove_tunnel(self, id: str) -> None:
        found = [
            tunnel
            for tunnel in self._ledger.all_live(TunnelMade)
            if id and tunnel.id.startswith(id)
        ]
        if len(found) != 1:
            raise NotFoundError(
                f"{'several tunnels begin with' if found else 'no tunnel is'} {id!r}"
            )
        self._append("tunnel", [Retracted(id=found[0].key)])

    def _wing_keys(self, names: Sequence[str]) -> tuple[str, ...]:
        filters = Filters.checked(names)
        return self._runtime.read(lambda views: self._reads.scope(views, filters)).wings

    def _live(self, ids: Sequence[str]) -> list[Drawer]:
        drawers = list({drawer.id: drawer for drawer in self._reads.by_ids(ids)}.values())
        for drawer in drawers:
            if not drawer.live:
                raise NotFoundError(
                    f"drawer {drawer.short_id} has been replaced by a newer version"
                )
        return drawers

    def _refile(
        self, action: str, changes: Sequence[Payload], sources: Sequence[str], wing: str
    ) -> None:
        """Derived facts follow their wing, so the ends that the user gave them go along."""
        moving = [key for key in sources if key != name_key(wing)]
        ids = self._runtime.read(lambda views: endings_of_derived(views, moving))
        ends = [end for id in ids if (end := self._ledger.live(TripleStated, id))]
        retractions = [Retracted(id=end.key) for end in ends]
        drafts: list[Draft] = [Statements(payloads=[*changes, *retractions])]
        drafts += [
            TripleDraft(
                wording=Wording.of(wing, end.predicate, end.object),
                valid_from=end.valid_from,
                valid_to=end.valid_to,
                confidence=end.confidence,
                source=end.source,
                wing=wing,
            )
            for end in ends
        ]
        self._ledger.append(Operation.begin(action), drafts)

    def _append(self, action: str, payloads: Sequence[Payload]) -> None:
        self._ledger.append(Operation.begin(action), [Statements(payloads=payloads)])


def _renaming(old: str, new: str) -> WingRenamed:
    return WingRenamed(id=make_id("wing", name_key(old)), old=name_key(old), wing=new)
