"""The only way to Chroma. Two clients on one folder corrupt it, so each call holds a file lock."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

import numpy as np
from filelock import Timeout
from numpy.typing import NDArray

from palacelog.disk import require_writable
from palacelog.errors import PalaceError, RemoteError
from palacelog.http_client import NoAnswerError, StatusError, get, is_local
from palacelog.layout import Layout, private_file, private_folder
from palacelog.ledger.origin import copy_id
from palacelog.locks import file_lock
from palacelog.projections.database import Busy, Damaged
from palacelog.projections.vectors.generation import Generation
from palacelog.projections.vectors.requirements import sqlite_problem
from palacelog.suspension import refuse_if_suspended

# The times are judgements. A search waits for the heartbeat, so that is short; a write is large.
_HEARTBEAT_TIMEOUT_SECONDS = 2.0
_CALL_TIMEOUT_SECONDS = 60.0
_SILENT_SECONDS = 30.0  # How long a server that timed out is not asked again.
_POLL_SECONDS = 0.02  # Between tries for the lock: not noticed in a search, and no busy loop.
_DEFAULT_PORT = 8000  # Chroma requires the setting, and goes by the URL.
_MAX_BATCH = 4096  # Below the largest batch that Chroma accepts.
# Judgements too. Against Chroma's defaults (1,000 and 100), a lower sync_threshold leaves less to
# replay at each opening, and a higher ef_search misses fewer neighbours at some cost in time.
_HNSW = {"space": "cosine", "sync_threshold": 250, "ef_search": 200}


class Embedded:
    """Keeps each generation's collection in the generation's own folder."""

    def __init__(self, name: str) -> None:
        self._name = name

    def check(self) -> None:
        """Raise RemoteError if it cannot be reached."""
        if cause := sqlite_problem():
            raise RemoteError(f"{cause}; `palacelog doctor` says what to do")

    def client(self, generation: Generation) -> Any:
        self.check()
        import chromadb

        settings = chromadb.config.Settings(anonymized_telemetry=False)
        return chromadb.PersistentClient(private_folder(generation.index), settings)

    def name(self, generation: Generation) -> str:
        return self._name

    def tidy(self) -> None:
        """Drop what deleted generations have left. Here, deleting the folder did that."""

    def as_palace_error(self, error: BaseException, cause: str) -> PalaceError:
        return error if isinstance(error, RemoteError) else Damaged(f"Chroma failed: {cause}")


class _ServerClient:
    """What we use of `chromadb.HttpClient`, on an HTTP session that we configure.

    Chroma's own session has no timeout, sends loopback through the proxy and ignores the system's
    certificates. No setting changes that, and `HttpClient` makes requests as it is constructed, so
    this builds the layer below it and replaces the session before its first use.
    """

    def __init__(self, url: str) -> None:
        import httpx  # Chroma catches the errors of this library, and not those of httpx2.
        from chromadb.api import ServerAPI
        from chromadb.config import Settings, System
        from httpx2 import create_ssl_context

        settings = Settings(
            anonymized_telemetry=False,
            chroma_api_impl="chromadb.api.fastapi.FastAPI",
            chroma_server_host=url,
            chroma_server_http_port=_DEFAULT_PORT,
            chroma_server_ssl_enabled=urlsplit(url).scheme == "https",
        )
        verify = settings.chroma_server_ssl_verify  # From CHROMA_SERVER_SSL_VERIFY.
        self._system = System(settings)
        self._api = cast(Any, self._system.instance(ServerAPI))  # type: ignore[type-abstract]
        self._session = httpx.Client(
            headers=self._api.get_request_headers(),
            timeout=_CALL_TIMEOUT_SECONDS,
            verify=create_ssl_context() if verify is None else verify,
            trust_env=not is_local(url),
        )
        self._api._session = self._session  # noqa: SLF001 - Chroma has no other way to set it.
        self._system.start()

    def collection_names(self) -> list[str]:
        return [collection.name for collection in self._api.list_collections()]

    def delete_collection(self, name: str) -> None:
        self._api.delete_collection(name)

    def get_or_create_collection(
        self, name: str, embedding_function: None, configuration: dict[str, Any]
    ) -> Any:
        from chromadb.api.models.Collection import Collection

        model = self._api.get_or_create_collection(name, configuration=configuration)
        return Collection(self._api, model, embedding_function)

    def close(self) -> None:
        self._system.stop()
        self._session.close()


class Server(Embedded):
    """Keeps the collections on a server, where each copy of a palace has its own."""

    def __init__(self, name: str, url: str, layout: Layout) -> None:
        super().__init__(f"{name}.{copy_id(layout)[:12]}.")
        self._url = url.rstrip("/")
        self._derived = layout.derived
        self._silent_until = 0.0

    def check(self) -> None:
        super().check()
        if time.monotonic() < self._silent_until:
            raise self._unreachable("timed out")
        try:
            get(f"{self._url}/api/v2/heartbeat", _HEARTBEAT_TIMEOUT_SECONDS)
        except StatusError as error:
            raise self._unreachable(f"status {error.status}") from None
        except NoAnswerError as error:
            if error.timed_out:  # Or every search would wait for it again.
                self._silent_until = time.monotonic() + _SILENT_SECONDS
            raise self._unreachable(error.cause) from None

    def client(self, generation: Generation | None) -> Any:
        self.check()  # Fails much sooner than a real call would.
        client = _ServerClient(self._url)
        for name in client.collection_names():
            folder = name.removeprefix(self._name)
            if folder != name and not (self._derived / folder).exists():
                client.delete_collection(name)
        return client

    def name(self, generation: Generation) -> str:
        return self._name + generation.folder.name

    def tidy(self) -> None:
        self.client(None).close()

    def as_palace_error(self, error: BaseException, cause: str) -> PalaceError:
        """Chroma's own errors mean a damaged collection. Any other is a network failure."""
        if isinstance(error, RemoteError):
            return error
        from chromadb.errors import ChromaError

        if isinstance(error, ChromaError) and error.code() not in (401, 403, 429):
            return super().as_palace_error(error, cause)
        return self._unreachable(cause)

    def _unreachable(self, cause: object) -> RemoteError:
        return RemoteError(f"the Chroma server at {self._url} does not answer ({cause})")


