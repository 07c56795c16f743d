"""An event's header, and the payload of every type. docs/ledger-format.md specifies them.

Each payload states the value of one key. Of the events that share a key, the one with the
greatest (clock, origin, sequence) is live. That one rule gives idempotence and convergence.

Payload types describe themselves. Each string field is annotated with what it holds, and the class
says how its wing is found, whether it is local to a machine, and what the log calls it. The privacy
filter, purge, replication and the log read that, so a new type needs no change in them.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Protocol,
    Self,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
from msgspec import Struct

from palacelog.text.names import make_id, name_key
from palacelog.text.wording import may_take_back

Text = Annotated[str, "text"]
"""Free text. `purge --match` and `purge --rescan` search it."""
FileText = Annotated[str, "file text"]
"""Free text from a project file, in which the filter reads `<private>` tags as a document's."""
Wing = Annotated[str, "wing"]
"""The name of a wing that the event belongs to."""
Name = Annotated[str, "name"]
"""What something is called or where it is: a room, a model, a path, a host's own id."""
Id = Annotated[str, "id"]
"""A hash or a random value that palacelog made."""
Code = Annotated[str, "code"]
"""A word from a fixed list, or a date."""

WingKeys = set[str | None]
"""The keys of the wings that a payload belongs to. None stands for one that is not known."""

NO_PREVIOUS = bytes(32)
"""The `previous_hash` of an origin's first event."""
SALT_BYTES = 16
FINGERPRINT_BYTES = 12

TYPES: dict[str, type["Payload"]] = {}
"""Every payload type by its stored name, in the order of definition, which the log follows."""

