"""What Palace returns about remotes. The fields are also keys of the JSON."""

from msgspec import Struct

from palacelog._results.changes import Changes


class Exchange(Struct, frozen=True, kw_only=True):
    """What replicating with one remote did, or would do."""

    remote: str
    """Its folder, or its URL without the password."""
    wings: list[str] | None
    """Those that it is limited to."""
    plan: str
    """A hash of what travels. Applying can be made to refuse when it is no longer the same."""
    applied: bool
    received: int
    sent: int
    withheld: int
    """Those of the sent events whose payloads stay here."""
    payloads_received: int
    """Of events that had come without them."""
    payloads_sent: int
    erased: int
    """Payloads here that an arriving purge erases."""
    wings_sent: dict[str, int] | None
    """How many payloads of each wing leave. Like `changes`, it is only part of a preview."""
    changes: Changes | None
    notices: list[str]
