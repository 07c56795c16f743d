"""Whose words a message is, and where it stands in its conversation.

Capture hooks import this module, so it imports little.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, Protocol

Origin = Literal[
    "answer", "queued", "approved", "pasted", "question", "recap", "compaction", "notice"
]
"""How a message came about. An ordinary prompt or reply has none.

In the user's role:

- `answer`: typed or chosen inside a turn, as for a question tool or with a refusal.
- `queued`: typed while the assistant was busy.
- `approved`: a plan that the person approved.
- `pasted`: pasted, by the host's account.
- `notice`: the host began a turn by itself. Its text is never stored, and may be empty. It only
  keeps the replies that follow from being taken for answers to the request before it.

In the assistant's role:

- `question`: what an `answer` replies to.
- `recap` and `compaction`: the host's model retells earlier turns.
"""

RETELLINGS = ("recap", "compaction")


class Said(Protocol):
    """A message of a transcript, before or after it became a draft."""

    @property
    def role(self) -> str: ...
    @property
    def origin(self) -> Origin | None: ...
    @property
    def is_prompt(self) -> bool: ...
    @property
    def is_numbered(self) -> bool | None: ...
    @property
    def thread(self) -> str | None: ...


def is_aside(origin: str | None, *, is_prompt: bool) -> bool:
    """Whether a message lies inside a turn, beside its prompt and its replies."""
    return origin not in (None, "queued", "notice") and not is_prompt


def opens_turn(message: Said) -> bool:
    """Whether a message begins a turn of the conversation's main line."""
    is_inside = message.thread or is_aside(message.origin, is_prompt=message.is_prompt)
    return message.role != "assistant" and not is_inside


def positions(messages: Iterable[Said]) -> Iterator[tuple[int, int]]:
    """Each message's position, and its step after that position.

    The id of a message that has none in its source is made from its position, so positions must
    never shift. Only prompts and replies are numbered. Any other message shares the position of the
    one before it, and counts steps from 1.
    """
    position, step = -1, 0
    for message in messages:
        is_numbered = message.is_numbered
        if is_numbered is None:
            is_numbered = message.origin in (None, "queued") or message.is_prompt
        position, step = (position + 1, 0) if is_numbered else (position, step + 1)
        yield position, step
