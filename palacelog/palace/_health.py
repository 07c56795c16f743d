"""How a palace is doing, gathered from its ledger and its state."""

from datetime import UTC, datetime, time, timedelta

from palacelog._capture_log import failures, last_captures
from palacelog._results.basic import Status
from palacelog._results.health import Fault, Health
from palacelog._results.sessions import Queue
from palacelog.ledger._ledger import Ledger
from palacelog.ledger._operations import events_by_day
from palacelog.palace._backups.taking import last_automatic
from palacelog.palace._requests import local_now

_DAYS = 30
_FAULT_DAYS, _MOST_FAULTS = 7, 20


def health(ledger: Ledger, status: Status, queue: Queue) -> Health:
    layout, now = ledger.layout, local_now()
    since = (now - timedelta(_FAULT_DAYS)).timestamp()
    recent = [one for one in reversed(failures(layout)) if one.time > since]
    backup = last_automatic(layout)
    return Health(
        status=status,
        queue=queue,
        last_captures={host: _told(at) for host, at in sorted(last_captures(layout).items())},
        last_backup=None if backup is None else _told(backup.stat().st_mtime),
        faults=[
            Fault(time=_told(one.time), host=one.host, event=one.event, cause=one.cause)
            for one in recent[:_MOST_FAULTS]
        ],
        activity=_activity(ledger, now),
    )


def _activity(ledger: Ledger, now: datetime) -> dict[str, int]:
    days = [now.date() - timedelta(back) for back in reversed(range(_DAYS))]
    after = ledger.number_at(datetime.combine(days[0], time.min).astimezone())
    with ledger.connection() as connection:
        counts = events_by_day(connection, after)
    return {str(day): counts.get(str(day), 0) for day in days}


def _told(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
