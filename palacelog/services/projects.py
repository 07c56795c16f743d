"""Which project a folder belongs to, so that a file has one identity however it is reached."""

import os
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from palacelog.errors import SettingsError, SourceError, UsageError
from palacelog.layout import Layout
from palacelog.ledger.events import ChunkMined, FileMined, FolderMined, ProjectLocated
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.services.bindings import Bindings
from palacelog.sources.files.project_file import load_project_file
from palacelog.sources.files.read import read_text
from palacelog.sources.files.repository import (
    Repository,
    checkout_at,
    find_checkout,
    find_project_top,
    find_repository,
    first_commit,
    is_home,
    normalise_remote,
    project_name,
    superproject_of,
)
from palacelog.text.names import GENERAL, MAX_NAME_LENGTH, make_id, name_key
from palacelog.text.paths import is_any_home, is_within

# How much of a folder is read to tell whether it is a known project that was moved. Judgements: a
# fair sample, which takes little time in a large folder.
_FILES_COMPARED = 60
_CHUNKS_COMPARED = 20


class Project(NamedTuple):
    root: Path
    location: ProjectLocated
    is_loose: bool
    """A mere folder: neither git nor a manifest says that it is one project."""


class Place(NamedTuple):
    project: Project
    stated_wing: str | None
    """From the nearest project file."""
    rooms: tuple[tuple[str, tuple[str, ...]], ...] = ()
    rooms_from: Path = Path()
    """The folder of the project file that declares them, relative to the root."""


class Workplace(NamedTuple):
    wing: str
    location: ProjectLocated | None = None
    """To be recorded with what is written. It keeps the wing from others of the same name."""
    problem: str | None = None