UPCASTERS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""For (type, version), the function that turns such a payload into the next version."""

# A bare `str` counts as text, so that a field that nobody classified does not survive a purge.
_FREE_TEXT = (Text, FileText, str)
_SHOWN_ID_LENGTH = 8  # As in search results.

if TYPE_CHECKING:  # Capture hooks import this module, and have no use for the class.

    class WingFinder(Protocol):
        """What a payload may ask in order to find its wings. Replication implements it."""

        def named(self, *names: str) -> WingKeys:
            """The wings that have these names now, after renamings."""

        def moved_to(self, drawer: str) -> WingKeys:
            """Where the user moved a drawer. Empty if it was not moved."""

        def of_drawer(self, drawer: str) -> WingKeys:
            """Empty for an id that no drawer has had."""

        def of_key(self, key: str) -> WingKeys:
            """Those of the key's live value, and of the last that the event's origin gave it."""

        def of_source(self, source: str) -> WingKeys:
            """Those of the file or the conversation with this id."""

        def of_chunk(self, file: str, chunk: str) -> WingKeys:
            """Those of the file, now and when it last listed the chunk."""

        def of_turn(self, conversation: str, turn: str) -> WingKeys:
            """That of the turn's place or else its conversation's, and where its drawers went."""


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
        lines = [field.hex() if isinstance(field, bytes) else str(field) for field in self]
        return hashlib.sha256("\n".join(lines).encode()).digest()

    @property
    def stamp(self) -> str:
        """Sorts as (clock, origin, sequence) does: of two events, the greater stamp wins."""
        return f"{self.clock:016x}{self.origin}{self.sequence:010x}"


def hash_payload(salt: bytes, body: str) -> bytes:
    return hashlib.sha256(salt + body.encode()).digest()


@cache
def field_types(kind: type[Struct]) -> dict[str, Any]:
    """The annotation of each field of a payload or a draft."""
    hints = get_type_hints(kind, include_extras=True)
    return {name: hints[name] for name in kind.__struct_fields__}


def leaf_types(annotation: Any) -> Iterator[Any]:
    """The types that an annotation is made of, through containers, unions and nested structs."""
    if isinstance(annotation, type) and issubclass(annotation, Struct):
        parts = tuple(field_types(annotation).values())
    else:
        parts = () if get_origin(annotation) is Annotated else get_args(annotation)
    if not parts:
        yield annotation
    for part in parts:
        yield from leaf_types(part)


@cache
def fields_holding(kind: type[Struct], *wanted: Any) -> tuple[str, ...]:
    """The fields that hold one of the wanted string types, at any depth."""
    return tuple(
        name
        for name, annotation in field_types(kind).items()
        if any(leaf in wanted for leaf in leaf_types(annotation))
    )


def _strings(value: Any, annotation: Any, wanted: tuple[Any, ...]) -> Iterator[str]:
    """The strings in a value that its annotation gives one of the wanted types."""
    if isinstance(value, str):
        if any(leaf in wanted for leaf in leaf_types(annotation)):
            yield value
        return
    arguments = get_args(annotation)
    if get_origin(annotation) is tuple and ... not in arguments:
        parts = list(zip(value, arguments, strict=True))
    elif isinstance(value, Struct):
        parts = [(getattr(value, name), hint) for name, hint in field_types(type(value)).items()]
    elif isinstance(value, dict):
        parts = [(item, annotation) for item in value.items()]
    elif isinstance(value, tuple | list | set | frozenset):
        # Inside a union or a mapping the items share one annotation, and so all of its types.
        item_type = arguments[0] if get_origin(annotation) in (tuple, list) else annotation
        parts = [(item, item_type) for item in value]
    else:
        parts = []
    for item, hint in parts:
        yield from _strings(item, hint, wanted)


class Payload(Struct, frozen=True, kw_only=True, omit_defaults=True):
    TYPE: ClassVar[str]
    VERSION: ClassVar[int] = 1
    NOUN: ClassVar[str | None] = None
    """What the log counts events of this type as. It leaves out those that have no noun."""
    LOCAL: ClassVar[bool] = False
    """Whether it describes one machine. A remote that is limited to some wings never gets it."""
    PURGED_WITH_WING: ClassVar[bool] = True
    """Whether purging a wing erases the payloads whose `Wing` fields name it.

    False for settings, which outlive a purge, and for what is erased through its drawers, which
    may have been moved.
    """
    INCIDENTAL: ClassVar[tuple[str, ...]] = ()
    """Fields in which a payload may differ from the live one and still say nothing new."""
    ANY_SPELLING: ClassVar[tuple[str, ...]] = ("wing", "room")
    """Fields that hold a name, of which another spelling says nothing new."""
    _KEY_PREFIX: ClassVar[str]

    ADDS: ClassVar[Literal["never", "at first", "always"]] = "never"
    """When it only adds to what is known: never, as its key's first value, or always."""

    id: Id

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            TYPES[cls.TYPE] = cls
            cls._KEY_PREFIX = cls.key_of("")

    @classmethod
    def key_of(cls, id: str) -> str:
        return f"{cls.TYPE.partition('.')[0]}:{id}"

    @property
    def key(self) -> str:
        return self._KEY_PREFIX + self.id  # A replay asks for this many times an event.

    def as_read(self) -> Self:
        """As it will be decoded. Python lets an int stand for a float, but JSON differs."""
        kind = type(self)
        return (
            msgspec.convert(msgspec.to_builtins(self), kind)
            if fields_holding(kind, float)
            else self
        )

    def fingerprint(self, body: str | None = None) -> bytes:
        """A hash that is equal for two payloads that say the same.

        With its stored `body`, it is the hash of the values exactly as they were written.
        """
        fields = msgspec.json.decode(body) if body else msgspec.to_builtins(self)
        said = {
            name: name_key(value) if name in self.ANY_SPELLING else value
            for name, value in fields.items()
            if name not in self.INCIDENTAL
        }
        encoded = msgspec.json.encode([self.TYPE, said], order="sorted")
        return hashlib.sha256(encoded).digest()[:FINGERPRINT_BYTES]

    def is_stale_beside(self, live: "Payload") -> bool:
        """Whether this value, which the key has held before, is only an old copy of `live`."""
        return False

    def withdraws(self, earlier: "Payload | None") -> bool:
        """Whether it may hide, move or replace something, given its key's value before.

        A briefing or a hint that was made before such an event is not shown after it.
        """
        return self.ADDS == "never" or (self.ADDS == "at first" and earlier is not None)

    def text_fields(self) -> tuple[str, ...]:
        return fields_holding(type(self), *_FREE_TEXT)

    def searched_text(self, field: str) -> str:
        """All the free text of one of `text_fields`, as a purge searches it."""
        value = getattr(self, field)
        if not value or isinstance(value, str):
            return value or ""
        return "\n".join(_strings(value, field_types(type(self))[field], _FREE_TEXT))

    def named_wings(self) -> list[str]:
        """The names in its `Wing` fields."""
        types = field_types(type(self))
        return [
            name
            for field in fields_holding(type(self), Wing)
            for name in _strings(getattr(self, field), types[field], (Wing,))
            if name
        ]

    def wings(self, find: "WingFinder") -> WingKeys:
        """The wings that a remote has to be given in order to get this payload."""
        return find.named(*self.named_wings()) or {None}

    def part_of(self) -> str | None:
        """The id of the file or conversation with which it is purged."""
        return None

    def about(self) -> str | None:
        """What the log says that an operation with this event was about."""
        return next(iter(self.named_wings()), None)


