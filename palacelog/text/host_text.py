"""What hosts put into the user's role: notices, wrappers and expansions.

Hooks, transcript readers and the projector all read this one table. The projector applies it to
stored text, so a new entry needs a new version of the drawers' projector.

Capture hooks import this module, so it compiles no pattern when it loads.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

Span = tuple[int, int]

_OPENING = r"\s*+<([\w-]++)(?:\s[^<>]*+)?>"
_CODE = r"^```(?s:.*?)^```|`[^`\n]*+`"
_CODEX_PREAMBLE = (
    r"(?ms)\A\s*(?:<[\w-]+[ >]|# (?:Context from my|Files? \w+ by|Selected text|In app browser"
    r"|\w+ (?:comments|findings|annotations))).*?^## My request:"
)


class HostText(NamedTuple):
    notices: tuple[str, ...] = ()
    """Patterns. A message that begins with one is wholly the host's."""
    inserted: tuple[str, ...] = ()
    """Tags that the host puts anywhere in a message."""
    prefixes: tuple[str, ...] = ()
    """Tags that it puts before a prompt."""
    wrappers: tuple[str, ...] = ()
    """Tags that are a message of their own. With words after them, a person has pasted them."""
    begins_after: tuple[str, ...] = ()
    """Patterns. All up to the end of one is the host's."""
    ends_before: tuple[str, ...] = ()
    """Patterns. All from the start of one is the host's."""


HOSTS = {
    "claude-code": HostText(
        notices=(
            r"\[SYSTEM NOTIFICATION\b",
            r"\[Request interrupted by user(?: for tool use)?\]\s*\Z",
            r"(?s:<task-notification>.*</task-notification>)\s*"
            r"(?:Read the output file|Full transcript available)",
        ),
        inserted=("system-reminder",),
        prefixes=(
            *("ide_opened_file", "ide_selection", "user-prompt-submit-hook", "session-start-hook"),
        ),
        wrappers=(
            *("command-name", "command-message", "command-args"),
            *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
            *("bash-input", "bash-stdout", "bash-stderr", "task-notification", "teammate-message"),
        ),
    ),
    "codex": HostText(
        notices=(
            r"# AGENTS\.md instructions(?: for |\s*\n\s*<INSTRUCTIONS>)",
            r"Another language model started to solve this problem and produced a summary",
            r"Continue working toward the active thread goal\.",
            r"Generate a file named AGENTS\.md that serves as a contributor guide",
            r"Review the (?:current )?code changes .*[Pp]rovide prioritized(?:, actionable)? "
            r"findings\.\s*\Z",
            r"Warning: The maximum number of unified exec processes",
        ),
        prefixes=("environment_context", "ide_selection"),
        wrappers=(
            *("user_instructions", "turn_aborted", "subagent_notification", "skill"),
            *("user_shell_command", "hook_prompt", "user_action", "codex_internal_context"),
            *("goal_context", "heartbeat", "recommended_plugins", "codex_delegation"),
            "agent_message_board_notification",
        ),
        # Only under an editor's preamble: a person may write the shorter heading too.
        begins_after=(r"(?m)^## My request for Codex:", _CODEX_PREAMBLE),
    ),
    "gemini-cli": HostText(
        notices=(
            r"(?:System: )?Please continue\.\s*\Z",
            r"System: Potential loop detected\.",
            r"\[System: You (?:previously|successfully) ",
            r"Here is (?:a summary of changes in )?the user's editor context",
            r"I ran the following shell command:\n```sh\n",
            r"Background execution update:\n<background_output>",
            r"User hints:\n<user_input>",
        ),
        inserted=("session_context", "hook_context", "state_snapshot", "loaded_context"),
        begins_after=(r"\AUser steering update:\n<user_input>",),
        ends_before=(
            r"--- Content from referenced files ---",
            r"</user_input>\s+Internal instruction: ",
            r"\[System: You (?:previously|successfully) [^\]]*+\]\s*\Z",
        ),
    ),
}


def own_spans(host: str, text: str) -> list[Span]:
    """The stretches of a message in the user's role that the host did not put there."""
    table = HOSTS.get(host, HostText())
    rest = text
    for tag in table.inserted:
        for start, end in list(_tagged(rest, tag)):
            rest = rest[:start] + "\0" * (end - start) + rest[end:]
    start, end = 0, len(rest)
    for pattern in table.begins_after:
        if found := re.search(pattern, rest):
            start = max(start, found.end())
    for pattern in table.ends_before:
        if found := re.search(pattern, rest):
            end = min(end, found.start())
    blanked = rest[start:end].replace("\0", " ")
    words = leading_wrappers(blanked.rstrip(), table.prefixes)[1].lstrip()
    if any(re.match(pattern, words) for pattern in table.notices):
        return []
    wrappers, after = leading_wrappers(words, (*table.prefixes, *table.wrappers))
    if not after and not wrappers.get("command-args"):
        return []
    if rest == text and len(words) == len(text.strip()):
        return [(0, len(text))]
    end = start + len(blanked.rstrip())
    kept = re.compile(r"[^\0\s](?:[^\0]*[^\0\s])?").finditer(rest, end - len(words), end)
    return [found.span() for found in kept]


def is_notice(host: str, text: str) -> bool:
    """Whether a message in the user's role is wholly the host's."""
    return bool(text.strip()) and not own_spans(host, text)


def own_words(host: str, text: str) -> str:
    """A message in the user's role without what the host put there. Empty for a notice."""
    table = HOSTS.get(host, HostText())
    if not (spans := own_spans(host, text)):
        return ""
    words = text[spans[0][0] : spans[-1][1]]
    for tag in table.inserted:
        words = without_spans(words, tag)
    wrappers, rest = leading_wrappers(words, table.wrappers)
    if arguments := wrappers.get("command-args"):
        command = f"{wrappers.get('command-name', '')} {arguments}".strip()
        return "\n\n".join(filter(None, [command, rest]))
    return words


def without_spans(text: str, tag: str) -> str:
    """Remove every complete `<tag>…</tag>`, except those quoted as code."""
    kept, kept_to = [], 0
    for start, end in _tagged(text, tag):
        kept.append(text[kept_to:start])
        kept_to = end
    return "".join([*kept, text[kept_to:]]).strip() if kept else text


def leading_wrappers(text: str, tags: Collection[str]) -> tuple[dict[str, str], str]:
    """Return the contents of the complete wrappers that `text` begins with, and the rest."""
    wrappers: dict[str, str] = {}
    position = 0
    while "</" in text and (opening := re.compile(_OPENING).match(text, position)):
        closing = f"</{opening[1]}>"
        if opening[1] not in tags or (end := text.find(closing, opening.end())) < 0:
            break
        wrappers[opening[1]] = text[opening.end() : end].strip()
        position = end + len(closing)
    return wrappers, text[position:].strip() if wrappers else text


def _tagged(text: str, tag: str) -> Iterator[Span]:
    if f"</{tag}>" not in text:
        return
    start: int | None = None
    for token in re.finditer(rf"(?m){_CODE}|(?P<opening><{tag}>)|(?P<closing></{tag}>)", text):
        if token["opening"]:
            # A tag that begins a line is the host's. One inside a sentence may be a mention.
            if start is None or (start and text[start - 1] != "\n"):
                start = token.start()
        elif token["closing"] and start is not None:
            yield start, token.end()
            start = None
