"""The user's moves, edits, pins, forgets and renamings, applied to composed drawers."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from palacelog.ledger.events import (
    EditMade,
    ForgetSet,
    MoveMade,
    Payload,
    PinSet,
    RoomsDeclared,
    WingRenamed,
)
from palacelog.ledger.renamings import Renamings
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    DeclaredRooms,
    Gist,
    RoomChoices,
    Segment,
    declared_room,
    gist_of,
)
from palacelog.text.labels import clipped
from palacelog.text.names import make_id, name_key
from palacelog.text.statements import hall_of

WING_PREFIXES = (WingRenamed.key_of(""), RoomsDeclared.key_of(""))
OVERRIDE_PREFIXES = tuple(kind.key_of("") for kind in (MoveMade, PinSet, ForgetSet, EditMade))

_QUOTED_KINDS = ("decision", "preference", "milestone", "problem", "emotion")


class Wings(Renamings):
    """The live renamings of wings, and the rooms that their project files declare."""

    def __init__(self, payloads: Iterable[Payload | None]) -> None:
        payloads = list(payloads)
        super().__init__(payloads)
        self._declared: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        for payload in sorted(filter(None, payloads), key=lambda payload: payload.key):
            if isinstance(payload, RoomsDeclared):
                self.names.add(name_key(payload.wing))
                self._declared[self.current(payload.wing)] += payload.rooms

    def declared(self, wing: str) -> DeclaredRooms:
        return self._declared.get(self.current(wing), [])

    def changed_in(self, later: "Wings") -> set[str]:
        """The wings whose drawers are filed otherwise under `later`."""
        return {
            self.current(name)
            for name in self.names | later.names
            if (self.current(name), self.declared(name))
            != (later.current(name), later.declared(name))
        }


def with_edit(drawer: ComposedDrawer, edit: Payload | None) -> ComposedDrawer:
    if not isinstance(edit, EditMade):
        return drawer
    segments = [Segment(0, len(edit.text), personal=drawer.kind != "file")]
    return drawer._replace(
        text=edit.text,
        segments=segments,
        gist=gist_of(edit.text, segments),
        title=drawer.title and clipped(edit.text.partition("\n")[0], 100),
    )


def with_quotes(drawers: Iterable[ComposedDrawer]) -> Iterator[ComposedDrawer]:
    """Each drawer and then, if it was mined with `--extract`, a quote of each statement."""
    for drawer in drawers:
        yield drawer
        seen = set()
        for statement in drawer.gist.statements if drawer.extract else ():
            text = drawer.text[statement.start : statement.end]
            if statement.kind in _QUOTED_KINDS and text not in seen:
                seen.add(text)
                yield drawer._replace(
                    id=_quote_id(drawer, text),
                    kind="quote",
                    cites=drawer.id,
                    label=statement.kind,
                    hall=hall_of([statement]),
                    text=text,
                    segments=[Segment(0, len(text), personal=False)],
                    context=statement.kind,
                    gist=Gist(),
                )


def with_overrides(
    drawers: Iterable[ComposedDrawer], wings: Wings, overrides: Mapping[str, Payload | None]
) -> Iterator[ComposedDrawer]:
    """Apply moves, pins, forgets, renamings and declared rooms.

    A quote has to come after the drawer that it cites, and is moved and hidden with it.
    """
    done: dict[str | None, ComposedDrawer] = {}
    forgotten = {override.id for override in overrides.values() if isinstance(override, ForgetSet)}
    for drawer in drawers:
        cited = done.get(drawer.cites)
        wing, rooms = (cited or drawer).wing, (cited or drawer).rooms
        move = overrides.get(MoveMade.key_of(drawer.id))
        if not isinstance(move, MoveMade):
            move = MoveMade(id=drawer.id)
        wing = wings.current(move.wing or wing)
        if move.room:
            rooms = RoomChoices.fixed(move.room)
        elif not (cited or drawer.has_stated_room) and (declared := wings.declared(wing)):
            path = drawer.source if drawer.kind == "file" else None
            if room := declared_room(declared, path or "", drawer.text):
                rooms = RoomChoices.fixed(room)
        done[drawer.id] = drawer._replace(
            wing=wing,
            rooms=rooms,
            hall=move.hall or drawer.hall or hall_of(drawer.gist.statements),
            pinned=isinstance(overrides.get(PinSet.key_of(drawer.id)), PinSet),
            is_hidden=not forgotten.isdisjoint([drawer.id, drawer.cites, drawer.also_hidden_by]),
            gist=_gist_without(drawer, forgotten) if forgotten else drawer.gist,
        )
        yield done[drawer.id]


def _gist_without(drawer: ComposedDrawer, forgotten: Container[str]) -> Gist:
    kept = [
        statement
        for statement in drawer.gist.statements
        if _quote_id(drawer, drawer.text[statement.start : statement.end]) not in forgotten
    ]
    return drawer.gist._replace(statements=kept)


def _quote_id(drawer: ComposedDrawer, text: str) -> str:
    return make_id("quote", drawer.id, text)
