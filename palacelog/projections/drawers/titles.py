"""The title of an observation: the best line there is on what a turn did or found."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from palacelog.ledger.events import ToolUsed
from palacelog.results import Command, Work
from palacelog.text.continuations import only_continues
from palacelog.text.headlines import (
    MAX_LENGTH,
    around,
    headline,
    listed,
    opening,
    readable,
    shortened,
)
from palacelog.text.labels import clipped, counted
from palacelog.text.outcomes import (
    Outcome,
    capitalised,
    intention,
    is_unfinished,
    options,
    outcome,
    plan_heading,
    proposed_plan,
    question,
    stems,
)
from palacelog.text.replies import substance
from palacelog.text.reviews import review
from palacelog.text.sentences import typed_sentences
from palacelog.text.tool_calls import is_plan_file, offers_plan

# Tuned by reading random titles from two coding histories, of Claude Code and of Codex.
_GOOD_SCORE = 4.0
_GOOD_REPORT = 6.5
_MAX_SUBJECT = 70
_MAX_REQUEST = 120
_NAMES_THE_SUBJECT = 2  # Words shared with the request.
_MAX_STEPS = 150
_MAX_SENTENCES = 6  # Of a request.
_MAX_UPTAKE = 4  # Words of a request that count for being in the reply.
_MIN_INTENTION = 4  # Words of substance.
_MIN_QUESTION = 60
_MIN_ROOM = 36
_MAX_NAMES = 3
_MIN_SUBJECT_WORDS = 3

CHANGES_THINGS = re.compile(
    r"\bgit (?:commit|push|merge|rebase|mv|rm|revert|tag)(?![\w-])|\bsed -i|\b(?:mv|rm|cp|mkdir) |"
    r"\b(?:npm|pnpm|yarn|bun|pip|uv|cargo|go) (?:install|add|get|remove|init)\b|"
    r"\b(?:gh|glab) (?:pr|mr|issue|release) (?:create|edit|merge|close|comment)\b|"
    r"\bgit (?:cherry-pick|pull|stash(?! list| show))\b"
)
_PRINTED_SUBJECT = re.compile(r"(?m)^\[[^\[\]\n]+ [0-9a-f]{7,64}\] (.+)\n(?!\[\.\.\.\])")
_PULL_REQUEST = re.compile(r"\b[pm]r\s+(create|edit|update)\b")
_PULL_REQUEST_TOOL = re.compile(r"(?i)(create|update|edit)_?(?:pull_?request|merge_?request|pr)$")
_COMMITS = re.compile(r"\bgit\b.*\bcommit\b")
_REFUSED = re.compile(r"(?i)\bcommit (?:failed|(?:was|is|got) (?:blocked|rejected|aborted))")
_HOUSEKEEPING = re.compile(
    r"(?i)(?:chore|docs?|tests?|style|ci|wip|fixup!|squash!|merge|bump)\b|"
    r".*\b(?:changelog|lint\w*|typos?|formatting)\b"
)
_ASKS_HOW = re.compile(
    r"(?i)\bhow (?:do|can|would) (?:I|we)\b.*\b(?:run|test|build)|\bcommand (?:to|for)\b"
)
_SHELL_BLOCK = re.compile(r"```(?:sh|bash|zsh|shell|console)\n(?!#|cd |export )(.+(?<!\\))\n```")
_IDLES = re.compile(r"(?:echo|sleep|true)\b")
_ROUTINE_STEP = re.compile(r"(?i)(?:run|verify|check|read|review|explore|inspect|commit|final)\b")
_REVIEWED = re.compile(
    r"(?i)review (?:of )?((?:[^()]|\([^()]*\))+?)"
    r"(?:[.?!:;,](?: |$)| in [/~]| (?:and|for|on|against) |$)"
)
_NOT_A_NAME = frozenset("branch commit diff latest pr repo worktree".split())


class Words(NamedTuple):
    """What was said in a turn."""

    request: str
    reply: str
    earlier: Sequence[str]
    """The agent's first message and its last ones before the reply."""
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
        is_commit = tool.message and (_COMMITS.search(tool.command) or not _pull_request_verb(tool))
        is_made = is_commit and (tool.commits or not tool.failed)
        given = [tool.message.partition("\n")[0]] if is_made else []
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
        _from_refused_commit(words, tools)
        or _from_git(commits, tools)
        or _from_plan(words, work, tools, acted=acted)
        or _from_review(words, work)
        or (None if acted else _from_question(words) or _from_advice(words))
    )
    if title:
        return title
    said = _said(words, work, acted=acted)
    # What a turn that was cut short noticed on its way says less than what it set out to change.
    is_cut_short = work.files_changed and is_unfinished(words.reply)
    is_good = said and (
        said.score >= _GOOD_REPORT and (said.is_report or (said.is_cause and not is_cut_short))
        if work.files_changed
        else said.score >= _GOOD_SCORE
    )
    steps = [step for step in finished if not _ROUTINE_STEP.match(step) and substance(step)]
    sums_up = said and is_good and said.is_report and not (said.is_detail and steps[1:])
    if steps and acted and not sums_up:
        done = listed([readable(step) for step in steps], _MAX_STEPS, "step")
        return Title(_on_request(f"Completed: {done}", words), "todo")
    if said and not acted and not commits:
        return Title(_as_answer(said, words), "reply")
    if said and is_good:
        if _strays(said, words) and (meant := _from_intention(words, work)):
            return meant
        return Title(_with_subject(said, words, work), "reply")
    if commits:
        verb = "Committed" if commits[-1].is_reworded else "Amended the commit"
        return Title(_on_request(headline(f"{verb}: {commits[-1].subject}"), words), "commit")
    if said and is_cut_short and not said.is_report:
        said = None
    is_told = said and said.is_specific and (said.is_report or said.score >= _GOOD_SCORE)
    if not is_told and (meant := _from_intention(words, work)):
        return meant
    if said:
        return Title(_with_subject(said, words, work), "reply")
    return _from_tools(words, work, tools)


