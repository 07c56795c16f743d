"""What the user has said about wings and single drawers, laid over what their sources say."""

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
from palacelog.projections.drawers.model import (
    Choices,
    Composed,
    Declared,
    Gist,
    Segment,
    declared_room,
    gist_of,
)
from palacelog.text.labels import clipped
from palacelog.text.names import make_id, name_key
from palacelog.text.statements import hall_of

ABOUT_WINGS = (WingRenamed.key_of(""), RoomsDeclared.key_of(""))
ABOUT_A_DRAWER = tuple(kind.key_of("") for kind in (MoveMade, PinSet, ForgetSet, EditMade))

_QUOTED = ("decision", "preference", "milestone", "problem", "emotion")


class Wings:
    def __init__(self, payloads: Iterable[Payload | None]) -> None:
        payloads = list(payloads)
        self._renamed = {
            name_key(one.old): name_key(one.wing)
            for one in payloads
            if isinstance(one, WingRenamed) and name_key(one.old) != name_key(one.wing)
        }
        self._declared: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        self._names = set(self._renamed) | set(self._renamed.values())
        for one in sorted(filter(None, payloads), key=lambda one: one.key):
            if isinstance(one, RoomsDeclared):
                self._names.add(name_key(one.wing))
                self._declared[self.current(one.wing)] += one.rooms

    def current(self, wing: str) -> str:
        """The key of the wing that a name leads to."""
        path = [name_key(wing)]
        while (following := self._renamed.get(path[-1])) is not None:
            if following in path:  # Two copies of a palace renamed two wings into each other.
                return min(path[path.index(following) :])
            path.append(following)
        return path[-1]

    def declared(self, wing: str) -> Declared:
        return self._declared.get(self.current(wing), [])

    def changed_in(self, later: "Wings") -> set[str]:
        """The wings whose drawers are filed otherwise under `later`."""
        return {
            self.current(name)
            for name in self._names | later._names
            if (self.current(name), self.declared(name))
            != (later.current(name), later.declared(name))
        }


def edited(drawer: Composed, edit: Payload | None) -> Composed:
    if not isinstance(edit, EditMade):
        return drawer
    segments = [Segment(0, len(edit.text), personal=drawer.kind != "file")]
    return drawer._replace(
        text=edit.text,
        segments=segments,
        gist=gist_of(edit.text, segments),
        title=drawer.title and clipped(edit.text.partition("\n")[0], 100),
    )


def with_quotes(drawers: Iterable[Composed]) -> Iterator[Composed]:
    for drawer in drawers:
        yield drawer
        seen = set()
        for statement in drawer.gist.statements if drawer.extract else ():
            text = drawer.text[statement.start : statement.end]
            if statement.kind in _QUOTED and text not in seen:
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


def shaped(
    drawers: Iterable[Composed], wings: Wings, said: Mapping[str, Payload | None]
) -> Iterator[Composed]:
    """A quote must follow the drawer that it cites, and shares its fate."""
    done: dict[str | None, Composed] = {}
    forgotten = {one.id for one in said.values() if isinstance(one, ForgetSet)}
    for drawer in drawers:
        cited = done.get(drawer.cites)
        wing, rooms = (cited or drawer).wing, (cited or drawer).rooms
        move = said.get(MoveMade.key_of(drawer.id))
        if not isinstance(move, MoveMade):
            move = MoveMade(id=drawer.id)
        wing = wings.current(move.wing or wing)
        if move.room:
            rooms = Choices.fixed(move.room)
        elif not (cited or drawer.has_stated_room) and (declared := wings.declared(wing)):
            path = drawer.source if drawer.kind == "file" else None
            if room := declared_room(declared, path or "", drawer.text):
                rooms = Choices.fixed(room)
        done[drawer.id] = drawer._replace(
            wing=wing,
            rooms=rooms,
            hall=move.hall or drawer.hall or hall_of(drawer.gist.statements),
            pinned=isinstance(said.get(PinSet.key_of(drawer.id)), PinSet),
            is_hidden=not forgotten.isdisjoint([drawer.id, drawer.cites, drawer.also_hidden_by]),
            gist=_without(drawer, forgotten) if forgotten else drawer.gist,
        )
        yield done[drawer.id]


def _without(drawer: Composed, forgotten: Container[str]) -> Gist:
    kept = [
        one
        for one in drawer.gist.statements
        if _quote_id(drawer, drawer.text[one.start : one.end]) not in forgotten
    ]
    return drawer.gist._replace(statements=kept)


def _quote_id(drawer: Composed, text: str) -> str:
    return make_id("quote", drawer.id, text)
