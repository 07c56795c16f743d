"""Which parts of a passage are embedded, and under which keys their vectors are cached."""

import re

from palacelog._text.names import make_id
from palacelog._text.statements.sentences import sentences
from palacelog.projections._drawers.gist import decode_segments

Texts = dict[str, list[str]]
"""For each key, the texts whose vectors are cached under it as one matrix."""

_SPOKEN = range(60, 3000)  # A shorter text is one thought, and a longer one was pasted.
_SCRAP, _THOUGHT, _MOST_THOUGHTS = 30, 110, 16
_SPEAKER = re.compile(r"^\w[\w .-]{0,30}: ", re.MULTILINE)


def indexed_texts(text: str, segments: str) -> Texts:
    """Each side of an exchange. Chroma holds their vectors."""
    parts = (text[start:end] for start, end, _ in decode_segments(segments))
    return {make_id(part): [part] for part in parts}


def spoken_parts(text: str, segments: str) -> dict[str, str]:
    """A person's own words, by the key of their sentences' vectors.

    People mention what matters in passing, and the vector of a whole message hardly shows that.
    These vectors only score candidates, and so stay out of Chroma.
    """
    parts = (text[start:end] for start, end, personal in decode_segments(segments) if personal)
    return {make_id("sentences", part): part for part in parts if len(part) in _SPOKEN}


def sentence_texts(text: str, segments: str) -> Texts:
    found = {key: _thoughts(part) for key, part in spoken_parts(text, segments).items()}
    return {key: some[:_MOST_THOUGHTS] for key, some in found.items() if len(some) > 1}


def _thoughts(text: str) -> list[str]:
    """Sentences, with short ones joined to the next of their paragraph."""
    found: list[str] = []
    for paragraph in _SPEAKER.sub("", text).split("\n\n"):
        first = len(found)
        for start, end in sentences(paragraph):
            last = len(found[-1]) if len(found) > first else _THOUGHT
            if last < _SCRAP or last + end - start < _THOUGHT:
                found[-1] += f" {paragraph[start:end]}"
            else:
                found.append(paragraph[start:end])
    return found
