"""What one tool did with one new palace."""

from typing import NamedTuple

from _processes import Run

QUERY = "read a file line by line and parse it"
WING = "bench"
RESULTS = "5"
SEARCHES = 3
"""How many searches are timed, after one that warms the caches."""


class Trial(NamedTuple):
    mine: Run
    searches: list[Run]
    drawers: int
    files: set[str]
    """The files that have a drawer, by their paths inside the corpus."""
    rebuild: Run | None = None
