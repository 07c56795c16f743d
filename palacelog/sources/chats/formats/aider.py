"""Aider's `.aider.chat.history.md`, to which every session in a project is appended.

A prompt's lines begin with "#### ", Aider's own with "> ", and the rest is the model's. A reply can
have such headings and quotes too. What tells them apart is that Aider ends its own lines and a
prompt's with two spaces, puts blank lines around a reply, and reports its cost after it. Editors
strip such spaces, so they count only in a session that still has them.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise
from typing import Literal

from palacelog.errors import UsageError
from palacelog.sources.chats.content import finished
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import Conversation, Message, Skipped, ToolCall, as_time
from palacelog.text.dates import parse_instant
from palacelog.text.decoding import decode_with_encoding
from palacelog.text.names import make_id

FORMAT = "aider"
FILE_NAME = ".aider.chat.history.md"
# The file lies in each project. Judged: people keep those at most this deep in their home folder.
HISTORY = [History("Aider", "~", [f"{'[!.]*/' * depth}{FILE_NAME}" for depth in range(4)])]

_Voice = Literal["prompt", "reply", "host"]

_HEADER = "# aider chat started at "
_BREAK = "  "
_COST = "> Tokens: "
_ONLY_AIDER_SAYS = re.compile(
    rf"{_COST}|> (?:\^C |Applied edit to |Commit [0-9a-f]{{7}}|litellm\.|.{{0,200}}\(Y\)es/\(N\)o)"
)
_THINKING = re.compile(r"(?s)\A<(think|thinking-content-\w+)>.*?(?:</\1>|\Z)")
_COMMAND = re.compile(r"(?s)(/[a-z][a-z-]*+(?=\s|\Z)|!)\s*(.*)")
_ASKING = ("/ask", "/code", "/architect", "/context")
_SHELLS = {"!": "", "/run": "", "/test": "", "/git": "git "}
_EDIT = re.compile(r"Applied edit to (.+)")
_COMMIT = re.compile(r"Commit ([0-9a-f]{7,40}) (.+)")
_RUNNING = re.compile(r"Running (.+)")


def claims(document: Document) -> bool:
    return document.head.lstrip().startswith(_HEADER.encode())


def read(document: Document) -> Iterator[Conversation | Skipped]:
    text, document.legacy_encoding = decode_with_encoding(document.content())
    text += "" if text.endswith("\n") else _BREAK  # Its end was trimmed.
    lines = text.lstrip().replace("\n\ufeff", "\n").split("\n")
    skipped = text.count("\n") + 1 - len(lines)
    file = document.file
    cwd = str(file.parent) if file and file.name == FILE_NAME else None
    starts = [number for number, line in enumerate(lines) if line.startswith(_HEADER)]
    for start, end in pairwise([*starts, len(lines)]):
        try:
            started = parse_instant(lines[start].removeprefix(_HEADER))
        except UsageError as error:
            yield Skipped(f"line {skipped + start + 1}: {error}", failed=True)
            continue
        messages = _messages(lines[start + 1 : end])
        if said := next((message.text for message in messages if message.text), None):
            chat = Conversation(format=FORMAT, messages=messages, cwd=cwd)
            chat.session = _session_id(started, said)
            yield finished(chat, as_time(started.isoformat()))


def _session_id(started: datetime, first_words: str) -> str:
    """Aider has none. The hash parts sessions of one second, and is too short to give text away."""
    return f"{started:%Y%m%d-%H%M%S}-{make_id(first_words)[:4]}"


def _messages(lines: list[str]) -> list[Message]:
    messages: list[Message] = []
    command: Message | None = None  # It begins a turn only if the model replies to it.
    repeated = None
    for voice, block in _blocks(lines):
        if voice == "host":
            for last in [command] if command and command.tools else messages[-1:]:
                last.tools += filter(None, map(_call, block))
        elif voice == "reply":
            if text := _THINKING.sub("", "\n".join(block).strip()).strip():
                messages += [*filter(None, [command]), Message(role="assistant", text=text)]
                command = None
        else:
            _keep_calls(command, messages)
            text = "\n".join(line[5:].removesuffix(_BREAK) for line in block).strip()
            found = _COMMAND.fullmatch(text)
            if text in (repeated, "<blank>"):
                command = repeated = None
            elif found and not (found[1] in _ASKING and found[2]):
                command, repeated = Message(role="user", text="", origin="notice"), None
                if found[1] in _SHELLS and found[2]:
                    command.tools.append(_shell(_SHELLS[found[1]] + found[2]))
            else:
                # Aider writes `/ask Why?`, and then `Why?` again.
                command, repeated = None, found and found[2]
                messages.append(Message(role="user", text=repeated or text))
            continue
        repeated = None if voice == "reply" else repeated
    _keep_calls(command, messages)
    return messages


def _keep_calls(command: Message | None, messages: list[Message]) -> None:
    """What an unanswered command ran belongs to the turn before it."""
    if command and messages:
        messages[-1].tools += command.tools


def _call(line: str) -> ToolCall | None:
    """Aider has no tools, but reports what it did. It does not record a command's output."""
    said = line[2:].strip() if line.startswith("> ") else ""
    if found := _EDIT.fullmatch(said):
        return ToolCall(name="edit", input={"path": found[1]}, output="")
    if found := _COMMIT.fullmatch(said):
        as_git_prints = f"[aider {found[1]}] {found[2]}"
        return ToolCall(name="git_commit", input={"message": found[2]}, output=as_git_prints)
    found = _RUNNING.fullmatch(said)
    return _shell(found[1]) if found else None


