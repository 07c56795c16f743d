"""Closets. Each drawer's gist is projected once; a closet adds them up, without repeats."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection

from palacelog.errors import NotFoundError
from palacelog.projections.drawers.model import Gist
from palacelog.projections.drawers.queries import Gisted, by_rows, gists
from palacelog.projections.scope import Scope
from palacelog.results import Cited, Closet, Drawer
from palacelog.text.sentences import is_clean, plain, sentences
from palacelog.text.terms import spaced
from palacelog.text.topics import comments, is_prose, word_counts

# Telling when two statements say nearly the same.

_NEARLY_THE_SAME = 0.6


def words_of(text: str) -> set[str]:
    return set(re.findall(r"\w+", spaced(text)))


def are_alike(one: set[str], other: set[str]) -> bool:
    shared = len(one & other)
    return shared >= _NEARLY_THE_SAME * max(len(one) + len(other) - shared, 1)


def without_repeats(lines: Iterable[Cited]) -> list[Cited]:
    """Keep the first of each set of near repeats."""
    kept: list[tuple[Cited, set[str]]] = []
    for line in lines:
        words = words_of(line.text)
        if not any(are_alike(words, other) for _, other in kept):
            kept.append((line, words))
    return [line for line, _ in kept]


# Closets. Each drawer's gist is projected once, when it arrives; a closet adds them up.

_TOPICS = 8
_ENTITIES = 8
_SENTENCES = 5
_TYPICAL = 8
_READ = 24
_SENTENCE_LENGTHS = range(30, 240)


def closet(connection: Connection, scope: Scope, name: str) -> Closet:
    found = gists(connection, scope)
    if not found:
        raise NotFoundError(f"there is no drawer in {name}")
    topics = Counter(topic for one in found for topic in one.gist.topics)
    entities = Counter(entity for one in found for entity in one.gist.entities)

    def typical(one: Gisted) -> float:
        return sum(topics[topic] for topic in one.gist.topics)

    by_topics = sorted(found, key=typical, reverse=True)
    by_weight = sorted(found, key=lambda one: _weight(one.gist), reverse=True)
    read = {one.row: one.gist for one in (*by_weight[:_READ], *by_topics[:_READ])}
    drawers = by_rows(connection, list(read))
    foremost = _foremost(topics, _TOPICS)
    said = (line for row in read for line in key_sentences(drawers[row], read[row], foremost)[:1])
    best = without_repeats(sorted(said, key=lambda line: -line.weight))
    return Closet(
        name=name,
        drawers=len(found),
        first=found[-1].time,
        last=found[0].time,
        topics=[topic.replace("-", " ") for topic in foremost],
        entities=_foremost(entities, _ENTITIES),
        sentences=best[:_SENTENCES],
        drawer_ids=[drawers[one.row].short_id for one in by_topics[:_TYPICAL]],
    )


def key_sentences(drawer: Drawer, gist: Gist, topics: Sequence[str]) -> list[Cited]:
    """A drawer's statements, and then its other whole sentences by how much they are on topic."""
    lines = [
        (plain(drawer.text[one.start : one.end]), one.kind, one.weight)
        for one in gist.statements
        if one.standalone
    ]
    words = {word for topic in topics for word in topic.split("-")}
    for text in _whole_sentences(drawer):
        if share := len(words.intersection(word_counts([(text, 1)]))) / max(len(words), 1):
            lines.append((text, "sentence", share / 2))
    return [
        cited(drawer, text, kind, weight)
        for text, kind, weight in sorted(lines, key=lambda line: -line[2])
    ]


def cited(drawer: Drawer, text: str, kind: str, weight: float) -> Cited:
    return Cited(
        text=text,
        id=drawer.short_id,
        kind=kind,
        wing=drawer.wing,
        date=drawer.time[:10],
        weight=round(weight, 2),
    )


def _whole_sentences(drawer: Drawer) -> Iterator[str]:
    text = drawer.text
    if drawer.kind == "file" and not is_prose(drawer.source or ""):
        text = "\n\n".join(comments(text))
    for label in ("User: ", "Assistant: ", "Agent: "):
        text = f"\n\n{text}".replace(f"\n\n{label}", "\n\n")
    for start, end in sentences(text):
        sentence = text[start:end]
        if len(sentence) in _SENTENCE_LENGTHS and is_clean(sentence) and sentence[-1] not in "?:":
            yield plain(sentence)


def _weight(gist: Gist) -> float:
    return max((one.weight for one in gist.statements if one.standalone), default=0.0)


def _foremost(counts: Counter[str], most: int) -> list[str]:
    """The most frequent, less those whose words are all among the ones before."""
    kept: list[str] = []
    words: set[str] = set()
    for name, _ in counts.most_common(most * 4):
        own: Iterable[str] = name.lower().replace("-", " ").split()
        if not words.issuperset(own):
            kept.append(name)
            words.update(own)
    return kept[:most]
