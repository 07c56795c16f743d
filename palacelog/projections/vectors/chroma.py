"""The only way to Chroma. Two clients on one folder corrupt it, so each call holds a file lock."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
from filelock import Timeout
from numpy.typing import NDArray

from palacelog.errors import PalaceError, RemoteError
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger.origin import copy_id
from palacelog.locks import file_lock
from palacelog.projections.database import Busy, Damaged
from palacelog.projections.vectors.generation import Generation

# Where a generation's collection is kept: in its own folder, or on a Chroma server.

_GREETING_SECONDS, _ANSWER_SECONDS = 2.0, 60.0
_SILENT_SECONDS = 30.0


class Embedded:
    def __init__(self, name: str) -> None:
        self._name = name

    def check(self) -> None:
        """Raise RemoteError if it cannot be reached."""

    def client(self, generation: Generation) -> Any:
        import chromadb

        settings = chromadb.config.Settings(anonymized_telemetry=False)
        return chromadb.PersistentClient(private_folder(generation.index), settings)

    def name(self, generation: Generation) -> str:
        return self._name

    def tidy(self) -> None:
        """Drop what deleted generations have left. Here it went with their folders."""

    def meaning_of(self, error: BaseException, cause: str) -> PalaceError:
        return Damaged(f"Chroma failed: {cause}")


class Server(Embedded):
    """Palaces may share one. Each copy of a palace has collections of its own there."""

    def __init__(self, name: str, url: str, layout: Layout) -> None:
        super().__init__(f"{name}.{copy_id(layout)[:12]}.")
        self._url = url.rstrip("/")
        self._derived = layout.derived
        self._silent_until = 0.0

    def check(self) -> None:
        if time.monotonic() < self._silent_until:
            raise self._down("timed out")
        try:
            urlopen(f"{self._url}/api/v2/heartbeat", timeout=_GREETING_SECONDS).close()
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, TimeoutError):  # Or every search would wait for it again.
                self._silent_until = time.monotonic() + _SILENT_SECONDS
            raise self._down(getattr(reason, "strerror", None) or reason) from None

    def client(self, generation: Generation | None) -> Any:
        import chromadb

        self.check()  # Chroma's client would wait for ever.
        settings = chromadb.config.Settings(anonymized_telemetry=False)
        is_secure = urlsplit(self._url).scheme == "https"
        client: Any = chromadb.HttpClient(self._url, ssl=is_secure, settings=settings)
        client._server._session.timeout = _ANSWER_SECONDS
        for name in [one.name for one in client.list_collections()]:
            folder = name.removeprefix(self._name)
            if folder != name and not (self._derived / folder).exists():
                client.delete_collection(name)
        return client

    def name(self, generation: Generation) -> str:
        return self._name + generation.folder.name

    def tidy(self) -> None:
        self.client(None).close()

    def meaning_of(self, error: BaseException, cause: str) -> PalaceError:
        """Only Chroma's own errors speak of the collection. The rest are the network's."""
        from chromadb.errors import ChromaError

        if isinstance(error, ChromaError) and error.code() not in (401, 403, 429):
            return super().meaning_of(error, cause)
        return error if isinstance(error, RemoteError) else self._down(cause)

    def _down(self, cause: object) -> RemoteError:
        return RemoteError(f"the Chroma server at {self._url} does not answer ({cause})")


_POLL_SECONDS = 0.02
_MOST_IN_ONE_CALL = 4096
_HNSW = {"space": "cosine", "sync_threshold": 250, "ef_search": 200}


class Chroma:
    def __init__(self, layout: Layout, collection: str, url: str) -> None:
        self._layout = layout
        self.store = Server(collection, url, layout) if url else Embedded(collection)
        self._wanted = layout.state / "chroma.wanted"
        self._lock = file_lock(layout, "chroma")
        self._threads = threading.RLock()
        self._depth = 0
        self._keepers: list[None] = []
        self._open: tuple[Path, Any, Any] | None = None  # The folder, client and collection.

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Stay open between calls, for as long as no other process asks for the lock."""
        self._keepers.append(None)
        try:
            yield
        finally:
            self._keepers.pop()
            self.give_way()

    @contextmanager
    def locked(self, patience: float) -> Iterator[None]:
        deadline = time.monotonic() + patience
        if not self._threads.acquire(timeout=patience):
            raise Busy("the vector index is being written")
        self._depth += 1
        try:
            if not self._lock.is_locked:
                self._acquire(deadline)
            yield
        finally:
            self._depth -= 1
            self.give_way()
            self._threads.release()

    def give_way(self) -> None:
        """Let go of the lock, unless it is in use, or is kept and not asked for."""
        if not self._threads.acquire(blocking=False):
            return
        try:
            wanted = self._wanted.exists()
            if self._lock.is_locked and not self._depth and (wanted or not self._keepers):
                self.disconnect()
                self._lock.release()
                if wanted:
                    time.sleep(_POLL_SECONDS * 3)  # Or this process would win the lock again.
        finally:
            self._threads.release()

    def disconnect(self) -> None:
        if self._open:
            (_, client, _), self._open = self._open, None
            client.close()

    def write(
        self,
        generation: Generation,
        rows: Sequence[tuple[str, NDArray[Any], Mapping[str, str | float]]],
        removed: Sequence[str],
    ) -> None:
        """Leaves the generation unsealed, for the caller to seal once its manifest agrees."""
        collection = self._collection(generation)
        with self._unsealed(generation):
            for start in range(0, len(removed), _MOST_IN_ONE_CALL):
                collection.delete(ids=list(removed[start : start + _MOST_IN_ONE_CALL]))
            for start in range(0, len(rows), _MOST_IN_ONE_CALL):
                ids, vectors, fields = zip(*rows[start : start + _MOST_IN_ONE_CALL], strict=True)
                matrix = np.array(vectors, np.float32)
                collection.upsert(ids=list(ids), embeddings=matrix, metadatas=list(fields))

    def nearest(
        self, generation: Generation, vectors: NDArray[Any], count: int, where: Any = None
    ) -> list[dict[str, float]]:
        """For each vector, the ids nearest to it with their cosines."""
        collection = self._collection(generation)
        with self._explained():
            found = collection.query(
                vectors.astype(np.float32), n_results=count, where=where, include=["distances"]
            )
        return [
            {id: 1 - distance for id, distance in zip(ids, distances, strict=True)}
            for ids, distances in zip(found["ids"], found["distances"], strict=True)
        ]

    def count(self, generation: Generation) -> int:
        collection = self._collection(generation)
        with self._explained():
            return int(collection.count())

    def tidy(self) -> None:
        with self._explained():
            self.store.tidy()

    def _collection(self, generation: Generation) -> Any:
        if not self._depth:
            raise AssertionError("Chroma is used without its lock")
        if self._open and self._open[0] == generation.index:
            return self._open[2]
        self.disconnect()
        with self._unsealed(generation):
            client, name = self.store.client(generation), self.store.name(generation)
            self._open = (generation.index, client, None)
            collection = client.get_or_create_collection(
                name, embedding_function=None, configuration={"hnsw": dict(_HNSW)}
            )
            # Chroma loads, and may rewrite, its vector files when they are first read.
            collection.get(limit=1, include=["embeddings"])
        generation.seal()
        self._open = (generation.index, client, collection)
        return collection

    def _acquire(self, deadline: float) -> None:
        self._lock = file_lock(self._layout, "chroma")
        while True:
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                if time.monotonic() > deadline:
                    raise Busy("another process holds the vector index") from None
                private_file(self._wanted)
                time.sleep(_POLL_SECONDS)
            else:
                self._wanted.unlink(missing_ok=True)
                return

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Chroma's Rust is not an Exception.
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            raise self.store.meaning_of(error, cause) from error

    @contextmanager
    def _unsealed(self, generation: Generation) -> Iterator[None]:
        """A server that goes away has harmed nothing, and what it missed is sent again."""
        generation.unseal()
        try:
            with self._explained():
                yield
        except RemoteError:
            generation.seal()
            self.disconnect()
            raise