class Event(NamedTuple):
    number: int
    """The event's place in this copy of the ledger. Replicas number their events differently."""
    header: Header
    payload: Payload | None
    """None when it was erased or withheld, or is of a type from a later release."""


class WholeSource(Payload, frozen=True, kw_only=True):
    """A file or a conversation. Its parts are in the wing that it names."""

    PURGED_WITH_WING = False
    ADDS = "at first"

    def wings(self, find: "WingFinder") -> WingKeys:
        return super().wings(find) | find.of_key(self.key)

    def part_of(self) -> str:
        return self.id


class TurnPlace(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a turn is filed, if not with its conversation.

    It has all that the turn's drawers need, since a remote may get the turn without the
    conversation.
    """

    wing: Wing
    folder: Name | None = None
    format: Code
    session: Name | None = None
    is_confidential: bool = False


class TurnPart(Payload, frozen=True, kw_only=True):
    """A message or a tool call in one turn of a conversation."""

    PURGED_WITH_WING = False

    conversation: Id
    turn: Id
    place: TurnPlace | None = None

    def wings(self, find: "WingFinder") -> WingKeys:
        return find.of_turn(self.conversation, self.turn) | find.named(*self.named_wings())

    def withdraws(self, earlier: Payload | None) -> bool:
        where = (self.place, self.turn)
        return isinstance(earlier, TurnPart) and (earlier.place, earlier.turn) != where

    def part_of(self) -> str:
        return self.conversation


class SingleDrawer(Payload, frozen=True, kw_only=True):
    """A payload that is by itself the drawer `id`."""

    PURGED_WITH_WING = False

    def wings(self, find: "WingFinder") -> WingKeys:
        return find.moved_to(self.id) or super().wings(find)


class DrawerOverride(Payload, frozen=True, kw_only=True):
    """What the user stated about the drawer `id`. It is purged with that drawer."""

    PURGED_WITH_WING = False

    def wings(self, find: "WingFinder") -> WingKeys:
        return (find.of_drawer(self.id) or {None}) | find.named(*self.named_wings())

    def about(self) -> str:
        return self.id[:_SHOWN_ID_LENGTH]


class ProjectLocated(Payload, frozen=True, kw_only=True):
    """A project's root folder on one machine."""

    TYPE = "project.located"
    LOCAL = True

    project: Id
    machine: Id
    path: Name
    wing: Wing
    remote: Name | None = None
    first_commit: Id | None = None
    bound: tuple[Name, ...] = ()
    """The confidential wings that the project is bound to."""

    def withdraws(self, earlier: Payload | None) -> bool:
        return earlier is not None or bool(self.bound)


class ChunkMined(Payload, frozen=True, kw_only=True):
    """A few paragraphs of a file. It is a drawer while a live `file.mined` lists it."""

    TYPE = "chunk.mined"
    ADDS = "at first"

    file: Id
    text: FileText

    def wings(self, find: "WingFinder") -> WingKeys:
        return find.of_chunk(self.file, self.id) | find.moved_to(self.id)

    def part_of(self) -> str:
        return self.file


class FileMined(WholeSource, frozen=True, kw_only=True):
    """One version of a project file: its chunks, each with its first and last line."""

    TYPE = "file.mined"
    NOUN = "file"
    INCIDENTAL = ("machine",)

    project: Id
    path: Name
    wing: Wing
    room: Name | None = None
    extract: Code | None = None
    machine: Id | None = None
    chunks: tuple[tuple[Id, int, int], ...]
    unit: Code | None = None
    """What the chunks' numbers count, if not lines."""
    written: Code | None = None
    """The time that the file gives itself."""


class PathMoved(Payload, frozen=True, kw_only=True):
    """A renamed file keeps its id. `id` is the one that its new path would have given it."""

    TYPE = "path.moved"

    file: Id

    def wings(self, find: "WingFinder") -> WingKeys:
        return find.of_key(FileMined.key_of(self.file))

    def part_of(self) -> str:
        return self.file


class FolderMined(Payload, frozen=True, kw_only=True):
    """A folder or file that was mined on one machine, which `sync` compares with the disk."""

    TYPE = "folder.mined"
    ADDS = "always"
    LOCAL = True
    PURGED_WITH_WING = False

    machine: Id
    project: Id
    root: Name
    path: Name
    wing: Wing | None = None
    room: Name | None = None
    extract: Code | None = None


class CommitMined(SingleDrawer, frozen=True, kw_only=True):
    """A git commit, without its diff. It happened at its author's date."""

    TYPE = "commit.mined"
    NOUN = "commit"
    INCIDENTAL = ("clone",)

    wing: Wing
    room: Name | None = None
    project: Id
    clone: Id | None = None
    """The copy of the repository that it was read from or lost its branch in."""
    hash: Id
    parents: tuple[Id, ...] = ()
    author: Text
    committed_at: Code
    message: Text
    paths: tuple[Text, ...] = ()
    """From the repository's top. A renamed file is listed under its new name."""
    renames: tuple[tuple[Text, Text], ...] = ()
    more_paths: int = 0
    """How many a huge commit changed beside `paths`."""
    branch: Text | None = None
    """The branch that it was found on, if the default branch did not have it."""
    fate: Code | None = None
    """Once no branch has it: "rewritten", which retires its drawer, "squashed" or "dropped"."""
    successor: Id | None = None
    """The hash of the commit that it was rewritten as, or squashed into."""

    @staticmethod
    def id_of(hash: str) -> str:
        return make_id("commit", hash)

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0].strip()

    def withdraws(self, earlier: Payload | None) -> bool:
        return earlier is not None or "revert" in self.message.lower()


