"""What every chat reader produces, whatever the format."""

from collections import Counter
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

Role = Literal["user", "assistant", "agent"]
"""A person, a model's reply, or a prompt that one model wrote for another."""


class ToolCall(Struct, kw_only=True):
    name: str
    id: str | None = None
    input: dict[str, Any] = field(default_factory=dict)
    output: str | None = None
    """None until the transcript holds the result."""
    failed: bool = False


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
    tools: list[ToolCall] = field(default_factory=list)
    """The calls that followed the text. In a Codex rollout they can follow a prompt."""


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
    cwd: str | None = None
    branch: str | None = None
    remote: str | None = None
    """The URL of the git repository that the conversation ran in."""
    global_ids: bool = False
    """Whether a message id means the same message in any conversation of this format."""
    member: str | None = None
    """Where the conversation lies inside an archive."""
    ignored: Counter[str] = field(default_factory=Counter)
    """What the reader could not use, by reason, such as lines that are not JSON."""


class Skipped(Struct, frozen=True):
    """A file, or a member of an archive, that gave no conversation."""

    reason: str
    member: str | None = None
    failed: bool = False
    """True when it is damaged, unreadable or past a limit; False when it is simply no chat."""
