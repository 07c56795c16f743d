"""Cline and Roo Code: what was sent to the model, as a list of `{role, content}`.

A task has it in `api_conversation_history.json`, and a session of Cline 3 in `ID.messages.json`.
Nearly all that is in the user's role is the host's: results, the state of the editor, reminders.
A person's words are in tags, which count only where the host puts them, since files hold such tags
too. The model calls tools in XML or in blocks, and gives its answers as the arguments of some.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from palacelog.errors import SourceError, UsageError
from palacelog.sources.chats.content import (
    answered,
    as_subagent,
    finished,
    joined,
    stored_record,
    texts,
    tool_input,
)
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.formats import plain
from palacelog.sources.chats.history import History, in_editors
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
from palacelog.text.dates import parse_instant

FORMAT = "cline"
_TASK = "api_conversation_history.json"
HISTORY = [
    *in_editors("Cline", f"globalStorage/saoudrizwan.claude-dev/tasks/*/{_TASK}"),
    *in_editors("Roo Code", f"globalStorage/rooveterinaryinc.roo-cline/tasks/*/{_TASK}"),
    History(
        "Cline",
        "~/.cline/data",
        (f"tasks/*/{_TASK}", "sessions/*/*.messages.json"),
        "CLINE_DATA_DIR",
    ),
]
DISPLAY_ADVICE = f"what Cline or Roo Code displays; the task is read from {_TASK}"

_REPLIES = {
    "attempt_completion": "result",
    **dict.fromkeys(("plan_mode_respond", "plan_mode_response", "act_mode_respond"), "response"),
    "submit_and_exit": "summary",
}
_QUESTIONS = ("ask_followup_question", "ask_question")
_SUMMARIES = ("summarize_task", "condense")
_TOOLS = (
    "execute_command read_file write_to_file replace_in_file apply_diff apply_patch insert_content "
    "search_and_replace edit_file search_files list_files list_code_definition_names "
    "codebase_search browser_action use_mcp_tool access_mcp_resource web_fetch web_search new_task "
    "switch_mode update_todo_list fetch_instructions run_slash_command load_mcp_documentation "
    "use_skill use_subagents new_rule report_bug focus_chain"
).split()
_OPENS = re.compile(
    "<({})>".format("|".join(["thinking", "think", *_TOOLS, *_REPLIES, *_QUESTIONS, *_SUMMARIES]))
)
_DETAILS = "<environment_details>"
_HOSTS = re.compile(r"[\[<#{]|Files attached by the user|The user |Tool \[|Skipping tool")
_PARAMETER = re.compile(r"<(\w+)>")
_HEADER = re.compile(r"(?s)\[[\w-]+(?: .*?)?\] Result:\s*")
_WORDS = re.compile(r"<(task|user_message|feedback|answer|user_input|user_command)(?: [^<>]*)?>")
# What the host writes before a person's words, when it writes anything.
_LEAD = re.compile(
    r"\[TASK RESUMPTION\]|New (?:instructions for task|message to respond)|You seem to be having "
    r"|\[?The user (?:has )?(?:provided|denied|approved|switched)|Command is still running"
)
_ATTACHED = re.compile(
    r"\n\n<(?:file|folder|url)_content |\n\n<(?:workspace_diagnostics|git_\w+)\b"
)
_DENIED = re.compile(r'The user denied this operation|\{"status": ?"denied"')
_FAILED = re.compile(
    r'The tool execution failed|\{"status": ?"error"|Command execution was not successful'
    r"|Command (?:failed|exited) with (?:exit )?code -?[1-9]|\(exit code -?[1-9]"
)
_FOLDER = re.compile(r"(?m)^# Current (?:Working|Workspace) Directory \((?:Primary: )?(.*)\) Files")
_NOW = re.compile(r"(?m)^# Current Time\n(?:Current time in ISO 8601 UTC format: )?([^(\n]*)(.*)")
_HALF_OF_DAY = re.compile(r"(?:(上午|午前|오전)|下午|午後|오후) ?([\d:]+)")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4})")


def claims(record: Record, layout: Layout) -> bool:
    if "messages" in record:
        return {"sessionId", "agent", "updated_at"} <= record.keys()
    if layout is not Layout.ARRAY or record.get("role") != "user":
        return False
    blocks = texts(_blocks(record))
    return any(block.startswith(_DETAILS) for block in blocks[1:])


def is_display(record: Record, layout: Layout) -> bool:
    return "ts" in record and record.get("type") in ("say", "ask") and record["type"] in record


def read(document: Document) -> Iterator[Conversation]:
    entries = list(document.records())
    chat = Conversation(format=FORMAT, messages=[], is_known_by_text=True, ignored=document.ignored)
    folder, started = document.path.parent, None
    if document.layout is Layout.ARRAY:
        misread = next(plain.read_list(document.neighbour(document.path)), None)
        chat.session = as_name(folder.name) if document.path.name == _TASK else None
        if folder.parent.name != "tasks" and not re.fullmatch(r"[\d_a-f-]{13,}", folder.name):
            chat.session = None  # It was copied out of the folder that is named after it.
        started = as_time(chat.session) if len(chat.session or "") == len("1700000000000") else None
        about = document.record_in(folder / "history_item.json")
    else:
        header = entries[0]
        misread, entries = plain.read_wrapped(header), as_records(header.get("messages"))
        chat.session = as_name(header.get("sessionId"))
        about = document.record_in(folder / f"{folder.name or '_'}.json")
        for entry in entries:  # Only the CLI wraps prompts. The host's own texts have metadata.
            text = joined(entry.get("content"))
            is_bare = text and not (entry.get("metadata") or _HOSTS.match(text.lstrip()))
            if is_bare and entry.get("role") == "user":
                results = [one for one in as_records(entry["content"]) if "tool_use_id" in one]
                entry["content"] = [*results, f"<user_input>{text}</user_input>"]
        if header.get("agent") != "lead":
            chat.session = as_name(about.get("session_id")) or chat.session
            chat.agent = document.path.name.removesuffix(".messages.json")
    chat.misread = misread if isinstance(misread, Conversation) else None
    task = _Task(chat, started)
    for entry in entries:
        task.add(entry)
    chat.messages += _unsaved_result(document, chat.messages)
    folders = (message.cwd for message in chat.messages)
    chat.cwd = as_name(about.get("cwd") or about.get("workspace")) or next(
        filter(None, folders), None
    )
    if chat.agent or about.get("parentTaskId"):
        as_subagent(chat.messages if chat.agent else chat.messages[:1])
    if task.is_date_unclear:
        chat.doubt = "some of Cline's dates were unreadable or ambiguous, and were left out"
    yield finished(chat, started)


def _unsaved_result(document: Document, messages: list[Message]) -> list[Message]:
    """Cline shows a task's result before it saves it, and may be closed in between."""
    shown = document.neighbour(document.path.with_name("ui_messages.json"))
    last: Record = {}
    with suppress(SourceError):  # The task is whole without it.
        for entry in shown.records() if document.path.name == _TASK else ():
            if entry.get("say") in ("api_req_started", "completion_result"):
                last = entry
    text = as_text(last.get("text")).removesuffix("HAS_CHANGES").strip()
    is_saved = any(message.text.strip() == text for message in messages)
    if last.get("say") != "completion_result" or last.get("partial") or is_saved or not messages:
        return []
    return [
        Message(role="assistant", text=text, time=as_time(last.get("ts")), cwd=messages[-1].cwd)
    ]