class BranchSeen(Payload, frozen=True, kw_only=True):
    """What git told of a branch: "default", "merged", "unmerged" or "abandoned"."""

    TYPE = "branch.seen"

    wing: Wing
    project: Id
    name: Text
    state: Code
    tip: Id | None = None

    def withdraws(self, earlier: Payload | None) -> bool:
        return self.state == "abandoned"


class ConversationMined(WholeSource, frozen=True, kw_only=True):
    """What is known of a conversation as a whole, and where it is filed."""

    TYPE = "conversation.mined"
    NOUN = "conversation"
    INCIDENTAL = ("source",)

    format: Code
    source: Name
    wing: Wing
    room: Name | None = None
    extract: Code | None = None
    session: Name | None = None
    agent: Name | None = None
    title: Text | None = None
    cwd: Name | None = None
    branch: Text | None = None
    is_wing_stated: bool = False
    is_title_by_model: bool = False

    def is_stale_beside(self, live: Payload) -> bool:
        return (
            isinstance(live, ConversationMined)
            and live.source != self.source
            and (live.wing, live.room, live.extract) == (self.wing, self.room, self.extract)
        )

    def withdraws(self, earlier: Payload | None) -> bool:
        return isinstance(earlier, ConversationMined) and (
            earlier.wing != self.wing or bool(earlier.title and not self.title)
        )


