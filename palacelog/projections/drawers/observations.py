"""The observation of one turn: what an agent did, told from its tool calls and its own words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from palacelog.ledger.events import (
    Event,
    ToolUsed,
)
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    Segment,
    gist_of,
)
from palacelog.results import Command, Work
from palacelog.text.chunks import cut
from palacelog.text.labels import clipped
from palacelog.text.names import make_id
from palacelog.text.paths import relative
from palacelog.text.sentences import asked_for, is_clean, plain, sentences

# Judgements: an observation should be read at a glance. Its `Work` holds the full lists.
_MAX_FILES = 12
_MAX_COMMANDS = 6
_MAX_CONCLUSION = 900
READ_OF_A_MESSAGE = 4 * _MAX_CONCLUSION  # No rule for a request or a reply reads further.
_REPORTS_WORK = re.compile(
    r"(?i)(?:(?:done|perfect|great|ok|yes)\W+)?"
    r"(?:I(?:['’]ve| have)? )?(?:now |also |successfully )?"
    r"(?P<report>(?:add|updat|fix|remov|creat|renam|mov|replac|implement|chang|refactor|switch|bump|"
    r"convert|upgrad|formatt|committ|open|revert|dropp|delet|extract|migrat|install|amend)ed\b.+"
    r"|(?:wrote|rewrote|built|made|set up) .+)"
)
_TYPE_CUES = {
    "bugfix": r"fix(?:e[sd]|ing)?|bug|broken|crash\w*|fail(?:s|ed|ing|ure)?|regression|error|"
    r"arregl\w+|corrig\w+|napraw\w*",
    "refactor": r"refactor\w*|renam\w+|restructur\w+|reorgani[sz]\w+|clean(?:ed)? ?up|extract\w*|"
    r"simplif\w+|mov(?:e|ed)",
    "feature": r"add(?:ed)?|implement\w*|creat\w+|build|built|new|support|set(?:ting)? up|"
    r"añad\w+|ajout\w+|dodaj\w*",
}
_TYPE = re.compile(r"(?i)\b(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _TYPE_CUES.items()) + r")\b")
_NEEDS_CONTEXT = re.compile(
    r"(?:Th(?:is|at|ese|ose|en)|It|All|If|So|And|But|Also|Notably|Please|Let|I)\b"
)
_CHANGES_THINGS = re.compile(
    r"\bgit (?:commit|push|merge|rebase|mv|rm|revert|tag)\b|\bsed -i|\b(?:mv|rm|cp|mkdir) |"
    r"\b(?:npm|pnpm|yarn|pip|uv|cargo|go) (?:install|add|get|remove|init)\b|\bgh pr create"
)
_AFTER_THE_EXCHANGE = 1_000_000  # An observation's `part`, which sorts it last in its turn.


class Observation(NamedTuple):
    type: str
    title: str
    text: str
    work: Work


class Dialogue(NamedTuple):
    """All that an observation takes from its turn's messages. It is small whatever their size."""

    common: ComposedDrawer
    """What the turn's drawers share."""
    request: str
    is_decision: bool
    reply: str
    time: str | None
    position: int | None


def compose_observation(
    turn: str, events: Sequence[Event], dialogue: Dialogue, cwd: str | None
) -> Iterator[ComposedDrawer]:
    used = [(e.payload, e.header) for e in events if isinstance(e.payload, ToolUsed)]
    used.sort(
        key=lambda pair: (pair[0].position is None, pair[0].position, pair[0].step, pair[1].stamp)
    )
    if used:
        seen = observe(dialogue, [tool for tool, _ in used], cwd)
        segments = [Segment(0, len(seen.text), personal=False)]
        position = used[-1][0].position or 0 if dialogue.position is None else dialogue.position
        yield dialogue.common._replace(
            id=make_id("observation", turn),
            kind="observation",
            label=seen.type,
            title=seen.title,
            work=seen.work,
            hall={"decision": "hall_facts", "discovery": "hall_discoveries"}.get(
                seen.type, "hall_events"
            ),
            time=dialogue.time or used[-1][1].happened_at,
            text=seen.text,
            segments=segments,
            gist=gist_of(seen.text, segments, has_statements=False),
            context="\n".join([seen.work.request, *seen.work.files_changed[_MAX_FILES:]]),
            position=position,
            end_position=position,
            part=_AFTER_THE_EXCHANGE,
        )


