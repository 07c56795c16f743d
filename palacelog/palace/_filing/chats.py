"""Mining conversations from a file, an archive or a folder."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from palacelog._progress import Progress
from palacelog._text.names import GENERAL
from palacelog._wing_config import WingConfig, load_wing_config
from palacelog.ledger._drafts.basic import Filing
from palacelog.ledger._drafts.chats import (
    CODING_FORMATS,
    ConversationDraft,
    MessageDraft,
    ToolDraft,
)
from palacelog.ledger._ledger import Ledger
from palacelog.palace._filing.destination import Destination
from palacelog.palace._filing.projects import Projects
from palacelog.palace._filing.tally import Tally
from palacelog.sources._chats.model import Conversation, Message, Skipped
from palacelog.sources._chats.reading import export_folder, read_chats
from palacelog.sources._files.walk import Found, walk_all


def mine_chats(
    ledger: Ledger, tally: Tally, path: Path, to: Destination, progress: Progress
) -> None:
    projects = Projects(ledger, reads_files=False)
    routes = load_wing_config()
    wings: dict[tuple[str | None, str | None], str] = {}
    for source, modified, result in _read(tally, path, progress):
        name = tally.name(source, result.member)
        if isinstance(result, Skipped):
            tally.skip(name, result.reason, failed=result.failed)
            continue
        tally.ignored += result.ignored
        where = (result.cwd, result.remote)
        if not to.wing and any(where) and where not in wings:
            wings[where] = wing_of(projects, tally, *where)
        filing = to.filing(to.wing or wings.get(where) or _routed(routes, result))
        characters = sum(len(message.text) + 500 for message in result.messages)
        tally.add(draft_of(result, name, modified, filing), name, characters)


def _read(
    tally: Tally, path: Path, progress: Progress
) -> Iterator[tuple[Path, datetime, Conversation | Skipped]]:
    files = []
    for found in walk_all(path):
        if isinstance(found, Found):
            files.append(found)
        else:
            tally.skip(tally.name(found.path), found.reason, failed=found.failed)
    exports: dict[Path, bool] = {}
    for done, found in enumerate(files):
        progress("Reading", done, len(files))
        # An unzipped export is read as a whole, when its first file is met.
        for folder in reversed([one for one in found.path.parents if one.is_relative_to(path)]):
            if folder not in exports:
                channels = export_folder(folder)
                exports[folder] = channels is not None
                yield from ((folder, found.modified, result) for result in channels or ())
            if exports[folder] and _is_exported(found.path, folder):
                break
        else:
            yield from ((found.path, found.modified, result) for result in read_chats(found.path))
    progress("Reading", len(files), len(files))


def _routed(routes: WingConfig, chat: Conversation) -> str:
    """The wing of a chat that ran in no project."""
    text = "\n".join([chat.title or "", *(message.text for message in chat.messages)])
    speakers = [message.speaker for message in chat.messages if message.speaker]
    return routes.route(text, speakers) or GENERAL


def _is_exported(file: Path, export: Path) -> bool:
    return file.suffix == ".json" and export in file.parents[:2]


def wing_of(projects: Projects, tally: Tally, cwd: str | None, remote: str | None) -> str:
    """The wing of the project that a conversation ran in."""
    wing, location, problem = projects.of_session(cwd, remote)
    if location:
        tally.state(location)
    if problem:
        tally.report.notices.append(f"{problem}; its conversations are filed by the folder's name")
    return wing


def _tools(message: Message) -> list[ToolDraft]:
    calls = (
        ToolDraft.of(one.name, one.id, one.input, one.output, failed=one.failed)
        for one in message.tools
    )
    return list(filter(None, calls))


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
                tools=_tools(message) if chat.format in CODING_FORMATS else (),
            )
            for message in chat.messages
        ],
        global_ids=chat.global_ids,
        session=chat.session,
        agent=chat.agent,
        title=chat.title,
        cwd=chat.cwd,
        branch=chat.branch,
    )
