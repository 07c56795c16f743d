"""The harvest catalogue, which growers add to all morning."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

Cursor = tuple[datetime, int]


@dataclass(frozen=True)
class Listing:
    id: int
    fruit: str
    grower: str
    listed_at: datetime

    @property
    def cursor(self) -> Cursor:
        return self.listed_at, self.id


def page(listings: Iterable[Listing], after: Cursor | None = None, size: int = 20) -> list[Listing]:
    """Return the next listings, newest first.

    This is cursor pagination on (listed_at, id). With an offset, each new listing shifted the
    pages, and customers saw the same pears twice.
    """
    unseen = (listing for listing in listings if after is None or listing.cursor < after)
    return sorted(unseen, key=lambda listing: listing.cursor, reverse=True)[:size]
