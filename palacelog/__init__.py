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
        SettingsError,
        SourceError,
        UsageError,
    )
    from palacelog._results import (
        Drawer,
        Hit,
        Hits,
        LogEntry,
        MessageRef,
        MineReport,
        Saved,
        Skip,
        Status,
        Verification,
        WorkerStatus,
    )
    from palacelog.palace._palace import Palace

__all__ = [
    "Drawer",
    "Hit",
    "Hits",
    "LedgerError",
    "LogEntry",
    "MessageRef",
    "MineReport",
    "ModelError",
    "NotFoundError",
    "Palace",
    "PalaceError",
    "Saved",
    "SettingsError",
    "Skip",
    "SourceError",
    "Status",
    "UsageError",
    "Verification",
    "WorkerStatus",
    "__version__",
]


def __getattr__(name: str) -> Any:
    # Importing any module of the package runs this file, so it loads nothing until asked.
    if name in __all__:
        for module in ("_errors", "_results", "palace._palace"):
            if value := getattr(import_module(f"{__name__}.{module}"), name, None):
                return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
