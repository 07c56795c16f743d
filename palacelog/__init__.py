"""Long-term memory for AI assistants. What `__all__` lists is the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palacelog.version import VERSION as __version__

if TYPE_CHECKING:
    from palacelog.errors import (
        LedgerError,
        ModelError,
        NotFoundError,
        PalaceError,
        RemoteError,
        SettingsError,
        SourceError,
        UsageError,
    )
    from palacelog.palace.facade import Palace
    from palacelog.palace.graph import KnowledgeGraph
    from palacelog.results import (
        Agent,
        Backup,
        Changes,
        Cited,
        Closet,
        Command,
        Compressed,
        Context,
        Drawer,
        EventsImported,
        Exchange,
        Exported,
        Fact,
        FactChange,
        FactStats,
        Fault,
        FeedStatus,
        GraphStats,
        Health,
        Hit,
        Hits,
        ImportReport,
        LogEntry,
        Loss,
        Maintenance,
        MessageRef,
        MineReport,
        News,
        Overview,
        Plan,
        Problem,
        Proposal,
        Purged,
        Queue,
        Recovered,
        Remote,
        Restored,
        Revision,
        Room,
        Saved,
        Session,
        Skip,
        SplitPiece,
        SplitReport,
        Status,
        Step,
        SummaryReport,
        Timeline,
        Tunnel,
        Verification,
        Version,
        Watch,
        Work,
        WorkerStatus,
    )

__all__ = [
    "Agent",
    "Backup",
    "Changes",
    "Cited",
    "Closet",
    "Command",
    "Compressed",
    "Context",
    "Drawer",
    "EventsImported",
    "Exchange",
    "Exported",
    "Fact",
    "FactChange",
    "FactStats",
    "Fault",
    "FeedStatus",
    "GraphStats",
    "Health",
    "Hit",
    "Hits",
    "ImportReport",
    "KnowledgeGraph",
    "LedgerError",
    "LogEntry",
    "Loss",
    "Maintenance",
    "MessageRef",
    "MineReport",
    "ModelError",
    "News",
    "NotFoundError",
    "Overview",
    "Palace",
    "PalaceError",
    "Plan",
    "Problem",
    "Proposal",
    "Purged",
    "Queue",
    "Recovered",
    "Remote",
    "RemoteError",
    "Restored",
    "Revision",
    "Room",
    "Saved",
    "Session",
    "SettingsError",
    "Skip",
    "SourceError",
    "SplitPiece",
    "SplitReport",
    "Status",
    "Step",
    "SummaryReport",
    "Timeline",
    "Tunnel",
    "UsageError",
    "Verification",
    "Version",
    "Watch",
    "Work",
    "WorkerStatus",
    "__version__",
]
_HOMES = ("errors", "results", "palace.facade", "palace.graph")


def __getattr__(name: str) -> Any:
    # Importing any module of the package runs this file, so it loads nothing until asked.
    if name in __all__:
        for module in _HOMES:
            if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
