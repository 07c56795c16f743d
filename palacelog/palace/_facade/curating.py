"""Changing where memories are filed, and which are shown."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from palacelog._errors import UsageError
from palacelog._results.basic import Drawer
from palacelog._text.names import checked_name
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, Selection, checked_count, listed

if TYPE_CHECKING:
    from palacelog.palace._curating import Curating


class CuratingMethods(Core):
    def rename_wing(self, old: str, new: str) -> None:
        """From now on the old name leads to the new one, in later mines and searches too."""
        self._curating.rename_wing(old, checked_name(new, "wing"))

    def merge_wings(self, wings: str | Iterable[str], into: str) -> None:
        self._curating.merge_wings(listed(wings), into)

    def move(
        self,
        ids: str | Iterable[str],
        wing: str | None = None,
        room: str | None = None,
        hall: str | None = None,
    ) -> list[Drawer]:
        """File drawers elsewhere. They stay there when their source is mined again."""
        to = Filters.checked(wing, room, hall)
        if to == Filters():
            raise UsageError("name the wing, the room or the hall to move to")
        return self._curating.move(listed(ids), next(iter(to.wing), None), to.room, to.hall)

    def pin(self, ids: str | Iterable[str]) -> list[Drawer]:
        """Put drawers first in every wake-up."""
        return self._curating.pin(listed(ids))

    def unpin(self, ids: str | Iterable[str]) -> list[Drawer]:
        return self._curating.unpin(listed(ids))

    def forget(
        self,
        ids: str | Iterable[str] = (),
        *,
        source: str | None = None,
        session: str | None = None,
        wing: str | None = None,
        dry_run: bool = False,
    ) -> list[Drawer]:
        """Hide the drawers that meet every condition. `undo` shows them again."""
        if (selection := Selection(tuple(listed(ids)), source, session, wing)) == Selection():
            raise UsageError("give ids, a source, a session or a wing")
        return self._curating.forget(selection, apply=not dry_run)

    def edit(self, id: str, text: str) -> Drawer:
        """Give a drawer another text. It keeps its id, and `history` keeps every version."""
        checked_count(len(text), "text's length")
        drawer = self._curating.edit(id, text)
        self.worker._wake()
        return drawer

    def archive(self, wing: str) -> None:
        """Leave a wing out of searches and wake-ups that do not name it."""
        self._curating.archive(wing, is_archived=True)

    def unarchive(self, wing: str) -> None:
        self._curating.archive(wing, is_archived=False)

    def add_tunnel(
        self, wing: str, room: str, other_wing: str, other_room: str, label: str | None = None
    ) -> str:
        """Link two rooms, and return the tunnel's id."""
        ends = Filters.checked(wing, room), Filters.checked(other_wing, other_room)
        return self._curating.add_tunnel(*ends, label)

    def remove_tunnel(self, id: str) -> None:
        self._curating.remove_tunnel(id)

    @property
    def _curating(self) -> "Curating":
        self._require()
        return self._engine.curating
