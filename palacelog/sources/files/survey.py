"""What a project says about itself: its name, who commits to it, and what it depends on."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from palacelog.errors import SourceError
from palacelog.ledger.events import SurveyTaken
from palacelog.sources.files.read import read_if_present
from palacelog.sources.files.repository import find_checkout
from palacelog.text.names import make_id, name_key

# What a project says about itself: who commits to it, and what its manifests depend on.

_COMMITS = 2000
_MOST_AUTHORS = 20
_MOST_DEPENDENCIES = 200
_HISTORY_SECONDS = 20
_BOT = re.compile(
    r"(?i)\[bot\]|(?<![a-z])bot(?![a-z])|noreply@anthropic\.com|cursoragent@|actions?@github\.com"
    r"|^(?:dependabot|renovate|github.actions|semantic-release|pre-commit.ci|copilot)\b"
)
# A manifest in one of these describes something other than the project.
_ASIDE = {
    *("test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__", "e2e", "benchmarks"),
    *("example", "examples", "samples", "demo", "demos", "templates", "doc", "docs"),
    *("vendor", "third_party", "node_modules"),
}
_PACKAGE = re.compile(r"@?\w[\w./~-]{0,127}")
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@#\\])")
_ARCHIVE = re.compile(r"\.(?:whl|zip|gz)$")
_ASKED_FOR = re.compile(r"-r |\((?:\S*/)?(?:pyproject\.toml|setup\.\w+)\)")
_GO_REQUIRE = re.compile(r"^require\s*(?:\((.*?)^\s*\)|([^\n]*))", re.MULTILINE | re.DOTALL)
_GO_MODULE = re.compile(r'^\s*"?([\w.~-][\w./~-]*)"?[ \t]+v\d\S*(?!.*// indirect)', re.MULTILINE)


def is_manifest(name: str) -> bool:
    """Whether a file's name, or its relative path, is that of a manifest that can be read."""
    return PurePosixPath(name).name in _READERS


def surveys(
    root: Path, project: str, wing: str, manifests: Mapping[str, str]
) -> Iterator[SurveyTaken]:
    """A survey of the history and of each manifest. What cannot be read gives none."""
    if authors := commit_authors(root):
        id = make_id("survey", project, "git")
        yield SurveyTaken(id=id, wing=wing, source="git", authors=tuple(authors))
    for path in sorted(manifests):
        *folders, name = PurePosixPath(path).parts
        if name not in _READERS or _ASIDE.intersection(map(str.lower, folders)):
            continue
        if (found := _dependencies(name, manifests[path])) is not None:
            others = tuple(one for one in found if name_key(one) != name_key(wing))
            id = make_id("survey", project, path)
            yield SurveyTaken(id=id, wing=wing, source=path, dependencies=others)


def commit_authors(root: Path) -> list[str]:
    """The people with most of a folder's recent commits, by name. None when git cannot tell."""
    commits: Counter[str] = Counter()
    for line in _history(root):
        name = " ".join(line.partition("\0")[0].split())
        if name_key(name) and name.isprintable() and "@" not in name and not _BOT.search(line):
            commits[name] += 1
    spellings: dict[str, str] = {}
    for name in sorted(commits, key=lambda name: (-commits[name], name)):
        spellings.setdefault(name_key(name), name)
    return sorted(list(spellings.values())[:_MOST_AUTHORS])


def _history(root: Path) -> list[str]:
    """Each recent commit's author and address, after the mailmap, with a NUL between them."""
    git, checkout = shutil.which("git"), find_checkout(root)
    if git is None or checkout is None:
        return []
    log = [git, "log", f"--max-count={_COMMITS}", "--no-merges", "--no-show-signature"]
    log += ["--encoding=UTF-8", "--format=%aN%x00%aE", "HEAD", "--"]
    # Inside a git hook, GIT_DIR and its like point to another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        result = subprocess.run(
            log if checkout.top == root.resolve() else [*log, "."],
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_HISTORY_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):  # As in a repository without commits.
        return []
    return result.stdout.decode(errors="replace").split("\n")


def _dependencies(name: str, text: str) -> list[str] | None:
    """The direct runtime dependencies, or None for a malformed manifest."""
    try:
        found = {one for one in _READERS[name](text.lstrip("\ufeff")) if _PACKAGE.fullmatch(one)}
    except (ValueError, RecursionError):
        return None
    return sorted(found)[:_MOST_DEPENDENCIES]


def _table(value: object, *path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("not a table")
    return _table(value.get(path[0], {}), *path[1:]) if path else value


def _required(lines: Iterable[object]) -> Iterator[str]:
    for line in lines:
        found = _REQUIREMENT.match(line) if isinstance(line, str) else None
        if found and not _ARCHIVE.search(found[1]):
            yield found[1]


def _pyproject(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    listed = _table(document, "project").get("dependencies", [])
    if not isinstance(listed, list):
        raise ValueError("not a list")
    yield from _required(listed)
    for name, wanted in _table(document, "tool", "poetry", "dependencies").items():
        if name != "python" and not (isinstance(wanted, dict) and wanted.get("optional")):
            yield name


def _requirements(text: str) -> Iterator[str]:
    # A compiled file says, under each package, what it is there for.
    for entry in re.split(r"\n(?=\S)", text):
        _, via, reasons = entry.partition("# via")
        if not via or _ASKED_FOR.search(reasons):
            yield from _required(entry.splitlines())


def _package_json(text: str) -> Iterable[str]:
    return _table(json.loads(text), "dependencies")


def _composer_json(text: str) -> Iterable[str]:
    return (name for name in _table(json.loads(text), "require") if "/" in name)


def _cargo(text: str) -> Iterator[str]:
    document = tomllib.loads(text)
    for section in (document, *_table(document, "target").values()):
        for name, wanted in _table(section, "dependencies").items():
            yield str(wanted.get("package", name)) if isinstance(wanted, dict) else name


def _go_mod(text: str) -> Iterator[str]:
    for block, line in _GO_REQUIRE.findall(text):
        yield from _GO_MODULE.findall(block or line)


_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    "pyproject.toml": _pyproject,
    "requirements.txt": _requirements,
    "package.json": _package_json,
    "composer.json": _composer_json,
    "Cargo.toml": _cargo,
    "go.mod": _go_mod,
}


# What a project calls itself in its manifest.

_GO_MODULE_NAME = re.compile(r"^module +(\S+?)(?:/v\d+)?$", re.MULTILINE)
_NAMES: tuple[tuple[str, Callable[[str], object]], ...] = (
    ("pyproject.toml", lambda text: tomllib.loads(text)["project"]["name"]),
    ("pyproject.toml", lambda text: tomllib.loads(text)["tool"]["poetry"]["name"]),
    ("Cargo.toml", lambda text: tomllib.loads(text)["package"]["name"]),
    ("package.json", lambda text: json.loads(text)["name"]),
    ("composer.json", lambda text: json.loads(text)["name"]),
    ("go.mod", lambda text: _GO_MODULE_NAME.findall(text)[0]),
)


def package_name(folder: Path) -> str | None:
    """The package's name, without its scope or its host. Mining reports a broken manifest."""
    for file, read in _NAMES:
        with suppress(SourceError, ValueError, LookupError, TypeError, RecursionError):
            if (name := read(read_if_present(folder / file))) and isinstance(name, str):
                return name.rpartition("/")[2]
    return None
