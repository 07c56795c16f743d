"""Whether what was derived at one event may still be shown, though the ledger has gone on."""

from datetime import UTC, datetime

from palacelog.ledger import queries
from palacelog.ledger.events import TurnPart
from palacelog.ledger.store import Ledger
from palacelog.text.names import name_key

# A judgement: a hook reads this many events in a few hundredths of a second.
_MAX_EVENTS = 2000


def has_only_grown(ledger: Ledger, number: int, hash: str, wing: str) -> bool:
    """Whether the event is this ledger's, and nothing that a wing sees has been taken back since.

    Each payload says whether it `withdraws`. One that cannot be read is taken to, and so are more
    events than a hook has time for.
    """
    head = ledger.head()
    if hash != ledger.hash_at(number) or head - number > _MAX_EVENTS:
        return False
    with ledger.connection() as connection:
        for _, header, payload in queries.between(connection, number, head):
            if payload is None or header.action == "undo":
                return False
            place = payload.place if isinstance(payload, TurnPart) else None
            if place and place.is_confidential and name_key(place.wing) != name_key(wing):
                return False  # It takes its whole turn there.
            if payload.ADDS != "always" and payload.withdraws(
                queries.live_at(connection, payload.key, number)
            ):
                return False
    return True


def seconds_behind(ledger: Ledger, number: int) -> float:
    """How long ago the event after this one was recorded. 0 if there is none."""
    following = ledger.events(number, number + 1)
    now = datetime.now(UTC)
    times = (datetime.fromisoformat(event.header.recorded_at) for event in following)
    return abs((now - next(times, now)).total_seconds())
