"""The gate out: the one function that makes the scope of every read.

Readers only narrow the scope that they are given. So a listing, a preview, a count, an error and a
read of the past all leave out the same things.
"""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection

from palacelog.ledger.events import WingRenamed
from palacelog.projections.declarations import declared, withdrawn
from palacelog.projections.drawers.overrides import Wings
from palacelog.projections.scope import Hidden, Scope, confidential_error
from palacelog.settings import Settings

Gate = Callable[[Connection], Scope]
"""Gives all that one caller may see, in these views or in a preview's copy of them."""


def visible_scope(views: Connection, settings: Settings, inside: str | None) -> Scope:
    """All that a caller may see from `inside` a wing, or with None from no project.

    What is confidential goes by today's settings and today's names, whatever time is read. Rows
    of the past keep the name that their wing had, so every former name is hidden too. A renaming
    that was undone leaves rows under a name which may be an open wing's again; of those, only the
    ones that were retired while it held are hidden.
    """
    if not settings.confidential_wings:
        return Scope()
    wings = wings_of(views)
    names = wings.all_names(settings.confidential_wings) - wings.all_names(filter(None, [inside]))
    lent = tuple(
        (wings.current(renaming.wing), first, last)
        for renaming, first, last in withdrawn(views, WingRenamed)
        if renaming.old in names
    )
    return Scope(hidden=Hidden(tuple(sorted(names)), lent))


def gate_for(settings: Settings, own_wing: Callable[[], str]) -> Gate:
    """Finding the caller's wing reads the disk, so it is asked for only when it matters."""
    return lambda views: visible_scope(
        views, settings, own_wing() if settings.confidential_wings else None
    )


def refuse_hidden(scope: Scope, wings: Sequence[str]) -> None:
    """Raises NotFoundError if a caller names a wing that is hidden from it."""
    for wing in wings:
        if scope.hides(wing):
            raise confidential_error(f"the wing {wing!r}")


def wings_of(views: Connection, known_at: int | None = None) -> Wings:
    return Wings(declared(views, WingRenamed, known_at))
