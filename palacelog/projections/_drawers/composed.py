"""A drawer as its events make it, before it is a row."""

from collections.abc import Sequence
from typing import NamedTuple

from palacelog._results.basic import MessageRef, Work
from palacelog.projections._drawers.gist import Gist, Segment
from palacelog.projections._drawers.room_names import Choices


class Proposed(NamedTuple):
    """A fact that a model read from a drawer, with that drawer's time."""

    subject: str
    predicate: str
    object: str
    drawer: str
    time: str


class Composed(NamedTuple):
    id: str
    kind: str
    wing: str
    rooms: Choices
    has_stated_room: bool
    time: str
    whole: str
    """The file, conversation or note that the drawer is a part of."""
    text: str
    segments: Sequence[Segment]
    gist: Gist = Gist()
    context: str = ""
    """Words that help to find the drawer and are not in it, such as its file's path."""
    hall: str | None = None
    source: str | None = None
    line: int | None = None
    end_line: int | None = None
    session: str | None = None
    position: int = 0
    end_position: int = 0
    part: int = 0
    messages: Sequence[MessageRef] = ()
    agent: str | None = None
    extract: bool = False
    label: str | None = None
    title: str | None = None
    work: Work | None = None
    also_hidden_by: str | None = None
    cites: str | None = None
    by_model: bool = False
    proposed: Sequence[Proposed] = ()
    pinned: bool = False
    is_hidden: bool = False
