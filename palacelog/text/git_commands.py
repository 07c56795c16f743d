"""The branch that shell commands name."""

import re
from collections.abc import Iterable, Sequence

_NAME = r"(?!HEAD\b)(\w[\w./+-]*+)(?![:$])"
_STEP = re.compile(
    rf"\bgit (?:(?:checkout (?:-q )?-[bB]|switch (?:-q )?-[cC]) {_NAME}"
    rf"|(?:checkout|switch)(?: -q)? {_NAME}(?! --)"
    rf"|push (?:-\S+ )*\w+ {_NAME}|(commit)\b)"
)
_PULL_REQUEST = re.compile(r"\b(?:gh pr|glab mr) create\b")
_HEAD = re.compile(rf" (?:--head|--source-branch|-H)[ =](?:\w+:)?{_NAME}")


def pull_request_branch(commands: Sequence[str]) -> str | None:
    """The branch of the last pull request that these commands open, if they tell."""
    for at in reversed(range(len(commands))):
        if opened := _PULL_REQUEST.search(commands[at]):
            if head := _HEAD.search(commands[at], opened.end()):
                return head[1]
            return follow_branch([*commands[:at], commands[at][: opened.start()]], None)[0]
    return None


def follow_branch(commands: Iterable[str], start: str | None) -> tuple[str | None, str | None]:
    """The branch on which these commands last committed or pushed, and the one that they end on.

    Hosts note a branch once for a session, or after a turn has moved on to the next one. The name
    in `git checkout NAME` may be a file's, so it only says that the branch is no longer known.
    """
    worked, current, created = None, start, set()
    for found in (found for command in commands for found in _STEP.finditer(command)):
        new, existing, pushed, commits = found.groups()
        if new:
            current = new
            created.add(new)
        elif existing:
            current = existing if existing in created else None
        elif commits:
            worked = current
        elif pushed and not re.match(r"v?\d+\.\d|refs/|release/v?\d", pushed):  # Not a tag.
            worked = pushed
    return worked, current
