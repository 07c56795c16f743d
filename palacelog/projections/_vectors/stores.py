"""Where a generation's collection is kept: in its own folder, or on a Chroma server."""

import time
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

from palacelog._errors import PalaceError, RemoteError
from palacelog._layout import Layout, private_folder
from palacelog.ledger._origin import copy_id
from palacelog.projections._sqlite import Damaged
from palacelog.projections._vectors.generation import Generation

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
