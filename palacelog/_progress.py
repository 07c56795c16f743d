"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, how much of it is done, and how much there is in all."""


def unreported(stage: str, done: int, total: int) -> None:
    """The Progress of a caller who does not ask."""
