"""Closets: short summaries that add up the gists of their drawers, without repeats."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import Connection

from palacelog.errors import NotFoundError
from palacelog.projections.drawers.model import Gist
from palacelog.projections.drawers.queries import DrawerGist, by_rows, gists
from palacelog.projections.replacements import is_replaced
from palacelog.projections.scope import Scope
from palacelog.results import Cited, Closet, Drawer
from palacelog.text.sentences import is_clean, plain, sentences
from palacelog.text.statements import is_narration
from palacelog.text.terms import are_alike, words_of
from palacelog.text.topics import comments, is_prose, word_counts

# The limits are judgements: a closet should be read at a glance.
_MAX_TOPICS = 8
_MAX_ENTITIES = 8
_MAX_SENTENCES = 5
_MAX_DRAWER_IDS = 8
# Sentences come from this many of the weightiest drawers, and as many of the most typical.
_DRAWERS_READ = 24
_SENTENCE_LENGTHS = range(30, 240)
# What is left of file names, markup and shell commands, and of the privacy filter's mark.
_NOISE = frozenset("md ts tsx js jsx py rs div span classname eof redacted".split())


def without_repeats(lines: Iterable[Cited]) -> list[Cited]:
    """Keep the first of each set of near repeats."""
    kept: list[tuple[Cited, set[str]]] = []
    for line in lines:
        words = words_of(line.text)
        if not any(are_alike(words, other) for _, other in kept):
            kept.append((line, words))
    return [line for line, _ in kept]


def closet(connection: Connection, scope: Scope, name: str) -> Closet:
    found = gists(connection, scope)
    if not found:
        raise NotFoundError(f"there is no drawer in {name}")
    # An observation's words are mostly commands and paths, and the same in every room.
    said_in = [entry for entry in found if entry.kind != "observation"] or found
    noise = _NOISE.union(*(wing.split("-") for wing in scope.wings))
    topics = Counter(
        topic
        for entry in said_in
        for topic in entry.gist.topics
        if not noise.issuperset(topic.split("-"))
    )
    entities = Counter(
        entity for entry in said_in for entity in entry.gist.entities if entity.lower() not in noise
    )

    def typicality(entry: DrawerGist) -> float:
        return sum(topics[topic] for topic in entry.gist.topics)

    by_topics = sorted(found, key=typicality, reverse=True)
    by_weight = sorted(found, key=lambda entry: _weight(entry.gist), reverse=True)
    read = {
        entry.row: entry.gist for entry in (*by_weight[:_DRAWERS_READ], *by_topics[:_DRAWERS_READ])
    }
    drawers = by_rows(connection, list(read), scope)
    top_topics = _most_frequent(topics, _MAX_TOPICS)
    said = (line for row in read for line in key_sentences(drawers[row], read[row], top_topics)[:1])
    best = without_repeats(sorted(said, key=lambda line: -line.weight))
    typical = (drawers[entry.row] for entry in by_topics[:_DRAWERS_READ])
    return Closet(
        name=name,
        drawers=len(found),
        first=found[-1].time,
        last=found[0].time,
        topics=[topic.replace("-", " ") for topic in top_topics],
        entities=_most_frequent(entities, _MAX_ENTITIES),
        sentences=best[:_MAX_SENTENCES],
        drawer_ids=[drawer.short_id for drawer in typical if not is_replaced(drawer)][
            :_MAX_DRAWER_IDS
        ],
    )


def key_sentences(drawer: Drawer, gist: Gist, topics: Sequence[str]) -> list[Cited]:
    """A drawer's statements, and then its other whole sentences by how much they are on topic.

    What was replaced is left out.
    """
    lines = [
        (plain(drawer.text[statement.start : statement.end]), statement.kind, statement.weight)
        for statement in gist.statements
        if statement.standalone
    ]
    words = {word for topic in topics for word in topic.split("-")}
    for text in _whole_sentences(drawer, gist):
        if share := len(words.intersection(word_counts([(text, 1)]))) / max(len(words), 1):
            lines.append((text, "sentence", share / 2))
    return [
        cited(drawer, text, kind, weight)
        for text, kind, weight in sorted(lines, key=lambda line: -line[2])
        if not is_replaced(drawer, text)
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


def _whole_sentences(drawer: Drawer, gist: Gist) -> Iterator[str]:
    text = gist.asserted(drawer.text)
    if drawer.kind == "file" and not is_prose(drawer.source or ""):
        text = "\n\n".join(comments(text))
    elif drawer.kind == "observation":
        text = text.partition("\nConclusion: ")[2] or text.partition("\n")[0]
    for label in ("User: ", "Assistant: ", "Agent: "):
        text = f"\n\n{text}".replace(f"\n\n{label}", "\n\n")
    for start, end in sentences(text):
        sentence = text[start:end]
        is_whole = len(sentence) in _SENTENCE_LENGTHS and sentence[-1] not in "?:"
        if is_whole and is_clean(sentence) and not is_narration(sentence):
            yield plain(sentence)


def _weight(gist: Gist) -> float:
    return max(
        (statement.weight for statement in gist.statements if statement.standalone), default=0.0
    )


def _most_frequent(counts: Counter[str], limit: int) -> list[str]:
    """The most frequent, less those whose words are all among the ones before."""
    kept: list[str] = []
    words: set[str] = set()
    for name, _ in counts.most_common(limit * 4):
        own: Iterable[str] = name.lower().replace("-", " ").split()
        if not words.issuperset(own):
            kept.append(name)
            words.update(own)
    return kept[:limit]
