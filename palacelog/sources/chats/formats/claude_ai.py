"""Claude.ai exports, and single chats saved from the web app."""

from palacelog.sources.chats.content import Calls, current_branch, finished, joined, tool_output
from palacelog.sources.chats.document import Layout
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    Skipped,
    ToolCall,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.host_text import without_spans

FORMAT = "claude-ai"
MANIFEST_ADVICE = "a list of download links with no chats; mine the conversations zip it links to"

_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = "This block is not supported on your current device yet."


def claims(record: Record, layout: Layout) -> bool:
    return isinstance(record.get("chat_messages"), list)


def is_manifest(record: Record, layout: Layout) -> bool:
    """The manifest's keys are not documented, so look for what it lists."""
    entries = [entry for value in record.values() for entry in as_records(value)]
    listed = [as_text(value) for entry in entries for value in entry.values()]
    return any(text.startswith("https://") for text in listed) and any(
        "conversations-" in text and ".zip" in text and " " not in text for text in listed
    )


def read_one(record: Record) -> Conversation | Skipped:
    if not isinstance(record.get("chat_messages"), list):
        return Skipped("a conversation without its messages", failed=True)
    conversation = Conversation(
        format=FORMAT,
        messages=[],
        session=as_name(record.get("uuid")),
        title=as_name(record.get("name")),
    )
    for entry in _in_order(record):
        if entry.get("sender") in ("human", "assistant"):
            conversation.messages.append(_message(entry))
        else:
            conversation.ignored["a message from an unknown sender"] += 1
    return finished(conversation, as_time(record.get("created_at")))


def _in_order(record: Record) -> list[Record]:
    entries = _by_time(as_records(record["chat_messages"]))
    by_id = {as_text(entry.get("uuid")): entry for entry in entries}
    parents = {key: as_name(entry.get("parent_message_uuid")) for key, entry in by_id.items()}
    links = [parent for parent in parents.values() if parent not in (None, _ROOT)]
    # Following links that are broken, or that only some messages have, would lose messages.
    unlinked = sum(parent is None for parent in parents.values())
    if not links or unlinked > 1 or any(parent not in by_id for parent in links):
        return entries
    times = {key: as_time(entry.get("created_at")) for key, entry in by_id.items()}
    leaf = as_name(record.get("current_leaf_message_uuid"))
    return [by_id[key] for key in current_branch(parents, times, leaf)]


def _by_time(entries: list[Record]) -> list[Record]:
    """A prompt and its reply can share one time. A message without one stays with the last."""
    keys = []
    key = (0.0, False)
    for entry in entries:
        if time := as_time(entry.get("created_at")):
            key = (time.timestamp(), entry.get("sender") != "human")
        keys.append(key)
    return [entries[index] for index in sorted(range(len(entries)), key=keys.__getitem__)]


def _message(entry: Record) -> Message:
    blocks = as_records(entry.get("content"))
    if blocks:
        text = joined([_artifact(block) or block for block in blocks])
    else:
        text = as_text(entry.get("text"))
    message = Message(
        role="user", text=text, id=as_name(entry.get("uuid")), time=as_time(entry.get("created_at"))
    )
    if entry["sender"] == "human":
        pasted = [item.get("extracted_content") for item in as_records(entry.get("attachments"))]
        message.text = joined([text, *pasted])
    else:
        text = text.replace(f"```\n{_PLACEHOLDER}\n```", "").replace(_PLACEHOLDER, "")
        message.role, message.text = "assistant", without_spans(text, "antThinking")
        message.tools = _tools(blocks)
    return message


def _artifact(block: Record) -> str:
    """An artifact is part of the reply, as it is in the exports that have it inline."""
    if block.get("type") != "tool_use" or block.get("name") != "artifacts":
        return ""
    arguments = as_record(block.get("input"))
    return as_text(arguments.get("content") or arguments.get("new_str"))


def _tools(blocks: list[Record]) -> list[ToolCall]:
    calls = Calls()
    tools = []
    for block in blocks:
        if block.get("type") == "tool_use":
            tools.append(calls.start(block.get("name"), block.get("id"), block.get("input")))
        elif block.get("type") == "tool_result":
            output, failed = tool_output(block.get("content")), bool(block.get("is_error"))
            if block.get("tool_use_id"):
                calls.finish(block["tool_use_id"], output, failed=failed)
            elif tools:
                tools[-1].output, tools[-1].failed = output, failed
    return tools
