"""What KnowledgeGraph returns. Every field can be read as an attribute or as a key."""

from msgspec import field

from palacelog._results.fact import Fact, Record

__all__ = ["Fact", "FactChange", "FactStats", "Overview"]


class FactChange(Record, frozen=True, kw_only=True):
    id: str
    """That of `fact`."""
    fact: Fact
    """The period that was added or ended, as it now stands."""
    superseded: Fact | None
    """The period that `supersede` ended."""
    changed: bool
    """False when the graph already said so, and nothing was appended."""
    warnings: list[str]
    removed: dict[str, int]
    """What the privacy filter took out, by kind."""


class Overview(Record, frozen=True, kw_only=True):
    """A part of the graph that is small enough to draw."""

    facts: list[Fact] = field(default_factory=list)
    """Past, current and future ones, by their starts."""
    holding: list[str] = field(default_factory=list)
    """The ids of those that held at the time asked about."""
    moments: dict[int, str] = field(default_factory=dict)
    """Up to 200 events that changed the graph, each with the time when it was recorded."""
    more: bool = False
    """True when facts were left out."""


class FactStats(Record, frozen=True, kw_only=True):
    entities: int = 0
    triples: int = 0
    """Periods of facts: current ones, expired ones, and those that have yet to begin."""
    current_facts: int = 0
    expired_facts: int = 0
    derived_facts: int = 0
    relationship_types: list[str] = field(default_factory=list)
