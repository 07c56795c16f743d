"""What KnowledgeGraph returns. Every field can be read as an attribute or as a key."""

from msgspec import field

from palacelog.projections._graph.fact import Fact, Record

__all__ = ["Fact", "FactChange", "FactStats"]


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


class FactStats(Record, frozen=True, kw_only=True):
    entities: int = 0
    triples: int = 0
    """Periods of facts: current ones, expired ones, and those that have yet to begin."""
    current_facts: int = 0
    expired_facts: int = 0
    derived_facts: int = 0
    relationship_types: list[str] = field(default_factory=list)
