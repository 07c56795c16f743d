"""An event's header, and the payload of every type. docs/ledger-format.md specifies them."""

import hashlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from palacelog.text.names import name_key

# An event's immutable header, and the hashes that chain it.

NO_PREVIOUS = bytes(32)


class Header(NamedTuple):
    type: str
    version: int
    origin: str
    sequence: int
    clock: int
    happened_at: str
    recorded_at: str
    operation: str
    action: str
    closes: int
    """1 on the last event of a unit: one file, one conversation's new messages, one note."""
    payload_hash: bytes
    previous_hash: bytes

    def hash(self) -> bytes:
        lines = (field.hex() if isinstance(field, bytes) else str(field) for field in self)
        return hashlib.sha256("\n".join(lines).encode()).digest()

    @property
    def stamp(self) -> str:
        """Sorts as (clock, origin, sequence) does: of two events, the greater stamp wins."""
        return f"{self.clock:016x}{self.origin}{self.sequence:010x}"


def hash_payload(salt: bytes, body: str) -> bytes:
    return hashlib.sha256(salt + body.encode()).digest()


# The payload of every type of event. docs/ledger-format.md specifies them.
#
# Each payload states the value of one key. Of the events that share a key, the one with the
# greatest (clock, origin, sequence) is live. That one rule gives idempotence and convergence.

TYPES: dict[str, type["Payload"]] = {}

UPCASTERS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""For (type, version), the function that turns such a payload into the next version."""


class Payload(Struct, frozen=True, kw_only=True, omit_defaults=True):
    TYPE: ClassVar[str]
    VERSION: ClassVar[int] = 1
    INCIDENTAL: ClassVar[tuple[str, ...]] = ()
    """Fields in which a payload may differ from the live one and still say nothing new."""
    SPELT: ClassVar[tuple[str, ...]] = ("wing", "room")
    """Fields that hold a name, of which another spelling says nothing new."""

    id: str

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            TYPES[cls.TYPE] = cls

    @classmethod
    def key_of(cls, id: str) -> str:
        return f"{cls.TYPE.partition('.')[0]}:{id}"

    @property
    def key(self) -> str:
        return self.key_of(self.id)

    def fingerprint(self) -> bytes:
        """Equal for two payloads that say the same."""
        said = {
            name: name_key(value) if name in self.SPELT else value
            for name, value in msgspec.to_builtins(self).items()
            if name not in self.INCIDENTAL
        }
        return hashlib.sha256(msgspec.json.encode([self.TYPE, said], order="sorted")).digest()[:12]

    def is_stale_beside(self, live: "Payload") -> bool:
        """Whether this value, which the key has held before, is only an old copy of `live`."""
        return False


class Event(NamedTuple):
    number: int
    """The event's place in this copy of the ledger. Replicas number their events differently."""
    header: Header
    payload: Payload | None
    """None when it was erased or withheld, or is of a type from a later release."""


class ProjectLocated(Payload, frozen=True, kw_only=True):
    """A project's root folder on one machine."""

    TYPE = "project.located"

    project: str
    machine: str
    path: str
    wing: str
    remote: str | None = None
    first_commit: str | None = None


class ChunkMined(Payload, frozen=True, kw_only=True):
    """A few paragraphs of a file. It is a drawer while a live `file.mined` lists it."""

    TYPE = "chunk.mined"

    file: str
    text: str


class FileMined(Payload, frozen=True, kw_only=True):
    """One version of a project file: its chunks, each with its first and last line."""

    TYPE = "file.mined"
    INCIDENTAL = ("machine",)

    project: str
    path: str
    wing: str
    room: str | None = None
    extract: str | None = None
    machine: str | None = None
    chunks: tuple[tuple[str, int, int], ...]


class PathMoved(Payload, frozen=True, kw_only=True):
    """A renamed file keeps its id. `id` is the one that its new path would have given it."""

    TYPE = "path.moved"

    file: str


