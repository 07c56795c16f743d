"""Drafts: what callers hand to the ledger, as whole texts that are not yet filtered or cut.

The ledger filters a draft first, so that no id is a hash of private text and no cut can hide a
secret from the filter. Each draft then becomes one unit of events, less what a purge has marked.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from palacelog.errors import UsageError
from palacelog.ledger.events import (
    ChunkMined,
    ConversationMined,
    DiaryWritten,
    EditMade,
    FileMined,
    FileText,
    ForgetSet,
    MarkSet,
    NoteSaved,
    PathMoved,
    Payload,
    Retracted,
    Text,
    TunnelMade,
    fields_holding,
)
from palacelog.ledger.kept_out import KeptOut
from palacelog.ledger.marks import PurgedWords, is_all_purged, redacted, slow_hash
from palacelog.text.labels import without_framed
from palacelog.text.names import make_id, name_key

Live = Callable[[str], Payload | None]
"""Gives the live payload of a key."""

IMPORTS = "imports"
"""The source of everything that was imported."""

# A short text could be guessed, so it gets scrypt's usual cost for interactive logins; a long one
# gets a cheap hash. The boundary is a judgement. Stored marks depend on all three values.
_GUESSABLE_LENGTH = 200
_SHORT_TEXT_COST = 2**14
_LONG_TEXT_COST = 2**8


class Marks:
    """What keeps an erased message or chunk, however short, out of the source that it was in.

    A source is a file, a conversation, or a message that has its own id. A mark is a salted scrypt
    of the text, which gives no cheap way to guess it. Marks are filed by source and by the text's
    length, so only a text that could be the purged one pays for the slow hash.
    """

    def __init__(self, source: str, live: Live) -> None:
        self._source = source
        self._live = live
        self._own = self._live_mark(source)

    def __bool__(self) -> bool:
        return self._own is not None

    @property
    def is_whole(self) -> bool:
        return bool(self._own and self._own.whole)

    def has(self, text: str) -> bool:
        if self._own is None or self._own.whole:
            return self.is_whole
        text = " ".join(text.split())
        held = self._live_mark(length_id(self._source, len(text)))
        return bool(held and _digest(text, held.salt) in held.digests)

    def setting(self, texts: Iterable[str] | None) -> Iterator[MarkSet]:
        """The events that mark these texts, or with None the whole source."""
        yield MarkSet(id=self._source, whole=texts is None or self.is_whole)
        new: dict[str, MarkSet] = {}
        for text in sorted({" ".join(text.split()) for text in texts or ()}):
            id = length_id(self._source, len(text))
            held = new.get(id) or self._live_mark(id) or MarkSet(id=id, salt=os.urandom(16).hex())
            new[id] = replace(
                held, digests=tuple(sorted({*held.digests, _digest(text, held.salt)}))
            )
        yield from new.values()

    def _live_mark(self, id: str) -> MarkSet | None:
        held = self._live(MarkSet.key_of(id))
        return held if isinstance(held, MarkSet) else None


def length_id(source: str, length: int) -> str:
    """The id of the mark that holds a source's texts of one length."""
    return make_id(source, length)


def _digest(text: str, salt: str) -> str:
    cost = _SHORT_TEXT_COST if len(text) < _GUESSABLE_LENGTH else _LONG_TEXT_COST
    return slow_hash(text, salt, cost)


class Entry(NamedTuple):
    payload: Payload
    happened_at: datetime | None = None
    is_forced: bool = False
    """Append it even if it differs from the live payload only in what is incidental."""


class Draft(Struct, frozen=True, kw_only=True):
    """What a caller asks the ledger to append. It becomes one unit of events."""

    def prepared(self) -> Self:
        """Do slow work on the filtered draft, before the ledger is locked."""
        return self

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        """The prepared draft, without purged words in its `Text` fields. They are counted."""
        if not kept_out.purged:
            return self
        draft: Self = _without_purged(self, kept_out.purged, removed, is_text=False)
        return draft

    def entries(self, live: Live) -> Iterable[Entry]:
        """Give the unit's events. This runs while the ledger is locked."""
        raise NotImplementedError


def _without_purged(
    value: Any, purged: PurgedWords, removed: Counter[str], *, is_text: bool
) -> Any:
    """Names, ids and codes stay as they are, since what a draft means depends on them."""
    if isinstance(value, str):
        return purged.redact(value, removed) if is_text else value
    if isinstance(value, list | tuple):
        return tuple(_without_purged(item, purged, removed, is_text=is_text) for item in value)
    if not isinstance(value, Struct):
        return value
    texts = fields_holding(type(value), Text, FileText)
    return type(value)(
        **{
            name: _without_purged(field, purged, removed, is_text=name in texts)
            for name, field in asdict(value).items()
        }
    )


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


class Verbatim(Draft, frozen=True, kw_only=True):
    """Entries made of what the ledger holds already. The privacy filter has seen them once."""

    given: Callable[[], Sequence[Entry]]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        return cls(given=lambda: entries)

    def entries(self, live: Live) -> Sequence[Entry]:
        return self.given()


class Guard(Draft, frozen=True, kw_only=True):
    """Stops the drafts beside it, by raising, if what they were made from has changed."""

    check: Callable[[], None]
    """Called while the ledger is locked."""

    def entries(self, live: Live) -> Sequence[Entry]:
        self.check()
        return ()


class EditDraft(Draft, frozen=True, kw_only=True):
    id: str
    text: Text

    def entries(self, live: Live) -> Iterator[Entry]:
        if not self.text.strip():
            raise UsageError("the new text is empty, or wholly private; `forget` hides a drawer")
        yield Entry(EditMade(id=self.id, text=self.text))