class Projects:
    def __init__(
        self,
        ledger: Ledger | None,
        confidential: Sequence[str],
        *,
        reads_files: bool = True,
        layout: Layout | None = None,
    ) -> None:
        """Only by reading a folder's files can it tell that the folder was moved.

        A folder that asks for one of the `confidential` wings, and is not bound, gets another.
        `layout` is that of a palace whose ledger could not be opened.
        """
        self._reads_files = reads_files
        self._ledger = ledger
        self._machine = machine_id(ledger.layout if ledger else layout)
        self._locations = ledger.all_live(ProjectLocated) if ledger else []
        self._here = {
            Path(other.path): other for other in self._locations if other.machine == self._machine
        }
        self._places: dict[Path, Place] = {}
        self._bindings = Bindings(ledger, confidential, self._locations, self._root_of)

    def enter(self, folder: Path, wing: str | None = None) -> Place:
        """Find the project around a folder. Mining all of it into `wing` makes that its wing."""
        root = self._root_of(folder)
        if root not in self._here and not (find_checkout(root) or _has_manifest(root)):
            root = self._mined_home_around(folder) or root
        return self._enter(root, folder, wing)

    def _enter(self, root: Path, folder: Path, wing: str | None = None) -> Place:
        if wing and root == folder:
            self._places[root] = self._place_at(root, wing)
        elif root not in self._places:
            self._places[root] = self._place_at(root)
        return self.place(folder)

    def place(self, folder: Path) -> Place:
        """For a folder at or below one that was entered."""
        missing = []
        while folder not in self._places:
            missing.append(folder)
            folder = folder.parent
        place = self._places[folder]
        for folder in reversed(missing):
            if self._is_root(folder) or (place.project.is_loose and _has_manifest(folder)):
                place = self._place_at(folder)
            else:
                place = self._with_project_file(place, folder)
            self._places[folder] = place
        return place

    def of_session(self, cwd: str | None, remote: str | None = None) -> Workplace:
        """Where a conversation that ran in a folder is filed."""
        if (folder := _local_folder(cwd)) is None:
            return Workplace(self.wing_of_absent(cwd, remote))
        if is_home(folder) and self._wing_of_home(str(folder)) == GENERAL:
            return Workplace(GENERAL)
        try:
            place = self._enter(self._root_of(folder), folder)
        except SettingsError as error:
            wing, root = self.wing_of_absent(cwd, remote), self._root_of(folder)
            project = self._here[root].project if root in self._here else ""
            if not self._bindings.allows(wing, project, root, is_its_name=True):
                wing = self._other_wing(root.parent.name, wing)
            return Workplace(wing, problem=str(error))
        root, location, _ = place.project
        wing = place.stated_wing or location.wing
        # A mere folder, such as home, must not become the project of all that lies in it.
        binds = self._bindings.is_confidential(wing) and not is_home(root)
        return Workplace(wing, location if binds or find_checkout(folder) else None)

    def of_reader(self, cwd: str | None) -> str:
        """The wing that a caller in a folder is inside.

        A chat from a folder that is gone is filed by that folder's name, even in a confidential
        wing, where it is safe. But a name alone opens no such wing.
        """
        wing = self.of_session(cwd).wing
        if _local_folder(cwd) or not self._bindings.is_confidential(wing):
            return wing
        return self._recorded_wing(cwd, None) or self._other_wing("outside", wing)

    def around_submodule(self, cwd: str | None) -> list[str]:
        """The wings of the repositories that hold a folder's submodule, the nearest first."""
        folder, wings = _local_folder(cwd), []
        checkout = find_checkout(folder) if folder else None
        while checkout and (checkout := superproject_of(checkout)):
            wings.append(self.of_session(str(checkout.top)).wing)
        return wings

    def checkouts(self) -> list[tuple[str, Path]]:
        """Each repository that is still on this machine, with its wing. Worktrees come last."""
        found = filter(None, map(checkout_at, sorted(self._here)))
        main_first = sorted(found, key=lambda checkout: checkout.shared.parent != checkout.top)
        return [(self._here[top].wing, top) for top, _ in main_first]

    def bind(self, folder: Path, wing: str) -> ProjectLocated:
        """The location to record so that the project around a folder belongs to a wing."""
        place, current = self.enter(folder), self._bindings.current
        root, location, _ = place.project
        inside = (path for path in (folder, *folder.parents) if path.is_relative_to(root))
        stated = next(((path, name) for path in inside if (name := _stated_wing(path))), None)
        if stated and current(stated[1]) != current(wing):
            raise UsageError(f"the project file in {stated[0]} names the wing {stated[1]!r}")
        is_a_part = stated and stated[0] != root
        return _bound(location if is_a_part else replace(location, wing=wing), wing)

    def wing_of_absent(self, cwd: str | None, remote: str | None) -> str:
        """The wing for a conversation that ran in a folder which is not on this machine."""
        if cwd and is_any_home(cwd):
            return self._wing_of_home(cwd)
        remote = remote and normalise_remote(remote)
        return self._recorded_wing(cwd, remote) or _as_valid_name(
            remote.rpartition("/")[2] if remote else project_name(cwd or "")
        )

    def _wing_of_home(self, folder: str) -> str:
        """Home is no project. But if it has a confidential wing, what is said there stays in it."""
        location = self._here.get(Path(folder))
        wing = location.wing if location else _as_valid_name(project_name(folder))
        return wing if self._bindings.is_confidential(wing) else GENERAL

    def _holds_subfolders(self, location: ProjectLocated) -> bool:
        return not is_home(Path(location.path)) or self._bindings.is_confidential(location.wing)

    def _mined_home_around(self, folder: Path) -> Path | None:
        """Files that were mined as a part of the whole home folder keep that identity."""
        for path in filter(is_home, folder.parents):
            if self._ledger and (location := self._here.get(path)):
                whole = make_id("folder", self._machine, location.project, ".")
                if self._ledger.live(FolderMined, whole):
                    return path
        return None

    def _recorded_wing(self, cwd: str | None, remote: str | None) -> str | None:
        deepest_first = sorted(self._locations, key=lambda other: len(other.path), reverse=True)
        for other in filter(self._holds_subfolders, deepest_first):
            around = bool(cwd and is_within(cwd, other.path))
            matches = other.remote == remote if remote and other.remote else around
            if matches:
                return self._allowed(other, other.wing) or self._other_wing("outside", other.wing)
        return None

    def _is_root(self, folder: Path) -> bool:
        checkout = find_checkout(folder)
        return checkout.top == folder if checkout else folder in self._here

    def _root_of(self, folder: Path) -> Path:
        if checkout := find_checkout(folder):
            return checkout.top
        recorded = (self._here[path] for path in (folder, *folder.parents) if path in self._here)
        known = next(
            (Path(other.path) for other in recorded if self._holds_subfolders(other)), None
        )
        marked = find_project_top(folder)
        if known and (not marked or known.is_relative_to(marked) or _has_manifest(known)):
            return known
        if marked:
            return marked
        # A folder such as `src` is a part of the one above it.
        name = project_name(str(folder))
        named = next((path for path in (folder, *folder.parents) if path.name == name), folder)
        return folder if is_home(named) else named

    def _place_at(self, root: Path, chosen_wing: str | None = None) -> Place:
        repository = find_repository(root)
        remote, commit = (
            (repository.remote, repository.first_commit) if repository else (None, None)
        )
        known = self._here.get(root) or self._elsewhere(root, remote, commit)
        project = known.project if known else self._new_id(root, remote or commit)
        usual = known.wing if known else self._new_wing(root, repository)
        location = ProjectLocated(
            # A repository has any number of checkouts. A mere folder is in one place at a time.
            id=make_id("location", self._machine, project, root if repository else None),
            project=project,
            machine=self._machine,
            path=str(root),
            wing=usual,
            remote=remote,
            first_commit=commit or self._first_commit_beside_remote(root, remote),
            bound=known.bound if known else (),
        )
        wing = (
            chosen_wing
            or self._allowed(location, _stated_wing(root))
            or self._allowed(location, usual)
            or self._other_wing((repository and repository.owner) or root.parent.name, usual)
        )
        location = replace(location, wing=wing)
        if self._bindings.is_confidential(wing):
            location = _bound(location, wing)
        self._locations.append(location)
        is_loose = not (repository or _has_manifest(root))
        return self._with_project_file(Place(Project(root, location, is_loose), None), root)

    def _first_commit_beside_remote(self, root: Path, remote: str | None) -> str | None:
        """It outlasts a renaming of both folder and remote. A hook has no time to ask for it."""
        if not remote:
            return None
        here, checkout = self._here.get(root), find_checkout(root)
        if here and here.remote == remote and here.first_commit:
            return here.first_commit
        return first_commit(checkout) if checkout and self._reads_files else None

    def _allowed(self, location: ProjectLocated, wing: str | None) -> str | None:
        """The wing that a project asks for, unless it is confidential and another's."""
        root = Path(location.path)
        is_its_name = name_key(wing or "") in map(name_key, (location.wing, root.name))
        if wing and self._bindings.allows(wing, location.project, root, is_its_name=is_its_name):
            return wing
        return None

    def _with_project_file(self, place: Place, folder: Path) -> Place:
        if (settings := load_project_file(folder)) is None:
            return place
        project = place.project
        stated = self._allowed(project.location, settings.wing and _as_valid_name(settings.wing))
        if stated and self._bindings.is_confidential(stated):
            project = project._replace(location=_bound(project.location, stated))
            self._locations.append(project.location)
        return Place(
            project,
            stated or place.stated_wing,
            tuple((_as_valid_name(room.name), tuple(room.keywords)) for room in settings.rooms),
            folder.relative_to(project.root),
        )

    def _elsewhere(
        self, root: Path, remote: str | None, commit: str | None
    ) -> ProjectLocated | None:
        """Another checkout of this repository, or the place that this folder was moved from."""
        for other in self._locations:
            # Forks share a first commit, so it identifies only a repository with no remote.
            if (remote or commit) and (other.remote or other.first_commit) == (remote or commit):
                return other
        gone = [
            other
            for other in self._locations
            if not (remote and other.remote) and not os.path.isdir(other.path)  # noqa: PTH112
        ]
        texts = dict(islice(_texts(root), _FILES_COMPARED)) if gone and self._reads_files else {}
        return next((other for other in gone if self._holds_most_of(other.project, texts)), None)

    def _holds_most_of(self, project: str, texts: dict[str, str]) -> bool:
        """Whether most files that the project knows match, and they are a third of the sample."""
        known = same = 0
        for path, text in texts.items():
            if self._ledger and (
                file := self._ledger.live(FileMined, make_id("file", project, path))
            ):
                chunks = (
                    self._ledger.live(ChunkMined, id) for id, _, _ in file.chunks[:_CHUNKS_COMPARED]
                )
                known += 1
                same += any(chunk and chunk.text in text for chunk in chunks)
        return same * 2 > known and same * 3 >= len(texts)

    def _new_id(self, root: Path, identity: str | None) -> str:
        taken = {other.project for other in self._locations}
        ids = (make_id("project", identity or f"{self._machine} {root}", n) for n in count())
        return next(id for id in ids if id not in taken)

    def _new_wing(self, root: Path, repository: Repository | None) -> str:
        if is_home(root):
            return self._wing_of_home(str(root))
        name = _as_valid_name(repository.name if repository else project_name(str(root)))
        if not repository or name_key(name) not in self._wings_of_repositories():
            return name
        return self._other_wing(repository.owner or root.parent.name, name)

    def _other_wing(self, owner: str, name: str) -> str:
        """A wing for a project whose name is taken."""
        taken, longer = self._wings_of_repositories(), _as_valid_name(f"{owner}-{name}")
        names = (f"{longer}-{n}" if n > 1 else longer for n in count(1))
        free = (name for name in names if name_key(name) not in taken)
        return next(name for name in free if not self._bindings.is_confidential(name))

    def _wings_of_repositories(self) -> set[str]:
        return {
            name_key(other.wing) for other in self._locations if other.remote or other.first_commit
        }


