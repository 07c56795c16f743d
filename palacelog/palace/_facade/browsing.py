"""The shape of a palace: its rooms, closets and tunnels."""

from palacelog._errors import UsageError
from palacelog._results.shape import Closet, GraphStats, Room, Step, Tunnel
from palacelog.palace._facade.core import Core
from palacelog.palace._requests import Filters, Wings, checked_count


class BrowsingMethods(Core):
    def tree(self, wing: Wings = None) -> list[Room]:
        """Every room of every wing, with its drawers counted by hall."""
        filters = Filters.checked(wing)
        return self._engine.browsing.tree(filters) if self._exists else []

    def closet(
        self,
        wing: str | None = None,
        room: str | None = None,
        *,
        source: str | None = None,
        session: str | None = None,
    ) -> Closet:
        """A summary of the drawers in a wing, a room, a source or a session."""
        if not (wing or room or source or session):
            raise UsageError("name a wing, a room, a source or a session")
        self._require()
        return self._engine.browsing.closet(Filters.checked(wing, room), source, session)

    def tunnels(self, wing: Wings = None) -> list[Tunnel]:
        """The tunnels that reach all of the wings given."""
        filters = Filters.checked(wing)
        return self._engine.browsing.tunnels(filters) if self._exists else []

    def traverse(self, room: str, max_hops: int = 2) -> list[Step]:
        """The rooms that can be reached from one, the nearest first."""
        checked_count(max_hops, "number of hops", least=0)
        self._require()
        return self._engine.browsing.room_graph().traverse(room, max_hops)

    def graph_stats(self) -> GraphStats:
        """Counts of the rooms and the tunnels between them."""
        if self._exists:
            return self._engine.browsing.room_graph().stats()
        return GraphStats(
            total_rooms=0, tunnel_rooms=0, total_edges=0, rooms_per_wing={}, top_tunnels=[]
        )
