"""The title of an observation: the best line there is on what a turn did or found."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from palacelog.ledger.events import ToolUsed
from palacelog.results import Work
from palacelog.text.continuations import only_continues
from palacelog.text.headlines import MAX_LENGTH, capitalised, headline, readable, shortened
from palacelog.text.labels import clipped, counted
from palacelog.text.outcomes import (
    Outcome,
    is_unfinished,
    outcome,
    plan_heading,
    proposed_plan,
    review,
    substance,
)

# Tuned by reading random titles from two coding histories, of Claude Code and of Codex.
_GOOD_SCORE = 4.0
_GOOD_REPORT = 6.5
_MAX_SUBJECT = 70
_MAX_NAMES = 3
_MIN_SUBJECT_WORDS = 3

CHANGES_THINGS = re.compile(
    r"\bgit (?:commit|push|merge|rebase|mv|rm|revert|tag)\b|\bsed -i|\b(?:mv|rm|cp|mkdir) |"
    r"\b(?:npm|pnpm|yarn|pip|uv|cargo|go) (?:install|add|get|remove|init)\b|\bgh pr create"
)
_PRINTED_SUBJECT = re.compile(r"(?m)^\[[^\[\]\n]+ [0-9a-f]{7,64}\] (.+)\n(?!\[\.\.\.\])")
_PULL_REQUEST = re.compile(r"\b[pm]r\s+(create|edit|update)\b")
_PULL_REQUEST_TOOL = re.compile(r"(?i)(create|update|edit)_?(?:pull_?request|merge_?request|pr)$")
_COMMITS = re.compile(r"\bgit\b.*\bcommit\b")
_HOUSEKEEPING = re.compile(
    r"(?i)(?:chore|docs?|tests?|style|ci|wip|fixup!|squash!|merge|bump)\b|"
    r".*\b(?:changelog|lint\w*|typos?|formatting)\b"
)
_ROUTINE_STEP = re.compile(r"(?i)(?:run|verify|check|read|review|explore|inspect|commit|final)\b")
_REVIEWED = re.compile(r"(?i)(?:re-?)?review (.+?)(?:[.?!:;,](?: |$)| in [/~]| and | for | on |$)")


class Words(NamedTuple):
    """What was said in a turn."""

    request: str
    reply: str
    earlier: Sequence[str]
    """The agent's last messages before the reply, latest first."""
    plan: str
    """The heading of a plan that the user approved."""


class Title(NamedTuple):
    text: str
    source: str


class Commit(NamedTuple):
    subject: str
    edits: int
    """The calls that changed files since the commit before it."""
    is_reworded: bool
    """False for one that only took changes into an older commit."""


def commits_of(tools: Sequence[ToolUsed]) -> list[Commit]:
    """The commits that a turn made, by the subject that git printed or else was given."""
    made: dict[str, Commit] = {}
    edits = 0
    for tool in tools:
        edits += tool.action == "edit"
        printed = _PRINTED_SUBJECT.findall(tool.output + "\n") if "git" in tool.command else []
        is_commit = _COMMITS.search(tool.command) or not _pull_request_verb(tool)
        is_made = is_commit and (tool.commits or not tool.failed)
        given = [tool.message.partition("\n")[0]] if tool.message and is_made else []
        is_amend = "--amend" in tool.command
        for subject in dict.fromkeys(map(str.strip, printed or given)):
            if "$(" in subject or subject.startswith("$"):
                continue
            is_new = not is_amend or bool(tool.message)
            if is_amend and made:
                _, amended = made.popitem()
                edits, is_new = edits + amended.edits, is_new or amended.is_reworded
            made[subject] = Commit(subject, edits, is_new)
            edits = 0
    return list(made.values())


def title_of(
    words: Words, work: Work, tools: Sequence[ToolUsed], *, acted: bool, finished: Sequence[str]
) -> Title:
    """`finished` has the steps of the agent's todo list that this turn completed."""
    commits = commits_of(tools)
    title = (
        _from_git(commits, tools)
        or _from_plan(words, work, tools, acted=acted)
        or _from_review(words, work, acted=acted)
    )
    if title:
        return title
    said = _said(words, acted=acted)
    is_good = said and said.score >= (_GOOD_REPORT if work.files_changed else _GOOD_SCORE)
    steps = [step for step in finished if not _ROUTINE_STEP.match(step) and substance(step)]
    if steps and acted and not (said and is_good and said.is_report):
        return Title(_with_more(f"Completed: {readable(steps[0])}", len(steps) - 1, "step"), "todo")
    if said and is_good:
        return Title(said.text, "reply")
    if commits:
        verb = "Committed" if commits[-1].is_reworded else "Amended the commit"
        return Title(headline(f"{verb}: {commits[-1].subject}"), "commit")
    if said:
        return Title(_with_files(said.text, work), "reply")
    return _from_tools(words, work, tools)


