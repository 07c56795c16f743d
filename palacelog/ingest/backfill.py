"""Finding the histories that assistants have left on this machine, and filing them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from palacelog.capture_log import record_failure
from palacelog.errors import PalaceError, SourceError, UsageError, suggestion
from palacelog.ingest.batch import Tally
from palacelog.ingest.checkpoint import BY_FOLDER
from palacelog.ingest.mine import WHOLLY_WITHHELD, ChatFiler, add_chat, is_of_subagent
from palacelog.ingest.repositories import RepositoryWatcher
from palacelog.layout import write_atomically
from palacelog.ledger.drafts.base import FileDraft, Filing
from palacelog.ledger.drafts.chats import CODING_FORMATS, conversation_id
from palacelog.ledger.events import ConversationMined
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Ledger
from palacelog.results import FoundHistory, MineReport, Progress, unreported
from palacelog.services.sites import Sites
from palacelog.settings import Settings
from palacelog.sources.chats.document import Document
from palacelog.sources.chats.formats import claude_code_home
from palacelog.sources.chats.history import History
from palacelog.sources.chats.model import Conversation, Skipped
from palacelog.sources.chats.reader import histories, read_chats, read_document
from palacelog.sources.files.read import Unreadable, read_decoded
from palacelog.text.chunks import cut
from palacelog.text.names import make_id

# Judged: enough of a log for its first message, after a host's long instructions.
_HEAD_BYTES = 256 * 1024
# From the two coding histories of docs/benchmarks.md, on one core, until keywords are searchable.
_BYTES_A_SECOND = 3_000_000


def histories_of(hosts: Iterable[str] | None) -> list[History]:
    """Those of some hosts, or of all. `copilot` names both Copilot Chat and Copilot CLI."""
    known = histories()
    if hosts is None:
        return known
    found: list[History] = []
    for host in hosts:
        if not (named := [history for history in known if history.is_of(host)]):
            names = sorted({history.name for history in known})
            raise UsageError(
                f"no history of {host!r} can be read, only of {', '.join(names)}."
                f"{suggestion(host, names)}"
            )
        found += (history for history in named if history not in found)
    return found


def survey(chosen: Sequence[History], sites: Sites, progress: Progress) -> list[FoundHistory]:
    """What each host has left. A log is judged by its beginning, so this is quick."""
    files = [(history, path) for history in chosen for path in history.files()]
    found: dict[str, FoundHistory] = {}
    folders: dict[str, set[str]] = defaultdict(set)
    sessions: set[str] = set()
    for done, (history, path) in enumerate(files):
        progress("Looking", done, len(files))
        host = history.host
        chats = [] if is_of_subagent(path) else _glance(path)
        counts = found.setdefault(host, FoundHistory(host=host, has_hooks=history.has_hooks))
        counts.files += 1
        counts.bytes += _size(path)
        counts.sessions += len(chats)
        folders[host].update(chat.cwd for chat in chats if chat.cwd)
        sessions.update(chat.session for chat in chats if chat.session)
    progress("Looking", len(files), len(files))
    if _has_claude_code(chosen):
        host = claude_code_home.PROMPTS.host
        counts = found.setdefault(host, FoundHistory(host=host, has_hooks=True))
        counts.notes = len(claude_code_home.NOTES.files())
        for path in claude_code_home.PROMPTS.files():
            with suppress(SourceError):  # Filing it names the cause.
                chats = list(claude_code_home.read_prompts(Document.at(path)))
                counts.expired = sum(chat.session not in sessions for chat in chats)
                folders[host].update(chat.cwd for chat in chats if chat.cwd)
    for host, counts in found.items():
        counts.projects = len({sites.at(folder).wing for folder in folders[host]})
        counts.seconds = round(counts.bytes / _BYTES_A_SECOND, 1)
    listed = (each for each in found.values() if each.files or each.notes or each.expired)
    return sorted(listed, key=lambda each: -each.sessions)


def _glance(path: Path) -> list[Conversation]:
    results: Iterable[Conversation | Skipped] = ()
    if ".jsonl" not in path.suffixes:
        results = read_chats(path)
    else:
        with suppress(SourceError):  # Filing it names the cause.
            document = Document.at(path)
            results = read_document(document.holding(document.start(_HEAD_BYTES)))
    return [chat for chat in results if isinstance(chat, Conversation) and not chat.agent]


def _has_claude_code(chosen: Sequence[History]) -> bool:
    return any(history.host == claude_code_home.PROMPTS.host for history in chosen)


class Backfill:
    """Files what hooks did not hear, under the rules of capture. Make a new one for each run."""

    def __init__(self, ledger: Ledger, settings: Settings, action: str = "mine") -> None:
        self._ledger = ledger
        self._settings = settings
        self._tally = Tally(ledger, MineReport(mode="convos"), Path(), action)
        self._filer = ChatFiler(ledger, ledger.layout, settings)
        self._followed = ledger.layout.state / "followed-histories.json"
        self._conversations: set[str] = set()
        self._folders: dict[str, None] = {}  # Those that sessions ran in, the latest first.
        self._first_said: dict[str | None, datetime] = {}  # By Claude Code's folder.
        self._ran_in: dict[Path, str] = {}  # By the folder that holds the transcript.

    def of_files(self, files: Sequence[Path], progress: Progress) -> MineReport:
        self._file_transcripts(files, progress)
        return self._tally.finish()

    def of_hosts(self, chosen: Sequence[History], progress: Progress) -> MineReport:
        """Their transcripts, what Claude Code keeps beside its own, and the projects' commits."""
        states = _states(chosen)
        self._file_transcripts([path for history in chosen for path in history.files()], progress)
        if _has_claude_code(chosen):
            for path in claude_code_home.PROMPTS.files():
                self._file_expired(path)
            self._file_notes()
        report = self._tally.finish()
        self._remember(states)
        self._file_commits(report)
        return report

    def follow(self) -> bool:
        """File what has changed in the hosts without hooks. Returns whether anything was new."""
        states, seen = _states(histories()), self._seen()
        changed = [path for path, state in states.items() if seen.get(make_id(str(path))) != state]
        if not changed or is_paused(self._ledger.layout, self._ledger):
            return False
        report = self.of_files(changed, unreported)
        self._remember(states)
        for skip in report.skipped:
            if skip.failed:
                error = SourceError(f"{skip.path}: {skip.reason}")
                record_failure(self._ledger.layout, "backfill", "follow", error)
        return report.events > 0

    def _file_transcripts(self, files: Sequence[Path], progress: Progress) -> None:
        for path, modified, chat in _read(files, progress):
            if isinstance(chat, Skipped):
                self._tally.skip(str(path), chat.reason, failed=chat.failed)
            elif chat.format not in CODING_FORMATS:
                self._tally.skip(path.name, "not an assistant's session")
            else:
                self._note(chat, path, modified)
                self._file(chat, path, modified)

    def _file(self, chat: Conversation, path: Path, modified: datetime) -> None:
        admitted = self._filer.admit(chat, path.name, modified, BY_FOLDER, needs_folder=True)
        add_chat(self._tally, chat, path.name, admitted)

    def _note(self, chat: Conversation, path: Path, modified: datetime) -> None:
        self._conversations.add(conversation_id(chat.format, chat.session or ""))
        if chat.cwd:
            self._folders[chat.cwd] = None
            self._ran_in.setdefault(path.parent, chat.cwd)
        if chat.format == "claude-code":
            began = chat.messages[0].time or modified
            self._first_said[chat.cwd] = min(began, self._first_said.get(chat.cwd, began))

    def _file_expired(self, path: Path) -> None:
        try:
            chats = list(claude_code_home.read_prompts(Document.at(path)))
        except SourceError as error:
            self._tally.skip(str(path), str(error), failed=True)
            return
        for chat in reversed(chats):
            last = chat.messages[-1].time or datetime.now(UTC)
            if chat.cwd:
                self._folders[chat.cwd] = None
            if not self._is_told_in_full(chat, path, last):
                self._file(chat, path, last)

    def _is_told_in_full(self, prompts: Conversation, path: Path, last: datetime) -> bool:
        """Whether a transcript has these prompts, or had them when it was mined."""
        if not prompts.session:  # Transcripts expire by age, so what is later has one.
            return prompts.cwd in self._first_said and last >= self._first_said[prompts.cwd]
        id = conversation_id(prompts.format, prompts.session)
        held = self._ledger.live(ConversationMined, id)
        return id in self._conversations or bool(held and held.source != path.name)

    def _file_notes(self) -> None:
        projects = claude_code_home.projects_by_name(self._folders)
        for path in claude_code_home.NOTES.files():
            holder, inside = claude_code_home.place_of_note(path)
            name, modified = f"claude-code/{inside}", _modified(path)
            try:
                text = read_decoded(path).text
            except SourceError as error:
                self._tally.skip(name, str(error), failed=isinstance(error, Unreadable))
                continue
            if claude_code_home.is_index(text):
                continue
            folder = projects.get(holder.name.lower()) or self._ran_in.get(holder)
            site = self._filer.admit_memory(folder, modified)
            if isinstance(site, str):
                self._tally.skip(name, WHOLLY_WITHHELD[site])
                continue
            if site.location:
                self._tally.state(site.location)
            # Not the project's own id, or `sync` would look for the note among the project's files.
            draft = FileDraft(
                project=make_id("claude-code", holder.name),
                path=name,
                text=text,
                modified=modified,
                filing=Filing(
                    default_wing=site.wing, wing=site.wing if site.is_confidential else None
                ),
                cut=partial(cut, name=path.name),
            )
            self._tally.add(draft, name, len(text))

    def _file_commits(self, report: MineReport) -> None:
        watcher = RepositoryWatcher(self._ledger, self._settings, self._folders)
        try:
            watcher.mine_changed()
        except PalaceError as error:
            report.notices.append(f"Commits were left out: {error}")
        report.commits = watcher.filed

    def _seen(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self._followed.read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):  # Filing again adds nothing.
            return {}

    def _remember(self, states: dict[Path, str]) -> None:
        """So that `follow` reads nothing twice, and brings back nothing that was undone."""
        if states:
            seen = self._seen() | {make_id(str(path)): state for path, state in states.items()}
            write_atomically(self._followed, msgspec.json.encode(seen))


def _states(chosen: Sequence[History]) -> dict[Path, str]:
    """The size and time of each file of the hosts that have no hooks."""
    files = (path for history in chosen if not history.has_hooks for path in history.files())
    return {path: f"{_size(path)} {_modified(path).timestamp()}" for path in files}


def _read(
    files: Sequence[Path], progress: Progress
) -> Iterator[tuple[Path, datetime, Conversation | Skipped]]:
    """The newest first, since an interrupted backfill should have filed what matters most."""
    times = {path: _modified(path) for path in files}
    order = sorted(times, key=lambda path: (is_of_subagent(path), -times[path].timestamp()))
    for done, path in enumerate(order):
        progress("Reading", done, len(order))
        yield from ((path, times[path], chat) for chat in read_chats(path))
    progress("Reading", len(order), len(order))


def _modified(path: Path) -> datetime:
    try:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except OSError:  # Hosts delete old transcripts when they start. Reading it says so.
        return datetime.now(UTC)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
