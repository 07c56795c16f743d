"""What Palace returns about changes and their history. The fields are also keys of the JSON."""

from msgspec import Struct

from palacelog._results.basic import Drawer


class Revision(Struct, frozen=True):
    before: Drawer
    after: Drawer


class Changes(Struct, frozen=True, kw_only=True):
    """How a palace differs between two moments."""

    added: list[Drawer] = []
    retired: list[Drawer] = []
    edited: list[Revision] = []
    moved: list[Revision] = []
    """To another wing, room, hall or path."""
    rooms: dict[str, tuple[int, int]] = {}
    """For each `wing/room` whose size differs, its drawers before and after."""
    closets: list[str] = []
    """The rooms whose closets are made of other drawers."""
    wake_up_gained: list[str] = []
    wake_up_lost: list[str] = []
    facts_gained: list[str] = []
    facts_lost: list[str] = []


class Plan(Struct, frozen=True, kw_only=True):
    """What an operation did, or would do."""

    plan: str
    """A hash of the events. Applying can be made to refuse when it is no longer the same."""
    applied: bool
    operation: str | None
    events: int
    changes: Changes
    notices: list[str]
    """What was left alone, and why."""


class Version(Struct, frozen=True, kw_only=True):
    drawer: Drawer
    time: str
    """When the palace was told."""
    action: str
    operation: str
    event: int
    retired_by: str | None
    """The action that ended it."""


class Purged(Struct, frozen=True, kw_only=True):
    applied: bool
    drawers: list[Drawer]
    """Those that lose text, each as it last was."""
    events: int
    notices: list[str]


class Watch(Struct, frozen=True, kw_only=True):
    path: str
    mode: str
    minutes: float
    wing: str | None