def _local_folder(cwd: str | None) -> Path | None:
    # A network path in a transcript is never visited.
    is_local = cwd and Path(cwd).is_absolute() and not cwd.startswith(("\\\\", "//"))
    if cwd and is_local and os.path.isdir(cwd):  # noqa: PTH112 - pathlib's may raise.
        return Path(os.path.realpath(cwd))
    return None


def _has_manifest(folder: Path) -> bool:
    return find_project_top(folder) == folder


def _stated_wing(folder: Path) -> str | None:
    settings = load_project_file(folder)
    return _as_valid_name(settings.wing) if settings and settings.wing else None


def _bound(location: ProjectLocated, wing: str) -> ProjectLocated:
    return replace(location, bound=tuple(sorted({*location.bound, name_key(wing)})))


def _as_valid_name(name: str) -> str:
    name = "".join(filter(str.isprintable, name)).strip()[:MAX_NAME_LENGTH]
    return name if name_key(name) else GENERAL


def _texts(root: Path) -> Iterator[tuple[str, str]]:
    from palacelog.sources.files.walk import Found, walk  # Hooks never come here.

    for found in walk(root):
        if isinstance(found, Found):
            try:
                yield found.path.relative_to(root).as_posix(), read_text(found.path)
            except SourceError:  # Mining reports it.
                continue
