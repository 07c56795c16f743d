"""Keeping mined folders in step with the disk: `sync`, `relocate`, `bind` and watches."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from palacelog.errors import NotFoundError, PalaceError, SettingsError
from palacelog.ingest.batch import Destination, Tally
from palacelog.ingest.mine import Mine, mine_files
from palacelog.ledger.drafts.base import Draft, Entry, FileDraft, Filing, Statement, Verbatim
from palacelog.ledger.events import (
    ChunkMined,
    FileMined,
    FolderMined,
    Payload,
    ProjectLocated,
    Retracted,
    SurveyTaken,
    WatchSet,
)
from palacelog.ledger.machine import machine_id
from palacelog.ledger.pauses import is_paused
from palacelog.ledger.store import Ledger, Operation
from palacelog.results import MineReport, Plan, Progress, Watch, unreported
from palacelog.services.access import ReadService
from palacelog.services.gate_out import refuse_hidden, wings_of
from palacelog.services.notes import NoteService
from palacelog.services.preview import preview_or_apply
from palacelog.services.projects import Projects
from palacelog.services.runtime import Runtime
from palacelog.settings import Settings
from palacelog.sources.files.walk import Found, walk
from palacelog.text.labels import counted
from palacelog.text.names import make_id

_FileKey = tuple[str, str]
"""A project and a path."""


class SyncService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._reads = reads

    def sync(
        self,
        path: Path | None,
        wings: Sequence[str],
        progress: Progress,
        *,
        apply: bool,
        force: bool,
        plan: str | None,
    ) -> Plan:
        current, scope = self._runtime.read(wings_of).current, self._runtime.read(self._reads.gate)
        refuse_hidden(scope, wings)
        files = {(file.project, file.path): file for file in self._ledger.all_live(FileMined)}
        chosen = {
            file.project for file in files.values() if current(file.wing) in map(current, wings)
        }
        folders = [
            folder
            for folder in self._ledger.all_live(FolderMined)
            if (not wings or folder.project in chosen) and (path is None or _overlaps(folder, path))
        ]
        if not folders and (wings or path):
            raise NotFoundError(
                f"no project was mined {f'at {path}' if path else 'into that wing'}"
            )
        comparison = _DiskComparison(self._ledger, self._runtime.config.settings, files)
        hidden = {file.project for file in files.values() if scope.hides(file.wing)}
        roots = tuple(folder.root for folder in folders if folder.project in hidden)
        left_alone = list(comparison.compare(folders, progress))
        notices = [notice for notice in left_alone if not notice.startswith(roots)]
        if unnamed := len(left_alone) - len(notices):
            notices.append(f"Left alone in confidential wings: {counted(unnamed, 'path')}.")
        drafts, deleted = comparison.drafts(path)
        sizes = self._reads.wing_sizes()
        losses: Counter[str] = Counter()
        for file, lost in deleted:
            losses[current(file.wing)] += lost
        # Losing over a third of a wing is more likely an unmounted disk than a clean-up.
        large_losses = [
            f"This retires {lost:,} of the {sizes[wing]:,} drawers of {wing}, which needs --force."
            for wing, lost in losses.items()
            if wing in sizes and lost * 3 > sizes[wing] and not force
        ]
        if large_losses and apply:
            raise PalaceError(f"{large_losses[0]} Nothing was changed.")
        return preview_or_apply(
            self._runtime,
            self._reads.gate,
            "sync",
            drafts,
            notices + large_losses,
            apply=apply,
            plan=plan,
        )

    def relocate(self, old: str, new: Path) -> Plan:
        """`old` is a root as it was recorded, on any machine, or its project's wing."""
        ledger, current = self._ledger, self._runtime.read(wings_of).current
        machine = machine_id(ledger.layout)
        spellings = {old.rstrip("/\\"), os.path.realpath(os.path.expanduser(old))}  # noqa: PTH111
        located = ledger.all_live(ProjectLocated)
        found = [location for location in located if location.path in spellings] or [
            location for location in located if current(location.wing) == current(old)
        ]
        if len(projects := {location.project for location in found}) != 1:
            hides = self._runtime.read(self._reads.gate).hides
            paths = {location.path for location in found or located if not hides(location.wing)}
            roots = ", ".join(sorted(paths)) or "none"
            raise NotFoundError(f"{old!r} does not name one project; the roots are {roots}")
        (project,), before = projects, found[0]
        is_checkout = bool(before.remote or before.first_commit)
        id = make_id("location", machine, project, new if is_checkout else None)
        payloads: list[Payload] = [
            *(
                Retracted(id=location.key)
                for location in found
                if location.machine == machine and location.id != id
            ),
            replace(before, id=id, machine=machine, path=str(new)),
        ]
        for folder in ledger.all_live(FolderMined):
            if folder.project == project:
                id = make_id("folder", machine, project, folder.path)
                payloads.append(replace(folder, id=id, machine=machine, root=str(new)))
        payloads += [
            replace(file, machine=machine)
            for file in ledger.all_live(FileMined)
            if file.project == project and file.machine == before.machine
        ]
        draft = Verbatim.of([Entry(payload, is_forced=True) for payload in payloads])
        return preview_or_apply(
            self._runtime, self._reads.gate, "relocate", [draft], [], apply=True
        )

    def bind(self, wing: str, folder: Path) -> Path:
        """Returns the root of the project around the folder."""
        confidential = self._runtime.config.settings.confidential_wings
        location = Projects(self._ledger, confidential).bind(folder, wing)
        self._ledger.append(Operation.begin("bind"), [Statement(payload=location)])
        return Path(location.path)

    def shown(self, watches: Sequence[Watch]) -> list[Watch]:
        """Those that feed no wing which is hidden from the caller."""
        scope = self._runtime.read(self._reads.gate)
        confidential = self._runtime.config.settings.confidential_wings
        projects = Projects(self._ledger, confidential, reads_files=False)
        return [
            watch
            for watch in watches
            if not scope.hides(watch.wing or projects.of_session(watch.path).wing)
        ]