def _from_refused_commit(words: Words, tools: Sequence[ToolUsed]) -> Title | None:
    """A turn that was only to commit. A wrapper around git may hide that the call failed."""
    tried = [tool for tool in tools if tool.message and _COMMITS.search(tool.command)]
    if not tried or not only_continues(words.request) or any(tool.commits for tool in tried):
        return None
    is_refused = any(_REFUSED.search(text[:200]) for text in (words.reply, *words.earlier[-2:]))
    has_failed = all(tool.failed for tool in tried) and is_unfinished(words.reply)
    if has_failed or (len(tried) == 1 and is_refused):
        subject = tried[-1].message.partition("\n")[0]
        return Title(headline(f"Tried to commit, and git failed: {subject}"), "tools")
    return None


def _from_git(commits: Sequence[Commit], tools: Sequence[ToolUsed]) -> Title | None:
    """A pull request's title sums up several commits, and a single commit speaks for itself."""
    new = [commit for commit in commits if commit.is_reworded]
    for tool in (tool for tool in reversed(tools) if tool.message):
        verb = _pull_request_verb(tool)
        has_title = verb == "create" or re.search(r" (?:--title|-t)\b", tool.command)
        is_alone = not tool.failed and not _COMMITS.search(tool.command)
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
        if not acted and not is_unfinished(words.reply) and _said(words, work, acted=False):
            return None
        is_done = not is_unfinished(words.reply) and not work.open_steps
        state = ("Implemented" if is_done else "Worked on") if acted else "Began"
        return Title(f"{state} plan: {words.plan}", "plan")
    offered = [tool.detail for tool in tools if tool.detail and offers_plan(tool.name, tool.paths)]
    heading = plan_heading(offered[-1]) if offered else proposed_plan(words.reply)
    return Title(f"Proposed plan: {heading}", "plan") if heading and not acted else None


def _from_review(words: Words, work: Work) -> Title | None:
    found = None if work.files_changed else review(words.reply)
    if found is None:
        return None
    subject = _reviewed(words.request)
    if not found.findings:
        lead = "Review found no issues: "
        if not subject and (verdict := shortened(found.verdict, MAX_LENGTH - len(lead))):
            return Title(lead + verdict, "reply")
        subject = subject or _names(work.files_read, 2) or "the changes"
        return Title(f"Review of {subject} found no issues", "reply")
    more = f" (+{len(found.findings) - 1} more)" if found.findings[1:] else ""
    lead = "Review finding: "
    finding = headline(found.findings[0], MAX_LENGTH - len(lead + more))
    for name in (subject, subject.partition(" (")[0]):
        if name and len(title := f"Review of {name} found: {finding}{more}") <= MAX_LENGTH:
            return Title(title, "reply")
    return Title(lead + finding + more, "reply")


