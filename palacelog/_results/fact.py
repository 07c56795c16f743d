"""A fact as readers get it. Importing this loads nothing heavy."""

from typing import Any

from msgspec import Struct


class Record(Struct, frozen=True):
    """A result whose fields can be read as keys too: `fact.subject` is `fact["subject"]`."""

    def keys(self) -> tuple[str, ...]:
        return self.__struct_fields__

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def __contains__(self, key: object) -> bool:
        return key in self.__struct_fields__

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            raise KeyError(key)
        return getattr(self, key)


class Fact(Record, frozen=True, kw_only=True):
    """A triple, with one period in which it was true."""

    subject: str
    predicate: str
    object: str
    valid_from: str | None
    """An ISO 8601 date or time. None when the start is not known."""
    valid_to: str | None
    """A date includes that day, and a time excludes its instant. None while no end is known."""
    current: bool
    """Whether it holds now, whatever time was asked about."""
    confidence: float
    direction: str | None = None
    """`outgoing` when the entity that was asked about is the subject, else `incoming`."""
    source: str | None
    """A drawer's id. For a derived fact it may also be a manifest's path, or `git`."""
    derived: bool
    model_written: bool = False
    """True for what a language model proposed, which nobody has confirmed."""
    wing: str | None
    id: str

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate} {self.object}"
