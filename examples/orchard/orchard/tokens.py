"""How long OAuth tokens are valid."""

from datetime import datetime, timedelta

ACCESS_LIFETIME = timedelta(minutes=15)
REFRESH_LIFETIME = timedelta(days=30)
# The warehouse scanners' clocks run two minutes slow.
CLOCK_SKEW = timedelta(minutes=3)


def is_valid(issued: datetime, now: datetime, lifetime: timedelta = ACCESS_LIFETIME) -> bool:
    return issued - CLOCK_SKEW <= now < issued + lifetime + CLOCK_SKEW
