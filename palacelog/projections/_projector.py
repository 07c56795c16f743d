"""What the runner asks of a projector, and what it hands to one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import Connection

from palacelog.ledger._header import Event


class Batch(NamedTuple):
    connection: Connection
    after: int
    """The checkpoint that these events follow."""
    units: Sequence[Sequence[Event]]
    fetch: Callable[[Iterable[int]], dict[int, Event]]
    """Gives events, of this batch or an earlier one, by number."""

    def events(self) -> Iterator[Event]:
        return (event for unit in self.units for event in unit)


class Projector:
    """A function of events alone, whose result does not depend on where a batch ends.

    It may read what the projectors before it in the runner's table have written.
    """

    NAME: ClassVar[str]
    VERSION: ClassVar[int]
    """Raise it whenever the same events would give other rows."""

    def create(self, connection: Connection) -> None:
        """Create what SQLAlchemy's metadata cannot describe."""

    def apply(self, batch: Batch) -> None:
        raise NotImplementedError

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        """All live content in a fixed order, the same in any palace with the same events."""
        raise NotImplementedError

    def bookkeeping(self, connection: Connection) -> Iterable[Sequence[Any]]:
        """What else a replay of this very ledger must give, such as retired rows."""
        return ()
