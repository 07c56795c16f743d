"""Long-term memory for AI assistants. What `__all__` lists is the whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from palacelog._version import VERSION as __version__

if TYPE_CHECKING:
    from palacelog._backup_results import (
        Backup,
        EventsImported,
        Exported,
        Loss,
        Maintenance,
        Recovered,
        Restored,
    )
    from palacelog._change_results import Changes, Plan, Purged, Revision, Version, Watch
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
    from palacelog._health_results import Fault, Health, News
    from palacelog._import_results import ImportReport
    from palacelog._replication_results import Exchange
    from palacelog._results import (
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
    from palacelog._session_results import FeedStatus, Queue, Session, SummaryReport, Timeline
    from palacelog._shape_results import (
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
    from palacelog.palace._graph import KnowledgeGraph
    from palacelog.palace._graph_results import FactChange, FactStats, Overview
    from palacelog.palace._palace import Palace
    from palacelog.palace._setting_up_results import Proposal, SplitPiece, SplitReport
    from palacelog.projections._graph.fact import Fact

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
_HOMES = (
    "_errors",
    "_results",
    "_shape_results",
    "_backup_results",
    "_change_results",
    "_health_results",
    "_import_results",
    "_replication_results",
    "_session_results",
    "projections._graph.fact",
    "palace._graph_results",
    "palace._setting_up_results",
    "palace._palace",
    "palace._graph",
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