class _DiskComparison(Tally):
    """Takes the place of a mine's tally, and keeps the drafts that would change something."""

    def __init__(
        self, ledger: Ledger, settings: Settings, files: dict[_FileKey, FileMined]
    ) -> None:
        super().__init__(ledger, MineReport(mode="projects"), Path())
        self._confidential = settings.confidential_wings
        self._files = files
        self._seen: set[_FileKey] = set()
        self._machine = machine_id(ledger.layout)
        self._changed: list[Draft] = []
        self._compared: list[FolderMined] = []
        self._unreadable: list[Path] = []

    def compare(self, folders: Sequence[FolderMined], progress: Progress) -> Iterator[str]:
        """Compare folders with the disk, and yield a notice for each one that is left alone."""
        here = {folder.project for folder in folders if folder.machine == self._machine}
        for folder in sorted(
            folders, key=lambda folder: (folder.root, -len(folder.path), folder.path)
        ):
            if folder.machine != self._machine:
                if folder.project not in here:
                    yield f"{folder.root} was mined on another machine, and is left alone."
            elif reason := self._read(folder, progress):
                yield f"{folder.root} {reason}, and is left alone; `relocate` names its new place."
        for skip in self.report.skipped:
            yield f"{skip.path}: {skip.reason}. It is left alone."

    def name(self, path: Path, member: str | None = None) -> str:
        return str(path)

    def skip(self, name: str, reason: str, *, failed: bool = False) -> None:
        if failed:
            self._unreadable.append(Path(name))
            super().skip(name, reason, failed=True)

    def state(self, payload: Payload) -> None:
        is_known = isinstance(payload, FolderMined | ProjectLocated) and self._is_live(payload)
        if not is_known and payload.key not in {stated.key for stated in self._stated}:
            self._stated.add(payload)
            self._keep(Statement(payload=payload))

    def add(self, draft: Draft, name: str, characters: int) -> None:
        if isinstance(draft, FileDraft) and (key := (draft.project, draft.path)) not in self._seen:
            self._seen.add(key)
            # A file that is known stays where it is filed.
            stays = Filing(default_wing=draft.filing.default_wing)
            self._keep(replace(draft, filing=stays) if key in self._files else draft)

    def drafts(self, within: Path | None) -> tuple[list[Draft], list[tuple[FileMined, int]]]:
        """The drafts to append, and how many drawers each deleted or emptied file loses."""
        gone = {file.id: file for file in self._gone(within)}
        holders = defaultdict(list)
        for file in gone.values():
            for chunk in filter(
                None, (self._ledger.live(ChunkMined, id) for id, *_ in file.chunks)
            ):
                holders[file.project, chunk.text].append(file.id)
        drafts: list[Draft] = []
        losses = []
        for draft in self._changed:
            if isinstance(draft, FileDraft):
                texts = [draft.text[start:end] for start, end, *_ in draft.cut(draft.text)]
                if held := self._files.get((draft.project, draft.path)):
                    if not texts:
                        losses.append((held, len(held.chunks)))
                else:
                    # A new file that shares half of its chunks with a deleted one is a rename.
                    shared = Counter(
                        id for text in texts for id in holders[draft.project, text] if id in gone
                    )
                    for id, count in shared.most_common(1):
                        if count * 2 >= max(len(texts), len(gone[id].chunks)):
                            stays = Filing(default_wing=gone.pop(id).wing)
                            draft = replace(draft, renamed_from=id, filing=stays)
            drafts.append(draft)
        for file in gone.values():
            survey = self._ledger.live(SurveyTaken, make_id("survey", file.project, file.path))
            drafts.append(
                Verbatim.of(
                    [Entry(Retracted(id=payload.key)) for payload in (file, survey) if payload]
                )
            )
        return drafts, losses + [(file, len(file.chunks)) for file in gone.values()]

    def _read(self, folder: FolderMined, progress: Progress) -> str | None:
        root, path = Path(folder.root), Path(folder.root, folder.path)
        if not os.path.isdir(root):  # noqa: PTH112 - pathlib's may raise.
            return "is missing"
        has_files = any(isinstance(found, Found) for found in walk(root))
        if not has_files or (path.is_dir() and not any(path.iterdir())):
            return "is empty" if path == root or not has_files else f"has an empty {folder.path}"
        try:
            if os.path.lexists(path):
                to = Destination(folder.wing, folder.room, folder.extract)
                mine_files(self._ledger, self, path, to, progress, confidential=self._confidential)
        except SettingsError as error:
            return f"cannot be read ({error})"
        self._compared.append(folder)
        return None

    def _gone(self, within: Path | None) -> Iterator[FileMined]:
        folders = defaultdict(list)
        for folder in self._compared:
            folders[folder.project].append(folder)
        for key, file in self._files.items():
            if key in self._seen or file.machine != self._machine:
                continue
            for folder in folders[file.project]:
                path = Path(folder.root, file.path)
                is_inside = PurePosixPath(file.path).is_relative_to(folder.path)
                is_doubtful = any(map(path.is_relative_to, self._unreadable))
                if is_inside and not is_doubtful and path.is_relative_to(within or folder.root):
                    yield file
                    break

    def _keep(self, draft: Draft) -> None:
        if self._ledger.would_append(draft):
            self._changed.append(draft)

    def _is_live(self, payload: Payload) -> bool:
        return isinstance(self._ledger.value(payload.key), type(payload))


