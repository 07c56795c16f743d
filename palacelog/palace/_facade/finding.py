"""Finding memories again."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from palacelog._errors import NotFoundError
from palacelog._results.basic import Drawer, Hits
from palacelog._text.dates import When, parse_instant
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, SearchRequest, Wings, local_now
from palacelog.palace._worker.link import Gone


class FindingMethods(Core):
    def search(
        self,
        query: str,
        limit: int = 10,
        wing: Wings = None,
        *,
        room: str | None = None,
        hall: str | None = None,
        type: str | Iterable[str] | None = None,
        file: str | None = None,
        since: When | None = None,
        before: When | None = None,
        known_at: When | int | None = None,
        now: datetime | None = None,
        rerank: bool = False,
    ) -> Hits:
        """The drawers that best answer a query, or none when nothing is relevant.

        `wing` is one name or several. `known_at`, a time or an event's number, searches the
        palace as it was then. `now` anchors phrases such as "last week". `type` is an observation's
        type or a kind of drawer, and `file` the end of a path that was mined, read or changed.
        `rerank` has a cross-encoder read the best 30, which is slower.
        """
        now = parse_instant(now or local_now())
        filters = Filters.checked(
            wing, room, hall, since, before, known_at, now, type=type, file=file
        )
        if self._setup.settings.confidential_wings:
            filters = replace(filters, inside=self.own_wing())
        query = query.encode(errors="replace").decode().replace("\0", " ")
        return self._search(
            SearchRequest(query=query, limit=limit, now=now, filters=filters, rerank=rerank)
        )

    def _search(self, request: SearchRequest) -> Hits:
        if not self._exists:
            return Hits(notices=[self._no_palace])
        if link := self.worker._link():
            try:
                return link.search(request)
            except Gone as error:
                self._setup.notify(f"{error}; working without it.")
        self._recording.embedder_in_use()
        return self._engine.searching.search(request, is_resident=self._IS_RESIDENT)

    def drawer(self, id: str) -> Drawer:
        """The drawer with this id or unique prefix, even one that has been replaced."""
        if not self._exists:
            raise NotFoundError(f"there is no drawer {id[:80]!r}. {self._no_palace}")
        return self._engine.reading.drawer(id)

    def drawers(
        self, wing: Wings = None, room: str | None = None, *, known_at: When | int | None = None
    ) -> list[Drawer]:
        """Every live drawer, in the order of its source."""
        filters = Filters.checked(wing, room, known_at=known_at)
        return self._engine.reading.drawers(filters) if self._exists else []

    def wings(self) -> dict[str, int]:
        """How many drawers each wing has."""
        return self._engine.reading.counts("wing", Filters()) if self._exists else {}

    def rooms(self, wing: Wings = None) -> dict[str, int]:
        """How many drawers each room has."""
        filters = Filters.checked(wing)
        return self._engine.reading.counts("room", filters) if self._exists else {}
