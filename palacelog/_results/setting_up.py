"""What setting up and splitting return. Each field is also a key of the command's JSON."""

from msgspec import Struct, field

from palacelog._results.basic import Skip


class Proposal(Struct, frozen=True, kw_only=True):
    """A wing for wing_config.json."""

    wing: str
    type: str
    """Either "person" or "project"."""
    keywords: list[str] = field(default_factory=list)
    evidence: str = ""
    """Where it was found, such as "git author"."""


class SplitPiece(Struct, frozen=True, kw_only=True):
    source: str
    path: str
    messages: int | None
    """None when the piece cannot be mined as it is."""
    new: bool
    """False when a file with these very bytes is there already."""


class SplitReport(Struct, kw_only=True):
    dry_run: bool
    pieces: list[SplitPiece] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
