"""What an exchange asks of a remote."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from palacelog._errors import RemoteError
from palacelog.ledger._receiving import Place, Record


class Tip(NamedTuple):
    sequence: int
    hash: bytes
    """Or the start of it."""


class Unfinished(Exception):
    """The rest of an origin's events are still being copied. The message names the file."""


class Unsound(RemoteError):
    """Something on the remote is damaged. The rest of it can still be used."""


class Remote(Protocol):
    """A remote holds a gapless start of each origin's chain. Reading never changes it."""

    waiting: list[str]
    """What could not be read or erased yet, since `tips` was last called."""

    def tips(self) -> dict[str, Tip]: ...

    def read(self, origin: str, after: int, through: int) -> Iterator[Record]:
        """Unverified events, each with its sequence as its number. May raise Unfinished."""

    def write(self, records: Sequence[Record]) -> None:
        """Add whole units of one origin, durably. Those that it holds already are no error."""

    def withheld(self) -> set[Place]:
        """The events that came without their payloads. Purged ones are not among them."""

    def deliver(self, records: Sequence[Record]) -> None:
        """Fill in the payloads of those that are withheld."""

    def erase(self, places: Collection[Place]) -> None:
        """Erase these payloads for good. It is quick when they are gone already."""

    def where(self, place: Place) -> str:
        """What to call the part of the remote that an event was read from."""

    def close(self) -> None: ...
