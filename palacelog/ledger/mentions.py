"""Finding the few events that matter to a purge, without decoding all of the ledger."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from palacelog.ledger.events import Event, Payload
from palacelog.ledger.store import Ledger
from palacelog.text.wording import folded, words_of

_BATCH_EVENTS = 2000  # Bounds the memory, and how long other threads wait for the connection.
# Measured on coding histories: splitting a body into words costs as much as this many searches.
_MAX_SEARCHES = 24
_BODIES = (
    "SELECT number, CAST(body AS BLOB) FROM payloads "
    "WHERE number > ? AND number <= ? AND body IS NOT NULL"
)
_PLAIN_ID = re.compile("[a-z0-9-]+")  # Neither JSON nor a pattern escapes it.
_ASCII = bytes(range(128))
_WORDS_ONLY = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256))
_ESCAPE = re.compile(rb"\\(?:u....|.)")
_ESCAPED_LETTER = re.compile(rb"\\u(?!00[01])")  # palacelog escapes only control characters.


def of_kinds(ledger: Ledger, *kinds: type[Payload]) -> Iterator[Event]:
    """The events of some types that still have a payload, in the ledger's order."""
    marks = ", ".join("?" * len(kinds))
    query = f"SELECT number FROM events WHERE type IN ({marks}) ORDER BY number"
    with ledger.connection() as connection:
        numbers = [row[0] for row in connection.execute(query, [kind.TYPE for kind in kinds])]
    for start in range(0, len(numbers), _BATCH_EVENTS):
        yield from _present(ledger, numbers[start : start + _BATCH_EVENTS])


def naming(ledger: Ledger, ids: Iterable[str]) -> Iterator[Event]:
    """Every event that has one of these ids in any field, and perhaps some others."""
    ids = set(ids)
    if len(ids) > _MAX_SEARCHES or not all(map(_PLAIN_ID.fullmatch, ids)):
        return with_words(ledger, map(words_of, ids))
    pattern = re.compile("|".join(ids).encode())
    return _matching(ledger, pattern.search) if ids else iter(())


def with_words(ledger: Ledger, phrases: Iterable[Sequence[str]]) -> Iterator[Event]:
    """Every event that has all the words of some phrase, and perhaps some others.

    The words are those of `words_of`. Only ASCII ones are looked for, in the stored JSON.
    """
    wanted = {frozenset(word.encode() for word in words if word.isascii()) for words in phrases}
    has_words = _finder(wanted)
    if not wanted:
        return iter(())
    return _matching(ledger, lambda body: has_words(body.lower()) or _may_hide_words(body))


def _matching(ledger: Ledger, matches: Callable[[bytes], object]) -> Iterator[Event]:
    for start in range(0, ledger.head(), _BATCH_EVENTS):
        with ledger.connection() as connection:
            bodies = connection.execute(_BODIES, (start, start + _BATCH_EVENTS))
            numbers = [number for number, body in bodies if matches(body)]
        yield from _present(ledger, numbers)


def _present(ledger: Ledger, numbers: list[int]) -> Iterator[Event]:
    events = ledger.numbered(numbers)
    return (events[number] for number in numbers if events[number].payload)


def _finder(wanted: set[frozenset[bytes]]) -> Callable[[bytes], bool]:
    if frozenset() in wanted:
        return lambda _: True
    by_longest = defaultdict(list)
    for words in wanted:
        by_longest[max(words, key=len)].append(words)

    def by_searching(body: bytes) -> bool:
        for longest, phrases in by_longest.items():
            if longest in body and any(all(word in body for word in words) for words in phrases):
                return True
        return False

    def by_splitting(body: bytes) -> bool:
        held = set(_ESCAPE.sub(b" ", body).translate(_WORDS_ONLY).split())
        return any(words <= held for word in held & longest_words for words in by_longest[word])

    longest_words = set(by_longest)
    return by_searching if len(by_longest) <= _MAX_SEARCHES else by_splitting


def _may_hide_words(body: bytes) -> bool:
    """Whether an ASCII word may be spelt otherwise in it, as with a ligature or a soft hyphen."""
    if b"\\u" in body and _ESCAPED_LETTER.search(body):
        return True
    if body.isascii():
        return False
    return any(map(_folds_into_ascii, set(body.translate(None, _ASCII).decode(errors="replace"))))


@cache
def _folds_into_ascii(character: str) -> bool:
    words = words_of(f"a{character}a")
    is_sign = re.search("[a-z0-9]", folded(character))  # In a name's key, ™ is "tm".
    return bool(is_sign) or (len(words) == 1 and words[0].isascii())
