"""How a turn's messages fill drawers, and what stays hidden when a mine rearranges them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from palacelog.ledger.drafts.base import Entry, Live
from palacelog.ledger.events import EditMade, ForgetSet, MessageMined, MoveMade, PinSet
from palacelog.text.names import make_id

# Characters in a drawer. Judgements: enough for a question and the start of its answer, and few
# enough to be about one thing. Changing them changes drawer ids.
_EXCHANGE_LENGTH = 1600
_CHAT_LENGTH = 600  # People change the subject sooner than an answer does.


class Slice(NamedTuple):
    """Consecutive parts of one message."""

    message: MessageMined
    parts: range
    start: int
    end: int

    @property
    def drawer_id(self) -> str:
        """That of a drawer which starts with it, unless that has its turn's."""
        return make_id("drawer", self.message.id, self.parts.start)


def rest_of(turn: str) -> str:
    """One id for all of a turn's drawers but the first, whose own ids change on mining."""
    return make_id("rest", turn)


def in_order(message: MessageMined) -> tuple[int, int, str]:
    return message.position, message.step, message.id


def slices_of(message: MessageMined) -> Iterator[Slice]:
    from palacelog.text.chunks import cut  # Slow to load, and a capture hook cuts nothing.

    for part, piece in enumerate(cut(message.text)):
        yield Slice(message, range(part, part + 1), piece.start, piece.end)


def pack(slices: Iterable[Slice]) -> Iterator[list[Slice]]:
    """Fill drawers from the front, so that a later message never changes an earlier drawer's id."""
    drawer: list[Slice] = []
    for new in slices:
        among_people = new.message.speaker and new.message.role == "user"
        limit = _CHAT_LENGTH if among_people else _EXCHANGE_LENGTH
        length = sum(item.end - item.start for item in [*drawer, new])
        answered = any(item.message.role == "assistant" for item in drawer)
        if drawer and length > limit and (answered or new.message.role != "assistant"):
            yield drawer
            drawer = []
        if drawer and drawer[-1].message is new.message:
            last = drawer.pop()
            new = new._replace(parts=range(last.parts.start, new.parts.stop), start=last.start)
        drawer.append(new)
    if drawer:
        yield drawer


def keep_hidden(
    stored: Iterable[tuple[MessageMined, MessageMined | None]],
    mined: Iterable[MessageMined],
    live: Live,
) -> Iterator[Entry]:
    """Forget, part by part, what forgotten or edited drawers hold in turns that a mine rearranges.

    A drawer's id says only where it starts, and holds while messages are added at its turn's end.
    Any other change may give its words to other drawers. So its extent is worked out from the turn
    as it was, and each part gets a forget that follows the drawer's, and is undone with it.

    `stored` has each message as it was before the mine, with the one that now has its words.
    """
    before, after, successors = defaultdict(list), defaultdict(list), {}
    for old, new in stored:
        if not old.is_aside and old.id not in successors:
            before[old.turn].append(old)
            successors[old.id] = new or old
    for message in mined:
        if not message.is_aside:
            after[message.turn].append((message.id, message.text))
    for turn, messages in before.items():
        messages.sort(key=in_order)
        if after[turn][: len(messages)] != [(old.id, old.text) for old in messages]:
            for id, drawer in _overridden(turn, messages, live):
                yield from _followers(id, drawer, successors, live)


def is_overridden(turn: str, messages: Iterable[MessageMined], live: Live) -> bool:
    """Whether the user has forgotten, edited, moved or pinned any of a turn's drawers."""
    ids = [make_id("drawer", turn, 0), make_id("observation", turn), rest_of(turn)]
    for piece in (piece for message in messages for piece in slices_of(message)):
        ids += [piece.drawer_id, ForgetSet.part_id(piece.message.id, piece.parts.start)]
    kinds = (ForgetSet, EditMade, MoveMade, PinSet)
    return any(isinstance(live(kind.key_of(id)), kind) for id in ids for kind in kinds)


def _overridden(
    turn: str, messages: Sequence[MessageMined], live: Live
) -> Iterator[tuple[str, list[Slice]]]:
    """The forgotten and edited drawers of a turn, also those from before an earlier change."""
    slices = [piece for message in messages for piece in slices_of(message)]
    for index, first in enumerate(slices):
        ids = [first.drawer_id]
        for id in ids if index else [*ids, make_id("drawer", turn, 0)]:
            if any(isinstance(live(kind.key_of(id)), kind) for kind in (ForgetSet, EditMade)):
                yield id, next(pack(slices[index:]))


def _followers(
    id: str, drawer: Sequence[Slice], successors: Mapping[str, MessageMined], live: Live
) -> Iterator[Entry]:
    leader = live(ForgetSet.key_of(id))
    first = (isinstance(leader, ForgetSet) and leader.follows) or id
    for old in drawer:
        new = successors[old.message.id]
        has_same_places = new.text.startswith(old.message.text[: old.end])
        for piece in slices_of(new):
            if not has_same_places or (piece.start < old.end and old.start < piece.end):
                part = ForgetSet(id=ForgetSet.part_id(new.id, piece.parts.start), follows=first)
                if not isinstance(live(part.key), ForgetSet):
                    yield Entry(part)
