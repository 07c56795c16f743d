"""The user's moves, edits, pins, forgets and renamings, applied to composed drawers."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from palacelog.ledger.events import (
    ConversationMined,
    EditMade,
    ForgetSet,
    MoveMade,
    Payload,
    PinSet,
    RoomsDeclared,
    WingRenamed,
)
from palacelog.ledger.renamings import Renamings
from palacelog.projections.drawers.coding_rooms import is_coding, rooms_for_turn, with_work
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    DeclaredRooms,
    Gist,
    RoomChoices,
    Segment,
    declared_room,
    gist_of,
    rooms_for_text,
    weight_of,
)
from palacelog.text.labels import clipped
from palacelog.text.names import make_id, name_key
from palacelog.text.statements import Statement, find_statements, hall_of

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
    is_about_its_text = drawer.kind in ("note", "diary") and not drawer.has_stated_room
    return drawer._replace(
        rooms=rooms_for_text([(edit.text, weight_of(personal=True))], drawer.wing)
        if is_about_its_text
        else drawer.rooms,
        work=drawer.work and replace(drawer.work, request="", conclusion="", title_from=None),
        part_ids=(),
        context="" if drawer.work else drawer.context,
        text=edit.text,
        segments=segments,
        gist=gist_of(edit.text, segments),
        title=drawer.title and clipped(edit.text.partition("\n")[0], 100),
    )


def with_turn(
    drawers: Sequence[ComposedDrawer],
    chat: ConversationMined,
    overrides: Mapping[str, Payload | None],
) -> Sequence[ComposedDrawer]:
    """Make the drawers of one turn follow a forget, an edit or a move of any of its exchanges.

    They have been edited already. The observation retells the exchanges, so it is hidden with a
    forgotten one, goes to the wing of a moved one, and after an edit keeps only what the tools did.
    The room and the search context were made from all of the turn's words, and are made again from
    those that are still shown.
    """
    session = overrides.get(ForgetSet.key_of(ForgetSet.session_id(chat.session, chat.id)))
    if isinstance(session, ForgetSet) and session.before:
        began = min(datetime.fromisoformat(drawer.time).timestamp() for drawer in drawers)
        if began <= datetime.fromisoformat(session.before).timestamp():
            return [drawer._replace(is_hidden=True) for drawer in drawers]

    def has(kind: type[Payload], *ids: str | None) -> bool:
        return any(id and isinstance(overrides.get(kind.key_of(id)), kind) for id in ids)

    said = [drawer for drawer in drawers if drawer.kind == "exchange"]
    moves = (overrides.get(MoveMade.key_of(drawer.id)) for drawer in said)
    if wings := [move.wing for move in moves if isinstance(move, MoveMade) and move.wing]:
        drawers = [
            drawer._replace(wing=wings[0]) if drawer.kind == "observation" else drawer
            for drawer in drawers
        ]
    shown = [drawer for drawer in said if not has(ForgetSet, *drawer.hidden_by)]
    edited = [drawer for drawer in shown if has(EditMade, drawer.id)]
    if len(shown) == len(said) and not edited:
        return drawers
    passages = [
        (drawer.text[start:end], weight_of(personal))
        for drawer in shown
        if not drawer.is_hidden
        for start, end, personal in drawer.segments
    ]
    rooms = rooms_for_text(passages, drawers[0].wing, chat.branch, chat.title, stands_alone=False)
    following = []
    for drawer in drawers:
        if drawer.kind == "exchange":
            drawer = drawer._replace(context=chat.title or "")
        elif len(shown) < len(said):
            drawer = drawer._replace(is_hidden=True)
        elif not has(EditMade, drawer.id):
            drawer = _without_what_was_said(drawer, edited[0].text)
        if is_coding(chat) and not drawer.has_stated_room:
            drawer = drawer._replace(rooms=rooms_for_turn(chat, drawer.branch))
            rooms = with_work(drawer, drawer.work) if drawer.work else drawer.rooms
        following.append(drawer if drawer.has_stated_room else drawer._replace(rooms=rooms))
    return following


def _without_what_was_said(observation: ComposedDrawer, new_text: str) -> ComposedDrawer:
    title = clipped(new_text.strip().partition("\n")[0].removeprefix("User: "), 100)
    done = observation.text.partition("\nConclusion: ")[0].split("\n")[1:]
    text = "\n".join([title, *done])
    segments = [Segment(0, len(text), personal=False)]
    return observation._replace(
        title=title,
        text=text,
        segments=segments,
        gist=gist_of(text, segments, has_statements=False),
        context="",
        work=observation.work
        and replace(observation.work, request=title, conclusion="", title_from=None),
    )


def with_quotes(drawers: Iterable[ComposedDrawer]) -> Iterator[ComposedDrawer]:
    """Each drawer and then, if it was mined with `--extract`, a quote of each statement.

    Earlier releases showed them all, and their ids may have been cited. So a quote that is not
    worth showing is made too: it is never live unless the user pinned or moved it, but resolves.
    """
    for drawer in drawers:
        yield drawer
        seen = set()
        for text, statement in _statements_of(drawer) if drawer.extract else ():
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
                    is_weak=not statement.is_quotable,
                )


def _statements_of(drawer: ComposedDrawer) -> Iterator[tuple[str, Statement]]:
    """Its statements, and those that earlier releases took for the user's in what was pasted."""
    text, pasted = drawer.text, drawer.gist.pasted
    yield from ((text[found.start : found.end], found) for found in drawer.gist.statements)
    parts = [
        text[start:end]
        for start, end, personal in (drawer.segments if pasted else ())
        if personal or any(first <= start < last for first, last in pasted)
    ]
    # A sentence could run on from a typed line into a pasted one.
    for part in dict.fromkeys([*parts, "\n".join(parts)]):
        for found in find_statements(part, personal=True):
            yield part[found.start : found.end], found._replace(is_quotable=False)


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
        pinned = isinstance(overrides.get(PinSet.key_of(drawer.id)), PinSet)
        is_unwanted = drawer.is_weak and not (pinned or isinstance(move, MoveMade))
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
            pinned=pinned,
            is_hidden=drawer.is_hidden or is_unwanted or not forgotten.isdisjoint(drawer.hidden_by),
            gist=_gist_without(drawer, forgotten) if forgotten else drawer.gist,
        )
        yield done[drawer.id]


def _gist_without(drawer: ComposedDrawer, forgotten: Container[str]) -> Gist:
    kept, spans = [], []
    for statement in drawer.gist.statements:
        if _quote_id(drawer, drawer.text[statement.start : statement.end]) in forgotten:
            spans.append((statement.start, statement.end))
        else:
            kept.append(statement)
    return drawer.gist._replace(statements=kept, forgotten=spans)


def _quote_id(drawer: ComposedDrawer, text: str) -> str:
    return make_id("quote", drawer.id, text)
