"""What a tool is, what it is given and what it returns."""

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from palacelog.palace._palace import Palace

Json = dict[str, Any] | list[dict[str, Any]]


class Call(NamedTuple):
    palace: Palace
    notices: list[str]
    """What is added here is shown with the result."""
    protocol: str
    """How to use the tools that this client has."""


class Text(NamedTuple):
    """Recalled text, which is shown inside the frame. A page ends between blocks where it can."""

    blocks: list[str]
    advice: str = ""
    """The server's own words, which follow the frame."""


class Recalled(NamedTuple):
    """JSON that holds recalled text."""

    data: dict[str, Any]


Answer = Json | Text | Recalled


class Effect(Enum):
    READS = "reads"
    ADDS = "adds"
    RETIRES = "hides or ends something"


class Tool(NamedTuple):
    """A function's name, docstring and annotated parameters are all that a client sees of it."""

    function: Callable[..., Answer]
    effect: Effect = Effect.READS
    core: bool = False
    mempalace: bool | Callable[..., Answer] = False
    """Whether MemPalace has it, or the function that has MemPalace's arguments and keys."""
    short: bool = False
    """True when a reading tool's result always fits one page."""
