"""What the user said about where a mine files things."""

from typing import NamedTuple

from palacelog._errors import UsageError
from palacelog._text.names import checked_name
from palacelog.ledger._drafts.basic import Filing


class Destination(NamedTuple):
    wing: str | None
    room: str | None
    extract: str | None

    @classmethod
    def checked(cls, wing: str | None, room: str | None, extract: str | None) -> "Destination":
        if extract not in (None, "general"):
            raise UsageError(f"extract is {extract!r}; the one kind of extraction is 'general'")
        return cls(
            None if wing is None else checked_name(wing, "wing"),
            None if room is None else checked_name(room, "room"),
            extract,
        )

    def filing(self, default_wing: str, stated_wing: str | None = None) -> Filing:
        wing = self.wing or stated_wing
        return Filing(default_wing=default_wing, wing=wing, room=self.room, extract=self.extract)
