"""Which entities a text names."""

import re
from collections.abc import Iterator

from sqlalchemy import Connection, exists, or_, select

from palacelog._text.terms import UNSPACED_RUN
from palacelog.ledger._drafts.triples import entity_key
from palacelog.projections._graph.tables import triples
from palacelog.projections._tables import among

_MOST_PIECES = 200
_LONGEST_NAME = 12  # In pieces.
# A name begins and ends with a piece: a word, a sign, or a character of a script without spaces.
_CHARACTER = UNSPACED_RUN.pattern.removesuffix("+")
_PIECE = re.compile(rf"{_CHARACTER}|(?:(?!{_CHARACTER})[\w\u0300-\u036f\u0900-\u0dff-])+[+#]*|\S")


def mentioned(connection: Connection, text: str) -> list[str]:
    """The keys of the entities in `text`, in order, less those that are part of a longer one."""
    candidates = list(_candidates(text))
    key = among({key for _, key in candidates}).subquery().c.value
    is_entity = or_(*(exists().where(triples.c[side] == key) for side in ("subject", "object")))
    known = set(connection.scalars(select(key).where(is_entity)))
    found, reached = [], 0
    for end, name in candidates:
        if name in known and end > reached:
            found.append(name)
            reached = end
    return list(dict.fromkeys(found))


def _candidates(text: str) -> Iterator[tuple[int, str]]:
    """The end and key of every run of pieces: from the left, and the longest first."""
    spans = [piece.span() for piece in _PIECE.finditer(text)][:_MOST_PIECES]
    for index, (start, _) in enumerate(spans):
        for _, end in reversed(spans[index : index + _LONGEST_NAME]):
            yield end, entity_key(text[start:end])
