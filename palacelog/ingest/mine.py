"""Mining a project's files or conversations, for real or as a preview."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from palacelog.errors import SourceError, UsageError, suggestion
from palacelog.ingest.batch import Destination, Tally
from palacelog.ingest.commits import CommitMiner
from palacelog.ingest.misread import KEPT, Misreading
from palacelog.layout import Layout
from palacelog.ledger.drafts.base import FileDraft, Filing, file_id
from palacelog.ledger.drafts.chats import CODING_FORMATS, ConversationDraft, MessageDraft, ToolDraft
from palacelog.ledger.events import FileMined, FolderMined, RoomsDeclared
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.results import MineReport, Progress
from palacelog.services.config import Config
from palacelog.services.gate_in import (
    EXCLUDED,
    PAUSED,
    TWO_CONFIDENTIAL,
    UNKNOWN,
    Admitted,
    Course,
    GateIn,
    Site,
)
from palacelog.services.paused_turns import PausedTurns
from palacelog.services.preview import scratch_copy
from palacelog.services.projects import Place, Project, Projects
from palacelog.services.requests import existing_path
from palacelog.services.sites import Sites
from palacelog.settings import Settings
from palacelog.sources.chats.formats import aider
from palacelog.sources.chats.model import Conversation, Message, Skipped
from palacelog.sources.chats.reader import export_folder, read_chats
from palacelog.sources.files.documents import Extract, is_document, read_extract
from palacelog.sources.files.note_dates import date_of_note
from palacelog.sources.files.read import Unreadable, read_decoded
from palacelog.sources.files.survey import is_manifest, surveys
from palacelog.sources.files.walk import Found, walk, walk_all
from palacelog.text.chunks import cut
from palacelog.text.decoding import Decoded
from palacelog.text.names import GENERAL, make_id
from palacelog.text.paths import matches_folder
from palacelog.wing_config import WingConfig, load_wing_config

# Judged: a message costs an event however short it is, so it counts as this many characters more.
_MESSAGE_OVERHEAD = 500
_MODES = ("projects", "convos", "git")
WHOLLY_WITHHELD = {
    EXCLUDED: "its project is excluded",
    PAUSED: "it was said during a pause",
    UNKNOWN: "its project is unknown, and may be excluded",
    TWO_CONFIDENTIAL: "it belongs to two confidential projects",
}
_VENDORS = (*CODING_FORMATS, "claude-ai", "chatgpt")


def mine_files(
    ledger: Ledger,
    tally: Tally,
    path: Path,
    to: Destination,
    progress: Progress,
    *,
    confidential: Sequence[str],
) -> None:
    projects = Projects(ledger, confidential)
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
    roots: set[Path] = set()
    manifests: dict[tuple[Project, str], dict[str, str]] = defaultdict(dict)
    for done, found in enumerate(files):
        progress("Reading", done, len(files))
        place = projects.place(found.path.parent)
        project = place.project
        name, inside = tally.name(found.path), found.path.relative_to(project.root).as_posix()
        try:
            content = _content_of(found.path, ledger, project, inside)
        except SourceError as error:
            failed = isinstance(error, Unreadable) or str(error).startswith("larger")
            tally.skip(name, str(error), failed=failed)
            continue
        text, extract = content.text, content if isinstance(content, Extract) else None
        if isinstance(content, Decoded) and content.legacy_encoding:
            tally.report.encodings[name] = content.legacy_encoding
        if extract and extract.notice:
            tally.report.notices.append(f"{name}: {extract.notice}")
        written, doubt = date_of_note(found.path, text)
        if doubt:
            tally.report.notices.append(f"{name} has the time of its file, since {doubt}")
        draft = FileDraft(
            project=project.location.project,
            path=inside,
            text=text,
            modified=found.modified,
            filing=to.filing(project.location.wing, place.stated_wing),
            machine=project.location.machine,
            cut=extract.cut if extract else partial(cut, name=found.path.name),
            unit=extract.unit if extract else None,
            written=written,
        )
        if place not in places:
            places.add(place)
            if project.location.bound or project.root not in roots:  # A binding has the last word.
                tally.state(project.location)
            roots.add(project.root)
            tally.state(_folder(ledger, project, path, to))
            _declare_rooms(ledger, tally, place, to)
        wing = draft.filing.wing or project.location.wing
        texts = manifests[project, wing]  # A project with no manifest still has its history.
        if is_manifest(inside):
            texts[inside] = text
        tally.add(draft, name, len(text))
    for (project, wing), texts in manifests.items():
        for survey in surveys(project.root, project.location.project, wing, texts):
            if survey.source != "git" or wing == project.location.wing:
                tally.state(survey)
    progress("Reading", len(files), len(files))


def _content_of(path: Path, ledger: Ledger, project: Project, inside: str) -> Decoded | Extract:
    if _is_chat(path):
        raise SourceError("a chat; mine it with --mode convos")
    try:
        return read_extract(path) if is_document(path) else read_decoded(path)
    except SourceError as error:
        file = file_id(project.location.project, inside, ledger.value)
        if str(error) == "empty" and ledger.live(FileMined, file):
            return Decoded("", None)  # An emptied file's new version retires its drawers.
        raise


def _folder(ledger: Ledger, project: Project, mined: Path, to: Destination) -> FolderMined:
    machine = machine_id(ledger.layout)
    root, id = project.root, project.location.project
    path = mined.relative_to(root).as_posix() if mined.is_relative_to(root) else "."
    own = make_id("folder", machine, id, path)
    held = ledger.live(FolderMined, own)
    stated = {name: value or getattr(held, name, None) for name, value in to._asdict().items()}
    return FolderMined(
        id=own,
        machine=machine,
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
    if not any(map(path.match, ("*.jsonl", "conversations*.json", aider.FILE_NAME))):
        return False
    first = next(read_chats(path), None)
    return isinstance(first, Conversation) and first.format in _VENDORS


def mine_chats(
    filer: "ChatFiler", tally: Tally, path: Path, to: Destination, progress: Progress
) -> None:
    routes = load_wing_config()
    for source, modified, result in _read(tally, path, progress):
        name = tally.name(source, result.member)
        if isinstance(result, Skipped):
            tally.skip(name, result.reason, failed=result.failed)
            continue
        if result.legacy_encoding:
            tally.report.encodings[name] = result.legacy_encoding
        is_routed = not (to.wing or result.cwd or result.remote)
        filing = to.filing(_routed(routes, result) if is_routed else GENERAL)
        add_chat(tally, result, name, filer.admit(result, name, modified, filing))


class ChatFiler:
    """Takes chats through the gate in. Make a new one for each mine or checkpoint."""

    def __init__(self, ledger: Ledger, layout: Layout, settings: Settings) -> None:
        self._gate = GateIn(layout, ledger, settings, Sites(ledger, settings).at)
        self._paused = PausedTurns(ledger)
        self._ledger = ledger
        self._restricts = bool(settings.exclude_projects or settings.confidential_wings)

    def admit(
        self,
        chat: Conversation,
        source: str,
        modified: datetime,
        filing: Filing,
        *,
        needs_folder: bool = False,
        earlier: Course | None = None,
    ) -> Admitted:
        """With `earlier`, the chat has only its later turns, and `may_be_paused` has denied."""
        if (
            chat.is_cwd_guessed and self._restricts
        ):  # The true folder may be one that is restricted.
            return Admitted(None, Counter([UNKNOWN]), [])
        former = Misreading(self._ledger, chat.misread) if chat.misread else None
        if former and former.has_to_stay():
            return Admitted(None, Counter([KEPT]), [])
        if former and former.whole and former.whole.wing != GENERAL:
            filing = replace(filing, wing=filing.wing or former.whole.wing)
        is_pausable = chat.format in CODING_FORMATS and not earlier
        unpaused = self._paused.without(chat) if is_pausable else chat
        draft = draft_of(replace(chat, title=unpaused.title), source, modified, filing)
        draft = replace(draft, retracts=former.keys() if former else ())
        pairs = enumerate(zip(chat.messages, unpaused.messages, strict=True))
        paused = {position for position, (said, kept) in pairs if said is not kept}
        return self._gate.admit_conversation(
            draft, chat.remote, paused, needs_folder=needs_folder, earlier=earlier
        )

    def admit_memory(self, folder: str | None, written: datetime) -> Site | str:
        return self._gate.admit_memory(folder, is_paused=self._paused.touches_second(written))

    def may_be_paused(self, tail: Conversation, index: int, position: int) -> bool:
        return self._paused.may_touch(tail, index, position)


def add_chat(tally: Tally, chat: Conversation, name: str, admitted: Admitted) -> None:
    """File what the gate has admitted of a chat, and report what it has withheld."""
    tally.ignored += chat.ignored + admitted.withheld
    if admitted.draft is None:
        (reason, _), *_ = admitted.withheld.most_common(1)
        tally.skip(name, WHOLLY_WITHHELD.get(reason, reason))
        return
    if chat.doubt and chat.doubt not in tally.report.notices:
        tally.report.notices.append(chat.doubt)
    for site in admitted.sites:
        if site.location and (site.is_confidential or not admitted.draft.filing.wing):
            tally.state(site.location)
        notice = f"{site.problem}; its conversations are filed by the folder's name"
        if site.problem and notice not in tally.report.notices:
            tally.report.notices.append(notice)
    size = sum(len(message.text) + _MESSAGE_OVERHEAD for message in admitted.draft.messages)
    tally.add(admitted.draft, name, size)


def _read(
    tally: Tally, path: Path, progress: Progress
) -> Iterator[tuple[Path, datetime, Conversation | Skipped]]:
    files = []
    for found in walk_all(path):
        if isinstance(found, Found):
            files.append(found)
        else:
            tally.skip(tally.name(found.path), found.reason, failed=found.failed)
    files.sort(key=lambda found: is_of_subagent(found.path))
    exports: dict[Path, bool] = {}
    for done, found in enumerate(files):
        progress("Reading", done, len(files))
        # An unzipped export is read as a whole, when its first file is met.
        for folder in reversed(
            [above for above in found.path.parents if above.is_relative_to(path)]
        ):
            if folder not in exports:
                channels = export_folder(folder)
                exports[folder] = channels is not None
                yield from ((folder, found.modified, result) for result in channels or ())
            if exports[folder] and _is_exported(found.path, folder):
                break
        else:
            yield from ((found.path, found.modified, result) for result in read_chats(found.path))
    progress("Reading", len(files), len(files))


def is_of_subagent(transcript: Path) -> bool:
    """Such a transcript is read last, since the gate has it follow the turn that started it."""
    return "subagents" in transcript.parts or transcript.parent.parent.name == "chats"


def _routed(routes: WingConfig, chat: Conversation) -> str:
    """The wing of a chat that ran in no project."""
    text = "\n".join([chat.title or "", *(message.text for message in chat.messages)])
    speakers = [message.speaker for message in chat.messages if message.speaker]
    return routes.route(text, speakers) or GENERAL


def _is_exported(file: Path, export: Path) -> bool:
    return file.suffix == ".json" and export in file.parents[:2]


def _tools(message: Message) -> Iterator[ToolDraft]:
    for call in message.tools:
        if tool := ToolDraft.of(call.name, call.id, call.input, call.output, failed=call.failed):
            yield replace(tool, folder=tool.folder or call.cwd)


def draft_of(
    chat: Conversation, source: str, modified: datetime, filing: Filing
) -> ConversationDraft:
    return ConversationDraft(
        format=chat.format,
        source=source,
        filing=filing,
        messages=[
            MessageDraft(
                role=message.role,
                text=message.text,
                time=message.time or modified,
                id=message.id,
                speaker=message.speaker,
                thread=message.thread,
                tools=list(_tools(message)) if chat.format in CODING_FORMATS else (),
                folder=message.cwd,
                replaces=message.replaces,
                branch=message.branch,
                origin=message.origin,
                is_prompt=message.is_prompt,
                is_numbered=message.is_numbered,
                known_as=message.known_as,
            )
            for message in chat.messages
        ],
        global_ids=chat.global_ids,
        is_copy=chat.is_copy,
        is_abridged=chat.is_abridged,
        is_known_by_text=chat.is_known_by_text,
        session=chat.session,
        agent=chat.agent,
        title=chat.title,
        is_title_by_model=chat.is_title_by_model,
        cwd=chat.cwd,
        branch=chat.branch,
    )


class Mine(NamedTuple):
    path: Path
    mode: str
    to: Destination

    @classmethod
    def checked(
        cls,
        path: str | os.PathLike[str],
        mode: str,
        wing: str | None,
        room: str | None,
        extract: str | None,
    ) -> "Mine":
        if mode not in _MODES:
            raise UsageError(
                f"the mode is {mode!r}, not projects, convos or git.{suggestion(mode, _MODES)}"
            )
        return cls(existing_path(path), mode, Destination.checked(wing, room, extract))

    def run(
        self,
        ledger: Ledger,
        settings: Settings,
        progress: Progress,
        *,
        dry_run: bool = False,
        action: str = "mine",
        layout: Layout | None = None,
    ) -> MineReport:
        """`layout` is the palace's, when `ledger` is a preview's copy."""
        base = self.path if self.path.is_dir() else self.path.parent
        tally = Tally(ledger, MineReport(mode=self.mode, dry_run=dry_run), base, action)
        if self.mode == "convos":
            filer = ChatFiler(ledger, layout or ledger.layout, settings)
            mine_chats(filer, tally, self.path, self.to, progress)
        elif self.mode == "git":
            miner = CommitMiner(
                ledger, layout or ledger.layout, settings, tally, self.path, self.to
            )
            miner.run(settings.max_commits, progress, is_automatic=action == "watch")
        else:
            if matches_folder(str(base), settings.exclude_projects):
                notice = f"exclude_projects keeps out the sessions of {base}, but not its files"
                tally.report.notices.append(notice)
            confidential = settings.confidential_wings
            mine_files(ledger, tally, self.path, self.to, progress, confidential=confidential)
        return tally.finish()

    def preview(self, config: Config, progress: Progress) -> MineReport:
        with scratch_copy(config) as ledger:
            return self.run(ledger, config.settings, progress, dry_run=True, layout=config.layout)
