"""ChatGPT exports: each conversation is a tree of nodes."""

import re
from collections import Counter

from palacelog.sources.chats.content import current_branch, finished, joined, tool_input
from palacelog.sources.chats.document import Layout
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    Skipped,
    ToolCall,
    as_list,
    as_name,
    as_record,
    as_text,
    as_time,
)

FORMAT = "chatgpt"

_VISIBLE_TYPES = ("text", "multimodal_text")
_OTHER_TYPES = (
    *("code", "execution_output", "system_error", "tether_quote", "tether_browsing_display"),
    *("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"),
)
# An entity is drawn as its name, which the sentence needs.
_ENTITY = re.compile(r'\ue200entity\ue202\["\w++", ?"([^"\\\ue200]++)"[^\ue200\ue201]*+\ue201')
_CITATION = re.compile(r"\ue200[^\ue200\ue201]*+\ue201|【[\d:]++†[^【】\n]*+】|[\ue203\ue204]")


def claims(record: Record, layout: Layout) -> bool:
    nodes = as_record(record.get("mapping")).values()
    return "current_node" in record or any("message" in as_record(node) for node in nodes)


def read_one(record: Record) -> Conversation | Skipped:
    if not isinstance(record.get("mapping"), dict):
        return Skipped("a conversation without its messages", failed=True)
    nodes = {key: as_record(node) for key, node in record["mapping"].items()}
    bodies = {key: as_record(node.get("message")) for key, node in nodes.items()}
    parents = {key: as_name(node.get("parent")) for key, node in nodes.items()}
    times = {key: as_time(body.get("create_time")) for key, body in bodies.items()}

    messages = []
    ignored: Counter[str] = Counter()
    call = None
    for key in current_branch(parents, times, as_name(record.get("current_node"))):
        body = bodies[key]
        role = as_record(body.get("author")).get("role")
        content = as_record(body.get("content"))
        recipient = as_text(body.get("recipient")) or "all"
        message = Message(role="assistant", text="", id=as_name(body.get("id")) or key)
        message.time = times[key]
        if role == "tool":
            if call:
                call.output = joined([call.output, _text(content)])
                call.failed |= content.get("content_type") == "system_error"
        elif role == "assistant" and recipient != "all":
            call = ToolCall(name=recipient, id=message.id, input=tool_input(_text(content)))
            message.tools = [call]
        elif role == "assistant" and _is_visible(body):
            message.text = _CITATION.sub("", _ENTITY.sub(r"\1", _text(content)))
        elif role == "user" and recipient == "all" and _is_visible(body):
            message.role, message.text, call = "user", _text(content), None
        elif body and role != "system" and not _is_known(role, content):
            ignored["a message of an unknown type"] += 1
        messages.append(message)

    conversation = Conversation(
        format=FORMAT,
        messages=messages,
        session=as_name(record.get("conversation_id") or record.get("id")),
        title=as_name(record.get("title")),
        ignored=ignored,
    )
    return finished(conversation, as_time(record.get("create_time")))


def _is_known(role: object, content: Record) -> bool:
    kind = content.get("content_type", "text")
    return role in ("user", "assistant") and kind in _VISIBLE_TYPES + _OTHER_TYPES


def _is_visible(body: Record) -> bool:
    hidden = as_record(body.get("metadata")).get("is_visually_hidden_from_conversation")
    kind = as_record(body.get("content")).get("content_type", "text")
    return kind in _VISIBLE_TYPES and not hidden


def _text(content: Record) -> str:
    parts = [
        part.get("text") if as_record(part).get("content_type") == "audio_transcription" else part
        for part in as_list(content.get("parts"))
    ]
    return joined([*map(as_text, parts), content.get("text"), content.get("result")])
