"""The observation of one turn: what an agent did, told from its tool calls and its own words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from palacelog.ledger.events import (
    Event,
    ToolUsed,
)
from palacelog.projections.drawers.coding_rooms import with_work
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    Segment,
    gist_of,
)
from palacelog.projections.drawers.titles import (
    CHANGES_THINGS,
    Words,
    commits_of,
    title_of,
)
from palacelog.results import Command, Work
from palacelog.text.chunks import cut
from palacelog.text.labels import clipped
from palacelog.text.names import make_id
from palacelog.text.paths import relative
from palacelog.text.sentences import asked_for
from palacelog.text.tool_calls import is_plan_file

# Judgements: an observation should be read at a glance. Its `Work` holds the full lists.
_MAX_FILES = 12
_MAX_COMMANDS = 6
_MAX_CONCLUSION = 900
READ_OF_A_MESSAGE = 4 * _MAX_CONCLUSION  # No rule for a request or a reply reads further.
_TYPE_CUES = {
    "bugfix": r"fix(?:e[sd]|ing)?|bug|broken|crash\w*|fail(?:s|ed|ing|ure)?|regression|error|"
    r"root cause|prevent(?:ed)?|"
    r"arregl\w+|corrig\w+|napraw\w*",
    "refactor": r"refactor\w*|renam\w+|restructur\w+|reorgani[sz]\w+|clean(?:ed)? ?up|extract\w*|"
    r"simplif\w+|dedup\w*|consolidat\w+|mov(?:e|ed)",
    "feature": r"add(?:ed)?|implement\w*|creat\w+|build|built|new|support|set(?:ting)? up|"
    r"añad\w+|ajout\w+|dodaj\w*",
}
_TYPE = re.compile(r"(?i)\b(?:" + "|".join(f"(?P<{k}>{v})" for k, v in _TYPE_CUES.items()) + r")\b")
# What may stand before a title's verb: our own lead, or the scope of a commit's subject.
_LEAD = re.compile(r"(?:\w[\w ]* (?:plan|pull request)|Completed|Committed): ")
_SCOPE = re.compile(r"[\w/., -]{1,40}: ")
_CONVENTIONAL = re.compile(r"(?i)(feat|docs|chore|test|style|ci|build|perf)(?:\(.*?\))?!?: ")
_ONLY_CHANGES = re.compile(r"(?i)(?:document|bump|releas|revert|rebas|reword|merg)(?:e|ed)?\b")
_TASK = re.compile(r"(#\w+) (.+)")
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
    words: Words
    is_decision: bool
    time: str | None
    position: int | None


class _Steps(NamedTuple):
    open: list[str] | None
    done: list[str]
    finished: list[str]
    """Those of `done` that were not done before this turn."""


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
            rooms=with_work(dialogue.common, seen.work, [tool for tool, _ in used]),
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
    request, reply = dialogue.words.request, dialogue.words.reply
    changed = _paths((tool for tool in tools if tool.action == "edit"), cwd)
    read = _paths((tool for tool in tools if tool.action == "read"), cwd)
    runs = _last_runs(tools)
    steps = _steps(tools)
    # Version 1 stored ToolSearch, which only loads other tools, as a search.
    searches = (tool for tool in tools if tool.name != "ToolSearch")
    looked = (tool.detail for tool in searches if tool.action in ("search", "web", "task"))
    work = Work(
        request=asked_for(request, 200),
        files_changed=changed,
        files_read=[path for path in read if path not in changed],
        commands=[Command(command, not tool.failed) for command, tool in runs.items()],
        looked_up=list(dict.fromkeys(clipped(detail, 80) for detail in looked if detail)),
        open_steps=steps.open,
        done_steps=steps.done,
        commits=[commit.subject for commit in commits_of(tools)],
        conclusion=_conclusion(reply),
    )
    acted = bool(work.commits) or any(CHANGES_THINGS.search(command) for command in runs)
    acted = acted or not all(map(is_plan_file, changed))
    title, source = title_of(dialogue.words, work, tools, acted=acted, finished=steps.finished)
    work = replace(work, title_from=source)
    lines = [
        title,
        _list_line("Changed", work.files_changed, _MAX_FILES),
        _list_line("Read", work.files_read, _MAX_FILES),
        _list_line("Looked up", work.looked_up, _MAX_COMMANDS),
        *(_command_line(command, tool) for command, tool in list(runs.items())[-_MAX_COMMANDS:]),
        *dict.fromkeys(map(_message_lines, tools)),
        work.conclusion and f"Conclusion: {work.conclusion}",
    ]
    kind = _type(dialogue, title, source, acted=acted)
    return Observation(kind, title, "\n".join(filter(None, lines)), work)


def _type(dialogue: Dialogue, title: str, source: str, *, acted: bool) -> str:
    """The verb that the title begins with says most, and then what was asked for."""
    if not acted:
        return "decision" if dialogue.is_decision else "discovery"
    if source == "reply" and title.startswith(("Review of ", "Review finding", "Review found")):
        return "discovery"  # It changed no file, whatever its commands did to try things out.
    name = title[lead.end() :] if (lead := _LEAD.match(title)) else title
    if label := _CONVENTIONAL.match(name):
        return "feature" if label[1].lower() == "feat" else "change"
    unscoped = name[scope.end() :] if (scope := _SCOPE.match(name)) else name
    cue = _TYPE.match(name) or _TYPE.match(unscoped)
    if not cue and not _ONLY_CHANGES.match(unscoped):
        cue = _TYPE.search(dialogue.words.request[:2000]) or _TYPE.search(name)
    return (cue and cue.lastgroup) or "change"


def _steps(tools: Sequence[ToolUsed]) -> _Steps:
    """The agent's todo list. Hosts send either the whole list, or one numbered task at a time."""
    if lists := [tool for tool in tools if tool.action == "plan"]:
        done = lists[-1].done.splitlines()
        before = lists[0].done.splitlines() if lists[1:] else done[:-1]
        return _Steps(lists[-1].detail.splitlines(), done, [s for s in done if s not in before])
    told: dict[str, dict[str, str]] = {"TaskCreate": {}, "TaskUpdate": {}}
    for tool in tools:
        if tool.name in told and not tool.failed and (task := _TASK.match(tool.detail)):
            told[tool.name][task[1]] = task[2]
    names, states = told.values()
    done = [name for id, name in names.items() if states.get(id) == "completed"]
    left = [name for id, name in names.items() if states.get(id) not in ("completed", "deleted")]
    return _Steps(left if names or states else None, done, done)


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
