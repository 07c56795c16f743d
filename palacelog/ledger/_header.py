"""An event's immutable header, and the hashes that chain it."""

import hashlib
from typing import NamedTuple

from palacelog.ledger._events import Payload

NO_PREVIOUS = bytes(32)


class Header(NamedTuple):
    type: str
    version: int
    origin: str
    sequence: int
    clock: int
    happened_at: str
    recorded_at: str
    operation: str
    action: str
    closes: int
    """1 on the last event of a unit: one file, one conversation's new messages, one note."""
    payload_hash: bytes
    previous_hash: bytes

    def hash(self) -> bytes:
        lines = (field.hex() if isinstance(field, bytes) else str(field) for field in self)
        return hashlib.sha256("\n".join(lines).encode()).digest()

    @property
    def stamp(self) -> str:
        """Sorts as (clock, origin, sequence) does: of two events, the greater stamp wins."""
        return f"{self.clock:016x}{self.origin}{self.sequence:010x}"


class Event(NamedTuple):
    number: int
    """The event's place in this copy of the ledger. Replicas number their events differently."""
    header: Header
    payload: Payload | None
    """None when it was erased or withheld, or is of a type from a later release."""


def hash_payload(salt: bytes, body: str) -> bytes:
    return hashlib.sha256(salt + body.encode()).digest()
