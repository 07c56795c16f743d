"""What became of each branch, as git told when its repository was last mined."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from palacelog.ledger.events import BranchSeen, WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.projections.declarations import declared
from palacelog.projections.erasure import Erasure
from palacelog.projections.tables import Batch, Projector, branches

_row = branches.c
_KEY_PREFIX = BranchSeen.key_of("")


class Branches(Projector):
    NAME = "branches"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        rows = [
            {
                "key": payload.key,
                "stamp": header.stamp,
                **{name: getattr(payload, name, None) for name in ("wing", "name", "state")},
            }
            for _, header, payload in batch.events()
            if payload and payload.key.startswith(_KEY_PREFIX)
        ]
        if rows:
            new = insert(branches)
            later = new.on_conflict_do_update(
                index_elements=[_row.key],
                set_=dict(new.excluded),
                where=new.excluded.stamp > _row.stamp,
            )
            batch.connection.execute(later, rows)

    def erase(self, erasure: Erasure) -> None:
        erasure.account_for(branches)

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        live = select(_row.key, _row.wing, _row.name, _row.state).where(_row.state.is_not(None))
        return connection.execute(live.order_by(_row.key))


def branch_states(connection: Connection, wing: str) -> Mapping[str, str]:
    """For each branch of a wing of which git has told: "merged", "unmerged" or "abandoned"."""
    return {name: state for name, state in _states(connection, wing).items() if state != "default"}


def default_branches(connection: Connection, wing: str) -> set[str]:
    """One for each of the wing's repositories."""
    return {name for name, state in _states(connection, wing).items() if state == "default"}


def _states(connection: Connection, wing: str) -> dict[str, str]:
    """Of two repositories in one wing that have a branch of one name, the later seen counts."""
    current = Renamings(declared(connection, WingRenamed)).current
    live = select(_row.wing, _row.name, _row.state).where(_row.state.is_not(None))
    rows = connection.execute(live.order_by(_row.stamp))
    return {name: state for filed, name, state in rows if current(filed) == current(wing)}