class DiaryDraft(Draft, frozen=True, kw_only=True):
    agent: str
    text: Text
    wing: str
    room: str
    day: str

    def entries(self, live: Live) -> Iterator[Entry]:
        if self.text.strip() and not is_all_purged(self.text):
            id = make_id("diary", name_key(self.agent), self.text, self.day)
            yield Entry(
                DiaryWritten(
                    id=id, agent=self.agent, text=self.text, wing=self.wing, room=self.room
                )
            )
            yield from _unforget(id, live)


class NoteDraft(Draft, frozen=True, kw_only=True):
    text: Text
    wing: str
    room: str | None = None
    hall: str | None = None

    def prepared(self) -> Self:
        return replace(self, text=without_framed(self.text))

    def entries(self, live: Live) -> Iterator[Entry]:
        if not self.text.strip() or is_all_purged(self.text):
            return
        # The same words saved in another place are another occurrence, and another drawer.
        for occurrence in count():
            id = make_id("note", self.text, occurrence)
            held = live(NoteSaved.key_of(id))
            if isinstance(live(EditMade.key_of(id)), EditMade):
                continue
            if not isinstance(held, NoteSaved):
                hall = self.hall
            elif _place_key(held.wing, held.room) == _place_key(self.wing, self.room):
                hall = self.hall or held.hall
            else:
                continue
            yield Entry(NoteSaved(id=id, text=self.text, wing=self.wing, room=self.room, hall=hall))
            yield from _unforget(id, live)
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
    project: str
    path: str
    text: FileText
    modified: datetime
    filing: Filing
    cut: Callable[[str], Sequence[tuple[int, int, int, int]]]
    """Gives each chunk's start, end, first line and last line."""
    unit: str | None = None
    written: datetime | None = None
    machine: str | None = None
    renamed_from: str | None = None
    """The id of a file that had another path."""
    pieces: Sequence[tuple[int, int, int, int]] = ()
    purged: Sequence[tuple[int, int]] = ()
    """Where the text has purged words."""
    kept_out: KeptOut | None = None

    def prepared(self) -> Self:
        return replace(self, pieces=self.cut(self.text))

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        """Purged words go after the cutting, so that the chunks around them stay the same."""
        if spans := kept_out.purged.spans(self.text):
            removed["purged"] += len(spans)
        return replace(self, purged=spans, kept_out=kept_out)

    def entries(self, live: Live) -> Iterator[Entry]:
        file = self.renamed_from or file_id(self.project, self.path, live)
        held, marks = live(FileMined.key_of(file)), Marks(file, live)
        if marks.is_whole or not (self.pieces or isinstance(held, FileMined)):
            return
        if self.renamed_from:
            yield Entry(PathMoved(id=make_id("file", self.project, self.path), file=file))
        occurrences: Counter[str] = Counter()
        chunks, texts = [], {}
        for start, end, first_line, last_line in self.pieces:
            text, lines = redacted(self.text, self.purged, start, end), self.text[start:end]
            id = make_id("chunk", file, text, occurrences[text])
            occurrences[text] += 1
            if marks and not live(ChunkMined.key_of(id)) and any(map(marks.has, lines.split("\n"))):
                continue
            if text != lines and is_all_purged(text):
                continue
            texts[id] = text
            chunks.append((id, first_line, last_line))
            yield Entry(ChunkMined(id=id, file=file, text=text), self.modified)
        yield from self._still_forgotten(file, texts, held, live)
        wing, room, extract = self.filing.place(held)
        version = FileMined(
            id=file,
            project=self.project,
            path=self.path,
            wing=wing,
            room=room,
            extract=extract,
            machine=self.machine,
            chunks=tuple(chunks),
            unit=self.unit,
            written=self.written.isoformat() if self.written else None,
        )
        yield Entry(version, self.modified)

    def _still_forgotten(
        self, file: str, texts: dict[str, str], held: Payload | None, live: Live
    ) -> Iterator[Entry]:
        """Hide the new chunks that forgotten words have moved into."""
        listed = {id for id, _, _ in held.chunks} if isinstance(held, FileMined) else set()
        if self.kept_out and texts.keys() - listed:
            for id, first in self.kept_out.forgotten_among(self.project, file, texts).items():
                if id not in listed and not isinstance(live(ForgetSet.key_of(id)), ForgetSet):
                    yield Entry(ForgetSet(id=id, follows=first))


def file_id(project: str, path: str, live: Live) -> str:
    """A file's id comes from its path, unless it was renamed, or a renamed one has that id."""
    own = make_id("file", project, path)
    moved = live(PathMoved.key_of(own))
    if isinstance(moved, PathMoved):
        held = live(FileMined.key_of(moved.file))
        if not isinstance(held, FileMined) or held.path == path:
            return moved.file
    id = own
    while isinstance(held := live(FileMined.key_of(id)), FileMined) and held.path != path:
        id = make_id(id)
    return id


def tunnel_between(*ends: tuple[str, str], label: str | None = None) -> TunnelMade:
    """Each end is the key of a wing and of a room. Their order makes no difference."""
    (wing, room), (other_wing, other_room) = sorted(ends)
    return TunnelMade(
        id=make_id("tunnel", wing, room, other_wing, other_room),
        wing=wing,
        room=room,
        other_wing=other_wing,
        other_room=other_room,
        label=label,
    )


def _unforget(id: str, live: Live) -> Iterator[Entry]:
    """Saving again what was forgotten brings it back."""
    if isinstance(live(ForgetSet.key_of(id)), ForgetSet):
        yield Entry(Retracted(id=ForgetSet.key_of(id)))


def _place_key(wing: str, room: str | None) -> tuple[str, str]:
    return name_key(wing), name_key(room or "")
