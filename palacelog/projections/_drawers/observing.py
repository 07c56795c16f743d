"""What an agent did in one turn, told from its tool calls and its own words."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from palacelog._results.basic import Command, Work
from palacelog._text.cutting import cut
from palacelog._text.statements.finding import find_statements
from palacelog._text.statements.sentences import is_clean, plain, sentences
from palacelog._text.titles import asked_for, clipped
from palacelog.ledger._events import ToolUsed

_MOST_FILES = 12
_MOST_COMMANDS = 6
_LONGEST_CONCLUSION = 900
_SAYS_WHAT_WAS_DONE = re.compile(
    r"(?i)(?:(?:done|perfect|great|ok|yes)\W+)?"
    r"(?:I(?:['’]ve| have)? )?(?:now |also |successfully )?"
    r"(?P<deed>(?:add|updat|fix|remov|creat|renam|mov|replac|implement|chang|refactor|switch|bump|"
    r"convert|upgrad|formatt|committ|open|revert|dropp|delet|extract|migrat|install|amend)ed\b.+"
    r"|(?:wrote|rewrote|built|made|set up) .+)"
)
_CUES = {
    "bugfix": r"fix(?:e[sd]|ing)?|bug|broken|crash\w*|fail(?:s|ed|ing|ure)?|regression|error|"
    r"arregl\w+|corrig\w+|napraw\w*",
    "refactor": r"refactor\w*|renam\w+|restructur\w+|reorgani[sz]\w+|clean(?:ed)? ?up|extract\w*|"
    r"simplif\w+|mov(?:e|ed)",
    "feature": r"add(?:ed)?|implement\w*|creat\w+|build|built|new|support|set(?:ting)? up|"
    r"añad\w+|ajout\w+|dodaj\w*",
}
_TYPE = re.compile(r"(?i)\b(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _CUES.items()) + r")\b")
_LEANS = re.compile(r"(?:Th(?:is|at|ese|ose|en)|It|All|If|So|And|But|Also|Notably|Please|Let|I)\b")
_CHANGES_THINGS = re.compile(
    r"\bgit (?:commit|push|merge|rebase|mv|rm|revert|tag)\b|\bsed -i|\b(?:mv|rm|cp|mkdir) |"
    r"\b(?:npm|pnpm|yarn|pip|uv|cargo|go) (?:install|add|get|remove|init)\b|\bgh pr create"
)


class Observation(NamedTuple):
    type: str
    title: str
    text: str
    work: Work


def observe(request: str, reply: str, tools: Sequence[ToolUsed], cwd: str | None) -> Observation:
    changed = _paths((one for one in tools if one.action == "edit"), cwd)
    read = _paths((one for one in tools if one.action == "read"), cwd)
    runs = _last_runs(tools)
    plans = [one.detail for one in tools if one.action == "plan"]
    looked = (one.detail for one in tools if one.action in ("search", "web", "task"))
    work = Work(
        request=asked_for(request, 200),
        files_changed=changed,
        files_read=[path for path in read if path not in changed],
        commands=[Command(command, not tool.failed) for command, tool in runs.items()],
        looked_up=list(dict.fromkeys(clipped(one, 80) for one in looked if one)),
        open_steps=plans[-1].splitlines() if plans else None,
        conclusion=_opening(reply),
    )
    acted = bool(changed) or any(_CHANGES_THINGS.search(command) for command in runs)
    title = _title(work, reply, tools, acted=acted)
    lines = [
        title,
        _listed("Changed", work.files_changed, _MOST_FILES),
        _listed("Read", work.files_read, _MOST_FILES),
        _listed("Looked up", work.looked_up, _MOST_COMMANDS),
        *(_run(command, tool) for command, tool in list(runs.items())[-_MOST_COMMANDS:]),
        work.conclusion and f"Conclusion: {work.conclusion}",
    ]
    kind = _type(request, title, acted=acted)
    return Observation(kind, title, "\n".join(filter(None, lines)), work)


def _type(request: str, title: str, *, acted: bool) -> str:
    if not acted:
        decided = any(one.kind == "decision" for one in find_statements(request, personal=True))
        return "decision" if decided else "discovery"
    # The verb that the title begins with says most, and then what was asked for.
    cue = _TYPE.match(title) or _TYPE.search(request[:2000]) or _TYPE.search(title)
    return (cue and cue.lastgroup) or "change"


def _title(work: Work, reply: str, tools: Sequence[ToolUsed], *, acted: bool) -> str:
    said = [reply[start:end] for start, end in sentences(reply[:1500])]
    whole = [plain(one) for one in said if is_clean(one) and len(one.split()) >= 4]
    deeds = (found["deed"] for one in whole[:5] if (found := _SAYS_WHAT_WAS_DONE.match(one)))
    asked = work.request if len(work.request.split()) >= 4 else ""
    names = ", ".join(
        PurePosixPath(one).name for one in (work.files_changed or work.files_read)[:3]
    )
    title = (
        (acted and next((one for one in deeds if len(one.split()) >= 5), ""))
        or asked
        or next(
            (one for one in whole if _stands_alone(one) and len(one.split()) >= 6),
            "",
        )
        or (work.files_changed and f"Changed {names}")
        or (work.commands and f"Ran {_foremost(work.commands)}")
        or (names and f"Read {names}")
        or (work.looked_up and f"Looked up {work.looked_up[0]}")
        or f"Used {tools[0].name}"
    )
    return clipped(title[0].upper() + title[1:].rstrip(".:"), 100)


def _foremost(commands: Sequence[Command]) -> str:
    changing = [one for one in commands if _CHANGES_THINGS.search(one.command)]
    return (changing or commands)[-1].command


def _stands_alone(sentence: str) -> bool:
    return sentence[0].isupper() and sentence[-1] in ".!" and not _LEANS.match(sentence)


def _paths(tools: Iterable[ToolUsed], cwd: str | None) -> list[str]:
    inside = (cwd or "\0").replace("\\", "/").rstrip("/") + "/"
    paths = (path.replace("\\", "/") for tool in tools if not tool.failed for path in tool.paths)
    return list(dict.fromkeys(path.removeprefix(inside).removeprefix("./") for path in paths))


def _last_runs(tools: Sequence[ToolUsed]) -> dict[str, ToolUsed]:
    """Each command with its last outcome, in the order of those."""
    runs: dict[str, ToolUsed] = {}
    command = ""
    for tool in tools:
        if tool.action == "command":
            # A call without a command waits for the one before it.
            command = clipped(tool.command, 160) or command
            runs.pop(command, None)
            runs[command] = tool
    runs.pop("", None)
    return runs


def _run(command: str, tool: ToolUsed) -> str:
    last = tool.output.strip().rpartition("\n")[2]
    outcome = f"failed: {clipped(last, 160)}".rstrip(": ") if tool.failed else "passed"
    return f"Ran: {command} ({outcome})"


def _listed(label: str, items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return f"{label}: {', '.join(items[:most])}{more}" if items else ""


def _opening(reply: str) -> str:
    """The start of a reply, word for word, up to a seam. The turn's other drawers have the rest."""
    pieces = cut(reply[: _LONGEST_CONCLUSION * 4], limit=_LONGEST_CONCLUSION // 2)
    ends = [piece.end for piece in pieces if piece.end <= _LONGEST_CONCLUSION]
    return reply[: max(ends, default=_LONGEST_CONCLUSION)].strip()
