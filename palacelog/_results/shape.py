"""What Palace returns about its shape and its layers. The fields are also keys of the JSON."""

from msgspec import Struct


class Room(Struct, frozen=True, kw_only=True):
    wing: str
    room: str
    drawers: int
    halls: dict[str, int]
    latest: str | None
    """The time of its newest drawer."""


class Tunnel(Struct, frozen=True, kw_only=True):
    ends: list[Room]
    id: str | None = None
    """None for the automatic tunnel between rooms of one name."""
    label: str | None = None


class Step(Struct, frozen=True, kw_only=True):
    """A room that `traverse` reached."""

    room: str
    wings: list[str]
    halls: list[str]
    count: int
    hop: int
    connected_via: list[str]
    """The wings, or the labels of the tunnels, that lead to it."""


class GraphStats(Struct, frozen=True, kw_only=True):
    total_rooms: int
    tunnel_rooms: int
    total_edges: int
    rooms_per_wing: dict[str, int]
    top_tunnels: list[Tunnel]


class Cited(Struct, frozen=True, kw_only=True):
    """A whole statement, and the id to cite for it."""

    text: str
    id: str
    kind: str
    wing: str | None = None
    date: str | None = None
    weight: float = 0.0


class Closet(Struct, frozen=True, kw_only=True):
    """An extractive summary of a room, a source or a session."""

    name: str
    drawers: int
    first: str
    last: str
    topics: list[str]
    entities: list[str]
    sentences: list[Cited]
    drawer_ids: list[str]
    """Of the drawers that are most typical of it."""


class Context(Struct, frozen=True, kw_only=True):
    """Text for an assistant to read, within a budget."""

    text: str
    tokens: int
    ids: list[str]
    """What the text cites."""
    omitted: int
    """How many more statements or drawers were considered, and did not fit."""


class Compressed(Struct, frozen=True, kw_only=True):
    text: str
    tokens: int
    plain_tokens: int
    """What the same statements cost written out."""


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    wing: str
    description: str | None
    entries: int
    last_entry: str | None
