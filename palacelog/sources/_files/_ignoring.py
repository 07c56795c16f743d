"""Patterns in the syntax of .gitignore, applied one folder at a time as git does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# pathspec judges a path without its parents, so its patterns also match everything below a match.
# A walk has judged the parents already: `!docs` must not bring back `docs/a.log`. A pattern is
# therefore compiled with this last component, which pins it to the end of the path.
_END = "/\0"


class _Rule(NamedTuple):
    base: str  # The folder that the pattern is relative to, with a final slash.
    regex: re.Pattern[str]
    folders_only: bool
    reason: str | None  # None for a negation.

    def matches(self, path: str) -> bool:
        return self.regex.match(path[len(self.base) :] + _END) is not None


@dataclass(frozen=True)
class Ignores:
    """Patterns from several folders. The last one that matches decides."""

    rules: tuple[_Rule, ...] = ()

    def adding(self, folder: Path, patterns: Iterable[str], reason: str) -> "Ignores":
        base = folder.as_posix().rstrip("/") + "/"
        added = (_compile(base, pattern, reason) for pattern in patterns)
        return Ignores((*self.rules, *filter(None, added)))

    def reason(self, path: Path, *, is_folder: bool) -> str | None:
        """Return why a path below all the patterns' folders is ignored, or None if it is not."""
        subject = path.as_posix()
        for rule in reversed(self.rules):
            if (is_folder or not rule.folders_only) and rule.matches(subject):
                return rule.reason
        return None

    def sparing(self, folder: Path) -> "Ignores":
        """If the folder is ignored, drop the patterns that ignore just any name inside it."""
        if not self.reason(folder, is_folder=True):
            return self
        anything = folder.as_posix() + "/\1"
        return Ignores(tuple(rule for rule in self.rules if not rule.matches(anything)))


def _compile(base: str, line: str, reason: str) -> _Rule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    pattern = line.removeprefix("!").removesuffix("/")
    if not pattern or line.startswith("#"):
        return None
    if pattern.endswith("/**"):  # Everything inside the folder, but not the folder.
        pattern += "/*"
    anchor = "**/" if "/" not in pattern else "" if pattern.startswith("/") else "/"
    try:
        regex = GitIgnoreSpecPattern(anchor + pattern + _END).regex
    except (ValueError, re.error):  # For git, a malformed pattern matches nothing.
        return None
    if regex is None:
        return None
    return _Rule(base, regex, line.endswith("/"), None if line.startswith("!") else reason)
