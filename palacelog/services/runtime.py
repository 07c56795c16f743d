"""An open palace's ledger, views, vector index and models. It loads SQLAlchemy and numpy."""

import math
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from palacelog.disk import as_unwritable
from palacelog.errors import LedgerBusy, ModelError, Unwritable, WorkerSuspended
from palacelog.ledger.database import READER_SECONDS
from palacelog.ledger.spool import drain, spooled
from palacelog.ledger.store import Ledger
from palacelog.models.embedder import Embedder, Reranker, load_embedder, load_reranker
from palacelog.projections.database import shared_connections
from palacelog.projections.vectors.index import VectorIndex
from palacelog.projections.vectors.projector import Vectors
from palacelog.projections.vectors.queries import VectorQueries
from palacelog.projections.views import Views
from palacelog.services.config import Config
from palacelog.text.labels import counted

_T = TypeVar("_T")
# How long a read may spend bringing the views up to date. A judgement: it balances seeing one's own
# writes against waiting behind a large mine.
_CATCH_UP_SECONDS = 10.0
# How long a read works on the views that replace an earlier release's. A judgement: a small palace
# is done at once, and a large one gets there even without a worker.
_UPGRADE_SECONDS = 2.0
UPGRADING = "The indexes are being rebuilt after an upgrade"
# How long a failure to load the model is remembered. A judgement: it balances a prompt recovery
# against retrying a download at every search.
_RETRY_MODEL_SECONDS = 30.0


class Runtime:
    def __init__(self, config: Config, ledger: Ledger, *, reads_upgrade: bool = True) -> None:
        self._upgrade_seconds = _UPGRADE_SECONDS if reads_upgrade else 0
        self.config = config
        self.ledger = ledger
        self.views = Views(ledger, config.notify)
        self.index = VectorIndex(
            ledger, config.model.identity, config.settings, self.views.versions
        )
        self.vectors = Vectors(ledger, self.views, self.index, self.embedder)
        self.vector_queries = VectorQueries(self.views, self.index)
        self.stopping = threading.Event()
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None
        self._reranker: Reranker | None = None
        self._failure: tuple[float, str] | None = None

    def embedder(self) -> Embedder:
        with self._loading:
            if self._embedder is None:
                if self._failure and time.monotonic() < self._failure[0]:
                    raise ModelError(self._failure[1])
                try:
                    threads = self.config.settings.embedding_threads
                    self._embedder = load_embedder(self.config.model, threads)
                except ModelError as error:
                    self._failure = (time.monotonic() + _RETRY_MODEL_SECONDS, str(error))
                    raise
            return self._embedder

    def reranker(self) -> Reranker:
        with self._loading:
            if self._reranker is None:
                self._reranker = load_reranker(self.config.settings.embedding_threads)
            return self._reranker

    def catch_up_views(self, most: float = math.inf) -> str | None:
        """Let a reader see what has been written, unless that is more than `most` events.

        Returns a notice when some are left.
        """
        notices = [self._drain()]
        try:
            left = self.views.catch_up_to_read(_CATCH_UP_SECONDS, most, self._upgrade_seconds)
        except WorkerSuspended as error:
            left = self.ledger.head() - self.views.position()
            notices.append(f"The indexes are held up: {error}.")
        if self.views.is_outdated():
            lacking = f", without the newest {counted(left, 'event')}" if left > 0 else ""
            notices.append(
                f"{UPGRADING}. Until then the earlier ones answer{lacking}; "
                "`palacelog wait` finishes that."
            )
        elif left > 0:
            notices.append(
                f"The newest {left:,} events are not indexed yet; `palacelog wait` finishes that."
            )
        return " ".join(filter(None, notices)) or None

    def _drain(self) -> str | None:
        """Append what hooks have spooled, if that can be done at once. Else return a notice."""
        layout = self.ledger.layout
        if not (waiting := set(spooled(layout))):
            return None
        cause = "another process is storing them"
        try:
            drain(self.ledger, timeout=READER_SECONDS)
        except (LedgerBusy, Unwritable, OSError) as error:
            cause = str(as_unwritable(error, layout.root) or error)
        if left := len(waiting.intersection(spooled(layout))):
            return f"Left out: {counted(left, 'event')} waiting in the spool ({cause})."
        return None

    @shared_connections()
    def read(self, query: Callable[[Connection], _T]) -> _T:
        if notice := self.catch_up_views():
            self.config.notify(notice)
        return self.views.read(query)

    def close(self) -> None:
        self.stopping.set()
        if self._embedder:
            self._embedder.close()
        if self._reranker:
            self._reranker.close()
