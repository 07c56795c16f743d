"""Paths as text. They may come from another machine, so either system's spelling is read."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice, product, takewhile

_HOME = r"^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=/|$)"
# With the prefix that lifts Windows' limit on a path's length, which Rust programs report.
_DRIVE = r"(?://\?/)?([A-Za-z]):(?=/|$)"
_GIT_BASH_DRIVE = r"/([A-Za-z])(?=/)"
_ANY_HOME = r"(?i)(?:[a-z]:|/mnt/[a-z])?/(?:home|Users)(?:/[^/]+)?"
_MAX_MIXED_FORMS = 8  # Every mix of three names with accents.
_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s;&|<>()=`"'])+"""


def resolved(path: str, folder: str | None = None) -> str:
    """A path as a shell in `folder` would read it: forward slashes, a capital drive, no `..`."""
    path = path.replace("\\", "/")
    if home := re.match(_HOME, path):
        path = os.path.expanduser("~").replace("\\", "/") + path[home.end() :]  # noqa: PTH111
    base = resolved(folder) if folder else ""
    if base and not is_absolute(path):
        path = f"{base.rstrip('/')}/{path}"
    drive = re.match(_DRIVE, path) or (re.match(_DRIVE, base) and re.match(_GIT_BASH_DRIVE, path))
    if drive:
        return f"{drive[1].upper()}:{posixpath.normpath('/' + path[drive.end() :].lstrip('/'))}"
    return posixpath.normpath(path)


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def is_within(path: str, folder: str) -> bool:
    return relative(resolved(path), resolved(folder)) is not None


def relative(path: str, folder: str) -> str | None:
    """What follows a folder in a path, or None. It goes by the text alone, so a projector may ask.

    On a Windows drive or share letter case does not count: an editor says `c:` and a shell `C:`.
    """
    path, folder = path.replace("\\", "/"), folder.replace("\\", "/")
    if ":" in path or ":" in folder:
        path, folder = (re.sub(f"^{_DRIVE}", r"\1:", each) for each in (path, folder))
    is_windows = folder.startswith("//") or (":" in folder and re.match(_DRIVE, folder))
    parts, above = path.split("/"), folder.rstrip("/").split("/")
    head, top = "/".join(parts[: len(above)]), "/".join(above)
    is_inside = head.lower() == top.lower() if is_windows else head == top
    return "/".join(parts[len(above) :]) if is_inside else None


def unicode_forms(path: str) -> list[str]:
    """A path as it is, composed and decomposed. Systems differ in which they report.

    A folder and a file in it may have been named on different systems, so the forms also mix.
    """
    composed, decomposed = unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)
    names = map(dict.fromkeys, zip(composed.split("/"), decomposed.split("/"), strict=True))
    mixed = map("/".join, islice(product(*names), _MAX_MIXED_FORMS))
    return list(dict.fromkeys([path, composed, decomposed, *mixed]))


def is_any_home(path: str) -> bool:
    """Whether it is a home folder, of this machine or another, or lies above one."""
    return bool(re.fullmatch(_ANY_HOME, resolved(path))) or is_within("~", path)


def upwards(path: str) -> Iterator[str]:
    """A resolved path, and each folder above it but the root."""
    while path.strip("/"):
        yield path
        path = path.rpartition("/")[0]


def words_of(command: str) -> list[str]:
    """The words of a command line without their quotes, and those of a command quoted in it."""
    unquoted = re.sub("[\"']", " ", command)
    words = (*re.findall(_WORD, command), *re.findall(_WORD, unquoted))
    return list(dict.fromkeys(re.sub(r"""["']|\\(?= )""", "", word) for word in words))


def matches_folder(folder: str, globs: Sequence[str]) -> bool:
    """Whether a glob matches a folder or one above it, by its whole path or by its name.

    Letter case and Unicode form count only where this disk has two folders that differ in them.
    """
    patterns = {resolved(glob) for glob in globs if glob}
    patterns |= {pattern.removesuffix("/**") for pattern in patterns}
    patterns |= {_without_links(pattern) for pattern in patterns}
    paths = {resolved(folder), _without_links(resolved(folder))} if patterns else ()
    for above in (above for path in paths for above in upwards(path)):
        for pattern in patterns:
            name = above if "/" in pattern else posixpath.basename(above)
            if fnmatchcase(name, pattern) or (
                fnmatchcase(_folded(name), _folded(pattern)) and not _are_apart(above, pattern)
            ):
                return True
    return False


def is_on_this_disk(path: str) -> bool:
    """Whether a resolved path may be looked at. A network path never is."""
    return os.path.isabs(path) and not path.startswith("//") and "\0" not in path  # noqa: PTH117


def _without_links(path: str) -> str:
    return resolved(os.path.realpath(path)) if is_on_this_disk(path) else path


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def _are_apart(folder: str, pattern: str) -> bool:
    """Whether the pattern's own spelling, up to its first wildcard, names another folder."""
    if "/" not in pattern:
        pattern = posixpath.join(posixpath.dirname(folder), pattern)
    literal = list(takewhile(lambda part: not re.search(r"[*?\[]", part), pattern.split("/")))
    paths = ("/".join(literal), "/".join(folder.split("/")[: len(literal)]))
    try:
        return all(map(is_on_this_disk, paths)) and not os.path.samefile(*paths)  # noqa: PTH121
    except OSError:
        return False
