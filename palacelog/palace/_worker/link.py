"""Talking to a palace's worker, without loading anything that the worker is there to load."""

import hmac
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse

import msgspec
from msgspec import Struct

from palacelog import _errors
from palacelog._layout import Layout, write_atomically
from palacelog._progress import Progress
from palacelog._results.basic import Hit, Hits
from palacelog._results.fact import Fact
from palacelog._text.names import make_id
from palacelog.palace._requests import SearchRequest
from palacelog.palace._setup import Setup

HOST = "127.0.0.1"

_GREETING_SECONDS = 20.0
_ANSWER_SECONDS = 120.0


class Gone(Exception):
    """The worker did not answer."""


class Address(Struct, frozen=True, kw_only=True):
    """What a running worker writes to state/worker.json, which only its user can read."""

    pid: int
    port: int
    token: str
    version: str
    settings: str

    @classmethod
    def read(cls, layout: Layout) -> "Address | None":
        try:
            return msgspec.json.decode(layout.worker_address.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return None

    def write(self, layout: Layout) -> None:
        write_atomically(layout.worker_address, msgspec.json.encode(self))

    def proof(self, challenge: str) -> str:
        return hmac.new(self.token.encode(), challenge.encode(), "sha256").hexdigest()


class Failure(Struct, frozen=True):
    type: str
    message: str


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An answer to a request, or one line of a streamed answer."""

    error: Failure | None = None
    hits: list[Hit] = []
    facts: list[Fact] = []
    notices: list[str] = []
    elsewhere: dict[str, int] = {}
    progress: tuple[str, int, int] | None = None
    done: bool = False


def settings_digest(setup: Setup) -> str:
    """Equal for two processes that may do each other's work."""
    return make_id(setup.model.identity, setup.settings.collection_name, setup.settings.chroma_url)


class Link:
    """One request to a worker that has shown that it is this palace's. Raises Gone."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._connection = HTTPConnection(HOST, address.port, timeout=_GREETING_SECONDS)
        # A killed worker's port may be anyone's by now, and must see no token and no query.
        challenge = os.urandom(16).hex()
        with self._explained():
            self._connection.request("GET", f"/health?challenge={challenge}")
            if address.proof(challenge).encode() not in self._connection.getresponse().read(4096):
                raise HTTPException("another program has its port")
            self._connection.auto_open = False
            self._connection.sock.settimeout(_ANSWER_SECONDS)

    def close(self) -> None:
        self._connection.close()

    def search(self, request: SearchRequest) -> Hits:
        with closing(self), self._explained():
            reply = _reply(self._post("/private/search", request).read())
        return Hits(reply.hits, reply.notices, reply.elsewhere, reply.facts)

    def wait(self, progress: Progress, notify: Callable[[str], None]) -> None:
        with closing(self), self._explained():
            for line in self._post("/private/wait", {}):
                reply = _reply(line)
                for notice in reply.notices:
                    notify(notice)
                if reply.progress:
                    progress(*reply.progress)
                if reply.done:
                    return
            raise HTTPException("it stopped")

    def stop(self) -> None:
        with closing(self), self._explained():
            _reply(self._post("/private/stop", {}).read())

    def _post(self, route: str, body: object) -> HTTPResponse:
        headers = {
            "Authorization": f"Bearer {self.address.token}",
            "Content-Type": "application/json",
        }
        self._connection.request("POST", route, msgspec.json.encode(body), headers)
        return self._connection.getresponse()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            self.close()
            raise Gone(f"The worker did not answer ({error})") from error


def _reply(data: bytes) -> Reply:
    reply = msgspec.json.decode(data, type=Reply)
    if reply.error:
        kind = getattr(_errors, reply.error.type, None)
        if isinstance(kind, type) and issubclass(kind, _errors.PalaceError):
            raise kind(reply.error.message)
        raise HTTPException(reply.error.message)
    return reply
