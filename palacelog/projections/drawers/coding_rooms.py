"""The rooms that work on code could be in: its branch, its commits' scopes and its folders."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from palacelog.ledger.drafts.chats import CODING_FORMATS
from palacelog.ledger.events import ConversationMined, ToolUsed
from palacelog.projections.drawers.model import (
    CODING,
    ComposedDrawer,
    RoomChoices,
    room_of_branch,
    rooms_for_file,
)
from palacelog.results import Work
from palacelog.text.names import GENERAL, name_key
from palacelog.text.paths import is_absolute
from palacelog.text.topics import FILLER_WORDS, VAGUE_WORDS, is_prose, slug

# Nobody would say that they work on these, whereas a file may well be looked for under them.
_LAYOUT = frozenset(
    "shared common utils util helpers types components views pages routes gitignore".split()
)
_SCRATCH = frozenset("tmp temp dist target vendor node_modules .venv .git".split())
_BY_THE_WAY = frozenset(["docs", "changelog", "dependencies", "tests"])
_ALIASES = {"cmd": "cli", "github": "ci-pipeline", "circleci": "ci-pipeline", "ci": "ci-pipeline"}
_ALIASES |= {"deps": "dependencies", "deps-dev": "dependencies", "readme": "docs", "doc": "docs"}
_MANIFEST = re.compile(
    r"(?i)go\.(?:mod|sum)|package\.json|(?:cargo|pyproject)\.toml|requirements.*\.txt|gemfile|"
    r"pom\.xml|.*[.-]lock(?:b|\.json|\.yaml)?"
)
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PATH = re.compile(r"/[^/.]+\.\w")
_SCOPE = re.compile(r"[a-z]+\((?P<scope>[^()\s,]+)[^()]*\)!?: |(?P<area>[a-z][\w/-]*): ")
_COMMIT_TYPES = frozenset(
    "feat feature fix bugfix hotfix chore refactor perf style test tests revert wip fixup".split()
)
_HEADING = re.compile(r"^#{1,2} +(\S.{0,200})", re.MULTILINE)
_HEADING_REACH = 300  # In characters. A later heading is a section's.
_TICKET = re.compile(r"(?i)\b(issue|pr|pull request|ticket) #?(\d+)")
# What a title says was done, or with what, as against what it was done to.
_ERRANDS = frozenset(
    """
    plan review debug investigate explore analyze analyse address improve resolve bug github gitlab
    pr pull comments issue issues changes rebase merge conflict branch context overview untitled
    """.split()
)
# Judgements. A turn reads all over a project, so reading counts only where most of it was.
_MIN_FILES_READ = 2
_MAX_FOLDER_NAMES = 4
_MAX_PATHS = 200


def is_coding(chat: ConversationMined) -> bool:
    return chat.format in CODING_FORMATS


def rooms_for_turn(chat: ConversationMined, branch: str | None, prompt: str = "") -> RoomChoices:
    """For what was said in a coding session. `projections.rooms` files it with the work near it.

    A title or a plan's heading names one session, so it is the room only when nothing else is.
    """
    wing, title = chat.wing, chat.title
    topic = room_of_branch(branch or "", wing)
    heading = _HEADING.search(prompt[: 2 * _HEADING_REACH])
    plan = heading[1] if heading and heading.start() < _HEADING_REACH else ""
    fallback = topic or _of_title(title or "", wing) or _of_title(plan, wing) or GENERAL
    return RoomChoices((*filter(None, [topic]), CODING), fallback)


def with_work(turn: ComposedDrawer, work: Work, tools: Iterable[ToolUsed] = ()) -> RoomChoices:
    """A turn's rooms, followed by those of what its tools did."""
    rooms, wing = turn.rooms, turn.wing
    if CODING not in rooms.names:
        return rooms
    scopes = [scope for tool in tools if not tool.failed and (scope := _scope(tool.message, wing))]
    folders = _folders(work.files_changed, wing) or _folders(work.files_read, wing, are_read=True)
    return rooms._replace(names=tuple(dict.fromkeys([*rooms.names, *scopes[:1], *folders])))


def rooms_for_commit(message: str, paths: Sequence[str], wing: str) -> RoomChoices:
    """Its scope, and then the folders that it changed most."""
    folders = _folders(paths, wing)
    names = tuple(dict.fromkeys(filter(None, [_scope(message, wing), *folders])))
    return RoomChoices(names, next(iter(folders or names), GENERAL))


def _scope(message: str, wing: str) -> str:
    """Of "fix(parser): ..." or "parser: ..."."""
    found = _SCOPE.match(message)
    scope = name_key((found["scope"] or found["area"]).rpartition("/")[2]) if found else ""
    if scope in _COMMIT_TYPES or not scope[:1].isalpha() or _is_the_project(scope, wing):
        return ""
    return _ALIASES.get(scope, scope)


def _folders(paths: Sequence[str], wing: str, *, are_read: bool = False) -> list[str]:
    """The part of the project that has most of these files, and then its parts likewise."""
    inside = [path for path in paths[:_MAX_PATHS] if not is_absolute(path) and path[:1] != "~"]
    places = [place for path in inside if (place := _place(path, wing))]
    # Code is seldom changed without its docs and tests, and it is what the work is about.
    places = [place for place in places if place[0] not in _BY_THE_WAY] or places
    least = max(_MIN_FILES_READ, len(places) / 2) if are_read else 1
    names: list[str] = []
    while places and len(names) < _MAX_FOLDER_NAMES:
        name, count = Counter(place[0] for place in places).most_common(1)[0]
        if count < least:
            break
        names.append(name)
        places = [place[1:] for place in places if place[0] == name and place[1:]]
    return names


def _place(path: str, wing: str) -> list[str]:
    """The names of a file's folders from the outermost in, and its own."""
    folder, _, file = path.rpartition("/")
    if path.startswith("../") or folder.partition("/")[0] in _SCRATCH:
        return []
    if _MANIFEST.fullmatch(file):
        return ["dependencies"]
    if not folder and is_prose(file):
        return ["changelog" if file.lower().startswith("change") else "docs"]
    file = _CASE_CHANGE.sub("-", file)
    names = [*rooms_for_file(f"{folder}/{file}".lstrip("/")).names, *rooms_for_file(file).names]
    kept = (name for name in names if name not in _LAYOUT and not _is_the_project(name, wing))
    return list(dict.fromkeys(_ALIASES.get(name, name) for name in kept))


def _is_the_project(name: str, wing: str) -> bool:
    return name.replace("-", "") == name_key(wing).replace("-", "")


def _of_title(title: str, wing: str) -> str:
    project = r"[\W_]?".join(map(re.escape, name_key(wing).split("-")))
    without_paths = " ".join(word for word in title.lower().split() if not _PATH.search(word))
    words = re.findall(r"[^\W_]+", re.sub(rf"\b{project}\b", " ", without_paths))
    kept = [word for word in words if word not in _ERRANDS and word not in FILLER_WORDS]
    name = slug(" ".join(kept))
    if not VAGUE_WORDS.issuperset(filter(None, name.split("-"))):
        return name_key(name)
    ticket = _TICKET.search(title)
    return name_key(ticket[0]) if ticket else ""