class _Task:
    def __init__(self, chat: Conversation, started: datetime | None) -> None:
        self._chat = chat
        self._time = started
        self._folder: str | None = None
        self._waiting: list[tuple[str | None, list[ToolCall]]] = []
        """The last reply's calls that have no result yet. One block can make several."""
        self._question = ""
        self._has_replied = True
        """The model has ended its turn, so a person's next words begin another."""
        self.is_date_unclear = False

    def add(self, entry: Record) -> None:
        blocks = _blocks(entry)
        time = as_time(entry.get("ts"))
        for details in texts(blocks) if entry.get("role") == "user" else ():
            if details.startswith(_DETAILS):
                named = _FOLDER.search(details)
                if named and re.match(r"[/\\]|[A-Za-z]:", named[1]):
                    self._folder = named[1]
                time = time or self._time_in(details)
        self._time = time or self._time
        if (
            entry.get("isSummary")
            or as_record(entry.get("metadata")).get("kind") == "compaction_summary"
        ):
            said = [Message(role="assistant", text=joined(blocks[:1]), origin="compaction")]
        elif entry.get("isTruncationMarker"):
            said = []
        elif entry.get("role") == "assistant":
            said = self._reply(blocks)
        elif entry.get("role") == "user":
            said = list(self._results_and_words(blocks))
        else:
            self._chat.ignored["a message of an unknown type"] += 1
            return
        for message in said:
            message.id, message.time, message.cwd = (
                as_name(entry.get("id")),
                self._time,
                self._folder,
            )
        self._chat.messages += said

    def _time_in(self, details: str) -> datetime | None:
        """The time is in the user's locale. Of two readings, the next in time counts."""
        if not (now := _NOW.search(details)):
            return None
        zone = re.search(r"UTC(?:[+-][\d:]+)?", now[2])
        written = _HALF_OF_DAY.sub(_after_the_time, now[1])
        orders = (r"\3-\1-\2", r"\3-\2-\1")
        readings = set()
        for order in orders:
            with suppress(UsageError):
                text = " ".join(_DAY_AND_MONTH.sub(order, written).split())
                # A parser would take 2026-25-3 for the 25th of March too, which does no harm.
                readings.add(
                    as_time(parse_instant(f"{text} {zone[0] if zone else ''}").isoformat())
                )
        times = sorted(filter(None, readings))
        if self._time and times[1:]:
            times = [time for time in times if self._time - time < timedelta(days=1)][:1]
        self.is_date_unclear |= len(times) != 1
        return times[0] if len(times) == 1 else None

    def _reply(self, blocks: list[object]) -> list[Message]:
        reply, following = Message(role="assistant", text=""), []
        self._waiting, self._question, spoken = [], "", []
        for piece in (piece for block in blocks for piece in _pieces(block)):
            if isinstance(piece, str):
                spoken.append(piece.strip())
                continue
            calls = []
            if piece.name in _REPLIES:
                answer = as_text(piece.input.get(_REPLIES[piece.name]))
                following.append(Message(role="assistant", text=answer))
            elif piece.name in _QUESTIONS:
                self._question = as_text(piece.input.get("question")) or " "
            elif piece.name in _SUMMARIES:
                summary = as_text(piece.input.get("context"))
                following.append(Message(role="assistant", text=summary, origin="compaction"))
            else:
                reply.tools += (calls := _calls(piece))
            self._waiting.append((piece.id, calls))
        reply.text = joined(spoken)
        self._has_replied = not (reply.tools or self._question)
        return [reply, *following]

    def _results_and_words(self, blocks: list[object]) -> Iterator[Message]:
        awaits_body = False
        calls: list[ToolCall] = []
        for block in blocks:
            record, text = as_record(block), joined(block).strip()
            if record.get("type") == "tool_result":
                calls, content = (
                    self._take(as_name(record.get("tool_use_id"))),
                    record.get("content"),
                )
                if _finish_each(calls, content):
                    continue
                body = _without_header(joined(content))
                if self._question and record.get("name") == "ask_question":
                    body = f"<answer>{body}</answer>"
                yield from self._result(calls, body, failed=bool(record.get("is_error")))
            elif not text:
                continue
            elif _HEADER.match(text) and not awaits_body:
                calls, body = self._take(None), _without_header(text)
                awaits_body = not body
                yield from self._result(calls, body)
            elif awaits_body and not text.startswith(_DETAILS):
                awaits_body = False
                yield from self._result(calls, text)
            elif words := _words(text):
                # Only a new prompt has these tags, even when it interrupts the work.
                is_prompt = not re.search(r"</(?:feedback|answer)>", text)
                yield from self._said(words, is_prompt=is_prompt or self._has_replied)
            elif not (calls or _HOSTS.match(text)):
                self._chat.ignored["a text in the user's role that is not marked as theirs"] += 1

    def _take(self, id: str | None) -> list[ToolCall]:
        places = (n for n, (own, _) in enumerate(self._waiting) if id in (own, None))
        place = next(places, None)
        return [] if place is None else self._waiting.pop(place)[1]

    def _result(
        self, calls: list[ToolCall], body: str, *, failed: bool = False
    ) -> Iterator[Message]:
        is_denied = bool(_DENIED.match(body))
        # What a tool has read or printed may begin like anything.
        is_hosts = (
            not calls or is_denied or body.startswith(('{"status":"approved"', "The user approved"))
        )
        words = _words(body) if is_hosts else ""
        for call in calls:
            call.output = "refused by the user" if is_denied else body
            # The start of a file that was read is not its outcome.
            found = _FAILED.search(body[:200]) if "command" in call.input else _FAILED.match(body)
            call.failed = failed or is_denied or bool(found)
        if words:
            yield from self._said(words, is_prompt=self._has_replied)

    def _said(self, words: str, *, is_prompt: bool) -> Iterator[Message]:
        question, self._question = self._question.strip(), ""
        if is_prompt and not question:
            yield Message(role="user", text=words)
        else:
            yield from answered(question, words)


