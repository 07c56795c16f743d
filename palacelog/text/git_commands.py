"""The branch that shell commands name."""

import re
from collections.abc import Iterable

_NAME = r"(?!HEAD\b)(\w[\w./+-]*+)(?![:$])"
_STEP = re.compile(
    rf"\bgit (?:(?:checkout (?:-q )?-[bB]|switch (?:-q )?-[cC]) {_NAME}"
    rf"|(?:checkout|switch)(?: -q)? {_NAME}(?! --)"
    rf"|push (?:-\S+ )*\w+ {_NAME}|(commit)\b)"
)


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
