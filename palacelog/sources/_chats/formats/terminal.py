"""Claude Code's terminal, as /export saves it or as it was copied: a banner, then marked blocks."""

import re
from collections.abc import Iterator

from palacelog.sources._chats.model import Message

_BANNER = re.compile(
    r" ?(?:[╭┌]─{1,6} ?Claude Code\b"
    r"|[\u2580-\u259f][ \u2580-\u259f]{0,24}Claude Code v\d"
    r"|(?:│ {1,3})?✻ Welcome to Claude Code\b"
    r"|Claude Code v\d[\w.-]{0,24}\s*$)"
)
_BANNER_TOP = re.compile(r" ?(?:╭─+╮|[ \u2580-\u259f]*[\u2580-\u259f])\s*$")
# An export can end without a line break, and joining puts the next one's banner on its last line.
GLUED_BANNER = re.compile(r"(?<=[^\s>❯:\ufeff])(?=\ufeff?(?:╭─── | ▐▛███▜▌   )Claude Code v\d)")
_BANNER_LINES = 16
_REDRAWN = re.compile(r"to show \d+ previous messages")
_FOLDER = re.compile(
    r"[│ \u2580-\u259f]{0,200}+(?:cwd: )?((?:~|[A-Za-z]:|…)?[/\\][^│]{1,300}+)(?:│|$)"
)

_PROMPT = re.compile(r"[>❯](?:[ \xa0]|$)")
_REPLY = re.compile(r"[⏺●]\ufe0f?[ \xa0]")
_STATUS = re.compile(r"[✻✽✶✳✢∴※╭│╰]|! |[─═]{8}")
_RESULT = "⎿"
_FOLDED = re.compile(r"\(ctrl\+[or] to expand\)$")
_CALL = re.compile(r"[A-Z][A-Za-z]{1,30}(?: [A-Z][a-z]{1,20})?\(|[^()]{1,120} \(MCP\)")
_BARE_COMMAND = re.compile(r"/[\w:-]+")


def banners(lines: list[str]) -> list[int]:
    """The first line of each banner that begins a session."""
    found: list[int] = []
    for number, line in enumerate(lines):
        if _BANNER.match(line):
            start = number - bool(number and _BANNER_TOP.match(lines[number - 1]))
            below = lines[number : number + _BANNER_LINES]
            # After it has cleared the screen, Claude Code draws the banner in mid-session.
            if not found or not any(map(_REDRAWN.search, below)):
                found.append(start)
    return found


def folder(lines: list[str]) -> str | None:
    """The working folder, from the lines of a banner on. A name that was cut short is no use."""
    for line in lines[:_BANNER_LINES]:
        if _PROMPT.match(line) or _REPLY.match(line):
            break
        found = _FOLDER.match(line)
        if found and not found[1].startswith(("/help", "/status")):
            path = found[1].strip()
            return None if path.endswith("…") else path
    return None


def messages(lines: list[str]) -> Iterator[Message]:
    """The prompts and replies, without tool calls, their results and status lines."""
    for block in _blocks(lines):
        prompt = _PROMPT.match(block[0])
        if not (marker := prompt or _REPLY.match(block[0])):
            continue
        block = [block[0][marker.end() :], *(line.removeprefix("  ") for line in block[1:])]
        end = next((n for n, line in enumerate(block) if line.lstrip()[:1] == _RESULT), len(block))
        said = [line for line in block[:end] if not _FOLDED.search(line)]
        text = "\n".join(said).strip()
        if prompt and not _BARE_COMMAND.fullmatch(text):
            yield Message(role="user", text=text)
        elif not prompt and not _is_call(text, has_result=end < len(block)):
            yield Message(role="assistant", text=text)


def _blocks(lines: list[str]) -> Iterator[list[str]]:
    block = [""]
    for line in map(str.rstrip, lines):
        if _PROMPT.match(line) or _REPLY.match(line) or _STATUS.match(line) or _BANNER.match(line):
            yield block
            block = []
        block.append(line)
    yield block


def _is_call(text: str, *, has_result: bool) -> bool:
    if _CALL.match(text):
        return has_result or text.endswith(")")
    return has_result and text.istitle() and text.replace(" ", "").isalpha()  # "Update Todos"