def _reviewed(request: str) -> str:
    """What a request asks to have reviewed, if it names it."""
    found = _REVIEWED.search(readable(request.lstrip().partition("\n")[0]))
    subject = found[1] if found else ""
    is_named = len([word for word in substance(subject) if word not in _NOT_A_NAME]) > 0
    return subject if is_named and len(subject) <= _MAX_REQUEST else ""


def _from_question(words: Words) -> Title | None:
    asked = question(words.reply)
    if asked is None:
        return None
    if asked:
        return Title(f"Asked: {asked}", "reply")
    request = _asked(words, _MAX_REQUEST)
    return Title(f'Asked how to proceed with "{request}"', "reply") if request else None


def _from_advice(words: Words) -> Title | None:
    """A reply whose point is a choice or a command has no sentence that states it."""
    shown = (
        _SHELL_BLOCK.search(words.reply[:400]) if _ASKS_HOW.search(words.request[:200]) else None
    )
    if names := options(words.reply):
        done = f"Set out {len(names)} options: {'; '.join(names)}"
    elif shown and len(shown[1]) <= _MAX_SUBJECT:
        done = f"Suggested running {' '.join(shown[1].split())}"
    else:
        return None
    return Title(_on_request(headline(done), words), "reply")


def _on_request(text: str, words: Words) -> str:
    request = _asked(words, min(MAX_LENGTH - len(text) - 8, _MAX_REQUEST))
    return f'{text} (on "{request}")' if request else text


def _said(words: Words, work: Work, *, acted: bool) -> Outcome | None:
    """The reply's outcome. A turn that was cut short may have stated one on its way."""
    context = " ".join([*words.earlier, _names(work.files_changed)])
    found = outcome(words.reply, acted=acted, request=words.request, context=context)
    if found and not is_unfinished(words.reply):
        return found
    earlier = (outcome(text, acted=acted, request=words.request) for text in words.earlier)
    good = [said for said in earlier if said and said.score >= _GOOD_SCORE + 1]
    return max(filter(None, [found, *good]), key=lambda said: said.score, default=None)


def _strays(said: Outcome, words: Words) -> bool:
    """Whether a short report is about neither the request nor what the agent set out to do."""
    if said.shared >= _NAMES_THE_SUBJECT or len(said.text) > _MAX_SUBJECT:
        return False
    meant = stems(intention(words.earlier[:1], words.request, ()))
    return len(meant) >= _MIN_INTENTION and len(meant & stems(said.text)) < _NAMES_THE_SUBJECT


def _from_intention(words: Words, work: Work) -> Title | None:
    """What the agent said it would change, in a turn that went on to change files."""
    changed = [path for path in work.files_changed if not is_plan_file(path)]
    files = {PurePosixPath(path).name.lower() for path in changed}
    meant = changed and intention([*words.earlier, words.reply], words.request, files)
    if not meant:
        return None
    done = f"Changed {_names(changed, 2)}" + (" " if meant.startswith("to ") else ", ")
    text = done + opening(meant, MAX_LENGTH - len(done))
    is_clear = len(stems(meant) & stems(words.request[:400])) >= _NAMES_THE_SUBJECT
    return Title(text if is_clear else _on_request(text, words), "tools")


def _from_tools(words: Words, work: Work, tools: Sequence[ToolUsed]) -> Title:
    """What the tools did, and what for if the request says so."""
    changed = [path for path in work.files_changed if not is_plan_file(path)]
    tasks = [tool.detail for tool in tools if tool.action == "task" and tool.detail]
    changing = [run for run in work.commands if CHANGES_THINGS.search(run.command)]
    runs = changing or [run for run in work.commands if not _IDLES.match(run.command)]
    is_reading = work.files_read and not changing and len(work.files_read) >= len(work.commands)
    done = (
        (changed and f"Changed {_names(changed)}")
        or (work.files_changed and "Drafted a plan")
        or (tasks and _delegated(tasks))
        or (is_reading and f"Read {_names(work.files_read)}")
        or (runs and _ran(runs[-1]))
        or (work.looked_up and f"Looked up {work.looked_up[0]}")
        or (work.commands and _ran(work.commands[-1]))
    )
    if not done:
        if request := _asked(words, MAX_LENGTH):
            return Title(capitalised(request), "request")
        done = "Searched the files" if tools[0].action == "search" else f"Used {tools[0].name}"
    request = _asked(words, MAX_LENGTH - len(done) - 7)
    return Title(f'{done} for "{request}"' if request else clipped(done, MAX_LENGTH), "tools")