def _shell(command: str) -> ToolCall:
    return ToolCall(name="shell", input={"command": command}, output="")


def _blocks(lines: list[str]) -> Iterator[tuple[_Voice, list[str]]]:
    """Yield the runs of lines in one voice. Blank lines count as a reply's."""
    for voice, run in groupby(zip(_voices(lines), lines, strict=True), key=lambda pair: pair[0]):
        block = [line for _, line in run]
        if any(map(str.strip, block)):
            yield voice, block


def _voices(lines: list[str]) -> list[_Voice]:
    marked = [line for line in lines if _is_quoted(line) or _is_headed(line)]
    has_breaks = bool(marked) and marked[0].endswith(_BREAK)
    has_costs = any(line.startswith(_COST) for line in marked)
    voices: list[_Voice] = []
    last: _Voice = "host"
    """The voice of the last line that is not blank."""
    blanks, has_prompt = 0, False
    while (at := len(voices)) < len(lines):
        line, end = lines[at], at + 1
        voice: _Voice = "reply"
        if not line.strip():
            voices.append("reply")
            blanks += 1
            continue
        if _is_headed(line) and (line.endswith(_BREAK) or not has_breaks):
            if last == "reply":  # One that was interrupted has no cost after it.
                voice = "prompt" if blanks > 1 or (blanks and not has_costs) else "reply"
            elif has_breaks or last == "host" or not blanks or _is_command(lines[at - blanks - 1]):
                voice = "prompt"
        elif _is_quoted(line):
            while end < len(lines) and _is_quoted(lines[end]):
                end += 1
            is_attached = last != "reply" and not blanks
            if is_attached or not has_prompt or _is_aiders(lines, at, end, has_costs=has_costs):
                voice, end = "host", _end_of_output(lines, end, has_breaks=has_breaks)
        elif not has_prompt:
            voice = "host"
        voices += [voice] * (end - at)
        last, blanks, has_prompt = voice, 0, has_prompt or voice == "prompt"
    return voices


def _is_aiders(lines: list[str], start: int, end: int, *, has_costs: bool) -> bool:
    """Whether quoted lines after a reply are Aider's, and not the reply's own."""
    quoted = lines[start:end]
    if any(map(_ONLY_AIDER_SAYS.match, quoted)):
        return True
    following = next((lines[n] for n in range(end, len(lines)) if lines[n].strip()), None)
    if following is None or _is_headed(following):
        return all(line.endswith(_BREAK) for line in [*quoted, following or _BREAK])
    return not has_costs and all(line.endswith(_BREAK) for line in quoted)


def _end_of_output(lines: list[str], start: int, *, has_breaks: bool) -> int:
    """Of an output of several lines, only the first is quoted and only the last ends in a break."""
    if has_breaks and not lines[start - 1].endswith(_BREAK):
        for end in range(start, len(lines)):
            if _is_quoted(lines[end]) or (_is_headed(lines[end]) and lines[end].endswith(_BREAK)):
                break
            if lines[end].endswith(_BREAK):
                return end + 1
    end = start
    while end < len(lines) and lines[end].strip() and not _is_headed(lines[end]):
        end += 1
    return end


def _is_quoted(line: str) -> bool:
    return line[:2] in ("> ", ">")


def _is_headed(line: str) -> bool:
    return line[:5] in ("#### ", "####")


def _is_command(line: str) -> bool:
    return line.startswith(("#### /", "#### !", "#### <blank>"))
