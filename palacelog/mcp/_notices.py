"""Bringing a shared palace's notices to the call that caused them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_of_call: ContextVar[list[str] | None] = ContextVar("notices", default=None)


@contextmanager
def collected() -> Iterator[list[str]]:
    notices: list[str] = []
    token = _of_call.set(notices)
    try:
        yield notices
    finally:
        _of_call.reset(token)


def to_caller(otherwise: Callable[[str], None]) -> Callable[[str], None]:
    """A `notify` for a palace. `otherwise` gets the notices that no tool's call caused."""

    def notify(notice: str) -> None:
        if (notices := _of_call.get()) is None:
            otherwise(notice)
        else:
            notices.append(notice)

    return notify
