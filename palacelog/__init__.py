"""Long-term memory for AI assistants. What `__all__` lists is the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palacelog._version import VERSION as __version__

if TYPE_CHECKING:
    from palacelog._errors import (
        LedgerError,
        ModelError,
        NotFoundError,
        PalaceError,
        RemoteError,
        SettingsError,
        SourceError,
        UsageError,
    )
    from palacelog._results.backups import (
        Backup,
        EventsImported,
        Exported,
        Loss,
        Maintenance,
        Recovered,
        Restored,
    )
    from palacelog._results.basic import (
        Command,
        Drawer,
        Hit,
        Hits,
        LogEntry,
        MessageRef,
        MineReport,
        Remote,
        Saved,
        Skip,
        Status,
        Verification,
        Work,
        WorkerStatus,
    )
    from palacelog._results.changes import Changes, Plan, Purged, Revision, Version, Watch
    from palacelog._results.fact import Fact
    from palacelog._results.graph import FactChange, FactStats, Overview
    from palacelog._results.health import Fault, Health, News
    from palacelog._results.imports import ImportReport
    from palacelog._results.replication import Exchange
    from palacelog._results.sessions import FeedStatus, Queue, Session, SummaryReport, Timeline
    from palacelog._results.setting_up import Proposal, SplitPiece, SplitReport
    from palacelog._results.shape import (
        Agent,
        Cited,
        Closet,
        Compressed,
        Context,
        GraphStats,
        Room,
        Step,
        Tunnel,
    )
    from palacelog.palace._graph.facade import KnowledgeGraph
    from palacelog.palace._palace import Palace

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
_RESULTS = "basic backups changes fact graph health imports replication sessions setting_up shape"
_HOMES = (
    "_errors",
    *(f"_results.{name}" for name in _RESULTS.split()),
    "palace._palace",
    "palace._graph.facade",
)


def __getattr__(name: str) -> Any:
    # Importing any module of the package runs this file, so it loads nothing until asked.
    if name in __all__:
        for module in _HOMES:
            if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
