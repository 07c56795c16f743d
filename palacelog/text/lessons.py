"""What one turn or commit teaches: why a file is as it is, and what got past an error.

Raise the version of the lessons projector after any change.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from palacelog.text.failures import command_key, signature, steps_of
from palacelog.text.labels import count_tokens
from palacelog.text.reasons import CAUSE, MAX_TOKENS, Reason, reasons_in

FILE = "file"
"""The subject is a path, and the text a reason."""
SOLVED = "solved"
"""The subject is an error's signature, and the text its cause."""
AVOIDED = "avoided"
"""The subject is an error's signature, and the text a command that worked instead."""
OPEN = "open"
"""The subject is the signature of an error that outlasted the turn, and the text its command."""
FIXED = "fixed"
"""The subject is a command that passed after edits, or empty for a fix's commit. With its cause."""

# Judged on two coding histories. A reason that names no file is about at most this many files.
_MAX_UNNAMED_FILES = 2
# An assistant that finds another way to run a command does so within this many commands.
_MAX_ATTEMPTS = 3
_MAX_CHANGED_WORDS = 3

_NO_SOURCE = re.compile(
    r"(?i)^[/~]|^\.\./|:|\.(?:md|mdx|rst|txt|adoc|lock|sum|snap|svg|png)$|[-.]lock\.\w+$"
    r"|(?:^|/)(?:changelog|changes|license|notice|go\.mod|package\.json|\.gitignore)$"
    r"|(?:^|/)(?:docs?|vendor|node_modules|dist)/"
)
_TEST = re.compile(
    r"(?i)(?:^|/)(?:tests?|__tests__|spec|testdata)/|(?:^|/)test_|[._-](?:test|spec)s?\."
)
_FILE_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{1,5}\b(?!\()")
_FIXES = re.compile(r"(?i)(?:\S+: )?(?:fix|bugfix|hotfix)")


class Step(NamedTuple):
    """Something that an assistant said, or one of its tool calls."""

    said: str = ""
    edited: Sequence[str] = ()
    command: str = ""
    output: str = ""
    failed: bool = False
    message: str = ""
    """What it gave to a commit."""


class Lesson(NamedTuple):
    kind: str
    subject: str
    text: str
    quote: str = ""
    """The words that `text` was made from, as they were written."""
    weight: int = 0
    title: str = ""
    """The subject of the commit whose message has it."""
    is_shared: bool = False
    """Whether it may be about another file of the same change."""


def lessons_of_turn(steps: Sequence[Step]) -> list[Lesson]:
    """The paths in the steps are relative to the project."""
    return [*_file_lessons(steps), *_error_lessons(steps)]


def lessons_of_commit(message: str, paths: Sequence[str]) -> Iterator[Lesson]:
    title, _, body = message.strip().partition("\n")
    for lesson in _about_files(reasons_in(body, is_commit=True), paths):
        yield lesson._replace(title=title.strip())


def _file_lessons(steps: Sequence[Step]) -> Iterator[Lesson]:
    """From the last reply and the commits. Earlier words may be guesses, or soon be overtaken."""
    edited = [path for step in steps for path in step.edited]
    if not edited:
        return
    since_commit: list[str] = []
    for step in steps:
        since_commit += step.edited
        if step.message and not step.failed:
            yield from lessons_of_commit(step.message, since_commit)
            since_commit = []
    yield from _about_files(reasons_in(steps[-1].said), edited)


def _about_files(reasons: Iterable[Reason], changed: Sequence[str]) -> Iterator[Lesson]:
    """A reason is about the changed file that it names, or else about the few that were changed."""
    sources = [p for p in dict.fromkeys(changed) if not (_NO_SOURCE.search(p) or _TEST.search(p))]
    endings = {path.rpartition(".")[2] for path in changed}
    for reason in reasons if sources else ():
        if reason.is_about_checks or not (reason.names_code or reason.weight > 1):
            continue
        names = {n for n in _FILE_NAME.findall(reason.context) if n.rpartition(".")[2] in endings}
        paths = [path for path in sources if not names or path.rpartition("/")[2] in names]
        if len(paths) <= _MAX_UNNAMED_FILES:
            is_shared = len(paths) > 1 and not names
            for path in paths:
                yield Lesson(FILE, path, reason.text, reason.sentence, reason.weight, "", is_shared)


def _error_lessons(steps: Sequence[Step]) -> Iterator[Lesson]:
    """Follow each error from its first failure to the run that passed.

    An error is solved when edits come between and the same command passes, and the lesson is the
    cause that was given meanwhile. It is avoided when, with no edit, nearly the same command
    passes. One that goes away by itself teaches nothing, nor does one that gives way to another
    error, since the cause that is given then may be the other's. An error may also outlast its
    turn, so a turn that only mends says which commands passed in it.
    """
    failing: dict[str, tuple[str, int]] = {}
    failed_before: set[str] = set()
    has_edited = False
    cause_in = cache(_cause_in)  # A long turn asks again after each command that passes.

    def last_cause(among: Sequence[Step]) -> Reason | None:
        """An earlier one did not settle it."""
        causes = (cause_in(step.said or step.message) for step in reversed(among))
        return next(filter(None, causes), None)

    for at, step in enumerate(steps):
        has_edited = has_edited or bool(step.edited)
        if not (key := command_key(step.command)):
            continue
        if step.failed:
            failed_before.add(key)
            if not (error := signature(step.output)):
                failing.pop(key, None)
            elif failing.get(key, ("",))[0] != error:
                failing[key] = (error, at)
            continue
        if signature(step.output):  # A pipe hides a program's exit status.
            continue
        if key in failing:
            error, since = failing.pop(key)
            between = steps[since:at]
            if any(other.edited for other in between) and (cause := last_cause(between)):
                yield Lesson(SOLVED, error, cause.text, cause.sentence, cause.weight)
        elif has_edited and key not in failed_before and (cause := last_cause(steps)):
            subject = "" if _FIXES.match(step.message) else key
            yield Lesson(FIXED, subject, cause.text, cause.sentence, cause.weight)
        for other, (error, since) in list(failing.items()):
            if _is_another_way(steps[since:at], step):
                del failing[other]
                yield Lesson(AVOIDED, error, key, weight=1)
    yield from (Lesson(OPEN, error, key) for key, (error, _) in failing.items())


def _cause_in(text: str) -> Reason | None:
    return next((reason for reason in reasons_in(text) if reason.weight == CAUSE), None)


def _is_another_way(since_failure: Sequence[Step], passed: Step) -> bool:
    """Whether a command is the one that failed, but for a wrapper, a variable or an option.

    With other arguments it may well have passed by doing something else, such as fewer tests.
    """
    attempts = [step for step in since_failure if step.command]
    if len(attempts) > _MAX_ATTEMPTS or any(step.edited for step in since_failure):
        return False
    before, after = steps_of(attempts[0].command), steps_of(passed.command)
    if len(before) != len(after) or "\n" in passed.command:
        return False
    changed: set[str] = set()
    for old, new in zip(before, after, strict=True):
        ours, theirs = ([w for w in step if w[0] != "-" and "=" not in w] for step in (old, new))
        shared = min(len(ours), len(theirs))
        is_rewrapped = shared > 1 and ours[-shared:] == theirs[-shared:]
        if not (is_rewrapped or ours == theirs):
            return False
        changed |= {*old} ^ {*new}
    is_short = count_tokens(command_key(passed.command)) <= MAX_TOKENS
    # A test that passes with another option was more likely flaky, or mended by someone else.
    is_flaky = all(word[0] == "-" for word in changed) and "fail" in attempts[0].output.lower()
    return 0 < len(changed) <= _MAX_CHANGED_WORDS and is_short and not is_flaky