class Chroma:
    def __init__(self, layout: Layout, collection: str, url: str) -> None:
        self._layout = layout
        self.store = Server(collection, url, layout) if url else Embedded(collection)
        self._wanted = layout.state / "chroma.wanted"
        self._lock = file_lock(layout, "chroma")
        self._threads = threading.RLock()
        self._depth = 0
        self._keepers: list[None] = []  # A counter: append and pop are atomic, and += is not.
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
    def locked(self, timeout: float) -> Iterator[None]:
        deadline = time.monotonic() + timeout
        if not self._threads.acquire(timeout=timeout):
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
            for start in range(0, len(removed), _MAX_BATCH):
                collection.delete(ids=list(removed[start : start + _MAX_BATCH]))
            for start in range(0, len(rows), _MAX_BATCH):
                ids, vectors, fields = zip(*rows[start : start + _MAX_BATCH], strict=True)
                matrix = np.array(vectors, np.float32)
                collection.upsert(ids=list(ids), embeddings=matrix, metadatas=list(fields))

    def nearest(
        self, generation: Generation, vectors: NDArray[Any], count: int, where: Any = None
    ) -> list[dict[str, float]]:
        """For each vector, the ids nearest to it with their cosines."""
        collection = self._collection(generation)
        with self._translating_errors():
            found = collection.query(
                vectors.astype(np.float32), n_results=count, where=where, include=["distances"]
            )
        return [
            {id: 1 - distance for id, distance in zip(ids, distances, strict=True)}
            for ids, distances in zip(found["ids"], found["distances"], strict=True)
        ]

    def count(self, generation: Generation) -> int:
        collection = self._collection(generation)
        with self._translating_errors():
            return int(collection.count())

    def tidy(self) -> None:
        with self._translating_errors():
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
                refuse_if_suspended(self._layout)
                if time.monotonic() > deadline:
                    raise Busy("another process holds the vector index") from None
                private_file(self._wanted)
                time.sleep(_POLL_SECONDS)
            else:
                self._wanted.unlink(missing_ok=True)
                return

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in Chroma's Rust is not an Exception.
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            require_writable(self._layout.derived)  # Chroma's words for a full disk vary.
            raise self.store.as_palace_error(error, cause) from error

    @contextmanager
    def _unsealed(self, generation: Generation) -> Iterator[None]:
        """A server that goes away has harmed nothing, and what it missed is sent again."""
        generation.unseal()
        try:
            with self._translating_errors():
                yield
        except RemoteError:
            generation.seal()
            self.disconnect()
            raise
