"""What is worth knowing about one passage. Closets, halls and wake-ups are made of these."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from palacelog._text.phrases import key_phrases, named_things, word_counts
from palacelog._text.statements.finding import Statement, find_statements

_TOPICS = 4
_ENTITIES = 4
_OWN_WORDS = 2.0


class Segment(NamedTuple):
    """A stretch of a drawer's text that is indexed and embedded apart from the rest."""

    start: int
    end: int
    personal: bool
    """Whether these are a person's own words, and not a file's or an assistant's."""


class Gist(NamedTuple):
    topics: Sequence[str] = ()
    entities: Sequence[str] = ()
    statements: Sequence[Statement] = ()


def gist_of(
    text: str, said: Sequence[Segment], *, is_code: bool = False, has_statements: bool = True
) -> Gist:
    """`said` marks each message of the text, without its speaker's name."""
    parts = [(text[start:end], start, personal) for start, end, personal in said]
    counts = word_counts(((part, weight_of(own)) for part, _, own in parts), is_code=is_code)
    statements = [
        found._replace(start=found.start + start, end=found.end + start)
        for part, start, personal in (parts if has_statements and not is_code else [])
        for found in find_statements(part, personal=personal)
    ]
    names = named_things("\n".join(part for part, *_ in parts), _ENTITIES, is_code=is_code)
    return Gist(key_phrases(counts, _TOPICS), names, statements)


def weight_of(personal: bool) -> float:
    return _OWN_WORDS if personal else 1.0


decode_gist = msgspec.json.Decoder(Gist).decode
decode_segments = msgspec.json.Decoder(list[Segment]).decode