class MessageMined(TurnPart, frozen=True, kw_only=True):
    """One message. Those of one `turn` belong together, in the order of `position`."""

    TYPE = "message.mined"
    NOUN = "message"
    INCIDENTAL = ("conversation", "turn", "position", "source", "thread", "branch", "step")

    position: int
    source: Name
    role: Code
    text: Text
    source_id: Name | None = None
    speaker: Text | None = None
    thread: Name | None = None
    branch: Text | None = None
    origin: Code | None = None
    is_aside: bool = False
    step: int = 0

    def is_stale_beside(self, live: Payload) -> bool:
        # Two exports of one chat would otherwise replace each other at every mine.
        return (
            isinstance(live, MessageMined)
            and live.source != self.source
            and live.place == self.place
        )

    def withdraws(self, earlier: Payload | None) -> bool:
        if isinstance(earlier, MessageMined):
            return earlier.text != self.text or super().withdraws(earlier)
        return super().withdraws(earlier) or may_take_back(self.text, self.role)


class HookHeard(TurnPart, frozen=True, kw_only=True):
    """A prompt or a reply as a hook heard it. It is shown until its turn has the transcript's."""

    TYPE = "hook.heard"
    NOUN = "live message"

    position: int
    role: Code
    text: Text
    speaker: Text | None = None
    branch: Text | None = None
    origin: Code | None = None
    is_aside: bool = False

    def withdraws(self, earlier: Payload | None) -> bool:
        return super().withdraws(earlier) or may_take_back(self.text, self.role)


class ToolUsed(TurnPart, frozen=True, kw_only=True):
    """One call of a tool. Without a `position` it is a hook's, and the transcript's replaces it."""

    TYPE = "tool.used"
    NOUN = "tool call"
    INCIDENTAL = ("step",)

    position: int | None = None
    name: Name
    action: Code
    paths: tuple[Text, ...] = ()
    command: Text = ""
    detail: Text = ""
    output: Text = ""
    failed: bool = False
    message: Text = ""
    commits: tuple[Name, ...] = ()
    done: Text = ""
    step: int = 0

    def is_stale_beside(self, live: Payload) -> bool:
        # An older copy of the transcript lacks the result.
        return isinstance(live, ToolUsed) and live.place == self.place


class SessionSeen(Payload, frozen=True, kw_only=True):
    """How far hooks have followed the conversation `id`, and where its transcript is."""

    TYPE = "session.seen"
    ADDS = "always"
    LOCAL = True

    machine: Id
    host: Code
    session: Name
    turn: Id
    last: Id | None = None
    messages: int = 0
    cwd: Name | None = None
    transcript: Name | None = None
    ended: bool = False

    def part_of(self) -> str:
        return self.id


class PauseSet(Payload, frozen=True, kw_only=True):
    """When capture was off on the machine `id`. The last period has no end while it still is."""

    TYPE = "pause.set"
    ADDS = "always"
    LOCAL = True

    periods: tuple[tuple[float, float | None], ...]


class SkipSet(Payload, frozen=True, kw_only=True):
    """The messages of the conversation `id` that were said in pauses. None comes from a text."""

    TYPE = "skip.set"
    LOCAL = True

    transcript: Name
    messages: tuple[Id, ...] = ()
    unwritten: tuple[tuple[int, int], ...] = ()


