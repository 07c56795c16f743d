"""The guarantees that hold for a conversation of any format."""

from datetime import datetime

from palacelog.sources._chats.model import Conversation, Message

_OWN_TOOLS = "palacelog"


def finished(conversation: Conversation, started: datetime | None = None) -> Conversation:
    """Drop empty and repeated messages, fill in times, and leave out our own tools' results."""
    said = [message for message in conversation.messages if message.text.strip() or message.tools]
    conversation.messages = _distinct(said)
    time = started or next((message.time for message in said if message.time), None)
    for message in conversation.messages:
        time = message.time = message.time or time
        if not message.text.strip():
            message.text = ""
        for call in message.tools:
            # These results are memories. Filing them would make the palace feed on itself.
            if _OWN_TOOLS in call.name.lower():
                call.output = None
    return conversation


def _distinct(messages: list[Message]) -> list[Message]:
    ids: set[str] = set()
    seen: set[tuple[str, str, str]] = set()
    kept = []
    for message in messages:
        if message.id is not None:
            if (key := (message.id, message.role, message.text)) in seen:
                continue
            seen.add(key)
            if message.id in ids:
                # Other words under a used id are still worth keeping.
                message.id = None
            else:
                ids.add(message.id)
        kept.append(message)
    return kept
