"""Which projects a confidential wing belongs to, by what the ledger has recorded."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from palacelog.ledger.events import (
    CommitMined,
    ConversationMined,
    DiaryWritten,
    FileMined,
    MemoryImported,
    NoteSaved,
    Payload,
    ProjectLocated,
    TripleStated,
    WingRenamed,
)
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.text.names import name_key

_P = TypeVar("_P", bound=Payload)
_WITHOUT_A_PLACE = (
    NoteSaved,
    DiaryWritten,
    MemoryImported,
    TripleStated,
    ConversationMined,
    CommitMined,
)


class Bindings:
    def __init__(
        self,
        ledger: Ledger | None,
        confidential: Sequence[str],
        locations: Sequence[ProjectLocated],
        root_of: Callable[[Path], Path],
    ) -> None:
        """`locations` may grow, as a mine finds projects. `root_of` gives a folder's project."""
        self._ledger = ledger
        self._locations = locations
        self._root_of = root_of
        renamed = self._all(WingRenamed) if confidential else []
        self.current = Renamings(renamed).current
        self._confidential = set(map(self.current, confidential))
        self._outsiders = {name for renaming in renamed for name in renaming.outsiders}

    def is_confidential(self, wing: str) -> bool:
        return self.current(wing) in self._confidential

    def allows(self, wing: str, project: str, root: Path, *, is_its_name: bool) -> bool:
        """Whether a project may have a wing that it asks for, by its name or in a project file.

        A confidential wing is for the projects that are bound to it. While none is, it is for a
        project of its name. A project file may come with any download, so it can claim only a
        wing that holds nothing yet.
        """
        if not self.is_confidential(wing):
            return True
        key, is_bound = self.current(wing), False
        for other, path in self._places(key):
            if other == project or (path and self._is_in(path, root)):
                return True
            is_bound = True
        if is_bound or name_key(wing) in self._outsiders:
            return False
        return is_its_name or not self._holds_anything(key)

    def _places(self, key: str) -> Iterator[tuple[str | None, str | None]]:
        """The project, the folder, or both, of each place that is bound to a wing.

        The cheap records come first. The others tell where a wing was written before it became
        confidential, when a session in a mere folder recorded no location.
        """
        for location in self._locations:
            if self._binds(location.wing, key) or key in map(self.current, location.bound):
                yield location.project, location.path
        yield from ((project, None) for wing, project in self._mined if self._binds(wing, key))
        yield from ((None, cwd) for wing, cwd in self._captured if self._binds(wing, key))

    def _binds(self, wing: str, key: str) -> bool:
        return self.current(wing) == key and name_key(wing) not in self._outsiders

    def _is_in(self, path: str, root: Path) -> bool:
        if not Path(path).is_absolute() or path.startswith(("\\\\", "//")):
            return False  # Another system's path, or one on the network, is never visited.
        folder = Path(os.path.realpath(path))
        return folder == root or (folder.is_relative_to(root) and self._root_of(folder) == root)

    def _holds_anything(self, key: str) -> bool:
        held = (payload for kind in _WITHOUT_A_PLACE for payload in self._all(kind))
        return any(key in map(self.current, payload.named_wings()) for payload in held)

    @cached_property
    def _mined(self) -> set[tuple[str, str]]:
        return {(file.wing, file.project) for file in self._all(FileMined)}

    @cached_property
    def _captured(self) -> set[tuple[str, str]]:
        return {(chat.wing, chat.cwd) for chat in self._all(ConversationMined) if chat.cwd}

    def _all(self, kind: type[_P]) -> list[_P]:
        return self._ledger.all_live(kind) if self._ledger else []