class MemoryImported(SingleDrawer, frozen=True, kw_only=True):
    """One drawer from another tool."""

    TYPE = "memory.imported"
    ADDS = "at first"
    NOUN = "imported drawer"

    tool: Code
    kind: Code
    text: Text
    wing: Wing
    room: Name | None = None
    hall: Code | None = None
    label: Text | None = None
    title: Text | None = None
    source: Name | None = None
    session: Name | None = None
    agent: Name | None = None
    files_read: tuple[Text, ...] = ()
    files_changed: tuple[Text, ...] = ()
    by_model: bool = False
    former_id: Code | None = None
    """The number by which claude-mem cites it."""


class SummaryWritten(Payload, frozen=True, kw_only=True):
    """What a language model wrote about a session. `id` is its drawer."""

    TYPE = "summary.written"
    NOUN = "summary"

    session: Name
    model: Name
    mode: Code
    turns: tuple[Id, ...]
    drawers: tuple[Id, ...]
    basis: Id
    title: Text
    request: Text = ""
    investigated: tuple[Text, ...] = ()
    learned: tuple[Text, ...] = ()
    completed: tuple[Text, ...] = ()
    next_steps: tuple[Text, ...] = ()
    cited: tuple[Id, ...] = ()
    triples: tuple[tuple[Text, Text, Text, Id], ...] = ()
    wording: int = 1
    rules: tuple[tuple[Id, Text], ...] = ()
    """Each is a drawer, and words that the person typed in it."""
    replacements: tuple[tuple[Id, Text, Id, Text], ...] = ()
    """Each is a drawer with words of it, and a later drawer with the words that replace those."""

    def wings(self, find: "WingFinder") -> WingKeys:
        sources = (find.of_drawer(id) or {None} for id in self.drawers)
        return find.moved_to(self.id).union(*sources) or {None}

    def searched_text(self, field: str) -> str:
        if field == "triples":  # As a sentence for --match, and as an assignment for --rescan.
            return "\n".join(f"{s} {p} {o}\n{p} = {o}" for s, p, o, _ in self.triples)
        return super().searched_text(field)


class HandoffWritten(SingleDrawer, frozen=True, kw_only=True):
    """What an assistant saved of its own session. It may retell any of the `turns`."""

    TYPE = "handoff.written"
    NOUN = "handoff"
    INCIDENTAL = ("turns",)

    wing: Wing
    session: Name | None = None
    conversation: Id | None = None
    turns: tuple[Id, ...] = ()
    topic: Text
    decisions: tuple[Text, ...] = ()
    quotes: tuple[Text, ...] = ()
    changes: tuple[Text, ...] = ()
    open_steps: tuple[Text, ...] = ()

    def wings(self, find: "WingFinder") -> WingKeys:
        retold = (find.of_turn(self.conversation or "", turn) for turn in self.turns)
        return super().wings(find).union(*retold)

    def part_of(self) -> str | None:
        return self.conversation


class EditMade(DrawerOverride, frozen=True, kw_only=True):
    """The text that the user gave the drawer `id`."""

    TYPE = "edit.made"
    NOUN = "drawer"

    text: Text


class ArchiveSet(Payload, frozen=True, kw_only=True):
    """A wing is left out of searches and wake-ups that do not name it."""

    TYPE = "archive.set"
    NOUN = "wing"
    PURGED_WITH_WING = False

    wing: Wing


class NoteSaved(SingleDrawer, frozen=True, kw_only=True):
    """Text that a person or an assistant saved."""

    TYPE = "note.saved"
    NOUN = "note"

    text: Text
    wing: Wing
    room: Name | None = None
    hall: Code | None = None

    def about(self) -> str:
        return f"{self.id[:_SHOWN_ID_LENGTH]} in {self.wing}"

    def withdraws(self, earlier: Payload | None) -> bool:
        return earlier is not None or may_take_back(self.text, "user")