class FolderMined(Payload, frozen=True, kw_only=True):
    """A folder or file that was mined on one machine, which `sync` compares with the disk."""

    TYPE = "folder.mined"

    machine: str
    project: str
    root: str
    path: str
    wing: str | None = None
    room: str | None = None
    extract: str | None = None


class WatchSet(Payload, frozen=True, kw_only=True):
    """A folder that one machine's worker mines on a schedule."""

    TYPE = "watch.set"

    machine: str
    path: str
    mode: str
    minutes: float
    wing: str | None = None


class ConversationMined(Payload, frozen=True, kw_only=True):
    """What is known of a conversation as a whole, and where it is filed."""

    TYPE = "conversation.mined"
    INCIDENTAL = ("source",)

    format: str
    source: str
    wing: str
    room: str | None = None
    extract: str | None = None
    session: str | None = None
    agent: str | None = None
    title: str | None = None
    cwd: str | None = None
    branch: str | None = None

    def is_stale_beside(self, live: Payload) -> bool:
        return (
            isinstance(live, ConversationMined)
            and live.source != self.source
            and (live.wing, live.room, live.extract) == (self.wing, self.room, self.extract)
        )


class MessageMined(Payload, frozen=True, kw_only=True):
    """One message. Those of one `turn` belong together, in the order of `position`."""

    TYPE = "message.mined"
    INCIDENTAL = ("conversation", "turn", "position", "source", "thread")

    conversation: str
    turn: str
    position: int
    source: str
    role: str
    text: str
    source_id: str | None = None
    speaker: str | None = None
    thread: str | None = None

    def is_stale_beside(self, live: Payload) -> bool:
        # Two exports of one chat would otherwise replace each other at every mine.
        return isinstance(live, MessageMined) and live.source != self.source


class HookHeard(Payload, frozen=True, kw_only=True):
    """A prompt or a reply as a hook heard it. It is shown until its turn has the transcript's."""

    TYPE = "hook.heard"

    conversation: str
    turn: str
    position: int
    role: str
    text: str
    speaker: str | None = None


class ToolUsed(Payload, frozen=True, kw_only=True):
    """One call of a tool. Without a `position` it is a hook's, and the transcript's replaces it."""

    TYPE = "tool.used"

    conversation: str
    turn: str
    position: int | None = None
    name: str
    action: str
    paths: tuple[str, ...] = ()
    command: str = ""
    detail: str = ""
    output: str = ""
    failed: bool = False

    def is_stale_beside(self, live: Payload) -> bool:
        return isinstance(live, ToolUsed)  # An older copy of the transcript lacks the result.


class SessionSeen(Payload, frozen=True, kw_only=True):
    """How far hooks have followed the conversation `id`, and where its transcript is."""

    TYPE = "session.seen"

    machine: str
    host: str
    session: str
    turn: str
    last: str | None = None
    messages: int = 0
    cwd: str | None = None
    transcript: str | None = None
    ended: bool = False


class PauseSet(Payload, frozen=True, kw_only=True):
    """When capture was off on the machine `id`. The last period has no end while it still is."""

    TYPE = "pause.set"

    periods: tuple[tuple[float, float | None], ...]


class NoteSaved(Payload, frozen=True, kw_only=True):
    """Text that a person or an assistant saved."""

    TYPE = "note.saved"

    text: str
    wing: str
    room: str | None = None
    hall: str | None = None


class Retracted(Payload, frozen=True, kw_only=True):
    """Leaves a key without a value. `id` is that key."""

    TYPE = "key.retracted"

    @classmethod
    def key_of(cls, id: str) -> str:
        return id


class MemoryImported(Payload, frozen=True, kw_only=True):
    """One drawer from another tool."""

    TYPE = "memory.imported"

    tool: str
    kind: str
    text: str
    wing: str
    room: str | None = None
    hall: str | None = None
    label: str | None = None
    title: str | None = None
    source: str | None = None
    session: str | None = None
    agent: str | None = None
    files_read: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    by_model: bool = False


