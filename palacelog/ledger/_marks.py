"""Marks that keep purged text from being mined again, and give no cheap way to guess it.

A mark is a salted scrypt of the text. Marks are filed by the source that the text came in and by
its length, so only a text that could be the purged one pays for the slow hash.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from palacelog._text.names import make_id
from palacelog.ledger._events import MarkSet, Payload

Live = Callable[[str], Payload | None]
"""Gives the live payload of a key."""

IMPORTS = "imports"
"""The source of everything that was imported."""

_GUESSABLE_LENGTH = 200


class Marks:
    """The marks of one source: a file, a conversation, or a message that has its own id."""

    def __init__(self, source: str, live: Live) -> None:
        self._source = source
        self._live = live
        self._own = self._held(source)

    def __bool__(self) -> bool:
        return self._own is not None

    @property
    def is_whole(self) -> bool:
        return bool(self._own and self._own.whole)

    def has(self, text: str) -> bool:
        if self._own is None or self._own.whole:
            return self.is_whole
        text = " ".join(text.split())
        held = self._held(length_id(self._source, len(text)))
        return bool(held and _digest(text, held.salt) in held.digests)

    def setting(self, texts: Iterable[str] | None) -> Iterator[MarkSet]:
        """The events that mark these texts, or with None the whole source."""
        yield MarkSet(id=self._source, whole=texts is None or self.is_whole)
        new: dict[str, MarkSet] = {}
        for text in sorted({" ".join(text.split()) for text in texts or ()}):
            id = length_id(self._source, len(text))
            held = new.get(id) or self._held(id) or MarkSet(id=id, salt=os.urandom(16).hex())
            new[id] = replace(
                held, digests=tuple(sorted({*held.digests, _digest(text, held.salt)}))
            )
        yield from new.values()

    def _held(self, id: str) -> MarkSet | None:
        held = self._live(MarkSet.key_of(id))
        return held if isinstance(held, MarkSet) else None


def length_id(source: str, length: int) -> str:
    """The id of the mark that holds a source's texts of one length."""
    return make_id(source, length)


@lru_cache(maxsize=256)
def _digest(text: str, salt: str) -> str:
    cost = 2**14 if len(text) < _GUESSABLE_LENGTH else 2**8
    data = text.encode(errors="replace")
    return hashlib.scrypt(data, salt=salt.encode(), n=cost, r=8, p=1, dklen=16).hex()
