"""What every chat reader produces, its limits, and safe access to vendors' JSON.

The limits guard memory against hostile files. Each is a judgement, set far above what real exports
need. The `as_` functions read a value of the wrong type as an empty one.
"""

from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from palacelog.text.authorship import Origin

Role = Literal["user", "assistant", "agent"]
"""A person, a model's reply, or a prompt that one model wrote for another."""

_MB = 1024**2
_GB = 1024**3

FILE_BYTES = 8 * _GB
"""One file or archive member, unpacked."""

RECORD_BYTES = 128 * _MB
"""One line of JSON Lines, or one conversation of an export. It is held in memory whole."""

TRANSCRIPT_BYTES = 64 * _MB
"""One plain-text or Markdown transcript. It is held in memory whole."""

SPLIT_BYTES = 1 * _GB
"""A file that is cut into its conversations. It is held in memory whole."""

JSON_DEPTH = 200

ZIP_MEMBERS = 1_000_000
"""A Slack export has one member for every day of every channel."""

EXPANSION_RATIO = 200
EXPANSION_FLOOR_BYTES = 1 * _GB
"""A zip or zstd file may unpack to this, or to EXPANSION_RATIO times its size if that is more."""

_PEOPLE = ("user", "human", "you", "me", "person", "customer", "prompt")
_MODELS = (
    *("assistant", "ai", "bot", "chatbot", "model", "llm", "agent", "response"),
    *("claude", "chatgpt", "gpt", "gemini", "bard", "copilot", "github copilot", "cursor", "codex"),
)

ROLES: dict[str, Role] = {**dict.fromkeys(_PEOPLE, "user"), **dict.fromkeys(_MODELS, "assistant")}
NOT_TURNS = ("system", "developer", "tool", "function")

Record = dict[str, Any]

# As seconds this is the year 5138; as milliseconds, 1973.
_LARGEST_SECONDS = 1e11


class ToolCall(Struct, kw_only=True):
    name: str
    id: str | None = None
    input: dict[str, Any] = field(default_factory=dict)
    output: str | None = None
    """None until the transcript holds the result."""
    failed: bool = False
    cwd: str | None = None
    """The session's folder when the call ended, which a `cd` in it has changed."""


class Message(Struct, kw_only=True):
    role: Role
    text: str
    """Word for word. Empty only when the message is nothing but tool calls."""
    id: str | None = None
    """The source's own id."""
    speaker: str | None = None
    time: datetime | None = None
    """With a zone. None when the source gives no time for the whole conversation."""
    thread: str | None = None
    """A side line of the conversation: a Slack thread, or the run of an inline subagent."""
    cwd: str | None = None
    """The folder in which it was said, if the source tells that for each message."""
    tools: list[ToolCall] = field(default_factory=list)
    """The calls that followed the text. In a Codex rollout they can follow a prompt."""
    replaces: tuple[str, ...] = ()
    """The source's ids of this message's other snapshots, which version 1 stored as messages."""
    branch: str | None = None
    origin: Origin | None = None
    is_prompt: bool = False
    """Of `approved` or `pasted` text: it was submitted as a prompt, and so opens a turn."""
    is_numbered: bool | None = None
    """Whether it takes a position, if not as `authorship.positions` would have it.

    True for a notice that version 1 read as a message, and False for a prompt or reply that it
    passed over, so that the messages after it keep their ids.
    """
    known_as: str | None = None
    """Another text that its ids may come from: what a hook heard, or what version 1 stored."""


class Conversation(Struct, kw_only=True):
    format: str
    """The reader's stable name. It is part of every drawer id, so it never changes."""
    messages: list[Message]
    """In the order in which they were said."""
    session: str | None = None
    """The source's own id for the conversation."""
    agent: str | None = None
    """Tells a subagent's transcript from its parent's when both carry one session id."""
    title: str | None = None
    is_title_by_model: bool = False
    cwd: str | None = None
    branch: str | None = None
    remote: str | None = None
    """The URL of the git repository that the conversation ran in."""
    global_ids: bool = False
    """Whether a message id means the same message in any conversation of this format."""
    is_copy: bool = False
    """Replayed in a fork's file. It adds what the palace lacks, and replaces nothing."""
    is_abridged: bool = False
    """Of a copy: it has only what the fork's model was given, without the messages' ids."""
    is_known_by_text: bool = False
    """Its messages and calls are identified by what they say, since its host keeps it in several
    files that share no ids, or rewrites it."""
    is_cwd_guessed: bool = False
    """It may have run elsewhere, or also in other folders of its workspace."""
    doubt: str | None = None
    """What the reader was not sure of, for the user."""
    misread: "Conversation | None" = None
    """What earlier releases made of it, as a plain list of messages."""
    member: str | None = None
    """Where the conversation lies inside an archive."""
    legacy_encoding: str | None = None
    """The encoding that was guessed for its file, if that was not Unicode."""
    ignored: Counter[str] = field(default_factory=Counter)
    """What the reader could not use, by reason, such as lines that are not JSON."""


class Skipped(Struct, frozen=True):
    """A file, or a member of an archive, that gave no conversation."""

    reason: str
    member: str | None = None
    failed: bool = False
    """True when it is damaged, unreadable or past a limit; False when it is simply no chat."""


def unpacked_bytes(packed: int) -> int:
    """Return how much a compressed file of this size may unpack to."""
    return max(EXPANSION_FLOOR_BYTES, EXPANSION_RATIO * packed)


def in_words(size: int) -> str:
    for unit, name in ((_GB, "GB"), (_MB, "MB")):
        if size >= unit:
            return f"{size / unit:.0f} {name}"
    return f"{size} bytes"


class Fault(StrEnum):
    """Stands in for a line or an item that could not be parsed."""

    NOT_JSON = "a line that is not JSON"
    HALF_WRITTEN = "a half-written last line"
    NOT_OBJECT = "a JSON value that is not an object"
    TOO_DEEP = f"JSON nested more than {JSON_DEPTH} levels deep"
    TOO_LARGE = f"a JSON value larger than {in_words(RECORD_BYTES)}"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_records(value: object) -> list[Record]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_name(value: object) -> str | None:
    """Return an id or a name, which may be written as a number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value != value:
        return None
    return str(value).strip() or None


def as_time(value: object) -> datetime | None:
    """Return a time that a program wrote: ISO 8601, or seconds to nanoseconds since 1970."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            time = datetime.fromisoformat(value)
            time = time if time.tzinfo else time.replace(tzinfo=UTC)
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            time = _from_epoch(float(value))
        else:
            return None
        # Programs write zero, or the year 1, when they have no time.
        return time if time.astimezone(UTC).timestamp() > 0 else None
    except (OSError, OverflowError, ValueError):
        return None


def _from_epoch(number: float) -> datetime:
    scale = next((scale for scale in (1, 1e3, 1e6) if number / scale < _LARGEST_SECONDS), 1e9)
    return datetime.fromtimestamp(number / scale, UTC)