class SummaryWritten(Payload, frozen=True, kw_only=True):
    """What a language model wrote about a session. `id` is its drawer."""

    TYPE = "summary.written"

    session: str
    model: str
    mode: str
    turns: tuple[str, ...]
    drawers: tuple[str, ...]
    basis: str
    title: str
    request: str = ""
    investigated: tuple[str, ...] = ()
    learned: tuple[str, ...] = ()
    completed: tuple[str, ...] = ()
    next_steps: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()
    triples: tuple[tuple[str, str, str, str], ...] = ()


class EditMade(Payload, frozen=True, kw_only=True):
    """The text that the user gave the drawer `id`."""

    TYPE = "edit.made"

    text: str


class ArchiveSet(Payload, frozen=True, kw_only=True):
    """A wing is left out of searches and wake-ups that do not name it."""

    TYPE = "archive.set"

    wing: str


class PurgeDone(Payload, frozen=True, kw_only=True):
    """The events, by origin and sequence, whose payloads were erased. Every copy obeys it."""

    TYPE = "purge.done"

    events: tuple[tuple[str, int], ...]


class MarkSet(Payload, frozen=True, kw_only=True):
    """What may not be mined again from a source."""

    TYPE = "mark.set"

    whole: bool = False
    salt: str = ""
    digests: tuple[str, ...] = ()


class IdentitySet(Payload, frozen=True, kw_only=True):
    """Who the assistant is: the first layer of every wake-up."""

    TYPE = "identity.set"

    text: str


class DiaryWritten(Payload, frozen=True, kw_only=True):
    """An entry in an agent's diary."""

    TYPE = "diary.written"

    agent: str
    text: str
    wing: str
    room: str | None = None


class WingRenamed(Payload, frozen=True, kw_only=True):
    """Whatever is filed under `old`, before or after, is in `wing`."""

    TYPE = "wing.renamed"
    SPELT = ()

    old: str
    wing: str


class RoomsDeclared(Payload, frozen=True, kw_only=True):
    """The rooms that a project file lists, each with its keywords."""

    TYPE = "rooms.declared"

    wing: str
    rooms: tuple[tuple[str, tuple[str, ...]], ...]


class MoveMade(Payload, frozen=True, kw_only=True):
    """Where the user put the drawer `id`."""

    TYPE = "move.made"

    wing: str | None = None
    room: str | None = None
    hall: str | None = None


class PinSet(Payload, frozen=True, kw_only=True):
    """The drawer `id` comes first in a wake-up."""

    TYPE = "pin.set"


class ForgetSet(Payload, frozen=True, kw_only=True):
    """The drawer `id` is hidden."""

    TYPE = "forget.set"


class TunnelMade(Payload, frozen=True, kw_only=True):
    """A link that the user made between two rooms."""

    TYPE = "tunnel.made"

    wing: str
    room: str
    other_wing: str
    other_room: str
    label: str | None = None


class TripleStated(Payload, frozen=True, kw_only=True):
    """A fact, and one period in which it was true. Ending it is a new value of the same key."""

    TYPE = "triple.stated"

    subject: str
    predicate: str
    object: str
    valid_from: str | None = None
    valid_to: str | None = None
    confidence: float = 1.0
    source: str | None = None
    wing: str | None = None


class SurveyTaken(Payload, frozen=True, kw_only=True):
    """What a project's history, or one of its manifests, says about it."""

    TYPE = "survey.taken"

    wing: str
    source: str
    authors: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()


class EmbedderChosen(Payload, frozen=True, kw_only=True):
    """The model whose vectors one machine searches. `id` is that machine."""

    TYPE = "embedder.chosen"
    INCIDENTAL = ("name",)

    name: str
    identity: str


def decode_payload(type_name: str, version: int, body: str) -> Payload | None:
    """Return the payload in today's shape, or None for a type or version from a later release."""
    kind = TYPES.get(type_name)
    if kind is None or version > kind.VERSION:
        return None
    if version == kind.VERSION:
        return msgspec.json.decode(body, type=kind)
    fields = msgspec.json.decode(body)
    for older in range(version, kind.VERSION):
        fields = UPCASTERS[type_name, older](fields)
    return msgspec.convert(fields, kind)
