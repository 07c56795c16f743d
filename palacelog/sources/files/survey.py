"""What a project says about itself: its name, who commits to it, and what it depends on."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from palacelog.errors import SourceError
from palacelog.ledger.events import SurveyTaken
from palacelog.sources.files.read import read_if_present
from palacelog.sources.files.repository import find_checkout
from palacelog.sources.git.run import ask_git
from palacelog.text.names import make_id, name_key

# Judged: enough to show who works on a project now and with what, and to keep its event small.
_COMMITS = 2000
_MAX_AUTHORS = 20
_MAX_DEPENDENCIES = 200
_BOT = re.compile(
    r"(?i)\[bot\]|(?<![a-z])bot(?![a-z])|noreply@anthropic\.com|cursoragent@|actions?@github\.com"
    r"|^(?:dependabot|renovate|github.actions|semantic-release|pre-commit.ci|copilot)\b"
)
# A manifest in one of these describes something other than the project.
_OTHER_PROJECTS_FOLDERS = {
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
_GO_MODULE_NAME = re.compile(r"^module +(\S+?)(?:/v\d+)?$", re.MULTILINE)


class _Manifest(NamedTuple):
    """How to parse one kind of manifest, and what to read from the result."""

    parse: Callable[[str], Any]
    dependencies: Callable[[Any], Iterable[str]]
    name: Callable[[Any], object] | None


def is_manifest(name: str) -> bool:
    """Whether a file's name, or its relative path, is that of a manifest that can be read."""
    return PurePosixPath(name).name in _MANIFESTS


def surveys(
    root: Path, project: str, wing: str, manifests: Mapping[str, str]
) -> Iterator[SurveyTaken]:
    """A survey of the history and of each manifest. What cannot be read gives none."""
    if authors := commit_authors(root):
        id = make_id("survey", project, "git")
        yield SurveyTaken(id=id, wing=wing, source="git", authors=tuple(authors))
    for path in sorted(manifests):
        *folders, name = PurePosixPath(path).parts
        if name not in _MANIFESTS or _OTHER_PROJECTS_FOLDERS.intersection(map(str.lower, folders)):
            continue
        if (found := _dependencies(_MANIFESTS[name], manifests[path])) is not None:
            others = tuple(package for package in found if name_key(package) != name_key(wing))
            id = make_id("survey", project, path)
            yield SurveyTaken(id=id, wing=wing, source=path, dependencies=others)


def package_name(folder: Path) -> str | None:
    """The package's name, without its scope or its host. Mining reports a broken manifest."""
    for file, manifest in _MANIFESTS.items():
        with suppress(SourceError, ValueError, LookupError, TypeError, RecursionError):
            name = manifest.name and manifest.name(manifest.parse(read_if_present(folder / file)))
            if name and isinstance(name, str):
                return name.rpartition("/")[2]
    return None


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
    return sorted(list(spellings.values())[:_MAX_AUTHORS])


def _history(root: Path) -> list[str]:
    """Each recent commit's author and address, after the mailmap, with a NUL between them."""
    if (checkout := find_checkout(root)) is None:
        return []
    log = ("log", f"--max-count={_COMMITS}", "--no-merges", "--format=%aN%x00%aE")
    paths = [] if checkout.top == root.resolve() else ["."]
    return ask_git(root, *log, revisions=["HEAD"], paths=paths).split("\n")


def _dependencies(manifest: _Manifest, text: str) -> list[str] | None:
    """The direct runtime dependencies, or None for a malformed manifest."""
    try:
        document = manifest.parse(text.lstrip("\ufeff"))
        found = set(filter(_PACKAGE.fullmatch, manifest.dependencies(document)))
    except (ValueError, RecursionError):
        return None
    return sorted(found)[:_MAX_DEPENDENCIES]


def _table(value: object, *path: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("not a table")
    return _table(value.get(path[0], {}), *path[1:]) if path else value


def _required(lines: Iterable[object]) -> Iterator[str]:
    for line in lines:
        found = _REQUIREMENT.match(line) if isinstance(line, str) else None
        if found and not _ARCHIVE.search(found[1]):
            yield found[1]


def _pyproject(document: object) -> Iterator[str]:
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


def _package_json(document: object) -> Iterable[str]:
    return _table(document, "dependencies")


def _composer_json(document: object) -> Iterable[str]:
    return (name for name in _table(document, "require") if "/" in name)


def _cargo(document: object) -> Iterator[str]:
    for section in (document, *_table(document, "target").values()):
        for name, wanted in _table(section, "dependencies").items():
            yield str(wanted.get("package", name)) if isinstance(wanted, dict) else name


def _go_mod(text: str) -> Iterator[str]:
    for block, line in _GO_REQUIRE.findall(text):
        yield from _GO_MODULE.findall(block or line)


def _pyproject_name(document: Any) -> object:
    project = document.get("project")
    name = project.get("name") if isinstance(project, dict) else None
    return name if name and isinstance(name, str) else document["tool"]["poetry"]["name"]


# In the order in which they are asked for a project's name.
_MANIFESTS = {
    "pyproject.toml": _Manifest(tomllib.loads, _pyproject, _pyproject_name),
    "requirements.txt": _Manifest(str, _requirements, None),
    "Cargo.toml": _Manifest(tomllib.loads, _cargo, lambda document: document["package"]["name"]),
    "package.json": _Manifest(json.loads, _package_json, itemgetter("name")),
    "composer.json": _Manifest(json.loads, _composer_json, itemgetter("name")),
    "go.mod": _Manifest(str, _go_mod, lambda text: _GO_MODULE_NAME.findall(text)[0]),
}