def _delegated(tasks: Sequence[str]) -> str:
    names = [headline(readable(task), _MAX_SUBJECT) for task in tasks[:_MAX_NAMES]]
    while len(names) > 1 and len("; ".join(names)) > _MAX_REQUEST:
        names.pop()
    return f"Started {counted(len(tasks), 'agent')}: {'; '.join(names)}"


def _ran(run: Command) -> str:
    bare = re.sub(r"^cd \S+ && | -C \S+| 2>&1| \| (?:head|tail)\b[^&;|]*", "", run.command)
    return f"Ran {clipped(bare, _MAX_SUBJECT)} ({'passed' if run.passed else 'failed'})"


def _asked(words: Words, length: int) -> str:
    """The sentence of the request that the reply takes up most, in so many characters."""
    if length < _MIN_ROOM or only_continues(words.request):
        return ""
    request = re.sub(r"https?://[^/\s]+/", "", words.request[:2000])
    answered = words.reply[:600].lower()

    def uptake(text: str) -> int:
        return min(sum(stem in answered for stem in stems(text)), _MAX_UPTAKE)

    said = map(readable, islice(typed_sentences(request), _MAX_SENTENCES))
    named = [text for text in said if len(substance(text)) > (0 if text.endswith("?") else 1)]
    best = max(
        named, key=lambda text: uptake(text) + 2 * ("?" in text) + (text == named[0]), default=""
    ).rstrip("?.: ")
    return around(best, [stem for stem in stems(best) if stem in answered], length)


def _names_the_subject(text: str, request: str) -> bool:
    """Whether a text has so many of a request's words that the request would add little."""
    asked = stems(request)
    return len(asked & stems(text)) >= max(_NAMES_THE_SUBJECT, len(asked) / 2)


def _as_answer(said: Outcome, words: Words) -> str:
    """What a turn that changed nothing said, after what it was asked if that is not clear."""
    room = min(max(MAX_LENGTH - len(said.text) - 13, _MIN_QUESTION), _MAX_REQUEST)
    request = _asked(words, room)
    lead = f'Answered "{request}": '
    text = opening(said.text, MAX_LENGTH - len(lead))
    is_crowded = text != said.text and (said.shared >= _NAMES_THE_SUBJECT or text.endswith("..."))
    is_whole = said.is_specific and not said.is_detail
    if not request or (is_whole and (is_crowded or _names_the_subject(said.text, request))):
        return said.text
    return lead + text


def _with_subject(said: Outcome, words: Words, work: Work) -> str:
    """A sentence that may not name its subject, with what was asked or else what was changed."""
    is_unsure = said.shared < _NAMES_THE_SUBJECT or (said.is_detail and not said.is_report)
    is_clear_report = said.is_report and said.is_specific
    stands_alone = is_clear_report or (said.is_cause and said.is_specific)
    if is_unsure and not stands_alone and (longer := _on_request(said.text, words)) != said.text:
        return longer
    is_named = any(PurePosixPath(path).name in said.text for path in work.files_changed)
    is_clear = is_clear_report or (said.is_report and not is_unsure)
    if work.files_changed and not is_named and not is_clear:
        longer = f"{said.text} (changed {_names(work.files_changed, 2)})"
        return longer if len(longer) <= MAX_LENGTH else said.text
    return said.text


def _with_more(text: str, more: int, noun: str) -> str:
    rest = f" (+{counted(more, f'more {noun}')})" if more else ""
    return headline(text, MAX_LENGTH - len(rest)) + rest


def _names(paths: Sequence[str], most: int = _MAX_NAMES) -> str:
    names = list(dict.fromkeys(clipped(PurePosixPath(path).name, 40) for path in paths))
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