def observe(dialogue: Dialogue, tools: Sequence[ToolUsed], cwd: str | None) -> Observation:
    """What an agent did in one turn, told from its tool calls and its own words."""
    request, reply = dialogue.request, dialogue.reply
    changed = _paths((tool for tool in tools if tool.action == "edit"), cwd)
    read = _paths((tool for tool in tools if tool.action == "read"), cwd)
    runs = _last_runs(tools)
    plans = [tool.detail for tool in tools if tool.action == "plan"]
    # Version 1 stored ToolSearch, which only loads other tools, as a search.
    searches = (tool for tool in tools if tool.name != "ToolSearch")
    looked = (tool.detail for tool in searches if tool.action in ("search", "web", "task"))
    work = Work(
        request=asked_for(request, 200),
        files_changed=changed,
        files_read=[path for path in read if path not in changed],
        commands=[Command(command, not tool.failed) for command, tool in runs.items()],
        looked_up=list(dict.fromkeys(clipped(detail, 80) for detail in looked if detail)),
        open_steps=plans[-1].splitlines() if plans else None,
        conclusion=_conclusion(reply),
    )
    acted = bool(changed) or any(_CHANGES_THINGS.search(command) for command in runs)
    title = _title(work, reply, tools, acted=acted)
    lines = [
        title,
        _list_line("Changed", work.files_changed, _MAX_FILES),
        _list_line("Read", work.files_read, _MAX_FILES),
        _list_line("Looked up", work.looked_up, _MAX_COMMANDS),
        *(_command_line(command, tool) for command, tool in list(runs.items())[-_MAX_COMMANDS:]),
        *dict.fromkeys(map(_message_lines, tools)),
        work.conclusion and f"Conclusion: {work.conclusion}",
    ]
    kind = _type(dialogue, title, acted=acted)
    return Observation(kind, title, "\n".join(filter(None, lines)), work)


def _type(dialogue: Dialogue, title: str, *, acted: bool) -> str:
    if not acted:
        return "decision" if dialogue.is_decision else "discovery"
    # The verb that the title begins with says most, and then what was asked for.
    cue = _TYPE.match(title) or _TYPE.search(dialogue.request[:2000]) or _TYPE.search(title)
    return (cue and cue.lastgroup) or "change"


def _title(work: Work, reply: str, tools: Sequence[ToolUsed], *, acted: bool) -> str:
    """The first there is of: the agent's report, the request, a sentence, what tools did."""
    said = [reply[start:end] for start, end in sentences(reply[:1500])]
    clean = [
        plain(sentence) for sentence in said if is_clean(sentence) and len(sentence.split()) >= 4
    ]
    reports = (
        found["report"] for sentence in clean[:5] if (found := _REPORTS_WORK.match(sentence))
    )
    asked = work.request if len(work.request.split()) >= 4 else ""
    names = ", ".join(
        PurePosixPath(path).name for path in (work.files_changed or work.files_read)[:3]
    )
    title = (
        (acted and next((sentence for sentence in reports if len(sentence.split()) >= 5), ""))
        or asked
        or next(
            (
                sentence
                for sentence in clean
                if _stands_alone(sentence) and len(sentence.split()) >= 6
            ),
            "",
        )
        or (work.files_changed and f"Changed {names}")
        or (work.commands and f"Ran {_main_command(work.commands)}")
        or (names and f"Read {names}")
        or (work.looked_up and f"Looked up {work.looked_up[0]}")
        or f"Used {tools[0].name}"
    )
    return clipped(title[0].upper() + title[1:].rstrip(".:"), 100)


def _main_command(commands: Sequence[Command]) -> str:
    changing = [run for run in commands if _CHANGES_THINGS.search(run.command)]
    return (changing or commands)[-1].command


def _stands_alone(sentence: str) -> bool:
    return sentence[0].isupper() and sentence[-1] in ".!" and not _NEEDS_CONTEXT.match(sentence)


def _paths(tools: Iterable[ToolUsed], cwd: str | None) -> list[str]:
    paths = (path.replace("\\", "/") for tool in tools if not tool.failed for path in tool.paths)
    short = ((cwd and relative(path, cwd)) or path for path in paths)
    return list(dict.fromkeys(path.removeprefix("./") for path in short))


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


def _command_line(command: str, tool: ToolUsed) -> str:
    last = tool.output.strip().rpartition("\n")[2]
    outcome = f"failed: {clipped(last, 160)}".rstrip(": ") if tool.failed else "passed"
    return f"Ran: {command} ({outcome})"


def _message_lines(tool: ToolUsed) -> str:
    if tool.commits:
        return f"Commit {', '.join(tool.commits)}: {tool.message}".removesuffix(": ")
    label = "Message of a failed call" if tool.failed else "Message"
    return tool.message and f"{label}: {tool.message}"


def _list_line(label: str, items: Sequence[str], most: int) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return f"{label}: {', '.join(items[:most])}{more}" if items else ""


def _conclusion(reply: str) -> str:
    """The start of a reply, word for word, up to a natural break."""
    pieces = cut(reply, limit=_MAX_CONCLUSION // 2)
    ends = [piece.end for piece in pieces if piece.end <= _MAX_CONCLUSION]
    return reply[: max(ends, default=_MAX_CONCLUSION)].strip()
