"""Copilot Chat in VS Code: one JSON object, or since 2026 JSON Lines that are a log of changes.

A reply is stored as the parts that the panel shows. The arguments that the model gave its tools
come only with the request's result, so a call is put together from both.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from palacelog.sources.chats.content import (
    answered,
    finished,
    keep_calls_apart,
    path_of_uri,
    prompt,
    tool_input,
)
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.history import in_editors
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    ToolCall,
    as_list,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)

FORMAT = "copilot-chat"
HISTORY = in_editors(
    "Copilot Chat",
    "workspaceStorage/*/chatSessions/*.json*",
    "globalStorage/emptyWindowChatSessions/*.json*",
)

_INITIAL, _SET, _PUSH, _DELETE = range(4)
_EDITS = ("textEditGroup", "notebookEditGroup")
# The model's names for the tools that the panel knows by others.
_NAMES = {
    "copilot_readFile": "read_file",
    "copilot_listDirectory": "list_dir",
    "copilot_findFiles": "file_search",
    "copilot_findTextInFiles": "grep_search",
    "copilot_searchCodebase": "semantic_search",
    "copilot_runInTerminal": "run_in_terminal",
    "copilot_createFile": "create_file",
    "copilot_insertEdit": "insert_edit_into_file",
    "copilot_replaceString": "replace_string_in_file",
    "copilot_multiReplaceString": "multi_replace_string_in_file",
    "copilot_applyPatch": "apply_patch",
    "copilot_fetchWebPage": "fetch_webpage",
}
_EDITORS = re.compile(r"create_file|insert_edit_into_file|\w*replace_string_in_file|apply_patch")
_DENIED = (False, {"type": 0}, {"type": 5})
# The panel shows an edit inside a code block, whose fences are stored as parts of the text.
_BARE_FENCE = re.compile(r"\s*`{3,}\w*\s*")


def claims(record: Record, layout: Layout) -> bool:
    session = as_record(record.get("v")) if record.get("kind") == _INITIAL else record
    marks = ("responderUsername", "requesterUsername", "initialLocation", "creationDate")
    return isinstance(session.get("requests"), list) and any(key in session for key in marks)


def read(document: Document) -> Iterator[Conversation]:
    session: Record = {}
    for record in document.records():
        if "requests" in record or record.get("kind") == _INITIAL:
            if session:  # Files were joined.
                yield _conversation(session, document)
            session = as_record(record.get("v", record))
        elif not _apply(session, record):
            document.ignored["a change that does not fit its session"] += 1
    chat = _conversation(session, document)
    chat.ignored.update(document.ignored)
    yield chat


def _apply(session: Record, change: Record) -> bool:
    try:
        *path, last = change["k"]
        holder = session
        for key in path:
            holder = holder[key]
        if change["kind"] == _PUSH:
            held = holder.get(last) if isinstance(holder, dict) else holder[last]
            holder[last] = as_list(held)[: change.get("i")] + as_list(change.get("v"))
        elif change["kind"] in (_SET, _DELETE):
            holder[last] = change.get("v")
        else:
            return False
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _conversation(session: Record, document: Document) -> Conversation:
    requests = as_records(session.get("requests"))
    chat = Conversation(
        format=FORMAT,
        messages=[message for request in requests for message in _messages(request)],
        session=as_name(session.get("sessionId")),
        title=as_name(session.get("customTitle") or session.get("computedTitle")),
        is_title_by_model=True,
    )
    keep_calls_apart(chat.messages, set())
    workspace = document.record_in(document.path.parent.parent / "workspace.json")
    # An export and a workspace of several folders have only the base of their replies' links.
    bases = (part.get("baseUri") for one in requests for part in as_records(one.get("response")))
    uris = [workspace.get("folder"), session.get("workingDirectory"), *bases]
    chat.cwd = next(filter(None, map(path_of_uri, uris)), None)
    file = path_of_uri(workspace.get("workspace")) or ""
    chat.is_cwd_guessed = bool(file)
    if not chat.cwd and file.endswith(".code-workspace"):
        chat.cwd = str(PurePosixPath(file).parent)
        chat.doubt = f"{file} has several folders; its chats are filed under the one that holds it"
    return finished(chat, as_time(session.get("creationDate")))


def _messages(request: Record) -> Iterator[Message]:
    said = request.get("message")
    # A click on a button, such as "Continue", is a request with a text of VS Code's.
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    asked = prompt(FORMAT, as_text(as_record(said).get("text", said)), is_typed=is_typed)
    asked.id, asked.time = as_name(request.get("requestId")), as_time(request.get("timestamp"))
    yield asked
    for number, message in enumerate(_replies(request)):
        message.id = asked.id and f"{asked.id}/{number}"
        yield message


def _replies(request: Record) -> list[Message]:
    """The reply, cut into a new message after each run of calls."""
    metadata = as_record(as_record(request.get("result")).get("metadata"))
    rounds = as_records(metadata.get("toolCallRounds"))
    made = {
        as_text(call.get("id")).partition("__vscode")[0]: call
        for one in rounds
        for call in as_records(one.get("toolCalls"))
    }
    results = as_record(metadata.get("toolCallResults"))
    parts = as_records(request.get("response"))
    shows_edits = any(part.get("kind") in _EDITS for part in parts)
    replies = [reply := Message(role="assistant", text="")]
    for part in parts:
        kind = part.get("kind")
        if text := _text(part):
            if shows_edits and _BARE_FENCE.fullmatch(text):
                continue
            if reply.tools or reply is not replies[-1]:
                replies.append(reply := Message(role="assistant", text=""))
            reply.text += text
        elif kind in _EDITS and (path := path_of_uri(part.get("uri"))):
            reply.tools.append(ToolCall(name="edit_file", input={"path": path}, output=""))
        elif kind == "toolInvocationSerialized":
            call = _tool(part, made.pop(as_text(part.get("toolCallId")), {}), results)
            if not (shows_edits and _EDITORS.fullmatch(call.name) and not call.failed):
                reply.tools.append(call)
        elif kind == "questionCarousel":
            replies += _answers(part)
    for id, asked in made.items():  # Those that the panel hides.
        hidden = _tool({"toolCallId": id}, asked, results)
        if not (shows_edits and _EDITORS.fullmatch(hidden.name)):
            reply.tools.append(hidden)
    if not any(message.text for message in replies):
        reply.text = "\n\n".join(filter(None, (as_text(one.get("response")) for one in rounds)))
    return replies


def _text(part: Record) -> str:
    """Markdown has no kind. A link to a file or a symbol is a part of its own, inside a line."""
    kind = part.get("kind")
    if kind == "inlineReference":
        target = part.get("inlineReference")
        place = as_record(target)
        name = as_text(part.get("name") or place.get("name"))
        name = name or PurePosixPath(path_of_uri(place.get("uri", target)) or "").name
        return name and f"`{name}`"
    if kind in ("markdownContent", "markdownVuln"):
        return as_text(as_record(part.get("content")).get("value"))
    return as_text(part.get("value")) if kind is None else ""


def _answers(carousel: Record) -> Iterator[Message]:
    answers = as_record(carousel.get("data"))
    for question in as_records(carousel.get("questions")):
        given = answers.get(as_text(question.get("id")))
        values = list(given.values()) if isinstance(given, dict) else [given]
        chosen = (as_text(one) for value in values for one in as_list(value) or [value])
        asked = as_text(question.get("message")) or as_text(question.get("title"))
        yield from answered(asked, ", ".join(filter(None, chosen)))


def _tool(shown: Record, made: Record, results: Record) -> ToolCall:
    special, details = (
        as_record(shown.get("toolSpecificData")),
        as_record(shown.get("resultDetails")),
    )
    given = tool_input(made.get("arguments") or details.get("input"))
    line = as_record(special.get("commandLine"))
    uris = as_record(as_record(shown.get("invocationMessage")).get("uris")).values()
    if command := line.get("userEdited") or line.get("original") or special.get("command"):
        given |= {"command": command, "cwd": path_of_uri(special.get("cwd"))}
    elif not given:
        given = {
            "paths": list(filter(None, map(path_of_uri, uris))),
            "description": special.get("description"),
        }
    result = as_records(as_record(results.get(as_text(made.get("id")))).get("content"))
    output = as_text(as_record(special.get("terminalCommandOutput")).get("text")) or "\n".join(
        as_text(part.get("value")) for part in result or as_records(details.get("output"))
    )
    id = as_text(shown.get("toolId"))
    return ToolCall(
        name=as_text(made.get("name")) or _NAMES.get(id, id) or "unknown",
        id=as_name(shown.get("toolCallId")),
        input=given,
        output=output if output or shown.get("isComplete") else None,
        failed=bool(
            as_record(special.get("terminalCommandState")).get("exitCode")
            or shown.get("resultError")
            or details.get("isError")
            or shown.get("isConfirmed") in _DENIED
            or output.startswith("ERROR while calling tool")
        ),
    )