def _after_the_time(found: re.Match[str]) -> str:
    return f"{found[2]} {'AM' if found[1] else 'PM'}"


def _blocks(entry: Record) -> list[object]:
    """An entry's blocks, with the editor's state in one of its own."""
    content = entry.get("content")
    blocks: list[object] = []
    for block in content if isinstance(content, list) else [content]:
        text = joined(block).strip()
        if entry.get("role") == "user" and text.endswith("</environment_details>"):
            before, opening, details = f"\n{text}".rpartition(f"\n{_DETAILS}")
            blocks += [before, opening.lstrip() + details]
        else:
            blocks.append(block)
    return blocks


def _without_header(text: str) -> str:
    header = _HEADER.match(text)
    return text[header.end() :] if header else text


def _words(text: str) -> str:
    """What a person typed, if this is one of the texts in which the host passes that on."""
    if text.startswith('{"status"'):
        return as_text(stored_record(text.partition("\n")[0]).get("feedback"))
    opening = _WORDS.search(text)
    if not opening or (opening.start() and not _LEAD.match(text)):
        # The instructions of a slash command come first.
        rest = text.partition("</explicit_instructions>")[2].lstrip()
        return (
            _words(rest) if text.startswith("<explicit_instructions") and _WORDS.match(rest) else ""
        )
    rest, closing = text[opening.end() :], f"</{opening[1]}>"
    attached = _ATTACHED.search(rest, max(rest.find(closing), 0))
    words = rest[: attached.start() if attached else None].rpartition(closing)[0]
    words = re.sub(r"(?s)\A\s*<mode_notice>.*?</mode_notice>", "", words)
    return words.replace(" (see below for file content)", "").strip()


