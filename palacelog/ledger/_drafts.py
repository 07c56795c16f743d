"""What callers hand to the ledger: whole texts, not yet filtered, cut or given ids.

The ledger filters a draft first, so that no id is a hash of private text and no cut can hide a
secret from the filter. Each draft then becomes one unit of events.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import ClassVar, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from palacelog._text.framing import without_framed
from palacelog._text.names import make_id, name_key
from palacelog.ledger._events import (
    ChunkMined,
    ConversationMined,
    DiaryWritten,
    FileMined,
    ForgetSet,
    NoteSaved,
    Payload,
    Retracted,
)

Live = Callable[[str], Payload | None]
"""Gives the live payload of a key."""


class Entry(NamedTuple):
    payload: Payload
    happened_at: datetime | None = None


class Draft(Struct, frozen=True, kw_only=True):
    DOCUMENT: ClassVar[str | None] = None
    """The field, if any, that holds a project file rather than a message or note."""

    def prepared(self) -> Self:
        """Do slow work on the filtered draft, before the ledger is locked."""
        return self

    def entries(self, live: Live) -> Iterable[Entry]:
        """Give the unit's events. This runs while the ledger is locked."""
        raise NotImplementedError


class Statement(Draft, frozen=True, kw_only=True):
    """A payload that needs no cutting, and whose id comes from no free text."""

    payload: Payload

    def entries(self, live: Live) -> Iterator[Entry]:
        yield Entry(self.payload)


class Statements(Draft, frozen=True, kw_only=True):
    """Several such payloads, which take effect together."""

    payloads: Sequence[Payload]

    def entries(self, live: Live) -> Iterator[Entry]:
        return map(Entry, self.payloads)


class DiaryDraft(Draft, frozen=True, kw_only=True):
    agent: str
    text: str
    wing: str
    room: str
    day: str

    def entries(self, live: Live) -> Iterator[Entry]:
        if self.text.strip():
            id = make_id("diary", name_key(self.agent), self.text, self.day)
            yield Entry(
                DiaryWritten(
                    id=id, agent=self.agent, text=self.text, wing=self.wing, room=self.room
                )
            )
            yield from _remembered(id, live)


class NoteDraft(Draft, frozen=True, kw_only=True):
    text: str
    wing: str
    room: str | None = None
    hall: str | None = None

    def prepared(self) -> Self:
        return replace(self, text=without_framed(self.text))

    def entries(self, live: Live) -> Iterator[Entry]:
        if not self.text.strip():
            return
        # The same words saved in another place are another occurrence, and another drawer.
        for occurrence in count():
            id = make_id("note", self.text, occurrence)
            held = live(NoteSaved.key_of(id))
            if not isinstance(held, NoteSaved):
                hall = self.hall
            elif _place(held.wing, held.room) == _place(self.wing, self.room):
                hall = self.hall or held.hall
            else:
                continue
            yield Entry(NoteSaved(id=id, text=self.text, wing=self.wing, room=self.room, hall=hall))
            yield from _remembered(id, live)
            return


class Filing(Struct, frozen=True, kw_only=True):
    """Where to file a source. What the user did not state stays as it was last time."""

    default_wing: str
    wing: str | None = None
    room: str | None = None
    extract: str | None = None

    def place(self, held: Payload | None) -> tuple[str, str | None, str | None]:
        if isinstance(held, FileMined | ConversationMined):
            return self.wing or held.wing, self.room or held.room, self.extract or held.extract
        return self.wing or self.default_wing, self.room, self.extract


class FileDraft(Draft, frozen=True, kw_only=True):
    DOCUMENT = "text"

    project: str
    path: str
    text: str
    modified: datetime
    filing: Filing
    cut: Callable[[str], Sequence[tuple[int, int, int, int]]]
    """Gives each chunk's start, end, first line and last line."""
    pieces: Sequence[tuple[int, int, int, int]] = ()

    def prepared(self) -> Self:
        return replace(self, pieces=self.cut(self.text))

    def entries(self, live: Live) -> Iterator[Entry]:
        file = make_id("file", self.project, self.path)
        held = live(FileMined.key_of(file))
        if not self.pieces and held is None:
            return
        occurrences: Counter[str] = Counter()
        chunks = []
        for start, end, first_line, last_line in self.pieces:
            text = self.text[start:end]
            id = make_id("chunk", file, text, occurrences[text])
            occurrences[text] += 1
            chunks.append((id, first_line, last_line))
            yield Entry(ChunkMined(id=id, file=file, text=text), self.modified)
        wing, room, extract = self.filing.place(held)
        version = FileMined(
            id=file,
            project=self.project,
            path=self.path,
            wing=wing,
            room=room,
            extract=extract,
            chunks=tuple(chunks),
        )
        yield Entry(version, self.modified)


def _remembered(id: str, live: Live) -> Iterator[Entry]:
    """Saving again what was forgotten brings it back."""
    if isinstance(live(ForgetSet.key_of(id)), ForgetSet):
        yield Entry(Retracted(id=ForgetSet.key_of(id)))


def _place(wing: str, room: str | None) -> tuple[str, str]:
    return name_key(wing), name_key(room or "")