class DiaryWritten(SingleDrawer, frozen=True, kw_only=True):
    """An entry in an agent's diary."""

    TYPE = "diary.written"
    ADDS = "at first"
    NOUN = "entry"

    agent: Name
    text: Text
    wing: Wing
    room: Name | None = None


class TripleStated(Payload, frozen=True, kw_only=True):
    """A fact, and one period in which it was true. Ending it is a new value of the same key."""

    TYPE = "triple.stated"
    NOUN = "fact"

    subject: Text
    predicate: Text
    object: Text
    valid_from: Code | None = None
    valid_to: Code | None = None
    confidence: float = 1.0
    source: Id | None = None
    wing: Wing | None = None

    def searched_text(self, field: str) -> str:
        if field == "object":  # Only the predicate shows that an object is a password.
            return f"{self.predicate} = {self.object}"
        return super().searched_text(field)

    def about(self) -> str:
        return f"{self.subject} {self.predicate} {self.object}"

    def withdraws(self, earlier: Payload | None) -> bool:
        return earlier is not None or self.valid_to is not None  # It may end a derived fact.


class SurveyTaken(Payload, frozen=True, kw_only=True):
    """What a project's history, or one of its manifests, says about it."""

    TYPE = "survey.taken"
    ADDS = "at first"

    wing: Wing
    source: Name
    authors: tuple[Text, ...] = ()
    dependencies: tuple[Name, ...] = ()


class IdentitySet(Payload, frozen=True, kw_only=True):
    """Who the assistant is: the first layer of every wake-up."""

    TYPE = "identity.set"
    NOUN = "identity"

    text: Text


class WingRenamed(Payload, frozen=True, kw_only=True):
    """Whatever is filed under `old`, before or after, is in `wing`."""

    TYPE = "wing.renamed"
    NOUN = "wing"
    PURGED_WITH_WING = False
    ANY_SPELLING = ()

    old: Name
    wing: Wing
    outsiders: tuple[Name, ...] = ()
    """The names of open wings that this joins to a confidential one. Their places are not bound."""


class RoomsDeclared(Payload, frozen=True, kw_only=True):
    """The rooms that a project file lists, each with its keywords."""

    TYPE = "rooms.declared"

    wing: Wing
    rooms: tuple[tuple[Name, tuple[Name, ...]], ...]


class MoveMade(DrawerOverride, frozen=True, kw_only=True):
    """Where the user put the drawer `id`."""

    TYPE = "move.made"
    NOUN = "drawer"

    wing: Wing | None = None
    room: Name | None = None
    hall: Code | None = None


class PinSet(DrawerOverride, frozen=True, kw_only=True):
    """The drawer `id` comes first in a wake-up."""

    TYPE = "pin.set"
    ADDS = "at first"
    NOUN = "drawer"


class ForgetSet(DrawerOverride, frozen=True, kw_only=True):
    """The drawer `id` is hidden; or, by the ids below, a session's past or title, or some words."""

    TYPE = "forget.set"
    NOUN = "drawer"

    follows: Id | None = None
    before: Code | None = None

    @staticmethod
    def session_id(session: str | None, conversation: str) -> str:
        return "session-" + make_id(session or conversation)

    @staticmethod
    def title_id(conversation: str) -> str:
        return f"title-{conversation}"

    @staticmethod
    def part_id(message: str, part: int) -> str:
        return f"part-{part}-{message}"

    @staticmethod
    def message_named_by(id: str) -> str | None:
        """The key of the message, if this is the id of one of its parts."""
        return MessageMined.key_of(id.rpartition("-")[2]) if id.startswith("part-") else None

    def wings(self, find: "WingFinder") -> WingKeys:
        if message := self.message_named_by(self.id):
            return find.of_key(message)
        # It is only an id, so it may travel ahead of a drawer that has yet to arrive.
        return find.of_drawer(self.id)


