"""Mining the files of projects."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from palacelog._errors import SourceError
from palacelog._progress import Progress
from palacelog._text.cutting import cut
from palacelog._text.names import make_id
from palacelog.ledger._drafts.basic import FileDraft, file_id
from palacelog.ledger._events import FileMined, FolderMined, RoomsDeclared
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._origin import machine_id
from palacelog.palace._filing.destination import Destination
from palacelog.palace._filing.projects import Place, Project, Projects
from palacelog.palace._filing.tally import Tally
from palacelog.sources._chats.model import Conversation
from palacelog.sources._chats.reading import read_chats
from palacelog.sources._files.read import Unreadable, read_text
from palacelog.sources._files.survey import is_manifest, surveys
from palacelog.sources._files.walk import Found, walk

_VENDORS = ("claude-code", "claude-ai", "chatgpt", "codex", "gemini-cli")


def mine_files(
    ledger: Ledger, tally: Tally, path: Path, to: Destination, progress: Progress
) -> None:
    projects = Projects(ledger)
    if path.is_dir():
        projects.enter(path, to.wing)
    else:
        projects.enter(path.parent)
    files = []
    for found in walk(path):
        if isinstance(found, Found):
            files.append(found)
        else:
            tally.skip(tally.name(found.path), found.reason, failed=found.failed)
    places: set[Place] = set()
    manifests: dict[tuple[Project, str], dict[str, str]] = defaultdict(dict)
    for done, found in enumerate(files):
        progress("Reading", done, len(files))
        place = projects.place(found.path.parent)
        project = place.project
        name, inside = tally.name(found.path), found.path.relative_to(project.root).as_posix()
        try:
            text = _text_of(found.path, ledger, project, inside)
        except SourceError as error:
            failed = isinstance(error, Unreadable) or str(error).startswith("larger")
            tally.skip(name, str(error), failed=failed)
            continue
        draft = FileDraft(
            project=project.location.project,
            path=inside,
            text=text,
            modified=found.modified,
            filing=to.filing(project.location.wing, place.stated_wing),
            machine=machine_id(),
            cut=partial(cut, name=found.path.name),
        )
        if place not in places:
            places.add(place)
            tally.state(project.location)
            tally.state(_folder(ledger, project, path, to))
            _declare_rooms(ledger, tally, place, to)
        wing = draft.filing.wing or project.location.wing
        manifests[project, wing].update({inside: text} if is_manifest(inside) else {})
        tally.add(draft, name, len(text))
    for (project, wing), texts in manifests.items():
        for survey in surveys(project.root, project.location.project, wing, texts):
            if survey.source != "git" or wing == project.location.wing:
                tally.state(survey)
    progress("Reading", len(files), len(files))


def _text_of(path: Path, ledger: Ledger, project: Project, inside: str) -> str:
    if _is_chat(path):
        raise SourceError("a chat; mine it with --mode convos")
    try:
        return read_text(path)
    except SourceError as error:
        file = file_id(project.location.project, inside, ledger.value)
        if str(error) == "empty" and ledger.live(FileMined, file):
            return ""  # A file that was emptied has a new version, which retires its drawers.
        raise


def _folder(ledger: Ledger, project: Project, mined: Path, to: Destination) -> FolderMined:
    root, id = project.root, project.location.project
    path = mined.relative_to(root).as_posix() if mined.is_relative_to(root) else "."
    own = make_id("folder", machine_id(), id, path)
    held = ledger.live(FolderMined, own)
    stated = {name: value or getattr(held, name, None) for name, value in to._asdict().items()}
    return FolderMined(
        id=own,
        machine=machine_id(),
        project=id,
        root=str(root),
        path=path,
        **stated,
    )


def _declare_rooms(ledger: Ledger, tally: Tally, place: Place, to: Destination) -> None:
    location = place.project.location
    id = make_id("rooms", location.project, place.rooms_from.as_posix())
    if place.rooms or ledger.live(RoomsDeclared, id):
        wing = to.wing or place.stated_wing or location.wing
        tally.state(RoomsDeclared(id=id, wing=wing, rooms=place.rooms))


def _is_chat(path: Path) -> bool:
    """Whether a file is an assistant's transcript, which is only noise as raw JSON."""
    if path.suffix != ".jsonl" and not path.match("conversations*.json"):
        return False
    first = next(read_chats(path), None)
    return isinstance(first, Conversation) and first.format in _VENDORS