def _overlaps(folder: FolderMined, path: Path) -> bool:
    mined = Path(folder.root, folder.path)
    return mined.is_relative_to(path) or path.is_relative_to(mined)


class WatchService:
    def __init__(self, notes: NoteService, settings: Settings) -> None:
        self._settings = settings
        self._notes = notes

    def watches(self) -> list[Watch]:
        return [
            Watch(path=watch.path, mode=watch.mode, minutes=watch.minutes, wing=watch.wing)
            for watch in sorted(self._notes.ledger.all_live(WatchSet), key=lambda watch: watch.path)
            if watch.machine == self._machine
        ]

    def watch(
        self, path: str | os.PathLike[str], mode: str, wing: str | None, minutes: float
    ) -> None:
        mine = Mine.checked(path, mode, wing, None, None)
        payload = WatchSet(
            id=self._id(mine.path),
            machine=self._machine,
            path=str(mine.path),
            mode=mine.mode,
            minutes=minutes,
            wing=mine.to.wing,
        )
        self._append("add-watch", payload)

    def unwatch(self, path: Path) -> None:
        if (held := self._notes.ledger.live(WatchSet, self._id(path))) is None:
            raise NotFoundError(f"{path} is not watched")
        self._append("remove-watch", Retracted(id=held.key))

    def mine(self, watched: Watch) -> None:
        ledger = self._notes.ledger
        if not is_paused(ledger.layout, ledger):
            mine = Mine.checked(watched.path, watched.mode, watched.wing, None, None)
            mine.run(ledger, self._settings, unreported, action="watch")

    def _append(self, action: str, payload: Payload) -> None:
        self._notes.ledger.append(Operation.begin(action), [Statement(payload=payload)])

    def _id(self, path: Path) -> str:
        return make_id("watch", self._machine, path)

    @property
    def _machine(self) -> str:
        return machine_id(self._notes.ledger.layout)