class ReplacementSet(Payload, frozen=True, kw_only=True):
    """The drawer `new` replaces the drawer `old`, or some of its sentences; or it does not."""

    TYPE = "replacement.set"
    NOUN = "replacement"

    old: Id
    new: Id
    statements: tuple[Text, ...] = ()
    is_denied: bool = False

    @classmethod
    def between(
        cls, old: str, new: str, *, statements: tuple[str, ...] = (), is_denied: bool = False
    ) -> Self:
        id = make_id("replacement", old, new)
        return cls(id=id, old=old, new=new, statements=statements, is_denied=is_denied)

    def wings(self, find: "WingFinder") -> WingKeys:
        return (find.of_drawer(self.old) or {None}) | (find.of_drawer(self.new) or {None})

    def about(self) -> str:
        return f"{self.old[:_SHOWN_ID_LENGTH]} by {self.new[:_SHOWN_ID_LENGTH]}"


class PurgeDone(Payload, frozen=True, kw_only=True):
    """The events, by origin and sequence, whose payloads were erased. Every copy obeys it."""

    TYPE = "purge.done"
    NOUN = "erasure"

    events: tuple[tuple[Id, int], ...]

    def wings(self, find: "WingFinder") -> WingKeys:
        return set()


class MarkSet(Payload, frozen=True, kw_only=True):
    """What may not be stored again: from one source, or with `passages` from any."""

    TYPE = "mark.set"

    whole: bool = False
    salt: Id = ""
    digests: tuple[Id, ...] = ()
    cost: int = 0
    passages: tuple[tuple[Id, int, int, int, Id], ...] = ()

    def wings(self, find: "WingFinder") -> WingKeys:
        # The mark of a whole source is only an id, and the source's wing is erased.
        return set() if self.whole else find.of_source(self.id)


class WatchSet(Payload, frozen=True, kw_only=True):
    """A folder that one machine's worker mines on a schedule."""

    TYPE = "watch.set"
    ADDS = "always"
    NOUN = "folder"
    LOCAL = True
    PURGED_WITH_WING = False

    machine: Id
    path: Name
    mode: Code
    minutes: float
    wing: Wing | None = None


class RuleJudged(Payload, frozen=True, kw_only=True):
    """The user's verdict on a rule. `rule` is a hash of what the rule asks, or a drawer's id."""

    TYPE = "rule.judged"
    NOUN = "rule"

    rule: Id
    wing: Wing
    verdict: Code

    def about(self) -> str:
        return f"{self.id[:_SHOWN_ID_LENGTH]} in {self.wing}"


class TunnelMade(Payload, frozen=True, kw_only=True):
    """A link that the user made between two rooms."""

    TYPE = "tunnel.made"
    ADDS = "at first"
    NOUN = "tunnel"

    wing: Wing
    room: Name
    other_wing: Wing
    other_room: Name
    label: Text | None = None


class Retracted(Payload, frozen=True, kw_only=True):
    """Leaves a key without a value. `id` is that key."""

    TYPE = "key.retracted"

    @classmethod
    def key_of(cls, id: str) -> str:
        return id

    def wings(self, find: "WingFinder") -> WingKeys:
        return find.of_key(self.id)


class EmbedderChosen(Payload, frozen=True, kw_only=True):
    """The model whose vectors one machine searches. `id` is that machine."""

    TYPE = "embedder.chosen"
    ADDS = "always"
    NOUN = "choice of embedding model"
    LOCAL = True
    INCIDENTAL = ("name",)

    name: Name
    identity: Id


def place_of_turn(events: Iterable[Event]) -> TurnPlace | None:
    """The place that a turn's latest part gives it, unless another part's is confidential.

    A hook knows only the turn so far, so its earlier parts may name another place.
    """
    parts = [(header, part.place) for _, header, part in events if isinstance(part, TurnPart)]
    if not any(place for _, place in parts):
        return None
    return max(parts, key=lambda p: (bool(p[1] and p[1].is_confidential), p[0].stamp))[1]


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