def _from_git(commits: Sequence[Commit], tools: Sequence[ToolUsed]) -> Title | None:
    """A pull request's title sums up several commits, and a single commit speaks for itself."""
    new = [commit for commit in commits if commit.is_reworded]
    for tool in reversed(tools):
        verb = _pull_request_verb(tool)
        has_title = verb == "create" or re.search(r" (?:--title|-t)\b", tool.command)
        is_alone = tool.message and not tool.failed and not _COMMITS.search(tool.command)
        if verb and has_title and is_alone and (verb == "create" or not new):
            done = "Opened" if verb == "create" else "Updated"
            name = tool.message.partition("\n")[0]
            return Title(headline(f"{done} pull request: {name}"), "pull request")
    if telling := [commit for commit in new if len(commit.subject.split()) >= _MIN_SUBJECT_WORDS]:
        main = max(telling, key=lambda made: (not _HOUSEKEEPING.match(made.subject), made.edits))
        return Title(_with_more(main.subject, len(new) - 1, "commit"), "commit")
    return None


def _pull_request_verb(tool: ToolUsed) -> str:
    found = _PULL_REQUEST.search(tool.command) or _PULL_REQUEST_TOOL.search(tool.name)
    return found[1].lower() if found else ""


def _from_plan(words: Words, work: Work, tools: Sequence[ToolUsed], *, acted: bool) -> Title | None:
    if words.plan:
        if not acted and not is_unfinished(words.reply) and _said(words, acted=False):
            return None
        is_done = not is_unfinished(words.reply) and not work.open_steps
        state = ("Implemented" if is_done else "Partly implemented") if acted else "Prepared for"
        return Title(f"{state} plan: {words.plan}", "plan")
    offered = [tool.detail for tool in tools if tool.name == "ExitPlanMode" and tool.detail]
    heading = plan_heading(offered[-1]) if offered else proposed_plan(words.reply)
    return Title(f"Proposed plan: {heading}", "plan") if heading and not acted else None


def _from_review(words: Words, work: Work, *, acted: bool) -> Title | None:
    found = None if work.files_changed else review(words.reply)
    if found is None:
        return None
    subject = _reviewed(work)
    if not found.findings:
        return Title(f"Review of {subject} found no issues", "reply") if subject else None
    more = f" (+{len(found.findings) - 1} more)" if found.findings[1:] else ""
    for lead in (f"Review of {subject}: " if subject else "", "Review finding: "):
        if lead and (short := shortened(found.findings[0], MAX_LENGTH - len(lead + more))):
            return Title(f"{lead}{short}{more}", "reply")
    return Title(headline(f"Review finding: {found.findings[0]}"), "reply")


def _reviewed(work: Work) -> str:
    """What a review was of: what the request names, else the files that were read."""
    found = _REVIEWED.search(work.request)
    subject = re.sub(r"^(?:the )?(?:current |latest )?", "", found[1]) if found else ""
    is_named = len(substance(subject)) > 1 and subject.count("(") == subject.count(")")
    if is_named and len(subject) <= _MAX_SUBJECT and not subject.startswith("code changes"):
        return subject
    return _names(work.files_read, 2)


def _said(words: Words, *, acted: bool) -> Outcome | None:
    """The reply's outcome. A turn that was cut short may have stated one on its way."""
    found = outcome(words.reply, acted=acted, request=words.request)
    if found and found.score >= _GOOD_SCORE and not is_unfinished(words.reply):
        return found
    earlier = (outcome(text, acted=acted, request=words.request) for text in words.earlier)
    good = [said for said in earlier if said and said.score >= _GOOD_SCORE + 1]
    return max(filter(None, [found, *good]), key=lambda said: said.score, default=None)


def _from_tools(words: Words, work: Work, tools: Sequence[ToolUsed]) -> Title:
    """What the tools did, and what for if the request says so."""
    read = _names(work.files_read)
    done = (
        (work.files_changed and f"Changed {_names(work.files_changed)}")
        or (read and len(work.files_read) >= len(work.commands) and f"Read {read}")
        or (work.commands and f"Ran {clipped(_main_command(work), _MAX_SUBJECT)}")
        or (work.looked_up and f"Looked up {work.looked_up[0]}")
    )
    asked = "" if only_continues(words.request) else work.request
    is_telling = len(substance(asked)) > 1 and not asked.endswith("...")
    if not done:
        if is_telling:
            return Title(headline(asked), "request")
        done = "Searched the files" if tools[0].action == "search" else f"Used {tools[0].name}"
    purpose = is_telling and shortened(asked.rstrip("? "), MAX_LENGTH - len(done) - 8)
    return Title(f'{done} for "{purpose}"' if purpose else clipped(done, MAX_LENGTH), "tools")


def _main_command(work: Work) -> str:
    changing = [run for run in work.commands if CHANGES_THINGS.search(run.command)]
    return (changing or work.commands)[-1].command


def _with_files(text: str, work: Work) -> str:
    """A sentence that does not say where, with the files that were changed."""
    names = _names(work.files_changed, 2)
    is_named = any(PurePosixPath(path).name in text for path in work.files_changed)
    longer = f"{text} (changed {names})"
    return longer if names and not is_named and len(longer) <= MAX_LENGTH else text


def _with_more(text: str, more: int, noun: str) -> str:
    rest = f" (+{counted(more, f'more {noun}')})" if more else ""
    return capitalised(headline(text, MAX_LENGTH - len(rest))) + rest


def _names(paths: Sequence[str], most: int = _MAX_NAMES) -> str:
    names = list(dict.fromkeys(clipped(PurePosixPath(path).name, 40) for path in paths))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