def _pieces(block: object) -> Iterator[str | ToolCall]:
    """A block of a reply as its texts and its calls, without thinking."""
    record = as_record(block)
    if record.get("type") == "tool_use":
        name, id = as_text(record.get("name")) or "unknown", as_name(record.get("id"))
        yield ToolCall(name=name, id=id, input=tool_input(record.get("input")))
        return
    text = re.sub(r"\[Response interrupted by [^\]]{,300}\]\s*\Z", "", joined(block))
    start = position = 0
    while opening := _OPENS.search(text, position):
        name, end = opening[1], text.find(f"</{opening[1]}>", opening.end())
        position = opening.end()
        if text[opening.start() - 1 : opening.start()] == "`":  # It is only mentioned.
            continue
        end = len(text) if end < 0 else end
        yield text[start : opening.start()]
        if name not in ("thinking", "think"):
            yield ToolCall(name=name, input=_parameters(text[position:end]))
        start = position = end + len(f"</{name}>")
    yield text[start:]


def _parameters(xml: str) -> Record:
    """Values are not escaped, so this is no job for an XML parser."""
    found: Record = {}
    position = 0
    while opening := _PARAMETER.search(xml, position):
        end = xml.rfind(f"</{opening[1]}>")
        position = end if end >= opening.end() else len(xml)
        found[opening[1]] = xml[opening.end() : position].strip()
    return found


def _calls(call: ToolCall) -> list[ToolCall]:
    """A call as other hosts would make it: with plain paths, and one command at a time."""
    given = call.input
    files = [one.get("path") for one in as_records(given.get("files"))] or as_list(
        given.get("file_paths")
    )
    files = files or re.findall(r"<path>([^<]*)</path>", as_text(given.get("args")))
    if paths := files or [path for path in [given.get("absolutePath")] if path]:
        given["paths"] = paths
    if call.name == "use_mcp_tool":
        call.name = f"{given.get('server_name')}__{given.get('tool_name')}"
        call.input = tool_input(given.get("arguments"))
    elif call.name == "editor":
        call.name = "edit"
    elif call.name == "search_files":
        given["pattern"] = given.get("regex")
    elif commands := as_list(given.get("commands")):
        lines = (one if isinstance(one, dict) else {"command": one} for one in commands)
        return [ToolCall(name=call.name, input=line) for line in lines]
    return [call]


def _finish_each(calls: list[ToolCall], content: object) -> bool:
    """Take Cline 3's results, of which there is one for each command or file."""
    results = [one for one in as_records(content) or [stored_record(content)] if "success" in one]
    for call, result in zip(calls, results, strict=False):
        call.output = as_text(result.get("result")) or as_text(result.get("error"))
        call.failed = not result["success"]
    return bool(results and calls)
