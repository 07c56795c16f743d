"""The errors that palacelog raises on purpose. Each message is one line, fit to show a user."""

from collections.abc import Iterable


class PalaceError(Exception):
    """Something could not be done. The command line exits with 1."""


class UsageError(PalaceError, ValueError):
    """An argument makes no sense. The command line exits with 2."""


class NotFoundError(PalaceError, LookupError):
    """No such drawer, wing or room."""


class SettingsError(PalaceError):
    """A settings file or variable is wrong."""


class SourceError(PalaceError):
    """A file cannot be read. The message is the cause; whoever catches it adds the file's name."""


class LedgerError(PalaceError):
    """The ledger is damaged, busy, out of space or from a newer version."""


class LedgerBusy(LedgerError):
    """Another process holds the ledger's write lock."""


class Unwritable(LedgerError):
    """The disk is full or read-only."""


class WorkerSuspended(PalaceError):
    """The worker's process is suspended, and keeps whatever locks it held."""


class ModelError(PalaceError):
    """The embedding model cannot be had, or gave no usable vector."""


class RefusedError(ModelError):
    """The embedder would not take what it was given. It may take other texts."""


class RemoteError(PalaceError):
    """A remote cannot be reached, is damaged, or is from a newer version."""


def by_keywords(error: PalaceError | OSError) -> str:
    """The notice for an error that keeps vectors out of search."""
    return f"Search is degraded, and relies on keywords: {error}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the nearest known word, or "" when none is near."""
    from difflib import get_close_matches  # A capture hook must not pay for loading it.

    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def one_line(error: BaseException | str) -> str:
    """What a library said, cut to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__
