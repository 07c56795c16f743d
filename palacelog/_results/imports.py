"""What an import from another tool returns. Each field is also a key of the command's JSON."""

from msgspec import Struct, field


class ImportReport(Struct, kw_only=True):
    tool: str
    files: list[str]
    """The files that were read, the main database first."""
    dry_run: bool = False
    operation: str | None = None
    imported: dict[str, int] = field(default_factory=dict)
    """What is new or changed, by kind of drawer, and as `triple`, `tunnel` and `identity`."""
    unchanged: int = 0
    events: int = 0
    wings: dict[str, int] = field(default_factory=dict)
    """How many of the store's drawers each wing has, unchanged ones included."""
    skipped: dict[str, int] = field(default_factory=dict)
    """What was left behind, by reason."""
    failed: dict[str, str] = field(default_factory=dict)
    """The side files that could not be read, each with the cause."""
    removed: dict[str, int] = field(default_factory=dict)
    """What the privacy filter took out, by kind."""
    notices: list[str] = field(default_factory=list)
