"""What follows for a query from how many passages hold each of its terms."""

from collections.abc import Mapping

from sqlalchemy import Connection

from palacelog.projections._keywords import count_matches, count_passages
from palacelog.recall._query import Query, term_match

_ENOUGH_TO_TELL = 50
_EVERYWHERE = 0.5
_FREQUENT, _MOST_FREQUENT = 1500, 10


def weighed(connection: Connection, query: Query) -> Query:
    if (size := count_passages(connection)) < _ENOUGH_TO_TELL or len(query.terms) < 2:
        return query
    counts = {term: count_matches(connection, term_match(term)) for term in query.terms}
    common = frozenset(term for term, count in counts.items() if count > size * _EVERYWHERE)
    return query._replace(
        common=common if len(common) < len(counts) else frozenset(),
        promising="" if query.roots else _promising(counts),
    )


def _promising(counts: Mapping[str, int]) -> str:
    """A passage with one frequent term and no other stands no chance against enough with more."""
    terms = sorted(counts, key=counts.__getitem__, reverse=True)
    frequent = sum(counts[term] > _FREQUENT for term in terms[:_MOST_FREQUENT])
    if not frequent:
        return ""
    matches = [term_match(term) for term in terms]
    pairs = (
        f"({matches[n]} AND ({' OR '.join(matches[n + 1 : frequent])}))"
        for n in range(frequent - 1)
    )
    return " OR ".join([*matches[frequent:], *pairs])
